// Makes a long list one stop for the Tab key. The arrow keys, Page Up, Page Down, Home and End move inside it.

/**
 * These controls give up their own stops. Fields keep their stops and their keys, and so does all that is in a form.
 */
const ROVING_CONTROLS = ":is(a[href], button, summary, [data-roves]):not(form *, dialog *)";
/** Page Up and Page Down move by this many rows. */
const PAGE_ROWS = 10;

/**
 * Rows may be added, moved and replaced at any time. The focus then stays on the row with the same `data-key`, or else in its place.
 * @param {HTMLElement} list
 * @param {{rows?: string, reach?: (end: "first" | "last") => unknown}} [options] The selector `rows` finds the rows, which are
 *   otherwise the list's children. Home and End wait for `reach`, which can load the rows at that end.
 */
export function roving(list, { rows = ":scope > *", reach } = {}) {
  /** @type {HTMLElement | undefined} This control is the list's stop. */
  let stop;
  /** @type {{key: string | undefined, row: number, column: number}} */
  let place = { key: undefined, row: 0, column: 0 };
  let hasFocus = false;

  /** @type {(within: ParentNode, selector: string) => HTMLElement[]} */
  const all = (within, selector) =>
    [...within.querySelectorAll(selector)].filter((found) => found instanceof HTMLElement);
  /** @param {HTMLElement} row */
  const controlsOf = (row) =>
    [row, ...all(row, ROVING_CONTROLS)].filter((one) => one.matches(ROVING_CONTROLS) && isUsable(one));
  /** A list that is not on the page yet has no layout to ask. @param {HTMLElement} control */
  const isUsable = (control) => !control.matches(":disabled") && (!list.checkVisibility() || control.checkVisibility());

  /** @param {HTMLElement} control */
  function setStop(control) {
    if (stop) stop.tabIndex = -1;
    (stop = control).tabIndex = 0;
    const every = all(list, rows);
    const index = every.findLastIndex((row) => row.contains(control));
    const row = every[index];
    if (row) place = { key: row.dataset["key"], row: index, column: Math.max(0, controlsOf(row).indexOf(control)) };
  }

  /**
   * Gives a control of the first of these rows that has any.
   * @type {(candidates: HTMLElement[], column?: number) => HTMLElement | undefined}
   */
  function firstIn(candidates, column = 0) {
    const row = candidates.find((row) => controlsOf(row).length > 0);
    return (
      row &&
      controlsOf(row)
        .slice(0, column + 1)
        .at(-1)
    );
  }

  /** Takes the stops from new controls, and finds an heir for a stop that is gone. */
  function mend() {
    const every = all(list, rows);
    const fresh = `${ROVING_CONTROLS}:not([tabindex="-1"])`;
    for (const control of every.flatMap((row) => [row, ...all(row, fresh)])) {
      if (control !== stop && control.matches(fresh)) control.tabIndex = -1;
    }
    if (!stop || !list.contains(stop) || !isUsable(stop)) {
      const same = every.filter((row) => place.key !== undefined && row.dataset["key"] === place.key);
      const heir = firstIn([...same, ...every.slice(place.row), ...every.slice(0, place.row).reverse()], place.column);
      if (heir) setStop(heir);
    } else if (hasFocus) setStop(stop);
    if (hasFocus && document.activeElement === document.body) stop?.focus({ preventScroll: true });
  }

  /** @param {HTMLElement | undefined} control */
  function go(control) {
    control?.focus({ preventScroll: true });
    control?.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} count */
  function moveBy(count) {
    const every = all(list, rows);
    const ahead = count > 0 ? every.slice(place.row + 1) : every.slice(0, place.row).reverse();
    const skipped = Math.min(Math.abs(count), ahead.length) - 1;
    go(firstIn([...ahead.slice(skipped), ...ahead.slice(0, skipped).reverse()]));
  }

  /** @param {"first" | "last"} end */
  async function moveTo(end) {
    await reach?.(end);
    if (hasFocus) go(firstIn(end === "first" ? all(list, rows) : all(list, rows).reverse()));
  }

  list.addEventListener("keydown", (event) => {
    // Tab may leave the page, which `mend` could not tell from the loss of a replaced row.
    if (event.key === "Tab" && !event.defaultPrevented) hasFocus = false;
    if (!stop || event.target !== stop || event.defaultPrevented || event.altKey || event.metaKey || event.shiftKey)
      return;
    setStop(stop);
    const row = all(list, rows)[place.row];
    const beside = row ? controlsOf(row) : [];
    /** @type {Record<string, false | (() => unknown)>} */
    const moves = {
      ArrowDown: () => moveBy(1),
      ArrowUp: () => moveBy(-1),
      PageDown: () => moveBy(PAGE_ROWS),
      PageUp: () => moveBy(-PAGE_ROWS),
      Home: () => moveTo("first"),
      End: () => moveTo("last"),
      // A row with one control leaves these keys to the page, where the player skips with them.
      ArrowRight: beside.length > 1 && (() => go(beside[place.column + 1])),
      ArrowLeft: beside.length > 1 && (() => go(beside[place.column - 1])),
    };
    const move = moves[event.key];
    if (!move) return;
    event.preventDefault();
    move();
  });
  list.addEventListener("focusin", ({ target }) => {
    hasFocus = true;
    if (!(target instanceof HTMLElement) || !target.matches(ROVING_CONTROLS)) return;
    if (all(list, rows).some((row) => row.contains(target))) setStop(target);
  });
  // A row that is replaced loses the focus too, so this looks only after `mend` has had its turn.
  list.addEventListener("focusout", () => setTimeout(() => (hasFocus = list.contains(document.activeElement))));
  new MutationObserver(mend).observe(list, {
    childList: true,
    subtree: true,
    attributeFilter: ["hidden", "open", "disabled"],
  });
  mend();

  /** Has Tab enter the list at that row, unless the person is moving in the list. @param {Element} row */
  function prefer(row) {
    const control = !hasFocus && row instanceof HTMLElement && firstIn([row]);
    if (control) setStop(control);
  }
  return { prefer };
}
