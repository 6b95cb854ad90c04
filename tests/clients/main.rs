//! Real conversations with real clients and a scripted model, and recordings of them that need no client.

#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod continuing;
mod conversations;
mod model;
mod observing;
mod particular;
mod plugin;
mod project;
mod recording;
mod rig;
mod stops;
mod undo;
mod wire;
