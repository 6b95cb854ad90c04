//! One call on its way through the host: wait for its turn, write its input, wait for the answer.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};

use super::keyboard::{self, CTRL_C, Job, Progress, Strokes};
use super::last_input;
use super::prompt::Phase;
use super::state::State;
use super::wait::{self, Alarm, Waiting};
use crate::excerpt;
use crate::recording::{Command, Fresh};
use crate::session::pattern::Pattern;
use crate::session::protocol::{Call, Input, Outcome, Reason, Wait};
use crate::session::shell;

/// How long a command waits for one that is running, which may have been interrupted just now.
const BUSY_GRACE: Duration = Duration::from_millis(700);
/// A shell can miss an interrupt that comes while it draws its prompt.
const INTERRUPT_AGAIN: Duration = Duration::from_millis(250);

/// What the calls of one round share.
pub struct Turn {
    pub now: Instant,
    pub alarm: Alarm,
    /// An earlier call is writing.
    pub writing: bool,
    /// A write waits for the terminal to take more.
    pub blocked: bool,
    /// A call is waiting for its own command.
    pub commanding: bool,
    /// A call wants to interrupt the program.
    pub interrupting: bool,
    /// The length of the unfinished line that the kernel holds.
    pub line: usize,
}

enum Stage {
    Queued(Option<Input>),
    Writing(Job),
    Waiting(Box<Waiting>),
}

pub struct Pending {
    stage: Stage,
    /// Until the wait begins.
    wait: Option<(Wait, Option<Pattern>)>,
    raw: bool,
    queued_at: Instant,
    deadline: Instant,
    sent: usize,
    /// The number of the command that this call entered.
    command: Option<u32>,
    finished: Option<Command>,
    /// When the shell was last interrupted, because it asked for more of a command.
    interrupted: Option<Instant>,
}

impl Pending {
    pub fn new(call: Call, now: Instant) -> Result<Self> {
        let pattern = Pattern::of(&call.wait)?;
        Ok(Self {
            deadline: now + Duration::from_millis(call.wait.timeout_ms.min(u32::MAX.into())),
            stage: Stage::Queued(call.input),
            wait: Some((call.wait, pattern)),
            raw: call.raw,
            queued_at: now,
            sent: 0,
            command: None,
            finished: None,
            interrupted: None,
        })
    }

    pub fn is_commanding(&self) -> bool {
        self.command.is_some()
    }

    pub fn is_writing(&self) -> bool {
        matches!(self.stage, Stage::Writing(_))
    }

    pub fn is_interrupting(&self, state: &State) -> bool {
        match &self.stage {
            Stage::Queued(Some(Input::Bytes(bytes))) => bytes.contains(&CTRL_C),
            Stage::Queued(Some(Input::Typed(typing))) if typing.text.len() + typing.paste.len() < 8 => {
                Strokes::typing(typing, &state.terminal, true)
                    .is_ok_and(|strokes| strokes.bytes().any(|byte| byte == CTRL_C))
            }
            _ => false,
        }
    }

    pub fn scan(&mut self, first: u64, lines: &str, fresh: &Fresh) {
        if let Stage::Waiting(waiting) = &mut self.stage {
            waiting.scan(first, lines, fresh);
        }
    }

    pub fn note_finished(&mut self, command: &Command) {
        if self.command == Some(command.number) {
            self.finished = Some(command.clone());
        }
    }

    /// Goes as far as it can. `None` means that the call is not over.
    pub fn advance(&mut self, state: &mut State, turn: &mut Turn) -> Result<Option<Outcome>> {
        if let Stage::Queued(input) = &mut self.stage {
            let input = input.take();
            match self.start(input.as_ref(), state, turn)? {
                Some(strokes) => self.stage = Stage::Writing(Job::new(strokes, turn.now)),
                None => self.stage = Stage::Queued(input),
            }
        }
        if let Stage::Writing(job) = &mut self.stage {
            let progress = if job.total == 0 {
                Progress::Written
            } else {
                job.advance(&state.pty, state.pty.discipline(), &mut turn.line, turn.now)
            };
            if job.written > std::mem::replace(&mut self.sent, job.written) {
                state.input.at = turn.now;
            }
            let again = match progress {
                Progress::Written => None,
                _ if state.exit.is_some() => None,
                Progress::Pausing(until) => Some(until),
                Progress::Blocked(until) if !turn.interrupting => {
                    turn.blocked = true;
                    Some(until)
                }
                Progress::Blocked(_) | Progress::Stalled => {
                    state.pty.discard_input();
                    turn.alarm.set(turn.now);
                    bail!(
                        "the program is not reading its input: its terminal took {} of {} bytes, and what it has not read was dropped",
                        job.written,
                        job.total
                    );
                }
            };
            if let Some(again) = again {
                turn.alarm.set(again);
                turn.writing = true;
                return Ok(None);
            }
            if job.total > 0 {
                turn.writing = false;
            }
            let (wait, pattern) = self.wait.take().unwrap_or_default();
            self.stage = Stage::Waiting(Waiting::begin(wait, pattern, state, turn.now).into());
        }
        self.conclude(state, turn)
    }

    /// The writes for the input, once it is its turn.
    fn start(
        &mut self,
        input: Option<&Input>,
        state: &mut State,
        turn: &mut Turn,
    ) -> Result<Option<Strokes>> {
        let Some(input) = input else { return Ok(Some(Strokes::default())) };
        if state.exit.is_some() && state.prompt.count == 0 && matches!(input, Input::Command(_)) {
            bail!(
                "the shell exited before its first prompt, so nothing was run; check its rc file. {}",
                screen(state)
            );
        }
        ensure!(state.exit.is_none(), "session has exited");
        if let Input::Command(command) = input {
            check_command(command)?;
        }
        if turn.writing {
            return Ok(None);
        }
        let (strokes, typed) = match input {
            // A person's keys do not move the anchor of an agent's wait.
            Input::Bytes(bytes) => {
                state.input.unsubmitted = !bytes.ends_with(b"\r");
                state.line_is_dirty = true;
                return Ok(Some(Strokes::of(bytes.as_slice())));
            }
            Input::Typed(typing) => {
                state.line_is_dirty = true;
                let prompt_enter = state.pty.discipline().canonical || state.prompt.takes_input();
                (
                    Strokes::typing(typing, &state.terminal, prompt_enter)?,
                    format!("{}{}", typing.text, typing.paste),
                )
            }
            Input::Command(_) if !self.shell_is_ready(state, turn)? => return Ok(None),
            Input::Command(command) => {
                let clear = if std::mem::take(&mut state.line_is_dirty) { shell::CLEAR_LINE } else { "" };
                let strokes = Strokes::of(format!("{clear}{}\r", keyboard::bracket(command)?));
                state.prompt.given = Some(command.clone());
                self.command = Some(state.prompt.next_number());
                self.interrupted = None;
                turn.commanding = true;
                (strokes, command.clone())
            }
        };
        if strokes.bytes().next() == Some(CTRL_C) && state.pty.discipline().signals {
            // The kernel would drop unread input too, but only once it had room for this byte.
            state.pty.discard_input();
        }
        last_input::note(state, &strokes, &typed, turn.now);
        Ok(Some(strokes))
    }

    fn shell_is_ready(&mut self, state: &mut State, turn: &mut Turn) -> Result<bool> {
        let typed_ahead = state.input.lines_ahead > 0
            && !turn.alarm.passed(state.output_at.max(state.input.at) + Duration::from_millis(80), turn.now);
        if turn.commanding {
            self.queued_at = turn.now;
        } else if state.prompt.phase == Phase::Prompt && !state.input.entering && !typed_ahead {
            return Ok(true);
        } else if state.prompt.phase == Phase::Prompt
            && state.input.entering
            && wait::awaits_keys(state, turn.now, &mut turn.alarm)
        {
            // fish keeps an unfinished or faulty line for editing, and gives no mark for that.
            state.input.entering = false;
            return Ok(true);
        } else if state.prompt.phase == Phase::Continuation {
            self.interrupt(state, turn);
        }
        let late = turn.alarm.passed(self.deadline.max(self.queued_at + BUSY_GRACE), turn.now)
            || (turn.commanding && turn.alarm.passed(self.deadline, turn.now));
        match &state.prompt.running {
            Some(running)
                if late
                    || (running.exit.is_none()
                        && !turn.commanding
                        && turn.alarm.passed(self.queued_at + BUSY_GRACE, turn.now)) =>
            {
                Err(anyhow!(
                    "the shell is still running `{}`, so nothing was run. Wait for it, type into it or send it ctrl-c with send, stop the session, or use another",
                    excerpt::line(&running.text, 80)
                ))
            }
            None if late
                || (state.prompt.count == 0 && wait::awaits_keys(state, turn.now, &mut turn.alarm)) =>
            {
                Err(anyhow!(
                    "the shell has shown no prompt, so nothing was run. Its rc file may be slow, ask something (answer with send) or start another shell (name that one as `session.shell` in the config). {}",
                    screen(state)
                ))
            }
            _ => Ok(false),
        }
    }

    fn interrupt(&mut self, state: &mut State, turn: &mut Turn) {
        if self.interrupted.is_none_or(|at| turn.now >= at + INTERRUPT_AGAIN) {
            state.prompt.given = None;
            state.pty.write(&[CTRL_C]);
            self.interrupted = Some(turn.now);
        }
        turn.alarm.set(self.interrupted.unwrap_or(turn.now) + INTERRUPT_AGAIN);
    }

    fn conclude(&mut self, state: &mut State, turn: &mut Turn) -> Result<Option<Outcome>> {
        let late = turn.alarm.passed(self.deadline, turn.now);
        if self.command.is_some() && state.prompt.phase == Phase::Continuation && self.is_waiting() {
            self.interrupt(state, turn);
        }
        let Stage::Waiting(waiting) = &mut self.stage else { return Ok(None) };
        let reason = if self.interrupted.is_some() {
            if state.prompt.phase != Phase::Prompt && state.exit.is_none() && !late {
                return Ok(None);
            }
            let ran = if self.finished.is_some() {
                "Its complete lines before that did run"
            } else {
                "Nothing was run"
            };
            bail!(
                "the command is unfinished: a quote, bracket, here-document or block is not closed. {ran}, and the shell is ready again"
            );
        } else if self.finished.is_some() && state.exit.is_none() {
            Some(Reason::Done)
        } else if state.terminal.synchronizing() && (waiting.is_empty() || !late) {
            return Ok(None);
        } else if waiting.is_empty() {
            None
        } else {
            let Some(reason) =
                waiting.check(state, turn.now, &mut turn.alarm).or(late.then_some(Reason::Deadline))
            else {
                return Ok(None);
            };
            Some(reason)
        };
        let matched = waiting
            .matched
            .take()
            .map(|line| excerpt::ends(&state.recorder.redactor.text(&line), 400).into());
        let last = state.prompt.last.clone().filter(|last| {
            let since_input = Some(last.number) == state.input.command && state.prompt.running.is_none();
            self.command.is_none()
                && (since_input
                    || reason == Some(Reason::Done)
                    || (reason == Some(Reason::Exited) && !state.has_marks()))
        });
        // A command that waited behind this one can go now.
        if self.command.is_some() {
            turn.alarm.set(turn.now);
        }
        Ok(Some(Outcome {
            matched,
            finished: self.finished.take().or(last),
            sent: self.sent,
            ..state.outcome(reason, self.raw)
        }))
    }

    fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::Waiting(_))
    }
}

fn screen(state: &State) -> String {
    format!("Its screen:\n{}", excerpt::tail(&state.screen(false).text(), 2000))
}

/// The terminal would act on a control character, and the shell would run what is left of the command.
fn check_command(command: &str) -> Result<()> {
    match command.bytes().find(|byte| byte.is_ascii_control() && !matches!(byte, b'\t' | b'\n')) {
        Some(byte) => bail!(
            "the command holds the control character 0x{byte:02x}, so nothing was run. Write it as an escape, as in printf '\\{byte:03o}', or press it as a key with send"
        ),
        None => Ok(()),
    }
}
