//! Checks that read keys while they work, or that go on watching when they are done.

use crate::support::json;
use crate::{program, repository};

const VITEST: &str = r" FAIL  a.test.ts > adds\nAssertionError: expected 2 to be 3\n\n Test Files  1 failed (1)
      Tests  1 failed | 1 passed (2)\n\n FAIL  Tests failed. Watching for file changes...
       press h to show help, press q to quit\n";
const JEST: &str = r"Tests:       2 passed, 2 total\nRan all test suites.\n\nWatch Usage
 › Press q to quit watch mode.\n › Press Enter to trigger a test run.\n";
const TSC_FAILS: &str =
    r"a.ts:1:7 - error TS2322: No number.\n\n[06:56:31 AM] Found 1 error. Watching for file changes.\n";
const TSC_PASSES: &str = r"6:56:31 AM - Found 0 errors. Watching for file changes.\n";

#[test]
fn a_watcher_gives_the_verdict_of_its_first_run_and_frees_the_shell() {
    let sandbox = repository();
    let client = sandbox.mcp(&[]);
    for (line, output, verdict, cause) in [
        ("vitest", VITEST, "failed", "expected 2 to be 3"),
        ("npm run test:watch", VITEST, "failed", "expected 2 to be 3"),
        ("jest --watch && touch shipped", JEST, "passed", "2 passed"),
        ("tsc --watch", TSC_FAILS, "failed", "TS2322"),
        ("tsc -w", TSC_PASSES, "passed", "0 errors"),
        ("cargo watch -x test", r"[Finished running. Exit status: 101]\n", "failed", "101"),
        ("cargo watch", r"[Finished running. Exit status: 0]\n", "passed", "Finished"),
    ] {
        let name = line.split(' ').next().unwrap();
        program(&sandbox, name, &format!("printf '{output}'; stty raw -echo; exec head -c1"));
        let run = |command: &str| client.call("term_run", json!({"session": "s", "command": command}));
        let reply = run(line).is(&format!("reason=done verdict={verdict}")).has(cause);
        let trace = reply.has("the watcher was interrupted").field("trace");
        client.call("recall", json!({"id": trace})).has(cause);
        assert_eq!(run("ls").is("reason=done exit=0").body(), "README");
    }
    let listed =
        |number| sandbox.cli(&["read", "s", "--view", "commands", "--from", number, "--to", number]).ok();
    listed("1").has(r#"ending="stopped (check failed)""#);
    listed("5").has("ending=stopped");
    sandbox.cli(&["run", "tsc -w"]).exits(0);
    sandbox.cli(&["run", "vitest"]).exits(1);
}

#[test]
fn a_watcher_that_is_started_or_is_no_check_goes_on() {
    let sandbox = repository();
    let client = sandbox.mcp(&[]);
    program(&sandbox, "tsc", &format!("printf '{TSC_PASSES}'; exec cat"));
    program(&sandbox, "cargo", r"printf '[Finished running. Exit status: 0]\n'; exec cat");
    client.call("term_start", json!({"session": "types", "command": "tsc -w", "wait_for": "Watching"}));
    client.call("term_run", json!({"session": "app", "command": "cargo watch -x run"}));
    for session in ["types", "app"] {
        client.call("term_wait", json!({"session": session, "idle_ms": 1000}));
        client
            .call("term_send", json!({"session": session, "text": "here\r", "wait_for": "here"}))
            .is("reason=matched");
    }
}

#[test]
fn a_runner_that_reads_keys_while_it_works_asks_nothing() {
    let sandbox = repository();
    let client = sandbox.mcp(&[]);
    let runner = |name: &str, screen: &str, task: &str| {
        let script =
            format!("printf \"{screen}\"; {task} read -rsn1 -t 1.5; printf \"\\033[?1049l\\033[?25h\"");
        program(&sandbox, name, &format!("exec bash -c '{script}'"));
        client.call("term_run", json!({"session": name, "command": name}))
    };
    runner("jest", " RUNS a.test.js\\nTime: 0 s", "").is("reason=done");
    runner("tasks", r"\033[?1049h\033[?25lTasks", "sleep 1.4 &").is("reason=done");
    runner("editor", r"\033[?1049hText", "sleep 1.4 &").is("reason=input");
    runner("mocha", "Press any key", "").is("reason=input");
    #[cfg(target_os = "linux")]
    runner("menu", r"\033[?1049h\033[?25lMenu", "").is("reason=input");
}
