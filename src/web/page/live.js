// The connection to a live session, and its screen.
import { url } from "./api.js";
import { screen } from "./screen.js";

/**
 * @typedef {{film: import("./screen.js").Film, running: boolean, command: string | null, cursor_row: number,
 *   cursor_col: number | null, wants_mouse: boolean, is_full_screen: boolean}} Frame
 * @typedef {"asked" | "withheld" | "passed" | null} Secret This says how far the person has got at a prompt for a secret.
 * @typedef {{held: number, secret: Secret} | {secret: Secret} | {released: number, why: string | null} | {error: string}} News
 * @typedef {{drawn?: (frame: Frame) => void, heard?: (news: News) => void, closed?: () => void}} Listener
 */

/** @type {(id: string, signal: AbortSignal, listener?: Listener) => {view: ReturnType<typeof screen>, send: (order: unknown) => void}} */
export function watch(id, signal, listener = {}) {
  const view = screen();
  const socket = new WebSocket(`ws://${location.host}${url("live", { session: id, paced: "true" })}`);
  const send = (/** @type {unknown} */ order) =>
    void (socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(order)));
  let cursorRow = -1;

  /** The next frame is sent only after this one is on screen, so the page is never behind. @param {Frame} frame */
  function draw(frame) {
    view.draw(frame.film, 0);
    listener.drawn?.(frame);
    if (cursorRow !== frame.cursor_row && view.element.isConnected) view.revealRow((cursorRow = frame.cursor_row));
    requestAnimationFrame(() => send("drawn"));
  }

  socket.onmessage = ({ data }) => {
    /** @type {Frame | News} */
    const update = JSON.parse(data);
    if ("film" in update) draw(update);
    else listener.heard?.(update);
  };
  socket.onclose = () => signal.aborted || listener.closed?.();
  signal.addEventListener("abort", () => socket.close());
  return { view, send };
}
