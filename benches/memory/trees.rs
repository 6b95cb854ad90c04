//! What it costs to know the working tree, among many files.

use std::time::Duration;

use crate::support::harness::{Run, Sandbox, json};
use crate::support::{Server, interleaved, millis, time};

const ROUNDS: usize = 11;
const CHECK: &str = "pytest";

/// Times the two hooks around a command in Claude Code's own shell.
fn hooks(sandbox: &Sandbox, command: &str, round: usize) -> Duration {
    let send = |event: &str| {
        let payload = json!({
            "session_id": "bench", "cwd": sandbox.project, "hook_event_name": event, "tool_name": "Bash",
            "tool_use_id": format!("{command} {round}"), "tool_input": {"command": command},
            "tool_response": {"stdout": "5 passed in 0.1s", "stderr": ""},
        });
        Run::of(&mut sandbox.command(&["hook", "claude-code"]), payload.to_string().as_bytes()).ok();
    };
    time(|| ["PreToolUse", "PostToolUse"].map(send))
}

pub fn run(files: usize) {
    let sandbox = Sandbox::new();
    let name = |file: usize| format!("src/{}/{file}.py", file / 100);
    for file in 0..files {
        sandbox.write(name(file), format!("value = {file}\n").repeat(50));
    }
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["config", "gc.auto", "0"]);
    sandbox.commit("start");
    let store = || -> u64 {
        let stored =
            sandbox.stored_files().into_iter().filter(|file| file.starts_with(sandbox.data().join("trees")));
        stored.map(|file| file.metadata().map_or(0, |meta| meta.len())).sum()
    };

    let server = std::cell::RefCell::new(Server::start(&sandbox));
    let term_run = |command: &str| time(|| server.borrow_mut().call("term_run", json!({"command": command})));
    term_run("pytest() { echo '5 passed in 0.1s'; }");
    // The first snapshot of a large tree is finished in the background.
    let first = time(|| {
        while !sandbox.cli(&["resume"]).ok().text.contains("## Verified") {
            term_run(CHECK);
        }
    });
    let at_first = store();

    let edit =
        |round: usize, by: &str| drop(sandbox.write(name(round), format!("value = '{by}'\n").repeat(50)));
    let [status, check, look, hooked_check, hooked_look] = interleaved(
        ROUNDS,
        [
            &mut |_| time(|| sandbox.git(&["status", "--porcelain"])),
            &mut |round| {
                edit(round, "terminal");
                term_run(CHECK)
            },
            &mut |_| term_run("cat src/0/0.py"),
            &mut |round| {
                edit(round, "hook");
                hooks(&sandbox, CHECK, round)
            },
            &mut |round| hooks(&sandbox, "cat src/0/0.py", round),
        ],
    );

    println!("\n{files} files, one edited before each check; `git status` takes {}", millis(status));
    println!("{:<12}{:>12}{:>12}{:>26}", "", "a look", "a check", "added, in `git status`");
    for (front, look, check) in [("term_run", look, check), ("two hooks", hooked_look, hooked_check)] {
        let added = check.saturating_sub(look).as_secs_f64() / status.as_secs_f64();
        println!("{front:<12}{:>12}{:>12}{added:>25.1}x", millis(look), millis(check));
    }
    let growth = store().saturating_sub(at_first) / (2 * ROUNDS as u64);
    println!(
        "the first pass is known after {}; the store then has {} KB, and gains {growth} bytes an edit",
        millis(first),
        at_first / 1000
    );
}
