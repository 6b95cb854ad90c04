// An agent for the scenes, which runs commands as Claude Code does: in a shell of its own, between its hooks.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";

import { attempt, project, termkeep } from "./rig.mjs";

const bin = resolve("../bin");
process.env.PATH = `${bin}:${process.env.PATH}`;

/** Puts a shell script on the `PATH` under that name. */
export function program(name, script) {
  mkdirSync(bin, { recursive: true });
  writeFileSync(`${bin}/${name}`, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

export const lastTrace = () => JSON.parse(termkeep("--json", "recall", "--type", "trace", "--limit", "1")).items[0].id;

/** Starts a conversation. */
export function agent(session_id) {
  const file = resolve(`../${session_id}.env`);
  let calls = 0;
  function hook(hook_event_name, fields) {
    const input = JSON.stringify({ hook_event_name, session_id, cwd: project, ...fields });
    const { status, text } = attempt(["hook", "claude-code"], {
      input,
      env: { ...process.env, CLAUDE_ENV_FILE: file },
    });
    assert.equal(status, 0, text);
    return text;
  }
  writeFileSync(file, "");
  hook("SessionStart", { source: "startup" });

  /** Runs a command, and gives what the hook after it has added. */
  function shell(command) {
    const call = { tool_name: "Bash", tool_use_id: `${session_id}-${++calls}`, tool_input: { command } };
    hook("PreToolUse", call);
    const script = `exec 2>&1; ${readFileSync(file, "utf8")}\n: && eval '${command.replaceAll("'", `'"'"'`)}' < /dev/null && pwd -P >| /dev/null`;
    const env = { ...process.env, CLAUDE_CODE_SESSION_ID: session_id };
    const { status, stdout } = spawnSync("bash", ["-c", script], { encoding: "utf8", env });
    if (status === 0) return hook("PostToolUse", { ...call, tool_response: { stdout: stdout.trimEnd(), stderr: "" } });
    return hook("PostToolUseFailure", { ...call, error: `Exit code ${status}\n${stdout.trimEnd()}` });
  }
  const prompt = (prompt) => hook("UserPromptSubmit", { prompt });
  const reply = (last_assistant_message) => hook("Stop", { last_assistant_message, stop_hook_active: false });
  return { shell, prompt, reply };
}
