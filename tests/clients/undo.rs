//! A reset in a real client's own shell: the model is told, and the work comes back.

use crate::agent::Agent::*;
use crate::model::Step;
use crate::project::{self, FILE, GOAL, REPLY, RIGHT};
use crate::rig::Rig;
use crate::support::json;

const TOLD: &str = "this discarded uncommitted work in cart.py";
const UNDO: &str = concat!(env!("CARGO_BIN_EXE_termkeep"), " undo");

#[test]
#[ignore = "needs the real clients"]
fn a_reset_is_told_and_undone() {
    // Codex's sandbox lets no command write to .git, so a reset runs only outside it.
    let unsandboxed = ["exec", "-s", "danger-full-access", GOAL];
    for agent in [ClaudeCode, Codex] {
        let rig = Rig::of(&[agent], &[]);
        project::write_total(&rig.sandbox, RIGHT);
        let steps = vec![agent.shell("git reset --hard"), agent.shell(UNDO), Step::Say(REPLY)];
        let heard = match agent {
            Codex => rig.talk_bare(agent, &unsandboxed, steps),
            _ => rig.talk(agent, GOAL, steps),
        };
        heard[1].clone().has(TOLD).has("undo undo:2");
        assert_eq!(heard[2].clone().has("restored: cart.py").text.matches(TOLD).count(), 1);
        assert!(rig.sandbox.read(FILE).contains(RIGHT));
    }
}

#[test]
#[ignore = "needs the real clients"]
fn codex_undoes_from_its_sandbox_through_term_run() {
    let rig = Rig::of(&[Codex], &["--allow", "all"]);
    project::write_total(&rig.sandbox, RIGHT);
    let undo = Codex.termkeep("term_run", json!({"command": UNDO}));
    let heard = rig.talk(Codex, GOAL, vec![Codex.shell("rm cart.py"), undo, Step::Say(REPLY)]);
    heard[1].clone().has(TOLD).has("term_run");
    assert!(rig.sandbox.read(FILE).contains(RIGHT));
}
