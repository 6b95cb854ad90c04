// What stands beside a screen: its commands, a search, and its log.
import { box, clock, make, reveal, tool } from "./dom.js";
import { log } from "./log.js";
import { roving } from "./roving.js";

/**
 * @typedef {import("./screen.js").Chapter} Chapter
 * @typedef {() => unknown} Visit A visit shows one match.
 * @typedef {{text: string, found: import("./log.js").Found, drawn: Visit[], logged: Visit[], current: Visit | undefined}} Search
 * @typedef {object} Screens The screen beside the log does these things as the log is read.
 * @property {(chapter: Chapter) => void} [showChapter]
 * @property {(line: number, chapter: Chapter | undefined) => void} [showLine]
 * @property {(text: string, isInLog: boolean) => Visit[] | Promise<Visit[]>} find This highlights the text, and gives the matches
 *   that the log lacks, as in an editor.
 * @property {boolean} [isLive] A live screen's matches come before those of the log.
 */

/** A search starts when typing has paused for this long. */
const TYPING_MS = 250;

/** Where its own text starts in the log. @param {Chapter} chapter */
const headOf = ({ lines, label }) => (lines?.start ?? 1) - label.trimEnd().split("\n").length;

/** @type {(chapter: Chapter) => import("./log.js").Heading} */
export const outcome = ({ ending, is_running }) =>
  is_running
    ? { className: "running", label: "running" }
    : { className: ending?.kind ?? "", label: ending?.text ?? "" };

/**
 * @param {import("./log.js").LogSource} source
 * @param {Screens} screens
 */
export function reader(source, screens) {
  const lines = log(source);
  const list = make("div", { className: "player-chapters", role: "group", ariaLabel: "Commands", hidden: true });
  const stops = roving(list);
  const query = make("input", { type: "search", placeholder: "Find", ariaLabel: "Find in the log" });
  const count = make("output", { className: "player-time" });
  /** @type {Chapter[]} */
  let chapters = [];
  /** @type {Search | undefined} */
  let search;
  /** This text was the last to be searched for, and its matches may still be on their way. */
  let asked = "";
  let typing = 0;

  /** @param {Chapter} chapter */
  function row(chapter) {
    const { className, label } = outcome(chapter);
    const onclick = () => {
      screens.showChapter?.(chapter);
      if (chapter.lines) lines.show(headOf(chapter));
    };
    const time = make("span", { className: "player-time" }, clock(chapter.at));
    return make(
      "button",
      { onclick, title: chapter.label },
      time,
      make("code", {}, chapter.label),
      make("span", { className: `player-exit ${className}` }, label),
    );
  }

  /** @param {Chapter[]} all */
  function setChapters(all) {
    const follows = list.scrollHeight - list.scrollTop - list.clientHeight < 8;
    const same = (/** @type {Chapter} */ chapter, /** @type {Chapter | undefined} */ old) =>
      old?.at === chapter.at && old.is_running === chapter.is_running;
    const changed = all.findIndex((chapter, index) => !same(chapter, chapters[index]));
    const kept = changed < 0 ? all.length : changed;
    while (list.children.length > kept) list.lastElementChild?.remove();
    for (const chapter of all.slice(kept)) list.append(row(chapter));
    chapters = all;
    list.hidden = all.length === 0;
    if (follows && list.lastElementChild && !list.contains(document.activeElement)) {
      list.scrollTop = list.scrollHeight;
      stops.prefer(list.querySelector("[aria-current]") ?? list.lastElementChild);
    }
    lines.setHeadings(new Map(all.flatMap((chapter) => (chapter.lines ? [[headOf(chapter), outcome(chapter)]] : []))));
  }

  /** @type {(all: Chapter[], extent: import("./log.js").Extent) => Promise<void>} */
  async function update(all, extent) {
    setChapters(all);
    await lines.update(extent);
    await recount();
  }

  /**
   * Marks the command that was running at that time. If the log `follows`, it goes there.
   * @type {(ms: number, follows: boolean) => void}
   */
  function setTime(ms, follows) {
    const index = chapters.findLastIndex((chapter) => chapter.at <= ms);
    const [chapter, current] = [chapters[index], list.children[index]];
    if (current?.ariaCurrent) return;
    if (follows && chapter?.lines) lines.show(headOf(chapter));
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    if (!current) return;
    current.ariaCurrent = "true";
    stops.prefer(current);
    reveal(list, current);
  }

  /** @param {number} line */
  async function showMatch(line) {
    await lines.show(line, "middle");
    screens.showLine?.(
      line,
      chapters.findLast((chapter) => chapter.lines && headOf(chapter) <= line),
    );
  }

  /**
   * Looks the text up, and keeps the place among its matches. Gives nothing if another text is wanted by then.
   * @param {string} text
   */
  async function lookUp(text) {
    const found = text ? await source.find(text) : { count: 0, lines: [], is_partial: false };
    if (asked !== text) return;
    const drawn = await screens.find(text, found.count > 0);
    if (asked !== text) return;
    const logged = found.lines.map((line) => () => showMatch(line));
    const old = search?.text === text ? search : undefined;
    const current = old?.current && (drawn[old.drawn.indexOf(old.current)] ?? logged[old.logged.indexOf(old.current)]);
    return (search = { text, found, drawn, logged, current });
  }

  /** @param {Search} search */
  const visitsOf = ({ drawn, logged }) => (screens.isLive ? [...drawn, ...logged] : [...logged, ...drawn]);

  /** @param {Search} search */
  function showCount(search) {
    const { text, found, drawn, current } = search;
    const total = found.count + drawn.length;
    const place = current
      ? `${visitsOf(search).indexOf(current) + 1} of ${total.toLocaleString()}`
      : `${total.toLocaleString()} found`;
    const where = (current ? drawn.includes(current) : found.count === 0) ? " on screen" : "";
    const reached =
      found.count > found.lines.length ? ` (the first ${found.lines.length.toLocaleString()} can be visited)` : "";
    const gone = found.is_partial ? "; the lines that are gone were not searched" : "";
    const label = text && (total > 0 ? `${place}${where}${reached}${gone}` : `not found${gone}`);
    // A screen reader would read out the same count again.
    if (count.value !== label) count.value = label;
  }

  /** Counts the matches again after the log or the screen has changed, and moves neither. */
  async function recount() {
    const now = asked && (await lookUp(asked));
    if (now) showCount(now);
  }

  /** Goes to the next match in the log or on the screen, or to the one before. @param {1 | -1} step */
  async function find(step) {
    clearTimeout(typing);
    if (asked !== query.value) lines.mark((asked = query.value));
    const now = search?.text === asked ? search : await lookUp(asked);
    if (!now) return;

    const visits = visitsOf(now);
    const at = now.current ? visits.indexOf(now.current) + step : Math.min(step, 0);
    now.current = visits.at(at < visits.length ? at : 0);
    showCount(now);
    await now.current?.();
  }

  query.onkeydown = (event) => void (event.key === "Enter" && find(event.shiftKey ? -1 : 1));
  query.oninput = () => {
    clearTimeout(typing);
    typing = window.setTimeout(() => asked !== query.value && find(1), TYPING_MS);
  };
  const steps = box(
    "tools",
    tool("↑", "Previous match", () => find(-1)),
    tool("↓", "Next match", () => find(1)),
  );
  const ends = box(
    "tools",
    tool("Start", "Start of the log", () => lines.show(1)),
    tool("End", "End of the log", lines.showEnd),
  );
  const element = box(
    "reader",
    list,
    box("player-controls", query, count, steps),
    lines.element,
    box("player-controls", lines.place, ends),
  );
  /** Goes to the command whose output starts at that line. @param {number} line */
  function show(line) {
    const chapter = chapters.find(({ lines }) => lines?.start === line);
    return lines.show(chapter ? headOf(chapter) : line);
  }
  return { element, update, recount, setTime, show };
}
