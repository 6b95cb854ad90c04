//! What a shell line tries, and whose status its exit code is.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::grammar::{self, Joiner, Step};
use super::programs::{self, Check, is_in};
use super::subject::{self, Subject};

/// Filters that pass on the end of their input, where a runner sums up.
const KEEPS_END: &str = "tail tee cat";
/// Filters whose status says whether they found something.
const SEARCHERS: &str = "grep egrep rg jq diff cmp";
const FILE_TOOLS: &str = "cat echo printf tee sed mkdir touch rm cp mv chmod ln";
const MAX_SUBJECTS: usize = 16;
/// How many parsed lines a thread keeps, and the longest that it does. Agents' scripts have a few kilobytes.
const KEPT_LINES: usize = 512;
const KEPT_BYTES: usize = 8 << 10;

thread_local! {
    /// Each pass is compared with the open failures and the commands since, so the same lines come again and again.
    static PARSED: RefCell<HashMap<String, Rc<Line>>> = RefCell::default();
}

pub struct Line {
    steps: Vec<Step>,
    /// For each step, how many of its words are assignments and wrappers.
    wrappings: Vec<usize>,
    /// For each step.
    checks: Vec<Option<Check>>,
}

impl Line {
    pub fn parse(command: &str) -> Rc<Self> {
        if let Some(line) = PARSED.with_borrow(|parsed| parsed.get(command).cloned()) {
            return line;
        }

        let line = Rc::new(Self::of(grammar::steps(command)));
        if command.len() <= KEPT_BYTES {
            PARSED.with_borrow_mut(|parsed| {
                if parsed.len() == KEPT_LINES {
                    parsed.clear();
                }
                parsed.insert(command.into(), line.clone());
            });
        }
        line
    }

    fn of(steps: Vec<Step>) -> Self {
        let read = |step: &Step| {
            let words = programs::unwrapped(&step.words);
            (step.words.len() - words.len(), programs::check(words))
        };
        let (wrappings, checks) = steps.iter().map(read).unzip();
        Self { steps, wrappings, checks }
    }

    fn words(&self, at: usize) -> &[String] {
        &self.steps[at].words[self.wrappings[at]..]
    }

    pub(super) fn program(&self, at: usize) -> &str {
        self.words(at).first().map_or("", |first| programs::name(first))
    }

    pub(super) fn checks(&self) -> impl Iterator<Item = (usize, &Check)> {
        self.checks.iter().enumerate().filter_map(|(at, check)| Some((at, check.as_ref()?)))
    }

    pub fn has_check(&self) -> bool {
        self.checks().any(|(_, check)| !check.is_doubtful)
    }

    fn looks(&self, at: usize) -> bool {
        programs::only_looks(self.words(at)) && !self.steps[at].is_asserted
    }

    /// The steps whose outcome matters, among those that are no checks: not what only looks, prepares or
    /// writes a file for them.
    pub(super) fn actions(&self) -> Vec<usize> {
        let acts = |at: &usize| {
            !programs::is_setup(self.words(*at)) && (!self.looks(*at) || self.steps[*at].writes_file)
        };
        let all: Vec<usize> = (0..self.steps.len()).filter(acts).collect();
        let main: Vec<usize> =
            all.iter().copied().filter(|at| !is_in(FILE_TOOLS, self.program(*at))).collect();
        if main.is_empty() { all } else { main }
    }

    /// Whether it changes nothing.
    pub fn only_looks(&self) -> bool {
        let is_idle = |at: usize| self.looks(at) || is_in("cd test", self.program(at));
        (0..self.steps.len()).all(|at| is_idle(at) && !self.steps[at].writes_file)
    }

    /// Whether it may change what a later command does. Checks and one-line probes only find out.
    pub fn may_mend(&self) -> bool {
        let probes = |at: usize| {
            let is_inline =
                matches!(self.words(at), [_, flag, code] if is_in("-c -e", flag) && !code.contains("write"));
            let is_named_so = |word: &String| {
                ["repro", "debug", "verify", "check", "test"]
                    .iter()
                    .any(|name| programs::name(word).starts_with(name))
            };
            let is_script = is_in("python node", self.program(at))
                && (is_inline || self.words(at).get(1).is_some_and(is_named_so));
            let fixes = self.words(at).iter().any(|word| is_in("--fix --write -u --updateSnapshot", word));
            is_script
                || (self.checks[at].is_some() && !fixes)
                || self.looks(at)
                || is_in("cd test set", self.program(at))
        };
        (0..self.steps.len())
            .any(|at| !probes(at) || (self.steps[at].writes_file && self.checks[at].is_none()))
    }

    /// Whether it runs its checks on another state of the working tree than the one that it leaves.
    pub(super) fn borrows_tree(&self) -> bool {
        let swaps = |at: usize| match (self.program(at), self.words(at).get(1)) {
            ("git", Some(verb)) => {
                is_in("stash checkout switch apply restore revert reset pull merge rebase", verb)
            }
            ("sed" | "perl", _) => self.words(at).iter().any(|word| word.starts_with("-i") || word == "-pi"),
            (program, _) => program == "patch",
        };
        self.checks().last().is_some_and(|(last, _)| (last..self.steps.len()).any(swaps))
    }

    /// `Some(true)` if it leaves the uncommitted work in the stash, and `Some(false)` if it takes that back.
    pub fn stashes(&self) -> Option<bool> {
        (0..self.steps.len()).rev().find_map(|at| match self.words(at) {
            [git, stash, rest @ ..] if git == "git" && stash == "stash" && !self.looks(at) => {
                Some(!rest.iter().any(|word| is_in("pop apply drop clear", word)))
            }
            _ => None,
        })
    }

    /// What it tries: each check, or else all that it does as one. `cwd` is where it starts.
    pub fn subjects(&self, cwd: &Path) -> Vec<Subject> {
        if self.checks().next().is_some() {
            let subject = |(at, check)| Subject::of(&self.steps[at], self.words(at), Some(check), cwd);
            return self.checks().take(MAX_SUBJECTS).map(subject).collect();
        }

        match &self.actions()[..] {
            [only] if self.program(*only) != "false" => {
                vec![Subject::of(&self.steps[*only], self.words(*only), None, cwd)]
            }
            _ => {
                let shown = (0..self.steps.len()).filter(|at| !programs::is_setup(self.words(*at)));
                vec![Subject::of_all(shown.map(|at| &self.steps[at]), cwd)]
            }
        }
    }

    /// Where its main step runs, which its own `cd` may have changed. For several checks, the folder that holds them all.
    pub fn folder(&self, cwd: &Path) -> PathBuf {
        let folders = self
            .checks()
            .map(|(at, check)| subject::resolved(cwd, &self.steps[at].folder.join(&check.folder)));
        let shared = |one: PathBuf, other: PathBuf| {
            one.iter().zip(&other).take_while(|(a, b)| a == b).map(|(part, _)| part).collect()
        };
        folders.reduce(shared).unwrap_or_else(|| {
            let step = self.actions().pop().map(|at| &self.steps[at]).or(self.steps.last());
            subject::resolved(cwd, step.map_or(Path::new(""), |step| &step.folder))
        })
    }

    /// Where its last step runs.
    pub fn last_folder(&self, cwd: &Path) -> PathBuf {
        subject::resolved(cwd, self.steps.last().map_or(Path::new(""), |step| &step.folder))
    }

    /// Whether it has a check whose status is not its exit code.
    pub fn hides_check(&self) -> bool {
        self.checks().any(|(at, _)| !self.decides_exit(at))
    }

    /// The steps of the pipeline that step `at` is in.
    fn pipeline(&self, at: usize) -> std::ops::Range<usize> {
        let is_piped = |step: &&Step| step.then == Joiner::Pipe;
        let start = at - self.steps[..at].iter().rev().take_while(is_piped).count();
        start..(at + self.steps[at..].iter().take_while(is_piped).count() + 1).min(self.steps.len())
    }

    pub(super) fn is_in_background(&self, at: usize) -> bool {
        let mut joiners = self.steps[at..].iter().map(|step| step.then);
        joiners.find(|then| matches!(then, Joiner::Next | Joiner::Background)) == Some(Joiner::Background)
    }

    /// Its own status, if it is in the last pipeline and the shell has told each stage's.
    pub(super) fn own_status(&self, at: usize, pipe: &[i32]) -> Option<i32> {
        let stages = self.pipeline(at);
        let is_last = stages.end == self.steps.len() && !self.steps[at].is_hidden;
        (is_last && stages.len() > 1 && stages.len() == pipe.len()).then(|| pipe[at - stages.start])
    }

    /// Whether the line's exit code is 0 only if step `at` has run and ended with 0.
    pub(super) fn decides_exit(&self, at: usize) -> bool {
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
    pub(super) fn exit_sources(&self) -> Vec<usize> {
        let is_last_stage = |at: &usize| self.steps[*at].then != Joiner::Pipe || self.steps[*at].has_pipefail;
        let last = self.steps.len().saturating_sub(1);
        let chain =
            self.steps[..last].iter().rposition(|step| !matches!(step.then, Joiner::And | Joiner::Pipe));
        let can_end = |at: &usize| chain.is_none_or(|before| *at > before) || self.steps[*at].ends_line;
        (0..self.steps.len()).filter(can_end).filter(is_last_stage).collect()
    }

    /// Whether step `at` does not fail in earnest, and says so by name if it does.
    pub(super) fn is_minor(&self, at: usize) -> bool {
        programs::is_setup(self.words(at))
            || is_in(FILE_TOOLS, self.program(at))
            || is_in(KEEPS_END, self.program(at))
    }

    /// The programs that the output of step `at` is piped through.
    fn filters(&self, at: usize) -> impl Iterator<Item = &str> {
        (at + 1..self.pipeline(at).end).map(|at| self.program(at))
    }

    pub(super) fn keeps_end(&self, at: usize) -> bool {
        self.filters(at).all(|filter| is_in(KEEPS_END, filter))
    }

    pub(super) fn shows_all(&self, at: usize) -> bool {
        !self.steps[at].writes_file && self.filters(at).all(|filter| is_in("tee cat", filter))
    }

    /// Whether it prints a log that step `at` has not written, so that its output may tell of another run.
    pub(super) fn shows_other_log(&self, at: usize) -> bool {
        let is_log = |word: &String| [".log", ".out"].iter().any(|end| word.ends_with(end));
        let shows_log = |other: usize| {
            is_in("cat head tail grep", self.program(other)) && self.words(other).iter().any(is_log)
        };
        let is_kept =
            self.pipeline(at).any(|stage| self.steps[stage].writes_file || self.program(stage) == "tee");
        !is_kept && (0..self.steps.len()).any(shows_log)
    }

    pub(super) fn is_cut_short(&self, at: usize) -> bool {
        self.filters(at).any(|filter| filter == "head")
    }

    /// Whether an exit code of 0 may hide a failure of what it does. A search at the end is taken as meant.
    pub fn hides_status(&self) -> bool {
        // In `a || b` either may do, unless the second only covers up.
        if let [.., before, _] = &self.steps[..]
            && before.then == Joiner::Or
            && !is_in("true : echo printf exit", self.program(self.steps.len() - 1))
        {
            return false;
        }
        let is_searched = |at: usize| self.filters(at).last().is_some_and(|filter| is_in(SEARCHERS, filter));
        self.actions()
            .pop()
            .is_some_and(|at| !self.decides_exit(at) && !is_searched(at) && !self.steps[at].is_hidden)
    }

    pub(super) fn has_word(&self, list: &str) -> bool {
        self.steps
            .iter()
            .flat_map(|step| &step.words)
            .any(|word| is_in(list, word.split('=').next().unwrap_or(word)))
    }
}
