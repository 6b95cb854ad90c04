//! The end of a turn: a line of the receipt and of discarded work for the person, or the evidence for an agent whose reply is false.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::state::HookState;
use super::{bounds, context, undo};
use crate::agents::event::Origin;
use crate::clock;
use crate::faults::OrLog;
use crate::memory::model::Help;
use crate::project::{Project, changed_at};
use crate::tree::ObjectId;
use crate::work::Work;
use crate::work::receipt::may_claim;
use crate::work::review::Edge;
use crate::work::runs::Present;

/// The working tree has to be known within this time, so that the hook still ends in its own.
const TREE_TIME: Duration = Duration::from_millis(1200);
/// A reply that may claim a pass waits this long for the commands before it to be stored.
const QUEUE_TIME: Duration = Duration::from_millis(500);
/// What checks have written themselves is known for a turn of this length.
const TURN_MS: i64 = 86_400_000;
const INTRODUCTION: &str = "From termkeep, which has recorded the checks of this working tree.";
const REQUEST: &str = "Mend the failure and run the check again, or say in your reply that it fails.";

pub struct Stop {
    pub reply: Option<String>,
    /// The client's `stop_hook_active`, if it has one, which says that a hook has sent the agent back in this turn.
    pub was_sent_back: Option<bool>,
}

/// Gives the hook's answer, if there is something to say.
pub fn answer(work: Work, state: &HookState, origin: &Origin, stop: Stop) -> Result<Option<Value>> {
    if origin.subagent.is_some() {
        return Ok(None);
    }
    let checkout = Project::of(&origin.cwd);
    let present = Present::of(work.memory, &checkout, TREE_TIME);
    bounds::end(&work.memory.caller, origin, Edge::End, &checkout, &present);
    if !origin.agent.client().answers_stop {
        return Ok(None);
    }
    let at_prompt = undo::tree_at_prompt(state, &checkout);

    let may_send_back = work.memory.caller.config.hooks.send_back && stop.was_sent_back != Some(true);
    if let Some(reply) = stop.reply.filter(|reply| may_send_back && may_claim(reply))
        && work.take_in(Instant::now() + QUEUE_TIME).is_ok()
        && let Some(help) = work.rebuttal(&checkout, &present, &reply)?
        && let Ok(snapshot) = present.snapshot()
        && state.is_first_to_tell(&format!("claim on {}", snapshot.tree))
        // Without the client's own flag, a turn is known by the tree that it began with.
        && (stop.was_sent_back.is_some() || state.is_first_to_tell(&format!("claim since {at_prompt:?}")))
    {
        let (claim, evidence) = (help.claim.as_deref().unwrap_or_default(), &help.text);
        let reason =
            context::tagged(INTRODUCTION, &format!("Your reply says: {claim}\nBut {evidence}.\n{REQUEST}"));
        let help = Help { session: Some(origin.session.clone()), ..help };
        work.note_help(&origin.agent.to_string(), &checkout, help, None);
        return Ok(Some(json!({ "decision": "block", "reason": reason })));
    }

    let Some(tree) = at_prompt else { return Ok(None) };
    let line = if has_changed(work, &checkout, &present, &tree)? {
        Some(work.receipt_of(&checkout.hurried(), &present)?.line())
    } else {
        None
    };
    let now = present.snapshot().ok().map(|now| &now.tree);
    let missed = work.missed_since(&checkout, changed_at(&state.prompt_tree()), now);
    let missed = missed.or_log("looking for discarded work").unwrap_or_default().join("; ");
    let line = match line {
        _ if missed.is_empty() => line,
        Some(line) => Some(format!("{line}; {missed}")),
        None => Some(format!("termkeep: {missed}")),
    };
    Ok(line.map(|line| json!({ "systemMessage": line })))
}

fn has_changed(work: Work, checkout: &Project, present: &Present, tree: &ObjectId) -> Result<bool> {
    if !present.snapshot().is_ok_and(|now| now.tree != *tree) {
        return Ok(false);
    }
    let project = work.memory.project_of(checkout)?;
    let since = work.memory.store.read(|db| db.seq_at(project, clock::now_ms() - TURN_MS))?;
    Ok(!present.changes_since(tree, project, since).is_ok_and(|changes| changes.is_empty()))
}
