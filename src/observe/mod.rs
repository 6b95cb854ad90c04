//! Observes the checks of a shell line while they run, and keeps their own statuses and whole outputs.
//!
//! Whoever knows a line [`arm`]s it. The line's shell then loads a function for each program that starts a check, which
//! runs that program under an observer. Afterwards [`collect`] gives what the observers have seen.
//!
//! Functions leave the call as the agent wrote it, so the client's permission rules still match. A trap would
//! not do, because behind `eval` it cannot see the statuses of a pipe.

mod armed;
mod child;
mod keeper;
mod observer;
mod outputs;
mod relay;
mod results;
mod script;
mod tag;

pub use armed::arm;
pub use observer::{COMMAND, main};
pub use outputs::{folder, output, remove, stored, sweep};
pub use results::collect;
pub use script::{functions_of, startup};

/// One call of a shell tool. Arming and collecting must give the same session and id, or without an id the same text.
pub struct ShellCall<'a> {
    /// The id of the conversation, or of termkeep's own session.
    pub session: &'a str,
    /// The id of the call, which is empty if the client has none.
    pub id: &'a str,
    /// The line is given unmasked, and never reaches the disk.
    pub text: &'a str,
}
