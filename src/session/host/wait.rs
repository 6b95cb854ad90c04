//! Decides whether a wait is over, and if not, when to look again.

use std::time::{Duration, Instant};

use super::anchor;
use super::processes::{self, Activity};
use super::prompt::Phase;
use super::state::State;
use crate::recording::Fresh;
use crate::session::pattern::Pattern;
use crate::session::protocol::{Reason, Wait};

/// How long a program must be quiet to count as settled, or before it is asked what it waits for.
const QUIET: Duration = Duration::from_millis(80);
/// How long a program has to show a first reaction to input.
const REACTION: Duration = Duration::from_millis(300);
/// How long a program that may be waiting for anything must be quiet to count as asking.
const DOUBT: Duration = Duration::from_millis(500);

/// The earliest time at which anything needs another look.
#[derive(Default)]
pub struct Alarm(pub Option<Instant>);

impl Alarm {
    pub fn set(&mut self, at: Instant) {
        self.0 = Some(self.0.map_or(at, |earlier| earlier.min(at)));
    }

    /// Whether `at` has come. If not, the alarm will ring by then.
    pub fn passed(&mut self, at: Instant, now: Instant) -> bool {
        if now < at {
            self.set(at);
        }
        now >= at
    }
}

/// What a quiet program is doing, as far as can be told.
#[derive(Clone, Copy, PartialEq)]
enum Want {
    Busy,
    Nothing,
    /// It reads the terminal, as an editor or a REPL does all day.
    Keys,
    /// It has asked something and reads a line.
    Answer,
    Secret,
}

pub struct Waiting {
    wait: Wait,
    pattern: Option<Pattern>,
    pub matched: Option<String>,
    /// The generation of the screen that was last searched.
    searched: Option<u64>,
    probe_at: Instant,
    /// The last command that had finished when the wait began.
    finished_before: Option<u32>,
}

impl Waiting {
    pub fn begin(wait: Wait, mut pattern: Option<Pattern>, state: &mut State, now: Instant) -> Self {
        let scrolled = state.anchor.fresh().from_line.max(1) < state.terminal.first_open_line();
        let matched = pattern
            .as_mut()
            .filter(|_| scrolled)
            .and_then(|pattern| pattern.scan_log(&state.stored_log(), state.anchor.fresh()));
        let finished_before = state.prompt.last.as_ref().map(|last| last.number);
        Self { wait, pattern, matched, searched: None, probe_at: now, finished_before }
    }

    pub fn is_empty(&self) -> bool {
        self.wait.is_empty()
    }

    pub fn scan(&mut self, first: u64, lines: &str, fresh: &Fresh) {
        if let Some(pattern) = self.pattern.as_mut().filter(|_| self.matched.is_none()) {
            self.matched = pattern.scan(first, lines, &fresh.stale);
        }
    }

    pub fn check(&mut self, state: &mut State, now: Instant, alarm: &mut Alarm) -> Option<Reason> {
        if let Some(pattern) = self.pattern.as_ref().filter(|_| self.matched.is_none())
            && self.searched.replace(state.generation) != Some(state.generation)
        {
            self.matched = state.anchor.find(pattern, &state.terminal, || state.printed_since_input());
        }
        if self.matched.is_some() || (state.exit.is_some() && self.match_leniently(state)) {
            return Some(Reason::Matched);
        }
        if state.exit.is_some() {
            return Some(Reason::Exited);
        }
        if self.wait.changed_after.is_some_and(|seen| state.generation > seen) {
            return Some(Reason::Matched);
        }
        let active_at = state.output_at.max(state.input.at);
        // With more lines typed ahead, the next command starts right after this prompt.
        let at_prompt = state.prompt.phase == Phase::Prompt
            && !state.input.entering
            && (state.input.lines_ahead == 0 || alarm.passed(active_at + QUIET, now));
        let entered = state.prompt.last.as_ref().filter(|last| Some(last.number) == state.input.command);
        let hopeless = || {
            self.pattern.is_some()
                && self.wait.notice_questions
                && entered.is_some_and(|last| last.status() != Some(0))
        };
        if at_prompt && (self.wait.done || (hopeless() && processes::descendants().len() == 1)) {
            return Some(Reason::Done);
        }
        let just_finished = entered.is_some_and(|last| Some(last.number) != self.finished_before);
        if at_prompt && self.wait.settled && just_finished && alarm.passed(active_at + QUIET / 4, now) {
            return Some(Reason::Done);
        }
        if let Some(quiet) = self.wait.idle_ms.and_then(|ms| active_at.checked_add(Duration::from_millis(ms)))
            && alarm.passed(quiet, now)
        {
            return Some(Reason::Idle);
        }
        self.check_quiet(state, active_at, now, alarm)
    }

    /// The conditions that depend on what a quiet program is waiting for. No event tells when a
    /// process starts to read, so it is asked, ever less often while it stays quiet.
    fn check_quiet(
        &mut self,
        state: &mut State,
        active_at: Instant,
        now: Instant,
        alarm: &mut Alarm,
    ) -> Option<Reason> {
        let Wait { done, settled, lenient, notice_questions, exit, .. } = self.wait;
        let reacted = state.printed > state.input.printed;
        let first_look = active_at + if reacted { QUIET } else { REACTION };
        if !(done || settled || lenient || notice_questions)
            || !alarm.passed(first_look.max(self.probe_at), now)
        {
            return None;
        }
        let quiet = now - active_at;
        self.probe_at = now + (quiet / 2).clamp(QUIET, Duration::from_secs(1));
        alarm.set(self.probe_at);
        let want = want(state, quiet);
        let asks = matches!(want, Want::Answer | Want::Secret);
        if lenient && (asks || (want == Want::Keys && quiet >= REACTION)) && self.match_leniently(state) {
            return Some(Reason::Matched);
        }
        let news = notice_questions
            && state.asked != Some(state.generation)
            && (want == Want::Secret || (asks && exit));
        if news
            || (asks && (done || settled))
            || (done
                && want == Want::Keys
                && (state.prompt.phase != Phase::Prompt || (state.input.entering && quiet >= DOUBT)))
        {
            state.asked = Some(state.generation);
            return Some(Reason::Input);
        }
        (settled && (want != Want::Busy || quiet >= 2 * DOUBT)).then_some(Reason::Idle)
    }

    fn match_leniently(&mut self, state: &State) -> bool {
        if let Some(pattern) = self.pattern.as_ref().filter(|_| self.wait.lenient) {
            self.matched = pattern.find(0, &anchor::joined(state.terminal.visible_lines()), &[]);
        }
        self.matched.is_some()
    }
}

/// Whether a shell that owes a prompt is waiting for keys instead.
pub fn awaits_keys(state: &State, now: Instant, alarm: &mut Alarm) -> bool {
    let active_at = state.output_at.max(state.input.at);
    if !alarm.passed(active_at + DOUBT, now) {
        return false;
    }
    alarm.set(now + DOUBT);
    matches!(want(state, now - active_at), Want::Keys | Want::Answer | Want::Secret)
}

fn want(state: &State, quiet: Duration) -> Want {
    if state.prompt.takes_input() && !state.input.entering {
        return if state.prompt.phase == Phase::Continuation { Want::Answer } else { Want::Keys };
    }
    let discipline = state.pty.discipline();
    let activity = processes::activity(&state.pty);
    let line = state.terminal.visible_lines().before_cursor;
    let asked = line.trim_end().ends_with([':', '?', ']', ')', '>']);
    let full_screen = state.terminal.modes().alternate;
    let interface =
        state.prompt.takes_input() || !line.trim().is_empty() || !state.terminal.screen().cursor.visible;
    match activity {
        Activity::Working => Want::Busy,
        Activity::Asleep => Want::Nothing,
        Activity::Reading | Activity::Polling
            if discipline.hides_input() && (asked || activity == Activity::Reading) =>
        {
            Want::Secret
        }
        Activity::Reading if discipline.canonical && !line.trim().is_empty() => Want::Answer,
        Activity::Reading => Want::Keys,
        Activity::Polling if discipline.canonical && asked && quiet >= DOUBT => Want::Answer,
        Activity::Polling
            if !discipline.canonical && (full_screen || (interface && (asked || quiet >= DOUBT))) =>
        {
            Want::Keys
        }
        Activity::Polling => Want::Nothing,
    }
}
