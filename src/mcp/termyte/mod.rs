//! Termyte's tools, under its names and in its shapes.

mod health;
mod records;
mod rows;
mod search;
mod sessions;
mod tasks;

use anyhow::{Result, bail};
use serde_json::json;

use super::tool::{BadArgument, Reply, Tool};

pub fn tools() -> Vec<Tool> {
    let alias = vec![records::get_memory("get_memory")];
    [search::tools(), records::tools(), health::tools(), alias, sessions::tools(), tasks::tools()]
        .into_iter()
        .flatten()
        .collect()
}

/// A bad argument as Termyte reports it: JSON, except from the task tools.
pub fn refusal(tool: &str, bad: &BadArgument, message: String) -> String {
    if tasks::NAMES.contains(&tool) {
        return message;
    }
    let field = bad.field.split(['[', '.']).next();
    format!("{:#}", json!({ "error": { "code": "INVALID_ARGUMENT", "message": message, "field": field } }))
}

fn invalid<T>(field: &str, message: impl Into<String>) -> Result<T> {
    bail!(BadArgument { field: field.into(), message: message.into() })
}

/// Termyte trims a string, and takes a blank one as absent.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn within(
    field: &str,
    value: Option<i64>,
    range: std::ops::RangeInclusive<i64>,
    default: usize,
) -> Result<usize> {
    match value {
        Some(value) if !range.contains(&value) => {
            invalid(field, format!("it must be an integer from {} to {}", range.start(), range.end()))
        }
        value => Ok(value.map_or(default, |value| value as usize)),
    }
}

fn lines_or(lines: Vec<String>, nothing: &str) -> Reply {
    Reply::text(if lines.is_empty() { nothing.into() } else { lines.join("\n") })
}
