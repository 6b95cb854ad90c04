//! Routes for searching, changing, forgetting and purging memory.

use std::sync::Arc;

use anyhow::Result;
use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

use super::{Failure, One, blocking, list, read, write};
use crate::redact::Phrase;
use crate::tools::{Detail, Seen, Toolbox};
use crate::upkeep::{self, Places, Target};
use crate::web::App;

/// The page shows this many of the records that remain, and names the rest.
const SHOWN: usize = 20;

#[derive(Serialize)]
struct Remains {
    #[serde(flatten)]
    remains: upkeep::Remains,
    /// This names every place that holds the forgotten text.
    places: Vec<String>,
    /// These are the first of the `remaining` records, in full.
    records: Vec<Detail>,
}

#[derive(Serialize)]
struct Purged {
    #[serde(flatten)]
    places: Places,
    /// These are the sentences that the command line prints.
    lines: Vec<String>,
}

#[derive(Deserialize)]
struct PurgeArgs {
    text: String,
    /// Without it, it only looks.
    #[serde(default)]
    masks: bool,
}

pub fn routes() -> Router<Arc<App>> {
    let browse = list(|tools, args, span| {
        tools.catch_up();
        tools.browse(args, span)
    });
    Router::new()
        .route("/api/memories", browse)
        .route("/api/locate", read(|tools, One { id }| tools.locate(&id)))
        .route(
            "/api/record",
            read(|tools, One { id }| tools.detail(&id)).merge(write(Toolbox::change_memory)),
        )
        .route("/api/forget", write(forget))
        .route("/api/purge", post(purge))
}

fn forget(tools: &Toolbox, seen: Seen) -> Result<Remains> {
    let remains = upkeep::forget(tools.work(), &seen.id, |now| seen.ensure_is(now))?;
    let ids = remains.forgotten.remaining.iter().take(SHOWN);
    let records = ids.filter_map(|id| tools.detail(&id.to_string()).ok()).collect();
    Ok(Remains { places: remains.copies.all(), remains, records })
}

async fn purge(State(app): State<Arc<App>>, Json(args): Json<PurgeArgs>) -> Result<Json<Purged>, Failure> {
    let (target, masks) = (Target::Phrases(vec![Phrase::new(&args.text)?]), args.masks);
    let places = blocking(move || app.alone(|tools| upkeep::purge(tools.work(), &target, masks))).await?;
    Ok(Json(Purged { lines: places.described(masks), places }))
}
