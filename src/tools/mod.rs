//! The native operations, with typed arguments and results. A front that needs no more than one call of a service
//! makes it directly, on [`Toolbox::sessions`], [`Toolbox::memory`] or [`Toolbox::work`].
//!
//! Each subject has a module, which adds its methods to [`Toolbox`]: `terminal`, `recordings`, `memory`, `places`,
//! `work` and `import`. `report` words the results of the first two, and `status_line` starts every result.
//!
//! A result's `Display` is the text that an agent reads; its `Serialize` is the CLI's `--json`.

mod import;
mod memory;
mod places;
mod recordings;
mod report;
mod status_line;
mod terminal;
mod work;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use import::Import;
pub use memory::{Detail, FeedbackArgs, Page, RecallArgs, RememberArgs, Seen, Span};
pub use places::{Place, Site};
pub use recordings::{FrameDump, ImageFormat, ReadArgs, Shot, Subject, draw};
pub use report::{Report, State};
use terminal::{BUDGET_HELP, Shells, Visits};
pub use terminal::{
    ListArgs, Listed, Listing, ResizeArgs, RunArgs, SendArgs, SessionArgs, StartArgs, TIMEOUT_HELP, WaitArgs,
    Watched,
};
pub use work::{Action, CheckpointArgs, HandoffArgs, ResumeArgs, TaskArgs, TaskResult};

use crate::agents::hook;
use crate::caller::Caller;
use crate::memory::model::Help;
use crate::memory::{Embedder, Memory};
use crate::session::Sessions;
use crate::work::Work;

/// How long a call spends on what hooks and terminals have left to be stored.
const CATCH_UP: Duration = Duration::from_secs(2);
/// The same while an import is running, which leaves more than any call could do, and then does it itself.
const CATCH_UP_BESIDE_IMPORT: Duration = Duration::from_millis(50);

/// The halves of termkeep that a server offers.
#[derive(Clone, Copy)]
pub struct Halves {
    /// Finished commands become traces.
    pub memory: bool,
    /// A step's check may be run.
    pub terminal: bool,
}

pub struct Toolbox {
    pub caller: Arc<Caller>,
    pub sessions: Sessions,
    pub memory: Memory,
    halves: Halves,
    /// A person has no client that abandons a long call, and no other agent at their side.
    serves_person: bool,
    shells: Shells,
    visits: Visits,
}

impl Toolbox {
    pub fn for_person(caller: Caller) -> Self {
        let caller = Arc::new(caller);
        Self::new(Sessions::for_command(caller.clone()), caller, true)
    }

    pub fn for_server(caller: Caller, root: Option<PathBuf>, halves: Halves) -> Self {
        let caller = Arc::new(caller);
        let mut sessions = Sessions::for_server(caller.clone(), root);
        sessions.is_unremembered = !halves.memory;
        Self { halves, ..Self::new(sessions, caller, false) }
    }

    /// Its sessions end with it, and their commands never become memory.
    pub fn for_tapes(&self) -> Self {
        let caller = self.caller.moved_to(self.caller.cwd.clone());
        Self::for_server(caller, None, Halves { memory: false, terminal: true })
    }

    fn new(sessions: Sessions, caller: Arc<Caller>, serves_person: bool) -> Self {
        // A server goes on with history after a call, and a command cannot.
        let history_slice = Duration::from_millis(if serves_person { 200 } else { 0 });
        let embedder = Embedder::new(crate::work::passages_of, history_slice);
        let memory = Memory::new(caller.clone(), crate::memory::BUSY_TIMEOUT).with_embedder(embedder);
        Self {
            caller,
            sessions,
            memory,
            halves: Halves { memory: true, terminal: true },
            serves_person,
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
        let fresh = Self::new(self.sessions.moved_to(caller.clone()), caller, self.serves_person);
        Self { halves: self.halves, ..fresh }
    }

    /// Notes what the caller is told. An agent may call from the command line too, but not from the page.
    fn note_help(&self, help: Help) {
        if self.caller.agent() != Caller::WEB {
            self.work().note_help(self.caller.agent(), &self.caller.project, help, None);
        }
    }

    /// Fronts call this before anything that reads memory.
    pub fn catch_up(&self) {
        hook::read_open_turns(&self.memory);
        self.work().catch_up(if self.is_import_running() { CATCH_UP_BESIDE_IMPORT } else { CATCH_UP });
    }
}

/// Some models fill the options that they do not use with 0.
fn given<T: Default + PartialEq>(option: Option<T>) -> Option<T> {
    option.filter(|value| *value != T::default())
}
