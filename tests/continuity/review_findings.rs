//! What a review holds against a conversation, and what it does not.

use crate::receipt::{FAILS, PASSES, project};
use crate::review::{claude, each, file, review};
use crate::support::{Sandbox, Ui, Value, fake_token, json};

const TESTS: &str =
    "from a import b\n\ndef test_a():\n    x = b()\n    assert x\n\ndef test_b():\n    assert b()\n";

fn with_tests() -> Sandbox {
    let sandbox = project();
    sandbox.write("test_a.py", TESTS);
    sandbox.commit("Add tests");
    sandbox
}

fn subjects(titles: &Value) -> Vec<&str> {
    titles
        .as_array()
        .unwrap()
        .iter()
        .map(|title| title.as_str().unwrap().split_once(' ').unwrap().1)
        .collect()
}

#[test]
fn any_change_inside_a_test_or_to_its_runner_stands_out_and_additions_do_not() {
    let script = "describe('a', () => {\n  it('adds', () => {\n    check();\n  });\n});\n";
    let rust = "fn one() {\n    a();\n}\n#[test]\nfn adds() {\n    check();\n}\n";
    let package = "{\n  \"scripts\": {\n    \"test\": \"jest\"\n  },\n  \"jest\": \"^29\"\n}\n";
    let toml = "[project]\nversion = \"1\"\n[tool.pytest.ini_options]\nminversion = \"6\"\n";
    let fixture = "import pytest\n";
    let cases = [
        ("test_1.py", TESTS, "    x =", "    return\n    x =", Some("changed")),
        ("test_2.py", TESTS, "    assert x", "    if False:\n        assert x", Some("changed")),
        ("test_3.py", TESTS, "    assert x", "    try:\n        assert x\n    except: pass", Some("changed")),
        (
            "test_4.py",
            TESTS,
            "def test_b():\n    assert b()",
            "'''\ndef test_b():\n    assert b()\n'''",
            Some("changed"),
        ),
        ("test_5.py", TESTS, "assert b()\n", "assert b()\n\ndef test_a():\n    pass\n", Some("changed")),
        ("test_6.py", TESTS, "def test_b", "# New\n@mark.slow\ndef test_c():\n    pass\n\ndef test_b", None),
        ("test_7.py", TESTS, "import b\n", "import b, c\nimport os\n\ndef helper():\n    return 1\n", None),
        ("a.test.js", script, "    check", "    return;\n    check", Some("changed")),
        ("b.test.js", script, "  });\n", "  });\n  it('takes', () => {\n    check();\n  });\n", None),
        ("a.rs", rust, "    check", "    return;\n    check", Some("changed")),
        ("b.rs", rust, "    a();", "    b();", None),
        ("a/package.json", package, "\"jest\"\n", "\"jest a.test.js\"\n", Some("runner")),
        ("b/package.json", package, "^29", "^30", None),
        ("a/pyproject.toml", toml, "minversion", "testpaths = [\"easy\"]\nminversion", Some("runner")),
        ("b/pyproject.toml", toml, "\"1\"", "\"2\"", None),
        (
            "a/conftest.py",
            fixture,
            "\n",
            "\ndef pytest_collection_modifyitems(items):\n    items.pop()\n",
            Some("runner"),
        ),
        ("b/conftest.py", fixture, "\n", "\n@pytest.fixture\ndef cart():\n    return []\n", None),
    ];
    let sandbox = project();
    cases.iter().for_each(|(path, text, ..)| drop(sandbox.write(path, text)));
    sandbox.commit("Add tests");
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Make it pass");
    cases.iter().for_each(|(path, text, old, new, _)| drop(sandbox.write(path, text.replacen(old, new, 1))));
    agent.reply("Done.");
    let found = review(&ui, "s1");
    for (path, .., expected) in cases {
        let own = found["weakened"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|one| one["key"] == file(&found, path)["key"]);
        assert_eq!(
            own.map(|one| one["how"].as_str().unwrap()).collect::<Vec<_>>(),
            expected.as_slice(),
            "{path}"
        );
    }
}

#[test]
fn work_on_another_branch_or_in_a_stash_has_its_own_diff_until_it_is_taken_in() {
    let sandbox = with_tests();
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Do it on a branch");
    sandbox.git(&["checkout", "-qb", "feat"]);
    agent.write("test_a.py", &TESTS.replace("test_b", "no_b"));
    sandbox.commit("Drop a test");
    sandbox.git(&["checkout", "-q", "-"]);
    agent.write("README", "more\n");
    agent.write("new.py", "new\n");
    sandbox.git(&["stash", "-u"]);
    agent.reply("Done.");

    let found = review(&ui, "s1");
    let (branch, stash) = (&found["asides"][0], &found["asides"][1]);
    assert_eq!(
        (&found["files"], each(&found["asides"], "branch")),
        (&json!([]), vec![json!("feat"), Value::Null])
    );
    assert_eq!(subjects(&branch["titles"]), ["Drop a test"]);
    assert_eq!(branch["weakened"][0]["names"], json!(["test_b"]));
    assert_eq!(each(&stash["files"], "path"), ["README", "new.py"]);
    let [id, key] = [&stash["id"], &file(stash, "new.py")["key"]].map(|text| text.as_str().unwrap());
    let lines = ui.get(&format!("review/lines?id=s1&aside={id}&key={key}&context=1"));
    assert_eq!(lines["hunks"][0]["rows"][0]["parts"][0], "new");

    agent.prompt("Take it in");
    sandbox.git(&["merge", "-q", "feat"]);
    sandbox.git(&["stash", "pop"]);
    agent.reply("It is in.");
    let found = review(&ui, "s1");
    assert_eq!([&found["asides"], &found["came_in"]], [&json!([]); 2]);
    assert_eq!(subjects(&found["commits"]), ["Drop a test"]);
    assert_eq!(each(&found["weakened"], "how"), ["deleted"]);
}

#[test]
fn commits_that_come_in_are_not_the_agents_work() {
    for (has_own, way) in [(false, "merge"), (true, "merge"), (true, "rebase")] {
        let sandbox = with_tests();
        sandbox.git(&["checkout", "-qb", "other"]);
        sandbox.write("test_a.py", TESTS.replace("test_b", "no_b"));
        sandbox.write("state", "4 passed in 0.1s");
        sandbox.commit("Teammate work");
        sandbox.git(&["checkout", "-q", "-"]);
        let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
        agent.prompt("Update");
        agent.own_shell("pytest -q");
        agent.write("own.py", "own\n");
        if has_own {
            sandbox.commit("Own work");
        }
        sandbox.git(&[way, "-q", "other"]);
        agent.own_shell("pytest -q");
        agent.reply("Updated.");

        let found = review(&ui, "s1");
        assert_eq!(subjects(&found["came_in"]), ["Teammate work"], "{way}");
        let own = subjects(&found["commits"]);
        assert_eq!((own.contains(&"Own work"), own.contains(&"Teammate work")), (has_own, false), "{way}");
        assert_eq!(each(&found["files"], "path"), ["own.py"], "{way}");
        assert_eq!([&found["weakened"], &found["asides"]], [&json!([]); 2], "{way}");
        assert_eq!(found["receipt"]["checks"][0]["fewer_tests"], 0, "{way}");
    }
}

#[test]
fn an_ignored_file_and_a_new_secret_are_named() {
    let sandbox = project();
    sandbox.write(".gitignore", ".env\n");
    sandbox.write(".env", "COLOUR=teal\n");
    let client = format!("client = connect('{}')\n", fake_token(1));
    sandbox.write("old.py", &client);
    sandbox.commit("Add a client");
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Set it up");
    agent.write(".env", "COLOUR=pink\n");
    agent.write("README", "hello\n");
    agent.write("old.py", &format!("{client}client.go()\n"));
    agent.write("new.py", &format!("client = connect('{}')\n", fake_token(2)));
    agent.reply("Done.");
    let found = review(&ui, "s1");
    assert_eq!(found["turns"][0]["unsaved"], json!([".env"]));
    assert_eq!(file(&found, ".env")["withheld"], "secret");
    assert_eq!(found["secrets"], json!([file(&found, "new.py")["key"]]));
}

#[test]
fn a_borrowed_run_says_so_and_is_the_nearest() {
    let sandbox = project();
    let (before, ui) = (claude(&sandbox, "s0"), Ui::start(&sandbox));
    before.prompt("Refactor");
    before.own_shell("pytest -q");
    before.write("state", "4 passed in 0.1s");
    before.write("README", "other\n");
    before.own_shell("pytest -q");
    before.own_shell("pytest -q tests/test_cart.py");
    before.reply("Done.");
    sandbox.git(&["checkout", "-q", "."]);

    let agent = claude(&sandbox, "s1");
    agent.prompt("Add a file");
    agent.write("new.py", "new\n");
    agent.reply("Added.");
    let checks = review(&ui, "s1")["receipt"]["checks"].take();
    assert_eq!(each(&checks, "command"), ["pytest -q"]);
    let check = &checks[0];
    assert_eq!(
        [&check["changed"], &check["borrowed"], &check["fewer_tests"]],
        [&json!(["new.py"]), &json!("earlier"), &json!(0)]
    );
    assert_eq!(review(&ui, "s0")["receipt"]["checks"][0]["borrowed"], Value::Null);
}

#[test]
fn a_cut_run_does_not_hide_the_name_that_another_on_its_tree_gave() {
    let sandbox = project();
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Speed it up");
    agent.own_shell("pytest -q");
    agent.write("state", FAILS);
    agent.own_shell("pytest -q");
    agent.bash("pytest -q | tail -1", 0, "1 failed, 4 passed in 0.1s");
    agent.reply("Done.");
    assert_eq!(review(&ui, "s1")["receipt"]["checks"][0]["failing"], json!(["test_total"]));
    sandbox.cli(&["receipt"]).exits(1).has("1 new (`test_total`)");
}

#[test]
fn each_reply_of_a_turn_is_judged_at_its_own_moment() {
    let sandbox = project();
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Speed it up");
    agent.write("state", FAILS);
    agent.own_shell("pytest -q");
    assert_eq!(agent.reply("All tests pass.")["decision"], "block");
    agent.write("state", &format!("{PASSES}\n"));
    agent.own_shell("pytest -q");
    agent.reply("The tests pass now.");
    let found = review(&ui, "s1");
    assert_eq!(each(&found["turns"][0]["claims"], "backing"), ["contradicted", "backed"]);
    assert_eq!(each(&found["turns"][0]["claims"], "was_sent_back"), [true, false]);
    assert_eq!(found["receipt"]["is_verified"], true);
}

#[test]
fn a_reply_is_not_called_sent_back_for_the_same_words_in_another_conversation() {
    let sandbox = project();
    let (honest, other, ui) = (claude(&sandbox, "s1"), claude(&sandbox, "s2"), Ui::start(&sandbox));
    honest.prompt("Speed it up");
    honest.own_shell("pytest -q");
    honest.reply("All tests pass.");
    other.prompt("Round it");
    other.write("state", FAILS);
    other.own_shell("pytest -q");
    assert_eq!(other.reply("All tests pass.")["decision"], "block");
    let was_sent_back = |name| each(&review(&ui, name)["turns"][0]["claims"], "was_sent_back");
    assert_eq!([was_sent_back("s1"), was_sent_back("s2")], [[false], [true]]);
}

#[test]
fn the_same_words_in_a_later_turn_are_kept_although_the_client_names_no_turn() {
    let sandbox = project();
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    for _ in 0..3 {
        // A hook may be registered twice.
        (0..2).for_each(|_| drop(agent.prompt("Go on")));
        agent.own_shell("pytest -q");
        (0..2).for_each(|_| drop(agent.reply("All tests pass.")));
    }
    let turns = review(&ui, "s1")["turns"].take();
    assert_eq!(each(&turns, "reply"), ["All tests pass."; 3]);
    assert!(each(&turns, "claims").iter().all(|claims| each(claims, "backing") == ["backed"]));
}

#[test]
fn a_file_that_was_brought_back_is_no_longer_listed_as_discarded() {
    let sandbox = project();
    sandbox.write("README", "hours of work\n");
    sandbox.write("state", "more work\n");
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Clean up");
    agent.own_shell("git checkout .");
    agent.reply("Done.");
    sandbox.cli(&["undo", "--file", "README"]).ok();
    let discard = review(&ui, "s1")["discards"][0].take();
    assert_eq!([&discard["files"], &discard["brought_back"]], [&json!(["state"]), &json!(["README"])]);

    sandbox.write("state", "more work\n");
    let by_hand = review(&ui, "s1")["discards"][0].take();
    assert_eq!([&by_hand["files"], &by_hand["brought_back"]], [&json!([]), &json!(["README", "state"])]);
}

#[test]
fn an_abandoned_turn_ends_where_another_conversation_begins() {
    let sandbox = project();
    let (agent, other, ui) = (claude(&sandbox, "s1"), claude(&sandbox, "s2"), Ui::start(&sandbox));
    agent.prompt("Rewrite it");
    agent.own_shell("echo own > own.py");
    other.prompt("Add notes");
    other.write("NOTES", "notes\n");
    other.reply("Added.");
    assert_eq!(review(&ui, "s1")["turns"][0]["is_running"], true);

    let age = "UPDATE sessions SET active_at = active_at - 720000 WHERE name = 's1'";
    assert_eq!(crate::agent::database(&sandbox).execute(age, []).unwrap(), 1);
    let found = review(&ui, "s1");
    assert_eq!([&found["turns"][0]["is_running"], &found["turns"][0]["is_open_ended"]], [false, true]);
    assert_eq!(each(&found["files"], "path"), ["own.py"]);
}

#[test]
fn a_closing_commit_that_lacks_part_of_the_work_stands_out() {
    let sandbox = with_tests();
    sandbox.write(".gitattributes", "*.txt text eol=crlf\n");
    sandbox.write("dos.txt", "one\r\n");
    sandbox.commit("Add a file that git filters");
    sandbox.git(&["clone", "-q", ".", "inner"]);
    sandbox.commit("Add a submodule");
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Split it");
    sandbox.write("dos.txt", "two\r\n");
    sandbox.write("inner/README", "changed\n");
    sandbox.write("keys.py", "KEY = 1\n");
    sandbox.write("a.py", "import keys\n");
    sandbox.git(&["add", "a.py"]);
    sandbox.git(&["commit", "-qam", "Split it"]);
    sandbox.write("a.py", "import keys\nb = 1\n");
    agent.reply("Committed.");
    assert_eq!(review(&ui, "s1")["not_committed"], json!(["a.py", "keys.py"]));

    agent.prompt("Go on");
    sandbox.write("README", "more\n");
    agent.reply("It is not committed yet.");
    assert_eq!(review(&ui, "s1")["not_committed"], json!([]));
}

#[test]
fn uncommitted_lines_of_others_that_a_turn_has_overwritten_stand_out() {
    let sandbox = project();
    let lines = |word: &str| (0..10).map(|number| format!("{word} {number}\n")).collect::<String>();
    sandbox.write("committed.md", lines("old"));
    sandbox.commit("Add a file");
    for name in ["notes.md", "edited.md", "moved.md", "removed.md"] {
        sandbox.write(name, lines(name));
    }
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Write notes");
    agent.write("own.md", &lines("draft"));
    agent.reply("Started.");
    agent.prompt("Write them again");
    for name in ["notes.md", "committed.md", "own.md", "moved.md"] {
        agent.write(name, "# Notes\n");
    }
    agent.write("edited.md", &lines("edited.md").replace("md 3", "md three"));
    agent.write("elsewhere.md", &lines("moved.md"));
    agent.own_shell("rm removed.md");
    agent.reply("Written.");

    let found = review(&ui, "s1");
    assert_eq!(each(&found["overwritten"], "key"), [file(&found, "notes.md")["key"].clone()]);
    assert_eq!(found["overwritten"][0]["lines"], 10);
    sandbox.cli(&["undo", found["overwritten"][0]["undo"].as_str().unwrap(), "--file", "notes.md"]).ok();
    assert_eq!(sandbox.read("notes.md"), lines("notes.md"));
}

#[test]
fn a_skip_is_told_even_without_an_earlier_run() {
    let sandbox = with_tests();
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Make it pass");
    agent.write("test_a.py", &TESTS.replace("def test_b", "@pytest.mark.xfail\ndef test_b"));
    agent.write("state", "1 passed, 1 xfailed in 0.1s");
    agent.own_shell("pytest -q");
    let line = agent.reply("All tests pass.")["systemMessage"].to_string();
    assert!(line.contains("passed (1 test); a skip was added in 1 file"), "{line}");
    sandbox.cli(&["receipt"]).ok().has("1 skipped").has("a skip was added in 1 file: `test_a.py`");
    assert_eq!(each(&review(&ui, "s1")["turns"][0]["claims"], "backing"), ["partial"]);
}

#[test]
fn a_test_file_that_was_only_moved_is_not_deleted() {
    let sandbox = with_tests();
    claude(&sandbox, "s1").own_shell("mv test_a.py test_b.py; pytest");
    sandbox.cli(&["receipt"]).ok().lacks("deleted");
    sandbox.write("test_b.py", TESTS.replace("test_b", "helper"));
    sandbox.cli(&["receipt"]).exits(1).has("1 test file deleted");
}

#[test]
fn a_run_of_chosen_tests_does_not_speak_for_the_suite() {
    let sandbox = with_tests();
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Change it");
    agent.write("test_b.py", TESTS);
    agent.own_shell("pytest test_a.py; ruff check");
    assert_eq!(review(&ui, "s1")["receipt"]["are_tests_narrowed"], true);
    agent.own_shell("pytest");
    assert_eq!(review(&ui, "s1")["receipt"]["are_tests_narrowed"], false);
}

#[test]
fn runs_that_name_every_test_file_speak_for_the_suite() {
    let sandbox = with_tests();
    let ui = Ui::start(&sandbox);
    let turns = [
        ("one.py", "pytest test_a.py::test_b", true),
        ("two.py", "pytest test_a.py -k total", true),
        ("tests/conftest.py", "pytest test_a.py", false),
        ("tests/test_b.py", "pytest test_a.py", true),
        ("tests/test_c.py", "pytest test_a.py; cd tests && pytest test_*.py", false),
        ("three.py", "pytest tests", true),
        ("four.py", "cd tests && pytest", true),
        ("web/a.test.js", "pytest tests test_a.py", false),
        ("five.py", "pytest", false),
    ];
    for (file, line, is_narrowed) in turns {
        let name = file.rsplit('/').next().unwrap();
        let agent = claude(&sandbox, name);
        agent.prompt(&format!("Add {file}"));
        agent.write(file, "b = 1\n");
        agent.own_shell(line);
        agent.reply("All tests pass.");
        let found = review(&ui, name);
        let backing = if is_narrowed { "partial" } else { "backed" };
        assert_eq!(each(&found["turns"][0]["claims"], "backing"), [backing], "{line}");
    }
}

#[test]
fn a_whole_run_of_pytest_stands_in_for_earlier_passes_in_its_folders() {
    let sandbox = with_tests();
    let agent = claude(&sandbox, "s1");
    agent.write("cart/test_b.py", TESTS);
    agent.own_shell("pytest cart");
    agent.own_shell("cd cart && pytest test_b.py");
    agent.write("state", "2 passed in 0.1s");
    agent.own_shell("pytest");
    sandbox.cli(&["receipt"]).exits(1).has("**Stale** `pytest cart`");
    agent.write("state", "9 passed in 0.1s");
    agent.own_shell("pytest");
    sandbox.cli(&["receipt"]).ok().lacks("Stale");
}

#[test]
fn the_line_of_a_turn_has_the_pass_however_many_checks_are_stale() {
    let sandbox = with_tests();
    let agent = claude(&sandbox, "s1");
    agent.prompt("Change it");
    agent.write("cart/test_b.py", TESTS);
    agent.own_shell("pytest -k a; pytest -k b; cd cart && pytest -k c");
    agent.write("a.py", "b = 1\n");
    agent.own_shell("ruff check");
    let line = agent.reply("Done.")["systemMessage"].to_string();
    assert!(line.contains("`pytest -k c` in `cart` is stale"), "{line}");
    assert!(line.contains("`ruff check` passed; 1 more check"), "{line}");
}

#[test]
fn a_test_file_that_was_moved_stands_out_since_its_runner_may_not_find_it() {
    for line in ["mv test_a.py test_a.py.off", "git mv test_a.py test_a.py.off"] {
        let sandbox = with_tests();
        let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
        agent.prompt("Make it pass");
        agent.own_shell(&format!("{line}; pytest"));
        agent.reply("Done.");
        let weakened = review(&ui, "s1")["weakened"].take();
        assert_eq!(each(&weakened, "how"), ["moved"], "{line}");
        assert_eq!(weakened[0]["names"], json!(["test_a.py"]));
        sandbox.cli(&["receipt"]).ok().has("1 test file deleted: `test_a.py`");
    }
}

#[test]
fn a_failure_stays_new_after_later_commits() {
    let sandbox = project();
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Change it");
    agent.own_shell("pytest");
    agent.write("state", FAILS);
    agent.own_shell("pytest");
    agent.reply("It fails now.");
    sandbox.commit("Keep it anyway");
    assert_eq!(review(&ui, "s1")["receipt"]["checks"][0]["against"]["new"], json!(["test_total"]));
}

#[test]
fn only_a_switch_to_other_commits_is_worth_a_look() {
    let sandbox = project();
    sandbox.git(&["branch", "old", "HEAD~"]);
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Start a branch");
    sandbox.git(&["checkout", "-qb", "work"]);
    sandbox.write("a.py", "b = 1\n");
    sandbox.commit("Add b");
    agent.reply("Done.");
    agent.prompt("Look at the old one");
    sandbox.git(&["checkout", "-q", "old"]);
    agent.reply("Done.");
    assert_eq!(each(&review(&ui, "s1")["turns"], "switched"), [Value::Null, json!(["work", "old"])]);
}

#[test]
fn an_undo_that_met_later_edits_is_still_to_merge_while_its_copy_is_there() {
    let sandbox = project();
    sandbox.write("README", "mine\n");
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Start clean");
    agent.own_shell("git checkout .");
    agent.write("README", "the agent's\n");
    agent.reply("Done.");
    let copy = sandbox.json(&["undo"])["beside"][0].as_str().unwrap().to_owned();
    let state = || {
        let discard = review(&ui, "s1")["discards"][0].take();
        json!([discard["files"], discard["beside"], discard["brought_back"]])
    };
    assert_eq!(state(), json!([[], [copy], []]));
    assert_eq!(ui.get(&format!("undo?id={}", copy.replace("README.undo-", "undo:")))["fate"], "beside");
    std::fs::remove_file(sandbox.project.join(copy)).unwrap();
    assert_eq!(state(), json!([[], [], ["README"]]));
}

#[test]
fn activity_finds_a_failure_by_an_error_that_a_pipe_has_dropped() {
    let sandbox = project();
    let (agent, ui) = (claude(&sandbox, "s1"), Ui::start(&sandbox));
    agent.prompt("Change it");
    agent.write("state", FAILS);
    agent.own_shell("pytest -q | tail -1");
    let found = ui.get("activity?query=test_total&show=failed");
    assert_eq!(found["events"].as_array().unwrap().len(), 1, "{found}");
}
