//! One run of a tape, step by step.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use super::outputs::{self, Kind};
use super::typist::Typist;
use super::{Failure, Judge, Report, Run, Show, Snapshot, stage};
use crate::executable;
use crate::export::{Cue, Cut, Format};
use crate::session::{Name, Session, Start, Ticket, Wait};
use crate::tape::{Action, Input, Need, Needle, Pace, Place, Setting, Step, Text};
use crate::terminal::Screen;
use crate::tools::Toolbox;
use crate::work::endings;

const TYPING_SPEED: Duration = Duration::from_millis(50);
/// The defaults of Termless and of VHS.
const EXPECT_TIMEOUT: Duration = Duration::from_secs(5);
const WAIT_TIMEOUT: Duration = Duration::from_secs(15);
const PROMPT: &str = ">$";

/// Starts the tape's session, if the machine has all that the tape needs.
pub(super) fn start(show: &Show, tools: &Toolbox, run: Run) -> Result<Session, Failure> {
    let caller = &tools.caller;
    let settings = &show.tape.settings;
    let cwd = settings
        .cwd
        .as_ref()
        .map_or(caller.cwd.clone(), |cwd| caller.project.root.join(cwd).components().collect());
    let blame = |setting: Setting, error: anyhow::Error| match settings.places.get(&setting) {
        Some(place) => Failure::at(place, error),
        None => error.into(),
    };
    tools.sessions.directory(Some(&cwd)).map_err(|error| blame(Setting::Cwd, error))?;

    for (place, need) in &show.tape.needs {
        let search = settings.env.get("PATH").map(AsRef::as_ref);
        let met = match need {
            Need::Program(name) => executable::find(name, search, &cwd)
                .map(drop)
                .with_context(|| format!("{name} is not on PATH")),
            Need::Variable(name) => variable(show, name).map(drop),
        };
        met.map_err(|error| Failure::at(place, error))?;
    }

    let (program, env) = stage::program(settings);
    let name = show.path.file_stem().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(|c| !c.is_control()).take(28).collect();
    let start = Start {
        cwd: Some(cwd),
        env,
        size: show.stage.size,
        backend: run.backend.unwrap_or_default(),
        personal: !settings.is_agents_shell,
        script: show.outputs.iter().any(|output| output.kind == Kind::Record(Format::Tape)),
        ..Start::new(Name::Like(format!("{name}.tape")), program)
    };
    tools.sessions.start(start).map_err(|error| blame(Setting::Shell, error))
}

fn variable(show: &Show, name: &str) -> Result<String> {
    let value = show.tape.settings.env.get(name).cloned().or_else(|| std::env::var(name).ok());
    value.with_context(|| format!("the variable {name} is not set; give it in the environment"))
}

pub struct Player<'a> {
    show: &'a Show,
    session: &'a Session,
    run: Run,
    report: &'a mut Report,
    typist: Typist<'a>,
    judge: Judge<'a>,
    /// Someone will watch it, so input takes its time.
    is_timed: bool,
    typing_speed: Duration,
    timeout: Option<Duration>,
    prompt: Option<&'a Needle>,
    keys_wait: Duration,
    masks: Vec<Needle>,
    cues: Vec<(u64, Cue)>,
    is_hidden: bool,
    is_scrolled: bool,
    last_input: Option<&'a Place>,
    /// For a text output.
    screens: Option<String>,
    screenshots: usize,
    snapshots: HashSet<&'a str>,
}

impl<'a> Player<'a> {
    pub(super) fn new(show: &'a Show, session: &'a Session, run: Run, report: &'a mut Report) -> Self {
        let outputs = if run.writes { &show.outputs[..] } else { &[] };
        Self {
            show,
            session,
            run,
            report,
            typist: Typist::new(session),
            judge: Judge::new(session),
            is_timed: outputs.iter().any(|output| output.is_timed()),
            typing_speed: TYPING_SPEED,
            timeout: None,
            prompt: None,
            keys_wait: Duration::ZERO,
            masks: Vec::new(),
            cues: Vec::new(),
            is_hidden: false,
            is_scrolled: false,
            last_input: None,
            screens: outputs.iter().any(|output| output.kind == Kind::Screens).then(String::new),
            screenshots: 0,
            snapshots: HashSet::new(),
        }
    }

    pub(super) fn play(mut self) -> Result<(), Failure> {
        self.await_start()?;
        let mut steps = self.show.tape.steps.iter().peekable();
        while let Some(step) = steps.next() {
            let next = steps.peek().filter(|next| matches!(next.action, Action::Input { .. }));
            let goes_on =
                next.is_some_and(|next| self.keys_wait.is_zero() || next.place.shares_line(&step.place));
            self.take(step, goes_on).map_err(|error| Failure::at(&step.place, error))?;
        }
        let end = self.judge.settled()?.status;
        self.report.warning = self.judge.loose_end(&end);
        self.session.stop()?;
        Ok(self.write_outputs(end.at_ms)?)
    }

    /// A shell's start is no part of the show.
    fn await_start(&mut self) -> Result<()> {
        if self.session.meta().shell.is_some() {
            self.cues.push((0, Cue::Hide));
            self.await_keys(WAIT_TIMEOUT)?;
            return self.cue(Cue::Show);
        }
        self.judge.settled().map(drop)
    }

    fn await_keys(&self, most: Duration) -> Result<()> {
        let wait = |wait: Wait, most: Duration| {
            self.session.wait(Wait { timeout_ms: most.as_millis() as u64, ..wait }, &Ticket::default())
        };
        // A program that has shown nothing yet may be slow to start.
        if wait(Wait { done: true, ..Wait::default() }, most)?.status.generation == 0
            && self.last_input.is_none()
        {
            wait(Wait { done: true, ..Wait::default() }, self.timeout.unwrap_or(WAIT_TIMEOUT))?;
        }
        Ok(())
    }

    /// The input of a step that `goes_on` is sent with that of the next.
    fn take(&mut self, Step { place, action }: &'a Step, goes_on: bool) -> Result<()> {
        let timeout_of = |own: &Option<Duration>, default: Duration| own.or(self.timeout).unwrap_or(default);
        match action {
            Action::Input { input, count, delay } => {
                self.input(place, input, *count, *delay).map_err(|error| self.judge.unsent(error))?
            }
            Action::Scroll { rows, delay } => self.scroll(*rows, *delay)?,
            Action::Sleep(time) => std::thread::sleep(*time),
            Action::Resize(size) => {
                self.await_turn(place)?;
                self.session.resize(*size)?;
                self.judge.note_input(None, &self.typist.line);
            }
            Action::Hide | Action::Show => self.hide(matches!(action, Action::Hide))?,
            Action::Screenshot(path) => self.screenshot(path.as_deref())?,
            Action::Wait { pattern, is_screen, timeout } => {
                let needle = pattern
                    .as_ref()
                    .or(self.prompt)
                    .map_or_else(|| Needle::regex(PROMPT), |needle| Ok(needle.clone()))?;
                self.judge.await_pattern(&needle, *is_screen, timeout_of(timeout, WAIT_TIMEOUT))?;
            }
            Action::Expect { assertion, timeout } => {
                self.judge.expect(assertion, timeout_of(timeout, EXPECT_TIMEOUT))?
            }
            Action::Snapshot { name, timeout } => self.snapshot(name, timeout_of(timeout, EXPECT_TIMEOUT))?,
            Action::Mask(needle) => self.masks.push(needle.clone()),
            Action::Pace(Pace::TypingSpeed(time)) => self.typing_speed = *time,
            Action::Pace(Pace::WaitTimeout(time)) => self.timeout = Some(*time),
            Action::Pace(Pace::WaitPattern(needle)) => self.prompt = Some(needle),
            Action::Pace(Pace::WaitForKeys(time)) => self.keys_wait = *time,
        }
        self.report.assertions +=
            usize::from(matches!(action, Action::Expect { .. } | Action::Snapshot { .. }));

        let is_written =
            self.screens.is_some() && !self.is_hidden && !matches!(action, Action::Pace(_) | Action::Mask(_));
        if !goes_on || is_written {
            self.typist.flush().map_err(|error| self.judge.unsent(error))?;
        }
        if is_written {
            let text = outputs::as_text(&self.screen()?);
            self.screens.get_or_insert_default().push_str(&text);
        }
        Ok(())
    }

    /// With `WaitForKeys`, each line of input waits for the program.
    fn await_turn(&mut self, place: &'a Place) -> Result<()> {
        if !self.keys_wait.is_zero() && self.last_input.is_none_or(|last| !last.shares_line(place)) {
            self.await_keys(self.keys_wait)?;
        }
        self.last_input = Some(place);
        Ok(())
    }

    fn delay(&self, own: Option<Duration>) -> Duration {
        if self.is_timed { own.unwrap_or(self.typing_speed) } else { Duration::ZERO }
    }

    fn input(
        &mut self,
        place: &'a Place,
        input: &Input,
        count: usize,
        delay: Option<Duration>,
    ) -> Result<()> {
        self.await_turn(place)?;
        if std::mem::take(&mut self.is_scrolled) {
            self.cue(Cue::Scroll(isize::MIN))?;
        }

        let (show, delay) = (self.show, self.delay(delay));
        let text = |text: &Text| match text {
            Text::Literal(text) => Ok(text.to_string()),
            Text::Variable(name) => variable(show, name),
        };
        let mut press = |add: &dyn Fn(&mut Typist) -> Result<()>| {
            let due = Instant::now() + delay;
            add(&mut self.typist)?;
            if !delay.is_zero() {
                self.typist.flush()?;
                std::thread::sleep(due.saturating_duration_since(Instant::now()));
            }
            anyhow::Ok(())
        };

        for _ in 0..count {
            match input {
                // A secret goes whole, so that its echo can be masked.
                Input::Type(Text::Literal(text)) if !delay.is_zero() => {
                    text.split_inclusive(|_| true).try_for_each(|c| press(&|typist| typist.text(c)))?;
                }
                Input::Type(typed) => press(&|typist| typist.text(&text(typed)?))?,
                Input::Paste(pasted) => press(&|typist| typist.paste(&text(pasted)?))?,
                Input::Key(key) => press(&|typist| typist.key(*key))?,
                Input::Mouse(mouse) => press(&|typist| typist.mouse(mouse))?,
            }
        }
        self.judge.note_input(self.typist.entered.clone(), &self.typist.line);
        Ok(())
    }

    fn cue(&mut self, cue: Cue) -> Result<()> {
        self.cues.push((self.session.status()?.at_ms, cue));
        Ok(())
    }

    fn hide(&mut self, is_hidden: bool) -> Result<()> {
        if std::mem::replace(&mut self.is_hidden, is_hidden) == is_hidden {
            return Ok(());
        }
        // The answer to hidden input is hidden too. With no delays, that to shown input has had no time yet.
        let has_outputs = self.run.writes && !self.show.outputs.is_empty();
        if has_outputs && !(is_hidden && self.is_timed) {
            self.judge.settled()?;
        }
        self.cue(if is_hidden { Cue::Hide } else { Cue::Show })
    }

    fn scroll(&mut self, rows: isize, delay: Option<Duration>) -> Result<()> {
        self.judge.settled()?;
        self.is_scrolled = true;
        let delay = self.delay(delay);
        if delay.is_zero() {
            return self.cue(Cue::Scroll(rows));
        }
        (0..rows.abs())
            .try_for_each(|_| self.cue(Cue::Scroll(rows.signum())).map(|()| std::thread::sleep(delay)))
    }

    /// What a viewer sees, once the program has answered.
    fn screen(&mut self) -> Result<Screen> {
        let outcome = self.judge.settled()?;
        if !self.is_scrolled {
            return Ok(outcome.screen);
        }
        Cut { source: &self.session.source()?, cues: &self.cues, end_ms: u64::MAX, speed: 1.0 }.last_screen()
    }

    /// The tape's path with another ending.
    fn beside(&self, ending: &str) -> PathBuf {
        let stem = self.show.path.file_stem().unwrap_or_default().to_string_lossy();
        self.show.path.with_file_name(format!("{stem}{ending}"))
    }

    fn screenshot(&mut self, path: Option<&Path>) -> Result<()> {
        self.screenshots += 1;
        if self.run.writes {
            let path = path.map_or_else(|| self.beside(&format!("-{}.png", self.screenshots)), Into::into);
            outputs::screenshot(&self.screen()?, &self.show.stage.look, &path)?;
            self.report.written.push(path);
        }
        Ok(())
    }

    fn snapshot(&mut self, name: &'a str, timeout: Duration) -> Result<()> {
        let path = self.beside(".snapshots").join(format!("{name}.txt"));
        let snapshot = Snapshot { path, masks: &self.masks, is_repeat: !self.snapshots.insert(name) };
        // A name that comes twice says that the screen is the same again.
        if !self.run.updates || snapshot.is_repeat {
            return self.judge.compare(&snapshot, timeout);
        }
        if self.judge.update(&snapshot)? {
            self.report.written.push(snapshot.path);
        }
        Ok(())
    }

    /// One that fails does not cost the others.
    fn write_outputs(&mut self, end_ms: u64) -> Result<()> {
        if self.show.outputs.is_empty() || !self.run.writes {
            return Ok(());
        }
        let speed = self.show.tape.settings.playback_speed.unwrap_or(1.0);
        let cut = Cut { source: &endings::source(self.session)?, cues: &self.cues, end_ms, speed };
        let mut faults = Vec::new();
        for output in &self.show.outputs {
            match output.write(self.show, &cut, self.screens.as_deref().unwrap_or_default()) {
                Ok(()) => self.report.written.push(output.path.clone()),
                Err(error) => faults.push(format!("{error:#}")),
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(anyhow!(faults.join("\n"))) }
    }
}
