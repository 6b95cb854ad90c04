// Asks every second what is live and whether anything was stored. What waits for a person stands above every view.
import { held, here, href, placeKey } from "./address.js";
import { get } from "./api.js";
import { make } from "./dom.js";
import { faint, folder, report, state, sync } from "./parts.js";

/** @typedef {import("./parts.js").Session} Session */

const PULSE_MS = 1000;
/** A look for ports reads every process of the machine, so it is taken less often. */
const PORTS_MS = 3000;
const beats = new EventTarget();
/** @type {{terminals: Session[], revision: string | null}} */
let latest = { terminals: [], revision: null };
/** @type {{of: Record<string, number[]>, at: number}} */
let ports = { of: {}, at: 0 };
let [title, hasFailed, heardAt] = ["", false, ""];

/** @param {Session} session */
export const hrefOf = ({ id, worktree }) => href(`terminals/${id}`, {}, { worktree });

/** @param {string} name */
export function entitle(name) {
  title = name;
  const waiting = latest.terminals.filter(({ question }) => question);
  const count = waiting.length > 0 && `(${waiting.length}) ${waiting.map(({ session }) => session).join(", ")} waiting`;
  document.title = [count, title, folder(here().project ?? "termkeep")].filter(Boolean).join(" · ");
}

/** @param {Session} session */
function notice(session) {
  const asked = make("code", { className: "clip" }, session.question?.text);
  return make(
    "a",
    { href: hrefOf(session) },
    make("strong", {}, session.session),
    state(session),
    asked,
    faint(session.agent, folder(session.worktree)),
  );
}

export async function beat() {
  const place = placeKey(here());
  /** @type {typeof latest} */
  const news = await get("pulse");
  if (place !== placeKey(here())) return;
  [latest, heardAt] = [news, place];
  if (hasFailed) report();
  hasFailed = false;

  const waiting = latest.terminals.filter(({ question }) => question);
  const banner = document.getElementById("waiting");
  if (banner) {
    banner.hidden = waiting.length === 0;
    sync(banner, waiting, notice);
  }
  entitle(title);
  beats.dispatchEvent(new Event("beat"));
}

export function keepBeating() {
  const failed = (/** @type {unknown} */ error) => {
    hasFailed = true;
    report(error);
  };
  setTimeout(() => beat().catch(failed).finally(keepBeating), PULSE_MS);
}

/**
 * Calls `show` at each beat, and now if the last beat was of this place. Each session has the ports that it listens on.
 * @type {(signal: AbortSignal, show: (terminals: Session[]) => void) => void}
 */
export function withTerminals(signal, show) {
  let isAsking = false;
  const tell = () =>
    heardAt === placeKey(here()) && show(latest.terminals.map((one) => ({ ...one, ports: ports.of[one.id] })));
  async function onBeat() {
    tell();
    if (isAsking || document.hidden || latest.terminals.length === 0 || Date.now() < ports.at + PORTS_MS) return;
    isAsking = true;
    // The next beat reports a server that has stopped.
    ports = { of: await get("ports").catch(() => ({})), at: Date.now() };
    isAsking = false;
    if (!signal.aborted) tell();
  }
  beats.addEventListener("beat", onBeat, { signal });
  void onBeat();
}

/**
 * Calls `refresh` when something has been stored, and besides every `everyMs`. A slow one is called less often.
 * @type {(signal: AbortSignal, refresh: () => Promise<unknown>, everyMs?: number) => void}
 */
export function onChange(signal, refresh, everyMs = Infinity) {
  let [seen, last, free] = [latest.revision, Date.now(), 0];
  async function look() {
    const now = Date.now();
    if (document.hidden || now < free || (seen === latest.revision && now < last + everyMs)) return;
    [seen, last, free] = [latest.revision, now, Infinity];
    await refresh().catch(report);
    free = now + 3 * (Date.now() - now);
  }
  beats.addEventListener("beat", look, { signal });
}

/**
 * Draws what the server answers at `path`, and again after each change. Back draws the last answer at once.
 * @template Answer
 * @param {{path: string, params?: import("./address.js").Params, everyMs?: number}} source
 * @param {(answer: Answer) => void} draw
 * @param {AbortSignal} signal
 * @returns {Promise<() => Promise<void>>} This function asks again.
 */
export async function track({ path, params, everyMs }, draw, signal) {
  const name = () => JSON.stringify([path, params, placeKey(here())]);
  async function refresh() {
    const asked = name();
    /** @type {Answer} */
    const answer = await get(path, params);
    if (signal.aborted || asked !== name()) return;
    held().set(asked, answer);
    draw(answer);
  }
  if (held().has(name())) {
    draw(held().get(name()));
    refresh().catch(report);
  } else await refresh();
  onChange(signal, refresh, everyMs);
  return refresh;
}
