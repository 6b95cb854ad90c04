// The list of a project's recordings.
import { href } from "./address.js";
import { box, make } from "./dom.js";
import { counter, filters, paged } from "./list.js";
import { badge, counted, date, duration, empty, faint, state } from "./parts.js";

/** @typedef {{about: import("./parts.js").Session, commands: number, failed: number, last_command: string | null, duration: number | null}} Recording */

/** A session starts and ends without a word to the database. */
const REFRESH_MS = 3000;

/** @type {import("./parts.js").View} */
export async function recordings(_, signal) {
  const bar = filters("Search names and commands", [], () => list.restart(), signal);
  const nothing = () =>
    bar.values()["query"]
      ? empty("No recording matches", "This looks at names and commands. To find output, search Activity.")
      : empty(
          "Nothing is recorded in this project yet",
          "Every termkeep terminal is recorded, with secrets masked. To record your own shell:",
          "termkeep record",
        );
  const { element: length, count } = counter("recording");
  const keyOf = (/** @type {Recording} */ { about }) => about.id;
  const list = paged(
    { path: "recordings", keyOf, filter: bar.values, row, nothing, count, everyMs: REFRESH_MS },
    signal,
  );
  await list.open();
  return { title: "Recordings", content: [bar.element, length, ...list.content] };
}

/** @param {Recording} recording */
function row({ about, commands, failed, last_command, duration: length }) {
  const details = faint(
    commands > 0 && counted(commands, "command"),
    length !== null && duration(length),
    about.agent,
    date(about.started_at),
  );
  const command = make("code", { className: "clip grow faint" }, about.running ?? last_command ?? about.command);
  const failures = failed > 0 && badge(`${failed} failed`, "bad");
  return make(
    "a",
    { className: "card", href: href(`recordings/${about.id}`) },
    box("bar", make("strong", {}, about.session), state(about), failures, command, details),
  );
}
