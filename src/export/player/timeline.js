// Playing and seeking in a film.
import { box, clock, make } from "./dom.js";
import { patternOf } from "./log.js";
import { outcome } from "./reader.js";

/** Longer pauses are skipped. */
const IDLE_LIMIT_MS = 2000;
const SPEEDS = [1, 2, 4, 0.5];
/** An arrow key goes a twentieth of the way, and at most this far. */
const LONGEST_STEP_MS = 5000;

/**
 * @param {import("./screen.js").Film} film
 * @param {ReturnType<typeof import("./screen.js").screen>} view
 * @param {(ms: number, isPlayed: boolean) => void} moved It `isPlayed` unless the log, the address or new output has led there.
 */
export function timeline(film, view, moved) {
  let times = film.frames.map(([at]) => at);
  let [now, speed] = [0, 0];
  /** The picture goes on to the new end when the film grows. */
  let follows = false;
  /** @type {number | undefined} When the last step of playing was taken. */
  let stepped;

  const play = make("button", { className: "player-play", onclick: toggle }, "Play");
  const time = make("output", { className: "player-time" });
  const bar = make("input", { type: "range", min: "0", ariaLabel: "Position", oninput: () => jump(Number(bar.value)) });
  const rate = make("button", { className: "tool", ariaLabel: "Speed" }, "1×");
  rate.onclick = () => {
    speed = (speed + 1) % SPEEDS.length;
    rate.textContent = `${SPEEDS[speed] ?? 1}×`;
  };
  const track = box("player-track", bar);

  function drawTrack() {
    bar.max = String(film.duration);
    track.querySelectorAll("i").forEach((tick) => tick.remove());
    for (const chapter of film.chapters) {
      const tick = track.appendChild(make("i", { className: outcome(chapter).className, title: chapter.label }));
      tick.style.left = `${(100 * chapter.at) / Math.max(1, film.duration)}%`;
    }
  }

  /** @param {number} ms */
  const frameAt = (ms) =>
    Math.max(
      0,
      times.findLastIndex((at) => at <= ms),
    );
  /** A frame is cut a little after the output in it. @param {number} ms */
  const settled = (ms) => times.find((at) => at >= ms && at <= ms + 50) ?? ms;

  function showTime() {
    bar.value = String(now);
    time.value = `${clock(now)} / ${clock(film.duration)}`;
  }

  /** @param {number} ms */
  function seek(ms, isPlayed = true) {
    now = Math.min(Math.max(ms, 0), film.duration);
    showTime();
    view.draw(film, frameAt(now));
    view.revealRow();
    if (isPlayed) follows = now >= film.opens_at;
    moved(now, isPlayed);
  }

  /** Seeks because the person has asked, which outweighs a selection on the screen. @param {number} ms */
  function jump(ms, isPlayed = true) {
    view.goOn();
    follows = false;
    seek(ms, isPlayed);
  }

  /** Starts at that time, or else on the last picture. @param {number} [ms] */
  function open(ms) {
    drawTrack();
    follows = ms === undefined;
    seek(settled(ms ?? film.opens_at), false);
  }

  /** Takes a later film of the same session. @param {import("./screen.js").Film} longer */
  function grow(longer) {
    [film, times] = [longer, longer.frames.map(([at]) => at)];
    drawTrack();
    if (follows) seek(film.opens_at, false);
    else showTime();
  }

  /** Goes at least that far, and at least to another frame. @type {(direction: 1 | -1, ms: number) => void} */
  function skip(direction, ms) {
    const beside = times[frameAt(now) + direction] ?? (direction > 0 ? film.duration : 0);
    jump(direction > 0 ? Math.max(beside, now + ms) : Math.min(beside, now - ms));
  }

  /**
   * Gives a visit for each time that a row with the text comes on screen.
   * @type {(text: string, isInLog: boolean) => (() => void)[]}
   */
  function find(text, isInLog) {
    const pattern = patternOf(text);
    const holds = film.rows.map((_, row) => pattern.test(textOfRow(row)));
    // A row that only the cursor or a colour has changed is not new.
    const texts = film.frames.map(([, , rows]) => rows.filter((row) => holds[row]).map(textOfRow));
    const isNew = (/** @type {number} */ index) => texts[index]?.some((row) => !texts[index - 1]?.includes(row));
    const hits = film.frames.filter(([, , , isFullScreen], index) => (isFullScreen || !isInLog) && isNew(index));
    return hits.map(
      ([at]) =>
        () => (jump(at, !isInLog), view.showMatch(0)),
    );
  }

  /** @param {number} row */
  const textOfRow = (row) =>
    (film.rows[row] ?? [])
      .map(([part]) => part)
      .join("")
      .trimEnd();

  /**
   * Goes to the moment of a line of the log.
   * @type {(line: number, chapter: import("./screen.js").Chapter | undefined) => void}
   */
  function showLine(line, chapter) {
    const at = film.moments.findLast(([first]) => first <= line)?.[1] ?? film.duration;
    // Another version's emulator may have counted the lines of an old recording differently, but their command is certain.
    const isOutput = chapter?.lines && line >= chapter.lines.start && line < chapter.lines.end;
    jump(isOutput ? Math.min(Math.max(at, chapter.at), settled(chapter.end)) : at, false);
  }

  function toggle() {
    stepped = stepped === undefined ? performance.now() : undefined;
    play.textContent = stepped === undefined ? "Play" : "Pause";
    if (stepped === undefined) return;
    jump(now >= film.opens_at ? 0 : now);
    requestAnimationFrame(advance);
  }

  function advance() {
    if (stepped === undefined || !play.isConnected) return;
    const next = times[frameAt(now) + 1] ?? film.duration;
    const elapsed = performance.now() - stepped;
    stepped += elapsed;
    seek(Math.min(film.opens_at, Math.max(now + elapsed * (SPEEDS[speed] ?? 1), next - IDLE_LIMIT_MS)));
    if (now < film.opens_at) requestAnimationFrame(advance);
    else toggle();
  }

  /** Anywhere on the page, unless a field or a control has its own use for the key. @param {KeyboardEvent} event */
  function press(event) {
    const step = Math.min(LONGEST_STEP_MS, film.duration / 20);
    /** @type {Record<string, () => void>} */
    const actions = {
      " ": toggle,
      ArrowLeft: () => skip(-1, step),
      ArrowRight: () => skip(1, step),
      ",": () => skip(-1, 0),
      ".": () => skip(1, 0),
    };
    const own = `input:not([type=range]), textarea, select, dialog${event.key === " " ? ", summary, button:not(.player-chapters *)" : ""}`;
    const action = actions[event.key];
    if (
      !action ||
      event.defaultPrevented ||
      event.ctrlKey ||
      event.altKey ||
      event.metaKey ||
      (event.target instanceof Element && event.target.closest(own))
    )
      return;
    event.preventDefault();
    action();
  }

  /** @param {import("./screen.js").Chapter} chapter */
  const showChapter = ({ end, is_running }) => (is_running ? (view.goOn(), open()) : jump(settled(end), false));

  return { controls: [play, track, time, rate], open, grow, find, showChapter, showLine, press };
}
