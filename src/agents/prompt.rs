//! What a person has typed, out of all that agents and editors send in the user's name.

use super::hook::launch::REQUEST;
use super::wire::{tagged, without_tag};
use crate::memory::without_delivered;

/// What is put around a prompt.
#[rustfmt::skip]
const PREAMBLES: &[&str] = &["system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "hook_context",
    "session_context", "loaded_context", "environment_context", "user_instructions", "current_datetime", "attached_files"];
/// What is sent in the place of one.
#[rustfmt::skip]
const ENVELOPES: &[&str] = &["task-notification", "teammate-message", "cross-session-message", "agent-message",
    "subagent_notification", "system_notification", "turn_aborted", "skill", "local-command-caveat", "local-command-stdout",
    "local-command-stderr", "bash-input", "bash-stdout", "bash-stderr", "user_shell_command", "user_action",
    "state_snapshot"];
const NOTICES: [&str; 5] = [
    "[Request interrupted",
    "# AGENTS.md instructions",
    "This session is being continued from a previous conversation",
    "You are a subagent spawned by another session",
    "Here is the user's editor context as a JSON object",
];
/// Codex's editor extensions list files and tabs under these, and then give the prompt under a heading.
const EDITOR_HEADS: [&str; 4] =
    ["# Context from my IDE setup", "# Files mentioned by the user", "# Selected text", "# In app browser"];
const REQUEST_HEAD: &str = "\n## My request";
/// Slash commands that change the client and ask nothing of the model.
#[rustfmt::skip]
const SETTINGS: &[&str] = &["add-dir", "agents", "clear", "color", "compact", "config", "context", "copy", "cost", "doctor",
    "effort", "exit", "export", "fast", "help", "hooks", "ide", "login", "logout", "mcp", "memory", "model", "output-style",
    "permissions", "plugin", "reload-plugins", "rename", "resume", "rewind", "sandbox", "skills", "stats", "status", "tasks",
    "theme", "usage", "vim"];

pub fn typed(text: &str) -> Option<String> {
    let text = PREAMBLES.iter().fold(without_delivered(text), |text, tag| without_tag(&text, tag));
    let text = match text.split_once(REQUEST) {
        // `opencode run` puts quotes around its argument.
        Some((before, after)) if before.trim() == "\"" => after.trim_end().trim_end_matches('"').into(),
        Some((before, after)) => [before, after].concat(),
        None => text,
    };
    let text = text.trim();
    let tag = text.strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next()).unwrap_or_default();

    if ENVELOPES.contains(&tag) || NOTICES.iter().any(|start| text.starts_with(start)) {
        None
    } else if tag.starts_with("command-") {
        slash_command(text, tag)
    } else if EDITOR_HEADS.iter().any(|head| text.starts_with(head)) {
        Some(text.split_once(REQUEST_HEAD)?.1.split_once(':')?.1.trim().into())
    } else {
        Some(text.into())
    }
}

/// As it was typed. One that the model gets leads with its message.
fn slash_command(text: &str, first_tag: &str) -> Option<String> {
    let name = tagged(text, "command-name")?.trim().trim_start_matches('/');
    let arguments = tagged(text, "command-args").unwrap_or_default().trim();
    let is_setting = SETTINGS.contains(&name);
    let is_for_model = first_tag == "command-message" || !arguments.is_empty();
    (is_for_model && !is_setting).then(|| format!("/{name} {arguments}").trim_end().into())
}
