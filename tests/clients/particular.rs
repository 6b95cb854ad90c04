//! What only some clients do.

use crate::agent::Agent::*;
use crate::agent::script;
use crate::model::{self, SUMMARY, Step};
use crate::project::{self, CHECK, GOAL, REPLY};
use crate::rig::Rig;
use crate::support::json;

/// The check starts once `go` is there.
const HELD_CHECK: &str = "until [ -e go ]; do sleep 0.05; done; python3 -B -m unittest";

#[test]
#[ignore = "needs the real clients"]
fn claude_code_lists_the_main_tools_at_once_and_the_skill() {
    let rig = Rig::of(&[ClaudeCode], &[]);
    let steps = vec![ClaudeCode.termkeep("recall", json!({"query": "tax"})), Step::Say(REPLY)];
    let heard = rig.talk(ClaudeCode, GOAL, steps);
    let tools = heard[0].result["tools"].as_array().unwrap();
    let loaded = |name: &str| tools.iter().any(|tool| tool["name"] == format!("mcp__termkeep__{name}"));
    assert!(loaded("term_run") && loaded("recall") && !loaded("term_export"));
    heard[0].clone().has("termkeep: A real terminal and this project's memory");
    heard[1].clone().has("requested permissions");
}

#[test]
#[ignore = "needs the real clients"]
fn claude_code_gives_a_background_commands_true_end() {
    let mut rig = Rig::of(&[ClaudeCode], &["--allow", "memory"]);
    rig.sandbox.env.push(("BASH_DEFAULT_TIMEOUT_MS".into(), "1000".into()));
    let steps = vec![
        ClaudeCode.shell(HELD_CHECK),
        ClaudeCode.termkeep("resume", json!({})),
        ClaudeCode.shell("grep -q discount cart.py"),
        Step::Call("Bash", json!({"command": "touch go; sleep 2", "timeout": 60_000})),
        Step::Say(REPLY),
    ];
    let heard = rig.talk(ClaudeCode, GOAL, steps);
    heard[2].clone().has("## Goal").lacks("## Verified").lacks("## Last failures");
    heard[4].clone().has("<task-notification>");
    project::assert_import_agrees(ClaudeCode, &rig.sandbox)
        .has("exit 1")
        .has("test_total")
        .lacks("task-notif");
    rig.sandbox.cli(&["recall", "grep discount"]).ok().has("exit 1");
}

#[test]
#[ignore = "needs the real clients"]
fn claude_code_keeps_no_refused_command_and_no_summary_as_a_reply() {
    let rig = Rig::of(&[ClaudeCode], &[]);
    let steps = vec![ClaudeCode.shell(CHECK), Step::Say(REPLY)];
    rig.talk_with(ClaudeCode, &[GOAL, "--disallowedTools", "Bash(python3:*)"], steps)[1]
        .clone()
        .has("denied");
    rig.talk_with(ClaudeCode, &["/compact", "--continue"], Vec::new());
    rig.sandbox.cli(&["recall", SUMMARY]).ok().has(SUMMARY);
    let briefing = project::briefing(&rig.sandbox).has(&format!("## Last said\n- {REPLY}"));
    let briefing =
        briefing.has(&format!("## Summary at the last compaction\n- {SUMMARY}")).lacks("## Last failures");
    rig.sandbox.cli(&["import", "claude-code"]).ok().is("unknown=0");
    assert_eq!(project::briefing(&rig.sandbox).text, briefing.text);
}

#[test]
#[ignore = "needs the real clients"]
fn claude_code_takes_its_terminal_into_a_worktree() {
    let rig = Rig::of(&[ClaudeCode], &["--allow", "all"]);
    let place = || ClaudeCode.termkeep("term_run", json!({"command": "echo \"in $(basename \"$PWD\").\""}));
    let steps =
        vec![place(), Step::Call("EnterWorktree", json!({"name": "side"})), place(), Step::Say(REPLY)];
    let heard = rig.talk(ClaudeCode, GOAL, steps);
    heard[1].clone().has("in project.");
    heard[3].clone().has("in side.");
}

#[test]
#[ignore = "needs the real clients"]
fn codex_gives_the_end_and_the_folder_of_a_slow_command() {
    let rig = Rig::of(&[Codex], &["--allow", "all"]);
    let start = json!({"cmd": HELD_CHECK, "yield_time_ms": 250});
    let steps = vec![
        script(&format!(
            "const job = await tools.exec_command({start}); await tools.exec_command({{cmd: 'touch go'}});\n\
             text(await tools.write_stdin({{session_id: job.session_id, chars: '', yield_time_ms: 30000}}));"
        )),
        script("text(await tools.exec_command({cmd: 'ls HEAD', workdir: '.git'}));"),
        Codex.termkeep("term_start", json!({"session": "asks", "command": "read -s -p Password: word"})),
        Codex.termkeep("term_send", json!({"session": "asks", "text": "plum-tree-88", "keys": ["Enter"]})),
        Step::Say(REPLY),
    ];
    rig.talk(Codex, GOAL, steps)[1].clone().has("AssertionError");
    assert!(rig.sandbox.stored_files_with("plum-tree-88").is_empty());
    project::assert_import_agrees(Codex, &rig.sandbox).has("exit 1").has("test_total").lacks("tools.");
    assert!(rig.sandbox.stored_files_with("plum-tree-88").is_empty());
    assert!(!rig.sandbox.stored_files_with("project/.git\"").is_empty());
}

#[test]
#[ignore = "needs the real clients"]
fn codex_shows_both_halves_and_passes_the_users_variables_on() {
    let mut rig = Rig::of(&[Codex], &["--allow", "all"]);
    rig.sandbox
        .env
        .extend([("SSH_AUTH_SOCK".into(), "/agent".into()), ("VIRTUAL_ENV".into(), "/venv".into())]);
    let command = json!({"command": "echo $SSH_AUTH_SOCK$VIRTUAL_ENV"});
    let heard = rig.talk(Codex, GOAL, vec![Codex.termkeep("term_run", command), Step::Say(REPLY)]);
    heard[0].clone().has("Real terminals: ").has("recall before you investigate");
    heard[1].clone().has("/agent/venv");
}

#[test]
#[ignore = "needs the real clients"]
fn in_codexs_sandbox_the_command_line_reads_and_names_the_sandbox() {
    let rig = Rig::of(&[Codex], &[]);
    let sandbox = &rig.sandbox;
    sandbox.cli(&["remember", "Tax is added after shipping"]).ok();
    sandbox
        .cli(&[
            "start",
            "--session",
            "server",
            "--wait-for",
            "42",
            "--",
            "sh",
            "-c",
            "echo port $((6*7)); cat",
        ])
        .ok();
    let lines = [
        "list",
        "recall tax",
        "resume",
        "read server",
        "doctor",
        "remember Shipping",
        "send server --text x",
    ];
    let step = |line| Codex.shell(&format!("{} {line}", crate::support::BINARY));
    let heard = rig.talk(Codex, GOAL, lines.into_iter().map(step).chain([Step::Say(REPLY)]).collect());

    let result = |number: usize| model::last_message(&heard[number + 1]);
    result(0).has("server").has("running").lacks("dead");
    result(1).has("Tax is added after shipping");
    result(2).has("Tax is added").has("## Live terminals");
    result(3).has("port 42");
    result(4).has("sandbox").lacks("FAULT").lacks("move");
    result(5).has("Codex's sandbox").has("MCP tools");
    result(6).has("Codex's sandbox").has("MCP tools");
    sandbox.cli(&["list"]).ok().has("running");
}

#[test]
#[ignore = "needs the real clients"]
fn a_compactions_summary_is_no_reply() {
    for agent in [Codex, OpenCode1] {
        let rig = Rig::of(&[agent], &[]);
        let steps = vec![Step::Heavy(agent.shell("ls").into()), agent.shell(CHECK), Step::Say(REPLY)];
        rig.talk(agent, GOAL, steps)[1].clone().has(SUMMARY);
        let briefing = project::briefing(&rig.sandbox).has(REPLY).has("- Asked: ");
        let briefing = briefing.has(&format!("## Last said\n- {REPLY}")).has("last compaction\n- ");
        rig.sandbox.cli(&["import", agent.name()]).ok().is("unknown=0");
        assert_eq!(project::briefing(&rig.sandbox).text, briefing.text);
    }
}

#[test]
#[ignore = "needs the real clients"]
fn opencode_1_reports_a_tool_that_throws() {
    let rig = Rig::of(&[OpenCode1], &[]);
    let steps = OpenCode1.edit(&rig.sandbox.project.join(project::FILE), "no such line", "discount");
    rig.talk(OpenCode1, GOAL, [steps, vec![Step::Say(REPLY)]].concat());
    rig.sandbox.cli(&["recall", "oldString"]).ok().has("Could not find");
    project::assert_import_agrees(OpenCode1, &rig.sandbox).lacks("## Files touched");
}

#[test]
#[ignore = "needs the real clients"]
fn opencode_2_gives_a_background_commands_true_end() {
    let rig = Rig::of(&[OpenCode2], &[]);
    let held = Step::Call("shell", json!({"command": HELD_CHECK, "background": true}));
    rig.talk(OpenCode2, GOAL, vec![held, OpenCode2.shell("touch go; sleep 2"), Step::Say(REPLY)]);
    project::assert_import_agrees(OpenCode2, &rig.sandbox).has("exit 1").has("test_total");
}

#[test]
#[ignore = "needs the real clients"]
fn opencode_2_gives_each_conversation_its_own_shell() {
    let rig = Rig::of(&[OpenCode2], &[]);
    let run = |command: &str| OpenCode2.termkeep("term_run", json!({"command": command}));
    rig.model.load_subagent(vec![run("OWNER=child"), Step::Say("Set.")]);
    let steps = [
        vec![run("OWNER=parent")],
        OpenCode2.delegate("set it"),
        vec![run("echo $OWNER-shell"), Step::Say(REPLY)],
    ];
    rig.talk(OpenCode2, GOAL, steps.concat()).pop().unwrap().has("parent-shell");
}

#[test]
#[ignore = "needs the real clients"]
fn opencode_goes_on_when_the_binary_is_gone() {
    for agent in [OpenCode1, OpenCode2] {
        let rig = Rig::of(&[agent], &[]);
        let plugin = rig.sandbox.home.join(".config/opencode/plugins/termkeep.js");
        rig.sandbox.write(&plugin, rig.sandbox.read(&plugin).replacen("BINARY = \"", "BINARY = \"/gone", 1));
        rig.talk(agent, GOAL, vec![agent.shell(CHECK), Step::Say(REPLY)])[1].clone().has("AssertionError");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn a_failure_at_the_end_of_a_long_output_is_told() {
    for agent in [ClaudeCode, Gemini] {
        let rig = Rig::of(&[agent], &[]);
        let steps = vec![agent.shell(&format!("seq 40000; {CHECK} 2>&1 | cat")), Step::Say(REPLY)];
        rig.talk(agent, GOAL, steps)[1].clone().has("exit code hides that");
        project::assert_import_agrees(agent, &rig.sandbox).has("test_total");
    }
}

#[test]
#[ignore = "needs the real clients"]
fn every_client_passes_on_the_variables_that_choose_a_target() {
    let names = [
        "KUBECONFIG",
        "AWS_PROFILE",
        "AWS_DEFAULT_REGION",
        "DOCKER_HOST",
        "DOCKER_CERT_PATH",
        "SSH_AUTH_SOCK",
    ];
    for agent in [Codex, Gemini, Copilot, ClaudeCode, OpenCode1, OpenCode2] {
        let mut rig = Rig::of(&[agent], &["--allow", "all"]);
        rig.sandbox.env.extend(names.map(|name| (name.into(), format!("/{name}"))));
        let command = json!({"command": format!("echo ${} > seen", names.join("$"))});
        rig.talk(agent, GOAL, vec![agent.termkeep("term_run", command), Step::Say(REPLY)]);
        assert_eq!(rig.sandbox.read("seen").trim(), format!("/{}", names.join("/")), "{agent:?}");
    }
}
