// Searching memory, and how a record is headed.
import { href } from "./address.js";
import { box, make } from "./dom.js";
import { choice, filters, paged } from "./list.js";
import { badge, date, empty, faint } from "./parts.js";

/**
 * @typedef {{id: string, label: string, at: number, by: string, text: string, files: string[], changed_files: string[],
 *   tags: string[], superseded_by: string | null, version?: number, commit: string | null, teammate?: string, excerpts?: string[],
 *   recording: import("./events.js").Moment | null, recording_gone: boolean, evidence: Item[]}} Item
 */

/** @type {[string, string][]} */
const OF_MEMORIES = [
  ["", "Every type"], ["memory", "Memories"], ["decision", "Decisions"], ["fact", "Facts"], ["blocker", "Blockers"], ["todo", "Todos"],
  ["warning", "Warnings"], ["dead_end", "Dead ends"], ["note", "Notes"],
];
/** @type {[string, string][]} */
const OF_HISTORY = [["trace", "Commands and messages"], ["observation", "Observations and fixes"], ["episode", "Turns"], ["summary", "Conversations"]];
/** @type {[string, string][]} */
const STATUSES = [["", "Current"], ["open", "Open"], ["resolved", "Resolved"], ["superseded", "Superseded"], ["conflicted", "Called harmful"]];

/** @type {import("./parts.js").View} */
export async function memory(_, signal) {
  const [type, status] = [choice("type", "Type", [...OF_MEMORIES, ...OF_HISTORY]), choice("status", "Status", STATUSES)];
  // Only a memory has a status.
  const offerStatus = () => (status.hidden = OF_HISTORY.some(([value]) => value === type.value));
  type.oninput = offerStatus;
  offerStatus();

  const bar = filters("Ask a question, or paste an error", [type, status], () => list.restart(), signal);
  const nothing = () =>
    Object.values(bar.values()).some(Boolean)
      ? empty("Nothing matches", "Try other words, another type or another status.")
      : empty("Nothing is remembered for this project yet", "Agents add memories with the remember tool. So can you:", "termkeep remember 'Deploys go through make release'");
  const list = paged({ path: "memories", noun: "record", filter: bar.values, row, nothing }, signal);
  await list.refresh();
  return { title: "Memory", content: [bar.element, ...list.content] };
}

/** @param {Item} item */
export const row = (item) => make("a", { className: "card", href: href(/^(task|handoff):/.test(item.id) ? "work" : `memory/${item.id}`) }, heading(item), body(item));

/** @type {(item: Item, ...more: import("./dom.js").Child[]) => HTMLElement} */
export function heading({ id, label, by, at, teammate, changed_files }, ...more) {
  const isBad = /^blocker$|failed/.test(label) || (/exit [^0]/.test(label) && !label.includes("passed"));
  const tone = isBad ? "bad" : /passed|^fix|exit 0$/.test(label) ? "good" : id.startsWith("memory") ? "accent" : "";
  const changed = changed_files.length > 0 && badge(`${changed_files.join(", ")} changed since`, "warn");
  return box("bar", badge(label, tone), changed, box("grow", faint(id, by, teammate && `shared by ${teammate}`, date(at))), ...more);
}

/** @param {Item} item */
export const body = ({ id, label, text }) => (/^(trace|observation)/.test(id) && !/^(prompt|reply)$/.test(label) ? make("pre", {}, text) : make("p", { className: "prose" }, text));
