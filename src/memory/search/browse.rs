//! Plain reads, for the lists and look-ups of the fronts.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;

use crate::memory::model::Note;
use crate::memory::{Memory, Scope, Search};
use crate::period::Period;
use crate::store::{self, AgentSession, Body, Id, Kind, ProjectId, ProjectRow, Record, Select, SessionKey};

/// How many ranked hits are put through a filter that the index cannot apply.
const FILTERED_HITS: usize = 700;

impl Memory {
    /// Whether anything has ever been stored. Unlike a read, this makes no database.
    pub fn exists(&self) -> bool {
        self.store.exists()
    }

    pub fn get<T: Body>(&self, number: i64) -> Result<Option<Record<T>>> {
        self.store.read(|db| db.get(number))
    }

    pub fn require<T: Body>(&self, id: Id) -> Result<Record<T>> {
        self.store.read(|db| db.require(id))
    }

    /// The id that `reference` stands for. A bare number is of the kind that is `expected`.
    pub fn id_of(&self, reference: &str, expected: Kind) -> Result<Id> {
        self.read_record(reference, expected, |_, id| Ok(id))
    }

    /// The record of this project that `reference` names, if there is one.
    pub fn find_in<T: Body>(&self, project: ProjectId, reference: &str) -> Result<Option<Record<T>>> {
        self.store.read(|db| match db.resolve(project, reference, T::KIND) {
            Ok(id) if id.kind == T::KIND => Ok(db.get(id.number)?.filter(|record| record.project == project)),
            _ => Ok(None),
        })
    }

    /// A project's newest records of a kind, of those that are `wanted`.
    pub fn newest<T: Body>(
        &self,
        project: ProjectId,
        limit: usize,
        wanted: impl Fn(&T) -> bool,
    ) -> Result<Vec<Record<T>>> {
        self.newest_during(project, Period::default(), limit, wanted)
    }

    pub fn newest_during<T: Body>(
        &self,
        project: ProjectId,
        period: Period,
        limit: usize,
        wanted: impl Fn(&T) -> bool,
    ) -> Result<Vec<Record<T>>> {
        self.store
            .read(|db| db.select_where(Select::during(project, period), limit, |record| wanted(&record.body)))
    }

    /// The newest open memories that are `wanted`, and then every older one that is a blocker.
    pub fn open_notes(
        &self,
        project: ProjectId,
        limit: usize,
        wanted: impl Fn(&Note) -> bool,
    ) -> Result<Vec<Record<Note>>> {
        self.store.read(|db| {
            let mut notes = db.select_where(Select::Open(project), limit, |record| wanted(&record.body))?;
            let mut blockers = db.labelled::<Note>(project, &store::label("type", "blocker"), usize::MAX)?;
            blockers
                .retain(|blocker| wanted(&blocker.body) && notes.iter().all(|note| note.id != blocker.id));
            blockers.sort_by_key(|blocker| Reverse(blocker.at));
            notes.extend(blockers);
            Ok(notes)
        })
    }

    /// The `wanted` memories that search finds, best first, and then those that only have the query as a substring.
    pub fn notes_matching(
        &self,
        project: ProjectId,
        query: &str,
        limit: usize,
        wanted: impl Fn(&Note) -> bool,
    ) -> Result<Vec<Record<Note>>> {
        let substring = query.trim().to_lowercase();
        if substring.is_empty() {
            return self.newest(project, limit, wanted);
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
        let mut notes: Vec<Record<Note>> = hits.filter(|record| wanted(&record.body)).take(limit).collect();
        let ranked: HashSet<Id> = notes.iter().map(|record| record.id).collect();
        let is_new = |record: &Record<Note>| {
            !ranked.contains(&record.id) && wanted(&record.body) && record.body.mentions(&substring)
        };
        notes.extend(
            self.store.read(|db| db.select_where(Select::All(project), limit - ranked.len(), is_new))?,
        );
        Ok(notes)
    }

    pub fn project_row(&self, project: ProjectId) -> Result<ProjectRow> {
        match project {
            ProjectId::UNREGISTERED => Ok(ProjectRow::unregistered(self.caller.project.root.clone())),
            _ => self.store.read(|db| db.project(project)),
        }
    }

    pub fn projects(&self) -> Result<Vec<ProjectRow>> {
        self.store.read(|db| db.projects())
    }

    /// The projects that have a record of one of these kinds.
    pub fn projects_with(&self, kinds: &[Kind]) -> Result<Vec<ProjectRow>> {
        self.store.read(|db| {
            let mut projects = db.projects()?;
            projects.retain(|row| kinds.iter().any(|kind| db.has_any(row.id, *kind).unwrap_or(false)));
            Ok(projects)
        })
    }

    pub fn session(&self, key: SessionKey) -> Result<AgentSession> {
        self.store.read(|db| db.session(key))
    }

    /// The caller's project's, the most recently active first.
    pub fn sessions(&self, limit: usize) -> Result<Vec<AgentSession>> {
        let project = self.project()?;
        self.store.read(|db| db.sessions(project, limit))
    }

    /// In the caller's project if it has one of that name, and otherwise in any.
    pub fn session_named(&self, name: &str) -> Result<Option<AgentSession>> {
        let project = self.project()?;
        self.store.read(|db| Ok(db.sessions_named(name, project)?.into_iter().next()))
    }

    /// Newest first.
    pub fn of_session<T: Body>(&self, key: SessionKey, limit: usize) -> Result<Vec<Record<T>>> {
        self.store.read(|db| db.select(Select::Session(key), limit))
    }
}
