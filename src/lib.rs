//! A real terminal and a memory for coding agents.
//!
//! The product is the `termkeep` binary; its commands and MCP tools are the interface. This library
//! exposes only the entry point. `docs/architecture.md` has the layers.

#![deny(clippy::undocumented_unsafe_blocks)]
#![cfg_attr(not(test), deny(clippy::unwrap_used))]

mod agents;
mod ansi;
mod backend;
mod caller;
mod cli;
mod clock;
mod config;
mod descriptors;
mod digest;
mod embedding;
mod excerpt;
mod executable;
mod export;
mod faults;
mod files;
#[cfg(fuzzing)]
pub mod fuzz;
#[cfg(all(test, not(fuzzing)))]
mod fuzz;
mod home;
mod import;
mod limits;
mod logins;
mod mcp;
mod memory;
mod observe;
mod period;
mod play;
mod project;
mod ps;
mod recording;
mod redact;
mod render;
mod sandbox;
mod session;
mod shell_line;
mod store;
mod tape;
mod task_files;
mod team;
mod terminal;
mod text_file;
mod texts;
mod tools;
mod tree;
mod upkeep;
mod verdict;
mod web;
mod work;

pub use cli::main;
