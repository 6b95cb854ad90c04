// The menus of projects and worktrees, which keep the address whole.
import { amend, here, href, isReturn, placeKey, route } from "./address.js";
import { get } from "./api.js";
import { make } from "./dom.js";
import { folder } from "./parts.js";

/**
 * @typedef {import("./address.js").Place} Place
 * @typedef {{key: string, root: string, worktrees: {root: string, branch: string | null}[]}} Site
 * @typedef {{sites: Site[], place: Place | null, problem: string | null}} Menu
 */

export const VIEWS = {
  activity: "Activity",
  terminals: "Terminals",
  recordings: "Recordings",
  memory: "Memory",
  work: "Work",
  helped: "Helped",
};
/** These views have no entry in the menu, and count as part of another. */
const WITHIN = new Map([
  ["review", "activity"],
  ["discarded", "activity"],
]);

const projects = make("select", { ariaLabel: "Project", onchange: () => go({ project: projects.value }) });
const worktrees = make("select", {
  ariaLabel: "Worktree",
  hidden: true,
  onchange: () => go({ ...here(), worktree: worktrees.value }),
});
document.getElementById("places")?.append(projects, worktrees);
// A project may have come since the menu was filled.
projects.onpointerenter = projects.onfocus = () => fill(here()).catch(() => {});

let [settled, listed] = ["", ""];
/** Back needs no answer from the server for a place that is here. @type {Map<string, Menu>} */
const menus = new Map();

/** To the list of this view, since what is shown belongs to the place that is left. @param {Place} place */
function go(place) {
  location.hash = href(route().view, {}, place);
}

/** @type {(site: Site, sites: Site[]) => string} */
function label({ key, root, worktrees }, sites) {
  const hasNamesake = sites.some((other) => other.key !== key && folder(other.root) === folder(root));
  return (hasNamesake ? root : folder(root)) + (worktrees.length === 0 ? " (folder deleted)" : "");
}

/** @param {Place} asked */
async function fill(asked) {
  const from = placeKey(here());
  /** @type {Menu} */
  const menu = await get("menu", { project: asked.project, worktree: asked.worktree });
  if (menu.place) menus.set(placeKey(menu.place), menu);
  return from === placeKey(here()) ? draw(menu) : menu;
}

/** @param {Menu} menu */
function draw(menu) {
  const { sites, place } = menu;
  if (listed === JSON.stringify(menu)) return menu;
  listed = JSON.stringify(menu);

  projects.replaceChildren(
    ...sites.map((site) => make("option", { value: site.key, title: site.root }, label(site, sites))),
  );
  projects.value = place?.project ?? "";
  const trees = sites.find(({ key }) => key === place?.project)?.worktrees ?? [];
  worktrees.replaceChildren(
    ...trees.map(({ root, branch }) =>
      make("option", { value: root, title: root }, `${folder(root)}${branch ? ` (${branch})` : ""}`),
    ),
  );
  worktrees.value = place?.worktree ?? "";
  worktrees.hidden = trees.length < 2;
  return menu;
}

/** Sets the menus back to the address, after a choice in one was not followed. */
export function resetMenus() {
  const { project, worktree } = here();
  [projects.value, worktrees.value] = [project ?? "", worktree ?? ""];
}

/**
 * Makes the address, the menus and the links between views name `asked`.
 * @type {(asked: Place, signal: AbortSignal) => Promise<void>}
 */
export async function settle(asked, signal) {
  try {
    if (placeKey(asked) === settled) return amend(asked);
    const known = isReturn() && menus.get(placeKey(asked));
    const { place, problem } = known ? draw(known) : await fill(asked);
    signal.throwIfAborted();
    settled = place ? placeKey(place) : "";
    if (!place) throw new Error(problem ?? "");
    amend(place);
  } finally {
    markView(WITHIN.get(route().view) ?? route().view);
  }
}

/** Draws the links between views, and marks the `current` one. @param {string} current */
export function markView(current) {
  const link = (/** @type {[string, string]} */ [view, name]) =>
    make("a", { href: href(view), ariaCurrent: view === current ? "page" : null }, name);
  const nav = document.querySelector("nav");
  const links = Object.entries(VIEWS).map(link);
  // The links stay, and so does the focus on one.
  if (nav?.childElementCount)
    links.forEach((link, index) =>
      Object.assign(nav.children[index] ?? {}, { href: link.hash, ariaCurrent: link.ariaCurrent }),
    );
  else nav?.append(...links);
}

/**
 * The same for a session, which knows only the folder that it was started in.
 * @type {(session: {worktree: string}, signal: AbortSignal) => Promise<void>}
 */
export const settleAt = ({ worktree }, signal) => settle(worktree === here().worktree ? here() : { worktree }, signal);
