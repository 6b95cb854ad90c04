//! The tasks of a Rakefile, as far as they are declared in the usual ways. Other Ruby is not read.

use std::path::Path;

use super::files::{Files, nearest};
use super::{Recipe, with_words};
use crate::shell_line::TaskCall;

/// Each of these classes declares a task, which has this name unless it is given another, and runs this program.
const LIBRARY_TASKS: [(&str, &str, &str); 4] = [
    ("Rake::TestTask.new", "test", "minitest"),
    ("Minitest::TestTask.create", "test", "minitest"),
    ("RSpec::Core::RakeTask.new", "spec", "rspec"),
    ("RuboCop::RakeTask.new", "rubocop", "rubocop"),
];

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn quoted(line: &str) -> impl Iterator<Item = &str> {
    line.split(['"', '\'']).skip(1).step_by(2)
}

/// Gives the names in a declaration such as `default: %i[test lint]`: the task's own, and then those that it needs.
fn names(declaration: &str) -> Vec<&str> {
    let head = declaration.split(['{', '|', '#']).next().unwrap_or_default();
    let words =
        head.split(|c: char| !c.is_alphanumeric() && !"_:%-".contains(c)).map(|word| word.trim_matches(':'));
    words.take_while(|word| *word != "do").filter(|word| !word.is_empty() && !word.starts_with('%')).collect()
}

pub fn recipe(files: &mut Files, asked: &TaskCall, folder: &Path) -> Option<Recipe> {
    let path =
        nearest(folder, &["Rakefile", "rakefile", "Rakefile.rb"]).filter(|_| asked.reach.file.is_none())?;
    let (text, folder) = (files.text(&path)?, path.parent()?);
    let rake = |name: &str| with_words(&with_words("rake", &[name]), &asked.variables);
    let mut recipe = Recipe::default();
    if asked.names.len() > 1 {
        asked.names.iter().for_each(|name| recipe.run(rake(name), folder));
        return Some(recipe);
    }

    let wanted = asked.names.first().copied().unwrap_or("default");
    let lines: Vec<&str> =
        text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#')).collect();
    let mut namespaces: Vec<(usize, &str)> = Vec::new();
    let mut is_declared = false;
    for (at, whole) in lines.iter().enumerate() {
        let line = whole.trim();
        namespaces.retain(|(outer, _)| *outer < indent(whole));
        let is_wanted = |name: &str| {
            namespaces.iter().map(|(_, name)| *name).chain(name.split(':')).eq(wanted.split(':'))
        };
        let block = || {
            lines[at + 1..].iter().take_while(|inner| indent(inner) > indent(whole)).map(|line| line.trim())
        };

        let library = LIBRARY_TASKS
            .iter()
            .find_map(|(class, name, program)| Some((line.strip_prefix(class)?, *name, *program)));
        let declared = library
            .map(|(rest, ..)| rest)
            .or(line.strip_prefix("task").filter(|rest| rest.starts_with([' ', '('])));
        let Some(given) = declared.map(names) else {
            let namespace = line.strip_prefix("namespace").and_then(|rest| names(rest).first().copied());
            namespaces.extend(namespace.map(|name| (indent(whole), name)));
            continue;
        };
        if !given.first().copied().or(library.map(|(_, name, _)| name)).is_some_and(is_wanted) {
            continue;
        }

        is_declared = true;
        given.iter().skip(1).for_each(|name| recipe.run(rake(name), folder));
        if let Some((.., program)) = library {
            let leaves_out =
                block().any(|line| ["exclude", "reject", " - "].iter().any(|word| line.contains(word)));
            recipe.run_maybe(
                library_line(program, block().chain([line]), &asked.variables),
                folder,
                leaves_out,
            );
            continue;
        }
        recipe.is_partial |= line.contains('{') || line.ends_with(['[', ',']);
        for inner in block() {
            match (
                inner.strip_prefix("sh").filter(|rest| rest.starts_with([' ', '('])),
                quoted(inner).count(),
            ) {
                (Some(rest), 1) => recipe.run_maybe(
                    quoted(rest).collect::<String>(),
                    folder,
                    !rest.ends_with(['"', '\'', ')']),
                ),
                _ => recipe.is_partial = true,
            }
        }
    }

    if !is_declared && wanted == "default" && text.contains("application.load_tasks") {
        recipe.run(rake(if folder.join("spec").is_dir() { "spec" } else { "test" }), folder);
        return Some(recipe);
    }
    is_declared.then_some(recipe)
}

/// Gives the line that a library's task runs, on the files that a variable or the task's own settings name.
fn library_line<'a>(program: &str, settings: impl Iterator<Item = &'a str>, variables: &[&'a str]) -> String {
    let is_file = |variable: &&str| variable.starts_with("TEST=") || variable.starts_with("SPEC=");
    let (named, others): (Vec<&str>, Vec<&str>) = variables.iter().copied().partition(is_file);
    let mut targets: Vec<&str> =
        named.iter().filter_map(|variable| Some(variable.split_once('=')?.1)).collect();
    if targets.is_empty() {
        let patterns = settings
            .filter(|line| ["pattern", "test_files", "test_globs"].iter().any(|name| line.contains(name)));
        targets.extend(patterns.flat_map(quoted).map(|pattern| match pattern.split_once('*') {
            Some((start, _)) => start.rsplit_once('/').map_or(".", |(folder, _)| folder),
            None => pattern,
        }));
    }
    with_words(&with_words(&with_words("env", &others), &[program]), &targets)
}
