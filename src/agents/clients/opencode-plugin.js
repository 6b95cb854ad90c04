// Written by `termkeep setup opencode`, and removed by its --undo. It passes OpenCode's events to `termkeep hook`.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";

const BINARY = "termkeep";
const VARIABLES = { ZDOTDIR: "" };
const SHELL_TOOLS = ["bash", "shell"];

/**
 * Leads a command's shell to the script that observes its checks, which puts the user's own values back.
 * @param {Record<string, string | undefined>} env
 * @param {Record<string, string | undefined>} inherited
 */
function observe(env, inherited) {
  if (!existsSync(`${VARIABLES.ZDOTDIR}/.zshenv`) || !existsSync(`${VARIABLES.ZDOTDIR}/startup.sh`)) return;
  for (const [name, value] of Object.entries(VARIABLES)) {
    const own = env[name] ?? inherited[name];
    if (own && own !== value) env[`TERMKEEP_OWN_${name}`] = own;
    env[name] = value;
  }
}

/**
 * What is known of a session. A subagent's `root` is the conversation that it works for, and `turn` the id of the
 * latest message, by which an import knows the same words.
 * @typedef {{root: string, directory: string, briefing?: Promise<string>, memories?: string, turn?: string,
 *   assistant?: string, message?: string, reply?: string, words?: {last_words?: string, turn_id?: string}, summary?: {id: string, text?: string},
 *   notices?: Promise<string>[]}} Session
 * @typedef {{parentID?: string, directory?: string, location?: {directory?: string}}} SessionInfo
 */

/**
 * @param {string} directory
 * @param {(id: string) => Promise<SessionInfo | undefined> | undefined} describe
 */
function connect(directory, describe) {
  /** @type {Map<string, Session>} */
  const sessions = new Map();

  /** @type {(id: string) => Promise<Session>} */
  async function session(id) {
    const known = sessions.get(id);
    if (known) return known;
    const info = await describe(id)?.catch(() => undefined);
    const root = info?.parentID ? (await session(info.parentID)).root : id;
    const found = sessions.get(id) ?? { root, directory: info?.location?.directory ?? info?.directory ?? directory };
    sessions.set(id, found);
    return found;
  }

  /**
   * Gives the context to add. It never fails: a broken hook must not stop the agent.
   * @type {(event: string, id: string, fields?: object) => Promise<string>}
   */
  async function send(event, id, fields) {
    const { root, directory: cwd, turn } = sessions.get(id) ?? (await session(id));
    const payload = {
      hook_event_name: event,
      session_id: root,
      agent_id: root === id ? undefined : id,
      turn_id: turn,
      cwd,
      ...fields,
    };
    return new Promise((done) => {
      // `opencode run` ends its process group without waiting for the last event's hook.
      const child = spawn(BINARY, ["hook", "opencode"], {
        detached: true,
        timeout: 5000,
        stdio: ["pipe", "pipe", "ignore"],
      });
      let answer = "";
      child.stdout.setEncoding("utf8").on("data", (text) => (answer += text));
      child
        .on("error", () => done(""))
        .on("close", () => {
          try {
            done(JSON.parse(answer).hookSpecificOutput.additionalContext ?? "");
          } catch {
            done("");
          }
        });
      child.stdin.on("error", () => {}).end(JSON.stringify(payload));
    });
  }

  /** @type {(id: string) => Promise<string[]>} */
  async function context(id) {
    const own = await session(id);
    own.briefing ??= send("SessionStart", id, { source: "startup" });
    const remarks = (await Promise.all(own.notices ?? [])).map(
      (text) => text && `A background command has ended.\n${text}`,
    );
    return [await own.briefing, own.memories, ...remarks].flatMap((text) => (text ? [text] : []));
  }

  /**
   * Sends the agent's last words, if its turn has ended with no reply.
   * @type {(id: string) => Promise<unknown>}
   */
  async function lastWords(id) {
    const own = sessions.get(id);
    const words = own?.words;
    if (own) own.words = undefined;
    return words && !own?.reply && send("Notification", id, words);
  }

  return {
    sessions,
    send,
    /** @type {(id: string, error: unknown) => Promise<unknown>} */
    async fail(id, error) {
      const own = sessions.get(id);
      if (own) own.reply = undefined;
      return Promise.all([lastWords(id), send("StopFailure", id, { error })]);
    },
    /** @type {(id: string) => Promise<unknown>} */
    async compacted(id) {
      const own = await session(id);
      const { id: turn_id, text: compact_summary } = own.summary ?? {};
      const noted = Promise.all([
        send("PreCompact", id),
        compact_summary && send("PostCompact", id, { compact_summary, turn_id }),
      ]);
      own.memories = own.summary = undefined;
      return (own.briefing = noted.then(() => send("SessionStart", id, { source: "compact" })));
    },
    context,
    /** @type {(id: string, turn: string | undefined, prompt: string) => Promise<void>} */
    async prompt(id, turn, prompt) {
      const own = Object.assign(await session(id), { turn, reply: undefined, notices: [] });
      await context(id);
      await lastWords(id);
      // A memory is given only once, so it stays in the system prompt until a compaction.
      own.memories = [own.memories, await send("UserPromptSubmit", id, { prompt })].filter(Boolean).join("\n");
    },
    /** @type {(id: string, tool?: string, call?: string, input?: unknown) => Promise<void>} */
    async before(id, tool = "", call, input) {
      if (SHELL_TOOLS.includes(tool))
        await send("PreToolUse", id, { tool_name: tool, tool_use_id: call, tool_input: input });
    },
    /** @type {(id: string) => Promise<unknown>} */
    stop: (id) => Promise.all([lastWords(id), send("Stop", id, { last_assistant_message: sessions.get(id)?.reply })]),
  };
}

/**
 * OpenCode 1.
 * @typedef {{type: string, text?: string, synthetic?: boolean, sessionID?: string, messageID?: string, tool?: string,
 *   callID?: string, state?: {status: string, input?: unknown, error?: unknown}}} Part
 * @typedef {{id: string, sessionID?: string, role?: string, summary?: unknown, error?: unknown}} Message
 * @typedef {{sessionID?: string, part?: Part, info?: Message, error?: unknown, status?: {type: string, message?: string}}} Properties
 * @param {{directory: string, client?: {session: {get(request: object): Promise<{data?: SessionInfo}>}}}} project
 */
async function server({ directory, client }) {
  const termkeep = connect(directory, (id) => client?.session.get({ path: { id } }).then(({ data }) => data));
  return {
    /** @type {(input: {sessionID: string}, output: {message?: Message, parts: Part[]}) => Promise<void>} */
    "chat.message": ({ sessionID }, { message, parts }) =>
      termkeep.prompt(
        sessionID,
        message?.id,
        parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n"),
      ),
    /** @type {(call: {sessionID: string, tool: string, callID?: string}, output: {args?: unknown}) => Promise<void>} */
    "tool.execute.before": ({ sessionID, tool, callID }, { args }) => termkeep.before(sessionID, tool, callID, args),
    /** @type {(call: {callID?: string}, output: {env: Record<string, string>}) => Promise<void>} */
    async "shell.env"({ callID }, { env }) {
      if (callID) observe(env, process.env);
    },
    /** @type {(call: {sessionID: string, tool: string, callID?: string, args?: unknown}, result?: {output?: string, metadata?: {exit?: number}}) => Promise<void>} */
    async "tool.execute.after"({ sessionID, tool, callID, args }, result) {
      const tool_response = { output: result?.output, exit: result?.metadata?.exit };
      const remark = await termkeep.send("PostToolUse", sessionID, {
        tool_name: tool,
        tool_use_id: callID,
        tool_input: args,
        tool_response,
      });
      if (remark && result) result.output += `\n\n${remark}`;
    },
    /** @type {(input: {sessionID?: string}, output: {system: string[]}) => Promise<void>} */
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (sessionID) system.push(...(await termkeep.context(sessionID)));
    },
    /** @type {(input: {event: {type: string, properties?: Properties}}) => Promise<void>} */
    async event({ event: { type, properties = {} } }) {
      const { info, part, error, status, sessionID: id = part?.sessionID ?? info?.sessionID ?? "" } = properties;
      const own = termkeep.sessions.get(id);
      if (!own) return;
      if (type === "message.updated" && info?.role === "assistant") {
        // A compaction's summary is no reply, and nor is what was said before an error or an interruption.
        own.turn = own.assistant = info.id;
        own.message = info.summary || info.error ? undefined : info.id;
        if (info.error) own.reply = undefined;
        if (info.summary && own.summary?.id !== info.id) own.summary = { id: info.id };
      } else if (
        type === "message.part.updated" &&
        part?.type === "text" &&
        own.summary &&
        part.messageID === own.summary.id
      ) {
        own.summary.text = part.text;
      } else if (type === "message.part.updated" && part?.type === "text" && part.messageID === own.assistant) {
        // A text may be completed only after the call that follows it has begun.
        if (part.messageID === own.message) own.reply = part.text;
        if (part.text) own.words = { last_words: part.text, turn_id: part.messageID };
      } else if (type === "message.part.updated" && part?.type === "tool") {
        own.reply = own.message = undefined;
        // A tool that throws fires no tool.execute.after.
        const call = {
          tool_name: part.tool,
          tool_use_id: part.callID,
          tool_input: part.state?.input,
          error: part.state?.error,
        };
        if (part.state?.status === "error") await termkeep.send("PostToolUseFailure", id, call);
      } else if (type === "session.error" || (type === "session.status" && status?.type === "retry")) {
        await termkeep.fail(id, error ?? status?.message);
      } else if (type === "session.idle") {
        await termkeep.stop(id);
      } else if (type === "session.compacted") {
        await termkeep.compacted(id);
      }
    },
  };
}

/**
 * OpenCode 2, whose payloads are not documented; a field that is missing captures nothing.
 * @typedef {{type: string, text: string}} Text
 * @typedef {{sessionID: string, messageID?: string, assistantMessageID?: string, prompt?: {text?: string}, system?: Text[], tool?: string, id?: string,
 *   shell?: string, env?: Record<string, string>,
 *   input?: unknown, result?: {content?: Text[]}, error?: unknown, text?: string, item?: {type: string, payload?: unknown}}} Payload
 * @typedef {{hook(name: string, handler: (payload: Payload) => Promise<unknown>): unknown}} Hooks
 * @param {{location?: {directory?: string}, session?: Hooks & {get?(request: object): Promise<SessionInfo>}, tool?: Hooks,
 *   shell?: Hooks, event?: {subscribe(): AsyncIterable<{type: string, data?: Payload}>}}} context
 */
async function setup({ location, session, tool, shell, event }) {
  const termkeep = connect(location?.directory ?? process.cwd(), (sessionID) => session?.get?.({ sessionID }));
  await session?.hook("prompt", ({ sessionID, messageID, prompt }) =>
    termkeep.prompt(sessionID, messageID, prompt?.text ?? ""),
  );
  await session?.hook("context", async ({ sessionID, system }) =>
    system?.push(...(await termkeep.context(sessionID)).map((text) => ({ type: "text", text }))),
  );
  await tool?.hook("execute.before", ({ sessionID, tool, id, input }) => termkeep.before(sessionID, tool, id, input));
  await shell?.hook(
    "create.before",
    async ({ shell = "", env }) => env && /(^|\/)(ba|z)sh$/.test(shell) && observe(env, {}),
  );
  await tool?.hook("execute.after", async ({ sessionID, tool, id, input, result, error }) => {
    const own = termkeep.sessions.get(sessionID);
    if (own) own.reply = undefined;
    const call = { tool_name: tool, tool_use_id: id, tool_input: input, tool_response: result, error };
    const text = await termkeep.send(error ? "PostToolUseFailure" : "PostToolUse", sessionID, call);
    if (text) result?.content?.push({ type: "text", text });
  });

  // The events of every folder come here, so only the sessions that have had a prompt here count.
  async function follow() {
    for await (const { type, data } of event?.subscribe() ?? []) {
      const own = data && termkeep.sessions.get(data.sessionID);
      if (!own) continue;
      own.turn = data.assistantMessageID ?? own.turn;
      if (type === "session.text.ended")
        Object.assign(own, { reply: data.text, words: { last_words: data.text, turn_id: own.turn } });
      else if (type === "session.execution.succeeded") void termkeep.stop(data.sessionID);
      else if (type === "session.execution.failed") void termkeep.fail(data.sessionID, data.error);
      else if (type === "session.compaction.ended") void termkeep.compacted(data.sessionID);
      else if (type === "session.inbox.enqueued" && data.item?.type === "synthetic")
        (own.notices ??= []).push(termkeep.send("Notification", data.sessionID, { notice: data.item.payload }));
    }
  }
  follow().catch(() => {});
}

export default { id: "termkeep", server, setup };
