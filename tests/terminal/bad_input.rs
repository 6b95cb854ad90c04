//! A mistake gets an error that names its cause, and leaves nothing behind.

use crate::agent::Agent;
use crate::support::{Sandbox, json};

#[test]
fn a_start_that_cannot_work_leaves_no_session() {
    let agent = Agent::new();
    agent.sandbox.write("plain", "not a program");
    let script = agent.sandbox.write("script", "#!/no/such/interpreter\n");
    std::fs::set_permissions(script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    for (arguments, cause) in [
        (json!({"command": "no-such-program --flag"}), "program not found: \"no-such-program\""),
        (json!({"command": "./plain"}), "not an executable file"),
        (json!({"command": "./script"}), "interpreter"),
        (json!({"cwd": "nowhere"}), "nowhere is not a directory"),
        (json!({"cols": 0}), "must be positive"),
        (json!({"rows": -1}), "must be positive"),
        (json!({"cols": 1001}), "limit of 1000 x 500"),
        (json!({"rows": 1u64 << 40}), "limit of 1000 x 500"),
        (json!({"cols": "wide"}), "`cols`"),
        (json!({"env": {"A=B": "c"}}), "cannot be an environment variable"),
        (json!({"session": "a\nb"}), "control characters"),
        (json!({"comand": "ls"}), "unknown field `comand`"),
        (json!({"backend": "teletype"}), "unknown variant `teletype`"),
    ] {
        agent.refused("term_start", arguments).has(cause);
    }
    agent.call("term_list", json!({})).is("sessions=0");
    assert_eq!(std::fs::read_dir(agent.sandbox.data().join("sessions")).unwrap().count(), 0);
    assert!(agent.sandbox.live_ids().is_empty());
}

#[test]
fn a_bad_call_names_its_cause_and_spares_the_session() {
    let agent = Agent::new();
    agent.start("cat", "echo ready; exec cat", "ready");
    for (tool, arguments, cause) in [
        ("term_read", json!({"session": "dog"}), "Live sessions: cat"),
        ("term_read", json!({"session": "../../etc"}), "session not found"),
        ("term_read", json!({}), "say which session"),
        ("term_read", json!({"session": "cat", "grep": "("}), "bad regex"),
        ("term_read", json!({"session": "cat", "from": 99}), "past the end"),
        ("term_wait", json!({"session": "cat", "regex": "[a"}), "bad regex"),
        ("term_wait", json!({"session": "cat", "regex": "(a{999}){999}{999}"}), "size limit"),
        ("term_wait", json!({"session": "cat", "timeout_ms": -1}), "`timeout_ms`"),
        ("term_send", json!({"session": "cat"}), "nothing to send"),
        ("term_send", json!({"session": "cat", "text": "x".repeat((4 << 20) + 1)}), "limit of 4 MiB"),
        ("term_resize", json!({"session": "cat", "cols": 0}), "must be positive"),
        ("term_run", json!({"session": "cat", "command": "ls"}), "not bash, zsh or fish"),
        ("term_run", json!({"command": " "}), "command is required"),
        ("term_run", json!({"command": "ls", "cwd": "nowhere"}), "not a directory"),
        ("term_start", json!({"session": "cat"}), "already exists"),
    ] {
        agent.refused(tool, arguments).has(cause);
    }
    assert_eq!(agent.enter("cat", "one", "one").body(), "ready\none\none");
}

#[test]
fn a_broken_config_names_the_file_and_the_place() {
    let sandbox = Sandbox::new();
    for (config, cause) in [
        ("\n[redact", "line 2"),
        ("redact.patterns = ['(']", "bad redaction pattern"),
        ("storage.session_mb = 'x'", "line 1"),
    ] {
        sandbox.configure(config);
        sandbox.cli(&["run", "true"]).failed().has("config.toml").has(cause);
        sandbox.cli(&["mcp"]).failed().has(cause);
    }
    sandbox.configure("sesion.shell = 'zsh'");
    let run = sandbox.cli(&["list"]);
    assert!(run.code == Some(0) && run.stderr.contains("unknown key `sesion`"), "{run:?}");
}
