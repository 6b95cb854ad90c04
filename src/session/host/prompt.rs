//! Follows a shell through its prompt marks, and cuts its log into commands.

use std::path::PathBuf;

use crate::project::Project;
use crate::recording::{Command, Exit};
use crate::terminal::Terminal;

/// The longest command text that is kept.
const MAX_TEXT: usize = 64 << 10;

#[derive(Debug, PartialEq)]
pub enum Mark<'a> {
    /// The prompt is drawn and input starts here.
    Input,
    /// The same, for a continuation line.
    More,
    /// Output starts. zsh and fish say of which command.
    Output(&'a str),
    Ended {
        status: i32,
        cwd: &'a str,
        reporter: Reporter,
    },
}

/// What tells of a command's end. bash has all three, since an assignment can remove its hooks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reporter {
    /// Runs before the user's hooks, so it knows where the output ends.
    FirstHook,
    /// Runs after them, and has the right status even if one of them got in front.
    LastHook,
    /// Counts only if no hook has spoken.
    Prompt,
}

impl<'a> Mark<'a> {
    /// Reads `KIND;tk=NONCE;…`. A mark without the session's nonce was printed by something else.
    pub fn parse(payload: &'a str, nonce: &str) -> Option<Self> {
        let mut fields = payload.splitn(3, ';');
        let kind = fields.next()?;
        fields.next()?.strip_prefix("tk=").filter(|given| *given == nonce)?;
        let rest = fields.next().unwrap_or_default();
        let ended = |reporter| {
            let (status, cwd) = rest.split_once(';')?;
            Some(Self::Ended { status: status.parse().ok()?, cwd, reporter })
        };
        match kind {
            "B" => Some(Self::Input),
            "P" => Some(Self::More),
            "C" => Some(Self::Output(rest)),
            "D" => ended(Reporter::FirstHook),
            "E" => ended(Reporter::LastHook),
            "A" => ended(Reporter::Prompt),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    /// Reading its rc files, or drawing a prompt.
    #[default]
    Between,
    Prompt,
    Continuation,
    Running,
}

#[derive(Default)]
pub struct Prompt {
    pub phase: Phase,
    pub cwd: PathBuf,
    /// How many first-line prompts there have been.
    pub count: u64,
    pub running: Option<Command>,
    pub last: Option<Command>,
    /// The text of the command being entered, if it came whole.
    pub given: Option<String>,
    /// The lines that start with a prompt, and its length.
    starts: Vec<(u64, usize)>,
    /// The lines of the entry that have left the screen.
    scrolled: Vec<String>,
    /// The entry ran nothing and printed nothing, so the shell's status is an older one.
    blank: bool,
}

impl Prompt {
    pub fn new(cwd: PathBuf) -> Self {
        Self { cwd, ..Self::default() }
    }

    pub fn takes_input(&self) -> bool {
        matches!(self.phase, Phase::Prompt | Phase::Continuation)
    }

    pub fn entry_line(&self) -> Option<u64> {
        self.starts.first().map(|(line, _)| *line)
    }

    /// The number that the next command to be entered gets.
    pub fn next_number(&self) -> u32 {
        self.running.as_ref().or(self.last.as_ref()).map_or(1, |command| command.number + 1)
    }

    pub fn note_final(&mut self, first: u64, lines: &str) {
        if let Some(start) = self.entry_line().filter(|_| self.takes_input() && self.scrolled.len() < 2000) {
            self.scrolled.extend(lines.lines().skip(start.saturating_sub(first) as usize).map(Into::into));
        }
    }

    /// Returns the command that the mark finishes. That is at the next prompt and not at `Ended`,
    /// because bash may end each line of a pasted command on its own.
    pub fn apply(&mut self, mark: &Mark, terminal: &Terminal, at_ms: u64) -> Option<Command> {
        let line = terminal.cursor_line();
        match *mark {
            Mark::Input => {
                self.count += u64::from(self.phase != Phase::Prompt);
                self.phase = Phase::Prompt;
                self.starts = vec![(line, terminal.visible_lines().before_cursor.len())];
                self.scrolled.clear();
                return self.running.is_some().then(|| self.finish(None, line, at_ms)).flatten();
            }
            Mark::More => {
                self.phase = Phase::Continuation;
                self.starts.push((line, terminal.visible_lines().before_cursor.len()));
            }
            Mark::Output(said) => {
                if self.running.is_none() {
                    let said = (!said.is_empty()).then(|| said.replace("\r\n", "\n"));
                    let text = self.given.take().or(said).unwrap_or_else(|| self.entered_text(terminal));
                    self.begin(&text, line, at_ms);
                }
                if let Some(command) = &mut self.running {
                    command.exit = None;
                }
                self.phase = Phase::Running;
                self.blank = false;
            }
            Mark::Ended { status, cwd, reporter } => {
                // A syntax error or a comment ends without having started.
                if let Some(text) = self.given.take() {
                    let first =
                        self.entry_line().map_or(line, |entry| entry + text.lines().count() as u64).min(line);
                    self.blank = first == line;
                    self.begin(&text, first, at_ms);
                }
                if let Some(command) = &mut self.running {
                    if command.exit.is_none() || reporter == Reporter::FirstHook {
                        command.lines.end = line.max(command.lines.start);
                        command.end_ms = at_ms;
                    }
                    command.exit = Some(Exit::Code(if self.blank { 0 } else { status }));
                }
                self.phase = Phase::Between;
                self.cwd = cwd.into();
            }
        }
        None
    }

    pub fn begin(&mut self, text: &str, line: u64, at_ms: u64) {
        self.running = Some(Command {
            number: self.last.as_ref().map_or(1, |last| last.number + 1),
            text: crate::excerpt::head(text, MAX_TEXT).into(),
            cwd: self.cwd.clone(),
            lines: line..line,
            start_ms: at_ms,
            end_ms: at_ms,
            exit: None,
            branch: None,
            commit: None,
        });
    }

    /// Closes the running command. If the shell has not said how it ended, it ended with `exit`.
    pub fn finish(&mut self, exit: Option<Exit>, line: u64, at_ms: u64) -> Option<Command> {
        let mut command = self.running.take()?;
        if command.exit.is_none() {
            command.exit = exit.or(Some(Exit::Unknown));
            command.lines.end = line.max(command.lines.start);
            command.end_ms = at_ms;
        }
        let head = Project::of(&command.cwd).head();
        command.branch = head.branch;
        command.commit = head.commit;
        self.last = Some(command.clone());
        Some(command)
    }

    /// What stands after the prompts, which is all that bash tells of a typed command.
    fn entered_text(&self, terminal: &Terminal) -> String {
        let first = self.entry_line().unwrap_or(0);
        let open = terminal.open_lines();
        let on_screen = open
            .lines
            .iter()
            .take(open.cursor_line)
            .skip(first.saturating_sub(terminal.first_open_line()) as usize);
        let lines = (first..).zip(self.scrolled.iter().chain(on_screen)).map(|(number, line)| {
            let prompt = self.starts.iter().rfind(|(at, _)| *at == number).map_or(0, |(_, len)| *len);
            line.get(prompt..).unwrap_or_default()
        });
        lines.collect::<Vec<_>>().join("\n").trim().into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ansi::{Framer, samples};
    use crate::terminal::Size;

    proptest! {
        #![proptest_config(samples::config(100))]

        #[test]
        fn only_the_nonce_makes_a_mark(kind in "[A-EP]", nonce in "(tk=)?(abc|ab|abcd)?", rest in "(;-?[0-9]{1,12};\\PC*)?") {
            let payload = format!("{kind};{nonce}{rest}");
            prop_assert!(nonce == "tk=abc" || Mark::parse(&payload, "abc").is_none());
        }

        #[test]
        fn marks_in_any_order_give_whole_numbered_commands(
            steps in prop::collection::vec((samples::output(), "[A-EP];tk=n;[0-9];/", prop::option::weighted(0.2, "\\PC*")), 1..12),
        ) {
            let mut terminal = Terminal::new(Size { cols: 20, rows: 4 });
            let mut framer = Framer::default();
            let mut prompt = Prompt::new("/".into());
            let mut count = 0;
            for (at_ms, (output, payload, given)) in (0..).zip(steps) {
                terminal.write(&framer.text(&output));
                terminal.take_final_lines(|first, lines| prompt.note_final(first, lines));
                prompt.given = given;
                if let Some(command) = prompt.apply(&Mark::parse(&payload, "n").unwrap(), &terminal, at_ms) {
                    count += 1;
                    prop_assert!(command.number == count && command.exit.is_some());
                    prop_assert!(command.lines.start <= command.lines.end && command.start_ms <= command.end_ms);
                }
            }
        }
    }
}
