// Lists that are filtered by the address, grow as they are scrolled, and say how long they are.
import { amend, keep, kept, route } from "./address.js";
import { page } from "./api.js";
import { box, make } from "./dom.js";
import { button, counted, faint, sync } from "./parts.js";
import { onChange } from "./pulse.js";

/** @typedef {Record<string, string>} Filter */

const PAGE = 100;
const TYPING_MS = 150;

/** @type {(name: string, label: string, options: [value: string, text: string][]) => HTMLSelectElement} */
export function choice(name, label, options) {
  const chosen = route().query.get(name) ?? "";
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  return make("select", { name, ariaLabel: label }, ...all.map(([value, text]) => make("option", { value, selected: value === chosen }, text)));
}

/**
 * A search field and other controls, whose values live in the address.
 * @type {(placeholder: string, controls: (HTMLSelectElement | HTMLInputElement)[], changed: () => unknown, signal: AbortSignal) => {element: HTMLElement, values: () => Filter}}
 */
export function filters(placeholder, controls, changed, signal) {
  const field = make("input", { type: "search", name: "query", placeholder, ariaLabel: placeholder, value: route().query.get("query") ?? "" });
  const values = () => Object.fromEntries([field, ...controls].map(({ name, value, hidden }) => [name, hidden ? "" : value]));
  let typing = 0;
  function oninput() {
    amend(values());
    clearTimeout(typing);
    typing = window.setTimeout(() => signal.aborted || changed(), TYPING_MS);
  }
  return { element: make("div", { className: "bar", role: "search", oninput }, field, ...controls), values };
}

/** The end of a list. It asks for more when it comes into view. @type {(more: () => Promise<unknown>, signal: AbortSignal) => {element: HTMLElement, show: (text: string, hasMore: boolean) => void}} */
export function ending(more, signal) {
  let isLoading = false;
  async function load() {
    if (isLoading || next.hidden) return;
    isLoading = true;
    await more().finally(() => (isLoading = false));
  }
  const [count, next] = [faint(), button("Show more", load)];
  const element = box("bar ending", count, next);
  const observer = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && load(), { rootMargin: "200px" });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  return {
    element,
    show(text, hasMore) {
      count.textContent = text;
      next.hidden = !hasMore;
    },
  };
}

/**
 * @template Item
 * @param {{path: string, noun: string, filter: () => Filter, row: (item: Item) => Element, nothing: () => Element, everyMs?: number}} list
 * @param {AbortSignal} signal
 */
export function paged({ path, noun, filter, row, nothing, everyMs }, signal) {
  const [rows, none, top] = [box("stack"), box(""), make("p", { className: "faint count", role: "status" })];
  const end = ending(() => load(items.length, PAGE), signal);
  /** @type {Item[]} */
  let items = [];
  let [latest, wanted] = [0, kept().loaded ?? PAGE];

  /** @type {(offset: number, limit: number) => Promise<void>} */
  async function load(offset, limit) {
    const mine = ++latest;
    wanted = offset + limit;
    const found = await page(path, { ...filter(), offset, limit });
    if (mine !== latest || signal.aborted) return;

    items = [...items.slice(0, offset), ...found.items];
    keep({ loaded: wanted });
    sync(rows, items, row);
    none.replaceChildren(items.length === 0 ? nothing() : "");
    top.textContent = items.length > 0 ? counted(found.total, noun) : "";
    end.show(found.total > PAGE ? `Showing ${items.length.toLocaleString()} of ${found.total.toLocaleString()}` : "", wanted < found.total);
  }

  const refresh = () => load(0, wanted);
  onChange(signal, refresh, everyMs);
  return { content: [top, rows, none, end.element], refresh, restart: () => load(0, PAGE) };
}
