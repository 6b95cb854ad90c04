//! Edits to other programs' JSON settings that keep every other entry, comment and blank line.

use anyhow::{Context, Result, anyhow};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::{Allow, Edit, NAME};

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

/// What a file of settings says, if it can be read.
pub fn read(text: &str) -> Option<Value> {
    parse(text.trim_start_matches('\u{feff}')).ok()?.1.to_serde_value()
}

/// The binary that termkeep's entry names, in whichever section holds the servers.
pub fn registered_program(text: &str) -> Option<String> {
    let settings = read(text)?;
    settings.as_object()?.values().find_map(|section| program(&section[NAME]).as_str().map(Into::into))
}

/// OpenCode has the program and its arguments in one list.
fn program(entry: &Value) -> Value {
    entry["command"].get(0).unwrap_or(&entry["command"]).clone()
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

/// Sets or removes termkeep's entry under `section`. The flags that a user has given it are kept.
pub fn server(text: &str, section: &str, entry: Option<Value>) -> Result<String> {
    let (root, object) = parse(text)?;
    let old = object.object_value(section).and_then(|servers| servers.get(NAME));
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

/// Sets or removes a flag in termkeep's entry under `mcpServers`.
pub fn server_flag(text: &str, name: &str, is_wanted: bool) -> Result<String> {
    let (root, object) = parse(text)?;
    let Some(entry) = object.object_value("mcpServers").and_then(|servers| servers.object_value(NAME)) else {
        return Ok(text.into());
    };
    match entry.get(name) {
        Some(old) if (old.to_serde_value() == Some(json!(true))) == is_wanted => return Ok(text.into()),
        Some(old) if is_wanted => old.set_value(input(json!(true))),
        Some(old) => old.remove(),
        None if is_wanted => drop(entry.append(name, input(json!(true)))),
        None => return Ok(text.into()),
    }
    Ok(root.to_string())
}

/// Adds a variable to the `env` of termkeep's entry under `mcpServers`, unless the user has given it a value.
pub fn server_variable(text: &str, name: &str, value: &str) -> Result<String> {
    let (root, object) = parse(text)?;
    let Some(entry) = object.object_value("mcpServers").and_then(|servers| servers.object_value(NAME)) else {
        return Ok(text.into());
    };
    let variables = child(&entry, "env")?;
    if variables.get(name).is_none() {
        variables.append(name, input(json!(value)));
    }
    Ok(root.to_string())
}

/// Gives each event its entry as its one termkeep hook, or none. An entry is a hook, or a group with a list of
/// `hooks`. `suffix` tells termkeep's from others'.
pub fn hooks<'a>(
    text: &str,
    entries: impl Iterator<Item = (&'a str, Option<Value>)>,
    suffix: &str,
    command: Option<&str>,
) -> Result<String> {
    let (root, object) = parse(text)?;
    let command_of = |hook: &CstNode| {
        Some(hook.to_serde_value()?["command"].as_str()?.to_owned()).filter(|found| {
            found.ends_with(suffix) && found.contains(NAME) || Some(found.as_str()) == command
        })
    };

    let mut changed = false;
    for (event, entry) in entries {
        let mut present = false;
        let groups = object.object_value("hooks").and_then(|hooks| hooks.array_value(event));
        for group in groups.map(|groups| groups.elements()).unwrap_or_default() {
            let inner = group.as_object().and_then(|group| group.array_value("hooks"));
            let hooks = inner.map_or_else(|| vec![group.clone()], |hooks| hooks.elements());
            let count = hooks.len();
            let matcher = entry.as_ref().and_then(|entry| entry.get("matcher"));
            let fits =
                matcher.is_none() || group.to_serde_value().is_some_and(|old| old.get("matcher") == matcher);
            let (current, outdated): (Vec<_>, Vec<_>) = (hooks.into_iter())
                .filter(|hook| command_of(hook).is_some())
                .partition(|hook| fits && command_of(hook).as_deref() == command);
            present = present || !current.is_empty();
            changed = changed || !outdated.is_empty();
            match outdated.len() {
                0 => {}
                all if all == count => group.remove(),
                _ => outdated.into_iter().for_each(CstNode::remove),
            }
        }

        if let Some(entry) = entry.filter(|_| !present) {
            let groups = child(&object, "hooks")?.array_value_or_create(event);
            groups.with_context(|| format!("its `hooks.{event}` is not a list"))?.append(input(entry));
            changed = true;
        } else if let Some(hooks) = object.object_value("hooks").filter(|_| changed) {
            remove_if_empty(&hooks, event);
        }
    }
    remove_if_empty(&object, "hooks");
    Ok(if changed { root.to_string() } else { text.into() })
}

/// Makes an edit to a file of hooks that must have a `version` for as long as it holds anything else.
pub fn versioned(text: &str, edit: &Edit) -> Result<String> {
    let edited = edit(text)?;
    if edited == text {
        return Ok(edited);
    }
    let (root, object) = parse(&edited)?;
    match object.get("version") {
        Some(version) if object.properties().len() == 1 => version.remove(),
        None if object.get("hooks").is_some() => drop(object.insert(0, "version", input(json!(1)))),
        _ => {}
    }
    Ok(root.to_string())
}

/// Those of termkeep's rules that must go, and those that must come, given which are `present`.
fn difference(
    allow: Allow,
    rules: impl Fn(Allow) -> Vec<String>,
    present: impl Fn(&str) -> bool,
) -> [Vec<String>; 2] {
    let wanted = rules(allow);
    let others =
        [Allow::Memory, Allow::All].into_iter().flat_map(&rules).filter(|rule| !wanted.contains(rule));
    [
        others.filter(|rule| present(rule)).collect(),
        rules(allow).into_iter().filter(|rule| !present(rule)).collect(),
    ]
}

/// Has the list at `path` hold the `rules` of `allow`, and none of termkeep's others.
pub fn list(text: &str, path: &[&str], allow: Allow, rules: impl Fn(Allow) -> Vec<String>) -> Result<String> {
    let old = list_at(text, path)?;
    let [going, coming] = difference(allow, rules, |rule| old.contains(&json!(rule)));
    let copies = old.iter().filter_map(Value::as_str).map(String::from).filter(|rule| going.contains(rule));
    edit_list(text, path, &Vec::from_iter(copies), &coming)
}

/// Adds all of `names` to the list at `path`, or takes them out. They come and go together, so that one which the
/// user had put there is still there after both.
pub fn names(text: &str, path: &[&str], names: &[&str], is_wanted: bool) -> Result<String> {
    let old = list_at(text, path)?;
    let names: Vec<String> = names.iter().map(ToString::to_string).collect();
    match (names.iter().all(|name| old.contains(&json!(name))), is_wanted) {
        (false, true) => edit_list(text, path, &[], &names),
        (true, false) => edit_list(text, path, &names, &[]),
        _ => Ok(text.into()),
    }
}

fn list_at(text: &str, path: &[&str]) -> Result<Vec<Value>> {
    let (_root, object) = parse(text)?;
    let settings = object.to_serde_value().unwrap_or_default();
    Ok(path.iter().fold(&settings, |value, name| &value[name]).as_array().cloned().unwrap_or_default())
}

/// Removes the last occurrence of each entry that is `going`, appends those that are `coming`, and leaves nothing empty.
fn edit_list(text: &str, path: &[&str], going: &[String], coming: &[String]) -> Result<String> {
    let Some((name, parents)) = path.split_last().filter(|_| going.len() + coming.len() > 0) else {
        return Ok(text.into());
    };
    let (root, mut parent) = parse(text)?;
    let mut ancestors = Vec::new();
    for name in parents {
        let inner = child(&parent, name)?;
        ancestors.push((std::mem::replace(&mut parent, inner), name));
    }

    let list = parent.array_value_or_create(name).with_context(|| format!("its `{name}` is not a list"))?;
    for entry in going {
        let last = list.elements().into_iter().rfind(|old| old.to_serde_value() == Some(json!(entry)));
        last.into_iter().for_each(CstNode::remove);
    }
    coming.iter().for_each(|entry| drop(list.append(input(json!(entry)))));
    remove_if_empty(&parent, name);
    ancestors.iter().rev().for_each(|(ancestor, name)| remove_if_empty(ancestor, name));
    Ok(root.to_string())
}

/// The same for OpenCode's `permission`, in which the last pattern that fits a tool decides.
pub fn permissions(text: &str, allow: Allow, rules: impl Fn(Allow) -> Vec<String>) -> Result<String> {
    const KEY: &str = "permission";
    let (root, object) = parse(text)?;
    let old = object.get(KEY).and_then(|old| old.to_serde_value()).unwrap_or_default();
    let [going, coming] = difference(allow, rules, |rule| old[rule] == "allow");
    if going.len() + coming.len() == 0 {
        return Ok(text.into());
    }

    if let Some(for_all) = object.get(KEY).filter(|_| old.is_string()) {
        for_all.set_value(input(json!({ "*": old })));
    }
    let patterns = child(&object, KEY)?;
    going.iter().chain(&coming).filter_map(|rule| patterns.get(rule)).for_each(|old| old.remove());
    coming.iter().for_each(|rule| drop(patterns.append(rule, input(json!("allow")))));
    remove_if_empty(&object, KEY);
    Ok(root.to_string())
}
