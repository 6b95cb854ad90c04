// Which bytes the keys send, and when the keyboard is let go.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";

import { attempt, context, idOf, onScreen, open, page, press, run, scene, sees, termkeep } from "./rig.mjs";

const STARS = `printf 'Open sesame: '; while IFS= read -rsn1 key && [ "$key" != ! ]; do printf '*'; done; echo; echo stars-over; cat`;

async function take() {
  await press("Take keyboard");
  await sees("Your keys go to the program");
}

/** A key as another layout reports it. */
const strike = (init) =>
  page
    .getByLabel("Terminal input")
    .evaluate((field, init) => field.dispatchEvent(new KeyboardEvent("keydown", { bubbles: true, ...init })), init);

await scene(async () => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  let socket;
  await page.routeWebSocket(/live/, (route) => (socket = route).connectToServer());
  termkeep(
    "start",
    "--session",
    "raw",
    "--wait-for",
    "ready",
    String.raw`stty raw -echo; printf '\e[?1000h\e[?1006hready'; sed -u '/END/q' > keys; stty sane; echo over; cat`,
  );
  await open(`terminals/${idOf("raw")}`);
  await take();

  await page
    .locator(".screen-grid span")
    .first()
    .evaluate((text) => getSelection().selectAllChildren(text));
  await page.keyboard.press("Control+Shift+C");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "ready");
  await page.keyboard.press("Control+v");
  await page.keyboard.press("Control+Shift+V");
  await strike({ key: "@", code: "KeyQ", ctrlKey: true, altKey: true });
  await strike({ key: "€", code: "KeyE", modifierAltGraph: true });
  await strike({ key: "с", code: "KeyC", ctrlKey: true });
  await strike({ key: "и", code: "KeyB", altKey: true });
  await strike({ key: "я", code: "KeyZ" });
  await page.evaluate(() => Object.defineProperty(navigator, "platform", { value: "MacIntel" }));
  await strike({ key: "[", code: "Digit5", altKey: true });
  await page.keyboard.insertText("漢");
  await page
    .locator(".screen-grid > div")
    .nth(2)
    .click({ position: { x: 2, y: 2 } });
  await page.mouse.wheel(0, 100);

  // With Shift the mouse selects, and zooming keeps the keyboard.
  await page.evaluate(() => getSelection().collapseToEnd());
  const word = await page.locator(".screen-grid span").first().boundingBox();
  await page.keyboard.down("Shift");
  await page.mouse.move(word.x + 1, word.y + 4);
  await page.mouse.down();
  await page.mouse.move(word.x + word.width - 1, word.y + 4, { steps: 3 });
  await page.mouse.up();
  await page.keyboard.up("Shift");
  assert.equal(await page.evaluate(() => String(getSelection())), "ready");
  await press("Fit");

  // An agent is refused with the reason, until the person lets go.
  const refused = attempt(["send", "raw", "--text", "agent"]);
  assert.ok(refused.status !== 0 && refused.text.includes("a person holds this session's keyboard"), refused.text);
  await page.keyboard.type("END");
  await page.keyboard.press("Control+j");
  await onScreen("over");
  assert.equal(readFileSync("keys", "utf8"), "\x16ready@€\x03\x1bbя[漢\x1b[<0;1;3M\x1b[<0;1;3m\x1b[<65;1;3MEND\n");
  await page.keyboard.press("Control+]");
  await sees("You are watching");
  while (attempt(["send", "raw", "--text", "agent"]).status !== 0);
  await onScreen("agent");

  // The page stops saying that keys go anywhere when the focus or the connection goes.
  await take();
  await page.getByRole("searchbox").click();
  await sees("The terminal lost the focus");
  await take();
  await page.evaluate(() => dispatchEvent(new Event("blur")));
  await sees("The terminal lost the focus");
  await take();
  await socket.close();
  await sees("The connection is gone");

  // A person's key does not hide earlier output from an agent's wait.
  run("shell", "echo server-$((1 + 1))-ready; cat", "--timeout-ms", "300");
  await open(`terminals/${idOf("shell")}`);
  await onScreen("server-2-ready");
  await take();
  await page.keyboard.type("mine");
  await onScreen("mine");
  assert.match(termkeep("wait", "shell", "--text", "server-2-ready"), /reason=matched/);
  await page.keyboard.press("Control+c");
  await page.getByRole("button", { name: "stopped" }).waitFor();
  await page.keyboard.type("true mine\n");
  await page.getByRole("button", { name: "true mine exit 0" }).waitFor();
  assert.match(termkeep("recall", "true mine"), /by web\n {2}\$ true mine/);
  await press("Release keyboard");
  await sees("You are watching");

  // A prompt that gives up in the middle of a password.
  const prompt =
    "stty -echo; printf 'Password: '; until [ -e late ]; do sleep 0.05; done; stty echo; echo timed-$(echo out)";
  while (run("shell", prompt, "--timeout-ms", "300").includes("a person holds"));
  await onScreen("Password:");
  await take();
  await page.keyboard.type("swordf");
  writeFileSync("late", "");
  await sees("The hidden prompt has ended");
  await page.keyboard.type("ishtail \n");
  await page.getByRole("button", { name: "Take keyboard" }).waitFor();
  assert.match(run("shell", "echo clean"), /^clean$/m);

  // One that is known only by its stars, and ends while keys are on their way.
  writeFileSync("stars.sh", `stty -echo -icanon; ${STARS.replace("cat", "stty sane; cat")}`);
  termkeep("start", "--session", "stars", "--wait-for", "sesame:", "--", "bash", "stars.sh");
  await open(`terminals/${idOf("stars")}`);
  await onScreen("sesame:");
  await take();
  await page.keyboard.type("abc");
  await onScreen("***");
  await page.keyboard.type("!");
  await onScreen("stars-over");
  await page.keyboard.type("hunter\n");
  await sees("The hidden prompt has ended");

  // One that only speaks of a token shows what is typed, and keeps the keyboard.
  termkeep(
    "start",
    "--session",
    "names",
    "--wait-for",
    "token:",
    "--",
    "bash",
    "-c",
    "read -ep 'Name of the token: '; echo named; cat",
  );
  await open(`terminals/${idOf("names")}`);
  await onScreen("token:");
  await take();
  await page.keyboard.type("deploy");
  await onScreen("deploy");
  await page.keyboard.type("\nand-more");
  await onScreen("and-more");
});
