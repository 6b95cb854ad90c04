// Neither an agent's change to a memory nor a person's typing is lost unseen.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { resolve } from "node:path";

import {
  context,
  follow,
  git,
  loses,
  open,
  page,
  press,
  project,
  scene,
  sees,
  termkeep,
  termkeepIn,
  view,
} from "./rig.mjs";

const remember = (...args) => /memory:\d+/.exec(termkeep("remember", ...args))[0];
const field = page.getByLabel("Memory text");

await scene(async () => {
  const other = resolve("../other");
  mkdirSync(other);
  git(other, "init");
  termkeepIn(other, "remember", "Another project");
  const id = remember("The port is 3000");

  // Each way out asks, and staying keeps the text, the address and the menu.
  await open("memory");
  await follow("The port is 3000");
  await press("Edit");
  await field.fill("The port is 4000");
  const address = page.url();
  const menu = page.getByLabel("Project");
  for (const leave of [
    () => view("Work"),
    () => page.goBack(),
    () => follow("← Back"),
    () => menu.selectOption(other),
    () => press("Cancel"),
  ]) {
    await leave();
    await press("Keep editing");
    await page.waitForURL(address);
    await page.waitForFunction((key) => document.querySelector("#places select").value === key, project);
    assert.equal(await field.inputValue(), "The port is 4000");
  }
  await follow("← Back");
  await press("Discard it");
  await sees("1 record");

  // An edit that has changed nothing, or is saved, asks nothing.
  await follow("The port is 3000");
  await press("Correct");
  await view("Memory");
  await follow("The port is 3000");
  await press("Edit");
  await field.fill("The port is 5000");
  await press("Save");
  await sees("The port is 5000", ".card");

  // The browser itself asks before a reload and before the tab is closed.
  const tab = await context.newPage();
  await tab.goto(address);
  await tab.getByRole("button", { name: "Edit" }).click();
  await tab.getByLabel("Memory text").pressSequentially("!");
  for (const leave of [
    () => tab.evaluate(() => void setTimeout(() => location.reload())),
    () => tab.close({ runBeforeUnload: true }),
  ]) {
    const [asked] = await Promise.all([tab.waitForEvent("dialog"), leave()]);
    assert.equal(asked.type(), "beforeunload");
    await asked.dismiss();
  }
  await tab.close();

  // Each action meets a conflict, whatever the agent has changed.
  termkeep("memory", "edit", id, "The port is 6000");
  await press("Resolve");
  await sees("The port is 6000", ".conflict");
  for (const [change, shown] of [
    [["memory", "edit", id, "The port is 7000"], "7000"],
    [["remember", "The port is 7000", "--tag", "net"], "#net"],
  ]) {
    termkeep(...change);
    await press("Forget");
    await press("Forget it");
    await sees(shown, ".conflict");
    await loses("Forget this memory?");
    assert.match(termkeep("memory", "list"), /7000/);
  }
  await press("Forget");
  await press("Forget it");
  await sees("Nothing is remembered");
});
