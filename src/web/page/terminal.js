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
 * @typedef {{chapters: import("./screen.js").Chapter[], extent: import("./log.js").Extent}} Contents
 */

/** The least time between two readings of the log. */
const LOG_MS = 200;

/** A function that has `refresh` run soon, and never twice at once. @type {(refresh: () => Promise<unknown>, signal: AbortSignal) => () => Promise<void>} */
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
  const [status, facts, side] = [make("span", { role: "status", className: "contents" }), box("contents"), reader(logOf(session.id))];
  const stopping = () => post("stop", { id: session.id });
  const stop = button("Stop", () => confirm(`Stop ${session.session} and every process in it?`, "Stop session", "Stopping…", stopping), "danger");
  /** @type {import("./live.js").Frame | undefined} */
  let frame;

  /** @param {Session} now */
  function describe(now) {
    sync(status, [now], state);
    sync(facts, [now], (now) => box("bar", ...about(now)));
    stop.hidden = now.ending !== null;
  }

  const readLog = paced(async () => {
    /** @type {[Contents, Session]} */
    const [{ chapters, extent }, now] = await Promise.all([get("contents", { id: session.id }), get("session", { id: session.id })]);
    describe(now);
    await side.update(chapters, extent);
  }, signal);

  const { view, send } = watch(session.id, signal, {
    drawn(now) {
      frame = now;
      keys.offer(now.running);
      readLog();
    },
    heard: (news) => keys.hear(news),
    closed() {
      keys.disconnect();
      status.replaceChildren(badge("disconnected", "bad"));
    },
  });
  const keys = keyboard(view.element, send, signal);
  passMouse(view, keys, () => frame);
  describe(session);
  withTerminals(signal, (all) => all.filter(({ id }) => id === session.id).forEach(describe));

  const heading = box("bar", back("terminals", "Terminals"), make("h1", {}, session.session), status, box("spring"), link(href(`recordings/${session.id}`), "Recording"), stop);
  const stage = box("stage", keys.desk, box("player-controls", keys.take, keys.hint, view.zoom));
  return { title: session.session, fills: true, content: [heading, facts, box("player", stage, side.element)] };
}
