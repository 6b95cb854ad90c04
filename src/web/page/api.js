// Calls to the server, at the place that the address names.
import { dropHeld, encode, here } from "./address.js";

/** @typedef {import("./address.js").Params} Params */

export const STOPPED = "termkeep ui has stopped. Start it again and open its new link.";

// Local storage belongs to this port alone, and serves a reload and a new tab.
const linked = new URLSearchParams(location.search).get("token");
if (linked) localStorage.setItem("token", linked);

/** @type {(path: string, params?: Params) => string} */
export const url = (path, params = {}) =>
  `/api/${path}?${encode({ ...here(), ...params, token: localStorage.getItem("token") })}`;

/** @type {(path: string, params?: Params, options?: RequestInit) => Promise<Response>} */
export async function request(path, params, options) {
  const response = await fetch(url(path, params), options).catch(() => {
    throw new Error(STOPPED);
  });
  if (response.ok) return response;
  const text = await response.text();
  throw new Error(text.startsWith("{") ? JSON.parse(text).error : text);
}

/** @type {<T>(path: string, params?: Params) => Promise<T>} */
export const get = async (path, params) => (await request(path, params)).json();

/** @type {<T>(path: string, body: object) => Promise<T>} */
export async function post(path, body) {
  const response = await request(
    path,
    {},
    { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) },
  );
  if (path === "forget" || path === "purge") dropHeld();
  return response.json();
}

/** Names the browser's time zone, in which the server reads a word such as "yesterday". */
export const zone = () => `${-60 * new Date().getTimezoneOffset()},${Intl.DateTimeFormat().resolvedOptions().timeZone}`;

/** A part of a list. @type {<T>(path: string, params: Params) => Promise<{items: T[], total: number}>} */
export async function page(path, params) {
  const response = await request(path, params);
  return { items: await response.json(), total: Number(response.headers.get("x-total-count")) };
}

/** @type {(id: string) => import("./log.js").LogSource} */
export const logOf = (id) => ({
  read: (from, to) => get("lines", { id, from, to }),
  find: (text) => get("find", { id, text }),
});
