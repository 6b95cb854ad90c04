// Forgetting a memory, and purging the words of it that remain elsewhere.
import { href } from "./address.js";
import { post } from "./api.js";
import { box, make } from "./dom.js";
import { row } from "./memory.js";
import { attempt, button, confirm, dialog } from "./parts.js";

/**
 * @typedef {import("./memory.js").Item} Item
 * @typedef {{records: {item: Item}[], places: string[], was_shared: boolean}} Remains
 */

const leave = () => location.replace(href("memory"));

/**
 * Forgets a memory, if it is still as it was `seen`. Otherwise the question closes on the conflict.
 * @type {(item: Item, seen: object, showConflict: () => Promise<boolean>) => void}
 */
export function forget(item, seen, showConflict) {
  const stays = item.evidence.length > 0 ? " Its evidence stays, and may hold the same words." : "";
  confirm(
    `Forget this memory? It is deleted, with its earlier versions, from the database file.${stays}`,
    "Forget it",
    "Forgetting…",
    async () => {
      /** @type {Remains | undefined} */
      const remains = await post("forget", { id: item.id, ...seen }).catch(async (error) => {
        if (!(await showConflict())) throw error;
      });
      if (!remains) return;
      if (remains.records.length + remains.places.length === 0 && !remains.was_shared) leave();
      else offerPurge(remains);
    },
  );
}

/**
 * Looks for `text`, or masks it, and gives what the server says of that.
 * @type {(text: string, masks: boolean) => Promise<HTMLElement[]>}
 */
async function purge(text, masks) {
  /** @type {{lines: string[]}} */
  const { lines } = await post("purge", { text, masks });
  return lines.map((line) => make("p", {}, line));
}

/**
 * Says what remains. A purge takes a text that the person has typed, and a second click once they have seen its count.
 * @param {Remains} remains
 */
function offerPurge({ records, places, was_shared }) {
  const [status, result, question] = [make("p"), make("div", { role: "status" }), box("bar")];
  const withdraw = () => [result, question].forEach((part) => part.replaceChildren());
  const field = make("input", { ariaLabel: "Text to purge", oninput: withdraw });
  const before = make(
    "div",
    {},
    make("p", {}, places.length > 0 ? `Its text remains in ${places.join(", ")}.` : "No exact copy of it remains."),
    records.length > 0 && make("p", {}, "These records hold some of its words:"),
    box("stack remains", ...records.map((record) => row(record.item))),
  );

  /** @type {(text: string) => Promise<void>} */
  const mask = (text) =>
    attempt(shown, status, "Purging…", async () => {
      result.replaceChildren(...(await purge(text, true)));
      question.replaceChildren();
      before.remove();
    });
  const look = () =>
    attempt(shown, status, "Looking…", async () => {
      const text = field.value;
      withdraw();
      const found = await purge(text, false);
      if (text !== field.value) return;
      result.replaceChildren(...found);
      question.replaceChildren(
        "Mask it there, for good?",
        button("Cancel", withdraw),
        button("Mask it", () => mask(text), "danger"),
      );
      question.scrollIntoView({ block: "nearest" });
    });

  const shared =
    was_shared &&
    make(
      "p",
      {},
      "It was shared, so the next sync deletes it for teammates, but not for whoever shared it or has an edit that is not synced. The git history of the remote still holds it.",
    );
  const label = make(
    "label",
    {},
    "To mask a text in every project's records, recordings and checkpoints, type it:",
    field,
  );
  const buttons = box(
    "bar",
    button("Done", () => shown.close()),
    button("Purge", look),
  );
  const shown = dialog(make("h2", {}, "It is forgotten"), shared, before, label, buttons, status, result, question);
  shown.addEventListener("close", leave);
}
