// Runs @xterm/headless and ghostty-web for termkeep: one JSON request a line, and an answer to each "screen".
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

/**
 * @typedef {number | [number, number, number] | undefined} Color
 * @typedef {{fg: Color, bg: Color, attrs: number, underline: string | undefined, underline_color?: Color}} Style
 * @typedef {{cells: [text: string, width: number, style: Style][], wrapped: boolean}} Row
 * @typedef {{rows: Row[], cursor: {row: number, col: number, visible: boolean, shape: string}, alternate: boolean}} Screen
 * @typedef {{write(text: string): Promise<void> | void, resize(cols: number, rows: number): void, screen(): Screen, close(): void}} Emulator
 * @typedef {{op: "open", id: number, backend: "xtermjs" | "ghostty", cols: number, rows: number, palette: number[]}
 *   | {op: "resize", id: number, cols: number, rows: number}
 *   | {op: "write", id: number, text: string}
 *   | {op: "screen" | "close", id: number}} Request
 */

const require = createRequire(import.meta.url);

/** Bold, dim, italic, inverse, hidden and strike as termkeep's bits. @param {unknown[]} flags */
const attrs = (...flags) =>
  flags.reduce((/** @type {number} */ bits, on, index) => (on ? bits | (1 << index) : bits), 0);
/** @type {(value: number) => Color} */
const rgb = (value) => [value >> 16, (value >> 8) & 255, value & 255];
/** @type {<T>(length: number, item: (index: number) => T) => T[]} */
const list = (length, item) => Array.from({ length }, (_, index) => item(index));

/**
 * What a cell of the pinned xterm.js has beyond its published type.
 * @typedef {Record<"getUnderlineStyle" | "getUnderlineColor" | "isUnderlineColorDefault" | "isUnderlineColorRGB", () => number>} Underlined
 * @param {Underlined} cell
 */
function underline(cell) {
  const color = cell.getUnderlineColor();
  return {
    underline: ["single", "double", "curly", "dotted", "dashed"][cell.getUnderlineStyle() - 1] ?? "single",
    underline_color: cell.isUnderlineColorDefault() ? undefined : cell.isUnderlineColorRGB() ? rgb(color) : color & 255,
  };
}

/** @type {(cols: number, rows: number) => Emulator} */
function xtermjs(cols, rows) {
  /** @type {typeof import("@xterm/headless")} */
  const { Terminal } = require("@xterm/headless");
  const terminal = new Terminal({ cols, rows, scrollback: 0, allowProposedApi: true, logLevel: "off" });
  // Its public buffer does not tell how the cursor looks, so the sequences that set that are watched.
  const cursor = { visible: true, shape: "block" };
  for (const final of ["h", "l"]) {
    terminal.parser.registerCsiHandler({ prefix: "?", final }, (modes) => {
      if (modes.includes(25)) cursor.visible = final === "h";
      return false;
    });
  }
  terminal.parser.registerCsiHandler({ intermediates: " ", final: "q" }, ([style]) => {
    cursor.shape = Number(style) > 4 ? "bar" : Number(style) > 2 ? "underline" : "block";
    return false;
  });
  terminal.parser.registerEscHandler({ final: "c" }, () => {
    Object.assign(cursor, { visible: true, shape: "block" });
    return false;
  });
  /** @type {(cell: import("@xterm/headless").IBufferCell) => Style} */
  const style = (cell) => {
    return {
      fg: cell.isFgDefault() ? undefined : cell.isFgRGB() ? rgb(cell.getFgColor()) : cell.getFgColor(),
      bg: cell.isBgDefault() ? undefined : cell.isBgRGB() ? rgb(cell.getBgColor()) : cell.getBgColor(),
      attrs: attrs(
        cell.isBold(),
        cell.isDim(),
        cell.isItalic(),
        cell.isInverse(),
        cell.isInvisible(),
        cell.isStrikethrough(),
      ),
      ...(cell.isUnderline()
        ? underline(/** @type {Underlined} */ (/** @type {unknown} */ (cell)))
        : { underline: undefined }),
    };
  };
  return {
    write: (text) => new Promise((done) => terminal.write(text, done)),
    resize: (cols, rows) => terminal.resize(cols, rows),
    close: () => terminal.dispose(),
    screen() {
      const buffer = terminal.buffer.active;
      return {
        rows: list(terminal.rows, (y) => ({
          cells: list(terminal.cols, (x) => buffer.getLine(buffer.baseY + y)?.getCell(x)).flatMap((cell) =>
            cell && cell.getWidth() > 0 ? [[cell.getChars() || " ", cell.getWidth(), style(cell)]] : [],
          ),
          wrapped: y + 1 < terminal.rows && (buffer.getLine(buffer.baseY + y + 1)?.isWrapped ?? false),
        })),
        cursor: { row: buffer.cursorY, col: Math.min(buffer.cursorX, terminal.cols - 1), ...cursor },
        alternate: buffer.type === "alternate",
      };
    },
  };
}

/** @type {(cols: number, rows: number, palette: number[]) => Promise<Emulator>} */
async function ghostty(cols, rows, [fgColor = 0, bgColor = 0, ...palette]) {
  // The package is made for browsers, and expects this name.
  Object.assign(globalThis, { self: globalThis });
  const { Ghostty, CellFlags } = await import("ghostty-web");
  const wasm = await readFile(require.resolve("ghostty-web/ghostty-vt.wasm"));
  // An instance each: a terminal that traps takes no other with it.
  const { instance } = await WebAssembly.instantiate(wasm, { env: { log() {} } });
  const terminal = new Ghostty(instance).createTerminal(cols, rows, {
    fgColor,
    bgColor,
    palette,
    scrollbackLimit: 10_000,
  });
  /**
   * It gives only final colours, so those of the palette that it was given are turned back.
   * @type {(value: number, plain: number) => Color}
   */
  const color = (value, plain) =>
    value === plain ? undefined : palette.includes(value) ? palette.indexOf(value) : rgb(value);
  /** @type {(cell: import("ghostty-web").GhosttyCell) => Style} */
  const style = ({ fg_r, fg_g, fg_b, bg_r, bg_g, bg_b, flags }) => ({
    fg: color((fg_r << 16) | (fg_g << 8) | fg_b, fgColor),
    bg: color((bg_r << 16) | (bg_g << 8) | bg_b, bgColor),
    attrs: attrs(
      ...[
        CellFlags.BOLD,
        CellFlags.FAINT,
        CellFlags.ITALIC,
        CellFlags.INVERSE,
        CellFlags.INVISIBLE,
        CellFlags.STRIKETHROUGH,
      ].map((flag) => flags & flag),
    ),
    underline: flags & CellFlags.UNDERLINE ? "single" : undefined,
  });
  return {
    write(text) {
      terminal.write(text);
      while (terminal.hasResponse()) terminal.readResponse();
    },
    resize: (cols, rows) => terminal.resize(cols, rows),
    close: () => terminal.free(),
    screen() {
      terminal.update();
      const { x, y, visible } = terminal.getCursor();
      const cells = terminal.getViewport();
      return {
        rows: list(terminal.rows, (row) => ({
          cells: cells.slice(row * terminal.cols, (row + 1) * terminal.cols).flatMap((cell, col) => {
            const text =
              cell.grapheme_len > 0 ? terminal.getGraphemeString(row, col) : String.fromCodePoint(cell.codepoint || 32);
            return cell.width > 0 ? [[text, cell.width, style(cell)]] : [];
          }),
          // Its flag is on the row that continues another.
          wrapped: row + 1 < terminal.rows && terminal.isRowWrapped(row + 1),
        })),
        cursor: { row: y, col: x, visible: Boolean(visible), shape: "block" },
        alternate: terminal.isAlternateScreen(),
      };
    },
  };
}

// Standard output carries the answers alone.
console.log = console.error;
/** @type {Map<number, Emulator>} */
const emulators = new Map();
for await (const line of createInterface({ input: process.stdin })) {
  /** @type {Request} */
  const request = JSON.parse(line);
  const emulator = emulators.get(request.id);
  if (request.op === "open") {
    const { id, backend, cols, rows, palette } = request;
    emulators.set(id, backend === "ghostty" ? await ghostty(cols, rows, palette) : xtermjs(cols, rows));
  } else if (request.op === "write") {
    await emulator?.write(request.text);
  } else if (request.op === "resize") {
    emulator?.resize(request.cols, request.rows);
  } else if (request.op === "screen") {
    process.stdout.write(`${JSON.stringify(emulator?.screen() ?? null)}\n`);
  } else {
    emulator?.close();
    emulators.delete(request.id);
  }
}
