// Draws the frames that film.rs makes.
import { box, hasSelection, make, reveal, tool } from "./dom.js";
import { highlight, matchesIn } from "./matches.js";

/**
 * @typedef {[text: string, style: number, width: number]} Span
 * @typedef {[at: number, cols: number, rows: number[], isFullScreen: boolean]} Frame
 * @typedef {{kind: "passed" | "failed" | "unknown" | "stopped" | "crashed", text: string}} Ending
 * @typedef {{at: number, end: number, label: string, lines: {start: number, end: number} | null,
 *   ending: Ending | null, is_running: boolean}} Chapter
 * @typedef {{title: string, background: string, duration: number, opens_at: number, styles: string[],
 *   rows: Span[][], frames: Frame[], moments: [line: number, at: number][], chapters: Chapter[]}} Film
 */

/** The sizes of text that zooming reaches, in pixels. */
const ZOOM = { least: 6, most: 32 };
/** This many columns stay in view on either side of a cursor or a match. */
const MARGIN_COLS = 3;

/** A terminal screen whose text fits its place. It stands still while some of it is selected. */
export function screen() {
  const grid = box("screen-grid");
  const element = box("screen", grid);
  /** @type {string[]} */
  const drawn = [];
  /** @type {(() => void) | undefined} */
  let deferred;
  let cols = 80;
  /** The screen highlights this text, and the match with this index apart. */
  let marked = { text: "", current: -1 };

  /** @type {(film: Film, index: number) => void} */
  function draw(film, index) {
    if (hasSelection(grid)) {
      if (!deferred) document.addEventListener("selectionchange", resume);
      deferred = () => draw(film, index);
      element.classList.add("paused");
      return;
    }

    const [, width, rows] = film.frames[index] ?? [0, 80, []];
    cols = width;
    element.style.background = film.background;
    element.style.setProperty("--cols", String(cols));
    element.style.setProperty("--rows", String(rows.length));
    while (grid.children.length > rows.length) grid.lastElementChild?.remove();
    drawn.length = grid.children.length;
    rows.forEach((row, at) => drawRow(at, film.rows[row] ?? [], film.styles));
    if (marked.text) mark(marked.text);
  }

  /** Highlights `text` from now on, and gives its matches. @type {(text: string, current?: number) => Range[]} */
  function mark(text, current = text === marked.text ? marked.current : -1) {
    marked = { text, current };
    const matches = text ? matchesIn(grid, cols, text) : [];
    highlight(matches, matches[current]);
    return matches;
  }

  /** Brings a match of the highlighted text into view. @param {number} index */
  function showMatch(index) {
    const match = mark(marked.text, index)[index];
    if (!match) return;
    const [{ left, right }, origin] = [match.getBoundingClientRect(), grid.getBoundingClientRect().left];
    reveal(element, match);
    revealAcross(left - origin, right - origin);
  }

  /** @type {(at: number, row: Span[], styles: string[]) => void} */
  function drawRow(at, row, styles) {
    const spans = row.map(([text, style, width]) => ({ text, css: `${styles[style] ?? ""};width:${width}ch` }));
    const key = JSON.stringify(spans);
    if (drawn[at] === key) return;
    drawn[at] = key;

    const line = grid.children[at] ?? grid.appendChild(make("div"));
    line.replaceChildren(
      ...spans.map(({ text, css }) => {
        const span = make("span", {}, text);
        span.style.cssText = css;
        return span;
      }),
    );
  }

  function resume() {
    if (hasSelection(grid)) return;
    document.removeEventListener("selectionchange", resume);
    element.classList.remove("paused");
    const redraw = deferred;
    deferred = undefined;
    redraw?.();
  }

  /** Drops a selection that holds the screen still, since the person has asked for something else. */
  function goOn() {
    if (hasSelection(grid)) getSelection()?.removeAllRanges();
    resume();
  }

  /**
   * Scrolls sideways to those pixels of the grid, and back to its edge if they fit there.
   * @type {(left: number, right: number) => void}
   */
  function revealAcross(left, right) {
    const margin = (MARGIN_COLS * grid.offsetWidth) / cols;
    const least = right + 2 * margin - element.clientWidth;
    element.scrollLeft = least <= 0 ? 0 : Math.min(Math.max(element.scrollLeft, least), left - margin);
  }

  /**
   * Brings a cell into view, and the window to it. Both numbers count from 0.
   * @type {(row: number, col: number | null) => void}
   */
  function revealCell(row, col) {
    if (deferred) return;
    const [across, width] = [element.scrollLeft, grid.offsetWidth / cols];
    grid.children[row]?.scrollIntoView({ block: "nearest" });
    element.scrollLeft = across;
    if (col !== null) revealAcross(col * width, (col + 1) * width);
  }

  /** Brings a row into view, or the last that has text. @param {number} [index] */
  function revealRow(index) {
    const row = grid.children[index ?? [...grid.children].findLastIndex((row) => row.textContent?.trim())];
    if (row && !deferred) reveal(element, row);
  }

  /** The column and the row under the pointer, from 1. @param {MouseEvent} event */
  function cellAt({ clientX, clientY }) {
    const { left, top, width, height } = grid.getBoundingClientRect();
    /** @type {(part: number, count: number) => number} */
    const place = (part, count) => Math.min(count, Math.max(1, Math.ceil(part * count)));
    return { col: place((clientX - left) / width, cols), row: place((clientY - top) / height, grid.children.length) };
  }

  /** @param {number} factor */
  function zoomBy(factor) {
    const size = parseFloat(getComputedStyle(grid).fontSize) * factor;
    grid.style.fontSize = `${Math.min(ZOOM.most, Math.max(ZOOM.least, size))}px`;
  }

  const zoom = box(
    "tools",
    tool("−", "Zoom out", () => zoomBy(1 / 1.2)),
    tool("Fit", "Fit", () => (grid.style.fontSize = "")),
    tool("+", "Zoom in", () => zoomBy(1.2)),
  );
  return { element, zoom, draw, goOn, mark, showMatch, revealRow, revealCell, cellAt };
}
