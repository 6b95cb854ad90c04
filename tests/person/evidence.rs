//! What the page's server says of a command's output and of discarded work, and the changes that it refuses.

use std::fs;

use crate::support::{Sandbox, Ui, Value, fake_token, json};

fn run(sandbox: &Sandbox, command: &str) -> String {
    sandbox.mcp(&[]).call("term_run", json!({"command": command})).field("trace")
}

#[test]
fn a_commands_output_is_mapped_and_its_cause_is_found_in_it() {
    let sandbox = Sandbox::new();
    let script = "seq 3000; echo 'FAILED t.py::test_total - assert 9 == 10'; seq 3000; echo '1 failed in 0.1s'; exit 1";
    sandbox.write("pytest", format!("#!/bin/sh\n{script}\n"));
    let trace = run(&sandbox, "chmod +x pytest; echo other");
    let piped = sandbox.mcp(&[]).call("term_run", json!({"command": "./pytest -q | tail -1"})).field("trace");
    let ui = Ui::start(&sandbox);

    let printed = ui.get(&format!("output?id={piped}"));
    assert_eq!([&printed["verdict"], &printed["exit"]], [&json!("failed"), &json!(0)]);
    assert_eq!(printed["cause_line"], 3001);
    assert_eq!(printed["checks"][0]["is_observed"], true);
    assert_eq!(printed["checks"][0]["errors"][0]["at"], 3001);
    assert_eq!(printed["parts"][0]["lines"], json!({"start": 1, "end": 6003}));
    assert_eq!(printed["parts"][1], json!({"source": "terminal", "lines": {"start": 6003, "end": 6004}}));
    assert_eq!(ui.get(&format!("output/find?id={piped}&text=FAILED"))["lines"], json!([3001, 6002, 6003]));
    assert_eq!(
        ui.get(&format!("output/lines?id={trace}&from=1&to=99")),
        json!([{"first": 1, "lines": ["other"]}])
    );
    // A person's look is no rerun that an agent was spared.
    assert_eq!(ui.get("helped/totals"), json!({"totals": {"hidden_failure": 1}, "wrong": 0}));
    assert_eq!(ui.get("helped?show=rerun_spared"), json!([]));
    assert_eq!(ui.get("helped?show=hidden_failure")[0]["evidence"], json!([piped]));
    assert_eq!(ui.get("helped?until=1000"), json!([]));
}

#[test]
fn a_preview_changes_nothing_and_an_undo_does_only_what_it_has_shown() {
    let (sandbox, token) = (Sandbox::new(), fake_token(1));
    sandbox.write("kept.py", "one\n");
    sandbox.commit("first");
    sandbox.write("kept.py", "two\n");
    sandbox.write("new/key.py", format!("KEY = '{token}'\n"));
    run(&sandbox, "git checkout kept.py && rm -r new");
    let ui = Ui::start(&sandbox);
    let id = ui.get("discards/missed")[0]["id"].as_str().unwrap().to_owned();
    let preview = || ui.get(&format!("undo?id={id}"))["planned"].clone();

    let seen = preview();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let (file, key) = (text(&seen[1]["file"]), text(&seen[1]["steps"][0]["diff"]["key"]));
    let hunks = ui.get(&format!("undo/hunks?id={id}&file={file}&key={key}&context=3")).to_string();
    assert!(hunks.contains("KEY = ") && !hunks.contains(&token), "{hunks}");
    assert!(!sandbox.project.join("new").exists());

    sandbox.write("kept.py", "three\n");
    let refusal = ui.post("undo", json!({"id": id, "files": seen}));
    assert!(text(&refusal["error"]).contains("nothing was changed"), "{refusal}");
    assert!(!sandbox.project.join("new").exists());
    assert_eq!(preview()[0]["steps"][0]["effect"], "beside");

    assert_eq!(ui.post("undo", json!({"id": id, "files": [seen[1]]}))["restored"], json!(["new/key.py"]));
    assert_eq!(ui.get("discards/missed")[0]["fate"], "partly_undone");
    assert_eq!(ui.get("discards/missed")[0]["files"], json!(["kept.py"]));
    sandbox.write("kept.py", "one\n");
    let undone = ui.post("undo", json!({"id": id, "files": preview()}));
    assert_eq!((sandbox.read("kept.py").as_str(), &ui.get("discards/missed")), ("two\n", &json!([])));
    sandbox.cli(&["undo", &text(&undone["id"])]).ok();
    assert_eq!(ui.get("discards/missed")[0]["id"], json!(id));
    sandbox.cli(&["dismiss", &text(&undone["id"])]).failed().has("is no discard");
    ui.post("discards/dismiss", json!({"id": id}));
    assert_eq!(ui.get("discards/missed"), json!([]));
}

#[test]
fn the_preview_of_a_removed_repository_does_not_create_its_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("README", "hello\n");
    sandbox.commit("first");
    let tree = sandbox.root.join("side");
    sandbox.git(&["worktree", "add", "-q", tree.to_str().unwrap()]);
    fs::write(tree.join("draft.md"), "An idea\n").unwrap();
    run(&sandbox, "git worktree remove --force ../side");
    let ui = Ui::start(&sandbox);
    let id = ui.get("discards")[0]["id"].as_str().unwrap().to_owned();

    let planned = ui.get(&format!("undo?id={id}"))["planned"].clone();
    assert!(!tree.exists());
    ui.post("undo", json!({"id": id, "files": planned}));
    assert_eq!(fs::read_to_string(tree.join("draft.md")).unwrap(), "An idea\n");
}

#[test]
fn a_memory_that_has_changed_since_it_was_seen_is_not_forgotten() {
    let sandbox = Sandbox::new();
    let id = sandbox.cli(&["remember", "The port is 3000"]).ok().field("id");
    let ui = Ui::start(&sandbox);
    let seen = || {
        let record = ui.get(&format!("record?id={id}"));
        json!({"id": id, "version": record["item"]["version"], "updated_at": record["memory"]["updated_at"]})
    };
    for change in
        [&["remember", "The port is 3000", "--tag", "net"][..], &["memory", "edit", &id, "It is 4000"]]
    {
        let before = seen();
        sandbox.cli(change).ok();
        assert!(ui.post("forget", before)["error"].as_str().unwrap().contains("someone has changed"));
    }
    assert_eq!(ui.post("forget", seen())["forgotten"], true);
}
