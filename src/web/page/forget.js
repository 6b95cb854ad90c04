// Forgetting a memory, and purging the words of it that remain elsewhere.
import { href } from "./address.js";
import { post } from "./api.js";
import { box, make } from "./dom.js";
import { row } from "./memory.js";
import { attempt, button, confirm, counted, dialog } from "./parts.js";

/**
 * @typedef {import("./memory.js").Item} Item
 * @typedef {{records: {item: Item}[], was_shared: boolean}} Remains
 * @typedef {{records: string[], recordings: {session: string}[], files: number, checkpoints: string[], unreached: string[], remaining: string[]}} Places
 */

/** How many of a memory's words are looked for in what remains. */
const COMPARED_WORDS = 200;

const leave = () => location.replace(href("memory"));

/** @param {Item} item */
export function forget(item) {
  const stays = item.evidence.length > 0 ? " Its evidence stays, and may hold the same words." : "";
  confirm(`Forget this memory? It is deleted, with its earlier versions, from the database file.${stays}`, "Forget it", "Forgetting…", async () => {
    /** @type {Remains} */
    const { records, was_shared } = await post("forget", { id: item.id });
    const remaining = records.map((record) => record.item);
    if (remaining.length === 0 && !was_shared) leave();
    else offerPurge(item, remaining, was_shared);
  });
}

/** The longest run of the words of `text` that stands in one of `others`. @type {(text: string, others: string[]) => string} */
function sharedWords(text, others) {
  const words = text.split(/\s+/).slice(0, COMPARED_WORDS);
  const rest = others.map((other) => other.replace(/\s+/g, " ")).join("\n");
  let longest = "";
  for (let start = 0; start < words.length; start++) {
    for (let end = start + 1; end <= words.length; end++) {
      const run = words.slice(start, end).join(" ").replace(/[.,;]$/, "");
      if (!rest.includes(run)) break;
      if (run.length > longest.length) longest = run;
    }
  }
  return longest;
}

/** @type {(places: Places, isMasked: boolean) => string} */
function described({ records, recordings, files, checkpoints, unreached, remaining }, isMasked) {
  const where = [records.length && counted(records.length, "record"), recordings.length && counted(recordings.length, "recording"), files && counted(files, "waiting file")].filter(Boolean);
  return [
    where.length > 0 ? `${isMasked ? "Masked in" : "It stands in"} ${where.join(" and ")}.` : "No record or recording holds it.",
    checkpoints.length > 0 && `It stays in the saved files of ${checkpoints.join(", ")}.`,
    unreached.length > 0 && `Stop these sessions and purge again: ${unreached.join(", ")}.`,
    remaining.length > 0 && `It stays in ${remaining.join(", ")}.`,
  ].filter(Boolean).join(" ");
}

/** @type {(item: Item, remaining: Item[], wasShared: boolean) => void} */
function offerPurge(item, remaining, wasShared) {
  const field = make("input", { ariaLabel: "Text to purge", value: sharedWords(item.text, remaining.map(({ text }) => text)) });
  const [status, result, rows] = [make("p"), make("p", { role: "status" }), box("stack remains", ...remaining.map(row))];
  /** @type {(masks: boolean) => Promise<void>} */
  const purge = (masks) =>
    attempt(shown, status, masks ? "Purging…" : "Looking…", async () => {
      result.textContent = described(await post("purge", { text: field.value, masks }), masks);
      if (masks) rows.remove();
    });

  const offer = remaining.length > 0 && [
    make("p", {}, `Some of its words remain in ${counted(remaining.length, "record")}, and in the recordings of those that have one.`),
    rows,
    make("label", {}, "Purging masks this text in every project's records and recordings, for good:", field),
  ];
  const buttons = offer ? [button("Find it", () => purge(false)), button("Purge", () => purge(true), "danger")] : [];
  const shared = wasShared && make("p", {}, "It was shared, so the next sync deletes it for teammates. The git history of the remote still holds it.");
  const shown = dialog(make("h2", {}, "It is forgotten"), shared, ...(offer || []), status, result, box("bar", button("Done", () => shown.close()), ...buttons));
  shown.addEventListener("close", leave);
}
