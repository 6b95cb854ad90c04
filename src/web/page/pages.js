// Loads a long list a page at a time. Back returns to the pages that were loaded, and after a change only the first page
// and those in sight are read again.
import { held, here, keep, kept, placeKey } from "./address.js";
import { box, make } from "./dom.js";
import { button, faint, messageOf } from "./parts.js";
import { onChange } from "./pulse.js";
import { roving } from "./roving.js";

/**
 * A cursor says where a page starts. The first page starts at none, and the last has no next one.
 * @typedef {string | number | null} Cursor
 */
/**
 * @template Item
 * @typedef {{items: Item[], next: Cursor}} Part
 */
/**
 * @template Content
 * @typedef {Content & {from: Cursor, readAt: number}} Page
 */

/** A row that is this close to the window counts as in sight. */
const NEAR_PX = 600;
const SCROLL_MS = 100;
const ROW = "[data-key]";

/**
 * Lists the items of these pages. One that has moved between pages stands where it was seen last.
 * @type {<Item>(pages: Page<Part<Item>>[], keyOf: (item: Item) => string) => Item[]}
 */
export function itemsOf(pages, keyOf) {
  const byAge = pages.toSorted((one, other) => one.readAt - other.readAt);
  const homes = new Map(byAge.flatMap((page) => page.items.map((item) => [keyOf(item), item])));
  return pages.flatMap((page) => page.items.filter((item) => homes.get(keyOf(item)) === item));
}

/** @param {HTMLElement} list */
const rowsOf = (list) => [...list.querySelectorAll(ROW)].filter((row) => row instanceof HTMLElement);

/** A folded row is in sight if its fold is. @param {HTMLElement} list */
function keysInSight(list) {
  if (!list.isConnected) return new Set();
  const near = rowsOf(list).filter((row) => {
    const { top, bottom } = (row.closest("details:not([open])") ?? row).getBoundingClientRect();
    return bottom > -NEAR_PX && top < innerHeight + NEAR_PX;
  });
  return new Set(near.map((row) => row.dataset["key"]));
}

/**
 * Keeps the top row in sight where it is while `draw` changes the list.
 * @type {(list: HTMLElement, draw: () => void) => void}
 */
function steadily(list, draw) {
  const { top, bottom } = list.getBoundingClientRect();
  const anchor =
    top < 0 && bottom > 0 && rowsOf(list).find((row) => row.checkVisibility() && row.getBoundingClientRect().top >= 0);
  const before = anchor ? anchor.getBoundingClientRect().top : 0;
  draw();
  const same =
    anchor && rowsOf(list).find((row) => row.dataset["key"] === anchor.dataset["key"] && row.checkVisibility());
  if (same) scrollBy(0, same.getBoundingClientRect().top - before);
}

/**
 * Makes the end of a list, which asks for more by its button, and also as it comes into sight unless it `waits`.
 * @type {(more: () => unknown, waits: boolean, signal: AbortSignal) => {element: HTMLElement, show: (text: string, hasMore: boolean) => void}}
 */
function ending(more, waits, signal) {
  const load = () => next.hidden || more();
  const [count, next] = [faint(), button("Show more", load)];
  const element = box("bar ending", count, next);
  const observer = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && load(), {
    rootMargin: "200px",
  });
  signal.addEventListener("abort", () => observer.disconnect());
  return {
    element,
    show(text, hasMore) {
      count.textContent = text;
      next.hidden = !hasMore;
      // A new look finds an end that is still in sight.
      observer.disconnect();
      if (!waits) observer.observe(element);
    },
  };
}

/**
 * Each row that `draw` puts into `list` has its item's key in `data-key`. The list is one stop for the Tab key.
 * @template {Part<any>} Content
 * @param {object} source
 * @param {string} source.name It tells this list from the others of its view.
 * @param {HTMLElement} source.list
 * @param {() => object} source.filter
 * @param {(from: Cursor, to: Cursor, before?: Content) => Promise<Content>} source.read A page that is read again ends at `to`
 *   if others follow it. A new page is given the one `before` it.
 * @param {(item: Content["items"][number]) => string} source.keyOf
 * @param {(pages: Page<Content>[]) => string} source.draw It gives the words for the end of the list.
 * @param {number} [source.everyMs] The list is also read again this often.
 * @param {boolean} [source.waits] The list grows only by its button, since something stands below it.
 * @param {AbortSignal} signal
 */
export function loader({ name, list, filter, read, keyOf, draw, everyMs, waits = false }, signal) {
  /** @type {Page<Content>[]} */
  let pages = [];
  let [queue, run, changedAt, scrolling, isGrowing] = [Promise.resolve(), 0, 0, 0, false];
  let drawnPlace = placeKey(here());
  const end = ending(grow, waits, signal);
  const status = make("p", { className: "list-status", role: "status" });
  const heldName = () => JSON.stringify([name, placeKey(here()), filter()]);
  roving(list, { rows: ROW, reach: (side) => side === "first" && !waits && scrollTo(0, 0) });

  /** @param {Page<Content>[]} loaded */
  function show(loaded) {
    held().set(name, { of: heldName(), pages: (pages = loaded) });
    if (kept().loaded?.[name] !== pages.length) keep({ loaded: { ...kept().loaded, [name]: pages.length } });
    drawnPlace = placeKey(here());
    Object.assign(list, { hidden: false, ariaBusy: null });
    status.replaceChildren();
    steadily(list, () => end.show(draw(pages), pages.at(-1)?.next !== null));
  }

  /** @type {(from: Cursor, to: Cursor, before?: Content) => Promise<Page<Content>>} */
  async function readPage(from, to, before) {
    const [mine, of, readAt] = [run, heldName(), performance.now()];
    const content = await read(from, to, before);
    if (mine !== run || of !== heldName() || signal.aborted) throw new DOMException("", "AbortError");
    return { ...content, from, readAt };
  }

  /**
   * Reads on until there are `count` pages and the last has something.
   * @type {(known: Page<Content>[], count: number) => Promise<void>}
   */
  async function readOn(known, count) {
    const loaded = [...known];
    while (loaded.at(-1)?.next !== null && (loaded.length < count || loaded.at(-1)?.items.length === 0)) {
      if (loaded.length >= count) end.show("Searching further back…", false);
      loaded.push(await readPage(loaded.at(-1)?.next ?? null, null, loaded.at(-1)));
    }
    show(loaded);
  }

  /** Reads again those pages that are older than the last change, if they are first or in sight. */
  async function renew() {
    if (pages.length === 0) return readOn([], 1);
    if (pages.every((page) => page.readAt > changedAt)) return;
    const inSight = keysInSight(list);
    const loaded = [...pages];
    for (const [index, page] of loaded.entries()) {
      if (page.readAt > changedAt || (index > 0 && !page.items.some((item) => inSight.has(keyOf(item))))) continue;
      const fresh = (loaded[index] = await readPage(page.from, loaded[index + 1]?.from ?? null));
      // The later pages go if they no longer follow it.
      if (fresh.next !== loaded[index + 1]?.from) loaded.length = index + 1;
    }
    if (loaded.some((page, index) => page !== pages[index])) show(loaded);
  }

  /**
   * Does one load after the other. A failure leaves the search and what is loaded in place.
   * @param {() => Promise<void>} work
   */
  function inTurn(work) {
    const mine = run;
    const isCurrent = () => mine === run && !signal.aborted;
    const fail = (/** @type {unknown} */ error) => {
      if (!isCurrent() || (error instanceof DOMException && error.name === "AbortError")) return;
      if (pages.length === 0) list.hidden = true;
      status.replaceChildren(make("span", { className: "error" }, messageOf(error)), button("Try again", refresh));
    };
    return (queue = queue.then(() => (isCurrent() ? work() : undefined)).catch(fail));
  }

  async function grow() {
    if (isGrowing) return;
    isGrowing = true;
    end.element.classList.add("busy");
    await inTurn(() => readOn(pages, pages.length + 1));
    end.element.classList.remove("busy");
    isGrowing = false;
  }

  function refresh() {
    changedAt = performance.now();
    return inTurn(renew);
  }

  /** Starts anew after a change of the filter or the place. The rows of another place are hidden at once. */
  function restart() {
    [queue, run, pages] = [Promise.resolve(), run + 1, []];
    Object.assign(list, { hidden: drawnPlace !== placeKey(here()), ariaBusy: "true" });
    status.replaceChildren(make("span", { className: "faint busy" }, "Loading…"));
    end.show("", false);
    return inTurn(() => readOn([], 1));
  }

  /** Shows what this entry of the history had loaded, or else loads as much as it had before a reload. */
  async function open() {
    const before = held().get(name);
    if (before?.of !== heldName()) return inTurn(() => readOn([], kept().loaded?.[name] ?? 1));
    show(before.pages);
    // By then the view is usually at its former place. If it comes later, its scrolling renews what is in sight.
    requestAnimationFrame(refresh);
  }

  function onScroll() {
    clearTimeout(scrolling);
    scrolling = window.setTimeout(() => pages.length > 0 && inTurn(renew), SCROLL_MS);
  }
  addEventListener("scroll", onScroll, { signal });
  onChange(signal, refresh, everyMs);
  end.show("", false);
  return { content: [status, list, end.element], open, refresh, restart };
}
