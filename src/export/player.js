// Draws the frames that film.rs makes. Recorded text only ever becomes text nodes.

/**
 * @typedef {[text: string, style: number, width: number]} Span
 * @typedef {[at: number, cols: number, rows: number[]]} Frame
 * @typedef {{at: number, end: number, label: string, exit: number | null}} Chapter
 * @typedef {{title: string, background: string, duration: number, styles: string[],
 *   rows: Span[][], frames: Frame[], chapters: Chapter[]}} Film
 */

/** Longer pauses are skipped. */
const IDLE_LIMIT_MS = 2000;
const SPEEDS = [1, 2, 4, 0.5];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...(Node | string | null | undefined | false)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/** A terminal screen that scales its text to the width that it is given. */
export function screen() {
  const grid = make("div", { className: "screen-grid" });
  const element = make("div", { className: "screen" }, grid);
  /** @type {string[]} */
  const drawn = [];
  /**
   * @param {Film} film
   * @param {number} index
   */
  function draw(film, index) {
    const [, cols, rows] = film.frames[index] ?? [0, 80, []];
    element.style.background = film.background;
    element.style.setProperty("--cols", String(cols));
    while (grid.children.length > rows.length) grid.lastElementChild?.remove();
    drawn.length = grid.children.length;
    rows.forEach((row, at) => {
      const spans = (film.rows[row] ?? []).map(([text, style, width]) => ({
        text,
        css: `${film.styles[style] ?? ""};width:${width}ch`,
      }));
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
    });
  }
  return { element, draw };
}

/** @param {number} ms */
function clock(ms) {
  const seconds = Math.floor(ms / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/**
 * A player with seeking, search, and the commands on its timeline.
 * @param {Film} film
 * @param {number} [start] Where it stands at first; the end, unless given.
 */
export function player(film, start = film.duration) {
  const view = screen();
  let now = 0;
  let speed = 0;
  /** @type {number | undefined} When the last step of playing was taken. */
  let stepped;

  /** @param {number} ms */
  const frameAt = (ms) => Math.max(0, film.frames.findLastIndex(([at]) => at <= ms));
  const play = make("button", { className: "player-play", onclick: toggle }, "Play");
  const time = make("output", { className: "player-time" });
  const bar = make("input", { type: "range", min: "0", max: String(film.duration), ariaLabel: "Position" });
  bar.oninput = () => seek(Number(bar.value));
  const rate = make("button", { ariaLabel: "Speed" }, "1×");
  rate.onclick = () => {
    speed = (speed + 1) % SPEEDS.length;
    rate.textContent = `${SPEEDS[speed] ?? 1}×`;
  };
  const found = make("output", { className: "player-time" });
  const query = make("input", { type: "search", placeholder: "Find on screen", ariaLabel: "Find on screen" });
  query.onkeydown = (event) => event.key === "Enter" && find(query.value.toLowerCase());

  /** @param {Chapter} chapter */
  const outcome = (chapter) => (chapter.exit === null ? "" : chapter.exit === 0 ? "passed" : "failed");
  const ticks = film.chapters.map((chapter) => {
    const tick = make("i", { className: outcome(chapter), title: chapter.label });
    tick.style.left = `${(100 * chapter.at) / Math.max(1, film.duration)}%`;
    return tick;
  });
  const chapters = film.chapters.map((chapter) =>
    make(
      "button",
      { onclick: () => seek(settled(chapter.end)) },
      make("span", { className: "player-time" }, clock(chapter.at)),
      make("code", {}, chapter.label),
      chapter.exit !== null && make("span", { className: `player-exit ${outcome(chapter)}` }, `exit ${chapter.exit}`),
    ),
  );

  /** A frame is cut a little after the output in it. @param {number} ms */
  const settled = (ms) => film.frames.find(([at]) => at >= ms && at <= ms + 50)?.[0] ?? ms;

  /** @param {number} ms */
  function seek(ms) {
    now = Math.min(Math.max(ms, 0), film.duration);
    view.draw(film, frameAt(now));
    bar.value = String(now);
    time.value = `${clock(now)} / ${clock(film.duration)}`;
    const current = film.chapters.findLastIndex((chapter) => chapter.at <= now);
    chapters.forEach((button, index) => (button.ariaCurrent = String(index === current)));
  }

  /** Goes to the next frame in which a line with the text appears. @param {string} text */
  function find(text) {
    const holds = film.rows.map((spans) => spans.map(([part]) => part).join("").toLowerCase().includes(text));
    const hits = film.frames.filter(([, , rows], index) => rows.some((row) => holds[row] && !film.frames[index - 1]?.[2].includes(row)));
    const next = hits.find(([at]) => at > now) ?? hits[0];
    found.value = next ? `${hits.indexOf(next) + 1} of ${hits.length}` : "not found";
    if (next) seek(next[0]);
  }

  function toggle() {
    stepped = stepped === undefined ? performance.now() : undefined;
    play.textContent = stepped === undefined ? "Play" : "Pause";
    if (stepped === undefined) return;
    if (now >= film.duration) seek(0);
    requestAnimationFrame(step);
  }

  function step() {
    if (stepped === undefined || !element.isConnected) return;
    const next = film.frames[frameAt(now) + 1]?.[0] ?? film.duration;
    const elapsed = performance.now() - stepped;
    stepped += elapsed;
    seek(Math.max(now + elapsed * (SPEEDS[speed] ?? 1), next - IDLE_LIMIT_MS));
    if (now < film.duration) requestAnimationFrame(step);
    else toggle();
  }

  view.element.tabIndex = 0;
  view.element.ariaLabel = "Recording. Space plays; the arrow keys step through its frames.";
  view.element.onkeydown = (event) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === " ") toggle();
    else if (direction) seek(film.frames[frameAt(now) + direction]?.[0] ?? now);
    else return;
    event.preventDefault();
  };
  const element = make(
    "div",
    { className: "player" },
    view.element,
    make("div", { className: "player-controls" }, play, make("div", { className: "player-track" }, ...ticks, bar), time, rate, query, found),
    chapters.length > 0 && make("div", { className: "player-chapters" }, ...chapters),
  );
  seek(settled(start));
  return { element, seek };
}
