//! Shells without marks: one inside another, one behind `ssh`, or one that is too old for them.
//!
//! Nothing is installed in them. A greeting asks such a shell who it is, and each command is then typed
//! between two that print marks. The echo of all that is hidden, and the plain command shown in its place.
//!
//! The prompt is left unchanged, because themes rewrite prompts and nothing may stay behind on a remote
//! machine.

use std::path::PathBuf;
use std::time::Duration;

use super::event::{Time, Write};
use super::keyboard::{self, Strokes};
use super::mark::{Hello, InnerMark};
use super::output::Output;
use super::probe::Foreground;
use super::turn::Turn;
use crate::ansi::{self, Sequence};
use crate::recording::{Command, Exit, ShellKind};
use crate::session::shell::inner::{Dialect, Request, Script};
use crate::shell_line::Line;
use crate::terminal::Terminal;

/// How long a shell may be silent before it is clear that it has not understood.
const ANSWER_WITHIN: Duration = Duration::from_secs(4);
const MAX_HIDDEN: usize = 16 << 10;
/// How ssh ends when it has lost its connection.
const SSH_FAILED: i32 = 255;

/// A shell that has answered a greeting.
#[derive(Clone)]
pub struct Inner {
    pid: u32,
    /// Set if it is on another machine.
    host: Option<String>,
    pub dialect: Dialect,
    kind: Option<ShellKind>,
    pub cwd: PathBuf,
    /// Of its last command.
    status: i32,
    prompt: String,
    /// It has been given the settings of an agent's shell.
    set_up: bool,
}

impl Inner {
    fn is(&self, other: &Self) -> bool {
        self.pid == other.pid && self.host == other.host
    }
}

enum Stage {
    /// A command runs, or something that no mark tells of.
    Unknown,
    Greeted {
        prompt: String,
        far: Option<Foreground>,
    },
    /// At its prompt. It is `touched` by keys that may have gone to it.
    Ready {
        touched: bool,
    },
    Given(String),
}

pub enum Heard {
    Nothing,
    Start(String),
    Ends(Vec<Command>),
}

pub struct Nest {
    machine: String,
    script: Script,
    stage: Stage,
    /// The shell that spoke last.
    current: Option<Inner>,
    /// Outermost first. Each but the last has started the shell of the next.
    running: Vec<(Inner, Command)>,
    /// Keys have been pressed since the last command was given.
    touched: bool,
    /// The echo so far, while it is hidden.
    hidden: Option<String>,
    /// The greeting has set off an `EXIT` trap, whose output is not hidden.
    is_in_trap: bool,
    /// For a command that started a shell, the line on which that shell took its first command.
    handovers: Vec<(u32, u64)>,
    departure: Option<String>,
}

impl Nest {
    pub fn new(machine: String, script: Script) -> Self {
        Self {
            machine,
            script,
            stage: Stage::Unknown,
            current: None,
            running: Vec::new(),
            touched: false,
            hidden: None,
            is_in_trap: false,
            handovers: Vec::new(),
            departure: None,
        }
    }

    pub fn current(&self) -> Option<&Inner> {
        self.current.as_ref()
    }

    pub fn host(&self) -> Option<&str> {
        self.current.as_ref()?.host.as_deref()
    }

    pub fn running(&self) -> Option<&Command> {
        self.running.last().map(|(_, command)| command)
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.stage, Stage::Ready { .. })
    }

    /// Ready, and nothing can have changed that.
    pub fn is_surely_ready(&self) -> bool {
        matches!(self.stage, Stage::Ready { touched: false })
    }

    /// The host has typed something, and the shell's answer is due.
    pub fn awaits_answer(&self) -> bool {
        self.hidden.is_some()
    }

    /// Whether `line` is the prompt that the current shell last showed.
    pub fn knows_prompt(&self, line: &str) -> bool {
        self.current.as_ref().is_some_and(|inner| inner.prompt == line)
    }

    /// The command that the local process `pid` has been given and has not finished.
    pub fn command_of(&self, pid: u32) -> Option<&Command> {
        let (_, command) = self.running.iter().find(|(inner, _)| inner.pid == pid && inner.host.is_none())?;
        Some(command)
    }

    /// Whether the current shell owes the end of a command.
    pub fn is_owed(&self) -> bool {
        self.running.last().zip(self.current.as_ref()).is_some_and(|((owner, _), current)| owner.is(current))
    }

    /// Says, once, that a shell inside has ended.
    pub fn take_departure(&mut self) -> Option<String> {
        self.departure.take()
    }

    pub fn greet(&mut self, far: Option<Foreground>, output: &Output, turn: &mut Turn) {
        self.stage = Stage::Greeted { prompt: output.line(), far };
        (self.touched, self.is_in_trap) = (false, false);
        self.hidden = Some(String::new());
        turn.write(Write::Aside(keys(&self.script.greeting(), &output.terminal)));
    }

    /// The keys that have the current shell run `line` as command `number`, if it is at its prompt.
    pub fn give(&mut self, command: &str, line: &str, number: u32, output: &Output) -> Option<Strokes> {
        let ready = self.is_ready();
        let inner = self.current.as_mut().filter(|_| ready)?;
        let prompt = output.line();
        if prompt.ends_with(' ') {
            inner.prompt = prompt;
        }

        let typed = self.script.command(&Request {
            kind: inner.kind,
            line,
            number,
            last_status: inner.status,
            is_first: !std::mem::replace(&mut inner.set_up, true),
            is_local: inner.host.is_none(),
        });
        self.stage = Stage::Given(command.into());
        self.touched = false;
        self.hidden = Some(String::new());
        Some(Strokes::of(keys(&typed, &output.terminal)))
    }

    /// `submitted` says that they end a line.
    pub fn note_keys(&mut self, submitted: bool) {
        self.touched = true;
        if self.hidden.is_none() {
            let stays = self.is_ready() && !submitted;
            self.stage = if stays { Stage::Ready { touched: true } } else { Stage::Unknown };
        }
    }

    pub fn note_trap(&mut self) {
        self.is_in_trap = matches!(self.stage, Stage::Greeted { .. });
    }

    /// Only what sets a mode or asks something is left of hidden output.
    pub fn hide(&mut self, text: &str) -> Option<String> {
        let hidden = self.hidden.as_mut().filter(|_| !self.is_in_trap)?;
        if hidden.len() < MAX_HIDDEN {
            *hidden += &ansi::strip(text);
        }
        let is_kept = |kind: &Sequence| match kind {
            Sequence::Csi { params: [b'?' | b'>' | b'<' | b'=', ..], .. } | Sequence::Simple(b"=" | b">") => {
                true
            }
            Sequence::Csi { action, .. } => matches!(action, b'n' | b'c'),
            _ => false,
        };
        Some(ansi::sequences(text).filter(|(kind, _)| is_kept(kind)).map(|(_, range)| &text[range]).collect())
    }

    /// Gives the output that was hidden, once it is clear that no answer is coming.
    pub fn give_up_hiding(&mut self, active_at: Time, turn: &mut Turn) -> Option<String> {
        let hidden = self.hidden.take_if(|_| turn.passed(active_at + ANSWER_WITHIN))?;
        Some(hidden.replace('\n', "\r\n"))
    }

    /// What stands in for the hidden echo.
    pub fn lead_in(&self, mark: &InnerMark, terminal: &Terminal) -> String {
        match (mark, &self.stage, &self.current) {
            // The shell is about to draw its prompt again.
            (InnerMark::Hello(_), Stage::Greeted { .. }, _) => "\r\x1b[K".into(),
            (InnerMark::Started, Stage::Given(text), Some(inner)) => {
                let prompt = if terminal.on_fresh_line() { &inner.prompt } else { "" };
                format!("\x1b[K{prompt}{}\r\n", text.replace('\n', "\r\n"))
            }
            _ => String::new(),
        }
    }

    pub fn take_mark(&mut self, mark: &InnerMark, line: u64, at_ms: u64) -> Heard {
        match (mark, std::mem::replace(&mut self.stage, Stage::Unknown)) {
            (InnerMark::Hello(hello), Stage::Greeted { prompt, far }) => {
                let inner = self.introduce(hello, prompt, far);
                // A shell that answers has ended its command, as after Ctrl-C, which drops the closing mark too.
                let owed = self.running.iter().position(|(owner, _)| owner.is(&inner));
                let exit = hello.status.map_or(Exit::Unknown, Exit::Code);
                let ended = self.end_from(owed.unwrap_or(self.running.len()), &exit, line, at_ms);
                self.arrive(inner);
                Heard::Ends(ended)
            }
            (InnerMark::Started, Stage::Given(text)) => {
                self.hidden = None;
                Heard::Start(text)
            }
            (InnerMark::Finished { number, status, cwd }, stage) => {
                let Some(index) = self.running.iter().position(|(_, command)| command.number == *number)
                else {
                    self.stage = stage;
                    return Heard::Nothing;
                };
                let inner = Inner { cwd: cwd.into(), status: *status, ..self.running[index].0.clone() };
                self.note_departure(Some(&inner));
                let ended = self.end_from(index, &Exit::Code(*status), line, at_ms);
                self.arrive(inner);
                Heard::Ends(ended)
            }
            (_, stage) => {
                self.stage = stage;
                Heard::Nothing
            }
        }
    }

    fn introduce(&self, hello: &Hello, prompt: String, far: Option<Foreground>) -> Inner {
        let name: String = hello.machine.chars().filter(char::is_ascii_graphic).take(64).collect();
        let is_remote = far.is_some_and(|through| through == Foreground::Relay || name != self.machine);
        Inner {
            pid: hello.pid,
            host: is_remote.then(|| if name.is_empty() { "unknown".into() } else { name }),
            dialect: if hello.kind == Some(ShellKind::Fish) { Dialect::Fish } else { Dialect::Posix },
            kind: hello.kind,
            cwd: hello.cwd.into(),
            status: hello.status.unwrap_or(0),
            prompt,
            set_up: false,
        }
    }

    fn arrive(&mut self, inner: Inner) {
        self.current = Some(inner);
        self.stage = Stage::Ready { touched: self.touched };
        (self.hidden, self.is_in_trap) = (None, false);
    }

    /// The current shell runs `command`, which was entered on line `entry`.
    pub fn run(&mut self, command: Command, entry: u64) {
        let Some(inner) = self.current.clone() else { return };
        let outer = self.running().map_or(0, |outer| outer.number);
        if self.handovers.iter().all(|(number, _)| *number != outer) {
            self.handovers.push((outer, entry));
        }
        self.running.push((inner, command));
    }

    /// Where the output of the outermost command ends, which is before that of the commands inside it.
    pub fn end_of(&mut self, command: &Command, line: u64) -> u64 {
        self.handovers.retain(|(number, entry)| *number == 0 && *entry >= command.lines.start);
        self.handovers.first().map_or(line, |(_, entry)| *entry).max(command.lines.start)
    }

    /// The outermost command has ended with `exit`, and every shell inside it.
    pub fn leave(&mut self, exit: &Exit, line: u64, at_ms: u64) -> Vec<Command> {
        self.note_departure(None);
        let inside = std::mem::take(&mut self.running);
        let ended = inside.into_iter().rev().map(|(_, command)| {
            let exit = exit_with_shell(&command, exit);
            self.close(command, exit, line, at_ms)
        });
        let ended = ended.collect();
        (self.stage, self.current, self.hidden) = (Stage::Unknown, None, None);
        ended
    }

    /// Ends the command at `index` with `exit`, and those inside it with their shells. The innermost is first.
    fn end_from(&mut self, index: usize, exit: &Exit, line: u64, at_ms: u64) -> Vec<Command> {
        let ended =
            self.running.split_off(index).into_iter().enumerate().rev().map(|(depth, (_, command))| {
                let exit = if depth == 0 { exit.clone() } else { exit_with_shell(&command, exit) };
                self.close(command, exit, line, at_ms)
            });
        ended.collect()
    }

    fn close(&mut self, mut command: Command, exit: Exit, line: u64, at_ms: u64) -> Command {
        let handover = self.handovers.pop_if(|(number, _)| *number == command.number);
        command.lines.end = handover.map_or(line, |(_, entry)| entry).max(command.lines.start);
        Command { exit: Some(exit), end_ms: at_ms, ..command }
    }

    fn note_departure(&mut self, to: Option<&Inner>) {
        let Some(from) = self.current.as_ref().filter(|from| !to.is_some_and(|to| to.is(from))) else {
            return;
        };
        let shell =
            from.host.as_ref().map_or("the inner shell".into(), |host| format!("the shell on {host}"));
        self.departure = Some(format!("{shell} has ended, with its folder and variables"));
    }
}

/// How a command ended that took its shell with it, when the command that started the shell ended with `outer`.
fn exit_with_shell(command: &Command, outer: &Exit) -> Exit {
    let leaves = Line::parse(&command.text).ends_shell();
    let tells = outer.code().is_some_and(|code| code != 0 && code != SSH_FAILED);
    if leaves || tells { outer.clone() } else { Exit::Unknown }
}

/// Ctrl-U empties the line, in a line editor and in the kernel alike. A paste is safe from the editor's plugins.
fn keys(line: &str, terminal: &Terminal) -> Vec<u8> {
    let pasted = terminal.modes().bracketed_paste.then(|| keyboard::bracket(line).ok()).flatten();
    format!("\x15{}\n", pasted.as_deref().unwrap_or(line)).into_bytes()
}
