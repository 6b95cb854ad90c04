// The top of a review: what the checks say of the tree that a conversation left, and what deserves a look all the same.
import { href } from "./address.js";
import { box, make } from "./dom.js";
import { gist, plain } from "./markdown.js";
import { badge, button, counted, faint, link, timeOfDay } from "./parts.js";

/**
 * @typedef {import("./review.js").Review} Review
 * @typedef {import("./review.js").Reveal} Reveal
 * @typedef {import("./review.js").Turn} Turn
 * @typedef {import("./review.js").Run} Run
 * @typedef {import("./review.js").Check} Check
 * @typedef {import("./dom.js").Child} Child
 * @typedef {{text: string, tone: string}} Mark
 */

/** The two cards show this many findings and checks, and fold the rest. */
const ROWS = 5;
const CHECKS = 3;
const NAMES = 3;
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
  snapshot_rewritten: { text: "snapshot", tone: "warn" },
};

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
export function runLine({ command, trace, at, tests_run, tests_skipped }, ...notes) {
  const name = make("code", {}, command);
  const counts = [tests_run !== null && counted(tests_run, "test"), Boolean(tests_skipped) && `${tests_skipped} skipped`];
  return box(
    "run",
    trace ? make("a", { href: href(`memory/${trace}`) }, name) : name,
    " ",
    faint(...notes, ...counts, timeOfDay(at)),
  );
}

/** @type {(names: string[], before?: string) => Child} */
export const failures = (names, before = "") => names.length > 0 && box("failures", before + few(names));
/** @param {string[]} files */
export const changedSince = (files) => files.length > 0 && faint(`Changed since: ${few(files)}`);

/** @param {Check} check */
function checkRow(check) {
  const { state, verdict, folder, failing, against, changed, doubt } = check;
  const isSorted = against && against.new.length + against.already_failing.length > 0;
  const old = against?.already_failing ?? [];
  return row(
    { text: state, tone: STATES[state] },
    runLine(check, state !== verdict && verdict, folder && `in ${folder}`),
    verdict === "failed" && (isSorted ? failures(against.new, "New: ") : failures(failing)),
    old.length > 0 && faint(`Already failing: ${few(old)}`),
    changedSince(changed),
    doubt && faint(`Its tree is not known: ${doubt}.`),
  );
}

/** @type {(review: Review) => Mark} */
function headline({ receipt: { checks, tree, is_verified }, turns, files, weakened }) {
  const state = checks[0]?.state;
  const subject = turns.at(-1)?.is_running ? "the work so far" : "this work";
  if (!state)
    return files.length > 0
      ? { text: `No check has run on ${subject}`, tone: "warn" }
      : { text: "No edit and no check was seen", tone: "" };
  if (state === "failed") return { text: tree ? `Checks fail on ${subject}` : "It ended with a failed check", tone: "bad" };
  const hasLostTests =
    checks.some(({ newly_skipped }) => newly_skipped > 0) || weakened.some(({ how }) => WEAKENINGS[how].tone === "bad");
  if (is_verified && hasLostTests) return { text: "Checks pass, but tests were skipped or removed", tone: "warn" };
  if (is_verified) return { text: `Checks pass on ${subject}`, tone: "good" };
  if (state === "passed" && !tree) return { text: "Checks passed after the last edit", tone: "" };
  const passes = checks.some((check) => check.state === "passed");
  return { text: `${passes ? "Only some checks are" : "No check is"} up to date with ${subject}`, tone: "warn" };
}

/** @param {Review} review */
function standing({ since, turns }) {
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
  const [{ text, tone }, { checks, left_out, doubts }, { commits }] = [headline(review), review.receipt, review];
  const uncounted = left_out
    .filter(({ reason }) => reason !== "old")
    .map(({ command, reason }) => `${command} (${LEFT_OUT[reason]})`);
  const notes = [
    ...doubts,
    uncounted.length > 0 && `Not counted: ${few(uncounted)}`,
    commits.length > 0 && `Committed: ${few(commits)}`,
  ];
  const rest = notes.map((note) => note && make("p", { className: "faint" }, note));
  const content = [standing(review), ...capped(checks.map(checkRow), CHECKS), ...rest, lastWords(review, reveal)];
  return make("section", { className: `card receipt ${tone}` }, make("h2", {}, text), ...content);
}

/** @param {Review} review */
const lastToClaim = ({ turns }) => turns.findLast(({ claims, is_taken_back }) => claims.length > 0 && !is_taken_back);

/**
 * Gives a row for each sentence of a turn whose claims are `doubtful`.
 * @type {(review: Review, reveal: Reveal, turn: Turn | undefined, doubtful: (backing: string) => boolean) => HTMLElement[]}
 */
function claimRows({ turns }, reveal, turn, doubtful) {
  if (!turn) return [];
  const order = Object.keys(BACKINGS);
  const claims = turn.claims.filter(({ backing }) => doubtful(backing));
  claims.sort((one, other) => order.indexOf(one.backing) - order.indexOf(other.backing));
  const worst = claims.filter((claim) => claims.find(({ sentence }) => sentence === claim.sentence) === claim);
  return worst.map(({ sentence, backing, runs: [run] }) => {
    const said = button(`“${plain(sentence)}”`, () => reveal.turn(turn.id), "inline");
    const when = turn !== turns.at(-1) && faint(`in turn ${turns.indexOf(turn) + 1}`);
    return row(
      BACKINGS[backing],
      box("run", said, " ", when),
      run && runLine(run, run.verdict),
      run && changedSince(run.changed),
    );
  });
}

/** @type {(review: Review, reveal: Reveal) => HTMLElement[]} */
function testRows({ weakened, files, receipt }, reveal) {
  const inDiff = weakened.map(({ how, key, names }) => {
    const file = button(files.find((file) => file.key === key)?.path ?? "", () => reveal.file(key), "inline path");
    const told = { skipped: "", deleted: "Deleted or renamed: ", file_deleted: "", changed: "Was: ", snapshot_rewritten: "" }[
      how
    ];
    const what = how === "snapshot_rewritten" ? "The expected output was rewritten." : names.length > 0 && told + few(names, 1);
    return row(WEAKENINGS[how], file, what && faint(what));
  });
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
  const others = new Map(turns.flatMap(({ neighbours }) => neighbours).map(({ name, agent }) => [name, agent]));
  const [last, uncommitted] = [turns.at(-1), receipt.failing_at_commit];
  const rows = [
    ...discards.map(({ id, command, files, is_brought_back }) =>
      row(
        is_brought_back ? { text: "brought back", tone: "" } : { text: "discarded", tone: "bad" },
        link(href(`discarded/${id}`), few(files)),
        faint(command),
      ),
    ),
    uncommitted.length > 0 &&
      row(warn("commit fails"), `Its last commit fails ${few(uncommitted)}. The pass needs changes that it did not commit.`),
    last?.cut_off && row(warn("cut off"), last.cut_off),
    open.length > 0 &&
      !last?.is_running &&
      row(warn("still open"), button(`${counted(open.length, "item")} of its plan`, reveal.plan, "inline"), faint(few(open, 2))),
    ...[...others].map(([name, agent]) =>
      row(
        warn("shared tree"),
        link(href(`review/${encodeURIComponent(name)}`), `Another conversation of ${agent}`),
        faint("It worked here at the same time, so the diff may hold its edits."),
      ),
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
  const claimed = claimRows(review, reveal, last, (backing) => backing !== "backed");
  const all = [...claimed, ...testRows(review, reveal), ...otherRows(review, reveal)];
  // A false claim of an earlier turn may have been mended since, so it comes last.
  const earlier = review.turns.filter((turn) => turn !== last).reverse();
  const isBad = (/** @type {HTMLElement} */ found) => found.querySelector(".badge.bad") !== null;
  const rows = [
    ...all.filter(isBad),
    ...all.filter((found) => !isBad(found)),
    ...earlier.flatMap((turn) => claimRows(review, reveal, turn, (backing) => backing === "contradicted")),
  ];
  const tone = rows.length === 0 ? "" : all.some(isBad) ? "bad" : "warn";
  const found = review.turns.every(({ has_snapshots }) => has_snapshots)
    ? "No test was changed, skipped or deleted, no work was discarded, and no to-do is open."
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
