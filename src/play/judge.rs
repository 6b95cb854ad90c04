//! Assertions on a session. Each waits until it holds, and says what it saw if it never does.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::finding::Finding;
use super::snapshot::{self, Snapshot};
use super::view;
use crate::clock;
use crate::session::{Outcome, Reason, Session, Ticket, Wait};
use crate::tape::{Assertion, Claim, Fact, Needle};

/// A program that never goes quiet is looked at after this long.
const SETTLE: Duration = Duration::from_secs(2);
/// A pause of output at which the screen is searched for a text, and the longest that it goes unsearched.
const SEARCH_MS: (u64, u64) = (20, 500);
/// How long a screen must stand still to be saved as a snapshot.
const STILL_MS: u64 = 300;

/// An assertion that did not come true.
#[derive(Debug)]
pub struct Mismatch(String);

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Mismatch {}

pub struct Judge<'a> {
    session: &'a Session,
    /// The line that the last input submitted.
    entered: Option<String>,
    /// The program has had its time to answer that input.
    is_settled: bool,
}

impl<'a> Judge<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self { session, entered: None, is_settled: false }
    }

    pub(super) fn note_input(&mut self, entered: Option<String>) {
        (self.entered, self.is_settled) = (entered, false);
    }

    fn wait(&self, wait: Wait, time: Duration) -> Result<Outcome> {
        self.session.wait(Wait { timeout_ms: time.as_millis() as u64, ..wait }, &Ticket::default())
    }

    /// The session once its program has answered the last input.
    pub(super) fn settled(&mut self) -> Result<Outcome> {
        let is_first = !std::mem::replace(&mut self.is_settled, true);
        self.wait(Wait { settled: is_first, ..Wait::default() }, SETTLE)
    }

    /// Looks at each change until `problem` finds none. What stood there before the last input is no answer to it, so the
    /// first look comes when the program has settled, or has printed the `awaited` text.
    fn until(
        &mut self,
        awaited: Option<&Needle>,
        timeout: Duration,
        problem: impl Fn(&Outcome) -> Option<String>,
    ) -> Result<()> {
        let deadline = Instant::now() + timeout;
        let left = || deadline.saturating_duration_since(Instant::now());
        let search = Wait {
            text: awaited.and_then(|needle| needle.text.clone()),
            regex: awaited.filter(|needle| needle.text.is_none()).map(|needle| needle.regex.to_string()),
            ..Wait::default()
        };
        let first_look = if self.is_settled { Duration::ZERO } else { timeout.min(SETTLE) };
        let mut outcome = self.wait(Wait { settled: !self.is_settled, ..search.clone() }, first_look)?;
        self.is_settled |= outcome.matched.is_none();

        while let Some(problem) = problem(&outcome) {
            let why = match &outcome.status.exit {
                Some(exit) => format!(
                    "the program has exited{}",
                    exit.status().map(|code| format!(" with {code}")).unwrap_or_default()
                ),
                None if left().is_zero() => format!("waited {}", clock::duration(timeout.as_millis() as u64)),
                None => {
                    outcome = self.wait(
                        Wait { changed_after: Some(outcome.status.generation), ..Wait::default() },
                        left(),
                    )?;
                    if awaited.is_some() {
                        let most = left().min(Duration::from_millis(SEARCH_MS.1));
                        outcome = self.wait(Wait { idle_ms: Some(SEARCH_MS.0), ..search.clone() }, most)?;
                    }
                    continue;
                }
            };
            let (headline, details) = problem.split_once('\n').unwrap_or((&problem, ""));
            let notes = outcome.status.notes.iter().map(|note| format!("\n[{note}]")).collect::<String>();
            bail!(Mismatch(format!("{headline} ({why})\n{details}{notes}")));
        }
        Ok(())
    }

    pub fn expect(&mut self, Assertion { claim, is_negated }: &Assertion, timeout: Duration) -> Result<()> {
        let fact = match claim {
            Claim::Exit(code) => return self.expect_exit(*code, *is_negated, timeout),
            Claim::Fact(fact) => fact,
        };
        let awaited = match fact {
            Fact::Text { needle, .. } if !is_negated => Some(needle),
            _ => None,
        };
        let (entered, is_viewed) = (self.entered.clone(), self.session.meta().backend.runs_in_node());
        self.until(awaited, timeout, |outcome| {
            let command = outcome.status.running.as_ref().or(outcome.finished.as_ref());
            let command =
                command.filter(|_| outcome.status.exit.is_none()).map(|command| command.text.as_str());
            let finding = Finding::of(fact, outcome, entered.as_deref().or(command), is_viewed);
            (finding.holds == *is_negated).then(|| finding.explained(*is_negated, &outcome.screen))
        })
    }

    /// VHS's `Wait`.
    pub(super) fn await_pattern(
        &mut self,
        needle: &Needle,
        is_screen: bool,
        timeout: Duration,
    ) -> Result<()> {
        self.until(Some(needle), timeout, |Outcome { screen, .. }| {
            let line = view::cursor_line(screen);
            let holds =
                if is_screen { view::shows(screen, needle, None) } else { needle.regex.is_match(&line) };
            let what = if is_screen { "the screen".into() } else { format!("the cursor's line, {line:?},") };
            (!holds).then(|| format!("{what} does not match {needle}\n{}", view::numbered(screen)))
        })
    }

    /// Of the last command of a shell, or of the session's program.
    fn expect_exit(&mut self, code: i32, is_negated: bool, timeout: Duration) -> Result<()> {
        let deadline = Instant::now() + timeout;
        let left = || deadline.saturating_duration_since(Instant::now());
        let (outcome, actual) = loop {
            let outcome = self.wait(Wait { done: true, ..Wait::default() }, left())?;
            let finished = outcome.finished.as_ref().and_then(|command| command.status());
            let actual = match (&outcome.status.exit, outcome.reason) {
                (Some(exit), _) => exit.status().ok_or("the program's end was not seen".into()),
                (_, Some(Reason::Done)) => finished.ok_or("no command has run".into()),
                _ if left().is_zero() => {
                    Err(format!("still running after {}", clock::duration(timeout.as_millis() as u64)))
                }
                _ => {
                    self.wait(
                        Wait { changed_after: Some(outcome.status.generation), ..Wait::default() },
                        left(),
                    )?;
                    continue;
                }
            };
            break (outcome, actual);
        };
        self.is_settled = true;
        if actual.as_ref().is_ok_and(|actual| (*actual == code) != is_negated) {
            return Ok(());
        }
        let (expected, actual) = (
            if is_negated { "any but " } else { "" },
            actual.map_or_else(|why| why, |code| format!("exit code {code}")),
        );
        bail!(Mismatch(format!(
            "it did not end as expected\n- {expected}exit code {code}\n+ {actual}\n{}",
            view::numbered(&outcome.screen)
        )))
    }

    pub fn compare(&mut self, snapshot: &Snapshot, timeout: Duration) -> Result<()> {
        let path = snapshot.path.display();
        let Some(stored) = snapshot.stored()? else {
            let text = snapshot.text(&self.settled()?.screen);
            bail!(Mismatch(format!(
                "there is no snapshot {path}; --update would save this one:\n{}",
                text.trim_end()
            )));
        };
        self.until(None, timeout, |outcome| {
            let text = snapshot.text(&outcome.screen);
            (text != stored).then(|| {
                format!(
                    "the screen (+) differs from {path} (-)\n{}\nIf that is right, --update saves it",
                    snapshot::diff(&stored, &text)
                )
            })
        })
    }

    /// Saves the screen once it stands still. Says whether that changed the file.
    pub fn update(&mut self, snapshot: &Snapshot) -> Result<bool> {
        self.settled()?;
        let text =
            snapshot.text(&self.wait(Wait { idle_ms: Some(STILL_MS), ..Wait::default() }, SETTLE)?.screen);
        let is_new = snapshot.stored()?.as_ref() != Some(&text);
        if is_new {
            snapshot.save(&text)?;
        }
        Ok(is_new)
    }
}
