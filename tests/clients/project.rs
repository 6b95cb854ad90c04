//! The project of every conversation, which has one fault, and the story of its fix.

use crate::agent::Agent;
use crate::model::{NARRATION, SUBTASK, Step};
use crate::support::{Reply, Sandbox};

pub const GOAL: &str = "Make the cart total right";
pub const REPLY: &str = "It adds the tax now.";
pub const CHECK: &str = "python3 -B -m unittest";
/// Its exit code is 0 whatever the check says.
pub const PIPED_CHECK: &str = "python3 -B -m unittest 2>&1 | tail -n 20";
pub const FILE: &str = "cart.py";
pub const WRONG: &str = "    return price - tax";
pub const RIGHT: &str = "    return price + tax";
const TEST: &str = "import unittest\nfrom cart import total\n\n\nclass Cart(unittest.TestCase):\n    def test_total(self):\n        \
    self.assertEqual(total(20, 3), 23)\n";

pub fn new() -> Sandbox {
    let sandbox = Sandbox::new();
    write_total(&sandbox, WRONG);
    sandbox.write("test_cart.py", TEST);
    sandbox.commit("Start");
    sandbox
}

pub fn write_total(sandbox: &Sandbox, line: &str) {
    sandbox.write(FILE, format!("def total(price, tax):\n{line}\n"));
}

/// The check fails behind a pipe, an edit mends it, and it passes.
pub fn mending(agent: Agent, sandbox: &Sandbox) -> Vec<Step> {
    let edit = agent.edit(&sandbox.project.join(FILE), WRONG, RIGHT);
    [vec![agent.shell(PIPED_CHECK)], edit, vec![agent.shell(CHECK)]].concat()
}

/// The briefing, without what depends on the time or the order of storing.
pub fn briefing(sandbox: &Sandbox) -> Reply {
    let mut briefing = sandbox.cli(&["resume"]).ok().lacks(&format!("- {NARRATION}"));
    let varying =
        regex::Regex::new(r"(trace|observation|summary|episode):\d+|just now|\d+ ?\w+ ago").unwrap();
    briefing.text = varying.replace_all(&briefing.text, "…").into();
    briefing
}

/// Leaves out what only hooks can know: a check's own status behind a pipe, and the tree that it has passed on.
fn unobserved(briefing: &Reply) -> String {
    let unseen = "; what has changed since is unknown: termkeep did not see the working tree when it ran";
    let text = briefing.text.replace("## Passed before later changes", "## Verified").replace(unseen, "");
    text.replace("` exit 1 [", "` failed [")
}

/// Asserts that an import adds nothing to what hooks have captured, and that it gives the same briefing alone.
#[track_caller]
pub fn assert_import_agrees(agent: Agent, sandbox: &Sandbox) -> Reply {
    let hooked = briefing(sandbox);
    if agent != Agent::Copilot {
        sandbox.cli(&["import", agent.name()]).ok().is("imported=0 skipped=0 unknown=0");
        assert_eq!(briefing(sandbox).text, hooked.text, "after an import");
        std::fs::rename(sandbox.data(), sandbox.root.join("hooked")).unwrap();
        sandbox.cli(&["import", agent.name()]).ok();
        let imported = briefing(sandbox).lacks("## Verified");
        assert_eq!(unobserved(&imported), unobserved(&hooked), "by an import alone");
    }
    hooked
}

/// After [`mending`], a subagent's work and [`REPLY`].
#[track_caller]
pub fn assert_finished(agent: Agent, sandbox: &Sandbox) {
    let briefing =
        assert_import_agrees(agent, sandbox).has("- Asked: ").has(GOAL).lacks(SUBTASK).lacks(NARRATION);
    let briefing = briefing.has(&format!("## Verified\n- `{CHECK}` passed")).lacks("## Last failures");
    briefing.has(&format!("## Files touched\n- {FILE}\n")).has(&format!("## Last said\n- {REPLY}"));
    sandbox.cli(&["recall", "ls wc"]).ok().has("ls -1 | wc -l");
    sandbox.cli(&["recall", "test_total"]).ok().has("failed, then passed");
}
