//! `stop` and `list`, the two names that Termless and Rekord both use.

use std::sync::Arc;

use anyhow::Result;
use rmcp::model::Tool;
use serde::Serialize;
use serde_json::{Value, json};

use super::schema::Object;
use super::tool::{Cx, Reply};
use super::{Options, Set, rekord, termless};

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

/// The set that answers a call. `None` is a `list` for both.
pub fn owner(options: &Options, name: &str, arguments: &Object) -> Option<Set> {
    let has = |key: &str| arguments.get(key).is_some_and(|value| !value.is_null() && *value != "");
    match (name, options.lists(Set::Termless), options.lists(Set::Rekord)) {
        ("stop", ..) if has("sessionId") => Some(Set::Termless),
        ("stop", ..) if has("name") => Some(Set::Rekord),
        (_, true, false) => Some(Set::Termless),
        (_, false, true) | ("stop", ..) => Some(Set::Rekord),
        _ => None,
    }
}

/// A session in one set's shape, and the fields that only the other has.
#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Listed {
    Termless {
        #[serde(flatten)]
        own: termless::Listed,
        running: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        exit_code: Option<i32>,
    },
    Rekord {
        #[serde(flatten)]
        own: rekord::Status,
        alive: bool,
    },
}

/// Every session with the fields of both sets. Termless's own keep the `id` that it addresses them by.
pub fn list_both(cx: &Cx) -> Result<Reply> {
    let mut others = rekord::sessions(cx);
    let mut sessions = Vec::new();
    for own in termless::sessions(cx) {
        let same = others.extract_if(.., |other| other.name == own.name).next();
        sessions.push(Listed::Termless {
            running: own.alive,
            exit_code: same.and_then(|same| same.exit_code),
            own,
        });
    }
    sessions.extend(others.into_iter().map(|own| Listed::Rekord { alive: own.running, own }));
    let list = json!({ "sessions": sessions });
    Reply::json(&list)?.structured(&list)
}
