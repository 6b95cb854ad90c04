// What stands beside a screen: its commands, a search, and its log.
import { box, clock, make, reveal, tool } from "./dom.js";
import { log } from "./log.js";
import { roving } from "./roving.js";

/**
 * @typedef {import("./screen.js").Chapter} Chapter
 * @typedef {object} Screens What a recording's screen does as its log is read.
 * @property {(chapter: Chapter) => void} showChapter
 * @property {(chapter: Chapter | undefined, line: string) => void} showLine
 * @property {(text: string, step: number) => Promise<string | undefined>} find For what was only ever drawn, as in an editor.
 */

/** A search starts when typing has paused for this long. */
const TYPING_MS = 250;

/** Where its own text starts in the log. @param {Chapter} chapter */
const headOf = ({ lines, label }) => (lines?.start ?? 1) - label.trimEnd().split("\n").length;

/** @type {(chapter: Chapter) => import("./log.js").Heading} */
export function outcome({ exit, hides_check, failed_pipe, is_running, was_stopped }) {
  if (is_running) return { className: "running", label: "running" };
  if (was_stopped) return { className: "", label: "stopped" };
  if (exit === null) return { className: "", label: "" };
  if (failed_pipe) return { className: "failed", label: `exit ${failed_pipe.join(" | ")}` };
  const success = hides_check ? "" : "passed";
  return { className: exit === 0 ? success : "failed", label: `exit ${exit}` };
}

/**
 * @param {import("./log.js").LogSource} source
 * @param {Screens} [screens]
 */
export function reader(source, screens) {
  const lines = log(source);
  const list = make("div", { className: "player-chapters", role: "group", ariaLabel: "Commands", hidden: true });
  const stops = roving(list);
  const query = make("input", { type: "search", placeholder: "Find", ariaLabel: "Find in the log" });
  const count = make("output", { className: "player-time" });
  /** @type {Chapter[]} */
  let chapters = [];
  /** @type {{text: string, line: number, end: number, found: import("./log.js").Found} | undefined} */
  let search;
  let [end, typing] = [1, 0];

  /** @param {Chapter} chapter */
  function row(chapter) {
    const { className, label } = outcome(chapter);
    const onclick = () => {
      screens?.showChapter(chapter);
      if (chapter.lines) lines.show(headOf(chapter));
    };
    const time = make("span", { className: "player-time" }, clock(chapter.at));
    return make("button", { onclick, title: chapter.label }, time, make("code", {}, chapter.label), make("span", { className: `player-exit ${className}` }, label));
  }

  /** @param {Chapter[]} all */
  function setChapters(all) {
    const follows = list.scrollHeight - list.scrollTop - list.clientHeight < 8;
    const same = (/** @type {Chapter} */ chapter, /** @type {Chapter | undefined} */ old) => old?.at === chapter.at && old.is_running === chapter.is_running;
    const changed = all.findIndex((chapter, index) => !same(chapter, chapters[index]));
    const kept = changed < 0 ? all.length : changed;
    while (list.children.length > kept) list.lastElementChild?.remove();
    for (const chapter of all.slice(kept)) list.append(row(chapter));
    chapters = all;
    list.hidden = all.length === 0;
    if (follows && !list.contains(document.activeElement)) list.scrollTop = list.scrollHeight;
    lines.setHeadings(new Map(all.flatMap((chapter) => (chapter.lines ? [[headOf(chapter), outcome(chapter)]] : []))));
  }

  /** @type {(all: Chapter[], extent: import("./log.js").Extent) => Promise<void>} */
  function update(all, extent) {
    end = extent.end;
    setChapters(all);
    return lines.update(extent);
  }

  /** Marks the command that was running at that time. If the log `follows`, it goes there. @type {(ms: number, follows: boolean) => void} */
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

  /** Goes to the next line with the text, or the one before. @param {1 | -1} step */
  async function find(step) {
    clearTimeout(typing);
    const text = query.value;
    if (search?.text !== text) lines.mark(text);
    if (!text) return void ((count.value = ""), (search = undefined));
    if (search?.text !== text || search.end !== end) {
      const found = await source.find(text);
      if (query.value !== text) return;
      search = { text, end, found, line: search?.text === text ? search.line : 0 };
    }

    const { line: last, found } = search;
    const line = step > 0 ? (found.lines.find((line) => line > last) ?? found.lines[0]) : (found.lines.findLast((line) => line < last) ?? found.lines.at(-1));
    const gone = found.is_partial ? "; the lines that are gone were not searched" : "";
    if (line === undefined) return void (count.value = (await screens?.find(text, step)) ?? `not found${gone}`);

    search.line = line;
    const reached = found.count > found.lines.length ? ` (the first ${found.lines.length.toLocaleString()} can be visited)` : "";
    count.value = `${found.lines.indexOf(line) + 1} of ${found.count.toLocaleString()}${reached}${gone}`;
    await lines.show(line, "middle");
    screens?.showLine(chapters.findLast((chapter) => chapter.lines && headOf(chapter) <= line), lines.textOf(line));
  }

  query.onkeydown = (event) => void (event.key === "Enter" && find(event.shiftKey ? -1 : 1));
  query.oninput = () => {
    clearTimeout(typing);
    typing = window.setTimeout(() => search?.text !== query.value && find(1), TYPING_MS);
  };
  const steps = box("tools", tool("↑", "Previous match", () => find(-1)), tool("↓", "Next match", () => find(1)));
  const ends = box("tools", tool("Start", "Start of the log", () => lines.show(1)), tool("End", "End of the log", lines.showEnd));
  const element = box("reader", list, box("player-controls", query, count, steps), lines.element, box("player-controls", lines.place, ends));
  /** Goes to the command whose output starts at that line. @param {number} line */
  function show(line) {
    const chapter = chapters.find(({ lines }) => lines?.start === line);
    return lines.show(chapter ? headOf(chapter) : line);
  }
  return { element, update, setTime, show };
}
