//! A check behind a pipe in each client's own shell: its verdict and its cause reach the model, and nothing else changes.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::agent::Agent::{self, *};
use crate::agent::script;
use crate::model::Step;
use crate::project::{self, GOAL, REPLY};
use crate::rig::Rig;
use crate::support::{Reply, json};

pub const LINE: &str = "make test 2>&1 | tail -3; echo done";
const SHOWN: &str = "step 299\nstep 300\nmake: *** [Makefile:3: test] Error 1\ndone";
const CAUSE: &str = "cart.c:7:3: error: the early cause";
/// It shows what the user's start-up file has done, and what a child shell inherits.
const PROBE: &str = "make test RUNS=/dev/null >/dev/null 2>&1; ./probe";
const PROBED: &str = "#!/bin/sh\necho \"<$MINE|${BASH_ENV##*/}|${ZDOTDIR##*/}|$(env | grep -ci termkeep_)|$(bash -c 'type -t make')>\"\n";

pub fn write_check(rig: &Rig) {
    let recipe = format!("@echo ran >>$(RUNS); echo '{CAUSE}'; seq -f 'step %g' 300; exit 1");
    rig.sandbox.write("Makefile", format!("RUNS = runs\ntest:\n\t{recipe}\n"));
    fs::set_permissions(rig.sandbox.write("probe", PROBED), Permissions::from_mode(0o755)).unwrap();
}

/// Asserts that `request` holds the line's own output, the verdict and the cause, and that the rest can be read.
#[track_caller]
pub fn assert_told(rig: &Rig, request: &Reply) {
    let remarks = regex::Regex::new("(?s)termkeep-context.*?/termkeep-context").unwrap();
    let remark =
        remarks.find_iter(&request.text).map(|found| found.as_str()).find(|text| text.contains("verdict="));
    let remark =
        Reply { text: remark.unwrap_or_default().into(), ..request.clone() }.has("verdict=failed").has(CAUSE);
    let rest = remarks.replace_all(&request.text, "").replace(r"\n", "\n");
    Reply { text: rest, ..request.clone() }.has(SHOWN).lacks(CAUSE).lacks("step 298");

    let trace = regex::Regex::new(r"trace:\d+").unwrap().find(&remark.text).expect("a trace id").as_str();
    rig.sandbox.cli(&["read", trace, "--grep", "step 150"]).ok().has("step 150");
    assert_eq!(rig.sandbox.read("runs"), "ran\n");
}

/// Has the user's shell be `shell`, with start-up files in places of the user's own.
fn rig_with(agent: Agent, shell: &str) -> Rig {
    let mut rig = Rig::of(&[agent], &[]);
    write_check(&rig);
    rig.use_shell(shell);
    let home = rig.sandbox.home.clone();
    let files = [("BASH_ENV", "mine", "mine"), ("ZDOTDIR", "dots", "dots/.zshenv")];
    for (variable, value, file) in files.into_iter().filter(|_| agent != Gemini) {
        rig.sandbox.write(home.join(file), "export MINE=kept\n");
        rig.sandbox.env.push((variable.into(), home.join(value).display().to_string()));
    }
    rig
}

/// Gives the request that holds both results.
#[track_caller]
fn observe(rig: &Rig, agent: Agent, flags: &[&str]) -> Reply {
    let steps = vec![agent.shell(LINE), agent.shell(PROBE), Step::Say(REPLY)];
    let mut heard = rig.talk_with(agent, &[&[GOAL], flags].concat(), steps);
    assert_told(rig, &heard[1]);
    assert_eq!(fs::read_dir(rig.sandbox.data().join("outputs")).unwrap().count(), 2);
    heard.remove(2)
}

#[test]
#[ignore = "needs the real clients"]
fn claude_code_is_told_in_both_shells_with_and_without_its_sandbox() {
    for (shell, is_sandboxed) in [("bash", false), ("zsh", false), ("bash", true), ("zsh", true)] {
        let mut rig = rig_with(ClaudeCode, shell);
        // A bash of the first level, whose input is a socket, reads no BASH_ENV even without termkeep.
        rig.sandbox.env.push(("SHLVL".into(), "1".into()));
        let sandbox = json!({"sandbox": {"enabled": is_sandboxed, "failIfUnavailable": true}});
        observe(&rig, ClaudeCode, &["--settings", &sandbox.to_string()]).has("<kept|mine|dots|0|file>");
        let temp = rig.sandbox.root.join("tmp/claude-0/termkeep-observed-0");
        assert_eq!(temp.exists(), is_sandboxed);
    }
}

#[test]
#[ignore = "needs the real clients"]
fn claude_codes_rules_match_the_line_as_it_was_written() {
    let rig = rig_with(ClaudeCode, "bash");
    let steps = || vec![ClaudeCode.shell(LINE), Step::Say(REPLY)];
    let talk = |rules: &[&str]| {
        let arguments = [&["-p", GOAL, "--permission-mode", "default"], rules].concat();
        rig.talk_bare(ClaudeCode, &arguments, steps()).pop().unwrap()
    };
    talk(&["--allowedTools", "Bash", "--disallowedTools", "Bash(make test:*)"]).has("denied");
    assert_told(&rig, &talk(&["--allowedTools", "Bash(make test:*)"]));
}

#[test]
#[ignore = "needs the real clients"]
fn codex_is_told_in_both_shells_in_its_sandbox() {
    for shell in ["bash", "zsh"] {
        let rig = rig_with(Codex, shell);
        observe(&rig, Codex, &[]).has("<kept|mine|dots|0|file>");
        assert!(rig.sandbox.root.join("tmp/termkeep-observed-0").exists());
        rig.sandbox
            .cli(&["doctor"])
            .ok()
            .has("codex: a trial check was observed in bash and zsh; its own last");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn opencode_is_told_in_both_shells() {
    for (agent, shell) in [(OpenCode1, "bash"), (OpenCode1, "zsh"), (OpenCode2, "bash"), (OpenCode2, "zsh")] {
        observe(&rig_with(agent, shell), agent, &[]).has("<kept|mine|dots|0|file>");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn gemini_is_told() {
    observe(&rig_with(Gemini, "bash"), Gemini, &[]).has("<|||0|file>");
}

#[test]
#[ignore = "needs the real clients"]
fn copilot_is_told_with_its_experimental_features() {
    let rig = rig_with(Copilot, "bash");
    observe(&rig, Copilot, &["--experimental", "--bash-env"]).has("<kept|mine|dots|0|file>");
}

#[test]
#[ignore = "needs the real clients"]
fn a_check_that_ends_after_its_call_is_observed() {
    let held = format!("until [ -e go ]; do sleep 0.05; done; {LINE}; touch ended");
    let release = "touch go; until [ -e ended ]; do sleep 0.05; done; sleep 1";
    let start = json!({"cmd": held, "yield_time_ms": 250});
    let started = format!(
        "const job = await tools.exec_command({start}); await tools.exec_command({});",
        json!({"cmd": release})
    );
    let poll = "text(await tools.write_stdin({session_id: job.session_id, chars: ''}));";
    let in_background = |tool, flag: &str| Step::Call(tool, json!({"command": held, flag: true}));
    let cases = [
        (ClaudeCode, vec![in_background("Bash", "run_in_background"), ClaudeCode.shell(release)]),
        (OpenCode2, vec![in_background("shell", "background"), OpenCode2.shell(release)]),
        (Codex, vec![script(&format!("{started}{poll}"))]),
        (Codex, vec![script(&started)]),
    ];
    for (agent, steps) in cases {
        let rig = rig_with(agent, "bash");
        rig.talk(agent, GOAL, [steps, vec![Step::Say(REPLY)]].concat());
        project::briefing(&rig.sandbox).has("## Last failures").has("the early cause");
    }
}
