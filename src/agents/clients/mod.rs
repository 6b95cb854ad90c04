//! One file for each agent: its settings, its hooks, and its transcripts.

pub mod claude;
mod code_mode;
pub mod codex;
mod codex_lineage;
pub mod copilot;
pub mod cursor;
pub mod gemini;
pub mod gemini_chat;
pub mod opencode;
mod opencode_revert;

/// The next step after setup, for an agent that needs no other.
const RESTART: &str = "Restart it to load the server and the hooks.";
