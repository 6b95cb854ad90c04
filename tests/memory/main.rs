//! Memory, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod bulk;
mod checkpoints;
mod context;
mod downloads;
mod evidence;
mod faults;
mod fixtures;
mod intake;
mod meaning;
mod notes;
mod projects;
mod purge;
mod questions;
mod rekord;
mod search;
mod snapshots;
mod storage;
mod team;
mod termyte;
mod transfer;
