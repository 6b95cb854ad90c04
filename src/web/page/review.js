// The review of a conversation: the verdict, what deserves a look, and then its whole diff or its turns.
import { amend, here, route } from "./address.js";
import { get } from "./api.js";
import { concerns } from "./concerns.js";
import { size } from "./diff.js";
import { box, make } from "./dom.js";
import { back, badge, button, counted, date, faint, folder, sync } from "./parts.js";
import { onChange } from "./pulse.js";
import { asides, changes, plan, turns } from "./turns.js";
import { silence, verdict } from "./verdict.js";

/**
 * @typedef {"passed" | "failed" | "unknown"} Verdict
 * @typedef {{command: string, verdict: Verdict, trace: string | null, at: number, tests_run: number | null,
 *   tests_skipped: number | null, failing: string[], changed: string[], borrowed?: "earlier" | "other" | null}} Run
 * @typedef {Run & {folder: string, state: "failed" | "stale" | "unknown" | "passed", newly_skipped: number, fewer_tests: number,
 *   doubt: string | null, is_marked_wrong: boolean, against: {new: string[], already_failing: string[]} | null}} Check
 * @typedef {{is_verified: boolean, tree: string | null, branch: string | null, checks: Check[], failing_at_commit: string[],
 *   left_out: {command: string, reason: "dismissed" | "refused" | "old"}[], snapshots_written: number, doubts: string[],
 *   are_tests_narrowed: boolean}} Receipt
 * @typedef {{sentence: string, topic: string, runs: Run[], reply: string, was_sent_back: boolean,
 *   backing: "contradicted" | "unbacked" | "unclear" | "stale" | "partial" | "backed"}} Claim
 * @typedef {{how: "skipped" | "deleted" | "file_deleted" | "moved" | "changed" | "runner" | "snapshot_rewritten",
 *   key: string, names: string[], tests?: string[]}} Weakened
 * @typedef {{files: import("./diff.js").FileDiff[], mixed: string[], weakened: Weakened[], secrets: string[]}} Changes
 * @typedef {Changes & {id: string, branch: string | null, titles: string[]}} Aside
 * @typedef {{id: string, at: number, ended_at: number, prompt: string | null, reply: string | null, reply_trace: string | null,
 *   cut_off: string | null, is_running: boolean, is_taken_back: boolean, has_snapshots: boolean, is_open_ended: boolean,
 *   switched: string[] | null, neighbours: {name: string, agent: string, task: string}[], file_count: number,
 *   outside: string[], unsaved: string[], runs: Run[], claims: Claim[]}} Turn
 * @typedef {{title: string | null, text: string | null, todos: {text: string, progress: string}[]}} Plan
 * @typedef {{state: "same"} | {state: "changed", files: string[]} | {state: "unknown", reason: string}} Since
 * @typedef {Changes & {agent: string, worktree: string, receipt: Receipt, since: Since, commits: string[], plan: Plan,
 *   turns: Turn[], discards: {id: string, command: string, files: string[], brought_back: string[], beside: string[]}[],
 *   not_committed: string[], overwritten: {key: string, lines: number, undo: string | null}[],
 *   came_in: string[], asides: Aside[], heard_at: number, snapshot_days: number}} Review
 * @typedef {{file: (key: string, aside?: string) => void, turn: (id: string) => void, plan: () => void}} Reveal
 */

/** The working tree changes without a word to termkeep, so it is looked at this often. */
const LOOK_MS = 3000;

/** @param {Review} review */
function about(review) {
  const { agent, worktree, receipt, turns } = review;
  const title = turns.find(({ prompt }) => prompt)?.prompt?.replace(/\s+/g, " ") ?? "Conversation";
  const place = worktree !== (here().worktree ?? here().project) && `in ${folder(worktree)}`;
  const facts = [date(turns[0]?.at ?? 0), receipt.branch && `on ${receipt.branch}`, place];
  return { title, agent, facts, state: turns.some(({ is_running }) => is_running) && (silence(review) ?? "running") };
}

/** @param {ReturnType<typeof about>} about */
function heading({ title, agent, facts, state }) {
  const line = box(
    "bar",
    back("activity", "Activity"),
    badge(agent, "accent"),
    state && badge(state, "warn"),
    faint(...facts),
  );
  return box("heading", line, make("h1", { title: title.slice(0, 1000) }, title));
}

/**
 * Shows one of several panels at a time, and keeps the choice in the address.
 * @param {Record<string, HTMLElement>} panels
 */
function tabs(panels) {
  const buttons = Object.fromEntries(Object.keys(panels).map((name) => [name, button("", () => choose(name), "tab")]));
  /** @param {string} chosen */
  function choose(chosen) {
    for (const [name, panel] of Object.entries(panels)) {
      panel.hidden = name !== chosen;
      buttons[name]?.setAttribute("aria-pressed", String(name === chosen));
    }
    amend({ show: chosen, turn: null });
  }
  /** @type {(name: string, ...content: import("./dom.js").Child[]) => void} */
  const label = (name, ...content) => buttons[name]?.replaceChildren(make("span", {}, ...content));
  return { element: box("tabs", ...Object.values(buttons)), buttons, choose, label };
}

/** @type {import("./parts.js").View} */
export async function review(id = "", signal) {
  const load = () => /** @type {Promise<Review>} */ (get("review", { id }));
  let latest = await load();
  signal.throwIfAborted();
  const [top, summary, planned] = [box("contents"), box("summary"), box("stack")];
  const [whole, each, apart] = [changes(id, null), turns(id), asides(id)];
  const panels = { diff: whole.element, aside: apart.element, turns: each.element, plan: planned };
  const bar = tabs(panels);
  /** @type {Reveal} */
  const reveal = {
    file: (key, aside) => (bar.choose(aside ? "aside" : "diff"), aside ? apart.reveal(aside, key) : whole.reveal(key)),
    turn: (turn) => (bar.choose("turns"), each.reveal(turn)),
    plan: () => (bar.choose("plan"), planned.scrollIntoView({ block: "nearest" })),
  };

  function show() {
    const { files, plan: intended } = latest;
    sync(top, [about(latest)], heading);
    const cards = [verdict(latest, reveal), concerns(latest, reveal)];
    // A card that has not changed stays, with its focus and its selection.
    sync(
      summary,
      cards.map((card) => card.outerHTML),
      (html) => cards.find((card) => card.outerHTML === html) ?? box(""),
    );
    bar.label("diff", `${counted(files.length, "file")} changed `, size(files));
    bar.label("aside", "Put aside");
    Object.assign(bar.buttons.aside ?? {}, { hidden: latest.asides.length === 0 });
    apart.show(latest.asides);
    bar.label("turns", counted(latest.turns.length, "turn"));
    const done = intended.todos.filter(({ progress }) => progress === "done").length;
    bar.label("plan", "Plan ", intended.todos.length > 0 && faint(`${done} of ${intended.todos.length} done`));
    Object.assign(bar.buttons.plan ?? {}, { hidden: !intended.title && intended.todos.length === 0 });
    whole.show(latest, latest.turns, latest.snapshot_days);
    each.show(latest);
    sync(planned, [intended], plan);
  }

  const { query } = route();
  const [turn, asked] = [query.get("turn"), query.get("show") ?? ""];
  show();
  const fullest = latest.files.length > 0 ? "diff" : latest.asides.length > 0 ? "aside" : "turns";
  bar.choose(turn ? "turns" : Object.hasOwn(panels, asked) ? asked : fullest);
  const element = box("review", top, summary, bar.element, ...Object.values(panels));
  async function refresh() {
    const next = await load();
    if (signal.aborted || (JSON.stringify(next) === JSON.stringify(latest) && !silence(next))) return;
    latest = next;
    show();
  }
  onChange(signal, refresh, LOOK_MS);
  return {
    title: `Review: ${about(latest).title.slice(0, 60)}`,
    content: [element],
    opened: () => turn && each.reveal(turn),
  };
}
