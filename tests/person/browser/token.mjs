// The token serves this port's tabs, and no other port learns it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";

import { context, link, onScreen, open, page, run, scene, sees } from "./rig.mjs";

await scene(async () => {
  const { origin, searchParams } = new URL(link);
  run("build", "echo first-$((1 + 1))");

  // Without the link, the page says what is missing.
  const tab = await context.newPage();
  await tab.goto(origin);
  await tab.getByText("Open the link").first().waitFor();

  await open("terminals");
  await sees("build");
  await page.reload();
  await onScreen("first-2");
  await tab.goto("about:blank");
  await tab.goto(page.url());
  await tab.locator(".screen", { hasText: "first-2" }).waitFor();

  const heard = [];
  const other = createServer((request, response) => {
    heard.push(request.url, ...request.rawHeaders);
    response.writeHead(200, { "content-type": "text/html", connection: "close" }).end("<h1>Another server</h1>");
  });
  await once(other.listen(0, "127.0.0.1").unref(), "listening");
  await tab.goto(link);
  await tab.getByRole("navigation").getByRole("link", { name: "Terminals" }).waitFor();
  await tab.evaluate((port) => void (location.href = `http://127.0.0.1:${port}/`), other.address().port);
  await tab.getByText("Another server").waitFor();
  heard.push(
    await tab.evaluate(() =>
      JSON.stringify([document.cookie, document.referrer, { ...localStorage }, { ...sessionStorage }]),
    ),
  );
  other.close();
  assert.ok(!heard.join().includes(searchParams.get("token")), heard.join());
  assert.ok(!heard.some((text) => /^cookie$/i.test(text) || text.startsWith(`${origin}/`)), heard.join());
});
