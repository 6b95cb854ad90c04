//! One time that termkeep has helped.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::store::{Body, Db, Id, Kind, ProjectId, Record, Select};
use crate::texts::texts;

/// The ways in which termkeep helps. It is a stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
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
}

texts!(Help { text: [text, claim], names: [agent], own: [kind, workspace, evidence, fix] });

impl Body for Help {
    const KIND: Kind = Kind::Help;
}

impl Help {
    /// Deletes the records that rest on one of the `gone` ones, or that quote one of the `replies`.
    pub fn forget(db: &Db, project: ProjectId, gone: &[Id], replies: &[String]) -> Result<()> {
        let letters = |text: &String| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let replies: Vec<String> = replies.iter().map(letters).collect();
        let quotes = |Record { body, .. }: &Record<Self>| {
            let claim = body.claim.as_ref().map(letters);
            body.evidence.iter().chain(&body.fix).any(|id| gone.contains(id))
                || claim.is_some_and(|claim| replies.iter().any(|reply| reply.contains(&claim)))
        };
        let found = db.select_where(Select::All(project), usize::MAX, quotes)?;
        found.iter().try_for_each(|record| db.delete(record.id).map(drop))
    }
}
