//! Which directories share a memory.

use std::fs;
use std::path::{Path, PathBuf};

use crate::fixtures::cli_in;
use crate::support::{Reply, Sandbox};

/// Its first commit differs with the spelling of its path.
fn repository(sandbox: &Sandbox, path: &str) -> PathBuf {
    let dir = sandbox.root.join(path);
    fs::create_dir_all(dir.join("src")).unwrap();
    sandbox.git_in(&dir, &["init", "-q"]);
    sandbox.git_in(&dir, &["commit", "-q", "--allow-empty", "-m", path]);
    dir
}

fn ask(sandbox: &Sandbox, dir: &Path) -> Reply {
    cli_in(sandbox, dir, &["recall", "walrus"]).ok()
}

#[test]
fn subfolders_worktrees_links_and_moves_share_a_memory_and_namesakes_do_not() {
    let sandbox = Sandbox::new();
    let (app, namesake) = (repository(&sandbox, "a/app"), repository(&sandbox, "b/app"));
    let tree = sandbox.root.join("tree");
    let link = sandbox.root.join("link");
    let moved = sandbox.root.join("moved");
    cli_in(&sandbox, &app, &["remember", "The walrus parses dates"]).ok();
    sandbox.git_in(&app, &["worktree", "add", "-q", tree.to_str().unwrap()]);
    std::os::unix::fs::symlink(&app, &link).unwrap();
    for dir in [&app.join("src"), &tree, &link] {
        ask(&sandbox, dir).is("hits=1");
    }
    ask(&sandbox, &namesake).is("hits=0").has("b/app");
    cli_in(&sandbox, &namesake, &["recall", "walrus", "--all-projects"]).ok().is("hits=1").has("a/app");
    fs::rename(&app, &moved).unwrap();
    ask(&sandbox, &moved).is("hits=1");
    ask(&sandbox, &repository(&sandbox, "a/./app")).is("hits=0");
}

#[test]
fn checkouts_become_one_project_when_they_get_one_remote() {
    let sandbox = Sandbox::new();
    let first = repository(&sandbox, "first");
    let second = repository(&sandbox, "second");
    sandbox.git_in(&first, &["remote", "add", "origin", "https://example.com/team/app.git"]);
    cli_in(&sandbox, &first, &["remember", "The walrus parses dates"]).ok();
    cli_in(&sandbox, &second, &["remember", "A walrus needs ice"]).ok();
    sandbox.git_in(&second, &["remote", "add", "origin", "git@example.com:team/app"]);
    ask(&sandbox, &second).is("hits=2");
    ask(&sandbox, &first).is("hits=2");
}

#[test]
fn a_directory_keeps_its_memory_when_it_becomes_a_repository() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["remember", "The walrus parses dates"]).ok();
    ask(&sandbox, &sandbox.home).is("hits=0");
    sandbox.commit("first");
    ask(&sandbox, &sandbox.project).is("hits=1");
}

#[test]
fn editing_and_forgetting_leave_another_projects_twin_alone() {
    let sandbox = Sandbox::new();
    let one = repository(&sandbox, "one");
    let other = repository(&sandbox, "other");
    let [id, _] =
        [&one, &other].map(|dir| cli_in(&sandbox, dir, &["remember", "Use the walrus"]).ok().field("id"));
    cli_in(&sandbox, &one, &["memory", "edit", &id, "Use the otter"]).ok();
    ask(&sandbox, &one).is("hits=0");
    cli_in(&sandbox, &one, &["recall", "otter"]).ok().is("hits=1");
    cli_in(&sandbox, &other, &["recall", "otter"]).ok().is("hits=0");
    cli_in(&sandbox, &one, &["memory", "forget", &id]).ok();
    cli_in(&sandbox, &one, &["recall", "otter"]).ok().is("hits=0");
    ask(&sandbox, &other).is("hits=1");
}
