// Tasks as they change, long paths, and the two briefings.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";

import { binary, open, page, scene, sees, termkeep } from "./rig.mjs";

await scene(async () => {
  await open("work");
  await sees("No task yet");
  termkeep("task", "create", "--title", "Ship it");
  termkeep("task", "add-step", "--title", "It builds", "--check", "until test -e ../go; do sleep 0.05; done");
  await sees("pending", ".steps");

  const verifying = once(spawn(binary, ["task", "verify", "--step", "1"], { stdio: "ignore" }), "exit");
  await sees("checking", ".steps");
  await sees("Watch it run");
  writeFileSync("../go", "");
  await verifying;
  await sees("verified", ".steps");

  const folder = "a_folder_with_a_very_long_name/".repeat(5);
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}file.txt`, "new");
  const badge = page.locator(".steps .badge", { hasText: "changed since" });
  const [inner, outer] = [await badge.boundingBox(), await page.locator(".card", { has: badge }).boundingBox()];
  assert.ok(inner.x + inner.width <= outer.x + outer.width, "the badge leaves its card");

  await sees("As its session starts, and when it calls resume");
  for (let step = 2; step <= 40; step++)
    termkeep("task", "add-step", "--title", `Step ${step}: ${"do more of it ".repeat(13)}`);
  for (let note = 1; note <= 12; note++)
    termkeep("remember", `Blocker ${note}: ${`thing-${note} is stuck `.repeat(20)}`, "--type", "blocker");
  for (let task = 2; task <= 23; task++) termkeep("task", "create", "--title", `Task ${task}`);
  await sees("Showing 20 of 23");
  await page.getByRole("button", { name: "Show more" }).click();
  await page.getByRole("heading", { name: "Ship it" }).waitFor();

  termkeep("task", "add-step", "task:1", "--title", "The last one");
  await sees("The last one", ".steps");
  await sees("When it calls resume: this longer one");
  const [atStart, resumed] = await page.locator(".briefing").allInnerTexts();
  assert.ok(atStart.startsWith("<termkeep-context>") && atStart.length < resumed.length);
  assert.equal(resumed.split("\n").length, termkeep("resume").trim().split("\n").length - 1);
});
