//! The tasks that are plain data: those of mise, Task, Composer and Deno.

use std::path::Path;

use serde_json::Value;

use super::files::{Files, first, items, nearest, strings};
use super::{Recipe, with_words};
use crate::shell_line::{TaskCall, resolved};

const MISE_CONFIGS: [&str; 6] = [
    "mise.local.toml",
    "mise.toml",
    ".mise.toml",
    "mise/config.toml",
    ".mise/config.toml",
    ".config/mise.toml",
];
const MISE_FOLDERS: [&str; 5] =
    ["mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks"];

pub fn mise(files: &mut Files, asked: &TaskCall, folder: &Path) -> Option<Recipe> {
    let name = *asked.names.first()?;
    let mut recipe = Recipe::default();
    // `:::` stands between tasks.
    if asked.arguments.contains(&":::") {
        let words = [&[name], &asked.arguments[..]].concat();
        words.split(|word| *word == ":::").for_each(|task| recipe.run(with_words("mise run", task), folder));
        return Some(recipe);
    }

    for top in folder.ancestors() {
        for config in MISE_CONFIGS.iter().filter_map(|file| files.data(&top.join(file))) {
            let has_alias = |task: &&Value| strings(&task["alias"]).any(|alias| alias == name);
            let Some(tasks) = config["tasks"].as_object() else { continue };
            let Some(task) = tasks.get(name).or_else(|| tasks.values().find(has_alias)) else { continue };
            let own = resolved(top, task["dir"].as_str().unwrap_or_default().replace("{{config_root}}", "."));
            strings(&task["depends"]).for_each(|name| recipe.run(format!("mise run {name}"), top));
            let lines = items(if task.is_object() { &task["run"] } else { task });
            for (at, line) in lines.iter().enumerate() {
                let arguments = if at + 1 == lines.len() { &asked.arguments[..] } else { &[] };
                match (line.as_str(), line["task"].as_str()) {
                    (Some(text), _) => recipe.run(with_words(&format!("set -e\n{text}"), arguments), &own),
                    (_, Some(name)) => recipe.run(format!("mise run {name}"), top),
                    _ => recipe.is_partial = true,
                }
            }
            recipe.is_partial |= !task["file"].is_null();
            strings(&task["depends_post"]).for_each(|name| recipe.run(format!("mise run {name}"), top));
            return Some(recipe);
        }

        let script =
            MISE_FOLDERS.iter().find_map(|tasks| first(&top.join(tasks), &[&name.replace(':', "/")]));
        if let Some(script) = script {
            let text = files
                .text(&script)
                .filter(|text| text.lines().next().is_some_and(|line| line.contains("sh")))?;
            recipe.is_partial = text.contains("depends");
            recipe.run(text, top);
            return Some(recipe);
        }
    }
    None
}

pub fn taskfile(files: &mut Files, asked: &TaskCall, folder: &Path) -> Option<Recipe> {
    let names = ["Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml", "Taskfile.dist.yml"];
    let path = nearest(folder, &names).filter(|_| asked.reach.file.is_none())?;
    let (file, top) = (files.data(&path)?, path.parent()?);
    let mut recipe = Recipe::default();
    if asked.names.len() > 1 {
        asked.names.iter().for_each(|name| recipe.run(with_words("task", &[name]), top));
        return Some(recipe);
    }

    let task = file["tasks"].get(asked.names.first().copied().unwrap_or("default"))?;
    let own = resolved(top, task["dir"].as_str().unwrap_or_default());
    for needed in items(&task["deps"]).iter().filter_map(|needed| needed.as_str().or(needed["task"].as_str()))
    {
        recipe.run(with_words("task", &[needed]), top);
    }
    for line in items(task.get("cmds").or(task.get("cmd")).unwrap_or(task)) {
        let is_optional =
            line["ignore_error"] == true || task["ignore_error"] == true || !task["status"].is_null();
        match (line.as_str().or(line["cmd"].as_str()), line["task"].as_str()) {
            (Some(text), _) => {
                let text = text.replace("{{.CLI_ARGS}}", &with_words("", &asked.arguments));
                recipe.run_maybe(format!("set -e\n{text}"), &own, is_optional);
            }
            (_, Some(name)) => recipe.run_maybe(with_words("task", &[name]), top, is_optional),
            _ => recipe.is_partial |= line != task,
        }
    }
    Some(recipe)
}

pub fn composer(files: &mut Files, asked: &TaskCall, folder: &Path) -> Option<Recipe> {
    let manifest = files.data(&folder.join("composer.json"))?;
    let mut recipe = Recipe::default();
    for line in strings(manifest["scripts"].get(*asked.names.first()?)?) {
        let text = match line.strip_prefix('@') {
            _ if line.starts_with("@putenv") || line.ends_with("::disableProcessTimeout") => continue,
            Some(own) if own.starts_with("php ") || own.starts_with("composer ") => own.into(),
            Some(script) => format!("composer run {script} --"),
            None => line.to_owned(),
        };
        recipe.run(with_words(&text, &asked.arguments), folder);
    }
    Some(recipe)
}

pub fn deno(files: &mut Files, asked: &TaskCall, folder: &Path) -> Option<Recipe> {
    let path = nearest(folder, &["deno.json", "deno.jsonc"])?;
    let (manifest, folder) = (files.data(&path)?, path.parent()?);
    let task = manifest["tasks"].get(*asked.names.first()?)?;
    let mut recipe = Recipe::default();
    strings(&task["dependencies"]).for_each(|name| recipe.run(with_words("deno task", &[name]), folder));
    let text = task.as_str().or(task["command"].as_str());
    text.iter().for_each(|text| recipe.run(with_words(text, &asked.arguments), folder));
    Some(recipe)
}
