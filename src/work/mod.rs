//! Where terminals meet memory: commands as evidence, tasks, checkpoints, and the briefing that hands work on.

mod briefing;
mod checkpoint;
mod drift;
mod evidence;
mod forget;
mod handoff;
mod restore;
mod task_edit;
mod task_view;
mod write_up;

mod task;
mod verify;

pub use briefing::Briefing;
pub use checkpoint::{Checkpoint, CheckpointDraft, Patch, PatchKind};
pub use drift::Drift;
pub use evidence::Recorded;
pub use handoff::Handoff;
pub use task::{NoteKind, Step, StepStatus, Task, TaskNote, TaskStatus};
pub use task_edit::{Edit, Stale};
pub use task_view::TaskView;
pub use write_up::SessionExtras;

use crate::memory::Memory;
use crate::session::Sessions;

#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub memory: &'a Memory,
    pub sessions: &'a Sessions,
}
