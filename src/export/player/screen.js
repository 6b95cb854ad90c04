// Draws the frames that film.rs makes.
import { box, hasSelection, make, reveal, tool } from "./dom.js";

/**
 * @typedef {[text: string, style: number, width: number]} Span
 * @typedef {[at: number, cols: number, rows: number[]]} Frame
 * @typedef {{at: number, end: number, label: string, exit: number | null, lines: {start: number, end: number} | null,
 *   hides_check: boolean, failed_pipe: number[] | null, is_running: boolean, was_stopped: boolean}} Chapter
 * @typedef {{title: string, background: string, duration: number, opens_at: number, styles: string[],
 *   rows: Span[][], frames: Frame[], chapters: Chapter[]}} Film
 */

/** The sizes of text that zooming reaches, in pixels. */
const ZOOM = { least: 6, most: 32 };

/** A terminal screen whose text fits its place. It stands still while some of it is selected. */
export function screen() {
  const grid = box("screen-grid");
  const element = box("screen", grid);
  /** @type {string[]} */
  const drawn = [];
  /** @type {(() => void) | undefined} */
  let deferred;
  let cols = 80;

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
  return { element, zoom, draw, revealRow, cellAt };
}
