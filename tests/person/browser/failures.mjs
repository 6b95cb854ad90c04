// Failures lead with their cause, a narrow window keeps the day in sight, and a server shows its port.
import assert from "node:assert/strict";

import { asked, conversation, edited, ran, times } from "./history.mjs";
import { assertNoSidewaysScroll, importTraces, isInWindow, open, page, scene, sees, termkeep, view } from "./rig.mjs";

const PASSES = times(40, (n) => `(pass) flags > throws an error for flag ${n} [0.03ms]`).join("\n");
const OUTPUT = `${PASSES}\nerror: Missing DATABASE_URL\nerror: cannot reach the cache\n${PASSES}\n 80 pass\n 0 fail\n 1 error`;
const SCRIPT = `# Prepare the shop\n${times(6, (n) => `mkdir -p shelves/${n} && cp -r stock/crate-${n} shelves/${n}/crate`).join("\n")}`;
const SERVER =
  "const server = require('net').createServer().listen(0, '127.0.0.1', () => console.log('port', server.address().port, 'open'))";

await scene(async () => {
  const mended = [
    ran("cargo build", 101, "error[E0425]: cannot find value `lid`"),
    ran(SCRIPT),
    edited("lid.rs"),
    ran("cargo build"),
  ];
  importTraces(
    conversation("shop", "codex", Date.now() - 60_000, [asked("Open the shop"), ...mended, ran("bun test", 1, OUTPUT)]),
  );
  await open("activity");

  const failed = page.locator(".event", { hasText: "bun test" });
  await failed.waitFor();
  assert.deepEqual(await failed.locator(".cause:visible").allInnerTexts(), ["error: Missing DATABASE_URL"]);
  await failed.getByText(/more lines?/).click();
  await failed.getByText("cannot reach the cache").waitFor();
  assert.equal(
    await page.getByRole("region", { name: "Still failing" }).locator(".cause").innerText(),
    "error: Missing DATABASE_URL",
  );

  // A script takes one line, in its own row and in the fix that it was part of.
  const script = page.locator(".event", { hasText: "mkdir -p" }).filter({ hasNotText: "cargo build" });
  for (const line of [script.locator(".script"), page.locator(".mended")])
    assert.ok((await line.boundingBox()).height < 30);
  await script.locator("summary").click();
  await sees("# Prepare the shop", ".script pre");

  await view("Memory");
  await page.getByLabel("Type").selectOption("trace");
  assert.equal(
    await page.locator("a.card", { hasText: "bun test" }).locator("pre").innerText(),
    "error: Missing DATABASE_URL",
  );

  const [, port] = /port (\d+) open/.exec(
    termkeep("start", "--session", "server", "--wait-for", " open", "--", process.execPath, "-e", SERVER),
  );
  await view("Terminals");
  await sees(`port ${port}`, ".badge");

  for (let n = 1; n <= 6; n++)
    termkeep("remember", `Blocker ${n}: ${`thing-${n} is stuck `.repeat(20)}`, "--type", "blocker");
  await page.setViewportSize({ width: 420, height: 740 });
  await view("Activity");
  await page.getByRole("region", { name: "Running now" }).getByText(`port ${port}`).waitFor();
  assert.ok(await isInWindow(page.locator(".day").first()));
  assert.ok(await isInWindow(page.locator(".event").first()));
  await assertNoSidewaysScroll();
  await page.getByRole("heading", { name: "Open blockers" }).click();
  await sees("Blocker 1:");
  termkeep("stop", "server");
});
