//! Routes for sessions: their lists, logs, films and exports.

use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::{Failure, Find, Nothing, One, Stretch, blocking, list, read, write};
use crate::export::{Block, Chapter, Export, Extent, Film, Format, Found, Lines};
use crate::memory::Request;
use crate::period::Zone;
use crate::render::{Look, Theme};
use crate::tools::{Place, SessionArgs, Toolbox, Watched};
use crate::web::App;
use crate::work::endings;

#[derive(Deserialize)]
struct Words {
    #[serde(default)]
    query: String,
    #[serde(default)]
    zone: Zone,
}

#[derive(Deserialize)]
struct Moment {
    id: String,
    at: Option<u64>,
}

#[derive(Deserialize)]
struct Download {
    id: String,
    format: Format,
    /// A name under which to ask how far it has got.
    #[serde(default)]
    job: String,
}

#[derive(Serialize)]
struct Contents {
    chapters: Vec<Chapter>,
    extent: Extent,
    /// This number changes whenever the screen may have.
    generation: u64,
}

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/api/terminals", read(|tools, _: Nothing| Ok(tools.terminals())))
        .route(
            "/api/recordings",
            list(|tools, Words { query, zone }, span| {
                Ok(tools.recordings(&Request::read(&query, &zone), span))
            }),
        )
        .route("/api/session", read(session))
        .route("/api/stop", write(|tools, One { id }| tools.stop(SessionArgs { session: Some(id) })))
        .route("/api/contents", read(contents))
        .route("/api/lines", read(lines))
        .route("/api/find", read(find))
        .route("/api/still", read(still))
        .route("/api/film", read(film))
        .route("/api/export", get(download))
        .route("/api/progress", get(progress))
}

fn session(tools: &Toolbox, One { id }: One) -> Result<Watched> {
    let session = tools.sessions.find(&id)?;
    Ok(tools.watched(&session, session.status_for_listing()?))
}

/// Its commands, with the one that is running, and how long its log is.
fn contents(tools: &Toolbox, One { id }: One) -> Result<Contents> {
    let session = tools.sessions.find(&id)?;
    let (status, source) = (session.status()?, endings::source(&session)?);
    let mut commands = source.commands();

    let is_new =
        |running: &crate::recording::Command| commands.iter().all(|done| done.number != running.number);
    if let Some(mut running) = status.running.filter(is_new) {
        (running.text, running.end_ms, running.exit) = (session.redact(&running.text), status.at_ms, None);
        commands.push(running);
    }
    commands.sort_by_key(|command| command.number);
    Ok(Contents {
        chapters: commands.into_iter().map(Chapter::of).collect(),
        extent: Lines::of(&source)?.extent(),
        generation: status.generation,
    })
}

fn lines(tools: &Toolbox, stretch: Stretch) -> Result<Vec<Block>> {
    Ok(Lines::of(&tools.sessions.find(&stretch.id)?.source()?)?.blocks(stretch.lines()?))
}

fn find(tools: &Toolbox, Find { id, text }: Find) -> Result<Found> {
    Lines::of(&tools.sessions.find(&id)?.source()?)?.find(&text)
}

/// What to show while the film is made. There is none if only the film can tell.
fn still(tools: &Toolbox, Moment { id, at }: Moment) -> Result<Option<Film>> {
    let session = tools.sessions.find(&id)?;
    let source = session.source()?;
    let screen = match at {
        Some(at_ms) => Some(source.screen_at(at_ms)?),
        None => Some(session.view(false)?.screen).filter(|last| !Film::opens_before(&source, last)),
    };
    let theme = Theme::named(None, &tools.caller.config)?;
    Ok(screen.map(|screen| Film::still(&screen, &theme)))
}

fn film(tools: &Toolbox, One { id }: One) -> Result<Film> {
    let source = Film::previewed(&endings::source(&tools.sessions.find(&id)?)?)?;
    Film::of(&source, &Theme::named(None, &tools.caller.config)?, &|_| {})
}

async fn download(
    State(app): State<Arc<App>>,
    Query(place): Query<Place>,
    Query(Download { id, format, job }): Query<Download>,
) -> Result<Response, Failure> {
    let (name, bytes) = blocking(move || {
        let (session, look) =
            app.at(&place, |tools| Ok((tools.sessions.find(&id)?, Look::new(None, &tools.caller.config)?)))?;
        let source = endings::source(&session)?;
        let duration = source.duration_ms()?.max(1);
        let progress = |at_ms| {
            app.exports.lock().insert(job.clone(), at_ms as f64 / duration as f64);
        };

        let mut bytes = Vec::new();
        let written = Export { progress: &progress, ..Export::new(&source, look)? }.write(format, &mut bytes);
        app.exports.lock().remove(&job);
        written.map(|()| (session.redact(session.name()), bytes))
    })
    .await?;

    let name = utf8_percent_encode(&name, NON_ALPHANUMERIC);
    let disposition = format!("attachment; filename*=UTF-8''{name}.{format}");
    Ok(([(CONTENT_TYPE, "application/octet-stream".into()), (CONTENT_DISPOSITION, disposition)], bytes)
        .into_response())
}

/// From 0 to 1.
async fn progress(State(app): State<Arc<App>>, Query(One { id }): Query<One>) -> Json<Option<f64>> {
    Json(app.exports.lock().get(&id).copied())
}
