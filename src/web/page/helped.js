// What termkeep did for you: its totals, each time with its evidence, and the mark on a hint that was wrong.
import { amend, href, route } from "./address.js";
import { get, post } from "./api.js";
import { box, make } from "./dom.js";
import { choice, counter, paged } from "./list.js";
import { attempt, badge, button, date, empty, faint, link } from "./parts.js";
import { onChange } from "./pulse.js";

/**
 * @typedef {"hidden_failure" | "fix_returned" | "rerun_spared" | "claim_sent_back" | "undo"} Kind
 * @typedef {{id: string, at: number, kind: Kind, agent: string, text: string, claim: string | null, evidence: string[],
 *   fix: string | null, is_wrong: boolean, commands?: string[], files?: string[]}} Entry
 * @typedef {{totals: Partial<Record<Kind, number>>, wrong: number}} Totals
 */

/** Each kind has its name for one and for several, and says what a mark on it does. */
const KINDS = {
  hidden_failure: {
    names: ["hidden failure told", "hidden failures told"],
    marked:
      "These errors are not told again when an exit code hides them, no reply is sent back for them, " +
      "and briefings leave them out. Receipts still count the check as failing.",
  },
  fix_returned: { names: ["fix returned", "fixes returned"], marked: "This fix is not given again on this machine." },
  claim_sent_back: {
    names: ["claim sent back", "claims sent back"],
    marked: "This sentence is not sent back again for these errors.",
  },
  rerun_spared: { names: ["rerun spared", "reruns spared"], marked: "This does not count as help." },
  undo: { names: ["undo", "undos"], marked: "" },
};
/** A period is so many days, with today as the last. @type {[string, string][]} */
const PERIODS = [
  ["1", "Today"],
  ["7", "The last 7 days"],
  ["", "The last 30 days"],
  ["all", "All time"],
];
const USUAL_DAYS = 30;
/** A hook notes its help in a file, which is no change to the database. */
const LOOK_MS = 5000;

/** Gives a text with what stands between its backticks as code. @param {string} text */
const withCode = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? make("code", {}, part) : part));

/** Tells an entry in a sentence, and gives the detail that follows that. @type {(entry: Entry) => [string, string]} */
function told({ kind, agent, text, claim, commands = [], files = [] }) {
  const who = agent === "web" ? "You" : agent === "cli" ? "Someone on the command line" : agent;
  const listed = (/** @type {string[]} */ names) => names.map((name) => `\`${name}\``).join(", ");
  const remedy = [
    commands.length > 0 && `ran ${listed(commands)}`,
    files.length > 0 && `changed ${listed(files)}`,
  ].filter(Boolean);
  switch (kind) {
    case "hidden_failure":
      return [`${who} was told of a failure that the exit code hid.`, text];
    case "fix_returned":
      return [
        `${who} was told how the same error was fixed before.`,
        remedy.length > 0 ? `${text}. Someone ${remedy.join(" and ")}.` : text,
      ];
    case "claim_sent_back":
      // The agent was given the run's age, which does not hold later.
      return [
        `${who} was sent back for saying “${claim}”`,
        text.replace(/ on exactly this tree \(trace:\d+, [^)]*\)/g, " on those very files"),
      ];
    case "rerun_spared":
      return [`${who} did not have to run a check again.`, text.charAt(0).toUpperCase() + text.slice(1)];
    case "undo":
      return [`${who} undid a change to the files.`, text.charAt(0).toUpperCase() + text.slice(1)];
  }
}

/** @param {Entry} entry */
function evidenceOf({ id, kind, evidence, fix }) {
  if (kind === "undo") return [link(href(`discarded/${id}`), "The undo")];
  const runs = evidence.map((trace) =>
    link(href(`memory/${trace}`), evidence.length > 1 ? `The run (${trace})` : "The run"),
  );
  return [...runs, fix && link(href(`memory/${fix}`), "The fix")];
}

/** @type {(entry: Entry, mark: (entry: Entry) => Promise<void>, effect: string | undefined) => HTMLElement} */
function row(entry, mark, effect) {
  const { id, at, kind, is_wrong } = entry;
  const [[sentence, detail], status] = [told(entry), make("span")];
  const toggle = button(is_wrong ? "Take the mark back" : "Mark as wrong", () =>
    attempt(card, status, "Saving…", () => mark(entry)),
  );
  const foreseen = KINDS[kind].marked.replace(/^T/, "If you mark it, t");
  const card = make(
    "article",
    { className: `card help${is_wrong ? " wrong" : ""}` },
    make("h3", {}, sentence),
    make("p", { className: "prose" }, ...withCode(detail)),
    is_wrong && box("bar", badge("marked wrong", "warn"), faint(effect ?? KINDS[kind].marked)),
    !is_wrong && foreseen && box("", faint(foreseen)),
    box("bar", faint(date(at), id), ...evidenceOf(entry), box("spring"), status, kind !== "undo" && toggle),
  );
  return card;
}

/** Makes the totals, each of which narrows the list to its kind. @param {() => unknown} changed */
function tiles(changed) {
  const chosen = () => route().query.get("show") ?? "";
  const all = [
    ...Object.entries(KINDS),
    /** @type {const} */ (["wrong", { names: ["marked wrong", "marked wrong"] }]),
  ].map(([kind, { names }]) => {
    const [count, name] = [make("strong"), make("span")];
    const onclick = () => {
      amend({ show: chosen() === kind ? "" : kind });
      changed();
    };
    return { kind, names, count, name, element: make("button", { className: "card", onclick }, count, name) };
  });
  /** @param {Totals} totals */
  function show({ totals, wrong }) {
    /** @type {Record<string, number>} */
    const counts = { ...totals, wrong };
    for (const { kind, names, count, name, element } of all) {
      count.textContent = (counts[kind] ?? 0).toLocaleString();
      name.textContent = ` ${names[counts[kind] === 1 ? 0 : 1]}`;
      element.ariaPressed = String(chosen() === kind);
      element.classList.toggle("none", !counts[kind]);
    }
  }
  const element = make(
    "div",
    { className: "totals", role: "group", ariaLabel: "Totals" },
    ...all.map((tile) => tile.element),
  );
  return { element, chosen, show };
}

/** @type {import("./parts.js").View} */
export async function helped(_, signal) {
  const period = choice("days", "Period", PERIODS);
  function since() {
    const today = new Date(new Date().setHours(0, 0, 0, 0));
    return period.value === "all"
      ? ""
      : String(today.setDate(today.getDate() + 1 - (Number(period.value) || USUAL_DAYS)));
  }
  const restart = () => Promise.all([count(), list.restart()]);
  const totals = tiles(restart);
  async function count() {
    const asked = since();
    /** @type {Totals} */
    const counted = await get("helped/totals", { since: asked });
    if (asked === since()) totals.show(counted);
  }
  period.onchange = () => {
    amend({ days: period.value });
    restart();
  };

  /** The server may have more to say of a mark than its kind does. @type {Map<string, string>} */
  const effects = new Map();
  /** @param {Entry} entry */
  async function mark({ id, is_wrong }) {
    /** @type {{effect: string}} */
    const { effect } = await post("helped", { id, is_wrong: !is_wrong });
    if (!is_wrong) effects.set(id, effect);
    await Promise.all([count(), list.refresh()]);
    const card = document.querySelector(`[data-key="${id}"]`);
    if (!is_wrong) card?.querySelector(".badge + .faint")?.replaceChildren(effect);
    card?.querySelector("button")?.focus();
  }
  const nothing = () =>
    totals.chosen()
      ? empty("Nothing of this kind in this period", "Press its total again to see every kind.")
      : empty(
          "No help in this period",
          "termkeep notes here each time that it tells an agent of a hidden failure or an earlier fix.",
        );
  const filter = () => ({ since: since(), show: totals.chosen() });
  const draw = (/** @type {Entry} */ entry) => row(entry, mark, effects.get(entry.id));
  const length = counter("time");
  const list = paged(
    { path: "helped", keyOf: ({ id }) => id, filter, row: draw, nothing, count: length.count, everyMs: LOOK_MS },
    signal,
  );
  onChange(signal, count, LOOK_MS);
  await Promise.all([count(), list.open()]);

  const top = box(
    "bar",
    make("h1", { className: "grow" }, "What termkeep did for you"),
    link(href("discarded"), "Discarded work"),
    period,
  );
  return { title: "Helped", content: [top, totals.element, length.element, ...list.content] };
}
