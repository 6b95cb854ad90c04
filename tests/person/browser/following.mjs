// A recording that follows its live session, and a live screen that is searched and follows its cursor.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";

import {
  idOf,
  isInWindow,
  loses,
  onScreen,
  open,
  page,
  press,
  project,
  run,
  scene,
  sees,
  termkeep,
  view,
} from "./rig.mjs";

const badges = (name) => page.locator("a.card", { hasText: name }).locator(".badge");
const highlighted = (name) => page.evaluate((name) => [...CSS.highlights.get(name)].map(String), name);

async function followToTheEnd() {
  run("shell", "echo first-$((1))");
  await open(`recordings/${idOf("shell")}`);
  await page.getByRole("button", { name: "Play" }).waitFor();
  run("shell", "pytest() { echo second-$((2)); return 1; }");
  run("shell", "pytest | tail -1");
  await onScreen("second-2");
  await sees("second-2", ".log");
  await sees("exit 1 | 0", ".player-chapters");

  // A person who has gone back stays there while the film grows.
  const slider = page.getByRole("slider");
  await slider.fill("0");
  const length = await slider.getAttribute("max");
  run("shell", "echo third-$((3)); cat", "--timeout-ms", "300");
  await page.waitForFunction((length) => document.querySelector("[type=range]").max !== length, length);
  assert.equal(await slider.inputValue(), "0");
  await page.getByRole("button", { name: "cat running" }).click();
  await onScreen("third-3");

  termkeep("stop", "shell");
  await sees("stopped", ".badge");
  await sees("stopped", ".player-chapters");
  await loses("Watch live");

  termkeep("start", "--session", "doomed", "cat");
  const doomed = idOf("doomed");
  await open(`recordings/${doomed}`);
  await sees("running", ".badge");
  process.kill(
    JSON.parse(readFileSync(`${project}/../home/.termkeep/sessions/${doomed}/meta.json`, "utf8")).host,
    "SIGKILL",
  );
  await sees("crashed", ".badge");

  termkeep("start", "--session", "listed", "cat");
  await view("Recordings");
  await badges("listed").getByText("running").waitFor();
  termkeep("stop", "listed");
  await badges("listed").getByText("stopped").waitFor();
  assert.deepEqual(await badges("shell").allInnerTexts(), ["stopped", "1 failed"]);
}

async function searchVim() {
  writeFileSync("walrus.txt", `a Walrus\n${"-".repeat(117)}walrus\nonly-drawn\n`);
  run("editor", "vim -u NONE -n walrus.txt", "--timeout-ms", "300");
  await open(`terminals/${idOf("editor")}`);
  await onScreen("only-drawn");
  await page.getByRole("searchbox").fill("only-drawn");
  await sees("1 of 1 on screen");

  // The screen's matches come before the log's, and one of them is wrapped.
  await page.getByRole("searchbox").fill("walrus");
  await sees("1 of 4 on screen");
  assert.deepEqual(
    [await highlighted("current-match"), await highlighted("match")],
    [["Walrus"], ["walrus", "walrus"]],
  );
  await page.keyboard.press("Shift+Enter");
  await page.locator(".log [aria-current]", { hasText: "vim -u" }).waitFor();

  await open(`recordings/${idOf("editor")}`);
  await page.getByRole("button", { name: "Play" }).waitFor();
  await page.getByRole("searchbox").fill("walrus");
  await sees(/^1 of \d+$/);
  await page.keyboard.press("Enter");
  await sees(/^2 of \d+ on screen$/);
}

async function countWhatComes() {
  run("notes", "vim -u NONE -n", "--timeout-ms", "300");
  const type = (text) => termkeep("send", "notes", "--text", text, "--key", "Escape");
  for (const [place, word] of [
    ["terminals", "otter"],
    ["recordings", "heron"],
  ]) {
    await open(`${place}/${idOf("notes")}`);
    await page.getByRole("button", { name: place === "terminals" ? "Take keyboard" : "Play" }).waitFor();
    if (place === "recordings") await page.getByRole("slider").fill("0");
    await page.getByRole("searchbox").fill(word);
    await sees("not found");
    type(`o${word}`);
    await sees("1 found on screen");
    if (place === "recordings") assert.equal(await page.getByRole("slider").inputValue(), "0");
    await page.keyboard.press("Enter");
    await sees("1 of 1 on screen");
    type(`oanother ${word}`);
    await sees("1 of 2 on screen");
    if (place === "recordings") continue;
    type("ggdG");
    await sees("not found");
  }
}

async function interruptByHand() {
  run("hand", "echo up-$((1)); cat", "--timeout-ms", "300");
  await open(`terminals/${idOf("hand")}`);
  await onScreen("up-1");
  await press("Take keyboard");
  await page.locator(".desk.held").waitFor();
  await page.keyboard.press("Control+c");
  await sees("stopped", ".player-chapters");
}

async function typeOnAPhone() {
  await page.setViewportSize({ width: 420, height: 700 });
  run("phone", "seq 100");
  await open(`terminals/${idOf("phone")}`);
  await onScreen("100");

  // Taking the keyboard and typing both end the pause of a selection.
  const select = () =>
    page.locator(".screen-grid > div", { hasText: "100" }).evaluate((row) => getSelection().selectAllChildren(row));
  await select();
  run("phone", "echo held-$((1))");
  await page.locator(".paused").waitFor();
  await press("Take keyboard");
  await onScreen("held-1");
  await sees("Your keys go to the program");
  await select();
  await page.keyboard.type(`: ${"word ".repeat(19)}Z`);
  await onScreen("word Z");

  const cursor = page.locator(".screen-grid > div", { hasText: "word Z" }).locator("span").last();
  assert.ok(await isInWindow(cursor), "the cursor is out of view");
  await page.keyboard.press("Enter");
  await page.waitForFunction(() => document.querySelector(".screen").scrollLeft === 0);
}

await scene(async () => {
  await followToTheEnd();
  await searchVim();
  await countWhatComes();
  await interruptByHand();
  await typeOnAPhone();
});
