// The address: `#/VIEW/ID?project=…&worktree=…`, and what a view keeps in it and in its history entry.

/**
 * @typedef {{project?: string | null, worktree?: string | null}} Place
 * @typedef {Record<string, string | number | null | undefined>} Params
 * @typedef {{entry?: number, scroll?: number, loaded?: Record<string, number>, hasPrevious?: boolean}} Kept Back and a reload return to this.
 */

/** The loaded lists of this many entries of the history are held. */
const HELD_ENTRIES = 12;
/** @type {Map<number, Map<string, any>>} */
const entries = new Map();

export function route() {
  const [path = "", search = ""] = location.hash.slice(2).split(/\?(.*)/s);
  const [view = "", id] = path.split("/");
  return { view, id: id ? decodeURIComponent(id) : undefined, query: new URLSearchParams(search) };
}

/** @returns {Place} */
export function here() {
  const { query } = route();
  return { project: query.get("project"), worktree: query.get("worktree") };
}

/** @param {Place} place */
export const placeKey = (place) => JSON.stringify([place.project ?? null, place.worktree ?? null]);

/** Writes the parameters that are not empty. @param {Params} params */
export function encode(params) {
  const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== null && value !== "");
  return String(new URLSearchParams(given.map(([name, value]) => [name, String(value)]))).replaceAll("%2F", "/");
}

/** @type {(path: string, params?: Params, place?: Place) => string} */
export const href = (path, params = {}, place = here()) => `#/${path}?${encode({ ...place, ...params })}`;

/** Changes the address of the view that is shown. @param {Params} params */
export function amend(params) {
  const [path] = location.hash.split("?");
  history.replaceState(
    history.state,
    "",
    `/${path || "#/activity"}?${encode({ ...Object.fromEntries(route().query), ...params })}`,
  );
}

/** @returns {Kept} */
export const kept = () => history.state ?? {};
/** @param {Kept} more */
export const keep = (more) => history.replaceState({ ...kept(), ...more }, "");

/**
 * Gives what the current entry of the history has loaded. It is held in memory alone, so that no record reaches the
 * browser's disk.
 */
export function held() {
  const { entry = Math.random() } = kept();
  if (entry !== kept().entry) keep({ entry });
  const own = entries.get(entry) ?? new Map();
  entries.delete(entry);
  entries.set(entry, own);
  for (const old of [...entries.keys()].slice(0, -HELD_ENTRIES)) entries.delete(old);
  return own;
}

/** Drops all that is held, so that Back shows nothing that has been deleted. */
export const dropHeld = () => entries.clear();

/** Says whether the person has come back to a list that they have seen since the page was loaded. */
export const isReturn = () => held().has("left");
