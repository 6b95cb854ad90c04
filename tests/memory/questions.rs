//! Questions as people ask them, by words and by time, and corrections.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::fixtures::{column, import, import_traces, json_lines, recall, remember};
use crate::support::{Client, Sandbox, json};

fn hits(client: &Client, query: &str) -> Vec<String> {
    let reply = recall(client, query);
    reply
        .text
        .lines()
        .filter_map(|line| Some(line.strip_prefix('[')?.split_once(']')?.0.to_owned()))
        .filter(|id| !id.contains(' '))
        .collect()
}

#[test]
fn what_was_written_down_comes_before_history_and_one_event_is_one_hit() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    remember(&client, "Tests need the virtualenv: activate .venv before pytest");
    remember(&client, "The ledger is rebuilt at night");
    let asked = |n: usize| json!({"session_id": n, "user_prompt": format!("run the tests, batch {n}")});
    import_traces(
        &sandbox,
        (0..12)
            .map(asked)
            .chain([json!({"session_id": "x", "user_prompt": "mend the ledger export for quoted names"})]),
    );

    let found = hits(&client, "how do I run the tests?");
    assert!(
        found[0] == "memory:1" && found.len() == 8 && found[1..].iter().all(|id| id.starts_with("trace")),
        "{found:?}"
    );
    assert_eq!(hits(&client, "ledger export quoted names")[0], "trace:13");
    assert_eq!(hits(&client, "quoted names"), ["trace:13"]);
    recall(&client, "which queue do we need?").is("hits=0");
    recall(&client, "does kafka lose batch offsets").is("hits=0");
    recall(&client, "need").is("hits=1");
}

#[test]
fn handoffs_and_the_notes_of_tasks_are_found() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["task", "create", "--title", "Rate limits"]).ok();
    sandbox.cli(&["task", "note", "--kind", "dead_end", "--note", "The proxy cannot count per user"]).ok();
    sandbox.cli(&["handoff", "--note", "Start with the Retry-After header"]).ok();
    let client = sandbox.mcp(&[]);
    recall(&client, "can the proxy count?").is("hits=1").has("[task:1] dead end of a task").has("per user");
    recall(&client, "retry header").is("hits=1").has("[handoff:1]");
    client.call("recall", json!({"query": "proxy", "type": "trace"})).is("hits=0");
}

#[test]
fn other_forms_of_a_word_or_a_version_are_found() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let pairs = [
        ("Очереди чистим только ночью", "очередь"),
        ("Новый сервер медленный", "новая"),
        ("Die Warteschlange ist voll", "Warteschlangen"),
        ("La configuración está rota", "configuraciones"),
        ("Les journaux sont effacés", "journal"),
        ("Οι ουρές αδειάζουν", "ουρά"),
        ("The build needs node v18.17.1", "18.17.1"),
        ("Postgres 15.4 is pinned", "v15.4"),
    ];
    let ids = pairs.map(|(text, _)| remember(&client, text));
    remember(&client, "The contact form runs in a container, since 18.2.1");
    for ((_, query), id) in pairs.into_iter().zip(ids) {
        assert_eq!(hits(&client, query), [id], "{query}");
    }
    recall(&client, "content").is("hits=0");
}

#[test]
fn a_time_is_selected_in_the_users_zone() {
    let sandbox = Sandbox::new().with_env("TZ", "JST-9");
    let trace = |name: &str, at: &str| json!({"session_id": name, "user_prompt": format!("mend the {name}"), "timestamp": at});
    import_traces(
        &sandbox,
        [
            trace("parser", "2025-12-23T15:30:00Z"),
            trace("lexer", "2025-12-23T14:30:00Z"),
            trace("linker", "2025-12-24T15:30:00Z"),
        ],
    );
    sandbox.cli(&["remember", "The freeze starts on 2025-12-24"]).ok();
    let client = sandbox.mcp(&[]);

    let day =
        recall(&client, "what did we do on 2025-12-24?").is("since=2025-12-24T00:00 until=2025-12-25T00:00");
    day.has("parser").has("freeze").lacks("lexer").lacks("linker");
    recall(&client, "mend since 2025-12-24").is("hits=2").lacks("lexer");
    client.call("recall", json!({"query": "mend", "until": "2025-12-24"})).is("hits=2").lacks("linker");
    client
        .call("recall", json!({"since": "2025-12-24T00:15", "until": "2025-12-24T00:45", "type": "trace"}))
        .is("hits=1");
    client.call("recall", json!({"query": "mend freeze", "since": "2h"})).is("hits=1").has("freeze");
    client.refused("recall", json!({"since": "soonish"})).has("an age");
    client.refused("recall", json!({"since": "1d", "until": "3d"})).has("later than");
}

#[test]
fn yesterday_and_last_week_count_from_today() {
    // It is about noon there, so that the day does not change during the test.
    let hour = Timestamp::now().to_zoned_datetime(TimeZone::UTC).hour();
    let sandbox = Sandbox::new().with_env("TZ", &format!("ZZZ{}", hour - 12));
    let trace = |(name, days): (&str, i64)| json!({"session_id": name, "user_prompt": format!("mend the {name}"), "timestamp": (Timestamp::now() - (24 * days).hours()).to_string()});
    import_traces(&sandbox, [("parser", 1), ("lexer", 7), ("linker", 15)].map(trace));
    sandbox.cli(&["recall", "What did we work on yesterday?"]).ok().is("hits=1").has("parser");
    sandbox.cli(&["recall", "what was mended last week"]).ok().has("lexer").lacks("linker");
    sandbox.cli(&["recall", "what happened today?"]).ok().is("hits=0");
    sandbox.cli(&["history", "yesterday"]).ok().has("parser").lacks("lexer");
    sandbox.cli(&["history"]).ok().has("Nothing is recorded");
}

#[test]
fn history_tells_a_days_conversations_verdicts_and_files() {
    let sandbox = Sandbox::new().with_env("TZ", "UTC0");
    let events = [
        json!({"user_prompt": "Mend the cart"}),
        json!({"tool_name": "Bash", "tool_input": {"command": "pytest | tail"}, "exit_code": 0, "tool_output": "FAILED t.py::test_total\n1 failed in 0.1s"}),
        json!({"tool_name": "Edit", "tool_input": {"file_path": "cart.py"}}),
        json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "exit_code": 0}),
        json!({"tool_name": "Bash", "tool_input": {"command": "pytest"}, "exit_code": 0, "tool_output": "1 passed in 0.1s"}),
        json!({"final_response": "It adds up."}),
    ];
    import_traces(
        &sandbox,
        events.into_iter().enumerate().map(|(minute, mut event)| {
            (event["session_id"], event["agent"], event["timestamp"]) =
                (json!("one"), json!("codex"), json!(format!("2025-12-24T09:0{minute}:00Z")));
            event
        }),
    );
    assert_eq!(
        sandbox.cli(&["history", "2025-12-24"]).ok().text,
        "Wed 2025-12-24 09:00  codex  one\n  09:00  asked    Mend the cart [trace:1]\n  \
         09:01  failed   `pytest | tail`: FAILED t.py::test_total [trace:2]\n  09:04  passed   `pytest` [trace:5]\n  \
         09:05  said     It adds up. [trace:6]\n  1 other command\n  changed: cart.py\n"
    );
}

#[test]
fn lists_take_times_and_pages() {
    let sandbox = Sandbox::new().with_env("TZ", "UTC0");
    let memory = |day: i64| json!({"termkeep": 1, "global_id": day.to_string(), "created_at": 1_735_689_600 + 86_400 * (day - 1), "text": format!("day {day}")});
    import(&sandbox, ["memory", "import"], json_lines((1..=5).map(memory)));
    let listed = |flags: &str| {
        column(&sandbox.json(&Vec::from_iter("memory list".split(' ').chain(flags.split(' ')))), "text")
    };
    assert_eq!(listed("--since 2025-01-02 --until 2025-01-03"), ["day 3", "day 2"]);
    assert_eq!(listed("--limit 2 --offset 2"), ["day 3", "day 2"]);
    assert!(sandbox.cli(&["memory", "list", "--limit", "2"]).stderr.contains("--offset 2"));
    sandbox
        .mcp(&[])
        .call("recall", json!({"limit": 2, "offset": 2}))
        .is("hits=2")
        .has("day 3")
        .has("day 2")
        .has("offset=4");

    for _ in 0..2 {
        sandbox.cli(&["checkpoint"]).ok();
        sandbox.cli(&["run", "true"]).ok();
    }
    sandbox.cli(&["checkpoint", "list", "--offset", "1"]).ok().has("checkpoint:1").lacks("checkpoint:2");
    sandbox.cli(&["checkpoint", "list", "--until", "1h"]).ok().lacks("checkpoint:");
    assert_eq!(
        sandbox.json(&["list", "--since", "1h", "--offset", "1"])["sessions"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn a_correction_keeps_what_the_memory_had_and_a_change_of_case_counts() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    client.call("term_run", json!({"command": "echo API_URL"}));
    client.call("remember", json!({"text": "Rename Api_Url", "type": "todo", "evidence": ["trace:1"]}));
    sandbox.cli(&["memory", "resolve", "memory:1"]).ok();
    let correction = |id: &str, text: &str| json!({"id": id, "event": "corrected", "correction": text});
    client.call("feedback", correction("memory:1", "Rename API_URL")).is("id=memory:2 supersedes=memory:1");

    let right = sandbox.json(&["memory", "list"])[0].take();
    let kept = ["text", "status", "evidence", "supersedes"].map(|field| right[field].clone());
    assert_eq!(json!(kept), json!(["Rename API_URL", "resolved", ["trace:1"], ["memory:1"]]));
    client.refused("feedback", correction("memory:1", "Something else")).has("replaced by memory:2");
    client.refused("feedback", correction("memory:2", "Rename API_URL")).has("says that already");
    client.call("remember", json!({"text": "rename API_URL", "supersedes": "memory:2"})).is("id=memory:3");
}

#[test]
fn an_edit_can_name_the_version_that_it_saw_and_must_change_something() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["remember", "The port is 3000"]).ok();
    sandbox.cli(&["memory", "edit", "memory:1", "The port is 4000", "--version", "1"]).ok().is("version=2");
    sandbox
        .cli(&["memory", "edit", "memory:1", "The port is 5000", "--version", "1"])
        .failed()
        .has("version 2")
        .has("4000");
    sandbox.cli(&["memory", "edit", "memory:1", "  "]).failed().has("empty");
    assert_eq!(sandbox.json(&["memory", "list"])[0]["version"], 2);
}

#[test]
fn a_time_that_has_nothing_names_what_other_times_have() {
    let sandbox = Sandbox::new();
    let old = |id: &str, text: &str| json!({"termkeep": 1, "global_id": id, "created_at": 1_700_000_000_000_i64, "type": "fact", "text": text});
    let memories = [old("a", "Old browsers have no support"), old("b", "Staging is reset every Sunday")];
    crate::fixtures::import(&sandbox, ["memory", "import"], crate::fixtures::json_lines(memories));
    sandbox
        .cli(&["recall", "which browsers do we support today?"])
        .ok()
        .is("hits=0")
        .has("At other times: memory:1");
    sandbox.cli(&["recall", "what happens to staging on Sunday?"]).ok().has("is reset");
    sandbox.cli(&["memory", "show", "memory:1"]).ok().is("version=1");
}
