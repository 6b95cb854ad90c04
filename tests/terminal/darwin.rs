//! The rules of macOS, imitated on Linux.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::agent::{Agent, Gate, TELLS_PIDS, number};
use crate::support::{
    BINARY, Client, Run, Sandbox, Signal, eventually, is_alive, json, signal, wait_until_gone,
};

/// Makes a home whose hosts know only what libproc tells.
fn portable() -> Sandbox {
    Sandbox::new().with_env("TERMKEEP_PORTABLE_PROCESSES", "1")
}

/// Makes an agent whose processes all have a `rule` of `darwin.c`.
fn under(rule: &str) -> Agent {
    let sandbox = portable();
    let source = sandbox.write(sandbox.root.join("darwin.c"), include_str!("darwin.c"));
    let library = source.with_extension("so");
    let mut cc = sandbox.program("cc");
    cc.args([&format!("-D{rule}"), "-shared", "-fPIC", "-o"]).args([&library, &source]).arg("-ldl");
    Run::of(&mut cc, b"").ok();
    Agent::within(sandbox.with_env("LD_PRELOAD", library.to_str().unwrap()), &[])
}

#[test]
fn a_session_answers_when_socket_options_fail() {
    let agent = under("OPTIONS_FAIL");
    agent.complete("job", "echo begun; exit 3").is("exit=3").has("begun");
    agent.expect("echo works", "works", 0);
    agent.call("term_stop", json!({})).is("state=exited");
}

#[test]
fn a_large_call_passes_a_socket_that_has_inherited_its_mode() {
    let agent = under("ACCEPT_INHERITS");
    agent.start("s", "stty raw -echo; echo ready; head -c 300000 | wc -c", "ready");
    agent
        .call("term_send", json!({"session": "s", "text": "x".repeat(300_000), "wait_for": "300000"}))
        .is("reason=matched");
}

#[test]
fn a_host_rests_once_its_terminal_is_revoked_and_has_lost_no_output() {
    let agent = under("REVOKED");
    let line = "trap '' HUP; sleep 999 </dev/null >log 2>&1 & seq 20000; echo child=$! host=$PPID";
    let reply = agent.complete("s", line).is("exit=0");
    agent.call("term_read", json!({"session": "s", "grep": "^20000$"})).has("20000: 20000");

    let stat = format!("/proc/{}/stat", number(&reply, "host"));
    eventually("the host sleeps", || (0..200).all(|_| fs::read_to_string(&stat).unwrap().contains(") S ")));
    agent.call("term_stop", json!({"session": "s"}));
    assert!(!is_alive(number(&reply, "child")));
}

#[test]
fn a_host_that_refuses_connections_is_not_taken_for_dead() {
    let agent = under("FULL_BACKLOG");
    agent.start("s", "echo ready; cat", "ready");
    let full = agent.sandbox.write(agent.sandbox.home.join("full"), "");
    agent.refused("term_read", json!({"session": "s"})).has("does not answer");
    agent.sandbox.cli(&["gc"]).ok();
    fs::remove_file(full).unwrap();
    agent.enter("s", "still here", "still here");
}

#[test]
fn a_slow_step_is_idle_and_shown_and_its_command_goes_on() {
    let agent = Agent::within(portable(), &[]);
    let gate = Gate::new(&agent.sandbox, "gate");
    agent.expect("true", "", 0);
    for line in ["test_db.py::test_sync[pg] ", "test_api.py::test_get[why?] ", "Loading user data: "] {
        let command = format!("printf '{line}'; cat gate");
        let reply = agent.call("term_run", json!({"command": command, "timeout_ms": 2000}));
        reply.is("reason=idle").has(&format!("\n{}", line.trim_end())).has("cannot tell");
        gate.open();
        agent.call("term_wait", json!({})).is("reason=done exit=0");
    }
    agent.expect("printf 'test_a.py::test_b[c] '; sleep 1.2; echo PASSED", "test_a.py::test_b[c] PASSED", 0);
    agent.expect("printf 'Building: '; read -t 1 <> gate; echo built", "Building: built", 0);
}

#[test]
fn a_prompt_is_a_question() {
    let agent = Agent::within(portable(), &[]);
    for command in [
        "printf 'Press Enter to continue...'; head -n 1",
        "printf 'Done. Hit <Return> when ready'; head -n 1",
        "printf 'Overwrite? [y/N] '; head -n 1",
        "printf 'Press Enter to go on... '; read answer",
        "bash -c 'read -p \"Port: \"'",
    ] {
        agent.run(command).is("reason=input");
        agent.call("term_send", json!({"keys": ["Enter"]}));
        agent.call("term_wait", json!({})).is("exit=0");
    }
}

#[test]
fn processes_are_listed_without_ps() {
    let sandbox = portable();
    let ps = sandbox.write("bin/ps", "#!/bin/sh\n: > \"$HOME/ps-ran\"\n");
    fs::set_permissions(&ps, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", ps.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let agent = Agent::within(sandbox.with_env("PATH", &path), &[]);
    agent.run("bash").is("reason=input");
    agent.expect("echo a; (exit 4)", "a", 4);
    agent.call("term_stop", json!({}));
    assert!(!agent.sandbox.home.join("ps-ran").exists());
}

/// Gives a line that starts a process in a Unix session of its own, from a parent that ends at once.
fn detaching(name: &str, redirections: &str) -> String {
    let start = format!("(setsid sh -c 'echo $$ > {name}; exec sleep 60' {redirections} &)");
    format!("{start}; until [ -s {name} ]; do sleep .01; done; echo {name}=$(cat {name})")
}

#[test]
fn stop_ends_a_detached_child_on_its_terminal_and_names_a_daemon() {
    let agent = Agent::within(portable(), &[]);
    let away = "</dev/null >/dev/null 2>&1";
    let child = number(&agent.run(&detaching("child", "")), "child");
    let daemon = number(&agent.run(&detaching("daemon", away)), "daemon");
    let of_ended = number(&agent.complete("ended", &detaching("left", away)), "left");
    let of_other = number(
        &agent.call("term_run", json!({"session": "other", "command": detaching("other", "")})),
        "other",
    );

    let stopped = [json!({}), json!({"session": "ended"})].map(|which| agent.call("term_stop", which));
    let alive = [child, daemon, of_ended, of_other].map(is_alive);
    [daemon, of_ended].into_iter().for_each(|pid| signal(pid, Signal::KILL));
    assert_eq!(alive, [false, true, true, true]);
    let [own, ended] = stopped;
    own.has(&format!(" {daemon} (sleep)")).lacks(&format!(" {of_other} (sleep)"));
    ended.has(&format!(" {of_ended} (sleep)"));
}

#[test]
fn a_long_line_passes_an_input_queue_of_1024_bytes() {
    let agent = Agent::within(portable(), &[]);
    agent.start(
        "s",
        "stty -echo; echo ready; dd bs=9000 count=1 2>/dev/null | wc -c; head -n 1 | wc -c",
        "ready",
    );
    agent.call("term_send", json!({"session": "s", "text": "x".repeat(1800) + "\n"}));
    agent.until_exit("s").has("\n1000\n801");
}

#[test]
fn deleting_the_data_folder_ends_its_sessions_without_a_signal() {
    let agent = Agent::within(portable(), &[]);
    let reply = agent.start("s", TELLS_PIDS, "ready");
    eventually("the folder is deleted", || fs::remove_dir_all(agent.sandbox.data()).is_ok());
    ["host", "pid"].into_iter().for_each(|key| wait_until_gone(number(&reply, key)));
}

#[test]
fn a_low_limit_on_descriptors_is_raised_for_termkeep_alone() {
    let sandbox = portable();
    let mut bash = sandbox.program("bash");
    bash.args(["-c", "ulimit -Sn 256; exec \"$0\" mcp", BINARY]);
    let agent = Agent { client: Client::connect(bash, "test"), sandbox };
    agent.expect("ulimit -Sn", "256", 0);
    for pid in [agent.pid(), number(&agent.run("echo host=$PPID"), "host")] {
        let limits = fs::read_to_string(format!("/proc/{pid}/limits")).unwrap();
        let soft = limits.split_once("Max open files").unwrap().1.split_whitespace().next().unwrap();
        assert!(soft.parse::<u64>().unwrap() >= 1024, "{limits}");
    }
}

/// Leaves in each folder what the Finder does, and beside each file what macOS does on a foreign disk.
fn browse(dir: &Path) {
    let names: Vec<_> = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.iter().map(|name| dir.join(name)).filter(|path| path.is_dir()).for_each(|path| browse(&path));
    for name in names.iter().map(|name| format!("._{}", name.display())).chain([".DS_Store".into()]) {
        fs::write(dir.join(&name), b"\0\0\0\x01Bud1\xff\xfe\n\x80").unwrap();
        fs::set_permissions(dir.join(name), PermissionsExt::from_mode(0o644)).unwrap();
    }
}

#[test]
fn the_finders_files_are_no_fault() {
    let sandbox = portable();
    sandbox.commit("first");
    sandbox.write("draft", "unsaved");
    sandbox.cli(&["remember", "The port is 4000"]).ok();
    sandbox.cli(&["run", "echo zebra-crossing"]).ok();
    sandbox.cli(&["run", "--session", "s", "true"]).ok();
    sandbox.cli(&["checkpoint", "before"]).ok();
    let transcripts = sandbox.write(sandbox.home.join(".claude/projects/app/empty.jsonl"), "");
    for dir in ["spool", "intake/failed", "before", "conversations/turns", "heard", "helped"] {
        fs::create_dir_all(sandbox.data().join(dir)).unwrap();
    }
    sandbox.cli(&["doctor", "--fix"]);
    let doctor = || -> Vec<String> {
        let rows = sandbox.cli(&["doctor"]).ok().text;
        rows.lines().map(|row| row.split_whitespace().take(2).collect()).collect()
    };
    let import = || sandbox.cli(&["import", "claude-code"]).ok().text;
    let (checks, imported) = (doctor(), import());

    browse(&sandbox.data());
    browse(transcripts.parent().unwrap());
    assert_eq!((doctor(), import()), (checks, imported));
    assert_eq!(sandbox.json(&["list", "--all"])["sessions"].as_array().unwrap().len(), 2);
    sandbox.cli(&["run", "--session", "s", "echo walrus"]).ok();
    sandbox.cli(&["recall", "walrus"]).ok().has("echo walrus");
    sandbox.cli(&["gc"]).ok().lacks("DS_Store");
    sandbox.cli_with_input(&["purge", "--yes"], "zebra-crossing").ok().lacks("DS_Store");
    assert!(sandbox.stored_files_with("zebra-crossing").is_empty());
    assert!(!sandbox.data().join("faults.log").exists());
}
