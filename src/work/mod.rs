//! Where terminals meet memory: commands as evidence, tasks, checkpoints, and the briefing that hands work on.

mod briefing;
mod checkpoint;
mod drift;
mod evidence;
mod handoff;
mod history;
mod task;
mod verify;

pub use briefing::Briefing;
pub use checkpoint::{Checkpoint, CheckpointDraft, Patch};
pub use drift::Drift;
pub use evidence::{Recorded, runs_termkeep};
pub use handoff::{Handoff, SessionExtras};
pub use task::{Edit, NoteKind, Stale, Step, StepStatus, Task, TaskStatus, TaskView};

use crate::memory::Memory;
use crate::session::Sessions;

#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub memory: &'a Memory,
    pub sessions: &'a Sessions,
}
