//! A receipt as Markdown, and as one line.

use std::fmt;

use super::selection::Reason;
use super::{CheckReceipt, Diff, Receipt, State};
use crate::clock;
use crate::excerpt::{self, count};
use crate::export::markdown::{code, inline};
use crate::verdict::Verdict;
use crate::work::baseline::Against;

/// The Markdown shows this many checks, and this many names in a list.
const CHECKS: usize = 10;
const NAMES: usize = 4;
/// The one line names this many checks.
const CHECKS_IN_LINE: usize = 3;

/// Lists the first names as code, and counts the others.
pub(super) fn list(names: &[String]) -> String {
    let shown = names.iter().take(NAMES).map(|name| code(name)).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(NAMES) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

fn counted(number: u32, words: &str) -> Option<String> {
    (number > 0).then(|| format!("{number} {words}"))
}

fn ages(against: &Against) -> impl Iterator<Item = (&Vec<String>, &'static str)> {
    let kinds =
        [(&against.new, "new"), (&against.already_failing, "already failing"), (&against.unknown, "unknown")];
    kinds.into_iter().filter(|(names, _)| !names.is_empty())
}

impl Receipt {
    fn heading(&self) -> &'static str {
        match self.checks.first().map(|check| check.state) {
            None if self.left_out.iter().any(|check| check.reason == Reason::Dismissed) => {
                "no check counts for this tree, since one was dismissed"
            }
            None => "no check has run on this tree",
            Some(State::Failed) => "checks fail on this tree",
            Some(State::Passed) if self.is_verified => "checks pass on this tree",
            Some(_) => "this tree is not verified",
        }
    }

    /// Gives what makes a pass worth less than it looks, each with the names that it concerns.
    fn losses(&self) -> Vec<(String, &[String])> {
        let mut losses = Vec::new();
        if self.snapshots_written > 0 {
            losses
                .push((format!("{} rewritten", count(self.snapshots_written as usize, "snapshot")), &[][..]));
        }
        if let Some(diff) = &self.diff {
            // A run's own count of skipped tests says more, where there is an earlier one to compare with.
            if self.checks.iter().all(|check| check.newly_skipped == 0)
                && !diff.files_with_new_skips.is_empty()
            {
                let files = &diff.files_with_new_skips;
                losses.push((format!("a skip was added in {}", count(files.len(), "file")), &files[..]));
            }
            let kinds = [
                (&diff.rewritten_snapshots, "snapshot file", "rewritten"),
                (&diff.deleted_test_files, "test file", "deleted"),
                (&diff.deleted_tests, "test", "deleted or renamed"),
            ];
            let found = kinds.into_iter().filter(|(names, ..)| !names.is_empty());
            losses.extend(
                found.map(|(names, noun, what)| (format!("{} {what}", count(names.len(), noun)), &names[..])),
            );
        }
        losses
    }

    /// Gives the line that a person gets at the end of a turn.
    pub fn line(&self) -> String {
        let mut shown: Vec<&CheckReceipt> = self.checks.iter().take(CHECKS_IN_LINE).collect();
        // Stale runs must not crowd out the result that is known of this tree.
        let current =
            self.checks.iter().position(|check| matches!(check.state, State::Failed | State::Passed));
        if let Some(at) = current.filter(|at| *at >= CHECKS_IN_LINE) {
            shown[CHECKS_IN_LINE - 1] = &self.checks[at];
        }
        let mut parts: Vec<String> = shown.into_iter().map(CheckReceipt::brief).collect();
        let more = self.checks.len().saturating_sub(CHECKS_IN_LINE);
        parts.extend((more > 0).then(|| count(more, "more check")));
        parts.extend(self.checks.is_empty().then(|| self.heading().into()));
        parts.extend(self.losses().into_iter().map(|(loss, _)| loss));
        parts.extend(self.diff.iter().filter(|diff| diff.files > 0).map(Diff::size));
        format!("termkeep: {}", parts.join("; "))
    }
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "### Receipt: {}\n", self.heading())?;
        for check in self.checks.iter().take(CHECKS) {
            writeln!(f, "- {check}")?;
        }
        if self.checks.len() > CHECKS {
            writeln!(
                f,
                "- {}; `termkeep receipt --json` has all",
                count(self.checks.len() - CHECKS, "more check")
            )?;
        }
        if let Some(commit) = self.commit.as_ref().filter(|_| !self.failing_at_commit.is_empty()) {
            let checks = list(&self.failing_at_commit);
            writeln!(
                f,
                "- **The last commit ({commit:.7}) fails** {checks}. The pass needs changes that are not committed."
            )?;
        }
        let is_stale = |check: &&CheckReceipt| matches!(check.state, State::Stale | State::Unknown);
        if let Some(stale) = self.checks.iter().find(is_stale) {
            let dismiss =
                stale.trace.map(|trace| format!(", or `termkeep dismiss {trace}` if it does not matter"));
            writeln!(f, "- To clear {}, run it again{}.", code(&stale.command), dismiss.unwrap_or_default())?;
        }
        for (loss, names) in self.losses() {
            writeln!(f, "- {loss}{}{}", if names.is_empty() { "" } else { ": " }, list(names))?;
        }
        let mut reasons = Vec::new();
        for reason in self.left_out.iter().map(|check| check.reason) {
            if !reasons.contains(&reason) {
                reasons.push(reason);
                let same = self.left_out.iter().filter(|check| check.reason == reason);
                let commands: Vec<String> = same.map(|check| check.command.clone()).collect();
                writeln!(f, "- Not counted ({reason}): {}", list(&commands))?;
            }
        }
        for doubt in &self.doubts {
            writeln!(f, "- {}", inline(doubt))?;
        }
        if let Some(diff) = &self.diff {
            let against = diff.against.as_ref().map(|base| format!(" against {}", inline(base)));
            let uncommitted = (diff.uncommitted > 0)
                .then(|| format!("; {} not committed", count(diff.uncommitted, "file")));
            writeln!(
                f,
                "- Diff{}: {}{}",
                against.unwrap_or_default(),
                diff.size(),
                uncommitted.unwrap_or_default()
            )?;
        }
        Ok(())
    }
}

impl Diff {
    fn size(&self) -> String {
        format!("{}, +{} -{}", count(self.files, "file"), self.lines_added, self.lines_removed)
    }
}

impl CheckReceipt {
    fn losses(&self) -> impl Iterator<Item = String> {
        [counted(self.newly_skipped, "newly skipped"), counted(self.fewer_tests, "fewer than before")]
            .into_iter()
            .flatten()
    }

    fn tests(&self) -> Option<String> {
        self.tests_run.map(|run| count(run as usize, "test"))
    }

    fn brief(&self) -> String {
        let (state, mut details): (_, Vec<String>) = match self.state {
            State::Passed => ("passed", self.tests().into_iter().collect()),
            State::Failed if self.is_marked_wrong => {
                ("fails with an error that was marked wrong", self.brief_failures())
            }
            State::Failed => ("fails", self.brief_failures()),
            State::Stale => {
                ("is stale", vec![format!("{} changed since", count(self.changed.len(), "file"))])
            }
            State::Unknown => ("is not known to hold", Vec::new()),
        };
        details.extend(self.losses());
        let details = if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) };
        format!("{}{} {state}{details}", code(&excerpt::line(&self.command, 60)), self.place())
    }

    fn place(&self) -> String {
        if self.folder.is_empty() { String::new() } else { format!(" in {}", code(&self.folder)) }
    }

    /// Names the first failures, each under what is known of its age.
    fn brief_failures(&self) -> Vec<String> {
        let first = |names: &[String]| -> Vec<String> {
            names.iter().take(2).map(|name| excerpt::line(name, 60)).collect()
        };
        let is_known = |against: &&Against| !(against.new.is_empty() && against.already_failing.is_empty());
        let Some(against) = self.against.as_ref().filter(is_known) else { return first(&self.failing) };
        let parts =
            ages(against).map(|(names, kind)| format!("{} {kind}: {}", names.len(), first(names).join(", ")));
        vec![parts.collect::<Vec<_>>().join("; ")]
    }

    /// Says what fails, and whether that is new.
    fn failures(&self) -> String {
        let Some(against) = &self.against else {
            let names = if self.failing.is_empty() {
                String::new()
            } else {
                format!(" Failing: {}.", list(&self.failing))
            };
            return names + " Whether that is new is unknown.";
        };
        let parts: Vec<String> =
            ages(against).map(|(names, kind)| format!("{} {kind} ({})", names.len(), list(names))).collect();
        let parts = if parts.is_empty() { "it is unknown what is new".into() } else { parts.join(", ") };
        let because = against.because.as_ref().map(|because| format!(", because {}", inline(because)));
        let there = against.there.as_ref().map(|there| format!("; {}", inline(there)));
        let reasons: String = because.into_iter().chain(there).collect();
        format!(" Against {}: {parts}{reasons}.", inline(&against.base.to_string()))
    }
}

impl fmt::Display for CheckReceipt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ending = if self.verdict == Verdict::Passed { "passed" } else { "failed" };
        let (state, ending) = match self.state {
            State::Passed => ("Passed", None),
            State::Failed => ("Fails", None),
            State::Stale => ("Stale", Some(format!("{ending} on another tree"))),
            State::Unknown => ("Unknown", Some(format!("{ending} on a tree that is not known"))),
        };
        let place = self.place();
        let seen = if self.is_observed { "observed" } else { "inferred" };
        let counts = [ending, self.tests(), counted(self.tests_skipped.unwrap_or(0), "skipped")];
        let details: Vec<String> = counts.into_iter().flatten().chain(self.losses()).collect();
        let details: String = details.iter().map(|detail| format!("{detail}, ")).collect();
        write!(f, "**{state}** {}{place}: {details}{seen} {}.", code(&self.command), clock::age(self.at))?;
        if self.is_marked_wrong && self.state == State::Failed {
            f.write_str(" It fails with an error that was marked wrong.")?;
        }
        match (self.state, &self.doubt) {
            (State::Failed, _) => f.write_str(&self.failures()),
            (State::Stale, _) => write!(f, " Changed since: {}.", list(&self.changed)),
            (_, Some(doubt)) => write!(f, " The reason: {}.", inline(doubt)),
            _ => Ok(()),
        }
    }
}
