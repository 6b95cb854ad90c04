//! Proves that an agent's checks are observed, by running one in a shell that is started as the agent starts it.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::{Observing, VARIABLES, Way, own_name, script_path, values};
use crate::agents::Agent;
use crate::caller::Caller;
use crate::observe::{self, ShellCall};
use crate::shell_line::{self, Line};
use crate::{digest, excerpt, executable, files};

const LINE: &str = "./gradlew test 2>&1 | tail -n 1";
const CAUSE: &str = "the cause";
const STATUS: i32 = 3;

/// Gives the installed shells in which the check was observed. `binary` is the one that the agent runs.
pub fn try_observing(caller: &Caller, agent: Agent, binary: &Path) -> Result<Vec<&'static str>> {
    let observing = agent.client().observing.as_ref().context("it has no way")?;
    let dir = tempfile::tempdir().context("no temporary folder can be made")?;
    let check = format!("#!/bin/sh\necho {CAUSE}\necho the end\nexit {STATUS}\n");
    files::replace(&dir.path().join("gradlew"), 0o700, check.as_bytes())?;

    let mut shells = observing.shells.to_vec();
    shells.retain(|shell| executable::is_installed(shell));
    ensure!(!shells.is_empty(), "{} is not installed", observing.shells.join(" or "));
    for shell in &shells {
        let command = observing.command(caller, shell, &agent.folder()?, binary);
        run(caller, command, dir.path()).with_context(|| format!("a trial in {shell} has failed"))?;
    }
    Ok(shells)
}

impl Observing {
    fn command(&self, caller: &Caller, shell: &str, folder: &Path, binary: &Path) -> Command {
        let mut command = Command::new(shell);
        let before = match self.way {
            Way::EnvFile(_) => self.preamble(&caller.home, binary),
            Way::Sourced => format!(". {}", shell_line::quote(&script_path(folder).to_string_lossy())),
            Way::Variables | Way::Config => {
                for (variable, value) in VARIABLES.into_iter().zip(values(folder)) {
                    command.env(own_name(variable), std::env::var_os(variable).unwrap_or_default());
                    command.env(variable, value);
                }
                String::new()
            }
        };
        command.args(["-c", &format!("{before}\n{LINE}")]);
        command
    }
}

fn run(caller: &Caller, mut command: Command, dir: &Path) -> Result<()> {
    let (home, id) = (&caller.home, digest::random(6));
    let call = ShellCall { session: "doctor", id: &id, text: LINE };
    observe::arm(home, &call, &Line::parse(LINE), dir, &caller.redactor, None)?;
    let ran = command.current_dir(dir).stdin(Stdio::null()).output();
    let check = observe::collect(home, &call, &[]).pop();
    let kept = check.as_ref().and_then(|check| check.output.as_ref()).and_then(|id| {
        let log = observe::output(home, id);
        let text = log.map(|log| log.chunks(log.range()).map(|(_, text)| text).collect::<String>());
        observe::remove(home, id).ok()?;
        text
    });

    let ran = ran.context("it cannot be started")?;
    let printed = String::from_utf8_lossy(&[ran.stderr, ran.stdout].concat()).into_owned();
    ensure!(printed.ends_with("the end\n"), "the check printed `{}`", excerpt::line(&printed, 200));
    ensure!(check.is_some_and(|check| check.status == Some(STATUS)), "the check's status was not seen");
    ensure!(kept.is_some_and(|text| text.contains(CAUSE)), "the check's output was not kept");
    Ok(())
}
