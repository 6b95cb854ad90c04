//! What the traces say of the latest piece of work.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use crate::clock;
use crate::memory::Failure;
use crate::memory::model::{Run, Summary};
use crate::project::{Change, Head, Project, products};
use crate::store::{Conversation, ConversationKey, Db, ProjectId, Record, Select, Seq};
use crate::work::Checkpoint;
use crate::work::runs;
use crate::work::task::home::is_other_worktree;

/// What is this much older than the latest conversation is another piece of work.
const RECENT_MS: i64 = 3 * 86_400_000;
/// Terminals count as sessions too, and there may be many between two conversations.
const SESSIONS: usize = 300;

/// An agent that has been silent for this long in its turn has died, or waits for a person who has left.
const SILENCE_MS: u64 = 15 * 60_000;

/// A focus says whose work a briefing tells of.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Focus {
    /// The briefing tells of the latest conversations in this working tree.
    #[default]
    Worktree,
    /// The briefing tells of this conversation, wherever it was held.
    Conversation(ConversationKey),
}

impl Focus {
    /// Gives the working tree of its conversation, if that is another one than `checkout` or is gone.
    pub(super) fn other_tree(self, db: &Db, checkout: &Project) -> Result<Option<Project>> {
        let Self::Conversation(key) = self else { return Ok(None) };
        let session = db.conversation(key)?;
        let root = Path::new(&session.last_workspace);
        if is_other_worktree(root, checkout) {
            return Ok(Some(Project::of(root)));
        }
        Ok((root.is_absolute() && root != checkout.root && !root.exists()).then(|| Project::gone(root)))
    }
}

pub struct History {
    /// These have a prompt, except perhaps the first, and are no other working tree's.
    /// A person's come first, and the latest first among those.
    pub conversations: Vec<(Conversation, Record<Summary>)>,
    /// This has the latest conversation of each other working tree in which work goes on.
    pub neighbours: Vec<(Conversation, Record<Summary>)>,
    /// These are this working tree's conversations with a prompt, a to-do list or a plan, in the same order.
    pub planned: Vec<(Conversation, Record<Summary>)>,
    /// Commands that have not passed since.
    pub failures: Vec<Record<Failure>>,
    /// The last runs of the checks that have passed in this working tree, each with what lessens its worth.
    pub passes: Vec<(Record<Run>, Option<String>)>,
    /// The checkpoints of the latest handoffs.
    pub handoffs: Vec<Record<Checkpoint>>,
    /// When this piece of work began, at the earliest.
    pub since: i64,
    pub head: Head,
    pub here: String,
}

impl History {
    /// Reads the history of the work in `tree`, for an agent that is in `checkout`.
    pub fn read(
        db: &Db,
        project: ProjectId,
        checkout: &Project,
        tree: &Project,
        focus: Focus,
    ) -> Result<Self> {
        let here = checkout.root.to_string_lossy().into_owned();
        let (sessions, others) = match focus {
            Focus::Worktree => ranked(db, project, checkout)?,
            Focus::Conversation(key) => (with_original(db, db.conversation(key)?)?, Vec::new()),
        };
        // Time is counted back from the work, not from now: a usage limit may last a week.
        let mut conversations: Vec<(Conversation, Record<Summary>)> = Vec::new();
        let start_before = |at: i64| {
            let since = at.min(clock::now_ms()).saturating_sub(RECENT_MS);
            db.seq_at(project, since).map(|first| (since, first))
        };
        let mut planned = Vec::new();
        let (mut talked, mut acted) = (None, None);
        for session in sessions {
            let is_original = conversations.iter().any(|(copy, _)| copy.copy_of == Some(session.key));
            let is_old = talked.is_some_and(|(_, first)| session.seq < first) && !is_original;
            // Beside a person's work, one scripted run is enough.
            let is_surplus = session.is_scripted
                && conversations.first().is_some_and(|(first, _)| !first.is_scripted)
                && conversations.iter().any(|(other, _)| other.is_scripted);
            if conversations.len() == 3 || is_old || is_surplus {
                continue;
            }
            let Some(summary) = db.newest::<Summary>(Select::Conversation(session.key))? else { continue };
            let start = start_before(session.active_at)?;
            acted.get_or_insert(start);
            if !(summary.body.asked.is_empty() && summary.body.agenda.is_empty()) {
                planned.push((session.clone(), summary.clone()));
            }
            if !summary.body.asked.is_empty() {
                talked.get_or_insert(start);
                conversations.push((session, summary));
            } else if conversations.is_empty()
                && (!summary.body.last_reply.is_empty() || summary.body.cut_off.is_some())
            {
                // A conversation that `termkeep continue` has started has work, but no prompt of its own.
                conversations.push((session, summary));
            }
        }
        let (since, first) = talked.or(acted).unwrap_or_default();

        let head = checkout.head();
        let mut failures = runs::failing(db, project, first)?;
        let mut passes = runs::passing(db, project, checkout, first, &failures)?;
        passes.truncate(4);
        // The work's own checks come first: a command that failed once is seldom run again.
        let tree_head = tree.head();
        failures.sort_by_cached_key(|failure| {
            (
                tree.root != Path::new(&failure.body.workspace)
                    || failure.body.head.is_apart_from(&tree_head),
                !failure.body.line().has_check(),
            )
        });
        failures.truncate(4);

        let mut handoffs: Vec<Record<Checkpoint>> = db.select(Select::Range(project, first, Seq::MAX), 20)?;
        handoffs.retain(|checkpoint| checkpoint.body.is_handoff());
        Ok(Self {
            conversations,
            planned,
            neighbours: neighbours(db, others)?,
            failures,
            passes,
            handoffs,
            since,
            head,
            here,
        })
    }

    /// The files that the conversations changed, the latest first, then the other uncommitted ones.
    pub fn touched(&self, checkout: &Project) -> Vec<String> {
        // The first is what the briefing is about, wherever it was held.
        let tree = self.conversations.first().map(|(session, _)| &session.last_workspace);
        let is_own = |(session, _): &&(Conversation, Record<Summary>)| Some(&session.last_workspace) == tree;
        let edited = self
            .conversations
            .iter()
            .filter(is_own)
            .flat_map(|(_, summary)| summary.body.files_modified.iter().rev());
        let mut status = checkout.status().unwrap_or_default();
        status.retain(|change| !products::is_cache(&change.path));
        let mut seen = HashSet::new();
        edited
            .cloned()
            .chain(status.iter().map(Change::name))
            .filter(|file| seen.insert(file.clone()))
            .collect()
    }

    /// Gives the words that follow "Asked" for a conversation's last prompt.
    pub fn open_state(&self, session: &Conversation, summary: &Summary) -> &'static str {
        let is_going = session.ended_at.is_none() && summary.cut_off.is_none();
        match summary.unanswered {
            false => "",
            true if is_going && clock::now_ms().abs_diff(session.active_at) < SILENCE_MS => {
                " and at work on it"
            }
            true => " and not answered",
        }
    }

    /// Gives `, in the worktree ROOT`, unless that is this one.
    pub fn worktree(&self, root: &Path) -> String {
        if root == Path::new(&self.here) || !root.is_absolute() {
            return String::new();
        }
        format!(", in the {}worktree {}", if root.exists() { "" } else { "removed " }, root.display())
    }

    /// `, in FOLDER`, unless that is the top of this working tree.
    pub fn elsewhere(&self, folder: &str) -> String {
        match folder.strip_prefix(&self.here) {
            Some("") => String::new(),
            inside => format!(", in {}", inside.and_then(|rest| rest.strip_prefix('/')).unwrap_or(folder)),
        }
    }
}

/// Gives the conversations that this working tree may continue, best first, and then those of the other ones.
/// The conversations of a working tree that is gone come after this one's own.
fn ranked(db: &Db, project: ProjectId, checkout: &Project) -> Result<(Vec<Conversation>, Vec<Conversation>)> {
    let mut sessions = db.conversations_by(project, false, SESSIONS)?;
    sessions.extend(db.conversations_by(project, true, SESSIONS)?);
    let is_here = |session: &Conversation| checkout.root == Path::new(&session.last_workspace);
    let (others, mut own): (Vec<_>, Vec<_>) = sessions
        .into_iter()
        .partition(|session| is_other_worktree(session.last_workspace.as_ref(), checkout));
    own.sort_by_key(|session| !is_here(session));
    Ok((own, others))
}

fn with_original(db: &Db, session: Conversation) -> Result<Vec<Conversation>> {
    let original = match session.copy_of {
        Some(key) => db.conversation(key).ok(),
        None => continued_from(db, &session)?,
    };
    Ok([session].into_iter().chain(original).collect())
}

/// For a conversation without a prompt, gives the one before it in its working tree that holds the request.
fn continued_from(db: &Db, session: &Conversation) -> Result<Option<Conversation>> {
    let has_prompt = |key| -> Result<bool> {
        Ok(db
            .newest::<Summary>(Select::Conversation(key))?
            .is_some_and(|summary| !summary.body.asked.is_empty()))
    };
    if has_prompt(session.key)? {
        return Ok(None);
    }
    for other in db.conversations(session.project, SESSIONS)? {
        if other.started_at <= session.started_at
            && other.last_workspace == session.workspace
            && has_prompt(other.key)?
        {
            return Ok(Some(other));
        }
    }
    Ok(None)
}

fn neighbours(db: &Db, sessions: Vec<Conversation>) -> Result<Vec<(Conversation, Record<Summary>)>> {
    let mut found: Vec<(Conversation, Record<Summary>)> = Vec::new();
    for session in sessions {
        let is_told = found.iter().any(|(other, _)| other.last_workspace == session.last_workspace);
        if is_told || clock::now_ms().saturating_sub(session.active_at) > RECENT_MS {
            continue;
        }
        let summary = db.newest::<Summary>(Select::Conversation(session.key))?;
        found.extend(
            summary.filter(|summary| !summary.body.asked.is_empty()).map(|summary| (session, summary)),
        );
    }
    Ok(found)
}
