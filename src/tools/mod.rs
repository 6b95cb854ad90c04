//! The native operations, with typed arguments and results. MCP and the CLI both call these.
//!
//! A result's `Display` is the text that an agent reads; its `Serialize` is the CLI's `--json`.

mod frames;
mod list;
mod memory;
mod picture;
mod read;
mod report;
mod screen_text;
mod status_line;
mod task;
mod terminal;
mod tracing;
mod work;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use list::{ListArgs, Listed, Listing};
pub use memory::{FeedbackArgs, RecallArgs, RememberArgs};
use parking_lot::Mutex;
pub use picture::{ImageFormat, Shot, Subject, draw};
pub use read::{ReadArgs, View};
pub use report::{Report, State};
pub use task::{Action, TaskArgs, TaskResult};
pub use terminal::{ResizeArgs, RunArgs, SendArgs, SessionArgs, StartArgs, WaitArgs};
pub use tracing::Tracing;
pub use work::{CheckpointArgs, HandoffArgs, ResumeArgs};

use crate::caller::Caller;
use crate::digest;
use crate::memory::Memory;
use crate::recording::SessionId;
use crate::session::{Reason, Sessions};
use crate::terminal::Screen;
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
    /// The name of this client's own shell.
    shell: String,
    /// How the last call on each session ended, if it was a wait.
    waited: Mutex<HashMap<SessionId, (Option<Reason>, Screen)>>,
}

impl Toolbox {
    pub fn for_person(caller: Caller) -> Self {
        let caller = Arc::new(caller);
        Self::new(Sessions::for_command(caller.clone()), caller, true)
    }

    pub fn for_server(caller: Caller, root: Option<PathBuf>) -> Self {
        let caller = Arc::new(caller);
        Self::new(Sessions::for_server(caller.clone(), root), caller, false)
    }

    fn new(sessions: Sessions, caller: Arc<Caller>, serves_person: bool) -> Self {
        let memory = Memory::new(caller.clone(), crate::memory::PATIENCE);
        let shell = format!("shell-{}", digest::random(6));
        Self {
            caller,
            sessions,
            memory,
            keeps_evidence: true,
            runs_programs: true,
            serves_person,
            shell,
            waited: Mutex::default(),
        }
    }

    pub fn work(&self) -> Work<'_> {
        Work { memory: &self.memory, sessions: &self.sessions }
    }

    /// The same caller in another directory, which may be another project. It claims no session.
    pub fn moved_to(&self, cwd: PathBuf) -> Self {
        Self::for_person(self.caller.moved_to(cwd))
    }

    /// Fronts call this before anything that reads memory.
    pub fn catch_up(&self) {
        self.work().catch_up(CATCH_UP);
    }
}

/// Some models fill the options that they do not use with 0.
fn given<T: Default + PartialEq>(option: Option<T>) -> Option<T> {
    option.filter(|value| *value != T::default())
}
