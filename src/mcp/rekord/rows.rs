//! Memories and checkpoints in the shape of Rekord's rows.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::mcp::tool::Cx;
use crate::memory::model::{Author, Memo, Status};
use crate::project::Project;
use crate::store::Record;
use crate::work::Checkpoint;
use crate::{clock, digest};

#[derive(Serialize, JsonSchema)]
pub struct Origin {
    pub id: String,
    project: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    agent: String,
    actor: String,
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_name: Option<String>,
    pub title: String,
    created_at: String,
    /// Its id for termkeep's own tools
    termkeep_id: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Memory {
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(rename = "type")]
    pub kind: String,
    status: String,
    pub body: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    related_files: Vec<String>,
    updated_at: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Snapshot {
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    summary: String,
    pub git: Git,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Patch>,
}

#[derive(Serialize, JsonSchema)]
pub struct Git {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    head: Option<String>,
    is_dirty: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_files: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Patch {
    pub kind: String,
    pub path: PathBuf,
    pub bytes: u64,
}

fn origin<T>(checkout: &Project, record: &Record<T>, author: &Author, title: &str) -> Origin {
    let Author { agent, actor, source, session } = author.clone();
    let (session_id, session_name) = if session.as_ref().is_some_and(|session| session.contains('_')) {
        (session, None)
    } else {
        (None, session)
    };

    Origin {
        id: record.global_id.clone(),
        project: checkout.root.display().to_string(),
        agent,
        actor,
        source,
        session_id,
        session_name,
        title: title.into(),
        created_at: clock::iso(record.at),
        termkeep_id: record.id.to_string(),
    }
}

/// Rekord knows two statuses only.
pub fn status_name(status: Status) -> &'static str {
    if status == Status::Open { "open" } else { "resolved" }
}

pub fn memory(checkout: &Project, record: Record<Memo>) -> Memory {
    let origin = origin(
        checkout,
        &record,
        &record.body.author,
        record.body.title.as_ref().unwrap_or(&record.body.text),
    );
    let Memo { kind, status, text, tags, files, updated_at, .. } = record.body;

    Memory {
        origin,
        kind,
        status: status_name(status).into(),
        body: text,
        tags,
        related_files: files,
        updated_at: clock::iso(updated_at),
    }
}

pub fn snapshot(cx: &Cx, checkout: &Project, record: &Record<Checkpoint>) -> Snapshot {
    let Checkpoint { title, note, author, branch, commit, changed_files, .. } = record.body.clone();
    let agent = (!author.agent.is_empty()).then(|| format!("agent: {}", author.agent));
    let patch = |patch: crate::work::Patch| Patch {
        path: cx.tools.work().patch_path(&record.body, patch.kind),
        kind: patch.kind.to_string(),
        bytes: patch.bytes,
    };

    Snapshot {
        origin: origin(checkout, record, &author, &title),
        summary: [Some(title), agent, author.session.map(|session| format!("session: {session}"))]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" · "),
        note,
        git: Git { branch, head: commit, is_dirty: !changed_files.is_empty(), changed_files },
        patches: cx.tools.work().patch_files(&record.body).into_iter().map(patch).collect(),
    }
}

/// What Rekord names the folder of a project.
pub fn storage_key(path: &str) -> String {
    digest::sha256(path.as_bytes())[..16].into()
}
