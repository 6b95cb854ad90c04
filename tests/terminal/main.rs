//! Live terminals, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod bad_input;
mod cli;
#[cfg(target_os = "linux")]
mod darwin;
#[cfg(target_os = "linux")]
mod defaults;
mod disks;
mod everyday;
mod faults;
mod input;
mod lifecycle;
mod nested;
mod news;
mod node;
mod observing;
mod programs;
mod protocol;
mod reading;
mod rekord;
mod secrets;
mod shell_state;
mod shells;
mod ssh;
mod termless;
mod versions;
mod waits;
mod whole_output;
mod workspace;
mod worktrees;
