// Searches for ids, in quotes and by questions, and where their hits lead.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { basename, dirname } from "node:path";

import { asked, conversation, ran } from "./history.mjs";
import {
  context,
  follow,
  git,
  importTraces,
  isInWindow,
  loses,
  open,
  page,
  project,
  scene,
  sees,
  termkeep,
  termkeepIn,
  view,
} from "./rig.mjs";

const HOUR = 3_600_000;
const field = page.getByRole("searchbox");
const chosen = () => page.getByLabel("Project").evaluate((menu) => menu.selectedOptions[0]?.text);
const idIn = (text) => /[a-z]+:\d+/.exec(text)[0];

await scene(async () => {
  const other = `${dirname(project)}/other`;
  mkdirSync(other);
  git(other, "init");
  const kettles = idIn(termkeepIn(other, "remember", "The other one sells kettles", "--type", "fact"));
  const urns = idIn(termkeepIn(other, "task", "create", "--title", "Sell urns"));
  const gone = idIn(termkeep("remember", "This one sold saucers"));
  termkeep("memory", "forget", gone);

  // The browser is 14 hours ahead of UTC. These are the last minute of its yesterday, and the first of that day.
  await (await context.newCDPSession(page)).send("Emulation.setTimezoneOverride", { timezoneId: "Pacific/Kiritimati" });
  const midnight = Date.now() - ((Date.now() + 14 * HOUR) % (24 * HOUR));
  importTraces([
    ...conversation("old", "codex", midnight - 24 * HOUR - 60_000, [asked("Sweep the floor")]),
    ...conversation("first", "codex", midnight - 24 * HOUR, [asked("Paint the door")]),
    ...conversation("last", "claude-code", midnight - 60_000, [
      asked("Polish the teapots"),
      ran("cargo build", 101, "error: cannot find value `lid`"),
    ]),
  ]);

  // An id of another project moves the address, keeps the keyboard in the field, and Back undoes the move.
  await open("memory");
  await field.fill(kettles);
  await sees("sells kettles");
  assert.equal(await chosen(), "other");
  assert.ok(page.url().includes(`project=${other}`) && (await page.title()).endsWith("other"));
  assert.ok(await field.evaluate((element) => element === document.activeElement));
  await page.getByLabel("Type").selectOption("decision");
  await sees(`The filters hide ${kettles}`);
  await page.getByLabel("Type").selectOption("fact");
  await sees("sells kettles");
  await page.goBack();
  await sees("Nothing is remembered");
  assert.equal(await chosen(), basename(project));

  for (const name of ["Memory", "Activity"]) {
    await view(name);
    await page.waitForFunction((name) => document.title.startsWith(name), name);
    for (const id of [gone, "task:99", "trace:99", "checkpoint:99"]) {
      await field.fill(id);
      await sees(`${id} was not found`);
    }
    await page.reload();
    await sees("checkpoint:99 was not found");
    assert.ok(await page.locator("#problem").isHidden());
    await field.fill(urns);
    await sees("Sell urns", "a.card");
    assert.equal(await chosen(), "other");
    await page.goBack();
    await loses("Sell urns");
  }

  await field.fill("trace:4");
  await sees("1 event in all");
  await sees("cargo build", "article");
  await page.getByLabel("Show").selectOption("talk");
  await sees("The filters hide trace:4");
  await page.getByLabel("Show").selectOption("");

  // Quotes change nothing, and a question asks for the browser's day.
  for (const [query, count] of [
    ['"cannot find value"', "1 event"],
    ["what did the agents do yesterday?", "3 events"],
    ["“what did codex do yesterday?”", "1 event"],
  ]) {
    await field.fill(query);
    await sees(`${count} in all`);
  }
  await sees("Paint the door");
  await view("Memory");
  await sees("Nothing is remembered");
  await field.fill("what did the agents do yesterday?");
  await sees("Paint the door");
  await sees("Polish the teapots");
  assert.equal(await page.getByText("Sweep the floor").count(), 0);

  // Each hit leads to itself.
  termkeep("task", "create", "--title", "Mend the samovar");
  for (let task = 2; task <= 26; task++) termkeep("task", "create", "--title", `Task ${task}`);
  termkeep("handoff", "--note", "Mind the gramophone");
  const checkpoint = idIn(termkeep("checkpoint", "Before the stocktaking"));
  for (const [query, text] of [
    ["samovar", "Mend the samovar"],
    ["gramophone", "Mind the gramophone"],
    [checkpoint, "Before the stocktaking"],
  ]) {
    await field.fill(query);
    await follow(text);
    await field.waitFor({ state: "hidden" });
    await sees(text, ".card");
    assert.ok(await isInWindow(page.getByText(text).first()));
    await follow("← Back");
  }
  await open(`work/${urns}?project=${project}`);
  await sees("Sell urns");
  assert.equal(await chosen(), "other");
  await open("work/task:99");
  await sees("task:99 was not found");
});
