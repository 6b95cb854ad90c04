// The log as scrolling text. It holds a window of lines, and moves that as it is scrolled.
import { box, hasSelection, make } from "./dom.js";

/**
 * @typedef {{first: number, lines: string[]}} Block
 * @typedef {{open: number, end: number}} Extent Lines from `open` on may still change.
 * @typedef {{count: number, lines: number[], is_partial: boolean}} Found
 * @typedef {{read: (from: number, to: number) => Promise<Block[]>, find: (text: string) => Promise<Found>}} LogSource
 * @typedef {{className: string, label: string}} Heading What a command's own line shows of its end.
 */

/** How many lines are read at a time, and how many are held. */
const STEP_LINES = 400;
const WINDOW_LINES = 4000;
/** More are read when the view is within this many pixels of the window's end. */
const NEAR_PX = 800;

/** A pattern for `text` in any case, in one group. @param {string} text */
export const patternOf = (text) => new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")})`, "iu");

/** @param {LogSource} source */
export function log(source) {
  const element = make("div", { className: "log", tabIndex: 0, role: "region", ariaLabel: "Log" });
  const place = make("output", { className: "player-time" });
  /** @type {Map<number, HTMLElement>} */
  const shown = new Map();
  /** @type {Map<number, Heading>} */
  let headings = new Map();
  /** @type {RegExp | undefined} */
  let marked;
  let extent = { open: 1, end: 1 };
  let [from, to] = [1, 1];
  /** The person has begun to scroll up since the last lines were asked for. */
  let hasTurned = false;
  let turn = Promise.resolve();

  /** Changes to the window go one after another. @param {() => Promise<void>} change */
  function inTurn(change) {
    const done = turn.then(change).then(describe);
    turn = done.catch(() => {});
    return done;
  }

  function describe() {
    const total = (extent.end - 1).toLocaleString();
    place.value =
      from <= 1 && to >= extent.end
        ? `${total} line${total === "1" ? "" : "s"}`
        : `${from.toLocaleString()}–${(to - 1).toLocaleString()} of ${total} lines`;
    element.style.setProperty("--digits", String(String(extent.end).length));
  }

  /** @type {(line: HTMLElement, text: string) => void} */
  function write(line, text) {
    const parts = marked ? text.split(marked) : [text];
    line.replaceChildren(
      ...(text ? parts.map((part, index) => (index % 2 ? make("mark", {}, part) : part)) : [make("br")]),
    );
  }

  /** @type {(line: HTMLElement, number: number) => void} */
  function decorate(line, number) {
    const heading = headings.get(number);
    line.className = heading ? `log-command ${heading.className}` : "";
    line.dataset["end"] = heading?.label ?? "";
  }

  /**
   * The elements of the lines that are new. Those that are there get their present text.
   * @type {(start: number, end: number) => Promise<HTMLElement[]>}
   */
  async function fetchLines(start, end) {
    const fresh = [];
    let next = start;
    for (const { first, lines } of [...(await source.read(start, end)), { first: end, lines: [] }]) {
      if (first > next && next < extent.open && !shown.has(next)) fresh.push(gap(next, first));
      for (const [index, text] of lines.entries()) {
        const known = shown.get(first + index);
        if (!known) fresh.push(create(first + index, text));
        else if (known.textContent !== text) write(known, text);
      }
      next = Math.max(next, first + lines.length);
    }
    return fresh;
  }

  /** @type {(number: number, text: string) => HTMLElement} */
  function create(number, text) {
    const line = make("div");
    line.dataset["number"] = String(number);
    write(line, text);
    decorate(line, number);
    shown.set(number, line);
    return line;
  }

  /** @type {(start: number, end: number) => HTMLElement} */
  function gap(start, end) {
    const why = "the recording reached its size cap or could not be written";
    const note = box("log-gap", `Lines ${start}–${end - 1} are gone: ${why}.`);
    shown.set(start, note);
    return note;
  }

  /** @type {(start: number, end: number) => void} */
  function keepOnly(start, end) {
    [from, to] = [start, end];
    for (const [number, line] of shown) {
      if (number >= from && number < to) continue;
      line.remove();
      shown.delete(number);
    }
  }

  /**
   * Does a change with the lines in view staying where they are.
   * @type {(anchor: Element | null, change: () => void) => void}
   */
  function steadily(anchor, change) {
    const top = anchor?.getBoundingClientRect().top ?? 0;
    change();
    if (anchor?.isConnected) element.scrollTop += anchor.getBoundingClientRect().top - top;
  }

  /** @param {number} line */
  async function moveTo(line) {
    const [start, end] = [Math.max(1, line - STEP_LINES), Math.min(extent.end, line + STEP_LINES)];
    shown.clear();
    element.replaceChildren(...(await fetchLines(start, end)));
    [from, to] = [start, end];
  }

  const below = () => element.scrollHeight - element.scrollTop - element.clientHeight;
  const room = () => (hasSelection(element) ? Infinity : WINDOW_LINES);

  async function extend() {
    if (element.scrollTop < NEAR_PX && from > 1) {
      const start = Math.max(1, from - STEP_LINES);
      const lines = await fetchLines(start, from);
      steadily(element.firstElementChild, () => element.prepend(...lines));
      keepOnly(start, Math.min(to, start + room()));
    } else if (below() < NEAR_PX && to < extent.end) {
      await append(Math.min(to, extent.open), Math.min(extent.end, to + STEP_LINES));
    }
  }

  /** @type {(start: number, end: number) => Promise<void>} */
  async function append(start, end) {
    const lines = await fetchLines(Math.max(start, from), end);
    steadily(element.lastElementChild, () => {
      element.append(...lines);
      keepOnly(Math.max(from, end - room()), end);
    });
  }

  /** Takes in what was printed since. At its end, and with nothing selected, it follows. @param {Extent} now */
  const update = (now) =>
    inTurn(async () => {
      const before = extent;
      const follows = to >= before.end && below() < 8 && !hasSelection(element);
      extent = now;
      hasTurned = false;
      if (follows && now.end - to > STEP_LINES) await moveTo(now.end);
      else if (follows) await append(before.open, now.end);
      else if (to >= before.open) await append(before.open, Math.min(now.end, Math.max(to, from + WINDOW_LINES)));
      if (follows && !hasTurned && !hasSelection(element)) element.scrollTop = element.scrollHeight;
      // A view that stands at the end of a full window would get no scroll event to ask for more.
      else if (!follows) await extend();
    });

  /** @type {(number: number, where?: "top" | "middle") => Promise<void>} */
  const show = (number, where = "top") =>
    inTurn(async () => {
      const wanted = Math.max(1, Math.min(number, extent.end - 1));
      if (!shown.has(wanted) || (to - wanted < 100 && to < extent.end)) await moveTo(wanted);
      const line = shown.get(wanted);
      if (!line) return;
      element.querySelector("[aria-current]")?.removeAttribute("aria-current");
      line.ariaCurrent = where === "middle" ? "true" : null;
      const target = (where === "middle" && line.querySelector("mark")) || line;
      const offset = target.getBoundingClientRect().top - element.getBoundingClientRect().top;
      element.scrollTop += offset - (where === "middle" ? element.clientHeight / 2 : 0);
    });

  const showEnd = () =>
    inTurn(async () => {
      if (to < extent.end) await moveTo(extent.end);
      element.scrollTop = element.scrollHeight;
    });

  /** Highlights `text` wherever it stands. @param {string} text */
  function mark(text) {
    marked = text ? patternOf(text) : undefined;
    for (const line of shown.values()) write(line, line.textContent ?? "");
  }

  /** @param {Map<number, Heading>} all */
  function setHeadings(all) {
    headings = all;
    for (const [number, line] of shown)
      if (line.dataset["number"] && (headings.has(number) || line.className)) decorate(line, number);
  }

  // The browser's own Home and End would stop at the ends of the window.
  element.addEventListener("keydown", (event) => {
    if (!["Home", "End"].includes(event.key) || event.shiftKey || event.altKey) return;
    event.preventDefault();
    if (event.key === "Home") show(1);
    else showEnd();
  });

  let lastTop = 0;
  element.addEventListener("wheel", ({ deltaY }) => (hasTurned ||= deltaY < 0), { passive: true });
  element.addEventListener("scroll", () => {
    hasTurned ||= element.scrollTop < lastTop && below() >= 8;
    lastTop = element.scrollTop;
    inTurn(extend);
  });
  return { element, place, update, show, showEnd, mark, setHeadings };
}
