//! A real client meets its usage limit, and `termkeep continue` brings its work to another's model.

use crate::agent::Agent::{self, *};
use crate::model::Step;
use crate::project::{self, GOAL};
use crate::rig::Rig;
use crate::support::{Reply, json};

const OPEN: [&str; 2] = ["Round the total to cents", "Document the tax rule"];

/// Asserts that the first request of the next agent holds one briefing, and gives that request.
#[track_caller]
fn go_on(rig: &Rig, agent: Agent) -> Reply {
    let request = rig.go_on(agent, vec![Step::Say("I will go on.")]).remove(0).has(GOAL).has("Please go on");
    assert_eq!(request.text.matches("Recorded by termkeep in earlier work").count(), 1, "{}", request.text);
    request
}

#[test]
#[ignore = "needs the real clients"]
fn open_items_reach_the_next_model_once() {
    let mut rig = Rig::of(&[ClaudeCode, Codex], &[]);
    // Without this, the headless Claude Code keeps no to-do list.
    rig.sandbox.env.push(("CLAUDE_CODE_ENABLE_TODO_TOOLS".into(), "1".into()));
    let create = |subject| Step::Call("TaskCreate", json!({"subject": subject, "description": "Do it"}));
    let done = Step::Call("TaskUpdate", json!({"taskId": "1", "status": "completed"}));
    let steps = vec![create("Read the cart"), create(OPEN[0]), create(OPEN[1]), done, Step::Limit];
    rig.talk(ClaudeCode, GOAL, steps);

    let request = go_on(&rig, Codex).has("usage limit");
    for item in OPEN {
        assert_eq!(request.text.matches(item).count(), 1, "{item}:\n{}", request.text);
    }
    go_on(&rig, ClaudeCode).has(OPEN[0]);
}

#[test]
#[ignore = "needs the real clients"]
fn the_other_clients_take_the_prompt_and_it_is_never_the_goal() {
    for agent in [OpenCode1, OpenCode2, Gemini, Copilot] {
        let rig = Rig::of(&[agent], &[]);
        let asked = json!({"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": GOAL});
        rig.sandbox.cli_with_input(&["hook", "claude-code"], asked.to_string()).ok();
        go_on(&rig, agent);
        if agent != Copilot {
            rig.sandbox.cli(&["import", agent.name()]).ok();
        }
        let briefing = project::briefing(&rig.sandbox).has(GOAL).lacks("Please go on");
        assert_eq!(briefing.text.matches("- Asked").count(), 1, "{agent:?}:\n{}", briefing.text);
    }
}
