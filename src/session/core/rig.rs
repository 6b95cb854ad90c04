//! A core with a scripted system around it, for tests and for the fuzzer.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use super::{
    Activity, Answer, CallId, Core, Discipline, Effect, Event, Foreground, Origin, Processes, Record,
    Refusal, System, Time, Write,
};
use crate::recording::{Command, ShellKind};
use crate::session::protocol::{Call, Input, Wait};
use crate::session::shell::inner::Script;
use crate::shell_line::Line;
use crate::terminal::{Size, Terminal};

pub const SHELL_PID: u32 = 100;

pub struct Rig {
    pub core: Core,
    /// What probes find.
    pub discipline: Discipline,
    pub processes: Processes,
    /// All that has been written to the program.
    pub written: Vec<u8>,
    pub finished: Vec<Command>,
    pub replies: HashMap<u64, Result<Answer, Refusal>>,
    now: Time,
    wake_at: Option<Time>,
    calls: u64,
}

impl System for (Discipline, Processes) {
    fn discipline(&self) -> Discipline {
        self.0
    }

    fn processes(&self) -> Processes {
        self.1
    }

    fn line(&self, command: &Command) -> Rc<Line> {
        Line::parse(&command.text).into()
    }
}

impl Rig {
    /// bash, before its first prompt. Its marks carry `tk=n`.
    pub fn new() -> Self {
        let script = Script { nonce: "n".into(), exports: "/exports".into() };
        let (command, cwd, machine) = ("bash".into(), "/app".into(), "here".into());
        let origin = Origin { kind: Some(ShellKind::Bash), command, cwd, pid: SHELL_PID, machine, script };
        Self {
            core: Core::new(origin, Terminal::new(Size { cols: 40, rows: 6 })),
            discipline: Discipline { canonical: true, echo: true, signals: true, ..Discipline::default() },
            processes: Processes {
                activity: Activity::Polling,
                is_opaque: false,
                has_task: false,
                foreground: Foreground::Shell(SHELL_PID + 1),
                alone: false,
            },
            written: Vec::new(),
            finished: Vec::new(),
            replies: HashMap::new(),
            now: Time::ZERO,
            wake_at: None,
            calls: 0,
        }
    }

    fn step(&mut self, event: Event) {
        let system = (self.discipline, self.processes);
        let mut effects = VecDeque::from(self.core.step(event, self.now, &system));
        let mut written = None;
        while let Some(effect) = effects.pop_front() {
            match effect {
                Effect::Write(Write::Input(id, strokes)) => {
                    self.written.extend(strokes.bytes());
                    written = Some(Event::Written(id, Ok(strokes.bytes().count())));
                }
                Effect::Write(Write::Aside(bytes)) => self.written.extend(bytes),
                Effect::Record(Record::Finished(command)) => self.finished.push(command),
                Effect::Reply(id, reply) => {
                    assert!(self.replies.insert(id.0, reply).is_none(), "answered twice")
                }
                Effect::WakeAt(at) => self.wake_at = Some(self.wake_at.map_or(at, |earlier| earlier.min(at))),
                Effect::ScanLog(id, pattern, _) => {
                    effects.extend(self.core.step(Event::Scanned(id, pattern, None), self.now, &system));
                }
                Effect::Write(_) | Effect::Record(_) => {}
            }
        }
        if let Some(event) = written {
            self.step(event);
        }
    }

    fn tick(&mut self) {
        self.wake_at = None;
        self.step(Event::Tick);
    }

    pub fn print(&mut self, output: impl AsRef<[u8]>) {
        self.step(Event::Output(output.as_ref()));
        self.tick();
    }

    /// Lets time go by, with a tick only where the core has asked for one.
    pub fn pass(&mut self, ms: u64) {
        let until = self.now + Duration::from_millis(ms);
        while let Some(at) = self.wake_at.filter(|at| *at <= until) {
            assert!(at > self.now, "the core wants to wake in the past, and would spin");
            self.now = at;
            self.tick();
        }
        self.now = until;
    }

    /// Gives the key of its reply.
    pub fn call(&mut self, call: Call) -> u64 {
        self.calls += 1;
        self.step(Event::Request(CallId(self.calls), call.into()));
        self.tick();
        self.calls
    }

    pub fn order(command: &str) -> Call {
        let wait = Wait { done: true, timeout_ms: 20_000, ..Wait::default() };
        Call { input: Some(Input::Command(command.into())), wait, ..Call::default() }
    }

    pub fn run(&mut self, command: &str) -> u64 {
        self.call(Self::order(command))
    }
}
