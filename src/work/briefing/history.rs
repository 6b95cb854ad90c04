//! What the traces say of the latest piece of work.

use std::collections::HashSet;

use anyhow::Result;

use crate::excerpt;
use crate::memory::Failure;
use crate::memory::command_line::hides_status;
use crate::memory::model::{Finding, Observation, Summary};
use crate::project::{Change, Project};
use crate::store::{AgentSession, Db, ProjectId, Record, Select};

/// What is this much older than the latest conversation is another piece of work.
const RECENT_MS: i64 = 3 * 86_400_000;
/// Terminals count as sessions too, and there may be many between two conversations.
const SESSIONS: usize = 300;

pub struct History {
    /// Those with a prompt: this working tree's first, and the latest first among those.
    pub conversations: Vec<(AgentSession, Record<Summary>)>,
    /// Commands that have not passed since.
    pub failures: Vec<Record<Failure>>,
    /// Tests, builds and lints whose last run passed.
    pub passes: Vec<Record<Observation>>,
    here: String,
}

impl History {
    pub fn read(db: &Db, project: ProjectId, checkout: &Project) -> Result<Self> {
        let mut sessions = db.sessions(project, SESSIONS)?;
        let here = checkout.root.to_string_lossy().into_owned();
        sessions.sort_by_key(|session| session.workspace != here);
        // Time is counted back from the work, not from now: a usage limit may last a week.
        let mut conversations = Vec::new();
        let mut talked = None::<i64>;
        let mut acted = None;
        for session in sessions {
            if conversations.len() == 3
                || talked.is_some_and(|at| session.active_at < at.saturating_sub(RECENT_MS))
            {
                continue;
            }
            let Some(summary) = db.newest::<Summary>(Select::Session(session.key))? else { continue };
            acted.get_or_insert(summary.at);
            if !summary.body.asked.is_empty() {
                talked.get_or_insert(session.active_at);
                conversations.push((session, summary));
            }
        }
        let since = talked.or(acted).map_or(0, |at| at.saturating_sub(RECENT_MS));
        let recent = || Select::Between(project, since, i64::MAX);
        let mut commands = HashSet::new();

        let mut failures: Vec<Record<Failure>> = db.select(recent(), 40)?;
        failures.retain(|failure| {
            !failure.body.is_incidental() && commands.insert(excerpt::line(&failure.body.command, 120))
        });
        failures.truncate(4);

        let mut passes: Vec<Record<Observation>> = db.select(recent(), 40)?;
        passes.retain(|Record { body: seen, .. }| {
            matches!(seen.finding, Finding::Passed | Finding::Failed)
                && seen
                    .commands
                    .iter()
                    .all(|command| commands.insert(command.clone()) && !hides_status(command))
                && seen.finding == Finding::Passed
        });
        passes.truncate(4);
        Ok(Self { conversations, failures, passes, here })
    }

    /// The files that the conversations changed, the latest first, then the other uncommitted ones.
    pub fn touched(&self, checkout: &Project) -> Vec<String> {
        let edited =
            self.conversations.iter().flat_map(|(_, summary)| summary.body.files_modified.iter().rev());
        let status = checkout.status().unwrap_or_default();
        let mut seen = HashSet::new();
        edited
            .cloned()
            .chain(status.iter().map(Change::name))
            .filter(|file| seen.insert(file.clone()))
            .collect()
    }

    /// `, in FOLDER`, unless that is the top of this working tree.
    pub fn elsewhere(&self, folder: &str) -> String {
        match folder.strip_prefix(&self.here) {
            Some("") => String::new(),
            inside => format!(", in {}", inside.and_then(|rest| rest.strip_prefix('/')).unwrap_or(folder)),
        }
    }
}
