// The line on a conversation's card that sums up its review. Reviews are read for the cards in sight, one at a time.
import { held, here } from "./address.js";
import { get } from "./api.js";
import { findings } from "./concerns.js";
import { size } from "./diff.js";
import { box, make } from "./dom.js";
import { badge, counted, faint, messageOf, sync } from "./parts.js";
import { onChange } from "./pulse.js";
import { headline, silence } from "./verdict.js";

/**
 * @typedef {ReturnType<typeof inBrief> | {problem: string}} Outcome
 * @typedef {{outcome: Outcome, revision: string, readAt: number}} Known
 */

/** A review is read again after this long if its conversation goes on. */
const BUSY_MS = 3000;
/** A later run or an undo can change the review of a conversation that has ended. */
const QUIET_MS = 60_000;
const LOOK_MS = 1000;
const SCROLL_MS = 100;

/** Makes the empty line of a card. It has its full height at once. @param {import("./events.js").Conversation} about */
export function outcomeLine({ name, revision }) {
  const line = box("outcome");
  Object.assign(line.dataset, { name, revision });
  return line;
}

/** @param {Outcome | null} outcome */
function render(outcome) {
  if (!outcome) return box("", faint("Reading its review…"));
  if ("problem" in outcome) return box("", make("span", { className: "faint clip" }, `No review: ${outcome.problem}`));
  const { headline: lead, found, files, state } = outcome;
  return box(
    "",
    make("strong", { className: `clip ${lead.tone}`, title: lead.text }, lead.text),
    state && badge(state, "accent"),
    found && badge(found.text, found.tone),
    files.length > 0 && make("span", { className: "faint" }, `${counted(files.length, "file")} `, size(files)),
  );
}

/** Takes the headings of a review, so that both views say the same. @param {import("./review.js").Review} review */
function inBrief(review) {
  const { text, tone } = findings(review, { file() {}, turn() {}, plan() {} });
  const state = review.turns.some(({ is_running }) => is_running) && (silence(review) ?? "running");
  return { headline: headline(review), found: tone ? { text, tone } : null, files: review.files, state };
}

/** @type {(id: string) => Promise<Outcome>} */
async function read(id) {
  try {
    return inBrief(await get("review", { id }));
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/** @param {HTMLElement} line */
function isInSight(line) {
  const { top, bottom } = line.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/**
 * Keeps the outcome lines in `list` filled. Back shows what was known at once, and then reads those in sight again.
 * @type {(list: HTMLElement, signal: AbortSignal) => () => void} The result is to be called when the list has been drawn.
 */
export function outcomes(list, signal) {
  const openedAt = Date.now();
  let [isReading, scrolling] = [false, 0];
  const lines = () => [...list.querySelectorAll(".outcome")].filter((line) => line instanceof HTMLElement);
  /** @param {HTMLElement} line */
  const keyOf = (line) => JSON.stringify(["outcome", here().project, line.dataset["name"]]);

  function paint() {
    const known = held();
    for (const line of lines()) sync(line, [known.get(keyOf(line))?.outcome ?? null], render);
  }

  /** Gives the line in sight that has waited longest for its review, if any is due. */
  function next() {
    const all = held();
    const due = lines()
      .filter(isInSight)
      .map((line) => {
        /** @type {Known | undefined} */
        const known = all.get(keyOf(line));
        if (!known || known.readAt < openedAt) return { line, at: known?.readAt ?? 0 };
        const { outcome, revision, readAt } = known;
        const goesOn = revision !== line.dataset["revision"] || "problem" in outcome || outcome.state === "running";
        return { line, at: readAt + (goesOn ? BUSY_MS : QUIET_MS) };
      });
    return due.filter(({ at }) => at <= Date.now()).sort((one, other) => one.at - other.at)[0]?.line;
  }

  async function look() {
    if (isReading || signal.aborted) return;
    isReading = true;
    for (let line = next(); line; line = next()) {
      const [key, { name = "", revision }] = [keyOf(line), line.dataset];
      const outcome = await read(name);
      if (signal.aborted) return;
      held().set(key, { outcome, revision, readAt: Date.now() });
      paint();
    }
    isReading = false;
  }

  function onScroll() {
    clearTimeout(scrolling);
    scrolling = window.setTimeout(look, SCROLL_MS);
  }
  addEventListener("scroll", onScroll, { signal });
  onChange(signal, look, LOOK_MS);
  return () => {
    paint();
    onScroll();
  };
}
