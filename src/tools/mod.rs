//! The native operations, with typed arguments and results. MCP and the CLI both call these.
//!
//! A result's `Display` is the text that an agent reads; its `Serialize` is the CLI's `--json`.

mod edition;
mod emphasis;
mod frames;
mod imitation;
mod list;
mod memory;
mod news;
mod picture;
mod read;
mod report;
mod screen_text;
mod shells;
mod status_line;
mod task;
mod terminal;
mod terminal_args;
mod tracing;
mod visits;
mod work;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use edition::Defaults;
pub use edition::Edition;
pub use list::{ListArgs, Listed, Listing};
pub use memory::{FeedbackArgs, RecallArgs, RememberArgs};
pub use picture::{ImageFormat, Shot, Subject, draw};
pub use read::{ReadArgs, View};
pub use report::{Report, State};
use shells::Shells;
pub use task::{Action, TaskArgs, TaskResult};
pub use terminal_args::{Display, ResizeArgs, RunArgs, SendArgs, SessionArgs, StartArgs, WaitArgs};
pub use tracing::Tracing;
use visits::Visits;
pub use work::{CheckpointArgs, HandoffArgs, ResumeArgs};

use crate::agents::hook;
use crate::caller::Caller;
use crate::counts::Told;
use crate::memory::{Embedder, Memory};
use crate::session::Sessions;
use crate::work::Work;

/// How long a call spends on what hooks and terminals have left to be stored.
const CATCH_UP: Duration = Duration::from_secs(2);

pub struct Toolbox {
    pub caller: Arc<Caller>,
    pub sessions: Sessions,
    pub memory: Memory,
    /// Whether finished commands become traces, and whether a step's check may be run.
    pub keeps_evidence: bool,
    pub runs_programs: bool,
    /// A person has no client that abandons a long call, and no other agent at their side.
    serves_person: bool,
    defaults: Defaults,
    shells: Shells,
    visits: Visits,
}

impl Toolbox {
    pub fn for_person(caller: Caller) -> Self {
        let caller = Arc::new(caller);
        Self::new(Sessions::for_command(caller.clone()), caller, true)
    }

    pub fn for_server(caller: Caller, root: Option<PathBuf>, edition: Edition) -> Self {
        let caller = Arc::new(caller);
        let sessions = Sessions::for_server(caller.clone(), root);
        Self { defaults: edition.defaults(), ..Self::new(sessions, caller, false) }
    }

    fn new(sessions: Sessions, caller: Arc<Caller>, serves_person: bool) -> Self {
        // A server goes on with history after a call, and a command cannot.
        let history_slice = Duration::from_millis(if serves_person { 200 } else { 0 });
        let embedder = Some(Embedder::new(crate::work::passages_of, history_slice));
        let memory = Memory { embedder, ..Memory::new(caller.clone(), crate::memory::PATIENCE) };
        Self {
            caller,
            sessions,
            memory,
            keeps_evidence: true,
            runs_programs: true,
            serves_person,
            defaults: Edition::default().defaults(),
            shells: Shells::new(),
            visits: Visits::default(),
        }
    }

    pub fn work(&self) -> Work<'_> {
        Work { memory: &self.memory, sessions: &self.sessions }
    }

    /// The same caller in another directory, which may be another project. It claims no session.
    pub fn moved_to(&self, cwd: PathBuf) -> Self {
        Self::for_person(self.caller.moved_to(cwd))
    }

    /// The same client with shells of its own, which start in `cwd`.
    pub fn another(&self, cwd: PathBuf) -> Self {
        let caller = Arc::new(self.caller.moved_to(cwd));
        let Self { keeps_evidence, runs_programs, defaults, .. } = *self;
        let fresh = Self::new(self.sessions.moved_to(caller.clone()), caller, self.serves_person);
        Self { keeps_evidence, runs_programs, defaults, ..fresh }
    }

    /// For a process that exits without dropping it, and would leave the write-ahead log behind.
    pub fn close(&self) {
        self.memory.close();
    }

    /// Counts what an agent is told.
    fn note_told(&self, told: Told) {
        if !self.serves_person {
            told.note(&self.caller.home);
        }
    }

    /// Fronts call this before anything that reads memory.
    pub fn catch_up(&self) {
        hook::read_open_turns(&self.memory);
        self.work().catch_up(CATCH_UP);
    }
}

/// Some models fill the options that they do not use with 0.
fn given<T: Default + PartialEq>(option: Option<T>) -> Option<T> {
    option.filter(|value| *value != T::default())
}
