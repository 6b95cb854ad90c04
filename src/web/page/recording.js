// One recording in the player, and its exports.
import { href, route } from "./address.js";
import { get, logOf, request } from "./api.js";
import { box, make } from "./dom.js";
import { settleAt } from "./menu.js";
import { about, attempt, back, button, faint, link, state, sync } from "./parts.js";
import { player } from "./player.js";
import { onChange } from "./pulse.js";

/**
 * @typedef {import("./screen.js").Film} Film
 * @typedef {import("./parts.js").Session} Session
 * @typedef {import("./terminal.js").Contents} Contents
 */

const FORMATS = ["html", "gif", "cast", "md", "txt", "json", "sh"];
const PROGRESS_MS = 400;

/** @type {import("./parts.js").View} */
export async function recording(id = "", signal) {
  const [start, line] = ["at", "line"]
    .map((name) => route().query.get(name))
    .map((value) => (value === null ? undefined : Number(value)));
  /** @type {Session} The state is read first, so that the contents of a session that has ended are whole. */
  const session = await get("session", { id });
  /** @type {[Contents, Film | null]} */
  const [contents, still] = await Promise.all([
    get("contents", { id: session.id }),
    get("still", { id: session.id, at: start }),
  ]);
  await settleAt(session, signal);

  const shown = player(logOf(session.id), get("film", { id: session.id }), { start, signal });
  const { element, view, side } = shown;
  if (still) view.draw(still, 0);
  const [status, facts] = [make("span", { role: "status", className: "contents" }), box("contents")];
  const live = link(href(`terminals/${session.id}`), "Watch live");
  const heading = box(
    "bar",
    back("recordings", "Recordings"),
    make("h1", {}, session.session),
    status,
    live,
    box("spring"),
    exports(session),
  );

  /** @param {Session} now */
  function describe(now) {
    sync(status, [now], state);
    sync(facts, [now], (now) => box("bar", ...about(now)));
    live.hidden = now.ending !== null;
  }
  describe(session);

  async function opened() {
    view.revealRow();
    await side.update(contents.chapters, contents.extent);
    if (!session.ending) follow(session.id, contents.generation, shown, describe, signal);
    if (line !== undefined) await side.show(line);
  }
  return { title: session.session, fills: true, content: [heading, facts, element], opened };
}

/**
 * Keeps the player of a live session up to date until the session has ended. A film is slow to make, so it has its own pace.
 * @type {(id: string, generation: number, shown: ReturnType<typeof player>, describe: (now: Session) => void, signal: AbortSignal) => void}
 */
function follow(id, generation, { side, grow }, describe, signal) {
  let [hasEnded, isFilmBehind] = [false, false];

  async function readLog() {
    if (hasEnded) return;
    /** @type {Session} */
    const now = await get("session", { id });
    /** @type {Contents} */
    const contents = await get("contents", { id });
    describe(now);
    hasEnded = now.ending !== null;
    if (contents.generation === generation && !hasEnded) return;
    [generation, isFilmBehind] = [contents.generation, true];
    await side.update(contents.chapters, contents.extent);
  }

  async function readFilm() {
    if (!isFilmBehind) return;
    isFilmBehind = false;
    await grow(() => get("film", { id }));
  }
  onChange(signal, readLog, 0);
  onChange(signal, readFilm, 0);
}

/** @param {Session} session */
function exports({ id, session: name }) {
  const status = make("span");
  /** @param {string} format */
  async function download(format) {
    const job = String(Math.random());
    const asking = setInterval(async () => {
      const part = await get("progress", { id: job });
      if (part !== null && status.classList.contains("busy"))
        status.textContent = `Making the ${format}… ${Math.floor(part * 100)}%`;
    }, PROGRESS_MS);
    const response = await request("export", { id, format, job }).finally(() => clearInterval(asking));

    const href = URL.createObjectURL(await response.blob());
    make("a", { href, download: `${name}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  const buttons = FORMATS.map((format) =>
    button(format, () => attempt(element, status, `Making the ${format}…`, () => download(format)), "tool"),
  );
  const element = box("bar exports", status, faint("Export"), ...buttons);
  return element;
}
