// Written by `termkeep setup opencode`, and removed by its --undo. It passes OpenCode's events to `termkeep hook`.
import { execFile } from "node:child_process";

const BINARY = "termkeep";

/**
 * @typedef {{type: string, text?: string, synthetic?: boolean, sessionID?: string, messageID?: string}} Part
 * @typedef {{type: string, properties?: {sessionID?: string, part?: Part, info?: {id: string, role?: string}}}} BusEvent
 * @typedef {{sessionID: string, tool: string, callID?: string, args?: unknown}} ToolCall
 */

/** @param {string} directory */
function connect(directory) {
  /** @type {Map<string, Promise<string>>} */
  const briefings = new Map();
  /** @type {Map<string, string>} */
  const memories = new Map();

  /**
   * Gives the context to add. It never fails: a broken hook must not stop the agent.
   * @type {(event: string, session: string, fields?: object) => Promise<string>}
   */
  const send = (event, session, fields) =>
    new Promise((done) => {
      const child = execFile(BINARY, ["hook", "opencode"], { timeout: 5000 }, (_, answer) => {
        try {
          done(JSON.parse(answer).hookSpecificOutput.additionalContext);
        } catch {
          done("");
        }
      });
      child.stdin?.on("error", () => {}).end(JSON.stringify({ hook_event_name: event, session_id: session, cwd: directory, ...fields }));
    });

  /** @param {string} session */
  function briefing(session) {
    if (!briefings.has(session)) briefings.set(session, send("SessionStart", session, { source: "startup" }));
    return briefings.get(session);
  }

  return {
    send,
    /** @type {(session: string, prompt: string) => Promise<void>} */
    async prompt(session, prompt) {
      await briefing(session);
      memories.set(session, await send("UserPromptSubmit", session, { prompt }));
    },
    /** @type {(session: string) => Promise<string[]>} */
    context: async (session) => [await briefing(session), memories.get(session)].flatMap((text) => (text ? [text] : [])),
  };
}

/** OpenCode 1. @param {{directory: string}} project */
async function server({ directory }) {
  const termkeep = connect(directory);
  /** @type {Map<string, {message: string, text?: string}>} The latest reply of each session. */
  const replies = new Map();
  return {
    /** @type {(input: {sessionID: string}, output: {parts: Part[]}) => Promise<void>} */
    "chat.message": ({ sessionID }, { parts }) =>
      termkeep.prompt(sessionID, parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n")),
    /** @type {(call: ToolCall, result?: {output?: string, metadata?: {exit?: number}}) => Promise<unknown>} */
    "tool.execute.after": ({ sessionID, tool, callID, args }, result) =>
      termkeep.send("PostToolUse", sessionID, {
        tool_name: tool,
        tool_use_id: callID,
        tool_input: args,
        tool_response: { output: result?.output, exit: result?.metadata?.exit },
      }),
    /** @type {(input: {sessionID?: string}, output: {system: string[]}) => Promise<void>} */
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (sessionID) system.push(...(await termkeep.context(sessionID)));
    },
    /** @type {(input: {event: BusEvent}) => Promise<void>} */
    async event({ event: { type, properties } }) {
      const { info, part, sessionID = part?.sessionID } = /** @type {NonNullable<BusEvent["properties"]> & {info?: {sessionID?: string}}} */ (properties ?? {});
      const reply = replies.get(sessionID ?? "");
      if (type === "message.updated" && info?.role === "assistant" && info.sessionID && replies.get(info.sessionID)?.message !== info.id) {
        replies.set(info.sessionID, { message: info.id });
      } else if (type === "message.part.updated" && part?.type === "text" && reply && reply.message === part.messageID) {
        reply.text = part.text;
      } else if (type === "session.idle" && sessionID) {
        await termkeep.send("Stop", sessionID, { last_assistant_message: reply?.text });
      } else if (type === "session.compacted" && sessionID) {
        await termkeep.send("PreCompact", sessionID);
      }
    },
  };
}

/**
 * OpenCode 2, whose payloads are not documented; a field that is missing captures nothing.
 * @typedef {{sessionID: string, prompt?: {text?: string}, system?: {type: string, text: string}[], tool?: string,
 *   id?: string, input?: unknown, result?: unknown, error?: unknown}} Payload
 * @typedef {{hook(name: string, handler: (payload: Payload) => Promise<unknown>): unknown}} Hooks
 * @param {{location?: {directory?: string}, session?: Hooks, tool?: Hooks}} context
 */
async function setup({ location, session, tool }) {
  const termkeep = connect(location?.directory ?? process.cwd());
  await session?.hook("prompt", ({ sessionID, prompt }) => termkeep.prompt(sessionID, prompt?.text ?? ""));
  await session?.hook("context", async ({ sessionID, system }) => system?.push(...(await termkeep.context(sessionID)).map((text) => ({ type: "text", text }))));
  await tool?.hook("execute.after", ({ sessionID, tool, id, input, result, error }) =>
    termkeep.send(error ? "PostToolUseFailure" : "PostToolUse", sessionID, { tool_name: tool, tool_use_id: id, tool_input: input, tool_response: result, error }),
  );
}

export default { id: "termkeep", server, setup };
