// Uses the page at the given link as a person would. browser.rs has set the scene.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";

import { chromium } from "playwright-core";

const link = process.argv[2] ?? "";
const executablePath = (process.env.PATH ?? "").split(":").map((dir) => `${dir}/chromium`).find(existsSync);
const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
/** @type {string[]} */
const troubles = [];
try {
  const page = await browser.newPage();
  page.on("dialog", (dialog) => troubles.push(`a script ran: ${dialog.message()}`));
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("console", (message) => message.type() === "error" && troubles.push(message.text()));
  page.on("request", (request) => request.url().startsWith(new URL(link).origin) || troubles.push(request.url()));
  /** @param {string} text */
  const onScreen = (text) => page.locator(".screen", { hasText: text }).waitFor();
  /** @param {string} name */
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  /** @param {string} name */
  const follow = (name) => page.getByRole("link", { name }).first().click();

  // Watch, which sends nothing; then type the password.
  await page.goto(link);
  await page.getByText("wants a password").waitFor();
  assert.ok(!page.url().includes("token"));
  await onScreen("<img src=x onerror=alert(1)>");
  await follow("build");
  await page.getByText("You are watching").waitFor();
  await page.keyboard.type("ignored");
  await press("Take keyboard");
  await page.keyboard.type("open sesameX");
  await page.keyboard.press("Backspace");
  await page.keyboard.press("Enter");
  await onScreen("got 11");
  await page.keyboard.press("Control+]");
  await page.getByText("You are watching").waitFor();

  // From a memory to its evidence to that moment.
  await follow("Memory");
  await page.getByRole("searchbox").fill("which walrus port?");
  await page.getByText("zebra").waitFor({ state: "detached" });
  await follow("The walrus port is 3000");
  await follow("See it in the recording");
  await onScreen("first-2");
  await page.getByRole("button", { name: "exit 1" }).waitFor();

  // Replay: play on, search back, export.
  await press("Play");
  await onScreen("got 11");
  await page.getByRole("searchbox").fill("first-2");
  await page.keyboard.press("Enter");
  await onScreen("first-2");
  const [download] = await Promise.all([page.waitForEvent("download"), follow("txt")]);
  assert.match(readFileSync(await download.path(), "utf8"), /first-2/);

  // Correct one memory; resolve and forget the one that holds markup.
  await follow("Memory");
  await follow("The walrus port is 3000");
  await press("Correct");
  await page.getByRole("textbox").fill("The walrus port is 4000");
  await press("Replace");
  await page.locator(".card", { hasText: "port is 4000" }).waitFor();
  await follow("Memory");
  await follow("<script>alert(2)</script> zebra");
  await press("Resolve");
  await page.getByRole("button", { name: "Reopen" }).waitFor();
  await press("Forget");
  await press("Forget it");
  await page.getByRole("link", { name: "port is 4000" }).waitFor();
  assert.equal(await page.getByText("zebra").count(), 0);

  await follow("Work");
  await page.getByRole("heading", { name: "Ship <b>it</b>" }).waitFor();
  await page.locator("pre", { hasText: "<termkeep-context>" }).waitFor();
  await page.setViewportSize({ width: 360, height: 700 });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "a narrow window scrolls sideways");

  await follow("Terminals");
  await follow("build");
  await press("Stop");
  await press("Stop session");
  await page.getByRole("button", { name: "Take keyboard" }).waitFor({ state: "hidden" });
  await follow("Terminals");
  await page.getByText("No terminal is running").waitFor();
} finally {
  await browser.close();
}
assert.deepEqual(troubles, []);
