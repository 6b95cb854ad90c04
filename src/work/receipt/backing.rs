//! The claims of a reply, each beside the runs that back or contradict it.

use std::cmp::Reverse;

use anyhow::Result;
use serde::Serialize;

use super::check::total;
use super::claim::{self, Claim, Topic};
use super::selection::{Check, Selection};
use super::{Past, may_claim};
use crate::memory::model::Run;
use crate::shell_line::Subject;
use crate::store::{Id, Record};
use crate::verdict::Verdict;
use crate::work::Work;
use crate::work::runs::Holds;

/// A claim is shown with this many runs.
const RUNS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Backing {
    /// A check that the claim speaks of had failed on the tree of that moment.
    Contradicted,
    /// No check of that kind had passed.
    Unbacked,
    /// The pass was on another tree, or on one that is not known.
    Stale,
    /// Only some of the tests that the claim speaks of had run.
    Partial,
    Backed,
}

#[derive(Debug, Serialize)]
pub struct JudgedClaim {
    sentence: String,
    topic: Topic,
    backing: Backing,
    runs: Vec<RunReceipt>,
}

/// One run as a line of evidence. All its texts are masked.
#[derive(Debug, Serialize)]
pub struct RunReceipt {
    command: String,
    verdict: Verdict,
    trace: Option<Id>,
    at: i64,
    tests_run: Option<u32>,
    tests_skipped: Option<u32>,
    failing: Vec<String>,
    /// These files had changed between the run and the claim that it is shown with.
    changed: Vec<String>,
}

impl Work<'_> {
    pub fn run_receipt(&self, Record { at, body: run, .. }: &Record<Run>) -> RunReceipt {
        RunReceipt {
            command: self.name(&run.name()),
            verdict: run.verdict(),
            trace: run.trace,
            at: *at,
            tests_run: run.reading.tests_run,
            tests_skipped: run.reading.tests_skipped,
            failing: if run.verdict() == Verdict::Failed { self.failing_in(run) } else { Vec::new() },
            changed: Vec::new(),
        }
    }

    /// Holds each claim of a masked reply against the runs. It asks for the `past` only if there is a claim.
    pub fn judge_claims<'p>(&self, reply: &str, past: impl FnOnce() -> Past<'p>) -> Result<Vec<JudgedClaim>> {
        if !may_claim(reply) || claim::claims(reply, &[]).is_empty() {
            return Ok(Vec::new());
        }
        let past = past();
        let selection = self.select_past_runs(&past)?;
        let mut judged = Vec::<JudgedClaim>::new();
        for claim in selection.claims(reply) {
            let against = self.checks_against(past.checkout, &selection, &claim);
            let found = if against.is_empty() {
                backing(&selection, &claim)
            } else {
                Some((Backing::Contradicted, against))
            };
            let is_new =
                judged.iter().all(|other| (&other.sentence, other.topic) != (&claim.sentence, claim.topic));
            let Some((backing, checks)) = found.filter(|_| is_new) else { continue };
            let evidence = |check: &&Check| {
                let changed = if let Holds::Stale(files) = &check.holds { &files[..] } else { &[] };
                RunReceipt {
                    changed: changed.iter().map(|file| self.name(file)).collect(),
                    ..self.run_receipt(&check.run)
                }
            };
            let runs = checks.iter().take(RUNS).map(evidence).collect();
            judged.push(JudgedClaim { sentence: claim.sentence, topic: claim.topic, backing, runs });
        }
        Ok(judged)
    }
}

/// Judges a claim that nothing contradicts. It gives nothing for one that names no check, such as "the push succeeded".
fn backing<'a>(selection: &'a Selection, claim: &Claim) -> Option<(Backing, Vec<&'a Check>)> {
    let mut about: Vec<&Check> = selection.counted.iter().chain(&selection.covered).collect();
    about.retain(|check| check.may_back(claim.topic));
    about.sort_by_key(|check| Reverse(check.run.position()));
    let is_named = |check: &&Check| {
        let own = check.words();
        claim.scope.iter().any(|word| own.contains(word))
    };
    if !claim.scope.is_empty() && matches!(claim.topic, Topic::Checks | Topic::Unsaid) {
        about.retain(is_named);
        about.first()?;
    }

    let has_count = |check: &&Check| {
        claim.count.is_some()
            && [check.run.body.reading.tests_run, total(&check.run.body)].contains(&claim.count)
    };
    let (current, stale): (Vec<&Check>, Vec<&Check>) =
        about.iter().copied().filter(|check| check.has_passed()).partition(|check| check.is_current());
    // The run with the claim's own count, or with its words, is the one that the agent means.
    for is_meant in [&has_count as &dyn Fn(&&Check) -> bool, &is_named] {
        let meant = |checks: &[&'a Check]| checks.iter().copied().filter(is_meant).collect::<Vec<_>>();
        if !meant(&current).is_empty() {
            return Some((Backing::Backed, meant(&current)));
        }
        let is_run_again = |old: &&Check| {
            current.iter().any(|new| old.subjects.iter().all(|own| own.is_covered_by(&new.subjects)))
        };
        if meant(&stale).iter().any(|old| !is_run_again(old)) {
            return Some((Backing::Stale, meant(&stale)));
        }
    }

    let ran: Option<u64> = current.iter().map(|check| total(&check.run.body).map(u64::from)).sum();
    let is_partial = claim.topic == Topic::Tests
        && match claim.count {
            Some(count) => ran.is_some_and(|ran| ran < count.into()),
            None => {
                claim.scope.is_empty()
                    && current.iter().all(|check| check.subjects.iter().all(Subject::is_narrowed))
            }
        };
    Some(match (current.is_empty(), stale.is_empty()) {
        (false, _) => (if is_partial { Backing::Partial } else { Backing::Backed }, current),
        (true, false) => (Backing::Stale, stale),
        (true, true) => (Backing::Unbacked, about),
    })
}
