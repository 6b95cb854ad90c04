// Work: tasks, handoffs, and the briefing that the next agent gets.
import { age, badge, box, empty, faint, get, link } from "./parts.js";
import { make } from "./player.js";

/**
 * @typedef {{title: string, status: string, check: string | null,
 *   verification: {at: number, exit: number | null, trace: string | null, by_person: boolean} | null}} Step
 * @typedef {{id: string, title: string, objective: string, status: string, version: number, updated_at: number,
 *   steps: Step[], changed_since: string[][], notes: {kind: string, text: string}[]}} Task
 * @typedef {{task: Task, drift: {at: number, lines: string[]} | null}} Thread
 * @typedef {{id: string, created_at: number, from: string, to: string | null, note: string | null, briefing: string}} Handoff
 */

/** @type {Record<string, string>} */
const TONES = { verified: "good", completed: "good", active: "accent", failed: "bad", blocked: "bad", dead_end: "warn" };
/** @param {string} status */
const status = (status) => badge(status.replace("_", " "), TONES[status]);

/** @type {import("./parts.js").View} */
export async function work() {
  /** @type {{tasks: Thread[], handoffs: Handoff[], briefing: string}} */
  const { tasks, handoffs, briefing } = await get("work");
  const noTask = empty("No task yet", "Agents keep longer work as a task, with steps that a command verifies. To start one:", "termkeep task create --title 'Ship the parser'");
  const noBriefing = empty("Nothing to tell yet", "Once an agent has worked here, the next one starts with what you see in this place. For that it needs its hooks:", "termkeep setup");
  const left = [make("h2", {}, "Tasks"), box("stack", ...tasks.map(thread), tasks.length === 0 && noTask)];
  const stored = handoffs.length > 0 ? [make("h2", {}, "Handoffs"), box("stack", ...handoffs.map(handoff))] : [];
  const right = [make("h2", {}, "What the next agent is told"), briefing ? box("card", make("pre", {}, briefing)) : noBriefing];
  return [box("columns", box("", ...left, ...stored), box("", ...right))];
}

/** @type {(label: HTMLElement, ...content: import("./parts.js").Child[]) => HTMLElement} */
const row = (label, ...content) => make("li", {}, label, box("", ...content));

/** @param {Thread} thread */
function thread({ task, drift }) {
  const notes = task.notes.map(({ kind, text }) => row(status(kind), text));
  const changes = drift && [box("", faint(`Since the checkpoint ${age(drift.at)}`)), drift.lines.join("; ") || "Nothing has changed."];
  return box(
    "card",
    box("bar", make("h3", {}, task.title), status(task.status), box("grow"), faint(task.id, `version ${task.version}`, age(task.updated_at))),
    task.objective !== task.title && make("p", { className: "prose" }, task.objective),
    make("ol", { className: "steps" }, ...task.steps.map((one, index) => step(one, task.changed_since[index] ?? [])), ...notes, changes && row(badge("drift"), ...changes)),
  );
}

/** @type {(step: Step, changed: string[]) => HTMLElement} */
function step({ title, status: now, check, verification }, changed) {
  const result = verification && `${verification.by_person ? "confirmed by a person" : `exit ${verification.exit}`} ${age(verification.at)}`;
  const details = [
    check && make("code", {}, check),
    result && faint(result),
    verification?.trace && link(`#/memory/${verification.trace}`, "Output"),
    changed.length > 0 && badge(`${changed.slice(0, 3).join(", ")}${changed.length > 3 ? " and more" : ""} changed since`, "warn"),
  ];
  return row(status(now), title, details.some(Boolean) && box("bar faint", ...details));
}

/** @param {Handoff} handoff */
function handoff({ id, created_at, from, to, note, briefing }) {
  const summary = make("summary", {}, make("strong", {}, `${from} → ${to ?? "the next agent"} `), faint(id, age(created_at), note));
  return make("details", { className: "card" }, summary, make("pre", {}, briefing));
}
