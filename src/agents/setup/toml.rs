//! Edits to Codex's config that keep every other entry, comment and blank line.

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value, value};

use super::{Allow, MEMORY_TOOLS, NAME, SERVER_ARGS};
use crate::agents::observing;

const APPROVE: &str = "approve";
const VARIABLES_PER_LINE: usize = 5;

/// The text stays as it is, unless `change` has changed something.
fn edit(text: &str, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let before = document.to_string();
    change(&mut document)?;
    Ok(match document.to_string() {
        after if after == before => text.into(),
        after if text.contains("\r\n") => after.replace("\r\n", "\n").replace('\n', "\r\n"),
        after => after,
    })
}

/// A new one has no heading until it holds a value.
fn child<'a>(parent: &'a mut dyn TableLike, name: &str) -> Result<&'a mut dyn TableLike> {
    let mut table = Table::new();
    table.set_implicit(true);
    if !parent.contains_key(name) {
        parent.insert(name, Item::Table(table));
    }
    parent
        .get_mut(name)
        .and_then(Item::as_table_like_mut)
        .with_context(|| format!("its `{name}` is not a table"))
}

/// Sets or removes `[mcp_servers.termkeep]`. The flags and the variables that a user has given it are kept.
pub fn server(text: &str, program: Option<&str>, variables: &[String]) -> Result<String> {
    edit(text, |document| {
        let servers = child(document.as_table_mut(), "mcp_servers")?;
        let Some(program) = program else {
            servers.remove(NAME);
            return Ok(());
        };
        let entry = child(servers, NAME)?;
        if entry.get("command").and_then(Item::as_str) != Some(program) {
            entry.insert("command", value(program));
        }
        if entry.get("args").and_then(Item::as_array).is_none() {
            entry.insert("args", value(Array::from_iter(SERVER_ARGS)));
        }

        let named = entry.entry("env_vars").or_insert(value(Array::new())).as_array_mut();
        let named = named.context("its `mcp_servers.termkeep.env_vars` is not a list")?;
        // An entry is a name, or a table that has one.
        let is_named = |variable: &str| {
            let mut names =
                named.iter().map(|old| old.as_inline_table().map_or(Some(old), |old| old.get("name")));
            names.any(|name| name.and_then(Value::as_str) == Some(variable))
        };
        let lacking: Vec<&String> = variables.iter().filter(|variable| !is_named(variable)).collect();
        for (index, variable) in lacking.into_iter().enumerate() {
            let space = if index % VARIABLES_PER_LINE == 0 { "\n    " } else { " " };
            named.push_formatted(Value::from(variable).decorated(space, ""));
        }
        Ok(())
    })
}

/// Sets or removes the variables that lead a command's shell to termkeep's script. A value that the user has set
/// for one of them goes by another name meanwhile, under which the script finds it.
pub fn shell_variables(text: &str, wanted: Option<&[String; 2]>) -> Result<String> {
    const POLICY: &str = "shell_environment_policy";
    let is_ours = |item: &Item| {
        item.as_str().is_some_and(|path| path.trim_end_matches("/startup.sh").ends_with("/termkeep"))
    };
    edit(text, |document| {
        let old = document.get(POLICY).and_then(|policy| policy.get("set"));
        if wanted.is_none()
            && !observing::VARIABLES.iter().any(|name| old.and_then(|set| set.get(name)).is_some_and(is_ours))
        {
            return Ok(());
        }

        let policy = child(document.as_table_mut(), POLICY)?;
        let set = child(policy, "set")?;
        for (index, name) in observing::VARIABLES.into_iter().enumerate() {
            let (own_name, users) =
                (observing::own_name(name), set.get(name).filter(|old| !is_ours(old)).cloned());
            match (wanted, users) {
                (Some(values), users) => {
                    if set.get(name).and_then(Item::as_str) != Some(&values[index]) {
                        set.insert(name, value(&values[index]));
                    }
                    if let Some(users) = users {
                        set.insert(&own_name, users);
                    }
                }
                (None, Some(_)) => drop(set.remove(&own_name)),
                (None, None) => match set.remove(&own_name) {
                    Some(users) => drop(set.insert(name, users)),
                    None => drop(set.remove(name)),
                },
            }
        }
        // In the sandbox bash cannot ask whether its input is a socket, and takes it for one. At the first level, as
        // when no shell has started Codex, it then reads .bashrc in place of BASH_ENV.
        match (wanted, set.get("SHLVL").map(Item::as_str)) {
            (Some(_), None) => drop(set.insert("SHLVL", value("1"))),
            (None, Some(Some("1"))) => drop(set.remove("SHLVL")),
            _ => {}
        }
        if set.is_empty() {
            policy.remove("set");
        }
        Ok(())
    })
}

/// The binary that `[mcp_servers.termkeep]` names.
pub fn registered_program(text: &str) -> Option<String> {
    let document: DocumentMut = text.parse().ok()?;
    document.get("mcp_servers")?.get(NAME)?.get("command")?.as_str().map(Into::into)
}

pub fn approval(text: &str, allow: Allow) -> Result<String> {
    edit(text, |document| {
        let servers = document.get_mut("mcp_servers").and_then(Item::as_table_like_mut);
        let Some(entry) = servers.and_then(|servers| servers.get_mut(NAME)?.as_table_like_mut()) else {
            return Ok(());
        };
        set_approval(entry, "default_tools_approval_mode", allow == Allow::All);

        let tools = child(entry, "tools")?;
        for tool in MEMORY_TOOLS {
            let settings = child(tools, tool)?;
            set_approval(settings, "approval_mode", allow == Allow::Memory);
            if settings.is_empty() {
                tools.remove(tool);
            }
        }
        if tools.is_empty() {
            entry.remove("tools");
        }
        Ok(())
    })
}

/// Another mode than approval is the user's, and is replaced only by an approval.
fn set_approval(table: &mut dyn TableLike, key: &str, is_wanted: bool) {
    match (table.get(key).and_then(Item::as_str) == Some(APPROVE), is_wanted) {
        (false, true) => table.insert(key, value(APPROVE)),
        (true, false) => table.remove(key),
        _ => None,
    };
}
