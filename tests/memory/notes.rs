//! Writing memories, changing them, rating them and forgetting them.

use crate::fixtures::{column, count, found, import, json_lines, recall, remember};
use crate::support::{Sandbox, Value, fake_token, json};

#[test]
fn the_same_sentence_twice_is_one_memory() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let id = remember(&client, "Deploys need the VPN");
    client
        .call("remember", json!({"text": " deploys  need the vpn.", "tags": ["network"]}))
        .is(&format!("id={id} duplicate=true"));
    recall(&client, "network").is("hits=1");
    assert_eq!(count(&sandbox, "memory"), 1);
}

#[test]
fn a_stale_fact_is_flagged_shown_as_similar_and_superseded() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp_as("claude-code", &[]);
    sandbox.write("app.toml", "port = 3000");
    sandbox.commit("first");
    let old = client.call("remember", json!({"text": "The port is 3000", "files": ["app.toml"]})).field("id");
    recall(&client, "port").has("by claude-code").lacks("changed since");
    sandbox.write("app.toml", "port = 4000");
    sandbox.commit("second");
    recall(&client, "port").has("file changed since: app.toml");
    client.call("remember", json!({"text": "The port is 4000"})).has("Similar").has(&old);
    let new = client.call("remember", json!({"text": "The port is 4000", "supersedes": old})).field("id");
    recall(&client, "port").is("hits=1").lacks("3000");
    client.call("recall", json!({"id": old})).has(&format!("replaced by {new}"));
}

#[test]
fn a_blocker_is_resolved_and_reopened() {
    let sandbox = Sandbox::new();
    let id = sandbox.cli(&["remember", "CI has no key", "--type", "blocker"]).ok().field("id");
    let with = |status| column(&sandbox.json(&["memory", "list", "--status", status]), "id");
    sandbox.cli(&["remember", "Ops added it", "--resolves", &id]).ok().is(&format!("resolved={id}"));
    assert_eq!(with("resolved"), [id.as_str()]);
    sandbox.cli(&["recall", "key"]).ok().has("blocker, resolved");
    sandbox.cli(&["memory", "reopen", &id]).ok().is("status=open");
    assert!(with("resolved").is_empty());
    sandbox.cli(&["memory", "resolve", &id]).ok().is("status=resolved");
}

#[test]
fn one_id_may_come_as_a_list() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    client.call("remember", json!({"text": "The port is 3000"}));
    client
        .refused("remember", json!({"text": "No", "supersedes": ["memory:1", "memory:2"]}))
        .has("supersedes");
    client
        .call("remember", json!({"text": "The port is 4000", "supersedes": ["memory:1"]}))
        .is("supersedes=memory:1");
}

#[test]
fn resolving_does_not_bring_back_a_memory_that_is_hidden() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["remember", "gearbox harmful"]).ok();
    sandbox.cli(&["feedback", "memory:1", "harmful"]).ok();
    sandbox.cli(&["memory", "resolve", "memory:1"]).ok().is("status=conflicted");
    sandbox.cli(&["remember", "gearbox stale"]).ok();
    sandbox.cli(&["remember", "gearbox right", "--supersedes", "memory:2", "--resolves", "memory:2"]).ok();
    sandbox.cli(&["recall", "gearbox"]).ok().is("hits=1").has("right");
    sandbox.cli(&["memory", "reopen", "memory:2"]).ok();
    sandbox.cli(&["memory", "explain", "memory:3"]).ok().lacks("Replaces");
}

#[test]
fn an_edit_is_tidied_as_a_new_memory_is() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["remember", "Something", "--type", "fact"]).ok();
    let edited = sandbox.json(&["memory", "edit", "memory:1", "--type", " ", "--tag", "a, a,,b"]);
    assert_eq!((&edited["type"], &edited["tags"]), (&json!("fact"), &json!(["a", "b"])));
}

#[test]
fn a_refused_write_stores_nothing() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    for (arguments, why) in [
        (json!({"text": " \n"}), "empty"),
        (json!({"text": "x".repeat((1 << 20) + 1)}), "1 MiB"),
        (json!({"text": "x", "evidence": ["trace:9"]}), "trace:9 does not exist"),
        (json!({"text": "x", "supersedes": "memory:9"}), "memory:9 does not exist"),
        (json!({"text": "x", "resolves": "nonsense"}), "not an id"),
    ] {
        client.refused("remember", arguments).has(why);
    }
    assert_eq!(count(&sandbox, "memory"), 0);
}

#[test]
fn secrets_reach_no_file() {
    let sandbox = Sandbox::new();
    let token = fake_token(1);
    let client = sandbox.mcp(&[]);
    let id = client
        .call("remember", json!({"text": format!("Use {token}"), "tags": [token], "files": [token]}))
        .field("id");
    client.call("memory_write", json!({"title": token, "body": token, "agent": token, "session": token}));
    client.call("feedback", json!({"id": id, "event": "corrected", "correction": format!("Now {token}")}));
    client.call("checkpoint", json!({"note": token}));
    recall(&client, &format!("now {token}")).has("[REDACTED]");
    let trace = json!({"session_id": token, "agent": token, "tool_name": "x", "tool_input": {"a": [token]}, "tool_output": token});
    import(&sandbox, ["import", "traces"], json_lines([trace])).is("imported=1");
    for form in [&token[4..], &token[4..].to_lowercase()] {
        assert_eq!(sandbox.stored_files_with(form), [""; 0].map(std::path::PathBuf::from));
    }
}

#[test]
fn a_forgotten_memory_is_in_no_file_even_while_a_server_runs() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let id = remember(&client, "The zanzibar7 plan is off");
    remember(&client, "Another plan is on");
    client.call("feedback", json!({"id": id, "event": "helpful"}));
    sandbox.cli(&["memory", "edit", &id, "The zanzibar7 plan\nis off, says zanzibar7"]).ok();
    recall(&client, "zanzibar7").is("hits=1");
    client.call("handoff", json!({"to": "codex"}));
    assert!(!sandbox.stored_files_with("zanzibar7").is_empty());
    sandbox.cli(&["memory", "forget", &id]).ok();
    assert!(sandbox.stored_files_with("zanzibar7").is_empty());
    recall(&client, "zanzibar7 plan").is("hits=1").has("Another plan");
    sandbox.cli(&["memory", "show", &id]).failed().has("does not exist");
    assert_ne!(remember(&client, "A third plan"), id);
}

#[test]
fn each_feedback_event_moves_a_memory_as_termytes_does() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let events = [
        ("downranked", 0.45, 0.5),
        ("helpful", 0.56, 0.54),
        ("shown", 0.5, 0.5),
        ("harmful", 0.25, 0.25),
        ("ignored", 0.48, 0.5),
        ("used", 0.5, 0.5),
        ("corrected", 0.5, 0.4),
    ];
    for (event, importance, confidence) in events {
        let id = remember(&client, &format!("gearbox {event}"));
        client.call("feedback", json!({"id": id, "event": event, "correction": "The clutch is at fault"}));
        let memory = &client.call("termyte.explain", json!({"id": id})).json()["explanation"]["memory"];
        assert_eq!([&memory["importance"], &memory["confidence"]], [importance, confidence], "{event}");
    }
    let results: Value = client.call("termyte.search", json!({"query": "gearbox"})).json();
    let order = ["helpful", "used", "shown", "ignored", "downranked"].map(|event| format!("gearbox {event}"));
    assert_eq!(column(&results["results"], "content"), order);
    assert_eq!(found(&client, json!({"query": "clutch"})), ["memory:8"]);
    client.refused("feedback", json!({"id": "memory:1", "event": "corrected"})).has("right text");
    sandbox.cli(&["memory", "reopen", "memory:4"]).ok();
    recall(&client, "harmful").is("hits=1");
}

#[test]
fn explain_counts_deliveries_and_calls_them_correlation() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let id = remember(&client, "Deploys need the VPN");
    sandbox.cli(&["memory", "explain", &id]).ok().has("not been delivered").has("Evidence: none");
    recall(&client, "vpn");
    recall(&client, "deploy");
    client.call("feedback", json!({"id": id, "event": "helpful"}));
    sandbox
        .cli(&["memory", "explain", &id])
        .ok()
        .has("shown 2, helpful 1")
        .has("helped 1, unknown 1")
        .has("correlation");
}
