// A run opens on its verdict, its cause and its whole output.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";

import { agent, lastTrace, program } from "./agent.mjs";
import { assertNoSidewaysScroll, importTraces, isInWindow, open, page, run, scene, sees } from "./rig.mjs";

const line = (text) => page.locator(".log > div", { hasText: text }).first();
/** Waits until a line is inside the log's own frame. */
const inView = (text) =>
  page.waitForFunction((text) => {
    const frame = document.querySelector(".log")?.getBoundingClientRect();
    const own = [...document.querySelectorAll(".log > div")]
      .find((line) => line.textContent.includes(text))
      ?.getBoundingClientRect();
    return own && own.top >= frame.top && own.bottom <= frame.bottom;
  }, text);

await scene(async () => {
  const failure = (name) => `echo 'FAILED tests/test_cart.py::${name} - assert <i>9</i> == 10'`;
  const noise = (word) => `seq -f '${word} %g' 3000`;
  program(
    "pytest",
    `${noise("early")}; ${failure("test_total")}; ${noise("middle")}; ${failure("test_tax")}; ${noise("late")}
    echo '2 failed, 4 passed in 0.1s'; exit 1`,
  );
  program("ruff", "echo 'All checks passed!'");
  agent("one").shell("ruff check | tail -1; pytest -q | tail -1");
  const observed = lastTrace();

  await open(`memory/${observed}`);
  await sees("exit 0, which hides the failure");
  await sees("assert <i>9</i> == 10", ".verdict");
  await inView("test_total");
  assert.notEqual(await line("test_total").getAttribute("data-error"), null);
  const checks = page.getByRole("complementary", { name: "Checks" });
  assert.match(
    await checks.innerText(),
    /Whole output of pytest -q\s+lines 2–9,004 · exit 1[^]*passed\s+ruff check[^]*Observed: exit 1 · 6 tests · 2 failing/,
  );
  await checks.getByRole("button", { name: "test_tax" }).click();
  await inView("test_tax");
  await page.getByRole("searchbox").fill("early 1234");
  await sees("1 of 1");
  await inView("early 1234");

  await page.setViewportSize({ width: 420, height: 800 });
  await page.reload();
  await inView("test_total");
  assert.ok(await isInWindow(line("test_total")));
  await assertNoSidewaysScroll();
  await page.setViewportSize({ width: 1280, height: 800 });

  // A terminal's command has its own lines of the log, and no others.
  run("shell", "echo before");
  await open(`memory/${/trace:\d+/.exec(run("shell", "seq 2000; ls /no/such/folder"))[0]}`);
  await inView("No such file");
  await sees("of 2,001 lines");
  await sees("See it in the recording");

  // What is gone or was never there is said.
  program("jest", `yes '${"a long line ".repeat(80)}' | head -20000`);
  agent("two").shell("jest | tail -1");
  await open(`memory/${lastTrace()}`);
  await sees(/A limit on size has dropped lines [\d,]+–[\d,]+/);
  rmSync(`${process.env.HOME}/.termkeep/outputs`, { recursive: true });
  await open(`memory/${observed}`);
  await sees("The whole output of pytest -q has aged out.");
  await sees("2 failed, 4 passed", ".log");
  const tool_input = { command: "cargo test" };
  importTraces([
    {
      session_id: "old",
      event_type: "tool_use",
      tool_name: "Bash",
      tool_input,
      exit_code: 101,
      tool_output: "error: no tests",
    },
  ]);
  await open(`memory/${lastTrace()}`);
  await sees("Only this text was stored");
  await sees("Inferred");

  // A cause in no known format is found by its words, and not by what stands last before the end.
  const passes = "(pass) one more test\n".repeat(200);
  const tool_output = `error: Missing DATABASE_URL\n${passes} 1 error\n 36 expect() calls\nerror: script "test" exited with code 1`;
  const bun = { command: "bun run test" };
  importTraces([
    { session_id: "bun", event_type: "tool_use", tool_name: "Bash", tool_input: bun, exit_code: 1, tool_output },
  ]);
  await open(`memory/${lastTrace()}`);
  await inView("Missing DATABASE_URL");
});
