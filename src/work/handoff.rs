//! A briefing that is stored for whoever comes next.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::task::NOTE_PASSAGES;
use super::{CheckpointDraft, Purpose, Work};
use crate::export::markdown::{inline, quoted};
use crate::memory::model::{Author, passages};
use crate::session::{Session, Status};
use crate::store::{Body, Id, Kind, Record};
use crate::texts::texts;
use crate::{clock, digest};

const PACKET_BYTES: usize = 8000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handoff {
    pub from: String,
    pub to: Option<String>,
    pub note: Option<String>,
    pub task: Option<Id>,
    pub version: Option<i64>,
    pub checkpoint: Id,
    pub briefing: String,
    /// This says why its checkpoint holds no files.
    #[serde(default)]
    pub unsaved: Option<String>,
}

texts!(Handoff { text: [from, to, note, briefing, unsaved], own: [task, version, checkpoint] });

impl Body for Handoff {
    const KIND: Kind = Kind::Handoff;

    fn passages(&self) -> Vec<String> {
        self.note.iter().flat_map(|note| passages(note, NOTE_PASSAGES)).collect()
    }
}

impl Handoff {
    pub fn markdown(&self, at: i64) -> String {
        let to = self.to.as_ref().map(|to| format!(" to {}", inline(to))).unwrap_or_default();
        let note = self.note.as_ref().map(|note| quoted(note) + "\n\n").unwrap_or_default();
        let unsaved = self
            .unsaved
            .iter()
            .map(|why| format!("The uncommitted files were not saved: {}\n\n", inline(why)));
        let note = note + &unsaved.collect::<String>();
        // The note stands above it in full.
        let briefing = self
            .briefing
            .strip_prefix("## Handoff note\n")
            .map_or(&*self.briefing, |rest| rest.split_once('\n').map_or("", |(_, rest)| rest));
        format!(
            "# Handoff from {}{to}\n\n{}\n\n{note}{}\n",
            inline(&self.from),
            clock::iso(at),
            super::briefing::rendered(briefing)
        )
    }
}

impl Work<'_> {
    /// Takes a checkpoint, and stores the briefing as it stands.
    pub fn handoff(
        &self,
        task: Option<&str>,
        author: Author,
        to: Option<String>,
        note: Option<String>,
    ) -> Result<Record<Handoff>> {
        let found = self.find_task(task)?;
        let from = author.agent.clone();
        let title = format!("handoff{}", to.as_ref().map(|to| format!(" to {to}")).unwrap_or_default());
        let draft = CheckpointDraft {
            note: Some(note.as_ref().map_or(title.clone(), |note| format!("{title}: {note}"))),
            title: Some(title),
            task: found.map(|task| task.id),
            author,
            purpose: Purpose::Handoff,
        };

        let checkpoint = self.checkpoint(&self.memory.caller.checkout(), draft)?;
        let briefing = self.briefing(task, None, PACKET_BYTES)?;
        let handoff = Handoff {
            from,
            to,
            note,
            task: briefing.task,
            version: briefing.version,
            checkpoint: checkpoint.id,
            briefing: briefing.text,
            unsaved: checkpoint.body.unsaved,
        };
        self.memory.store.write(|db| db.insert(digest::uuid(), db.place_now(checkpoint.project)?, handoff))
    }

    /// Lets the project's running programs outlive their clients, and names them. An idle shell is none.
    pub fn keep_programs(&self) -> Vec<String> {
        let is_kept =
            |(session, status): &(Session, Status)| session.runs(status).is_some() && session.keep();
        self.terminals().into_iter().filter(is_kept).map(|(session, _)| session.reference().into()).collect()
    }

    pub fn handoffs(&self, limit: usize) -> Result<Vec<Record<Handoff>>> {
        self.memory.newest(self.memory.project()?, limit, |_| true)
    }
}
