//! Rekord's terminal tools, by its contract.

use crate::agent::Agent;
use crate::support::{Sandbox, fake_token, json};

fn rekord() -> Agent {
    Agent::within(Sandbox::new(), &["--tools", "rekord"])
}

#[test]
fn a_session_is_launched_driven_and_stopped() {
    let agent = rekord();
    let script = "printf '%s漢> ' $GREETING; read name; echo hello $name; read; exit 3";
    let launched = agent.call(
        "launch",
        json!({"name": "app", "command": ["bash", "-c", script], "env": ["GREETING=hi"], "cols": 0}),
    );
    let status = launched.json();
    assert_eq!(launched.text, format!("launched \"app\" (id {})", status["id"].as_str().unwrap()));
    assert_eq!(
        json!([status["name"], status["cols"], status["rows"], status["running"], status["exitCode"]]),
        json!(["app", 80, 24, true, null])
    );
    assert_eq!(agent.call("wait_text", json!({"name": "app", "text": ">"})).text, "matched");
    let frame = agent.call("capture", json!({"name": "app"})).json();
    assert_eq!(
        (&frame["lines"][0], &frame["cursor"], frame["lines"].as_array().unwrap().len()),
        (&json!("hi漢>"), &json!({"x": 6, "y": 0}), 24)
    );
    let sent =
        agent.call("send", json!({"name": "app", "text": "Ada", "keys": [" ENTER "]})).has("sent 4 bytes");
    assert_eq!(sent.json(), json!({"sent": 4}));
    assert_eq!(
        agent.call("wait_text", json!({"name": "app", "text": "hello"})).json()["frame"]["lines"][1],
        "hello Ada"
    );
    assert_eq!(agent.call("wait_idle", json!({"name": "app", "quietMs": 20})).json()["reason"], "idle");
    assert_eq!(
        agent.call("wait_exit", json!({"name": "app", "timeoutMs": 20})).json(),
        json!({"reason": "deadline", "exitCode": -1})
    );
    assert_eq!(
        agent.call("wait_text", json!({"name": "app", "text": "never", "timeoutMs": 20})).text,
        "deadline"
    );
    assert_eq!(
        agent.call("resize", json!({"name": "app", "cols": 100, "rows": 30})).has("resized to 100x30").json()
            ["cols"],
        100
    );
    assert_eq!(agent.call("send", json!({"name": "app"})).json(), json!({"sent": 0}));
    agent.call("send", json!({"name": "app", "keys": ["return"]}));
    assert_eq!(agent.call("wait_exit", json!({"name": "app"})).text, "exited (exit 3)");
    assert_eq!(
        agent.call("status", json!({"name": "app"})).has("\"app\" running=false").json()["exitCode"],
        3
    );
    assert_eq!(
        agent.call("logs", json!({"name": "app", "maxBytes": 7})).json(),
        json!({"logs": "Ada\r\n\r\n"})
    );
    assert_eq!(agent.call("list", json!({})).has("1 session(s)").json()["sessions"][0]["name"], "app");
    assert_eq!(
        agent.call("stop", json!({"name": "app"})).has("stopped \"app\"").json(),
        json!({"stopped": true})
    );
    assert_eq!(agent.call("list", json!({})).json(), json!({"sessions": []}));
}

#[test]
fn errors_keep_their_wording() {
    let agent = rekord();
    agent.call("launch", json!({"name": "done", "command": ["sh", "-c", "kill -9 $$"]}));
    assert_eq!(
        agent.call("wait_exit", json!({"name": "done"})).json(),
        json!({"reason": "exited", "exitCode": -1})
    );
    agent.call("launch", json!({"name": "cat", "command": ["cat"]}));
    for (tool, arguments, message) in [
        ("status", json!({"name": "x"}), "session not found: \"x\""),
        ("launch", json!({"name": "done", "command": ["true"]}), "session already exists: \"done\""),
        ("launch", json!({"name": " ", "command": ["true"]}), "name is required"),
        ("launch", json!({"name": "x", "command": []}), "command is required"),
        ("launch", json!({"name": "x", "command": ["no-such-program"]}), "start pty: "),
        ("send", json!({"name": "done", "text": "x"}), "session has exited"),
        ("send", json!({"name": "cat", "keys": ["banana"]}), "unknown key: \"banana\""),
        ("resize", json!({"name": "cat", "cols": 0, "rows": 5}), "cols and rows must be positive"),
        ("capture", json!({"name": "cat", "extra": 1}), "invalid argument `extra`"),
    ] {
        let text = agent.refused(tool, arguments).text;
        assert!(text.starts_with(message), "{text}");
    }
    agent.call("stop", json!({"name": "done"}));
    agent.call("launch", json!({"name": "done", "command": ["true"]}));
}

#[test]
fn a_wait_for_text_takes_what_is_on_screen_once_nothing_else_can_come() {
    let agent = rekord();
    agent.call("launch", json!({"name": "sh", "command": ["bash", "--norc"]}));
    agent.call("term_wait", json!({"session": "sh"}));
    agent.call("send", json!({"name": "sh", "text": "typed only"}));
    for text in ["typed only", ""] {
        assert_eq!(agent.call("wait_text", json!({"name": "sh", "text": text})).text, "matched");
    }
}

#[test]
fn secrets_become_the_placeholder_unless_raw() {
    let agent = rekord();
    let token = fake_token(1);
    agent.call(
        "launch",
        json!({"name": "s", "command": ["sh", "-c", format!("echo password=abc {token} end; cat")]}),
    );
    let waited = agent.call("wait_text", json!({"name": "s", "text": "end"})).json();
    assert_eq!(waited["frame"]["lines"][0], "password=[REDACTED] [REDACTED] end");
    assert_eq!(
        agent.call("logs", json!({"name": "s"})).text.trim_end(),
        "password=[REDACTED] [REDACTED] end"
    );
    agent.call("logs", json!({"name": "s", "raw": true})).has(&token);
}

#[test]
fn root_moves_the_recordings() {
    let agent = Agent::within(Sandbox::new(), &["--root", "../recordings"]);
    let id = agent.call("launch", json!({"name": "s", "command": ["echo", "hello"]})).json()["id"].clone();
    agent.call("wait_exit", json!({"name": "s"}));
    assert!(
        agent.sandbox.read(format!("../recordings/{}/session.cast", id.as_str().unwrap())).contains("hello")
    );
    agent.sandbox.cli(&["read", "s"]).ok().has("hello");
}
