//! Plain reads, for the lists and look-ups of the fronts.

use anyhow::Result;

use crate::memory::Memory;
use crate::period::Period;
use crate::store::{Body, Conversation, ConversationKey, Id, Kind, ProjectId, ProjectRow, Record, Select};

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

    pub fn count(&self, project: ProjectId, kind: Kind) -> Result<usize> {
        self.store.read(|db| Ok(db.record_count(project, kind)? as usize))
    }

    pub fn project_row(&self, project: ProjectId) -> Result<ProjectRow> {
        match project {
            ProjectId::UNREGISTERED => Ok(ProjectRow::unregistered(self.caller.project.root.clone())),
            _ => self.store.read(|db| db.project(project)),
        }
    }

    /// The projects that have a record of one of these kinds.
    pub fn projects_with(&self, kinds: &[Kind]) -> Result<Vec<ProjectRow>> {
        self.store.read(|db| {
            let mut projects = db.projects()?;
            projects.retain(|row| kinds.iter().any(|kind| db.has_any(row.id, *kind).unwrap_or(false)));
            Ok(projects)
        })
    }

    pub fn conversation(&self, key: ConversationKey) -> Result<Conversation> {
        self.store.read(|db| db.conversation(key))
    }

    /// The caller's project's, the most recently active first.
    pub fn conversations(&self, limit: usize) -> Result<Vec<Conversation>> {
        let project = self.project()?;
        self.store.read(|db| db.conversations(project, limit))
    }

    /// In the caller's project if it has one of that name, and otherwise in any.
    pub fn conversation_named(&self, name: &str) -> Result<Option<Conversation>> {
        let project = self.project()?;
        self.store.read(|db| Ok(db.conversations_named(name, project)?.into_iter().next()))
    }

    /// Newest first.
    pub fn of_conversation<T: Body>(&self, key: ConversationKey, limit: usize) -> Result<Vec<Record<T>>> {
        self.store.read(|db| db.select(Select::Conversation(key), limit))
    }
}
