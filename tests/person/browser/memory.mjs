// Long lists, searches, conflicts, and forgetting.
import assert from "node:assert/strict";

import { follow, isInWindow, loses, open, page, press, run, scene, sees, termkeep, view } from "./rig.mjs";

const remember = (...args) => /memory:\d+/.exec(termkeep("remember", ...args))[0];
const idsShown = async () => (await page.locator("a.card .faint").allInnerTexts()).map((text) => text.split(" ")[0]);
const statusOf = (id) => JSON.parse(termkeep("--json", "memory", "list")).find((note) => note.id === id).status;

await scene(async () => {
  for (let shelf = 1; shelf <= 130; shelf++) remember(`Shelf ${shelf} is full`);
  const traces = Array.from({ length: 11 }, (_, n) => /trace:\d+/.exec(run("shell", `echo redis probe ${n}`))[0]);
  const cited = remember(
    "We dropped the cache, since redis was down",
    "--type",
    "decision",
    "--evidence",
    traces.join(","),
  );
  const resolved = remember("The redis cache blocks the deploy", "--type", "blocker");
  termkeep("memory", "resolve", resolved);

  // A list says how long it is and goes on. Back returns to its search and its place.
  await open("memory");
  await sees("132 records");
  await page.getByRole("searchbox").fill("shelf full");
  await sees("130 records");
  await page.getByText("Showing 100 of 130").scrollIntoViewIfNeeded();
  await sees("Showing 130 of 130");
  const last = page.locator("a.card").last();
  await last.scrollIntoViewIfNeeded();
  await last.click();
  await follow("← Back");
  await sees("Showing 130 of 130");
  assert.equal(await page.getByRole("searchbox").inputValue(), "shelf full");
  assert.ok(await isInWindow(last));

  // The same search as recall, and filters that keep to their kind.
  await page.getByRole("searchbox").fill("cache redis");
  await sees("We dropped the cache");
  const recalled = JSON.parse(termkeep("--json", "recall", "cache redis", "--limit", "2")).items.map(({ id }) => id);
  assert.deepEqual((await idsShown()).slice(0, 2), recalled);
  await page.getByLabel("Status").selectOption("open");
  await sees("1 record");
  assert.deepEqual(await idsShown(), [cited]);
  await page.getByLabel("Type").selectOption("trace");
  await sees("11 records");
  assert.deepEqual((await idsShown()).sort(), traces.toSorted());

  await open(`memory/${cited}`);
  await sees("Evidence (11)");
  await sees("redis probe 10");
  await sees(String(new Date().getFullYear()), ".card .faint");

  // An agent's change is not lost, and a double click is one action.
  await press("Edit");
  await page.getByRole("textbox").fill(`My text\n${"and more\n".repeat(200)}`);
  termkeep("memory", "edit", cited, "The agent's text");
  await press("Save");
  await sees("The agent's text", ".conflict");
  await sees("someone has changed");
  assert.match(termkeep("memory", "show", cited), /The agent's text/);
  await press("Save");
  await sees("My text", ".card");
  await page.getByRole("button", { name: "Resolve" }).click();
  await page.getByRole("button", { name: "Reopen" }).waitFor();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  assert.ok(await page.getByRole("button", { name: "Reopen" }).isEnabled());
  assert.equal(statusOf(cited), "resolved");

  // The error of a Save on a long memory shows beside its button.
  await press("Edit");
  await page.getByRole("textbox").fill("");
  await press("Save");
  assert.ok(await isInWindow(page.getByText("the edit is empty")));
  await press("Cancel");
  await press("Discard it");

  // Forgetting shows that it is under way, says what remains, and offers to purge that.
  const [trace] = /trace:\d+/.exec(run("shell", "echo the vault word is orange marmalade"));
  remember("Note that the vault word is orange marmalade.", "--evidence", trace);
  await view("Memory");
  await follow("vault word");
  const held = new Promise((hold) => page.route(/api\/forget/, hold, { times: 1 }));
  await press("Forget");
  await sees("Its evidence stays", "dialog");
  await press("Forget it");
  await sees("Forgetting…", "dialog");
  await (await held).continue();
  await sees(trace, "dialog");
  const field = page.getByLabel("Text to purge");
  assert.equal(await field.inputValue(), "");

  // A purge counts first, and its question holds only for the text that it has counted.
  await field.fill("shelf");
  await press("Purge");
  await sees("It stands in 130 records, over all projects", "dialog");
  await field.fill("orange marmalade");
  assert.equal(await page.getByRole("button", { name: "Mask it" }).count(), 0);
  await press("Purge");
  await sees(/It stands in \d+ records? and 1 recording/, "dialog");
  assert.match(termkeep("recall", "vault word"), /marmalade/);
  await press("Mask it");
  await sees(/Masked in \d+ records? and 1 recording/, "dialog");
  await press("Done");
  await sees("132 records");
  await loses("marmalade");
});
