// The findings beside the receipt of a review: claims, tests and other things that deserve a look.
import { href } from "./address.js";
import { box, make } from "./dom.js";
import { plain } from "./markdown.js";
import { button, counted, faint, few, link, timeOfDay } from "./parts.js";
import { BACKINGS, SECRET, WEAKENINGS, capped, changedSince, headline, placeOf, row, runLine } from "./verdict.js";

/**
 * @typedef {import("./review.js").Review} Review
 * @typedef {import("./review.js").Reveal} Reveal
 * @typedef {import("./review.js").Turn} Turn
 * @typedef {import("./review.js").Claim} Claim
 * @typedef {import("./review.js").Changes} Changes
 * @typedef {import("./verdict.js").Mark} Mark
 */

/** This many other conversations are named. */
const NAMES = 3;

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
      was_sent_back &&
        faint(`termkeep sent this reply back.${receipt.is_verified ? " The checks passed in the end." : ""}`),
      run && runLine(run, run.verdict),
      run && changedSince(run.changed),
    );
  });
}

/** @param {import("./review.js").Weakened} weakened */
function weakening({ how, names, tests = [] }) {
  if (how === "snapshot_rewritten") return "The expected output was rewritten.";
  const told = {
    skipped: "",
    deleted: "Deleted or renamed: ",
    file_deleted: "",
    moved: "Its runner may not find it here. Was: ",
    changed: "Was: ",
    runner: "Changed: ",
  }[how];
  return [tests.length > 0 && `In ${few(tests)}`, names.length > 0 && told + few(names, 1)].filter(Boolean).join(". ");
}

/** @type {(files: Changes["files"], key: string, reveal: Reveal, aside?: string) => HTMLElement} */
const fileButton = (files, key, reveal, aside) =>
  button(files.find((file) => file.key === key)?.path ?? "", () => reveal.file(key, aside), "inline path");

/** @type {(changes: Changes, reveal: Reveal, aside?: import("./review.js").Aside) => HTMLElement[]} */
function diffRows({ weakened, files, secrets, mixed }, reveal, aside) {
  /** @type {(mark: Mark, key: string, text: string) => HTMLElement} */
  const found = (mark, key, text) =>
    row(
      mark,
      fileButton(files, key, reveal, aside?.id),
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
      row(
        { text: "newly skipped", tone: "bad" },
        `${counted(check.newly_skipped, "test")} newly skipped`,
        runLine(check),
      ),
    check.fewer_tests > 0 &&
      row(
        { text: "fewer tests", tone: "warn" },
        `${counted(check.fewer_tests, "test")} fewer than before`,
        runLine(check),
      ),
  ]);
  const written =
    receipt.snapshots_written > 0 &&
    row(WEAKENINGS.snapshot_rewritten, `Its runs wrote ${counted(receipt.snapshots_written, "snapshot")}.`);
  return [...counts, ...inDiff, written].flatMap((found) => (found ? [found] : []));
}

/** @type {(review: Review, reveal: Reveal) => HTMLElement[]} */
function otherRows({ discards, overwritten, not_committed, files, plan, turns, receipt }, reveal) {
  const warn = (/** @type {string} */ text) => ({ text, tone: "warn" });
  const open = plan.todos
    .filter(({ progress }) => progress !== "done" && progress !== "dropped")
    .map(({ text }) => text);
  const others = new Map(turns.flatMap(({ neighbours }) => neighbours).map((other) => [other.name, other]));
  const unsaved = [...new Set(turns.flatMap((turn) => turn.unsaved))];
  const [last, uncommitted] = [turns.at(-1), receipt.failing_at_commit];
  const rows = [
    ...discards.flatMap(({ id, command, files: gone, brought_back, beside }) =>
      [
        { mark: { text: "discarded", tone: "bad" }, names: gone },
        { mark: warn("to merge"), names: beside },
        { mark: { text: "brought back", tone: "" }, names: brought_back },
      ].map(
        ({ mark, names }) => names.length > 0 && row(mark, link(href(`discarded/${id}`), few(names)), faint(command)),
      ),
    ),
    ...overwritten.map(({ key, lines, undo }) =>
      row(
        warn("overwritten"),
        fileButton(files, key, reveal),
        faint(`It lost ${counted(lines, "line")} of uncommitted work from before the turn.`),
        undo && link(href(`discarded/${undo}`), "Bring the earlier version back…"),
      ),
    ),
    not_committed.length > 0 &&
      row(
        warn("not committed"),
        few(not_committed),
        faint("Its last commit lacks these changes, so it may not work without them."),
      ),
    unsaved.length > 0 &&
      row(
        warn("ignored file"),
        few(unsaved),
        faint("Its edit tools changed what no snapshot holds, so undo cannot restore it."),
      ),
    uncommitted.length > 0 &&
      row(
        warn("commit fails"),
        `Its last commit fails ${few(uncommitted)}. The pass needs changes that it did not commit.`,
      ),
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
      row(
        warn("still open"),
        button(`${counted(open.length, "item")} of its plan`, reveal.plan, "inline"),
        faint(few(open, 2)),
      ),
    others.size > 0 &&
      row(
        warn("shared tree"),
        ...[...others.values()]
          .slice(0, NAMES)
          .map(({ name, agent, task }) =>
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
          faint(`It switched from ${switched.join(" to ")}, so the diff also shows how those branches differ.`),
        ),
    ),
  ];
  return rows.flatMap((found) => (found ? [found] : []));
}

/**
 * Lists the findings, the worst first, with their heading.
 * @type {(review: Review, reveal: Reveal) => Mark & {rows: HTMLElement[]}}
 */
export function findings(review, reveal) {
  const last = lastToClaim(review);
  const isLatest = (/** @type {Claim} */ { reply }) => reply === last?.claims.at(-1)?.reply;
  const claimed = claimRows(review, reveal, last, (claim) => isLatest(claim) && claim.backing !== "backed");
  const all = [...claimed, ...asideRows(review, reveal), ...testRows(review, reveal), ...otherRows(review, reveal)];
  // A false claim of an earlier reply may have been mended since, so it comes last.
  const earlier = review.turns.toReversed();
  const wasFalse = (/** @type {Claim} */ claim) =>
    !isLatest(claim) && (claim.backing === "contradicted" || claim.was_sent_back);
  const isBad = (/** @type {HTMLElement} */ found) => found.querySelector(".badge.bad") !== null;
  const rows = [
    ...all.filter(isBad),
    ...all.filter((found) => !isBad(found)),
    ...earlier.flatMap((turn) => claimRows(review, reveal, turn, wasFalse)),
  ];
  const tone = rows.length === 0 ? "" : all.some(isBad) ? "bad" : "warn";
  const calm = ["bad", "warn"].includes(headline(review).tone) ? "Nothing else stands out" : "Nothing stands out";
  return { text: rows.length > 0 ? `${counted(rows.length, "thing")} to look at` : calm, tone, rows };
}

/** @type {(review: Review, reveal: Reveal) => HTMLElement} */
export function concerns(review, reveal) {
  const { text, tone, rows } = findings(review, reveal);
  const found = review.turns.every(({ has_snapshots }) => has_snapshots)
    ? "The agent has not changed, skipped or deleted a test, discarded work or left a to-do open."
    : "No existing test was changed with an editing tool, and no to-do is open. Edits made in a shell are not known.";
  const none = make(
    "p",
    { className: "faint" },
    lastToClaim(review) && "The agent's last claims were backed by runs. ",
    found,
  );
  return make(
    "section",
    { className: `card concerns ${tone}` },
    make("h2", {}, text),
    ...(rows.length > 0 ? capped(rows) : [none]),
  );
}
