// Drives a server through the official MCP client: `node sdk-client.mjs BINARY PROTOCOL`.
// The client checks every result against the protocol's schemas and the tool's own.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, protocol] = process.argv.slice(2);
assert(command && protocol);
const options =
  protocol >= "2026" ? { versionNegotiation: { mode: { pin: protocol } } } : { supportedProtocolVersions: [protocol] };
const client = new Client({ name: "sdk", version: "1" }, options);
await client.connect(new StdioClientTransport({ command, args: ["mcp", "--tools", "all"] }));

/**
 * @param {string} name
 * @param {Record<string, unknown>} args
 * @param {AbortSignal} [signal]
 */
async function call(name, args, signal) {
  const result = await client.callTool({ name, arguments: args }, { signal });
  const [block] = result.content;
  assert(block?.type === "text");
  return { ...result, text: block.text };
}

try {
  assert.equal(client.getNegotiatedProtocolVersion(), protocol);
  const { tools } = await client.listTools();
  assert(tools.some((tool) => tool.name === "term_run"));
  assert.match((await call("term_run", { command: "echo built; (exit 3)" })).text, /reason=done exit=3.*\nbuilt$/);
  assert.match((await call("term_run", { command: "read -p 'Name? ' name; echo hi $name" })).text, /reason=input/);
  await assert.rejects(call("term_wait", { text: "never" }, AbortSignal.timeout(50)));
  assert.match((await call("term_send", { text: "Ada", keys: ["Enter"] })).text, /reason=done exit=0[^]*hi Ada/);
  assert.equal((await call("term_read", { session: "nope" })).isError, true);
  await call("launch", { name: "job", command: ["sh", "-c", "exit 5"] });
  assert.deepEqual((await call("wait_exit", { name: "job" })).structuredContent, { reason: "exited", exitCode: 5 });
  for (const tool of ["capture", "status", "logs", "wait_idle", "stop"]) {
    assert.notEqual((await call(tool, { name: "job" })).isError, true);
  }
  await call("list", {});
  await call("start", { command: ["cat"] });
  assert.notEqual((await call("stop", { sessionId: "session-1" })).isError, true);
} finally {
  await client.close();
}
