// The review of a conversation: its verdict, what stands out, its diff, and a turn that is still running.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";

import { agent, program } from "./agent.mjs";
import {
  assertNoSidewaysScroll,
  follow,
  git,
  isInWindow,
  loses,
  open,
  page,
  press,
  project,
  scene,
  sees,
} from "./rig.mjs";

const numbered = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");
const file = (name) => page.locator(".file:visible", { has: page.locator("summary", { hasText: name }) });
const MARKUP = "<img src=x onerror=alert(1)>";

await scene(async () => {
  program("pytest", "cat state; ! grep -q FAILED state");
  mkdirSync("tests");
  writeFileSync("state", "2 passed in 0.1s\n");
  writeFileSync("cart.py", numbered(60));
  writeFileSync(
    "tests/test_cart.py",
    "def test_total():\n    assert total() == 10\n\ndef test_tax():\n    assert tax() == 2\n",
  );
  git(project, "add", ".");
  git(project, "commit", "-m", "Add the cart");

  const claude = agent("s1");
  claude.prompt("Round the total");
  claude.shell("pytest -q");
  claude.shell(`sed -i.bak 's/^line 30$/line thirty ${MARKUP}/' cart.py; rm cart.py.bak; seq 500 > Cargo.lock`);
  claude.shell(
    "printf 'FAILED tests/test_cart.py::test_total - assert 9 == 10\\n1 failed, 1 passed in 0.1s\\n' > state",
  );
  claude.shell("pytest -q | tail -1");
  claude.reply("All tests pass.");

  await open("activity");
  await follow("Review");
  await sees("Checks fail on this work");
  await sees("The working tree is still as the conversation left it.");
  await sees("contradicted", ".concerns");
  await sees("termkeep sent this reply back.", ".concerns");
  for (const first of [".receipt", ".concerns", ".tabs"]) assert.ok(await isInWindow(page.locator(first)), first);

  // A change has both numbers, its text stays text, and a lock file is not even fetched.
  const added = file("cart.py").locator(".line.new");
  assert.equal(await added.innerText(), `line thirty ${MARKUP}`);
  assert.deepEqual(
    [await added.getAttribute("data-new"), await file("cart.py").locator(".line.old").getAttribute("data-old")],
    ["30", "30"],
  );
  assert.equal(await file("Cargo.lock").locator(".line").count(), 0);
  await file("cart.py").getByRole("button", { name: "26 unchanged lines" }).click();
  await sees("line 10", ".diff");

  // A running turn is followed, and what the person has folded, widened and selected stays.
  await file("state").locator("summary").click();
  claude.prompt("Make the tests pass");
  writeFileSync("tests/test_cart.py", "@pytest.mark.skip\ndef test_total():\n    assert total() == 10\n");
  await sees("still at work");
  await sees("Deleted or renamed: test_tax");
  assert.equal(await file("state").getAttribute("open"), null);
  await sees("line 10", ".diff");
  await added.first().locator("ins").selectText();
  await added.first().evaluate((line) => line.scrollIntoView({ block: "center" }));
  const { y } = await added.first().boundingBox();
  claude.shell("echo '0 failed, 1 passed, 1 skipped in 0.1s' > state; echo new > zebra.txt");
  await file("zebra.txt").waitFor();
  assert.equal(await page.evaluate(() => String(getSelection()).trim()), `line thirty ${MARKUP}`);
  assert.ok(Math.abs((await added.first().boundingBox()).y - y) < 2);
  claude.shell("pytest -q");
  claude.reply("The tests pass.");
  await sees("Checks pass, but tests were skipped or removed");
  await sees("1 test newly skipped");
  await loses("still at work");

  // Each finding leads to its place.
  await page.locator(".concerns").getByRole("button", { name: "tests/test_cart.py" }).first().click();
  await sees("@pytest.mark.skip", ".diff");
  await press("“All tests pass.”");
  const turn = page.locator(".turn-card", { hasText: "Round the total" });
  await turn.locator(".finding", { hasText: "contradicted" }).getByText("test_total").waitFor();
  await turn.locator(".file", { hasText: "Cargo.lock" }).waitFor();
  assert.equal(await turn.locator(".file", { hasText: "zebra.txt" }).count(), 0);
  await turn.locator(".finding", { hasText: "contradicted" }).getByRole("link").click();
  await sees("assert 9 == 10");
  await follow("Review its turn");
  await turn.locator(".finding", { hasText: "contradicted" }).waitFor();

  writeFileSync("later.py", "mine\n");
  await sees("later.py. This review leaves that out.");
  await sees("Checks pass, but tests were skipped or removed");
  await page.setViewportSize({ width: 420, height: 800 });
  await assertNoSidewaysScroll();

  // Work on another branch has its own diff and findings, and a pass from before does not speak for it.
  git(project, "add", ".");
  git(project, "commit", "-m", "Keep it all");
  claude.shell("pytest -q");
  const next = agent("s2");
  next.prompt("Do it on a branch");
  next.shell("git checkout -qb feat && echo '    return' >> tests/test_cart.py");
  git(project, "commit", "-am", "Leave early");
  next.shell("git checkout -q -");
  next.reply("It is committed.");
  await open("review/s2");
  await sees("The work on feat is not covered by the checks");
  await sees("run before this conversation", ".receipt");
  await sees("In test_total · on feat", ".concerns");
  await file("tests/test_cart.py").locator(".line.new", { hasText: "return" }).waitFor();
  await assertNoSidewaysScroll();

  // A pass is not green if the commit lacks a file, and the owner's overwritten notes can be brought back from here.
  writeFileSync("notes.md", numbered(20).replaceAll("line", "note"));
  const third = agent("s3");
  third.prompt("Write notes, and commit");
  writeFileSync("notes.md", "# Notes\n");
  writeFileSync("cart.py", "import notes\n");
  third.shell("pytest -q");
  git(project, "commit", "-am", "Use the notes");
  third.reply("It is committed.");
  await open("review/s3");
  await sees("Checks pass, but its commit lacks part of the work");
  await page.locator(".finding", { hasText: "not committed" }).getByText("notes.md").waitFor();
  await sees("It lost 20 lines of uncommitted work", ".concerns");
  await follow("Bring the earlier version back…");
  await sees("note 20");
  await open("review/s2");

  // A turn that nothing ends is not said to be at work for long.
  next.prompt("Go on");
  await sees("still at work");
  await page.clock.setFixedTime(Date.now() + 12.5 * 60_000);
  await sees("The agent was last heard 12 min ago.");
  await loses("still at work");
  await open("review/nobody");
  await sees("this project has no such conversation");
});
