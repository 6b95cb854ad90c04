//! Termyte's tools, under its names and in its shapes.

mod rows;
mod search;
mod tasks;

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Half::Memory;
use super::tool::Effect::{Adds, Reads};
use super::tool::{BadArgument, Cx, Reply, Tool};
use crate::memory::model::{Note, Observation, Summary, Trace};
use crate::memory::{Entry, Explanation};
use crate::store::{AgentSession, Body, Db, Event, Id, Kind, Record, Select};
use crate::{clock, excerpt};

#[derive(Deserialize, JsonSchema)]
struct NumberArgs {
    /// From 1
    id: i64,
}

#[derive(Deserialize, JsonSchema)]
struct ExplainArgs {
    /// memory:7, or 7
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FeedbackArgs {
    /// memory:7
    id: String,
    event: Event,
    /// From termyte.context; a search hit needs none
    #[serde(alias = "context_injection_id")]
    context_injection_id: Option<String>,
    /// Needed for corrected
    correction_text: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct NoArgs {}

#[derive(Deserialize, JsonSchema)]
struct RecentArgs {
    /// 1 to 100; default 20
    limit: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
struct SessionArgs {
    session_id: String,
}

#[derive(Deserialize, JsonSchema)]
struct ObservationsArgs {
    session_id: String,
    /// 1 to 100; default 100
    limit: Option<i64>,
}

pub fn tools() -> Vec<Tool> {
    let get_memory = |cx: &Cx, args| {
        get(cx, args, |_, record: Record<Note>| Ok(Reply::text(rows::memory_markdown(&record))))
    };
    let mut tools = search::tools();
    tools.extend([
        Tool::new("termyte.get_trace", (Memory, Reads), "Get one trace.", |cx, args| {
            get(cx, args, |db, record: Record<Trace>| Reply::json(rows::trace(db, &record)?))
        }),
        Tool::new("termyte.get_observation", (Memory, Reads), "Get one observation.", |cx, args| {
            get(cx, args, |db, record: Record<Observation>| Reply::json(rows::observation(db, &record)?))
        }),
        Tool::new("termyte.get_memory", (Memory, Reads), "Get one memory as Markdown.", get_memory),
        Tool::new(
            "termyte.explain",
            (Memory, Reads),
            "Show a memory's evidence, feedback and measured effects.",
            explain,
        ),
        Tool::new(
            "termyte.feedback",
            (Memory, Adds),
            "Say what a memory was worth, or correct it.",
            feedback,
        ),
        Tool::new(
            "termyte.health",
            (Memory, Reads),
            "Check the database and the job queue.",
            |cx, _: NoArgs| health(cx, false),
        ),
        Tool::new(
            "termyte.stats",
            (Memory, Reads),
            "Count jobs and searchable documents.",
            |cx, _: NoArgs| health(cx, true),
        ),
        Tool::new("get_memory", (Memory, Reads), "Get one memory as Markdown.", get_memory),
        Tool::new(
            "get_recent_sessions",
            (Memory, Reads),
            "List this project's latest sessions.",
            recent_sessions,
        ),
        Tool::new("get_session", (Memory, Reads), "Get one session and its summary.", session),
        Tool::new(
            "get_observations_for_session",
            (Memory, Reads),
            "List a session's observations.",
            observations,
        ),
    ]);
    tools.extend(tasks::tools());
    tools
}

/// A bad argument as Termyte reports it: JSON, except from the task tools.
pub fn refusal(tool: &str, bad: &BadArgument, message: String) -> String {
    if tasks::NAMES.contains(&tool) {
        return message;
    }
    format!(
        "{:#}",
        json!({ "error": { "code": "INVALID_ARGUMENT", "message": message, "field": bad.field.split(['[', '.']).next() } })
    )
}

fn invalid<T>(field: &str, message: impl Into<String>) -> Result<T> {
    bail!(BadArgument { field: field.into(), message: message.into() })
}

/// Termyte trims a string, and takes a blank one as absent.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn within(
    field: &str,
    value: Option<i64>,
    range: std::ops::RangeInclusive<i64>,
    default: usize,
) -> Result<usize> {
    match value {
        Some(value) if !range.contains(&value) => {
            invalid(field, format!("it must be an integer from {} to {}", range.start(), range.end()))
        }
        value => Ok(value.map_or(default, |value| value as usize)),
    }
}

fn get<T: Body>(
    cx: &Cx,
    args: NumberArgs,
    show: impl FnOnce(&Db, Record<T>) -> Result<Reply>,
) -> Result<Reply> {
    within("id", Some(args.id), 1..=i64::MAX, 0)?;
    cx.tools.memory.store.read(|db| {
        show(db, db.get(args.id)?.with_context(|| format!("{} {} not found", T::KIND.name(), args.id))?)
    })
}

fn explain(cx: &Cx, args: ExplainArgs) -> Result<Reply> {
    let (memory, reference) = (&cx.tools.memory, args.id.trim());
    if reference.is_empty() {
        return invalid("id", "it is required");
    }
    let id = reference
        .parse()
        .ok()
        .or(reference.parse().ok().map(|number| Id { kind: Kind::Memory, number }))
        .filter(|id| id.kind == Kind::Memory);
    let exists = id.map(|id| memory.store.read(|db| db.exists(id))).transpose()?.unwrap_or(false);
    let found: Option<Explanation> = exists.then(|| memory.explain(reference)).transpose()?;
    let (sources, missing) =
        found.as_ref().map(|found| (found.sources.as_slice(), found.missing.as_slice())).unwrap_or_default();
    let gone = |kind| missing.iter().filter(|id| id.kind == kind).map(|id| id.number).collect::<Vec<_>>();
    let explanation = memory.store.read(|db| {
        let (mut traces, mut observations, mut evidence) = (Vec::new(), Vec::new(), Vec::new());
        for source in sources {
            match source {
                Entry::Trace(record) => traces.push(rows::trace(db, record)?),
                Entry::Observation(record) => observations.push(rows::observation(db, record)?),
                other => evidence.push(json!({ "id": other.id(), "content": other.text() })),
            }
        }
        Ok(json!({
            "requested_id": args.id,
            "resolved_id": id,
            "found": exists,
            "memory": found.as_ref().map(|found| rows::memory(db, &found.memory)).transpose()?,
            "source_observations": observations,
            "source_traces": traces,
            "source_evidence": evidence,
            "edges": found.as_ref().map(|found| rows::edges(&found.memory)).unwrap_or_default(),
            "feedback": found.as_ref().map_or(json!([]), |found| json!(found.feedback)),
            "context_effects": found.as_ref().map_or(json!([]), |found| json!(found.effects)),
            "missing_source_observation_ids": gone(Kind::Observation),
            "missing_source_trace_ids": gone(Kind::Trace),
            "missing_evidence_ids": gone(Kind::Memory),
            "provenance_valid": !sources.is_empty() && missing.is_empty(),
        }))
    })?;
    Reply::json(
        json!({ "explanation": explanation, "markdown": found.map_or(format!("There is no memory {reference}."), |found| found.to_string()) }),
    )
}

fn feedback(cx: &Cx, args: FeedbackArgs) -> Result<Reply> {
    if !args.id.parse::<Id>().is_ok_and(|id| id.kind == Kind::Memory) {
        return invalid("id", "it must read memory:N");
    }
    if args.event == Event::Corrected
        && args.correction_text.as_ref().is_none_or(|text| text.trim().is_empty())
    {
        return invalid("correctionText", "it is required for corrected");
    }
    match cx.tools.memory.feedback(
        &args.id,
        args.event,
        args.correction_text.as_deref(),
        given(&args.context_injection_id),
    ) {
        Ok((record, replacement)) => Reply::json(
            json!({ "accepted": true, "recorded": true, "memoryId": record.id.number, "event": args.event, "replacement": replacement }),
        ),
        Err(error) => {
            Reply::json(json!({ "accepted": false, "recorded": false, "reason": format!("{error:#}") }))
                .map(Reply::failed)
        }
    }
}

fn health(cx: &Cx, stats: bool) -> Result<Reply> {
    let health = match cx.tools.memory.health(false) {
        Ok(health) => health,
        Err(error) => {
            return Reply::json(json!({ "database": "error", "error": format!("{error:#}") }))
                .map(Reply::failed);
        }
    };
    let (dead, pending): (Vec<_>, Vec<_>) = health.jobs.iter().partition(|job| job.is_dead());
    let oldest = pending.first().map(|job| clock::now_ms() - job.queued_at);
    let queue = json!({
        "pending": pending.len(),
        // A job runs inside one transaction, so none is ever seen leased.
        "leased": 0,
        "succeeded": health.finished_jobs.0,
        "failed": pending.iter().filter(|job| job.attempts > 0).count(),
        "dead": dead.len(),
        "ready": pending.len(),
        "oldestReadyAgeMs": oldest,
        "completedLastMinute": health.finished_jobs.1,
        "retries": health.jobs.iter().map(|job| job.attempts).sum::<i64>(),
    });
    let database =
        if health.damage.is_empty() { "ok".into() } else { format!("damaged: {}", health.damage.join("; ")) };
    let letter = |job: &&crate::store::Job| json!({ "id": job.session, "kind": "derive", "subjectType": "session", "subjectId": job.session, "attempts": job.attempts, "error": job.error });
    Reply::json(match stats {
        true => {
            json!({ "database": database, "jobs": queue, "documents": health.documents, "retrieval": { "sqliteVecAvailable": Value::Null, "ftsAvailable": health.index_fault.is_none() } })
        }
        false => {
            json!({ "database": database, "queue": queue, "oldestPendingAgeMs": oldest, "deadLetters": dead.iter().rev().take(10).map(letter).collect::<Vec<_>>() })
        }
    })
}

fn lines_or(lines: Vec<String>, nothing: &str) -> Reply {
    Reply::text(if lines.is_empty() { nothing.into() } else { lines.join("\n") })
}

fn recent_sessions(cx: &Cx, args: RecentArgs) -> Result<Reply> {
    let (memory, limit) = (&cx.tools.memory, within("limit", args.limit, 1..=100, 20)?);
    let project = memory.project()?;
    let (row, sessions) = memory.store.read(|db| Ok((db.project(project)?, db.sessions(project, limit)?)))?;
    let line = |session: AgentSession| {
        let state = if session.ended_at.is_some() { "ended" } else { "active" };
        format!(
            "{} | {} | {} | {state} | {}",
            session.name,
            row.name(),
            row.repo_id(),
            clock::iso(session.started_at)
        )
    };
    Ok(lines_or(sessions.into_iter().map(line).collect(), "No sessions found."))
}

fn with_session(cx: &Cx, name: &str, show: impl FnOnce(&Db, AgentSession) -> Result<Reply>) -> Result<Reply> {
    let memory = &cx.tools.memory;
    let project = memory.project()?;
    memory.store.read(|db| {
        show(
            db,
            db.sessions_named(name.trim(), project)?
                .into_iter()
                .next()
                .with_context(|| format!("session {name} not found"))?,
        )
    })
}

fn session(cx: &Cx, args: SessionArgs) -> Result<Reply> {
    with_session(cx, &args.session_id, |db, session| {
        let (project, summary) =
            (db.project(session.project)?, db.newest::<Summary>(Select::Session(session.key))?);
        let (ended, summary) = (
            session.ended_at.map_or("(active)".into(), clock::iso),
            summary.map_or("(none)".into(), |summary| summary.body.text()),
        );
        let (name, repo, started) = (project.name(), project.repo_id(), clock::iso(session.started_at));
        Ok(Reply::text(format!(
            "Session: {}\nProject: {name}\nRepo: {repo}\nWorkspace: {}\nStarted: {started}\nEnded: {ended}\nSummary: {summary}",
            session.name, session.workspace
        )))
    })
}

fn observations(cx: &Cx, args: ObservationsArgs) -> Result<Reply> {
    let limit = within("limit", args.limit, 1..=100, 100)?;
    with_session(cx, &args.session_id, |db, session| {
        let line = |Record { id, body, .. }: Record<Observation>| {
            format!(
                "#{} [{}] {}: {}",
                id.number,
                rows::observation_type(&body),
                body.title,
                excerpt::line(body.description.lines().next().unwrap_or_default(), 200)
            )
        };
        Ok(lines_or(
            db.select(Select::Session(session.key), limit)?.into_iter().map(line).collect(),
            "No observations found.",
        ))
    })
}
