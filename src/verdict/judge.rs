//! Whether one check has passed, from its own status and its part of the output. What these do not prove is unknown.

use super::findings::{Findings, Mark};
use super::formats::{Reach, Role};
use super::summary::Summary;
use super::{Doubt, Kind, Output, Verdict, complaints, prefix};
use crate::shell_line::{Check, CheckKind, Line};

/// A program has this status if it wrote to a pipe whose reader had seen enough.
pub const BROKEN_PIPE: i32 = 141;
/// An error ends a run if no more lines with words than this follow it.
const LAST_LINES: usize = 3;

/// What a closed pipe may have done to a run.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    No,
    /// `head` may have closed the pipe, and all of the output came through before that.
    AfterOutput,
    /// Some of the output may be an answer to the closed pipe.
    InOutput,
}

pub struct Judge<'a> {
    pub line: &'a Line,
    /// The index of the check's step.
    pub at: usize,
    pub check: &'a Check,
    pub status: Option<i32>,
    pub cut: Cut,
    pub output: &'a Output<'a>,
    /// No other step of the line is likely to have printed any of the output.
    pub is_sure: bool,
    /// The line does nothing but run checks and tasks, and look.
    pub is_alone: bool,
}

impl Judge<'_> {
    pub fn verdict(&self) -> (Verdict, Option<Doubt>) {
        if self.line.is_in_background(self.at) {
            return (Verdict::Unknown, None);
        }
        let is_cut = self.cut != Cut::No || self.status == Some(BROKEN_PIPE);
        let ignores_errors = self.has_word(&["--exit-zero", "--ignore-errors", "--issues-exit-code=0"]);
        let idle = self.idleness();
        let doubt = match self.status {
            Some(0) if !is_cut && !ignores_errors => match self.is_contradicted() {
                // A script may drop the status of what it runs.
                true if self.check.is_indirect && !self.check.is_doubtful => return (Verdict::Failed, None),
                true => Doubt::Contradicted,
                false if self.is_unfinished() => Doubt::Unfinished,
                false => return idle.map_or((Verdict::Passed, None), |idle| (Verdict::Unknown, Some(idle))),
            },
            // A program may also report a closed pipe as an error of its own.
            Some(status) if status != 0 && !is_cut => match idle {
                Some(idle) if self.only_found_nothing() => idle,
                _ => return (Verdict::Failed, None),
            },
            _ if self.line.shows_other_log(self.at) => return (Verdict::Unknown, None),
            _ if self.shows_failure() => return (Verdict::Failed, None),
            _ if idle.is_some() => return (Verdict::Unknown, idle),
            Some(0) if is_cut && self.has_summed_up() => return (Verdict::Passed, None),
            Some(_) if is_cut => Doubt::CutShort,
            _ if self.shows_pass() && !self.is_unfinished() => return (Verdict::Passed, None),
            Some(_) => Doubt::StatusIgnored,
            None => return (Verdict::Unknown, None),
        };
        (Verdict::Unknown, Some(doubt))
    }

    fn findings(&self) -> &Findings {
        &self.output.findings
    }

    fn has_word(&self, words: &[&str]) -> bool {
        self.line.call(self.at).0.iter().any(|word| words.contains(&word.as_str()))
    }

    /// Says whether no filter has dropped the end of the output.
    fn shows_end(&self) -> bool {
        let only_head = self.line.is_cut_short(self.at) && self.line.call(self.at + 1).program() == "head";
        self.cut == Cut::No
            && (self.line.keeps_end(self.at) || (only_head && self.line.keeps_end(self.at + 1)))
    }

    /// Gives the reason to think that it has checked nothing.
    fn idleness(&self) -> Option<Doubt> {
        let findings = self.findings();
        let is_test = self.check.kind == CheckKind::Test;
        let ran = findings.tests_run();
        // Go's packages and Gradle's tasks say that their tests have run, and do not count them.
        let has_uncounted = ran.is_none()
            || findings.test_summaries().any(|summary| summary.ran().is_none())
                && findings.skipped.is_empty();
        let has_tested =
            ran.is_some_and(|ran| ran > 0) || (has_uncounted && findings.test_summaries().next().is_some());
        if has_tested
            || (!is_test
                && !findings.summaries.is_empty()
                && findings.doubts().all(|doubt| doubt != Doubt::NoMatch))
        {
            return None;
        }

        let applies = |doubt: &Doubt| match doubt {
            Doubt::NoTest => is_test,
            Doubt::UpToDate => self.check.kind != CheckKind::Build,
            _ => true,
        };
        let said = findings.doubts().find(applies).or((is_test && ran == Some(0)).then(|| {
            if findings.tests_skipped().is_some_and(|skipped| skipped > 0) {
                Doubt::AllSkipped
            } else {
                Doubt::NoTest
            }
        }));
        let is_silent = || {
            findings.marks.is_empty()
                && self.output.lines.iter().all(|(_, line)| line.is_empty() || line.starts_with("Scope: "))
        };
        match said {
            Some(Doubt::NoTest | Doubt::AllSkipped) if !self.counts_all() => Some(Doubt::NoTestShown),
            None if self.has_word(&["--if-present"]) && is_silent() => Some(Doubt::NoTask),
            None if self.check.is_indirect
                && self.line.shows_all(self.at)
                && self.output.is_placeholder() =>
            {
                Some(Doubt::Placeholder)
            }
            // rake says nothing if its pattern matches no file, nor does a file of tests that loads no runner.
            None if is_test
                && (self.line.call(self.at).program() == "rake" || self.check.tool == "minitest")
                && self.line.hides_nothing(self.at)
                && is_silent() =>
            {
                Some(Doubt::NoTest)
            }
            None if is_test && self.has_word(&["-DskipTests", "-Dmaven.test.skip=true"]) => {
                Some(Doubt::AllSkipped)
            }
            said => said,
        }
    }

    /// Says whether the summaries that can be seen count all of the run's tests.
    pub fn counts_all(&self) -> bool {
        self.line.shows_all(self.at) || self.findings().test_summaries().any(Summary::is_whole)
    }

    /// Says whether a tool has no complaint but that it found nothing to check, for which some exit with an error.
    fn only_found_nothing(&self) -> bool {
        let findings = self.findings();
        let last = findings.marks.last().map_or(0, |mark| mark.at);
        let complains_later = self.output.complaints().next_back().is_some_and(|at| at > last + 2);
        !self.check.is_indirect && findings.found.is_empty() && !complains_later && !self.shows_failure()
    }

    /// Says whether the output ends as a failure's does. A runner's own tests may print failing summaries on the way.
    fn is_contradicted(&self) -> bool {
        let findings = self.findings();
        let last_tests = findings.test_summaries().next_back().filter(|last| last.is_whole());
        let near_end = last_tests.map_or(usize::MAX, |last| last.start.saturating_sub(LAST_LINES));
        let is_missed_threshold =
            |mark: &Mark| mark.is_bad && mark.role() == Role::Starts(Kind::Finding) && mark.at >= near_end;
        findings.summaries.last().into_iter().chain(last_tests).any(|summary| summary.is_failure)
            || findings.marks.iter().any(is_missed_threshold)
    }

    fn shows_failure(&self) -> bool {
        let findings = self.findings();
        let last = findings.summaries.last();
        // make would have had the last word, unless its tests expect these errors.
        let went_on = self.check.kind == CheckKind::Test
            && self.line.call(self.at).program().ends_with("make")
            && self.shows_end()
            && !self.has_word(&["-i", "--ignore-errors"]);
        // A runner's summary stands over what its tests have printed on the way.
        let green = last.filter(|last| last.is_whole() && last.kind == CheckKind::Test && !last.is_failure);
        let excused_until = green.filter(|_| !self.check.is_indirect || went_on).map_or(0, |last| last.start);
        let counts = |at: usize| at >= excused_until;

        let is_alarm = |mark: &&Mark| match mark.role() {
            Role::Summary(..) => false,
            _ if mark.gives_up() => {
                self.cut != Cut::InOutput && counts(mark.at) && !(went_on && self.is_from_submake(mark))
            }
            Role::Starts(Kind::Finding) | Role::StartsAbove(_) => {
                mark.is_bad && (!went_on || mark.at + LAST_LINES >= excused_until && green.is_some())
            }
            _ => mark.is_bad && counts(mark.at) && !went_on,
        };
        // Unfiltered, a failing summary before a passing one may be that of a run within a test.
        let may_be_nested = excused_until > 0 && !self.check.is_indirect && self.line.shows_all(self.at);
        let is_flaky = findings.test_summaries().any(|summary| summary.flaky.is_some());
        let is_error = |kind: Kind| match kind {
            Kind::Test => !is_flaky,
            Kind::Compiler => !went_on,
            Kind::Finding => self.check.kind == CheckKind::Lint && !went_on,
            Kind::Exception | Kind::Message => false,
        };
        findings.marks.iter().any(|mark| is_alarm(&mark))
            || (!may_be_nested && findings.summaries.iter().any(|summary| summary.is_failure))
            || findings.found.iter().any(|found| counts(found.lines.0) && is_error(found.diagnostic.kind))
            || (last.is_none() && !went_on && self.has_crashed())
    }

    fn is_from_submake(&self, mark: &Mark) -> bool {
        self.output.lines[mark.at].1.trim_start_matches('g').starts_with("make[")
    }

    /// Says whether an output with no summary ends in an error.
    fn has_crashed(&self) -> bool {
        let findings = self.findings();
        let is_at_end = |at: usize| at + LAST_LINES >= self.output.lines.len();
        let is_plain = !self.check.is_indirect && self.check.kind != CheckKind::Test;
        let is_fatal =
            |mark: &Mark| is_plain || (self.shows_end() && self.output.said_since(mark.at) <= LAST_LINES);
        findings
            .found
            .last()
            .is_some_and(|last| last.diagnostic.kind == Kind::Exception && is_at_end(last.lines.1))
            || (self.is_alone
                && findings.doubts().next().is_none()
                && findings.with_role(Role::Fatal).any(is_fatal))
    }

    /// Gives the summary that ends the output, if that is this check's own word of success.
    fn own_success(&self) -> Option<&Summary> {
        let all = &self.findings().summaries;
        let last =
            all.last().filter(|last| last.is_success() && all.iter().all(|other| !other.is_failure))?;
        // cargo builds before it tests, while Maven and Gradle call all that they do a build.
        let is_own = last.kind == self.check.kind
            || (last.kind == CheckKind::Build
                && (self.check.kind == CheckKind::Lint
                    || ["mvn", "gradle"].iter().any(|tool| self.check.tool.starts_with(tool))))
            || (self.check.is_indirect && last.kind == CheckKind::Test);
        is_own.then_some(last)
    }

    /// Says whether a task runner has ended the output with its own word of success.
    fn runner_succeeded(&self) -> bool {
        let last = self.findings().marks.last();
        self.check.is_indirect && last.is_some_and(|last| last.role() == Role::Succeeds && !last.is_bad)
    }

    /// Says whether a run whose pipe was closed had reached its end all the same.
    fn has_summed_up(&self) -> bool {
        let is_closing = |last: &Summary| {
            let is_one_of_several =
                !prefix::source(self.output.printed[last.at].1, self.output.lines[last.at].1).is_empty();
            let goes_on = |(at, command): &(usize, String)| *at > last.at || command.contains(['&', ';']);
            last.is_whole() && !is_one_of_several && !self.findings().echoes.iter().any(goes_on)
        };
        self.is_sure && (self.runner_succeeded() || self.own_success().is_some_and(is_closing))
    }

    fn shows_pass(&self) -> bool {
        let Some(last) = self.own_success() else { return self.is_sure && self.runner_succeeded() };
        if last.reach == Reach::Final && !self.check.is_indirect {
            return self.is_sure;
        }
        // A task may go on to other tools, and then only their complaints show that they failed.
        let is_trouble =
            |(_, line): &(u64, &str)| complaints::is_trailer(line) || complaints::strength(line) > 1;
        let is_followed_by_trouble = self.output.lines[last.at + 1..]
            .iter()
            .any(|line| is_trouble(line) && !line.1.ends_with("code 0"));
        // What spoils a tally, such as a suite that did not load or a missed threshold, may stand just above it.
        let needs_line_above = last.rows.len() == 1 || self.has_word(&["--coverage"]);
        let lacks_line_above = needs_line_above && !(0..last.start).any(|at| self.output.has_words(at));
        let names_failure = last.flaky.is_none() && self.findings().has(&[Kind::Test]);
        let may_lack_lines = (last.reach, last.kind) == (Reach::Whole, CheckKind::Test)
            && (lacks_line_above || names_failure)
            && !self.line.shows_all(self.at);
        self.is_sure
            && (self.runner_succeeded() || (self.shows_end() && !is_followed_by_trouble && !may_lack_lines))
    }

    /// Says whether the diagnostics are all that the check would find.
    pub fn is_complete(&self) -> bool {
        let findings = self.findings();
        let tests = findings.failed_tests().count();
        let stops_early =
            self.line.has_flag(&["-x", "--exitfirst", "--maxfail", "--bail", "--failfast", "-failfast"]);
        let counted = findings.test_summaries().filter_map(|summary| summary.failed).next_back();
        let shows_all = self.line.shows_all(self.at) && self.cut == Cut::No;
        let is_all = counted.filter(|_| tests > 0).map_or(shows_all, |counted| counted as usize <= tests);
        is_all && !stops_early && !findings.is_partial
    }
}
