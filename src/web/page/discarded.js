// The list of a working tree's discards and undos.
import { href } from "./address.js";
import { box, make } from "./dom.js";
import { counter, paged } from "./list.js";
import { badge, date, empty, faint, few } from "./parts.js";

/**
 * @typedef {"standing" | "partly_undone" | "undone" | "beside" | "back" | "unsaved" | "old"} Fate
 * @typedef {{id: string, at: number, cause: "discard" | "undo" | "prompt", command: string, trace: string | null,
 *   undid: string | null, agent: string, is_quiet: boolean, root: string, files: string[], file_count: number, fate: Fate,
 *   undone_by: string | null, is_dismissed: boolean, beside: string[]}} Discard
 */

/** @type {Record<Fate, [text: string, tone: string]>} */
const FATES = {
  standing: ["discarded", "warn"],
  partly_undone: ["partly back", "warn"],
  undone: ["brought back", "good"],
  beside: ["to merge", "warn"],
  back: ["back without undo", "good"],
  unsaved: ["not saved", "bad"],
  old: ["may have aged out", ""],
};
const NAMED_FILES = 4;
/** A hook notes a discard in a file, and a person may put a file back by hand. Neither changes the database. */
export const LOOK_MS = 10_000;

/** @param {Discard} discard */
export function fateOf({ cause, fate, is_quiet, is_dismissed }) {
  if (cause === "prompt") return badge("snapshot");
  if (cause === "undo")
    return badge({ undone: "undo, taken back", partly_undone: "undo, partly taken back" }[String(fate)] ?? "undo");
  if (is_dismissed && fate === "standing") return badge("dismissed");
  return is_quiet && fate === "standing" ? badge("scratch or build files") : badge(...FATES[fate]);
}

/** @param {Discard} discard */
export const filesOf = ({ files, file_count }) => few(files, NAMED_FILES, file_count);

/** @param {Discard} discard */
const row = (discard) =>
  make(
    "a",
    { className: "card", href: href(`discarded/${discard.id}`) },
    box(
      "bar",
      fateOf(discard),
      make("code", { className: "grow clip" }, discard.command),
      faint(discard.id, date(discard.at)),
    ),
    make("p", { className: "prose" }, `${discard.cause === "undo" ? "Changed" : "Took"} ${filesOf(discard)}`),
  );

/** @type {import("./parts.js").View} */
export async function discarded(_, signal) {
  const nothing = () =>
    empty(
      "No work was discarded here",
      "When a command such as git checkout or rm takes uncommitted work, it can be brought back from here.",
    );
  const { element, count } = counter("record");
  const list = paged({ path: "discards", keyOf: ({ id }) => id, row, nothing, count, everyMs: LOOK_MS }, signal);
  await list.open();
  return { title: "Discarded work", content: [box("bar", make("h1", {}, "Discarded work")), element, ...list.content] };
}
