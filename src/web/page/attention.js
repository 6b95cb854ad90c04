// The panels beside Activity: what is running, discarded work that is not back, the open blockers, and the checks that still fail.
import { here, href } from "./address.js";
import { LOOK_MS, filesOf } from "./discarded.js";
import { box, make } from "./dom.js";
import { headline } from "./events.js";
import { date, faint, fold, folder, keyed, listening, report, state, sync } from "./parts.js";
import { hrefOf, track, withTerminals } from "./pulse.js";
import { roving } from "./roving.js";

/**
 * @typedef {{trace: string, at: number, command: string, cause: string[], branch: string | null, worktree: string}} Failing
 * @typedef {{failing: Failing[], blockers: import("./memory.js").Item[], agents: string[]}} Attention
 * @typedef {import("./discarded.js").Discard} Discard
 */

/** A panel beside the day shows this many rows unfolded. */
const SHOWN = 4;
/** In a narrow window the panels stand above the day, so they are folded to keep it in sight. */
const narrow = matchMedia("(max-width: 999px)");

/** @type {(title: string, rows: HTMLElement[], shownIfNarrow?: number) => HTMLElement} */
export function panel(title, rows, shownIfNarrow = 0) {
  const shown = narrow.matches ? shownIfNarrow : SHOWN;
  const [heading, rest] = [make("h3", {}, title), rows.slice(shown)];
  const summary =
    shown > 0
      ? make("summary", { className: "faint" }, `${rest.length} more`)
      : make("summary", {}, heading, " ", faint(`${rows.length}`));
  const content = [
    shown > 0 && heading,
    ...rows.slice(0, shown),
    rest.length > 0 && fold(title, keyed(title, summary), ...rest),
  ];
  return make("section", { className: "card panel", ariaLabel: title, hidden: rows.length === 0 }, ...content);
}

/** @type {(href: string, ...content: import("./dom.js").Child[]) => HTMLElement} */
const entry = (href, ...content) => keyed(href, make("a", { className: "entry", href }, ...content));

/** @param {Failing} check */
function failure({ trace, at, command, cause, branch, worktree }) {
  const facts = faint(date(at), branch, worktree !== here().worktree && `in ${folder(worktree)}`);
  return entry(
    href(`memory/${trace}`),
    make("code", { className: "clip" }, command),
    make("pre", { className: "cause" }, headline(cause)[0]),
    facts,
  );
}

/** @param {import("./parts.js").Session} session */
function program(session) {
  const facts = box("bar", state(session), listening(session), faint(session.session, session.agent));
  return entry(hrefOf(session), make("code", { className: "clip" }, session.running ?? session.command), facts);
}

/** @param {import("./memory.js").Item} item */
const blocker = ({ id, text, by, at }) =>
  entry(href(`memory/${id}`), make("p", { className: "prose" }, text), faint(by, date(at)));

/** @param {Discard} discard */
function lost(discard) {
  const [files, command] = [
    make("span", { className: "clip" }, filesOf(discard)),
    make("code", { className: "clip faint" }, discard.command),
  ];
  return entry(href(`discarded/${discard.id}`), files, command, faint(date(discard.at)));
}

/** @param {Discard[]} missed */
function discards(missed) {
  const rest = missed.length > 0 ? [entry(href("discarded"), faint("All discards and undos →"))] : [];
  const element = panel("Discarded work", missed.map(lost));
  (narrow.matches ? element.querySelector("details") : element)?.append(...rest);
  return element;
}

/**
 * Makes the panels, and keeps them up to date. `restart` empties them for another project.
 * @param {(agents: string[]) => void} heardOf It is told which agents have worked in the project.
 * @param {AbortSignal} signal
 */
export async function attention(heardOf, signal) {
  const [running, discarded, failing, blockers] = [box("contents"), box("contents"), box("contents"), box("contents")];
  /** @type {Attention} */
  let open = { failing: [], blockers: [], agents: [] };
  /** @type {import("./parts.js").Session[]} */
  let live = [];
  /** @type {Discard[]} */
  let missed = [];

  function draw() {
    /** @type {<T>(place: HTMLElement, items: T[], render: (items: T[]) => HTMLElement) => void} */
    const fill = (place, items, render) => sync(place, [{ items, isNarrow: narrow.matches }], () => render(items));
    fill(running, live, (all) => panel("Running now", all.map(program), 2));
    fill(discarded, missed, discards);
    fill(blockers, open.blockers, (all) => panel("Open blockers", all.map(blocker)));
    fill(failing, open.failing, (all) => panel("Still failing", all.map(failure)));
  }
  narrow.addEventListener("change", draw, { signal });
  withTerminals(signal, (all) => {
    live = all.filter((one) => one.is_ours && !one.is_idle && !one.ending);
    draw();
  });
  function heard(/** @type {Attention} */ news) {
    open = news;
    heardOf(news.agents);
    draw();
  }
  function heardMissed(/** @type {Discard[]} */ news) {
    missed = news;
    draw();
  }
  // The answer may need a look at the working tree, so the day does not wait for it.
  const missing = track({ path: "discards/missed", everyMs: LOOK_MS }, heardMissed, signal).catch(report);
  const refresh = await track({ path: "attention" }, heard, signal);

  function restart() {
    [live, missed] = [[], []];
    missing.then((refresh) => refresh?.()).catch(report);
    heard({ failing: [], blockers: [], agents: [] });
    return refresh();
  }
  const element = make("aside", { className: "stack" }, running, discarded, blockers, failing);
  roving(element, { rows: "[data-key]" });
  return { element, restart };
}
