//! Memory, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod checkpoints;
mod context;
mod evidence;
mod faults;
mod fixtures;
mod notes;
mod projects;
mod rekord;
mod search;
mod termyte;
mod transfer;
