// Memory: search, and one record with its evidence and what can be done about it.
import { age, badge, box, button, confirmed, empty, faint, filtered, get, link, post } from "./parts.js";
import { make } from "./player.js";

/**
 * @typedef {{id: string, label: string, at: number, by: string, text: string, files: string[], changed_files: string[],
 *   tags: string[], superseded_by: string | null, commit: string | null, recording: {session: string, end_ms: number} | null,
 *   recording_gone: boolean, evidence: Item[]}} Item
 * @typedef {{status: string, feedback: string[]}} Standing
 * @typedef {import("./parts.js").Child} Child
 */

/** @type {Record<string, [string, string][]>} */
const CHOICES = {
  type: [
    ["memory", "Memories"],
    ["decision", "Decisions"],
    ["blocker", "Blockers"],
    ["trace", "Commands and messages"],
    ["observation", "Observations"],
    ["summary", "Session summaries"],
    ["all", "Everything"],
  ],
  status: [
    ["", "Current"],
    ["open", "Open"],
    ["resolved", "Resolved"],
    ["superseded", "Superseded"],
    ["conflicted", "Called harmful"],
  ],
};

/** @type {import("./parts.js").View} */
export const memory = (id, query) => (id ? one(id) : filtered(query, "Ask a question, or paste an error", CHOICES, list));

/** @param {Record<string, string>} filter */
async function list(filter) {
  /** @type {Item[]} */
  const items = await get("memories", filter);
  if (items.length > 0) return items.map((item) => make("a", { className: "card", href: `#/memory/${item.id}` }, heading(item), body(item)));
  return filter["query"] || filter["status"] || filter["type"] !== "memory"
    ? [empty("Nothing matches", "Try other words, or choose Everything to search commands and conversations too.")]
    : [empty("Nothing is remembered for this project yet", "Agents add memories with the remember tool. So can you:", "termkeep remember 'Deploys go through make release'")];
}

/** @type {(item: Item, ...more: Child[]) => HTMLElement} */
function heading({ id, label, by, at, changed_files }, ...more) {
  const tone = /^blocker$|failed|exit [^0]/.test(label) ? "bad" : /passed|fix|exit 0/.test(label) ? "good" : id.startsWith("memory") ? "accent" : "";
  const changed = changed_files.length > 0 && badge(`${changed_files.join(", ")} changed since`, "warn");
  return box("bar", badge(label, tone), changed, box("grow", faint(id, by, age(at))), ...more);
}

/** @param {Item} item */
const body = ({ id, text }) => (id.startsWith("memory") ? make("p", { className: "prose" }, text) : make("pre", {}, text));

/** @param {Item} item */
function moment({ recording, recording_gone }) {
  if (recording_gone) return faint("Its recording is gone");
  return recording && link(`#/recordings/${recording.session}?at=${recording.end_ms}`, "See it in the recording");
}

/** @param {string} id */
async function one(id) {
  /** @type {{item: Item, memory: Standing | null}} */
  const { item, memory } = await get("record", { id });
  const times = [...new Set(memory?.feedback)].map((event) => `${event} ${memory?.feedback.filter((other) => other === event).length}×`);
  const facts = faint(item.files.join(", "), item.tags.map((tag) => `#${tag}`).join(" "), item.commit && `at ${item.commit.slice(0, 10)}`, ...times);
  const newer = item.superseded_by && link(`#/memory/${item.superseded_by}`, `Replaced by ${item.superseded_by}`);
  const card = box("card", heading(item, newer, moment(item)), body(item), facts.textContent && box("", facts));
  const evidence = item.evidence.map((source) => box("card", heading(source, link(`#/memory/${source.id}`, "In full"), moment(source)), body(source)));
  return [
    box("bar", link("#/memory", "← Memory")),
    box("stack", card, memory && actions(item, memory)),
    (memory || evidence.length > 0) && make("h2", {}, "Evidence"),
    box("stack", ...evidence, memory && evidence.length === 0 && faint("None was given: this is its writer's word.")),
  ];
}

/** @type {(item: Item, standing: Standing) => HTMLElement} */
function actions({ id, text }, { status }) {
  const place = box("");
  /** @type {(action: string, text?: string) => Promise<void>} */
  async function change(action, text) {
    const next = await post("record", { action, id, text });
    const hash = next ? `#/memory/${next}` : "#/memory";
    if (hash === location.hash) dispatchEvent(new Event("hashchange"));
    else location.hash = hash;
  }
  /** @type {(action: string, verb: string, effect: string) => void} */
  function rewrite(action, verb, effect) {
    const field = make("textarea", { value: text, ariaLabel: "Memory text" });
    place.replaceChildren(field, box("bar", button(verb, () => change(action, field.value), "primary"), button("Ticket", offer), faint(effect)));
    field.focus();
  }
  async function forget() {
    if (await confirmed("Forget this memory? It is deleted from the index and the database file.", "Forget it")) await change("forget");
  }
  function offer() {
    const buttons = [
      button("Edit", () => rewrite("edit", "Save", "Changes it in place.")),
      button("Correct", () => rewrite("correct", "Replace", "Marks it as wrong, and puts this in its place.")),
      status === "open" ? button("Resolve", () => change("resolve")) : button("Reopen", () => change("reopen")),
    ];
    place.replaceChildren(box("bar", ...buttons, box("grow"), button("Forget", forget, "danger")));
  }
  offer();
  return place;
}
