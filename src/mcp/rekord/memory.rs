//! Rekord's memory tools.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::or_default;
use crate::mcp::Half::Memory as Half;
use crate::mcp::tool::Effect::{Adds, Reads};
use crate::mcp::tool::{Cx, Tool};
use crate::memory::model::{Author, Note, Status};
use crate::memory::{Draft, Entry, Scope, Search};
use crate::project::Project;
use crate::store::{Kind, ProjectId, Record, Select};
use crate::work::{Checkpoint, CheckpointDraft, Drift};
use crate::{clock, digest, excerpt};

/// Rekord returns everything by default. This is where a result stops being usable.
const DEFAULT_LIMIT: u64 = 200;
const SUMMARY_BYTES: usize = 16_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WriteArgs {
    /// A directory; default the server's
    project: Option<PathBuf>,
    body: String,
    title: Option<String>,
    /// note (default), fact, decision, todo, blocker or warning
    #[serde(rename = "type")]
    kind: Option<String>,
    agent: Option<String>,
    actor: Option<String>,
    session: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    related_files: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SearchArgs {
    project: Option<PathBuf>,
    query: Option<String>,
    agent: Option<String>,
    session: Option<String>,
    /// open or resolved
    status: Option<String>,
    /// Default 200
    limit: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct IdArgs {
    project: Option<PathBuf>,
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NoArgs {}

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
struct Origin {
    id: String,
    project: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    agent: String,
    actor: String,
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_name: Option<String>,
    title: String,
    created_at: String,
    /// Its id for termkeep's own tools
    termkeep_id: String,
}

#[derive(Serialize, JsonSchema)]
struct Memory {
    #[serde(flatten)]
    origin: Origin,
    #[serde(rename = "type")]
    kind: String,
    status: String,
    body: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    related_files: Vec<String>,
    updated_at: String,
}

#[derive(Serialize, JsonSchema)]
struct Memories {
    memories: Vec<Memory>,
}

#[derive(Serialize, JsonSchema)]
struct Projects {
    projects: Vec<ProjectKey>,
}

#[derive(Serialize, JsonSchema)]
struct ProjectKey {
    path: String,
    key: String,
}

#[derive(Serialize, JsonSchema)]
struct Snapshot {
    #[serde(flatten)]
    origin: Origin,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    summary: String,
    git: Git,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    patches: Vec<Patch>,
}

#[derive(Serialize, JsonSchema)]
struct Git {
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    head: Option<String>,
    is_dirty: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    changed_files: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Patch {
    kind: String,
    path: PathBuf,
    bytes: u64,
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
        Tool::structured("memory_write", (Half, Adds), "Save a memory for a project.", write),
        Tool::structured("memory_search", (Half, Reads), "Search a project's memories, best first.", listing),
        Tool::structured(
            "memory_list",
            (Half, Reads),
            "List a project's memories, newest first.",
            |cx, args| listing(cx, SearchArgs { query: None, ..args }),
        ),
        Tool::structured("memory_get", (Half, Reads), "Get one memory.", |cx, args: IdArgs| {
            let (checkout, record) = find(cx, &args)?;
            let memory = memory(&checkout, record);
            let body = memory.body.clone();
            Ok((memory, body))
        }),
        Tool::structured("memory_resolve", (Half, Adds), "Mark a memory as resolved.", |cx, args: IdArgs| {
            let (checkout, record) = find(cx, &args)?;
            let resolved = cx.tools.memory.set_status(&record.id.to_string(), Status::Resolved)?;
            Ok((memory(&checkout, resolved), format!("resolved memory {}", record.global_id)))
        }),
        Tool::structured(
            "memory_projects",
            (Half, Reads),
            "List the projects that have memories or snapshots.",
            projects,
        ),
        Tool::structured(
            "snapshot_create",
            (Half, Adds),
            "Save the branch, commit and uncommitted changes, outside the repository.",
            |cx, args: SnapshotArgs| {
                let (checkout, author) =
                    (checkout(cx, args.project.as_ref()), author(args.agent, args.actor, args.session));
                let record = cx.tools.work().checkpoint(
                    &checkout,
                    CheckpointDraft { title: args.title, note: args.note, task: None, author },
                )?;
                Ok((snapshot(cx, &checkout, &record), format!("created snapshot {}", record.global_id)))
            },
        ),
        Tool::structured(
            "resume_context",
            (Half, Reads),
            "Get the latest snapshot and memories, to pick work up.",
            resume,
        ),
    ]
}

fn checkout(cx: &Cx, project: Option<&PathBuf>) -> Project {
    project.map_or_else(|| cx.tools.caller.checkout(), |dir| Project::of(&cx.tools.caller.path(dir)))
}

fn author(agent: Option<String>, actor: Option<String>, session: Option<String>) -> Author {
    let trimmed =
        |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    Author {
        agent: trimmed(agent).unwrap_or_default(),
        actor: trimmed(actor).unwrap_or("agent".into()),
        source: "mcp".into(),
        session,
    }
}

fn origin<T>(checkout: &Project, record: &Record<T>, author: &Author, title: &str) -> Origin {
    let Author { agent, actor, source, session } = author.clone();
    let (session_id, session_name) = if session.as_ref().is_some_and(|session| session.contains('_')) {
        (session, None)
    } else {
        (None, session)
    };
    let (id, project, created_at) =
        (record.global_id.clone(), checkout.root.display().to_string(), clock::iso(record.at));
    Origin {
        id,
        project,
        agent,
        actor,
        source,
        session_id,
        session_name,
        title: title.into(),
        created_at,
        termkeep_id: record.id.to_string(),
    }
}

/// Rekord knows two statuses only.
fn status_name(status: Status) -> &'static str {
    if status == Status::Open { "open" } else { "resolved" }
}

fn memory(checkout: &Project, record: Record<Note>) -> Memory {
    let origin = origin(
        checkout,
        &record,
        &record.body.author,
        record.body.title.as_ref().unwrap_or(&record.body.text),
    );
    let Note { kind, status, text, tags, files, updated_at, .. } = record.body;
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

fn snapshot(cx: &Cx, checkout: &Project, record: &Record<Checkpoint>) -> Snapshot {
    let Checkpoint { title, note, author, branch, commit, changed_files, patches, .. } = record.body.clone();
    let agent = (!author.agent.is_empty()).then(|| format!("agent: {}", author.agent));
    let patch = |patch: crate::work::Patch| Patch {
        path: cx.tools.work().patch_path(&record.body, &patch.kind),
        kind: patch.kind,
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
        patches: patches.into_iter().map(patch).collect(),
    }
}

fn write(cx: &Cx, args: WriteArgs) -> Result<(Memory, String)> {
    ensure!(
        !args.body.trim().is_empty() || args.title.as_ref().is_some_and(|title| !title.trim().is_empty()),
        "memory body is required"
    );
    let (checkout, author) =
        (checkout(cx, args.project.as_ref()), author(args.agent, args.actor, args.session));
    let draft = Draft {
        title: args.title,
        text: args.body,
        kind: args.kind,
        tags: args.tags,
        files: args.related_files,
        author,
        ..Draft::default()
    };
    let record = cx.tools.memory.remember(&checkout, draft)?.record;
    let text = format!("wrote memory {}", record.global_id);
    Ok((memory(&checkout, record), text))
}

fn find(cx: &Cx, args: &IdArgs) -> Result<(Project, Record<Note>)> {
    let checkout = checkout(cx, args.project.as_ref());
    let project = cx.tools.memory.project_of(&checkout)?;
    let found = cx.tools.memory.store.read(|db| match db.resolve(project, &args.id, Kind::Memory) {
        Ok(id) if id.kind == Kind::Memory => db.get::<Note>(id.number),
        _ => Ok(None),
    })?;
    Ok((
        checkout,
        found
            .filter(|record| record.project == project)
            .with_context(|| format!("memory not found: {:?}", args.id))?,
    ))
}

fn written_by(author: &Author, agent: Option<&String>, session: Option<&String>) -> bool {
    agent.is_none_or(|agent| *agent == author.agent)
        && session.is_none_or(|session| Some(session) == author.session.as_ref())
}

fn passes_filters(note: &Note, args: &SearchArgs) -> bool {
    note.is_current()
        && args.status.as_deref().is_none_or(|status| status == status_name(note.status))
        && written_by(&note.author, args.agent.as_ref(), args.session.as_ref())
}

fn all_notes(cx: &Cx, project: ProjectId) -> Result<Vec<Record<Note>>> {
    cx.tools.memory.store.read(|db| db.select(Select::All(project), usize::MAX))
}

/// Ranked hits, then whatever else has the query as a substring, which is all that Rekord looks for.
fn select(
    cx: &Cx,
    project: ProjectId,
    mut records: Vec<Record<Note>>,
    args: &SearchArgs,
) -> Result<Vec<Record<Note>>> {
    if let Some(query) =
        args.query.as_ref().map(|query| query.trim().to_lowercase()).filter(|query| !query.is_empty())
    {
        let hits = cx.tools.memory.search(&Search {
            query: args.query.as_deref().unwrap_or_default(),
            scope: Scope::Project(project),
            kinds: vec![Kind::Memory],
            limit: 700,
            ..Search::default()
        })?;
        let ranked: Vec<Record<Note>> = hits
            .into_iter()
            .filter_map(|hit| if let Entry::Memory(record) = hit.entry { Some(record) } else { None })
            .collect();
        let holds = |note: &Note| {
            [&note.text, &note.author.agent]
                .into_iter()
                .chain(&note.title)
                .chain(&note.tags)
                .chain(&note.files)
                .chain(&note.author.session)
                .any(|field| field.to_lowercase().contains(&query))
        };
        records.retain(|record| holds(&record.body) && ranked.iter().all(|hit| hit.id != record.id));
        records.splice(..0, ranked);
    }
    records.retain(|record| passes_filters(&record.body, args));
    Ok(records)
}

fn listing(cx: &Cx, args: SearchArgs) -> Result<(Memories, String)> {
    let checkout = checkout(cx, args.project.as_ref());
    let project = cx.tools.memory.project_of(&checkout)?;
    let records = select(cx, project, all_notes(cx, project)?, &args)?
        .into_iter()
        .take(or_default(args.limit, DEFAULT_LIMIT) as usize);
    let memories: Vec<Memory> = records.map(|record| memory(&checkout, record)).collect();
    let text = format!("{} memory(s)", memories.len());
    Ok((Memories { memories }, text))
}

fn key(path: &str) -> String {
    digest::short_sha256(path.as_bytes())
}

fn projects(cx: &Cx, _: NoArgs) -> Result<(Projects, String)> {
    let paths = cx.tools.memory.store.read(|db| {
        let used = |id| {
            [Kind::Memory, Kind::Checkpoint]
                .into_iter()
                .any(|kind| db.count(kind, Some(id)).is_ok_and(|count| count > 0))
        };
        Ok(db
            .projects()?
            .into_iter()
            .filter(|project| used(project.id))
            .map(|project| project.root.display().to_string())
            .collect::<Vec<_>>())
    })?;
    let text = format!("{} project(s)", paths.len());
    Ok((
        Projects { projects: paths.into_iter().map(|path| ProjectKey { key: key(&path), path }).collect() },
        text,
    ))
}

fn resume(cx: &Cx, args: ResumeArgs) -> Result<(Resume, String)> {
    let (checkout, limit) = (checkout(cx, args.project.as_ref()), or_default(args.limit, 8) as usize);
    let (project, filter) = (cx.tools.memory.project_of(&checkout)?, || SearchArgs {
        agent: args.agent.clone(),
        session: args.session.clone(),
        ..SearchArgs::default()
    });
    let checkpoints: Vec<Record<Checkpoint>> =
        cx.tools.memory.store.read(|db| db.select(Select::All(project), 200))?;
    let latest = checkpoints
        .into_iter()
        .find(|record| written_by(&record.body.author, args.agent.as_ref(), args.session.as_ref()));
    let notes = all_notes(cx, project)?;
    let open_only = SearchArgs { status: Some("open".into()), ..filter() };
    let open_memories = notes
        .iter()
        .filter(|record| passes_filters(&record.body, &open_only))
        .enumerate()
        .filter(|(index, record)| *index < limit || record.body.kind == "blocker")
        .map(|(_, record)| memory(&checkout, record.clone()))
        .collect();
    let recent = select(cx, project, notes, &SearchArgs { query: args.query.clone(), ..filter() })?
        .into_iter()
        .take(limit);
    let mut resume = Resume {
        project: checkout.root.display().to_string(),
        latest_snapshot: latest.as_ref().map(|record| snapshot(cx, &checkout, record)),
        open_memories,
        recent_memories: recent.map(|record| memory(&checkout, record)).collect(),
        agent: args.agent,
        from_agent: args.from_agent,
        to_agent: args.to_agent,
        session_name: args.session,
        summary: String::new(),
    };
    let drift = latest
        .and_then(|record| Some(Drift::of(&record.body, &checkout).ok()?.lines(&record.body)))
        .unwrap_or_default();
    resume.summary = cx.tools.caller.redactor.text(&summary(&resume, &drift)).into();
    let text = resume.summary.clone();
    Ok((resume, text))
}

fn summary(resume: &Resume, drift: &[String]) -> String {
    let labelled = |label: &str, value: Option<&String>| value.map(|value| format!("{label}: {value}"));
    let list = |label: &str, items: Vec<String>| {
        (!items.is_empty()).then(|| items.iter().fold(format!("{label}:"), |list, item| list + "\n- " + item))
    };
    let part = |lines: Vec<Option<String>>| Some(lines.into_iter().flatten().collect::<Vec<_>>().join("\n"));
    let heading = part(vec![
        labelled("Project", Some(&resume.project)),
        labelled("Storage key", Some(&key(&resume.project))),
        labelled("Context from agent", resume.from_agent.as_ref().or(resume.agent.as_ref())),
        labelled("Intended next agent", resume.to_agent.as_ref()),
        labelled("Session", resume.session_name.as_ref()),
    ]);
    let snapshot = resume.latest_snapshot.as_ref().and_then(|snapshot| {
        part(vec![
            labelled("Latest snapshot", Some(&snapshot.origin.title)),
            snapshot
                .note
                .as_ref()
                .filter(|note| **note != snapshot.origin.title)
                .map(|note| excerpt::head(note, 1000).into()),
            labelled("Branch", snapshot.git.branch.as_ref()),
            list("Changed files", snapshot.git.changed_files.iter().take(40).cloned().collect()),
            list(
                "Patch files",
                snapshot
                    .patches
                    .iter()
                    .map(|patch| format!("{}: {} ({} bytes)", patch.kind, patch.path.display(), patch.bytes))
                    .collect(),
            ),
            list("Since then", drift.to_vec()),
        ])
    });
    let line = |memory: &Memory| {
        let title = if memory.origin.title == memory.body {
            String::new()
        } else {
            format!("{}: ", excerpt::line(&memory.origin.title, 200))
        };
        format!("{title}{} ({}, {})", excerpt::line(&memory.body, 600), memory.kind, memory.origin.id)
    };
    let mut open: Vec<&Memory> = resume.open_memories.iter().collect();
    open.sort_by_key(|memory| memory.kind != "blocker");
    let others = resume
        .recent_memories
        .iter()
        .filter(|recent| open.iter().all(|open| open.origin.id != recent.origin.id))
        .map(line)
        .collect();
    let nothing = (snapshot.is_none() && open.is_empty() && resume.recent_memories.is_empty())
        .then(|| "No Rekord memory found for this scope.".into());
    let parts = [
        heading,
        snapshot,
        list("Open memories", open.into_iter().map(line).collect()),
        list("Recent memories", others),
        nothing,
    ];
    excerpt::head(&parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"), SUMMARY_BYTES).into()
}
