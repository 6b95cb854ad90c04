//! What a shell line does: its checks, its other actions, and where it runs them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::call::{is_assignment, name};
use super::flags::{DISPLAY_VARIABLES, variable_name};
use super::steps::{self, Step};
use super::subject::{Subject, resolved};
use super::{Call, Check, Role, Task, Words, quote};

const MAX_SUBJECTS: usize = 16;
/// These wrappers say nothing of what is checked.
const PLAIN_WRAPPERS: Words =
    &["timeout", "time", "env", "nice", "nohup", "stdbuf", "command", "exec", "cross-env"];

/// A parsed line. Only its steps are stored, so what is learnt later about a program holds for old lines too.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Vec<Step>", into = "Vec<Step>")]
pub struct Line {
    pub(super) steps: Vec<Step>,
    /// For each step, how many of its words are assignments and wrappers.
    wrappings: Vec<usize>,
    /// For each step, the check that it runs.
    checks: Vec<Option<Check>>,
}

fn is_expanded(word: &str) -> bool {
    word.contains(['$', '`'])
}

impl From<Vec<Step>> for Line {
    fn from(mut steps: Vec<Step>) -> Self {
        steps.truncate(steps::MAX_STEPS);
        let read = |step: &Step| {
            let call = Call(&step.words).unwrapped();
            (step.words.len() - call.0.len(), Check::of(step, call))
        };
        let (wrappings, checks) = steps.iter().map(read).unzip();
        Self { steps, wrappings, checks }
    }
}

impl From<Line> for Vec<Step> {
    fn from(line: Line) -> Self {
        line.steps
    }
}

impl Line {
    pub fn parse(text: &str) -> Self {
        steps::of(text).into()
    }

    /// Gives each step that has no task the one that `explain` knows for it, by the step's index.
    pub fn explained(self, mut explain: impl FnMut(&Self, usize) -> Option<Task>) -> Self {
        let tasks: Vec<Option<Task>> = (0..self.steps.len())
            .map(|at| self.steps[at].task.is_none().then(|| explain(&self, at))?)
            .collect();
        if tasks.iter().all(Option::is_none) {
            return self;
        }
        self.steps
            .into_iter()
            .zip(tasks)
            .map(|(step, task)| Step { task: task.or(step.task), ..step })
            .collect::<Vec<_>>()
            .into()
    }

    /// Makes the same steps checks that are so in `other`, if both lines have as many steps.
    pub(super) fn with_kinds_of(self, other: &Self) -> Option<Self> {
        let task = |_: &Self, at: usize| {
            other.steps[at].task.as_ref()?;
            match other.check(at) {
                Some(check) => (!check.is_doubtful).then(|| Task::of_kind(check.kind)),
                None => Some(Task::default()),
            }
        };
        (self.steps.len() == other.steps.len()).then(|| self.explained(task))
    }

    /// Gives step `at` as a line of its own, with its wrappers and its folder, but no pipe, redirection or condition.
    pub fn alone(&self, at: usize) -> Self {
        let Step { words, input, folder, task, .. } = self.steps[at].clone();
        vec![Step { words, input, folder, task, ..Step::default() }].into()
    }

    /// Gives a line of one step as it was seen to start: in its own folder, and with the values of its variables.
    pub fn started_as(mut self, expanded: &[String]) -> Self {
        for step in &mut self.steps {
            step.folder.clear();
            let own = step.words.iter().take_while(|word| is_assignment(word)).count();
            // A pattern stays as it was written, so that a new file does not make it another check.
            if !expanded.is_empty() && step.words[own..].iter().any(|word| is_expanded(word)) {
                step.words.splice(own.., expanded.iter().cloned());
            }
        }
        self.steps.into()
    }

    /// Says whether all that it does is to ask something of a server or another machine.
    pub fn only_probes(&self) -> bool {
        let asks = |at: &usize| self.call(*at).has(Role::Probes);
        let is_filter = |at: &usize| {
            at.checked_sub(1).is_some_and(|before| self.steps[before].then == steps::Joiner::Pipe)
        };
        let actions = self.actions();
        actions.iter().any(asks) && actions.iter().all(|at| asks(at) || is_filter(at))
    }

    /// Gives step `at` as one would type it, without wrappers such as `timeout` and variables that only change the display.
    pub fn text_of(&self, at: usize) -> String {
        let typed = |word: &str| if is_expanded(word) { word.to_owned() } else { quote(word) };
        let (mut words, mut shown) = (self.written(at), Vec::new());
        loop {
            let (variables, rest) =
                words.split_at(words.iter().take_while(|word| is_assignment(word)).count());
            let kept = variables.iter().filter(|word| !DISPLAY_VARIABLES.contains(&variable_name(word)));
            let kept = kept.filter_map(|word| word.split_once('='));
            shown.extend(kept.map(|(name, value)| format!("{name}={}", typed(value))));
            let rest = Call(rest);
            match rest
                .behind_wrapper()
                .filter(|inner| PLAIN_WRAPPERS.contains(&rest.program()) && !inner.is_empty())
            {
                Some(inner) => words = inner,
                None => {
                    shown.extend(rest.0.iter().map(|word| typed(word)));
                    return shown.join(" ");
                }
            }
        }
    }

    /// Gives its checks without the rest of the line, if it has any.
    pub fn text_of_checks(&self) -> Option<String> {
        self.checks().map(|(at, _)| self.text_of(at)).reduce(|text, next| text + "; " + &next)
    }

    /// Gives all the words of step `at`, with its variables and wrappers.
    pub fn written(&self, at: usize) -> &[String] {
        &self.steps[at].words
    }

    /// Gives the folder that step `at` runs in, if the line starts in `cwd`.
    pub fn folder_of(&self, at: usize, cwd: &Path) -> PathBuf {
        resolved(cwd, &self.steps[at].folder)
    }

    /// Says whether step `at`, or a check that it runs as a task, is given one of these words.
    pub(super) fn is_given(&self, at: usize, words: Words) -> bool {
        self.call(at).has_word(words) || self.steps[at].task.as_ref().is_some_and(|task| task.has_word(words))
    }

    /// What step `at` runs, behind its wrappers.
    pub fn call(&self, at: usize) -> Call<'_> {
        Call(&self.steps[at].words[self.wrappings[at]..])
    }

    fn calls(&self) -> impl DoubleEndedIterator<Item = Call<'_>> {
        (0..self.steps.len()).map(|at| self.call(at))
    }

    /// The first program that it runs.
    pub fn program(&self) -> &str {
        self.calls().next().map_or("", Call::program)
    }

    /// Its checks, each with the index of its step.
    pub fn checks(&self) -> impl Iterator<Item = (usize, &Check)> {
        self.checks.iter().enumerate().filter_map(|(at, check)| Some((at, check.as_ref()?)))
    }

    pub fn check(&self, at: usize) -> Option<&Check> {
        self.checks.get(at)?.as_ref()
    }

    /// Gives its checks without the tasks of which nothing is known.
    pub(super) fn likely_checks(&self) -> impl Iterator<Item = (usize, &Check)> {
        self.checks().filter(|(_, check)| !check.is_guess)
    }

    pub fn has_check(&self) -> bool {
        self.checks().any(|(_, check)| !check.is_doubtful)
    }

    /// Says whether all that it runs are tasks that plainly do nothing, such as `echo no tests`.
    pub fn has_only_idle_tasks(&self) -> bool {
        let is_idle = |task: &Task| task.checks.is_empty() && !task.does_more && !task.serves;
        let actions = self.actions();
        !actions.is_empty() && actions.iter().all(|at| self.steps[*at].task.as_ref().is_some_and(is_idle))
    }

    pub fn has_flag(&self, flags: &[&str]) -> bool {
        let mut words = self.steps.iter().flat_map(|step| &step.words);
        words.any(|word| flags.contains(&word.split('=').next().unwrap_or(word)))
    }

    /// Whether its last step ends its shell.
    pub fn ends_shell(&self) -> bool {
        self.calls().next_back().is_some_and(|call| matches!(call.program(), "exit" | "logout"))
    }

    /// Whether it may replace its shell with another program.
    pub fn may_exec(&self) -> bool {
        self.steps
            .iter()
            .zip(&self.wrappings)
            .any(|(step, count)| step.words[..*count].iter().any(|word| word == "exec"))
    }

    fn looks(&self, at: usize) -> bool {
        self.call(at).only_looks() && !self.steps[at].is_asserted
    }

    /// The steps whose outcome matters, among those that are no checks: not what only looks, prepares or
    /// writes a file for them.
    pub fn actions(&self) -> Vec<usize> {
        let acts =
            |at: &usize| !self.call(*at).prepares() && (!self.looks(*at) || self.steps[*at].writes_file);
        let all: Vec<usize> = (0..self.steps.len()).filter(acts).collect();
        let main: Vec<usize> =
            all.iter().copied().filter(|at| !self.call(*at).has(Role::HandlesFiles)).collect();
        if main.is_empty() { all } else { main }
    }

    /// Whether it changes nothing.
    pub fn only_looks(&self) -> bool {
        let is_idle = |at: usize| self.looks(at) || matches!(self.call(at).program(), "cd" | "test");
        (0..self.steps.len()).all(|at| is_idle(at) && !self.steps[at].writes_file)
    }

    /// Whether it may change what a later command does. Checks and one-line probes only find out.
    pub fn may_mend(&self) -> bool {
        (0..self.steps.len()).any(|at| self.may_mend_at(at))
    }

    pub(super) fn may_mend_at(&self, at: usize) -> bool {
        let is_named_so = |word: &str| {
            ["repro", "debug", "verify", "check", "test"].iter().any(|start| name(word).starts_with(start))
        };
        let probes = |at: usize| {
            let call = self.call(at);
            let is_inline = matches!(call.0, [_, flag, code] if matches!(flag.as_str(), "-c" | "-e") && !code.contains("write"));
            let is_script = matches!(call.program(), "python" | "node")
                && (is_inline || call.arguments().next().is_some_and(is_named_so));
            let fixes = self.is_given(at, &["--fix", "--write", "-u", "--updateSnapshot"]);
            is_script
                || (self.check(at).is_some_and(|check| !check.is_guess) && !fixes)
                || self.looks(at)
                || matches!(call.program(), "cd" | "test" | "set")
        };
        !probes(at) || (self.steps[at].writes_file && self.checks[at].is_none())
    }

    /// Whether it runs its checks on another state of the working tree than the one that it leaves.
    pub fn borrows_tree(&self) -> bool {
        let swaps = |call: Call| call.has(Role::SwapsTree) && !call.only_looks();
        self.likely_checks().last().is_some_and(|(last, _)| self.calls().skip(last).any(swaps))
    }

    /// `Some(true)` if it leaves the uncommitted work in the stash, and `Some(false)` if it takes that back.
    pub fn stashes(&self) -> Option<bool> {
        let is_stash =
            |call: &Call| (call.program(), call.verb()) == ("git", Some("stash")) && !call.only_looks();
        self.calls().rfind(is_stash).map(|call| !call.has_word(&["pop", "apply", "drop", "clear"]))
    }

    /// What it tries: each check, or else all that it does as one. `cwd` is where it starts.
    pub fn subjects(&self, cwd: &Path) -> Vec<Subject> {
        if self.likely_checks().next().is_some() {
            let subject = |(at, check)| Subject::of(&self.steps[at], self.call(at), Some(check), cwd);
            return self.likely_checks().take(MAX_SUBJECTS).map(subject).collect();
        }

        match &self.actions()[..] {
            [only] if self.call(*only).program() != "false" => {
                vec![Subject::of(&self.steps[*only], self.call(*only), self.check(*only), cwd)]
            }
            _ => {
                let shown = (0..self.steps.len()).filter(|at| !self.call(*at).prepares());
                vec![Subject::of_all(shown.map(|at| &self.steps[at]), cwd)]
            }
        }
    }

    /// Where its main step runs, which its own `cd` may have changed. For several checks, the folder that holds them all.
    pub fn folder(&self, cwd: &Path) -> PathBuf {
        let folders =
            self.likely_checks().map(|(at, check)| resolved(&self.folder_of(at, cwd), &check.reach.folder));
        let shared = |one: PathBuf, other: PathBuf| {
            one.iter().zip(&other).take_while(|(a, b)| a == b).map(|(part, _)| part).collect()
        };
        folders.reduce(shared).unwrap_or_else(|| match self.actions().pop() {
            Some(at) => self.folder_of(at, cwd),
            None => self.last_folder(cwd),
        })
    }

    /// Whether it has a `cd` of its own.
    pub fn changes_folder(&self) -> bool {
        self.steps.iter().any(|step| !step.folder.is_empty())
    }

    /// Where its last step runs.
    pub fn last_folder(&self, cwd: &Path) -> PathBuf {
        resolved(cwd, self.steps.last().map_or("", |step| &step.folder))
    }
}
