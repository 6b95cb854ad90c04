//! A person's own terminal in raw mode, and as it was afterwards.

use std::io::{self, IsTerminal, Write};

use rustix::termios::{self, OptionalActions, Termios};

/// Undoes whatever a program may have left on, without moving the cursor.
const RESET: &str = "\x1b7\x1b[r\x1b[?1047l\x1b8\x1b[0m\x1b[?25h\x1b[0 q\x1b[?1l\x1b>\x1b[<9u\x1b[>4;0m\
    \x1b[?9;1000;1002;1003;1004;1005;1006;2004;2026l";

/// Keeps the terminal raw for as long as it lives.
pub struct RawMode(Option<Termios>);

impl RawMode {
    /// Does nothing if standard input is not a terminal.
    pub fn enter() -> Self {
        let saved = termios::tcgetattr(io::stdin()).ok();
        if let Some(mut raw) = saved.clone() {
            raw.make_raw();
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw);
        }
        Self(saved)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        if io::stdout().is_terminal() {
            let _ = io::stdout().write_all(RESET.as_bytes()).and_then(|()| io::stdout().flush());
        }
        if let Some(saved) = &self.0 {
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, saved);
        }
    }
}
