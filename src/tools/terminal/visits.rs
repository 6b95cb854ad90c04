//! What one client has done with each session, and has been shown of it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::recording::SessionId;
use crate::session::{Outcome, Pattern, Reason, Session, Spot, Wait};
use crate::tools::report::news::Shown;
use crate::{excerpt, work};

/// How many matched lines are kept for a session.
const MAX_SPENT: usize = 256;

#[derive(Default)]
pub struct Visits {
    sessions: Mutex<HashMap<SessionId, Visit>>,
    latest: Mutex<Option<Session>>,
    /// The call that is about to be answered has found no error in this session.
    calm: Mutex<Option<SessionId>>,
}

#[derive(Default)]
struct Visit {
    shown: Option<Shown>,
    /// The lines that have ended waits since the last input.
    spent: Vec<(Spot, String)>,
    /// How the last call ended, if it was a wait.
    waited: Option<Reason>,
    keys_at: Option<Instant>,
    /// The folder in which the client knows the shell to be.
    folder: Option<PathBuf>,
    /// The last command whose end has been told.
    told: Option<u32>,
    /// The last command that has matched a wait as it ran.
    matched: Option<u32>,
    /// This command was running when keys were last answered, with this line of the log at the top of the screen.
    exchange: Option<(u32, u64)>,
}

impl Visits {
    fn with<T>(&self, session: &Session, work: impl FnOnce(&mut Visit) -> T) -> T {
        work(self.sessions.lock().entry(session.meta().id.clone()).or_default())
    }

    pub fn note_call(&self, session: &Session) {
        *self.latest.lock() = Some(session.clone());
    }

    /// Where the last call went.
    pub fn latest(&self) -> Option<Session> {
        self.latest.lock().clone()
    }

    pub fn note_input(&self, session: &Session) {
        self.with(session, |visit| visit.spent.clear());
    }

    pub fn note_keys(&self, session: &Session) {
        self.with(session, |visit| visit.keys_at = Some(Instant::now()));
    }

    /// Notes the answer to some keys. While one program goes on answering without an error, its host is not asked a
    /// second time for errors, which would double the time of each exchange.
    pub fn note_exchange(&self, session: &Session, outcome: &Outcome) {
        let command = outcome.status.running.as_ref().map_or(0, |command| command.number);
        let last = self.with(session, |visit| visit.exchange.replace((command, outcome.top_line)));
        let goes_on = outcome.finished.is_none() && outcome.status.exit.is_none();
        let is_calm = goes_on
            && last.is_some_and(|(ran, top)| ran == command && work::is_calm(&session.log(outcome), top));
        *self.calm.lock() = is_calm.then(|| session.meta().id.clone());
    }

    pub fn take_calm(&self) -> Option<SessionId> {
        self.calm.lock().take()
    }

    pub fn since_keys(&self, session: &Session) -> Option<Duration> {
        self.with(session, |visit| visit.keys_at.map(|at| at.elapsed()))
    }

    /// Takes the end of that command as told, and says whether it had been.
    pub fn tell(&self, session: &Session, command: u32) -> bool {
        self.with(session, |visit| visit.told.replace(command) == Some(command))
    }

    /// Gives the shell's folder, unless the client knows it. A client that has not been told expects its `own`.
    pub fn new_folder(&self, session: &Session, outcome: &Outcome, own: &Path) -> Option<String> {
        let status = &outcome.status;
        if status.exit.is_some() || (session.meta().shell.is_none() && !status.nested) {
            return None;
        }
        let is_known = match self.with(session, |visit| visit.folder.replace(status.cwd.clone())) {
            Some(told) => told == status.cwd,
            None => status.cwd == own && outcome.finished.as_ref().is_none_or(|command| command.cwd == own),
        };
        (!is_known).then(|| excerpt::line(&session.redact(&status.cwd.to_string_lossy()), 400))
    }

    pub fn is_first_match(&self, session: &Session, outcome: &Outcome) -> bool {
        let command = outcome.status.running.as_ref().map_or(0, |command| command.number);
        self.with(session, |visit| visit.matched.replace(command) != Some(command))
    }

    pub fn forget(&self, session: &Session) {
        self.sessions.lock().remove(&session.meta().id);
    }

    /// Takes `outcome` as seen, and gives what had been seen before.
    pub fn show(&self, session: &Session, outcome: &Outcome) -> Option<Shown> {
        self.with(session, |visit| {
            let shown = Shown::after(visit.shown.as_ref(), outcome);
            visit.waited = None;
            visit.shown.replace(shown)
        })
    }

    /// Whether the last call was a wait that ended for the same reason, on the same screen.
    pub fn is_repeat(&self, session: &Session, outcome: &Outcome) -> bool {
        self.with(session, |visit| {
            let is_same_screen = visit.shown.as_ref().is_some_and(|shown| shown.screen == outcome.screen);
            visit.waited.is_some() && visit.waited == outcome.reason && is_same_screen
        })
    }

    pub fn note_wait(&self, session: &Session, outcome: &Outcome) {
        let is_news = outcome.status.exit.is_some() || outcome.reason == Some(Reason::Matched);
        self.with(session, |visit| visit.waited = outcome.reason.filter(|_| !is_news));
    }

    pub fn spend(&self, session: &Session, outcome: &Outcome) {
        let Some(found) = outcome.matched_at.clone().zip(outcome.matched.clone()) else { return };
        self.with(session, |visit| {
            visit.spent.drain(..(visit.spent.len() + 1).saturating_sub(MAX_SPENT));
            visit.spent.push(found);
        });
    }

    pub fn spent(&self, session: &Session) -> Vec<Spot> {
        self.with(session, |visit| visit.spent.iter().map(|(spot, _)| spot.clone()).collect())
    }

    /// The latest spent line that would have ended this wait.
    pub fn earlier_match(&self, session: &Session, wait: &Wait) -> Option<String> {
        let pattern = Pattern::of(wait).ok()??;
        self.with(session, |visit| {
            visit.spent.iter().rev().map(|(_, line)| line).find(|line| pattern.is_match(line)).cloned()
        })
    }
}
