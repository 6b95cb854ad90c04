// Searching memory, and how a record is headed.
import { href, route } from "./address.js";
import { box, make } from "./dom.js";
import { headline, remedy } from "./events.js";
import { absence, choice, counter, filters, followId, paged } from "./list.js";
import { badge, date, empty, faint } from "./parts.js";

/**
 * @typedef {{id: string, label: string, at: number, by: string, text: string, files: string[], changed_files: string[],
 *   tags: string[], superseded_by: string | null, version?: number, commit: string | null, teammate?: string, excerpts?: string[],
 *   recording: import("./events.js").Moment | null, recording_gone: boolean, evidence: Item[]}} Item
 * @typedef {Item & {failure?: {command: string, cause: string[], ran: string[] | null} | null}} Card
 */

/** A search ranks this many records at most. */
const RANKED = 1000;

/** @type {[string, string][]} */
const OF_MEMORIES = [
  ["", "Every type"],
  ["memory", "Memories"],
  ["decision", "Decisions"],
  ["fact", "Facts"],
  ["blocker", "Blockers"],
  ["todo", "Todos"],
  ["warning", "Warnings"],
  ["dead_end", "Dead ends"],
  ["note", "Notes"],
];
/** @type {[string, string][]} */
const OF_HISTORY = [
  ["trace", "Commands and messages"],
  ["observation", "Observations and fixes"],
  ["episode", "Turns"],
  ["summary", "Conversations"],
];
/** @type {[string, string][]} */
const STATUSES = [
  ["", "Current"],
  ["open", "Open"],
  ["resolved", "Resolved"],
  ["superseded", "Superseded"],
  ["conflicted", "Called harmful"],
];

/** @type {import("./parts.js").View} */
export async function memory(_, signal) {
  const [type, status] = [
    choice("type", "Type", [...OF_MEMORIES, ...OF_HISTORY]),
    choice("status", "Status", STATUSES),
  ];
  // Only a memory has a status.
  const offerStatus = () => (status.hidden = OF_HISTORY.some(([value]) => value === type.value));
  type.oninput = offerStatus;
  offerStatus();

  let named = await followId(signal);
  async function search() {
    named = await followId(signal, true);
    await list.restart();
  }
  const bar = filters("Ask a question, or paste an error", [type, status], search, signal);
  function nothing() {
    if (named) return absence(named, bar.values());
    if (Object.values(bar.values()).some(Boolean))
      return empty("Nothing matches", "Try other words, another type or another status.");
    return empty(
      "Nothing is remembered for this project yet",
      "Agents add memories with the remember tool. So can you:",
      "termkeep remember 'Deploys go through make release'",
    );
  }
  const length = counter("record");
  const count = (/** @type {number} */ total) =>
    length.count(total, bar.values()["query"] && total >= RANKED ? "The best " : "");
  const list = paged({ path: "memories", keyOf, filter: bar.values, row, nothing, count }, signal);
  await list.open();
  return { title: "Memory", content: [bar.element, length.element, ...list.content] };
}

/** Each note of a task is a hit of its own. @param {Card} card */
const keyOf = ({ id, text }) => (id.startsWith("task:") ? `${id} ${text}` : id);

/** @param {Card} card */
export function row(card) {
  const view = /^(task|handoff):/.test(card.id) ? "work" : "memory";
  return make(
    "a",
    { className: "card", href: href(`${view}/${card.id}`) },
    heading(card),
    ...(card.failure ? failed(card, card.failure) : [body(card)]),
  );
}

/**
 * Shows a failure's command and its cause. Below them stands what has mended it, or else the line that a search has
 * found.
 */
function failed(
  /** @type {Card} */ { text, files },
  /** @type {NonNullable<Card["failure"]>} */ { command, cause, ran },
) {
  const [lead = ""] = headline(cause);
  const words =
    route()
      .query.get("query")
      ?.toLowerCase()
      .match(/[\p{L}\d_]{3,}/gu) ?? [];
  const unseen = words.filter((word) => !`${command} ${lead}`.toLowerCase().includes(word));
  const hits = (/** @type {string} */ line) => unseen.filter((word) => line.toLowerCase().includes(word)).length;
  const [found] = text
    .split("\n")
    .filter(hits)
    .sort((one, other) => hits(other) - hits(one));
  const done = ran && remedy(files, ran);
  const last = ran
    ? done && box("mended", `After ${done}`)
    : found && make("code", { className: "clip line faint" }, found);
  return [make("code", { className: "clip line" }, command), lead && make("pre", { className: "cause" }, lead), last];
}

/** @type {(item: Item, ...more: import("./dom.js").Child[]) => HTMLElement} */
export function heading({ id, label, by, at, teammate, changed_files }, ...more) {
  const isBad = /^blocker$|failed/.test(label) || (/exit [^0]/.test(label) && !label.includes("passed"));
  const tone = isBad ? "bad" : /passed|^fix|exit 0$/.test(label) ? "good" : id.startsWith("memory") ? "accent" : "";
  const changed = changed_files.length > 0 && badge(`${changed_files.join(", ")} changed since`, "warn");
  return box(
    "bar",
    badge(label, tone),
    changed,
    box("grow", faint(id, by, teammate && `shared by ${teammate}`, date(at))),
    ...more,
  );
}

/** @param {Item} item */
export const body = ({ id, label, text }) =>
  /^(trace|observation)/.test(id) && !/^(prompt|reply)$/.test(label)
    ? make("pre", {}, text)
    : make("p", { className: "prose" }, text);
