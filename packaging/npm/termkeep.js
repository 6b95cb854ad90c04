#!/usr/bin/env node
// Runs the binary of the package for this platform. `termkeep setup` registers that binary, and not this launcher.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

const name = `termkeep-${process.platform}-${process.arch}`;

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(`termkeep: ${message}`);
  process.exit(1);
}

function binary() {
  try {
    return createRequire(import.meta.url).resolve(`${name}/termkeep`);
  } catch {
    return fail(
      `the package ${name} is missing. There is one for Linux with glibc and for macOS, on x64 and arm64; install it beside termkeep, and without --omit=optional.`,
    );
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"]))
  process.on(signal, () => child.kill(signal));
child.on("error", (error) => fail(`cannot run the binary of ${name}: ${error.message}`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
