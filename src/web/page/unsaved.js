// Asks before typed text is lost: by a link, Back, a menu, a reload, closing the tab, or a button of the view.
import { box, make } from "./dom.js";
import { resetMenus } from "./menu.js";
import { button, dialog } from "./parts.js";

/** @type {{isChanged: () => boolean, address: string, state: unknown} | undefined} */
let guarded;
/** @type {HTMLDialogElement | undefined} */
let asking;
/** This counts the changes of address since the question was put. */
let moves = 0;

/**
 * Guards the text of the view that is shown, for as long as `isChanged` says that it differs.
 * @param {() => boolean} isChanged
 */
export function guard(isChanged) {
  guarded = { isChanged, address: location.href, state: history.state };
}

/** Ends the guard, as after the text is saved. */
export const release = () => void (guarded = undefined);

/** Calls `leave`, but asks first if that would lose text. @param {() => unknown} leave */
export function mayLeave(leave) {
  function discard() {
    release();
    asking?.close();
    leave();
  }
  if (!guarded?.isChanged()) return discard();
  if (asking) return;
  const buttons = box(
    "bar",
    button("Keep editing", () => asking?.close(), "primary"),
    button("Discard it", discard, "danger"),
  );
  asking = dialog(make("p", {}, "Your edit is not saved. Discard it?"), buttons);
  asking.addEventListener("close", stay);
}

/** A browser tells of a move only once it is made, so the address has to be brought back. */
function stay() {
  const isNewEntry = moves === 1 && history.state === null;
  [asking, moves] = [undefined, 0];
  if (!guarded || location.href === guarded.address) return;
  if (isNewEntry) return history.back();
  history.pushState(guarded.state, "", guarded.address);
  resetMenus();
}

// This listener comes before the one that shows another view, since that module imports this one.
addEventListener("hashchange", (event) => {
  if (!guarded?.isChanged()) return release();
  event.stopImmediatePropagation();
  if (location.href === guarded.address) {
    asking?.close();
    return resetMenus();
  }
  moves += 1;
  mayLeave(() => dispatchEvent(new Event("hashchange")));
});
addEventListener("beforeunload", (event) => guarded?.isChanged() && event.preventDefault());
