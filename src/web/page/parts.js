// What the views share. Text from the server only ever becomes text nodes.
import { make } from "./player.js";

/**
 * @typedef {{session: string, id: string, state: string, exit: number | null, signal: string | null, command: string,
 *   running: string | null, cwd: string, agent: string, started_at: number}} Session
 * @typedef {Node | string | null | undefined | false} Child
 * @typedef {(id: string | undefined, query: URLSearchParams, signal: AbortSignal) => Promise<Child[]>} View
 */

/** @type {(path: string, query?: Record<string, string>) => string} */
export function address(path, query = {}) {
  const project = document.querySelector("select")?.value ?? "";
  return `/api/${path}?${new URLSearchParams(Object.entries({ ...query, project }).filter(([, value]) => value))}`;
}

/** @type {<T>(url: string, options?: RequestInit) => Promise<T>} */
async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("termkeep ui has stopped. Start it again and open its new link.");
  });
  if (response.ok) return response.json();
  const text = await response.text();
  throw new Error(text.startsWith("{") ? JSON.parse(text).error : text);
}

/** @type {<T>(path: string, query?: Record<string, string>) => Promise<T>} */
export const get = (path, query) => request(address(path, query));

/** @type {<T>(path: string, body: object) => Promise<T>} */
export const post = (path, body) =>
  request(address(path), { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });

/** Shows an error above the view, or with none hides it. @param {unknown} [error] */
export function report(error) {
  const textContent = error instanceof Error ? error.message : String(error);
  Object.assign(document.getElementById("problem") ?? {}, { hidden: error === undefined, textContent });
}

/** @type {(className: string, ...children: Child[]) => HTMLElement} */
export const box = (className, ...children) => make("div", { className }, ...children);
/** @type {(text: string, tone?: string) => HTMLElement} */
export const badge = (text, tone = "") => make("span", { className: `badge ${tone}` }, text);
/** @type {(...parts: (string | null | undefined | false)[]) => HTMLElement} */
export const faint = (...parts) => make("span", { className: "faint" }, parts.filter(Boolean).join(" · "));
/** @type {(href: string, text: string) => HTMLElement} */
export const link = (href, text) => make("a", { href }, text);
/** @type {(label: string, onclick: () => unknown, className?: string) => HTMLButtonElement} */
export const button = (label, onclick, className = "") => make("button", { onclick, className }, label);
/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Says that there is nothing, and what to do next. @type {(title: string, advice: string, command?: string) => HTMLElement} */
export const empty = (title, advice, command) =>
  box("empty", make("h2", {}, title), make("p", {}, advice), command && make("code", {}, command));

/** @param {number} at */
export function age(at) {
  const minutes = Math.floor((Date.now() - at) / 60_000);
  if (minutes < 1) return "just now";
  return minutes < 60 ? `${minutes}m ago` : minutes < 1440 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
}

/** @param {Pick<Session, "state" | "exit" | "signal">} session */
export function state({ state, exit, signal }) {
  if (state === "running") return badge("running", "accent");
  return exit === null ? badge(signal ? "stopped" : "ended") : badge(`exit ${exit}`, exit === 0 ? "good" : "bad");
}

/** Asks before something that cannot be undone. @type {(question: string, verb: string) => Promise<boolean>} */
export const confirmed = (question, verb) =>
  new Promise((answer) => {
    const buttons = box("bar", button("Ticket", () => dialog.close()), button(verb, () => dialog.close(verb), "danger"));
    const dialog = make("dialog", {}, make("p", {}, question), buttons);
    dialog.onclose = () => {
      dialog.remove();
      answer(dialog.returnValue === verb);
    };
    document.body.appendChild(dialog).showModal();
  });

/**
 * A search field and selects over a list. Their values live in the address, so Back returns to them.
 * @param {URLSearchParams} query
 * @param {string} placeholder
 * @param {Record<string, [value: string, label: string][]>} choices
 * @param {(filter: Record<string, string>) => Promise<Node[]>} load
 */
export async function filtered(query, placeholder, choices, load) {
  const list = box("stack");
  const field = make("input", { type: "search", name: "query", placeholder, ariaLabel: placeholder, value: query.get("query") ?? "" });
  const selects = Object.entries(choices).map(([name, options]) =>
    make("select", { name, ariaLabel: name }, ...options.map(([value, label]) => make("option", { value, selected: value === query.get(name) }, label))),
  );
  let latest = 0;
  async function refresh() {
    const [mine, filter] = [++latest, Object.fromEntries([field, ...selects].filter(({ value }) => value).map(({ name, value }) => [name, value]))];
    const rows = await load(filter);
    if (mine !== latest) return;
    list.replaceChildren(...rows);
    if (list.isConnected) history.replaceState(null, "", `${location.hash.split("?")[0]}?${new URLSearchParams(filter)}`);
  }
  await refresh();
  return [make("div", { className: "bar", role: "search", oninput: refresh }, field, ...selects), list];
}
