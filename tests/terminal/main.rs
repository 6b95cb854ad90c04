//! Live terminals, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod shells;
