//! The one way in for traces.

mod spool;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::derive::{self, FollowUp};
use super::model::{EventType, Run, Trace, strings};
use super::{Leads, Memory, Places};
use crate::caller::Caller;
use crate::project::Project;
use crate::store::{Analysis, Body, Db, Id, Place, ProjectId, Record, Select, Speaker};
use crate::verdict::{Line, Output, Sample};
use crate::{clock, digest, excerpt};

/// The tags around what termkeep puts into an agent's context.
pub const DELIVERED: [&str; 2] = ["<termkeep-context>", "</termkeep-context>"];
/// What a trace keeps of a prompt or a reply, and of each string of a tool's input and output.
const MESSAGE_BYTES: usize = 64 << 10;
const TOOL_BYTES: usize = 8 << 10;
const REASON_BYTES: usize = 300;
const MAX_ITEMS: usize = 100;
/// JSON is read to 128 levels, and a spool file or an export adds some of its own.
const MAX_DEPTH: usize = 32;

/// A trace on its way in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capture {
    /// The id that the agent gives its session.
    pub session: String,
    /// A directory in the project.
    pub cwd: PathBuf,
    pub at: i64,
    /// An id or a hash that tells it from the session's other events. Two captures with the same one are one trace.
    pub identity: String,
    #[serde(default)]
    pub identifies: Identity,
    pub trace: Trace,
    #[serde(skip)]
    pub leads: Leads,
    /// Set by [`Self::prepare`].
    #[serde(skip)]
    analysis: Option<Analysis>,
    #[serde(skip)]
    global_id: Option<GlobalId>,
}

/// What the identity of a [`Capture`] stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    #[default]
    Event,
    /// Words that another turn may hold too. The trace's `platform_event_id` tells which turn it is.
    Words,
    /// A command that was left running, and is also known by its `job`. The trace holds only how it has ended.
    Start,
}

pub fn without_delivered(text: &str) -> String {
    let mut parts = text.split(DELIVERED[0]);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |kept, part| kept + part.split_once(DELIVERED[1]).map_or("", |(_, after)| after))
}

/// The global id of a trace, from the two fields of its [`Capture`] that tell it from every other.
#[derive(Clone, Debug)]
struct GlobalId {
    /// It starts with its session's hash.
    grouped: String,
    /// A data folder may also hold this form.
    ungrouped: String,
}

impl GlobalId {
    fn of(session: &str, identity: &str) -> Self {
        let ungrouped = digest::of([session, identity]);
        Self { grouped: digest::grouped(&digest::of([session]), &ungrouped), ungrouped }
    }

    fn stored(&self, db: &Db, project: ProjectId) -> Result<Option<Id>> {
        match db.by_global_id(project, &self.grouped)? {
            None => db.by_global_id(project, &self.ungrouped),
            found => Ok(found),
        }
    }
}

/// The identity of words that `earlier` other turns of their session hold too.
fn repeated(identity: &str, earlier: usize) -> String {
    if earlier == 0 { identity.into() } else { format!("{identity} {earlier}") }
}

/// `depth` is how many more levels of nesting are kept. What lies below them becomes its text.
fn bound(value: &mut Value, depth: usize) {
    if depth == 0 && (value.is_array() || value.is_object()) {
        *value = strings(value).into();
    }
    match value {
        Value::String(text) => *text = excerpt::ends(&without_delivered(text), TOOL_BYTES).into(),
        Value::Array(items) => {
            items.truncate(MAX_ITEMS);
            items.iter_mut().for_each(|item| bound(item, depth - 1));
        }
        Value::Object(fields) => fields.values_mut().for_each(|field| bound(field, depth - 1)),
        _ => {}
    }
}

/// Cuts each long text of a command's output so that its cause stays.
fn keep_cause(value: &mut Value, is_failure: bool) {
    match value {
        Value::String(text) if text.len() > TOOL_BYTES => {
            let all = 1..text.lines().count() as u64 + 1;
            if let Some(cause) =
                Output::read(&Sample::of_text(text)).excerpt(all, TOOL_BYTES - 200, is_failure)
            {
                *text = cause;
            }
        }
        Value::Object(fields) => fields.values_mut().for_each(|field| keep_cause(field, is_failure)),
        _ => {}
    }
}

/// The repository that a command ran in, if it ran in one here. `usual` is the folder of its session.
pub fn checkout_of(run: &Run, usual: &Path) -> Option<Project> {
    let folder =
        if run.command.contains("cd") { Line::parse(&run.command).folder(&run.cwd) } else { run.cwd.clone() };
    (run.host.is_none() && folder.is_absolute() && folder != usual && folder.exists())
        .then(|| Project::of(&folder))
        .filter(Project::is_git)
}

impl Capture {
    pub fn new(session: String, cwd: PathBuf, at: i64, identity: String, trace: Trace) -> Self {
        let (identifies, leads) = Default::default();
        Self { session, cwd, at, identity, identifies, trace, leads, analysis: None, global_id: None }
    }

    /// Settles which occurrence of its words it is: the one after `earlier` others.
    pub fn count(&mut self, earlier: usize) {
        (self.identity, self.identifies) = (repeated(&self.identity, earlier), Identity::Event);
        self.global_id = None;
    }

    fn global_id(&mut self) -> &GlobalId {
        self.global_id.get_or_insert_with(|| GlobalId::of(&self.session, &self.identity))
    }

    /// The trace of the same event, if that is stored.
    fn find(&mut self, db: &Db, project: ProjectId) -> Result<Option<Id>> {
        if self.identifies == Identity::Words {
            let mut earlier = 0;
            while let Some(id) =
                GlobalId::of(&self.session, &repeated(&self.identity, earlier)).stored(db, project)?
                && let Some(turn) = db.require::<Trace>(id)?.body.platform_event_id
                && self.trace.platform_event_id.as_ref().is_some_and(|own| *own != turn)
            {
                earlier += 1;
            }
            self.count(earlier);
        }

        let found = self.global_id().stored(db, project)?;
        let job = self.trace.run.as_ref().and_then(|run| run.job.as_deref());
        let Some(job) = job.filter(|_| found.is_none() && self.identifies == Identity::Start) else {
            return Ok(found);
        };
        let is_own = |start: &Record<Trace>| {
            start.at <= self.at
                && start
                    .conversation
                    .is_some_and(|key| db.conversation(key).is_ok_and(|its| its.name == self.session))
        };
        Ok(db.select_where(Select::Key(project, &Run::job_key(job)), 1, is_own)?.pop().map(|start| start.id))
    }

    /// Does ahead what storing it would do without the database.
    pub fn prepare(mut self, caller: &Caller) -> Self {
        self.tidy(caller);
        self.trace.settle_reading();
        self.global_id();
        Self { analysis: Analysis::of(&self.trace), ..self }
    }

    /// Redacts before it cuts, so that no cut leaves half a secret that no rule knows.
    pub(super) fn tidy(&mut self, caller: &Caller) {
        let trace = &mut self.trace;
        trace.redact(&caller.redactor);
        if let Some(checkout) = trace.run.as_ref().and_then(|run| checkout_of(run, &self.cwd)) {
            self.cwd = checkout.root;
        }
        // A hook is spared the reading, unless the output will not be there for it later.
        if trace.run.is_some() && trace.output().len() > TOOL_BYTES {
            trace.settle_reading();
            let is_failure = match self.identifies {
                Identity::Start => trace.run.as_ref().is_some_and(|run| run.exit != Some(0)),
                _ => trace.reading().is_some_and(|reading| !reading.gist.is_empty()),
            };
            keep_cause(&mut trace.tool_output, is_failure);
        }

        let messages = [&mut trace.user_prompt, &mut trace.final_response].into_iter().flatten();
        for text in messages.chain(trace.run.as_mut().map(|run| &mut run.command)) {
            *text = excerpt::ends(&without_delivered(text), MESSAGE_BYTES).into();
        }
        trace.cut_off = trace.cut_off.as_ref().map(|reason| excerpt::line(reason, REASON_BYTES));
        bound(&mut trace.tool_input, MAX_DEPTH);
        bound(&mut trace.tool_output, MAX_DEPTH);
    }
}

impl Memory {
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

    /// Stores a trace unless it is there already. Says which it is, and if it is news, what it has led to.
    /// Nothing for the end of a command whose start is not stored.
    pub fn add_trace(
        &self,
        db: &Db,
        (project, checkout): (ProjectId, &Project),
        mut capture: Capture,
    ) -> Result<Option<(Id, Option<FollowUp>)>> {
        let has_exit = |trace: &Trace| trace.run.as_ref().map(|run| run.exit.is_some());
        let start = match capture.find(db, project)? {
            None if capture.identifies == Identity::Start => return Ok(None),
            None => None,
            Some(id) => {
                let start =
                    (has_exit(&capture.trace) == Some(true)).then(|| db.require::<Trace>(id)).transpose()?;
                let Some(start) = start.filter(|start| has_exit(&start.body) == Some(false)) else {
                    return Ok(Some((id, None)));
                };
                Some(start)
            }
        };

        if capture.analysis.is_none() {
            capture.tidy(&self.caller);
            capture.trace.settle_reading();
        }

        let global_id = capture.global_id().grouped.clone();
        let Capture { session, cwd, at, mut trace, analysis, .. } = capture;
        let workspace = checkout.root.to_string_lossy();
        if let Some(start) = start {
            return Ok(Some((start.id, Some(derive::complete(db, start, trace, &workspace)?))));
        }

        for file in trace.files_read.iter_mut().chain(&mut trace.files_modified) {
            *file = checkout.relative(&cwd, file);
        }

        let ends = trace.event_type == EventType::SessionEnd;
        let (session, turn) = db.note_trace(
            project,
            Speaker { conversation: &session, agent: &trace.agent, workspace: &workspace },
            at,
            ends,
        )?;
        let record = db.insert_analysed(
            global_id,
            Place { project, conversation: Some(session), at },
            Trace { turn, ingested_at: clock::now_ms(), ..trace },
            analysis,
        )?;
        Ok(Some((record.id, Some(derive::follow(db, &record, &workspace)?))))
    }

    /// Stores traces in one transaction, together with whatever `also` writes. Returns how many were new.
    pub fn add_traces(
        &self,
        places: &mut Places,
        captures: Vec<Capture>,
        also: impl FnOnce(&Db) -> Result<()>,
    ) -> Result<usize> {
        let prepared = |capture: Capture| {
            if capture.analysis.is_some() { capture } else { capture.prepare(&self.caller) }
        };
        let captures: Vec<Capture> = captures.into_iter().map(prepared).collect();
        self.find_places(places, &captures)?;
        self.store.write(|db| also(db).and_then(|()| self.add_placed(db, places, captures)))
    }

    pub(super) fn find_places(&self, places: &mut Places, captures: &[Capture]) -> Result<()> {
        captures.iter().try_for_each(|capture| self.place(places, &capture.cwd, &capture.leads).map(drop))
    }

    pub(super) fn add_placed(&self, db: &Db, places: &Places, captures: Vec<Capture>) -> Result<usize> {
        captures.into_iter().try_fold(0, |new, capture| {
            let (project, checkout) = &places.0[&capture.cwd];
            let added = self.add_trace(db, (*project, checkout), capture)?;
            Ok(new + usize::from(matches!(added, Some((_, Some(_))))))
        })
    }
}
