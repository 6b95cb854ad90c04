//! A model that follows a script, on loopback. It keeps every request, so that a test can see what has reached it.

use std::collections::VecDeque;
use std::net::TcpListener;
use std::sync::Arc;
use std::thread::JoinHandle;

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{StatusCode, Uri, header};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::support::{Reply, Value, json};
use crate::wire::Format;

/// A prompt that starts with it is a subagent's.
pub const SUBTASK: &str = "SUBTASK:";
/// What the model says beside each call. It is never the reply.
pub const NARRATION: &str = "Let me look at that.";
pub const SUMMARY: &str = "Summary of the conversation so far.";
pub const LIMIT: &str = "You have reached your usage limit";
/// After this many answers, a tool that is still not shown is called all the same, so that the test fails.
const MOST_STALLS: usize = 200;

#[derive(Clone)]
pub enum Step {
    /// A tool and its input. A text is a script for Codex.
    Call(&'static str, Value),
    Say(&'static str),
    /// The same, with a count of tokens that makes the client compact.
    Heavy(Box<Step>),
    /// Refuses this request and all later ones.
    Limit,
}

#[derive(Default)]
struct State {
    steps: VecDeque<Step>,
    subagent_steps: VecDeque<Step>,
    /// Those of the main script.
    requests: Vec<Value>,
    answers: usize,
    refusals: usize,
}

pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
    server: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let answer = move |uri: Uri, body: Bytes| async move {
            let (status, text) = shared.lock().answer(uri.path(), &body);
            let kind = if status == StatusCode::OK { "text/event-stream" } else { "application/json" };
            (status, [(header::CONTENT_TYPE, kind)], text)
        };
        let routes = axum::Router::new().fallback(answer).layer(DefaultBodyLimit::disable());

        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::spawn(|| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                let server = axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes);
                tokio::select! { _ = server => {}, _ = stopped => {} }
            });
        });
        Self { url, state, server: Some((stop, thread)) }
    }

    pub fn load(&self, steps: Vec<Step>) {
        let mut state = self.state.lock();
        (state.steps, state.refusals) = (steps.into(), 0);
    }

    pub fn load_subagent(&self, steps: Vec<Step>) {
        self.state.lock().subagent_steps = steps.into();
    }

    pub fn refusals(&self) -> usize {
        self.state.lock().refusals
    }

    /// The steps that nobody has asked for.
    pub fn steps_left(&self) -> usize {
        let state = self.state.lock();
        state.steps.len() + state.subagent_steps.len() - usize::from(state.refusals > 0)
    }

    /// The request for each step so far: its JSON, and all its strings as the text.
    pub fn take_requests(&self) -> Vec<Reply> {
        let reply = |result| Reply { text: strings(&result), is_error: false, result };
        self.state.lock().requests.drain(..).map(reply).collect()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.server.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl State {
    fn answer(&mut self, path: &str, body: &[u8]) -> (StatusCode, String) {
        let (Some(format), Ok(request)) = (Format::of(path), serde_json::from_slice::<Value>(body)) else {
            return (StatusCode::NOT_FOUND, "{}".into());
        };
        let messages = format.messages(&request);
        // A briefing quotes earlier prompts.
        let briefing = regex::Regex::new("(?s)<termkeep-context>.*?</termkeep-context>").unwrap();
        let is_subtask = |message: &Value| {
            (message["role"] == "user" || message["type"] == "agent_message")
                && briefing.replace_all(&strings(message), "").lines().any(|line| line.starts_with(SUBTASK))
        };
        let last = messages.last().map(strings).unwrap_or_default();
        let wants_summary = ["detailed summary", "CONTEXT CHECKPOINT", "anchored summary"];

        let step = if !format.has_tools(&request) || wants_summary.iter().any(|words| last.contains(words)) {
            Some(Step::Say(SUMMARY))
        } else if messages.iter().any(is_subtask) {
            self.subagent_steps.pop_front()
        } else if self.lacks_termkeep(&request) {
            Some(Step::Call("execute", json!({"code": "return 0"})))
        } else {
            self.requests.push(request.clone());
            self.steps.pop_front()
        };
        if let Some(Step::Limit) = step {
            self.steps.push_front(Step::Limit);
            self.refusals += 1;
        }
        self.answers += 1;
        format.answer(step.unwrap_or(Step::Say("The script has ended.")), self.answers)
    }

    /// OpenCode 2 may ask before its MCP servers have connected. A model calls only the tools that it has been shown.
    fn lacks_termkeep(&self, request: &Value) -> bool {
        let is_wanted = matches!(self.steps.front(), Some(Step::Call("execute", input)) if strings(input).contains("tools.termkeep."));
        is_wanted && self.answers < MOST_STALLS && !strings(request).contains("- tools.termkeep.")
    }
}

/// Of a request of Codex's.
pub fn last_message(request: &Reply) -> Reply {
    let text = Format::Responses.messages(&request.result).last().map(strings).unwrap_or_default();
    Reply { text, ..request.clone() }
}

fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(fields) => fields.values().map(strings).collect(),
        _ => String::new(),
    }
}
