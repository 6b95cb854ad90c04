//! Commands as traces, and what is derived from traces.

use std::fs;

use crate::fixtures::{column, count, import_traces, recall, session};
use crate::support::{Sandbox, eventually, json};

#[test]
fn a_question_gets_the_decision_and_the_output_that_backs_it() {
    let sandbox = Sandbox::new();
    sandbox.write("bench.sh", "echo 'pool of 8: 412 per second'; exit 3");
    sandbox.commit("first");
    let client = sandbox.mcp(&[]);
    let trace = client.call("term_run", json!({"command": "sh bench.sh"})).field("trace");
    client.call("remember", json!({"text": "Keep eight connections", "type": "decision", "evidence": [trace], "files": ["bench.sh"]}));
    client.close();
    sandbox.write("bench.sh", "true");
    let client = sandbox.mcp(&[]);
    recall(&client, "How many connections should we keep?")
        .has("Keep eight connections")
        .has(&format!("evidence [{trace}] command, exit 3"))
        .has("412 per second")
        .has("file changed since: bench.sh");
    let run = &client.call("termyte.get_trace", json!({"id": 1})).json()["run"];
    assert_eq!(
        (&run["commit"], &run["cwd"]),
        (&json!(sandbox.git(&["rev-parse", "HEAD"])), &json!(sandbox.project))
    );
    client
        .call("term_read", json!({"session": run["recording"]["session"], "view": "log"}))
        .has("412 per second");
}

#[test]
fn a_trace_keeps_both_ends_of_a_long_output() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    client.call("term_run", json!({"command": "seq 100001 150000"}));
    let trace = client.call("termyte.get_trace", json!({"id": 1})).json();
    let output = trace["tool_output"].as_str().unwrap();
    assert!(
        output.len() < 8200 && output.starts_with("100001\n") && output.ends_with("\n150000"),
        "{output}"
    );
}

#[test]
fn a_call_to_termkeep_is_no_trace_even_behind_another_program() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    for command in
        ["termkeep list", "timeout 5 termkeep send a --text hunter2", "sh -c 'termkeep --json read a'"]
    {
        client.call("term_run", json!({"command": format!("PATH=/usr/bin:/bin; {command}")})).lacks("trace=");
    }
    client.call("term_run", json!({"command": "echo termkeep is mentioned"})).is("trace=trace:1");
    client.call("term_run", json!({"command": "echo cargo test -p termkeep memory"})).is("trace=trace:2");
}

#[test]
fn a_command_that_ends_with_no_client_alive_is_picked_up_once() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    client.call("term_start", json!({"session": "late", "keep": true}));
    let command = "until [ -e go ]; do sleep 0.02; done; echo ripe$((6*7))";
    client
        .call("term_run", json!({"session": "late", "command": command, "timeout_ms": 1}))
        .is("reason=deadline");
    client.close();
    fs::write(sandbox.project.join("go"), "").unwrap();
    eventually("the command is a trace", || {
        sandbox.cli(&["recall", "ripe42", "--type", "trace"]).ok().text.contains("command, exit 0")
    });
    sandbox.cli(&["stop", "late"]).ok();
    sandbox.cli(&["recall", "ripe42", "--type", "trace"]).ok().is("hits=1");
}

#[test]
fn episodes_observations_and_summaries_derive_by_rule() {
    let sandbox = Sandbox::new();
    let traces = session("one", "gearbox", "src/gear.rs");
    import_traces(&sandbox, traces[..2].to_vec());
    let client = sandbox.mcp(&[]);
    client.call("recall", json!({"type": "summary"})).has("Failed: cargo test gearbox").has("Left open");
    import_traces(&sandbox, traces).is("imported=3 duplicates=2");
    client
        .call("recall", json!({"type": "summary"}))
        .is("hits=1")
        .has("Passed: cargo test gearbox")
        .lacks("Left open");
    client.call("recall", json!({"type": "episode"})).is("hits=1").has("succeeded");
    let seen = client.call("termyte.search", json!({"query": "overflowed", "type": "observation"})).json();
    assert!(
        column(&seen["results"], "content")
            .iter()
            .any(|text| text.contains("failed, then passed") && text.contains("src/gear.rs"))
    );
    assert_eq!((count(&sandbox, "observation"), count(&sandbox, "memory")), (4, 0));
}
