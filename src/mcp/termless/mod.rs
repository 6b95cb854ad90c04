//! Termless's tools, under its names and in its shapes.

mod screenshot;
mod trace;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use parking_lot::{Mutex, MutexGuard};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::tool::Effect::{Destroys, Reads, Runs};
use super::tool::{Cx, NoArgs, Reply, Tool};
use crate::export::DumpOptions;
use crate::faults::OrLog;
use crate::recording::{Backend, Exit};
use crate::session::{Input, Name, Outcome, Program, Reason, Session, Start, Typing, Wait};
use crate::terminal::Size;
use crate::tools::FrameDump;

const STABLE_MS: u64 = 200;
/// How much of what has scrolled off a result gives. `text` has no limit in bytes.
const SCROLLBACK_LINES: u64 = 1000;
const SCROLLBACK_BYTES: usize = 8000;

/// This server's sessions by the number in their `session-N`.
#[derive(Default)]
pub struct Ids(Mutex<Table>);

#[derive(Default)]
struct Table {
    last: u64,
    entries: BTreeMap<u64, Entry>,
}

#[derive(Clone)]
struct Entry {
    session: Session,
    /// As it was given, but redacted.
    command: Vec<String>,
    dump: Option<FrameDump>,
}

impl Ids {
    /// Completes the files of the traces that were never stopped.
    pub fn finish_dumps(&self) {
        let table = self.0.lock();
        for dump in table.entries.values().filter_map(|entry| entry.dump.as_ref()) {
            dump.finish().or_log("finishing a folder of frames");
        }
    }
}

fn entry(cx: &Cx, id: &str) -> Option<Entry> {
    table(cx).entries.get(&number(id)?).cloned()
}

fn table<'a>(cx: &Cx<'a>) -> MutexGuard<'a, Table> {
    cx.server.termless.0.lock()
}

fn number(id: &str) -> Option<u64> {
    id.strip_prefix("session-")?.parse().ok()
}

/// A `session-N` is this server's own. Any other session goes by its name or id.
fn find(cx: &Cx, id: &str) -> Result<Session> {
    let found = match number(id) {
        Some(_) => entry(cx, id).map(|entry| entry.session),
        None => cx.tools.sessions.lookup(id),
    };
    found.ok_or_else(|| {
        let elsewhere = number(id).is_none().then(|| cx.tools.sessions.namesakes(id)).flatten();
        anyhow!(
            "Session not found: {id}{}",
            elsewhere.map(|sentence| format!(". {sentence}")).unwrap_or_default()
        )
    })
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum BackendName {
    Xtermjs,
    Ghostty,
    Vterm,
    Vt100,
    Peekaboo,
    Builtin,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StartArgs {
    /// The program and its arguments; no shell is involved
    command: Vec<String>,
    /// Added to the environment
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Default 120
    cols: Option<i64>,
    /// Default 40
    rows: Option<i64>,
    cwd: Option<PathBuf>,
    /// "content" (default), "stable", or text to wait for
    wait_for: Option<String>,
    /// Milliseconds; default 5000
    timeout: Option<f64>,
    /// Default vterm; vterm and vt100 name the built-in engine
    backend: Option<BackendName>,
    /// Write every frame to a folder, as JSON and PNG
    trace: Option<DumpOptions>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct IdArgs {
    session_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PressArgs {
    session_id: String,
    /// One chord: Enter, ArrowDown, Control+c
    key: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TypeArgs {
    session_id: String,
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WaitArgs {
    session_id: String,
    /// Text to wait for
    #[serde(rename = "for")]
    text: Option<String>,
    /// Otherwise, milliseconds without output; default 200
    stable: Option<f64>,
    /// Milliseconds; default 30000
    timeout: Option<f64>,
}

/// `text` is Termless's field; the rest is what it could not tell.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Seen {
    text: String,
    alive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
    cursor: serde_json::Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Serialize)]
struct With<T> {
    #[serde(flatten)]
    own: T,
    #[serde(flatten)]
    seen: Seen,
}

#[derive(Serialize)]
pub struct Listed {
    id: String,
    command: Vec<String>,
    cols: u16,
    rows: u16,
    pub alive: bool,
    pub name: String,
}

pub fn tools() -> Vec<Tool> {
    let mut tools = vec![
        Tool::new(
            "start",
            Runs,
            "Start a program in a new terminal session, and wait for its first output.",
            start,
        ),
        Tool::new("stop", Destroys, "End a session and every process in it.", stop),
        Tool::new("list", Reads, "List the sessions.", list),
        Tool::new(
            "press",
            Runs,
            "Press one key or chord, and get the terminal's text.",
            |cx, args: PressArgs| {
                let seen =
                    send(cx, &args.session_id, Typing { keys: vec![args.key.clone()], ..Typing::default() })?;
                Reply::json(With { own: json!({ "pressed": args.key }), seen })
            },
        ),
        Tool::new("type", Runs, "Type text as it is, and get the terminal's text.", |cx, args: TypeArgs| {
            let hidden = find(cx, &args.session_id)?.status()?.hidden_input;
            let typed = if hidden {
                crate::redact::PLACEHOLDER.into()
            } else {
                cx.tools.caller.redactor.text(&args.text).into_owned()
            };
            Reply::json(With {
                own: json!({ "typed": typed }),
                seen: send(cx, &args.session_id, Typing { text: args.text, ..Typing::default() })?,
            })
        }),
        Tool::new("text", Reads, "Get the screen and up to 1000 lines above it.", |cx, args: IdArgs| {
            let session = find(cx, &args.session_id)?;
            Reply::json(seen(&session, &session.view(false)?, usize::MAX))
        }),
        Tool::new("wait", Reads, "Wait for text, or until the terminal is stable.", |cx, args: WaitArgs| {
            let session = find(cx, &args.session_id)?;
            let text = args.text.filter(|text| !text.is_empty());
            let wait = Wait {
                idle_ms: text.is_none().then(|| millis(args.stable, STABLE_MS)),
                text,
                ..Wait::default()
            };
            let outcome = wait_for(cx, &session, wait, millis(args.timeout, 30_000))?;
            Reply::json(seen(&session, &outcome, SCROLLBACK_BYTES))
        }),
    ];
    let [shot, compat_shot] = screenshot::tools();
    tools.extend([shot, trace::tool(), compat_shot]);
    tools
}

fn millis(given: Option<f64>, default: u64) -> u64 {
    given.filter(|ms| *ms > 0.0).map_or(default, |ms| ms.ceil() as u64)
}

fn start(cx: &Cx, args: StartArgs) -> Result<Reply> {
    let size = Size::DEFAULT.with(args.cols, args.rows)?;
    let backend = match args.backend {
        Some(BackendName::Xtermjs) => Backend::Xtermjs,
        Some(BackendName::Ghostty) => Backend::Ghostty,
        Some(BackendName::Peekaboo) => Backend::Peekaboo,
        Some(BackendName::Vterm | BackendName::Vt100 | BackendName::Builtin) | None => Backend::Builtin,
    };

    let trace = args.trace.map(|options| trace::prepare(cx, options, size)).transpose()?;
    let number = {
        let mut table = table(cx);
        table.last += 1;
        table.last
    };
    let id = format!("session-{number}");
    let command = cx.tools.caller.redactor.words(&args.command);
    let mut env = args.env;
    env.entry("FORCE_COLOR".into()).or_insert_with(|| "1".into());

    // No command gives a session that is over before it began.
    let argv = if command.is_empty() { vec!["true".into()] } else { args.command };
    let session = cx.tools.sessions.start(Start {
        cwd: args.cwd,
        env,
        size,
        backend,
        ..Start::new(Name::Like(id.clone()), Program::Argv(argv))
    })?;

    let dump = trace
        .map(|(options, look)| FrameDump::start(cx.tools, &session, options, look))
        .transpose()
        .inspect_err(|_| drop(session.stop()))?;
    let timeout_ms = millis(args.timeout, 5000);
    let outcome = match args.wait_for.as_deref().unwrap_or("content") {
        "content" | "" => first_content(cx, &session, timeout_ms),
        "stable" => wait_for(cx, &session, Wait { idle_ms: Some(STABLE_MS), ..Wait::default() }, timeout_ms),
        text => wait_for(cx, &session, Wait { text: Some(text.into()), ..Wait::default() }, timeout_ms),
    };
    let outcome = outcome.inspect_err(|_| drop(session.stop()))?;
    let trace = dump.as_ref().map(|dump| json!({ "dir": dump.dir }));
    table(cx).entries.insert(number, Entry { session: session.clone(), command, dump });
    let own = json!({ "sessionId": id, "cols": size.cols, "rows": size.rows, "trace": trace });
    Reply::json(With { own, seen: seen(&session, &outcome, SCROLLBACK_BYTES) })
}

/// A program that is silent because it waits for input, as `cat` does, has started well.
fn first_content(cx: &Cx, session: &Session, timeout_ms: u64) -> Result<Outcome> {
    let wait = Wait { regex: Some(r"\S".into()), done: true, timeout_ms, ..Wait::default() };
    let outcome = session.wait(wait, cx.ticket)?;
    if outcome.reason == Some(Reason::Deadline) {
        bail!("Timeout waiting for content after {timeout_ms}ms");
    }
    // The first byte is rarely the whole first screen.
    session.wait(Wait { idle_ms: Some(20), timeout_ms: 100, ..Wait::default() }, cx.ticket)
}

/// As in Termless, a wait that is not met is an error. Here it shows the screen.
fn wait_for(cx: &Cx, session: &Session, wait: Wait, timeout_ms: u64) -> Result<Outcome> {
    let text = wait.text.clone();
    let outcome = session.wait(Wait { lenient: text.is_some(), timeout_ms, ..wait }, cx.ticket)?;
    let problem = match (outcome.reason, text) {
        (Some(Reason::Deadline), Some(text)) => {
            format!("Timeout waiting for \"{text}\" after {timeout_ms}ms")
        }
        (Some(Reason::Deadline), None) => format!("Terminal did not stabilize within {timeout_ms}ms"),
        (Some(Reason::Exited), Some(text)) => {
            let status = outcome
                .status
                .exit
                .as_ref()
                .and_then(Exit::status)
                .map_or("unknown".into(), |status| status.to_string());
            format!("The program exited with status {status} while waiting for \"{text}\"")
        }
        _ => return Ok(outcome),
    };
    bail!("{problem}\nScreen:\n{}", outcome.screen.text())
}

fn send(cx: &Cx, id: &str, typing: Typing) -> Result<Seen> {
    let session = find(cx, id)?;
    let wait = Wait { idle_ms: Some(50), timeout_ms: 500, ..Wait::default() };
    let outcome = session.send(Input::Typed(typing), wait, cx.ticket)?;
    Ok(seen(&session, &outcome, SCROLLBACK_BYTES))
}

fn seen(session: &Session, outcome: &Outcome, scrollback_bytes: usize) -> Seen {
    let screen = &outcome.screen;
    let status = &outcome.status;
    let top = outcome.top_line;
    let above = if screen.alternate { top..top } else { top.saturating_sub(SCROLLBACK_LINES).max(1)..top };
    Seen {
        text: session.redact(&session.log(outcome).end(above, scrollback_bytes).text)
            + &screen.lines().join("\n"),
        alive: status.exit.is_none(),
        exit_code: status.exit.as_ref().and_then(Exit::status),
        cursor: json!({ "row": screen.cursor.row, "col": screen.cursor.col }),
        notes: status.notes.clone(),
    }
}

fn stop(cx: &Cx, args: IdArgs) -> Result<Reply> {
    find(cx, &args.session_id)?.stop()?;
    let dump = number(&args.session_id).and_then(|number| table(cx).entries.remove(&number)?.dump);
    let trace = dump.map(|dump| dump.finish()).transpose()?;
    Reply::json(json!({ "stopped": args.session_id, "trace": trace }))
}

fn list(cx: &Cx, _: NoArgs) -> Result<Reply> {
    Reply::json(json!({ "sessions": sessions(cx) }))
}

pub fn sessions(cx: &Cx) -> Vec<Listed> {
    let entries = table(cx).entries.clone();
    let describe = |(number, Entry { session, command, .. }): (u64, Entry)| {
        let status = session.status_for_listing().ok()?;
        Some(Listed {
            id: format!("session-{number}"),
            command,
            cols: status.size.cols,
            rows: status.size.rows,
            alive: status.exit.is_none(),
            name: session.name().into(),
        })
    };
    entries.into_iter().filter_map(describe).collect()
}
