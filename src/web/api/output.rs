//! Routes for the kept output of one command.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;

use super::{Find, One, Stretch, read};
use crate::export::Block;
use crate::tools::Toolbox;
use crate::web::App;

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/api/output", read(|tools, One { id }| tools.printed(&id)))
        .route("/api/output/lines", read(lines))
        .route("/api/output/find", read(|tools, Find { id, text }| tools.printed_lines(&id)?.find(&text)))
}

fn lines(tools: &Toolbox, stretch: Stretch) -> Result<Vec<Block>> {
    Ok(tools.printed_lines(&stretch.id)?.blocks(stretch.lines()?))
}
