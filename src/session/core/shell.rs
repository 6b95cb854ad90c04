//! The shell as one state machine: its prompt, the commands that run, the shells inside it, and the
//! last input. A session whose program is no shell has that program as its one command.

use std::path::{Path, PathBuf};

use super::anchor::Anchor;
use super::entry_lines::EntryLines;
use super::event::{Record, Time, Write};
use super::keyboard::{self, CTRL_C, Strokes};
use super::last_input::LastInput;
use super::mark::{InnerMark, Mark, Reporter};
use super::nest::{Heard, Nest};
use super::output::Output;
use super::probe::Foreground;
use super::turn::Turn;
use crate::recording::{Command, Exit, ShellKind};
use crate::session::shell::{self, inner::Script};
use crate::shell_line::Line;
use crate::terminal::Terminal;

/// The longest command text that is kept.
const MAX_TEXT: usize = 64 << 10;

/// What a session starts as.
pub struct Origin {
    /// Set if its program is a shell with prompt marks.
    pub kind: Option<ShellKind>,
    pub command: String,
    pub cwd: PathBuf,
    pub pid: u32,
    /// The name of this machine.
    pub machine: String,
    pub script: Script,
}

/// Of the shell with marks. It is `Running` for as long as there is a shell inside it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// Reading its rc files.
    Starting,
    /// Running its hooks, or drawing a prompt. A program without marks stays here.
    Between,
    Prompt,
    Continuation,
    Running,
}

pub struct Shell {
    pub kind: Option<ShellKind>,
    pid: u32,
    phase: Phase,
    cwd: PathBuf,
    running: Option<Command>,
    pub last: Option<Command>,
    /// How many commands have begun.
    count: u32,
    /// A question last ended a wait at this generation of the screen.
    pub asked: Option<u64>,
    /// The text of the command being entered, if it came whole.
    given: Option<String>,
    entry: EntryLines,
    /// The entry ran nothing and printed nothing, so the shell's status is an older one.
    blank: bool,
    /// Keys, or answers to queries, may have been left on the line since the last command.
    dirty: bool,
    /// The person who holds the keyboard has entered a line at the prompt.
    is_persons_entry: bool,
    /// A person's last key was one such as Ctrl-C, and went to the command with this number.
    interrupted_by_person: Option<u32>,
    /// The shell cannot mark where output starts, and takes no paste.
    is_old: bool,
    /// The number of the last command whose `EXIT` trap has run.
    pub trapped: Option<u32>,
    pub nest: Nest,
    pub input: LastInput,
    pub anchor: Anchor,
    is_stopping: bool,
    exit: Option<Exit>,
}

impl Shell {
    pub fn new(Origin { kind, command, cwd, pid, machine, script }: Origin) -> Self {
        let mut shell = Self {
            kind,
            pid,
            phase: if kind.is_some() { Phase::Starting } else { Phase::Between },
            cwd,
            running: None,
            last: None,
            count: 0,
            asked: None,
            given: None,
            entry: EntryLines::default(),
            blank: false,
            dirty: false,
            is_persons_entry: false,
            interrupted_by_person: None,
            is_old: false,
            trapped: None,
            nest: Nest::new(machine, script),
            input: LastInput::default(),
            anchor: Anchor::default(),
            is_stopping: false,
            exit: None,
        };

        if kind.is_none() {
            shell.running = Some(shell.command(&command, 1, 0));
        }
        shell
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn exit(&self) -> Option<&Exit> {
        self.exit.as_ref()
    }

    /// Where the next command would run.
    pub fn cwd(&self) -> &Path {
        self.nest.current().map_or(&self.cwd, |inner| &inner.cwd)
    }

    /// The same, for the innermost shell on this machine.
    pub fn local_cwd(&self) -> &Path {
        if self.nest.host().is_some() { &self.cwd } else { self.cwd() }
    }

    /// The innermost command that a shell is running. One that is itself a shell at its prompt is none.
    pub fn running(&self) -> Option<&Command> {
        let outer = self.running.as_ref().filter(|_| self.kind.is_some());
        self.nest.running().or(outer).filter(|_| !self.nest.is_ready())
    }

    /// The session's own program, if that is no shell with marks.
    pub fn program(&self) -> Option<&Command> {
        self.running.as_ref().filter(|_| self.kind.is_none())
    }

    /// Whether the process `pid` is the marked shell, in the middle of a command that has not replaced it.
    pub fn is_busy_as(&self, pid: u32) -> bool {
        let own = self.running.as_ref().filter(|_| self.kind.is_some() && pid == self.pid);
        own.is_some_and(|command| command.exit.is_some() || !Line::parse(&command.text).may_exec())
    }

    /// Since the last command at a marked prompt.
    pub fn was_typed_to(&self) -> bool {
        self.dirty
    }

    pub fn takes_input(&self) -> bool {
        matches!(self.phase, Phase::Prompt | Phase::Continuation)
    }

    /// At a first-line prompt, with nothing entered.
    pub fn is_at_prompt(&self) -> bool {
        (self.phase == Phase::Prompt && !self.input.entering) || self.nest.is_ready()
    }

    /// When the program last printed or was typed to.
    pub fn active_at(&self, output: &Output) -> Time {
        output.at.max(self.input.at)
    }

    pub fn note_final(&mut self, first: u64, lines: &str) {
        self.anchor.note_final(first, lines);
        if self.takes_input() {
            self.entry.note_final(first, lines);
        }
    }

    /// Whether the next line feed ends the echo of a command, in a shell that cannot say so.
    pub fn awaits_start(&self) -> bool {
        self.is_old && self.takes_input() && (self.input.entering || self.input.lines_ahead > 0)
    }

    /// Whether the mark ends a command's output.
    pub fn is_ended_by(&self, mark: &Mark) -> bool {
        match mark {
            Mark::Ended { .. } => self.phase == Phase::Running,
            Mark::Inner(InnerMark::Finished { .. }) => self.nest.running().is_some(),
            _ => false,
        }
    }

    /// Whether the mark is the one with which zsh ends a command, ahead of its hooks.
    pub fn is_padded_after(&self, mark: &Mark) -> bool {
        let is_prompts = matches!(mark, Mark::Ended { reporter: Reporter::Prompt, .. });
        self.kind == Some(ShellKind::Zsh) && is_prompts && self.is_ended_by(mark)
    }

    /// What is shown ahead of a mark. Output starts and ends on a line of its own, as OSC 133 has it.
    pub fn lead_in(&self, mark: &Mark, terminal: &Terminal) -> String {
        let bounds_output = match mark {
            Mark::Output(_) | Mark::Inner(InnerMark::Finished { .. }) => true,
            Mark::Ended { reporter: Reporter::Prompt, .. } => self.phase == Phase::Running,
            Mark::Ended { .. } => !matches!(self.phase, Phase::Starting | Phase::Between),
            Mark::Trap if self.nest.awaits_answer() => return "\r\x1b[K".into(),
            // What the shell has printed since the command's end is no part of its output.
            Mark::Trap
                if let Some(command) = self.running.as_ref().filter(|command| command.exit.is_some()) =>
            {
                let lines = terminal.cursor_line().saturating_sub(command.lines.end);
                return format!("\r{}\x1b[J", "\x1b[A".repeat(lines.min(100) as usize));
            }
            Mark::Inner(mark) => return self.nest.lead_in(mark, terminal),
            _ => false,
        };
        let in_line = bounds_output && !terminal.modes().alternate && !terminal.on_fresh_line();
        if in_line { "\r\n".into() } else { String::new() }
    }

    /// A command is finished at the next prompt and not at `Ended`, because bash may end each line of a
    /// pasted command on its own.
    pub fn take_mark(&mut self, mark: &Mark, terminal: &Terminal, turn: &mut Turn) {
        let line = terminal.cursor_line();
        let before = self.phase;
        match *mark {
            Mark::Ended { reporter: Reporter::Prompt, .. } if before != Phase::Running => return,
            Mark::Waiting(number) => {
                turn.write(Write::RestoreModes);
                return turn.write(Write::GoOn(number));
            }
            Mark::Inner(ref mark) => return self.take_inner_mark(mark, line, turn),
            Mark::Stages(ref stages) => return self.take_stages(stages),
            Mark::Trap => return self.take_trap(),
            Mark::NoStarts => return self.is_old = true,
            Mark::Unmarked => self.phase = Phase::Between,
            Mark::Input => self.take_prompt(terminal, turn),
            Mark::More => {
                // What was taken for a whole command was only its first line.
                if self.is_old && self.running.take().is_some() {
                    self.count -= 1;
                }
                self.phase = Phase::Continuation;
                self.entry.add_prompt(terminal);
                self.anchor.prompted(line);
            }
            Mark::Output(said) => self.take_start(said, terminal, turn),
            Mark::Ended { status, cwd, reporter } => {
                self.take_end(status, reporter, line, turn);
                self.cwd = cwd.into();
            }
        }

        if before == Phase::Starting && self.phase != Phase::Starting {
            turn.record(Record::Started);
        }
        // Any mark is a reaction to what was entered, but for the same prompt drawn again.
        let is_redraw = *mark == Mark::Input && before == Phase::Prompt;
        self.input.entering &= is_redraw;
        if matches!(mark, Mark::Input | Mark::More) && !is_redraw {
            self.input.lines_ahead = self.input.lines_ahead.saturating_sub(1);
            self.input.unsubmitted &= !matches!(before, Phase::Prompt | Phase::Continuation);
        }
    }

    fn take_prompt(&mut self, terminal: &Terminal, turn: &mut Turn) {
        self.phase = Phase::Prompt;
        self.entry = EntryLines::default();
        self.entry.add_prompt(terminal);
        self.finish_all(Exit::Unknown, terminal.cursor_line(), turn);
    }

    fn take_start(&mut self, said: &str, terminal: &Terminal, turn: &mut Turn) {
        if self.running.is_none() {
            let said = (!said.is_empty()).then(|| said.replace("\r\n", "\n"));
            let text = self.given.take().or(said).unwrap_or_else(|| self.entry.text(terminal));
            if self.is_old && text.is_empty() {
                return;
            }
            self.running = Some(self.begin(&text, self.entry.first(), terminal.cursor_line(), turn));
        }
        if let Some(command) = &mut self.running {
            command.exit = None;
            command.pipe.clear();
        }
        self.phase = Phase::Running;
        self.blank = false;
    }

    fn take_end(&mut self, status: i32, reporter: Reporter, line: u64, turn: &mut Turn) {
        // A syntax error or a comment ends without having started.
        if let Some(text) = self.given.take() {
            let entry = self.entry.first();
            let first = entry.map_or(line, |entry| entry + text.lines().count() as u64).min(line);
            self.blank = first == line;
            self.running = Some(self.begin(&text, entry, first, turn));
        } else {
            self.anchor.prompted(line);
        }

        self.leave_nest(&Exit::Code(status), line, turn);
        if let Some(command) = &mut self.running {
            if command.exit.is_none() || reporter == Reporter::FirstHook {
                command.lines.end = self.nest.end_of(command, line);
                command.end_ms = turn.now_ms();
            }
            command.exit = Some(Exit::Code(if self.blank { 0 } else { status }));
        }
        if self.phase != Phase::Starting {
            self.phase = Phase::Between;
        }
    }

    /// A shell with marks has reported the command's end by now, and does so again after the trap.
    fn take_trap(&mut self) {
        self.nest.note_trap();
        self.trapped = self.nest.running().or(self.running.as_ref()).map(|command| command.number);
        if let Some(command) = &mut self.running {
            command.exit = None;
            self.phase = Phase::Running;
        }
    }

    /// A shell keeps these past a line that starts no process, so they must fit the command.
    fn take_stages(&mut self, stages: &[i32]) {
        let fits = |command: &&mut Command| {
            command.text.contains('|') && command.status().is_some_and(|status| stages.contains(&status))
        };
        if let Some(command) = self.running.as_mut().filter(fits) {
            command.pipe = stages.into();
        }
    }

    fn take_inner_mark(&mut self, mark: &InnerMark, line: u64, turn: &mut Turn) {
        // The rc file has started another shell in place of this one.
        if self.phase == Phase::Starting {
            self.phase = Phase::Between;
            turn.record(Record::Started);
        }
        match self.nest.take_mark(mark, line, turn.now_ms()) {
            Heard::Nothing => {}
            Heard::Start(text) => {
                let entry = line.saturating_sub(text.lines().count() as u64);
                let command = self.begin(&text, Some(entry), line, turn);
                self.nest.run(command, entry);
            }
            Heard::Ends(commands) => commands.into_iter().for_each(|command| self.finish(command, turn)),
        }
    }

    fn command(&mut self, text: &str, line: u64, at_ms: u64) -> Command {
        self.count += 1;
        Command {
            number: self.count,
            text: crate::excerpt::head(text, MAX_TEXT).into(),
            cwd: self.cwd().into(),
            lines: line..line,
            start_ms: at_ms,
            end_ms: at_ms,
            ended_at: None,
            exit: None,
            branch: None,
            commit: None,
            host: self.nest.host().map(Into::into),
            pipe: Vec::new(),
            stopped: false,
            first_run_end: None,
            drew_above: false,
            observed: Vec::new(),
            verdict: None,
            by_person: std::mem::take(&mut self.is_persons_entry),
        }
    }

    /// A command that was entered from line `entry` on, and whose output starts at `line`.
    fn begin(&mut self, text: &str, entry: Option<u64>, line: u64, turn: &mut Turn) -> Command {
        let command = self.command(text, line, turn.now_ms());
        self.anchor.entered(entry.unwrap_or(line)..line);
        turn.record(Record::Began(command.text.clone()));
        command
    }

    fn finish(&mut self, mut command: Command, turn: &mut Turn) {
        let went_to_it = self.input.command.or(self.kind.is_none().then_some(1)) == Some(command.number);
        command.stopped = self.is_stopping
            || (self.input.interrupted && went_to_it)
            || self.interrupted_by_person == Some(command.number);
        turn.record(Record::Finished(command.clone()));
        self.last = Some(command);
    }

    fn leave_nest(&mut self, exit: &Exit, line: u64, turn: &mut Turn) {
        for command in self.nest.leave(exit, line, turn.now_ms()) {
            self.finish(command, turn);
        }
    }

    /// Closes every command. If the shell has not said how its own ended, that was with `exit`.
    fn finish_all(&mut self, exit: Exit, line: u64, turn: &mut Turn) {
        self.leave_nest(&exit, line, turn);
        let Some(mut command) = self.running.take() else { return };
        if command.exit.is_none() {
            command.exit = Some(exit);
            command.lines.end = self.nest.end_of(&command, line);
            command.end_ms = turn.now_ms();
        }
        self.finish(command, turn);
    }

    /// `line` is the end of the log.
    pub fn take_exit(&mut self, exit: Exit, line: u64, turn: &mut Turn) {
        self.finish_all(exit.clone(), line, turn);
        self.exit = Some(exit);
    }

    /// The keys that enter a command at the prompt, and the number that it will get. `line` is what
    /// the shell is given for the `command`.
    pub fn enter(
        &mut self,
        command: &str,
        line: &str,
        output: &Output,
        turn: &mut Turn,
    ) -> anyhow::Result<(Strokes, u32)> {
        let number = self.count + 1;
        if let Some(strokes) = self.nest.give(command, line, number, output) {
            turn.record(Record::Typed { text: command.into(), continues: false });
            self.anchor = Anchor::new(&output.terminal, command, true);
            self.input = LastInput {
                at: turn.now,
                printed: output.printed,
                command: Some(number),
                ..LastInput::default()
            };
            return Ok((strokes, number));
        }

        if !self.is_old {
            turn.record(Record::Entering(line.into()));
        }
        let clear = if std::mem::take(&mut self.dirty) { shell::CLEAR_LINE } else { "" };
        let strokes = Strokes::of(match shell::long_fish_command(line) {
            Some(keys) if self.kind == Some(ShellKind::Fish) => format!("{clear}{keys}"),
            _ if self.is_old => format!("\x05\x15{line}\r"),
            _ => format!("{clear}{}\r", keyboard::bracket(line)?),
        });
        self.given = Some(command.into());
        self.note_input(&strokes, line, false, output, turn);
        Ok((strokes, number))
    }

    /// Asks the shell whose prompt is showing who it is. It is `far` if only its text is known.
    pub fn greet(&mut self, far: Option<Foreground>, output: &Output, turn: &mut Turn) {
        self.input.at = turn.now;
        self.nest.greet(far, output, turn);
    }

    /// Drops the command that the shell wants more of.
    pub fn interrupt(&mut self, turn: &mut Turn) {
        self.given = None;
        turn.write(Write::Aside(vec![CTRL_C]));
    }

    /// fish keeps an unfinished or faulty line for editing, and gives no mark for that.
    pub fn note_entry_kept(&mut self) {
        self.input.entering = false;
    }

    pub fn note_written(&mut self, now: Time) {
        self.input.at = now;
    }

    pub fn note_stop(&mut self) {
        self.is_stopping |= self.exit.is_none();
    }

    pub fn was_stopped(&self) -> bool {
        self.is_stopping && self.exit.is_some()
    }

    pub fn note_replies(&mut self) {
        self.dirty = true;
    }

    /// A person's keys do not move the anchor of an agent's wait.
    pub fn note_persons_keys(&mut self, bytes: &[u8]) {
        self.dirty = true;
        self.input.unsubmitted = !bytes.ends_with(b"\r");
        let interrupts = bytes.last().is_some_and(|key| keyboard::SIGNAL_KEYS.contains(key));
        let running = self.running().or(self.program()).filter(|_| interrupts);
        self.interrupted_by_person = running.map(|command| command.number);
        self.nest.note_keys(bytes.contains(&b'\r'));
    }

    pub fn note_held_keys(&mut self, bytes: &[u8]) {
        self.is_persons_entry |= self.takes_input() && bytes.contains(&b'\r');
        self.note_persons_keys(bytes);
    }

    /// Makes these keys the input that waits look past. `typed` is the text among them.
    pub fn note_keys(
        &mut self,
        strokes: &Strokes,
        typed: &str,
        hidden: bool,
        output: &Output,
        turn: &mut Turn,
    ) {
        self.dirty = true;
        self.nest.note_keys(strokes.lines() > 0);
        self.note_input(strokes, typed, hidden, output, turn);
    }

    fn note_input(&mut self, strokes: &Strokes, typed: &str, hidden: bool, output: &Output, turn: &mut Turn) {
        let Some(last) = strokes.last() else { return };
        self.is_persons_entry = false;
        self.interrupted_by_person = None;
        let before = &self.input;
        let lines = strokes.lines();
        let entering = self.takes_input() && lines > 0;
        let continues = before.unsubmitted || before.entering || self.phase == Phase::Continuation;
        turn.record(Record::Typed { text: typed.into(), continues });

        // What a full-screen program shows of unsubmitted text is its own drawing, not an echo.
        let echoes = !hidden && (lines > 0 || !output.terminal.modes().alternate);
        let echo = if echoes { typed } else { "" };
        let unanswered = output.printed == before.printed && (before.lines_ahead > 0 || before.unsubmitted);
        self.anchor = if unanswered && !entering {
            std::mem::take(&mut self.anchor).and_typed(echo)
        } else {
            Anchor::new(&output.terminal, echo, entering)
        };

        let waiting = usize::from(self.phase == Phase::Running || before.entering);
        let starts_command = entering && lines == 1 && !before.entering;
        self.input = LastInput {
            at: turn.now,
            printed: output.printed,
            lines_ahead: if lines > 0 { lines + waiting } else { 0 },
            entering: entering || before.entering,
            command: starts_command
                .then_some(self.count + 1)
                .or(self.running().map(|command| command.number)),
            unsubmitted: !keyboard::is_enter(last) && last != CTRL_C,
            interrupted: keyboard::SIGNAL_KEYS.contains(&last),
        };
    }
}
