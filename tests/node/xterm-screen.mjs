// Prints, as JSON, the screen on which xterm.js ends an asciicast: `node xterm-screen.mjs FILE`.
import { readFileSync } from "node:fs";
import unicode from "@xterm/addon-unicode11";
import headless from "@xterm/headless";

const file = readFileSync(process.argv[2] ?? "", "utf8");
const [header, ...events] = file
  .trimEnd()
  .split("\n")
  .map((line) => JSON.parse(line));
const terminal = new headless.Terminal({ cols: header.term.cols, rows: header.term.rows, allowProposedApi: true });
terminal.loadAddon(new unicode.Unicode11Addon());
terminal.unicode.activeVersion = "11";
for (const [, code, data] of events) {
  if (code === "o") {
    await new Promise((resolve) => terminal.write(data, () => resolve(undefined)));
  } else if (code === "r") {
    const [cols, rows] = data.split("x").map(Number);
    terminal.resize(cols, rows);
  }
}
const buffer = terminal.buffer.active;
const rows = Array.from({ length: terminal.rows }, (_, row) => buffer.getLine(buffer.baseY + row));
const text = rows
  .map((row) => row?.translateToString().trimEnd())
  .join("\n")
  .trimEnd();
const cursor = { row: buffer.cursorY + 1, col: Math.min(buffer.cursorX + 1, terminal.cols) };
console.log(JSON.stringify({ text, cursor }));
