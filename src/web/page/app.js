// Shows the view that the address names.
import { memory } from "./memory.js";
import { get, report } from "./parts.js";
import { make } from "./player.js";
import { recordings } from "./recordings.js";
import { terminals } from "./terminals.js";
import { work } from "./work.js";

const views = new Map(Object.entries({ terminals, recordings, memory, work }));
let shown = new AbortController();

async function show() {
  shown.abort();
  const { signal } = (shown = new AbortController());
  const [path = "", query] = location.hash.slice(2).split("?");
  const [asked = "", id] = path.split("/");
  const name = views.has(asked) ? asked : "terminals";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.getAttribute("href") === `#/${name}` ? "page" : null;
  report();
  const content = await views.get(name)?.(id && decodeURIComponent(id), new URLSearchParams(query), signal).catch(report);
  const main = document.querySelector("main");
  if (signal.aborted || !main) return;
  // The link that was followed is about to go, and the keyboard must not be left nowhere.
  if (main.contains(document.activeElement)) main.focus();
  main.replaceChildren(make("div", {}, ...(content ?? [])));
  scrollTo(0, 0);
}

addEventListener("unhandledrejection", (event) => report(event.reason));
addEventListener("hashchange", show);
// The cookie has the token now, and the address bar need not show it.
history.replaceState(null, "", `/${location.hash}`);

const picker = document.querySelector("select");
/** @type {string[]} */
const projects = await get("projects");
const folder = (/** @type {string} */ root) => root.split("/").pop() || root;
const label = (/** @type {string} */ root) => (projects.filter((other) => folder(other) === folder(root)).length > 1 ? root : folder(root));
picker?.append(...projects.map((value) => make("option", { value, title: value }, label(value))));
picker?.addEventListener("change", show);
await show();
