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
  const controls = box("player-controls", make("span", { className: "player-time player-track", role: "status" }, "Preparing the playback…"), view.zoom);
  const side = reader(source, {
    showChapter: (chapter) => ready.then((line) => line.seek(chapter.end)),
    showLine: (chapter, text) => ready.then((line) => line.showLine(chapter, text)),
    find: (text, step) => ready.then((line) => line.find(text, step)),
  });

  const ready = coming.then((film) => {
    const line = timeline(film, (frame, ms, isPlayed) => {
      view.draw(film, frame);
      view.revealRow();
      side.setTime(ms, isPlayed);
    });
    controls.replaceChildren(...line.controls, view.zoom);
    document.addEventListener("keydown", line.press, { signal });
    line.seek(start ?? film.opens_at);
    return line;
  });

  view.element.tabIndex = 0;
  view.element.ariaLabel = "Recording. Space plays, the arrow keys skip, and comma and full stop step by a frame.";
  return { element: box("player", box("stage", view.element, controls), side.element), view, side };
}
