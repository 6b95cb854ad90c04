//! Records in the shape of Termyte's rows.

use anyhow::Result;
use serde_json::{Value, json};

use crate::memory::model::{Execution, Finding, Memo, Observation, Status, Trace};
use crate::redact::PLACEHOLDER;
use crate::store::{Body, Conversation, Id, Kind, Record};
use crate::tools::Toolbox;

fn conversation<T>(tools: &Toolbox, record: &Record<T>) -> Result<Option<Conversation>> {
    record.conversation.map(|key| tools.memory.conversation(key)).transpose()
}

/// The fields that every row has, and then `own`.
fn row<T>(tools: &Toolbox, record: &Record<T>, own: Value) -> Result<Value> {
    let session = conversation(tools, record)?;
    let project = tools.memory.project_row(record.project)?;
    let workspace = session
        .as_ref()
        .map_or_else(|| project.root.display().to_string(), |session| session.workspace.clone());
    let mut row = json!({
        "id": record.id.number,
        "session_id": session.map(|session| session.name),
        "repo_id": project.repo_id(),
        "workspace_root": workspace,
    });
    if let (Value::Object(row), Value::Object(own)) = (&mut row, own) {
        row.extend(own);
    }
    Ok(row)
}

pub fn numbers(ids: &[Id], kind: Kind) -> Vec<i64> {
    ids.iter().filter(|id| id.kind == kind).map(|id| id.number).collect()
}

pub fn trace(tools: &Toolbox, record: &Record<Trace>) -> Result<Value> {
    let trace = &record.body;
    let findings = record.body.text().matches(PLACEHOLDER).count();
    let derived = conversation(tools, record)?.is_some_and(|session| session.derived >= record.id.number);
    let own = json!({
        "timestamp": record.at,
        "event_type": trace.event_type,
        "platform_event_id": trace.platform_event_id,
        "content_hash": record.global_id,
        "schema_version": 1,
        "ingested_at": trace.ingested_at,
        "tool_name": trace.tool_name,
        "tool_input": trace.tool_input,
        "tool_output": trace.tool_output,
        "files_read": trace.files_read,
        "files_modified": trace.files_modified,
        "user_prompt": trace.user_prompt,
        "final_response": trace.final_response,
        "redaction": { "applied": findings > 0, "findings": vec![PLACEHOLDER; findings] },
        "processed_at": derived.then_some(trace.ingested_at),
        "pipeline_state": if derived { "observation_ready" } else { "captured" },
        "agent": trace.agent,
        "exit_code": trace.run.as_ref().and_then(|run| run.exit),
        "run": trace.run.clone().map(|run| Execution { parsed: Default::default(), reading: None, ..run }),
    });
    row(tools, record, own)
}

pub fn observation_type(observation: &Observation) -> &'static str {
    match observation.finding {
        Finding::Fix => "bugfix",
        Finding::Failed | Finding::Flaky | Finding::Unexplained => "warning",
        Finding::Passed | Finding::FilesChanged | Finding::Unknown => "fact",
    }
}

pub fn observation(tools: &Toolbox, record: &Record<Observation>) -> Result<Value> {
    let observation = &record.body;
    let own = json!({
        "type": observation_type(observation),
        "title": observation.title,
        "description": observation.description,
        "files_read": [],
        "files_modified": observation.files_modified,
        "commands_executed": observation.commands,
        "source_trace_ids": numbers(&observation.traces, Kind::Trace),
        "created_at": record.at,
        "processed_at": record.at,
        "lifecycle_state": "indexed",
    });
    row(tools, record, own)
}

pub fn title(memo: &Memo) -> String {
    crate::excerpt::line(memo.title.as_ref().unwrap_or(&memo.text), 120)
}

pub fn memory(tools: &Toolbox, record: &Record<Memo>) -> Result<Value> {
    let memo = &record.body;
    let traces = numbers(&record.body.evidence, Kind::Trace);
    let observations = numbers(&record.body.evidence, Kind::Observation);
    let state = match memo.status {
        Status::Open | Status::Resolved => "active",
        Status::Superseded => "superseded",
        Status::Conflicted => "conflicted",
    };
    let own = json!({
        "session_id": memo.author.session,
        "type": memo.kind,
        "title": title(memo),
        "description": memo.text,
        "files_read": memo.files,
        "files_modified": [],
        "source_observation_ids": observations,
        "source_trace_ids": traces,
        "created_at": record.at,
        "embedding": null,
        "state": state,
        "lifecycle_state": state,
        "importance": memo.standing.importance,
        "confidence": memo.standing.confidence,
        "usage_count": memo.standing.uses,
        "last_accessed_at": memo.standing.used_at,
        "last_reinforced_at": memo.standing.reinforced_at,
        "decayed_score": memo.freshness(),
        "content_hash": memo.key(),
        "canonical_key": record.global_id,
        "superseded_by": memo.superseded_by.map(|id| id.number),
        "applicability_evidence": {
            "files": memo.files,
            "commands": [],
            "trace_ids": traces,
            "observation_ids": observations,
        },
    });
    row(tools, record, own)
}

pub fn edges(record: &Record<Memo>) -> Vec<Value> {
    let edge = |new: Id, old: Id| json!({ "source_memory_id": new.number, "target_memory_id": old.number, "edge_type": "supersedes" });
    let older = record.body.supersedes.iter().map(|old| edge(record.id, *old));
    older.chain(record.body.superseded_by.map(|new| edge(new, record.id))).collect()
}

pub fn memory_markdown(record: &Record<Memo>) -> String {
    let memo = &record.body;
    let files = if memo.files.is_empty() {
        String::new()
    } else {
        format!("\n\nFiles read: {}", memo.files.join(", "))
    };
    format!("# [{}] {}\n\n{}{files}", memo.kind, title(memo), memo.text)
}
