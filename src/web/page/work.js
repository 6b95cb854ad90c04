// Work: tasks, handoffs, and the briefing that the next agent gets.
import { here, href } from "./address.js";
import { get } from "./api.js";
import { box, make } from "./dom.js";
import { absence, paged } from "./list.js";
import { settle } from "./menu.js";
import { back, badge, date, empty, faint, fold, folder, link, sync } from "./parts.js";
import { track } from "./pulse.js";

/**
 * @typedef {{title: string, status: string, check: string | null,
 *   verification: {at: number, exit: number | null, trace: string | null, by_person: boolean} | null}} Step
 * @typedef {{id: string, title: string, objective: string, status: string, version: number, updated_at: number,
 *   steps: Step[], changed_since: string[][], failed_since: (string | null)[], notes: {kind: string, text: string}[]}} Task
 * @typedef {{task: Task, worktree: string | null, drift: {at: number, lines: string[]} | null, running: (string | null)[]}} Thread
 * @typedef {{id: string, created_at: number, from: string, to: string | null, note: string | null, briefing: string}} Handoff
 * @typedef {{briefing: string, resume: string | null}} Briefings
 */

const PAGE = 20;
/** Files change and checks start without a word to the database. */
const REFRESH_MS = 1000;
/** @type {Record<string, string>} */
const TONES = {
  verified: "good",
  completed: "good",
  active: "accent",
  checking: "accent",
  failed: "bad",
  failing: "bad",
  blocked: "bad",
  dead_end: "warn",
};
/** @param {string} status */
const status = (status) => badge(status.replace("_", " "), TONES[status]);

/** @type {import("./parts.js").View} */
export async function work(_, signal) {
  const [tasksTitle, handoffsTitle, briefings] = [make("h2", {}, "Tasks"), make("h2"), box("stack")];
  /** @type {(heading: HTMLElement, title: string, total: number) => void} */
  const entitle = (heading, title, total) => void (heading.textContent = total > 1 ? `${title} (${total})` : title);
  const noTask = () =>
    empty(
      "No task yet",
      "Agents keep longer work as a task, with steps that a command verifies. To start one:",
      "termkeep task create --title 'Ship the parser'",
    );
  const countTasks = (/** @type {number} */ total) => entitle(tasksTitle, "Tasks", total);
  function countHandoffs(/** @type {number} */ total) {
    entitle(handoffsTitle, "Handoffs", total);
    handoffsTitle.hidden = total === 0;
  }

  const part = { size: PAGE, waits: true };
  const tasks = paged(
    {
      path: "tasks",
      keyOf: ({ task }) => task.id,
      row: thread,
      nothing: noTask,
      count: countTasks,
      everyMs: REFRESH_MS,
      ...part,
    },
    signal,
  );
  const handoffs = paged(
    { path: "handoffs", keyOf: ({ id }) => id, row: handoff, nothing: () => "", count: countHandoffs, ...part },
    signal,
  );
  const drawBriefings = (/** @type {Briefings} */ both) => sync(briefings, told(both), briefing);
  await Promise.all([
    tasks.open(),
    handoffs.open(),
    track({ path: "briefings", everyMs: REFRESH_MS }, drawBriefings, signal),
  ]);

  const left = box(
    "",
    make("section", {}, tasksTitle, ...tasks.content),
    make("section", {}, handoffsTitle, ...handoffs.content),
  );
  const right = box("", make("h2", {}, "What the next agent is told"), briefings);
  return { title: "Work", content: [box("columns", left, right)] };
}

/** Shows one task or one handoff, in its own project. @type {import("./parts.js").View} */
export async function workItem(reference = "", signal) {
  /** @type {import("./list.js").Named | null} */
  const named = await get("locate", { id: reference });
  const [top, shown] = [box("bar", back("work", "Work")), box("stack")];
  const [kind] = named?.id.split(":") ?? [];
  if (!named?.place || (kind !== "task" && kind !== "handoff")) {
    return { title: "Not found", content: [top, absence({ id: reference, place: null }, {})] };
  }
  if (named.place.project !== here().project) await settle(named.place, signal);

  const params = { id: named.id };
  const opened = (/** @type {Handoff} */ one) => Object.assign(handoff(one), { open: true, ontoggle: null });
  if (kind === "task")
    await track(
      { path: kind, params, everyMs: REFRESH_MS },
      (/** @type {Thread} */ one) => sync(shown, [one], thread),
      signal,
    );
  else await track({ path: kind, params }, (/** @type {Handoff} */ one) => sync(shown, [one], opened), signal);
  return { title: named.id, content: [top, shown] };
}

/** @type {(briefings: Briefings) => {when: string, text: string}[]} */
function told({ briefing, resume }) {
  if (!resume) return [{ when: "As its session starts, and when it calls resume", text: briefing }];
  return [
    { when: "As its session starts: a hook gives it this, in at most 6 KB", text: briefing },
    { when: "When it calls resume: this longer one, in at most 10 KB", text: resume },
  ];
}

/** @param {{when: string, text: string}} briefing */
function briefing({ when, text }) {
  if (text) return box("card", make("strong", {}, when), make("pre", { className: "briefing", tabIndex: 0 }, text));
  return empty(
    "Nothing to tell yet",
    "Once an agent has worked here, the next one starts with what you see in this place. For that it needs its hooks:",
    "termkeep setup",
  );
}

/** @type {(label: HTMLElement, ...content: import("./dom.js").Child[]) => HTMLElement} */
const row = (label, ...content) => make("li", {}, label, box("", ...content));

/** @param {Thread} thread */
function thread({ task, worktree, drift, running }) {
  const steps = task.steps.map((one, index) =>
    step(one, task.changed_since[index] ?? [], task.failed_since[index], running[index]),
  );
  const notes = task.notes.map(({ kind, text }) => row(status(kind), text));
  const changes =
    drift &&
    row(
      badge("drift"),
      box("", faint(`Since the checkpoint of ${date(drift.at)}`)),
      drift.lines.join("; ") || "Nothing has changed.",
    );
  const where = worktree === null ? "its worktree is gone" : worktree !== here().worktree && `in ${folder(worktree)}`;
  return box(
    "card",
    box(
      "bar",
      make("h3", {}, link(href(`work/${task.id}`), task.title)),
      status(task.status),
      box("spring"),
      faint(task.id, where, date(task.updated_at)),
    ),
    task.objective !== task.title && make("p", { className: "prose" }, task.objective),
    make("ol", { className: "steps" }, ...steps, ...notes, changes),
  );
}

/** @type {(step: Step, changed: string[], failure?: string | null, running?: string | null) => HTMLElement} */
function step({ title, status: stored, check, verification }, changed, failure, running) {
  const result =
    verification &&
    faint(verification.by_person ? "confirmed by a person" : `exit ${verification.exit}`, date(verification.at));
  const details = [
    check && make("code", {}, check),
    result,
    verification?.trace && link(href(`memory/${verification.trace}`), "Output"),
    failure && link(href(`memory/${failure}`), "It has failed since"),
    running && link(href(`terminals/${running}`), "Watch it run"),
    changed.length > 0 &&
      badge(
        `${changed.slice(0, 3).join(", ")}${changed.length > 3 ? ` and ${changed.length - 3} more` : ""} changed since`,
        "warn",
      ),
  ];
  return row(
    status(running ? "checking" : failure ? "failing" : stored),
    title,
    details.some(Boolean) && box("bar faint", ...details),
  );
}

/** @param {Handoff} handoff */
function handoff({ id, created_at, from, to, note, briefing }) {
  const summary = make(
    "summary",
    {},
    make("strong", {}, `${from} → ${to ?? "the next agent"} `),
    faint(id, date(created_at), note),
  );
  return Object.assign(fold(id, summary, make("pre", {}, briefing)), { className: "card" });
}
