// What termkeep did for you, and marking a hint as wrong.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";

import { agent, lastTrace, program } from "./agent.mjs";
import { assertNoSidewaysScroll, follow, isInWindow, open, page, scene, sees, termkeep, view } from "./rig.mjs";

const total = (name) => page.getByRole("group", { name: "Totals" }).getByRole("button", { name, exact: true });
const entry = (text) => page.locator("article", { hasText: text }).first();

await scene(async () => {
  await open();
  await view("Helped");
  await sees("No help in this period");

  program(
    "pytest",
    "echo 'FAILED tests/test_cart.py::test_total - assert 9 == 10'; echo '1 failed, 4 passed in 0.1s'; exit 1",
  );
  program("serve", `[ -e ../mended ] || { echo "ModuleNotFoundError: No module named 'yaml'"; exit 1; }`);
  program("pip", "touch ../mended");
  const claude = agent("one");
  claude.prompt("Round the total");
  for (const command of ["serve", "pip install walrus", "serve", "rm ../mended"]) claude.shell(command);
  assert.match(agent("two").shell("serve"), /pip install walrus/);
  claude.shell("pytest -q | tail -1");
  termkeep("read", lastTrace());
  assert.match(claude.reply("All <b>tests</b> pass. All tests pass."), /block/);
  writeFileSync("README.md", "A better shop\n");
  claude.shell("git checkout README.md");
  termkeep("undo");

  // Each kind is counted and told, with no reload.
  for (const name of ["1 hidden failure told", "1 fix returned", "1 claim sent back", "1 rerun spared", "1 undo"])
    await total(name).waitFor();
  await sees("5 times");
  assert.match(
    await entry("exit code hid").innerText(),
    /claude-code was told[^]*pytest -q \| tail -1 had failed[^]*assert 9 == 10/,
  );
  await entry("exit code hid").getByRole("link", { name: "The run" }).click();
  await sees("which hides the failure");
  assert.equal(await page.locator("nav [aria-current]").innerText(), "Activity");
  await follow("Review its turn");
  await page.locator(".receipt").getByRole("link").first().click();
  await sees("which hides the failure");
  await follow("← Back");
  await page.waitForURL(/#\/review\/one/);
  await view("Helped");
  await entry("exit code hid")
    .getByText(/If you mark it.*still count the check as failing/)
    .waitFor();

  // A marked fix does not count, and no agent is given it.
  const fix = entry("pip install walrus");
  await fix.getByRole("button", { name: "Mark as wrong" }).click();
  await fix.getByText(/^This fix is not given again/).waitFor();
  await total("0 fixes returned").waitFor();
  assert.doesNotMatch(agent("three").shell("serve"), /walrus/);
  assert.match(termkeep("history", "--helped"), /fix returned.*marked wrong/);

  await total("1 marked wrong").click();
  await sees("1 time");
  await page.getByLabel("Period").selectOption("Today");
  await page.reload();
  await sees("1 time");
  assert.equal(await page.getByLabel("Period").inputValue(), "1");
  await fix.getByRole("button", { name: "Take the mark back" }).click();
  await sees("Nothing of this kind");
  assert.match(agent("four").shell("serve"), /pip install walrus/);

  await page.setViewportSize({ width: 420, height: 800 });
  await total("2 fixes returned").click();
  await sees("2 times");
  await assertNoSidewaysScroll();
  for (const link of await page.getByRole("navigation").getByRole("link").all()) assert.ok(await isInWindow(link));

  // A marked failure still fails in the review.
  await open("helped");
  await entry("exit code hid").getByRole("button", { name: "Mark as wrong" }).click();
  await total("1 marked wrong").waitFor();
  await open("review/one");
  await sees("Its error was marked wrong", ".receipt");
});
