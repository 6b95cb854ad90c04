// Recordings: the list, and one in the player.
import { address, age, badge, box, counted, empty, faint, filtered, get, link, state } from "./parts.js";
import { make, player } from "./player.js";

/** @typedef {{about: import("./parts.js").Session, commands: number, failed: number, duration: number | null}} Recording */

const FORMATS = ["html", "gif", "cast", "md", "txt", "json", "sh"];

/** @type {import("./parts.js").View} */
export const recordings = (id, query) => (id ? one(id, query.get("at")) : filtered(query, "Search names and commands", {}, list));

/** @param {Record<string, string>} filter */
async function list(filter) {
  /** @type {Recording[]} */
  const found = await get("recordings", filter);
  if (found.length > 0) return found.map(row);
  return filter["query"]
    ? [empty("No recording matches", "This looks at names and commands. To find output, search Memory.")]
    : [empty("Nothing is recorded in this project yet", "Every termkeep terminal is recorded, with secrets masked. To record your own shell:", "termkeep record")];
}

/** @param {Recording} recording */
function row({ about, commands, failed, duration }) {
  const seconds = Math.round((duration ?? 0) / 1000);
  const length = duration !== null && (seconds < 120 ? `${seconds}s` : `${Math.round(seconds / 60)} min`);
  const details = faint(commands > 0 && counted(commands, "command"), length, about.agent, age(about.started_at));
  const command = make("code", { className: "clip grow faint" }, about.command);
  const failures = failed > 0 && commands > 1 && badge(`${failed} failed`, "bad");
  return make("a", { className: "card", href: `#/recordings/${about.id}` }, box("bar", make("strong", {}, about.session), state(about), failures, command, details));
}

/** @type {(id: string, at: string | null) => Promise<HTMLElement[]>} */
async function one(id, at) {
  /** @type {[import("./parts.js").Session, import("./player.js").Film]} */
  const [about, film] = await Promise.all([get("session", { id }), get("film", { id })]);
  const downloads = FORMATS.map((format) => make("a", { href: address("export", { id, format }), download: "" }, format));
  const live = about.state === "running" && link(`#/terminals/${id}`, "Watch live");
  return [
    box("bar", make("h1", {}, about.session), state(about), live, box("grow"), faint("Export"), ...downloads),
    box("bar", faint(about.cwd, `started ${age(about.started_at)} by ${about.agent}`)),
    player(film, at === null ? undefined : Number(at)).element,
  ];
}
