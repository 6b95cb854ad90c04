//! Already failing: what the runs say unasked, what a base run finds out, and what it leaves alone.

use crate::agent::{Conversation, records, repository};
use crate::own_shell::program;
use crate::support::{Client, Reply, Sandbox, json};

/// This prints a failure for each line of the file `failing`, which holds a test's name and its error.
const PYTEST: &str = r#"[ -f before.sh ] && . ./before.sh
sed 's/^/FAILED t.py::/' failing
count=$(grep -c . failing) || { echo '5 passed in 0.1s'; exit 0; }
echo "$count failed, $((5 - count)) passed in 0.1s"; exit 1"#;
const OLD: &str = "test_old - assert 1 == 2\n";
const BOTH: &str = "test_old - assert 1 == 2\ntest_new - KeyError: 'vat'\n";
const SORTED: &str = "1 new (test_new), 1 already failing (test_old)]";

fn project(files: &[(&str, &str)]) -> Sandbox {
    let mut sandbox = repository();
    program(&mut sandbox, "pytest", PYTEST);
    sandbox.write("failing", OLD);
    files.iter().for_each(|(name, text)| drop(sandbox.write(name, text)));
    sandbox.commit("Add the tests");
    sandbox.git(&["branch", "-M", "main"]);
    sandbox
}

fn run(client: &Client, command: &str) -> Reply {
    client.call("term_run", json!({"command": command}))
}

pub fn baseline(client: &Client, command: &str) -> Reply {
    client.call("term_run", json!({"command": command, "baseline": true}))
}

fn copies(sandbox: &Sandbox) -> usize {
    std::fs::read_dir(sandbox.data().join("baselines/copies")).unwrap().count()
}

#[test]
fn a_base_run_sorts_the_failures_once_and_leaves_no_mark() {
    let sandbox = project(&[("before.sh", "echo \"$PWD\" >> \"$HOME/starts\"")]);
    let commit = sandbox.git(&["rev-parse", "--short=7", "HEAD"]);
    sandbox.git(&["checkout", "-qb", "work"]);
    sandbox.write("failing", BOTH);
    sandbox.commit("Break a test");
    sandbox.write("staged", "x");
    sandbox.git(&["add", "staged"]);
    let state = || {
        let asked = [&["for-each-ref"][..], &["worktree", "list"], &["ls-files", "--stage", "--others"]];
        (asked.map(|args| sandbox.git(args)), std::fs::read(sandbox.project.join(".git/index")).unwrap())
    };
    let (before, client) = (state(), sandbox.mcp(&[]));

    let line = "echo once >> \"$HOME/rest\"; pytest -q | tail -1";
    baseline(&client, line).has(&format!("[against main at {}: {SORTED}", commit.trim()));
    assert_eq!(sandbox.read(sandbox.home.join("rest")), "once\n");
    assert_eq!((state(), copies(&sandbox), records(&sandbox, "run").len()), (before, 0, 1));
    sandbox.cli(&["resume"]).ok().lacks("baseline");

    baseline(&client, "pytest -q").has(SORTED);
    assert_eq!(sandbox.read(sandbox.home.join("starts")).matches("/copies/").count(), 1);
    run(&client, "pytest -q").lacks("already failing");
    Conversation::new(&sandbox, "claude-code", "later").own_shell("pytest -q").told.has(SORTED);
}

#[test]
fn a_run_on_the_clean_base_speaks_unasked_and_once() {
    let sandbox = project(&[]);
    let agent = Conversation::new(&sandbox, "claude-code", "one");
    agent.own_shell("pytest -q").told.lacks("already failing");
    agent.write("failing", BOTH);
    agent.own_shell("pytest -q | tail -1").told.has(SORTED);
    agent.own_shell("pytest -q").told.lacks("already failing");

    let client = sandbox.mcp(&[]);
    run(&client, "pytest -q t.py").has("1 already failing (test_old)");
    run(&client, "pytest -q t.py").lacks("already failing");
}

#[test]
fn what_the_agent_has_broken_is_never_already_failing() {
    let sandbox = project(&[("failing", "")]);
    let client = sandbox.mcp(&[]);
    sandbox.write("failing", OLD);
    run(&client, "pytest -q");
    sandbox.write("README", "a later turn");
    run(&client, "pytest -q").lacks("already failing");
    baseline(&client, "pytest -q").has(": 1 new (test_old)]");

    run(&client, "git -c user.name=a -c user.email=a@example.com commit -qam broken");
    run(&client, "pytest -q");
    sandbox.write("README", "one more turn");
    run(&client, "pytest -q").lacks("already failing");
    baseline(&client, "pytest -q").has("unknown, because").has("during this work").lacks("already failing");
}

#[test]
fn what_cannot_be_compared_is_unknown() {
    const MISSING: &str = "test_old - ModuleNotFoundError: No module named 'yaml'\n";
    const UNBUILT: &str = "echo \"t.c:3:5: error: unknown type name 'cart'\"; exit 2";
    for (file, then, now, line, because) in [
        ("failing", "test_old - assert -1 == 2\n", OLD, "pytest", "another error: `assert -1 == 2`"),
        ("failing", MISSING, MISSING, "pytest", "something is missing there too"),
        ("before.sh", UNBUILT, OLD, "pytest", "the check stops there with"),
        ("failing", "test_a - assert 0\n", OLD, "pytest -x", "incomplete"),
        ("requirements.txt", "yaml==1\n", OLD, "pytest", "requirements.txt has changed"),
        ("README", "", OLD, "pytest --rootdir \"$HOME\"", "outside the checkout"),
        ("README", "", OLD, "mkdir new; cp failing new; cd new; pytest", "has no folder new"),
    ] {
        let sandbox = project(&[(file, then)]);
        sandbox.write(file, "");
        sandbox.write("failing", now);
        baseline(&sandbox.mcp(&[]), line).has(": unknown, because").has(because).lacks("already failing");
    }
    baseline(&project(&[]).mcp(&[]), "echo hello").has("unknown, because the line has run no test");
}

#[test]
fn a_failure_from_the_surroundings_of_today_is_unknown() {
    let files = [(".gitignore", ".env"), ("before.sh", "[ -s .env ] || { echo '5 passed in 0.1s'; exit; }")];
    let sandbox = project(&files);
    Conversation::new(&sandbox, "claude-code", "one").write(".env", "RATE=0");
    baseline(&sandbox.mcp(&[]), "pytest").has(".env has changed").lacks("already failing");

    let sandbox = project(&files);
    let client = sandbox.mcp(&[]);
    run(&client, "pytest").has("verdict=passed");
    sandbox.write(".env", "RATE=0");
    baseline(&client, "pytest").has("has passed on that commit before").lacks("already failing");
}

#[test]
fn a_base_run_has_the_dependencies_and_cannot_write_to_them() {
    let script = "[ -f .env ] && [ \"$MODE\" = strict ] && [ ! -e dist ] || exit 3\n\
        echo \"$PWD\" > node_modules/tool/state; cat node_modules/own/failing \"$DATA/failing\" \"$2\" | sort -u > seen; exec < seen\n\
        sed 's/^/FAILED t.py::/'; echo \"$(grep -c . seen) failed, 1 passed in 0.1s\"; exit 1";
    let sandbox = project(&[
        ("app/before.sh", script),
        (".gitignore", "node_modules\n.env\ndist\nseen\n"),
        ("app/failing", OLD),
    ]);
    let app = sandbox.project.join("app");
    sandbox.write("app/.env", "KEY=1");
    sandbox.write("app/node_modules/tool/state", "");
    std::os::unix::fs::symlink(&app, app.join("node_modules/own")).unwrap();
    sandbox.write("app/failing", BOTH);

    let client = sandbox.mcp(&[]);
    run(&client, "cd app; export MODE=strict DATA=$PWD");
    baseline(&client, &format!("pytest -q {}/failing", app.display())).has(SORTED);
    assert_eq!(sandbox.read("app/node_modules/tool/state").trim(), app.to_str().unwrap());
}

#[test]
fn a_submodule_is_as_the_base_has_it() {
    let sandbox = project(&[("before.sh", "cd engine")]);
    let engine = sandbox.project.join("engine");
    sandbox.write("engine/failing", OLD);
    for args in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Start"]] {
        sandbox.git_in(&engine, args);
    }
    sandbox.commit("Add the engine");
    sandbox.write("engine/failing", BOTH);
    baseline(&sandbox.mcp(&[]), "pytest").has(SORTED);
}

#[test]
fn a_slow_base_run_goes_on_and_one_that_is_cut_off_is_swept() {
    let sandbox = project(&[("before.sh", "echo > \"$HOME/began\"; read line < \"$HOME/gate\"")]);
    let [began, gate] = ["began", "gate"].map(|name| sandbox.home.join(name));
    assert!(sandbox.program("mkfifo").args([&began, &gate]).status().unwrap().success());
    sandbox.write("before.sh", "");
    sandbox.write("failing", BOTH);
    let client = sandbox.mcp(&[]);
    run(&client, "true");
    let start = || {
        let reply =
            client.call("term_run", json!({"command": "pytest", "baseline": true, "timeout_ms": 4000}));
        let reply = reply.has("not known yet");
        std::fs::read(&began).unwrap();
        reply.text.split("term_wait session=").nth(1).unwrap().split(',').next().unwrap().to_owned()
    };

    let session = start();
    sandbox.cli(&["resume"]).ok().lacks("baseline");
    sandbox.cli(&["gc"]).ok();
    assert_eq!(copies(&sandbox), 1);
    client.call("term_stop", json!({"session": session}));
    sandbox.cli(&["gc"]).ok();
    assert_eq!(copies(&sandbox), 0);

    let session = start();
    std::fs::write(gate, "\n").unwrap();
    client.call("term_wait", json!({"session": session})).has(SORTED.trim_end_matches(']'));
    assert_eq!(records(&sandbox, "run").len(), 2);
}

#[test]
fn a_check_that_outlasts_its_call_gets_its_baseline_with_the_wait() {
    let sandbox = project(&[]);
    sandbox.write("before.sh", "read line");
    sandbox.write("failing", BOTH);
    let client = sandbox.mcp(&[]);
    baseline(&client, "pytest").has("the baseline follows");
    client.call("term_send", json!({"keys": ["Enter"]}));
    client.call("term_wait", json!({})).has(SORTED);
}

#[test]
fn a_purge_reaches_a_kept_result() {
    let sandbox = project(&[("failing", "test_old - assert 'wintergreen' == 2\n")]);
    sandbox.write("failing", "");
    let ran = sandbox.cli(&["run", "--baseline", "pytest"]);
    assert!(ran.stderr.contains("it fails there, with `t.py: test_old: assert 'wintergreen'"), "{ran:?}");
    sandbox.cli_with_input(&["purge", "--yes"], "wintergreen").ok();
    assert_eq!(sandbox.stored_files_with("wintergreen"), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_stash_around_a_check_earns_one_hint_and_says_nothing_of_the_work() {
    let mut sandbox = project(&[("failing", "")]);
    sandbox.env.extend(["AUTHOR", "COMMITTER"].into_iter().flat_map(|who| {
        [(format!("GIT_{who}_NAME"), "a".into()), (format!("GIT_{who}_EMAIL"), "a@example.com".into())]
    }));
    sandbox.write("failing", OLD);
    let agent = Conversation::new(&sandbox, "claude-code", "one");
    agent.own_shell("pytest -q");
    agent.own_shell("git stash").told.lacks("--baseline");
    agent.own_shell("pytest -q").told.has("--baseline");
    agent.own_shell("git stash pop");
    sandbox.cli(&["resume"]).ok().has("test_old").lacks("Passed before").lacks("## Verified");
    agent.own_shell("git stash; pytest -q; git stash pop").told.lacks("--baseline");

    let client = sandbox.mcp(&[]);
    run(&client, "git stash && git stash pop && pytest -q").lacks("--baseline");
    run(&client, "git stash -q; pytest -q; git stash pop").has("--baseline");
    run(&client, "git stash -q; pytest -q; git stash pop").lacks("--baseline");
}

#[test]
fn a_base_run_has_the_ignored_files_or_its_shared_failures_are_unknown() {
    for (file, is_old, answer) in [
        ("data/rates.csv", true, ": 1 new (test_old)]"),
        ("data/rates.csv", false, "without the ignored data/rates.csv: it is newer"),
        ("build/rates.csv", true, "without the ignored build: it may be built"),
    ] {
        let script = format!("[ -f {file} ] && {{ echo '5 passed in 0.1s'; exit; }}");
        let sandbox = project(&[(".gitignore", "data/\nbuild/\n"), ("before.sh", &script)]);
        sandbox.write("before.sh", "");
        let data = sandbox.write(file, "1");
        if is_old {
            assert!(
                sandbox.program("touch").args(["-t", "200101010000"]).arg(data).status().unwrap().success()
            );
        }
        baseline(&sandbox.mcp(&[]), "pytest").has(answer).lacks("already failing");
    }
}

#[test]
fn the_receipt_and_the_briefing_say_what_was_already_failing() {
    let sandbox = project(&[(".gitignore", ".pytest_cache\n")]);
    sandbox.write("failing", BOTH);
    sandbox.write(".pytest_cache/state", "");
    sandbox.write("__pycache__/t.pyc", "");
    let client = sandbox.mcp(&[]);
    baseline(&client, "pytest").has(SORTED);
    sandbox.cli(&["receipt"]).exits(1).has("1 new (`test_new`), 1 already failing (`test_old`).");
    sandbox.cli(&["resume"]).ok().has(SORTED.trim_end_matches(']')).has("Files touched").lacks(".pyc");

    sandbox.write("failing", OLD);
    sandbox.write("before.sh", "echo 'FAILED u.py::test_old - assert 1 == 7'");
    baseline(&client, "pytest").has("1 new (test_old in u.py), 1 already failing (test_old in t.py)");
}
