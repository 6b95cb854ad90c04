//! Routes for tasks, handoffs and the briefing.

use std::sync::Arc;

use axum::Router;

use super::{Nothing, One, list, read};
use crate::web::App;
use crate::work::Handoff;

pub fn routes() -> Router<Arc<App>> {
    let briefings = read(|tools, _: Nothing| {
        tools.catch_up();
        tools.briefings()
    });
    Router::new()
        .route("/api/tasks", list(|tools, _: Nothing, span| tools.threads(span)))
        .route("/api/task", read(|tools, One { id }| tools.one_thread(id.parse()?)))
        .route("/api/handoffs", list(|tools, _: Nothing, span| tools.handoffs(span)))
        .route("/api/handoff", read(|tools, One { id }| tools.memory.require::<Handoff>(id.parse()?)))
        .route("/api/briefings", briefings)
}
