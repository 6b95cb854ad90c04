//! The snapshots that hooks take: at each prompt, and around each command that can discard work.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::state::{self, HookState};
use crate::caller::Caller;
use crate::faults::OrLog;
use crate::project::Project;
use crate::tree::{History, ObjectId};

/// A prompt waits this long for its snapshot at most.
const PROMPT_TIME: Duration = Duration::from_millis(1200);

/// Takes the snapshot of a prompt.
pub fn at_prompt(caller: &Caller, state: &HookState) {
    let checkout = caller.checkout();
    let tree = History::of(&caller.home, &checkout).within(PROMPT_TIME).snapshot().map(|taken| taken.tree);
    let note = serde_json::to_vec(&tree.ok().map(|tree| (&checkout.root, tree))).unwrap_or_default();
    state::write(&state.prompt_tree(), &note).or_log("noting a prompt's tree");
}

/// Gives the working tree as it was at the prompt of the conversation's turn, if that could be known in time.
pub fn tree_at_prompt(state: &HookState, checkout: &Project) -> Option<ObjectId> {
    let (root, tree): (PathBuf, _) = serde_json::from_slice(&fs::read(state.prompt_tree()).ok()?).ok()?;
    (root == checkout.root).then_some(tree)
}
