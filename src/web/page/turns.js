// The panels of a review: a diff with what marks its files, the turns with their runs and claims, and the plan.
import { href } from "./address.js";
import { get } from "./api.js";
import { diff } from "./diff.js";
import { box, make } from "./dom.js";
import { marked, plain } from "./markdown.js";
import { badge, button, counted, date, faint, few, link, messageOf, sync, timeOfDay } from "./parts.js";
import {
  BACKINGS,
  SECRET,
  WEAKENINGS,
  capped,
  changedSince,
  failures,
  placeOf,
  row,
  runLine,
  silence,
} from "./verdict.js";

/**
 * @typedef {import("./review.js").Review} Review
 * @typedef {import("./review.js").Turn} Turn
 * @typedef {import("./review.js").Changes} Changes
 */

const VERDICTS = { passed: "good", failed: "bad", unknown: "" };
/** @type {Record<string, string>} */
const PROGRESS = { done: "good", in_progress: "accent", blocked: "bad", pending: "warn" };
/** A longer prompt or reply starts cut short. */
const SHORT_LINES = 8;
const SHORT_CHARACTERS = 900;

/**
 * Says where the diff of some turns falls short of their snapshots.
 * @type {(turns: Turn[], days: number) => string[]}
 */
function caveats(turns, days) {
  const unseen = turns.filter(({ has_snapshots }) => !has_snapshots).length;
  const which =
    unseen === turns.length ? "There are no snapshots" : `${counted(unseen, "turn has", "turns have")} no snapshots`;
  const why = `the work was imported, cut short or is over ${counted(days, "day")} old`;
  const outside = [...new Set(turns.flatMap(({ outside }) => outside))];
  return [
    unseen > 0 && `${which}: ${why}. The diff shows only edits made with the agent's editing tools.`,
    turns.some((turn) => turn.is_open_ended && turn.file_count > 0) &&
      "An interrupted turn is taken to last until termkeep next saw the working tree, so it may hold others' edits.",
    outside.length > 0 && `Also edited, outside the working tree: ${few(outside)}`,
  ].flatMap((note) => (note ? [note] : []));
}

/**
 * Makes the diff of one turn or of work that was put aside, or else of the whole conversation.
 * @type {(id: string, turn: string | null, aside?: string) => {element: HTMLElement, reveal: (key: string) => void,
 *   show: (changes: Changes, turns: Turn[], days: number) => void}}
 */
export function changes(id, turn, aside) {
  const files = diff((key, context) => get("review/lines", { id, turn, aside, key, context }));
  const notes = box("notes");
  const folds = box(
    "folds",
    button("Fold all", () => files.unfold(false), "inline"),
    button("Unfold all", () => files.unfold(true), "inline"),
  );
  return {
    element: box("changes", box("above", notes, folds), files.element),
    reveal: files.reveal,
    show({ files: changed, mixed, weakened, secrets }, turns, days) {
      const marks = (/** @type {import("./diff.js").FileDiff} */ { key, old_mode, new_mode }) => [
        ...(!old_mode && !new_mode && turns.some(({ has_snapshots }) => has_snapshots)
          ? [{ text: "from edit tools", tone: "" }]
          : []),
        ...weakened.filter((found) => found.key === key).map(({ how }) => WEAKENINGS[how]),
        ...(secrets.includes(key) ? [SECRET] : []),
        ...(mixed.includes(key) ? [{ text: "also edited by others", tone: "warn" }] : []),
      ];
      const none = turns.every(({ has_snapshots }) => has_snapshots)
        ? "It left no change in the working tree."
        : "No edit tool has changed a file.";
      const said = [...(changed.length === 0 ? [none] : []), ...caveats(turns, days)];
      sync(notes, said, (note) => make("p", { className: "faint" }, note));
      folds.hidden = changed.length < 4;
      files.show(changed.map((file) => ({ ...file, marks: marks(file) })));
    },
  };
}

/** Makes the diffs of the work that lies on other branches and in stashes. @param {string} id */
export function asides(id) {
  const element = box("stack");
  /** @type {Map<string, ReturnType<typeof changes>>} */
  const diffs = new Map();
  /** @param {import("./review.js").Aside[]} all */
  function show(all) {
    for (const aside of all) {
      const own = diffs.get(aside.id) ?? changes(id, null, aside.id);
      diffs.set(aside.id, own);
      own.show(aside, [], 0);
    }
    const parts = all.map((aside) => ({ id: aside.id, title: `Work ${placeOf(aside)}`, titles: aside.titles }));
    sync(element, parts, ({ id, title, titles }) =>
      box("stack", make("h4", {}, title), faint(few(titles, 10)), diffs.get(id)?.element),
    );
  }
  /** @type {(aside: string, key: string) => void} */
  const reveal = (aside, key) => diffs.get(aside)?.reveal(key);
  return { element, show, reveal };
}

/** A short prompt stands whole in its turn's heading. @param {string | null} prompt */
const isShort = (prompt) => !prompt || (prompt.length < 160 && !prompt.includes("\n"));

/** Shows a text whose end is a click away. @param {string} text */
function prose(text) {
  const isLong = text.length > SHORT_CHARACTERS || text.split("\n").length > SHORT_LINES;
  const element = make("p", { className: isLong ? "prose short" : "prose" }, ...marked(text));
  const more = button("Show all", () => (element.classList.remove("short"), more.remove()), "inline");
  return [element, isLong && more];
}

/**
 * A sentence that makes several claims stands once, with each of them.
 * @param {import("./review.js").Claim[]} claims
 */
function claimRows(claims) {
  return claims.map(({ sentence, topic, backing, runs, reply, was_sent_back }, index) => {
    const isShared = claims.filter((other) => other.sentence === sentence && other.reply === reply).length > 1;
    const before = claims[index - 1];
    const said = (before?.sentence !== sentence || before.reply !== reply) && `“${plain(sentence)}” `;
    const evidence = runs.flatMap((run) => [
      runLine(run, run.verdict),
      failures(run.failing),
      changedSince(run.changed),
    ]);
    return row(
      BACKINGS[backing],
      box("run", said, isShared && faint(`(${topic === "unsaid" ? "all checks" : topic})`)),
      was_sent_back && faint("termkeep sent this reply back."),
      ...evidence,
    );
  });
}

/** @param {Turn & {quiet: string | null}} turn */
function summary({ quiet, at, prompt, runs, claims, file_count, is_running, is_taken_back, cut_off }) {
  const last = runs.findLast(({ verdict }) => verdict !== "unknown");
  const worst = Object.entries(BACKINGS).find(([name]) => claims.some(({ backing }) => backing === name))?.[1];
  const marks = [
    is_running && badge(quiet ?? "running", "accent"),
    is_taken_back && badge("taken back"),
    cut_off && badge("cut off", "warn"),
    last && badge(`last run ${last.verdict}`, VERDICTS[last.verdict]),
    worst && badge(`claim: ${worst.text}`, worst.tone),
  ];
  const time = make("time", { className: "faint", title: date(at) }, timeOfDay(at));
  const asked = make(
    "span",
    { className: isShort(prompt) ? "clip asked" : "clip asked long" },
    prompt ?? "Without a prompt",
  );
  return box("contents", time, asked, ...marks, file_count > 0 && faint(counted(file_count, "file")));
}

/** Gives the parts of a turn's story, each as the data that it is drawn from. @param {Turn} turn */
function sections({ prompt, reply, reply_trace, cut_off, claims, runs }) {
  return [
    ...(isShort(prompt) ? [] : [{ prompt }]),
    ...(reply || cut_off ? [{ reply, reply_trace, cut_off }] : []),
    ...(claims.length + runs.length > 0 ? [{ claims, runs }] : []),
  ];
}

/** @param {Partial<Turn>} part */
function section({ prompt, reply, reply_trace, cut_off, claims = [], runs = [] }) {
  const title = (/** @type {string} */ text) => make("h4", {}, text);
  if (prompt) return box("asked", title("Prompt"), ...prose(prompt));
  if (reply || cut_off) {
    const whole = reply_trace && reply?.endsWith("…") && link(href(`memory/${reply_trace}`), "In full");
    return box(
      "replied",
      title("Reply"),
      ...(reply ? prose(reply) : []),
      whole,
      cut_off && make("p", { className: "warning" }, `Cut off: ${cut_off}`),
    );
  }
  const ran = runs
    .toReversed()
    .map((run) => row({ text: run.verdict, tone: VERDICTS[run.verdict] }, runLine(run), failures(run.failing)));
  return box(
    "evidence",
    claims.length > 0 && title("Claims"),
    ...claimRows(claims),
    runs.length > 0 && title("Runs, the latest first"),
    ...capped(ran, 4),
  );
}

/**
 * A turn is drawn, and its diff is fetched, once it is open.
 * @type {(id: string, first: Turn) => {element: HTMLDetailsElement, show: (turn: Turn, review: Review) => void}}
 */
function turnCard(id, first) {
  const [head, story, status, own] = [make("summary"), box("story"), box("error"), changes(id, first.id)];
  const element = make("details", { className: "card turn-card" }, head, story, status, own.element);
  let [turn, days, version, fetched] = [first, 0, "", ""];

  async function fill() {
    if (!element.open) return;
    sync(story, sections(turn), section);
    if (fetched === version) return;
    const wanted = (fetched = version);
    try {
      /** @type {Changes} */
      const found =
        turn.file_count > 0
          ? await get("review/turn", { id, turn: turn.id })
          : { files: [], mixed: [], weakened: [], secrets: [] };
      if (wanted === fetched) own.show(found, [turn], days);
      status.textContent = "";
    } catch (error) {
      [fetched, status.textContent] = ["", messageOf(error)];
    }
  }
  element.addEventListener("toggle", fill);
  return {
    element,
    show(next, review) {
      const isLast = next === review.turns.at(-1);
      [turn, days] = [next, review.snapshot_days];
      version = JSON.stringify([next.ended_at, next.file_count, next.has_snapshots, isLast && review.files]);
      sync(head, [{ ...next, quiet: isLast ? silence(review) : null }], summary);
      fill();
    },
  };
}

/** Makes the list of turns, in their order. The last one starts open. @param {string} id */
export function turns(id) {
  const element = box("stack");
  /** @type {Map<string, ReturnType<typeof turnCard>>} */
  const cards = new Map();
  const number = (/** @type {string} */ trace) => Number(trace.split(":")[1]);

  /** @param {Review} review */
  function show(review) {
    for (const turn of review.turns) {
      const card = cards.get(turn.id) ?? turnCard(id, turn);
      if (!cards.has(turn.id)) card.element.open = turn === review.turns.at(-1);
      cards.set(turn.id, card);
      card.show(turn, review);
    }
    sync(
      element,
      review.turns.map((turn) => turn.id),
      (turn) => cards.get(turn)?.element ?? box(""),
    );
  }

  /** Opens the turn that holds a trace, and scrolls to it. @param {string} trace */
  function reveal(trace) {
    const card = (cards.get(trace) ?? [...cards].findLast(([first]) => number(first) <= number(trace))?.[1])?.element;
    if (!card) return;
    card.open = true;
    card.scrollIntoView();
    card.querySelector("summary")?.focus({ preventScroll: true });
  }
  return { element, show, reveal };
}

/** @param {import("./review.js").Plan} plan */
export function plan({ title, text, todos }) {
  const items = todos.map(({ text, progress }) =>
    row({ text: progress.replace("_", " "), tone: PROGRESS[progress] ?? "" }, text),
  );
  const list = items.length > 0 && box("card", make("h3", {}, "To-dos, as the agent marked them"), ...items);
  return box(
    "stack",
    list,
    title &&
      box(
        "card",
        make("h3", {}, `Approved plan: ${title}`),
        text && make("p", { className: "prose" }, ...marked(text)),
      ),
  );
}
