// One record with its evidence, and what can be done about a memory.
import { href, keep } from "./address.js";
import { get, post } from "./api.js";
import { hrefOfMoment } from "./events.js";
import { box, make } from "./dom.js";
import { forget } from "./forget.js";
import { body, heading } from "./memory.js";
import { markView, settle } from "./menu.js";
import { output } from "./output.js";
import { attempt, back, button, counted, date, faint, link } from "./parts.js";
import { guard, mayLeave, release } from "./unsaved.js";

/**
 * @typedef {import("./memory.js").Item} Item
 * @typedef {{status: string, updated_at: number, feedback: string[]}} Standing
 * @typedef {{item: Item, place: import("./address.js").Place, missing: number, conversation: string | null, memory: Standing | null}} Detail
 */

/** @param {Item} item */
function moment({ recording, recording_gone }) {
  if (recording_gone) return faint("Its recording is gone");
  return recording && link(hrefOfMoment(recording), "See it in the recording");
}

/** @type {import("./parts.js").View} */
export async function record(id = "", signal) {
  /** @type {Detail} */
  const { item, place, missing, conversation, memory } = await get("record", { id });
  await settle(place, signal);
  const turn = [item, ...item.evidence].find(
    (source) => source.id.startsWith("trace:") && !item.id.startsWith("summary:"),
  )?.id;
  const review =
    conversation &&
    link(href(`review/${encodeURIComponent(conversation)}`, { turn }), turn ? "Review its turn" : "Review it");
  if (item.id.startsWith("trace:") && item.label.startsWith("command")) {
    markView("activity");
    return command(item, review);
  }

  const times = [...new Set(memory?.feedback)].map(
    (event) => `${event} ${memory?.feedback.filter((other) => other === event).length}×`,
  );
  const facts = faint(
    item.files.join(", "),
    item.tags.map((tag) => `#${tag}`).join(" "),
    item.commit && `at ${item.commit.slice(0, 10)}`,
    ...times,
  );
  const newer = item.superseded_by && link(href(`memory/${item.superseded_by}`), `Replaced by ${item.superseded_by}`);
  const card = box("card", heading(item, newer, moment(item)), body(item), facts.textContent && box("", facts));

  const evidence = [
    ...item.evidence.map((source) =>
      box("card", heading(source, link(href(`memory/${source.id}`), "In full"), moment(source)), body(source)),
    ),
    ...(item.excerpts ?? []).map((excerpt) => box("card", faint("From another machine"), make("pre", {}, excerpt))),
  ];
  const none =
    missing > 0
      ? `${counted(missing, "piece")} of evidence ${missing === 1 ? "was" : "were"} deleted.`
      : memory && evidence.length === 0 && "None was given: this is its writer's word.";
  const content = [
    box("bar", back("memory", "Memory"), box("spring"), review),
    box("stack", card, memory && actions(item, memory)),
    (none || evidence.length > 0) && make("h2", {}, evidence.length > 0 ? `Evidence (${evidence.length})` : "Evidence"),
    box("stack", ...evidence, none && faint(none)),
  ];
  return { title: item.id, content };
}

/** @type {(item: Item, review: import("./dom.js").Child) => Promise<import("./parts.js").Shown>} */
async function command(item, review) {
  const facts = faint(item.id, item.by, date(item.at), item.commit && `at ${item.commit.slice(0, 10)}`);
  const { content, opened } = await output(item, [facts, !item.recording_gone && moment(item)]);
  return {
    title: item.id,
    content: [box("bar", back("activity", "Activity"), box("spring"), review), ...content],
    fills: true,
    opened,
  };
}

function reload() {
  keep({ scroll: 0 });
  dispatchEvent(new Event("hashchange"));
}

/** @type {(item: Item, standing: Standing) => HTMLElement} */
function actions(item, { status, updated_at }) {
  const [place, progress, theirs] = [box("actions"), make("span"), box("")];
  let seen = { version: item.version, status, updated_at };

  /** @type {(action: string, text?: string) => Promise<void>} */
  async function change(action, text) {
    /** @type {string} */
    const next = await post("record", { action, id: item.id, text, ...seen }).catch(async (error) => {
      await showConflict();
      throw error;
    });
    release();
    if (next !== item.id) return void (location.hash = href(`memory/${next}`));
    reload();
  }

  /**
   * Once the person has seen what someone else wrote, the same action goes through. It says whether there is a
   * conflict.
   */
  async function showConflict() {
    /** @type {Detail} */
    const now = await get("record", { id: item.id });
    const present = {
      version: now.item.version,
      status: now.memory?.status ?? status,
      updated_at: now.memory?.updated_at ?? 0,
    };
    if (JSON.stringify(present) === JSON.stringify(seen)) return false;
    [item, seen] = [now.item, present];
    const newer =
      now.item.superseded_by && link(href(`memory/${now.item.superseded_by}`), `Replaced by ${now.item.superseded_by}`);
    const warning = make(
      "strong",
      { role: "alert" },
      "It has changed, and now reads like this. Do it again to go ahead anyway.",
    );
    const facts = faint(
      item.files.join(", "),
      item.tags.map((tag) => `#${tag}`).join(" "),
      counted(item.evidence.length, "piece") + " of evidence",
    );
    theirs.replaceChildren(box("card conflict", warning, heading(item, newer), body(item), box("", facts)));
    return true;
  }

  /** @type {(label: string, action: string, text?: () => string, className?: string) => HTMLElement} */
  const saving = (label, action, text, className) =>
    button(label, () => attempt(place, progress, "Saving…", () => change(action, text?.())), className);

  /** @type {(action: string, verb: string, effect: string) => void} */
  function rewrite(action, verb, effect) {
    const field = make("textarea", { value: item.text, ariaLabel: "Memory text" });
    const [first, cancel] = [field.value, button("Cancel", () => mayLeave(reload))];
    guard(() => field.isConnected && field.value !== first);
    place.replaceChildren(
      field,
      theirs,
      box(
        "bar",
        saving(verb, action, () => field.value, "primary"),
        cancel,
        faint(effect),
        progress,
      ),
    );
    field.focus();
    place.scrollIntoView({ block: "nearest" });
  }

  function offer() {
    const buttons = [
      button("Edit", () => rewrite("edit", "Save", "Changes it in place.")),
      button("Correct", () => rewrite("correct", "Replace", "Marks it as wrong, and puts this in its place.")),
      status === "open" ? saving("Resolve", "resolve") : saving("Reopen", "reopen"),
    ];
    progress.textContent = "";
    const forgetting = button("Forget", () => forget(item, seen, showConflict), "danger");
    place.replaceChildren(theirs, box("bar", ...buttons, progress, box("spring"), forgetting));
  }
  offer();
  return place;
}
