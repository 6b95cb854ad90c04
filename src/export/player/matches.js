// Finds and highlights text on a screen, without changing its elements.
import { patternOf } from "./log.js";

/**
 * Gives the places where the rows of `grid` show `text`. A row that is full runs on into the next.
 * @type {(grid: HTMLElement, cols: number, text: string) => Range[]}
 */
export function matchesIn(grid, cols, text) {
  /** @type {{node: Node, start: number}[]} */
  const pieces = [];
  let whole = "";
  for (const row of grid.children) {
    const spans = [...row.querySelectorAll("span")];
    for (const { firstChild: node } of spans) {
      if (node) pieces.push({ node, start: whole.length });
      whole += node?.textContent ?? "";
    }
    if (spans.reduce((width, span) => width + parseInt(span.style.width), 0) < cols) whole += "\n";
  }

  return [...whole.matchAll(new RegExp(patternOf(text), "giu"))].map(({ index, 0: { length } }) => {
    const [first, last] = [index, index + length - 1].map((at) => pieces.findLast(({ start }) => start <= at));
    const range = new Range();
    if (first) range.setStart(first.node, index - first.start);
    if (last) range.setEnd(last.node, index + length - last.start);
    return range;
  });
}

/** Colours the matches, and the current one apart. @type {(matches: Range[], current: Range | undefined) => void} */
export function highlight(matches, current) {
  CSS.highlights.set("match", new Highlight(...matches.filter((match) => match !== current)));
  CSS.highlights.set("current-match", new Highlight(...(current ? [current] : [])));
}
