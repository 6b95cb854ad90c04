// Every way in which a half-typed password is dropped is told, and a start that the program has kept is told apart.
import assert from "node:assert/strict";

import { idOf, onScreen, open, page, press, scene, sees, termkeep, view } from "./rig.mjs";

const AGAIN = "start it again from its first character";
const ASK = `read -rsp 'Password: ' word; echo; echo "got \${#word} letters"; cat`;
const STARS = `stty -echo -icanon; printf 'Password: '; while IFS= read -rsn1 key; do printf '*'; done`;

let socket;
const leavings = {
  click: () => page.getByRole("searchbox").click(),
  blur: () => page.evaluate(() => dispatchEvent(new Event("blur"))),
  chord: () => page.keyboard.press("Control+]"),
  button: () => press("Release keyboard"),
  tab: () =>
    page.evaluate(() => {
      Object.defineProperty(document, "hidden", { value: true, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
      delete document.hidden;
    }),
};

async function begin(name, script) {
  termkeep("start", "--session", name, "--wait-for", "Password:", "--", "bash", "-c", script);
  await open(`terminals/${idOf(name)}`);
  await sees(name, "h1");
  await onScreen("Password:");
  await press("Take keyboard");
  await sees("which asks for a secret");
  await page.keyboard.type("swordf");
}

await scene(async () => {
  let resolve;
  const isWithheld = new Promise((done) => (resolve = done));
  await page.routeWebSocket(/live/, (route) => {
    socket = route;
    const isFirst = route.url().includes(idOf("connection"));
    route.connectToServer().onMessage((message) => {
      route.send(message);
      if (isFirst && message.includes('"withheld"')) resolve();
    });
  });
  await begin("connection", ASK);
  await isWithheld;
  await socket.close();
  await sees(AGAIN);

  for (const [name, leave] of Object.entries(leavings)) {
    await begin(name, ASK);
    await leave();
    await sees(AGAIN);
    await page.keyboard.type("ishtail\n");

    // The warning stands while the keyboard is held again, and the program gets the whole password alone.
    await press("Take keyboard");
    await page.locator(".desk.held").waitFor();
    await sees(AGAIN);
    await page.keyboard.type("swordfishtail\n");
    await onScreen("got 13 letters");
  }

  const returns = {
    back: async () => (
      await view("Memory"),
      await page.locator(".desk").waitFor({ state: "detached" }),
      await page.goBack()
    ),
    reload: () => page.reload(),
  };
  for (const [name, leave] of Object.entries(returns)) {
    await begin(name, ASK);
    await page.waitForFunction((id) => sessionStorage.getItem(`half-typed:${id}`), idOf(name));
    await leave();
    await sees(AGAIN);
    assert.doesNotMatch(
      await page.evaluate(() => JSON.stringify([sessionStorage, localStorage, history.state])),
      /sword/,
    );
    await press("Take keyboard");
    await page.locator(".desk.held").waitFor();
    await page.keyboard.type("swordfishtail\n");
    await onScreen("got 13 letters");
    await page.reload();
    await sees("You are watching");
  }

  await begin("late", ASK);
  await leavings.blur();
  await sees(AGAIN);
  termkeep("send", "late", "--key", "Enter");
  await onScreen("got 0 letters");
  await press("Take keyboard");
  await sees("Do not type the rest of it");

  await begin("stars", STARS);
  await onScreen("******");
  await leavings.blur();
  await sees("The program has kept the start of the password");
});
