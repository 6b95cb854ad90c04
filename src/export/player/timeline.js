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
 * @param {(frame: number, ms: number, isPlayed: boolean) => void} show `isPlayed` unless the log or the address has led there.
 */
export function timeline(film, show) {
  const times = film.frames.map(([at]) => at);
  let [now, speed] = [0, 0];
  /** @type {number | undefined} When the last step of playing was taken. */
  let stepped;

  const play = make("button", { className: "player-play", onclick: toggle }, "Play");
  const time = make("output", { className: "player-time" });
  const bar = make("input", { type: "range", min: "0", max: String(film.duration), ariaLabel: "Position", oninput: () => seek(Number(bar.value)) });
  const rate = make("button", { className: "tool", ariaLabel: "Speed" }, "1×");
  rate.onclick = () => {
    speed = (speed + 1) % SPEEDS.length;
    rate.textContent = `${SPEEDS[speed] ?? 1}×`;
  };
  const track = box("player-track", bar);
  for (const chapter of film.chapters) {
    const tick = track.appendChild(make("i", { className: outcome(chapter).className, title: chapter.label }));
    tick.style.left = `${(100 * chapter.at) / Math.max(1, film.duration)}%`;
  }

  /** @param {number} ms */
  const frameAt = (ms) => Math.max(0, times.findLastIndex((at) => at <= ms));
  /** A frame is cut a little after the output in it. @param {number} ms */
  const settled = (ms) => times.find((at) => at >= ms && at <= ms + 50) ?? ms;

  /** @param {number} ms */
  function seek(ms, isPlayed = true) {
    now = Math.min(Math.max(ms, 0), film.duration);
    bar.value = String(now);
    time.value = `${clock(now)} / ${clock(film.duration)}`;
    show(frameAt(now), now, isPlayed);
  }

  /** Goes at least that far, and at least to another frame. @type {(direction: 1 | -1, ms: number) => void} */
  function skip(direction, ms) {
    const beside = times[frameAt(now) + direction] ?? (direction > 0 ? film.duration : 0);
    seek(direction > 0 ? Math.max(beside, now + ms) : Math.min(beside, now - ms));
  }

  /** The times at which a row with the text comes on screen. @param {string} text */
  function appearances(text) {
    const pattern = patternOf(text);
    const holds = film.rows.map((spans) => pattern.test(spans.map(([part]) => part).join("")));
    const hits = film.frames.filter(([, , rows], index) => rows.some((row) => holds[row] && !film.frames[index - 1]?.[2].includes(row)));
    return hits.map(([at]) => at);
  }

  /** @type {(text: string, step: number) => string | undefined} */
  function find(text, step) {
    const hits = appearances(text);
    const next = step > 0 ? (hits.find((at) => at > now) ?? hits[0]) : (hits.findLast((at) => at < now) ?? hits.at(-1));
    if (next === undefined) return undefined;
    seek(next);
    return `${hits.indexOf(next) + 1} of ${hits.length} on screen`;
  }

  /** Goes to where a line of the log came on screen, or else to the end of its command. @type {import("./reader.js").Screens["showLine"]} */
  function showLine(chapter, line) {
    const [start, end] = chapter ? [chapter.at, settled(chapter.end)] : [0, film.duration];
    seek(appearances(line.trim().slice(0, 40)).find((at) => at >= start && at <= end) ?? end, false);
  }

  function toggle() {
    stepped = stepped === undefined ? performance.now() : undefined;
    play.textContent = stepped === undefined ? "Play" : "Pause";
    if (stepped === undefined) return;
    if (now >= film.opens_at) seek(0);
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
    const actions = { " ": toggle, ArrowLeft: () => skip(-1, step), ArrowRight: () => skip(1, step), ",": () => skip(-1, 0), ".": () => skip(1, 0) };
    const own = `input:not([type=range]), textarea, select, dialog${event.key === " " ? ", summary, button:not(.player-chapters *)" : ""}`;
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.altKey || event.metaKey || (event.target instanceof Element && event.target.closest(own))) return;
    event.preventDefault();
    action();
  }

  return { controls: [play, track, time, rate], seek: (/** @type {number} */ ms) => seek(settled(ms), false), find, showLine, press };
}
