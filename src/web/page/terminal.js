// One live terminal: its screen and keyboard, with its log beside them.
import { href } from "./address.js";
import { get, logOf, post } from "./api.js";
import { box, make } from "./dom.js";
import { keyboard } from "./keyboard.js";
import { watch } from "./live.js";
import { settleAt } from "./menu.js";
import { passMouse } from "./mouse.js";
import { about, back, badge, button, confirm, link, state, sync } from "./parts.js";
import { withTerminals } from "./pulse.js";
import { reader } from "./reader.js";

/**
 * @typedef {import("./parts.js").Session} Session
 * @typedef {{chapters: import("./screen.js").Chapter[], extent: import("./log.js").Extent, generation: number}} Contents
 */

/** The least time between two readings of the log. */
const LOG_MS = 200;

/**
 * A function that has `refresh` run soon, and never twice at once.
 * @type {(refresh: () => Promise<unknown>, signal: AbortSignal) => () => Promise<void>}
 */
function paced(refresh, signal) {
  let [isDue, isRunning] = [false, false];
  return async () => {
    isDue = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isDue && !signal.aborted) {
        const began = Date.now();
        isDue = false;
        await refresh();
        await new Promise((done) => setTimeout(done, Math.max(LOG_MS, 2 * (Date.now() - began))));
      }
    } finally {
      isRunning = false;
    }
  };
}

/** @type {import("./parts.js").View} */
export async function terminal(id = "", signal) {
  /** @type {Session} */
  const session = await get("session", { id });
  await settleAt(session, signal);
  const [status, facts] = [make("span", { role: "status", className: "contents" }), box("contents")];
  const side = reader(logOf(session.id), { find, isLive: true });
  const stopping = () => post("stop", { id: session.id });
  const stop = button(
    "Stop",
    () => confirm(`Stop ${session.session} and every process in it?`, "Stop session", "Stopping…", stopping),
    "danger",
  );
  /** @type {import("./live.js").Frame | undefined} */
  let frame;

  /** The log holds all that the main screen shows, but nothing of a full-screen program. @param {string} text */
  function find(text) {
    const matches = view.mark(text);
    return frame?.is_full_screen ? matches.map((_, index) => () => view.showMatch(index)) : [];
  }

  /** Keeps the cursor in view while the person types. */
  function followCursor() {
    if (frame && keys.isHeld()) view.revealCell(frame.cursor_row, frame.cursor_col);
  }

  /** @param {Session} now */
  function describe(now) {
    sync(status, [now], state);
    sync(facts, [now], (now) => box("bar", ...about(now)));
    stop.hidden = now.ending !== null;
  }

  const readLog = paced(async () => {
    /** @type {[Contents, Session]} */
    const [{ chapters, extent }, now] = await Promise.all([
      get("contents", { id: session.id }),
      get("session", { id: session.id }),
    ]);
    describe(now);
    await side.update(chapters, extent);
  }, signal);

  const { view, send } = watch(session.id, signal, {
    drawn(now) {
      const hasMoved = frame?.cursor_row !== now.cursor_row || frame.cursor_col !== now.cursor_col;
      frame = now;
      if (hasMoved) followCursor();
      keys.offer(now.running);
      readLog();
    },
    heard: (news) => keys.hear(news),
    closed() {
      keys.disconnect();
      status.replaceChildren(badge("disconnected", "bad"));
    },
  });
  const keys = keyboard(session.id, view.element, send, signal, () => (view.goOn(), followCursor()));
  // A phone's keyboard and a zoom both change what is in view.
  const resizing = new ResizeObserver(followCursor);
  for (const part of [view.element, ...view.element.children]) resizing.observe(part);
  signal.addEventListener("abort", () => resizing.disconnect());
  // A screen that a selection has held still is drawn again when the selection ends.
  document.addEventListener("selectionchange", () => view.element.matches(".paused") && readLog(), {
    signal,
    capture: true,
  });
  passMouse(view, keys, () => frame);
  describe(session);
  withTerminals(signal, (all) => all.filter(({ id }) => id === session.id).forEach(describe));

  const heading = box(
    "bar",
    back("terminals", "Terminals"),
    make("h1", {}, session.session),
    status,
    box("spring"),
    link(href(`recordings/${session.id}`), "Recording"),
    stop,
  );
  const stage = box("stage", keys.desk, box("player-controls", keys.take, keys.hint, view.zoom));
  return { title: session.session, fills: true, content: [heading, facts, box("player", stage, side.element)] };
}
