// Changed files with their lines. The server compares and masks, and a file's lines are fetched once it is open and near.
import { box, hasSelection, make } from "./dom.js";
import { badge, button, counted, faint, messageOf } from "./parts.js";

/**
 * @typedef {"binary" | "too_large" | "secret" | "unsaved" | "unread"} Withheld
 * @typedef {"file" | "executable" | "link" | "submodule" | null} Mode
 * @typedef {{key: string, version: string, path: string, from: string | null, old_mode: Mode, new_mode: Mode, added: number,
 *   status: "added" | "deleted" | "modified" | "renamed" | "written", removed: number, withheld: Withheld | null,
 *   is_generated: boolean, marks?: {text: string, tone: string}[]}} FileDiff
 * @typedef {{side: "both" | "old" | "new", old: number | null, new: number | null, parts: string[],
 *   ending?: "crlf" | "missing"}} Row
 * @typedef {{lines_before: number, heading: string | null, rows: Row[]}} Hunk
 * @typedef {{hunks: Hunk[], lines_after: number, rows_left_out: number, withheld: Withheld | null}} Hunks
 * @typedef {(key: string, context: number) => Promise<Hunks>} Load
 */

const CONTEXT = 3;
/** Each click on a gap shows this many times as many unchanged lines. */
const WIDENING = 8;
/** A file with more changed lines starts folded, and so do the files after the first few dozen. */
const OPEN_LINES = 400;
const OPEN_FILES = 40;
/** Rows are drawn this many at a time. */
const ROWS = 1000;
const WITHHELD = {
  binary: "This is a binary file.",
  too_large: "This file is too large to compare here.",
  secret: "This file holds a project's variables, so its lines are never shown.",
  unsaved: "termkeep does not have this file's content. It was not saved, has aged out or was purged.",
  unread: "This file has not been read.",
};
const STATUS = { added: "new", deleted: "deleted", renamed: "renamed", written: "written whole", modified: "" };
const ENDINGS = { crlf: "CRLF", missing: "no newline at the end" };
/** These characters are invisible, or reorder the text around them. */
const HIDDEN = /[^\P{Cc}\t]|[\u200b\u202a-\u202e\u2066-\u2069\ufeff]/gu;

/** @param {string} text */
const visible = (text) =>
  text.replace(HIDDEN, (sign) => `<U+${sign.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}>`);

/** Gives the lines that files have gained and lost. @param {{added: number, removed: number}[]} files */
export function size(files) {
  const [added, removed] = [
    files.reduce((sum, file) => sum + file.added, 0),
    files.reduce((sum, file) => sum + file.removed, 0),
  ];
  const count = (/** @type {string} */ className, /** @type {string} */ sign, /** @type {number} */ lines) =>
    lines > 0 && make("span", { className }, `${sign}${lines.toLocaleString()} `);
  return make("span", { className: "size" }, count("gained", "+", added), count("lost", "−", removed));
}

/** @param {FileDiff} file */
function modeOf({ old_mode, new_mode }) {
  const names = { file: "plain file", executable: "executable", link: "symbolic link", submodule: "submodule" };
  if (old_mode && new_mode && old_mode !== new_mode) return `${names[old_mode]} → ${names[new_mode]}`;
  const mode = new_mode ?? old_mode ?? "file";
  return mode !== "file" && !(mode === "executable" && old_mode) && names[mode];
}

/** @param {FileDiff} file */
function heading(file) {
  const { path, from, status, withheld, is_generated, marks = [] } = file;
  const cut = path.lastIndexOf("/") + 1;
  const before = make("span", { className: "folders" }, visible((from ? `${from} → ` : "") + path.slice(0, cut)));
  const notes = [STATUS[status], modeOf(file), is_generated && "generated", withheld === "binary" && "binary"];
  return [
    make("code", {}, before, visible(path.slice(cut))),
    ...notes.flatMap((note) => (note ? [badge(note)] : [])),
    ...marks.map(({ text, tone }) => badge(text, tone)),
    size([file]),
  ];
}

/** The numbers and the sign are drawn by the style sheet, so that a copy has only the text. @param {Row} row */
function line({ side, old, new: now, parts, ending }) {
  const words = parts.map((part, index) => (index % 2 ? make("mark", {}, visible(part)) : visible(part)));
  const text = make(/** @type {const} */ ({ both: "span", old: "del", new: "ins" })[side], {}, ...words);
  const element = box(`line ${side}`, text);
  Object.assign(element.dataset, { old: old ?? "", new: now ?? "" });
  if (ending) text.dataset.ending = ENDINGS[ending];
  return element;
}

/** Draws the first rows, and a button for the next. @type {(pieces: (() => HTMLElement)[]) => HTMLElement[]} */
function inParts(pieces) {
  const rest = pieces.slice(ROWS);
  const more = button(
    `Show more of the ${counted(rest.length, "line")} left`,
    () => more.replaceWith(...inParts(rest)),
    "gap",
  );
  return [...pieces.slice(0, ROWS).map((draw) => draw()), ...(rest.length > 0 ? [more] : [])];
}

/** @type {(hunks: Hunks, widen: () => unknown) => HTMLElement[]} */
function lines({ hunks, lines_after, rows_left_out, withheld }, widen) {
  if (withheld) return [faint(WITHHELD[withheld])];
  if (hunks.length === 0) return [faint("No line has changed.")];
  const gap = (/** @type {number} */ count, /** @type {string | null} */ name) => () =>
    button([`↕ ${counted(count, "unchanged line")}`, name && visible(name)].filter(Boolean).join(" · "), widen, "gap");
  const pieces = hunks.flatMap(({ lines_before, heading, rows }, index) => [
    ...(lines_before > 0 ? [gap(lines_before, heading)] : index > 0 ? [() => box("gap")] : []),
    ...rows.map((row) => () => line(row)),
  ]);
  if (rows_left_out > 0) pieces.push(() => faint(`${counted(rows_left_out, "more line")} cannot be shown here.`));
  else if (lines_after > 0) pieces.push(gap(lines_after, null));
  return inParts(pieces);
}

/**
 * One file keeps its element for as long as it is listed.
 * @type {(first: FileDiff, isOpen: boolean, load: Load) => {element: HTMLDetailsElement, show: (file: FileDiff) => void}}
 */
function changedFile(first, isOpen, load) {
  const [summary, body] = [make("summary"), box("lines", make("span", { className: "faint busy" }, "Loading"))];
  const element = make("details", { className: "file", open: isOpen }, summary, body);
  let [file, context, isNear, asked, headed] = [first, CONTEXT, false, "", ""];
  body.style.minHeight = `${Math.min(first.added + first.removed, OPEN_LINES) * 1.25}em`;

  async function fill(isAskedFor = false) {
    const wanted = `${file.version} ${context}`;
    if (!element.open || !isNear || asked === wanted) return;
    asked = wanted;
    const drawn = await load(file.key, context).then((hunks) => lines(hunks, widen), failure);
    // Lines that are selected stay as they are until the person lets go of them.
    while (!isAskedFor && hasSelection(body))
      await new Promise((done) => document.addEventListener("selectionchange", done, { once: true }));
    if (asked !== wanted) return;
    if (body.contains(document.activeElement)) summary.focus({ preventScroll: true });
    body.style.minHeight = "";
    body.replaceChildren(...drawn);
  }
  function widen() {
    context *= WIDENING;
    return fill(true);
  }
  function retry() {
    asked = "";
    return fill(true);
  }
  /** @param {IntersectionObserverEntry[]} seen */
  function approach(seen) {
    isNear = seen.at(-1)?.isIntersecting ?? false;
    fill();
  }
  /** @param {unknown} error */
  const failure = (error) => [
    make("span", { className: "error" }, messageOf(error)),
    button("Try again", retry, "gap"),
  ];

  element.addEventListener("toggle", () => fill());
  new IntersectionObserver(approach, { rootMargin: "800px" }).observe(element);
  /** @param {FileDiff} next */
  function show(next) {
    file = next;
    if (headed !== JSON.stringify(next)) summary.replaceChildren(...heading(next));
    headed = JSON.stringify(next);
    fill();
  }
  return { element, show };
}

/**
 * Makes a list of changed files. `show` may be called again: a file that has not changed keeps its fold and its selection.
 * @param {Load} load
 */
export function diff(load) {
  const element = box("diff");
  /** @type {Map<string, ReturnType<typeof changedFile>>} */
  let shown = new Map();

  /** @param {FileDiff[]} files */
  function show(files) {
    const before = shown;
    shown = new Map();
    for (const [index, file] of files.entries()) {
      const isSmall = file.added + file.removed <= OPEN_LINES && index < OPEN_FILES;
      const isOpen =
        isSmall &&
        !file.is_generated &&
        file.status !== "deleted" &&
        (file.added + file.removed > 0 || file.withheld === "secret");
      const own = before.get(file.key) ?? changedFile(file, isOpen, load);
      own.show(file);
      shown.set(file.key, own);
    }
    for (const [key, own] of before) if (!shown.has(key)) own.element.remove();
    let next = element.firstElementChild;
    for (const own of shown.values()) {
      if (own.element === next) next = next.nextElementSibling;
      else element.insertBefore(own.element, next);
    }
  }

  /** Opens a file, and scrolls to it. @param {string} key */
  function reveal(key) {
    const file = shown.get(key)?.element;
    if (!file) return;
    file.open = true;
    file.scrollIntoView();
    file.querySelector("summary")?.focus({ preventScroll: true });
  }

  /** @param {boolean} isOpen */
  const unfold = (isOpen) => shown.forEach((own) => (own.element.open = isOpen));
  return { element, show, reveal, unfold };
}
