//! The review of a conversation: the receipt of the tree that it has left, its diff, and its claims beside their runs.
//!
//! `bounds` keeps the trees around each turn, `turns` finds what changed between them, and `edits` stands in where there
//! are none. `weakened` finds what was done to tests, and `around` reads the rest from the store.

mod around;
mod bounds;
mod edits;
mod turns;
mod weakened;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use around::{Around, Discard, Neighbour, Plan};
pub use bounds::{Bound, Edge};
use serde::Serialize;
use turns::{Changed, PATIENCE, Reviewed, Turn};
use weakened::Weakened;

use super::Work;
use super::diff::{self, FileDiff, Hunks};
use super::receipt::{JudgedClaim, Past, Receipt, RunReceipt};
use super::runs::Present;
use crate::excerpt;
use crate::faults::OrLog;
use crate::memory::model::{EventType, Run, Wording};
use crate::store::{Id, Record};
use crate::tree::Change;

/// A turn shows this much of its prompt, and of its reply.
const TEXT_BYTES: usize = 8000;
const COMMITS: &str = "--max-count=20";

#[derive(Serialize)]
pub struct Review {
    agent: String,
    worktree: String,
    /// The receipt is that of the tree which the last turn has left.
    receipt: Receipt,
    since: Since,
    /// Each commit that was made during a turn has its short hash and its subject.
    commits: Vec<String>,
    #[serde(flatten)]
    changes: Changes,
    discards: Vec<Discard>,
    plan: Plan,
    turns: Vec<TurnReview>,
    snapshot_days: u64,
}

/// How the working tree differs from the one that a conversation has left.
#[derive(Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
enum Since {
    Same,
    Changed { files: Vec<String> },
    Unknown { reason: String },
}

/// The diff of a conversation or of one turn.
#[derive(Serialize)]
pub struct Changes {
    files: Vec<FileDiff>,
    /// The files with these keys also hold what others have changed between two turns.
    mixed: Vec<String>,
    weakened: Vec<Weakened>,
}

#[derive(Serialize)]
struct TurnReview {
    /// A turn is known by its first trace.
    id: Id,
    at: i64,
    ended_at: i64,
    prompt: Option<String>,
    reply: Option<String>,
    reply_trace: Option<Id>,
    cut_off: Option<String>,
    is_running: bool,
    is_taken_back: bool,
    has_snapshots: bool,
    is_open_ended: bool,
    /// The turn has moved from the first of these branches to the second.
    switched: Option<[String; 2]>,
    neighbours: Vec<Neighbour>,
    file_count: usize,
    /// The agent's edit tools have changed these files outside the working tree.
    outside: BTreeSet<String>,
    runs: Vec<RunReceipt>,
    claims: Vec<JudgedClaim>,
}

impl Work<'_> {
    pub fn review(&self, conversation: &str) -> Result<Review> {
        self.store_undos().or_log("storing snapshots");
        let reviewed = self.reviewed(conversation)?;
        let ends = reviewed.turns.first().zip(reviewed.turns.last());
        let (first, last) = ends.context("nothing has been asked or done in this conversation")?;
        let span = (first.first().seq, last.until());
        let mut around = self.memory.store.read(|db| Around::read(db, &reviewed, span))?;

        let mut turns = Vec::new();
        for (turn, neighbours) in reviewed.turns.iter().zip(std::mem::take(&mut around.neighbours)) {
            turns.push(self.turn_review(&reviewed, &around, turn, neighbours)?);
        }
        Ok(Review {
            agent: reviewed.row.agent.clone(),
            worktree: reviewed.checkout.root.to_string_lossy().into(),
            receipt: self.past_receipt(&self.past(&reviewed, &around, last, true))?,
            since: self.since(&reviewed, last),
            commits: self.commits(&reviewed),
            changes: self.changes(&reviewed, None)?,
            discards: around.discards,
            plan: around.plan,
            turns,
            snapshot_days: self.memory.caller.config.storage.snapshot_days,
        })
    }

    /// Gives the diff of the turn that starts with that trace.
    pub fn turn_changes(&self, conversation: &str, turn: Id) -> Result<Changes> {
        self.changes(&self.reviewed(conversation)?, Some(turn))
    }

    /// Gives the lines of one file in the diff of a turn, or else in that of the whole conversation.
    pub fn changed_lines(
        &self,
        conversation: &str,
        turn: Option<Id>,
        key: &str,
        context: usize,
    ) -> Result<Hunks> {
        let reviewed = self.reviewed(conversation)?;
        let Changed { changes, edited, .. } = reviewed.changed(turn)?;
        let file = match edited.into_iter().find(|file| file.key() == key) {
            Some(file) => file,
            None => diff::compare_one(&reviewed.history, &changes, key)?,
        };
        Ok(file.hunks(&self.memory.caller.redactor, context))
    }

    fn changes(&self, reviewed: &Reviewed, turn: Option<Id>) -> Result<Changes> {
        let (mut changed, redactor) = (reviewed.changed(turn)?, &self.memory.caller.redactor);
        let mixed = std::mem::take(&mut changed.mixed);
        let files = changed.read(&reviewed.history)?;
        Ok(Changes {
            files: diff::list(&files, redactor),
            mixed: files.iter().filter(|file| mixed.contains(&file.path)).map(|file| file.key()).collect(),
            weakened: weakened::find(&files, redactor),
        })
    }

    /// Describes the end of a turn. A claim is held only against earlier runs, but a receipt `counts_later` ones on its tree.
    fn past<'a>(
        &'a self,
        reviewed: &'a Reviewed,
        around: &'a Around,
        turn: &Turn,
        counts_later: bool,
    ) -> Past<'a> {
        let (end, until) = (turn.seen.as_ref().map(|seen| &seen.end), turn.until());
        let tree = end.and_then(|end| end.tree.clone());
        let counts = |run: &&Record<Run>| {
            run.seq <= until || (counts_later && tree.is_some() && run.body.tried.tree() == tree.as_ref())
        };
        let runs: Vec<_> =
            if tree.is_some() { &around.runs } else { &around.own_runs }.iter().filter(counts).collect();
        let traces = reviewed.turns.iter().flat_map(|turn| &turn.traces).filter(|trace| trace.seq <= until);
        let edits = traces
            .flat_map(|trace| trace.body.files_modified.iter().map(|file| (trace.position(), file.as_str())));
        let start = reviewed.turns.iter().find_map(|turn| turn.seen.as_ref()).map(|seen| &seen.start);
        Past {
            checkout: &reviewed.checkout,
            head: end
                .map(|end| &end.head)
                .or(runs.first().map(|run| &run.body.head))
                .cloned()
                .unwrap_or_default(),
            began: reviewed.turns[0].first().seq,
            first_tree: start.and_then(|start| start.tree.clone()),
            first_commit: start.and_then(|start| start.head.commit.clone()),
            edits: edits.filter(|(_, file)| edits::is_inside(file)).collect(),
            runs,
            left: tree
                .map(|tree| Present::of(self.memory, &reviewed.checkout, PATIENCE).back_at(tree, until)),
        }
    }

    fn turn_review(
        &self,
        reviewed: &Reviewed,
        around: &Around,
        turn: &Turn,
        neighbours: Vec<Neighbour>,
    ) -> Result<TurnReview> {
        let (first, changed) = (turn.first(), Changed::of(std::slice::from_ref(turn)));
        let said = turn.traces.iter().rfind(|trace| trace.body.final_response.is_some());
        let claims = match said.and_then(|trace| trace.body.reply()) {
            Some(reply) => self.judge_claims(reply, || self.past(reviewed, around, turn, false))?,
            None => Vec::new(),
        };
        let prompt =
            first.body.user_prompt.as_ref().filter(|_| first.body.event_type == EventType::UserPrompt);
        let short = |text: &str| excerpt::head(text.trim(), TEXT_BYTES).into_owned();
        let branches = turn.seen.as_ref().and_then(|seen| {
            let [start, end] = [&seen.start.head, &seen.end.head];
            let names = [start.branch.as_ref()?, end.branch.as_ref()?];
            start.is_apart_from(end).then(|| names.map(|name| self.masked(name)))
        });
        let edited = turn.traces.iter().flat_map(|trace| &trace.body.files_modified);
        let runs = around.own_runs.iter().rev().filter(|run| turn.holds(run.seq));
        Ok(TurnReview {
            id: first.id,
            at: first.at,
            ended_at: turn.last().at,
            prompt: prompt.map(|prompt| short(Wording::request(prompt))),
            reply: said.and_then(|trace| trace.body.final_response.as_deref()).map(short),
            reply_trace: said.map(|trace| trace.id),
            cut_off: turn.last().body.cut_off.clone(),
            is_running: turn.is_running,
            is_taken_back: first.body.is_taken_back,
            has_snapshots: turn.seen.is_some(),
            is_open_ended: turn.seen.as_ref().is_some_and(|seen| seen.is_open_ended),
            switched: branches,
            neighbours,
            file_count: changed.changes.len() + changed.edited.len(),
            outside: edited.filter(|file| !edits::is_inside(file)).cloned().collect(),
            runs: runs.map(|run| self.run_receipt(run)).collect(),
            claims,
        })
    }

    fn since(&self, reviewed: &Reviewed, last: &Turn) -> Since {
        let changes = match last.seen.as_ref().and_then(|seen| seen.end.tree.as_ref()) {
            None => Err("termkeep has no snapshot of the tree that it left".into()),
            Some(_) if !reviewed.checkout.root.is_dir() => Err("its working tree is gone".into()),
            Some(tree) => reviewed.now.changes_since(tree, reviewed.row.project, last.last().seq),
        };
        match changes {
            Ok(changes) if changes.is_empty() => Since::Same,
            Ok(changes) => Since::Changed {
                files: changes.iter().map(Change::name).map(|name| self.masked(&name)).collect(),
            },
            Err(reason) => Since::Unknown { reason: self.masked(&reason) },
        }
    }

    /// Lists the commits that a turn has added to its branch. A rebase or a `git gc` may have taken them since.
    fn commits(&self, reviewed: &Reviewed) -> Vec<String> {
        let of_turn = |turn: &Turn| {
            let seen = turn.seen.as_ref()?;
            let (start, end) = (seen.start.head.commit.as_ref()?, seen.end.head.commit.as_ref()?);
            let (since, range) = (format!("--since=@{}", seen.start.at / 1000), format!("{start}..{end}"));
            let log = ["log", "--reverse", "--format=%h %s", COMMITS, &since, "--end-of-options", &range];
            (start != end).then(|| reviewed.checkout.git_text(log).ok())?
        };
        let logs: Vec<String> = reviewed.turns.iter().filter_map(of_turn).collect();
        logs.iter().flat_map(|log| log.lines()).map(|line| self.masked(line)).collect()
    }

    fn masked(&self, text: &str) -> String {
        self.memory.caller.redactor.text(text).into()
    }
}
