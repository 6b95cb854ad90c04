// Finding a line's moment, the keyboard alone among many commands, and selections that hold nothing up.
import assert from "node:assert/strict";

import { idOf, onScreen, open, page, press, project, run, scene, sees, termkeep } from "./rig.mjs";

const ALIKE = "tests/integration/checkout/test_discounts_and_coupons.py::test_case";
const position = async () => Number(await page.getByRole("slider").inputValue());
const screenText = () => page.locator(".screen").innerText();
const focused = () =>
  page.evaluate(() => document.activeElement.querySelector("code")?.textContent ?? document.activeElement.ariaLabel);
const line = (text) => page.locator(".log > div").filter({ hasText: new RegExp(`^${text}$`) });
const select = (locator) => locator.evaluate((element) => getSelection().selectAllChildren(element));

async function find(text, shows) {
  await page.getByRole("searchbox").fill(text);
  await page.locator(".log [aria-current]", { hasText: text }).waitFor();
  await onScreen(shows);
}

async function findMoments() {
  await find("case_17 ", `${ALIKE}_17`);
  assert.doesNotMatch(await screenText(), /case_18/);

  // Identical lines after a flood each have their own moment.
  await find("same-again", "round-1");
  assert.doesNotMatch(await screenText(), /round-2/);
  await page.keyboard.press("Enter");
  await onScreen("round-2");
  assert.doesNotMatch(await screenText(), /round-3/);
  await page.keyboard.press("Shift+Enter");
  await page.waitForFunction(() => !document.querySelector(".screen").textContent.includes("round-2"));
}

async function selectAndGoOn() {
  const controls = [() => page.getByRole("slider").fill("0"), () => page.keyboard.press(","), () => press("Play")];
  for (const control of controls) {
    await page.getByRole("slider").fill(await page.getByRole("slider").getAttribute("max"));
    await onScreen("round-3");
    const before = await screenText();
    await select(page.locator(".screen-grid > div", { hasText: "round-3" }));
    await control();
    assert.equal(await page.locator(".paused").count(), 0);
    await page.waitForFunction((before) => document.querySelector(".screen").innerText !== before, before);
  }
  await press("Pause");

  await press("Start of the log");
  await select(line("1"));
  await page.locator(".log").hover();
  while ((await line("5000").count()) === 0) await page.mouse.wheel(0, 6000);
  assert.equal((await page.evaluate(() => String(getSelection()))).trim(), "1");
}

async function useKeys() {
  await page.locator(".log").press("End");
  await line("20000").waitFor();
  await page.keyboard.press("Home");
  await page.waitForFunction(
    () => document.querySelector(".log > div").dataset.number === "1" && document.querySelector(".log").scrollTop < 10,
  );
}

await scene(async () => {
  run("tests", `for n in $(seq 10 25); do echo "${ALIKE}_$n $(printf 'x%.0s' $(seq 130))"; sleep 0.1; done`);
  run("tests", "seq 20000; for n in 1 2 3; do sleep 0.2; printf 'same-%s\\nround-%s\\n' again $n; done; sleep 0.2");
  termkeep("stop", "tests");
  termkeep("export", "tests", "-o", "tests.html");
  for (const visit of [() => open(`recordings/${idOf("tests")}`), () => page.goto(`file://${project}/tests.html`)]) {
    await visit();
    await page.getByRole("button", { name: "Play" }).waitFor();
    await findMoments();
    await selectAndGoOn();
    await useKeys();
  }

  for (let number = 1; number <= 120; number++) run("many", `echo ${number}`);
  await open(`recordings/${idOf("many")}`);
  await sees("echo 120", ".player-chapters [aria-current]");
  await page.getByRole("button", { name: "Zoom in" }).focus();
  const steps = [
    ["Tab", "echo 120"],
    ["Home", "echo 1"],
    ["ArrowDown", "echo 2"],
    ["PageDown", "echo 12"],
    ["Tab", "Find in the log"],
  ];
  for (const [key, expected] of [...steps, ["Shift+Tab", "echo 12"], ["End", "echo 120"], ["ArrowUp", "echo 119"]]) {
    await page.keyboard.press(key);
    assert.equal(await focused(), expected, key);
  }
  const end = await position();
  await page.keyboard.press("Enter");
  await page.waitForFunction((end) => document.querySelector("[type=range]").value < end, end);

  // The focus stays on a command whose row is replaced when it ends.
  run("many", "read", "--timeout-ms", "300");
  await page.getByRole("button", { name: "read running" }).waitFor();
  await page.keyboard.press("End");
  termkeep("send", "many", "--key", "Enter");
  await page.getByRole("button", { name: "read exit 0" }).waitFor();
  assert.equal(await focused(), "read");
});
