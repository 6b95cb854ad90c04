// Screens that fit, frames that are skipped, the player's keys, exports, and how sessions have ended.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import {
  assertNoSidewaysScroll,
  follow,
  idOf,
  isInWindow,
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

const textSize = () => page.locator(".screen-grid").evaluate((grid) => parseFloat(getComputedStyle(grid).fontSize));
const position = async () => Number(await page.getByRole("slider").inputValue());

async function assertFits(control) {
  await onScreen("99");
  await page.getByRole("button", { name: control }).waitFor();
  assert.ok(await isInWindow(page.locator(".screen-grid > div").last()), "the last row is out of view");
  assert.ok(await isInWindow(page.getByRole("button", { name: control })), `${control} is out of view`);
  const fitted = await textSize();
  await press("Zoom in");
  assert.ok((await textSize()) > fitted);
  await press("Fit");

  await page.setViewportSize({ width: 420, height: 800 });
  assert.ok((await textSize()) >= 11);
  await assertNoSidewaysScroll();
  await page.setViewportSize({ width: 1280, height: 800 });
}

await scene(async () => {
  run("a shell", "for n in $(seq 99); do echo $n; sleep 0.01; done");
  await open(`terminals/${idOf("a shell")}`);
  await assertFits("Take keyboard");
  await follow("Recording");
  await assertFits("Play");

  // The keys work wherever the focus is.
  const end = await position();
  await page.keyboard.press("ArrowLeft");
  assert.ok(end - (await position()) >= 40);
  await page.getByRole("slider").fill("0");
  await page.keyboard.press("ArrowRight");
  assert.ok((await position()) >= 40);
  await page.keyboard.press("Space");
  await page.waitForFunction(() => document.querySelector("[type=range]").value > 500);

  // An export shows that it is under way, and takes the session's name.
  const held = new Promise((hold) => page.route(/api\/export/, hold, { times: 1 }));
  const downloading = page.waitForEvent("download");
  await press("gif");
  assert.ok(await isInWindow(page.getByText("Making the gif")));
  await (await held).continue();
  const download = await downloading;
  assert.equal(download.suggestedFilename(), "a shell.gif");
  assert.equal(readFileSync(await download.path(), "latin1").slice(0, 3), "GIF");

  // A page that has stopped drawing gets no more frames, and then the latest.
  await page.addInitScript(() => {
    const { onmessage } = Object.getOwnPropertyDescriptors(WebSocket.prototype);
    window.frames_ = 0;
    Object.defineProperty(WebSocket.prototype, "onmessage", {
      set(handle) {
        onmessage.set.call(this, (event) => (window.frames_++, handle(event)));
      },
    });
    if (!location.hash.includes("stalled")) return;
    const usual = requestAnimationFrame;
    window.requestAnimationFrame = (step) => (window.resume = () => ((window.requestAnimationFrame = usual), step()));
  });
  await open(`terminals/${idOf("a shell")}?stalled=1`);
  await onScreen("99");
  run("a shell", String.raw`for n in $(seq 200); do printf '\e[3%dmline-%d\e[m\n' $((n % 8)) $n; sleep 0.005; done`);
  assert.equal(await page.evaluate(() => window.frames_), 1);
  await page.evaluate(() => window.resume());
  await onScreen("line-200");
  assert.equal(await page.evaluate(() => window.frames_), 2);

  termkeep("start", "--session", "editor", "--wait-for", "A shop", "--", "vim", "-u", "NONE", "-n", "README.md");
  termkeep("send", "editor", "--text", ":q", "--key", "Enter");
  termkeep("wait", "editor", "--exit");
  termkeep("stop", "a shell");
  termkeep("start", "--session", "doomed", "cat");
  const doomed = idOf("doomed");
  await open(`terminals/${doomed}`);
  await sees("You are watching");
  process.kill(
    JSON.parse(readFileSync(`${project}/../home/.termkeep/sessions/${doomed}/meta.json`, "utf8")).host,
    "SIGKILL",
  );
  await sees("crashed", ".badge");
  await sees("the session's host died");

  await view("Recordings");
  await sees("3 recordings");
  assert.equal(await page.locator("a.card", { hasText: "a shell" }).locator(".badge").innerText(), "stopped");
  await follow("editor");
  await onScreen("A shop");
});
