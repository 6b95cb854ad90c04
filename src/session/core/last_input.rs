//! The input that waits look past, and how far the shell has got with it.

use super::event::Time;

#[derive(Default)]
pub struct LastInput {
    pub at: Time,
    /// How much had been printed by then.
    pub printed: u64,
    /// Lines sent that the shell has not prompted after yet.
    pub lines_ahead: usize,
    /// It submitted a line at a marked prompt, and the shell has not reacted yet.
    pub entering: bool,
    /// The command that it went to, or that it starts as one line at a marked prompt.
    pub command: Option<u32>,
    /// It did not end its line.
    pub unsubmitted: bool,
    /// It ended in Ctrl-C, Ctrl-Z or Ctrl-\.
    pub interrupted: bool,
}
