// Lists that are filtered by the address, grow as they are scrolled, and say how long they are.
import { amend, here, route } from "./address.js";
import { get, page, zone } from "./api.js";
import { box, make } from "./dom.js";
import { settle } from "./menu.js";
import { itemsOf, loader } from "./pages.js";
import { counted, empty, keyed, report, sync } from "./parts.js";
import { beat } from "./pulse.js";

/**
 * @typedef {Record<string, string>} Filter
 * @typedef {{id: string, place: import("./address.js").Place | null, hasMoved?: boolean}} Named A record that is gone has no place.
 */

const PAGE = 100;
const TYPING_MS = 150;

/** @type {(name: string, label: string, options: [value: string, text: string][]) => HTMLSelectElement} */
export function choice(name, label, options) {
  const chosen = route().query.get(name) ?? "";
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  return make(
    "select",
    { name, ariaLabel: label },
    ...all.map(([value, text]) => make("option", { value, selected: value === chosen }, text)),
  );
}

/**
 * A search field and other controls, whose values live in the address.
 * @type {(placeholder: string, controls: (HTMLSelectElement | HTMLInputElement)[], changed: () => unknown, signal: AbortSignal) => {element: HTMLElement, values: () => Filter}}
 */
export function filters(placeholder, controls, changed, signal) {
  const field = make("input", {
    type: "search",
    name: "query",
    placeholder,
    ariaLabel: placeholder,
    value: route().query.get("query") ?? "",
  });
  const values = () =>
    Object.fromEntries([field, ...controls].map(({ name, value, hidden }) => [name, hidden ? "" : value]));
  let typing = 0;
  function oninput() {
    amend(values());
    clearTimeout(typing);
    typing = window.setTimeout(() => signal.aborted || Promise.resolve(changed()).catch(report), TYPING_MS);
  }
  return { element: make("div", { className: "bar filters", role: "search", oninput }, field, ...controls), values };
}

/**
 * Finds the record that the search names, if that is an id, and moves the address to its project. A move that `isTyped`
 * is a step of the history, so that Back undoes it.
 * @type {(signal: AbortSignal, isTyped?: boolean) => Promise<Named | null>}
 */
export async function followId(signal, isTyped = false) {
  const query = () => route().query.get("query") ?? "";
  const id = query();
  /** @type {Named | null} */
  const named = /[a-z]:\d/i.test(id) ? await get("locate", { id }) : null;
  signal.throwIfAborted();
  if (id !== query()) throw new DOMException("", "AbortError");
  if (!named?.place || named.place.project === here().project) return named;

  if (isTyped) {
    const address = location.href;
    amend({ query: "" });
    history.pushState({}, "", address);
  }
  await settle(named.place, signal);
  dispatchEvent(new Event("moved"));
  beat().catch(report);
  return { ...named, hasMoved: true };
}

/** Says why a search for an id shows nothing. @type {(named: Named, filter: Filter) => HTMLElement} */
export function absence({ id, place }, filter) {
  const isFiltered = Object.entries(filter).some(([name, value]) => name !== "query" && value);
  if (place && isFiltered) return empty(`The filters hide ${id}`, "Set them back to see it.");
  return empty(`${id} was not found`, "It may have been forgotten, or its number may be mistyped.");
}

/**
 * Makes a list of what the server gives at `path`, a part at a time.
 * @template Item
 * @param {object} source
 * @param {string} source.path
 * @param {(item: Item) => string} source.keyOf
 * @param {(item: Item) => HTMLElement} source.row
 * @param {() => Element | string} source.nothing
 * @param {(total: number) => void} source.count It is told the length of the whole list.
 * @param {() => Filter} [source.filter]
 * @param {number} [source.size] A part has this many items.
 * @param {number} [source.everyMs]
 * @param {boolean} [source.waits]
 * @param {AbortSignal} signal
 */
export function paged({ path, keyOf, row, nothing, count, filter = () => ({}), size = PAGE, ...rest }, signal) {
  const [rows, none] = [box("stack"), box("")];

  /** @type {(from: import("./pages.js").Cursor) => Promise<{items: Item[], total: number, next: number | null}>} */
  async function read(from) {
    const offset = Number(from);
    /** @type {{items: Item[], total: number}} */
    const part = await page(path, { ...filter(), zone: zone(), offset, limit: size });
    return { ...part, next: offset + size < part.total ? offset + size : null };
  }

  /** @param {import("./pages.js").Page<Awaited<ReturnType<typeof read>>>[]} pages */
  function draw(pages) {
    const items = itemsOf(pages, keyOf);
    const { total } = pages.reduce((newest, part) => (part.readAt > newest.readAt ? part : newest));
    sync(rows, items, (item) => keyed(keyOf(item), row(item)));
    none.replaceChildren(items.length === 0 ? nothing() : "");
    count(total);
    return total > size
      ? `Showing ${Math.min(pages.length * size, total).toLocaleString()} of ${total.toLocaleString()}`
      : "";
  }
  return loader({ name: path, list: box("", rows, none), filter, read, keyOf, draw, ...rest }, signal);
}

/** Makes the line above a list that says how long it is. @param {string} noun */
export function counter(noun) {
  const element = make("p", { className: "faint count", role: "status" });
  /** @type {(total: number, lead?: string) => void} */
  const count = (total, lead = "") => void (element.textContent = total > 0 ? lead + counted(total, noun) : "");
  return { element, count };
}
