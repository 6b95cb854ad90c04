//! Says where a purge finds its text and where that stays, in the same words for every front.

use std::path::PathBuf;

use serde::Serialize;

use crate::excerpt;
use crate::recording::SessionId;
use crate::store::Id;

/// A purge names this many places of a kind.
const NAMED: usize = 20;

/// The text stands in these places, or has stood there.
#[derive(Default, Serialize)]
pub struct Places {
    pub records: Vec<Id>,
    /// The records belong to this many projects.
    pub projects: usize,
    /// These tasks have it in the check of a step.
    pub checks: Vec<Id>,
    pub recordings: Vec<Recorded>,
    /// This counts the names of conversations and agents, and the errors of jobs.
    pub labels: usize,
    /// This counts waiting events, the notes of hooks, the log of faults, the outputs of checks, and the copies
    /// that are kept for a fix's diff.
    pub files: usize,
    /// These checkpoints have it in their saved files.
    pub checkpoints: Vec<Id>,
    /// This counts the contents and lists of names in the history of working trees.
    pub history: usize,
    /// These folders belong to checkpoints that the database does not know.
    pub strays: Vec<PathBuf>,
    /// A checkpoint has it in its change to these binary files, which cannot be masked and so is dropped.
    pub dropped: Vec<String>,
    /// These live sessions have a host that is too old or too stuck to take the text off its screen.
    pub unreached: Vec<String>,
    /// These files still hold the text after a purge.
    pub remaining: Vec<PathBuf>,
    /// This is the folder of the local copies of the shared history, if that holds the text.
    pub shared: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Recorded {
    pub session: String,
    pub id: SessionId,
}

impl std::fmt::Display for Recorded {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} ({})", self.session, self.id)
    }
}

fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> Option<String> {
    let mut items = items.into_iter();
    let mut named: Vec<String> = items.by_ref().take(NAMED).map(|item| item.to_string()).collect();
    named.extend(Some(items.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
    (!named.is_empty()).then(|| named.join(", "))
}

impl Places {
    /// Counts each kind of place that a purge changes.
    fn counts(&self) -> Vec<String> {
        let counts = [
            (self.records.len(), "record"),
            (self.recordings.len(), "recording"),
            (self.checkpoints.len() + self.strays.len(), "checkpoint"),
            (self.history, "saved file"),
            (self.labels, "name"),
            (self.files, "other file"),
        ];
        counts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| excerpt::count(count, noun))
            .collect()
    }

    pub fn has_any_to_mask(&self) -> bool {
        !self.counts().is_empty()
    }

    /// Names every place in which a forgotten text stands.
    pub fn all(&self) -> Vec<String> {
        let records = self.records.iter().map(Id::to_string);
        records
            .chain(self.recordings.iter().map(|recorded| format!("the recording {recorded}")))
            .chain(self.checkpoints.iter().map(|id| format!("the saved files of {id}")))
            .chain(self.strays.iter().map(|dir| dir.display().to_string()))
            .chain((self.history > 0).then(|| "the history of a working tree".into()))
            .chain((self.labels > 0).then(|| excerpt::count(self.labels, "name")))
            .chain((self.files > 0).then(|| excerpt::count(self.files, "other file")))
            .collect()
    }

    /// Gives the count over all projects, the places, and what is left, a sentence to a line.
    pub fn described(&self, is_masked: bool) -> Vec<String> {
        let (verb, mut counts) = (if is_masked { "Masked in" } else { "It stands in" }, self.counts());
        let total = match counts.pop() {
            None => "No record, recording, checkpoint or waiting event holds it.".into(),
            Some(last) if counts.is_empty() => format!("{verb} {last}, over all projects."),
            Some(last) => format!("{verb} {} and {last}, over all projects.", counts.join(", ")),
        };
        let paths = |paths: &[PathBuf]| listed(paths.iter().map(|path| path.display()));
        let lines = [
            Some(total),
            listed(&self.records).map(|ids| format!("Records of {}: {ids}", excerpt::count(self.projects, "project"))),
            listed(&self.checks).map(|ids| format!("It is part of a check of {ids}, which cannot run with a mask.")),
            listed(&self.recordings).map(|sessions| format!("Recordings: {sessions}")),
            listed(&self.checkpoints).map(|ids| format!("The saved files of {ids} restore with the mask in its place.")),
            (self.history > 0).then(|| "Automatic snapshots lose the files that hold it, so `termkeep undo` cannot bring those back.".into()),
            listed(&self.dropped).map(|names| format!("A binary change cannot be masked, so checkpoints lose theirs to {names}.")),
            paths(&self.strays).map(|dirs| {
                format!("The database does not know the checkpoints in {dirs}. `termkeep gc --checkpoints` removes them.")
            }),
            paths(self.shared.as_slice()).map(|dir| {
                format!(
                    "It stays in the git history of the team's remote, and its copy in {dir}. The next sync masks the \
                     shared records for the team."
                )
            }),
            listed(&self.unreached).map(|sessions| {
                format!(
                    "These sessions may still show it, and store it again: {sessions}. They belong to another version of \
                     termkeep, or cannot be reached. Stop them, and purge again."
                )
            }),
            paths(&self.remaining).map(|files| {
                format!(
                    "It stays in {files}. That is a backup, the config, or where it is a project's path or one of \
                     termkeep's own words."
                )
            }),
        ];
        lines.into_iter().flatten().collect()
    }
}
