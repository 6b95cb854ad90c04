//! What each operation costs in a project with a long history.

use std::path::Path;
use std::time::Duration;

use crate::history::History;
use crate::support::harness::{Client, Random, Run, Sandbox, json};
use crate::support::{Server, interleaved, millis, time};

fn measure(name: &str, rounds: usize, work: impl FnMut(usize) -> Duration) {
    let mut times: Vec<Duration> = (0..rounds).map(work).collect();
    times.sort();
    println!("{name:<34}{:>10}{:>10}", millis(times[rounds / 2]), millis(times[rounds * 95 / 100]));
}

pub fn run(traces: usize) {
    let sandbox = Sandbox::new();
    let mut history = History::new(Random(1));
    sandbox.commit("start");
    let file = sandbox.root.join("history.jsonl");
    history.write(&file, traces);
    let import = || sandbox.cli(&["import", "traces", file.to_str().unwrap()]).ok();
    let seconds = time(|| import().is(&format!("imported={traces}"))).as_secs_f64();
    let size: u64 = sandbox.stored_files().iter().map(|path| path.metadata().unwrap().len()).sum();
    println!(
        "\n{traces} traces: {} MB imported and derived from at {:.0} a second, into {} MB",
        file.metadata().unwrap().len() / 1_000_000,
        traces as f64 / seconds,
        size / 1_000_000
    );
    println!("{:<34}{:>10}{:>10}", "", "median", "p95");
    calls(&sandbox, &mut history);
    hooks(&sandbox, &mut history);
    observing(&sandbox);
    returning_fix(&sandbox, &mut history);
    commands(&sandbox);
}

/// Each round imports `file` into an empty project.
pub fn import(file: &Path) {
    let file = file.canonicalize().unwrap();
    println!("\n{:<34}{:>10}{:>10}", file.display(), "median", "p95");
    measure("imported and derived from", 7, |_| {
        let sandbox = Sandbox::new();
        sandbox.commit("start");
        time(|| sandbox.cli(&["import", "traces", file.to_str().unwrap()]).ok().is("skipped=0"))
    });
}

fn calls(sandbox: &Sandbox, history: &mut History) {
    let mut server = Server::start(sandbox);
    for (tool, field) in [("memory_write", "body"), ("remember", "text")] {
        measure(tool, 500, |_| {
            let arguments = json!({field: history.words(15)});
            time(|| server.call(tool, arguments))
        });
    }
    for tool in ["termyte.search", "recall", "termyte.context"] {
        measure(&format!("{tool}, 1 to 12 words"), 240, |round| {
            let arguments = json!({"query": history.words(1 + round % 12)});
            time(|| server.call(tool, arguments))
        });
    }
}

/// Each is a whole process, from its start to its exit.
fn hooks(sandbox: &Sandbox, history: &mut History) {
    for event in ["PostToolUse", "UserPromptSubmit", "Stop", "SessionStart"] {
        measure(&format!("{event} hook"), 40, |round| {
            let payload = json!({
                "hook_event_name": event,
                "session_id": format!("hooked-{round}"),
                "cwd": sandbox.project,
                "prompt": history.words(15),
                "last_assistant_message": history.words(40),
                "tool_name": "Bash",
                "tool_input": {"command": "ls"},
                "tool_response": {"stdout": history.words(100)},
            });
            time(|| sandbox.cli_with_input(&["hook", "claude-code"], payload.to_string()).ok())
        });
    }
}

/// Measures all that a command with no check costs more: both hooks, and the start-up text in its shell.
fn observing(sandbox: &Sandbox) {
    const LINE: &str = "git log --oneline -3 | cat";
    let file = sandbox.root.join("claude.env");
    let hook = |event: &str, call: &str, command: &str| {
        let payload = json!({
            "hook_event_name": event,
            "session_id": "observed",
            "cwd": sandbox.project,
            "tool_name": "Bash",
            "tool_use_id": call,
            "tool_input": {"command": command},
            "tool_response": {"stdout": "3f2a1c9 start"},
        });
        let mut hook = sandbox.command(&["hook", "claude-code"]);
        Run::of(hook.env("CLAUDE_ENV_FILE", &file), payload.to_string().as_bytes()).ok()
    };
    hook("SessionStart", "", "");
    let startup = std::fs::read_to_string(&file).unwrap_or_default();
    let shell = |before: &str| {
        Run::of(sandbox.program("bash").args(["-c", &format!("{before}\neval '{LINE}'")]), b"").ok()
    };

    for name in ["hooks and observing, no check", "the same, while a check runs"] {
        measure(name, 200, |round| {
            let call = format!("{name} {round}");
            let with =
                time(|| (hook("PreToolUse", &call, LINE), shell(&startup), hook("PostToolUse", &call, LINE)));
            with.saturating_sub(time(|| shell("")))
        });
        hook("PreToolUse", "running", "make test | tail");
    }
    hook("PostToolUse", "running", "make test | tail");
}

/// The hook's most work: a pipe hides a failing check, whose error has a fix that this conversation has not been told.
fn returning_fix(sandbox: &Sandbox, history: &mut History) {
    let failure = "FAILED tests/test_cart.py::test_total - ModuleNotFoundError: No module named 'yaml'\n1 failed in 0.02s";
    let mut hook = |session: usize, command: &str, last: &str| {
        let payload = json!({
            "hook_event_name": "PostToolUse",
            "session_id": format!("told-{session}"),
            "cwd": sandbox.project,
            "tool_name": "Bash",
            "tool_use_id": history.words(5),
            "tool_input": {"command": command},
            "tool_response": {"stdout": format!("{}\n{last}", history.words(100))},
        });
        sandbox.cli_with_input(&["hook", "claude-code"], payload.to_string()).ok()
    };
    hook(0, "pytest | tail", failure);
    hook(0, "pip install pyyaml", "Successfully installed pyyaml");
    hook(0, "pytest | tail", "1 passed in 0.02s");
    sandbox.cli(&["resume"]).ok();
    measure("PostToolUse hook, telling a fix", 100, |round| {
        time(|| hook(round + 1, "pytest | tail", failure).has("verdict=failed").has("pip install pyyaml"))
    });
}

fn commands(sandbox: &Sandbox) {
    let run = |client: &Client| time(|| client.call("term_run", json!({"command": "true"})));
    let with = sandbox.mcp(&[]);
    let without = sandbox.mcp(&["--disable", "memory"]);
    let [with, without] = interleaved(300, [&mut |_| run(&with), &mut |_| run(&without)]);
    println!("{:<34}{:>10}", "term_run true, remembered", millis(with));
    println!("{:<34}{:>10}", "term_run true, --disable memory", millis(without));
}
