//! The command line, and a person at it. Their terminal is itself a session.

use crate::agent::{Agent, listed};
use crate::support::{BINARY, Sandbox, fake_token, json};

#[test]
fn run_passes_on_output_and_exit_code_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.cli(&["run", "echo one; (exit 3)"]).exits(3).text, "one\n");
    assert_eq!(sandbox.cli(&["run", "--", "printf", "%s|", "a b", "$c"]).ok().text, "a b|$c|\n");
    assert_eq!(sandbox.json(&["run", "echo two"])["output"], "two\n");
    assert!(sandbox.live_ids().is_empty());
    sandbox.cli(&["run", "--timeout-ms", "500", "sleep 999"]).exits(124);
}

#[test]
fn the_command_line_and_a_server_share_sessions() {
    let Agent { client, sandbox } = Agent::new();
    sandbox
        .cli(&["start", "--session", "cat", "--cols", "60", "--wait-for", "ready", "echo ready; cat; exit 5"])
        .ok();
    client.call("term_send", json!({"session": "cat", "text": "from the server\n", "wait_for": "server"}));
    client.close();
    sandbox
        .cli(&["send", "cat", "--text", "from here", "--key", "Enter", "--wait-for", "here"])
        .ok()
        .has("from the server");
    sandbox.cli(&["resize", "cat", "--rows", "9"]).ok().has("60x9");
    sandbox.cli(&["wait", "cat", "--text", "never", "--timeout-ms", "20"]).exits(124);
    sandbox.cli(&["list"]).ok().has("running");
    sandbox.cli(&["send", "--session", "cat", "--key", "ctrl-d"]).ok();
    sandbox.cli(&["wait", "cat", "--exit"]).exits(5);
    sandbox.cli(&["wait", "cat", "--text", "never"]).exits(1);
    sandbox.cli(&["read", "cat", "--grep", "ready"]).ok().has("1: ready");
    sandbox.cli(&["stop", "cat"]).ok().is("exit=5");
}

#[test]
fn a_stray_argument_is_never_typed() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["start", "--session", "cat", "--timeout-ms", "1", "cat"]).ok();
    sandbox.cli(&["send", "cat", "stray", "text"]).exits(2);
    sandbox.cli(&["send", "cat", "--session", "cat", "--text", "x"]).exits(2);
    assert_eq!(sandbox.cli(&["send", "cat", "--text", "a\n", "--wait-for", "a"]).ok().body(), "a\na");
}

#[test]
fn a_person_attaches_types_a_password_and_detaches() {
    let agent = Agent::new();
    agent.start(
        "job",
        "read -sp 'Password: ' word; echo; echo length ${#word} size $(stty size); cat",
        "Password",
    );
    let attach = format!("'{BINARY}' attach job; echo left $?; read; '{BINARY}' attach job; echo left $?");
    agent.call(
        "term_start",
        json!({"session": "person", "command": attach, "cols": 70, "rows": 20, "wait_for": "Password"}),
    );
    agent.enter("person", "plain words", "size").has("length 11 size 20 70");
    agent
        .call("term_send", json!({"session": "person", "keys": ["ctrl-]"], "wait_for": "left 0"}))
        .has("detached");
    agent.call("term_read", json!({"session": "job"})).is("state=running").has("screen 120x40");
    agent.enter("person", "", "length 11");
    agent
        .call("term_send", json!({"session": "person", "keys": ["ctrl-c"], "wait_for": "left"}))
        .has("left 130");
    agent.sandbox.cli(&["read", "job", "--view", "commands"]).ok().has("ending=stopped");
    assert!(agent.sandbox.stored_files_with("plain words").is_empty());
}

#[test]
fn a_watcher_sees_masked_output_and_types_nothing() {
    let agent = Agent::new();
    let token = fake_token(1);
    agent.start("job", "echo ready; cat", "ready");
    agent.start("person", &format!("'{BINARY}' attach --watch job"), "ready");
    agent.call("term_send", json!({"session": "person", "text": "ignored\n", "timeout_ms": 1}));
    agent.enter("job", &format!("{token} end"), "end");
    agent.call("term_wait", json!({"session": "person", "text": "end"}));
    agent.call("term_read", json!({"session": "person", "raw": true})).has("[REDACTED]").lacks(&token);
    agent.call("term_send", json!({"session": "person", "keys": ["ctrl-c"]}));
    agent.until_exit("person").is("exit=0");
    agent.log("job").lacks("ignored");
}

#[test]
fn attach_refuses_a_pipe_and_its_own_session() {
    let agent = Agent::new();
    agent
        .call("term_run", json!({"session": "me", "command": format!("'{BINARY}' attach me")}))
        .is("exit=1")
        .has("itself");
    agent.sandbox.cli(&["attach", "me"]).failed().has("needs a terminal");
}

#[test]
fn record_keeps_a_persons_shell_with_its_commands_and_history() {
    let agent = Agent::new();
    agent.sandbox.write(agent.sandbox.home.join(".bashrc"), "PS1='mine> '");
    agent.start("person", &format!("'{BINARY}' record --session demo"), "mine>");
    agent.enter("person", "echo $((6 * 7))", "42");
    agent.call("term_wait", json!({"session": "demo"}));
    agent.enter("person", "exit 4", "session ended");
    agent.until_exit("person").is("exit=4");
    agent
        .sandbox
        .cli(&["read", "demo", "--view", "commands"])
        .ok()
        .has("exit=0 lines=2-2")
        .has("$ echo $((6 * 7))");
    assert!(agent.sandbox.read(agent.sandbox.home.join(".bash_history")).contains("6 * 7"));
}

#[test]
fn record_passes_on_all_of_a_commands_output() {
    let sandbox = Sandbox::new();
    let expected: String = (1..=3000).map(|n| format!("{n}\r\n")).collect();
    assert_eq!(
        sandbox.cli(&["record", "--session", "job", "seq 3000; sleep 0.1; exit 3"]).exits(3).text,
        expected
    );
    assert_eq!(listed(&sandbox, "job")["exit"], 3);
    sandbox.cli_with_input(&["record", "--", "tr", "a-z", "A-Z"], "piped").ok().has("PIPED");
}
