//! Termyte's task tools.

use crate::agent::repository;
use crate::support::{Sandbox, Value, json};

#[test]
fn a_work_thread_has_termytes_shapes() {
    let sandbox = repository();
    let client = sandbox.mcp(&["--tools", "termyte"]);
    let call = |tool: &str, arguments| client.call(&format!("termyte.{tool}"), arguments).json();
    let task = call("task_create", json!({"repo_id": "shop", "title": "Cart", "objective": "Totals add up"}));
    for (field, value) in [("repo_id", json!("shop")), ("status", json!("active")), ("version", json!(1))] {
        assert_eq!(task[field], value);
    }
    let id = task["id"].as_str().unwrap();
    assert_eq!(id.len(), 36);
    assert_eq!(call("task_get", json!({"taskId": id}))["immediate_next_action"], Value::Null);

    let step = |title, position, version| json!({"taskId": id, "title": title, "position": position, "expectedVersion": version, "verificationType": "test"});
    let added = call("step_add", step("Second", 2, 1));
    assert_eq!([&added["status"], &added["task_id"], &added["verification_type"]], ["pending", id, "test"]);
    assert_eq!(added["version"], 2);
    assert_eq!(client.refused("termyte.step_add", step("Stale", 0, 1)).json()["version"], 2);
    call("step_add", step("First", 0, 2));

    let here = json!({"taskId": id, "workspaceRoot": sandbox.project});
    let packet = call("resume", here.clone());
    let fields: Vec<&String> = packet.as_object().unwrap().keys().collect();
    assert_eq!(
        fields,
        [
            "task",
            "requirements",
            "steps",
            "decisions",
            "failures",
            "checkpoint",
            "drift",
            "immediate_next_action"
        ]
    );
    assert_eq!((&packet["immediate_next_action"], &packet["drift"]), (&json!("First"), &Value::Null));

    let handoff = call("handoff", json!({"taskId": id, "source": "claude-code", "target": "codex"}));
    assert!(handoff["id"].is_string());
    assert_eq!(handoff["packet"]["checkpoint"]["platform"], "claude-code");
    sandbox.git(&["switch", "--quiet", "--create", "other"]);
    sandbox.git(&["mv", "README", "NOTES"]);
    sandbox.commit("Rename");
    let drift = &call("resume", here)["drift"];
    assert_eq!(
        [&drift["branch_changed"], &drift["commit_changed"], &drift["working_tree_dirty"]],
        [true, true, false]
    );
    assert_eq!((&drift["changed_files"], &drift["deleted_files"]), (&json!(["NOTES"]), &json!(["README"])));
    assert_eq!(call("task_get", json!({"taskId": id}))["drift"], Value::Null);

    client.call("task", json!({"action": "get"})).is("version=3").has("Totals add up");
    client.refused("termyte.task_get", json!({"taskId": "nothing"})).has("not found");
    client
        .refused("termyte.handoff", json!({"taskId": id, "source": "vim", "target": "codex"}))
        .has("source");
}

#[test]
fn a_handoff_of_another_workspace_tells_of_that_one_alone() {
    let sandbox = Sandbox::new();
    let other = sandbox.write(sandbox.root.join("other/file"), "").with_file_name("");
    let client = sandbox.mcp(&[]);
    client.call("remember", json!({"text": "Only of the server's project"}));
    client.call("memory_write", json!({"project": other, "body": "Only of the other one"}));
    let task = json!({"repo_id": other, "title": "There", "objective": "Elsewhere"});
    let task = client.call("termyte.task_create", task).json()["id"].clone();
    let handoff = json!({"taskId": task, "source": "codex", "target": "opencode", "workspaceRoot": other});
    client
        .call("termyte.handoff", handoff)
        .has("Only of the other")
        .lacks("Only of the server")
        .lacks("Deleted");
}
