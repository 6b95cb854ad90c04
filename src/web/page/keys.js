// What a key press means to a terminal, on any layout.

/**
 * @typedef {{text: string} | {paste: string} | {keys: string[]} | {mouse: object}} Typing
 * @typedef {Typing | "release" | "copy" | "paste" | "compose"} Meaning The last three are left to the browser.
 */

const NAMED = /^(Enter|Tab|Escape|Backspace|Delete|Insert|Home|End|Page(Up|Down)|Arrow\w+|F([1-9]|1[0-2]))$/;
/** @type {Record<string, string>} */
const SIGNS = {
  BracketLeft: "[",
  BracketRight: "]",
  Backslash: "\\",
  Comma: ",",
  Period: ".",
  Slash: "/",
  Semicolon: ";",
  Quote: "'",
  Backquote: "`",
};

/** In a chord, a key of another script counts as the Latin one in its place. @param {KeyboardEvent} event */
function latin({ key, code, shiftKey }) {
  if (key.charCodeAt(0) < 128) return key;
  const letter = /^Key([A-Z])$/.exec(code)?.[1];
  return (shiftKey ? letter : letter?.toLowerCase()) ?? SIGNS[code] ?? key;
}

/** Whether its modifiers only choose the character, as AltGr and a Mac's Option do. @param {KeyboardEvent} event */
function isThirdLevel(event) {
  if (event.getModifierState("AltGraph")) return true;
  // Some browsers on Windows report AltGr as Ctrl and Alt.
  if (event.ctrlKey) return event.altKey && !/^[a-z0-9 ]$/i.test(event.key);
  return event.altKey && navigator.platform.startsWith("Mac");
}

/** @type {(event: KeyboardEvent) => Meaning} */
export function meaningOf(event) {
  const { key, ctrlKey, altKey, shiftKey, metaKey } = event;
  if (event.isComposing || key === "Dead" || key === "Process") return "compose";
  if (metaKey) return latin(event) === "v" ? "paste" : "copy";
  if (key === "Insert" && shiftKey !== ctrlKey) return shiftKey ? "paste" : "copy";

  const held = [ctrlKey && "Control", altKey && "Alt"].filter(Boolean);
  if (NAMED.test(key)) return { keys: [[...held, ...(shiftKey ? ["Shift"] : []), key].join("+")] };
  if ([...key].length !== 1) return "copy";
  if (ctrlKey && latin(event) === "]" && !altKey) return "release";
  if (held.length === 0 || isThirdLevel(event)) return { text: key };

  const character = latin(event);
  if (ctrlKey && shiftKey && /^[cv]$/i.test(character)) return /c/i.test(character) ? "copy" : "paste";
  return { keys: [[...held, character === " " ? "Space" : character].join("+")] };
}
