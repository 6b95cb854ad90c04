//! Gemini CLI. Its transcripts hold a message again each time that it has changed.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agents::Client;
use crate::agents::event::{Event, Origin};
use crate::agents::hook::launch::Launch;
use crate::agents::hook::{Moment, Payload, usual_answer};
use crate::agents::observing::{self, Observing, Obstacle, Way};
use crate::agents::setup::{Allow, Install, MEMORY_TOOLS, Part, Setting, dotenv, json, variables};
use crate::agents::tool_call::{self, Call, End};
use crate::agents::transcript::{Parsed, Reader};
use crate::agents::turns::{Link, Parent};
use crate::agents::wire::{self, text_of};
use crate::{digest, home};

pub(in crate::agents) const CLIENT: Client = Client {
    program: "gemini",
    launch: Some(Launch {
        flag: Some("-i"),
        takers: &["-p", "--prompt", "-i", "--prompt-interactive"],
        take_words: None,
        attaches: true,
        hooks_inherit: false,
    }),
    folder: ".gemini",
    moved_by: Some(("GEMINI_CLI_HOME", ".gemini")),
    settings,
    asks_first: true,
    next_step: super::RESTART,
    // PreCompress fires before every request, so it tells nothing.
    events: &[
        ("SessionStart", Moment::Start),
        ("BeforeAgent", Moment::Prompt),
        ("BeforeTool", Moment::BeforeTool),
        ("AfterTool", Moment::AfterTool),
        ("AfterAgent", Moment::Stop),
        ("SessionEnd", Moment::End),
    ],
    before_tools: "run_shell_command",
    observing: Some(Observing {
        way: Way::Variables,
        session: None,
        shells: &["bash"],
        temp_dirs: Vec::new,
        obstacle,
    }),
    decode,
    answer: usual_answer,
    answers_stop: true,
    roams: false,
    reader: Some(open),
    // Its hook gives all that was said in a turn as one text.
    left_out: Some(|event| matches!(event, Event::Reply(_) | Event::CutOff(_))),
    history: Some(|folder| Ok(vec![folder.join("tmp")])),
    database: None,
};

/// The lines after a command's output, from the last to the first.
const TRAILERS: [&str; 4] = ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "];
/// What it says in the model's name after its own messages.
const THANKS: &str = "Got it. Thanks for the";

fn settings(install: &Install) -> Result<Vec<Setting>> {
    let policy = |allow| {
        let tools = json!(MEMORY_TOOLS);
        (allow == Allow::Memory).then(|| {
            format!(
                "[[rule]]\nmcpName = \"termkeep\"\ntoolName = {tools}\ndecision = \"allow\"\npriority = 100\n"
            )
        })
    };

    let is_wanted = install.program.is_some();
    let pass_variables = move |text: &str| {
        let path = ["security", "environmentVariableRedaction", "allowed"];
        json::names(text, &path, variables::MISTAKEN_FOR_SECRETS, is_wanted)
    };

    // It reads only one `.env` file, and this one would hide that of the user's home.
    let ([bash_env, _], homes) = (observing::values(&install.folder), install.folder.with_file_name(".env"));
    let set_variable = move |text: &str| {
        let hides = homes.exists() && dotenv::variable(text, "BASH_ENV", None)?.trim().is_empty();
        dotenv::variable(text, "BASH_ENV", (is_wanted && !hides).then_some(&bash_env))
    };

    Ok(vec![
        install.script()?,
        Setting::shared(install.folder.join(".env"), Part::Observer, set_variable),
        install.server(install.folder.join("settings.json"), json!({})),
        Setting::shared(install.folder.join("settings.json"), Part::Server, pass_variables),
        install.nested_hooks("settings.json", 3000),
        install
            .approval("settings.json", |text, allow| json::server_flag(text, "trust", allow == Allow::All)),
        Setting::own(
            install.folder.join("policies/termkeep.toml"),
            Part::Approval,
            install.allow.map(policy),
        ),
        install.skill(),
    ])
}

/// Gemini CLI reads the first `.env` file that it finds above the project, and sets only variables that are unset.
fn obstacle(folder: &Path, cwd: &Path) -> Option<Obstacle> {
    let ([bash_env, _], ours) = (observing::values(folder), folder.join(".env"));
    let above = cwd.ancestors().flat_map(|dir| [dir.join(".gemini/.env"), dir.join(".env")]);
    let read = above.chain([ours, folder.with_file_name(".env")]).find(|file| file.exists())?;
    let script = observing::script_path(folder);
    let what = match home::variable("BASH_ENV") {
        Some(own) if own == script => return None,
        Some(_) => "your own BASH_ENV takes the place of termkeep's".into(),
        None if std::fs::read_to_string(&read).is_ok_and(|text| text.contains(&bash_env)) => return None,
        None => format!("it takes its variables from {} here", read.display()),
    };
    let remedy =
        format!("start it with BASH_ENV={}, and your own value in TERMKEEP_OWN_BASH_ENV", script.display());
    Some(Obstacle { what, remedy })
}

fn decode(moment: Moment, payload: Payload, _: &mut Origin) -> Option<Event> {
    match moment {
        Moment::AfterTool => {
            let result = &payload.tool_response;
            let error = result.get("error").filter(|error| !error.is_null()).map(wire::error_message);
            Some(called(payload.tool_name?, payload.tool_input, &text_of(&result["llmContent"]), error))
        }
        Moment::Stop => wire::string(&payload.own["prompt_response"])
            .filter(|text| text != "[no response text]")
            .map(Event::Said),
        _ => payload.usual(moment),
    }
}

/// Its hooks have no id for a call. A command's process group tells it from the session's others.
fn called(name: String, input: Value, output: &str, error: Option<String>) -> Event {
    let output = wire::without_tag(output, "hook_context");
    let notice = output.split_once('\n').filter(|_| output.starts_with("Output too large."));
    let mut output = notice
        .map_or(output.as_str(), |(_, rest)| rest)
        .trim()
        .trim_start_matches("<untrusted_context>")
        .trim_end_matches("</untrusted_context>")
        .trim();
    let mut trailer = |head: &str| {
        let (before, last) = output.rsplit_once('\n').filter(|_| tool_call::is_shell(&name))?;
        last.strip_prefix(head).inspect(|_| output = before)
    };
    let [group, _, signal, exit] = TRAILERS.map(&mut trailer);

    let end = match (exit.and_then(|exit| exit.parse().ok()), output.strip_prefix("Output: ")) {
        (Some(exit), _) => End::Exit(exit),
        _ if error.is_some() && tool_call::is_shell(&name) => End::Refused,
        _ if error.is_some() => End::Failed,
        _ if !tool_call::is_shell(&name) => End::Exit(0),
        (None, Some(_)) if signal.is_none_or(|signal| ["0", "(none)"].contains(&signal)) => End::Exit(0),
        _ if input["is_background"] == true => End::Running(None),
        _ => End::Stopped,
    };
    let output =
        Some(output.strip_prefix("Output: ").unwrap_or(output)).filter(|output| *output != "(empty)");
    let id = group.map(|group| digest::of([group, &text_of(&input["command"])]));
    let output = error.filter(|_| end == End::Failed).unwrap_or(output.unwrap_or_default().into());
    Event::Called(Call { id, name, input, output: output.into(), end })
}

/// A project's folder holds `.project_root` and `chats`. A subagent's transcript is in a folder with its parent's id.
fn open(path: &Path, origin: &mut Origin) -> Box<dyn Reader> {
    let root = path
        .ancestors()
        .skip(2)
        .take(2)
        .find_map(|dir| std::fs::read_to_string(dir.join(".project_root")).ok());
    origin.cwd = root.map_or(origin.cwd.clone(), |root| root.trim().into());
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into();
    Box::new(Chat { folder, done: HashSet::new() })
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireLine {
    session_id: Option<String>,
    kind: Option<String>,
    id: Option<String>,
    #[serde(rename = "type")]
    role: Option<String>,
    timestamp: Option<String>,
    content: Value,
    display_content: Value,
    tool_calls: Vec<Value>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Option<String>,
}

struct Chat {
    folder: String,
    /// The calls that have been given.
    done: HashSet<String>,
}

impl Reader for Chat {
    fn read(&mut self, origin: &mut Origin, line: &[u8]) -> Result<Parsed<Event>> {
        let line: WireLine = wire::parse(line)?;
        origin.set_time(line.timestamp.as_deref());
        let message = line.id.clone().map(|id| Link::Line { id, parent: Parent::Latest });
        origin.link = line.rewind_to.clone().map(Link::Before).or(message);
        origin.line = line.id.as_ref().zip(line.timestamp.as_ref()).map(|(id, at)| format!("{id} {at}"));
        if let Some(session) = line.session_id {
            let is_subagent = line.kind.as_deref() == Some("subagent");
            origin.subagent = is_subagent.then(|| session.clone());
            origin.session = if is_subagent { self.folder.clone() } else { session };
        }

        let text =
            text_of(if line.display_content.is_null() { &line.content } else { &line.display_content });
        Ok(match line.role.as_deref() {
            // The head, and edits to earlier lines.
            None | Some("info" | "warning") => None.into(),
            Some("user") if text.is_empty() => None.into(),
            Some("user") => {
                origin.turn = line.id;
                Some(Event::Prompt(text)).into()
            }
            Some("error") => Some(Event::CutOff(text)).into(),
            Some("gemini") if line.tool_calls.is_empty() => {
                (!text.starts_with(THANKS)).then_some(Event::Said(text)).into()
            }
            Some("gemini") => {
                let calls = line.tool_calls.into_iter().filter_map(|call| self.call(origin, call));
                Parsed::Events([Event::Narrated(text), Event::Unsaid].into_iter().chain(calls).collect())
            }
            Some(other) => Parsed::Unknown(other.into()),
        })
    }
}

impl Chat {
    fn call(&mut self, origin: &mut Origin, mut call: Value) -> Option<Event> {
        let has_ended = call["status"] == "success" || call["status"] == "error";
        if !has_ended || !self.done.insert(text_of(&call["id"])) {
            return None;
        }
        origin.set_time(call["timestamp"].as_str());
        let response = call["result"][0]["functionResponse"]["response"].clone();
        let error = wire::string(&response["error"]);
        let output = wire::string(&response["output"]).or(error.clone()).unwrap_or_default();
        Some(called(wire::string(&call["name"])?, call["args"].take(), &output, error))
    }
}
