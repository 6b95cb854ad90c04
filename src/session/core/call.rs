//! The calls under way. Each waits for its turn, has its input written, and waits for the answer.

use std::time::Duration;

use super::event::{Answer, CallId, Effect, Refusal, Time, Write};
use super::hold::{HELD, Hold, NOT_HELD, TAKEN_OVER};
use super::keyboard::{CTRL_C, Strokes};
use super::output::Output;
use super::run::Run;
use super::shell::Shell;
use super::turn::Turn;
use super::wait::Waiting;
use super::want::{self, InnerPrompt};
use super::watcher::Watcher;
use crate::recording::{Command, Fresh, ShellKind};
use crate::session::pattern::{Found, Pattern};
use crate::session::protocol::{Call, Input, Reason, SecretEntry, Typing};

/// How long keys wait behind a command that is not entered yet, however short their own wait is.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(5);

enum Task {
    Watch,
    Type(Typing),
    /// A person's keys, from their own terminal or from the page.
    Pass(Vec<u8>),
    Held(Typing),
    Run(Box<Run>),
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Queued,
    Writing,
    Written,
    /// The lines that left the screen before the wait began are being searched.
    Scanning,
    Waiting,
}

struct Pending {
    id: CallId,
    task: Task,
    stage: Stage,
    waiting: Waiting,
    came_at: Time,
    deadline: Time,
    sent: usize,
}

/// What stands in the way of a call's input.
#[derive(Clone, Copy, Default)]
struct Queue {
    writing: bool,
    /// An earlier call has input to send.
    ahead: bool,
    /// An earlier call is waiting for its own command.
    commanding: bool,
    /// The running command is a watcher that is being ended.
    ending: bool,
}

#[derive(Default)]
pub struct Calls {
    /// In the order in which they came.
    pending: Vec<Pending>,
    hold: Option<Hold>,
    watcher: Watcher,
}

impl Calls {
    pub fn add(&mut self, id: CallId, call: Call, turn: &mut Turn) {
        match Pending::new(id, call, turn.now) {
            Ok(pending) => self.pending.push(pending),
            Err(refusal) => turn.effects.push(Effect::Reply(id, Err(refusal))),
        }
    }

    pub fn remove(&mut self, id: CallId) {
        self.pending.retain(|call| call.id != id);
        self.hold.take_if(|hold| hold.id == id);
    }

    pub fn hold(&mut self, id: CallId, turn: &mut Turn) {
        if let Some(earlier) = self.hold.replace(Hold::new(id)) {
            turn.effects.push(Effect::Reply(earlier.id, Err(TAKEN_OVER.into())));
        }
    }

    pub fn is_held(&self) -> bool {
        self.hold.is_some()
    }

    pub fn secret(&self) -> Option<SecretEntry> {
        self.hold.as_ref()?.secret()
    }

    pub fn has_command(&self) -> bool {
        self.pending.iter().any(|call| matches!(call.task, Task::Run(_)))
    }

    fn find(&mut self, id: CallId) -> Option<&mut Pending> {
        self.pending.iter_mut().find(|call| call.id == id)
    }

    pub fn note_written(&mut self, id: CallId, written: Result<usize, String>, turn: &mut Turn) {
        let Some(call) = self.find(id) else { return };
        match written {
            Ok(sent) => {
                let has_more = matches!(&call.task, Task::Run(run) if !run.is_entered());
                (call.stage, call.sent) = (if has_more { Stage::Queued } else { Stage::Written }, sent);
            }
            Err(message) => {
                self.remove(id);
                turn.effects.push(Effect::Reply(id, Err(Refusal::Plain(message))));
            }
        }
    }

    pub fn note_scanned(&mut self, id: CallId, pattern: Box<Pattern>, matched: Option<Found>) {
        if let Some(call) = self.find(id) {
            call.waiting.resume(pattern, matched);
            call.stage = Stage::Waiting;
        }
    }

    pub fn note_final(&mut self, first: u64, lines: &str, fresh: &Fresh) {
        for call in self.pending.iter_mut().filter(|call| call.stage == Stage::Waiting) {
            call.waiting.scan(first, lines, fresh);
        }
    }

    pub fn note_finished(&mut self, command: &mut Command) {
        self.watcher.mark(command);
        for call in &mut self.pending {
            if let Task::Run(run) = &mut call.task {
                run.note_finished(command);
            }
        }
    }

    /// Takes each call as far as it can go.
    pub fn advance(&mut self, shell: &mut Shell, output: &Output, turn: &mut Turn) {
        if let Some(hold) = &mut self.hold
            && let Err(why) = hold.check(shell, output, turn)
        {
            turn.effects.push(Effect::Reply(hold.id, Err(why)));
            self.hold = None;
        }

        let writing = self.pending.iter().any(|call| call.stage == Stage::Writing);
        let has_entered = |call: &Pending| matches!(&call.task, Task::Run(run) if run.is_entered());
        let own = shell.running().filter(|command| shell.input.command == Some(command.number));
        if let Some(command) = own.filter(|_| self.pending.iter().any(has_entered)) {
            self.watcher.follow(command, turn);
        }
        let ending = !self.is_held() && self.watcher.advance(shell, output, turn);
        let mut queue = Queue { writing, ending, ..Queue::default() };
        self.pending.retain_mut(|call| {
            let result = call.advance(queue, self.hold.as_mut(), shell, output, turn).transpose();
            if let Some(result) = result {
                turn.effects.push(Effect::Reply(call.id, result));
                return false;
            }

            queue.writing |= call.stage == Stage::Writing;
            queue.ahead |= call.stage == Stage::Queued;
            queue.commanding |= matches!(call.task, Task::Run(_));
            true
        });
    }
}

impl Pending {
    fn new(id: CallId, call: Call, now: Time) -> Result<Self, Refusal> {
        let deadline = now + Duration::from_millis(call.wait.timeout_ms.min(u32::MAX.into()));
        let (task, stage) = match call.input {
            None => (Task::Watch, Stage::Written),
            Some(Input::Typed(typing)) => (Task::Type(typing), Stage::Queued),
            Some(Input::Held(typing)) => (Task::Held(typing), Stage::Queued),
            Some(Input::Bytes(bytes)) => (Task::Pass(bytes), Stage::Queued),
            Some(Input::Command(text)) => {
                (Task::Run(Run::new(text, call.cwd, call.nested)?.into()), Stage::Queued)
            }
        };
        Ok(Self { id, task, stage, waiting: Waiting::new(call.wait)?, came_at: now, deadline, sent: 0 })
    }

    /// `None` means that the call is not over.
    fn advance(
        &mut self,
        queue: Queue,
        hold: Option<&mut Hold>,
        shell: &mut Shell,
        output: &Output,
        turn: &mut Turn,
    ) -> Result<Option<Answer>, Refusal> {
        if self.stage == Stage::Queued
            && let Some(strokes) = self.next_keys(queue, hold, shell, output, turn)?
        {
            turn.write(Write::Input(self.id, strokes));
            self.stage = Stage::Writing;
        }
        if self.stage == Stage::Written {
            self.stage = Stage::Waiting;
            if let Some(pattern) = self.waiting.begin(shell, output) {
                turn.effects.push(Effect::ScanLog(self.id, pattern, shell.anchor.fresh().clone()));
                self.stage = Stage::Scanning;
            }
        }
        if self.stage == Stage::Waiting { self.conclude(queue, shell, output, turn) } else { Ok(None) }
    }

    /// The writes for the input, once it is its turn. Ctrl-C and a person's keys pass the queue.
    fn next_keys(
        &mut self,
        queue: Queue,
        hold: Option<&mut Hold>,
        shell: &mut Shell,
        output: &Output,
        turn: &mut Turn,
    ) -> Result<Option<Strokes>, Refusal> {
        if hold.is_some() && matches!(self.task, Task::Type(_) | Task::Run(_)) {
            return Err(HELD.into());
        }
        let interrupts = self.interrupts(output);
        if queue.writing && interrupts {
            turn.write(Write::MakeWay);
        }

        let is_behind = match &self.task {
            Task::Run(_) => queue.ahead || queue.commanding,
            Task::Type(_) => queue.ahead && !interrupts,
            Task::Pass(_) | Task::Held(_) | Task::Watch => false,
        };
        if queue.writing {
            return Ok(None);
        }
        if is_behind {
            let is_late = turn.passed(self.deadline.max(self.came_at + QUEUE_TIMEOUT));
            return if is_late { Err(behind(shell)) } else { Ok(None) };
        }

        match &mut self.task {
            Task::Run(run) => run.next_keys(self.deadline, shell, output, turn),
            _ if shell.exit().is_some() => Err("session has exited".into()),
            Task::Watch => Ok(None),
            Task::Held(typing) => hold.ok_or(NOT_HELD)?.keys(typing, shell, output, turn),
            Task::Pass(bytes) => {
                shell.note_persons_keys(bytes);
                Ok(Some(Strokes::of(bytes.as_slice())))
            }
            Task::Type(typing) => {
                let discipline = turn.discipline();
                let strokes =
                    Strokes::typing(typing, &output.terminal, discipline.canonical || shell.takes_input())?;
                if strokes.bytes().next() == Some(CTRL_C) && discipline.signals {
                    // The kernel would drop unread input too, but only once it had room for this byte.
                    turn.write(Write::Discard);
                }

                // After a crash in raw mode, fish puts back every mode but the one that makes Ctrl-C a signal.
                let is_half_raw =
                    shell.kind == Some(ShellKind::Fish) && discipline.canonical && !discipline.signals;
                if is_half_raw && interrupts {
                    turn.write(Write::RestoreModes);
                }
                let typed = format!("{}{}", typing.text, typing.paste);
                shell.note_keys(&strokes, &typed, discipline.hides_input(), output, turn);
                Ok(Some(strokes))
            }
        }
    }

    fn interrupts(&self, output: &Output) -> bool {
        match &self.task {
            Task::Pass(bytes) => bytes.contains(&CTRL_C),
            Task::Type(typing) | Task::Held(typing) if typing.text.len() + typing.paste.len() < 8 => {
                let strokes = Strokes::typing(typing, &output.terminal, true);
                strokes.is_ok_and(|strokes| strokes.bytes().any(|byte| byte == CTRL_C))
            }
            _ => false,
        }
    }

    fn conclude(
        &mut self,
        queue: Queue,
        shell: &mut Shell,
        output: &Output,
        turn: &mut Turn,
    ) -> Result<Option<Answer>, Refusal> {
        let is_late = turn.passed(self.deadline);
        let mut run = match &mut self.task {
            Task::Run(run) => Some(run),
            _ => None,
        };
        if let Some(run) = &mut run
            && run.take_back(is_late, shell, turn)?
        {
            return Ok(None);
        }
        let own = run.as_ref().and_then(|run| run.finished()).cloned();

        let reason = if own.is_some() && shell.exit().is_none() {
            Reason::Done
        } else if output.terminal.synchronizing() && (self.waiting.wait.is_empty() || !is_late) {
            return Ok(None);
        } else if self.waiting.wait.is_empty() {
            return Ok(Some(Answer {
                finished: last_answered(shell, None),
                sent: self.sent,
                ..Answer::default()
            }));
        } else {
            match self.waiting.check(shell, output, turn) {
                Some(Reason::Input) if queue.ending && !is_late => return Ok(None),
                // The prompt is that of a shell which the command has started.
                Some(Reason::Done) if run.is_some() => Reason::Input,
                Some(reason) => reason,
                None if is_late => Reason::Deadline,
                None => return Ok(None),
            }
        };

        let mut notes = Vec::new();
        if reason == Reason::Input && run.is_some() {
            notes.extend(prompt_note(shell, output, turn).map(Into::into));
        }
        let departure = shell.nest.take_departure().filter(|_| shell.exit().is_none());
        notes.extend(departure.map(|departure| departure + "; commands now run in the shell around it"));
        let finished = if run.is_some() { own } else { last_answered(shell, Some(reason)) };
        if finished.as_ref().is_some_and(|command| shell.trapped == Some(command.number)) {
            notes.push("the EXIT trap ran when this call ended, and is gone".into());
        }
        Ok(Some(Answer {
            reason: Some(reason),
            matched: self.waiting.matched.take(),
            finished,
            sent: self.sent,
            notes,
        }))
    }
}

fn behind(shell: &Shell) -> Refusal {
    match shell.running() {
        Some(running) => Refusal::Busy {
            command: running.text.clone(),
            remedy: "Earlier calls are waiting for it; send this again after them",
        },
        None => "earlier calls are still waiting for the shell, so nothing was sent".into(),
    }
}

/// The finished command that a call which entered none reports.
fn last_answered(shell: &Shell, reason: Option<Reason>) -> Option<Command> {
    let last = shell.last.as_ref()?;
    let since_input = Some(last.number) == shell.input.command && shell.running().is_none();
    let is_program = reason == Some(Reason::Exited) && shell.kind.is_none();
    // A typed line that the shell could not read has begun no command, and the one before is not its result.
    let is_latest = shell.input.command.is_none_or(|number| number <= last.number);
    (since_input || is_program || (reason == Some(Reason::Done) && is_latest)).then(|| last.clone())
}

fn prompt_note(shell: &Shell, output: &Output, turn: &mut Turn) -> Option<&'static str> {
    let prompt =
        if shell.nest.is_ready() { InnerPrompt::Seen } else { want::inner_prompt(shell, output, turn)? };
    Some(match prompt {
        InnerPrompt::Seen => "this is a shell's prompt: term_run runs commands in it, and `exit` leaves it",
        InnerPrompt::Behind(_) => {
            "if this is a shell's prompt, term_run with nested=true runs commands in it"
        }
    })
}
