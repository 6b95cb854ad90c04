//! What observing adds to a check of an agent's own shell, with Claude Code's hooks around it.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use crate::support::harness::{Run, Sandbox, json};
use crate::support::{interleaved, millis, time};
use crate::{DRAIN_BYTES, output, row};

pub fn overhead(sandbox: &Sandbox) {
    sandbox.commit("start");
    let script = sandbox.write("test.sh", "#!/bin/sh\ncat \"$1\"; grep VmHWM /proc/$PPID/status $(sed 's|[0-9][0-9]*|/proc/&/status|g' /proc/$PPID/task/$PPID/children) >peak 2>/dev/null; exit 0\n");
    std::fs::set_permissions(script, std::fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.write("short", "ok\n");
    sandbox.write("plain", output::log_lines(DRAIN_BYTES));
    sandbox.write("colour", output::dense_colour(DRAIN_BYTES));

    let file = sandbox.write(sandbox.root.join("startup"), "");
    let hook = |event: &str, id: usize, line: &str| {
        let payload = json!({
            "hook_event_name": event, "session_id": "bench", "cwd": sandbox.project, "tool_name": "Bash",
            "tool_use_id": format!("{id} {line}"), "tool_input": {"command": line}, "tool_response": {"stdout": "ok"},
        });
        let mut command = sandbox.command(&["hook", "claude-code"]);
        Run::of(command.env("CLAUDE_ENV_FILE", &file), payload.to_string().as_bytes()).ok();
    };
    hook("SessionStart", 0, "");
    let startup = sandbox.read(&file);
    let shell = |script: &str| drop(Run::of(sandbox.program("bash").args(["-c", script]), b"").ok());

    let lines = [
        ("a check that prints one line", "./test.sh short | tail -3", 51),
        ("50 MB of log lines into tail", "./test.sh plain | tail -3", 5),
        ("50 MB of dense colour into tail", "./test.sh colour | tail -3", 5),
    ];
    for (work, line, rounds) in lines {
        let mut observed = |round| -> Duration {
            time(|| {
                hook("PreToolUse", round, line);
                shell(&format!("{startup}\n{line}"));
                hook("PostToolUse", round, line);
            })
        };
        let [bare, observed] = interleaved(rounds, [&mut |_| time(|| shell(line)), &mut observed]);
        row(work, format!("{:>8} more than {}", millis(observed.saturating_sub(bare)), millis(bare)));
    }
    let peak = sandbox.read("peak");
    let sizes = peak.lines().filter_map(|line| line.split_whitespace().nth_back(1)?.parse::<u64>().ok());
    row("  the observer's peak memory", format!("{:>5} MB", sizes.max().unwrap() / 1000));
}
