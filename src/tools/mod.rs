//! The native operations, with typed arguments and results. MCP, the CLI and the web page all call these.
//!
//! A result's `Display` is the text that an agent reads; its `Serialize` is the CLI's `--json`.

mod picture;
mod read;
mod report;
mod status_line;
mod terminal;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub use picture::{ImageFormat, Shot, Subject, draw};
pub use read::{ListArgs, Listing, ReadArgs, View};
pub use report::Report;
pub use terminal::{ResizeArgs, RunArgs, SendArgs, SessionArgs, StartArgs, WaitArgs};

use crate::caller::Caller;
use crate::recording::SessionId;
use crate::session::{Reason, Sessions};
use crate::terminal::Screen;
use crate::{digest, limits};

pub struct Toolbox {
    pub caller: Arc<Caller>,
    pub sessions: Sessions,
    /// The name of this client's own shell.
    shell: String,
    longest_wait_ms: u64,
    /// How the last call on each session ended, if it was a wait.
    waited: Mutex<HashMap<SessionId, (Option<Reason>, Screen)>>,
}

impl Toolbox {
    pub fn for_cli(caller: Caller) -> Self {
        let caller = Arc::new(caller);
        Self::new(Sessions::new(caller.clone()), caller, u32::MAX.into())
    }

    pub fn for_server(caller: Caller, root: Option<PathBuf>) -> Self {
        let caller = Arc::new(caller);
        Self::new(Sessions::claiming(caller.clone(), root), caller, limits::NATIVE_WAIT.as_millis() as u64)
    }

    fn new(sessions: Sessions, caller: Arc<Caller>, longest_wait_ms: u64) -> Self {
        Self {
            caller,
            sessions,
            shell: format!("shell-{}", digest::random(6)),
            longest_wait_ms,
            waited: Mutex::default(),
        }
    }
}

/// Some models fill the options that they do not use with 0.
fn given<T: Default + PartialEq>(option: Option<T>) -> Option<T> {
    option.filter(|value| *value != T::default())
}
