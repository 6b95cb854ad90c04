// Shows the view that the address names.
import { activity } from "./activity.js";
import { held, here, isReturn, keep, kept, placeKey, route } from "./address.js";
import { discarded } from "./discarded.js";
import { box, make } from "./dom.js";
import { helped } from "./helped.js";
import { memory } from "./memory.js";
import { settle } from "./menu.js";
import { empty, messageOf, report } from "./parts.js";
import { beat, entitle, keepBeating } from "./pulse.js";
import { record } from "./record.js";
import { recording } from "./recording.js";
import { recordings } from "./recordings.js";
import { review } from "./review.js";
import { terminal } from "./terminal.js";
import { terminals } from "./terminals.js";
import { undo } from "./undo.js";
import { work, workItem } from "./work.js";

/** Each view, and the one for a single thing in it. */
const views = new Map([
  ["activity", [activity]],
  ["review", [activity, review]],
  ["terminals", [terminals, terminal]],
  ["recordings", [recordings, recording]],
  ["memory", [memory, record]],
  ["work", [work, workItem]],
  ["helped", [helped]],
  ["discarded", [discarded, undo]],
]);
/** A view of the same place that takes longer than this to load gives way to a sign of loading. */
const PATIENCE_MS = 200;
const main = document.querySelector("main") ?? make("main");
let shown = new AbortController();
let [isListShown, scrolling, shownPlace] = [false, 0, ""];
/** This is what the entry of the history that is shown holds. @type {Map<string, unknown> | undefined} */
let shownEntry;

/** @type {(signal: AbortSignal) => Promise<import("./parts.js").Shown>} */
async function load(signal) {
  const { view, id } = route();
  const [list = activity, single = list] = views.get(view) ?? [];
  try {
    await settle(here(), signal);
    if (isReturn()) beat().catch(report);
    else await beat();
    signal.throwIfAborted();
    return await (id ? single : list)(id, signal);
  } catch (error) {
    return { title: "Not found", content: [empty("This cannot be shown", messageOf(error))] };
  }
}

/** @param {HTMLElement} view */
function put(view) {
  // The link that was followed is about to go, and the keyboard must not be left nowhere.
  if (main.contains(document.activeElement)) main.focus({ preventScroll: true });
  main.replaceChildren(view);
}

const showLoading = () => put(make("p", { className: "loading faint busy", role: "status" }, "Loading…"));

/** Notes where the person is in the list that they leave. */
function leave() {
  const row = document.activeElement?.closest("[data-key]");
  if (isListShown) shownEntry?.set("left", { scroll: scrollY, key: row?.getAttribute("data-key") });
  shown.abort();
  clearTimeout(scrolling);
}

/** @param {string} key */
function focusRow(key) {
  const row = main.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const control = row?.matches("a, summary") ? row : row?.querySelector("a, summary");
  if (control instanceof HTMLElement && document.activeElement === main) control.focus({ preventScroll: true });
}

async function show() {
  leave();
  const { signal } = (shown = new AbortController());
  // The token has been stored, and the address bar need not show it.
  history.replaceState(
    history.state ?? { hasPrevious: Boolean(shownEntry) },
    "",
    `/${views.has(route().view) ? location.hash : `#/activity?${route().query}`}`,
  );
  isListShown = false;
  report();

  const { scroll = 0, key } = held().get("left") ?? kept();
  // One project's records never stand under another's name.
  if (placeKey(here()) !== shownPlace) showLoading();
  const patience = setTimeout(() => signal.aborted || showLoading(), PATIENCE_MS);
  const { title, content, fills = false, opened } = await load(signal);
  clearTimeout(patience);
  if (signal.aborted) return;

  document.body.classList.toggle("fills", fills);
  put(box("view", ...content));
  entitle(title);
  scrollTo(0, scroll);
  if (key) focusRow(key);
  // A review is a list of turns, whose place is kept too.
  isListShown = !route().id || route().view === "review";
  noteShown();
  await opened?.();
}

function noteShown() {
  [shownEntry, shownPlace] = [held(), placeKey(here())];
}

const keepScroll = () => isListShown && keep({ scroll: scrollY });
history.scrollRestoration = "manual";
addEventListener("click", keepScroll, { capture: true });
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = window.setTimeout(keepScroll, 300);
});
// As in a terminal. The browser would open its inspector.
addEventListener("keydown", (event) => {
  if (
    !event.ctrlKey ||
    !event.shiftKey ||
    !(event.code === "KeyC" || event.key.toLowerCase() === "c") ||
    !document.body.classList.contains("fills")
  )
    return;
  event.preventDefault();
  document.execCommand("copy");
});
addEventListener("unhandledrejection", (event) => report(event.reason));
addEventListener("hashchange", show);
// A search for an id moves the address under the view that is shown.
addEventListener("moved", noteShown);
keepBeating();
await show();
