//! Termyte's Work Thread tools.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mcp::tool::Effect::{Adds, Reads};
use crate::mcp::tool::{Cx, Reply, Tool};
use crate::memory::model::Author;
use crate::project::Project;
use crate::store::Record;
use crate::work::{Drift, Edit, NoteKind, Stale, Step, StepStatus, Task, TaskNote};

pub const NAMES: [&str; 5] =
    ["termyte.task_create", "termyte.task_get", "termyte.step_add", "termyte.resume", "termyte.handoff"];

#[derive(Deserialize, JsonSchema)]
struct CreateArgs {
    /// A remote, a path or a folder name. An unknown one names the server's project
    repo_id: String,
    title: String,
    objective: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GetArgs {
    task_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StepArgs {
    task_id: String,
    title: String,
    position: i64,
    /// The task's version as you last saw it
    expected_version: i64,
    verification_type: Option<String>,
    /// A command whose exit 0 verifies the step
    check: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ResumeArgs {
    task_id: String,
    /// Give it to get the drift since the checkpoint
    workspace_root: Option<PathBuf>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
enum Platform {
    ClaudeCode,
    Codex,
    Opencode,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HandoffArgs {
    task_id: String,
    source: Platform,
    target: Platform,
    workspace_root: Option<PathBuf>,
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(NAMES[0], Adds, "Create a task.", |cx, args: CreateArgs| {
            let repo = args.repo_id.trim();
            ensure!(!repo.is_empty(), "repo_id is required");
            let project =
                cx.tools.memory.find_project(repo)?.map_or_else(|| cx.tools.memory.project(), Ok)?;
            let work = cx.tools.work();
            let created =
                work.create_task(project, &args.title, &args.objective, Some(repo.into()), Vec::new())?;
            Reply::json(task(cx, &created)?)
        }),
        Tool::new(NAMES[1], Reads, "Get a task with its steps and decisions.", |cx, args: GetArgs| {
            Reply::json(packet(cx, &args.task_id, None)?)
        }),
        Tool::new(NAMES[2], Adds, "Add a step to a task.", add_step),
        Tool::new(
            NAMES[3],
            Reads,
            "Get a task, and how the workspace has drifted since its checkpoint.",
            |cx, args: ResumeArgs| {
                Reply::json(packet(cx, &args.task_id, workspace(cx, args.workspace_root)?.as_ref())?)
            },
        ),
        Tool::new(
            NAMES[4],
            Adds,
            "Take a checkpoint, and store a packet for the next agent.",
            |cx, args: HandoffArgs| {
                let workspace = workspace(cx, args.workspace_root)?;
                let author = Author { agent: args.source.to_string(), ..cx.tools.memory.author() };
                let there = workspace.as_ref().map(|workspace| cx.tools.moved_to(workspace.root.clone()));
                let work = there.as_ref().unwrap_or(cx.tools).work();
                let handoff =
                    work.handoff(Some(&args.task_id), author, Some(args.target.to_string()), None)?;
                let packet = packet(cx, &args.task_id, workspace.as_ref())?;
                Reply::json(
                    json!({ "id": handoff.global_id, "packet": packet, "briefing": handoff.body.briefing }),
                )
            },
        ),
    ]
}

fn workspace(cx: &Cx, root: Option<PathBuf>) -> Result<Option<Project>> {
    root.map(|root| Ok(Project::of(&cx.tools.sessions.directory(Some(&root)).context("workspaceRoot")?)))
        .transpose()
}

fn task(cx: &Cx, record: &Record<Task>) -> Result<Value> {
    let task = &record.body;
    let active = task.steps.iter().find(|step| step.status == StepStatus::Active);
    let repo_id = task
        .repo_id
        .clone()
        .map_or_else(|| cx.tools.memory.project_row(record.project).map(|row| row.repo_id()), Ok)?;

    Ok(json!({
        "id": record.global_id,
        "repo_id": repo_id,
        "title": task.title,
        "objective": task.objective,
        "status": task.status,
        "current_phase": null,
        "current_step_id": active.map(|step| &step.global_id),
        "version": task.version,
        "created_at": record.at,
        "updated_at": task.updated_at,
        "termkeep_id": record.id,
    }))
}

fn step(task: &Record<Task>, step: &Step) -> Value {
    json!({
        "id": step.global_id,
        "task_id": task.global_id,
        "title": step.title,
        "position": step.position,
        // Termyte has no word for a step that is claimed and not shown to be done.
        "status": if step.status == StepStatus::Done { StepStatus::Active } else { step.status },
        "verification_type": step.verification_type,
        "created_at": step.created_at,
        "updated_at": step.updated_at,
        "number": step.number,
        "check": step.check,
    })
}

fn add_step(cx: &Cx, args: StepArgs) -> Result<Reply> {
    let edit = Edit::AddStep {
        title: args.title,
        check: args.check,
        status: StepStatus::Pending,
        position: Some(args.position),
        verification_type: args.verification_type,
    };

    let work = cx.tools.work();
    match work.edit_task(work.task(Some(&args.task_id))?.id, Some(args.expected_version), [edit]) {
        Ok((mut record, number)) => {
            let added = record.body.step(number.unwrap_or_default())?.clone();
            let mut row = step(&record, &added);
            row["version"] = record.body.version.into();
            Reply::json(row)
        }
        Err(error) => {
            let Stale { named, current } = error.downcast()?;
            let message = format!(
                "version conflict: expected {named}, and the current version is {}",
                current.task.body.version
            );
            let conflict = json!({
                "error": { "code": "VERSION_CONFLICT", "message": message },
                "version": current.task.body.version,
                "task": task(cx, &current.task)?,
            });
            Reply::json(conflict).map(Reply::failed)
        }
    }
}

fn packet(cx: &Cx, reference: &str, workspace: Option<&Project>) -> Result<Value> {
    let record = cx.tools.work().task(Some(reference))?;
    let checkpoint = cx.tools.work().checkpoint_for(Some(&record))?;
    let drift = checkpoint
        .as_ref()
        .zip(workspace)
        .map(|(checkpoint, workspace)| Drift::of(&checkpoint.body, workspace, &cx.tools.caller.home))
        .transpose()?;

    let notes = |dead_ends: bool| {
        let notes = record.body.notes.iter().filter(|note| (note.kind == NoteKind::DeadEnd) == dead_ends);
        let row = |note: &TaskNote| {
            json!({
                "task_id": record.global_id,
                "statement": note.text,
                "actor": note.agent,
                "created_at": note.at,
            })
        };
        notes.map(row).collect::<Vec<_>>()
    };

    Ok(json!({
        "task": task(cx, &record)?,
        "requirements": [],
        "steps": record.body.steps.iter().map(|one| step(&record, one)).collect::<Vec<_>>(),
        "decisions": notes(false),
        "failures": notes(true),
        "checkpoint": checkpoint.as_ref().map(|Record { global_id, at, body, .. }| json!({
            "id": global_id,
            "task_id": record.global_id,
            "session_id": body.author.session,
            "platform": body.author.agent,
            "branch": body.branch,
            "commit_hash": body.commit,
            "changed_files": body.changed_files,
            "conflicts": body.conflicts,
            "created_at": at,
        })),
        "drift": drift,
        "immediate_next_action": record.body.next_step().map(|step| &step.title),
    }))
}
