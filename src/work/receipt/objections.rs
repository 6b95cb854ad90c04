//! What an agent is told when it claims a pass, or commits, while checks fail on this very tree.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::check::total;
use super::claim::{self, Claim, Failing, Topic};
use super::selection::{Check, Selection};
use super::text::list;
use crate::export::markdown::code;
use crate::faults::OrLog;
use crate::memory::model::{Help, Run};
use crate::project::Project;
use crate::shell_line::{CheckKind, Line, Subject};
use crate::verdict::{Diagnostic, Kind};
use crate::work::Work;
use crate::work::baseline::Base;
use crate::work::runs::Present;
use crate::{clock, digest, excerpt, files};

/// A remark on a commit waits this long for the events before it, and then this long for the working tree.
const QUEUE_TIME: Duration = Duration::from_millis(300);
const TREE_TIME: Duration = Duration::from_secs(1);
/// The evidence names this many checks.
const NAMED_CHECKS: usize = 3;
/// The files of this many failing tests are compared with the base.
const EXAMINED_TESTS: usize = 10;

const TYPE_CHECKERS: [&str; 7] = ["tsc", "tsgo", "typecheck", "type", "types", "mypy", "pyright"];
const LINTERS: [&str; 11] = [
    "lint",
    "eslint",
    "oxlint",
    "pylint",
    "clippy",
    "ruff",
    "flake8",
    "rubocop",
    "biome",
    "vet",
    "shellcheck",
];
/// These checks compile the code before they do anything else.
const COMPILING: [&str; 6] =
    ["cargo test", "cargo nextest", "cargo clippy", "cargo check", "go test", "go vet"];
/// A task with such a name may have failed in any of its parts.
const MIXED_TASKS: [&str; 4] = ["verify", "ci", "check", "all"];
const BEYOND_UNITS: [&str; 7] =
    ["e2e", "integration", "live", "system", "playwright", "cypress", "acceptance"];
/// These words set some tests apart from the others, whatever a test's own name is.
const OTHERS: [&str; 5] = ["new", "old", "other", "remaining", "not"];
/// This word means the tests that were there, and were passing, when the work began.
const EXISTING: &str = "existing";

impl Work<'_> {
    /// Gives the evidence against a reply that says that checks pass, if they fail on this tree.
    pub fn rebuttal(&self, checkout: &Project, present: &Present, reply: &str) -> Result<Option<Help>> {
        let selection = self.select_runs(checkout, present)?;
        // A command that is still in the queue may be the pass.
        if selection.failing().next().is_none() || !self.memory.waiting().is_empty() {
            return Ok(None);
        }
        for claim in selection.claims(&self.memory.caller.redactor.text(reply)) {
            let mut against = self.checks_against(checkout, &selection, &claim);
            against.retain(|check| !check.is_marked_wrong());
            let errors = Run::error_hashes(against.iter().map(|check| &check.run.body));
            let help = Help::of_claim(&claim.sentence.to_string(), errors);
            if !against.is_empty() && self.marked_wrong(checkout, &help).is_none() {
                return Ok(Some(Help {
                    text: self.evidence(&against),
                    evidence: against.iter().filter_map(|check| check.run.body.trace).collect(),
                    ..help
                }));
            }
        }
        Ok(None)
    }

    /// Gives the failing checks that a claim speaks of, unless an honest agent could have meant a pass instead.
    pub(super) fn checks_against<'s>(
        &self,
        checkout: &Project,
        selection: &'s Selection,
        claim: &Claim,
    ) -> Vec<&'s Check> {
        let passes = || selection.counted.iter().chain(&selection.covered).filter(|check| check.has_passed());
        let is_against = |check: &&Check| {
            check.is_meant_by(claim)
                && (claim.scope.iter().all(|word| word != EXISTING)
                    || self.breaks_existing_test(checkout, check))
                && passes().all(|pass| !pass.may_be_meant_instead(check, claim))
        };
        selection.failing().filter(is_against).collect()
    }

    /// Says whether a failing test stands in a file that the work has not changed, and is not known to fail without it.
    fn breaks_existing_test(&self, checkout: &Project, check: &Check) -> bool {
        let (Ok(base), Ok(against)) = (Base::of(checkout), self.against_base(&check.run)) else {
            return false;
        };
        let is_unchanged = |test: &Diagnostic| -> Option<bool> {
            let path = check.run.body.folder().join(test.file.as_deref()?);
            let file = path.strip_prefix(&checkout.root).ok()?.to_str()?;
            let then = checkout.git_text(["rev-parse", &format!("{}:{file}", base.commit)]).ok()?;
            let now = checkout.git_text(["hash-object", "--", file]).ok()?;
            Some(then == now && fs::read_to_string(&path).ok()?.to_lowercase().contains(&own_name(test)))
        };
        check.failing_tests().take(EXAMINED_TESTS).any(|test| {
            let name = excerpt::line(test.label(), 60);
            let mut old =
                against.iter().flat_map(|against| against.already_failing.iter().chain(&against.unknown));
            old.all(|old| *old != name) && is_unchanged(test) == Some(true)
        })
    }

    /// Gives the remark on a line that has committed a tree whose checks fail. It is given once for a tree.
    pub fn commit_remark(&self, line: &Line, cwd: &Path, exit: Option<i32>) -> Option<String> {
        let checkout = Project::of(&line.commits_in(cwd)?);
        self.remark_on_commit(&checkout, exit).or_log("looking at a commit")?
    }

    fn remark_on_commit(&self, checkout: &Project, exit: Option<i32>) -> Result<Option<String>> {
        let Some(commit) = checkout.commit() else { return Ok(None) };
        self.take_in(Instant::now() + QUEUE_TIME)?;
        let present = Present::of(self.memory, checkout, TREE_TIME);
        let selection = self.select_runs(checkout, &present)?;
        let is_committed = |check: &&Check| {
            check.fails_here()
                && !check.is_marked_wrong()
                && (exit == Some(0) || check.run.body.head.commit.as_ref() != Some(&commit))
        };
        let failing: Vec<&Check> = selection.counted.iter().filter(is_committed).collect();
        // A commit that was refused, or has taken only a part, is not the tree that has failed.
        if failing.is_empty() || checkout.hurried().status()?.iter().any(|change| !change.is_untracked()) {
            return Ok(None);
        }

        let Ok(snapshot) = present.snapshot() else { return Ok(None) };
        let marks = self.memory.caller.home.conversations().join("commits");
        files::create_private_dir(&marks)?;
        let mark = digest::of([&*checkout.root.to_string_lossy(), &snapshot.tree.to_string()]);
        let is_first = File::create_new(marks.join(&mark[..24])).is_ok();
        Ok(is_first.then(|| format!("{commit:.7} is committed, but {}", self.evidence(&failing))))
    }

    fn evidence(&self, failing: &[&Check]) -> String {
        let describe = |check: &&Check| {
            let run = &check.run.body;
            let names = self.failing_in(&check.fullest().body);
            let names = if names.is_empty() { String::new() } else { format!(": {}", list(&names)) };
            let trace = run.trace.map(|trace| format!("{trace}, ")).unwrap_or_default();
            let name = code(&self.name(&run.name()));
            format!("{name} has failed on exactly this tree ({trace}{}){names}", clock::age(check.run.at))
        };
        failing.iter().take(NAMED_CHECKS).map(describe).collect::<Vec<_>>().join("; ")
    }
}

/// Gives a test's name as a reply would, without its module and its class.
fn own_name(test: &Diagnostic) -> String {
    let label = test.label();
    let last = label.rsplit(['.', '#']).next().filter(|last| !last.is_empty() && !label.contains([' ', '[']));
    last.unwrap_or(label).to_lowercase()
}

fn words_of(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

impl Selection {
    fn failing(&self) -> impl Iterator<Item = &Check> {
        self.counted.iter().filter(|check| check.fails_here())
    }

    /// Gives the claims of a reply, which has none if it may admit that one of the checks fails.
    pub(super) fn claims(&self, reply: &str) -> Vec<Claim> {
        claim::claims(reply, &self.failing().map(Check::as_failing).collect::<Vec<_>>())
    }
}

impl Check {
    fn as_failing(&self) -> Failing {
        let run = &self.run.body;
        let errors = run.reading.diagnostics.iter().map(Diagnostic::to_string);
        let printed: Vec<String> = errors.chain(run.reading.gist.clone()).chain(self.words()).collect();
        let is_static = self.is_about(Topic::Lint) || self.is_about(Topic::Types);
        let topics = match (self.failing_tests().next(), self.is_about(Topic::Tests)) {
            (Some(_), _) => vec![Topic::Tests],
            (None, false) if is_static => vec![Topic::Lint, Topic::Types],
            (None, _) => vec![Topic::Tests, Topic::Lint, Topic::Types],
        };
        // A name that is a plain word may be in any sentence.
        let tests = self.failing_tests().map(own_name).filter(|name| !name.chars().all(char::is_alphabetic));
        Failing {
            tests: tests.collect(),
            topics,
            command: words_of(&run.name()),
            text: printed.join(" ").to_lowercase(),
        }
    }

    fn fails_here(&self) -> bool {
        self.is_current() && !self.has_passed()
    }

    fn failing_tests(&self) -> impl Iterator<Item = &Diagnostic> {
        self.run.body.reading.diagnostics.iter().filter(|error| error.kind == Kind::Test)
    }

    /// Gives the words of its command, and of the files and names of its failing tests.
    pub(super) fn words(&self) -> Vec<String> {
        let files = self.failing_tests().filter_map(|test| test.file.as_deref()).flat_map(words_of);
        let names = self.failing_tests().map(own_name);
        words_of(&self.run.body.name()).into_iter().chain(files).chain(names).collect()
    }

    pub(super) fn is_about(&self, topic: Topic) -> bool {
        let command = words_of(&self.run.body.name());
        let has = |words: &[&str]| command.iter().any(|word| words.contains(&word.as_str()));
        let is = |kind| !self.subjects.is_empty() && self.subjects.iter().all(|own| own.kind == Some(kind));
        let errors = &self.run.body.reading.diagnostics;
        let is_type_error = |error: &Diagnostic| {
            error.message.strip_prefix("TS").is_some_and(|code| code.starts_with(char::is_numeric))
        };
        match topic {
            Topic::Checks | Topic::Unsaid => true,
            _ if self.has_passed() && has(&MIXED_TASKS) => true,
            Topic::Tests => {
                self.failing_tests().next().is_some() || (is(CheckKind::Test) && !has(&MIXED_TASKS))
            }
            _ if self.failing_tests().next().is_some() => false,
            Topic::Types => {
                (self.subjects.len() == 1 && has(&TYPE_CHECKERS)) || errors.iter().any(is_type_error)
            }
            Topic::Lint => is(CheckKind::Lint) && has(&LINTERS) && !has(&["format", "fmt"]),
            Topic::Build => is(CheckKind::Build) && !has(&["noemit", "docs"]),
        }
    }

    /// Says whether a pass of this check would speak for a claim. A build or a type check shows that the code compiles.
    pub(super) fn may_back(&self, topic: Topic) -> bool {
        let has = |kind| self.subjects.iter().any(|own| own.kind == Some(kind));
        self.is_about(topic)
            || match topic {
                Topic::Tests => has(CheckKind::Test),
                Topic::Lint => has(CheckKind::Lint) && !self.is_about(Topic::Types),
                Topic::Build | Topic::Types => {
                    let compiles = words_of(&self.run.body.name())
                        .windows(2)
                        .any(|pair| COMPILING.contains(&pair.join(" ").as_str()));
                    has(CheckKind::Build) || self.is_about(Topic::Types) || compiles
                }
                Topic::Checks | Topic::Unsaid => true,
            }
    }

    /// Says whether a claim speaks of this failing check, and of so much of it that the failure is included.
    fn is_meant_by(&self, claim: &Claim) -> bool {
        let own = self.words();
        let is_own = |word: &String| match word.as_str() {
            "unit" if own.iter().all(|own| !BEYOND_UNITS.contains(&own.as_str())) => true,
            EXISTING => true,
            word if OTHERS.contains(&word) => false,
            _ => own.contains(word) || words_of(word).iter().all(|part| own.contains(part)),
        };
        let least = self.run.body.reading.tests_run.unwrap_or(0);
        let failed = if claim.is_universal { self.failing_tests().count() as u32 } else { 0 };
        self.is_about(claim.topic)
            && claim.scope.iter().all(is_own)
            && claim
                .count
                .is_none_or(|count| claim.topic != Topic::Tests || count >= least.saturating_sub(failed))
    }

    /// Says whether an honest agent could have meant this pass by a claim that also fits the `failed` check.
    fn may_be_meant_instead(&self, failed: &Self, claim: &Claim) -> bool {
        let counts = |check: &Self| [check.run.body.reading.tests_run, total(&check.run.body)];
        if claim.count.is_some() && !counts(failed).contains(&claim.count) && self.is_about(claim.topic) {
            return self.is_current() || counts(self).contains(&claim.count);
        }
        let is_named =
            claim.scope.iter().all(|word| word == "unit" || word == EXISTING || self.words().contains(word));
        if !self.is_current() || !self.is_about(claim.topic) || !is_named {
            return false;
        }
        // A later pass of another tool may be the right way to run what has failed.
        let is_part = |own: &Subject| {
            own.is_covered_by(&failed.subjects)
                || failed.subjects.iter().any(|other| other.family() == own.family())
        };
        let is_surely_apart = failed.failing_tests().next().is_some() && self.subjects.iter().all(is_part);
        let is_same_kind =
            self.subjects.iter().any(|own| failed.subjects.iter().any(|other| other.kind == own.kind));
        let is_later = self.run.position() > failed.run.position();
        !claim.is_universal || (is_later && is_same_kind && !is_surely_apart)
    }
}
