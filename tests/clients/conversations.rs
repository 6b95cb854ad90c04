//! What must hold with every client.

use crate::agent::Agent::{self, *};
use crate::model::Step;
use crate::project::{self, CHECK, GOAL, REPLY, RIGHT, WRONG};
use crate::recording;
use crate::rig::Rig;
use crate::support::json;

const SEEN: &str = "this error was seen before";

/// The next agent of each is another program.
macro_rules! with_each_client {
    ($($name:ident: $agent:ident then $next:ident,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            #[ignore = "needs the real clients"]
            fn hands_its_work_and_its_fix_on() {
                hand_on($agent, $next);
            }

            #[test]
            #[ignore = "needs the real clients"]
            fn gives_one_briefing_by_hooks_and_by_import() {
                finish($agent);
            }

            #[test]
            #[ignore = "needs the real clients"]
            fn calls_what_is_approved() {
                approve_memory($agent);
            }

            #[test]
            fn is_understood_from_a_recording() {
                let sandbox = recording::replay($agent);
                project::assert_finished($agent, &sandbox);
            }
        }
    )*};
}

with_each_client! {
    claude_code: ClaudeCode then Codex,
    codex: Codex then OpenCode1,
    opencode_1: OpenCode1 then Gemini,
    gemini: Gemini then OpenCode2,
    opencode_2: OpenCode2 then Copilot,
    copilot: Copilot then ClaudeCode,
}

fn hand_on(first: Agent, second: Agent) {
    let rig = Rig::of(&[first, second], &[]);
    let sandbox = &rig.sandbox;
    let heard = rig.talk(first, GOAL, [project::mending(first, sandbox), vec![Step::Limit]].concat());
    heard[0].clone().lacks("exit code hides");
    heard[1].clone().has(&format!("verdict=failed\n[`{CHECK}` has failed")).lacks(SEEN);

    project::write_total(sandbox, WRONG);
    let steps = vec![second.shell(CHECK), second.shell(CHECK), second.shell("ls"), Step::Say("It is back.")];
    let heard = rig.talk(second, "Go on", steps);
    let start = heard[0].clone().has("Asked and not answered: ").has(GOAL).lacks("## Verified").lacks(SEEN);
    start.clone().has("## Passed before later changes").has("## Last said\n- In an unfinished turn: ");
    // Gemini CLI tells neither a hook nor its transcript.
    assert_eq!(
        start.text.contains("usage limit") && start.text.contains("- Cut off: "),
        first != Gemini,
        "{}",
        start.text
    );

    heard[1].clone().has(SEEN).has("changed: cart.py").has(RIGHT.trim());
    assert_eq!(heard[3].text.matches("From termkeep, on the command above").count(), 1);
    let helped = sandbox.cli(&["history", "--helped", "--since", "1d"]).ok().text;
    assert_eq!(["hidden failure told", "fix returned"].map(|kind| helped.matches(kind).count()), [1, 1]);
}

fn finish(agent: Agent) {
    let rig = Rig::of(&[agent], &["--allow", "all"]);
    let recorder = recording::Recorder::start(agent, &rig);
    let mut steps = project::mending(agent, &rig.sandbox);
    steps.push(agent.termkeep("term_run", json!({"command": "echo $((6 * 7))th"})));
    steps.extend(agent.delegate("count the files"));
    steps.push(Step::Say(REPLY));
    rig.model.load_subagent(vec![agent.shell("ls -1 | wc -l"), agent.report("There are two.")]);

    rig.talk(agent, GOAL, steps).pop().unwrap().has("42th").has("There are two.");
    recorder.inspect(|recorder| recorder.save(&rig.sandbox));
    project::assert_finished(agent, &rig.sandbox);
}

fn approve_memory(agent: Agent) {
    let rig = Rig::of(&[agent], &["--allow", "memory"]);
    let mut steps = vec![agent.termkeep("remember", json!({"text": "Tax is added after shipping"}))];
    // OpenCode asks nothing unless its user has told it to.
    let asks = !matches!(agent, OpenCode1 | OpenCode2);
    steps.push(agent.termkeep("term_run", json!({"command": "touch ran"})));
    steps.push(Step::Say("Noted."));
    rig.talk(agent, "Note the rule", steps)[1].clone().has("id=memory:1");
    assert_eq!(rig.sandbox.project.join("ran").exists(), !asks);
    rig.sandbox.cli(&["doctor"]).ok().has(if asks {
        "approved: the memory tools"
    } else {
        "approved: every tool"
    });
}
