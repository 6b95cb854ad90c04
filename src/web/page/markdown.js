// Agents write Markdown. These functions make it readable, and never turn it into markup or links.
import { make } from "./dom.js";

/** Takes Markdown's marks off a sentence. @param {string} text */
export const plain = (text) =>
  text.replace(/^(#+|[-*•|]|\d+\.) +|\*\*|`/g, "").replace(/\[([^\][]+)\]\([^()\s]+\)/g, "$1");

/** Joins the first sentences of a Markdown text into one line, without its tables and fences. @param {string} text */
export function gist(text) {
  const lines = text
    .slice(0, 600)
    .split("\n")
    .filter((line) => !/^(#|\||```|---)/.test(line));
  return lines.map(plain).filter(Boolean).join(" ") || text.slice(0, 600);
}

/** Sets Markdown's headings, bold words and code apart. All else stays as it was written. @param {string} text */
export function marked(text) {
  return text.split(/(^#+ .+$|\*\*[^*\n]+\*\*|(?<!`)`[^`\n]+`)/m).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.startsWith("`") ? make("code", {}, part.slice(1, -1)) : make("strong", {}, plain(part));
  });
}
