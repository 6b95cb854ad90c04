// Long lists: a day's totals, the way back, live changes, and the keyboard.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

import { asked, conversation, edited, ran, times } from "./history.mjs";
import {
  context,
  git,
  importTraces,
  isInWindow,
  loses,
  open,
  page,
  press,
  project,
  run,
  scene,
  sees,
  termkeep,
  termkeepIn,
  view,
} from "./rig.mjs";

const rows = page.locator("main [data-key]");
const focusedKey = () => page.evaluate(() => document.activeElement.closest("[data-key]")?.dataset.key);
const topOf = async (locator) => Math.round((await locator.boundingBox()).y);
const requests = [];
page.on("request", (request) => requests.push(new URL(request.url())));
const pagesRead = (path) =>
  new Set(requests.filter(({ pathname }) => pathname === `/api/${path}`).map(({ search }) => search)).size;

/** Holds back every answer of the server while `look` runs. */
async function withoutAnswers(look) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(/\/api\//, (route) => released.then(() => route.continue()));
  await look();
  release();
  await page.unrouteAll({ behavior: "wait" });
}

async function scrollToEnd(text) {
  while ((await page.getByText(text).count()) === 0)
    await page
      .locator(".ending")
      .first()
      .evaluate((end) => end.scrollIntoView());
}

/** Leaves for the other project and comes back, while the server is silent. */
async function assertWayBack(row) {
  await row.scrollIntoViewIfNeeded();
  const top = await topOf(row);
  await withoutAnswers(async () => {
    await page.getByLabel("Project").evaluate((menu) => {
      menu.value = [...menu.options].find(({ text }) => text === "other").value;
      menu.dispatchEvent(new Event("change"));
    });
    await sees("Loading…", "main");
    assert.equal(await rows.count(), 0);
  });
  await loses("Loading…", "main");
  requests.length = 0;
  await withoutAnswers(async () => {
    await page.goBack();
    await row.waitFor();
    assert.equal(await topOf(row), top);
    assert.equal(await page.getByText("kettles").count(), 0);
  });
}

/** The list has one stop, and the keys move in it. */
async function assertOneStop(list) {
  const stops = list.locator(":is(a, summary):not([tabindex='-1'])");
  assert.equal(await stops.count(), 1);
  await stops.focus();
  await page.keyboard.press("Home");
  const first = list.locator("[data-key]:is(a, :has(a))").first();
  await page.waitForFunction((row) => row.contains(document.activeElement), await first.elementHandle());
  const key = await focusedKey();
  await page.keyboard.press("ArrowDown");
  assert.notEqual(await focusedKey(), key);
  // A list that changes just as the focus leaves does not take it back.
  await list.evaluate((element) =>
    element.addEventListener("focusout", () => element.appendChild(new Text()).remove(), { once: true }),
  );
  await page.keyboard.press("Tab");
  assert.ok(!(await list.evaluate((element) => element.contains(document.activeElement))));
}

await scene(async () => {
  const other = `${dirname(project)}/other`;
  mkdirSync(other);
  git(other, "init");
  termkeepIn(other, "remember", "The other one sells kettles", "--type", "blocker");

  // In New York, 2 November 2025 had 25 hours. Its last hour is already 3 November in UTC.
  await (await context.newCDPSession(page)).send("Emulation.setTimezoneOverride", { timezoneId: "America/New_York" });
  const turn = (n) => [
    asked(`Prompt ${n}`),
    ...times(9, (step) => ran(`echo turn-${n}-${step}`)),
    ran(`make target-${n}`, 2, "error: no"),
    edited(`file-${n % 7}.c`),
  ];
  importTraces([
    ...conversation("before", "codex", Date.parse("2025-11-01T23:59:00-04:00"), [asked("The evening before")]),
    ...conversation("early", "codex", Date.parse("2025-11-02T00:00:00-04:00"), [asked("At midnight")]),
    ...conversation("long", "claude-code", Date.parse("2025-11-02T23:10:00-05:00"), times(120, turn).flat()),
  ]);
  await open("activity");
  await sees(/^121 prompts · 1,200 commands · 120 failed$/, ".day");
  await sees("200 events, back to");
  await sees("23:10–23:33", "article");
  await page.getByLabel("Show").selectOption("failed");
  await sees(/^120 commands · 120 failed$/, ".day");
  await page.getByLabel("Show").selectOption("");
  await page.getByLabel("Day").fill("2025-11-02");
  await page.getByLabel("Agent").selectOption("codex");
  await sees(/^1 prompt$/, ".day");
  await sees("1 event in all");

  await view("Activity");
  await scrollToEnd("1,442 events in all");
  const deep = page.locator(".event", { has: page.getByText("make target-20", { exact: true }) });
  await assertWayBack(deep);

  // A change reads the first page and those in sight, and leaves the place as it is.
  const top = await topOf(deep);
  importTraces(conversation("new", "codex", Date.now() - 5000, [asked("Something new"), ran("echo new")]));
  await sees("1,444 events in all");
  assert.equal(await topOf(deep), top);
  assert.ok(pagesRead("activity") <= 3, `${pagesRead("activity")} of 8 pages were read again`);

  // A page that has changed out of sight is read when it comes into sight.
  importTraces(conversation("late", "codex", Date.parse("2025-11-01T23:59:30-04:00"), [asked("Found late")]));
  await scrollToEnd("Found late");
  await assertOneStop(page.locator(".stack:has(> .day)"));
  assert.equal(await page.evaluate(() => scrollY), 0);

  writeFileSync(
    "../memories.jsonl",
    times(450, (n) =>
      JSON.stringify({ termkeep: 1, global_id: `shelf-${n}`, created_at: n, type: "fact", text: `Shelf ${n} is full` }),
    ).join("\n"),
  );
  termkeep("memory", "import", "../memories.jsonl");
  await view("Memory");
  await scrollToEnd("Showing 450 of 450");
  const shelf = rows.filter({ hasText: "Shelf 20 is" });
  await assertWayBack(shelf);
  termkeep("remember", "One more shelf");
  await sees("451 records");
  assert.ok(await isInWindow(shelf));
  assert.ok(pagesRead("memories") <= 2, `${pagesRead("memories")} of 5 pages were read again`);

  // Back puts the keyboard on the row that it has left from.
  await shelf.focus();
  const key = await focusedKey();
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Edit" }).waitFor();
  await page.goBack();
  await shelf.waitFor();
  assert.equal(await focusedKey(), key);
  await assertOneStop(page.locator("main .stack"));

  for (let task = 1; task <= 26; task++) termkeep("task", "create", "--title", `Task ${task} of many`);
  await view("Work");
  await press("Show more");
  await assertWayBack(rows.filter({ hasText: "Task 2 of many" }));
  await assertOneStop(page.locator("section .stack").first());

  for (const name of ["one", "two", "three"]) run(name, "true");
  await view("Recordings");
  await sees("3 recordings");
  await assertWayBack(rows.filter({ hasText: "two" }));
  await assertOneStop(page.locator("main .stack"));
});
