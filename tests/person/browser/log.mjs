// The log of a live session, of its recording and of its export.
import assert from "node:assert/strict";

import { context, follow, idOf, loses, open, page, press, project, run, scene, sees, termkeep } from "./rig.mjs";

const LONG = `long-${"word ".repeat(100)}end`;
const line = (text) => page.locator(".log > div").filter({ hasText: new RegExp(`^${text}$`) });

async function isInView(locator) {
  const [inner, outer] = [await locator.boundingBox(), await page.locator(".log").boundingBox()];
  return inner.y >= outer.y - 1 && inner.y < outer.y + outer.height;
}

/** A line of a burst that no frame shows is found, marked and brought into view. The start is reached by command and by scrolling. */
async function searchAndScroll() {
  await line("40000").waitFor();
  await page.getByRole("searchbox").fill("failed TEST_");
  await sees("1 of 2");
  await page.locator(".log [aria-current]", { hasText: "FAILED test_1" }).waitFor();
  assert.ok(await isInView(page.locator(".log [aria-current] mark")));
  await page.keyboard.press("Enter");
  await page.locator(".log [aria-current]", { hasText: "FAILED test_2" }).waitFor();
  await page.getByRole("searchbox").fill("nowhere-at-all");
  await sees("not found");

  await page.getByRole("group", { name: "Commands" }).getByRole("button", { name: "seq 20000" }).click();
  await line("1").waitFor();
  await page.locator(".log").hover();
  while ((await line("1500").count()) === 0) await page.mouse.wheel(0, 3000);
  await press("End of the log");
  await line("40000").waitFor();
}

await scene(async () => {
  await context.grantPermissions(["clipboard-read"]);
  run(
    "tests",
    "seq 20000; printf 'FAILED %s\\n' test_1; seq 20001 30000; printf 'FAILED %s\\n' test_2; seq 30001 40000",
  );
  const id = idOf("tests");
  await open(`terminals/${id}`);
  await searchAndScroll();

  // A running command is in the list. A wrapped line is copied whole, though more was printed since it was selected.
  run("tests", `echo ${LONG}; read; seq 50001 50300`);
  await page.getByRole("button", { name: "running" }).waitFor();
  await line(LONG).evaluate((element) => getSelection().selectAllChildren(element));
  termkeep("send", "tests", "--key", "Enter");
  await line("50300").waitFor();
  await loses("running", ".player-chapters");
  await page.keyboard.press("Control+Shift+C");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), LONG);

  // The screen stands still under a selection, and then catches up.
  await page
    .locator(".screen-grid > div", { hasText: "50299" })
    .evaluate((row) => getSelection().selectAllChildren(row));
  run("tests", "seq 60001 60100");
  await line("60100").waitFor();
  assert.equal((await page.evaluate(() => String(getSelection()))).trim(), "50299");
  await page.evaluate(() => getSelection().removeAllRanges());
  await sees("60100", ".screen");

  run("tests", "echo first-line\necho 40000");
  await sees("echo first-line", ".log-command");
  await follow("Recording");
  await page.getByRole("button", { name: "Play" }).waitFor();
  await searchAndScroll();

  termkeep("export", "tests", "-o", "tests.html");
  await page.goto(`file://${project}/tests.html`);
  await searchAndScroll();

  // The log and the last screen do not wait for the film.
  await page.route(/api\/film/, () => {});
  await open(`recordings/${id}`);
  await sees("60100", ".screen");
  await line("60100").waitFor();
  await sees("Preparing the playback");
});
