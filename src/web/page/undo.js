// One discard or undo: what undoing it would do to each file at this moment, and doing that.
import { here, href } from "./address.js";
import { get, post } from "./api.js";
import { diff } from "./diff.js";
import { fateOf } from "./discarded.js";
import { box, make } from "./dom.js";
import { settleAt } from "./menu.js";
import { attempt, back, badge, button, counted, date, empty, faint, few, link, sync } from "./parts.js";
import { onChange } from "./pulse.js";

/**
 * @typedef {"restored" | "removed" | "merged" | "beside" | "staged"} Effect
 * @typedef {{effect: Effect, diff: import("./diff.js").FileDiff | null}} Step
 * @typedef {{file: string, version: string, path: string, steps: Step[]}} Planned
 * @typedef {import("./discarded.js").Discard & {worktree: string | null, planned: Planned[], unsaved: string[]}} Preview
 * @typedef {{id: string | null, unsaved: string[]} & Record<Effect, string[]>} Undone
 */

/** Each effect is told before it happens and after. @type {Record<Effect, [before: string, after: string]>} */
const EFFECTS = {
  restored: ["It will be put back as it was.", "Put back"],
  merged: ["It will be merged with the later edits.", "Merged with later edits"],
  beside: [
    "Later edits are in the way, so the saved version will be written beside it.",
    "Written beside the later version",
  ],
  removed: ["It will be removed.", "Removed"],
  staged: ["Its earlier version will be staged in git.", "Set in git's index"],
};
const LOOK_MS = 4000;
const NAMED_FILES = 20;

/** @param {Preview} preview */
function header(preview) {
  const { id, at, cause, command, trace, undid, undone_by, root } = preview;
  const title = cause === "prompt" ? "The files at a prompt" : make("code", {}, command);
  const links = [
    trace && link(href(`memory/${trace}`), cause === "prompt" ? "The prompt" : "The command"),
    undid && link(href(`discarded/${undid}`), "What it undid"),
    undone_by && link(href(`discarded/${undone_by}`), "Its undo"),
  ];
  const facts = faint(id, date(at), root !== here().worktree && `in ${root}`);
  return box(
    "card verdict",
    box("bar", fateOf(preview), make("h1", { className: "grow" }, title)),
    box("bar", facts, ...links),
  );
}

/** Says what an undo has done, and leads to the preview of taking it back. @param {Undone} undone */
function outcome(undone) {
  const lines = Object.entries(EFFECTS).map(
    ([effect, [, done]]) => /** @type {const} */ ([done, undone[/** @type {Effect} */ (effect)]]),
  );
  const told = [...lines, /** @type {const} */ (["Not saved, so not put back", undone.unsaved])].filter(
    ([, files]) => files.length > 0,
  );
  return make(
    "section",
    { className: "card outcome", role: "status", tabIndex: -1 },
    ...told.map(([done, files]) =>
      make("p", { className: "prose" }, make("strong", {}, `${done}: `), few(files, NAMED_FILES)),
    ),
    undone.id && box("", link(href(`discarded/${undone.id}`), "Take this back…")),
  );
}

/** @type {(id: string, planned: Planned, isNews: boolean, chosen: Set<string>, changed: () => void) => HTMLElement} */
function plannedFile(id, { file, path, steps }, isNews, chosen, changed) {
  const choice = make("input", { type: "checkbox", ariaLabel: path, checked: chosen.has(file) });
  choice.onchange = () => {
    if (choice.checked) chosen.add(file);
    else chosen.delete(file);
    changed();
  };
  const diffs = steps.map((step) => {
    const lines = diff((key, context) => get("undo/hunks", { id, file, key, context }));
    lines.show(step.diff ? [step.diff] : []);
    return step.diff && lines.element;
  });
  const effects = make("span", { className: "faint" }, steps.map(({ effect }) => EFFECTS[effect][0]).join(" "));
  const label = make(
    "label",
    { className: "bar" },
    choice,
    make("code", {}, path),
    isNews && badge("has just changed", "warn"),
    effects,
  );
  return box("planned", label, ...diffs);
}

/** @type {import("./parts.js").View} */
export async function undo(id = "", signal) {
  /** @type {Preview} */
  let preview = await get("undo", { id });
  if (preview.worktree) await settleAt({ worktree: preview.worktree }, signal);
  const verb = preview.cause === "undo" ? "Take back" : "Bring back";
  const chosen = new Set(preview.planned.map(({ file }) => file));
  /** These files have changed under the person's eyes. @type {Set<string>} */
  const news = new Set();
  let latest = 0;

  const [top, result, files, rest, status] = [box(""), box(""), box("stack"), box(""), make("span")];
  const all = make("input", { type: "checkbox", onchange: chooseAll });
  const act = button(verb, () => attempt(actions, status, "Working…", carryOut).then(count), "primary");
  const dismiss = button("Dismiss", () => attempt(actions, status, "Saving…", setAside).then(count));
  dismiss.title = "Takes this out of Activity's panel. It can still be brought back.";
  const actions = box("bar actions", make("label", { className: "bar" }, all, "All files"), act, dismiss, status);
  const title = make(
    "h2",
    {},
    preview.cause === "undo" ? "What taking it back would do" : "What bringing it back would do",
  );

  function count() {
    const total = preview.planned.length;
    const part = chosen.size < total ? `${chosen.size.toLocaleString()} of ` : "";
    act.textContent = chosen.size > 0 ? `${verb} ${part}${counted(total, "file")}` : verb;
    act.disabled = chosen.size === 0;
    Object.assign(all, { checked: chosen.size === total, indeterminate: chosen.size > 0 && chosen.size < total });
  }

  function chooseAll() {
    const isChosen = all.checked;
    chosen.clear();
    if (isChosen) preview.planned.forEach(({ file }) => chosen.add(file));
    files.querySelectorAll("input").forEach((choice) => (choice.checked = isChosen));
    count();
  }

  function draw() {
    const { planned, unsaved, beside } = preview;
    sync(top, [{ ...preview, planned: [] }], header);
    sync(files, planned, (one) => plannedFile(id, one, news.has(one.file), chosen, count));
    const lost =
      unsaved.length > 0 &&
      `No snapshot holds ${few(unsaved, NAMED_FILES)}. Snapshots leave out .env files and large ones, and age out.`;
    const nothing = lost
      ? empty("Nothing can be put back", lost)
      : beside.length > 0
        ? empty("Some of this work is still to merge", `Merge ${few(beside, NAMED_FILES)} by hand, and then delete it.`)
        : empty("Nothing is left to do", "Your files already have all of this work.");
    rest.replaceChildren(planned.length === 0 ? nothing : lost ? make("p", { className: "error" }, lost) : "");
    dismiss.hidden = preview.cause !== "discard" || preview.is_quiet || preview.is_dismissed;
    title.hidden = actions.hidden = planned.length === 0;
    count();
  }

  /** A file whose preview is not the one that was seen loses its tick, so that only a second look can choose it. */
  async function look() {
    const mine = ++latest;
    /** @type {Preview} */
    const now = await get("undo", { id });
    if (mine !== latest || JSON.stringify(now) === JSON.stringify(preview)) return;
    const seen = new Map(preview.planned.map(({ file, version }) => [file, version]));
    const same = new Set(now.planned.filter(({ file, version }) => seen.get(file) === version).map(({ file }) => file));
    for (const file of chosen) if (!same.has(file)) chosen.delete(file);
    for (const { file } of now.planned) if (!same.has(file)) news.add(file);
    preview = now;
    draw();
  }

  async function setAside() {
    await post("discards/dismiss", { id });
    await look();
    const told = make("p", { className: "card outcome", role: "status", tabIndex: -1 });
    told.append("Activity's panel leaves this out. You can still bring it back here.");
    result.replaceChildren(told);
    told.focus();
  }

  async function carryOut() {
    const wanted = preview.planned
      .filter(({ file }) => chosen.has(file))
      .map(({ file, version }) => ({ file, version }));
    /** @type {Undone} */
    const undone = await post("undo", { id, files: wanted }).catch(async (error) => {
      await look();
      // With no file left, the buttons and their status are hidden.
      if (actions.hidden)
        result.replaceChildren(make("p", { className: "error", role: "alert" }, "Nothing was changed."));
      throw error;
    });
    const told = outcome(undone);
    result.replaceChildren(told);
    // The files that are left were not chosen, and stay so.
    latest += 1;
    preview = await get("undo", { id });
    [chosen, news].forEach((files) => files.clear());
    files.replaceChildren();
    draw();
    told.focus();
  }

  draw();
  onChange(signal, look, LOOK_MS);
  return {
    title: id,
    content: [box("bar", back("discarded", "Discarded work")), top, result, title, files, rest, actions],
  };
}
