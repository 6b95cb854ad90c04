//! A conversation with each client, kept in `recordings/`: what its hooks sent, and what it stored itself.
//!
//! A line of a recording is an [`Entry`]. Long texts, which are the client's own instructions, are cut.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::{Captures, Regex};
use rusqlite::Connection;
use rusqlite::types::Value as Sql;
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::project::{self, RIGHT};
use crate::rig::Rig;
use crate::support::{BINARY, Sandbox, Value, files_under, json};

/// Stands for the sandbox's folder.
const ROOT: &str = "/scratch";
const DATABASE: &str = ".local/share/opencode/opencode.db";
const TABLES: [&str; 6] = ["project", "session", "message", "part", "session_v2", "session_message"];
const TEXT_BYTES: usize = 900;
const BULK: &str =
    "attachment api-request hook. permission. session. system world_state token_ developer additional_tools";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Entry {
    Hook(Value),
    /// A line of a file below the home.
    Line(PathBuf, Value),
    Row(String, serde_json::Map<String, Value>),
}

fn path(agent: Agent) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/clients/recordings/{agent:?}.jsonl").to_lowercase())
}

/// The files in which clients keep their conversations.
fn transcripts(home: &Path) -> Vec<PathBuf> {
    let folders = [".claude/projects", ".codex/sessions", ".gemini/tmp", ".copilot/session-state"];
    let files = folders.into_iter().flat_map(|folder| files_under(&home.join(folder), |_| true));
    files
        .filter(|file| file.extension().is_some_and(|end| end == "jsonl") || file.ends_with(".project_root"))
        .collect()
}

pub struct Recorder {
    agent: Agent,
    /// Each hook's payload, and the length of every transcript at that time.
    log: PathBuf,
}

impl Recorder {
    /// With `UPDATE` set, puts a script between the client and termkeep.
    pub fn start(agent: Agent, rig: &Rig) -> Option<Self> {
        std::env::var_os("UPDATE")?;
        let sandbox = &rig.sandbox;
        let log = sandbox.root.join("hooks.log");
        let script = format!(
            "#!/bin/bash\n[ \"$1\" = hook ] || exec {BINARY} \"$@\"\npayload=$(cat)\n\
             echo \"$(find ~/.claude ~/.codex ~/.gemini ~/.copilot -name '*.jsonl' -printf '%s %p\\t' 2>/dev/null)$payload\" >>{}\n\
             exec {BINARY} \"$@\" <<<\"$payload\"\n",
            log.display()
        );
        let spy = sandbox.write(sandbox.root.join("bin/termkeep"), script);
        fs::set_permissions(&spy, Permissions::from_mode(0o755)).unwrap();
        for file in files_under(&sandbox.home, |_| true) {
            if let Some(text) = fs::read_to_string(&file).ok().filter(|text| text.contains(BINARY)) {
                sandbox.write(file, text.replace(BINARY, spy.to_str().unwrap()));
            }
        }
        if agent == Agent::Codex {
            let config = sandbox.home.join(".codex/config.toml");
            sandbox.write(&config, sandbox.read(&config).split("\n[hooks.state").next().unwrap());
            rig.trust_codex_hooks();
        }
        Some(Self { agent, log })
    }

    pub fn save(&self, sandbox: &Sandbox) {
        let mut files: Vec<(PathBuf, usize)> =
            transcripts(&sandbox.home).into_iter().map(|file| (file, 0)).collect();
        let mut entries = Vec::new();
        let mut catch_up = |entries: &mut Vec<Entry>, length_of: &dyn Fn(&Path) -> usize| {
            for (file, done) in &mut files {
                let name = file.strip_prefix(&sandbox.home).unwrap();
                for line in sandbox.read(&file)[*done..].split_inclusive('\n') {
                    if *done + line.len() > length_of(file) {
                        break;
                    }
                    *done += line.len();
                    entries.extend(shortened_line(line).map(|line| Entry::Line(name.into(), line)));
                }
            }
        };
        for line in sandbox.read(&self.log).lines() {
            let (lengths, payload) = line.rsplit_once('\t').unwrap_or(("", line));
            let lengths = lengths.split('\t').filter_map(|pair| pair.split_once(' '));
            catch_up(&mut entries, &|file| {
                let length = lengths.clone().find(|(_, name)| Path::new(name) == file);
                length.map_or(0, |(length, _)| length.parse().unwrap())
            });
            entries.push(Entry::Hook(shortened(serde_json::from_str(payload).unwrap())));
        }
        catch_up(&mut entries, &|_| usize::MAX);
        entries.extend(rows(&sandbox.home.join(DATABASE)));

        let text: String = entries.iter().map(|entry| format!("{}\n", json!(entry))).collect();
        let name = sandbox.root.file_name().unwrap().to_str().unwrap();
        let text = text.replace(sandbox.root.to_str().unwrap(), ROOT).replace(name, "scratch");
        sandbox.write(path(self.agent), text.replace(env!("CARGO_MANIFEST_DIR"), "/termkeep"));
    }
}

fn shortened(value: Value) -> Value {
    match value {
        Value::String(text) if text.len() > TEXT_BYTES && !text.contains("Traceback") => {
            let [head, tail] = [30, text.len() - 30].map(|at| text.floor_char_boundary(at));
            format!("{}…{}", &text[..head], &text[tail..]).into()
        }
        Value::Array(items) => items.into_iter().map(shortened).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, field)| (key, shortened(field))).collect(),
        other => other,
    }
}

/// Nothing for one that holds nothing of the conversation.
fn shortened_line(line: &str) -> Option<Value> {
    let line = serde_json::from_str(line).map_or_else(|_| line.into(), shortened);
    let kinds = [&line["type"], &line["payload"]["type"], &line["payload"]["role"]].map(|kind| kind.as_str());
    let is_bulk =
        kinds.into_iter().flatten().any(|kind| BULK.split(' ').any(|start| kind.starts_with(start)));
    (!is_bulk).then_some(line)
}

fn rows(database: &Path) -> Vec<Entry> {
    let Some(database) = database.exists().then(|| Connection::open(database).unwrap()) else {
        return Vec::new();
    };
    let mut entries = Vec::new();
    for table in TABLES {
        let Ok(mut query) = database.prepare(&format!("SELECT * FROM {table}")) else { continue };
        let names: Vec<String> = query.column_names().map(Into::into).collect();
        let row = |row: &rusqlite::Row| {
            let field = |name: &String| match row.get_unwrap(name.as_str()) {
                Sql::Integer(number) => (name.clone(), number.into()),
                Sql::Text(text) => (name.clone(), text.into()),
                _ => (name.clone(), Value::Null),
            };
            Ok(Entry::Row(table.into(), names.iter().map(field).collect()))
        };
        entries.extend(query.query_map([], row).unwrap().map(Result::unwrap));
    }
    entries
}

/// Gives the sandbox as the conversation has left it.
pub fn replay(agent: Agent) -> Sandbox {
    // Claude Code was recorded under `-p`, and tells that to its hooks by this variable.
    let sandbox = project::new().with_env("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    let text = fs::read_to_string(path(agent)).unwrap().replace(ROOT, sandbox.root.to_str().unwrap());
    let mut told = String::new();
    let mut shift = 0;
    for line in text.lines() {
        match serde_json::from_str(&brought_forward(line, &mut shift)).unwrap() {
            Entry::Hook(payload) => {
                if payload["tool_input"].to_string().contains(RIGHT) {
                    project::write_total(&sandbox, RIGHT);
                }
                told += &sandbox.cli_with_input(&["hook", agent.name()], payload.to_string()).ok().text;
            }
            Entry::Line(file, line) => {
                let file = sandbox.home.join(file);
                let line = line.as_str().map_or(line.to_string(), Into::into);
                sandbox.write(&file, fs::read_to_string(&file).unwrap_or_default() + &line + "\n");
            }
            Entry::Row(table, row) => insert(&sandbox.home.join(DATABASE), &table, &row),
        }
    }
    assert_eq!(told.matches("verdict=failed").count(), 1, "{told}");
    sandbox
}

/// Moves each time by `shift` milliseconds, which grows so that none is in the past.
fn brought_forward(line: &str, shift: &mut i64) -> String {
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\d{4}-\d\d-\d\dT[\d:.]+Z|(?-u:\b)1\d{12}(?-u:\b)").unwrap());
    let moved = |found: &Captures| {
        let date = found[0].parse::<Timestamp>().ok();
        let time = date.map_or_else(|| found[0].parse().unwrap(), Timestamp::as_millisecond);
        *shift = (*shift).max(Timestamp::now().as_millisecond() - time);
        let time = time + *shift;
        date.map_or(time.to_string(), |_| Timestamp::from_millisecond(time).unwrap().to_string())
    };
    TIME.replace_all(line, moved).into()
}

fn insert(database: &Path, table: &str, row: &serde_json::Map<String, Value>) {
    fs::create_dir_all(database.parent().unwrap()).unwrap();
    let database = Connection::open(database).unwrap();
    let list = |each: fn(&String) -> String| row.keys().map(each).collect::<Vec<_>>().join(", ");
    let columns = list(|name| format!("\"{name}\""));
    database
        .execute_batch(&format!("PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS {table} ({columns})"))
        .unwrap();
    let values = list(|name| format!("?1 ->> '{name}'"));
    database.execute(&format!("INSERT INTO {table} VALUES ({values})"), [json!(row).to_string()]).unwrap();
}
