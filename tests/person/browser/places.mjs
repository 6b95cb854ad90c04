// Projects and worktrees in the address and in the menu.
import assert from "node:assert/strict";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

import { context, follow, git, open, page, press, project, scene, sees, termkeep, termkeepIn, view } from "./rig.mjs";

const beside = (name) => `${dirname(project)}/${name}`;
const chosen = (label, within = page) =>
  within.getByLabel(label, { exact: true }).evaluate((menu) => menu.selectedOptions[0]?.text);
const commitOf = (cwd, id) => JSON.parse(termkeepIn(cwd, "--json", "memory", "show", id)).items[0].commit;

function repository(name) {
  mkdirSync(beside(name));
  git(beside(name), "init");
  git(beside(name), "commit", "--allow-empty", "-m", name);
  return beside(name);
}

await scene(async () => {
  const [other, gone, feature] = [repository("other"), repository("gone"), beside("feature")];
  termkeep("remember", "The shop sells teapots");
  termkeepIn(other, "remember", "The other one sells kettles");
  termkeepIn(gone, "remember", "This one sold saucers");
  rmSync(gone, { recursive: true });
  mkdirSync(beside("taped"));
  writeFileSync(beside("taped/hello.tape"), 'Type "echo hello"\nEnter\nExpect "hello"\n');
  termkeepIn(beside("taped"), "play", "hello.tape");

  git(project, "worktree", "add", "-b", "feature", feature);
  writeFileSync(`${feature}/README.md`, "A bigger shop\n");
  termkeepIn(feature, "remember", "The readme is longer now", "--file", "README.md");
  termkeepIn(feature, "task", "create", "--title", "Grow the shop");
  termkeepIn(feature, "task", "add-step", "--title", "It is bigger", "--check", "grep bigger README.md");
  termkeepIn(feature, "task", "verify", "--step", "1");
  termkeepIn(feature, "checkpoint");

  await open("memory");
  await sees("teapots");
  assert.deepEqual(await page.getByLabel("Project").locator("option").allInnerTexts(), [
    "gone (folder deleted)",
    "other",
    "project",
    "taped",
  ]);

  // A reload, a new tab and Back keep the project.
  await page.getByLabel("Project").selectOption({ label: "other" });
  await sees("kettles");
  await page.reload();
  await sees("kettles");
  const tab = await context.newPage();
  await tab.goto(page.url());
  await tab.getByText("kettles").waitFor();
  assert.equal(await chosen("Project", tab), "other");
  await tab.close();
  await page.goBack();
  await sees("teapots");
  assert.equal(await chosen("Project"), "project");

  // A record under the wrong project moves to its own, and Save keeps that repository's commit.
  await open(`memory/memory:2?project=${project}`);
  await sees("kettles");
  assert.equal(await chosen("Project"), "other");
  await press("Edit");
  await page.getByRole("textbox").fill("The other one sells urns");
  await press("Save");
  await sees("sells urns", ".card");
  assert.equal(commitOf(other, "memory:2"), git(other, "rev-parse", "HEAD"));

  await page.getByLabel("Project").selectOption({ label: "gone (folder deleted)" });
  await sees("saucers");
  await page.getByLabel("Project").selectOption({ label: "taped" });
  await sees("Nothing is remembered");
  await view("Recordings");
  await sees("1 recording");

  // What was done in a worktree is judged there.
  await open(`work?project=${project}`);
  await sees("Nothing has changed.");
  await sees("in feature", ".card .faint");
  assert.equal(await page.locator(".badge", { hasText: "changed since" }).count(), 0);
  await view("Memory");
  await sees("The readme is longer now");
  assert.equal(await page.locator(".badge", { hasText: "changed since" }).count(), 0);
  await follow("The readme is longer now");
  await page.getByRole("button", { name: "Edit" }).waitFor();
  assert.equal(await chosen("Worktree"), "feature (feature)");
  writeFileSync(`${feature}/README.md`, "A smaller shop\n");
  await view("Work");
  await sees("README.md changed since", ".badge");

  await open("activity?project=/nowhere");
  await sees("there is no project at /nowhere");
  await page.getByLabel("Project").selectOption({ label: "project" });
  await sees("grep bigger", "article");
});
