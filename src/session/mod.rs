//! Live terminals. Each has a host process of its own; servers and CLI calls are its clients.
//!
//! `client` finds, launches and calls hosts, by the `protocol`. In a `host`, the `core` decides, and
//! `sys` touches the system.

mod client;
mod core;
mod environment;
pub mod host;
mod pattern;
mod protocol;
pub mod shell;
mod sys;

pub use client::{
    HOST_COMMAND, Keyboard, Name, Order, Ports, Program, Queue, Session, Sessions, Start, Ticket, is_busy,
};
pub use environment::SESSION_VARIABLE;
pub use pattern::{Pattern, regex};
pub use protocol::{
    Call, Environment, Erasure, Input, Mirror, Outcome, Question, Reason, SecretEntry, Spot, Status, Typing,
    Wait,
};

#[cfg(any(test, fuzzing))]
pub use self::core::fuzz;
