//! The commands that have worked in a project.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::shell_line::{Purpose, quote};
use crate::store::{Body, Db, Id, Kind, ProjectId, Record, Select, Seq};
use crate::texts::texts;

/// A project has one such record, of a bounded size, so that a briefing reads no traces for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipes {
    pub recipes: Vec<Recipe>,
    /// These terminals were the latest to activate or export something.
    pub shells: Vec<ReadyShell>,
}

/// One command, with all that it takes to run it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub purpose: Purpose,
    pub command: String,
    /// The folder is relative to the top of a working tree.
    pub folder: PathBuf,
    pub before: Vec<Preparation>,
    /// This is a hash that the variants of a command share.
    pub tool: String,
    pub narrowness: u8,
    pub uses: u32,
    /// Without a pass it has only started and found faults.
    pub has_passed: bool,
    /// The trace, its place in the order and its working tree are those of the last time that it worked.
    pub trace: Id,
    pub worked: Seq,
    pub workspace: PathBuf,
    /// It last failed to start at this place in the order.
    pub broke: Option<Seq>,
}

/// A command that has activated or exported something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preparation {
    pub slot: String,
    pub command: String,
    /// It has a folder only if it names a file by a relative path.
    pub folder: Option<PathBuf>,
}

/// What is in force in one of termkeep's terminals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReadyShell {
    pub terminal: String,
    pub before: Vec<Preparation>,
}

texts!(Recipes { text: [recipes, shells], own: [] });
texts!(Recipe {
    text: [command, before],
    names: [folder],
    own: [purpose, tool, narrowness, uses, has_passed, trace, worked, workspace, broke],
});
texts!(Preparation { text: [command], names: [slot, folder], own: [] });
texts!(ReadyShell { text: [before], own: [terminal] });

impl Body for Recipes {
    const KIND: Kind = Kind::Recipes;
}

impl Recipes {
    /// Gives a project's records, of which it has several only after two projects have been merged.
    pub fn stored(db: &Db, project: ProjectId) -> Result<Vec<Record<Self>>> {
        db.select(Select::All(project), usize::MAX)
    }
}

impl Recipe {
    pub fn still_starts(&self) -> bool {
        self.broke.is_none_or(|broke| broke < self.worked)
    }

    /// Says whether it names single files or tests.
    pub fn is_narrow(&self) -> bool {
        self.narrowness >= 2
    }

    /// The best recipe of a purpose has the lowest rank.
    pub fn rank(&self) -> impl Ord + use<> {
        let is_below = self.folder != Path::new("");
        let width = (self.narrowness + u8::from(is_below && self.narrowness == 0), Reverse(self.uses));
        (
            self.purpose,
            !self.still_starts(),
            !self.has_passed,
            width,
            self.command.len(),
            self.command.clone(),
        )
    }

    /// Gives the line that runs it from the top of a working tree.
    pub fn line(&self) -> String {
        let before = self.before.iter().map(|step| (step.folder.as_deref(), &step.command));
        let (mut here, mut steps) = (Path::new(""), Vec::new());
        for (folder, command) in before.chain([(Some(self.folder.as_path()), &self.command)]) {
            if let Some(folder) = folder.filter(|folder| *folder != here) {
                let shared = here.iter().zip(folder).take_while(|(a, b)| a == b).count();
                let up = here.iter().skip(shared).map(|_| "..".as_ref());
                let way: PathBuf = up.chain(folder.iter().skip(shared)).collect();
                steps.push(format!("cd {}", quote(&way.to_string_lossy())));
                here = folder;
            }
            steps.push(command.clone());
        }
        steps.join(" && ")
    }
}
