// One recording in the player, and its exports.
import { href, route } from "./address.js";
import { get, logOf, request } from "./api.js";
import { box, make } from "./dom.js";
import { settleAt } from "./menu.js";
import { about, attempt, back, button, faint, link, state } from "./parts.js";
import { player } from "./player.js";

/** @typedef {import("./screen.js").Film} Film */

const FORMATS = ["html", "gif", "cast", "md", "txt", "json", "sh"];
const PROGRESS_MS = 400;

/** @type {import("./parts.js").View} */
export async function recording(id = "", signal) {
  const [start, line] = ["at", "line"].map((name) => route().query.get(name)).map((value) => (value === null ? undefined : Number(value)));
  /** @type {[import("./parts.js").Session, import("./terminal.js").Contents, Film | null]} */
  const [session, { chapters, extent }, still] = await Promise.all([get("session", { id }), get("contents", { id }), get("still", { id, at: start })]);
  await settleAt(session, signal);

  const { element, view, side } = player(logOf(session.id), get("film", { id }), { start, signal });
  if (still) view.draw(still, 0);
  const live = session.ending === null && link(href(`terminals/${session.id}`), "Watch live");
  const heading = box("bar", back("recordings", "Recordings"), make("h1", {}, session.session), state(session), live, box("spring"), exports(session));

  async function opened() {
    view.revealRow();
    await side.update(chapters, extent);
    if (line !== undefined) await side.show(line);
  }
  return { title: session.session, fills: true, content: [heading, box("bar", ...about(session)), element], opened };
}

/** @param {import("./parts.js").Session} session */
function exports({ id, session: name }) {
  const status = make("span");
  /** @param {string} format */
  async function download(format) {
    const job = String(Math.random());
    const asking = setInterval(async () => {
      const part = await get("progress", { id: job });
      if (part !== null && status.classList.contains("busy")) status.textContent = `Making the ${format}… ${Math.floor(part * 100)}%`;
    }, PROGRESS_MS);
    const response = await request("export", { id, format, job }).finally(() => clearInterval(asking));

    const href = URL.createObjectURL(await response.blob());
    make("a", { href, download: `${name}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  const buttons = FORMATS.map((format) => button(format, () => attempt(element, status, `Making the ${format}…`, () => download(format)), "tool"));
  const element = box("bar exports", status, faint("Export"), ...buttons);
  return element;
}
