//! What the page asks for, as JSON. Each route is a call to the toolbox of the place that its address names.

mod activity;
mod discarded;
mod helped;
mod memory;
mod output;
mod recordings;
mod review;
mod work;

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::App;
use crate::tools::{Page, Place, Span, Toolbox};

pub struct Failure(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (StatusCode::BAD_REQUEST, Json(json!({ "error": format!("{:#}", self.0) }))).into_response()
    }
}

#[derive(Deserialize)]
struct Nothing {}

#[derive(Deserialize)]
struct One {
    id: String,
}

/// A stretch is some lines of a log.
#[derive(Deserialize)]
struct Stretch {
    id: String,
    from: u64,
    to: u64,
}

impl Stretch {
    /// One request may ask for this many lines.
    const MAX_LINES: u64 = 5000;

    fn lines(&self) -> Result<Range<u64>> {
        ensure!(
            self.to.saturating_sub(self.from) <= Self::MAX_LINES,
            "ask for at most {} lines at a time",
            Self::MAX_LINES
        );
        Ok(self.from..self.to.max(self.from))
    }
}

#[derive(Deserialize)]
struct Find {
    id: String,
    text: String,
}

async fn blocking<R: Send + 'static>(
    work: impl FnOnce() -> Result<R> + Send + 'static,
) -> Result<R, Failure> {
    Ok(tokio::task::spawn_blocking(work).await??)
}

fn read<A: DeserializeOwned + Send + 'static, R: Serialize + Send + 'static>(
    work: fn(&Toolbox, A) -> Result<R>,
) -> MethodRouter<Arc<App>> {
    get(move |State(app): State<Arc<App>>, Query(place): Query<Place>, Query(args)| async move {
        blocking(move || app.at(&place, |tools| work(tools, args))).await.map(Json)
    })
}

/// A part of a list, with the length of the whole in a header.
fn list<A: DeserializeOwned + Send + 'static, R: Serialize + Send + 'static>(
    work: fn(&Toolbox, A, Span) -> Result<Page<R>>,
) -> MethodRouter<Arc<App>> {
    get(move |State(app): State<Arc<App>>, Query(place): Query<Place>, Query(args), Query(span)| async move {
        let page = blocking(move || app.at(&place, |tools| work(tools, args, span))).await;
        page.map(|page| ([("x-total-count", page.total)], Json(page.items)))
    })
}

fn write<A: DeserializeOwned + Send + 'static, R: Serialize + Send + 'static>(
    work: fn(&Toolbox, A) -> Result<R>,
) -> MethodRouter<Arc<App>> {
    post(move |State(app): State<Arc<App>>, Query(place): Query<Place>, Json(args)| async move {
        blocking(move || app.at(&place, |tools| work(tools, args))).await.map(Json)
    })
}

pub fn routes() -> Router<Arc<App>> {
    activity::routes()
        .merge(recordings::routes())
        .merge(memory::routes())
        .merge(work::routes())
        .merge(review::routes())
        .merge(output::routes())
        .merge(helped::routes())
        .merge(discarded::routes())
}
