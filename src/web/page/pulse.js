// Asks every second what is live and whether anything was stored. What waits for a person stands above every view.
import { href } from "./address.js";
import { get } from "./api.js";
import { make } from "./dom.js";
import { faint, folder, report, state, sync } from "./parts.js";

/** @typedef {import("./parts.js").Session} Session */

const PULSE_MS = 1000;
const beats = new EventTarget();
/** @type {{terminals: Session[], revision: string | null}} */
let latest = { terminals: [], revision: null };
let [title, hasFailed] = ["termkeep", false];

/** @param {Session} session */
export const hrefOf = ({ id, worktree }) => href(`terminals/${id}`, {}, { worktree });

/** @param {string} name */
export function entitle(name) {
  title = name;
  const waiting = latest.terminals.filter(({ question }) => question);
  document.title = waiting.length > 0 ? `(${waiting.length}) ${waiting.map(({ session }) => session).join(", ")} waiting · ${title}` : title;
}

/** @param {Session} session */
function notice(session) {
  const asked = make("code", { className: "clip" }, session.question?.text);
  return make("a", { href: hrefOf(session) }, make("strong", {}, session.session), state(session), asked, faint(session.agent, folder(session.worktree)));
}

export async function beat() {
  latest = await get("pulse");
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

/** Calls `show` now and at each beat. @type {(signal: AbortSignal, show: (terminals: Session[]) => void) => void} */
export function withTerminals(signal, show) {
  show(latest.terminals);
  beats.addEventListener("beat", () => show(latest.terminals), { signal });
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
