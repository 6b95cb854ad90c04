//! An error that was mended once brings its fix with it.

use crate::agent::{Conversation, records, repository};
use crate::support::{Client, Reply, Sandbox, eventually, json};

const SEEN: &str = "this error was seen before";

#[track_caller]
fn run(client: &Client, command: &str) -> Reply {
    client.call("term_run", json!({"command": command}))
}

/// `bash serve.sh N` fails without `port.conf`, with a path, a line, a pid and a time that depend on N.
fn server() -> Sandbox {
    let sandbox = repository();
    let error =
        r#"0$1:1$1:07 [$$] /tmp/run-$1/main.c:$1$1: error: cannot bind the listening socket (${1}ms)"#;
    sandbox.write("serve.sh", format!("test -f port.conf || {{ echo \"{error}\"; exit 1; }}"));
    sandbox.commit("Serve");
    sandbox
}

#[test]
fn a_fix_comes_back_for_another_agent_with_other_paths_pids_and_times() {
    let sandbox = server();
    let claude = sandbox.mcp_as("claude-code", &[]);
    run(&claude, "bash serve.sh 1").is("exit=1").lacks(SEEN);
    for command in ["ls", "sed -n 1p README", "env PORT=80 sh -c 'echo $PORT >port.conf'"] {
        run(&claude, command).is("exit=0");
    }
    run(&claude, "bash serve.sh 1").is("exit=0").lacks(SEEN);
    claude.close();

    std::fs::remove_file(sandbox.project.join("port.conf")).unwrap();
    let codex = sandbox.mcp_as("codex", &[]);
    let again = run(&codex, "bash serve.sh 2").is("exit=1").has(SEEN).has("(observation:1");
    again.has("ran: env PORT=80").has("changed: port.conf").lacks("sed -n").lacks("flaky");
    codex.call("recall", json!({"id": "observation:1"})).has("cannot bind");
    run(&codex, "echo 'error: cannot open the database'; false").is("exit=1").lacks(SEEN);
    run(&codex, "false").is("exit=1").lacks(SEEN);

    let mut elsewhere = sandbox.command(&["mcp"]);
    elsewhere.current_dir(&sandbox.home);
    run(&Client::connect(elsewhere, "codex"), "bash ../project/serve.sh 3").is("exit=1").lacks(SEEN);
}

#[test]
fn a_command_is_flaky_only_once_it_has_twice_passed_with_nothing_between() {
    let sandbox = repository();
    let client = sandbox.mcp(&[]);
    let command = "test -f ~/up || { echo 'connection refused by the peer'; false; }";
    run(&client, command).is("exit=1");
    for (said, unsaid) in [("what changed is unknown", "flaky"), ("is flaky", "unknown")] {
        let switch = sandbox.write(sandbox.home.join("up"), "");
        run(&client, "git status");
        run(&client, command).is("exit=0");
        eventually("the tree is compared", || {
            records(&sandbox, "observation").iter().all(|seen| seen["is_tree_unchanged"] == true)
        });
        std::fs::remove_file(switch).unwrap();
        run(&client, command).has(said).lacks(unsaid).lacks("before it passed");
    }
}

#[test]
fn a_fix_seen_through_hooks_comes_back_in_a_terminal() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.bash("./migrate", 1, "schema is 3 versions behind");
    claude.bash("./upgrade --all", 0, "");
    claude.write("schema.sql", "");
    claude.bash("./migrate", 0, "ok");
    let result = run(&sandbox.mcp_as("codex", &[]), "echo schema is 12 versions behind; false");
    result.has(SEEN).has("ran: ./upgrade --all").has("changed: schema.sql");
}

#[test]
fn a_pass_in_another_folder_mends_nothing() {
    let sandbox = repository();
    sandbox.write("a/test.sh", "echo 'error: the total is wrong'; exit 1");
    sandbox.write("b/test.sh", "true");
    let client = sandbox.mcp(&[]);
    for (folder, exit) in [("cd a", "exit=1"), ("cd ../b", "exit=0")] {
        run(&client, folder);
        run(&client, "bash test.sh").is(exit);
    }
    client.call("resume", json!({})).has(", in a]: error: the total is wrong");
    assert!(records(&sandbox, "observation").iter().all(|seen| seen["signature"].is_null()));
}
