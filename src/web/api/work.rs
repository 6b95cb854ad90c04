//! Routes for tasks, handoffs and the briefing.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use serde::{Deserialize, Serialize};

use super::read;
use crate::store::Record;
use crate::tools::{Briefings, Span, Thread, Toolbox};
use crate::web::App;
use crate::work::Handoff;

/// How many of each.
#[derive(Deserialize)]
struct WorkArgs {
    tasks: Option<usize>,
    handoffs: Option<usize>,
}

#[derive(Serialize)]
struct Board {
    tasks: Vec<Thread>,
    task_count: usize,
    handoffs: Vec<Record<Handoff>>,
    handoff_count: usize,
    #[serde(flatten)]
    briefings: Briefings,
}

pub fn routes() -> Router<Arc<App>> {
    Router::new().route("/api/work", read(work))
}

fn work(tools: &Toolbox, args: WorkArgs) -> Result<Board> {
    tools.catch_up();
    let first = |count: Option<usize>| Span { offset: 0, limit: count.unwrap_or(20) };
    let (tasks, handoffs) = (tools.threads(first(args.tasks))?, tools.handoffs(first(args.handoffs))?);
    Ok(Board {
        tasks: tasks.items,
        task_count: tasks.total,
        handoffs: handoffs.items,
        handoff_count: handoffs.total,
        briefings: tools.briefings()?,
    })
}
