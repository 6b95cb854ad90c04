//! A pass in a terminal holds for exactly the tree that it has tried.

use crate::support::{Client, Sandbox, eventually, json};
use crate::{program, repository, run, section};

/// Its `pytest` runs the file `../during` first, if there is one.
fn project() -> Sandbox {
    let sandbox = repository();
    program(&sandbox, "pytest", "[ -e ../during ] && . ../during; echo '5 passed in 0.1s'");
    program(&sandbox, "ruff", "echo 'All checks passed!'");
    sandbox.write("a.py", "x = 1\n");
    sandbox.write("Cargo.lock", "one\n");
    sandbox.commit("Add a");
    sandbox
}

fn during(sandbox: &Sandbox, script: &str) {
    sandbox.write(sandbox.project.join("../during"), script);
}

#[track_caller]
fn assert_verified(sandbox: &Sandbox) {
    sandbox
        .cli(&["resume"])
        .ok()
        .lacks("Passed before later changes")
        .has("## Verified")
        .has("`pytest` passed");
}

#[track_caller]
fn assert_stale(sandbox: &Sandbox, files: &str) {
    section(sandbox, "Verified").lacks("pytest");
    section(sandbox, "Passed before later changes")
        .has("`pytest` passed")
        .has(&format!("changed since: {files}"));
}

#[test]
fn each_kind_of_change_ends_a_pass_until_it_is_taken_back() {
    let sandbox = project();
    let client = sandbox.mcp(&[]);
    run(&client, "git update-index --skip-worktree README");
    run(&client, "pytest");
    for (change, files, back) in [
        ("mv a.py b.py", "a.py, b.py", "mv b.py a.py"),
        ("rm a.py", "a.py", "git checkout a.py"),
        ("chmod +x a.py", "a.py", "chmod -x a.py"),
        ("echo other > README", "README", "echo app > README"),
        ("touch -t 200101010000 new.txt", "new.txt", "rm new.txt"),
    ] {
        run(&client, change);
        assert_stale(&sandbox, files);
        run(&client, back);
        assert_verified(&sandbox);
    }
}

#[test]
fn a_commit_changes_nothing_and_git_is_not_needed() {
    let sandbox = project();
    sandbox.write("b.py", "");
    sandbox.cli(&["run", "pytest"]).ok();
    sandbox.commit("Add b");
    assert_verified(&sandbox);

    let outside = project();
    std::fs::remove_dir_all(outside.project.join(".git")).unwrap();
    during(&outside, "date > out.txt");
    outside.cli(&["run", "pytest"]).ok();
    assert_verified(&outside);
    outside.write("a.py", "x = 2\n");
    assert_stale(&outside, "a.py");
}

#[test]
fn what_a_check_writes_makes_no_check_stale_unless_another_changes_it() {
    let sandbox = project();
    let products =
        "__pycache__/a.pyc coverage/sorter.js junit.xml out.txt target/debug/gen.rs Cargo.lock t/a.snap";
    during(&sandbox, &format!("for file in {products}; do mkdir -p $(dirname $file); echo $$ > $file; done"));
    let client = sandbox.mcp(&[]);
    for line in ["ruff check", "pytest", "pytest | tee run.txt"] {
        run(&client, line);
    }
    assert_verified(&sandbox);
    section(&sandbox, "Verified").has("`ruff check` passed");
    run(&client, "rm -r coverage out.txt");
    assert_verified(&sandbox);
    sandbox.write("Cargo.lock", "updated\n");
    assert_stale(&sandbox, "Cargo.lock");
}

#[test]
fn a_source_file_that_changes_during_a_check_ends_its_pass() {
    for file in ["a.py", "README", "new.py"] {
        let sandbox = project();
        during(&sandbox, &format!("sleep 0.05; echo broken > {file}"));
        run(&sandbox.mcp(&[]), "pytest").is("verdict=passed");
        assert_stale(&sandbox, file);
        sandbox.git(&["stash", "-uq"]);
        assert_stale(&sandbox, file);
    }
}

#[test]
fn a_line_that_edits_is_verified_for_the_tree_that_its_check_saw() {
    let sandbox = project();
    let client = sandbox.mcp(&[]);
    run(&client, "perl -pi -e s/1/2/ a.py && pytest");
    assert_verified(&sandbox);
    run(&client, "pytest && perl -pi -e s/2/3/ a.py");
    assert_stale(&sandbox, "a.py");
    run(&client, "cp a.py ../a.py; perl -pi -e s/3/4/ a.py; pytest; mv ../a.py a.py");
    assert_stale(&sandbox, "a.py");
}

#[test]
fn a_check_that_nobody_waits_for_has_its_trees() {
    let starts: [fn(&Client); 4] = [
        |client| drop(client.call("term_run", json!({"command": "pytest", "timeout_ms": 1}))),
        |client| drop(client.call("term_start", json!({"command": "pytest"}))),
        |client| drop(client.call("term_send", json!({"text": "pytest\r"}))),
        |client| {
            client.call("term_send", json!({"text": "pyt"}));
            client.call("term_send", json!({"text": "est\r"}));
        },
    ];
    for (start, is_edited) in starts.into_iter().flat_map(|start| [(start, false), (start, true)]) {
        let sandbox = project();
        during(&sandbox, "until [ -e ../go ]; do sleep 0.02; done; date > out.txt");
        let client = sandbox.mcp(&[]);
        run(&client, "true");
        start(&client);
        sandbox.write(sandbox.project.join("../go"), "");
        eventually("the check has ended", || {
            sandbox
                .stored_files_with(r#""text":"pytest""#)
                .iter()
                .any(|file| file.ends_with("commands.jsonl"))
        });
        if is_edited {
            sandbox.write("a.py", "x = 2\n");
            assert_stale(&sandbox, "a.py");
        } else {
            assert_verified(&sandbox);
        }
    }
}

#[test]
fn a_command_that_looks_or_just_works_takes_no_snapshot() {
    let sandbox = project();
    let client = sandbox.mcp(&[]);
    for line in ["true", "cat a.py", "grep -r nothing .", "git status", "sh -c 'echo fine'"] {
        run(&client, line);
    }
    assert!(!sandbox.data().join("trees").exists());
}

#[test]
fn a_fix_shows_the_lines_of_any_file_but_a_lock_file() {
    let sandbox = project();
    program(&sandbox, "tick", "grep -q 0 clock.py || { echo 'ValueError: the offset is negative'; exit 1; }");
    sandbox.write("clock.py", "offset = -1\n");
    let client = sandbox.mcp(&[]);
    run(&client, "tick").is("exit=1");
    run(&client, "perl -pi -e s/-1/0/ clock.py; echo two > Cargo.lock");
    run(&client, "tick").is("exit=0");
    sandbox.write("clock.py", "offset = -1\n");
    run(&client, "tick").has("clock.py:1 - offset = -1").has("clock.py:1 + offset = 0").lacks("Cargo.lock:1");
}

#[test]
fn an_untracked_file_that_no_check_has_created_is_source() {
    for file in ["src/coverage/rate.py", "dist/a.js", "src/page.j2", "report.html", "tests/prices.csv"] {
        let sandbox = project();
        sandbox.write(file, "one\n");
        during(&sandbox, &format!("sleep 0.05; echo two > {file}"));
        run(&sandbox.mcp(&[]), "pytest").is("verdict=passed");
        assert_stale(&sandbox, file);
    }
    let sandbox = project();
    sandbox.write("src/build/old.py", "");
    during(&sandbox, "sleep 0.05; echo two > src/build/new.py");
    run(&sandbox.mcp(&[]), "pytest");
    assert_stale(&sandbox, "src/build/new.py");
}
