//! Termless's session tools, by its contract.

use crate::agent::Agent;
use crate::support::{Sandbox, json};

fn termless() -> Agent {
    Agent::within(Sandbox::new(), &["--tools", "termless"])
}

#[test]
fn a_session_is_started_driven_and_stopped() {
    let agent = termless();
    let command = ["bash", "-c", "seq 50; echo colour=$FORCE_COLOR$EXTRA; read name; echo hello $name; cat"];
    let started = agent.call(
        "start",
        json!({"command": command, "env": {"EXTRA": "x"}, "waitFor": "colour=1x", "unknown": 1}),
    );
    assert!(
        started.result.get("structuredContent").is_none() && started.text.starts_with("{\n  \"sessionId\"")
    );
    let started = started.json();
    assert_eq!(
        json!([started["sessionId"], started["cols"], started["rows"], started["alive"], started["trace"]]),
        json!(["session-1", 120, 40, true, null])
    );
    assert_eq!(agent.call("type", json!({"sessionId": "session-1", "text": "Ada"})).json()["typed"], "Ada");
    assert_eq!(
        agent.call("press", json!({"sessionId": "session-1", "key": "Enter"})).json()["pressed"],
        "Enter"
    );
    agent.call("wait", json!({"sessionId": "session-1", "for": "hello"})).has("hello Ada");
    agent.call("wait", json!({"sessionId": "session-1", "stable": 20})).has("hello Ada");
    let text =
        agent.call("text", json!({"sessionId": "session-1"})).json()["text"].as_str().unwrap().to_owned();
    assert!(text.starts_with("1\n2\n") && text.ends_with("Ada\nhello Ada\n"), "{text}");
    let entry = &agent.call("list", json!({})).json()["sessions"][0];
    assert_eq!(json!([entry["id"], entry["command"], entry["alive"]]), json!(["session-1", command, true]));
    assert_eq!(
        agent.call("stop", json!({"sessionId": "session-1"})).json(),
        json!({"stopped": "session-1", "trace": null})
    );
    assert_eq!(agent.call("list", json!({})).json(), json!({"sessions": []}));
}

#[test]
fn errors_keep_their_wording() {
    let agent = termless();
    assert_eq!(agent.call("start", json!({"command": ["cat"]})).json()["alive"], true);
    assert_eq!(agent.call("start", json!({"command": []})).json()["alive"], false);
    for (tool, arguments, message) in [
        ("text", json!({"sessionId": "session-9"}), "Error: Session not found: session-9"),
        ("text", json!({}), "MCP error -32602:"),
        ("nope", json!({}), "MCP error -32602:"),
        ("start", json!({"command": ["cat"], "backend": "nope"}), "MCP error -32602:"),
        (
            "start",
            json!({"command": ["sleep", "99"], "timeout": 50}),
            "Error: Timeout waiting for content after 50ms",
        ),
        (
            "wait",
            json!({"sessionId": "session-1", "for": "x", "timeout": 50}),
            "Error: Timeout waiting for \"x\" after 50ms",
        ),
        (
            "wait",
            json!({"sessionId": "session-1", "stable": 99_000, "timeout": 50}),
            "Error: Terminal did not stabilize within 50ms",
        ),
        ("press", json!({"sessionId": "session-1", "key": "Banana"}), "Error: unknown key"),
        ("type", json!({"sessionId": "session-2", "text": "x"}), "Error: session has exited"),
    ] {
        let text = agent.refused(tool, arguments).text;
        assert!(text.starts_with(message), "{text}");
    }
    assert_eq!(agent.sandbox.live_ids().len(), 1);
}

#[test]
fn stop_and_list_serve_both_sets() {
    let agent = Agent::new();
    agent.call("start", json!({"command": ["cat"]}));
    agent.call("launch", json!({"name": "named", "command": ["cat"]}));
    let sessions = agent.call("list", json!({})).json()["sessions"].clone();
    assert_eq!(
        json!([sessions[0]["id"], sessions[1]["name"], sessions[2]]),
        json!(["session-1", "named", null])
    );
    assert!((0..2).all(|index| sessions[index]["alive"] == true && sessions[index]["running"] == true));
    agent.call("stop", json!({"name": "named"}));
    agent.call("stop", json!({"sessionId": "session-1", "name": ""}));
    assert!(agent.sandbox.live_ids().is_empty());
}
