//! Registers the server and the hooks with an agent, or takes them out again.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::Agent;
use super::settings::{self, SERVER_ARGS};
use crate::session::shell;
use crate::{executable, files, home};

const PLUGIN: &str = include_str!("opencode-plugin.js");
const SHARED_EVENTS: [&str; 7] =
    ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "PreCompact", "PostCompact", "SessionEnd"];

/// One file as it is and as it will be. `None` is no file.
#[derive(Serialize)]
pub struct Change {
    pub path: PathBuf,
    #[serde(skip)]
    before: Option<String>,
    #[serde(skip)]
    after: Option<String>,
    pub part: Part,
}

/// What a file is for.
#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Server,
    Hooks,
}

impl Agent {
    /// Whether it seems to be on this machine.
    pub fn is_present(self) -> bool {
        let program = if self == Self::ClaudeCode { "claude".into() } else { self.to_string() };
        executable::is_installed(&program) || self.folder().is_ok_and(|folder| folder.exists())
    }

    /// What the user must still do after setup.
    pub fn next_step(self) -> &'static str {
        match self {
            Self::Codex => {
                "Start Codex, open /hooks and trust termkeep's hooks: until then Codex skips them silently. An older Codex also needs `codex_hooks = true` under [features]."
            }
            Self::ClaudeCode | Self::Opencode => "Restart it to load the server and the hooks.",
            Self::Cursor | Self::Gemini => {
                "Restart it to load the server. It has no termkeep hooks, so only what it does through termkeep is recorded."
            }
        }
    }
}

/// The files that differ from what `binary` needs, or with `None`, from having no termkeep at all.
/// A file that cannot be parsed fails the whole plan.
pub fn plan(agent: Agent, binary: Option<&Path>) -> Result<Vec<Change>> {
    let program = binary
        .map(|binary| binary.to_str().context("the path of the termkeep binary is not UTF-8"))
        .transpose()?;
    let folder = agent.folder()?;
    let suffix = format!(" hook {agent}");
    let hook = program.map(|program| shell::quote(program) + &suffix);
    let stdio = |path: PathBuf| {
        let entry = program.map(|program| {
            if agent == Agent::Gemini {
                json!({ "command": program, "args": SERVER_ARGS })
            } else {
                json!({ "type": "stdio", "command": program, "args": SERVER_ARGS })
            }
        });
        edit(path, Part::Server, |text| settings::json_server(text, "mcpServers", entry))
    };
    let hooks = |file: &str, events: &[&str]| {
        edit(folder.join(file), Part::Hooks, |text| {
            settings::json_hooks(text, events, &suffix, hook.as_deref())
        })
    };
    let mut changes = match agent {
        Agent::ClaudeCode => {
            let state =
                home::variable("CLAUDE_CONFIG_DIR").unwrap_or(home::user_home()?).join(".claude.json");
            vec![
                stdio(state)?,
                hooks(
                    "settings.json",
                    &[&SHARED_EVENTS[..], &["PostToolUseFailure", "StopFailure"]].concat(),
                )?,
            ]
        }
        Agent::Codex => vec![
            edit(folder.join("config.toml"), Part::Server, |text| settings::toml_server(text, program))?,
            hooks("hooks.json", &SHARED_EVENTS)?,
        ],
        Agent::Opencode => {
            let config = Some(folder.join("opencode.jsonc"))
                .filter(|path| path.exists())
                .unwrap_or(folder.join("opencode.json"));
            let entry = program.map(
                |program| json!({ "type": "local", "command": ([&[program], &SERVER_ARGS[..]].concat()) }),
            );
            let plugin = program
                .map(|program| {
                    PLUGIN.replacen("BINARY = \"termkeep\"", &format!("BINARY = {}", json!(program)), 1)
                })
                .unwrap_or_default();
            vec![
                edit(config, Part::Server, |text| settings::json_server(text, "mcp", entry))?,
                edit(folder.join("plugins/termkeep.js"), Part::Hooks, |_| Ok(plugin))?,
            ]
        }
        Agent::Cursor => vec![stdio(folder.join("mcp.json"))?],
        Agent::Gemini => vec![stdio(folder.join("settings.json"))?],
    };
    changes.retain(|change| change.before != change.after);
    Ok(changes)
}

fn backup_path(path: &Path) -> PathBuf {
    path.with_added_extension("termkeep-backup")
}

fn edit(path: PathBuf, part: Part, change: impl FnOnce(&str) -> Result<String>) -> Result<Change> {
    let attempt = || {
        ensure!(path.exists() || !path.is_symlink(), "it is a link to a file that does not exist");
        let before = path.exists().then(|| fs::read_to_string(&path)).transpose()?;
        let text = before.as_deref().unwrap_or_default();
        let body = text.trim_start_matches('\u{feff}');
        let after = text[..text.len() - body.len()].to_owned() + &change(body)?;
        // A file that only ever held termkeep's entries goes with them.
        let emptied = after.chars().all(|c| c.is_whitespace() || "{}".contains(c))
            && !path.is_symlink()
            && (before.is_none() || (after != text && !backup_path(&path).exists()));
        anyhow::Ok((
            before.clone(),
            Some(after).filter(|after| !(emptied || after.is_empty() && part == Part::Hooks)),
        ))
    };
    let (before, after) = attempt().with_context(|| {
        format!("cannot understand {}, so nothing was changed. Mend it, and run this again", path.display())
    })?;
    Ok(Change { path, before, after, part })
}

impl Change {
    /// A plugin is termkeep's own file, so it needs no backup and no diff.
    fn is_plugin(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "js")
    }

    /// With `backup`, the old file is kept beside the new.
    pub fn apply(&self, backup: bool) -> Result<()> {
        ensure!(
            fs::read_to_string(&self.path).ok() == self.before,
            "{} was changed just now by something else; run this again",
            self.path.display()
        );
        let mode = fs::metadata(&self.path).map_or(files::PRIVATE, |meta| meta.permissions().mode() & 0o777);
        if let Some(before) = self.before.as_ref().filter(|_| backup && !self.is_plugin()) {
            files::replace(&backup_path(&self.path), mode, before.as_bytes())?;
        }
        let Some(after) = &self.after else {
            return fs::remove_file(&self.path)
                .with_context(|| format!("cannot remove {}", self.path.display()));
        };
        self.path.parent().map_or(Ok(()), files::create_private_dir)?;
        files::replace(&self.path, mode, after.as_bytes())
    }

    /// The lines that differ, marked `-` and `+`.
    pub fn diff(&self) -> String {
        let [old, new]: [Vec<&str>; 2] =
            [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default().lines().collect());
        if self.is_plugin() {
            return format!(
                "{} the plugin, {} lines",
                if new.is_empty() { '-' } else { '+' },
                old.len().max(new.len())
            );
        }
        let changes = similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new)
            .into_iter()
            .flat_map(|step| step.iter_changes(&old, &new).collect::<Vec<_>>());
        let changed = changes.filter(|change| change.tag() != similar::ChangeTag::Equal);
        changed
            .map(|change| format!("{} {}", change.tag(), crate::excerpt::ends(change.value(), 400)))
            .collect::<Vec<_>>()
            .join("\n")
    }
}
