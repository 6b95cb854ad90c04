//! Reads an agent's to-do list and its plan out of the tools and the prompts that its client has for them.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use super::Agent;
use super::event::Origin;
use super::tool_call::{Call, End};
use super::wire::{self, text_of};
use crate::memory::model::{Planning, Progress, TodoChange, strings};

/// Codex has no tool for proposing a plan, so the item of one becomes a call of this name.
pub const PROPOSAL: &str = "proposed_plan";
/// Claude Code and Codex start a cleared conversation with one of these, and give the plan after that line.
const HANDED_OVER: [&str; 2] = ["Implement the following plan:", "A previous agent produced the plan below"];
/// Claude Code ends such a prompt with this.
const AFTERWORD: &str = "\nIf you need specific details from before exiting plan mode";
/// A larger file is no plan.
const FILE_BYTES: u64 = 1 << 20;

pub fn of_prompt(prompt: &str) -> Option<Planning> {
    if HANDED_OVER.iter().any(|start| prompt.starts_with(start)) {
        let plan = prompt.strip_prefix(HANDED_OVER[0]).or_else(|| Some(prompt.split_once('\n')?.1))?;
        return filled(plan.rsplit_once(AFTERWORD).map_or(plan, |(plan, _)| plan)).map(Planning::Approved);
    }
    // Codex sends the first when its user accepts a proposal, and Cursor the second.
    let accepts = prompt.trim_end_matches('.').eq_ignore_ascii_case("Implement the plan")
        || prompt.lines().any(|line| line.starts_with("Implement the plan as specified"));
    accepts.then_some(Planning::Accepted)
}

pub fn of_reply(reply: &str) -> Option<Planning> {
    filled(wire::tagged(reply, PROPOSAL)?).map(Planning::Proposed)
}

/// A call that has failed says nothing, and neither does a subagent's.
pub fn of_call(origin: &Origin, call: &Call) -> Option<Planning> {
    if origin.subagent.is_some() || !matches!(call.end, End::Exit(0) | End::Unknown) {
        return None;
    }
    let Call { input, output, .. } = call;
    let said = || strings(output);
    match call.name.to_lowercase().replace('_', "").as_str() {
        "todowrite" | "writetodos" | "updatetodo" | "updatetodos" => list(&input["todos"])
            .map(if input["merge"] == true { Planning::Changed } else { Planning::Listed }),
        // Codex reports an error as it does a result.
        "updateplan" if ["not allowed", "failed to", "unsupported"].iter().any(|no| said().contains(no)) => {
            None
        }
        "updateplan" => list(&input["plan"]).map(Planning::Listed),
        "taskcreate" | "trackercreatetask" => {
            let key = key(&output["task"]["id"]).or_else(|| created_key(&said()));
            Some(Planning::Changed(vec![TodoChange { key, ..todo(input, &["subject", "title"]) }]))
        }
        "taskupdate" if output["success"] == false || said().starts_with("Task not found") => None,
        "taskupdate" | "trackerupdatetask" => {
            Some(Planning::Changed(vec![todo(input, &["subject", "title"])]))
        }
        "sql" if origin.agent == Agent::Copilot && changes_todos(&text_of(&input["query"])) => {
            table(&beside_transcript(origin, "session.db")?).map(Planning::Listed)
        }
        "exitplanmode" => approved(origin, call).map(Planning::Approved),
        "createplan" | "proposedplan" => filled(input["plan"].as_str()?).map(Planning::Proposed),
        _ => None,
    }
}

fn filled(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn key(id: &Value) -> Option<String> {
    wire::string(id).or_else(|| id.as_u64().map(|id| id.to_string()))
}

/// Claude Code answers `Task #1 created`, and Gemini CLI `Created task a1b2c3: …`.
fn created_key(said: &str) -> Option<String> {
    let (_, rest) = said.split_once("Task #").or_else(|| said.split_once("Created task "))?;
    filled(rest.split([' ', ':']).next()?)
}

/// The first of the fields `names` that the item has is its text.
fn todo(item: &Value, names: &[&str]) -> TodoChange {
    TodoChange {
        key: key(&item["taskId"]).or_else(|| key(&item["id"])),
        text: names.iter().find_map(|name| filled(item[name].as_str()?)),
        progress: item["status"].as_str().map(progress),
    }
}

fn progress(status: &str) -> Progress {
    match status.to_lowercase().trim_start_matches("todo_status_") {
        "in_progress" | "in-progress" | "inprogress" => Progress::Active,
        "blocked" => Progress::Blocked,
        "completed" | "done" | "closed" => Progress::Done,
        "cancelled" | "canceled" | "deleted" => Progress::Dropped,
        _ => Progress::Pending,
    }
}

/// A list is an array, which may come inside a string, or a Markdown checklist.
fn list(todos: &Value) -> Option<Vec<TodoChange>> {
    let of_items = |items: &Vec<Value>| -> Vec<TodoChange> {
        items.iter().map(|item| todo(item, &["content", "step", "title", "description"])).collect()
    };
    let Some(text) = todos.as_str() else { return todos.as_array().map(of_items) };
    let checklist = || text.lines().filter_map(checkbox).collect();
    Some(serde_json::from_str(text).map_or_else(|_| checklist(), |items| of_items(&items)))
}

fn checkbox(line: &str) -> Option<TodoChange> {
    let line = line.trim_start_matches(|c: char| c.is_ascii_digit() || " \t-*+.".contains(c));
    let (mark, text) = line.strip_prefix('[')?.split_once("] ")?;
    let progress = match mark {
        " " => Progress::Pending,
        "x" | "X" => Progress::Done,
        "-" | "~" | ">" => Progress::Active,
        _ => return None,
    };
    Some(TodoChange { key: None, text: filled(text), progress: Some(progress) })
}

fn changes_todos(query: &str) -> bool {
    let query = query.to_lowercase();
    query.contains("todos")
        && ["insert", "update", "delete", "replace"].iter().any(|verb| query.contains(verb))
}

fn beside_transcript(origin: &Origin, name: &str) -> Option<PathBuf> {
    Some(origin.transcript.as_ref()?.with_file_name(name)).filter(|file| file.is_file())
}

/// Copilot CLI keeps its to-dos in a table of its session's database.
fn table(database: &Path) -> Option<Vec<TodoChange>> {
    let database = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
    database.busy_timeout(std::time::Duration::from_millis(100)).ok()?;
    let mut query = database.prepare("SELECT title, status FROM todos ORDER BY rowid LIMIT 1000").ok()?;
    let rows = query.query_map([], |row| {
        let status: Option<String> = row.get(1)?;
        Ok(TodoChange { key: None, text: row.get(0)?, progress: status.as_deref().map(progress) })
    });
    rows.ok()?.collect::<Result<_, _>>().ok()
}

/// The plan in the result comes first, since the person may have edited the one in the call.
fn approved(origin: &Origin, Call { input, output, .. }: &Call) -> Option<String> {
    let said = text_of(output);
    let verdict = said.trim_start().lines().next().unwrap_or_default().to_lowercase();
    let is_rejected = ["rejected", "not approved", "submitted to"].iter().any(|no| verdict.contains(no));
    // Only Claude Code reports a rejection as a failure.
    let is_approved = origin.agent == Agent::ClaudeCode || verdict.contains("approved");
    if is_rejected || !is_approved || output["awaitingLeaderApproval"] == true {
        return None;
    }

    let quoted = said.split_once("## Approved Plan").and_then(|(_, rest)| Some(rest.split_once('\n')?.1));
    let given = [output["plan"].as_str(), quoted, input["plan"].as_str()];
    given.into_iter().flatten().find_map(filled).or_else(|| {
        let named =
            said.lines().find_map(|line| line.split_once("saved to: ").or(line.split_once("stored at: ")));
        let paths =
            [output["filePath"].as_str(), named.map(|(_, path)| path), input["planFilePath"].as_str()];
        let own = beside_transcript(origin, "plan.md").filter(|_| origin.agent == Agent::Copilot);
        let mut files = paths.into_iter().flatten().map(|path| origin.cwd.join(path.trim())).chain(own);
        files.find_map(|file| plan_file(&file)).or_else(|| filled(input["summary"].as_str()?))
    })
}

fn plan_file(file: &Path) -> Option<String> {
    let is_plan = file.extension()? == "md" && file.metadata().ok()?.len() <= FILE_BYTES;
    filled(&String::from_utf8_lossy(&is_plan.then(|| wire::end_of(file, 0, FILE_BYTES))??))
}
