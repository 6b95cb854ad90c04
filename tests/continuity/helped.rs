//! `history --helped`, which lists what agents have really been told.

use serde_json::Value;

use crate::agent::{Conversation, database, repository};
use crate::receipt::{FAILS, project};
use crate::support::Sandbox;

const MISSING: &str = "ModuleNotFoundError: No module named 'yaml'";

fn helped(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.json(&["history", "--helped", "--since", "1d"])["helped"].as_array().unwrap().clone()
}

fn kinds(sandbox: &Sandbox) -> Vec<String> {
    helped(sandbox).iter().map(|entry| entry["kind"].as_str().unwrap().into()).collect()
}

#[test]
fn each_kind_of_help_is_listed_with_its_evidence_and_goes_with_that() {
    let sandbox = project();
    sandbox.cli(&["history", "--helped"]).ok().has("No help is recorded");
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.prompt("Round the total");
    sandbox.write("state", FAILS);
    claude.own_shell("pytest -q | tail -1");
    let trace = helped(&sandbox)[0]["evidence"][0].as_str().unwrap().to_owned();
    for _ in 0..2 {
        sandbox.cli(&["read", &trace]).ok();
    }
    assert_eq!(claude.reply("All tests pass.")["decision"], "block");
    claude.own_shell("git checkout -- state");
    sandbox.cli(&["undo"]).ok();

    assert_eq!(kinds(&sandbox), ["hidden_failure", "rerun_spared", "claim_sent_back", "undo"]);
    let list = sandbox.cli(&["history", "--helped", "--since", "1d"]).ok();
    let list = list.has("hidden failure told  claude-code  `pytest -q | tail -1` had failed");
    let list = list.has("All tests pass").has("put back 1 file: state [undo:");
    assert_eq!(list.text.matches(&format!("[{trace}]")).count(), 3, "{}", list.text);
    sandbox.cli(&["history", "--helped", "2001-01-01"]).ok().has("No help is recorded");

    sandbox.cli(&["memory", "forget", &trace]).ok();
    assert_eq!(kinds(&sandbox), ["undo"]);
}

#[test]
fn a_fix_that_is_returned_while_the_database_is_locked_keeps_its_id() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.bash("python3 app.py", 1, MISSING);
    claude.bash("pip install pyyaml", 0, "Successfully installed pyyaml");
    claude.bash("python3 app.py", 0, "done");
    assert!(helped(&sandbox).is_empty());

    let lock = database(&sandbox);
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    let told = Conversation::new(&sandbox, "claude-code", "two").bash("python3 app.py", 1, MISSING);
    drop(lock);
    let [entry] = &helped(&sandbox)[..] else { panic!("not one entry") };
    let fix = entry["fix"].as_str().unwrap();
    told.has(&format!("seen before ({fix},"));
    assert!(entry["evidence"][0].as_str().unwrap().starts_with("trace:"));

    assert!(entry["text"].as_str().unwrap().contains("python3 app.py"), "{entry}");
    sandbox.cli_with_input(&["purge", "--yes"], "python3 app.py").ok();
    assert!(!helped(&sandbox)[0].to_string().contains("python3 app.py"));
    sandbox.cli(&["memory", "forget", fix]).ok();
    assert!(helped(&sandbox).is_empty());
}
