//! Lists of memories. Every front narrows them by this one filter.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;

use crate::memory::model::{Author, Note, Status};
use crate::memory::{Memory, Scope, Search};
use crate::period::Period;
use crate::store::{self, Id, Kind, ProjectId, Record, Select};

/// How many ranked hits are put through a filter that the index cannot apply.
const FILTERED_HITS: usize = 700;

#[derive(Clone, Copy, Default)]
pub struct NoteFilter<'a> {
    /// Without one, those that are open or resolved.
    pub status: Option<Status>,
    pub kind: Option<&'a str>,
    pub agent: Option<&'a str>,
    /// The name that the writer gave its session.
    pub session: Option<&'a str>,
    pub period: Period,
}

impl NoteFilter<'_> {
    pub fn admits(&self, note: &Note) -> bool {
        self.status.map_or(note.is_current(), |status| status == note.status)
            && self.kind.is_none_or(|kind| kind == note.kind)
            && self.admits_writer(&note.author)
    }

    pub fn admits_writer(&self, author: &Author) -> bool {
        self.agent.is_none_or(|agent| agent == author.agent)
            && self.session.is_none_or(|session| Some(session) == author.session.as_deref())
    }
}

impl Memory {
    /// The newest first.
    pub fn notes(&self, project: ProjectId, filter: NoteFilter, limit: usize) -> Result<Vec<Record<Note>>> {
        self.newest_during(project, filter.period, limit, |note| filter.admits(note))
    }

    /// The newest open memories, and then every older one that is a blocker.
    pub fn open_notes(
        &self,
        project: ProjectId,
        filter: NoteFilter,
        limit: usize,
    ) -> Result<Vec<Record<Note>>> {
        self.store.read(|db| {
            let mut notes =
                db.select_where(Select::Open(project), limit, |note| filter.admits(&note.body))?;

            let mut blockers = db.labelled::<Note>(project, &store::label("type", "blocker"), usize::MAX)?;
            blockers.retain(|blocker| {
                filter.admits(&blocker.body) && notes.iter().all(|note| note.id != blocker.id)
            });
            blockers.sort_by_key(|blocker| Reverse(blocker.at));
            notes.extend(blockers);
            Ok(notes)
        })
    }

    /// Those that a search by words finds, best first, and then those that only have the query as a substring.
    pub fn notes_matching(
        &self,
        project: ProjectId,
        query: &str,
        filter: NoteFilter,
        limit: usize,
    ) -> Result<Vec<Record<Note>>> {
        let substring = query.trim().to_lowercase();
        if substring.is_empty() {
            return self.notes(project, filter, limit);
        }

        let search = Search {
            query,
            scope: Scope::Project(project),
            kinds: vec![Kind::Memory],
            limit: FILTERED_HITS,
            is_literal: true,
            ..Search::default()
        };
        let hits = self.search(&search)?.into_iter().filter_map(|hit| hit.entry.into_note());
        let mut notes: Vec<Record<Note>> =
            hits.filter(|note| filter.admits(&note.body)).take(limit).collect();

        let ranked: HashSet<Id> = notes.iter().map(|note| note.id).collect();
        let is_new = |note: &Record<Note>| {
            !ranked.contains(&note.id) && filter.admits(&note.body) && note.body.mentions(&substring)
        };
        notes.extend(
            self.store.read(|db| db.select_where(Select::All(project), limit - ranked.len(), is_new))?,
        );
        Ok(notes)
    }
}
