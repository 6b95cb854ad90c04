//! Saving work in progress, and bringing it back.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::fixtures::{contents, recall, remember};
use crate::support::{Sandbox, json};

const ODD: [&str; 5] = ["with space", "-dash", "quo\"te", "new\nline", "ünï/数.txt"];

fn committed() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ODD.into_iter().chain(["a.txt", "gone.txt", "old.txt"]) {
        sandbox.write(name, "one\n");
    }
    sandbox.write("image.bin", [0, 1, 255]);
    sandbox.commit("first");
    sandbox
}

fn discard(sandbox: &Sandbox) {
    sandbox.git(&["reset", "-q", "--hard"]);
    sandbox.git(&["clean", "-qfd"]);
}

/// The working tree and what git says of it.
fn work(sandbox: &Sandbox) -> impl PartialEq + std::fmt::Debug + use<> {
    let mut files = contents(&sandbox.project);
    files.retain(|path, _| !path.starts_with(sandbox.project.join(".git")));
    (files, sandbox.git(&["status", "--porcelain"]), sandbox.git(&["diff", "--cached", "--binary"]))
}

#[test]
fn every_kind_of_change_comes_back_and_taking_it_changes_no_byte() {
    let sandbox = committed();
    sandbox.git(&["checkout", "-q", "--detach"]);
    for setting in [["diff.noprefix", "true"], ["color.ui", "always"], ["apply.whitespace", "error"]] {
        sandbox.git(&[&["config"], &setting[..]].concat());
    }
    sandbox.write("a.txt", "staged \r\n");
    sandbox.write("added.txt", "added");
    sandbox.write("image.bin", [0, 2, 254]);
    sandbox.git(&["add", "--all"]);
    sandbox.git(&["mv", "old.txt", "new.txt"]);
    sandbox.write("a.txt", "staged \r\nand more");
    sandbox.write("image.bin", [0, 3, 253]);
    fs::remove_file(sandbox.project.join("gone.txt")).unwrap();
    for name in ODD {
        sandbox.write(name, "two\n");
        sandbox.write(format!("fresh/{name}"), [0, 159, 146]);
    }
    fs::set_permissions(sandbox.write("run.sh", "true"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("a.txt", sandbox.project.join("link")).unwrap();
    let saved = work(&sandbox);
    let before = contents(&sandbox.project);
    let client = sandbox.mcp(&[]);
    client.call("term_run", json!({"command": "false"}));
    remember(&client, "Halfway");
    recall(&client, "halfway");
    client.call("checkpoint", json!({"note": "halfway"}));
    client.call("resume", json!({}));
    assert!(contents(&sandbox.project) == before, "the repository changed");
    discard(&sandbox);
    sandbox.cli(&["checkpoint", "restore"]).ok();
    assert_eq!(work(&sandbox), saved);
    assert!(sandbox.project.join("link").is_symlink());
    assert_ne!(sandbox.project.join("run.sh").metadata().unwrap().permissions().mode() & 0o100, 0);
}

#[test]
fn work_before_the_first_commit_comes_back() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    sandbox.write("staged.txt", "one");
    sandbox.git(&["add", "."]);
    sandbox.write("staged.txt", "two");
    sandbox.write("loose.txt", "three");
    let saved = work(&sandbox);
    let before = contents(&sandbox.project);
    sandbox.cli(&["checkpoint"]).ok();
    assert!(contents(&sandbox.project) == before, "the repository changed");
    discard(&sandbox);
    sandbox.cli(&["checkpoint", "restore"]).ok();
    assert_eq!(work(&sandbox), saved);
}

#[test]
fn a_conflict_is_named_and_its_markers_come_back() {
    let sandbox = committed();
    for (checkout, text) in
        [(&["checkout", "-qb", "side"][..], "side\n"), (&["checkout", "-q", "main"], "main\n")]
    {
        sandbox.git(checkout);
        sandbox.write("a.txt", text);
        sandbox.commit(text);
    }
    let merge = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "merge", "side"];
    assert_eq!(sandbox.program("git").args(merge).output().unwrap().status.code(), Some(1));
    let marked = sandbox.read("a.txt");
    sandbox.cli(&["checkpoint"]).ok();
    assert_eq!(sandbox.json(&["checkpoint", "list"])[0]["conflicts"], json!(["a.txt"]));
    discard(&sandbox);
    sandbox.cli(&["checkpoint", "restore"]).ok();
    assert!(marked.contains("<<<<<<<") && sandbox.read("a.txt") == marked);
}

#[test]
fn restore_refuses_to_overwrite_and_then_changes_nothing() {
    let sandbox = committed();
    sandbox.cli(&["checkpoint", "restore"]).failed().has("no checkpoint");
    sandbox.write("a.txt", "saved\n");
    sandbox.write("dir/loose.txt", "saved\n");
    sandbox.write("added.txt", "saved\n");
    sandbox.git(&["add", "added.txt"]);
    sandbox.cli(&["checkpoint"]).ok();
    let refused = |why: &str| {
        let before = work(&sandbox);
        sandbox.cli(&["checkpoint", "restore"]).failed().has(why);
        assert_eq!(work(&sandbox), before);
    };
    for (file, why) in [
        ("old.txt", "old.txt"),
        ("dir/loose.txt", "loose.txt"),
        ("dir", "overwrite"),
        ("added.txt", "added.txt"),
    ] {
        discard(&sandbox);
        sandbox.write(file, "newer work\n");
        refused(why);
    }
    discard(&sandbox);
    sandbox.write("a.txt", "moved on\n");
    sandbox.commit("second");
    refused("check that out first");
}

#[test]
fn a_file_that_left_the_index_but_not_the_disk_comes_back() {
    let sandbox = committed();
    sandbox.git(&["rm", "-q", "--cached", "a.txt", "old.txt"]);
    sandbox.write("old.txt", "changed too\n");
    fs::remove_file(sandbox.project.join("gone.txt")).unwrap();
    sandbox.write("gone.txt/now a folder", "inside\n");
    let saved = work(&sandbox);
    sandbox.cli(&["checkpoint"]).ok();
    discard(&sandbox);
    sandbox.cli(&["checkpoint", "restore"]).ok();
    assert_eq!(work(&sandbox), saved);
}

#[test]
fn a_large_untracked_file_is_named_and_an_ignored_one_is_left_out() {
    let sandbox = committed();
    sandbox.configure("[storage]\nuntracked_file_mb = 1");
    sandbox.write("large.bin", vec![7; (1 << 20) + 1]);
    sandbox.write(".gitignore", ".env");
    sandbox.write(".env", "ignored contents");
    sandbox.cli(&["checkpoint"]).ok().has("large.bin");
    let checkpoint = &sandbox.json(&["checkpoint", "list"])[0];
    assert_eq!((&checkpoint["skipped"], &checkpoint["untracked"]), (&json!(["large.bin"]), &json!(1)));
    assert!(sandbox.stored_files_with("ignored contents").is_empty());
}
