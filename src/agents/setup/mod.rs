//! Registers the server, the hooks and the skill with an agent, approves its tools, or takes all that out again.

mod binary;
mod change;
pub(super) mod dotenv;
pub(super) mod json;
pub(super) mod toml;
pub(super) mod variables;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use binary::Binary;
pub use change::Change;
use clap::ValueEnum;
use serde::Serialize;
use serde_json::{Value, json};

use super::hook::Moment;
use super::{Agent, observing};
use crate::shell_line;

/// The name of termkeep's entry everywhere.
const NAME: &str = "termkeep";
const SERVER_ARGS: [&str; 1] = ["mcp"];
const SKILL: &str = include_str!("../../../plugin/skills/termkeep/SKILL.md");
/// `task` is not among them, since it runs a step's check.
pub const MEMORY_TOOLS: [&str; 6] = ["remember", "recall", "feedback", "checkpoint", "resume", "handoff"];

/// The tools that an agent may call without asking.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Allow {
    /// Take back what setup has approved
    None,
    /// The memory tools, but not `task`, which runs checks
    Memory,
    /// Every tool. The agent can then run any command, outside its sandbox
    All,
}

impl Allow {
    /// The rules of an agent that has one for `all` of a server's tools, and one for each.
    pub(super) fn names(self, all: &str, each: impl Fn(&'static str) -> String) -> Vec<String> {
        match self {
            Self::None => Vec::new(),
            Self::Memory => MEMORY_TOOLS.map(each).into(),
            Self::All => vec![all.into()],
        }
    }
}

/// What an edit is for.
#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Server,
    Hooks,
    Approval,
    /// What has the agent's own shell observe its checks.
    Observer,
    Skill,
}

/// An edit to the text of a file, which is empty if there is none.
pub(super) struct Setting {
    path: PathBuf,
    part: Part,
    is_own: bool,
    edit: Box<Edit>,
}

type Edit = dyn Fn(&str) -> Result<String>;

impl Setting {
    /// In a file that holds the user's settings too.
    pub fn shared(path: PathBuf, part: Part, edit: impl Fn(&str) -> Result<String> + 'static) -> Self {
        Self { path, part, is_own: false, edit: Box::new(edit) }
    }

    /// A whole file. `None` leaves it as it is, and `Some(None)` removes it.
    pub fn own(path: PathBuf, part: Part, text: Option<Option<String>>) -> Self {
        let edit = move |old: &str| Ok(text.clone().map_or(old.into(), Option::unwrap_or_default));
        Self { is_own: true, ..Self::shared(path, part, edit) }
    }
}

/// What an agent's settings are to say, with the edits that several agents share. Their files are in `folder`.
pub(super) struct Install {
    agent: Agent,
    pub folder: PathBuf,
    /// termkeep's path, or `None` for no termkeep.
    pub program: Option<String>,
    /// `None` leaves the approvals as they are.
    pub allow: Option<Allow>,
}

impl Install {
    pub fn command_line(&self) -> Option<Vec<&str>> {
        self.program.as_deref().map(|program| [&[program], &SERVER_ARGS[..]].concat())
    }

    fn suffix(&self) -> String {
        format!(" hook {}", self.agent)
    }

    pub fn hook(&self) -> Option<String> {
        self.program.as_deref().map(|program| shell_line::quote(program) + &self.suffix())
    }

    /// Under `mcpServers`, with the `fields` that the agent wants first.
    pub fn server(&self, path: PathBuf, mut fields: Value) -> Setting {
        (fields["command"], fields["args"]) = (json!(self.program), json!(SERVER_ARGS));
        let entry = self.program.is_some().then_some(fields);
        Setting::shared(path, Part::Server, move |text| json::server(text, "mcpServers", entry.clone()))
    }

    /// Each event has a list of groups, and each group a list of hooks. `timeout` is in the agent's unit.
    pub fn nested_hooks(&self, file: &str, timeout: u32) -> Setting {
        let matcher = self.agent.client().before_tools;
        self.hooks(file, move |moment, command| {
            let hooks = json!([{ "type": "command", "command": command, "timeout": timeout }]);
            match moment {
                Moment::BeforeTool => json!({ "matcher": matcher, "hooks": hooks }),
                _ => json!({ "hooks": hooks }),
            }
        })
    }

    /// Each event has a list of hooks, and the file a version.
    pub fn flat_hooks(&self, file: &str, timeout: u32) -> Setting {
        let hooks = self.hooks(file, move |_, command| json!({ "command": command, "timeout": timeout }));
        Setting::shared(hooks.path, Part::Hooks, move |text| json::versioned(text, &hooks.edit))
    }

    fn hooks(&self, file: &str, entry: impl Fn(Moment, &str) -> Value + 'static) -> Setting {
        let (events, suffix, command) = (self.agent.client().events, self.suffix(), self.hook());
        Setting::shared(self.folder.join(file), Part::Hooks, move |text| {
            let entries = events
                .iter()
                .map(|(event, moment)| (*event, command.as_ref().map(|line| entry(*moment, line))));
            json::hooks(text, entries, &suffix, command.as_deref())
        })
    }

    pub fn approval(&self, file: &str, edit: impl Fn(&str, Allow) -> Result<String> + 'static) -> Setting {
        let allow = self.allow;
        Setting::shared(self.folder.join(file), Part::Approval, move |text| match allow {
            Some(allow) => edit(text, allow),
            None => Ok(text.into()),
        })
    }

    /// The script that a command's shell reads first.
    pub fn script(&self) -> Result<Setting> {
        let wanted = self.agent.client().observing.as_ref().zip(self.program.as_ref());
        let text = wanted.map(|(observing, program)| observing.script(&self.folder, Path::new(program)));
        let text = text.transpose()?.unwrap_or_default();
        let edit =
            move |old: &str| Ok(if observing::is_same_script(old, &text) { old } else { &text }.into());
        let script = Setting::shared(observing::script_path(&self.folder), Part::Observer, edit);
        Ok(Setting { is_own: true, ..script })
    }

    /// The file that leads zsh to the script.
    pub fn zshenv(&self) -> Setting {
        let text = self.program.is_some().then(|| ". \"$ZDOTDIR/startup.sh\"\n".into());
        Setting::own(
            observing::script_path(&self.folder).with_file_name(".zshenv"),
            Part::Observer,
            Some(text),
        )
    }

    /// A skill of that name without the last line of termkeep's is the user's own.
    pub fn skill(&self) -> Setting {
        // An agent's shell may have another PATH.
        let located = |program: &String| {
            SKILL.replacen(
                "\n\n## ",
                &format!("\n\nIf the shell does not find it, it is `{}`.\n\n## ", shell_line::quote(program)),
                1,
            )
        };

        let wanted = self.program.as_ref().map(located).unwrap_or_default();
        let is_ours =
            |text: &str| text.is_empty() || text.lines().any(|line| Some(line) == SKILL.lines().last());
        let edit = move |text: &str| Ok(if is_ours(text) { &wanted } else { text }.into());
        Setting {
            is_own: true,
            ..Setting::shared(self.folder.join("skills/termkeep/SKILL.md"), Part::Skill, edit)
        }
    }
}

/// The files that differ from what `binary` needs, or with `None`, from having no termkeep at all.
/// A file that cannot be parsed fails the whole plan.
pub fn plan(agent: Agent, binary: Option<&Path>, allow: Option<Allow>) -> Result<Vec<Change>> {
    let program =
        binary.map(|binary| binary.to_str().context("the path of the termkeep binary is not UTF-8"));
    let allow = if binary.is_some() { allow } else { Some(Allow::None) };
    let install =
        Install { agent, folder: agent.folder()?, program: program.transpose()?.map(Into::into), allow };
    let mut settings = (agent.client().settings)(&install)?;
    // An approval may be inside the server's entry.
    if binary.is_none() {
        settings.sort_by_key(|setting| setting.part != Part::Approval);
    }

    let mut changes = Vec::new();
    for (index, Setting { path, .. }) in settings.iter().enumerate() {
        if settings[..index].iter().all(|earlier| earlier.path != *path) {
            let same: Vec<&Setting> = settings.iter().filter(|setting| setting.path == *path).collect();
            changes.extend(Change::of(path, &same).with_context(|| {
                format!(
                    "cannot understand {}, so nothing was changed. Mend it, and run this again",
                    path.display()
                )
            })?);
        }
    }
    Ok(changes)
}

fn parts(changes: Vec<Change>) -> Vec<Part> {
    changes.into_iter().flat_map(|change| change.parts).collect()
}

pub fn has_hooks(agent: Agent) -> bool {
    plan(agent, None, None).is_ok_and(|changes| parts(changes).contains(&Part::Hooks))
}

/// Whether the user has turned on termkeep's plugin, which only Claude Code has.
pub fn has_plugin(agent: Agent) -> bool {
    let is_enabled = || {
        let text = std::fs::read_to_string(agent.folder().ok()?.join("settings.json")).ok()?;
        let settings = json::read(&text)?;
        let mut plugins = settings.get("enabledPlugins")?.as_object()?.iter();
        Some(plugins.any(|(name, is_on)| name.starts_with("termkeep@") && is_on == true))
    };
    agent == Agent::ClaudeCode && is_enabled() == Some(true)
}

/// What an agent's settings say of termkeep.
pub struct Registration {
    pub parts: Vec<Part>,
    /// The binary that the server's entry names.
    pub program: Option<PathBuf>,
    /// They are as setup would write them.
    pub is_current: bool,
    /// Setup would write no hook and nothing for observing that they lack.
    pub is_ready_to_observe: bool,
    /// `None` if the approvals are not such as setup writes.
    pub allow: Option<Allow>,
}

impl Registration {
    pub fn of(agent: Agent, binary: &Path) -> Result<Self> {
        let removal = plan(agent, None, None)?;
        let server = removal.iter().find(|change| change.parts.contains(&Part::Server));
        let program = server.and_then(Change::registered_program);
        let present = parts(removal);
        let due = parts(plan(agent, Some(binary), None)?);
        let is_current = due.iter().all(|part| !present.contains(part));
        let holds = |allow: &Allow| {
            plan(agent, Some(binary), Some(*allow))
                .is_ok_and(|changes| !parts(changes).contains(&Part::Approval))
        };
        Ok(Self {
            parts: present,
            program,
            is_current,
            is_ready_to_observe: !due.iter().any(|part| [Part::Hooks, Part::Observer].contains(part)),
            allow: Allow::value_variants().iter().copied().find(holds),
        })
    }
}
