//! How each agent's own shell comes to read the start-up text of [`observe`], with no edit to the user's shell files.

mod trial;

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use trial::try_observing;

use super::Agent;
use crate::home::{self, Home};
use crate::{executable, files, observe, shell_line};

const SCRIPT: &str = include_str!("startup.sh");
/// These variables make bash and zsh read a file before a line.
pub(super) const VARIABLES: [&str; 2] = ["BASH_ENV", "ZDOTDIR"];

/// What it takes to observe the checks in one agent's shell.
pub(super) struct Observing {
    pub way: Way,
    /// The variable that holds the conversation's id in that shell.
    pub session: Option<&'static str>,
    pub shells: &'static [&'static str],
    /// Names the folders that its sandbox gives a command in place of the temporary folder.
    pub temp_dirs: fn() -> Vec<PathBuf>,
    /// Finds what keeps the way shut although setup has run, from the agent's folder and the project's.
    pub obstacle: fn(&Path, &Path) -> Option<Obstacle>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    /// The agent puts the text before each line. Its first hook gets a file for that in the named variable.
    EnvFile(&'static str),
    /// The agent has each line's shell source the script.
    Sourced,
    /// `BASH_ENV` and `ZDOTDIR` lead to the script, and the user's own values come under the names of [`own_name`].
    Variables,
    /// The same variables are set in the agent's config, over the values that it has inherited.
    Config,
}

pub struct Obstacle {
    pub what: String,
    pub remedy: String,
}

/// The name under which the user's own value of a variable reaches the script.
pub(super) fn own_name(variable: &str) -> String {
    format!("TERMKEEP_OWN_{variable}")
}

/// The script that setup writes into an agent's folder.
pub(super) fn script_path(folder: &Path) -> PathBuf {
    folder.join("termkeep/startup.sh")
}

/// The values of [`VARIABLES`] that lead to the script. Bash expands its value as if it stood in double quotes.
pub(super) fn values(folder: &Path) -> [String; 2] {
    let script = script_path(folder).to_string_lossy().into_owned();
    let escaped = script.replace('\\', r"\\").replace('$', r"\$").replace('`', r"\`");
    [escaped, folder.join("termkeep").to_string_lossy().into()]
}

/// Gives shell lines that take this process's values for the user's own, unless others are known already.
fn inherited(is_with_unset: bool) -> String {
    let line = |variable: &str| {
        let value = home::variable(variable).or_else(|| is_with_unset.then(PathBuf::new))?;
        let (name, value) = (own_name(variable), shell_line::quote(&value.to_string_lossy()));
        Some(format!("[ -n \"${{{name}+x}}\" ] || {name}={value}\n"))
    };
    VARIABLES.into_iter().filter_map(line).collect()
}

/// Says whether two scripts differ at most in the values that setup has inherited, which vary from shell to shell.
pub(super) fn is_same_script(old: &str, new: &str) -> bool {
    let start = format!("[ -n \"${{{}", own_name(""));
    let is_fixed = |line: &&str| !line.starts_with(&start);
    old.lines().filter(is_fixed).eq(new.lines().filter(is_fixed))
}

fn notes(home: &Home) -> PathBuf {
    home.conversations().join("variables")
}

impl Observing {
    /// Gives the text of the script in the agent's `folder`.
    pub fn script(&self, folder: &Path, binary: &Path) -> Result<String> {
        let home = Home::locate()?;
        let mut text = "# `termkeep setup` has written this file, and its --undo removes it.\n".to_owned();
        if let Some(session) = self.session.filter(|_| self.way == Way::Config) {
            // The values that setup saw serve until the agent runs its hooks.
            let note = format!("{}/\"${{{session}-}}\"", shell_line::quote(&notes(&home).to_string_lossy()));
            text += &format!("if [ -f {note} ] && [ -r {note} ]; then . {note}; fi\n{}", inherited(false));
        }
        if self.way != Way::Sourced {
            let [bash_env, zdotdir] = values(folder).map(|value| shell_line::quote(&value));
            text += &format!("__termkeep_bash_env={bash_env} __termkeep_zdotdir={zdotdir}\n{SCRIPT}");
        }
        Ok(text + &observe::startup(&home, binary, self.session))
    }

    /// Gives the text for [`Way::EnvFile`]. It is one line, since bash puts the line's number into its messages.
    fn preamble(&self, home: &Home, binary: &Path) -> String {
        let text = observe::startup(home, binary, self.session);
        format!("eval $'{}'", text.replace('\\', r"\\").replace('\'', r"\'").replace('\n', r"\n"))
    }

    /// Gives an agent's shell what it needs from the hook that starts a conversation.
    pub fn at_start(&self, home: &Home, session: &str, is_on: bool) -> Result<()> {
        match self.way {
            Way::EnvFile(variable) if is_on => match home::variable(variable) {
                Some(file) => add_line(&file, &self.preamble(home, &executable::own()?)),
                None => Ok(()),
            },
            Way::Config if session.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') => {
                files::create_private_dir(&notes(home))?;
                files::replace(&notes(home).join(session), files::PRIVATE, inherited(true).as_bytes())
            }
            _ => Ok(()),
        }
    }
}

/// Appends `line`, unless the file has it from an earlier start of the same conversation.
fn add_line(path: &Path, line: &str) -> Result<()> {
    let old = String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned();
    if old.contains(line) {
        return Ok(());
    }
    let gap = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
    let file = OpenOptions::new().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(format!("{gap}{line}").as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}

impl Agent {
    /// Whether the checks in its own shell can be observed.
    pub fn can_be_observed(self) -> bool {
        self.client().observing.is_some()
    }

    /// Finds what keeps its checks in the folder `cwd` from being observed although setup has run.
    pub fn obstacle(self, cwd: &Path) -> Option<Obstacle> {
        (self.client().observing.as_ref()?.obstacle)(&self.folder().ok()?, cwd)
    }
}
