//! The input that waits look past, and how far the shell has got with it.

use std::time::Instant;

use super::anchor::Anchor;
use super::keyboard::{CTRL_C, Strokes};
use super::prompt::{Mark, Phase};
use super::state::State;

pub struct LastInput {
    pub at: Instant,
    /// [`State::printed`] at that time.
    pub printed: u64,
    /// Lines sent that the shell has not prompted after yet.
    pub lines_ahead: usize,
    /// It submitted a line at a marked prompt, and the shell has not reacted yet.
    pub entering: bool,
    /// The command that it went to, or that it starts as one line at a marked prompt.
    pub command: Option<u32>,
    /// It did not end its line.
    pub unsubmitted: bool,
}

impl LastInput {
    pub fn none(at: Instant) -> Self {
        Self { at, printed: 0, lines_ahead: 0, entering: false, command: None, unsubmitted: false }
    }

    /// A shell has shown a new prompt, for a command or for more of one.
    pub fn note_prompt(&mut self, before: Phase) {
        self.lines_ahead = self.lines_ahead.saturating_sub(1);
        if matches!(before, Phase::Prompt | Phase::Continuation) {
            self.unsubmitted = false;
        }
    }

    /// Any mark is a reaction to what was entered, but for the same prompt drawn again.
    pub fn note_mark(&mut self, mark: &Mark, before: Phase) {
        if *mark != Mark::Input || before != Phase::Prompt {
            self.entering = false;
        }
    }
}

/// Makes this input the one that waits look past.
pub fn note(state: &mut State, strokes: &Strokes, typed: &str, now: Instant) {
    let bytes: Vec<u8> = strokes.bytes().collect();
    let Some(last) = bytes.last() else { return };
    let is_enter = |byte: &u8| matches!(byte, b'\r' | b'\n');
    let after_paste = memchr::memmem::rfind(&bytes, b"\x1b[201~").unwrap_or(0);
    let lines = bytes[after_paste..].iter().filter(|byte| is_enter(byte)).count();
    let entering = state.prompt.takes_input() && lines > 0;
    // What a full-screen program shows of unsubmitted text is its own drawing, not an echo.
    let echoes = !state.pty.discipline().hides_input() && (lines > 0 || !state.terminal.modes().alternate);
    let echo = if echoes { typed } else { "" };
    state.recorder.redactor.learn(typed);
    let goes_on =
        state.input.unsubmitted || state.input.entering || state.prompt.phase == Phase::Continuation;
    if !goes_on {
        state.recorder.expect_echo(None);
    }
    state.recorder.expect_echo(Some(typed));
    let unanswered = state.printed == state.input.printed
        && state.input.lines_ahead + usize::from(state.input.unsubmitted) > 0;
    state.anchor = if unanswered && !entering {
        std::mem::take(&mut state.anchor).and_typed(echo)
    } else {
        Anchor::new(&state.terminal, echo, entering)
    };
    let waiting = usize::from(state.prompt.phase == Phase::Running || state.input.entering);
    let answered = state.prompt.running.as_ref().filter(|_| state.has_marks()).map(|command| command.number);
    state.input = LastInput {
        at: now,
        printed: state.printed,
        lines_ahead: if lines > 0 { lines + waiting } else { 0 },
        entering: entering || state.input.entering,
        command: (entering && lines == 1 && !state.input.entering)
            .then(|| state.prompt.next_number())
            .or(answered),
        unsubmitted: !is_enter(last) && *last != CTRL_C,
    };
}
