//! The one way in for traces, and the queue in which events wait for it.

mod arrival;
mod attempts;
mod lineage;
mod queue;
mod stashed;
mod withdraw;

use std::path::{Path, PathBuf};

pub use arrival::{Added, Arrival};
pub use attempts::{Attempts, RETRY_COMMAND};
pub use lineage::Retraction;
pub use queue::Finished;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::model::{Execution, Run, Trace, strings};
use super::{Judgement, Leads};
use crate::caller::Caller;
use crate::home::Home;
use crate::project::Project;
use crate::shell_line::{KeptLine, Line};
use crate::store::{Body, Timing};
use crate::texts::texts;
use crate::verdict::{Output, Sample, Verdict};
use crate::{excerpt, task_files};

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
    #[serde(default)]
    pub timing: Timing,
    /// An id or a hash that tells it from the session's other events. Two captures with the same one are one trace.
    pub identity: String,
    #[serde(default)]
    pub identifies: Identity,
    pub trace: Trace,
    /// The checks of its command, once that has been judged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Run>,
    /// The copies of its line in other conversations' transcripts have this hash too.
    #[serde(skip)]
    pub fingerprint: Option<String>,
    /// This says whether a script or a person prompts its conversation, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_scripted: Option<bool>,
    #[serde(skip)]
    pub leads: Leads,
}

texts!(Capture {
    text: [trace, runs],
    names: [session, cwd],
    own: [at, timing, identity, identifies, fingerprint, is_scripted, leads]
});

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

/// Replaces each long text of a command's output by what `cut` makes of it.
fn cut_long(value: &mut Value, cut: &impl Fn(&str) -> Option<String>) {
    match value {
        Value::String(text) if text.len() > TOOL_BYTES => {
            if let Some(short) = cut(text) {
                *text = short;
            }
        }
        Value::Object(fields) => fields.values_mut().for_each(|field| cut_long(field, cut)),
        _ => {}
    }
}

/// The repository that a command ran in, if it ran in one here. `usual` is the folder of its session.
pub fn checkout_of(run: &Execution, usual: &Path) -> Option<Project> {
    run.host.is_none().then(|| checkout_at(&run.line(), &run.cwd, usual))?
}

/// Gives the same for a line that starts in `cwd` on this machine.
pub fn checkout_at(line: &Line, cwd: &Path, usual: &Path) -> Option<Project> {
    let folder = if line.changes_folder() { line.folder(cwd) } else { cwd.into() };
    (folder.is_absolute() && folder != usual && folder.exists())
        .then(|| Project::of(&folder))
        .filter(Project::is_git)
}

impl Capture {
    pub fn new(session: String, cwd: PathBuf, at: i64, identity: String, trace: Trace) -> Self {
        let (timing, identifies, runs, fingerprint, is_scripted, leads) = Default::default();
        Self { session, cwd, at, timing, identity, identifies, trace, runs, fingerprint, is_scripted, leads }
    }

    /// Settles which occurrence of its words it is: the one after `earlier` others.
    pub fn count(&mut self, earlier: usize) {
        (self.identity, self.identifies) = (repeated(&self.identity, earlier), Identity::Event);
    }

    /// Judges its command, unless that has been done.
    pub fn judge(&mut self, home: &Home) {
        match self.trace.run.as_ref().map(|run| &run.reading) {
            Some(None) => self.runs = self.trace.judge(home),
            // An earlier release has queued it.
            Some(Some(_)) if self.runs.is_empty() => self.runs = self.trace.inferred_runs(),
            _ => {}
        }
    }

    /// Judges a command while its long output is whole, and cuts that so that its cause stays. A hook is spared reading
    /// a short one, which will be there for it later.
    fn keep_cause(&mut self, home: &Home) {
        let whole = self.trace.output();
        let Some(run) =
            self.trace.run.as_mut().filter(|run| whole.len() > TOOL_BYTES || !run.observed.is_empty())
        else {
            return;
        };
        let sample = Sample::of_text(&whole);
        let output = Output::read(&sample);
        if run.reading.is_none() {
            let Judgement { reading, runs } = run.judge(home, &run.ending(), &output);
            (run.reading, self.runs) = (Some(reading), runs);
        }
        let is_failure = match self.identifies {
            Identity::Start => run.exit != Some(0),
            _ => run.reading.as_ref().is_some_and(|reading| reading.outcome == Verdict::Failed),
        };

        cut_long(&mut self.trace.tool_output, &|text| {
            let all = 1..text.lines().count() as u64 + 1;
            let cause = |output: &Output| output.excerpt(all, TOOL_BYTES - 200, is_failure);
            if text == whole { cause(&output) } else { cause(&Output::read(&Sample::of_text(text))) }
        });
    }

    /// Redacts before it cuts, so that no cut leaves half a secret that no rule knows.
    pub fn tidy(&mut self, caller: &Caller) {
        if let Some(run) = self.trace.run.as_mut().filter(|run| run.reading.is_none() && run.host.is_none()) {
            let line = task_files::explained(run.line().into_owned(), &run.cwd, &caller.config.checks);
            run.parsed = KeptLine::new(&run.command, line);
        }
        self.trace.redact(&caller.redactor);
        self.runs.iter_mut().for_each(|run| run.redact(&caller.redactor));
        if let Some(checkout) = self.trace.run.as_ref().and_then(|run| checkout_of(run, &self.cwd)) {
            self.cwd = checkout.root;
        }
        self.keep_cause(&caller.home);

        let trace = &mut self.trace;
        let messages = [&mut trace.user_prompt, &mut trace.final_response].into_iter().flatten();
        for text in messages.chain(trace.run.as_mut().map(|run| &mut run.command)) {
            *text = excerpt::ends(&without_delivered(text), MESSAGE_BYTES).into();
        }
        trace.cut_off = trace.cut_off.as_ref().map(|reason| excerpt::line(reason, REASON_BYTES));
        trace.planning.iter_mut().for_each(|planning| planning.bound(MESSAGE_BYTES));
        bound(&mut trace.tool_input, MAX_DEPTH);
        bound(&mut trace.tool_output, MAX_DEPTH);
    }
}
