//! The right project, and the changes in its working tree.

use std::path::{Path, PathBuf};

use crate::support::{Reply, Run, Sandbox, json};
use crate::{repository, run, section};

#[track_caller]
fn cli_in(sandbox: &Sandbox, dir: &Path, args: &[&str]) -> Reply {
    Run::of(sandbox.command(args).current_dir(dir), b"").ok()
}

fn set_remote(sandbox: &Sandbox, dir: &Path, remote: &str) {
    sandbox.git_in(dir, &["config", "remote.origin.url", &format!("https://example.com/{remote}.git")]);
}

fn clone(sandbox: &Sandbox, name: &str, remote: &str) -> PathBuf {
    let dir = sandbox.root.join(name);
    sandbox.git(&["clone", "-q", ".", dir.to_str().unwrap()]);
    set_remote(sandbox, &dir, remote);
    dir
}

fn remember(sandbox: &Sandbox, dir: &Path, name: &str) {
    cli_in(sandbox, dir, &["remember", &format!("The walrus {name}")]);
}

fn walruses(sandbox: &Sandbox, dir: &Path) -> Reply {
    cli_in(sandbox, dir, &["recall", "walrus"])
}

fn with_verified_step(sandbox: &Sandbox) {
    sandbox.cli(&["task", "create", "--title", "Ship", "--steps", "It works :: true"]).ok();
    sandbox.cli(&["task", "verify"]).ok();
    sandbox.cli(&["task", "get"]).ok().lacks("changed since");
}

#[test]
fn a_command_belongs_to_the_repository_that_it_ran_in() {
    let sandbox = repository();
    let web = clone(&sandbox, "web", "acme/web");
    let client = sandbox.mcp(&[]);
    run(&client, "(cd ../web && sh -c 'echo error: no bundler here; false')");
    client.call("term_run", json!({"command": "sh -c 'echo error: no linker here; exit 2'", "cwd": web}));
    let line = json!({
        "tool_name": "Bash", "tool_input": {"command": "./deploy"}, "tool_output": "error: no key here", "exit_code": 1,
        "workspace_root": web,
    });
    let file = sandbox.write(sandbox.home.join("traces.jsonl"), line.to_string());
    sandbox.cli(&["import", "traces", file.to_str().unwrap()]).ok();
    cli_in(&sandbox, &web, &["resume"]).has("no bundler").has("no linker").has("no key");
    assert_eq!(section(&sandbox, "Last failures").text, "");
}

#[test]
fn clones_of_a_template_part_ways_and_keep_what_they_knew() {
    let sandbox = repository();
    let [shop, blog] = ["shop", "blog"].map(|name| clone(&sandbox, name, "kits/starter"));
    remember(&sandbox, &shop, "needs Node");
    walruses(&sandbox, &blog).is("hits=1");
    for (dir, name) in [(&shop, "shop"), (&blog, "blog")] {
        set_remote(&sandbox, dir, &format!("me/{name}"));
        remember(&sandbox, dir, &format!("keeps a {name}"));
    }
    walruses(&sandbox, &shop).is("hits=2").has("Node").lacks("a blog");
    walruses(&sandbox, &blog).is("hits=2").has("Node").lacks("a shop");
    walruses(&sandbox, &clone(&sandbox, "third", "kits/starter")).is("hits=0");
}

#[test]
fn a_renamed_remote_keeps_its_memory_and_a_mistyped_one_joins_nothing() {
    let sandbox = repository();
    let [app, twin] = ["app", "twin"].map(|name| clone(&sandbox, name, "acme/app"));
    let beta = clone(&sandbox, "beta", "acme/beta");
    remember(&sandbox, &twin, "of app");
    remember(&sandbox, &beta, "of beta");
    walruses(&sandbox, &app).is("hits=1");
    for remote in ["acme/beta", "acme/app", "acme/renamed"] {
        set_remote(&sandbox, &app, remote);
        walruses(&sandbox, &app).is("hits=1").has("of app");
        walruses(&sandbox, &beta).is("hits=1").has("of beta");
    }
    remember(&sandbox, &clone(&sandbox, "new", "acme/renamed"), "has moved");
    walruses(&sandbox, &twin).is("hits=2");
}

#[test]
fn projects_are_merged_and_split_by_hand() {
    let sandbox = repository();
    let [app, beta] = ["app", "beta"].map(|name| clone(&sandbox, name, &format!("acme/{name}")));
    remember(&sandbox, &app, "of app");
    remember(&sandbox, &beta, "came early");
    sandbox.git_in(&beta, &["commit", "-q", "--allow-empty", "-m", "Its own"]);
    remember(&sandbox, &beta, "of beta");
    cli_in(&sandbox, &beta, &["task", "create", "--title", "Ship beta"]);
    cli_in(&sandbox, &beta, &["run", "echo otter"]);
    cli_in(&sandbox, &app, &["project"]).has("example.com/acme/app").has("example.com/acme/beta");

    cli_in(&sandbox, &app, &["project", "merge", "../beta"]).lacks("acme/beta");
    walruses(&sandbox, &app).is("hits=3");
    cli_in(&sandbox, &beta, &["project", "split", "--memory", "2"]).has("acme/app").has("acme/beta");
    walruses(&sandbox, &app).is("hits=1").has("of app");
    walruses(&sandbox, &beta).is("hits=2");
    cli_in(&sandbox, &app, &["recall", "otter"]).is("hits=0");
    cli_in(&sandbox, &beta, &["recall", "otter"]).has("echo otter");
    cli_in(&sandbox, &beta, &["task", "list"]).has("Ship beta");
    cli_in(&sandbox, &app, &["task", "list"]).is("tasks=0");

    sandbox.cli(&["project", "split"]).failed().has("only checkout");
    sandbox.cli(&["project", "merge", "nowhere"]).failed().has("there is no project nowhere");
}

#[test]
fn an_edit_in_a_dirty_submodule_is_a_change() {
    let sandbox = repository();
    let lib = clone(&sandbox, "lib", "acme/lib");
    sandbox.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "-q",
        "add",
        lib.to_str().unwrap(),
        "lib",
    ]);
    sandbox.commit("Add lib");
    sandbox.write("lib/README", "good");
    with_verified_step(&sandbox);
    sandbox.write("lib/README", "bad");
    sandbox.cli(&["task", "get"]).ok().has("changed since: lib/README");
}

#[test]
fn an_edit_behind_thousands_of_untracked_files_is_a_change() {
    let sandbox = repository();
    let last = sandbox.write("zz.txt", "good");
    std::fs::File::open(last).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    for n in 0..5010 {
        sandbox.write(format!("cache/{n}"), "");
    }
    with_verified_step(&sandbox);
    sandbox.write("zz.txt", "bad");
    sandbox.cli(&["task", "get"]).ok().has("changed since: zz.txt").lacks("cache");
}

#[test]
fn an_empty_git_folder_is_no_repository() {
    let sandbox = repository();
    remember(&sandbox, &sandbox.project, "is here");
    let inner = sandbox.project.join("inner");
    std::fs::create_dir_all(inner.join(".git")).unwrap();
    walruses(&sandbox, &inner).is("hits=1");
}

#[test]
#[ignore = "needs git 2.45"]
fn a_reftable_repository_has_its_branch_and_its_changes() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q", "--ref-format=reftable", "--initial-branch=trunk"]);
    sandbox.write("README", "good");
    sandbox.commit("Start");
    with_verified_step(&sandbox);
    sandbox.write("README", "bad");
    sandbox.commit("Break it");
    sandbox.cli(&["resume"]).ok().has("On trunk").has("Break it").has("changed since: README");
}
