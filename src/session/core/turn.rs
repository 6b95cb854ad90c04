//! One step of the core: its time, what has been probed at that time, and the effects so far.

use std::rc::Rc;

use super::event::{Effect, Record, Time, Write};
use super::probe::{Discipline, Processes, System};
use crate::recording::Command;
use crate::shell_line::Line;

pub struct Turn<'a> {
    pub now: Time,
    pub effects: Vec<Effect>,
    system: &'a dyn System,
    /// The system is asked at most once for each of these, so that all calls see the same.
    discipline: Option<Discipline>,
    processes: Option<Processes>,
}

impl<'a> Turn<'a> {
    pub fn new(now: Time, system: &'a dyn System) -> Self {
        Self { now, effects: Vec::new(), system, discipline: None, processes: None }
    }

    pub fn now_ms(&self) -> u64 {
        self.now.as_millis() as u64
    }

    pub fn wake_at(&mut self, at: Time) {
        self.effects.push(Effect::WakeAt(at));
    }

    /// Whether `at` has come. If not, there will be a tick by then.
    pub fn passed(&mut self, at: Time) -> bool {
        if self.now < at {
            self.wake_at(at);
        }
        self.now >= at
    }

    pub fn discipline(&mut self) -> Discipline {
        *self.discipline.get_or_insert_with(|| self.system.discipline())
    }

    pub fn processes(&mut self) -> Processes {
        *self.processes.get_or_insert_with(|| self.system.processes())
    }

    pub fn line(&self, command: &Command) -> Rc<Line> {
        self.system.line(command)
    }

    pub fn write(&mut self, write: Write) {
        self.effects.push(Effect::Write(write));
    }

    pub fn record(&mut self, record: Record) {
        self.effects.push(Effect::Record(record));
    }
}
