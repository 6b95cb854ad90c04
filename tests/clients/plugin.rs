//! The plugin, installed from this repository's marketplace by the real Claude Code.

use std::os::unix::fs::symlink;

use crate::agent::Agent::ClaudeCode;
use crate::model::Step;
use crate::observing;
use crate::project::{GOAL, REPLY};
use crate::rig::Rig;
use crate::support::{BINARY, Reply, Run, json};

const RUN: &str = "mcp__plugin_termkeep_termkeep__term_run";

fn with_plugin() -> Rig {
    let mut rig = Rig::new();
    let bin = rig.sandbox.root.join("bin");
    std::fs::create_dir(&bin).and_then(|()| symlink(BINARY, bin.join("termkeep"))).unwrap();
    rig.sandbox.env.push(("PATH".into(), format!("{}:{}", bin.display(), std::env::var("PATH").unwrap())));
    for args in [&["marketplace", "add", env!("CARGO_MANIFEST_DIR")][..], &["install", "termkeep@termkeep"]] {
        Run::of(rig.command(ClaudeCode).arg("plugin").args(args), b"").ok();
    }
    rig
}

fn lists(request: &Reply, name: &str) -> bool {
    request.result["tools"].as_array().unwrap().iter().any(|tool| tool["name"] == name)
}

#[test]
#[ignore = "needs the real clients"]
fn it_brings_the_server_the_hooks_and_the_skill() {
    let rig = with_plugin();
    let run = Step::Call(RUN, json!({"command": "echo in-a-terminal"}));
    let steps = vec![ClaudeCode.shell("echo in-its-shell"), run, Step::Say(REPLY)];
    let heard = rig.talk_with(ClaudeCode, &[GOAL, "--allowedTools", RUN], steps);
    heard[0].clone().has("termkeep:termkeep");
    heard[2].clone().has("exit=0 trace=trace:");
    for word in ["in-its-shell", "in-a-terminal"] {
        rig.sandbox.cli(&["recall", "echo", "--type", "trace"]).ok().is("hits=2").has(word);
    }
    rig.sandbox.cli(&["doctor"]).ok().has("registered by the plugin");
}

#[test]
#[ignore = "needs the real clients"]
fn it_observes_checks() {
    let rig = with_plugin();
    observing::write_check(&rig);
    let heard = rig.talk(ClaudeCode, GOAL, vec![ClaudeCode.shell(observing::LINE), Step::Say(REPLY)]);
    observing::assert_told(&rig, &heard[1]);
    rig.sandbox.cli(&["doctor"]).ok().has("claude-code: a trial check was observed");
}

#[test]
#[ignore = "needs the real clients"]
fn beside_setup_nothing_is_captured_told_or_offered_twice() {
    let rig = with_plugin();
    rig.sandbox.cli(&["setup", "claude-code", "--yes"]).ok();
    rig.sandbox.cli(&["remember", "The walrus is asleep", "--type", "blocker"]).ok();
    let heard = rig.talk(ClaudeCode, GOAL, vec![ClaudeCode.shell("echo in-its-shell"), Step::Say(REPLY)]);

    assert_eq!(heard[0].text.matches("The walrus is asleep").count(), 1);
    assert!(lists(&heard[0], "mcp__termkeep__term_run") && !lists(&heard[0], RUN));
    let history = rig.sandbox.json(&["history"]);
    assert_eq!(history["sessions"][0]["other_commands"], 1, "{history}");
    assert_eq!(history["sessions"][0]["events"].as_array().unwrap().len(), 2, "{history}");
}
