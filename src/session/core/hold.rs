//! A person's hold on the keyboard. It ends with a prompt for a secret, so that no part of one goes anywhere else.

use std::time::Duration;

use super::event::{CallId, Record, Refusal, Time};
use super::keyboard::{SIGNAL_KEYS, Strokes, is_enter};
use super::output::Output;
use super::probe::Foreground;
use super::shell::Shell;
use super::turn::Turn;
use super::want;
use crate::session::protocol::Typing;

pub const HELD: &str = "a person holds this session's keyboard on termkeep's page, so nothing was sent. \
    Wait for what they do, or use another session";
pub const NOT_HELD: &str = "The keyboard is not held, so nothing was sent.";
pub const TAKEN_OVER: &str = "The keyboard was taken in another window.";
const SECRET_ENDED: &str = "The hidden prompt has ended, so the keyboard was released.";
/// A prompt that echoes stars may erase its line to draw it again.
const REDRAW_TIME: Duration = Duration::from_millis(100);

pub struct Hold {
    pub id: CallId,
    prompt: Prompt,
    /// What was typed at a hidden prompt. If that ended first, the terminal would hand it to the next reader.
    withheld: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Prompt {
    /// `is_typed_at` since the last Enter, so that the line's words may be the person's own.
    Plain {
        is_typed_at: bool,
    },
    Secret,
    /// It was for a secret, and has not been seen since then.
    Lost(Time),
}

impl Hold {
    pub fn new(id: CallId) -> Self {
        Self { id, prompt: Prompt::Plain { is_typed_at: false }, withheld: Vec::new() }
    }

    /// Follows the prompt. An error says why the hold is over.
    pub fn check(&mut self, shell: &Shell, output: &Output, turn: &mut Turn) -> Result<(), Refusal> {
        if shell.exit().is_some() {
            return Err("The session has ended.".into());
        }
        let Some(discipline) = turn.discipline() else { return Ok(()) };
        let is_secret = want::takes_secret(shell, output, discipline);
        let is_surely_over = discipline.echo || shell.takes_input();

        self.prompt = match self.prompt {
            Prompt::Plain { is_typed_at: true } if !discipline.hides_input() => self.prompt,
            _ if is_secret => Prompt::Secret,
            Prompt::Plain { .. } => self.prompt,
            _ if is_surely_over => return Err(SECRET_ENDED.into()),
            Prompt::Secret => Prompt::Lost(turn.now()),
            Prompt::Lost(_) => self.prompt,
        };
        match self.prompt {
            Prompt::Lost(since) if turn.passed(since + REDRAW_TIME) => Err(SECRET_ENDED.into()),
            _ => Ok(()),
        }
    }

    /// What to write for the person's keys, once it is clear where they go.
    pub fn keys(
        &mut self,
        typing: &Typing,
        shell: &mut Shell,
        output: &Output,
        turn: &mut Turn,
    ) -> Result<Option<Strokes>, Refusal> {
        let Some(discipline) = turn.discipline() else { return Ok(None) };
        let strokes = Strokes::typing(typing, output.terminal(), true)?;
        let mut bytes: Vec<u8> = strokes.bytes().collect();

        match self.prompt {
            Prompt::Plain { .. } => {
                let text = format!("{}{}", typing.text, typing.paste);
                turn.record(Record::Typed { text, continues: shell.input().unsubmitted });
                self.prompt = Prompt::Plain { is_typed_at: !bytes.last().copied().is_some_and(ends_line) };
            }
            Prompt::Secret if !discipline.ahead_of_screen => {
                let Some(processes) = turn.processes() else { return Ok(None) };
                let reads_lines = discipline.hides_input() || processes.foreground == Foreground::Relay;
                bytes = self.up_to_enter(bytes, reads_lines, discipline.eof);
            }
            Prompt::Secret | Prompt::Lost(_) => return Ok(None),
        }
        shell.note_persons_keys(&bytes);
        Ok(Some(Strokes::of(bytes)))
    }

    /// Nothing after the end of the line. A program that `reads_lines` gets nothing before it either.
    fn up_to_enter(&mut self, mut bytes: Vec<u8>, reads_lines: bool, eof: u8) -> Vec<u8> {
        let end = bytes.iter().position(|byte| ends_line(*byte) || *byte == eof);
        bytes.truncate(end.map_or(bytes.len(), |end| end + 1));
        self.withheld.append(&mut bytes);

        match self.withheld.last().copied() {
            Some(key) if SIGNAL_KEYS.contains(&key) => {
                self.withheld.clear();
                vec![key]
            }
            _ if reads_lines && end.is_none() => Vec::new(),
            _ => std::mem::take(&mut self.withheld),
        }
    }
}

fn ends_line(byte: u8) -> bool {
    is_enter(byte) || SIGNAL_KEYS.contains(&byte)
}
