//! Routes for discarded work: its list, dismissing it, the preview of an undo, and that undo.

use std::sync::Arc;

use axum::Router;
use serde::Deserialize;

use super::{Nothing, One, list, read, write};
use crate::web::App;
use crate::work::undo::Chosen;

#[derive(Deserialize)]
struct OneFile {
    id: String,
    /// The file is that of a row in the preview, and the key is that of one of its diffs.
    file: String,
    key: String,
    context: usize,
}

#[derive(Deserialize)]
struct Choice {
    id: String,
    files: Vec<Chosen>,
}

pub fn routes() -> Router<Arc<App>> {
    let all = list(|tools, _: Nothing, span| Ok(span.of(tools.work().discards(&tools.caller.checkout())?)));
    let preview = read(|tools, One { id }| tools.work().preview(&tools.caller.checkout(), &id));
    let undo =
        write(|tools, Choice { id, files }| tools.work().undo_chosen(&tools.caller.checkout(), &id, &files));
    let hunks = read(|tools, OneFile { id, file, key, context }| {
        tools.work().preview_hunks(&id, &file, &key, context)
    });
    Router::new()
        .route("/api/discards", all)
        .route(
            "/api/discards/missed",
            read(|tools, _: Nothing| tools.work().missed(&tools.caller.checkout())),
        )
        .route("/api/discards/dismiss", write(|tools, One { id }| tools.work().dismiss_discard(&id)))
        .route("/api/undo", preview.merge(undo))
        .route("/api/undo/hunks", hunks)
}
