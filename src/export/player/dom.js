// Building elements. Text only ever becomes text nodes.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/** @type {(className: string, ...children: Child[]) => HTMLElement} */
export const box = (className, ...children) => make("div", { className }, ...children);

/**
 * A small button whose sign needs a name. A click leaves the focus where it is.
 * @type {(sign: string, name: string, onclick: () => unknown) => HTMLButtonElement}
 */
export const tool = (sign, name, onclick) =>
  make(
    "button",
    { className: "tool", title: name, ariaLabel: name, onclick, onmousedown: (event) => event.preventDefault() },
    sign,
  );

/** @param {number} ms */
export function clock(ms) {
  const seconds = Math.floor(ms / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** @param {Node} element */
export function hasSelection(element) {
  const selection = getSelection();
  return Boolean(selection && !selection.isCollapsed && selection.containsNode(element, true));
}

/**
 * Scrolls `list` alone, and only if `item` is out of its view.
 * @type {(list: HTMLElement, item: Element | Range) => void}
 */
export function reveal(list, item) {
  const [outer, inner] = [list.getBoundingClientRect(), item.getBoundingClientRect()];
  list.scrollTop += Math.min(inner.top - outer.top, Math.max(0, inner.bottom - outer.top - list.clientHeight));
}
