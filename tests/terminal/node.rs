//! termkeep against independent implementations. Run `npm ci` in `tests/node` first.

use crate::agent::{Agent, folder, listed};
use crate::support::{BINARY, Run, Sandbox, Signal, Value, json, signal};

fn node(sandbox: &Sandbox, script: &str, args: &[&str]) -> crate::support::Reply {
    Run::of(
        sandbox.program("node").arg(format!("{}/tests/node/{script}", env!("CARGO_MANIFEST_DIR"))).args(args),
        b"",
    )
    .ok()
}

#[test]
#[ignore = "needs Node"]
fn the_official_client_works_on_the_oldest_and_the_newest_protocol() {
    for protocol in ["2024-11-05", "2025-11-25", "2026-07-28"] {
        node(&Sandbox::new(), "sdk-client.mjs", &[BINARY, protocol]);
    }
}

/// Kills the program after each number of `steps`, so that its screen stays as it was, and compares that.
fn screens_equal_xterms(command: &str, ready: &str, steps: &[Value]) {
    let agent = Agent::new();
    let text: String =
        (1..300).map(|n| format!("{n}\tfn 漢字() {{ \"é {}\" }}\n", "wide 語 ".repeat(n % 17))).collect();
    agent.sandbox.write("sample.rs", text);
    for count in 0..=steps.len() {
        let session = format!("s{count}");
        agent
            .call(
                "term_start",
                json!({"session": session, "command": command, "cols": 81, "rows": 24, "wait_for": ready}),
            )
            .is("reason=matched");
        for mut step in steps[..count].iter().cloned() {
            step["session"] = session.as_str().into();
            agent.call(if step["cols"].is_null() { "term_send" } else { "term_resize" }, step);
        }
        agent.call("term_wait", json!({"session": session, "idle_ms": 100}));
        signal(listed(&agent.sandbox, &session)["pid"].as_u64().unwrap() as u32, Signal::KILL);
        agent.call("term_stop", json!({"session": session}));
        let own = &agent.sandbox.json(&["read", &session])["screen"];
        let cast = folder(&agent.sandbox, &session).join("session.cast");
        let xterm = node(&agent.sandbox, "xterm-screen.mjs", &[cast.to_str().unwrap()]).json();
        let lines: Vec<&str> =
            own["lines"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect();
        assert_eq!(lines, xterm["text"].as_str().unwrap().lines().collect::<Vec<_>>(), "after {count} steps");
        assert_eq!(json!({"row": own["cursor"]["row"], "col": own["cursor"]["col"]}), xterm["cursor"]);
    }
}

#[test]
#[ignore = "needs Node and vim"]
fn vim_looks_as_in_xterm() {
    let steps = [
        json!({"text": "\u{6}5j3ddOnew 語"}),
        json!({"text": "\u{3}:vsplit\r\u{5}\u{5}"}),
        json!({"cols": 60, "rows": 30}),
    ];
    screens_equal_xterms("vim -n --clean sample.rs", "漢字", &steps);
}

#[test]
#[ignore = "needs Node and less"]
fn less_looks_as_in_xterm() {
    screens_equal_xterms(
        "less sample.rs",
        "漢字",
        &[json!({"text": "  kkk"}), json!({"text": "/語 wide\r"}), json!({"text": "G-S\r\r"})],
    );
}

#[test]
#[ignore = "needs Node and top"]
fn top_looks_as_in_xterm() {
    screens_equal_xterms("top", "PID", &[json!({"text": "1mz"}), json!({"text": "h"})]);
}

#[test]
#[ignore = "needs Node"]
fn a_shell_with_wide_characters_looks_as_in_xterm() {
    let typed = json!({"text": format!("echo {} 🎉 e\u{301}", "漢字x".repeat(30)), "keys": ["Home", "Right", "Delete", "h", "End", "Backspace"]});
    screens_equal_xterms(
        "bash --norc",
        "project",
        &[json!({"text": "head -20 sample.rs\r"}), typed, json!({"keys": ["Enter", "Up"]})],
    );
}
