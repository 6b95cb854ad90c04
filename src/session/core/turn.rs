//! One step of the core: its time, what has been probed at that time, and the effects so far.

use super::event::{Effect, Finding, Probe, Record, Time, Write};
use super::probe::{Discipline, Processes};

#[derive(Default)]
pub struct Turn {
    now: Time,
    discipline: Option<Discipline>,
    processes: Option<Processes>,
    /// Once a probe is answered, the calls are looked at again.
    probing: bool,
    alarm: Option<Time>,
    effects: Vec<Effect>,
}

impl Turn {
    /// What was probed before no longer holds.
    pub fn begin(&mut self, now: Time) {
        *self = Self { now, ..Self::default() };
    }

    pub fn resume(&mut self, finding: &Finding) {
        self.probing = false;
        match finding {
            Finding::Discipline(discipline) => self.discipline = Some(*discipline),
            Finding::Processes(processes) => self.processes = Some(*processes),
            Finding::Log(..) => {}
        }
    }

    pub fn end(&mut self) -> Vec<Effect> {
        self.effects.extend(self.alarm.take().map(Effect::WakeAt));
        std::mem::take(&mut self.effects)
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn now_ms(&self) -> u64 {
        self.now.as_millis() as u64
    }

    pub fn wake_at(&mut self, at: Time) {
        self.alarm = Some(self.alarm.map_or(at, |earlier| earlier.min(at)));
    }

    /// Whether `at` has come. If not, there will be a tick by then.
    pub fn passed(&mut self, at: Time) -> bool {
        if self.now < at {
            self.wake_at(at);
        }
        self.now >= at
    }

    /// `None` until the probe for it is answered.
    pub fn discipline(&mut self) -> Option<Discipline> {
        self.discipline.or_else(|| self.ask(Probe::Discipline))
    }

    /// `None` until the probe for it is answered.
    pub fn processes(&mut self) -> Option<Processes> {
        self.processes.or_else(|| self.ask(Probe::Processes))
    }

    fn ask<T>(&mut self, probe: Probe) -> Option<T> {
        if !std::mem::replace(&mut self.probing, true) {
            self.push(Effect::Probe(probe));
        }
        None
    }

    /// Something is not known yet, so no call may be given up in this step.
    pub fn is_probing(&self) -> bool {
        self.probing
    }

    pub fn push(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn write(&mut self, write: Write) {
        self.push(Effect::Write(write));
    }

    pub fn record(&mut self, record: Record) {
        self.push(Effect::Record(record));
    }
}
