//! A capture that is ready for the database, and how it is stored there exactly once.

use anyhow::Result;

use super::{Capture, Identity, lineage, repeated};
use crate::home::Home;
use crate::memory::derive::{self, FollowUp};
use crate::memory::model::{EventType, Execution, Run, Trace};
use crate::memory::{Memory, Places};
use crate::project::Project;
use crate::store::{ConversationKey, Db, Id, ProjectId, Record, Select, Speaker, Timing};
use crate::{clock, digest};

/// What [`Memory::prepare`] makes of a [`Capture`].
pub struct Arrival {
    project: ProjectId,
    workspace: String,
    session: String,
    at: i64,
    timing: Timing,
    identity: String,
    identifies: Identity,
    /// That of its first occurrence, if it is words.
    global_id: GlobalId,
    trace: Trace,
    runs: Vec<Run>,
    fingerprint: Option<String>,
    is_scripted: Option<bool>,
    home: Home,
}

/// What has become of an [`Arrival`].
pub enum Added {
    /// It is a new trace, or the end of a stored one's command.
    News(Id, Box<FollowUp>),
    Known(Id),
    /// It is the end of a command whose start is not stored.
    Stray,
}

/// The global id of a trace, from the two fields of its [`Capture`] that tell it from every other.
pub(super) struct GlobalId {
    /// This form starts with its session's hash, so that one session's ids lie together in the index. With
    /// random ids, each batch of a large import would rewrite thousands of index pages.
    grouped: String,
    /// A data folder may also hold this form.
    ungrouped: String,
}

impl GlobalId {
    pub(super) fn of(session: &str, identity: &str) -> Self {
        let ungrouped = digest::of([session, identity]);
        Self { grouped: digest::grouped(&digest::of([session]), &ungrouped), ungrouped }
    }

    pub(super) fn stored(&self, db: &Db, project: ProjectId) -> Result<Option<Id>> {
        match db.by_global_id(project, &self.grouped)? {
            None => db.by_global_id(project, &self.ungrouped),
            found => Ok(found),
        }
    }
}

impl Memory {
    /// Masks and judges a trace before its write begins, so that the lock is held for less time. The only
    /// write made here is that of a new project.
    pub fn prepare(&self, places: &mut Places, mut capture: Capture) -> Result<Arrival> {
        capture.tidy(&self.caller);
        let (project, checkout) = self.place(places, &capture.cwd, &capture.leads)?;
        Ok(self.arrival(*project, checkout, capture))
    }

    /// The same for one whose checkout is known.
    pub fn prepare_in(&self, checkout: &Project, mut capture: Capture) -> Result<Arrival> {
        capture.tidy(&self.caller);
        Ok(self.arrival(self.project_of(checkout)?, checkout, capture))
    }

    fn arrival(&self, project: ProjectId, checkout: &Project, mut capture: Capture) -> Arrival {
        let home = self.caller.home.clone();
        capture.judge(&home);
        let Capture {
            session,
            cwd,
            at,
            timing,
            identity,
            identifies,
            mut trace,
            runs,
            fingerprint,
            is_scripted,
            ..
        } = capture;
        for file in trace.files_read.iter_mut().chain(&mut trace.files_modified) {
            *file = checkout.relative(&cwd, file);
        }
        let workspace = checkout.root.to_string_lossy().into();
        let global_id = GlobalId::of(&session, &identity);
        Arrival {
            project,
            workspace,
            session,
            at,
            timing,
            identity,
            identifies,
            global_id,
            trace,
            runs,
            fingerprint,
            is_scripted,
            home,
        }
    }

    /// The trace that a capture with this session and identity has become, if it has been stored.
    pub fn captured(
        &self,
        project: ProjectId,
        session: &str,
        identity: &str,
    ) -> Result<Option<Record<Trace>>> {
        let global_id = GlobalId::of(session, identity);
        self.store.read(|db| global_id.stored(db, project)?.map(|id| db.require(id)).transpose())
    }

    /// Gives the trace of a capture that has just been stored. One that goes by its words is their last occurrence.
    pub fn last_captured(&self, project: ProjectId, capture: &Capture) -> Result<Option<Id>> {
        self.store.read(|db| {
            let mut last = None;
            for earlier in 0.. {
                match GlobalId::of(&capture.session, &repeated(&capture.identity, earlier))
                    .stored(db, project)?
                {
                    Some(id) => last = Some(id),
                    None => break,
                }
            }
            Ok(last)
        })
    }
}

impl Arrival {
    /// About how much text it has.
    pub fn bytes(&self) -> usize {
        self.trace.text().len()
    }

    /// Stores it, unless it is there already.
    pub fn add(mut self, db: &Db) -> Result<Added> {
        let mut stored = self.global_id.stored(db, self.project)?;
        // Words count as the next occurrence, after all that other turns have said.
        let mut earlier = 0;
        while self.identifies == Identity::Words && self.is_other_turn(db, stored)? {
            earlier += 1;
            self.global_id = GlobalId::of(&self.session, &repeated(&self.identity, earlier));
            stored = self.global_id.stored(db, self.project)?;
        }

        match (self.recognize(db, stored)?, self.identifies) {
            (Some(id), _) => self.complete(db, id),
            (None, Identity::Start) => {
                self.start_of_job(db)?.map_or(Ok(Added::Stray), |id| self.complete(db, id))
            }
            (None, _) => self.insert(db),
        }
    }

    /// Gives its session and the conversation that holds it already, if it is a prompt that has been read before.
    pub fn original(&self, db: &Db) -> Result<Option<(String, ConversationKey)>> {
        let fingerprint = self.fingerprint.as_deref().filter(|_| self.trace.user_prompt.is_some());
        let twin = lineage::fingerprinted(db, fingerprint)?.filter(|twin| twin.project == self.project);
        Ok(twin.and_then(|twin| twin.conversation).map(|key| (self.session.clone(), key)))
    }

    /// Notes where it comes from, if it is stored. What has been forgotten stays so.
    pub fn amend(self, db: &Db) -> Result<()> {
        self.recognize(db, self.global_id.stored(db, self.project)?).map(drop)
    }

    /// Gives the trace that stands for it: its conversation's `own`, or else that of another copy of its line.
    fn recognize(&self, db: &Db, own: Option<Id>) -> Result<Option<Id>> {
        let twin = lineage::fingerprinted(db, self.fingerprint.as_deref())?;
        let twin = twin.filter(|twin| twin.project == self.project);
        let Some(own) = own else { return Ok(twin.map(|twin| twin.id)) };
        if let Some(twin) = twin.filter(|twin| twin.id != own) {
            lineage::merge(db, own, &twin)?;
        }
        if let Some(fingerprint) = &self.fingerprint {
            db.set_fingerprint(fingerprint, own.number)?;
        }
        if let Some(is_script) = self.is_scripted.filter(|_| self.trace.user_prompt.is_some())
            && let Some(key) = db.require::<Trace>(own)?.conversation
        {
            db.note_prompter(key, is_script)?;
        }
        Ok(Some(own))
    }

    fn is_other_turn(&self, db: &Db, stored: Option<Id>) -> Result<bool> {
        let Some(stored) = stored.map(|id| db.require::<Trace>(id)).transpose()? else { return Ok(false) };
        if let Some(own) = &self.trace.platform_event_id {
            return Ok(stored.body.platform_event_id.is_some_and(|turn| turn != *own));
        }
        // Some clients do not name their turns. A later prompt has then ended the stored one's, as an answer ends a prompt's.
        let Some(key) = stored.conversation else { return Ok(false) };
        let parts_them = |later: &Record<Trace>| {
            let ends_turn = match later.body.event_type {
                EventType::UserPrompt => true,
                EventType::AssistantMessage | EventType::SessionEnd | EventType::ToolUse => {
                    self.trace.event_type == EventType::UserPrompt
                }
                _ => false,
            };
            ends_turn && stored.at < later.at && later.at < self.at
        };
        Ok(!db.select_where(Select::ConversationAfter(key, stored.id.number), 1, parts_them)?.is_empty())
    }

    fn start_of_job(&self, db: &Db) -> Result<Option<Id>> {
        let Some(job) = self.trace.run.as_ref().and_then(|run| run.job.as_deref()) else {
            return Ok(None);
        };
        let end = db.place(self.project, self.at, self.timing)?;
        let is_of_session = |key| db.conversation(key).is_ok_and(|its| its.name == self.session);
        let is_own =
            |start: &Record<Trace>| start.seq <= end.seq && start.conversation.is_some_and(is_of_session);
        let mut starts = db.select_where(Select::Key(self.project, &Execution::job_key(job)), 1, is_own)?;
        Ok(starts.pop().map(|start| start.id))
    }

    /// Gives the `stored` trace of the same event the end of its command, if only this has it.
    fn complete(self, db: &Db, stored: Id) -> Result<Added> {
        let has_exit = |trace: &Trace| trace.run.as_ref().map(|run| run.exit.is_some());
        if has_exit(&self.trace) != Some(true) {
            return Ok(Added::Known(stored));
        }
        let start: Record<Trace> = db.require(stored)?;
        if has_exit(&start.body) != Some(false) {
            return Ok(Added::Known(stored));
        }
        let follow_up = derive::complete(db, &self.home, start, (self.trace, self.runs), &self.workspace)?;
        Ok(Added::News(stored, follow_up.into()))
    }

    fn insert(self, db: &Db) -> Result<Added> {
        let Self {
            project,
            workspace,
            session,
            at,
            timing,
            global_id,
            mut trace,
            mut runs,
            fingerprint,
            is_scripted,
            ..
        } = self;
        let speaker = Speaker { conversation: &session, agent: &trace.agent, workspace: &workspace };
        let ends = trace.event_type == EventType::SessionEnd;
        let (place, turn) = db.count_trace(speaker, db.place(project, at, timing)?, ends)?;
        if let Some(key) = place.conversation {
            if let Some(is_script) = is_scripted.filter(|_| trace.user_prompt.is_some()) {
                db.note_prompter(key, is_script)?;
            }
            if trace.event_type.is_spoken() || (trace.run.is_none() && !trace.files_modified.is_empty()) {
                db.note_workspace(key, &workspace, place.seq)?;
            }
        }
        super::stashed::set_aside(db, place, &workspace, &mut trace, &mut runs)?;
        let record =
            db.insert(global_id.grouped, place, Trace { turn, ingested_at: clock::now_ms(), ..trace })?;
        if let Some(fingerprint) = &fingerprint {
            db.set_fingerprint(fingerprint, record.id.number)?;
        }
        Ok(Added::News(record.id, derive::add_runs(db, &record, runs, &workspace)?.into()))
    }
}
