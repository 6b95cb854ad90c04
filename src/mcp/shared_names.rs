//! `stop` and `list`, the two names that Termless and Rekord both use.

use std::sync::Arc;

use rmcp::model::Tool;
use serde_json::Value;

use super::schema::Object;
use super::tool::Reply;
use super::{Options, Set};

/// Lists a name once. Where two tools have it, it takes the arguments of either.
pub fn merge(tools: impl Iterator<Item = Tool>) -> Vec<Tool> {
    let mut merged: Vec<Tool> = Vec::new();
    for tool in tools {
        let Some(first) = merged.iter_mut().find(|first| first.name == tool.name) else {
            merged.push(tool);
            continue;
        };
        let schema = Arc::make_mut(&mut first.input_schema);
        schema.shift_remove("required");
        if let (Value::Object(own), Value::Object(other)) =
            (&mut schema["properties"], &tool.input_schema["properties"])
        {
            own.extend(other.clone());
        }
    }
    merged
}

pub fn call(
    options: &Options,
    name: &str,
    arguments: Object,
    termless: impl Fn(Object) -> Reply,
    rekord: impl Fn(Object) -> Reply,
) -> Reply {
    let has = |key: &str| arguments.get(key).is_some_and(|value| !value.is_null() && *value != "");
    match (name, options.lists(Set::Termless), options.lists(Set::Rekord)) {
        ("stop", ..) if has("sessionId") => termless(arguments),
        ("stop", ..) if has("name") => rekord(arguments),
        (_, true, false) => termless(arguments),
        (_, false, true) | ("stop", ..) => rekord(arguments),
        _ => both_lists(&termless(Object::new()), &rekord(Object::new())),
    }
}

/// Every session with the fields of both sets. Termless's own keep the `id` that it addresses them by.
fn both_lists(termless: &Reply, rekord: &Reply) -> Reply {
    let parsed = termless
        .0
        .content
        .first()
        .and_then(|block| serde_json::from_str::<Value>(&block.as_text()?.text).ok());
    let entries =
        |list: Option<&Value>| list.and_then(|list| list["sessions"].as_array().cloned()).unwrap_or_default();
    let mut sessions = entries(parsed.as_ref());
    let mut others = entries(rekord.0.structured_content.as_ref());
    for session in sessions.iter_mut().filter_map(Value::as_object_mut) {
        let same = others
            .iter()
            .position(|other| other["name"] == session["name"])
            .map(|index| others.remove(index));
        session.insert("running".into(), session["alive"].clone());
        session.extend(same.and_then(|same| Some(("exitCode".into(), same.get("exitCode")?.clone()))));
    }
    for mut other in others {
        other["alive"] = other["running"].clone();
        sessions.push(other);
    }
    let list = serde_json::json!({ "sessions": sessions });
    Reply::json(&list)
        .and_then(|reply| reply.structured(&list))
        .unwrap_or_else(|error| Reply::text(error).failed())
}
