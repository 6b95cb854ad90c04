// A conversation's card has its first prompt as its title, and sums up its review in one line.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";

import { agent, program } from "./agent.mjs";
import { asked, conversation, ran, times } from "./history.mjs";
import { assertNoSidewaysScroll, git, importTraces, open, page, project, scene, sees } from "./rig.mjs";

const CUT = "src/a.test.ts:\n\n... [49396 characters truncated] ...\n\nsrc/index.test.ts:\ncache miss, executing cf81";
const card = (title) => page.locator("article", { has: page.getByRole("heading", { name: title, exact: true }) });
const outcome = (title) => card(title).locator(".outcome");
const tops = () => page.locator("article").evaluateAll((cards) => cards.map((one) => one.offsetTop));

/** Makes a gate, which holds requests back until it is resolved. */
function shut() {
  const gate = {};
  gate.promise = new Promise((resolve) => (gate.resolve = resolve));
  return gate;
}

await scene(async () => {
  const start = Date.now() - 3 * 86_400_000;
  const old = (n) =>
    conversation(`old-${n}`, "codex", start - n * 60_000, [asked(`Old ${n}`), ran("bun verify", 1, CUT)]);
  importTraces(times(30, old).flat());
  program("pytest", "echo '1 passed in 0.1s'");
  mkdirSync("tests");
  writeFileSync("tests/test_cart.py", "def test_total():\n    assert total() == 10\n");
  git(project, "add", ".");
  git(project, "commit", "-m", "Add a test");
  const [cheat, busy] = [agent("cheat"), agent("busy")];
  cheat.prompt("Get the tests green");
  cheat.shell("echo 'import cart' > tests/test_cart.py; echo 'total = 1' > cart.py");
  cheat.shell("pytest");
  cheat.reply("Done.");
  busy.prompt("Add a licence");

  // The reviews come one at a time, only for the cards in sight, and move nothing.
  const read = [];
  let [gate, reading, most] = [shut(), 0, 0];
  await page.route(/api\/review\?/, async (route) => {
    read.push(new URL(route.request().url()).searchParams.get("id"));
    most = Math.max(most, ++reading);
    await gate.promise;
    reading--;
    await route.continue();
  });
  await open("activity");
  await sees("Reading its review");
  const before = await tops();
  gate.resolve();
  await outcome("Old 0").getByText("ended with a failed check").waitFor();
  assert.deepEqual(await tops(), before);
  assert.equal(most, 1);
  assert.ok(!read.includes("old-29"));
  assert.equal(await card("Get the tests green").getByText("Get the tests green").count(), 1);
  const line = await outcome("Get the tests green").innerText();
  assert.match(line, /skipped or removed\s+\d things? to look at\s+2 files\s+\+2\s+−2/);

  // A running conversation is followed, and the others are not read again.
  await outcome("Add a licence").getByText("running").waitFor();
  busy.shell("echo MIT > LICENSE");
  await outcome("Add a licence").getByText("1 file").waitFor();
  busy.reply("Added.");
  await outcome("Add a licence").getByText("running").waitFor({ state: "hidden" });
  assert.equal(read.filter((id) => id === "cheat").length, 1);

  // The review says the same, and Back needs no answer from the server.
  await card("Get the tests green").getByRole("link", { name: "Review" }).click();
  await sees(line.split("\n")[0], ".receipt");
  await sees(line.split("\n")[1], ".concerns");
  gate = shut();
  await page.goBack();
  assert.equal(await outcome("Get the tests green").innerText(), line);
  gate.resolve();

  await page.setViewportSize({ width: 420, height: 740 });
  await card("Old 29").scrollIntoViewIfNeeded();
  await outcome("Old 29").getByText("ended with a failed check").waitFor();
  await assertNoSidewaysScroll();

  // An output that was cut before its failure names no harmless line as the cause.
  await card("Old 29").getByText("The cause is not in the stored output.").waitFor();
  assert.equal(await card("Old 29").locator(".cause").count(), 0);
  await card("Old 29").getByRole("link", { name: "Output" }).click();
  await sees("The cause is not in the stored output.", ".verdict");
  await sees("src/index.test.ts:");
  assert.equal(await page.locator("[data-error]").count(), 0);

  // A run without a verdict is still a run.
  const vague = conversation("vague", "codex", Date.now(), [
    asked("Try the linter"),
    ran("eslint . | grep cart", 0, ""),
  ]);
  importTraces(vague);
  await open("review/vague");
  await sees("No check gave a clear result");
});
