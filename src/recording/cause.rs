//! How a command has ended, and which lines of a log say why.

use std::ops::Range;

use super::{Command, Log};
use crate::verdict::{Ending, Output, Sample};

impl Command {
    pub fn ending(&self) -> Ending {
        Ending {
            exit: self.status(),
            pipe: self.pipe.clone(),
            was_stopped: self.stopped,
            ..Ending::default()
        }
    }
}

impl Log {
    /// The lines that keep the cause, if `lines` do not fit the budget and tell of an error.
    pub fn cause(&self, lines: Range<u64>, budget: usize, is_failure: bool) -> Option<String> {
        self.start(lines.clone(), budget).left_out?;
        Output::read(&Sample::of_blocks(self.chunks(lines.clone()))).excerpt(lines, budget, is_failure)
    }
}
