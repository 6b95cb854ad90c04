//! `history --helped`, which lists what agents have really been told.

use serde_json::Value;

use crate::agent::{Conversation, database, repository};
use crate::own_shell::program;
use crate::receipt::{FAILS, project};
use crate::support::{Sandbox, json};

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

/// Gives the id of the latest entry of a kind.
fn latest(sandbox: &Sandbox, kind: &str) -> String {
    helped(sandbox).iter().rfind(|entry| entry["kind"] == kind).unwrap()["id"].as_str().unwrap().into()
}

#[test]
fn a_wrong_fix_is_not_given_again_even_when_it_is_derived_once_more() {
    let mut sandbox = repository();
    program(&mut sandbox, "python3", &format!("echo \"{MISSING}\"; exit 1"));
    let fails = |name| Conversation::new(&sandbox, "claude-code", name).bash("python3 app.py", 1, MISSING);
    let mend = |name, command| {
        let claude = Conversation::new(&sandbox, "claude-code", name);
        claude.bash(command, 0, "Successfully installed");
        claude.bash("python3 app.py", 0, "done");
    };
    fails("one");
    mend("mends", "pip install walrus");
    fails("two").has("pip install walrus");
    let entry = latest(&sandbox, "fix_returned");
    let fix = helped(&sandbox)[0]["fix"].as_str().unwrap().to_owned();
    sandbox.cli(&["recall", "yaml walrus", "--type", "observation"]).ok().has(&fix);
    sandbox.cli(&["feedback", &entry, "ignored"]).failed().has("`harmful` marks it as wrong");
    sandbox.cli(&["feedback", &entry, "harmful"]).ok().is("wrong=true");

    mend("mends again", "pip install walrus");
    fails("three").lacks("seen before");
    let agent = sandbox.mcp(&[]);
    agent.call("term_run", json!({"command": "python3 app.py"})).has("yaml").lacks("seen before");
    agent.call("resume", json!({"query": "yaml walrus"})).lacks("failed, then passed");
    sandbox.cli(&["recall", "yaml walrus"]).ok().lacks("failed, then passed");
    sandbox.cli(&["recall", &fix]).ok().has("marked wrong");
    sandbox.cli(&["history", "--helped", "--since", "1d"]).ok().has(&format!("({entry}, marked wrong)"));
    let list = sandbox.json(&["history", "--helped", "--since", "1d"]);
    assert_eq!([&list["totals"], &list["wrong"]], [&json!({}), &json!(1)]);

    // An agent knows the fix by its own id.
    agent.call("feedback", json!({"id": fix, "event": "helpful"})).is("wrong=false");
    fails("four").has("pip install walrus");
    agent.call("feedback", json!({"id": fix, "event": "harmful"})).is("wrong=true");
    fails("five").lacks("seen before");
    mend("mends rightly", "pip install pyyaml");
    fails("six").has("pip install pyyaml").lacks("walrus");
}

#[test]
fn a_wrong_hidden_failure_is_not_told_again_and_never_becomes_a_pass() {
    let sandbox = project();
    let told = |name, command| Conversation::new(&sandbox, "claude-code", name).own_shell(command).told;
    let failing = || sandbox.cli(&["resume"]).ok();
    sandbox.write("state", FAILS);
    told("one", "pytest -q | tail -1").has("verdict=failed");
    failing().has("test_total");
    let entry = latest(&sandbox, "hidden_failure");
    sandbox.cli(&["feedback", &entry, "harmful"]).ok();
    failing().lacks("test_total");

    assert_eq!(told("two", "pytest -q 2>&1 | tail -2").text, "");
    let agent = sandbox.mcp(&[]);
    agent.call("term_run", json!({"command": "pytest -q | tail -1"})).is("verdict=unknown").has(&entry);
    failing().lacks("test_total");
    let claude = Conversation::new(&sandbox, "claude-code", "lints");
    claude.prompt("Round the total");
    claude.write("cart.py", "total = 9\n");
    claude.own_shell("ruff check; pytest -q | tail -1");
    let line = claude.reply("All tests pass.")["systemMessage"].to_string();
    assert!(line.contains("`pytest -q` fails with an error that was marked wrong"), "{line}");
    sandbox.cli(&["receipt"]).exits(1).has("checks fail on this tree").has("an error that was marked wrong");
    std::fs::remove_file(sandbox.project.join("cart.py")).unwrap();
    assert_eq!(kinds(&sandbox), ["hidden_failure"]);

    sandbox.cli(&["feedback", &entry, "helpful"]).ok();
    failing().has("test_total");
    told("three", "pytest -q | tail -1").has("verdict=failed");

    // A failure that its exit code shows is no hint, and neither is another error the same hint.
    sandbox.cli(&["feedback", &entry, "harmful"]).ok();
    assert!(helped(&sandbox).iter().all(|entry| entry["is_wrong"] == true));
    agent.call("term_run", json!({"command": "pytest -q"})).is("verdict=failed");
    failing().has("test_total");
    sandbox.write("state", format!("FAILED tests/test_tax.py::test_rate - assert 1 == 2\n{FAILS}"));
    told("four", "pytest -q | tail -1").has("verdict=failed");
}

#[test]
fn a_mark_does_not_cover_another_reason_or_value_below_the_same_message() {
    let reports = [
        "___ test_total ___\nE       AssertionError: the totals differ:\nE         REASON\n\
         FAILED a.py::test_total - AssertionError: the totals differ:\n1 failed in 0.1s",
        "  ● total has FAILED\n\n    expect(received).toBe(expected)\n\n    Received: REASON\n",
        "error: the settings have FAILED:\n  REASON",
    ];
    for report in reports {
        let sandbox = project();
        let told = |name, reason| {
            sandbox.write("state", report.replace("REASON", reason));
            Conversation::new(&sandbox, "claude-code", name).own_shell("pytest -q | tail -n 0").told
        };
        told("one", "tax is absent").has("tax is absent");
        sandbox.cli(&["feedback", &latest(&sandbox, "hidden_failure"), "harmful"]).ok();
        told("two", "tax is absent").lacks("verdict=failed");
        told("three", "shipping is twice there").has("verdict=failed").has("shipping is twice there");
    }
}

#[test]
fn a_claim_that_was_wrongly_sent_back_goes_through_the_next_time() {
    let sandbox = project();
    let is_sent_back = |name, reply| {
        let claude = Conversation::new(&sandbox, "claude-code", name);
        claude.own_shell("pytest -q");
        claude.reply(reply)["decision"] == "block"
    };
    sandbox.write("state", FAILS);
    assert!(is_sent_back("one", "All tests pass."));
    let entry = latest(&sandbox, "claim_sent_back");
    sandbox.cli(&["feedback", &entry, "harmful"]).ok();
    assert!(!is_sent_back("two", "I have rounded it. All tests pass!"));
    assert!(is_sent_back("three", "The tests are passing."));

    sandbox.write("state", FAILS.replace("test_total", "test_rate"));
    assert!(is_sent_back("four", "All tests pass."));
    sandbox.write("state", FAILS);
    sandbox.cli(&["feedback", &entry, "helpful"]).ok();
    assert!(is_sent_back("five", "All tests pass."));
}

#[test]
fn a_kept_baseline_that_is_marked_wrong_is_run_again() {
    let sandbox = project();
    sandbox.write("state", FAILS);
    let baseline = || sandbox.cli(&["run", "--baseline", "pytest -q"]).failed().has("1 new");
    baseline();
    baseline();
    assert_eq!(kinds(&sandbox), ["rerun_spared"]);
    sandbox.cli(&["feedback", &latest(&sandbox, "rerun_spared"), "harmful"]).ok().has("runs the check again");
    baseline();
    assert_eq!(kinds(&sandbox), ["rerun_spared"]);
}

#[test]
fn the_same_errors_of_one_check_on_one_tree_count_once() {
    let sandbox = project();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    sandbox.write("state", FAILS);
    claude.own_shell("pytest -q | tail -1").told.has("verdict=failed");
    claude.own_shell("pytest -q | tail -2").told.has("verdict=failed");
    sandbox.cli(&["run", "--baseline", "pytest -q | tail -1"]).ok();
    assert_eq!(kinds(&sandbox), ["hidden_failure"]);
    sandbox.write("README", "another try");
    claude.own_shell("pytest -q | tail -1");
    assert_eq!(kinds(&sandbox), ["hidden_failure"; 2]);
}

#[test]
fn a_change_of_only_the_test_is_no_plain_fix_and_an_early_return_is_none() {
    let test = |body: &str| format!("def test_total():\n    {body}\n    assert total() == 10\n");
    for (body, is_given) in [("return", false), ("if True: return  # later", false), ("total = ten", true)] {
        let mut sandbox = repository();
        let script = format!(
            "grep -q unchanged tests/test_cart.py && {{ echo '{FAILS}'; exit 1; }}; echo '5 passed in 0.1s'"
        );
        program(&mut sandbox, "pytest", &script);
        sandbox.write("tests/test_cart.py", test("unchanged()"));
        let claude = Conversation::new(&sandbox, "claude-code", "one");
        claude.own_shell("pytest");
        claude.write("tests/test_cart.py", &test(body));
        claude.own_shell("pytest");
        sandbox.cli(&["receipt"]).ok();
        sandbox.write("tests/test_cart.py", test("unchanged()"));
        let told = Conversation::new(&sandbox, "claude-code", "two").own_shell("pytest").told.text;
        assert_eq!(
            [told.contains("seen before"), told.contains("only tests were changed")],
            [is_given; 2],
            "{told}"
        );
    }
}
