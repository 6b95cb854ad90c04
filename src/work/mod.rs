//! Where terminals meet memory: commands as evidence, tasks, checkpoints, and the briefing that hands work on.

mod account;
mod activity;
pub mod baseline;
mod briefing;
mod carry;
mod checkpoint;
pub mod diff;
mod drift;
pub mod endings;
mod evidence;
mod forget;
mod handoff;
mod helped;
mod journal;
mod notes;
mod patch;
mod purged_files;
pub mod receipt;
mod restore;
mod restore_patches;
pub mod review;
pub mod runs;
mod saved_files;
mod servers;
mod task_edit;
mod task_view;
pub mod undo;
mod write_up;

mod task;
mod verify;

pub use account::Account;
pub use activity::{Activity, ActivityFilter, Failing, Showing, is_terminal};
pub use briefing::{Briefing, Focus, Recipient};
pub use checkpoint::{Checkpoint, CheckpointDraft, Patch, PatchKind, Purpose};
pub use drift::Drift;
pub use evidence::{Recorded, identity as identity_of};
pub use forget::Forgotten;
pub use handoff::Handoff;
pub use helped::{HelpEntry, Helped, Marked};
pub use notes::passages_of;
pub use purged_files::{CheckpointEraser, Purged};
pub use servers::{Occasion, is_calm};
pub use task::{NoteKind, Step, StepStatus, Task, TaskNote, TaskStatus};
pub use task_edit::{Edit, Stale};
use task_view::Standing;
pub use task_view::TaskView;
pub use verify::VERIFY_SESSION;
pub use write_up::SessionExtras;

use crate::memory::Memory;
use crate::session::{Session, Sessions, Status};

#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub memory: &'a Memory,
    pub sessions: &'a Sessions,
}

impl Work<'_> {
    /// The project's sessions whose programs have not ended.
    fn terminals(&self) -> Vec<(Session, Status)> {
        let is_baseline = |session: &Session| {
            session.meta().is_unremembered && session.name().starts_with(baseline::BASELINE_SESSION)
        };
        let ours = self
            .sessions
            .live()
            .into_iter()
            .filter(|session| self.sessions.is_ours(session) && !is_baseline(session));
        let with_status =
            ours.filter_map(|session| session.status_for_listing().ok().map(|status| (session, status)));
        with_status.filter(|(_, status)| status.exit.is_none()).collect()
    }
}
