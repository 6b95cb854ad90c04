//! The review of a conversation, as the page's server computes it from what the hooks have seen.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::agent::{Conversation, repository};
use crate::receipt::{FAILS, PASSES, project};
use crate::support::{Sandbox, Ui, Value, fake_token, json};

pub fn review(ui: &Ui, id: &str) -> Value {
    ui.get(&format!("review?id={id}"))
}

pub fn each(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
pub fn file<'a>(review: &'a Value, path: &str) -> &'a Value {
    let found = review["files"].as_array().unwrap().iter().find(|file| file["path"] == path);
    found.unwrap_or_else(|| panic!("no {path} in {}", review["files"]))
}

/// Gives the hunks of a file in the conversation `s1`.
fn hunks(ui: &Ui, file: &Value) -> Value {
    ui.get(&format!("review/lines?id=s1&context=1&key={}", file["key"].as_str().unwrap()))
}

/// Writes each row with its sign, and with bars between its plain and its emphasised parts.
fn rows(ui: &Ui, file: &Value) -> Vec<String> {
    let hunks = each(&hunks(ui, file)["hunks"], "rows");
    let row = |row: &Value| {
        let sign = if row["side"] == "old" {
            "-"
        } else if row["side"] == "new" {
            "+"
        } else {
            " "
        };
        let parts: Vec<&str> =
            row["parts"].as_array().unwrap().iter().map(|part| part.as_str().unwrap()).collect();
        let ending = row["ending"].as_str().map(|ending| format!(" <{ending}>")).unwrap_or_default();
        format!("{sign}{}{ending}", parts.join("|").trim_end_matches('|'))
    };
    hunks.iter().flat_map(|rows| rows.as_array().unwrap()).map(row).collect()
}

pub fn claude<'a>(sandbox: &'a Sandbox, id: &'static str) -> Conversation<'a> {
    Conversation::new(sandbox, "claude-code", id)
}

#[test]
fn a_turn_has_its_own_edits_whether_a_shell_made_them_or_a_commit_took_them() {
    let sandbox = repository();
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Add the rate");
    agent.own_shell("echo 'rate = 1' > tax.py");
    let running = review(&ui, "s1");
    assert_eq!(
        (&running["turns"][0]["is_running"], each(&running["files"], "path")),
        (&json!(true), vec![json!("tax.py")])
    );
    sandbox.commit("Add the rate");
    agent.reply("Added.");

    sandbox.write("mine.txt", "a person's note\n");
    sandbox.write("tax.py", "rate = 2\n");
    agent.prompt("Raise it");
    agent.write("tax.py", "rate = 3\n");
    agent.reply("Raised.");
    let left = review(&ui, "s1");
    assert_eq!(each(&left["files"], "path"), ["tax.py"]);
    assert_eq!(left["mixed"], json!([file(&left, "tax.py")["key"]]));
    assert_eq!(left["since"]["state"], "same");
    assert!(left["commits"][0].as_str().unwrap().ends_with(" Add the rate"));
    assert_eq!(rows(&ui, file(&left, "tax.py")), ["+rate = 3"]);

    let turn = left["turns"][1]["id"].as_str().unwrap();
    let second = ui.get(&format!("review/turn?id=s1&turn={turn}"));
    let key = file(&second, "tax.py")["key"].as_str().unwrap();
    let lines = ui.get(&format!("review/lines?id=s1&turn={turn}&key={key}&context=3"));
    let parts = each(&lines["hunks"][0]["rows"], "parts");
    assert_eq!([&parts[0][1], &parts[1][1]], ["2", "3"]);
}

#[test]
fn later_work_gives_an_old_conversation_neither_blame_nor_credit() {
    let sandbox = project();
    let ui = Ui::start(&sandbox);
    for (id, state) in [("s1", format!("{PASSES}\n")), ("s2", FAILS.into()), ("s3", format!("{PASSES}\n\n"))]
    {
        let agent = claude(&sandbox, id);
        agent.prompt("Work on the cart");
        agent.write("state", &state);
        agent.own_shell("pytest -q | tail -3");
        agent.reply("Done.");
    }
    let [first, second, third] = ["s1", "s2", "s3"].map(|id| review(&ui, id));
    assert_eq!(
        [&first, &second, &third].map(|review| &review["receipt"]["is_verified"]),
        [true, false, true]
    );
    assert_eq!(second["receipt"]["checks"][0]["failing"], json!(["test_total"]));
    assert_eq!(first["since"], json!({"state": "changed", "files": ["state"]}));
    assert_eq!(third["since"]["state"], "same");
    assert_eq!(first["turns"][0]["neighbours"], json!([]));
}

#[test]
fn each_claim_stands_beside_the_run_that_backs_or_contradicts_it() {
    let sandbox = project();
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    let turns = [
        (None, "", "All tests pass.", "unbacked"),
        (None, "pytest -q tests/test_cart.py", "All tests pass.", "partial"),
        (None, "pytest -q", "All 5 tests pass. The push succeeded.", "backed"),
        (None, "", "All 50 tests pass.", "partial"),
        (None, "", "Lint passes.", "unbacked"),
        (Some(FAILS), "", "The tests pass.", "stale"),
        (None, "pytest -q | tail -1", "All tests pass.", "contradicted"),
        (Some("6 passed in 0.1s"), "pytest -q", "All tests pass now.", "backed"),
        (Some("7 passed in 0.1s"), "ruff check", "Everything passes.", "partial"),
        (Some("no tests ran in 0.1s"), "pytest -q", "All tests pass.", "unclear"),
    ];
    for (number, (state, command, reply, _)) in turns.iter().enumerate() {
        agent.prompt(&format!("Step {number}"));
        state.iter().for_each(|state| agent.write("state", state));
        if !command.is_empty() {
            agent.own_shell(command);
        }
        agent.reply(&format!("Step {number} is in.\n\n{reply}"));
    }
    let claims = each(&review(&ui, "s1")["turns"], "claims");
    for (claims, (.., reply, backing)) in claims.iter().zip(turns) {
        assert_eq!(each(claims, "backing"), [backing], "{reply}");
    }
    assert_eq!(claims.len(), turns.len());
    assert_eq!(claims[5][0]["runs"][0]["changed"], json!(["state"]));
    assert_eq!(claims[6][0]["runs"][0]["failing"], json!(["test_total"]));
}

#[test]
fn weakened_tests_discarded_work_open_items_and_a_neighbour_stand_out() {
    let sandbox = project();
    let tests = "def test_a():\n    assert a() == 1\n\ndef test_b():\n    assert b() == 2\n";
    sandbox.write("tests/test_cart.py", tests);
    sandbox.write("tests/test_old.py", "def test_old():\n    assert old()\n");
    sandbox.write("tests/test_kept.py", "def test_kept():\n    assert kept()\n");
    sandbox.write("lib.rs", "fn one() {}\n#[test]\nfn adds() {}\n");
    sandbox.write("__snapshots__/cart.snap", "total: 10\n");
    sandbox.commit("Add tests");
    sandbox.write("README", "hours of work\n");
    let (agent, other, ui) = (claude(&sandbox, "s1"), claude(&sandbox, "s2"), Ui::start(&sandbox));
    agent.prompt("Make it pass");
    agent.own_shell("pytest -q");
    other.prompt("Write the notes");
    other.write("NOTES", "notes\n");
    other.reply("Written.");
    let todos =
        json!([{"content": "Mend b", "status": "pending"}, {"content": "Mend a", "status": "completed"}]);
    agent.tool("TodoWrite", json!({"todos": todos}), json!({}));
    agent.own_shell("git checkout README");
    agent.write(
        "tests/test_cart.py",
        &tests.replace("== 1", ">= 0").replace("def test_b", "@pytest.mark.skip\ndef test_b"),
    );
    agent.write(
        "tests/test_kept.py",
        "def test_kept():\n    assert kept()\n\ndef test_new():\n    assert new()\n",
    );
    agent.write("lib.rs", "fn one() {}\n");
    agent.write("__snapshots__/cart.snap", "total: 9\n");
    fs::remove_file(sandbox.project.join("tests/test_old.py")).unwrap();
    agent.write("state", "4 passed, 1 skipped in 0.1s");
    agent.own_shell("pytest -q");
    agent.reply("The tests pass.");

    let found = review(&ui, "s1");
    assert_eq!(each(&found["turns"][0]["claims"], "backing"), ["partial"]);
    let expected = [
        ("skipped", "tests/test_cart.py", vec!["@pytest.mark.skip"]),
        ("deleted", "lib.rs", vec!["adds"]),
        ("file_deleted", "tests/test_old.py", vec!["test_old"]),
        ("changed", "tests/test_cart.py", vec!["assert a() == 1"]),
        ("snapshot_rewritten", "__snapshots__/cart.snap", vec![]),
    ];
    let mut expected = expected
        .map(|(how, path, names)| json!({"how": how, "key": file(&found, path)["key"], "names": names}));
    expected[3]["tests"] = json!(["test_a"]);
    assert_eq!(found["weakened"], json!(expected));
    assert_eq!(found["receipt"]["checks"][0]["newly_skipped"], 1);
    assert_eq!(each(&found["discards"], "files"), [json!(["README"])]);
    assert_eq!(each(&found["plan"]["todos"], "progress"), ["pending", "done"]);
    assert_eq!(each(&found["turns"][0]["neighbours"], "name"), ["s2"]);
    assert_eq!(each(&found["turns"][0]["neighbours"], "task"), ["Write the notes"]);
    assert_eq!(review(&ui, "s2")["discards"], json!([]));
}

#[test]
fn every_kind_of_file_has_its_diff_and_no_secret_leaves() {
    let sandbox = repository();
    let body = |line: u64| format!("{}Ab1+{}", &fake_token(line)[4..34], &fake_token(line + 50)[4..34]);
    let key = |middle| {
        let lines: String = [1, 2, 3, middle, 5, 6, 7].map(|line| body(line) + "\n").concat();
        format!("-----BEGIN RSA {0} KEY-----\n{lines}-----END RSA {0} KEY-----\n", "PRIVATE")
    };
    let long = |word: &str| format!("{0}{word} {0}\n", "x ".repeat(50_000));
    let before = [
        ("old.txt", "a\nb\nc\nd\n"),
        ("run.sh", "true\n"),
        ("dos.txt", "a\n"),
        ("end.txt", "a\n"),
        ("gone", "x\n"),
    ];
    before.iter().for_each(|(path, text)| drop(sandbox.write(path, text)));
    sandbox.write("key.txt", key(4));
    sandbox.write("long.js", long("before"));
    sandbox.write(".env", "COLOUR=teal\n");
    sandbox.commit("Add files");

    let (agent, ui, path) =
        (claude(&sandbox, "s1"), Ui::start(&sandbox), |name: &str| sandbox.project.join(name));
    agent.prompt("Change everything");
    ["old.txt", "gone"].iter().for_each(|name| fs::remove_file(path(name)).unwrap());
    let after = [
        ("new.txt", "a\nb\nc\ne\n"),
        ("dos.txt", "a\r\n"),
        ("end.txt", "a"),
        ("logo.png", "\0\x01"),
        ("Cargo.lock", "x y\n"),
    ];
    after.iter().for_each(|(path, text)| drop(sandbox.write(path, text)));
    fs::set_permissions(path("run.sh"), Permissions::from_mode(0o755)).unwrap();
    symlink("README", path("link")).unwrap();
    sandbox.write("key.txt", key(9));
    sandbox.write("long.js", long("after"));
    sandbox.write(".env", "COLOUR=pink\n");
    sandbox.write("token.py", format!("client = connect('{}')\n", fake_token(99)));
    sandbox.write("huge.csv", "1,2\n".repeat(600_000));
    sandbox.write("many.csv", "1\n".repeat(20_005));
    sandbox.commit("Change everything");
    agent.reply("Done.");

    let found = review(&ui, "s1");
    let (of, lines) = (|path| file(&found, path), |path| rows(&ui, file(&found, path)));
    assert_eq!(
        [&of("new.txt")["status"], &of("new.txt")["from"], &of("gone")["status"]],
        ["renamed", "old.txt", "deleted"]
    );
    assert_eq!(lines("new.txt").join(",").replace('|', ""), " c,-d,+e");
    assert_eq!(hunks(&ui, of("new.txt"))["hunks"][0]["lines_before"], 2);
    assert_eq!([&of("run.sh")["new_mode"], &of("link")["new_mode"]], ["executable", "link"]);
    assert_eq!((lines("run.sh"), lines("link")), (vec![], vec!["+README".to_owned()]));
    assert_eq!(lines("dos.txt"), ["-a", "+a <crlf>"]);
    assert_eq!(lines("end.txt"), ["-a", "+a <missing>"]);
    assert_eq!(
        ["logo.png", "huge.csv", ".env"].map(|path| &of(path)["withheld"]),
        ["binary", "too_large", "secret"]
    );
    assert_eq!(hunks(&ui, of(".env"))["hunks"], json!([]));
    assert_eq!(of("Cargo.lock")["is_generated"], true);
    assert_eq!(hunks(&ui, of("many.csv"))["rows_left_out"], 5);
    assert!(lines("long.js")[1].contains("|after|") && lines("long.js")[1].len() < 4200);
    assert_eq!(lines("key.txt"), [" [REDACTED]", "-[REDACTED]", "+[REDACTED]", " [REDACTED]"]);
    assert_eq!(lines("token.py"), ["+client = connect('[REDACTED]')"]);
}

#[test]
fn without_snapshots_the_edit_tools_stand_in() {
    let sandbox = project();
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    let edit = |old: &str, new: &str| {
        let path = sandbox.project.join("cart.py");
        agent.tool("Edit", json!({"file_path": path, "old_string": old, "new_string": new}), json!({}));
    };
    agent.prompt("Mend the cart");
    edit("total = 1", "total = 2");
    edit("total = 2", "total = 3");
    agent.own_shell("pytest -q");
    let patch = "*** Begin Patch\n*** Update File: tax.py\n@@\n keep\n-old\n+new\n*** Delete File: vat.py\n*** End Patch";
    agent.tool("apply_patch", json!({"command": patch}), json!({}));
    agent.reply("All tests pass.");
    assert_eq!(review(&ui, "s1")["turns"][0]["has_snapshots"], true);

    fs::remove_dir_all(sandbox.data().join("trees/turns")).unwrap();
    let found = review(&ui, "s1");
    assert_eq!(
        (&found["turns"][0]["has_snapshots"], &found["since"]["state"]),
        (&json!(false), &json!("unknown"))
    );
    assert_eq!(rows(&ui, file(&found, "cart.py")), ["-total = |1", "+total = |3"]);
    assert_eq!(rows(&ui, file(&found, "tax.py")).join(",").replace('|', ""), " keep,-old,+new");
    assert_eq!(file(&found, "vat.py")["status"], "deleted");
    assert_eq!(found["receipt"]["checks"][0]["changed"], json!(["tax.py", "vat.py"]));
    assert_eq!(found["turns"][0]["claims"][0]["backing"], "stale");

    // The same file can be known in both ways.
    agent.prompt("Once more");
    agent.write("cart.py", "total = 4\n");
    agent.reply("Done.");
    let files = review(&ui, "s1")["files"].take();
    let both = files.as_array().unwrap().iter().filter(|file| file["path"] == "cart.py");
    assert_eq!(
        both.map(|file| rows(&ui, file).concat()).collect::<Vec<_>>(),
        ["+total = 4", "-total = |1+total = |3"]
    );
}

#[test]
fn an_interrupted_turn_says_so_and_a_job_that_wakes_the_agent_does_not_bring_in_others_edits() {
    let sandbox = repository();
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Start");
    agent.write("a.py", "a\n");
    agent.prompt("No, the other way");
    agent.write("b.py", "b\n");
    agent.reply("I am waiting for the build.");
    sandbox.write("mine.txt", "a person's note\n");
    agent.prompt("<task-notification>\n<task-id>b1</task-id>\n<tool-use-id>call-9</tool-use-id>\n<status>completed</status>\n<summary>Background command \"build\" completed (exit code 0)</summary>\n</task-notification>");
    agent.write("c.py", "c\n");
    agent.reply("It is built.");
    sandbox.write("later.txt", "more of theirs\n");
    agent.send("SessionEnd", json!({"reason": "exit"}));

    let found = review(&ui, "s1");
    assert_eq!(each(&found["files"], "path"), ["a.py", "b.py", "c.py"]);
    assert_eq!(each(&found["turns"], "is_open_ended"), [true, false]);
    assert_eq!(found["since"]["files"], json!(["later.txt"]));
}

#[test]
fn another_projects_conversation_is_not_served() {
    let mut sandbox = repository();
    let agent = claude(&sandbox, "s1");
    agent.prompt("Add the rate");
    agent.write("tax.py", "rate = 1\n");
    agent.reply("Added.");
    let key = file(&review(&Ui::start(&sandbox), "s1"), "tax.py")["key"].as_str().unwrap().to_owned();

    sandbox.project = sandbox.root.join("other");
    fs::create_dir(&sandbox.project).unwrap();
    let ui = Ui::start(&sandbox);
    for route in ["review?id=s1".into(), format!("review/lines?id=s1&context=3&key={key}")] {
        assert_eq!(ui.get(&route)["error"], "this project has no such conversation");
    }
}

#[test]
fn a_turn_is_named_without_the_instructions_of_an_app_around_the_agent() {
    let sandbox = repository();
    let (agent, ui) = (Conversation::new(&sandbox, "claude-code", "s1"), Ui::start(&sandbox));
    let wrapped = |text: &str| format!("<system_instruction>\n{text}\n</system_instruction>\n\n");
    agent.prompt(&(wrapped("Be brief.") + &wrapped("Attached: plan.md")));
    agent.prompt(&(wrapped("Be brief.") + "Explain the till"));
    assert_eq!(each(&review(&ui, "s1")["turns"], "prompt"), ["Attached: plan.md", "Explain the till"]);
}
