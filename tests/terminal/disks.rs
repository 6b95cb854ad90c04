//! A disk that is really full, and one that is really read-only. Each is mounted in a namespace of the server's own.

use std::fs;

use crate::agent::Agent;
use crate::support::{BINARY, Client, Sandbox, json};

/// A server whose data folder, which is `$1` to `mount`, has been mounted over.
fn mounted(sandbox: Sandbox, mount: &str) -> Agent {
    fs::create_dir_all(sandbox.data()).unwrap();
    let mut unshare = sandbox.program("unshare");
    unshare.args(["--map-root-user", "--mount", "bash", "-ec", &format!("{mount}; exec \"$0\" mcp"), BINARY]);
    unshare.arg(sandbox.data());
    Agent { client: Client::connect(unshare, "test"), sandbox }
}

#[test]
#[ignore = "needs unshare, and user namespaces that may mount"]
fn on_a_full_disk_sessions_go_on_and_nothing_acknowledged_is_lost() {
    let agent = mounted(Sandbox::new(), r#"mount -t tmpfs -o size=4m,mode=700 none "$1""#);
    agent.call("remember", json!({"text": "Written while there was room"}));
    agent.run("cat /dev/zero > ~/.termkeep/filler").is("exit=1").has("No space left");

    agent.run("seq 100000").is("reason=done exit=0").has("\n100000\n").has("recording stopped");
    agent.refused("term_start", json!({"session": "new", "command": "cat"})).has("No space left on device");
    agent.refused("remember", json!({"text": "filler ".repeat(9000)})).has("the disk may be full");
    agent.call("recall", json!({"query": "room", "type": "memory"})).is("hits=1");
    let hook = r#"echo '{"hook_event_name": "SessionStart"}' | "#;
    agent.run(&format!("{hook} {BINARY} hook claude-code")).is("exit=0").has("Written while");

    agent.run("rm ~/.termkeep/filler").is("exit=0");
    agent.call("remember", json!({"text": "Written once there was room again"}));
    agent.call("recall", json!({"query": "room", "type": "memory"})).is("hits=2");
    agent.call("term_run", json!({"session": "new", "command": "echo fresh"})).has("trace=").lacks("stopped");
    assert_eq!(agent.call("termyte.health", json!({})).json()["database"], "ok");
}

#[test]
#[ignore = "needs unshare, and user namespaces that may mount"]
fn on_a_read_only_disk_recordings_can_be_read_and_a_write_says_why_it_fails() {
    let Agent { client, sandbox } = Agent::new();
    client.call("term_run", json!({"session": "old", "command": "echo $((6*7))"}));
    client.call("remember", json!({"text": "Written earlier"}));
    client.close();
    sandbox.cli(&["recall", "earlier"]).ok();
    let agent = mounted(sandbox, r#"mount --bind "$1" "$1"; mount -o remount,bind,ro "$1""#);
    agent.log("old").has("42");
    agent.call("term_screenshot", json!({"session": "old"}));
    agent.refused("term_run", json!({"command": "true"})).has("Read-only file system").has("TERMKEEP_HOME");
    agent.refused("remember", json!({"text": "More"})).has("termkeep.db").has("cannot be opened for writing");
}
