// The top of a review: what the checks say of the tree that a conversation left, and what deserves a look all the same.
import { href } from "./address.js";
import { box, make } from "./dom.js";
import { gist, plain } from "./markdown.js";
import { badge, button, counted, date, faint, link, timeOfDay } from "./parts.js";

/**
 * @typedef {import("./review.js").Review} Review
 * @typedef {import("./review.js").Reveal} Reveal
 * @typedef {import("./review.js").Turn} Turn
 * @typedef {import("./review.js").Run} Run
 * @typedef {import("./review.js").Check} Check
 * @typedef {import("./review.js").Claim} Claim
 * @typedef {import("./review.js").Changes} Changes
 * @typedef {import("./dom.js").Child} Child
 * @typedef {{text: string, tone: string}} Mark
 */

/** The two cards show this many findings and checks, and fold the rest. */
const ROWS = 5;
const CHECKS = 3;
const NAMES = 3;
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

/** @type {(names: string[], most?: number) => string} */
export const few = (names, most = NAMES) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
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
export function runLine({ command, trace, at, tests_run, tests_skipped, borrowed }, ...notes) {
  const name = make("code", {}, command);
  const counts = [tests_run !== null && counted(tests_run, "test"), Boolean(tests_skipped) && `${tests_skipped} skipped`];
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
function headline({ receipt: { checks, tree, is_verified, branch, left_out }, turns, files, weakened, asides, came_in }) {
  const [state, [aside]] = [checks[0]?.state, asides];
  const subject = turns.at(-1)?.is_running ? "the work so far" : "this work";
  if (aside && (files.length === 0 || is_verified))
    return { text: `Its work ${placeOf(aside)} is not covered by the checks of ${branch ?? "this tree"}`, tone: "warn" };
  const hasRunNone = turns.every(({ runs }) => runs.length === 0);
  if (state && files.length === 0 && hasRunNone)
    return { text: "It left no change of its own and ran no check", tone: came_in.length > 0 && !is_verified ? "warn" : "" };
  if (!state && left_out.some(({ reason }) => reason === "dismissed"))
    return { text: `No check counts for ${subject}, since one was dismissed`, tone: "warn" };
  if (!state)
    return files.length > 0
      ? { text: `No check has run on ${subject}`, tone: "warn" }
      : { text: "No edit and no check was seen", tone: "" };
  if (state === "failed") return { text: tree ? `Checks fail on ${subject}` : "It ended with a failed check", tone: "bad" };
  const hasLostTests =
    checks.some(({ newly_skipped }) => newly_skipped > 0) || weakened.some(({ how }) => WEAKENINGS[how].tone === "bad");
  if (is_verified && hasLostTests) return { text: "Checks pass, but tests were skipped or removed", tone: "warn" };
  if (is_verified && weakened.length > 0) return { text: "Checks pass, but tests or their settings were changed", tone: "warn" };
  if (is_verified && hasRunNone) return { text: "It ran no check, but other runs passed on the same files", tone: "" };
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
  if (since.state === "same") return make("p", { className: "faint" }, "The working tree is still as the conversation left it.");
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
  const [{ text, tone }, { checks, left_out, doubts }, { commits, came_in }] = [headline(review), review.receipt, review];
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

/** @param {Review} review */
const lastToClaim = ({ turns }) => turns.findLast(({ claims, is_taken_back }) => claims.length > 0 && !is_taken_back);

/**
 * Gives a row for each sentence of a turn whose claims are `doubtful`.
 * @type {(review: Review, reveal: Reveal, turn: Turn | undefined, doubtful: (claim: Claim) => boolean) => HTMLElement[]}
 */
function claimRows({ turns, receipt }, reveal, turn, doubtful) {
  if (!turn) return [];
  const order = Object.keys(BACKINGS);
  const claims = turn.claims.filter(doubtful);
  claims.sort((one, other) => order.indexOf(one.backing) - order.indexOf(other.backing));
  const worst = claims.filter((claim) => claims.find(({ sentence }) => sentence === claim.sentence) === claim);
  return worst.map(({ sentence, backing, runs: [run], was_sent_back }) => {
    const said = button(`“${plain(sentence)}”`, () => reveal.turn(turn.id), "inline");
    const when = turn !== turns.at(-1) && faint(`in turn ${turns.indexOf(turn) + 1}`);
    return row(
      BACKINGS[backing],
      box("run", said, " ", when),
      was_sent_back && faint(`termkeep sent this reply back.${receipt.is_verified ? " The checks passed in the end." : ""}`),
      run && runLine(run, run.verdict),
      run && changedSince(run.changed),
    );
  });
}

/** @param {import("./review.js").Weakened} weakened */
function weakening({ how, names, tests = [] }) {
  if (how === "snapshot_rewritten") return "The expected output was rewritten.";
  const told = { skipped: "", deleted: "Deleted or renamed: ", file_deleted: "", changed: "Was: ", runner: "Changed: " }[how];
  return [tests.length > 0 && `In ${few(tests)}`, names.length > 0 && told + few(names, 1)].filter(Boolean).join(". ");
}

/** @type {(changes: Changes, reveal: Reveal, aside?: import("./review.js").Aside) => HTMLElement[]} */
function diffRows({ weakened, files, secrets, mixed }, reveal, aside) {
  /** @type {(mark: Mark, key: string, text: string) => HTMLElement} */
  const found = (mark, key, text) =>
    row(
      mark,
      button(files.find((file) => file.key === key)?.path ?? "", () => reveal.file(key, aside?.id), "inline path"),
      faint(text, aside && placeOf(aside), mixed.includes(key) && "Others changed this file too."),
    );
  return [
    ...secrets.map((key) => found(SECRET, key, "It looks like a token, a password or a key, and is masked here.")),
    ...weakened.map((one) => found(WEAKENINGS[one.how], one.key, weakening(one))),
  ];
}

/** @type {(review: Review, reveal: Reveal) => HTMLElement[]} */
function asideRows({ asides }, reveal) {
  return asides.flatMap((aside) => {
    const name = `${counted(aside.files.length, "file")} changed ${placeOf(aside)}`;
    const open = button(name, () => reveal.file(aside.files[0]?.key ?? "", aside.id), "inline");
    const mark = { text: aside.branch ? "other branch" : "stashed", tone: "warn" };
    return [row(mark, open, faint(few(aside.titles))), ...diffRows(aside, reveal, aside)];
  });
}

/** @type {(review: Review, reveal: Reveal) => HTMLElement[]} */
function testRows(review, reveal) {
  const [{ receipt }, inDiff] = [review, diffRows(review, reveal)];
  const counts = receipt.checks.flatMap((check) => [
    check.newly_skipped > 0 &&
      row({ text: "newly skipped", tone: "bad" }, `${counted(check.newly_skipped, "test")} newly skipped`, runLine(check)),
    check.fewer_tests > 0 &&
      row({ text: "fewer tests", tone: "warn" }, `${counted(check.fewer_tests, "test")} fewer than before`, runLine(check)),
  ]);
  const written =
    receipt.snapshots_written > 0 &&
    row(WEAKENINGS.snapshot_rewritten, `Its runs wrote ${counted(receipt.snapshots_written, "snapshot")}.`);
  return [...counts, ...inDiff, written].flatMap((found) => (found ? [found] : []));
}

/** @type {(review: Review, reveal: Reveal) => HTMLElement[]} */
function otherRows({ discards, plan, turns, receipt }, reveal) {
  const warn = (/** @type {string} */ text) => ({ text, tone: "warn" });
  const open = plan.todos.filter(({ progress }) => progress !== "done" && progress !== "dropped").map(({ text }) => text);
  const others = new Map(turns.flatMap(({ neighbours }) => neighbours).map((other) => [other.name, other]));
  const unsaved = [...new Set(turns.flatMap((turn) => turn.unsaved))];
  const [last, uncommitted] = [turns.at(-1), receipt.failing_at_commit];
  const rows = [
    ...discards.flatMap(({ id, command, files, brought_back }) =>
      [
        { mark: { text: "discarded", tone: "bad" }, names: files },
        { mark: { text: "brought back", tone: "" }, names: brought_back },
      ].map(({ mark, names }) => names.length > 0 && row(mark, link(href(`discarded/${id}`), few(names)), faint(command))),
    ),
    unsaved.length > 0 &&
      row(warn("ignored file"), few(unsaved), faint("Its edit tools changed what no snapshot holds, so undo cannot restore it.")),
    uncommitted.length > 0 &&
      row(warn("commit fails"), `Its last commit fails ${few(uncommitted)}. The pass needs changes that it did not commit.`),
    last?.is_open_ended &&
      !last.reply &&
      !last.cut_off &&
      row(
        warn("no reply"),
        `Its last turn was last heard at ${timeOfDay(last.ended_at)}.`,
        faint("It may have been interrupted, and the diff may hold others' edits."),
      ),
    last?.cut_off && row(warn("cut off"), last.cut_off),
    open.length > 0 &&
      !last?.is_running &&
      row(warn("still open"), button(`${counted(open.length, "item")} of its plan`, reveal.plan, "inline"), faint(few(open, 2))),
    others.size > 0 &&
      row(
        warn("shared tree"),
        ...[...others.values()].slice(0, NAMES).map(({ name, agent, task }) =>
          link(href(`review/${encodeURIComponent(name)}`), `${agent}: ${task || name}`),
        ),
        others.size > NAMES && `and ${others.size - NAMES} more`,
        faint(`${others.size > 1 ? "They" : "It"} worked here at the same time, so the diff may hold others' edits.`),
      ),
    ...turns.map(
      ({ switched, id }, index) =>
        switched &&
        row(
          warn("other branch"),
          button(`Turn ${index + 1}`, () => reveal.turn(id), "inline"),
          faint(`It went from ${switched.join(" to ")}, and the diff holds their differences.`),
        ),
    ),
  ];
  return rows.flatMap((found) => (found ? [found] : []));
}

/** @type {(review: Review, reveal: Reveal) => HTMLElement} */
export function concerns(review, reveal) {
  const last = lastToClaim(review);
  const isLatest = (/** @type {Claim} */ { reply }) => reply === last?.claims.at(-1)?.reply;
  const claimed = claimRows(review, reveal, last, (claim) => isLatest(claim) && claim.backing !== "backed");
  const all = [...claimed, ...asideRows(review, reveal), ...testRows(review, reveal), ...otherRows(review, reveal)];
  // A false claim of an earlier reply may have been mended since, so it comes last.
  const earlier = review.turns.toReversed();
  const wasFalse = (/** @type {Claim} */ claim) => !isLatest(claim) && (claim.backing === "contradicted" || claim.was_sent_back);
  const isBad = (/** @type {HTMLElement} */ found) => found.querySelector(".badge.bad") !== null;
  const rows = [
    ...all.filter(isBad),
    ...all.filter((found) => !isBad(found)),
    ...earlier.flatMap((turn) => claimRows(review, reveal, turn, wasFalse)),
  ];
  const tone = rows.length === 0 ? "" : all.some(isBad) ? "bad" : "warn";
  const found = review.turns.every(({ has_snapshots }) => has_snapshots)
    ? "The agent has not changed, skipped or deleted a test, discarded work or left a to-do open."
    : "No test was changed with an editing tool, and no to-do is open. Edits made in a shell are not known.";
  const none = make("p", { className: "faint" }, last && "The agent's last claims were backed by runs. ", found);
  const title = rows.length > 0 ? `${counted(rows.length, "thing")} to look at` : "Nothing stands out";
  return make(
    "section",
    { className: `card concerns ${tone}` },
    make("h2", {}, title),
    ...(rows.length > 0 ? capped(rows) : [none]),
  );
}
