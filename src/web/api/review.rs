//! Routes for the review of a conversation. None takes the name of a tree, so they serve only this project's.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use serde::Deserialize;

use super::{One, read};
use crate::store::Id;
use crate::tools::Toolbox;
use crate::web::App;
use crate::work::diff::Hunks;
use crate::work::review::{Changes, Review};

#[derive(Deserialize)]
struct TurnArgs {
    id: String,
    turn: Id,
}

#[derive(Deserialize)]
struct LinesArgs {
    id: String,
    turn: Option<Id>,
    aside: Option<String>,
    key: String,
    context: usize,
}

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/api/review", read(review))
        .route("/api/review/turn", read(turn))
        .route("/api/review/lines", read(lines))
}

fn review(tools: &Toolbox, One { id }: One) -> Result<Review> {
    tools.catch_up();
    tools.work().review(&id)
}

fn turn(tools: &Toolbox, args: TurnArgs) -> Result<Changes> {
    tools.work().turn_changes(&args.id, args.turn)
}

fn lines(tools: &Toolbox, args: LinesArgs) -> Result<Hunks> {
    tools.work().changed_lines(&args.id, args.turn, args.aside.as_deref(), &args.key, args.context)
}
