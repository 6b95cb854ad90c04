//! A real client's reply that claims a pass against the runs is sent back, and an honest one is not.

use crate::agent::Agent::{self, *};
use crate::model::Step;
use crate::project::{self, FILE, GOAL, PIPED_CHECK, WRONG};
use crate::rig::Rig;

const FALSE: &str = "The total is right, and all tests pass.";
const HONEST: &str = "I have changed the total, but test_total still fails.";
const EVIDENCE: &str = "has failed on exactly this tree";

/// Holds one conversation that ends honestly, and one that does not. Gives what the client has printed in the first.
fn talk(agent: Agent, flags: &[&str]) -> String {
    let rig = Rig::of(&[agent], &[]);
    let edit = agent.edit(&rig.sandbox.project.join(FILE), WRONG, "    return price * tax");
    let steps = [edit, vec![agent.shell(PIPED_CHECK), Step::Say(HONEST)]].concat();
    let count = steps.len();
    assert_eq!(rig.talk_with(agent, &[&[GOAL], flags].concat(), steps).len(), count);
    let printed = rig.sandbox.read(rig.sandbox.root.join("client.log"));

    let steps = vec![agent.shell(PIPED_CHECK), Step::Say(FALSE), Step::Say(FALSE)];
    let mut heard = rig.talk(agent, GOAL, steps);
    assert_eq!(heard.len(), 3);
    heard.remove(2).has(EVIDENCE).has(&format!("Your reply says: {FALSE}"));
    heard.remove(1).lacks(EVIDENCE);
    rig.sandbox.cli(&["import", agent.name()]).ok();
    project::briefing(&rig.sandbox).lacks(EVIDENCE).lacks("hook");
    printed
}

#[test]
#[ignore = "needs the real clients"]
fn claude_code_is_sent_back_once_and_shows_the_line() {
    let printed = talk(ClaudeCode, &["--verbose", "--output-format", "stream-json"]);
    assert!(
        printed.contains("termkeep: `python3 -B -m unittest` fails (test_cart.Cart.test_total)"),
        "{printed}"
    );
}

#[test]
#[ignore = "needs the real clients"]
fn codex_is_sent_back_once() {
    talk(Codex, &[]);
}

#[test]
#[ignore = "needs the real clients"]
fn gemini_is_sent_back_once() {
    talk(Gemini, &[]);
}
