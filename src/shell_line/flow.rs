//! Where the status and the output of a line's steps go: whose status the exit code is, and what a filter lets through.

use super::check::WATCH_FLAGS;
use super::steps::{Joiner, Step};
use super::{Call, Line, Role};

impl Line {
    /// Whether it has a check whose status is not its exit code.
    pub fn hides_check(&self) -> bool {
        self.likely_checks().any(|(at, _)| !self.decides_exit(at))
    }

    /// Says whether it has one step at most, apart from those that prepare the shell.
    pub fn does_one_thing(&self) -> bool {
        (0..self.steps.len()).filter(|at| !self.call(*at).prepares()).count() <= 1
    }

    /// Says whether one of its checks is told to run again whenever a file changes.
    pub fn asks_to_watch(&self) -> bool {
        let watches = |tool: &str| tool == "ptw" || tool.contains("watch");
        self.likely_checks().any(|(at, check)| watches(&check.tool) || self.is_given(at, WATCH_FLAGS))
    }

    /// The steps of the pipeline that step `at` is in.
    fn pipeline(&self, at: usize) -> std::ops::Range<usize> {
        let is_piped = |step: &&Step| step.then == Joiner::Pipe;
        let start = at - self.steps[..at].iter().rev().take_while(is_piped).count();
        start..(at + self.steps[at..].iter().take_while(is_piped).count() + 1).min(self.steps.len())
    }

    /// Says whether the failure of an earlier step may have kept step `at` from running.
    pub fn may_be_skipped(&self, at: usize) -> bool {
        let before = &self.steps[..self.pipeline(at).start];
        self.steps[at].is_hidden
            || before.last().is_some_and(|step| step.then == Joiner::And)
            || before.iter().any(|step| step.ends_line)
    }

    pub fn is_in_background(&self, at: usize) -> bool {
        let mut joiners = self.steps[at..].iter().map(|step| step.then);
        joiners.find(|then| matches!(then, Joiner::Next | Joiner::Background)) == Some(Joiner::Background)
    }

    /// The status of step `at`, if it is in the last pipeline and the shell has told each stage's.
    pub fn own_status(&self, at: usize, pipe: &[i32]) -> Option<i32> {
        let stages = self.pipeline(at);
        let is_last = stages.end == self.steps.len() && !self.steps[at].is_hidden;
        (is_last && stages.len() > 1 && stages.len() == pipe.len()).then(|| pipe[at - stages.start])
    }

    /// Whether the line's exit code is 0 only if step `at` has run and ended with 0.
    pub fn decides_exit(&self, at: usize) -> bool {
        let stages = self.pipeline(at);
        let may_be_skipped =
            stages.start.checked_sub(1).is_some_and(|before| self.steps[before].then == Joiner::Or);
        if self.steps[at].is_hidden || may_be_skipped || (at + 1 < stages.end && !self.steps[at].has_pipefail)
        {
            return false;
        }

        let own = &self.steps[stages.end - 1];
        let last = self.steps.len() - 1;
        let mut later = self.steps.iter().enumerate().skip(stages.end - 1);
        let passes_failure_on = later.all(|(index, step)| {
            matches!(step.then, Joiner::And | Joiner::Pipe) || (index == last && step.then == Joiner::Next)
        });
        passes_failure_on || (own.ends_line && own.then == Joiner::Next)
    }

    /// The steps that an exit code other than 0 can come from.
    pub fn exit_sources(&self) -> Vec<usize> {
        let is_last_stage = |at: &usize| self.steps[*at].then != Joiner::Pipe || self.steps[*at].has_pipefail;
        let last = self.steps.len().saturating_sub(1);
        let chain =
            self.steps[..last].iter().rposition(|step| !matches!(step.then, Joiner::And | Joiner::Pipe));
        let can_end = |at: &usize| chain.is_none_or(|before| *at > before) || self.steps[*at].ends_line;
        (0..self.steps.len()).filter(can_end).filter(is_last_stage).collect()
    }

    /// Whether step `at` does not fail in earnest, and says so by name if it does.
    pub fn is_minor(&self, at: usize) -> bool {
        let call = self.call(at);
        call.prepares() || call.has(Role::HandlesFiles) || call.has(Role::KeepsEnd)
    }

    /// The programs that the output of step `at` is piped through.
    fn filters(&self, at: usize) -> impl Iterator<Item = Call<'_>> {
        (at + 1..self.pipeline(at).end).map(|at| self.call(at))
    }

    pub fn keeps_end(&self, at: usize) -> bool {
        self.filters(at).all(|filter| filter.has(Role::KeepsEnd))
    }

    pub fn shows_all(&self, at: usize) -> bool {
        !self.steps[at].writes_file && self.filters(at).all(|filter| filter.has(Role::KeepsAll))
    }

    /// Says whether the line shows both streams of step `at` whole, so that what they lack was never printed.
    pub fn hides_nothing(&self, at: usize) -> bool {
        self.shows_all(at) && !self.pipeline(at).any(|stage| self.steps[stage].drops_output)
    }

    /// Whether it prints a log that step `at` has not written, so that its output may tell of another run.
    pub fn shows_other_log(&self, at: usize) -> bool {
        let is_log = |word: &str| [".log", ".out"].iter().any(|end| word.ends_with(end));
        let shows_log =
            |other: usize| self.call(other).has(Role::ShowsFiles) && self.call(other).arguments().any(is_log);
        let is_kept = self
            .pipeline(at)
            .any(|stage| self.steps[stage].writes_file || self.call(stage).program() == "tee");
        !is_kept && (0..self.steps.len()).any(shows_log)
    }

    pub fn is_cut_short(&self, at: usize) -> bool {
        self.filters(at).any(|filter| filter.program() == "head")
    }

    /// Whether an exit code of 0 may hide a failure of what it does. A search at the end is taken as meant.
    pub fn hides_status(&self) -> bool {
        // In `a || b` either may do, unless the second only covers up.
        if let [.., before, _] = &self.steps[..]
            && before.then == Joiner::Or
            && !self.call(self.steps.len() - 1).has(Role::CoversUp)
        {
            return false;
        }
        let is_searched =
            |at: usize| self.filters(at).last().is_some_and(|filter| filter.has(Role::Searches));
        self.actions()
            .pop()
            .is_some_and(|at| !self.decides_exit(at) && !is_searched(at) && !self.steps[at].is_hidden)
    }
}
