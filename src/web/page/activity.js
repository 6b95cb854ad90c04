// Activity: what was asked and run on each day.
import { route } from "./address.js";
import { get, zone } from "./api.js";
import { attention } from "./attention.js";
import { box, make } from "./dom.js";
import { conversation } from "./events.js";
import { absence, choice, filters, followId } from "./list.js";
import { row } from "./memory.js";
import { outcomes } from "./outcomes.js";
import { itemsOf, loader } from "./pages.js";
import { counted, date, empty, faint, sync } from "./parts.js";

/**
 * @typedef {import("./events.js").Event} Event
 * @typedef {import("./events.js").Conversation} Conversation
 * @typedef {import("./list.js").Filter} Filter
 * @typedef {import("./list.js").Named} Named
 * @typedef {import("./pages.js").Cursor} Cursor
 * @typedef {{prompts: number, commands: number, failed: number, starts: Record<string, number>}} Totals
 * @typedef {object} Content
 * @property {Event[]} items
 * @property {Conversation[]} conversations
 * @property {[day: number, totals: Totals | undefined][]} totals A day is named by its first moment.
 * @property {import("./memory.js").Card[]} cards This is the record that the search names by its id, if that is no event.
 * @property {Cursor} next
 */

/** @type {[string, string][]} */
const SHOWN = [
  ["", "Everything"],
  ["failed", "Failures"],
  ["checks", "Tests, builds and lints"],
  ["talk", "Prompts and replies"],
  ["files", "Changed files"],
];

/** @type {import("./parts.js").View} */
export async function activity(_, signal) {
  let named = await followId(signal);
  const day = make("input", { type: "date", name: "day", ariaLabel: "Day", value: route().query.get("day") ?? "" });
  const agents = choice("agent", "Agent", [["", "Every agent"]]);
  async function search() {
    named = await followId(signal, true);
    await Promise.all([days.restart(), named?.hasMoved && aside.restart()]);
  }
  const bar = filters("Search the activity", [choice("show", "Show", SHOWN), agents, day], search, signal);
  const days = chronicle(bar.values, () => named, signal);
  const [aside] = await Promise.all([attention((names) => offer(agents, names), signal), days.open()]);
  return { title: "Activity", content: [box("activity", aside.element, box("", bar.element, ...days.content))] };
}

/**
 * Makes `menu` offer these agents, and still the one that is chosen.
 * @type {(menu: HTMLSelectElement, names: string[]) => void}
 */
function offer(menu, names) {
  const chosen = menu.value;
  sync(menu, [...new Set(["", ...names, chosen])], (value) => make("option", { value }, value || "Every agent"));
  menu.value = chosen;
}

/** Gives the first moment of the browser's day that holds `at`. @param {number} at */
const dayOf = (at) => new Date(at).setHours(0, 0, 0, 0);

/**
 * Gives a day's first moment and the next day's. A change of the clocks makes some days shorter or longer.
 * @param {number} at
 */
function bounds(at) {
  const noon = new Date(new Date(at).setHours(12));
  return [dayOf(at), dayOf(noon.setDate(noon.getDate() + 1))];
}

/** @param {Event} event */
const keyOf = (event) => event.trace;

/** @type {(filter: Filter, named: Named | null, from: Cursor, to: Cursor, before?: Content) => Promise<Content>} */
async function readEvents({ day, ...rest }, named, from, to, before) {
  const [since, until] = day ? bounds(new Date(`${day}T12:00`).getTime()) : [];
  const params = { ...rest, zone: zone() };
  /** @type {{events: Event[], conversations: Conversation[], next: object | null}} */
  const { events, conversations, next } = await get("activity", { ...params, since, until, before: from, after: to });

  // The day that the page before has ended in is counted already.
  const known = dayOf(before?.items.at(-1)?.at ?? NaN);
  const days = [...new Set(events.map(({ at }) => dayOf(at)))].filter((start) => start !== known);
  /** @type {Totals[]} */
  const totals = days.length > 0 ? await get("totals", { ...params, days: JSON.stringify(days.map(bounds)) }) : [];

  const isOtherRecord = named && events.length === 0 && !(day || rest["show"] || rest["agent"]);
  /** @type {Content["cards"]} */
  const cards = isOtherRecord ? await get("memories", { query: named.id }) : [];
  return {
    items: events,
    conversations,
    totals: days.map((start, index) => [start, totals[index]]),
    cards,
    next: next && JSON.stringify(next),
  };
}

/** @type {(filter: () => Filter, named: () => Named | null, signal: AbortSignal) => ReturnType<typeof loader>} */
function chronicle(filter, named, signal) {
  const [days, other] = [box("stack"), box("")];
  const fillOutcomes = outcomes(days, signal);

  function nothing() {
    const record = named();
    if (record) return absence(record, filter());
    if (Object.values(filter()).some(Boolean))
      return empty("Nothing matches", "Try other words, another day, or Everything.");
    return empty(
      "No agent has worked here yet",
      "What agents are asked and what they run shows here as it happens. For that they need termkeep's hooks:",
      "termkeep setup",
    );
  }

  /** @param {import("./pages.js").Page<Content>[]} pages */
  function draw(pages) {
    const events = itemsOf(pages, keyOf);
    const byAge = pages.toSorted((one, other) => one.readAt - other.readAt);
    const known = new Map(byAge.flatMap((page) => page.conversations).map((one) => [one.name, one]));
    const totals = new Map(byAge.flatMap((page) => page.totals));
    const isSearch = Boolean(filter()["query"] || filter()["show"]);

    const parts = [...Map.groupBy(events, ({ at }) => dayOf(at))].flatMap(([day, ofDay]) => [
      { day: dayName(day), tally: tally(totals.get(day)) },
      ...[...Map.groupBy(ofDay, (event) => event.conversation)].map(([name, own]) => {
        return { about: known.get(name), events: own, start: totals.get(day)?.starts[name], isSearch };
      }),
    ]);
    sync(days, parts, (part) =>
      "day" in part
        ? make("h2", { className: "day" }, part.day, faint(part.tally))
        : conversation(part.about, part.events, part),
    );
    fillOutcomes();

    const [card] = pages[0]?.cards ?? [];
    const [oldest, hasMore] = [events.at(-1), pages.at(-1)?.next !== null];
    if (card) sync(other, [card], row);
    else other.replaceChildren(oldest || hasMore ? "" : nothing());
    return oldest ? `${counted(events.length, "event")}${hasMore ? `, back to ${date(oldest.at)}` : " in all"}` : "";
  }

  /** @type {(from: Cursor, to: Cursor, before?: Content) => Promise<Content>} */
  const read = (from, to, before) => readEvents(filter(), named(), from, to, before);
  return loader({ name: "activity", list: box("", days, other), filter, read, keyOf, draw }, signal);
}

/** @param {number} at */
function dayName(at) {
  const now = new Date();
  const near = [now.toDateString(), new Date(now.setDate(now.getDate() - 1)).toDateString()].indexOf(
    new Date(at).toDateString(),
  );
  return [["Today", "Yesterday"][near], new Date(at).toLocaleDateString([], { dateStyle: "full" })]
    .filter(Boolean)
    .join(" · ");
}

/** @param {Totals | undefined} totals */
function tally(totals) {
  const { prompts, commands, failed } = totals ?? {};
  const figures = [
    prompts && counted(prompts, "prompt"),
    commands && counted(commands, "command"),
    failed && `${failed.toLocaleString()} failed`,
  ];
  return figures.filter(Boolean).join(" · ");
}
