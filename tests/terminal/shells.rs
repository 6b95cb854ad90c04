//! `term_run` in bash, zsh and fish.

use crate::support::{Sandbox, json};

#[test]
fn a_command_gives_its_output_and_exit_code() {
    let sandbox = Sandbox::new();
    sandbox.commit("First");
    let client = sandbox.mcp(&[]);
    let reply = client.call("term_run", json!({"command": "echo one; false"})).is("reason=done exit=1");
    assert_eq!(reply.body(), "one");
    assert_eq!(sandbox.cli(&["run", "echo two; exit 3"]).exits(3).text.lines().next(), Some("two"));
    assert!(!sandbox.stored_files_with("echo one").is_empty());
}
