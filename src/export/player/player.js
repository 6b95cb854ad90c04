// A recording: its screen and timeline, with its log beside them.
import { box, make } from "./dom.js";
import { reader } from "./reader.js";
import { screen } from "./screen.js";
import { timeline } from "./timeline.js";

/**
 * The log can be read at once. The timeline comes with the film.
 * @param {import("./log.js").LogSource} source
 * @param {Promise<import("./screen.js").Film>} coming
 * @param {{start?: number, signal?: AbortSignal}} options Without a `start`, it opens on its last picture.
 */
export function player(source, coming, { start, signal }) {
  const view = screen();
  const controls = box(
    "player-controls",
    make("span", { className: "player-time player-track", role: "status" }, "Preparing the playback…"),
    view.zoom,
  );
  let isReady = false;
  const side = reader(source, {
    showChapter: (chapter) => ready.then((line) => line.showChapter(chapter)),
    showLine: (number, chapter) => ready.then((line) => line.showLine(number, chapter)),
    find(text, isInLog) {
      view.mark(text);
      // The matches in the log do not wait for the film.
      return text && (isReady || !isInLog) ? ready.then((line) => line.find(text, isInLog)) : [];
    },
  });

  const ready = coming.then((film) => {
    const line = timeline(film, view, side.setTime);
    controls.replaceChildren(...line.controls, view.zoom);
    document.addEventListener("keydown", line.press, { signal });
    line.open(start);
    isReady = true;
    return line;
  });

  /**
   * Asks for a later film of a live session, once the first has come.
   * @param {() => Promise<import("./screen.js").Film>} later
   */
  async function grow(later) {
    (await ready).grow(await later());
    await side.recount();
  }

  view.element.tabIndex = 0;
  view.element.ariaLabel = "Recording. Space plays, the arrow keys skip, and comma and full stop step by a frame.";
  return { element: box("player", box("stage", view.element, controls), side.element), view, side, grow };
}
