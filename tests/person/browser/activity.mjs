// Activity, and what waits for a person.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";

import {
  assertNoSidewaysScroll,
  attempt,
  follow,
  importTraces,
  loses,
  onScreen,
  open,
  page,
  run,
  scene,
  sees,
  termkeep,
  view,
} from "./rig.mjs";

const noon = new Date().setHours(12, 0, 0, 0);
const daysAgo = (days, seconds) => new Date(noon).setDate(new Date(noon).getDate() - days) + seconds * 1000;
const FAILURE = "FAILED tests/test_cart.py::test_total - AssertionError: assert 1100 == 900\n1 failed in 0.1s";
const STARS = `printf 'API token: '; while IFS= read -rsn1 key && [ -n "$key" ]; do printf '*'; done; echo`;

function conversation(session_id, agent, days, events) {
  return events.map((event, index) => ({ session_id, agent, timestamp: daysAgo(days, index), ...event }));
}
const asked = (user_prompt) => ({ event_type: "user_prompt", user_prompt });
const ran = (command, exit_code, tool_output) => ({
  event_type: "tool_use",
  tool_name: "Bash",
  tool_input: { command },
  exit_code,
  tool_output,
});

await scene(async () => {
  await open();
  await sees("No agent has worked here yet");

  const edit = {
    event_type: "tool_use",
    tool_name: "Edit",
    tool_input: { file_path: "cart.py" },
    files_modified: ["cart.py"],
  };
  importTraces([
    ...conversation("old", "codex", 3, [
      asked("Count the shelves"),
      ...Array.from({ length: 450 }, (_, n) => ran(`echo shelf-${n}`, 0, "ok")),
    ]),
    ...conversation("cart", "claude-code", 1, [
      asked("Make the cart total right"),
      ran("pytest | tail", 0, FAILURE),
      edit,
      ran("pytest", 0, "1 passed in 0.1s"),
    ]),
    ...conversation("lint", "codex", 2, [
      asked("Tidy up"),
      ran("cargo build", 101, "error[E0425]: cannot find value `nope` in this scope"),
    ]),
  ]);

  // It comes without a reload: the day, the prompt, the verdict, its cause, the file and the fix.
  await sees("Yesterday", ".day");
  const cart = page.locator("article", { hasText: "Make the cart total right" });
  const failed = cart.locator(".event", { hasText: "pytest | tail" });
  assert.match(await failed.innerText(), /failed[^]*assert 1100 == 900[^]*Passed .* after changing cart\.py/);
  await page.getByRole("region", { name: "Still failing" }).getByText("cannot find value").waitFor();
  assert.equal(await page.getByRole("region", { name: "Still failing" }).getByText("pytest").count(), 0);
  await failed.getByRole("link", { name: "Output" }).click();
  await sees("1 failed in 0.1s");
  await page.goBack();

  // Older pages come as the end is reached.
  await sees("Tidy up");
  while ((await page.getByText("457 events in all").count()) === 0)
    await page.locator(".ending").evaluate((end) => end.querySelector("button").click());

  // Filters, which a reload keeps.
  await page.getByLabel("Show").selectOption("failed");
  await sees("2 events in all");
  await page.getByLabel("Agent").selectOption("codex");
  await page.reload();
  await sees("1 event in all");
  await page.getByLabel("Show").selectOption("");
  await page.getByRole("searchbox").fill("ECHO shelf-449");
  await sees("echo shelf-449", "article");
  await loses("cargo build", "article");
  await view("Activity");
  await sees("Yesterday", ".day");
  await page.getByLabel("Day").fill(new Date(daysAgo(2, 0)).toLocaleDateString("sv"));
  await sees("2 events in all");

  // A terminal's command stands in the turn that it ran in, and leads to its moment.
  await view("Activity");
  importTraces([{ session_id: "now", agent: "cli", timestamp: Date.now(), ...asked("Run the smoke test") }]);
  run("shell", "echo smoke-$((40 + 2))");
  run("shell", "sleep 0.2; clear");
  const smoke = page.locator("article", { hasText: "Run the smoke test" }).locator(".event", { hasText: "echo smoke" });
  await smoke.getByRole("link", { name: "Recording" }).click();
  await onScreen("smoke-42");
  // A pipe that hides a failing check is not shown as a success.
  run("shell", "pytest() { return 1; }; pytest | tail");
  await page.reload();
  await page.locator(".player-chapters .failed", { hasText: "exit 1 | 0" }).waitFor();

  // What waits stands above every view, and in the title.
  writeFileSync("stars.sh", STARS);
  termkeep("start", "--session", "login", "--wait-for", "token:", "--", "bash", "stars.sh");
  termkeep("send", "login", "--text", "ab", "--wait-for", "**");
  attempt(["run", "--session", "shell", "read -p 'Overwrite it? [y/N] '"]);
  for (const name of ["Activity", "Terminals", "Recordings", "Memory", "Work"]) {
    await view(name);
    await page.waitForFunction((name) => document.title.startsWith(`(2) shell, login waiting · ${name}`), name);
    await sees("API token:", "#waiting");
    await sees("Overwrite it?", "#waiting");
  }
  await view("Activity");
  await page.getByRole("region", { name: "Running now" }).getByText("read -p").waitFor();
  await page.setViewportSize({ width: 420, height: 800 });
  await assertNoSidewaysScroll();
  await follow("bash stars.sh");
  await onScreen("**");

  termkeep(
    "start",
    "--session",
    "menu",
    "--",
    "bash",
    "-c",
    String.raw`printf '◆  Which database?\n│  ● postgres\n└\n\e[?25l'; read -sn1`,
  );
  await sees("Which database?", "#waiting");

  termkeep("stop", "menu");
  termkeep("stop", "login");
  termkeep("send", "shell", "--key", "Enter");
  await page.locator("#waiting").waitFor({ state: "hidden" });
  assert.ok(!(await page.title()).includes("waiting"));
  await view("Activity");
  await page.locator(".event", { hasText: "bash stars.sh" }).getByText("stopped").waitFor();
});
