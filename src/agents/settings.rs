//! Edits to other programs' settings that keep every other entry, comment and blank line.

use anyhow::{Context, Result, anyhow};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

pub const SERVER_ARGS: [&str; 3] = ["mcp", "--edition", "2"];
/// The name of termkeep's entry everywhere.
const NAME: &str = "termkeep";

fn parse(text: &str) -> Result<(CstRootNode, CstObject)> {
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_loose_object_property_names: false,
        allow_single_quoted_strings: false,
        ..Default::default()
    };
    let root = CstRootNode::parse(if text.trim().is_empty() { "{}\n" } else { text }, &options)
        .map_err(|error| anyhow!("{error}"))?;
    let object = root.object_value_or_create().context("it is not a JSON object")?;
    Ok((root, object))
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(name, value)| (name, input(value))).collect())
        }
    }
}

fn child(parent: &CstObject, name: &str) -> Result<CstObject> {
    parent.object_value_or_create(name).with_context(|| format!("its `{name}` is not an object"))
}

fn remove_if_empty(parent: &CstObject, name: &str) {
    if let Some(entry) = parent.get(name)
        && entry.to_serde_value().is_some_and(|value| value == json!({}) || value == json!([]))
    {
        entry.remove();
    }
}

/// Sets or removes termkeep's entry under `section`. The flags that a user has given it are kept; one
/// that has none gets those of [`SERVER_ARGS`].
pub fn json_server(text: &str, section: &str, entry: Option<Value>) -> Result<String> {
    let (root, object) = parse(text)?;
    let old = object.object_value(section).and_then(|servers| servers.get(NAME));
    let program = |entry: &Value| entry["command"].get(0).unwrap_or(&entry["command"]).clone();
    if let Some(old) = old.as_ref().and_then(|old| old.object_value()).filter(|_| entry.is_some()) {
        add_flags(&old);
    }
    match (old, entry) {
        (None, None) => return Ok(text.into()),
        (Some(old), None) => {
            old.remove();
            remove_if_empty(&object, section);
        }
        (Some(old), Some(new)) if old.to_serde_value().is_some_and(|old| program(&old) == program(&new)) => {}
        (Some(old), Some(new)) => {
            let command = old.object_value().and_then(|old| old.get("command"));
            let words = command.as_ref().and_then(|command| command.array_value());
            match (words.and_then(|words| words.elements().first()?.as_string_lit()), command) {
                (Some(first), _) if new["command"].is_array() => {
                    drop(first.replace_with(input(program(&new))))
                }
                (_, Some(command)) if new["command"].is_string() => command.set_value(input(program(&new))),
                _ => old.set_value(input(new)),
            }
        }
        (None, Some(new)) => drop(child(&object, section)?.append(NAME, input(new))),
    }
    Ok(root.to_string())
}

fn add_flags(entry: &CstObject) {
    // OpenCode has the program and its arguments in one list.
    let lists = [(entry.array_value("args"), 0), (entry.array_value("command"), 1)];
    for (list, start) in lists.into_iter().filter_map(|(list, start)| Some((list?, start))) {
        let words: Vec<Value> =
            list.elements().iter().skip(start).filter_map(CstNode::to_serde_value).collect();
        if words == SERVER_ARGS[..1] {
            SERVER_ARGS[1..].iter().for_each(|flag| drop(list.append(input(json!(flag)))));
        }
    }
}

/// Makes `command` the one termkeep hook of each of `events`, or removes them all. `suffix` tells termkeep's from others'.
pub fn json_hooks(text: &str, events: &[&str], suffix: &str, command: Option<&str>) -> Result<String> {
    let (root, object) = parse(text)?;
    let command_of = |hook: &CstNode| {
        Some(hook.to_serde_value()?["command"].as_str()?.to_owned()).filter(|found| {
            found.ends_with(suffix) && found.contains(NAME) || Some(found.as_str()) == command
        })
    };
    let mut changed = false;
    for event in events {
        let mut present = false;
        let groups = object
            .object_value("hooks")
            .and_then(|hooks| hooks.array_value(event))
            .map(|groups| groups.elements())
            .unwrap_or_default();
        for (group, hooks) in groups
            .into_iter()
            .filter_map(|group| Some((group.clone(), group.as_object()?.array_value("hooks")?)))
        {
            let (current, outdated): (Vec<_>, Vec<_>) = hooks
                .elements()
                .into_iter()
                .filter(|hook| command_of(hook).is_some())
                .partition(|hook| command_of(hook).as_deref() == command);
            present = present || !current.is_empty();
            changed = changed || !outdated.is_empty();
            match outdated.len() {
                0 => {}
                all if all == hooks.elements().len() => group.remove(),
                _ => outdated.into_iter().for_each(CstNode::remove),
            }
        }
        if let Some(command) = command.filter(|_| !present) {
            let groups = child(&object, "hooks")?
                .array_value_or_create(event)
                .with_context(|| format!("its `hooks.{event}` is not a list"))?;
            groups
                .append(input(json!({ "hooks": [{ "type": "command", "command": command, "timeout": 3 }] })));
            changed = true;
        } else if let Some(hooks) = object.object_value("hooks").filter(|_| changed) {
            remove_if_empty(&hooks, event);
        }
    }
    remove_if_empty(&object, "hooks");
    Ok(if changed { root.to_string() } else { text.into() })
}

/// Sets or removes Codex's `[mcp_servers.termkeep]`.
pub fn toml_server(text: &str, program: Option<&str>) -> Result<String> {
    use toml_edit::{Item, Table, value};
    let mut document: toml_edit::DocumentMut = text.parse()?;
    let old = document.get("mcp_servers").and_then(|servers| servers.get(NAME));
    let args = old.and_then(|old| old.get("args")?.as_array());
    let has_no_flags =
        args.is_some_and(|args| args.iter().map(|arg| arg.as_str()).eq([Some(SERVER_ARGS[0])]));
    if old.map(|old| old.get("command").and_then(Item::as_str)) == program.map(Some) && !has_no_flags {
        return Ok(text.into());
    }
    let mut hidden = Table::new();
    hidden.set_implicit(true);
    let servers = document
        .entry("mcp_servers")
        .or_insert(Item::Table(hidden))
        .as_table_like_mut()
        .context("its `mcp_servers` is not a table")?;
    match program {
        None => drop(servers.remove(NAME)),
        Some(program) => {
            let entry = servers
                .entry(NAME)
                .or_insert(toml_edit::table())
                .as_table_like_mut()
                .context("its `mcp_servers.termkeep` is not a table")?;
            entry.insert("command", value(program));
            if has_no_flags || !entry.contains_key("args") {
                entry.insert("args", value(toml_edit::Array::from_iter(SERVER_ARGS)));
            }
            // Codex gives a server only the variables that are named, and its hooks all of them.
            entry.entry("env_vars").or_insert(value(toml_edit::Array::from_iter(["TERMKEEP_HOME"])));
        }
    }
    Ok(if text.contains("\r\n") {
        document.to_string().replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        document.to_string()
    })
}
