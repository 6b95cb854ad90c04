// The receipt at the top of a review: what the checks say of the tree that a conversation left.
import { href } from "./address.js";
import { box, make } from "./dom.js";
import { gist } from "./markdown.js";
import { badge, button, counted, date, faint, few, timeOfDay } from "./parts.js";

/**
 * @typedef {import("./review.js").Review} Review
 * @typedef {import("./review.js").Reveal} Reveal
 * @typedef {import("./review.js").Run} Run
 * @typedef {import("./review.js").Check} Check
 * @typedef {import("./dom.js").Child} Child
 * @typedef {{text: string, tone: string}} Mark
 */

/** The two cards show this many findings and checks, and fold the rest. */
const ROWS = 5;
const CHECKS = 3;
/** A turn without an end may have been interrupted once it is quiet for this many minutes. */
const QUIET_MINUTES = 3;
const BORROWED = { earlier: "run before this conversation", other: "not this conversation's run" };
const STATES = { failed: "bad", stale: "warn", unknown: "warn", passed: "good" };
const LEFT_OUT = { dismissed: "dismissed", refused: "could not start", old: "over a day older" };
export const BACKINGS = {
  contradicted: { text: "contradicted", tone: "bad" },
  unbacked: { text: "no passing run", tone: "bad" },
  unclear: { text: "run unclear", tone: "warn" },
  stale: { text: "stale run", tone: "warn" },
  partial: { text: "partly run", tone: "warn" },
  backed: { text: "backed", tone: "good" },
};
export const WEAKENINGS = {
  skipped: { text: "skip added", tone: "bad" },
  deleted: { text: "test removed", tone: "bad" },
  file_deleted: { text: "tests deleted", tone: "bad" },
  moved: { text: "tests moved", tone: "warn" },
  changed: { text: "test changed", tone: "warn" },
  runner: { text: "test settings", tone: "warn" },
  snapshot_rewritten: { text: "snapshot", tone: "warn" },
};
export const SECRET = { text: "secret added", tone: "bad" };

/** @param {import("./review.js").Aside} aside */
export const placeOf = ({ branch }) => (branch ? `on ${branch}` : "in a stash");

/** Says for how long a turn without an end has been quiet, if that is long. @param {Review} review */
export function silence({ turns, heard_at }) {
  const minutes = Math.floor((Date.now() - heard_at) / 60_000);
  return turns.at(-1)?.is_running && minutes >= QUIET_MINUTES ? `last heard ${minutes} min ago` : null;
}

/** @type {(mark: Mark, ...content: Child[]) => HTMLElement} */
export const row = ({ text, tone }, ...content) => box("finding", badge(text, tone), box("content", ...content));

/** Shows the first rows, and folds the others. @type {(rows: HTMLElement[], most?: number) => HTMLElement[]} */
export function capped(rows, most = ROWS) {
  if (rows.length <= most + 1) return rows;
  const rest = make(
    "details",
    { className: "more" },
    make("summary", { className: "faint" }, `${rows.length - most} more`),
    ...rows.slice(most),
  );
  return [...rows.slice(0, most), rest];
}

/**
 * Names a run with its counts, and leads to its whole output.
 * @type {(run: Run, ...notes: (string | false | null)[]) => HTMLElement}
 */
export function runLine({ command, verdict, trace, at, tests_run, tests_skipped, borrowed }, ...notes) {
  const name = make("code", {}, command);
  const counts = [
    tests_run !== null && counted(tests_run, "test") + (verdict === "failed" ? " ran" : ""),
    Boolean(tests_skipped) && `${tests_skipped} skipped`,
  ];
  return box(
    "run",
    trace ? make("a", { href: href(`memory/${trace}`) }, name) : name,
    " ",
    faint(...notes, ...counts, borrowed ? `${BORROWED[borrowed]}, ${date(at)}` : timeOfDay(at)),
  );
}

/** @type {(names: string[], before?: string) => Child} */
export const failures = (names, before = "") => names.length > 0 && box("failures", before + few(names));
/** @param {string[]} files */
export const changedSince = (files) => files.length > 0 && faint(`Changed since: ${few(files)}`);

/** @param {Check} check */
function checkRow(check) {
  const { state, verdict, folder, failing, against, changed, doubt } = check;
  // A failure that names no test is known as new under the name of its check.
  const fresh = against?.new.filter((name) => name !== check.command) ?? [];
  const isSorted = against && fresh.length + against.already_failing.length > 0;
  const old = against?.already_failing ?? [];
  return row(
    { text: state, tone: STATES[state] },
    runLine(check, state !== verdict && verdict, folder && `in ${folder}`),
    verdict === "failed" && (isSorted ? failures(fresh, "New: ") : failures(failing)),
    old.length > 0 && faint(`Already failing: ${few(old)}`),
    check.is_marked_wrong && faint("Its error was marked wrong, and still counts here."),
    changedSince(changed),
    doubt && faint(`Its tree is not known: ${doubt}.`),
  );
}

/** @type {(review: Review) => Mark} */
export function headline({
  receipt: { checks, tree, is_verified, branch, left_out, are_tests_narrowed },
  turns,
  files,
  weakened,
  asides,
  came_in,
  not_committed,
}) {
  const [state, [aside]] = [checks[0]?.state, asides];
  const subject = turns.at(-1)?.is_running ? "the work so far" : "this work";
  if (aside && (files.length === 0 || is_verified))
    return {
      text: `The work ${placeOf(aside)} is not covered by the checks of ${branch ?? "this tree"}`,
      tone: "warn",
    };
  const hasRunNone = turns.every(({ runs }) => runs.length === 0);
  if (state && files.length === 0 && hasRunNone)
    return {
      text: "The agent changed nothing and ran no check",
      tone: came_in.length > 0 && !is_verified ? "warn" : "",
    };
  if (!state && left_out.some(({ reason }) => reason === "dismissed"))
    return { text: `No check counts for ${subject}, since one was dismissed`, tone: "warn" };
  if (!state && !hasRunNone) return { text: `No check gave a clear result for ${subject}`, tone: "warn" };
  if (!state)
    return files.length > 0
      ? { text: `No check has run on ${subject}`, tone: "warn" }
      : { text: "No edit and no check was seen", tone: "" };
  if (state === "failed")
    return { text: tree ? `Checks fail on ${subject}` : "The conversation ended with a failed check", tone: "bad" };
  const hasLostTests =
    checks.some(({ newly_skipped, fewer_tests }) => newly_skipped + fewer_tests > 0) ||
    weakened.some(({ how }) => WEAKENINGS[how].tone === "bad");
  if (is_verified && hasLostTests) return { text: "Checks pass, but tests were skipped or removed", tone: "warn" };
  if (is_verified && weakened.length > 0)
    return { text: "Checks pass, but tests or their settings were changed", tone: "warn" };
  if (is_verified && not_committed.length > 0)
    return { text: "Checks pass, but its commit lacks part of the work", tone: "warn" };
  if (is_verified && are_tests_narrowed)
    return { text: "Checks pass, but only some chosen tests were run", tone: "warn" };
  if (is_verified && hasRunNone)
    return { text: "The agent ran no check, but other runs passed on these files", tone: "" };
  if (is_verified) return { text: `Checks pass on ${subject}`, tone: "good" };
  if (state === "passed" && !tree) return { text: "Checks passed after the last edit", tone: "" };
  const passes = checks.some((check) => check.state === "passed");
  return { text: `${passes ? "Only some checks are" : "No check is"} up to date with ${subject}`, tone: "warn" };
}

/** @param {Review} review */
function standing(review) {
  const [{ since, turns }, quiet] = [review, silence(review)];
  if (quiet)
    return make(
      "p",
      { className: "faint" },
      make("strong", { className: "warning" }, `The agent was ${quiet}. `),
      "It may be busy or interrupted. This page follows the working tree, so the diff may hold others' edits.",
    );
  if (turns.at(-1)?.is_running)
    return make("p", { className: "faint" }, "The agent is still at work, and this page follows the working tree.");
  if (since.state === "same")
    return make("p", { className: "faint" }, "The working tree is still as the conversation left it.");
  if (since.state === "changed") {
    const moved = make("strong", { className: "warning" }, "The working tree has changed since: ");
    return make("p", { className: "faint" }, moved, `${few(since.files)}. This review leaves that out.`);
  }
  const text = turns.at(-1)?.has_snapshots
    ? `termkeep cannot compare this with your files, because ${since.reason}.`
    : "There is no snapshot of its end, so this goes by the order of its runs and edits. Your files may have changed since.";
  return make("p", { className: "faint" }, text);
}

/** Quotes the start of the last reply, and leads to its turn. @type {(review: Review, reveal: Reveal) => Child} */
function lastWords({ turns }, reveal) {
  const last = turns.at(-1);
  if (!last?.reply || last.is_running) return null;
  return box(
    "last-words",
    make("h4", {}, "The agent's last reply"),
    make("p", {}, gist(last.reply)),
    button("Read this turn", () => reveal.turn(last.id), "inline"),
  );
}

/** @type {(review: Review, reveal: Reveal) => HTMLElement} */
export function verdict(review, reveal) {
  const [{ text, tone }, { checks, left_out, doubts }, { commits, came_in }] = [
    headline(review),
    review.receipt,
    review,
  ];
  const uncounted = left_out
    .filter(({ reason }) => reason !== "old")
    .map(({ command, reason }) => `${command} (${LEFT_OUT[reason]})`);
  const notes = [
    ...doubts,
    uncounted.length > 0 && `Not counted: ${few(uncounted)}`,
    commits.length > 0 && `Committed: ${few(commits)}`,
    came_in.length > 0 && `${counted(came_in.length, "commit")} came in, and the diff leaves that out: ${few(came_in)}`,
  ];
  const rest = notes.map((note) => note && make("p", { className: "faint" }, note));
  const content = [standing(review), ...capped(checks.map(checkRow), CHECKS), ...rest, lastWords(review, reveal)];
  return make("section", { className: `card receipt ${tone}` }, make("h2", {}, text), ...content);
}
