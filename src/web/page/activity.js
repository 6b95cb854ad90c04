// Activity: what is open and running, and what was asked and run on each day.
import { here, href, keep, kept, route } from "./address.js";
import { get } from "./api.js";
import { conversation } from "./events.js";
import { box, make } from "./dom.js";
import { choice, ending, filters } from "./list.js";
import { counted, date, empty, faint, folder, state, sync } from "./parts.js";
import { hrefOf, onChange, withTerminals } from "./pulse.js";

/**
 * @typedef {import("./events.js").Event} Event
 * @typedef {import("./events.js").Conversation} Conversation
 * @typedef {{events: Event[], conversations: Conversation[], next: object | null}} Page
 * @typedef {{trace: string, at: number, command: string, cause: string[], branch: string | null, worktree: string}} Failing
 * @typedef {{failing: Failing[], blockers: import("./memory.js").Item[], agents: string[]}} Attention
 */

/** @type {[string, string][]} */
const SHOWN = [["", "Everything"], ["failed", "Failures"], ["checks", "Tests, builds and lints"], ["talk", "Prompts and replies"], ["files", "Changed files"]];
/** How many of what is open stand unfolded. */
const OPEN_SHOWN = 4;

/** @type {import("./parts.js").View} */
export async function activity(_, signal) {
  /** @type {Attention} */
  const attention = await get("attention");
  const day = make("input", { type: "date", name: "day", ariaLabel: "Day", value: route().query.get("day") ?? "" });
  const agents = choice("agent", "Agent", [["", "Every agent"], ...attention.agents.map((agent) => /** @type {[string, string]} */ ([agent, agent]))]);
  const bar = filters("Search the activity", [choice("show", "Show", SHOWN), agents, day], () => days.restart(), signal);
  const days = chronicle(bar.values, signal);
  await days.refresh();
  return { title: "Activity", content: [box("activity", aside(attention, signal), box("", bar.element, ...days.content))] };
}

/** From a day's first moment to the next day's. @param {string} day */
function bounds(day) {
  const start = new Date(`${day}T00:00`);
  return { since: start.getTime(), until: start.setDate(start.getDate() + 1) };
}

/** @type {(filter: () => import("./list.js").Filter, signal: AbortSignal) => {content: HTMLElement[], refresh: () => Promise<void>, restart: () => Promise<void>}} */
function chronicle(filter, signal) {
  const [list, none] = [box("stack"), box("")];
  const end = ending(() => load(pages, pages.length + 1), signal);
  /** @type {Set<string>} */
  const unfolded = new Set();
  /** @type {Page[]} */
  let pages = [];
  let [latest, wanted] = [0, kept().loaded ?? 1];

  /** Reads on after the `known` pages, until there are `count` and the last has something. @type {(known: Page[], count: number) => Promise<void>} */
  async function load(known, count) {
    const [mine, read, { day, ...rest }] = [++latest, [...known], filter()];
    wanted = count;
    while (read.at(-1)?.next !== null && (read.length < count || read.at(-1)?.events.length === 0)) {
      const before = read.at(-1)?.next;
      if (read.length >= count) end.show("Searching older activity…", false);
      read.push(await get("activity", { ...rest, ...(day && bounds(day)), before: before && JSON.stringify(before) }));
      if (mine !== latest || signal.aborted) return;
    }
    pages = read;
    keep({ loaded: (wanted = pages.length) });
    draw(Boolean(rest["query"] || rest["show"]), Boolean(day || rest["agent"]));
  }

  /** @type {(isSearch: boolean, isNarrowed: boolean) => void} */
  function draw(isSearch, isNarrowed) {
    const events = pages.flatMap((page) => page.events);
    const known = new Map(pages.flatMap((page) => page.conversations).map((one) => [one.name, one]));
    const parts = [...Map.groupBy(events, (event) => new Date(event.at).toDateString()).values()].flatMap((ofDay) => [
      { day: dayName(ofDay[0]?.at ?? 0), tally: tally(ofDay) },
      ...[...Map.groupBy(ofDay, (event) => event.conversation)].map(([name, own]) => ({ about: known.get(name), events: own, isSearch })),
    ]);
    sync(list, parts, (part) => ("day" in part ? make("h2", { className: "day" }, part.day, faint(part.tally)) : conversation(part.about, part.events, isSearch ? undefined : unfolded)));

    const nothing = isSearch || isNarrowed
      ? empty("Nothing matches", "Try other words, another day, or Everything.")
      : empty("No agent has worked here yet", "What agents are asked and what they run shows here as it happens. For that they need termkeep's hooks:", "termkeep setup");
    none.replaceChildren(events.length === 0 ? nothing : "");
    const [oldest, hasMore] = [events.at(-1), pages.at(-1)?.next !== null];
    end.show(oldest ? `${counted(events.length, "event")}${hasMore ? `, back to ${date(oldest.at)}` : " in all"}` : "", hasMore);
  }

  const refresh = () => load([], wanted);
  onChange(signal, refresh);
  return { content: [list, none, end.element], refresh, restart: () => load([], 1) };
}

/** @param {number} at */
function dayName(at) {
  const now = new Date();
  const near = [now.toDateString(), new Date(now.setDate(now.getDate() - 1)).toDateString()].indexOf(new Date(at).toDateString());
  return [["Today", "Yesterday"][near], new Date(at).toLocaleDateString([], { dateStyle: "full" })].filter(Boolean).join(" · ");
}

/** @param {Event[]} events */
function tally(events) {
  const count = (/** @type {(event: Event) => unknown} */ test) => events.filter(test).length;
  const [asked, ran, failed] = [count(({ what }) => what === "asked"), count(({ what }) => what === "ran"), count((event) => event.what === "ran" && event.verdict === "failed")];
  const files = new Set(events.flatMap(({ files }) => files)).size;
  return [asked && counted(asked, "prompt"), ran && counted(ran, "command"), failed && `${failed} failed`, files && `${counted(files, "file")} changed`].filter(Boolean).join(" · ");
}

/** @type {(title: string, rows: HTMLElement[]) => HTMLElement} */
function panel(title, rows) {
  const rest = rows.slice(OPEN_SHOWN);
  const more = rest.length > 0 && make("details", {}, make("summary", { className: "faint" }, `${rest.length} more`), ...rest);
  return make("section", { className: "card panel", ariaLabel: title, hidden: rows.length === 0 }, make("h3", {}, title), ...rows.slice(0, OPEN_SHOWN), more);
}

/** @type {(attention: Attention, signal: AbortSignal) => HTMLElement} */
function aside(attention, signal) {
  const [running, failing, blockers] = [box("contents"), box("contents"), box("contents")];
  /** @type {(href: string, ...content: import("./dom.js").Child[]) => HTMLElement} */
  const entry = (href, ...content) => make("a", { className: "entry", href }, ...content);
  /** @param {Failing} check */
  const failure = ({ trace, at, command, cause, branch, worktree }) =>
    entry(href(`memory/${trace}`), make("code", { className: "clip" }, command), make("pre", { className: "cause" }, [...new Set([cause[0], cause.at(-1)])].join("\n")), faint(date(at), branch, worktree !== here().worktree && `in ${folder(worktree)}`));
  /** @param {import("./parts.js").Session} session */
  const program = (session) => entry(hrefOf(session), make("code", { className: "clip" }, session.running ?? session.command), box("bar", state(session), faint(session.session, session.agent)));
  /** @param {import("./memory.js").Item} item */
  const blocker = ({ id, text, by, at }) => entry(href(`memory/${id}`), make("p", { className: "prose" }, text), faint(by, date(at)));

  /** @param {Attention} open */
  function draw(open) {
    sync(failing, [open.failing], (all) => panel("Still failing", all.map(failure)));
    sync(blockers, [open.blockers], (all) => panel("Open blockers", all.map(blocker)));
  }
  draw(attention);
  onChange(signal, async () => draw(await get("attention")));
  withTerminals(signal, (all) => sync(running, [all.filter((one) => one.is_ours && !one.is_idle && !one.ending)], (live) => panel("Running now", live.map(program))));
  return make("aside", { className: "stack" }, running, blockers, failing);
}
