//! Checks in termkeep's own shells: their own statuses, and the whole outputs that a filter has cut.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Client, Reply, Sandbox, Value, fake_token, files_under, json};

/// Gives a sandbox whose sessions run `shell`, and whose `make` is that script.
fn with_make(shell: &str, script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let make = sandbox.write(sandbox.root.join("bin/make"), format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(make, fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.configure(&format!("[session]\nshell = '{shell}'"));
    sandbox.write(sandbox.home.join(".zshrc"), "");
    let path = format!("{}/bin:{}", sandbox.root.display(), std::env::var("PATH").unwrap());
    sandbox.with_env("PATH", &path)
}

fn run(client: &Client, command: &str) -> Reply {
    client.call("term_run", json!({"command": command}))
}

fn trace(reply: &Reply) -> String {
    reply.text.split_whitespace().find_map(|word| word.strip_prefix("trace=")).unwrap().into()
}

/// Lists the step and the status of each check that was observed in the session's last command.
fn last_observed(sandbox: &Sandbox) -> Vec<(u64, Value)> {
    let file = sandbox.stored_files().into_iter().find(|path| path.ends_with("commands.jsonl")).unwrap();
    let command: Value =
        serde_json::from_str(fs::read_to_string(file).unwrap().lines().last().unwrap()).unwrap();
    let observed = command["observed"].as_array().into_iter().flatten();
    observed.map(|check| (check["step"].as_u64().unwrap(), check["status"].clone())).collect()
}

fn outputs(sandbox: &Sandbox) -> usize {
    files_under(&sandbox.data().join("outputs"), |_| true).len()
}

fn statuses_and_outputs_are_kept(shell: &str) {
    let sandbox = with_make(shell, "echo \"early $1\"; seq 300; [ \"$1\" != test ] || exit 3");
    let client = sandbox.mcp(&[]);
    let ran = run(
        &client,
        "make test 2>&1 | tail -1; timeout 60 make lint >log; make install | tail -1; echo done",
    );
    let ran = ran.has("exit=0").has("300\n300\ndone");
    assert_eq!(last_observed(&sandbox), [(0, json!(3)), (2, json!(0))]);
    let read = client.call("term_read", json!({"trace": trace(&ran), "grep": "early"}));
    read.has("early test").has("early lint").lacks("early install");
    sandbox.cli(&["read", &trace(&ran), "--from", "2", "--to", "3"]).ok().has("2: 1\n3: 2");

    for dropped in ["make test >/dev/null 2>&1; echo done", "make test >/dev/null"] {
        client.call("term_read", json!({"trace": trace(&run(&client, dropped))})).has("early test");
    }

    run(&client, "type make").has("bin/make");
    run(&client, "make test >/dev/null; make() { echo own; }").has("exit=0");
    run(&client, "make test | cat").has("own").lacks("early");
    assert_eq!(last_observed(&sandbox), []);
}

#[test]
fn a_session_that_knows_a_secret_of_its_own_keeps_only_statuses() {
    let script =
        "echo violet-otter-91; find \"$1\" -path '*/results/*' -type f ! -name observed.json >&2; exit 3";
    let sandbox = with_make("bash", script);
    let client = sandbox.mcp(&[]);
    run(&client, "DB_PASSWORD=violet-otter-91");
    run(&client, &format!("make {} test | tail -0", sandbox.data().display())).lacks("/results/");
    assert_eq!((last_observed(&sandbox), outputs(&sandbox)), (vec![(0, json!(3))], 0));
}

#[test]
fn a_check_that_is_given_hidden_input_keeps_only_its_status() {
    let script = "stty -echo; printf 'Password: ' >/dev/tty; read word; stty echo; echo >/dev/tty; echo \"got $word\"; exit 3";
    let sandbox = with_make("bash", script);
    let client = sandbox.mcp(&[]);
    client.call("term_start", json!({"session": "one"}));
    client.call("term_run", json!({"session": "one", "command": "make test >/dev/null; echo over$?"}));
    client.call("term_send", json!({"session": "one", "text": "plum\n", "wait_for": "over3"})).has("over3");
    run(&client, "true");
    assert_eq!(outputs(&sandbox), 0);
}

#[test]
fn a_check_keeps_its_status_and_its_output_behind_a_filter() {
    statuses_and_outputs_are_kept("bash");
}

fn the_terminal_stays_the_checks(shell: &str) {
    let sandbox = with_make(shell, "printf 'Name? ' >&2; read name; echo \"hello $name\"");
    let client = sandbox.mcp(&[]);
    for line in ["make test | cat; echo after", "timeout 80 make test | cat; echo after"] {
        run(&client, line).has("Name?");
        let keys = json!({"text": "Ann", "keys": ["Enter"], "wait_for": "after"});
        client.call("term_send", keys).has("hello Ann");
        run(&client, line).has("Name?");
        assert_eq!(last_observed(&sandbox), [(0, json!(0))]);
        client.call("term_send", json!({"keys": ["ctrl-c"]})).has("exit=130");
    }
    run(&client, "echo $((6 * 7))").has("42");
}

#[test]
fn an_observed_check_takes_input_and_ctrl_c() {
    the_terminal_stays_the_checks("bash");
}

#[test]
#[ignore = "needs zsh"]
fn zsh_observes_as_bash_does() {
    statuses_and_outputs_are_kept("zsh");
    the_terminal_stays_the_checks("zsh");
}

#[test]
fn a_kept_output_is_masked_and_can_be_purged_and_forgotten() {
    let token = fake_token(7);
    let script = format!(
        "printf 'key %s\\033[1m%s\\n' {} {}; echo \"$DB_PASSWORD violet-otter\"; seq 9",
        &token[..9],
        &token[9..]
    );
    let sandbox = with_make("bash", &script).with_env("DB_PASSWORD", "hunter2hunter7");
    let id = trace(&run(&sandbox.mcp(&[]), "make test | tail -1"));
    sandbox.cli(&["read", &id]).ok().has("key [REDACTED]").has("[REDACTED] violet-otter");
    sandbox.cli_with_input(&["purge", "--yes"], "violet-otter").ok();
    for text in [&token[9..], "hunter2hunter7", "violet-otter"] {
        assert_eq!(sandbox.stored_files_with(text), Vec::<std::path::PathBuf>::new());
    }

    assert_eq!(outputs(&sandbox), 1);
    sandbox.cli(&["memory", "forget", &id]).ok();
    assert_eq!(outputs(&sandbox), 0);
}

#[test]
fn a_long_output_keeps_its_ends_and_old_outputs_go() {
    let sandbox = with_make("bash", "echo first; yes \"$(printf %0999d 7)\" | head -n 30000; echo last");
    let old = sandbox.write(sandbox.data().join("outputs/1000-4-abcdef01/log.txt"), "old\n");
    let id = trace(&run(&sandbox.mcp(&[]), "make test | wc -l").has("30002"));
    sandbox
        .cli(&["read", &id, "--grep", "^(first|last)"])
        .ok()
        .has("1: first")
        .has("30002: last")
        .has("are gone");
    let kept = files_under(&sandbox.data().join("outputs"), |_| true);
    assert!(kept.iter().map(|path| path.metadata().unwrap().len()).sum::<u64>() < 17 << 20);
    assert!(!old.exists());
}

#[test]
fn a_check_runs_as_it_is_where_observing_is_off_or_cannot_write() {
    let off = with_make("bash", "seq 5");
    off.configure("[hooks]\nobserve = false");
    let blocked = with_make("bash", "seq 5");
    blocked.write(blocked.data().join("observed"), "a file");
    for sandbox in [off, blocked] {
        run(&sandbox.mcp(&[]), "make test | tail -1").has("exit=0").has("\n5");
        assert_eq!(last_observed(&sandbox), []);
    }
}
