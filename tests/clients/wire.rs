//! The four formats in which clients ask a model. An answer is a whole event stream in one body.

use axum::http::StatusCode;

use crate::model::{LIMIT, NARRATION, Step};
use crate::support::{Value, json};

#[derive(Clone, Copy)]
pub enum Format {
    Messages,
    Responses,
    ChatCompletions,
    GenerateContent,
}

struct Answer {
    id: String,
    text: &'static str,
    call: Option<(&'static str, Value)>,
    tokens: u32,
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        let ends = [
            ("/messages", Self::Messages),
            ("/responses", Self::Responses),
            ("/chat/completions", Self::ChatCompletions),
            (":streamGenerateContent", Self::GenerateContent),
        ];
        ends.into_iter().find(|(end, _)| path.ends_with(end)).map(|(_, format)| format)
    }

    pub fn messages(self, request: &Value) -> &[Value] {
        let key = match self {
            Self::Messages | Self::ChatCompletions => "messages",
            Self::Responses => "input",
            Self::GenerateContent => "contents",
        };
        request[key].as_array().map_or(&[], Vec::as_slice)
    }

    /// One without is for a title or the like.
    pub fn has_tools(self, request: &Value) -> bool {
        request["tools"].get(0).is_some()
            || self.messages(request).iter().any(|item| item["type"] == "additional_tools")
    }

    pub fn answer(self, step: Step, number: usize) -> (StatusCode, String) {
        let (step, tokens) = match step {
            Step::Heavy(step) => (*step, 195_000),
            step => (step, 100),
        };
        let (text, call) = match step {
            Step::Call(name, input) => (NARRATION, Some((name, input))),
            Step::Say(text) => (text, None),
            Step::Heavy(_) | Step::Limit => return (StatusCode::TOO_MANY_REQUESTS, self.limit().to_string()),
        };
        let answer = Answer { id: format!("{number:04}"), text, call, tokens };
        let named = |event: Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
        let plain = |event: Value| format!("data: {event}\n\n");
        let stream = match self {
            Self::Messages => messages(answer).into_iter().map(named).collect(),
            Self::Responses => responses(answer).into_iter().map(named).collect(),
            Self::ChatCompletions => chunks(answer).map(plain).concat() + "data: [DONE]\n\n",
            Self::GenerateContent => plain(candidate(answer)),
        };
        (StatusCode::OK, stream)
    }

    fn limit(self) -> Value {
        match self {
            Self::Messages => {
                json!({"type": "error", "error": {"type": "rate_limit_error", "message": LIMIT}})
            }
            Self::Responses => json!({"error": {"type": "usage_limit_reached", "message": LIMIT}}),
            Self::ChatCompletions => {
                json!({"error": {"type": "insufficient_quota", "code": "insufficient_quota", "message": LIMIT}})
            }
            Self::GenerateContent => {
                let violation = json!({"quotaId": "GenerateRequestsPerDayPerProject"});
                let quota = json!({"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]});
                json!({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": LIMIT, "details": [quota]}})
            }
        }
    }
}

fn messages(Answer { id, text, call, tokens }: Answer) -> Vec<Value> {
    let usage = json!({"input_tokens": tokens, "output_tokens": 10});
    let reason = if call.is_some() { "tool_use" } else { "end_turn" };
    let said = (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}));
    let called = call.map(|(name, input)| {
        let block = json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}))
    });

    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage,
    });
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, (block, delta)) in [said].into_iter().chain(called).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn responses(Answer { id, text, call, tokens }: Answer) -> Vec<Value> {
    let said = json!({
        "type": "message", "id": format!("msg_{id}"), "role": "assistant", "content": [{"type": "output_text", "text": text}],
        "phase": if call.is_some() { "commentary" } else { "final_answer" },
    });
    let called = call.map(|(name, input)| {
        let mut item = match input {
            Value::String(_) => json!({"type": "custom_tool_call", "input": input}),
            _ => json!({"type": "function_call", "arguments": input.to_string()}),
        };
        let (namespace, name) =
            name.split_once('.').map_or((None, name), |(space, name)| (Some(space), name));
        (item["namespace"], item["name"], item["call_id"]) =
            (json!(namespace), json!(name), json!(format!("call_{id}")));
        item
    });

    let usage = json!({"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10});
    let mut events = vec![json!({"type": "response.created", "response": {"id": id}})];
    events.extend(
        [said]
            .into_iter()
            .chain(called)
            .map(|item| json!({"type": "response.output_item.done", "item": item})),
    );
    events.push(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
    events
}

fn chunks(Answer { id, text, call, tokens }: Answer) -> [Value; 2] {
    let mut delta = json!({"role": "assistant", "content": text});
    let reason = if call.is_some() { "tool_calls" } else { "stop" };
    if let Some((name, input)) = call {
        let function = json!({"name": name, "arguments": input.to_string()});
        delta["tool_calls"] =
            json!([{"index": 0, "id": format!("call_{id}"), "type": "function", "function": function}]);
    }
    let chunk = |choice, usage| json!({"id": id, "object": "chat.completion.chunk", "created": 1, "model": "scripted", "choices": [choice], "usage": usage});
    let usage = json!({"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10});
    [
        chunk(json!({"index": 0, "delta": delta}), Value::Null),
        chunk(json!({"index": 0, "delta": {}, "finish_reason": reason}), usage),
    ]
}

fn candidate(Answer { text, call, tokens, .. }: Answer) -> Value {
    let mut parts = vec![json!({"text": text})];
    parts.extend(call.map(|(name, args)| json!({"functionCall": {"name": name, "args": args}})));
    json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": tokens, "candidatesTokenCount": 10, "totalTokenCount": tokens + 10},
    })
}
