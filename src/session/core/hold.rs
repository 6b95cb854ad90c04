//! A person's hold on the keyboard. It ends with a prompt for a secret, so that no part of one goes anywhere else.
//!
//! The host enforces the hold, and not the page, because only the host knows at the moment of a write that a
//! hidden prompt has ended.

use std::time::Duration;

use super::event::{CallId, Record, Refusal, Time};
use super::keyboard::{SIGNAL_KEYS, Strokes, is_enter};
use super::line_text;
use super::output::Output;
use super::probe::Foreground;
use super::shell::Shell;
use super::turn::Turn;
use super::want;
use crate::session::protocol::{SecretEntry, Typing};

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
    /// The line as it stood before the person typed on it, and their text since. None after each Enter.
    typed: Option<(String, String)>,
    /// What was typed at a hidden prompt. If that ended first, the terminal would hand it to the next reader.
    withheld: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Prompt {
    Plain,
    Secret,
    /// It was for a secret, and has not been seen since then.
    Lost(Time),
}

impl Hold {
    pub fn new(id: CallId) -> Self {
        Self { id, prompt: Prompt::Plain, typed: None, withheld: Vec::new() }
    }

    pub fn secret(&self) -> Option<SecretEntry> {
        let has_typed = self.typed.as_ref().is_some_and(|(_, text)| !text.is_empty());
        match self.prompt {
            Prompt::Plain => None,
            _ if !self.withheld.is_empty() => Some(SecretEntry::Withheld),
            _ if has_typed => Some(SecretEntry::Passed),
            _ => Some(SecretEntry::Asked),
        }
    }

    /// Follows the prompt. An error says why the hold is over.
    pub fn check(&mut self, shell: &Shell, output: &Output, turn: &mut Turn) -> Result<(), Refusal> {
        if shell.exit().is_some() {
            return Err("The session has ended.".into());
        }
        let discipline = turn.discipline();
        let draws = want::draws_input(shell, output, discipline) && !discipline.hides_input();
        let is_surely_over = discipline.echo || shell.takes_input();

        self.prompt = match self.prompt {
            _ if discipline.hides_input() || (draws && self.is_answered_with_stars(output)) => Prompt::Secret,
            _ if draws && self.is_echoed(output) => Prompt::Plain,
            // The line's words may be the person's own.
            Prompt::Plain if self.typed.is_some() => Prompt::Plain,
            _ if want::takes_secret(shell, output, discipline) => Prompt::Secret,
            Prompt::Plain => Prompt::Plain,
            _ if is_surely_over => return Err(SECRET_ENDED.into()),
            Prompt::Secret => Prompt::Lost(turn.now),
            Prompt::Lost(_) => self.prompt,
        };
        match self.prompt {
            Prompt::Lost(since) if turn.passed(since + REDRAW_TIME) => Err(SECRET_ENDED.into()),
            _ => Ok(()),
        }
    }

    fn is_answered_with_stars(&self, output: &Output) -> bool {
        let typed_none = self.typed.as_ref().is_none_or(|(_, text)| !line_text::has_star(text));
        let has_typed =
            self.prompt != Prompt::Plain || self.typed.as_ref().is_some_and(|(_, text)| !text.is_empty());
        has_typed && typed_none && line_text::shows_stars(&output.terminal.visible_lines())
    }

    /// Whether the line shows the start of what was typed on it.
    fn is_echoed(&self, output: &Output) -> bool {
        let Some((before, text)) = &self.typed else { return false };
        let line = output.line();
        let shown = line.strip_prefix(before.as_str()).unwrap_or_default();
        !shown.is_empty() && text.starts_with(shown) && !line_text::has_star(shown)
    }

    /// What to write for the person's keys, once it is clear where they go.
    pub fn keys(
        &mut self,
        typing: &Typing,
        shell: &mut Shell,
        output: &Output,
        turn: &mut Turn,
    ) -> Result<Option<Strokes>, Refusal> {
        let discipline = turn.discipline();
        let strokes = Strokes::typing(typing, &output.terminal, true)?;
        let mut bytes: Vec<u8> = strokes.bytes().collect();

        let text = format!("{}{}", typing.text, typing.paste);
        match self.prompt {
            Prompt::Plain => {
                turn.record(Record::Typed { text: text.clone(), continues: shell.input.unsubmitted })
            }
            Prompt::Secret if !discipline.ahead_of_screen => {
                let reads_lines =
                    discipline.hides_input() || turn.processes().foreground == Foreground::Relay;
                bytes = self.up_to_enter(bytes, reads_lines, discipline.eof);
            }
            Prompt::Secret | Prompt::Lost(_) => return Ok(None),
        }

        self.typed.get_or_insert_with(|| (output.line(), String::new())).1.push_str(&text);
        self.typed.take_if(|_| bytes.last().copied().is_some_and(ends_line));
        shell.note_held_keys(&bytes);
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
