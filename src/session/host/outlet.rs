//! Masks all that leaves the core: for the recording, and for clients.

use std::path::Path;

use anyhow::Result;

use super::observing::Observing;
use crate::project::{Head, Project};
use crate::recording::cast::Data;
use crate::recording::{Command, Exit, Log, Meta, Observed, Recorder, Tail, view};
use crate::redact::{Phrase, Redactor};
use crate::session::core::{Answer, Core, Record, Refusal, Time};
use crate::session::protocol::{BUSY, Erasure, Launch, Outcome, Reply, Status};
use crate::session::shell;
use crate::terminal::Screen;
use crate::{ansi, excerpt};

pub struct Outlet {
    pub recorder: Recorder,
    /// What has gone wrong, in words for every caller.
    notes: Vec<String>,
    /// The terminal has its first size, and no mirror has been shown anything.
    replayable: bool,
    observing: Option<Observing>,
    /// These are the number and the checks of the last command that has ended.
    observed: (u32, Vec<Observed>),
}

fn millis(time: Time) -> u64 {
    time.as_millis() as u64
}

fn rules(patterns: &[String], allowed: &[String]) -> Result<Redactor> {
    let compiled =
        |list: &[String]| list.iter().map(|pattern| regex::Regex::new(pattern)).collect::<Result<_, _>>();
    Ok(Redactor::new(compiled(patterns)?, compiled(allowed)?))
}

impl Outlet {
    /// `known` is the program's environment and arguments, whose secrets are recognised from then on.
    pub fn new(launch: &Launch, known: &str) -> Result<Self> {
        let mut redactor = match launch.redact {
            true => rules(&launch.patterns, &launch.allowed)?,
            false => Redactor::off(),
        };
        redactor.learn(known);

        let meta = Meta { host: Some(std::process::id()), ..launch.meta.clone() };
        let observing = Observing::of(launch, &redactor);
        let recorder = Recorder::create(&launch.dir, meta, redactor, launch.cap_bytes)?;
        Ok(Self { recorder, notes: Vec::new(), replayable: true, observing, observed: Default::default() })
    }

    /// Has the checks of a command observed, and gives the keys that must go before it, if any.
    pub fn arm(&mut self, line: &str, cwd: &Path) -> Option<String> {
        self.observing.as_mut()?.arm(line, cwd, &self.recorder.redactor)
    }

    /// Keeps what the host alone knows out of the observed outputs. Input to a hidden prompt may be a secret that
    /// nothing recognises.
    pub fn guard_outputs(&self, has_input: bool) {
        let Some(observing) = &self.observing else { return };
        let _ = if has_input { observing.veto() } else { observing.guard(&self.recorder.redactor) };
    }

    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// Masks what is purged from now on. The caller masks what is in the files already.
    pub fn purge(&mut self, erasure: &Erasure, now: Time) -> Reply<()> {
        let purged = match erasure {
            Erasure::Rules { patterns, allowed } => rules(patterns, allowed),
            Erasure::Texts(texts) => texts.iter().try_fold(Redactor::off(), |mut purged, text| {
                purged.purge(Phrase::new(text)?);
                Ok(purged)
            }),
        };
        self.recorder.purge(&purged.map_err(|error| error.to_string())?, millis(now));
        self.guard_outputs(false);
        Ok(())
    }

    pub fn mask(&self, text: &str) -> String {
        self.recorder.redactor.text(text).into()
    }

    pub fn record(&mut self, record: Record, now: Time) {
        let at_ms = millis(now);
        match record {
            Record::Output(text) => self.recorder.output(at_ms, &text),
            Record::Lines(first, lines) => self.recorder.lines(first, &lines),
            Record::Break => self.recorder.end_word(at_ms),
            Record::Typed { text, continues } => {
                self.recorder.redactor.learn(&text);
                if !continues {
                    self.recorder.expect_echo(None);
                }
                self.recorder.expect_echo(Some(&text));
            }
            Record::Began(text) => {
                self.recorder.expect_echo(None);
                self.recorder.redactor.learn(&text);
                self.recorder.event(at_ms, &Data::Marker(excerpt::line(&self.mask(&text), 200)));
            }
            Record::Entering(_) => {}
            Record::Finished(command) => {
                if let Some(observing) = &mut self.observing {
                    self.observed = (command.number, observing.collect(&self.recorder.redactor));
                }
                let head =
                    if command.host.is_none() { Project::of(&command.cwd).head() } else { Head::default() };
                let (Head { branch, commit }, ended_at) = (head, Some(crate::clock::now_ms()));
                let command = Command { branch, commit, ended_at, ..self.masked_command(command) };
                self.recorder.command(&command);
            }
            Record::Resize(size) => {
                self.replayable = false;
                self.recorder.event(at_ms, &Data::Resize(size));
            }
            Record::Started => {
                drop(std::fs::remove_dir_all(self.recorder.recording.dir.join(shell::SCRIPT_DIR)))
            }
        }
    }

    /// For when all that the core has taken is recorded.
    pub fn keep_pace(&mut self, core: &Core, now: Time) {
        self.recorder.keep_pace(millis(now), core.terminal());
    }

    /// Writes out what is harmless of the word that is held back, since the program has paused.
    pub fn pause(&mut self, core: &Core) {
        self.recorder.pause(millis(core.printed().1));
    }

    pub fn finish(&mut self, core: &Core, now: Time) {
        let exit = core.exit().cloned().unwrap_or(Exit::Unknown);
        self.recorder.finish(millis(now), core.terminal(), (exit, core.was_stopped()), core.fresh());
    }

    /// The final lines, which are on disk.
    pub fn stored_log(&mut self, core: &Core) -> Log {
        self.recorder.flush();
        let tail = Tail { first: core.terminal().first_open_line(), lines: Vec::new() };
        Log::new(&self.recorder.recording.dir, tail)
    }

    fn masked_command(&self, mut command: Command) -> Command {
        if command.number == self.observed.0 {
            command.observed.clone_from(&self.observed.1);
        }
        self.recorder.redactor.mask(&mut command);
        command
    }

    fn masked_screen(&self, core: &Core, screen: Screen, raw: bool) -> Screen {
        if raw {
            return screen;
        }
        view::masked(screen, core.terminal(), &self.recorder.redactor, self.recorder.context)
    }

    /// Output that brings a mirror up to date. The first gets all there has been, if it can, so
    /// that `record` shows what was printed before it could look.
    pub fn repaint(&mut self, core: &Core, raw: bool) -> String {
        if std::mem::take(&mut self.replayable)
            && raw
            && let Some(output) = core.raw().whole()
        {
            return ansi::without_queries(&output);
        }
        let keyframe = core.terminal().keyframe(|screen| self.masked_screen(core, screen, raw));
        format!("\x1b[?2026h\x1b[?1049l\x1b[r{keyframe}\x1b[?2026l")
    }

    pub fn output_end(&self, core: &Core, bytes: usize, raw: bool) -> String {
        if raw { core.raw().end(bytes) } else { core.raw().masked_end(bytes, &self.recorder.redactor) }
    }

    pub fn status(&self, status: Status) -> Status {
        Status {
            running: status.running.map(|command| self.masked_command(command)),
            title: status.title.map(|title| self.mask(&excerpt::head(&title, 4096))),
            has_masked: self.recorder.has_masked(),
            notes: self.notes.iter().cloned().chain(self.recorder.failure.clone()).collect(),
            ..status
        }
    }

    /// The caller may go on to read the files, so they are brought up to date.
    pub fn outcome(&mut self, core: &Core, status: Status, answer: Answer, raw: bool) -> Outcome {
        self.pause(core);
        self.recorder.flush();

        let mut status = self.status(status);
        status.notes.extend(answer.notes);
        Outcome {
            status,
            reason: answer.reason,
            matched: answer.matched.as_ref().map(|found| excerpt::ends(&self.mask(&found.text), 400).into()),
            matched_at: answer.matched.map(|found| found.spot()),
            finished: answer.finished.map(|command| self.masked_command(command)),
            sent: answer.sent,
            screen: self.masked_screen(core, core.terminal().screen(), raw),
            top_line: core.terminal().first_open_line(),
            tail: view::tail(core.terminal(), &self.recorder.redactor, self.recorder.context),
        }
    }

    pub fn refusal(&self, core: &Core, refusal: Refusal) -> String {
        match refusal {
            Refusal::Plain(message) => message,
            Refusal::WithScreen(message) => {
                let screen = self.masked_screen(core, core.terminal().screen(), false).text();
                format!("{message}. Its screen:\n{}", excerpt::tail(&screen, 2000))
            }
            Refusal::Busy { command, remedy } => {
                format!("{BUSY} `{}`, so nothing was run. {remedy}", excerpt::line(&self.mask(&command), 80))
            }
        }
    }
}
