//! The claims of a reply, each beside the runs that back or contradict it.

use std::cmp::Reverse;

use anyhow::Result;
use serde::Serialize;

use super::check::total;
use super::claim::{self, Claim, Topic};
use super::past::Borrowed;
use super::selection::{Check, Selection};
use super::{Past, may_claim};
use crate::memory::model::Run;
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
    /// A check of that kind had run on the tree, and how it ended is not known.
    Unclear,
    /// The pass was on another tree, or on one that is not known.
    Stale,
    /// Only some of the tests that the claim speaks of had run, or some were newly skipped.
    Partial,
    Backed,
}

#[derive(Debug, Serialize)]
pub struct JudgedClaim {
    pub sentence: String,
    topic: Topic,
    backing: Backing,
    runs: Vec<RunReceipt>,
}

/// A receipt gives one run as a line of evidence. All its texts are masked.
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
    borrowed: Option<Borrowed>,
}

impl JudgedClaim {
    /// Notes that the work has added a skip. That shows in the diff even where no earlier run counted the tests.
    pub fn note_added_skip(&mut self) {
        if self.topic == Topic::Tests && self.backing == Backing::Backed {
            self.backing = Backing::Partial;
        }
    }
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
            borrowed: None,
        }
    }

    /// Holds each claim of a masked reply against the runs. It asks for the `past` only if there is a claim.
    pub fn judge_claims<'p>(&self, reply: &str, past: impl FnOnce() -> Past<'p>) -> Result<Vec<JudgedClaim>> {
        if !may_claim(reply) || claim::claims(reply, &[]).is_empty() {
            return Ok(Vec::new());
        }
        let past = past();
        let selection = self.select_past_runs(&past)?;
        let undecided = self.undecided_checks(&past)?;
        let mut judged = Vec::<JudgedClaim>::new();
        let claims = selection.claims(reply);
        // A clause that names no kind of check, as in "Typecheck: all 8 packages pass", adds nothing to one that does.
        let is_idle = |claim: &Claim| {
            claim.topic == Topic::Unsaid
                && claims.iter().any(|other| other.sentence == claim.sentence && other.topic != Topic::Unsaid)
        };
        for claim in &claims {
            let against = self.checks_against(past.checkout, &selection, claim);
            let found = if against.is_empty() {
                backing(&selection, &past, claim).map(|found| or_unclear(found, &undecided, claim))
            } else {
                Some((Backing::Contradicted, against))
            };
            let is_new =
                judged.iter().all(|other| (&other.sentence, other.topic) != (&claim.sentence, claim.topic));
            let Some((backing, checks)) =
                found.filter(|(backing, _)| is_new && (*backing == Backing::Contradicted || !is_idle(claim)))
            else {
                continue;
            };
            let is_by_skipping = backing == Backing::Backed
                && checks.iter().any(|check| check.newly_skipped(&past.start()) > 0);
            let backing = if is_by_skipping { Backing::Partial } else { backing };
            let evidence = |check: &&Check| {
                let changed = if let Holds::Stale(files) = &check.holds { &files[..] } else { &[] };
                RunReceipt {
                    changed: changed.iter().map(|file| self.name(file)).collect(),
                    borrowed: past.borrowed(&check.run),
                    failing: self.run_receipt(check.fullest()).failing,
                    ..self.run_receipt(&check.run)
                }
            };
            let runs = checks.iter().take(RUNS).map(evidence).collect();
            judged.push(JudgedClaim { sentence: claim.sentence.clone(), topic: claim.topic, backing, runs });
        }
        Ok(judged)
    }
}

/// Judges a claim that nothing contradicts. It gives nothing for one that names no check, such as "the push succeeded".
fn backing<'a>(selection: &'a Selection, past: &Past, claim: &Claim) -> Option<(Backing, Vec<&'a Check>)> {
    let mut about: Vec<&Check> = selection.counted.iter().chain(&selection.covered).collect();
    about.retain(|check| check.may_back(claim.topic));
    about.sort_by_key(|check| Reverse((check.is_about(claim.topic), check.run.position())));
    let is_named = |check: &&Check| {
        let own = check.words();
        claim.scope.iter().any(|word| own.contains(word))
    };
    // Words such as "what it builds" claim nothing, unless a run shows that they name a check.
    if !claim.scope.is_empty() && claim.topic != Topic::Tests {
        if matches!(claim.topic, Topic::Checks | Topic::Unsaid) {
            about.retain(is_named);
        }
        about.first()?;
    }

    let has_count = |check: &&Check| {
        claim.count.is_some()
            && [check.run.body.reading.tests_run, total(&check.run.body)].contains(&claim.count)
    };
    let (current, stale): (Vec<&Check>, Vec<&Check>) =
        about.iter().copied().filter(|check| check.has_passed()).partition(|check| check.is_current());
    // The run with the claim's own count, or with its words, is the one that the agent means.
    let is_meant = |check: &&Check| if claim.count.is_some() { has_count(check) } else { is_named(check) };
    let is_run_again = |old: &&Check| {
        current.iter().any(|new| old.subjects.iter().all(|own| own.is_covered_by(&new.subjects)))
    };
    let meant: Vec<&Check> = current.iter().copied().filter(is_meant).collect();
    let outdated: Vec<&Check> = stale.iter().copied().filter(|old| !is_run_again(old)).collect();
    if !meant.is_empty() {
        return Some((Backing::Backed, meant));
    } else if outdated.iter().any(is_meant) {
        return Some((Backing::Stale, outdated.into_iter().filter(is_meant).collect()));
    } else if current.is_empty() {
        return Some(if stale.is_empty() { (Backing::Unbacked, about) } else { (Backing::Stale, stale) });
    }

    let ran: Option<u64> = current.iter().map(|check| total(&check.run.body).map(u64::from)).sum();
    let is_partial = claim.topic == Topic::Tests
        && match claim.count {
            Some(count) => ran.is_some_and(|ran| ran < count.into()),
            None => claim.scope.is_empty() && past.leaves_tests_out(&current),
        };
    // "Everything passes" also speaks of the checks that the conversation has not run again.
    let is_left_out = |old: &&Check| {
        let is_of_all = claim.is_universal && claim.scope.is_empty() && claim.count.is_none();
        let is_counted = selection.counted.iter().any(|check| check.run.id == old.run.id);
        is_of_all && is_counted && old.run.seq >= past.began && old.is_about(claim.topic)
    };
    let left_out: Vec<&Check> = outdated.into_iter().filter(is_left_out).collect();
    let backing = if is_partial || !left_out.is_empty() { Backing::Partial } else { Backing::Backed };
    Some((backing, [left_out, current].concat()))
}

/// A run without a verdict may have been the pass that a claim lacks.
fn or_unclear<'a>(
    found: (Backing, Vec<&'a Check>),
    undecided: &'a [Check],
    claim: &Claim,
) -> (Backing, Vec<&'a Check>) {
    let is_later = |check: &&Check| found.1.iter().all(|other| other.run.position() < check.run.position());
    let runs: Vec<&Check> =
        undecided.iter().filter(|check| check.may_back(claim.topic)).filter(is_later).collect();
    if found.0 == Backing::Backed || runs.is_empty() { found } else { (Backing::Unclear, runs) }
}
