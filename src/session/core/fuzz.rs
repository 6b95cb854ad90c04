//! The fuzz target for prompt marks: any output, with marks in any order, and calls in between.

use super::rig::Rig;
use crate::ansi;

/// A read that starts with `!` is a command that an agent enters.
pub fn prompt_marks(data: &[u8]) {
    let mut rig = Rig::new();
    for read in ansi::fuzzed_reads(data) {
        match read {
            [b'!', command @ ..] => drop(rig.run(&String::from_utf8_lossy(command))),
            output => rig.print(output),
        }
        rig.pass(100);
    }

    let mut numbers: Vec<u32> = rig.finished.iter().map(|command| command.number).collect();
    numbers.sort_unstable();
    assert!(numbers.is_sorted_by(|a, b| a < b), "a command finished twice");
    for command in &rig.finished {
        assert!(command.exit.is_some());
        assert!(command.lines.start <= command.lines.end && command.start_ms <= command.end_ms);
    }
}
