//! OpenCode, in its versions 1 and 2. A plugin stands in for hooks, and its conversations are in a database.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags, Row};
use serde_json::{Value, json};

use crate::agents::event::{Event, Origin};
use crate::agents::hook::launch::Launch;
use crate::agents::hook::{Moment, Payload, usual_answer};
use crate::agents::observing::{self, Observing, Way};
use crate::agents::setup::{Allow, Install, Part, Setting, json};
use crate::agents::tool_call::{self, Call, End};
use crate::agents::wire::{self, text_of};
use crate::agents::{Agent, Client, Parsed};
use crate::home;
use crate::memory::Capture;
use crate::memory::model::EventType;

pub(in crate::agents) const CLIENT: Client = Client {
    program: "opencode",
    launch: Some(Launch {
        flag: Some("--prompt"),
        takers: &["run", "--prompt"],
        take_words: None,
        attaches: false,
        hooks_inherit: false,
    }),
    folder: ".config/opencode",
    moved_by: Some(("XDG_CONFIG_HOME", "opencode")),
    settings,
    asks_first: false,
    next_step: super::RESTART,
    // The plugin's names.
    events: &[
        ("SessionStart", Moment::Start),
        ("UserPromptSubmit", Moment::Prompt),
        ("PreToolUse", Moment::BeforeTool),
        ("PostToolUse", Moment::AfterTool),
        ("PostToolUseFailure", Moment::ToolFailed),
        ("Notification", Moment::Notice),
        ("Stop", Moment::Stop),
        ("StopFailure", Moment::StopFailed),
        ("PreCompact", Moment::BeforeCompaction),
        ("PostCompact", Moment::AfterCompaction),
    ],
    before_tools: "",
    observing: Some(Observing {
        way: Way::Variables,
        session: None,
        shells: &["bash", "zsh"],
        temp_dirs: Vec::new,
        obstacle: |_, _| None,
    }),
    decode,
    answer: usual_answer,
    answers_stop: false,
    roams: false,
    reader: None,
    left_out: None,
    history: Some(|_| {
        let data = home::variable("XDG_DATA_HOME").unwrap_or(home::user_home()?.join(".local/share"));
        Ok(vec![data.join("opencode/opencode.db")])
    }),
    database: Some(read_database),
};

const PLUGIN: &str = include_str!("opencode-plugin.js");
#[rustfmt::skip]
const BOOKKEEPING: &[&str] = &["reasoning", "step-start", "step-finish", "snapshot", "patch", "file", "agent", "retry",
    "subtask", "compaction", "system", "shell", "idle", "agent-switched", "model-switched", "location-switched", "skill"];

/// The tables of rows and of sessions, and a query for a row's session, message, data and times. In version 1 a row
/// is a part of a message, and a message that has failed may have none.
const QUERIES: [(&str, &str, &str); 2] = [
    (
        "part",
        "session",
        "SELECT m.session_id, m.id, m.data, p.data, p.time_created AS at, p.{changed} AS changed, p.id AS rank \
         FROM part p JOIN message m ON m.id = p.message_id WHERE max(changed, {message}) > ?1 UNION ALL \
         SELECT m.session_id, m.id, m.data, NULL, {message}, {message}, '' FROM message m \
         WHERE {message} > ?1 AND json_valid(m.data) AND m.data ->> 'error' NOT NULL ORDER BY at, rank",
    ),
    (
        "session_message",
        "session_v2",
        "SELECT session_id, {id}, json_object('role', type), data, time_created, {changed} AS changed \
         FROM session_message WHERE changed > ?1 ORDER BY time_created, seq",
    ),
];

fn settings(install: &Install) -> Result<Vec<Setting>> {
    let config =
        if install.folder.join("opencode.jsonc").exists() { "opencode.jsonc" } else { "opencode.json" };
    let [bash_env, zdotdir] = observing::values(&install.folder);
    let variables = format!("VARIABLES = {}", json!({ "BASH_ENV": bash_env, "ZDOTDIR": zdotdir }));
    let plugin = install.program.as_ref().map(|program| {
        let plugin = PLUGIN.replacen("VARIABLES = { ZDOTDIR: \"\" }", &variables, 1);
        plugin.replacen("BINARY = \"termkeep\"", &format!("BINARY = {}", json!(program)), 1)
    });
    let entry = install.command_line().map(|words| json!({ "type": "local", "command": words }));
    let rules = |allow: Allow| allow.names("termkeep_*", |tool| format!("termkeep_{tool}"));
    Ok(vec![
        Setting::shared(install.folder.join(config), Part::Server, move |text| {
            json::server(text, "mcp", entry.clone())
        }),
        install.approval(config, move |text, allow| json::permissions(text, allow, rules)),
        Setting::own(install.folder.join("plugins/termkeep.js"), Part::Hooks, Some(plugin)),
        install.script()?,
        install.zshenv(),
        install.skill(),
    ])
}

fn decode(moment: Moment, payload: Payload, _: &mut Origin) -> Option<Event> {
    match moment {
        Moment::AfterTool => {
            let result = completed(payload.tool_name.as_deref()?, &payload.tool_response);
            payload.called(result)
        }
        Moment::ToolFailed => {
            let result = thrown(&payload.error);
            payload.called(result)
        }
        Moment::Notice => wire::string(&payload.own["last_words"])
            .map(Event::Narrated)
            .or_else(|| notice(&payload.own["notice"])),
        Moment::StopFailed => cut_off(&payload.error),
        _ => payload.usual(moment),
    }
}

/// `result` is as the plugin gets it or as the database has it, in either version.
fn completed(tool: &str, result: &Value) -> (Value, End) {
    let output = wire::string(&result["output"]);
    if !tool_call::is_shell(tool) {
        return (output.unwrap_or_else(|| text_of(&result["content"])).into(), End::Exit(0));
    }
    // Version 2 tells the model of the exit code in a block of its own.
    let output = output.unwrap_or_else(|| text_of(&result["content"][0]["text"]));
    let output = wire::without_tag(&output, "shell_metadata");
    let field = |name: &str| {
        [result, &result["metadata"], &result["output"]].into_iter().find_map(|part| part.get(name))
    };
    match (field("exit").and_then(wire::exit_code), field("shellID")) {
        (Some(exit), _) => (output.trim_start_matches("(no output)").into(), End::Exit(exit)),
        (None, Some(job)) => (Value::Null, End::Running(wire::string(job))),
        (None, None) => (output.into(), End::Stopped),
    }
}

fn thrown(error: &Value) -> (Value, End) {
    let message = wire::error_message(error);
    let end = match &message {
        message if tool_call::is_refusal(message) => End::Refused,
        message if message.starts_with("Tool execution aborted") => End::Stopped,
        _ => End::Failed,
    };
    (message.into(), end)
}

/// Version 2's message that a background command has ended.
fn notice(message: &Value) -> Option<Event> {
    let exit = wire::exit_code(&message["metadata"]["exit"])?;
    let output = message["text"].as_str()?.split_once(">\n")?.1.trim_end_matches("</shell>").trim_end();
    let output =
        output.trim_end_matches(&format!("Exited with code {exit}")).trim_start_matches("(no output)");
    Some(Event::Finished {
        call: None,
        job: wire::string(&message["metadata"]["shellID"]),
        exit,
        output: output.trim_end().into(),
    })
}

fn cut_off(error: &Value) -> Option<Event> {
    let is_users_doing = error["name"] == "MessageAbortedError" || error["type"] == "aborted";
    (!error.is_null() && !is_users_doing).then(|| Event::CutOff(wire::error_message(error)))
}

struct Session {
    parent: Option<String>,
    folder: Option<PathBuf>,
    /// The main working tree of its project.
    repository: Option<PathBuf>,
}

fn sessions(database: &Connection, table: &str) -> rusqlite::Result<HashMap<String, Session>> {
    let has = |table, column| database.column_exists(None::<&str>, table, column);
    let parent = if has(table, "parent_id")? { "parent_id" } else { "NULL" };
    let root = if has("project", "worktree")? {
        "(SELECT worktree FROM project WHERE id = project_id)"
    } else {
        "NULL"
    };
    let read = |row: &Row| {
        let path = |at| row.get::<_, Option<String>>(at).map(|path| path.map(PathBuf::from));
        Ok((row.get(0)?, Session { parent: row.get(1)?, folder: path(2)?, repository: path(3)? }))
    };
    database
        .prepare(&format!("SELECT id, {parent}, directory, {root} FROM {table}"))?
        .query_map([], read)?
        .collect()
}

fn origin(sessions: &HashMap<String, Session>, id: String, cwd: &Path) -> Origin {
    let own = sessions.get(&id);
    let parents = std::iter::successors(own.and_then(|own| own.parent.as_ref()), |id| {
        sessions.get(*id)?.parent.as_ref()
    });
    let folder = own.and_then(|own| own.folder.clone()).unwrap_or(cwd.into());
    let mut origin = match parents.take(sessions.len()).last() {
        Some(root) => Origin { subagent: Some(id), ..Origin::new(Agent::Opencode, root.clone(), folder) },
        None => Origin::new(Agent::Opencode, id, folder),
    };
    origin.leads.folder = own.and_then(|own| own.repository.clone());
    origin
}

/// It is opened read-only.
fn read_database(
    path: &Path,
    since: u64,
    cwd: &Path,
    each: &mut dyn FnMut(Result<Parsed>) -> Result<()>,
) -> Result<u64> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let has = |table, column| {
        database.column_exists(None::<&str>, table, column).context("it is not an OpenCode database")
    };

    let mut latest = since.cast_signed();
    let mut understood = false;
    let mut last_words = HashMap::new();
    for (table, session_table, query) in QUERIES {
        let query = query
            .replace("{changed}", if has(table, "time_updated")? { "time_updated" } else { "time_created" })
            .replace("{message}", if has("message", "time_updated")? { "m.time_updated" } else { "0" })
            .replace("{id}", if has(table, "id")? { "id" } else { "CAST(seq AS TEXT)" });
        let (Ok(mut statement), Ok(sessions)) =
            (database.prepare(&query), sessions(&database, session_table))
        else {
            continue;
        };
        understood = true;

        let mut rows = statement.query([since.cast_signed()])?;
        while let Some(row) = rows.next()? {
            let mut parse = || {
                latest = latest.max(row.get(5)?);
                let origin =
                    Origin { turn: row.get(1)?, at: row.get(4)?, ..origin(&sessions, row.get(0)?, cwd) };
                let json = |at| {
                    anyhow::Ok(
                        row.get::<_, Option<String>>(at)?
                            .map(|text| wire::parse(text.as_bytes()))
                            .transpose()?,
                    )
                };

                Ok(record(
                    &origin,
                    &json(2)?.unwrap_or_default(),
                    &json(3)?.unwrap_or_default(),
                    table == "part",
                ))
            };
            each(parse().map(|parsed| holding_last_words(parsed, &mut last_words)))?;
        }
    }
    ensure!(understood, "its tables are not those of OpenCode 1 or 2");
    last_words.into_values().try_for_each(|words| each(Ok(Some(words).into())))?;
    Ok(latest.cast_unsigned())
}

/// Holds back each session's latest words between calls, and gives them only if their turn ends with no reply.
fn holding_last_words(parsed: Parsed, held: &mut HashMap<String, Capture>) -> Parsed {
    let Parsed::Events(captures) = parsed else { return parsed };
    let mut kept = Vec::new();
    for capture in captures {
        match capture.trace.event_type {
            EventType::Narration => {
                held.insert(capture.session.clone(), capture);
                continue;
            }
            EventType::AssistantMessage => drop(held.remove(&capture.session)),
            EventType::UserPrompt | EventType::SessionEnd => kept.extend(held.remove(&capture.session)),
            _ => {}
        }
        kept.push(capture);
    }
    Parsed::Events(kept)
}

/// `data` is a part of `message`, or in version 2 the whole of one with that role.
pub(in crate::agents) fn record(origin: &Origin, message: &Value, data: &Value, is_part: bool) -> Parsed {
    let role = message["role"].as_str().unwrap_or_default();
    let parts = || data["content"].as_array().into_iter().flatten();
    let events: Vec<(Event, Option<i64>)> =
        match if is_part { data["type"].as_str().unwrap_or("error") } else { role } {
            "error" => Vec::from_iter(cut_off(&message["error"]).zip(Some(None))),
            "text" if data["synthetic"] == true => Vec::new(),
            "text" if role == "user" => vec![(Event::Prompt(text_of(&data["text"])), None)],
            "text" if message["summary"] == true => vec![(Event::Compacted(text_of(&data["text"])), None)],
            "text" => {
                let text = text_of(&data["text"]);
                vec![reply(message, text.clone()).unwrap_or((Event::Narrated(text), None))]
            }
            "tool" => Vec::from_iter(called(data)),
            "user" => vec![(Event::Prompt(text_of(data.get("text").unwrap_or(&data["content"]))), None)],
            "assistant" => {
                let said = parts()
                    .rfind(|part| part["type"] == "text")
                    .filter(|_| parts().all(|part| part["type"] != "tool"));
                let ending =
                    cut_off(&data["error"]).zip(Some(None)).or_else(|| reply(data, text_of(&said?["text"])));
                let words = parts().rfind(|part| part["type"] == "text");
                let words = words.map(|part| (Event::Narrated(text_of(&part["text"])), None));
                words.into_iter().chain(parts().filter_map(called)).chain(ending).collect()
            }
            "synthetic" => Vec::from_iter(notice(data).zip(Some(None))),
            kind if BOOKKEEPING.contains(&kind) => Vec::new(),
            unknown => return Parsed::Unknown(unknown.into()),
        };

    let capture = |(event, at): (Event, Option<i64>)| {
        Origin { at: at.unwrap_or(origin.at), ..origin.clone() }.capture(event)
    };
    Parsed::Events(events.into_iter().filter_map(capture).collect())
}

/// Not of a message that goes on with calls, is still being written, or has failed.
fn reply(message: &Value, text: String) -> Option<(Event, Option<i64>)> {
    let is_last = match message["finish"].as_str() {
        Some(finish) => finish != "tool-calls",
        None => message["time"].is_null(),
    };
    (is_last && message["error"].is_null()).then_some((Event::Reply(text), None))
}

/// With the time of its end.
fn called(part: &Value) -> Option<(Event, Option<i64>)> {
    let (state, name) = (&part["state"], wire::string(&part["tool"]).or(wire::string(&part["name"]))?);
    let (output, end) = match state["status"].as_str()? {
        "completed" => completed(&name, state),
        "error" => thrown(&state["error"]),
        _ => return None,
    };
    let id = wire::string(&part["callID"]).or(wire::string(&part["id"]));
    let at = state["time"]["end"].as_i64().or(part["time"]["completed"].as_i64());
    Some((Event::Called(Call { id, name, input: state["input"].clone(), output, end }), at))
}
