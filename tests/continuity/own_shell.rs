//! Runs commands as Claude Code does: in a shell of their own, between its hooks.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::agent::Conversation;
use crate::support::{Reply, Run, Sandbox, json};

/// A command that has ended.
pub struct Ran {
    /// Both streams, without the last line's end.
    pub output: String,
    pub exit: i32,
    /// What the hook after it has added.
    pub told: Reply,
}

/// Puts a shell script on the sandbox's `PATH` under that name.
pub fn program(sandbox: &mut Sandbox, name: &str, script: &str) {
    let bin = sandbox.root.join("bin");
    let path = sandbox.write(bin.join(name), format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    if sandbox.env.iter().all(|(name, _)| name != "PATH") {
        sandbox.env.push(("PATH".into(), format!("{}:{}", bin.display(), std::env::var("PATH").unwrap())));
    }
}

impl Conversation<'_> {
    /// Runs a command in bash, or in the sandbox's `SHELL`. The first one starts the conversation.
    #[track_caller]
    pub fn own_shell(&self, command: &str) -> Ran {
        let (mut shell, _) = self.announce(command);
        let run = Run::of(&mut shell, b"");
        let (output, exit) = (run.stdout.trim_end_matches('\n').to_owned(), run.code.unwrap());
        let told = self.bash(command, exit, &output);
        Ran { output, exit, told }
    }

    /// Sends the hook before the next call. Gives the shell that runs it, and the call's id.
    #[track_caller]
    pub fn announce(&self, command: &str) -> (Command, String) {
        let sandbox = self.sandbox;
        let file = sandbox.root.join(format!("{}.env", self.id));
        if !file.exists() {
            sandbox.write(&file, "");
            let start = self.payload("SessionStart", json!({"source": "startup"}));
            Run::of(sandbox.command(&["hook", self.agent]).env("CLAUDE_ENV_FILE", &file), start.as_bytes())
                .ok();
        }
        let id = self.coming_call();
        let call = json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": command}});
        assert_eq!(self.send("PreToolUse", call).text, "");

        let named = sandbox.env.iter().rfind(|(name, _)| name == "SHELL");
        let mut shell = sandbox.program(named.map_or("bash", |(_, shell)| shell));
        let (before, quoted) = (sandbox.read(file), command.replace('\'', r#"'"'"'"#));
        let script = format!("exec 2>&1; {before}\n: && eval '{quoted}' < /dev/null && pwd -P >| /dev/null");
        shell.args(["-c", &script]).env("CLAUDE_CODE_SESSION_ID", self.id);
        (shell, id)
    }
}
