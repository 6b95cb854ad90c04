//! What outputs are read as, in tables.

mod causes;
mod endings;
mod lines;
mod samples;

use super::{Ending, Output, Reading, Sample};
use crate::shell_line::Line;

fn exit(code: i32) -> Ending {
    Ending { exit: Some(code), ..Ending::default() }
}

fn judge(command: &str, ending: &Ending, text: &str) -> Reading {
    Output::read(&Sample::of_text(text)).judge(&Line::parse(command), ending)
}
