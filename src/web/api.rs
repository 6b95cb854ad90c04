//! What the page asks for, as JSON. These routes serve that page and are no interface for other programs.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::App;
use crate::agents::hook::context;
use crate::export::{Export, Film, Format};
use crate::memory::model::{Note, Status};
use crate::memory::{Draft, Entry, Item, Search};
use crate::render::{Look, Theme};
use crate::session::Session;
use crate::store::{Event, Id, Kind};
use crate::tools::{Listed, SessionArgs, Toolbox};
use crate::work::Drift;

const PAGE: usize = 100;
/// How many of the newest recordings a search looks through.
const SEARCHED: usize = 3000;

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
struct Within {
    project: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Filter {
    query: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    status: Option<Status>,
}

#[derive(Deserialize)]
struct One {
    id: String,
}

#[derive(Deserialize)]
struct Download {
    id: String,
    format: Format,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Change {
    Edit { id: String, text: String },
    Correct { id: String, text: String },
    Resolve { id: String },
    Reopen { id: String },
    Forget { id: String },
}

async fn blocking<R: Send + 'static>(
    app: Arc<App>,
    within: Within,
    work: impl FnOnce(&Toolbox) -> Result<R> + Send + 'static,
) -> Result<R, Failure> {
    Ok(tokio::task::spawn_blocking(move || work(&*app.tools_for(within.project.as_deref())?)).await??)
}

fn read<A: DeserializeOwned + Send + 'static, R: Serialize + Send + 'static>(
    work: fn(&Toolbox, A) -> Result<R>,
) -> MethodRouter<Arc<App>> {
    get(move |State(app), Query(within), Query(args)| async move {
        blocking(app, within, move |tools| work(tools, args)).await.map(Json)
    })
}

fn write<A: DeserializeOwned + Send + 'static, R: Serialize + Send + 'static>(
    work: fn(&Toolbox, A) -> Result<R>,
) -> MethodRouter<Arc<App>> {
    post(move |State(app), Query(within), Json(args)| async move {
        blocking(app, within, move |tools| work(tools, args)).await.map(Json)
    })
}

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/api/projects", read(projects))
        .route(
            "/api/terminals",
            read(|tools, _: Filter| {
                Ok(tools.sessions.live().iter().filter_map(Listed::of).collect::<Vec<_>>())
            }),
        )
        .route(
            "/api/session",
            read(|tools, One { id }| {
                Listed::of(&tools.sessions.find(&id)?).context("the session cannot be read")
            }),
        )
        .route("/api/stop", write(|tools, One { id }| tools.stop(SessionArgs { session: Some(id) })))
        .route("/api/recordings", read(recordings))
        .route(
            "/api/film",
            read(|tools, One { id }| {
                Film::of(
                    &tools.sessions.find(&id)?.source()?,
                    &Theme::named(None, &tools.caller.config)?,
                    &|_| {},
                )
            }),
        )
        .route("/api/export", get(download))
        .route("/api/memories", read(memories))
        .route("/api/record", read(record).merge(write(change)))
        .route("/api/work", read(work))
}

fn projects(tools: &Toolbox, _: Filter) -> Result<Value> {
    let own = tools.caller.project.main_root();
    // Terminals and recordings work even if the database does not.
    let known = tools.memory.projects().unwrap_or_default();
    let others = known.into_iter().map(|project| project.root).filter(|root| root != own && root.is_dir());
    Ok(json!([own.into()].into_iter().chain(others).collect::<Vec<PathBuf>>()))
}

fn recordings(tools: &Toolbox, filter: Filter) -> Result<Vec<Value>> {
    let query = filter.query.trim().to_lowercase();
    let describe = |session: Session| {
        let commands = session.recording.commands();
        let texts = [session.name(), &session.meta().command]
            .into_iter()
            .chain(commands.iter().map(|command| command.text.as_str()));
        texts.into_iter().any(|text| session.redact(text).to_lowercase().contains(&query)).then_some(())?;
        let meta = session.meta();
        let failed = commands.iter().filter(|command| command.status() != Some(0)).count();
        let duration = meta.end.as_ref().map(|end| end.at - meta.started_at);
        let about = Listed::of(&session)?;
        Some(json!({ "about": about, "commands": commands.len(), "failed": failed, "duration": duration }))
    };
    Ok(tools
        .sessions
        .all()
        .take(SEARCHED)
        .filter(|session| tools.sessions.is_ours(session))
        .filter_map(describe)
        .take(PAGE)
        .collect())
}

async fn download(
    State(app): State<Arc<App>>,
    Query(within): Query<Within>,
    Query(Download { id, format }): Query<Download>,
) -> Result<Response, Failure> {
    let (name, bytes) = blocking(app, within, move |tools| {
        let session = tools.sessions.find(&id)?;
        let mut bytes = Vec::new();
        Export::new(&session.source()?, Look::new(None, &tools.caller.config)?)?.write(format, &mut bytes)?;
        Ok((format!("{}.{format}", session.meta().id), bytes))
    })
    .await?;
    Ok((
        [
            (CONTENT_TYPE, "application/octet-stream".into()),
            (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
        ],
        bytes,
    )
        .into_response())
}

fn memories(tools: &Toolbox, Filter { query, kind, status }: Filter) -> Result<Vec<Item>> {
    tools.catch_up();
    let search = Search { query: query.trim(), limit: PAGE, ..Search::of_type(kind.as_deref()) };
    let entries = match (status, search.query) {
        // Search leaves out what is superseded or conflicted, so a status goes through the whole list.
        (Some(status), query) => {
            let query = query.to_lowercase();
            let wanted = |note: &Note| {
                note.status == status
                    && search.note_type.is_none_or(|kind| kind == note.kind)
                    && note.mentions(&query)
            };
            tools
                .memory
                .newest(tools.memory.project()?, PAGE, wanted)?
                .into_iter()
                .map(Entry::Memory)
                .collect()
        }
        (None, "") => tools.memory.latest(&search)?,
        (None, _) => tools.memory.search(&search)?.into_iter().map(|hit| hit.entry).collect(),
    };
    tools.memory.items(entries, &query)
}

fn record(tools: &Toolbox, One { id }: One) -> Result<Value> {
    let item = tools.memory.show(&id, 2 * crate::limits::MEMORY_BYTES)?;
    let explained = (item.id.kind == Kind::Memory).then(|| tools.memory.explain(&id)).transpose()?;
    let memory = explained.map(|found| {
        let feedback: Vec<Event> = found.feedback.iter().map(|row| row.event).collect();
        json!({ "status": found.memory.body.status, "feedback": feedback })
    });
    Ok(json!({ "item": item, "memory": memory }))
}

/// Gives the memory to show next.
fn change(tools: &Toolbox, change: Change) -> Result<Option<Id>> {
    let memory = &tools.memory;
    Ok(match change {
        Change::Edit { id, text } => Some(memory.edit(&id, Draft { text, ..Draft::default() })?.id),
        Change::Correct { id, text } => memory.feedback(&id, Event::Corrected, Some(&text), None)?.1,
        Change::Resolve { id } => Some(memory.resolve(&id)?.id),
        Change::Reopen { id } => Some(memory.reopen(&id)?.id),
        Change::Forget { id } => tools.work().forget(&id).map(|_| None)?,
    })
}

fn work(tools: &Toolbox, _: Filter) -> Result<Value> {
    tools.catch_up();
    let work = tools.work();
    let checkout = tools.caller.checkout();
    let describe = |task| {
        let checkpoint = work.checkpoint_for(Some(&task))?;
        let drift = checkpoint
            .map(|last| {
                Drift::of(&last.body, &checkout)
                    .map(|drift| json!({ "at": last.at, "lines": drift.lines(&last.body) }))
            })
            .transpose()?;
        Ok(json!({ "task": work.view(task, &checkout), "drift": drift }))
    };
    let tasks = work.tasks()?.into_iter().take(20).map(describe).collect::<Result<Vec<_>>>()?;
    Ok(json!({ "tasks": tasks, "handoffs": work.handoffs(20)?, "briefing": context::preview(work)? }))
}
