//! Files of traces, and exports of memories.

use crate::fixtures::{count, import, import_traces, json_lines, session};
use crate::support::{Reply, Sandbox, Value, json};

fn export(sandbox: &Sandbox) -> String {
    sandbox.cli(&["memory", "export"]).ok().text
}

fn merge(from: &Sandbox, into: &Sandbox) -> Reply {
    import(into, ["memory", "import"], export(from))
}

#[test]
fn an_import_takes_untidy_files_and_names_the_lines_that_it_skips() {
    let sandbox = Sandbox::new();
    let [first, second] = ["gearbox", "clutch"].map(|text| json!({"user_prompt": text}));
    let bad_time = json!({"user_prompt": "x", "timestamp": "soon"});
    let text = format!("\u{feff}{first}\r\n\r\nnot json\r\n{{}}\r\n{bad_time}\r\n{second}");
    let report = import(&sandbox, ["import", "traces"], &text).is("read=5 imported=2 skipped=3");
    report.has("line 3:").has("line 4: it has no user_prompt").has("line 5: the timestamp");
    import(&sandbox, ["import", "traces"], &text).is("imported=0 duplicates=2");
    sandbox.cli(&["import", "traces", "absent.jsonl"]).failed().has("absent.jsonl");
    sandbox.write("prose.txt", "no trace here");
    sandbox.cli(&["import", "traces", "prose.txt"]).exits(1).is("skipped=1");
}

#[test]
fn runs_that_differ_only_in_their_exit_code_are_all_kept() {
    let sandbox = Sandbox::new();
    let run =
        |exit: i32| json!({"tool_name": "Bash", "tool_input": {"command": "pytest"}, "exit_code": exit});
    import_traces(&sandbox, [1, 1, 0].map(run)).is("imported=2 duplicates=1");
    import_traces(&sandbox, [1, 1, 0, 1].map(run)).is("imported=1 duplicates=3");
    let listed = sandbox.cli(&["recall", "--type", "trace"]).ok().text;
    assert_eq!((listed.matches("exit 1").count(), listed.matches("exit 0").count()), (2, 1), "{listed}");
}

#[test]
fn numbers_may_be_written_as_text_or_with_a_point() {
    let sandbox = Sandbox::new();
    let run = |(id, exit): (i32, Value)| json!({"platform_event_id": id, "tool_name": "Bash", "tool_input": {"command": "make"}, "exit_code": exit, "timestamp": "1700000000"});
    import_traces(&sandbox, (1..).zip([json!("2"), json!(2.0), json!(2.5)]).map(run))
        .is("imported=2 skipped=1")
        .has("line 3: the exit_code");
    assert_eq!(sandbox.cli(&["recall", "--type", "trace"]).ok().text.matches("command, exit 2").count(), 2);
}

#[test]
fn an_export_round_trips_with_its_evidence_and_links() {
    let here = Sandbox::new();
    let there = Sandbox::new();
    import_traces(&here, session("one", "gearbox", "gear.rs"));
    here.cli(&["remember", "The port is 3000"]).ok();
    here.cli(&["remember", "The port is 4000", "--supersedes", "memory:1", "--tag", "net", "--file", "a.rs"])
        .ok();
    here.cli(&["remember", "Größe\n数据", "--type", "blocker", "--evidence", "trace:2"]).ok();
    here.cli(&["remember", "A later thought"]).ok();
    here.cli(&["remember", "The port is 4000", "--supersedes", "memory:4"]).ok();
    here.cli(&["feedback", "memory:2", "helpful"]).ok();
    here.cli(&["memory", "resolve", "memory:3"]).ok();
    merge(&here, &there).is("imported=4");
    let lines = |sandbox| {
        let line = |line| {
            let mut line: Value = serde_json::from_str(line).unwrap();
            // A trace's turn is its place among those that the database has.
            line["traces"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .for_each(|trace| trace["trace"]["turn"] = json!(0));
            line
        };
        export(sandbox).lines().map(line).collect::<Vec<_>>()
    };
    assert_eq!(lines(&there), lines(&here));
    there.cli(&["recall", "数据"]).ok().has("the gearbox overflowed");
    there.cli(&["memory", "show", "memory:4"]).ok().has("replaced by memory:2");
    merge(&here, &there).is("imported=0 duplicates=4");
    merge(&there, &here).is("imported=0 duplicates=4");
}

#[test]
fn two_stores_merge_without_duplicates_and_the_later_change_wins() {
    let here = Sandbox::new();
    let there = Sandbox::new();
    for (sandbox, own) in [(&here, "Only here"), (&there, "Only there")] {
        sandbox.cli(&["remember", own]).ok();
        sandbox.cli(&["remember", "Both know this"]).ok();
    }
    merge(&here, &there).is("imported=1 duplicates=1");
    merge(&there, &here).is("imported=1 duplicates=2");
    let stale = export(&here);
    here.cli(&["memory", "edit", "memory:1", "Edited gearbox"]).ok();
    here.cli(&["feedback", "memory:3", "harmful"]).ok();
    merge(&here, &there).is("imported=0");
    import(&there, ["memory", "import"], stale).is("imported=0");
    there.cli(&["memory", "list"]).ok().has("Edited gearbox").lacks("Only");
    assert_eq!((count(&here, "memory"), count(&there, "memory")), (3, 3));
}

#[test]
fn a_line_from_a_newer_version_is_skipped() {
    let line = json!({"termkeep": 2, "global_id": "a", "created_at": 1, "text": "x"});
    let known = json!({"termkeep": 1, "global_id": "b", "created_at": 1, "text": "y"});
    import(&Sandbox::new(), ["memory", "import"], json_lines([line, known]))
        .is("imported=1 skipped=1")
        .has("newer");
}
