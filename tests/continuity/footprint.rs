//! What termkeep costs the machine, the repository and the context.

use std::collections::BTreeSet;

use crate::agent::{Conversation, json_lines, repository};
use crate::support::{Value, json};

const OTHER_SERVERS: &str = "start stop list press type text wait screenshot trace compat-screenshot \
    launch send capture wait_text wait_idle wait_exit logs resize status memory_write memory_search memory_list \
    memory_get memory_resolve memory_projects snapshot_create resume_context \
    termyte.search termyte.context termyte.get_trace termyte.get_observation termyte.get_memory termyte.explain \
    termyte.feedback termyte.health termyte.stats termyte.task_create termyte.task_get termyte.step_add \
    termyte.resume termyte.handoff search_memories get_memory get_recent_sessions get_session \
    get_observations_for_session";

#[test]
fn all_lists_every_tool_of_the_other_servers_once() {
    let sandbox = repository();
    let names = |flags| -> Vec<String> {
        sandbox.mcp(flags).tools().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    };
    let mut all = names(&["--tools", "all"]);
    let mut expected = names(&[]);
    expected.extend(OTHER_SERVERS.split(' ').map(String::from));
    all.sort();
    assert_eq!(all, Vec::from_iter(BTreeSet::from_iter(expected)));
}

#[test]
fn ten_thousand_memories_cost_no_more_context() {
    let sandbox = repository();
    sandbox.cli(&["remember", "Seed"]).ok();
    let seed: Value = sandbox.cli(&["memory", "export"]).ok().json();
    let memory = |number: usize| {
        let mut line = seed.clone();
        line["global_id"] = format!("memory-{number}").into();
        line["text"] = format!("The widget cache shard {number} is rebuilt nightly").into();
        line["type"] = ["blocker", "decision", "fact"][number % 3].into();
        line
    };
    sandbox.write("memories.jsonl", json_lines(&Vec::from_iter((0..10_000).map(memory))));
    sandbox.cli(&["memory", "import", "memories.jsonl"]).ok().is("imported=10000");

    let client = sandbox.mcp(&[]);
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    assert!(client.request("tools/list", json!({}))["result"].to_string().len() < 11_000);
    assert!(claude.start().has("## Blockers").has("## Decisions").has("left out").text.len() < 6200);
    assert!(claude.prompt("When is the widget cache shard rebuilt?").has("[memory:").text.len() < 2000);
    assert!(client.call("recall", json!({"query": "widget cache"})).has("[memory:").text.len() < 2000);
}

#[test]
fn a_whole_session_leaves_the_repository_as_it_was() {
    let sandbox = repository();
    sandbox.write("README", "edited\n");
    sandbox.write("new.txt", "untracked\n");
    let state = || {
        let script = "find . -type f -exec cksum {} + | sort; find . -type d | sort";
        crate::support::Run::of(sandbox.program("sh").args(["-c", script]), b"").ok().has(".git/index").text
    };
    let before = state();
    sandbox.cli(&["setup", "claude-code", "codex", "opencode", "--yes"]).ok();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    let client = sandbox.mcp(&[]);
    claude.start();
    claude.prompt("Look around");
    client.call("term_run", json!({"command": "false"}));
    client.call("task", json!({"action": "create", "title": "Look"}));
    client.call("task", json!({"action": "add_step", "version": 1, "title": "See", "check": "true"}));
    client.call("task", json!({"action": "verify"}));
    client.call("remember", json!({"text": "It is small", "files": ["README"]}));
    for tool in ["checkpoint", "handoff", "resume"] {
        client.call(tool, json!({}));
    }
    claude.reply("Seen.");
    client.close();
    assert_eq!(state(), before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_hundred_sessions_leave_no_process() {
    let sandbox = repository();
    sandbox.configure("[session]\norphan_seconds = 1");
    for number in 0..100 {
        let client = sandbox.mcp(&[]);
        client.call("recall", json!({"query": "anything"}));
        if number % 25 == 0 {
            Conversation::new(&sandbox, "codex", "two").start();
            client.call("term_run", json!({"command": "true"}));
        }
        if number % 2 == 0 { client.kill() } else { assert!(client.close().success()) }
    }
    let home = format!("HOME={}\0", sandbox.home.display());
    let is_ours = |process: std::fs::DirEntry| {
        std::fs::read(process.path().join("environ"))
            .is_ok_and(|all| memchr::memmem::find(&all, home.as_bytes()).is_some())
    };
    let any_left = || std::fs::read_dir("/proc").unwrap().flatten().any(is_ours);
    let witness = sandbox.mcp(&[]);
    assert!(any_left());
    witness.close();
    crate::support::eventually("no process has this home", || !any_left());
}
