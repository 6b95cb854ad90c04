//! What came later does not depend on the clock, whether that is moved or an import is dated ahead.

use crate::agent::{Conversation, json_lines, repository, section};
use crate::support::{Reply, Sandbox, Value, json};

const DAY: i64 = 86_400;
const FAILED: &str = "FAILED t.py::a - KeyError\n1 failed in 0.1s";
const PASSED: &str = "1 passed in 0.1s";

fn resume(sandbox: &Sandbox) -> Reply {
    sandbox.cli(&["resume"]).ok()
}

#[track_caller]
fn assert_failing(sandbox: &Sandbox) {
    let briefing = resume(sandbox);
    section(&briefing, "Last failures").has("KeyError");
    briefing.lacks("`pytest` passed");
}

/// Imports one line of the session `imported`, dated that many seconds from the real time.
fn import(sandbox: &Sandbox, seconds: i64, mut line: Value) {
    line["session_id"] = "imported".into();
    line["timestamp"] = (jiff::Timestamp::now().as_millisecond() + seconds * 1000).into();
    let file = sandbox.write(sandbox.root.join("in.jsonl"), json_lines(&[line]));
    sandbox.cli(&["import", "traces", file.to_str().unwrap()]).ok();
}

fn pytest(exit: i32, output: &str) -> Value {
    json!({"tool_name": "Bash", "exit_code": exit, "tool_input": {"command": "pytest"}, "tool_output": output})
}

#[test]
fn a_line_that_is_dated_ahead_takes_the_place_of_now() {
    for ahead in [300, 5 * DAY, 40 * 365 * DAY] {
        let sandbox = repository();
        let agent = Conversation::new(&sandbox, "claude-code", "one");
        agent.prompt("add the rate limiter");
        import(&sandbox, ahead, json!({"user_prompt": "say hello"}));
        import(&sandbox, ahead, pytest(0, PASSED));
        agent.bash("pytest", 1, FAILED);

        assert_failing(&sandbox);
        resume(&sandbox).has("Asked and at work on it: add the rate limiter").has("say hello");
        sandbox.cli(&["recall", "hello", "--type", "trace"]).ok().has("just now");
    }
}

/// `dated-ahead.tar.gz` is the data folder of release 1f628f7 after an import of a prompt and of a pass of `pytest`, both
/// dated 2062, and then the hooks of the prompt "add the rate limiter" and of a failure of `pytest`.
#[test]
fn what_an_older_version_has_stored_ahead_is_put_in_its_place() {
    let sandbox = repository();
    sandbox.git(&["remote", "add", "origin", "https://example.com/team/app.git"]);
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/continuity/dated-ahead.tar.gz");
    assert!(
        sandbox.program("tar").args(["-xzof", archive, "-C"]).arg(&sandbox.home).status().unwrap().success()
    );

    assert_failing(&sandbox);
    resume(&sandbox).has("Asked and not answered: add the rate limiter").has("Asked earlier");
    sandbox.cli(&["recall", "pytest", "--type", "observation"]).ok().lacks("then passed");
    sandbox.cli(&["recall", "hello", "--since", "2061-01-01"]).ok().is("hits=0");
    Conversation::new(&sandbox, "claude-code", "two").prompt("write the manual");
    resume(&sandbox).has("Asked and at work on it: write the manual").has("add the rate limiter");
}

#[cfg(target_os = "linux")]
mod with_a_moved_clock {
    use super::*;

    /// The library adds the seconds in the file `SHIFT` to the time of day, also in processes that are running.
    const LIBRARY: &str = r#"
        #include <stdio.h>
        #include <sys/syscall.h>
        #include <time.h>
        #include <unistd.h>
        int clock_gettime(clockid_t clock, struct timespec *time) {
            long seconds, result = syscall(SYS_clock_gettime, clock, time);
            FILE *file = clock == CLOCK_REALTIME ? fopen(SHIFT, "re") : NULL;
            if (file && fscanf(file, "%ld", &seconds) == 1) time->tv_sec += seconds;
            if (file) fclose(file);
            return result;
        }"#;

    fn sandbox() -> Sandbox {
        let sandbox = repository();
        let source = sandbox.write(sandbox.root.join("clock.c"), LIBRARY);
        let library = source.with_extension("so");
        let shift = format!("-DSHIFT={:?}", sandbox.root.join("shift"));
        let built =
            sandbox.program("cc").args(["-shared", "-fPIC", &shift, "-o"]).args([&library, &source]).status();
        assert!(built.unwrap().success());
        sandbox.with_env("LD_PRELOAD", library.to_str().unwrap())
    }

    fn shift_clock(sandbox: &Sandbox, seconds: i64) {
        let next = sandbox.write(sandbox.root.join("next"), seconds.to_string());
        std::fs::rename(next, sandbox.root.join("shift")).unwrap();
    }

    #[test]
    fn the_last_run_of_a_hook_counts() {
        for [first, second] in [[0, -3600], [0, -5 * DAY], [5 * DAY, 0], [40 * 365 * DAY, 0]] {
            let sandbox = sandbox();
            let agent = Conversation::new(&sandbox, "claude-code", "one");
            shift_clock(&sandbox, first);
            agent.prompt("add the rate limiter");
            agent.bash("pytest", 0, PASSED);
            agent.reply("It is added.");
            shift_clock(&sandbox, second);
            agent.prompt("now mend the cache");
            agent.bash("pytest", 1, FAILED);
            assert_failing(&sandbox);
            resume(&sandbox).has("Asked last and at work on it: now mend the cache");

            shift_clock(&sandbox, 0);
            agent.prompt("go on");
            import(&sandbox, -2 * DAY, pytest(0, PASSED));
            assert_failing(&sandbox);
            agent.bash("./mend --cache", 0, "");
            agent.reply("It is mended.");
            shift_clock(&sandbox, -60);
            agent.bash("pytest", 0, PASSED);
            resume(&sandbox).lacks("KeyError");
            agent.bash("pytest", 1, FAILED).has("ran: ./mend --cache");
        }
    }

    #[test]
    fn a_terminal_that_outlives_the_move_keeps_the_order() {
        for shift in [-3600, 3600] {
            let sandbox = sandbox();
            let server = sandbox.mcp(&[]);
            let define = "pytest() { echo 'FAILED t.py::a - KeyError'; echo '1 failed in 0.1s'; false; }";
            server.call("term_run", json!({ "command": define }));
            shift_clock(&sandbox, shift.max(0));
            Conversation::new(&sandbox, "claude-code", "one").bash("pytest", 0, PASSED);
            shift_clock(&sandbox, shift);
            server.call("term_run", json!({"command": "pytest"}));
            assert_failing(&sandbox);
        }
    }

    #[test]
    fn a_clock_that_was_ahead_hides_no_work_and_no_edit() {
        let sandbox = sandbox();
        let [one, two] = ["one", "two"].map(|id| Conversation::new(&sandbox, "claude-code", id));
        one.prompt("add the rate limiter");
        one.bash("pytest", 1, FAILED);
        shift_clock(&sandbox, 5 * DAY);
        two.prompt("tidy up");
        two.bash("cargo build", 0, "Finished `dev` profile");
        two.reply("It is tidy.");

        shift_clock(&sandbox, 0);
        sandbox.write("README", "edited\n");
        assert_failing(&sandbox);
        let briefing = resume(&sandbox);
        briefing.clone().has("add the rate limiter").has("some time ago").has("changed since: README");
        briefing.lacks("## Verified");

        // The window of recent work moves on, although the counter is still ahead of the clock.
        one.bash("go vet ./...", 1, "main.go:3:2: unreachable code");
        one.reply("It fails.");
        shift_clock(&sandbox, DAY / 2);
        one.prompt("leave that");
        one.reply("I will.");
        shift_clock(&sandbox, 4 * DAY);
        Conversation::new(&sandbox, "claude-code", "three").prompt("write the manual");
        resume(&sandbox).has("write the manual").lacks("unreachable code").lacks("KeyError");
    }

    #[test]
    fn tasks_and_handoffs_keep_their_order() {
        let sandbox = sandbox();
        let server = sandbox.mcp(&[]);
        let create = |title: &str| {
            server.call("task", json!({"action": "create", "title": title, "objective": title}));
        };
        create("First task");
        sandbox.cli(&["handoff", "--note", "the early note"]).ok();
        shift_clock(&sandbox, -DAY);
        sandbox.cli(&["handoff", "--note", "the late note"]).ok();
        resume(&sandbox).has("the late note").lacks("the early note");

        create("Second task");
        section(&resume(&sandbox), "Goal").has("Second task");
        shift_clock(&sandbox, -2 * DAY);
        server.call("task", json!({"action": "note", "task": "task:1", "version": 1, "note": "it goes on"}));
        section(&resume(&sandbox), "Goal").has("First task");
    }
}
