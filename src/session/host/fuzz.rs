//! The fuzz target for prompt marks: any output, with marks in any order.

use super::prompt::{Mark, Prompt};
use crate::ansi::{self, Framer, Piece};
use crate::terminal::{Size, Terminal};

const NONCE: &str = "n";

/// A read that starts with `!` is a command that an agent enters.
pub fn prompt_marks(data: &[u8]) {
    let mut terminal = Terminal::new(Size { cols: 20, rows: 4 });
    let mut framer = Framer::default();
    let mut prompt = Prompt::new("/".into());
    let mut finished = 0;
    for (at_ms, read) in (0..).zip(ansi::fuzzed_reads(data)) {
        if let [b'!', command @ ..] = read {
            prompt.given = Some(String::from_utf8_lossy(command).into());
            continue;
        }
        framer.feed(read, |piece| match piece {
            Piece::Text(text) => {
                terminal.write(text);
                terminal.take_final_lines(|first, lines| prompt.note_final(first, lines));
            }
            Piece::PromptMark(payload) => {
                let Some(mark) = Mark::parse(payload, NONCE) else { return };
                assert_eq!(payload.split(';').nth(1), Some("tk=n"), "a forged mark was taken");
                if let Some(command) = prompt.apply(&mark, &terminal, at_ms) {
                    finished += 1;
                    assert!(command.number == finished && command.exit.is_some());
                    assert!(command.lines.start <= command.lines.end && command.start_ms <= command.end_ms);
                }
            }
        });
    }
}
