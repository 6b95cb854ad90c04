// The address: `#/VIEW/ID?project=…&worktree=…`, and what a view keeps in it and in its history entry.

/**
 * @typedef {{project?: string | null, worktree?: string | null}} Place
 * @typedef {Record<string, string | number | null | undefined>} Params
 * @typedef {{scroll?: number, loaded?: number, hasList?: boolean}} Kept What Back and a reload return to.
 */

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

/** Without those that are empty. @param {Params} params */
export function encode(params) {
  const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== null && value !== "");
  return String(new URLSearchParams(given.map(([name, value]) => [name, String(value)]))).replaceAll("%2F", "/");
}

/** @type {(path: string, params?: Params, place?: Place) => string} */
export const href = (path, params = {}, place = here()) => `#/${path}?${encode({ ...place, ...params })}`;

/** Changes the address of the view that is shown. @param {Params} params */
export function amend(params) {
  const [path] = location.hash.split("?");
  history.replaceState(history.state, "", `/${path || "#/activity"}?${encode({ ...Object.fromEntries(route().query), ...params })}`);
}

/** @returns {Kept} */
export const kept = () => history.state ?? {};
/** @param {Kept} more */
export const keep = (more) => history.replaceState({ ...kept(), ...more }, "");
