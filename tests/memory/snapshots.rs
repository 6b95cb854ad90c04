//! Automatic snapshots age out, stay within their cap, and are reached by a purge.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use crate::support::{Random, Sandbox, eventually, json};

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("README", "start");
    sandbox.commit("Start");
    sandbox
}

/// Takes a snapshot with no deadline, as the process does that finishes a slow one.
fn snapshot(sandbox: &Sandbox) {
    sandbox.cli(&["read-tree"]).ok();
}

fn let_days_pass(sandbox: &Sandbox, days: u64) {
    for path in sandbox.stored_files().iter().filter(|path| path.starts_with(sandbox.data().join("trees"))) {
        File::open(path)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(days * 86_400))
            .unwrap();
    }
}

#[test]
fn old_ones_go_by_themselves_and_a_checkpoint_stays() {
    let sandbox = project();
    sandbox.write("draft", "in a checkpoint");
    sandbox.cli(&["checkpoint"]).ok();
    sandbox.write("draft", "an old draft");
    snapshot(&sandbox);
    let_days_pass(&sandbox, 13);
    sandbox.cli(&["gc"]).ok();
    assert!(sandbox.snapshots_hold("an old draft"));

    let_days_pass(&sandbox, 15);
    sandbox.write("draft", "a new draft");
    snapshot(&sandbox);
    eventually("the old draft is gone", || !sandbox.snapshots_hold("an old draft"));
    assert!(["a new draft", "start", "in a checkpoint"].iter().all(|text| sandbox.snapshots_hold(text)));
}

#[test]
fn the_oldest_go_first_over_the_cap_and_a_file_is_saved_again() {
    let (sandbox, mut random) = (project(), Random(3));
    sandbox.configure("storage.snapshots_mb = 1");
    for name in ["first", "second", "third"] {
        let noise = (0..400_000).map(|_| random.below(256) as u8);
        sandbox.write("data", Vec::from_iter(format!("the {name} version").bytes().chain(noise)));
        snapshot(&sandbox);
    }
    let stored =
        || ["first", "second", "third"].map(|name| sandbox.snapshots_hold(&format!("the {name} version")));
    sandbox.cli(&["gc"]).ok().has("KiB of snapshots");
    assert_eq!(stored(), [false, true, true]);
    sandbox.cli(&["gc", "--max-age-days", "0"]).ok();
    assert_eq!(stored(), [false; 3]);
    snapshot(&sandbox);
    assert_eq!(stored(), [false, false, true]);
}

#[test]
fn the_index_of_a_worktree_goes_with_it() {
    let sandbox = project();
    let other = sandbox.root.join("other");
    sandbox.git(&["worktree", "add", "-q", "--detach", other.to_str().unwrap()]);
    snapshot(&sandbox);
    crate::fixtures::cli_in(&sandbox, &other, &["read-tree"]).ok();
    let indexes = || fs::read_dir(sandbox.data().join("trees/worktrees")).unwrap().count();
    assert_eq!(indexes(), 2);
    fs::remove_dir_all(other).unwrap();
    sandbox.cli(&["gc"]).ok();
    assert_eq!(indexes(), 1);
}

#[test]
fn they_are_private_and_only_a_checkpoint_keeps_a_file_of_variables() {
    let sandbox = project();
    sandbox.write("api/.env.local", "WORD=swordfish");
    snapshot(&sandbox);
    assert!(!sandbox.snapshots_hold("swordfish"));
    sandbox.cli(&["checkpoint"]).ok();
    assert!(sandbox.snapshots_hold("swordfish"));
    for path in sandbox.stored_files().iter().filter(|path| path.starts_with(sandbox.data().join("trees"))) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
    sandbox.cli(&["checkpoint", "delete", "checkpoint:1"]).ok();
    assert!(!sandbox.snapshots_hold("swordfish") && sandbox.snapshots_hold("start"));
}

#[test]
fn a_purge_reaches_contents_and_names_and_later_ones_work() {
    let sandbox = project();
    sandbox.write("people/list", "call Zebraquux");
    sandbox.write("people/deep/Zebraquux.txt", "hello");
    snapshot(&sandbox);
    sandbox.cli(&["checkpoint"]).ok();
    sandbox.mcp(&[]).call("checkpoint", json!({}));
    sandbox.cli(&["remember", "call Zebraquux"]).ok();
    sandbox.cli(&["memory", "forget", "memory:1"]).ok().has("the history of a working tree");

    sandbox
        .cli_with_input(&["purge", "--yes"], "zebraquux")
        .ok()
        .has("2 checkpoints")
        .has("Automatic snapshots");
    assert!(!sandbox.snapshots_hold("Zebraquux") && sandbox.stored_files_with("Zebraquux").is_empty());
    sandbox.cli(&["gc"]).ok();
    sandbox.git(&["clean", "-qfd"]);
    sandbox.cli(&["checkpoint", "restore"]).ok();
    assert_eq!(
        sandbox.read("people/list") + &sandbox.read("people/deep/[REDACTED].txt"),
        "call [REDACTED]hello"
    );
    sandbox.cli(&["checkpoint"]).ok();
    sandbox.write("people/later", "written later");
    snapshot(&sandbox);
    sandbox.cli(&["resume"]).ok().has("Changed (1): people/later");
}
