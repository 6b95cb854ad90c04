//! Notes the working tree whenever an agent starts or stops, so that a review can tell its edits from those of others.

use std::time::Duration;

use super::Moment;
use crate::agents::event::Origin;
use crate::caller::Caller;
use crate::clock;
use crate::faults::OrLog;
use crate::memory::{Capture, Memory};
use crate::project::Project;
use crate::tree::{History, ObjectId};
use crate::work::review::{Bound, Edge};
use crate::work::runs::Present;

/// A snapshot that is taken only for a bound has this time, since a client hurries the hook at its own end.
const TIME: Duration = Duration::from_millis(600);

fn note(caller: &Caller, origin: &Origin, bound: Bound) {
    bound.note(caller, &origin.session).or_log("noting the tree of a turn");
}

fn is_at_work(caller: &Caller, origin: &Origin) -> bool {
    Bound::all_of(caller, &origin.session).last().is_some_and(|last| last.edge == Edge::Start)
}

pub fn start(caller: &Caller, origin: &Origin, prompt: Option<&Capture>, tree: Option<ObjectId>) {
    let at = prompt.map_or_else(clock::now_ms, |prompt| prompt.at);
    note(caller, origin, Bound::new(Edge::Start, at, &caller.checkout(), tree));
}

/// Notes that the end of a background job has woken the agent.
pub fn resume(caller: &Caller, origin: &Origin) {
    if !is_at_work(caller, origin) {
        let taken = History::of(&caller.home, &caller.checkout()).within(TIME).snapshot();
        start(caller, origin, None, taken.ok().map(|taken| taken.tree));
    }
}

pub fn end(caller: &Caller, origin: &Origin, edge: Edge, checkout: &Project, present: &Present) {
    let tree = present.snapshot().ok().map(|snapshot| snapshot.tree.clone());
    note(caller, origin, Bound::new(edge, clock::now_ms(), checkout, tree));
}

/// Ends a turn that has failed, or that is still open as its conversation ends.
pub fn cut_short(memory: &Memory, origin: &Origin, moment: Moment) {
    if origin.subagent.is_none() && is_at_work(&memory.caller, origin) {
        let checkout = Project::of(&origin.cwd);
        let edge = if moment == Moment::End { Edge::Exit } else { Edge::End };
        end(&memory.caller, origin, edge, &checkout, &Present::of(memory, &checkout, TIME));
    }
}
