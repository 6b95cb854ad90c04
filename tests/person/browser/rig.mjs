// What the scenes share: the page in a browser, and the binary in the same scratch home.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

import { chromium, firefox } from "playwright-core";

export const [link, binary, browserName] = process.argv.slice(2);
export const project = process.cwd();

const executablePath = process.env.PATH.split(":")
  .map((dir) => `${dir}/${browserName}`)
  .find(existsSync);
const browser = await (browserName === "chromium"
  ? chromium.launch({ executablePath, args: ["--disable-background-networking"] })
  : firefox.launch({ executablePath, channel: "moz-firefox" }));
// Playwright is held at 1.64: 1.66 sends a command that Firefox 153 does not know.
export const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
export const page = await context.newPage();

/** Runs termkeep, and gives all that it printed, whatever its exit code. */
export function attempt(args, options = {}) {
  const { status, stdout, stderr } = spawnSync(binary, args, { encoding: "utf8", maxBuffer: 1 << 26, ...options });
  return { status, text: stdout + stderr, stdout };
}

export function termkeepIn(cwd, ...args) {
  const { status, text, stdout } = attempt(args, { cwd });
  assert.equal(status, 0, text);
  return stdout;
}

export const termkeep = (...args) => termkeepIn(project, ...args);
export const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
    cwd,
    encoding: "utf8",
    stdio: "pipe",
  }).trim();
/** A command in the shell of that name. It may fail, or be left running. */
export const run = (session, command, ...flags) => attempt(["run", "--session", session, ...flags, command]).text;
export const idOf = (name) =>
  JSON.parse(termkeep("--json", "list", "--all")).sessions.find(({ session }) => session === name).id;

export function importTraces(traces) {
  writeFileSync(
    "../traces.jsonl",
    traces.map((trace) => JSON.stringify({ workspace_root: project, ...trace })).join("\n"),
  );
  termkeep("import", "traces", "../traces.jsonl");
}

export const open = (path = "") => page.goto(`${link}#/${path}`);
export const press = (name) => page.getByRole("button", { name, exact: true }).click();
export const follow = (name) => page.locator("main").getByRole("link", { name }).first().click();
export const view = (name) => page.getByRole("navigation").getByRole("link", { name }).click();
export const sees = (text, within = "body") =>
  page.locator(within).getByText(text).filter({ visible: true }).first().waitFor();
export const loses = (text, within = "body") =>
  page.locator(within).getByText(text).first().waitFor({ state: "hidden" });
export const onScreen = (text) => page.locator(".screen", { hasText: text }).waitFor();

export async function isInWindow(locator) {
  const [{ x, y, width, height }, window] = [await locator.boundingBox(), page.viewportSize()];
  return x >= 0 && y >= 0 && x + width <= window.width && y + height <= window.height;
}

export async function assertNoSidewaysScroll() {
  assert.ok(
    await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
    `${page.url()} scrolls sideways`,
  );
}

/** Fails on any script error, injected script or request to elsewhere. A refusal by the server is the scene's own business. */
export async function scene(play) {
  const troubles = [];
  page.on("dialog", (dialog) => troubles.push(`a script ran: ${dialog.message()}`));
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on(
    "console",
    (message) =>
      message.type() === "error" && !message.text().includes("status of 400") && troubles.push(message.text()),
  );
  page.on(
    "request",
    (request) =>
      request.url().includes(new URL(link).origin) ||
      /^(file|data):/.test(request.url()) ||
      troubles.push(request.url()),
  );
  try {
    // A scene that hangs must still close its browser.
    await Promise.race([
      play(),
      setTimeout(120_000, undefined, { ref: false }).then(() => assert.fail("the scene has not ended")),
    ]);
  } catch (error) {
    console.error(troubles, (await page.locator("body").innerText()).slice(0, 3000));
    throw error;
  } finally {
    await browser.close();
  }
  assert.deepEqual(troubles, []);
}
