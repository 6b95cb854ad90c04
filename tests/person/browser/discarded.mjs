// Discarded work is previewed, brought back and taken back.
import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";

import { agent } from "./agent.mjs";
import {
  assertNoSidewaysScroll,
  follow,
  git,
  link,
  loses,
  open,
  page,
  press,
  project,
  scene,
  sees,
  view,
} from "./rig.mjs";

const read = (file) => readFileSync(file, "utf8");
const lines = (first, last) => `${first}\n${"the same\n".repeat(8)}${last}\n`;
const planned = (file) => page.locator(".planned", { has: page.getByLabel(file, { exact: true }) });

await scene(async () => {
  await open("discarded");
  await sees("No work was discarded here");
  const files = ["cart.py", "merge.py", "clash.py"];
  files.forEach((file) => writeFileSync(file, lines("top", "bottom")));
  git(project, "add", ".");
  git(project, "commit", "-m", "Add the files");
  files.forEach((file) => writeFileSync(file, lines(`<b>lost</b> in ${file}`, "bottom")));
  agent("one").shell("git checkout .");
  writeFileSync("merge.py", lines("top", "later"));
  writeFileSync("clash.py", lines("later", "bottom"));

  await view("Activity");
  await page.getByRole("region", { name: "Discarded work" }).getByRole("link", { name: "cart.py" }).click();
  await planned("cart.py").locator("ins", { hasText: "<b>lost</b> in cart.py" }).waitFor();
  await planned("merge.py").getByText("will be merged with the later edits").waitFor();
  await planned("clash.py").getByText("clash.py.undo-").waitFor();
  assert.equal(read("cart.py"), lines("top", "bottom"));

  // A file changes between the click and the server. Nothing is written, and the file has to be chosen anew.
  await page.route(
    /api\/undo\?(?!.*id=)/,
    (route) => (writeFileSync("cart.py", lines("top", "newest")), route.continue()),
    {
      times: 1,
    },
  );
  await press("Bring back 3 files");
  await sees("nothing was changed");
  await planned("cart.py").getByText("has just changed").waitFor();
  assert.deepEqual([read("cart.py"), read("merge.py")], [lines("top", "newest"), lines("top", "later")]);

  await page.getByLabel("clash.py", { exact: true }).uncheck();
  await press("Bring back 1 of 3 files");
  await sees("Merged with later edits: merge.py");
  await sees("partly back");
  assert.deepEqual(
    [read("cart.py"), read("merge.py")],
    [lines("top", "newest"), lines("<b>lost</b> in merge.py", "later")],
  );

  await page.setViewportSize({ width: 420, height: 800 });
  await page.getByLabel("All files").check();
  await assertNoSidewaysScroll();
  await press("Bring back 2 files");
  await sees("to merge");
  await sees("Some of this work is still to merge");
  const [beside] = /clash\.py\.undo-\d+/.exec(await page.locator(".outcome").innerText());
  assert.deepEqual(
    [read("clash.py"), read(beside)],
    [lines("later", "bottom"), lines("<b>lost</b> in clash.py", "bottom")],
  );
  const [later, copy] = [read("clash.py"), read(beside)];
  writeFileSync("clash.py", copy);
  rmSync(beside);
  await sees("brought back");
  await sees("Nothing is left to do");
  writeFileSync("clash.py", later);
  writeFileSync(beside, copy);

  await follow("Take this back…");
  await planned(beside).getByText("It will be removed.").waitFor();
  await press("Take back 2 files");
  await sees(`Removed: ${beside}`);
  assert.deepEqual([read("cart.py"), existsSync(beside)], [lines("top", "newest"), false]);

  // The panel goes once the files are back, even by hand.
  await page.setViewportSize({ width: 1280, height: 800 });
  await view("Activity");
  await follow("All discards and undos");
  await sees("undo, taken back");
  await view("Activity");
  await sees("Discarded work");
  files.forEach((file) => writeFileSync(file, lines(`<b>lost</b> in ${file}`, "bottom")));
  await loses("Discarded work");

  // The page asks while a command runs. That command keeps its snapshot for what it discards later, and is told of it.
  const asking = `node -e 'fetch("${link.replace("/?", "/api/discards/missed?")}")'`;
  assert.match(agent("two").shell(`git checkout cart.py; ${asking}; git checkout merge.py`), /cart\.py, merge\.py/);

  // A discard that was meant leaves the panel, and can still be brought back.
  await page.reload();
  const entries = page
    .getByRole("region", { name: "Discarded work" })
    .getByRole("link", { name: "git checkout cart.py;" });
  await entries.click();
  await press("Dismiss");
  await sees("dismissed");
  await sees("Bring back 2 files");
  await follow("← Back");
  await page.getByRole("region", { name: "Discarded work" }).waitFor();
  await entries.waitFor({ state: "detached" });
});
