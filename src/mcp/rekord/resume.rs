//! Rekord's snapshots, and the context that picks work up from them.

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::memory::{author, checkout};
use super::or_default;
use super::rows::{self, Memory, Snapshot};
use crate::excerpt;
use crate::mcp::tool::Effect::{Adds, Reads};
use crate::mcp::tool::{Cx, Tool};
use crate::memory::MemoFilter;
use crate::memory::model::Memo;
use crate::store::Record;
use crate::work::{CheckpointDraft, Drift};

const SUMMARY_BYTES: usize = 16_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SnapshotArgs {
    project: Option<PathBuf>,
    title: Option<String>,
    note: Option<String>,
    agent: Option<String>,
    actor: Option<String>,
    session: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ResumeArgs {
    project: Option<PathBuf>,
    agent: Option<String>,
    from_agent: Option<String>,
    to_agent: Option<String>,
    session: Option<String>,
    query: Option<String>,
    /// Default 8
    limit: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
struct Resume {
    project: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    from_agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to_agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    latest_snapshot: Option<Snapshot>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    open_memories: Vec<Memory>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    recent_memories: Vec<Memory>,
    summary: String,
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::structured(
            "snapshot_create",
            Adds,
            "Save the branch, commit and uncommitted changes, outside the repository.",
            create_snapshot,
        ),
        Tool::structured(
            "resume_context",
            Reads,
            "Get the latest snapshot and memories, to pick work up.",
            resume,
        ),
    ]
}

fn create_snapshot(cx: &Cx, args: SnapshotArgs) -> Result<(Snapshot, String)> {
    let checkout = checkout(cx, args.project.as_ref());
    let author = author(args.agent, args.actor, args.session);
    let draft = CheckpointDraft { title: args.title, note: args.note, author, ..CheckpointDraft::default() };
    let record = cx.tools.work().checkpoint(&checkout, draft)?;
    Ok((rows::snapshot(cx, &checkout, &record), format!("created snapshot {}", record.global_id)))
}

fn resume(cx: &Cx, args: ResumeArgs) -> Result<(Resume, String)> {
    let checkout = checkout(cx, args.project.as_ref());
    let limit = or_default(args.limit, 8) as usize;
    let filter = MemoFilter {
        agent: args.agent.as_deref(),
        session: args.session.as_deref(),
        ..MemoFilter::default()
    };
    let to_rows =
        |notes: Vec<Record<Memo>>| notes.into_iter().map(|note| rows::memory(&checkout, note)).collect();

    let project = cx.tools.memory.project_of(&checkout)?;
    let latest = cx.tools.checkpoints(&checkout, filter, 1)?.pop();
    let query = args.query.as_deref().unwrap_or_default();
    let mut resume = Resume {
        project: checkout.root.display().to_string(),
        latest_snapshot: latest.as_ref().map(|record| rows::snapshot(cx, &checkout, record)),
        open_memories: to_rows(cx.tools.memory.open_memos(project, filter, limit)?),
        recent_memories: to_rows(cx.tools.memory.memos_matching(project, query, filter, limit)?),
        agent: args.agent,
        from_agent: args.from_agent,
        to_agent: args.to_agent,
        session_name: args.session,
        summary: String::new(),
    };

    let drift = latest.and_then(|record| {
        Some(Drift::of(&record.body, &checkout, &cx.tools.caller.home).ok()?.lines(&record.body))
    });
    resume.summary = cx.tools.caller.redactor.text(&summary(&resume, &drift.unwrap_or_default())).into();
    let text = resume.summary.clone();
    Ok((resume, text))
}

fn summary(resume: &Resume, drift: &[String]) -> String {
    let mut open: Vec<&Memory> = resume.open_memories.iter().collect();
    open.sort_by_key(|memory| memory.kind != "blocker");
    let is_open = |recent: &Memory| open.iter().any(|open| open.origin.id == recent.origin.id);
    let others = resume.recent_memories.iter().filter(|recent| !is_open(recent));

    let is_empty = resume.latest_snapshot.is_none() && open.is_empty() && resume.recent_memories.is_empty();
    let parts = [
        Some(heading(resume)),
        resume.latest_snapshot.as_ref().map(|snapshot| snapshot_part(snapshot, drift)),
        list("Open memories", open.iter().copied().map(memory_line)),
        list("Recent memories", others.map(memory_line)),
        is_empty.then(|| "No Rekord memory found for this scope.".into()),
    ];
    excerpt::head(&joined(parts, "\n\n"), SUMMARY_BYTES).into()
}

fn heading(resume: &Resume) -> String {
    let lines = [
        labelled("Project", Some(&resume.project)),
        labelled("Storage key", Some(&rows::storage_key(&resume.project))),
        labelled("Context from agent", resume.from_agent.as_ref().or(resume.agent.as_ref())),
        labelled("Intended next agent", resume.to_agent.as_ref()),
        labelled("Session", resume.session_name.as_ref()),
    ];
    joined(lines, "\n")
}

fn snapshot_part(snapshot: &Snapshot, drift: &[String]) -> String {
    let note = snapshot.note.as_ref().filter(|note| **note != snapshot.origin.title);
    let patches = snapshot
        .patches
        .iter()
        .map(|patch| format!("{}: {} ({} bytes)", patch.kind, patch.path.display(), patch.bytes));
    let lines = [
        labelled("Latest snapshot", Some(&snapshot.origin.title)),
        note.map(|note| excerpt::head(note, 1000).into()),
        labelled("Branch", snapshot.git.branch.as_ref()),
        list("Changed files", snapshot.git.changed_files.iter().take(40).cloned()),
        list("Patch files", patches),
        list("Since then", drift.iter().cloned()),
    ];
    joined(lines, "\n")
}

fn memory_line(memory: &Memory) -> String {
    let title = Some(&memory.origin.title).filter(|title| **title != memory.body);
    let title = title.map(|title| excerpt::line(title, 200) + ": ").unwrap_or_default();
    format!("{title}{} ({}, {})", excerpt::line(&memory.body, 600), memory.kind, memory.origin.id)
}

fn labelled(label: &str, value: Option<&String>) -> Option<String> {
    value.map(|value| format!("{label}: {value}"))
}

fn list(label: &str, items: impl Iterator<Item = String>) -> Option<String> {
    let items: Vec<String> = items.collect();
    (!items.is_empty()).then(|| format!("{label}:\n- {}", items.join("\n- ")))
}

fn joined(parts: impl IntoIterator<Item = Option<String>>, separator: &str) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(separator)
}
