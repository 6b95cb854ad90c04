// One conversation of one day: its turns, the latest first, each with what was run in it.
import { here, href } from "./address.js";
import { box, make } from "./dom.js";
import { badge, counted, date, duration, faint, folder, link, timeOfDay } from "./parts.js";

/**
 * @typedef {{session: string, start_ms: number, end_ms: number, lines: {start: number, end: number}}} Moment
 * @typedef {{id: string, at: number, finding: string, commands: string[], files: string[]}} Mended
 * @typedef {{what: "ran", verdict: "passed" | "failed" | "unknown", is_check: boolean, exit: number | null, is_unfinished: boolean, by_person: boolean,
 *   host: string | null, cause: string[], terminal: string | null, recording: Moment | null, is_open: boolean, mended: Mended | null}} Ran
 * @typedef {{trace: string, at: number, conversation: string, text: string, files: string[]} & (Ran | {what: "asked" | "said" | "cut_off" | "changed"})} Event
 * @typedef {{name: string, agent: string, worktree: string, title: string | null, terminal: string | null}} Conversation
 */

/** How many of a turn's last events are never folded, and the fewest that are. */
const LAST_SHOWN = 5;
const LEAST_FOLDED = 3;

/** @param {Moment} moment */
export const hrefOfMoment = ({ session, end_ms, lines }) => href(`recordings/${session}`, { at: end_ms, line: lines.start });

/**
 * @param {Conversation | undefined} about
 * @param {Event[]} events The latest first.
 * @param {Set<string>} [unfolded] The folds that are open. Without it nothing is folded.
 */
export function conversation(about, events, unfolded) {
  /** @type {Event[][]} */
  const turns = [[]];
  for (const event of events) {
    turns.at(-1)?.unshift(event);
    if (event.what === "asked") turns.push([]);
  }

  const times = [...new Set([events.at(-1), events[0]].map((event) => timeOfDay(event?.at ?? 0)))].join("–");
  // A first prompt that stands right below is not said twice.
  const [first] = turns[0] ?? [];
  const isTold = first?.what === "asked" && first.text.replace(/\s+/g, " ").startsWith(about?.title?.slice(0, 80) ?? "");
  const title = about?.terminal ? `Terminal ${about.terminal}` : isTold || !about?.title ? "Conversation" : `Began with: ${about.title}`;
  const elsewhere = about && about.worktree !== here().worktree && `in ${folder(about.worktree)}`;
  const heading = box("bar", make("h3", { className: "clip grow", title }, title), badge(about?.agent ?? "", "accent"), faint(elsewhere, times));
  const lists = turns.filter((turn) => turn.length > 0).map((turn) => box("turn", ...(unfolded ? folded(turn, unfolded) : turn.map(row))));
  return make("article", { className: "card" }, heading, ...lists);
}

/** Prompts, failures and the end of a turn stand open. @type {(turn: Event[], unfolded: Set<string>) => HTMLElement[]} */
function folded(turn, unfolded) {
  /** @type {HTMLElement[]} */
  const rows = [];
  /** @type {Event[]} */
  let routine = [];
  for (const [index, event] of turn.entries()) {
    const matters = event.what === "ran" ? event.verdict === "failed" : event.what === "asked" || event.what === "cut_off";
    if (!matters && index < turn.length - LAST_SHOWN) {
      routine.push(event);
      continue;
    }
    rows.push(...(routine.length < LEAST_FOLDED ? routine.map(row) : [fold(routine, unfolded)]), row(event));
    routine = [];
  }
  return rows;
}

/** @type {(events: Event[], unfolded: Set<string>) => HTMLElement} */
function fold(events, unfolded) {
  const key = events[0]?.trace ?? "";
  const [ran, said] = ["ran", "said"].map((what) => events.filter((event) => event.what === what).length);
  const files = [...new Set(events.flatMap(({ files }) => files))];
  const summary = [ran && counted(ran, "command"), said && counted(said, "reply", "replies"), files.length && `changed ${listed(files)}`].filter(Boolean).join(" · ");
  const element = make("details", { open: unfolded.has(key) }, make("summary", { className: "faint" }, summary), ...events.map(row));
  element.ontoggle = () => (element.open ? unfolded.add(key) : unfolded.delete(key));
  return element;
}

/** @param {string[]} names */
const listed = (names) => names.slice(0, 6).join(", ") + (names.length > 6 ? ` and ${names.length - 6} more` : "");

/** @param {Event} event */
function label(event) {
  if (event.what !== "ran") return { asked: badge("asked", "accent"), said: badge("replied"), cut_off: badge("cut off", "warn"), changed: badge("changed") }[event.what];
  if (event.verdict === "failed") return badge("failed", "bad");
  if (event.is_unfinished) return badge(event.exit === null ? "unfinished" : "stopped");
  return event.is_check ? badge(event.verdict, event.verdict === "passed" ? "good" : "warn") : badge("ran");
}

/** @param {Mended} mended */
function mend({ id, at, finding, commands, files }) {
  const between = [files.length > 0 && `changing ${listed(files)}`, commands.length > 0 && `running ${commands.join("; ")}`].filter(Boolean).join(" and ");
  const how = finding === "fix" ? `after ${between}` : finding === "flaky" ? "with no change: it is flaky" : "with no change seen";
  return make("a", { className: "mended", href: href(`memory/${id}`) }, `Passed ${date(at)}, ${how}`);
}

/** @param {Event & Ran} event */
function command({ text, files, exit, is_unfinished, by_person, host, cause, terminal, recording, is_open, mended }) {
  const took = recording ? recording.end_ms - recording.start_ms : 0;
  const facts = faint(by_person && "typed by a person", exit !== null && exit !== 0 && !is_unfinished && `exit ${exit}`, took >= 1000 && duration(took), host && `on ${host}`, files.length > 0 && `changed ${listed(files)}`);
  return [
    box("said", make("code", { title: terminal ? `In the terminal ${terminal}` : "" }, text), " ", facts),
    cause.length > 0 && make("pre", { className: "cause" }, cause.join("\n")),
    mended ? mend(mended) : is_open && faint("It has not passed since."),
  ];
}

/** @param {Event} event */
function row(event) {
  const content = event.what === "ran" ? command(event) : event.what === "changed" ? [make("code", {}, event.files.join(", "))] : [make("p", { className: `said ${event.what}` }, event.text)];
  const moment = event.what === "ran" && event.recording && link(hrefOfMoment(event.recording), "Recording");
  const links = box("links", link(href(`memory/${event.trace}`), event.what === "ran" ? "Output" : "In full"), moment);
  return box("event", make("time", { className: "faint", title: date(event.at) }, timeOfDay(event.at)), label(event), box("content", ...content), links);
}
