//! Tasks, fixes, briefings, hooks, transcripts and setup, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod baseline;
mod baseline_projects;
mod briefing;
mod client_shells;
mod continuing;
mod fixes;
mod footprint;
mod fuzz;
mod helped;
mod hooks;
mod markup;
mod masks;
mod observing;
mod order;
mod own_shell;
mod plans;
mod receipt;
mod recipes;
mod remarks;
mod reported;
mod review;
mod review_findings;
mod runs;
mod servers;
mod setup;
mod stops;
mod story;
mod tasks;
mod termyte;
mod thread;
mod transcripts;
mod undo;
mod verified;
