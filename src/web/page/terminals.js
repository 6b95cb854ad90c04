// Live terminals: all at a glance, and one at full size with its keyboard.
import { address, age, badge, box, button, confirmed, empty, faint, get, link, post, report, state } from "./parts.js";
import { make, screen } from "./player.js";

/**
 * @typedef {import("./parts.js").Session} Session
 * @typedef {{film: import("./player.js").Film, running: boolean, exit: number | null, hidden_input: boolean, command: string | null}} Update
 */

/** New sessions are looked for this often. Their screens arrive as they change. */
const LIST_MS = 1000;
const NAMED_KEYS = /^(Enter|Tab|Escape|Backspace|Delete|Insert|Home|End|Page(Up|Down)|Arrow\w+|F([1-9]|1[0-2]))$/;

/** @type {import("./parts.js").View} */
export const terminals = async (id, _, signal) => (id ? one(await get("session", { id }), signal) : all(signal));

/**
 * Keeps a screen and its state up to date.
 * @param {Session} session
 * @param {AbortSignal} signal
 * @param {(update: Update) => void} [changed]
 */
function watch(session, signal, changed) {
  const [view, status, doing] = [screen(), make("span", { role: "status" }), make("code", { className: "clip grow faint" })];
  const socket = new WebSocket(`ws://${location.host}${address("live", { session: session.id })}`);
  signal.addEventListener("abort", () => socket.close());
  socket.onclose = () => signal.aborted || status.replaceChildren(badge("disconnected", "bad"));
  socket.onmessage = ({ data }) => {
    /** @type {Update | {error: string}} */
    const update = JSON.parse(data);
    if ("error" in update) return report(update.error);
    view.draw(update.film, 0);
    const now = state({ state: update.running ? "running" : "exited", exit: update.exit, signal: null });
    status.replaceChildren(update.hidden_input ? badge("wants a password", "warn") : now);
    doing.textContent = update.command ?? session.command;
    changed?.(update);
  };
  return { screen: view.element, status, doing, send: (/** @type {object} */ input) => socket.send(JSON.stringify(input)) };
}

/** @param {AbortSignal} signal */
async function all(signal) {
  const tiles = box("tiles");
  const nothing = empty("No terminal is running", "When an agent runs something through termkeep, it shows here as it happens. To try it yourself:", "termkeep start top");
  /** @type {Map<string, AbortController>} */
  const watched = new Map();
  async function refresh() {
    /** @type {Session[]} */
    const sessions = await get("terminals");
    if (signal.aborted) return;
    for (const [id, watching] of watched) if (!sessions.some((session) => session.id === id)) watching.abort();
    for (const session of sessions.filter(({ id }) => !watched.has(id))) {
      const watching = new AbortController();
      const live = watch(session, AbortSignal.any([signal, watching.signal]));
      const heading = box("bar", make("strong", {}, session.session), live.status, live.doing, faint(session.agent));
      const tile = tiles.appendChild(make("a", { className: "card", href: `#/terminals/${session.id}`, title: session.cwd }, heading, live.screen));
      watched.set(session.id, watching);
      watching.signal.onabort = () => {
        tile.remove();
        watched.delete(session.id);
      };
    }
    nothing.hidden = sessions.length > 0;
    setTimeout(refresh, LIST_MS);
  }
  await refresh();
  return [tiles, nothing];
}

/** @type {(session: Session, signal: AbortSignal) => HTMLElement[]} */
function one(session, signal) {
  const keyboard = make("textarea", { hidden: true, ariaLabel: "Terminal input", autocapitalize: "off", autocomplete: "off", spellcheck: false });
  const hint = make("p", { className: "faint" });
  const take = button("", () => setTyping(Boolean(keyboard.hidden)), "primary");
  const stop = button("Stop", stopSession, "danger");
  const live = watch(session, signal, ({ running }) => {
    take.hidden = stop.hidden = hint.hidden = !running;
    if (!running) keyboard.hidden = true;
  });

  /** @param {boolean} typing */
  function setTyping(typing) {
    keyboard.hidden = !typing;
    take.textContent = typing ? "Release keyboard" : "Take keyboard";
    hint.textContent = typing ? "Your keys go to the program, and are not recorded. Ctrl-] releases the keyboard." : "You are watching, with secrets masked.";
    (typing ? keyboard : take).focus();
  }

  async function stopSession() {
    if (await confirmed(`Stop ${session.session} and every process in it?`, "Stop session")) await post("stop", { id: session.id });
  }

  function sendText() {
    if (keyboard.value) live.send({ text: keyboard.value });
    keyboard.value = "";
  }

  keyboard.onkeydown = (event) => {
    const chord = (event.ctrlKey || event.altKey) && event.key.length === 1 && !event.getModifierState("AltGraph");
    const pasting = event.ctrlKey && event.key.toLowerCase() === "v";
    if (event.isComposing || event.metaKey || pasting || !(chord || NAMED_KEYS.test(event.key))) return;
    event.preventDefault();
    if (event.ctrlKey && event.key === "]") return setTyping(false);
    const held = [event.ctrlKey && "Control", event.altKey && "Alt", event.shiftKey && !chord && "Shift"];
    live.send({ keys: [[...held, event.key === " " ? "Space" : event.key].filter(Boolean).join("+")] });
  };
  keyboard.oninput = (event) => (event instanceof InputEvent && event.isComposing) || sendText();
  keyboard.addEventListener("compositionend", sendText);
  keyboard.onpaste = (event) => {
    event.preventDefault();
    live.send({ paste: event.clipboardData?.getData("text/plain") ?? "" });
  };
  setTyping(false);
  // Until the first screen, there is no connection to type into.
  take.hidden = true;
  return [
    box("bar", make("h1", {}, session.session), live.status, live.doing, link(`#/recordings/${session.id}`, "Recording"), take, stop),
    box("bar", faint(session.cwd, `started ${age(session.started_at)} by ${session.agent}`)),
    box("desk", live.screen, keyboard),
    hint,
  ];
}
