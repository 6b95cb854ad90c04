//! One file for each agent: its settings, its hooks, and its transcripts.

pub mod claude;
mod code_mode;
pub mod codex;
pub mod copilot;
pub mod cursor;
pub mod gemini;
pub mod opencode;
