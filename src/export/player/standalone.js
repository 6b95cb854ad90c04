// Starts the player of an exported page, from the data in that page.
import { patternOf } from "./log.js";
import { player } from "./player.js";

/** @param {Element | null} element */
const dataIn = (element) => JSON.parse(element?.textContent ?? "null");

/** @type {import("./screen.js").Film} */
const film = dataIn(document.getElementById("film"));
/** @type {import("./log.js").Extent} */
const extent = dataIn(document.getElementById("extent"));
const pieces = [...document.querySelectorAll("script[data-first]")].map((element) => ({
  first: Number(element.getAttribute("data-first")),
  /** @type {() => string} */
  text: () => dataIn(element),
}));

/** @type {import("./log.js").LogSource} */
const embedded = {
  async read(from, to) {
    const wanted = pieces.filter(({ first }, index) => first < to && (pieces[index + 1]?.first ?? Infinity) > from);
    return wanted.map(({ first, text }) => ({
      first: Math.max(first, from),
      lines: text()
        .split("\n")
        .slice(0, -1)
        .slice(Math.max(0, from - first), to - first),
    }));
  },
  async find(wanted) {
    const pattern = patternOf(wanted);
    let held = 0;
    const lines = pieces.flatMap(({ first, text }) => {
      const all = text();
      for (let at = all.indexOf("\n"); at >= 0; at = all.indexOf("\n", at + 1)) held += 1;
      return pattern.test(all)
        ? all.split("\n").flatMap((line, index) => (pattern.test(line) ? [first + index] : []))
        : [];
    });
    return { count: lines.length, lines, is_partial: held < extent.end - 1 };
  },
};

const shown = player(embedded, Promise.resolve(film), {});
document.body.append(shown.element);
await shown.side.update(film.chapters, extent);
