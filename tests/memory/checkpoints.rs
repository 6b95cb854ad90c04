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

fn restores(sandbox: &Sandbox, meanwhile: impl FnOnce()) {
    let saved = work(sandbox);
    let before = contents(&sandbox.project);
    sandbox.cli(&["checkpoint"]).ok().lacks("not saved");
    assert!(contents(&sandbox.project) == before, "the repository changed");
    discard(sandbox);
    meanwhile();
    sandbox.git(&["reflog", "expire", "--expire=now", "--all"]);
    sandbox.git(&["gc", "-q", "--prune=now"]);
    sandbox.cli(&["gc", "--max-age-days", "0"]).ok();
    sandbox.cli(&["checkpoint", "restore"]).ok();
    assert_eq!(work(sandbox), saved);
}

#[test]
fn a_file_comes_back_with_its_own_bytes_whatever_git_makes_of_it() {
    for format in ["sha1", "sha256"] {
        let sandbox = Sandbox::new();
        sandbox.git(&["init", "-q", "--object-format", format]);
        sandbox.git(&["config", "filter.strip.clean", "sed /^OUT/d"]);
        sandbox.write(".gitattributes", "*.nb filter=strip\n*.bat text eol=crlf\n");
        sandbox.write("run.nb", "IN 1\n");
        sandbox.write("run.bat", "one\r\n");
        sandbox.commit("first");
        sandbox.write("run.nb", "IN 1\nOUT 42\nIN staged\n");
        sandbox.git(&["add", "run.nb"]);
        sandbox.write("run.nb", "IN 1\nOUT 42\nIN 2\nOUT 7\n");
        sandbox.write("run.bat", "one\r\ntwo\n");
        sandbox.write(".env", "PORT=1");
        restores(&sandbox, || {});
        sandbox.cli(&["checkpoint", "show"]).ok().has("+IN staged").has("+OUT 7").lacks("PORT");
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn a_file_of_git_lfs_comes_back_even_without_its_store() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["lfs", "install", "--local"]);
    sandbox.git(&["lfs", "track", "*.bin"]);
    sandbox.write("model.bin", [0, 1].repeat(1000));
    sandbox.write("other.bin", [0, 9].repeat(1000));
    sandbox.commit("first");
    sandbox.write("model.bin", [0, 2].repeat(2000));
    sandbox.git(&["add", "."]);
    sandbox.write("model.bin", [0, 3].repeat(3000));
    let saved = work(&sandbox);
    sandbox.cli(&["checkpoint"]).ok().is("changed=1");
    discard(&sandbox);
    fs::remove_dir_all(sandbox.project.join(".git/lfs")).unwrap();
    sandbox.cli(&["checkpoint", "restore"]).ok();
    assert_eq!(work(&sandbox), saved);
}

#[test]
fn a_submodules_work_comes_back_with_what_was_staged_there() {
    let (sandbox, engine) = (committed(), committed());
    let source = engine.project.to_str().unwrap();
    sandbox.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", source, "engine"]);
    sandbox.commit("engine");
    sandbox.write("engine/a.txt", "staged\n");
    sandbox.git(&["-C", "engine", "add", "."]);
    sandbox.write("engine/a.txt", "a day of work\n");
    sandbox.write("engine/new.txt", "more\n");
    restores(&sandbox, || drop(sandbox.git(&["-C", "engine", "reset", "-q", "--hard"])));
    assert_eq!(sandbox.git(&["-C", "engine", "show", ":a.txt"]), "staged");
    sandbox.cli(&["checkpoint", "restore"]).failed().has("overwrite work in a.txt");
}

#[test]
fn a_file_that_git_overlooks_is_saved_and_never_overwritten() {
    for flag in ["--skip-worktree", "--assume-unchanged"] {
        let sandbox = committed();
        sandbox.git(&["update-index", flag, "a.txt", "old.txt"]);
        sandbox.write("a.txt", "saved\n");
        sandbox.cli(&["checkpoint"]).ok().is("changed=1");
        sandbox.write("a.txt", "newer work\n");
        sandbox.cli(&["checkpoint", "restore"]).failed().has("overwrite a.txt");
        sandbox.write("a.txt", "one\n");
        sandbox.cli(&["checkpoint", "restore"]).ok();
        assert_eq!(sandbox.read("a.txt"), "saved\n");
    }
}

#[test]
fn changes_fit_a_later_commit_in_another_worktree() {
    let sandbox = committed();
    sandbox.write("a.txt", "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
    sandbox.commit("second");
    sandbox.write("a.txt", "1\n2\n3\n4\n5\n6\n7\n8\n9\nstaged\n");
    sandbox.git(&["add", "."]);
    sandbox.write("a.txt", "1\n2\n3\n4\n5\n6\n8\n9\nstaged\n");
    sandbox.cli(&["checkpoint"]).ok();
    discard(&sandbox);
    sandbox.write("a.txt", "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n");
    sandbox.commit("third");
    let other = sandbox.root.join("other");
    sandbox.git(&["worktree", "add", "-q", "--detach", other.to_str().unwrap()]);
    crate::fixtures::cli_in(&sandbox, &other, &["checkpoint", "restore"]).ok();
    assert_eq!(fs::read_to_string(other.join("a.txt")).unwrap(), "0\n1\n2\n3\n4\n5\n6\n8\n9\nstaged\n");
    assert_eq!(sandbox.git_in(&other, &["show", ":a.txt"]), "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\nstaged");
}

#[test]
fn work_comes_back_whole_once_its_commit_is_gone() {
    let sandbox = committed();
    sandbox.write("a.txt", "dropped\n");
    sandbox.commit("second");
    sandbox.write("a.txt", "dropped\nand more\n");
    sandbox.cli(&["checkpoint"]).ok();
    sandbox.git(&["reset", "-q", "--hard", "HEAD~"]);
    sandbox.git(&["reflog", "expire", "--expire=now", "--all"]);
    sandbox.git(&["gc", "-q", "--prune=now"]);
    sandbox.cli(&["checkpoint", "show"]).ok().has(" dropped\n+and more");
    sandbox.cli(&["checkpoint", "restore"]).ok().has("commit is gone").has("a.txt");
    assert_eq!(sandbox.read("a.txt"), "dropped\nand more\n");
}

#[test]
fn a_restore_that_cannot_stage_changes_nothing() {
    let sandbox = committed();
    sandbox.write("a.txt", "staged\n");
    sandbox.git(&["add", "."]);
    sandbox.write("loose.txt", "saved\n");
    sandbox.cli(&["checkpoint"]).ok();
    discard(&sandbox);
    let (before, lock) = (work(&sandbox), sandbox.write(".git/index.lock", ""));
    sandbox.cli(&["checkpoint", "restore"]).failed().has("nothing was changed").has("another git command");
    assert!(lock.exists() && work(&sandbox) == before);
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf_8_comes_back() {
    use std::os::unix::ffi::OsStrExt;
    let sandbox = committed();
    let file = sandbox.project.join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    fs::write(&file, "staged").unwrap();
    sandbox.git(&["add", "."]);
    fs::write(&file, "saved").unwrap();
    restores(&sandbox, || {});
}

#[test]
fn a_handoff_keeps_its_note_when_git_refuses_and_a_title_makes_none() {
    let sandbox = committed();
    sandbox.write(".git/index", "damaged");
    sandbox.cli(&["checkpoint"]).failed().has("could not be saved");
    sandbox.cli(&["handoff", "--note", "Start with the header"]).ok().has("were not saved");
    sandbox.cli(&["checkpoint", "restore"]).failed().has("holds no files");
    fs::remove_file(sandbox.project.join(".git/index")).unwrap();
    sandbox.cli(&["checkpoint", "handoff"]).ok();
    sandbox.cli(&["resume"]).ok().has("## Handoff note").has("Start with the header");
}
