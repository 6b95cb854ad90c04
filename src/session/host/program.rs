//! The session's program with all that serves it. It feeds the core its events, and carries out the effects.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;

use super::fault;
use super::input_log::{InputLog, Moment};
use super::outlet::Outlet;
use super::peer::Peers;
use super::side_channel::SideChannel;
use super::writer::Writer;
use crate::recording::{Command, Exit, FAULT_LOG};
use crate::session::core::{
    Answer, CallId, Core, Discipline, Effect, Event, Origin, Processes, Record, SecretLine, Strokes, System,
    Time, Write,
};
use crate::session::environment;
use crate::session::protocol::{Environment, Launch, Outcome, Question, Status};
use crate::session::shell::{self, exports, inner::Script, loaded};
use crate::session::sys::{self, Pty, Tree};
use crate::shell_line::{Line, NamedCheck};
use crate::task_files;
use crate::terminal::{Size, Terminal};

pub struct Program {
    pub core: Core,
    pub outlet: Outlet,
    pub pty: Pty,
    pub tree: Tree,
    pub side_channel: Option<SideChannel>,
    /// Set while it keeps its input.
    pub input_log: Option<InputLog>,
    pub writer: Writer,
    secret_line: SecretLine,
    started: Instant,
    /// The earliest tick that the core has asked for.
    wake_at: Option<Time>,
    fault_log: PathBuf,
    /// This is what `~` means to the program.
    home: PathBuf,
    lines: Lines,
}

/// This keeps the line of the latest command, so that its project's files are read once.
struct Lines {
    checks: Vec<NamedCheck>,
    latest: RefCell<Option<(u32, String, Rc<Line>)>>,
}

/// This is the system as the core sees it.
struct Probe<'a> {
    pty: &'a Pty,
    tree: &'a Tree,
    lines: &'a Lines,
}

impl System for Probe<'_> {
    fn discipline(&self) -> Discipline {
        let discipline = self.pty.discipline();
        Discipline { ahead_of_screen: self.pty.has_output(), ..discipline }
    }

    fn processes(&self) -> Processes {
        self.tree.inspect(self.pty)
    }

    fn line(&self, Command { number, text, cwd, host, .. }: &Command) -> Rc<Line> {
        let mut latest = self.lines.latest.borrow_mut();
        latest.take_if(|kept| (kept.0, &kept.1) != (*number, text));
        let read = || {
            if host.is_some() { Line::parse(text) } else { task_files::line(text, cwd, &self.lines.checks) }
        };
        latest.get_or_insert_with(|| (*number, text.clone(), read().into())).2.clone()
    }
}

impl Program {
    pub fn start(launch: &Launch) -> Result<Self> {
        let (pty, mut tree) = (Pty::open()?, Tree::new());
        let environment = environment::of(launch);
        let has_agents_shell = launch.meta.shell.is_some() && !launch.personal;
        let side_channel = has_agents_shell.then(|| SideChannel::open(&launch.dir)).flatten();
        // The program starts up while the host finishes doing so.
        let started = Instant::now();
        let pid = pty.spawn(launch, &environment)?;
        tree.plant(pid);

        let fault_log = launch.dir.join(FAULT_LOG);
        sys::report_crashes(&fault_log);
        let variables =
            environment.iter().map(|(name, value)| format!("{}={}\n", name.display(), value.display()));
        let home = environment.get(std::ffi::OsStr::new("HOME")).map(PathBuf::from).unwrap_or_default();
        let line = launch.argv.join(" ");
        let files = loaded::texts(&line, &launch.meta.cwd, &home).into_iter().map(|text| text + "\n");
        let known = variables.chain(files).chain([line]).collect::<String>();
        let outlet = Outlet::new(launch, &known).inspect_err(|_| tree.kill())?;
        let input_log =
            launch.script.as_ref().map(|given| InputLog::start(launch, given, &outlet.recorder.redactor));
        let input_log = input_log.transpose().inspect_err(|_| tree.kill())?;

        let meta = &launch.meta;
        let script = Script { nonce: launch.nonce.clone(), exports: launch.dir.join(shell::EXPORTS_PIPE) };
        let (command, cwd) = (meta.command.clone(), meta.cwd.clone());
        let origin = Origin { kind: meta.shell, command, cwd, pid, machine: sys::host_name(), script };

        Ok(Self {
            core: Core::new(origin, Terminal::new(meta.size)),
            outlet,
            pty,
            tree,
            side_channel,
            input_log,
            writer: Writer::default(),
            secret_line: SecretLine::default(),
            started,
            wake_at: None,
            fault_log,
            home,
            lines: Lines { checks: launch.checks.clone(), latest: RefCell::default() },
        })
    }

    pub fn now(&self) -> Time {
        self.started.elapsed()
    }

    pub fn step(&mut self, event: Event, peers: &mut Peers) {
        let now = self.now();
        match (&mut self.input_log, &event) {
            (Some(input_log), Event::Request(id, call)) => input_log.note_call(*id, call),
            (Some(input_log), Event::Hangup(id)) => drop(input_log.take_call(*id)),
            _ => {}
        }

        let mut effects = VecDeque::from(self.decide(event, now));
        while let Some(effect) = effects.pop_front() {
            self.with_input_log(now, |input_log, at| input_log.note_effect(&effect, at));
            match effect {
                Effect::Write(write) => {
                    let discipline = self.pty.discipline();
                    if let Write::Input(_, strokes) = &write {
                        self.learn_password(strokes, discipline);
                    }
                    self.outlet.guard_outputs(discipline.hides_input());
                    self.write(write, now)
                }
                Effect::Record(record) => {
                    match &record {
                        Record::Output(text) => peers.mirror(text),
                        // A quick command may have left its folder by the time that it is known to have begun.
                        Record::Typed { text: command, .. } | Record::Began(command) => {
                            for text in loaded::texts(command, self.core.local_cwd(), &self.home) {
                                self.outlet.recorder.redactor.learn(&text);
                            }
                        }
                        Record::Entering(line) => {
                            if let Some(keys) = self.outlet.arm(line, self.core.local_cwd()) {
                                self.write(Write::Aside(keys.into()), now);
                            }
                        }
                        Record::Resize(_) => peers.repaint_mirrors(),
                        _ => {}
                    }
                    let teaches = matches!(record, Record::Typed { .. } | Record::Began(_));
                    self.outlet.record(record, now);
                    if teaches {
                        self.outlet.guard_outputs(false);
                    }
                }
                Effect::Reply(id, answer) => peers.answer(id, |raw| match answer {
                    Ok(answer) => Ok(self.outcome(answer, raw)),
                    Err(refusal) => Err(self.outlet.refusal(&self.core, refusal)),
                }),
                Effect::ScanLog(id, mut pattern, fresh) => {
                    let found = pattern.scan_log(&self.outlet.stored_log(&self.core), &fresh);
                    effects.extend(self.decide(Event::Scanned(id, pattern, found), now));
                }
                Effect::WakeAt(at) => self.wake_at = Some(self.wake_at.map_or(at, |earlier| earlier.min(at))),
            }
        }
        if !self.core.is_behind() {
            self.outlet.keep_pace(&self.core, now);
        }
    }

    /// Learns a password before the program gets its last key, whoever has typed it.
    fn learn_password(&mut self, strokes: &Strokes, discipline: Discipline) {
        if !self.core.asks_password(discipline) {
            self.secret_line.clear();
        } else if let Some(password) = self.secret_line.take(strokes.bytes()) {
            self.outlet.recorder.redactor.learn_secret(&password);
        }
    }

    fn decide(&mut self, event: Event, now: Time) -> Vec<Effect> {
        self.core.step(event, now, &Probe { pty: &self.pty, tree: &self.tree, lines: &self.lines })
    }

    pub fn note_check(&mut self, line: String) {
        self.with_input_log(self.now(), |input_log, at| input_log.note_check(line, at));
    }

    fn with_input_log(
        &mut self,
        now: Time,
        write: impl FnOnce(&mut InputLog, &Moment) -> std::io::Result<()>,
    ) {
        let Some(input_log) = &mut self.input_log else { return };
        let moment =
            Moment { core: &self.core, redactor: &self.outlet.recorder.redactor, pty: &self.pty, now };
        if let Err(error) = write(input_log, &moment) {
            self.input_log = None;
            self.outlet.note(format!("the input is no longer kept, so a tape would lack its end: {error}"));
        }
    }

    /// Takes every call as far as it can go, and says when there will be more to do.
    pub fn tick(&mut self, peers: &mut Peers) -> Option<Time> {
        self.wake_at = None;
        self.step(Event::Tick, peers);
        while let Some((id, written)) = self.writer.advance(&self.pty, self.core.exit().is_some(), self.now())
        {
            self.step(Event::Written(id, written), peers);
        }

        self.wake_at.into_iter().chain(self.writer.due_at()).min()
    }

    pub fn hang_up(&mut self, id: CallId, peers: &mut Peers) {
        self.writer.abandon(id);
        self.step(Event::Hangup(id), peers);
    }

    fn write(&mut self, write: Write, now: Time) {
        match write {
            Write::Input(id, strokes) => self.writer.start(id, strokes, now),
            Write::Aside(bytes) => self.writer.write_aside(&bytes, &self.pty),
            Write::MakeWay => self.writer.make_way(),
            Write::Discard => self.pty.discard_input(),
            Write::RestoreModes => self.pty.restore_modes(),
            Write::GoOn(number) => {
                if let Some(channel) = &self.side_channel {
                    channel.let_go_on(number);
                }
            }
        }
    }

    /// Reads one batch of output. Returns whether there was any.
    pub fn read(&mut self, buffer: &mut [u8], peers: &mut Peers) -> bool {
        let len = self.pty.read(buffer);
        if len > 0 {
            // A shell lists its variables before the mark that ends a command, and each mark ends in a bell.
            if let Some(channel) = self.side_channel.as_mut().filter(|_| buffer[..len].contains(&7)) {
                self.outlet.recorder.redactor.learn(&channel.take_changes());
            }
            self.step(Event::Output(&buffer[..len]), peers);
        }
        len > 0
    }

    pub fn resize(&mut self, size: Size, peers: &mut Peers) -> Result<Outcome, String> {
        if self.core.exit().is_some() {
            return Err("session has exited".into());
        }
        if size != self.core.terminal().size() {
            self.pty.resize(size).map_err(|error| format!("cannot resize: {error}"))?;
            self.step(Event::Resize(size), peers);
        }
        Ok(self.outcome(Answer::default(), false))
    }

    /// An agent's shell that ends unasked leaves word of what went with it.
    pub fn take_exit(&mut self, exit: Exit, was_stopped: bool, peers: &mut Peers) {
        if !was_stopped
            && self.core.has_prompted()
            && let Some(channel) = &mut self.side_channel
        {
            let (first, last) = channel.variables().unwrap_or_default();
            let lost = exports::describe_loss(self.core.local_cwd(), &first, &last);
            self.outlet.note(self.outlet.mask(&lost));
        }
        self.step(Event::Exit(exit), peers);
    }

    pub fn status(&self) -> Status {
        self.outlet.status(self.core.status(self.pty.discipline(), self.now()))
    }

    pub fn question(&self) -> Option<Question> {
        let asked = self
            .core
            .question(self.now(), &Probe { pty: &self.pty, tree: &self.tree, lines: &self.lines })?;
        Some(Question { text: crate::excerpt::line(&self.outlet.mask(&asked.text), 200), ..asked })
    }

    pub fn outcome(&mut self, answer: Answer, raw: bool) -> Outcome {
        let status = self.core.status(self.pty.discipline(), self.now());
        self.outlet.outcome(&self.core, status, answer, raw)
    }

    pub fn environment(&mut self) -> Environment {
        let (first, exported) = self.side_channel.as_mut().and_then(SideChannel::variables).unzip();
        let is_unset = |name: &String| exported.as_ref().is_some_and(|now| !now.contains_key(name));
        Environment {
            cwd: self.core.local_cwd().into(),
            unset: first.unwrap_or_default().into_keys().filter(is_unset).collect(),
            exported,
            has_jobs: self.tree.members().len() > 1,
        }
    }

    pub fn log_fault(&self, fault: &str) {
        fault::log(&self.fault_log, &self.outlet.mask(fault));
    }
}
