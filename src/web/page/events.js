// One conversation of one day: its turns, the latest first, each with what was run in it.
import { here, href } from "./address.js";
import { box, make } from "./dom.js";
import { gist } from "./markdown.js";
import { outcomeLine } from "./outcomes.js";
import { badge, counted, date, duration, faint, few, fold, folder, keyed, link, timeOfDay } from "./parts.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {{session: string, start_ms: number, end_ms: number, lines: {start: number, end: number}}} Moment
 * @typedef {{id: string, at: number, finding: string, commands: string[], files: string[]}} Mended
 * @typedef {{what: "ran", verdict: "passed" | "failed" | "unknown", is_check: boolean, exit: number | null, is_unfinished: boolean, by_person: boolean,
 *   host: string | null, cause: string[], is_cause_lost: boolean, terminal: string | null, recording: Moment | null, is_open: boolean,
 *   mended: Mended | null}} Ran
 * @typedef {{trace: string, at: number, conversation: string, text: string, files: string[]}
 *   & (Ran | {what: "asked" | "said" | "cut_off" | "changed"})} Event
 * @typedef {{name: string, agent: string, worktree: string, revision: number, title: string | null, terminal: string | null}} Conversation
 */

/** This many of a turn's last events are never folded, and a fold holds at least the next number. */
const LAST_SHOWN = 5;
const LEAST_FOLDED = 3;
/** A longer command is folded to one line. */
const SHORT_COMMAND = 80;
const NAMED_FILES = 6;
/** A title and a prompt are cut at different lengths, so only this much of them is compared. */
const TITLE_START = 100;
export const CAUSE_LOST = "The cause is not in the stored output.";

/** @param {Moment} moment */
export const hrefOfMoment = ({ session, end_ms, lines }) =>
  href(`recordings/${session}`, { at: end_ms, line: lines.start });

/**
 * @param {Conversation | undefined} about
 * @param {Event[]} events The latest first.
 * @param {{start: number | undefined, isSearch: boolean}} day The conversation may have started earlier that day than the events
 *   that are loaded. What a search has found is never folded.
 */
export function conversation(about, events, { start = Infinity, isSearch }) {
  const first = events.findLast(({ what }) => what === "asked");
  const title = about?.terminal ? `Terminal ${about.terminal}` : (about?.title ?? first?.text ?? "Conversation");
  const turns = turnsOf(events);
  // The first prompt needs no row right below the title, unless a search has found it.
  if (first && turns[0]?.[0] === first && isSame(first.text, title) && !isSearch) turns[0].shift();

  const times = [...new Set([Math.min(start, events.at(-1)?.at ?? 0), events[0]?.at ?? 0].map(timeOfDay))].join("–");
  const elsewhere = about && about.worktree !== here().worktree && `in ${folder(about.worktree)}`;
  const parts = [
    make("h3", { className: "title grow", title }, title),
    badge(about?.agent ?? "", "accent"),
    faint(elsewhere, times),
  ];
  const hasReview = about && !about.terminal;
  const heading = hasReview
    ? make(
        "a",
        { className: "bar opens", href: href(`review/${encodeURIComponent(about.name)}`) },
        ...parts,
        box("go", "Review →"),
      )
    : box("bar", ...parts);
  const lists = turns
    .filter((turn) => turn.length > 0)
    .map((turn) => box("turn", ...(isSearch ? turn.map(row) : folded(turn))));
  const key = `${about?.name} ${new Date(events[0]?.at ?? 0).toDateString()}`;
  return make("article", { className: "card" }, keyed(key, heading), hasReview && outcomeLine(about), ...lists);
}

/** @type {(prompt: string, title: string) => boolean} */
const isSame = (...texts) => new Set(texts.map((text) => text.replace(/\s+/g, " ").slice(0, TITLE_START))).size === 1;

/**
 * Splits events, the latest first, into turns. The latest turn comes first, and each starts with its prompt.
 * @param {Event[]} events
 */
function turnsOf(events) {
  /** @type {Event[][]} */
  const turns = [[]];
  for (const event of events) {
    turns.at(-1)?.unshift(event);
    if (event.what === "asked") turns.push([]);
  }
  return turns;
}

/** Prompts, failures and the end of a turn stand open. @type {(turn: Event[]) => HTMLElement[]} */
function folded(turn) {
  /** @type {HTMLElement[]} */
  const rows = [];
  /** @type {Event[]} */
  let routine = [];
  for (const [index, event] of turn.entries()) {
    const matters =
      event.what === "ran" ? event.verdict === "failed" : event.what === "asked" || event.what === "cut_off";
    if (!matters && index < turn.length - LAST_SHOWN) {
      routine.push(event);
      continue;
    }
    rows.push(...(routine.length < LEAST_FOLDED ? routine.map(row) : [foldOf(routine)]), row(event));
    routine = [];
  }
  return rows;
}

/** @param {Event[]} events */
function foldOf(events) {
  const key = `from ${events[0]?.trace}`;
  const [ran, said] = ["ran", "said"].map((what) => events.filter((event) => event.what === what).length);
  const files = [...new Set(events.flatMap(({ files }) => files))];
  const summary = [
    ran && counted(ran, "command"),
    said && counted(said, "reply", "replies"),
    files.length && `changed ${few(files, NAMED_FILES)}`,
  ]
    .filter(Boolean)
    .join(" · ");
  return fold(key, keyed(key, make("summary", { className: "faint routine" }, summary)), ...events.map(row));
}

/** @param {Event} event */
function label(event) {
  if (event.what !== "ran")
    return {
      asked: badge("asked", "accent"),
      said: badge("replied"),
      cut_off: badge("cut off", "warn"),
      changed: badge("changed"),
    }[event.what];
  if (event.verdict === "failed") return badge("failed", "bad");
  if (event.is_unfinished) return badge(event.exit === null ? "unfinished" : "stopped");
  return event.is_check ? badge(event.verdict, event.verdict === "passed" ? "good" : "warn") : badge("ran");
}

/** @param {string} command */
const isShort = (command) => command.length <= SHORT_COMMAND && !command.includes("\n");

/**
 * Says in a few words what was done between a failure and its pass.
 * @type {(files: string[], commands: string[]) => string}
 */
export function remedy(files, commands) {
  const changed = files.length > 2 ? counted(files.length, "file") : files.map(folder).join(" and ");
  const ran = isShort(commands.join("; ")) ? commands.join("; ") : counted(commands.length, "command");
  return [changed && `changing ${changed}`, ran && `running ${ran}`].filter(Boolean).join(" and ");
}

/** Says in one line what has mended a failure. Its link leads to the commands in full. @param {Mended} mended */
function mend({ id, at, finding, commands, files }) {
  const between = remedy(files, commands);
  const how =
    finding === "fix"
      ? `after ${between}`
      : finding === "flaky"
        ? "with no change: it is flaky"
        : "with no change seen";
  return make(
    "a",
    { className: "mended", href: href(`memory/${id}`), title: files.join("\n") },
    `Passed ${date(at)}, ${how}`,
  );
}

/**
 * Splits a cause into its first line and the rest. A line that ends in a colon takes the next one along.
 * @param {string[]} cause
 */
export function headline(cause) {
  const length = cause[0]?.endsWith(":") ? 2 : 1;
  return [cause.slice(0, length).join("\n"), ...cause.slice(length)];
}

/** @type {(trace: string, cause: string[]) => Child[]} */
function causeOf(trace, cause) {
  const [lead, ...rest] = headline(cause);
  const more = make("pre", { className: "faint" }, rest.join("\n"));
  // A fold would take as much room as one short line.
  const tail = isShort(rest.join("\n"))
    ? more
    : fold(`cause ${trace}`, make("summary", { className: "faint" }, counted(rest.length, "more line")), more);
  return [lead && make("pre", { className: "cause" }, lead), rest.length > 0 && tail];
}

/**
 * Folds a long command to one line, which starts behind its comments and its `cd`.
 * @type {(trace: string, text: string) => HTMLElement}
 */
function foldedCommand(trace, text) {
  const start = text.replace(/^(#.*\n\s*)*(cd \S+ && )?/, (skipped) => skipped && "… ").replace(/\s+/g, " ");
  const summary = make("summary", { className: "clip" }, make("code", {}, start));
  return Object.assign(fold(`command ${trace}`, summary, make("pre", {}, text)), { className: "script" });
}

/** @param {Event & Ran} event */
function command({
  trace,
  text,
  files,
  exit,
  is_unfinished,
  by_person,
  host,
  cause,
  is_cause_lost,
  terminal,
  recording,
  is_open,
  mended,
}) {
  const took = recording ? recording.end_ms - recording.start_ms : 0;
  const facts = faint(
    by_person && "typed by a person",
    exit !== null && exit !== 0 && !is_unfinished && `exit ${exit}`,
    took >= 1000 && duration(took),
    host && `on ${host}`,
    files.length > 0 && `changed ${few(files, NAMED_FILES)}`,
  );
  const line = isShort(text) ? make("code", {}, text) : foldedCommand(trace, text);
  line.title = terminal ? `In the terminal ${terminal}` : "";
  const why = is_cause_lost ? [faint(CAUSE_LOST)] : causeOf(trace, cause);
  return [box("command", line, facts), ...why, mended ? mend(mended) : is_open && faint("It has not passed since.")];
}

/** @param {Event} event */
const words = ({ what, text }) => make("p", { className: `said ${what}` }, what === "said" ? gist(text) : text);

/** @param {Event} event */
function row(event) {
  const content =
    event.what === "ran"
      ? command(event)
      : event.what === "changed"
        ? [make("code", {}, event.files.join(", "))]
        : [words(event)];
  const moment = event.what === "ran" && event.recording && link(hrefOfMoment(event.recording), "Recording");
  const links = box("links", link(href(`memory/${event.trace}`), event.what === "ran" ? "Output" : "In full"), moment);
  const time = make("time", { className: "faint", title: date(event.at) }, timeOfDay(event.at));
  return keyed(event.trace, box("event", time, label(event), box("content", ...content), links));
}
