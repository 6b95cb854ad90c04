// What the views share.
import { href, kept } from "./address.js";
import { box, make } from "./dom.js";

/**
 * @typedef {{session: string, id: string, state: string, exit: number | null, signal: string | null, command: string,
 *   running: string | null, cwd: string, agent: string, started_at: number, notes: string[], worktree: string, is_ours: boolean,
 *   is_here: boolean, is_idle: boolean, ending: import("./screen.js").Ending | null, question: {text: string, is_secret: boolean} | null,
 *   ports?: number[] | undefined}} Session
 * @typedef {import("./dom.js").Child} Child
 * @typedef {object} Shown
 * @property {string} title
 * @property {Child[]} content
 * @property {boolean} [fills] It takes the window's height, and scrolls inside.
 * @property {() => unknown} [opened] Called once it is on the page.
 * @typedef {(id: string | undefined, signal: AbortSignal) => Promise<Shown>} View
 */

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** Shows an error at the top of the window, or with none hides it. @param {unknown} [error] */
export function report(error) {
  if (error instanceof DOMException && error.name === "AbortError") return;
  Object.assign(document.getElementById("problem") ?? {}, {
    hidden: error === undefined,
    textContent: messageOf(error ?? ""),
  });
}

/** @type {(text: string, tone?: string) => HTMLElement} */
export const badge = (text, tone = "") => make("span", { className: `badge ${tone}` }, text);
/** @type {(...parts: (string | null | undefined | false)[]) => HTMLElement} */
export const faint = (...parts) => make("span", { className: "faint" }, parts.filter(Boolean).join(" · "));
/** @type {(href: string, text: string) => HTMLElement} */
export const link = (href, text) => make("a", { href }, text);
/** @type {(count: number, noun: string, plural?: string) => string} */
export const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString()} ${count === 1 ? noun : plural}`;
/**
 * Names the first few, and counts the rest of the `total`.
 * @type {(names: string[], most?: number, total?: number) => string}
 */
export const few = (names, most = 3, total = names.length) =>
  names.slice(0, most).join(", ") + (total > most ? ` and ${(total - most).toLocaleString()} more` : "");
/** @param {string} path */
export const folder = (path) => path.split("/").pop() || path;

/**
 * The second click of a double click may land on another button, so it never counts.
 * @type {(label: string, action: () => unknown, className?: string) => HTMLButtonElement}
 */
export const button = (label, action, className = "") =>
  make("button", { className, onclick: (event) => event.detail > 1 || action() }, label);

/**
 * Leads back to the view that led here, or else to the list of `view`.
 * @type {(view: string, name: string) => HTMLElement}
 */
export function back(view, name) {
  const onclick = (/** @type {Event} */ event) => {
    if (!kept().hasPrevious) return;
    event.preventDefault();
    history.back();
  };
  return make("a", { href: href(view), onclick }, kept().hasPrevious ? "← Back" : `← ${name}`);
}

/**
 * Says that there is nothing, and what to do next.
 * @type {(title: string, advice: string, command?: string) => HTMLElement}
 */
export const empty = (title, advice, command) =>
  box("empty", make("h2", {}, title), make("p", {}, advice), command && make("code", {}, command));

// Making a format takes far longer than using it, and a long list has thousands of times.
const TIME_FORMAT = new Intl.DateTimeFormat([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const DATE_FORMAT = new Intl.DateTimeFormat([], { dateStyle: "medium" });

/** @param {number} at */
export const timeOfDay = (at) => TIME_FORMAT.format(at);
/** @param {number} at */
export const date = (at) => `${DATE_FORMAT.format(at)}, ${timeOfDay(at)}`;

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.round(ms / 1000);
  return seconds < 120
    ? `${seconds}s`
    : seconds < 7200
      ? `${Math.round(seconds / 60)} min`
      : `${Math.round(seconds / 3600)} h`;
}

/** @param {Session} session */
export function state({ ending, question, is_idle }) {
  if (question) return badge(question.is_secret ? "wants a password" : "wants an answer", "warn");
  if (ending === null) return is_idle ? badge("idle") : badge("running", "accent");
  return badge(ending.text, { passed: "good", failed: "bad", crashed: "bad", stopped: "", unknown: "" }[ending.kind]);
}

/** Names the ports that a live session listens on, if there are any. @param {Session} session */
export const listening = ({ ports = [] }) =>
  ports.length > 0 && badge(`${ports.length > 1 ? "ports" : "port"} ${ports.join(", ")}`, "good");

/** These folds are open. They stay so when they are drawn again. @type {Set<string>} */
const unfolded = new Set();

/** @type {(key: string, summary: HTMLElement, ...content: Child[]) => HTMLDetailsElement} */
export function fold(key, summary, ...content) {
  const element = make("details", { open: unfolded.has(key) }, summary, ...content);
  element.ontoggle = () => (element.open ? unfolded.add(key) : unfolded.delete(key));
  return element;
}

/**
 * Marks `element` as the row of a list that shows the item with that key.
 * @type {<T extends HTMLElement>(key: string, element: T) => T}
 */
export function keyed(key, element) {
  element.dataset["key"] = key;
  return element;
}

/** Where it ran, and what has gone wrong with it. @param {Session} session */
export const about = ({ cwd, started_at, agent, notes, ending }) => [
  faint(cwd, `started ${date(started_at)} by ${agent}`),
  ...notes.map((note) => make("span", { className: ending?.kind === "crashed" ? "error" : "faint" }, note)),
];

/**
 * Runs `work` with the buttons in `place` off, and shows its progress and its error in `status`.
 * @type {(place: HTMLElement, status: HTMLElement, doing: string, work: () => Promise<unknown>) => Promise<void>}
 */
export async function attempt(place, status, doing, work) {
  const buttons = [...place.querySelectorAll("button")].filter((button) => !button.disabled);
  buttons.forEach((button) => (button.disabled = true));
  Object.assign(status, { role: "status", className: "faint busy", textContent: doing });
  try {
    await work();
    Object.assign(status, { className: "", textContent: "" });
  } catch (error) {
    Object.assign(status, { role: "alert", className: "error", textContent: messageOf(error) });
    status.scrollIntoView({ block: "nearest" });
  } finally {
    buttons.forEach((button) => (button.disabled = false));
  }
}

/** A modal dialog, which goes when it is closed or the view is left. @param {...Child} content */
export function dialog(...content) {
  const element = make("dialog", { onclose: () => element.remove() }, ...content);
  document.querySelector("main")?.appendChild(element).showModal();
  return element;
}

/**
 * Asks before something that cannot be undone, and stays until that is done.
 * @type {(question: string, verb: string, doing: string, work: () => Promise<unknown>) => void}
 */
export function confirm(question, verb, doing, work) {
  const status = make("p");
  const agree = () => attempt(asking, status, doing, () => work().then(() => asking.close()));
  const asking = dialog(
    make("p", {}, question),
    status,
    box(
      "bar",
      button("Cancel", () => asking.close()),
      button(verb, agree, "danger"),
    ),
  );
}

/** @type {WeakMap<Element, string>} */
const sources = new WeakMap();

/**
 * Makes `parent` show `items`. An element whose item has not changed stays, with its selection and focus.
 * @type {<T>(parent: Element, items: T[], render: (item: T) => Element) => void}
 */
export function sync(parent, items, render) {
  const old = new Map([...parent.children].map((child) => [sources.get(child), child]));
  const wanted = items.map((item) => {
    const source = JSON.stringify(item);
    const element = old.get(source) ?? render(item);
    old.delete(source);
    sources.set(element, source);
    return element;
  });
  const stays = new Set(wanted);
  for (const child of [...parent.children]) if (!stays.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const element of wanted) {
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
}
