//! One time that termkeep has helped.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::digest;
use crate::store::{Body, Db, Id, Kind, ProjectId, Record, Select};
use crate::texts::texts;

/// The ways in which termkeep helps. It is a stored format.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
pub enum HelpKind {
    /// A check has failed behind an exit code that hid it.
    #[default]
    #[strum(to_string = "hidden failure told")]
    HiddenFailure,
    #[strum(to_string = "fix returned")]
    FixReturned,
    /// The kept output of a check was read, or a kept baseline was used again.
    #[strum(to_string = "rerun spared")]
    RerunSpared,
    #[strum(to_string = "claim sent back")]
    ClaimSentBack,
    /// An undo has a record of its own, so this kind is only listed.
    #[strum(to_string = "undo")]
    Undo,
}

/// What an agent was told, with the records that bear it out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Help {
    pub kind: HelpKind,
    pub agent: String,
    pub workspace: PathBuf,
    /// The text is one line.
    pub text: String,
    /// These are the traces of the commands, or the records of an undo.
    pub evidence: Vec<Id>,
    /// This is the observation that a returned fix came from.
    pub fix: Option<Id>,
    /// The agent was sent back for this sentence of its reply.
    pub claim: Option<String>,
    /// That reply was in the conversation of this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// These hashes of the errors that were told, or that spoke against the claim, say whether a later hint is the same.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub errors: BTreeSet<String>,
    /// Someone has marked it as wrong. A returned fix has its mark in its observation, for as long as that exists.
    pub is_wrong: bool,
}

texts!(Help {
    text: [text, claim],
    names: [agent, session],
    own: [kind, workspace, evidence, fix, errors, is_wrong]
});

impl Body for Help {
    const KIND: Kind = Kind::Help;

    fn is_open(&self) -> bool {
        self.is_wrong
    }
}

/// Gives a text without its case, its spacing and its punctuation.
fn letters(text: &str) -> String {
    text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

impl Help {
    /// Gives the help of sending back a `claim` that the `errors` speak against.
    pub fn of_claim(claim: &str, errors: BTreeSet<String>) -> Self {
        let hash = |error: &String| digest::of([error, &letters(claim)])[..16].to_owned();
        let errors = errors.iter().map(hash).collect();
        Self { kind: HelpKind::ClaimSentBack, claim: Some(claim.into()), errors, ..Self::default() }
    }

    /// Gives an entry that is marked wrong, if such entries of that kind hold every one of the `errors`.
    pub fn marked(
        db: &Db,
        project: ProjectId,
        kind: HelpKind,
        errors: &BTreeSet<String>,
    ) -> Result<Option<Id>> {
        let shares =
            |Record { body, .. }: &Record<Self>| body.kind == kind && !body.errors.is_disjoint(errors);
        let wrong = db.select_where(Select::Open(project), usize::MAX, shares)?;
        let is_held = |error| wrong.iter().any(|help| help.body.errors.contains(error));
        Ok(wrong.first().filter(|_| errors.iter().all(is_held)).map(|help| help.id))
    }

    /// Deletes the records that rest on one of the `gone` ones, or that quote one of the `replies`.
    pub fn forget(db: &Db, project: ProjectId, gone: &[Id], replies: &[String]) -> Result<()> {
        let replies: Vec<String> = replies.iter().map(|reply| letters(reply)).collect();
        let quotes = |Record { body, .. }: &Record<Self>| {
            let claim = body.claim.as_deref().map(letters);
            body.evidence.iter().chain(&body.fix).any(|id| gone.contains(id))
                || claim.is_some_and(|claim| replies.iter().any(|reply| reply.contains(&claim)))
        };
        let found = db.select_where(Select::All(project), usize::MAX, quotes)?;
        found.iter().try_for_each(|record| db.delete(record.id).map(drop))
    }
}
