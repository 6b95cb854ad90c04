// Every live terminal at a glance.
import { box, make } from "./dom.js";
import { watch } from "./live.js";
import { empty, faint, folder, listening, state, sync } from "./parts.js";
import { hrefOf, withTerminals } from "./pulse.js";

/** @typedef {import("./parts.js").Session} Session */

/** @param {Session} session */
function heading(session) {
  const doing = make("code", { className: "clip grow faint" }, session.running ?? session.command);
  return box(
    "bar",
    make("strong", { className: "clip" }, session.session),
    state(session),
    listening(session),
    doing,
    faint(session.agent, !session.is_here && folder(session.worktree)),
  );
}

/** @type {import("./parts.js").View} */
export async function terminals(_, signal) {
  const [own, others, title] = [box("tiles"), box("tiles"), make("h2", {}, "In other projects")];
  const nothing = empty(
    "No terminal is running in this project",
    "When an agent runs something through termkeep, it shows here as it happens. To try it yourself:",
    "termkeep start top",
  );
  /** @type {Map<string, {tile: HTMLElement, top: HTMLElement, watching: AbortController}>} */
  const tiles = new Map();

  /** @param {Session} session */
  function add(session) {
    const [watching, top] = [new AbortController(), box("")];
    const { view } = watch(session.id, AbortSignal.any([signal, watching.signal]));
    const tile = make("a", { className: "card", href: hrefOf(session), title: session.cwd }, top, view.element);
    (session.is_ours ? own : others).append(tile);
    tiles.set(session.id, { tile, top, watching });
    return top;
  }

  /** @param {Session[]} sessions */
  function show(sessions) {
    for (const [id, { tile, watching }] of tiles) {
      if (sessions.some((session) => session.id === id)) continue;
      watching.abort();
      tile.remove();
      tiles.delete(id);
    }
    for (const session of sessions) sync(tiles.get(session.id)?.top ?? add(session), [session], heading);
    nothing.hidden = own.childElementCount > 0;
    title.hidden = others.childElementCount === 0;
  }

  return { title: "Terminals", content: [own, nothing, title, others], opened: () => withTerminals(signal, show) };
}
