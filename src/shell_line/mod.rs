//! What a shell line means: its steps, what their programs are for, and whose status its exit code is.
//!
//! Nothing else in termkeep reads the shell's grammar. Any text can be given, and what cannot be read within the limits
//! is one step of which nothing is known.

mod around;
mod call;
mod check;
mod commits;
mod cover;
mod discards;
mod flags;
mod flow;
pub mod fragment;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod kept;
mod line;
mod own;
mod pattern;
mod programs;
mod reach;
mod shown;
mod starts;
mod stash;
mod steps;
mod subject;
mod syntax;
mod targets;
mod task;
mod task_call;
mod usage;
mod words;
mod writes;

pub use call::Call;
pub use check::{Check, CheckKind};
pub use discards::{Discarding, Discards, Loss};
pub use kept::KeptLine;
pub use line::Line;
pub use own::calls_termkeep;
pub use pattern::matches;
pub use programs::{Password, Role};
pub use reach::{Packages, Reach};
pub use subject::{Subject, resolved};
pub use task::{NamedCheck, Task};
pub use task_call::TaskCall;
pub use usage::{Purpose, Readying};
pub use words::{join, plain_words, quote};
pub use writes::{patch_adds, writes};

/// Names of programs, subcommands or flags.
type Words = &'static [&'static str];
