// Calls the plugin at the given path as OpenCode 1 and 2 do, and prints what it added to the system prompt.
const { default: plugin } = await import(process.argv[2] ?? "");
const directory = process.cwd();
/** @type {unknown[]} */
const system = [];

const hooks = await plugin.server({ directory });
/** @type {(type: string, properties: object) => Promise<void>} */
const emit = (type, properties) => hooks.event({ event: { type, properties } });
const parts = [
  { type: "text", text: "From version 1" },
  { type: "text", text: "Added by OpenCode", synthetic: true },
];
await hooks["chat.message"]({ sessionID: "one" }, { parts });
await hooks["experimental.chat.system.transform"]({ sessionID: "one" }, { system });
const call = { sessionID: "one", tool: "bash", callID: "a", args: { command: "make" } };
await hooks["tool.execute.after"](call, { output: "no rule", metadata: { exit: 2 } });
await emit("message.updated", { info: { id: "m", role: "assistant", sessionID: "one" } });
await emit("message.part.updated", { part: { type: "text", text: "It fails.", sessionID: "one", messageID: "m" } });
await emit("session.idle", { sessionID: "one" });

/** @type {Record<string, (payload: object) => Promise<unknown>>} */
const handlers = {};
/** @type {{hook(name: string, handler: (payload: object) => Promise<unknown>): unknown}} */
const registry = { hook: (name, handler) => (handlers[name] = handler) };
await plugin.setup({ location: { directory }, session: registry, tool: registry });
await handlers.prompt?.({ sessionID: "two", prompt: { text: "From version 2" } });
await handlers.context?.({ sessionID: "two", system });
await handlers["execute.after"]?.({ sessionID: "two", tool: "shell", id: "b", input: { command: "make" }, error: "no rule" });

console.log(JSON.stringify(system));
