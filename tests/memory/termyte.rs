//! Termyte's memory tools.

use crate::fixtures::{found, import_traces, remember, session, sql};
use crate::support::{Sandbox, Value, json};

#[track_caller]
fn has_fields(row: &Value, fields: &str) {
    fields.split(' ').for_each(|field| assert!(row.get(field).is_some(), "no {field} in {row}"));
}

#[test]
fn bad_arguments_are_refused_by_field_and_empty_ones_are_absent() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let bad = [
        ("limit", json!([0, 101, -1, 1.5, "many"])),
        ("type", json!(["note", 3])),
        ("files", json!([{"a": 1}, [{}]])),
        ("query", json!([" ", "", null, [1]])),
    ];
    for (tool, (field, values)) in ["termyte.search", "termyte.context", "search_memories"]
        .into_iter()
        .flat_map(|tool| bad.clone().map(|case| (tool, case)))
        .chain([("termyte.context", ("tokenBudget", json!([255, 200_001, 300.5, "many"])))])
        .chain(
            ["termyte.get_trace", "termyte.get_observation", "get_memory"]
                .map(|tool| (tool, ("id", json!([0, "one", null])))),
        )
        .chain([("get_recent_sessions", ("limit", json!([0, 101])))])
    {
        for value in values.as_array().unwrap() {
            let mut arguments = json!({"query": "x"});
            arguments[field] = value.clone();
            let error = &client.refused(tool, arguments).json()["error"];
            assert_eq!(
                [&error["code"], &error["field"]],
                ["INVALID_ARGUMENT", field],
                "{tool} {field}={value}"
            );
        }
    }
    let id = remember(&client, "The gearbox leaks");
    for absent in [json!(""), json!(" "), Value::Null] {
        let arguments = json!({"query": "gearbox", "type": null, "repo_id": absent, "sessionId": absent, "files": null, "limit": null});
        assert_eq!(found(&client, arguments.clone()), [id.as_str()]);
        assert_eq!(client.call("termyte.context", arguments).json()["selectedIds"], json!([id]));
    }
    client.refused("termyte.get_trace", json!({"id": 9})).has("trace 9 not found");
}

#[test]
fn rows_and_lines_have_termytes_fields() {
    let sandbox = Sandbox::new();
    import_traces(&sandbox, session("one", "gearbox", "gear.rs"));
    let client = sandbox.mcp(&[]);
    client.call(
        "remember",
        json!({"text": "The gearbox leaks", "type": "warning", "evidence": ["trace:2", "observation:1"]}),
    );
    let hit = &client.call("termyte.search", json!({"query": "leaks"})).json()["results"][0];
    has_fields(hit, "id type score content files confidence importance");
    assert_eq!(hit["provenance"], json!(["trace:2", "observation:1"]));
    let explanation = &client.call("termyte.explain", json!({"id": "1"})).json()["explanation"];
    has_fields(
        explanation,
        "requested_id resolved_id memory source_evidence edges feedback context_effects missing_evidence_ids",
    );
    assert_eq!(explanation["provenance_valid"], true);
    let trace = &explanation["source_traces"][0];
    let observation = &explanation["source_observations"][0];
    assert_eq!(*trace, client.call("termyte.get_trace", json!({"id": 2})).json());
    assert_eq!(*observation, client.call("termyte.get_observation", json!({"id": 1})).json());
    has_fields(
        trace,
        "session_id timestamp event_type content_hash tool_input tool_output redaction pipeline_state",
    );
    has_fields(
        observation,
        "repo_id type title description commands_executed source_trace_ids lifecycle_state",
    );
    assert_eq!(
        client.call("termyte.explain", json!({"id": "memory:9"})).json()["explanation"]["found"],
        false
    );
    client.call("search_memories", json!({"query": "gearbox"})).has("#1 [warning] The gearbox leaks");
    client.call("get_recent_sessions", json!({})).has("one | project");
    client.call("get_session", json!({"session_id": "one"})).has("Session: one").has("Mend the gearbox");
    assert_eq!(
        client
            .call("get_observations_for_session", json!({"session_id": "one", "limit": 2}))
            .text
            .lines()
            .count(),
        2
    );
    client.refused("get_session", json!({"session_id": "none"})).has("not found");
}

#[test]
fn feedback_rests_on_the_delivery_that_it_names() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let [held, other] = ["The gearbox leaks", "The clutch slips"].map(|text| remember(&client, text));
    let context =
        |query| client.call("termyte.context", json!({"query": query})).json()["contextInjectionId"].clone();
    assert_eq!(context("kubernetes"), Value::Null);
    let injection = context("gearbox");
    let refusal = client
        .refused("termyte.feedback", json!({"id": other, "event": "used", "contextInjectionId": injection}));
    assert_eq!(refusal.json()["accepted"], false);
    client.call("termyte.feedback", json!({"id": other, "event": "used"}));
    let correction = json!({"id": held, "event": "corrected", "context_injection_id": injection, "correctionText": "The gearbox is dry"});
    assert_eq!(client.call("termyte.feedback", correction).json()["recorded"], true);
    assert_eq!(found(&client, json!({"query": "gearbox"})), ["memory:3"]);
    let explanation = &client.call("termyte.explain", json!({"id": held})).json()["explanation"];
    assert_eq!(
        [&explanation["context_effects"][0]["verdict"], &explanation["edges"][0]["edge_type"]],
        ["hurt", "supersedes"]
    );
}

#[test]
fn health_notices_a_broken_index_and_a_dead_job() {
    let sandbox = Sandbox::new();
    import_traces(&sandbox, session("one", "gearbox", "gear.rs"));
    let client = sandbox.mcp(&[]);
    let ask = |tool| client.call(tool, json!({})).json();
    let stats = ask("termyte.stats");
    has_fields(
        &stats["jobs"],
        "pending leased succeeded failed dead ready oldestReadyAgeMs completedLastMinute retries",
    );
    assert!(
        stats["database"] == "ok" && stats["documents"] == 11 && stats["retrieval"]["ftsAvailable"] == true,
        "{stats}"
    );
    let damage = "INSERT INTO postings (postings) VALUES ('delete-all'); UPDATE records SET body = '{' WHERE kind = 'summary'";
    sql(&sandbox).execute_batch(damage).unwrap();
    assert_eq!(ask("termyte.stats")["retrieval"]["ftsAvailable"], false);
    import_traces(&sandbox, [json!({"session_id": "one", "user_prompt": "More"})]);
    assert_eq!(ask("termyte.health")["deadLetters"][0]["attempts"], 5);
}
