//! Each agent's way to have its own shell observed, with shells that are started as the agent starts them.

use std::fs;
use std::process::Command;

use crate::agent::{Conversation, records, repository};
use crate::own_shell::program;
use crate::support::{Reply, Run, Sandbox, Value, json};

const LINE: &str = "make test 2>&1 | tail -3; echo done";
const SHOWN: &str = "48\n49\n50\ndone";
const CAUSE: &str = "the early cause";
/// It shows what the user's files have done, and all that a child shell has of termkeep.
const PROBE: &str = "make test >/dev/null; mine; echo \"$BASH_ENV $ZDOTDIR\"; child";

fn project(agents: &[&str]) -> Sandbox {
    let mut sandbox = repository();
    program(&mut sandbox, "make", &format!("echo 'x.c:1:1: error: {CAUSE}'; seq 50; exit 2"));
    program(&mut sandbox, "child", "bash -c 'type -t make; env | grep -ci termkeep_'");
    agents.iter().for_each(|agent| drop(sandbox.cli(&["setup", agent, "--yes"]).ok()));
    sandbox
}

/// The status of every check that has been observed.
fn statuses(sandbox: &Sandbox) -> Vec<Value> {
    let traces = records(sandbox, "trace");
    let checks = traces.iter().filter_map(|trace| trace["run"]["observed"].as_array()).flatten();
    checks.map(|check| check["status"].clone()).collect()
}

fn codex_config(sandbox: &Sandbox) -> Value {
    toml::from_str(&sandbox.read(sandbox.home.join(".codex/config.toml"))).unwrap()
}

/// Codex sets its config's variables, and a first shell replaces itself by that of the line.
fn codex_shell(sandbox: &Sandbox, shell: &str, line: &str) -> Command {
    let mut command = sandbox.program(shell);
    for (name, value) in codex_config(sandbox)["shell_environment_policy"]["set"].as_object().unwrap() {
        command.env(name, value.as_str().unwrap());
    }
    let quoted = line.replace('\'', r#"'"'"'"#);
    command.args(["-c", &format!("__CODEX_SNAPSHOT_OVERRIDE_0=\nexec {shell} -c '{quoted}'")]);
    command.env("CODEX_THREAD_ID", "one");
    command
}

/// Runs `shell` between Codex's hooks, and gives what it has printed and what Codex is told.
fn in_codex(sandbox: &Sandbox, shell: &str, line: &str) -> (String, Reply) {
    let codex = Conversation::new(sandbox, "codex", "one");
    let mut call = json!({"tool_name": "Bash", "tool_use_id": format!("{shell} {line}"), "tool_input": {"command": line}});
    codex.start();
    codex.send("PreToolUse", call.clone());
    let run = Run::of(&mut codex_shell(sandbox, shell, line), b"");
    assert_eq!(run.stderr, "");
    call["tool_response"] = run.stdout.clone().into();
    (run.stdout.trim_end().into(), codex.send("PostToolUse", call))
}

#[test]
fn claude_code_is_told_what_tail_has_dropped() {
    let sandbox = project(&[]);
    let ran = Conversation::new(&sandbox, "claude-code", "one").own_shell(LINE);
    assert_eq!((ran.output.as_str(), ran.exit), (SHOWN, 0));
    assert_eq!(statuses(&sandbox), [2]);
    ran.told.has("verdict=failed").has(CAUSE);
}

#[test]
fn the_config_turns_observing_off() {
    let sandbox = project(&["codex"]);
    sandbox.cli(&["run", "true"]).ok();
    sandbox.configure("[hooks]\nobserve = false\n");
    assert_eq!(Conversation::new(&sandbox, "claude-code", "one").own_shell(LINE).output, SHOWN);
    assert_eq!(in_codex(&sandbox, "bash", LINE).0, SHOWN);
    assert_eq!((statuses(&sandbox).len(), sandbox.read(sandbox.root.join("one.env"))), (0, String::new()));
    sandbox.cli(&["doctor"]).ok().has("codex: turned off by `hooks.observe`");
}

#[test]
fn claude_codes_file_keeps_its_lines_and_gets_one_more() {
    let sandbox = project(&[]);
    let file = sandbox.write(sandbox.root.join("env"), "export MINE=1");
    let start = Conversation::new(&sandbox, "claude-code", "one").payload("SessionStart", json!({}));
    for _ in 0..2 {
        Run::of(sandbox.command(&["hook", "claude-code"]).env("CLAUDE_ENV_FILE", &file), start.as_bytes())
            .ok();
    }
    let text = sandbox.read(file);
    assert_eq!((text.lines().next(), text.lines().count()), (Some("export MINE=1"), 2));
}

#[test]
fn a_command_in_the_background_is_collected_when_its_end_is_told() {
    let sandbox = project(&[]);
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    let (mut shell, id) = claude.announce(LINE);
    claude.tool("Bash", json!({"command": LINE}), json!({"backgroundTaskId": "b1"}));
    Run::of(&mut shell, b"").ok();
    let notice = format!(
        "<task-notification><task-id>b1</task-id><tool-use-id>{id}</tool-use-id>\
         <summary>It completed (exit code 0)</summary></task-notification>"
    );
    let told = claude.prompt(&notice);
    assert_eq!(statuses(&sandbox), [2]);
    told.has("verdict=failed").has(CAUSE);
}

#[test]
fn what_a_sandbox_has_left_in_its_own_temporary_folder_is_collected() {
    let sandbox = project(&[]);
    let temp = sandbox.root.join("tmp");
    let sandbox = sandbox.with_env("TMPDIR", temp.to_str().unwrap());
    let own = temp.join(format!("claude-{}", rustix::process::getuid().as_raw()));
    fs::create_dir_all(&own).unwrap();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    let (mut shell, _) = claude.announce(LINE);
    // A file in the place of its folder keeps the observer out of the data folder, even as root.
    sandbox.write(sandbox.data().join("observed/results"), "");
    Run::of(shell.env("TMPDIR", &own), b"").ok();
    assert_eq!(fs::read_dir(&own).unwrap().count(), 1);
    claude.bash(LINE, 0, SHOWN);
    assert_eq!(statuses(&sandbox), [2]);
}

#[test]
fn codex_is_observed_and_keeps_the_users_bash_env_from_wherever_it_comes() {
    let mine = "$HOME/mine";
    let config = format!("[shell_environment_policy]\nset = {{ BASH_ENV = '{mine}' }}\n");
    for is_in_config in [true, false] {
        let mut sandbox = project(&[]);
        sandbox.write(sandbox.home.join("mine"), "mine() { echo kept; }\n");
        let file =
            sandbox.write(sandbox.home.join(".codex/config.toml"), if is_in_config { &config } else { "" });
        sandbox.cli(&["setup", "codex", "--yes"]).ok();
        sandbox.env.extend((!is_in_config).then(|| ("BASH_ENV".into(), mine.into())));

        assert_eq!(in_codex(&sandbox, "bash", PROBE).0, format!("kept\n{mine} \nfile\n0"));
        let (output, told) = in_codex(&sandbox, "bash", LINE);
        assert_eq!((output.as_str(), statuses(&sandbox)), (SHOWN, vec![json!(2); 2]));
        told.has("verdict=failed").has(CAUSE);

        sandbox.cli(&["setup", "codex", "--yes", "--undo"]).ok();
        assert_eq!(sandbox.read(file).trim(), if is_in_config { config.trim() } else { "" });
        assert!(!sandbox.home.join(".codex/termkeep").exists());
    }
}

#[test]
fn the_users_file_is_read_without_hooks_and_without_termkeep() {
    let sandbox = project(&[]).with_env("BASH_ENV", "~/mine");
    sandbox.write(sandbox.home.join("mine"), "mine() { echo kept; }\nset -eu\n[ -n '' ] && echo never\n");
    let script = "cp \"$0\" ../termkeep && ../termkeep setup codex --yes && rm ../termkeep";
    Run::of(sandbox.program("sh").args(["-c", script, crate::support::BINARY]), b"").ok();
    assert_eq!(Run::of(&mut codex_shell(&sandbox, "bash", "mine"), b"").ok().text, "kept\n");
}

#[test]
#[ignore = "needs zsh"]
fn zsh_is_observed_and_reads_the_users_files() {
    for folder in ["", "dots"] {
        let mut sandbox = project(&["codex"]).with_env("SHELL", "zsh");
        let dots =
            if folder.is_empty() { String::new() } else { sandbox.home.join(folder).display().to_string() };
        sandbox.write(sandbox.home.join(folder).join(".zshenv"), "alias mine='echo kept'\n");
        sandbox.env.extend((!folder.is_empty()).then(|| ("ZDOTDIR".into(), dots.clone())));
        let expected = format!("kept\n {dots}\nfile\n0");
        assert_eq!(in_codex(&sandbox, "zsh", PROBE).0, expected);
        assert_eq!(Conversation::new(&sandbox, "claude-code", "two").own_shell(PROBE).output, expected);
        assert_eq!(statuses(&sandbox), [2, 2]);
    }
}

#[test]
fn gemini_is_observed_although_its_calls_have_no_ids() {
    let sandbox = project(&["gemini"]);
    let gemini = Conversation::new(&sandbox, "gemini", "one");
    let mut call = json!({"tool_name": "run_shell_command", "tool_input": {"command": LINE}});
    gemini.send("BeforeTool", call.clone());
    let variables = sandbox.read(sandbox.home.join(".gemini/.env"));
    let mut shell = sandbox.program("bash");
    shell
        .env("BASH_ENV", variables.split('\'').nth(1).unwrap())
        .args(["-c", &format!("(\n{LINE}\n)\nexit $?")]);
    let output = Run::of(&mut shell, b"").ok().text;
    call["tool_response"] = json!({"llmContent": format!("Output: {output}Process Group PGID: 7")});
    let told = gemini.send("AfterTool", call);
    assert_eq!((output.trim_end(), statuses(&sandbox)), (SHOWN, vec![json!(2)]));
    told.has("verdict=failed").has(CAUSE);
}

#[test]
fn geminis_variables_hide_none_of_the_users() {
    let sandbox = project(&["gemini"]);
    let ours = sandbox.home.join(".gemini/.env");
    sandbox.write(".env", "PORT=1\n");
    sandbox.cli(&["doctor"]).ok().has("not observed, since it takes its variables from").has("project/.env");

    sandbox.write(sandbox.home.join(".env"), "GEMINI_API_KEY=mine\n");
    sandbox.cli(&["doctor"]).ok().has("not as this binary would");
    sandbox.cli(&["setup", "gemini", "--yes"]).ok();
    assert!(!ours.exists());

    for (users, is_added) in [("KEY=1", true), ("export BASH_ENV=/mine\n", false)] {
        sandbox.write(&ours, users);
        sandbox.cli(&["setup", "gemini", "--yes"]).ok();
        assert_eq!(sandbox.read(&ours).contains("startup.sh"), is_added);
        sandbox.cli(&["setup", "gemini", "--yes", "--undo"]).ok();
        assert_eq!(sandbox.read(&ours), users);
    }
}

#[test]
fn geminis_variable_stays_out_of_termkeeps_shells() {
    let sandbox = project(&["gemini"]);
    let script = sandbox.home.join(".gemini/termkeep/startup.sh");
    let server = sandbox.with_env("BASH_ENV", script.to_str().unwrap());
    server.mcp(&[]).call("term_run", json!({"command": "echo \"<$BASH_ENV>\""})).has("<>");
}

#[test]
fn copilots_hook_before_a_command_succeeds_without_the_binary() {
    let sandbox = project(&["copilot"]);
    let hooks: Value =
        serde_json::from_str(&sandbox.read(sandbox.home.join(".copilot/hooks/termkeep.json"))).unwrap();
    let hook = hooks["hooks"]["PreToolUse"][0]["bash"].as_str().unwrap();
    Run::of(sandbox.program("bash").args(["-c", &format!("/gone{hook}")]), b"").ok();
}

#[test]
fn doctor_runs_a_check_through_each_way() {
    let mut sandbox = Sandbox::with_home("my $home");
    program(&mut sandbox, "make", "exit 2");
    let agents = ["claude-code", "codex", "opencode", "gemini", "copilot"];
    sandbox.cli(&[&["setup", "cursor", "--yes"], &agents[..]].concat()).ok();
    let doctor = || sandbox.cli(&["doctor"]).ok();
    doctor().has("cursor: it has no way").has("PreToolUse hook is not trusted").has("`--experimental`");

    let config = sandbox.home.join(".codex/config.toml");
    sandbox.write(&config, sandbox.read(&config) + "[hooks.state.'hooks.json:pre_tool_use:0:0']\n");
    sandbox.write(sandbox.home.join(".copilot/settings.json"), r#"{"experimental": true}"#);
    let said = doctor().lacks("its own last");
    agents
        .iter()
        .for_each(|agent| drop(said.clone().has(&format!("{agent}: a trial check was observed in bash"))));
    Conversation::new(&sandbox, "claude-code", "one").own_shell(LINE);
    doctor().has("its own last just now");

    // The user's own function is left alone, so the trial's check is not observed.
    let mine = sandbox.write(sandbox.home.join("mine"), "function ./gradlew { echo the end; }\n");
    let mut doctor = sandbox.command(&["doctor"]);
    doctor.env("BASH_ENV", mine.to_str().unwrap().replace('$', r"\$"));
    Run::of(&mut doctor, b"")
        .ok()
        .has("opencode: a trial in bash has failed: the check's status was not seen");
}

#[test]
fn a_hook_for_termkeeps_tools_alone_is_noticed_and_widened() {
    let sandbox = project(&["claude-code"]);
    let file = sandbox.home.join(".claude/settings.json");
    let current = sandbox.read(&file);
    sandbox.write(&file, current.replace("Bash|", ""));
    sandbox.cli(&["doctor"]).ok().has("not those for observing").has("run `termkeep setup claude-code`");
    sandbox.cli(&["setup", "claude-code", "--yes"]).ok();
    let parsed = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(parsed(&sandbox.read(file)), parsed(&current));
}
