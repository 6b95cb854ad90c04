// The main paths through the page, with markup in every text.
import assert from "node:assert/strict";

import {
  assertNoSidewaysScroll,
  follow,
  loses,
  onScreen,
  open,
  page,
  press,
  run,
  scene,
  sees,
  termkeep,
  view,
} from "./rig.mjs";

await scene(async () => {
  const [trace] = /trace:\d+/.exec(run("build", "echo first-$((1 + 1)); sleep 0.2; false"));
  run("build", "sleep 0.2; clear; echo '<img src=x onerror=alert(1)>'");
  assert.match(run("build", "read -sp 'Password: ' word; echo; echo got ${#word}"), /reason=input/);
  termkeep("remember", "The walrus port is 3000", "--evidence", trace);
  termkeep("remember", "<script>alert(2)</script> zebra");
  termkeep("task", "create", "--title", "Ship <b>it</b>");

  // Watch, which sends nothing; then type the password.
  await open();
  await sees("echo '<img src=x onerror=alert(1)>'", "article");
  assert.ok(!page.url().includes("token"));
  await page.locator("#waiting").getByText("wants a password").click();
  await onScreen("<img src=x onerror=alert(1)>");
  await sees("<img src=x onerror=alert(1)>", ".log");
  await sees("You are watching");
  await page.keyboard.type("ignored");
  await press("Take keyboard");
  await sees("Your keys go to the program");
  await page.keyboard.type("open sesameX");
  await page.keyboard.press("Backspace");
  await page.keyboard.press("Enter");
  await onScreen("got 11");
  await sees("The hidden prompt has ended");

  // From a memory to its evidence to that moment.
  await view("Memory");
  await sees("zebra");
  await page.getByRole("searchbox").fill("which walrus port?");
  await loses("zebra");
  await follow("The walrus port is 3000");
  await follow("See it in the recording");
  await onScreen("first-2");
  await page.getByRole("button", { name: "exit 1" }).waitFor();

  // Replay: play on, and search back.
  await press("Play");
  await onScreen("got 11");
  await page.getByRole("searchbox").fill("first-2");
  await page.keyboard.press("Enter");
  await sees("first-2", ".log mark");
  await onScreen("first-2");

  // Correct one memory; resolve and forget the one that holds markup.
  await view("Memory");
  await follow("The walrus port is 3000");
  await press("Correct");
  await page.getByRole("textbox").fill("The walrus port is 4000");
  await press("Replace");
  await sees("port is 4000", ".card");
  await view("Memory");
  await follow("<script>alert(2)</script> zebra");
  await press("Resolve");
  await page.getByRole("button", { name: "Reopen" }).waitFor();
  await press("Forget");
  await press("Cancel");
  await press("Forget");
  await press("Forget it");
  await page.locator("dialog", { hasText: "Forget this memory" }).waitFor({ state: "detached" });
  if (await page.locator("dialog").count()) await press("Done");
  await page.getByRole("link", { name: "port is 4000" }).waitFor();
  await loses("zebra");

  await view("Work");
  await page.getByRole("heading", { name: "Ship <b>it</b>" }).waitFor();
  await sees("<termkeep-context>");
  await page.setViewportSize({ width: 500, height: 700 });
  await assertNoSidewaysScroll();

  await view("Terminals");
  await follow("build");
  await press("Stop");
  await press("Stop session");
  await sees("stopped", ".badge");
  await page.getByRole("button", { name: "Take keyboard" }).waitFor({ state: "hidden" });
  await view("Terminals");
  await sees("No terminal is running");
});
