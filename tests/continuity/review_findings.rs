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
