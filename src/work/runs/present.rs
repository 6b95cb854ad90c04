//! Whether what a check has shown holds for the working tree as it is now.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use crate::memory::Memory;
use crate::memory::model::{Run, Tried};
use crate::project::{Project, products};
use crate::store::{ProjectId, Record, Select, Seq};
use crate::tree::{Change, History, ObjectId, Snapshot};

/// What this many of the latest runs have written is known as theirs.
const RUNS: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub enum Holds {
    Yes,
    /// These files differ from what was checked.
    Stale(Vec<String>),
    /// This is the reason why it cannot be known.
    Unknown(String),
}

type Changes = Result<Rc<Vec<Change>>, String>;

/// A working tree at this moment. Its answers read the database, so they are not to be asked within a read or a write.
pub struct Present<'a> {
    memory: &'a Memory,
    checkout: Project,
    history: History,
    snapshot: OnceCell<Result<Snapshot, String>>,
    compared: RefCell<HashMap<(ObjectId, ObjectId), Changes>>,
    /// Only the runs up to this number can have written into the tree.
    until: Seq,
}

impl<'a> Present<'a> {
    /// All its answers together have that much `time`.
    pub fn of(memory: &'a Memory, checkout: &Project, time: Duration) -> Self {
        let history = History::of(&memory.caller.home, checkout).within(time);
        Self {
            memory,
            checkout: checkout.clone(),
            history,
            snapshot: OnceCell::new(),
            compared: RefCell::default(),
            until: Seq::MAX,
        }
    }

    /// Makes the present stand for the `tree` of an earlier moment, whose sequence number is `until`.
    pub fn back_at(self, tree: ObjectId, until: Seq) -> Self {
        Self { snapshot: Ok(Snapshot { tree, permissions: Default::default() }).into(), until, ..self }
    }

    /// Takes the snapshot when it is first needed. An error is the reason why there is none.
    pub fn snapshot(&self) -> Result<&Snapshot, String> {
        let take = || self.history.snapshot().map_err(|error| error.to_string());
        self.snapshot.get_or_init(take).as_ref().map_err(String::clone)
    }

    /// Lists the tree's files, from its top. It gives nothing if they cannot be read in time.
    pub fn files(&self) -> Option<impl Iterator<Item = PathBuf>> {
        Some(self.history.entries(&self.snapshot().ok()?.tree).ok()?.into_keys())
    }

    /// Says whether a run, passing or failing, was one of this very tree.
    pub fn holds(&self, run: &Record<Run>) -> Holds {
        self.holds_for(&run.body.tried, run.project, run.seq)
    }

    /// Says the same of any check, which has its place in the order at `seq`.
    pub fn holds_for(&self, tried: &Tried, project: ProjectId, seq: Seq) -> Holds {
        let Some(start) = &tried.start else {
            let usual = "termkeep did not see the working tree when it ran";
            return Holds::Unknown(tried.doubt.as_deref().unwrap_or(usual).into());
        };
        let mut files = tried.changed.clone();
        match self.changes(start, Some(tried), project, seq) {
            Ok(changes) => files.extend(changes.iter().map(Change::name)),
            Err(reason) if files.is_empty() => return Holds::Unknown(reason),
            Err(_) => {}
        }
        files.sort();
        files.dedup();
        if files.is_empty() { Holds::Yes } else { Holds::Stale(files) }
    }

    /// Lists how the working tree differs from `tree`, apart from what checks have written themselves from `since` on.
    pub fn changes_since(
        &self,
        tree: &ObjectId,
        project: ProjectId,
        since: Seq,
    ) -> Result<Vec<Change>, String> {
        self.changes(tree, None, project, since)
    }

    fn changes(
        &self,
        tree: &ObjectId,
        own: Option<&Tried>,
        project: ProjectId,
        since: Seq,
    ) -> Result<Vec<Change>, String> {
        let mut changes = self.compare(tree, &self.snapshot()?.tree)?.to_vec();
        changes.retain(|change| !products::is_cache(&change.path));
        let may_be_excused =
            |changes: &[Change]| changes.iter().any(|change| products::is_product(&change.path, false));
        if !may_be_excused(&changes) {
            return Ok(changes);
        }

        let has_written = |run: &Record<Run>| {
            self.checkout.root == *run.body.workspace && run.body.tried.start != run.body.tried.end
        };
        let later = Select::Range(project, since, self.until);
        let runs = self.memory.store.read(|db| db.select_where(later, RUNS, has_written));
        let runs = runs.map_err(|error| error.to_string())?;
        for tried in own.into_iter().chain(runs.iter().map(|run| &run.body.tried)) {
            if may_be_excused(&changes) {
                self.excuse(&mut changes, tried);
            }
        }
        Ok(changes)
    }

    /// Takes out the files that are as a check has left them, and those of its products that can be made again and are gone.
    fn excuse(&self, changes: &mut Vec<Change>, tried: &Tried) {
        let Some((start, end)) = tried.start.as_ref().zip(tried.end.as_ref()) else { return };
        let Ok(written) = self.compare(start, end) else { return };
        let written: HashMap<_, _> = written.iter().map(|change| (&change.path, &change.new)).collect();
        changes.retain(|change| {
            let is_needed = products::is_lock_file(&change.path) || products::is_test_snapshot(&change.path);
            let is_as_left = written
                .get(&change.path)
                .is_some_and(|left| **left == change.new || (change.new.is_none() && !is_needed));
            !is_as_left || tried.changed.contains(&change.name()) || tried.beside.contains(&change.name())
        });
    }

    fn compare(&self, old: &ObjectId, new: &ObjectId) -> Changes {
        let compare = || {
            self.history.changes(old, new).map(Rc::new).map_err(|error| {
                match error.is::<crate::project::Timeout>() {
                    true => error.to_string(),
                    false => "the snapshot of that time is gone".into(),
                }
            })
        };
        self.compared.borrow_mut().entry((old.clone(), new.clone())).or_insert_with(compare).clone()
    }
}
