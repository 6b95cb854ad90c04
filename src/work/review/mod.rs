//! The review of a conversation: the receipt of the tree that it has left, its diff, and its claims beside their runs.
//!
//! `bounds` keeps the trees around each turn, `turns` finds what changed between them, and `edits` stands in where there
//! are none. `commits` tells its commits from those of others, and `aside` finds its work outside the tree. `weakened` finds
//! what was done to tests, with `bodies` and `runner`. `uncommitted` compares its files with git's, and `around` reads
//! the rest from the store.

mod around;
mod aside;
mod bodies;
mod bounds;
mod commits;
mod edits;
mod runner;
mod turns;
mod uncommitted;
mod weakened;

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::{Context, Result};
use around::{Around, HOOK_MS, Neighbour, Plan};
pub use bounds::{Bound, Edge};
use serde::Serialize;
use turns::{Changed, PATIENCE, Reviewed, Turn};
use uncommitted::Overwritten;
use weakened::{Weakened, Weakening};

use super::Work;
use super::diff::{self, Content, FileChange, FileDiff, Hunks};
use super::receipt::{JudgedClaim, Past, PastReceipt, RunReceipt};
use super::runs::Present;
use super::undo::Discard;
use crate::excerpt;
use crate::faults::OrLog;
use crate::memory::model::{EventType, Run, Trace, Wording};
use crate::project::products;
use crate::redact::{self, PLACEHOLDER};
use crate::store::{Id, Record, Seq};
use crate::tree::Change;

/// A turn shows this much of its prompt, and of its reply.
const TEXT_BYTES: usize = 8000;

#[derive(Serialize)]
pub struct Review {
    agent: String,
    worktree: String,
    /// The receipt is that of the tree which the last turn has left.
    receipt: PastReceipt,
    since: Since,
    /// Each commit that was made during a turn has its short hash and its subject.
    commits: Vec<String>,
    /// These commits of others came in during a turn. Their changes are not in the diff.
    came_in: Vec<String>,
    /// It has ended its work with a commit that lacks the last version of these files.
    not_committed: Vec<String>,
    overwritten: Vec<Overwritten>,
    asides: Vec<AsideReview>,
    /// The conversation was last heard of at this time.
    heard_at: i64,
    #[serde(flatten)]
    changes: Changes,
    discards: Vec<Discard>,
    plan: Plan,
    turns: Vec<TurnReview>,
    snapshot_days: u64,
}

/// This says how the working tree differs from the one that a conversation left.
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
    /// The files with these keys also hold what others have changed.
    mixed: Vec<String>,
    weakened: Vec<Weakened>,
    /// The files with these keys have gained a secret.
    secrets: Vec<String>,
}

/// Work on another branch or in a stash, of which the receipt says nothing.
#[derive(Serialize)]
struct AsideReview {
    id: String,
    branch: Option<String>,
    titles: Vec<String>,
    #[serde(flatten)]
    changes: Changes,
}

#[derive(Serialize)]
struct ClaimReview {
    #[serde(flatten)]
    claim: JudgedClaim,
    reply: Id,
    was_sent_back: bool,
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
    /// The turn has moved from the first of these branches to the second, which had other commits.
    switched: Option<[String; 2]>,
    neighbours: Vec<Neighbour>,
    file_count: usize,
    /// The agent's edit tools have changed these files outside the working tree.
    outside: BTreeSet<String>,
    /// The edit tools have changed these files inside the working tree, which no snapshot holds.
    unsaved: BTreeSet<String>,
    runs: Vec<RunReceipt>,
    claims: Vec<ClaimReview>,
}

impl Work<'_> {
    pub fn review(&self, conversation: &str) -> Result<Review> {
        self.store_undos().or_log("storing snapshots");
        self.store_help(Instant::now() + PATIENCE).or_log("storing what agents were told");
        let reviewed = self.reviewed(conversation)?;
        let ends = reviewed.turns.first().zip(reviewed.turns.last());
        let (first, last) = ends.context("nothing has been asked or done in this conversation")?;
        let span = (first.first().seq, last.until());
        let now = reviewed.now.snapshot().ok().map(|now| &now.tree);
        let discards = self.discards_since(&reviewed.checkout, reviewed.row.started_at, now)?;
        let mut around = self.memory.store.read(|db| Around::read(db, &reviewed, span, discards))?;

        let mut turns = Vec::new();
        for (turn, neighbours) in reviewed.turns.iter().zip(std::mem::take(&mut around.neighbours)) {
            turns.push(self.turn_review(&reviewed, &around, turn, neighbours)?);
        }
        let (files, changes) = self.changes(&reviewed, reviewed.changed(None)?)?;
        if changes.weakened.iter().any(|weakened| weakened.how == Weakening::Skipped) {
            let claims = turns.last_mut().into_iter().flat_map(|turn| &mut turn.claims);
            let reply = last.traces.iter().rfind(|trace| trace.body.reply().is_some()).map(|trace| trace.id);
            claims.filter(|one| Some(one.reply) == reply).for_each(|one| one.claim.note_added_skip());
        }
        let asides = self.asides(&reviewed)?;
        let is_told = |name: &str| {
            around.discards.iter().any(|discard| discard.has(name))
                || asides.iter().flat_map(|aside| &aside.changes.files).any(|file| file.path == name)
        };
        let overwritten = self.overwritten(&reviewed, &files, is_told).or_log("looking for overwritten work");
        let not_committed = reviewed.left_out_of_commit().or_log("reading a commit").unwrap_or_default();
        Ok(Review {
            not_committed: not_committed.iter().map(|file| self.masked(file)).collect(),
            overwritten: overwritten.unwrap_or_default(),
            agent: reviewed.row.agent.clone(),
            worktree: reviewed.checkout.root.to_string_lossy().into(),
            receipt: self.past_receipt(&self.past(&reviewed, &around, last.end(), true))?,
            since: self.since(&reviewed, last),
            commits: self.commits(&reviewed),
            came_in: (reviewed.turns.iter().flat_map(|turn| &turn.seen).flat_map(|seen| &seen.log.came_in))
                .map(|commit| self.masked(&commit.title))
                .collect(),
            asides,
            heard_at: reviewed.row.active_at,
            changes,
            discards: around.discards,
            plan: around.plan,
            turns,
            snapshot_days: self.memory.caller.config.storage.snapshot_days,
        })
    }

    /// Gives the diff of the turn that starts with that trace.
    pub fn turn_changes(&self, conversation: &str, turn: Id) -> Result<Changes> {
        let reviewed = self.reviewed(conversation)?;
        Ok(self.changes(&reviewed, reviewed.changed(Some(turn))?)?.1)
    }

    /// Gives the lines of one file in the diff of a turn or of work that was put `aside`, or else in that of the whole conversation.
    pub fn changed_lines(
        &self,
        conversation: &str,
        turn: Option<Id>,
        aside: Option<&str>,
        key: &str,
        context: usize,
    ) -> Result<Hunks> {
        let reviewed = self.reviewed(conversation)?;
        let Changed { changes, edited, .. } = match aside {
            None => reviewed.changed(turn)?,
            Some(id) => {
                let aside = reviewed.asides().into_iter().find(|aside| aside.tip == id);
                reviewed.changed_aside(&aside.context("this conversation has left no such work")?)
            }
        };
        let file = match edited.into_iter().find(|file| file.key() == key) {
            Some(file) => file,
            None => diff::compare_one(&reviewed.history, &changes, key)?,
        };
        Ok(file.hunks(&self.memory.caller.redactor, context))
    }

    fn asides(&self, reviewed: &Reviewed) -> Result<Vec<AsideReview>> {
        let review = |aside: aside::Aside| {
            Ok(AsideReview {
                changes: self.changes(reviewed, reviewed.changed_aside(&aside))?.1,
                branch: aside.branch.map(|name| self.masked(&name)),
                titles: aside.titles.iter().map(|title| self.masked(title)).collect(),
                id: aside.tip,
            })
        };
        reviewed.asides().into_iter().map(review).collect()
    }

    fn adds_secret(&self, file: &FileChange) -> bool {
        let adds = |both: &diff::Versions| {
            let [old, new] = [&both.old, &both.new].map(|text| String::from_utf8_lossy(text));
            // The input of an edit tool was masked as it was stored.
            if matches!(file.content, Content::Edits(_)) {
                return new.matches(PLACEHOLDER).count() > old.matches(PLACEHOLDER).count();
            }
            let secrets = self.memory.caller.redactor.exposed(&new, &mut redact::Context::default());
            secrets.into_iter().any(|range| !old.contains(&new[range]))
        };
        !products::is_lock_file(&file.path) && file.versions().iter().any(adds)
    }

    fn changes(&self, reviewed: &Reviewed, mut changed: Changed) -> Result<(Vec<FileChange>, Changes)> {
        let redactor = &self.memory.caller.redactor;
        let mixed = std::mem::take(&mut changed.mixed);
        let files = changed.read(&reviewed.history)?;
        let changes = Changes {
            files: diff::list(&files, redactor),
            mixed: files.iter().filter(|file| mixed.contains(&file.path)).map(|file| file.key()).collect(),
            weakened: weakened::find(&files, redactor),
            secrets: files.iter().filter(|file| self.adds_secret(file)).map(FileChange::key).collect(),
        };
        Ok((files, changes))
    }

    /// Describes the moment of a reply. A claim is held only against earlier runs, but a receipt `counts_later` ones on its tree.
    fn past<'a>(
        &'a self,
        reviewed: &'a Reviewed,
        around: &'a Around,
        (end, until): (Option<&Bound>, Seq),
        counts_later: bool,
    ) -> Past<'a> {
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
            own: around.own_runs.iter().map(|run| run.id).collect(),
            heads: reviewed.heads_since_arrival(until),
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
        let prompt =
            first.body.user_prompt.as_ref().filter(|_| first.body.event_type == EventType::UserPrompt);
        let short = |text: &str| excerpt::head(text.trim(), TEXT_BYTES).into_owned();
        let branches = turn.seen.as_ref().and_then(|seen| {
            let [start, end] = [&seen.start.head, &seen.end.head];
            let names = [start.branch.as_ref()?, end.branch.as_ref()?];
            let (old, new) = (start.commit.as_deref()?, end.commit.as_deref()?);
            let is_own = |commit: &commits::Commit| reviewed.made.contains(&commit.hash);
            let is_continued = || {
                reviewed.checkout.is_ancestor(old, new)
                    && commits::between(&reviewed.checkout, &[old], new).iter().all(is_own)
            };
            (start.is_apart_from(end) && !is_continued()).then(|| names.map(|name| self.masked(name)))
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
            unsaved: turn.seen.as_ref().map(|seen| seen.unsaved.clone()).unwrap_or_default(),
            claims: self.claims(reviewed, around, turn)?,
        })
    }

    /// Judges each reply of a turn by the tree and the runs of its own moment.
    fn claims(&self, reviewed: &Reviewed, around: &Around, turn: &Turn) -> Result<Vec<ClaimReview>> {
        let replies: Vec<&Record<Trace>> =
            turn.traces.iter().filter(|trace| trace.body.reply().is_some()).collect();
        let mut claims = Vec::new();
        for (index, reply) in replies.iter().enumerate() {
            let next = replies.get(index + 1).map(|next| next.at);
            let span = reply.at..next.unwrap_or(i64::MAX);
            let end = turn.seen.iter().flat_map(|seen| &seen.ends).find(|end| span.contains(&end.at));
            let moment = if next.is_some() { (end, reply.seq) } else { turn.end() };
            let text = reply.body.reply().map_or("", String::as_str);
            for claim in self.judge_claims(text, || self.past(reviewed, around, moment, false))? {
                let told = around
                    .sent_back
                    .iter()
                    .filter(|help| span.contains(&help.at) && help.at < reply.at + HOOK_MS);
                let sentence = excerpt::line(&claim.sentence, usize::MAX);
                let mut sentences = told.filter_map(|help| help.body.claim.as_deref());
                let was_sent_back = sentences.any(|told| sentence.starts_with(told.trim_end_matches('…')));
                claims.push(ClaimReview { claim, reply: reply.id, was_sent_back });
            }
        }
        Ok(claims)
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
            let start = turn.seen.as_ref()?.start.head.commit.as_deref();
            Some(commits::between(&reviewed.checkout, start.as_slice(), turn.new_head()?))
        };
        let (all, mut untold) = (reviewed.turns.iter().filter_map(of_turn).flatten(), reviewed.made.clone());
        all.filter(|commit| untold.remove(&commit.hash)).map(|commit| self.masked(&commit.title)).collect()
    }

    fn masked(&self, text: &str) -> String {
        self.memory.caller.redactor.text(text).into()
    }
}
