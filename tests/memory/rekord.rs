//! Rekord's memory tools, and its data.

use std::fs;

use crate::fixtures::{column, contents, json_lines, recall, remember};
use crate::support::{Sandbox, Value, fake_token, json};

#[test]
fn a_memory_has_rekords_shape_and_is_everyones_record() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&["--tools", "rekord"]);
    let reply = client.call(
        "memory_write",
        json!({"body": " Use the VPN ", "agent": "codex", "session": "a_b", "tags": ["net"]}),
    );
    let memory = reply.json();
    let id = memory["id"].as_str().unwrap();
    assert!(regex::Regex::new(r"^mem_\d{8}-\d{6}_use-the-vpn_[0-9a-f]{6}$").unwrap().is_match(id), "{id}");
    assert_eq!(reply.text, format!("wrote memory {id}"));
    let expected = json!({"project": sandbox.project, "title": "Use the VPN", "body": "Use the VPN", "type": "note",
        "status": "open", "agent": "codex", "actor": "agent", "source": "mcp", "session_id": "a_b", "tags": ["net"]});
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(field, value)| assert_eq!(&memory[field], value, "{field}"));
    assert_eq!(client.call("memory_get", json!({"id": id})).text, "Use the VPN");
    recall(&client, "vpn").is("hits=1");
    client.call("termyte.get_memory", json!({"id": 1})).has("Use the VPN");
    assert_eq!(client.call("memory_resolve", json!({"id": id})).json()["status"], "resolved");
    assert_eq!(client.refused("memory_get", json!({"id": "x"})).text, "memory not found: \"x\"");
    client.refused("memory_get", json!({"id": id, "project": sandbox.home})).has("not found");
    assert_eq!(client.refused("memory_write", json!({"body": " "})).text, "memory body is required");
    client.refused("memory_write", json!({"body": "x", "colour": "red"})).has("colour");
    let projects = client.call("memory_projects", json!({})).json();
    assert_eq!(column(&projects["projects"], "path"), [sandbox.project.to_str().unwrap()]);
}

#[test]
fn search_finds_words_and_substrings_and_nothing_else() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let large = format!("large {}", "x ".repeat(100_000)).trim().to_owned();
    client
        .call("memory_write", json!({"body": "Refresh tokens expire", "agent": "codex", "session": "auth"}));
    client.call("memory_write", json!({"body": large, "title": "Dump"}));
    let id = remember(&client, "Tokens are opaque");
    client.call("memory_resolve", json!({"id": id}));
    let titles = |tool, arguments: Value| column(&client.call(tool, arguments).json()["memories"], "title");
    let [refresh, opaque] = ["Refresh tokens expire", "Tokens are opaque"];
    assert_eq!(titles("memory_search", json!({"query": "when does a token expire"})), [refresh, opaque]);
    assert!(titles("memory_search", json!({"query": "kubernetes"})).is_empty());
    for arguments in [
        json!({"query": "efres"}),
        json!({"query": "codex"}),
        json!({"query": "tokens", "agent": "codex"}),
        json!({"query": "tokens", "status": "open"}),
        json!({"session": "auth"}),
    ] {
        assert_eq!(titles("memory_search", arguments), [refresh]);
    }
    assert_eq!(titles("memory_list", json!({"query": "ignored", "limit": 0})), [opaque, "Dump", refresh]);
    assert_eq!(titles("memory_list", json!({"limit": 1})), [opaque]);
}

#[test]
fn resume_keeps_old_blockers_repeats_nothing_and_notices_drift() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "one\n");
    sandbox.commit("first");
    let client = sandbox.mcp(&[]);
    client.call("resume_context", json!({})).has("No Rekord memory found for this scope.");
    sandbox.write("a.txt", "two\n");
    client.call("memory_write", json!({"body": "CI has no key", "type": "blocker"}));
    (0..12).for_each(|n| drop(remember(&client, &format!("Remark {n}"))));
    let snapshot = client.call("snapshot_create", json!({"note": "halfway", "agent": "codex"})).json();
    assert_eq!(snapshot["summary"], "halfway · agent: codex");
    let head = sandbox.git(&["rev-parse", "HEAD"]);
    assert_eq!(
        snapshot["git"],
        json!({"branch": "main", "head": head, "is_dirty": true, "changed_files": ["a.txt"]})
    );
    assert!(sandbox.read(snapshot["patches"][0]["path"].as_str().unwrap()).contains("+two"));
    sandbox.write("later.txt", "");
    let resume = client.call("resume_context", json!({"to_agent": "claude"}));
    assert_eq!(resume.json()["latest_snapshot"]["id"], snapshot["id"]);
    assert_eq!(resume.text.matches("Remark 11").count(), 1);
    resume.has("CI has no key (blocker").has("Intended next agent: claude").has("later.txt");
}

#[test]
fn rekords_data_is_imported_once_and_left_alone() {
    let sandbox = Sandbox::new();
    let token = fake_token(2);
    sandbox.write("a.txt", "one\n");
    sandbox.commit("first");
    sandbox.write("a.txt", "two\n");
    let root = sandbox.home.join(".rekord");
    let time = "2026-01-02T03:04:05.123456789+01:00";
    let put = |path: &str, text: String| sandbox.write(root.join(path), text);
    let memory = json!({"id": "mem_1", "project": sandbox.project, "type": "todo", "status": "resolved", "title": "Gearbox",
        "body": format!("Oil it with {token}"), "tags": null, "created_at": time, "updated_at": time});
    put("projects/k/memories.jsonl", format!("{{torn\n{memory}\n"));
    put("projects/k/patches/snap_1.patch", sandbox.git(&["diff", "--binary"]) + "\n");
    put(
        "projects/k/snapshots/snap_1.json",
        json!({"id": "snap_1", "project": sandbox.project, "title": "t", "created_at": time}).to_string(),
    );
    put(
        "sessions/r/metadata.json",
        json!({"id": "r", "name": "demo", "createdAt": time, "cwd": sandbox.project, "cols": 0}).to_string(),
    );
    let events = ["hello ", &token[..20], &token[20..], "\r\n"]
        .map(|data| json!({"timeMs": 5, "type": "output", "data": data}));
    put("sessions/r/events.jsonl", json_lines(events) + "{\"timeMs\":9,\"ty");
    let before = contents(&root);
    sandbox.cli(&["import", "rekord"]).ok().is("imported=3 skipped=2").has("memories.jsonl line 1");
    sandbox.cli(&["import", "rekord"]).ok().is("imported=0 duplicates=3");
    assert!(contents(&root) == before && sandbox.stored_files_with(&token[20..]).is_empty());
    let client = sandbox.mcp(&[]);
    let imported = client.call("memory_get", json!({"id": "mem_1"})).json();
    assert!(
        imported["status"] == "resolved"
            && imported["created_at"].as_str().unwrap().starts_with("2026-01-02T02:04:05")
    );
    client.call("term_read", json!({"session": "demo", "view": "log"})).has("hello [REDACTED]");
    fs::write(sandbox.project.join("a.txt"), "one\n").unwrap();
    sandbox.cli(&["checkpoint", "restore", "snap_1"]).ok();
    assert_eq!(sandbox.read("a.txt"), "two\n");
}
