//! Short ways to fill a project and to ask it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Client, Reply, Run, Sandbox, Value, json};

#[track_caller]
pub fn remember(client: &Client, text: &str) -> String {
    client.call("remember", json!({"text": text})).field("id")
}

#[track_caller]
pub fn recall(client: &Client, query: &str) -> Reply {
    client.call("recall", json!({"query": query}))
}

/// One field of each object in a list.
#[track_caller]
pub fn column(rows: &Value, field: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap().into()).collect()
}

/// The ids that `termyte.search` finds, best first.
#[track_caller]
pub fn found(client: &Client, arguments: Value) -> Vec<String> {
    column(&client.call("termyte.search", arguments).json()["results"], "id")
}

pub fn json_lines(lines: impl IntoIterator<Item = Value>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

/// Runs `import traces` or `memory import` on these lines.
#[track_caller]
pub fn import(sandbox: &Sandbox, command: [&str; 2], text: impl AsRef<[u8]>) -> Reply {
    let path = sandbox.write(sandbox.root.join("import.jsonl"), text);
    sandbox.cli(&[command[0], command[1], path.to_str().unwrap()]).ok()
}

#[track_caller]
pub fn import_traces(sandbox: &Sandbox, traces: impl IntoIterator<Item = Value>) -> Reply {
    import(sandbox, ["import", "traces"], json_lines(traces))
}

/// Five traces: a prompt, an edit, a test that fails and then passes, and a reply.
pub fn session(name: &str, topic: &str, file: &str) -> Vec<Value> {
    let test = |exit: i32, output: &str| {
        let command = json!({"command": format!("cargo test {topic}")});
        json!({"tool_name": "Bash", "tool_input": command, "tool_output": output, "exit_code": exit})
    };
    let mut traces = vec![
        json!({"user_prompt": format!("Mend the {topic}")}),
        test(101, &format!("error: the {topic} overflowed")),
        json!({"tool_name": "Edit", "tool_input": {"file_path": file, "new_string": topic}}),
        test(0, "all good"),
        json!({"final_response": format!("The {topic} is mended")}),
    ];
    let start = 1_700_000_000_000 + name.bytes().map(usize::from).sum::<usize>() * 1000;
    for (turn, trace) in traces.iter_mut().enumerate() {
        trace["session_id"] = name.into();
        trace["timestamp"] = (start + turn).into();
    }
    traces
}

pub fn cli_in(sandbox: &Sandbox, dir: &Path, args: &[&str]) -> Run {
    Run::of(sandbox.command(args).current_dir(dir), b"")
}

pub fn database(sandbox: &Sandbox) -> PathBuf {
    sandbox.data().join("termkeep.db")
}

pub fn sql(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(database(sandbox)).unwrap()
}

pub fn count(sandbox: &Sandbox, kind: &str) -> usize {
    let query = "SELECT count(*) FROM records WHERE kind = ?";
    sql(sandbox).query_row(query, [kind], |row| row.get::<_, u32>(0)).unwrap() as usize
}

/// The contents of every file below a folder.
pub fn contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let below = |path: PathBuf| match path.is_dir() {
        true => contents(&path),
        false => BTreeMap::from([(path.clone(), fs::read(path).unwrap())]),
    };
    paths.flat_map(below).collect()
}
