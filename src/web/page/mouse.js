// Passes the mouse on to a program that has asked for it. With Shift, it selects text as usual.

const CLICKS = ["click", "middle_click", "right_click"];
/** How far the wheel turns for one step. */
const WHEEL_PX = 100;

/**
 * @param {ReturnType<typeof import("./screen.js").screen>} view
 * @param {{isHeld: () => boolean, press: (typing: import("./keys.js").Typing) => void}} keyboard
 * @param {() => import("./live.js").Frame | undefined} frame
 */
export function passMouse({ element, cellAt }, { isHeld, press }, frame) {
  const isWanted = (/** @type {MouseEvent} */ event) => isHeld() && !event.shiftKey && Boolean(frame()?.wants_mouse);
  /** @type {{col: number, row: number} | undefined} */
  let down;
  let turned = 0;

  element.onmousedown = (event) => {
    const isOnScrollbar =
      event.target === element && (event.offsetX >= element.clientWidth || event.offsetY >= element.clientHeight);
    down = isWanted(event) && !isOnScrollbar ? cellAt(event) : undefined;
    if (down) event.preventDefault();
    // The browser would extend the selection from the caret, which is in the hidden field.
    const start =
      event.shiftKey &&
      isHeld() &&
      getSelection()?.isCollapsed &&
      document.caretPositionFromPoint(event.clientX, event.clientY);
    if (start) getSelection()?.collapse(start.offsetNode, start.offset);
  };
  element.onmouseup = (event) => {
    const [up, click] = [cellAt(event), CLICKS[event.button]];
    if (!down || !click) return;
    const isDrag = event.button === 0 && (up.col !== down.col || up.row !== down.row);
    press({ mouse: isDrag ? { action: "drag", ...down, to_col: up.col, to_row: up.row } : { action: click, ...down } });
    down = undefined;
  };
  element.oncontextmenu = (event) => void (isWanted(event) && event.preventDefault());

  /** A full-screen program that has not asked gets arrow keys for it. @param {WheelEvent} event */
  function wheel(event) {
    if (
      event.ctrlKey ||
      !event.deltaY ||
      !(isWanted(event) || (isHeld() && !event.shiftKey && frame()?.is_full_screen))
    )
      return;
    event.preventDefault();
    turned += event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : Math.sign(event.deltaY) * WHEEL_PX;
    if (Math.abs(turned) < WHEEL_PX) return;
    press({
      mouse: {
        action: turned < 0 ? "wheel_up" : "wheel_down",
        count: Math.min(Math.trunc(Math.abs(turned) / WHEEL_PX), 20),
        ...cellAt(event),
      },
    });
    turned %= WHEEL_PX;
  }
  element.addEventListener("wheel", wheel, { passive: false });
}
