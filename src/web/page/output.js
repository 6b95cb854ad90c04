// One command: its verdict and cause, its checks, and all that is kept of its output.
import { get } from "./api.js";
import { box, make } from "./dom.js";
import { CAUSE_LOST } from "./events.js";
import { badge, counted, faint } from "./parts.js";
import { reader } from "./reader.js";
import { roving } from "./roving.js";

/**
 * @typedef {"passed" | "failed" | "unknown"} Verdict
 * @typedef {{start: number, end: number}} Lines
 * @typedef {{kind: string, file?: string, line?: number, test?: string, message?: string, at: number | null}} Complaint
 * @typedef {{command: string, verdict: Verdict, is_observed: boolean, exit: number | null, doubt: string | null,
 *   tests_run: number | null, tests_skipped: number | null, errors: Complaint[]}} Check
 * @typedef {{lines: Lines} & ({source: "check", command: string, exit: number | null, is_cut_short: boolean}
 *   | {source: "terminal"} | {source: "trace"})} Part
 * @typedef {{command: string, verdict: Verdict, is_check: boolean, exit: number | null, is_unfinished: boolean,
 *   host: string | null,
 *   cause: string[], is_cause_lost: boolean, cause_line: number | null, checks: Check[], parts: Part[], aged: string[],
 *   dropped: Lines[], extent: import("./log.js").Extent}} Printed
 * @typedef {(line: number) => unknown} Jump
 */

const TONES = { passed: "good", failed: "bad", unknown: "" };
/** This many lines stay in view above the one that is jumped to. */
const LEAD_LINES = 6;

/** @param {Lines} lines */
const span = ({ start, end }) =>
  end <= start
    ? "no lines"
    : end === start + 1
      ? `line ${start}`
      : `lines ${start.toLocaleString()}–${(end - 1).toLocaleString()}`;

/**
 * Makes a button that shows a line of the output.
 * @type {(line: number, jump: Jump, ...content: import("./dom.js").Child[]) => HTMLElement}
 */
const jumping = (line, jump, ...content) =>
  make("button", { className: "jump", onclick: () => jump(line) }, ...content);

/** @param {Part} part */
function nameOf(part) {
  if (part.source === "check") return `Whole output of ${part.command}`;
  return part.source === "terminal" ? "What the terminal showed" : "What the agent saw";
}

/** @type {(part: Part, jump: Jump) => HTMLElement} */
function partRow(part, jump) {
  const ending = part.source === "check" && (part.exit === null ? "not ended" : `exit ${part.exit}`);
  const facts = faint(
    span(part.lines),
    ending,
    part.source === "check" && part.is_cut_short && "cut short by a closed pipe",
  );
  return jumping(part.lines.start, jump, make("span", {}, nameOf(part)), facts);
}

/** @type {(error: Complaint, jump: Jump) => HTMLElement} */
function errorRow({ file, line, test, message, at }, jump) {
  const place = file && [file, line].filter(Boolean).join(":");
  const content = [make("code", { className: "cause" }, test ?? message), faint(test && message, place)];
  return at === null ? box("jump", ...content) : jumping(at, jump, ...content);
}

/** @type {(check: Check, jump: Jump) => HTMLElement} */
function checkCard({ command, verdict, is_observed, exit, doubt, tests_run, tests_skipped, errors }, jump) {
  const failing = errors.filter(({ kind }) => kind === "test").length;
  const counts = [tests_run !== null && counted(tests_run, "test"), failing > 0 && `${failing} failing`];
  const known = is_observed
    ? `Observed: ${exit === null ? "it has not ended" : `exit ${exit}`}`
    : "Inferred from the command's output";
  return box(
    "card",
    box("bar", badge(verdict, TONES[verdict]), make("code", {}, command)),
    box(
      "",
      faint(known, ...counts, Boolean(tests_skipped) && `${tests_skipped} skipped`, doubt && `no pass, since ${doubt}`),
    ),
    errors.length > 0 && box("", ...errors.map((error) => errorRow(error, jump))),
  );
}

/** Says what the output lacks, and why. @type {(printed: Printed, isRecordingGone: boolean) => string[]} */
function gaps({ parts, aged, dropped }, isRecordingGone) {
  const stored = "Only this text was stored. The command may have printed more.";
  return [
    ...[...new Set(aged)].map((command) => `The whole output of ${command} has aged out.`),
    ...(isRecordingGone ? ["The terminal's recording is gone."] : []),
    ...(parts.length === 1 && parts[0]?.source === "trace" ? [stored] : []),
    ...(dropped.length > 0 ? [`A limit on size has dropped ${dropped.map(span).join(", ")}.`] : []),
  ];
}

/** @type {(printed: Printed, jump: Jump, facts: import("./dom.js").Child[]) => HTMLElement} */
function summary(
  { command, verdict, is_check, exit, is_unfinished, host, cause, is_cause_lost, cause_line },
  jump,
  facts,
) {
  const ending = exit === null ? (is_unfinished ? "not finished" : "no exit code was reported") : `exit ${exit}`;
  const hides = verdict === "failed" && exit === 0 ? ", which hides the failure" : "";
  const why = make("pre", { className: "cause" }, cause.join("\n"));
  const word =
    (is_check || verdict === "failed") && badge(verdict === "unknown" ? "verdict unknown" : verdict, TONES[verdict]);
  return box(
    "card verdict",
    box("bar", word, make("h1", { className: "grow" }, make("code", {}, command))),
    cause.length > 0 && (cause_line === null ? why : jumping(cause_line, jump, why)),
    is_cause_lost && make("p", {}, CAUSE_LOST),
    box("bar", faint(ending + hides, host && `on ${host}`), box("spring"), ...facts),
  );
}

/**
 * Marks the lines with errors and the first of each part, whenever the log draws them.
 * @type {(element: HTMLElement, printed: Printed) => void}
 */
function markLines(element, { parts, checks, cause_line }) {
  const errors = new Set([cause_line, ...checks.flatMap((check) => check.errors.map(({ at }) => at))]);
  const starts = new Map(
    parts.filter(({ lines }) => parts.length > 1 && lines.end > lines.start).map((part) => [part.lines.start, part]),
  );
  new MutationObserver((changes) => {
    for (const line of changes.flatMap((change) => [...change.addedNodes])) {
      if (!(line instanceof HTMLElement) || !line.dataset["number"]) continue;
      const number = Number(line.dataset["number"]);
      const part = starts.get(number);
      line.toggleAttribute("data-error", errors.has(number));
      if (part) line.dataset["part"] = nameOf(part);
    }
  }).observe(element, { childList: true, subtree: true });
}

/**
 * Shows the trace of a command. The `facts` say who has run it and when.
 * @type {(item: import("./memory.js").Item, facts: import("./dom.js").Child[])
 *   => Promise<{content: HTMLElement[], opened: () => Promise<void>}>}
 */
export async function output({ id, recording_gone }, facts) {
  /** @type {Printed} */
  const printed = await get("output", { id });
  const { parts, checks, cause_line, extent } = printed;
  const log = reader(
    { read: (from, to) => get("output/lines", { id, from, to }), find: (text) => get("output/find", { id, text }) },
    { find: () => [] },
  );
  markLines(log.element, printed);
  const show = (/** @type {number} */ line) => log.show(Math.max(1, line - LEAD_LINES));
  const jump = (/** @type {number} */ line) => show(line).then(() => log.element.scrollIntoView({ block: "nearest" }));

  const legend =
    parts.length > 1 &&
    box("card", make("h3", {}, "Parts of this output"), box("", ...parts.map((part) => partRow(part, jump))));
  const side = make(
    "aside",
    { className: "stack", ariaLabel: "Checks" },
    legend,
    ...checks.map((check) => checkCard(check, jump)),
  );
  roving(side, { rows: ".jump" });
  const notes = gaps(printed, recording_gone).map((text) => make("p", { className: "faint lack" }, text));
  const lines = box(
    "printed",
    ...notes,
    extent.end > 1 ? log.element : box("empty", "No output is kept of this command."),
  );

  async function opened() {
    await log.update([], extent);
    // A check sums up at its end, and anything else is read from its start.
    if (cause_line !== null || !printed.is_check) await show(cause_line ?? 1);
  }
  return { content: [summary(printed, jump, facts), box("output", lines, side.childElementCount > 0 && side)], opened };
}
