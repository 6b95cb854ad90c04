//! The recipes of a justfile.

use std::collections::HashMap;
use std::path::Path;

use super::files::{Files, nearest};
use super::{Recipe, may_be_secret, with_words};
use crate::shell_line::TaskCall;

#[derive(Default)]
struct Justfile<'a> {
    /// These are the aliases, and the variables that are plain strings.
    values: HashMap<&'a str, &'a str>,
    rules: Vec<Rule<'a>>,
}

struct Rule<'a> {
    name: &'a str,
    parameters: Vec<&'a str>,
    dependencies: &'a str,
    lines: Vec<&'a str>,
    /// An attribute may send it to another folder, or keep it to one system.
    is_conditional: bool,
}

fn unquoted(text: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| {
        text.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains(quote))
    })
}

impl<'a> Justfile<'a> {
    fn parse(text: &'a str) -> Self {
        let (mut file, mut is_conditional) = (Self::default(), false);
        for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
            if line.starts_with([' ', '\t']) {
                file.rules.last_mut().into_iter().for_each(|rule| rule.lines.push(line.trim()));
            } else if line.starts_with('[') {
                is_conditional |=
                    ["no-cd", "working-directory", "windows", "macos"].iter().any(|word| line.contains(word));
            } else if let Some((name, value)) = line.split_once(":=") {
                let value =
                    if name.starts_with("alias ") { Some(value.trim()) } else { unquoted(value.trim()) };
                file.values.extend(name.split_whitespace().last().zip(value));
            } else if let Some((head, dependencies)) =
                line.split('#').next().and_then(|line| line.split_once(':'))
            {
                let mut words = head.trim_start_matches('@').split_whitespace();
                let name = words.next().unwrap_or_default();
                let is_conditional = std::mem::take(&mut is_conditional);
                file.rules.push(Rule {
                    name,
                    parameters: words.collect(),
                    dependencies,
                    lines: Vec::new(),
                    is_conditional,
                });
            }
        }
        file
    }

    fn rule(&self, name: &str) -> Option<&Rule<'a>> {
        let find = |name: &str| {
            self.rules.iter().filter(|rule| rule.name == name).min_by_key(|rule| rule.is_conditional)
        };
        find(name).or_else(|| find(self.values.get(name)?))
    }

    /// Puts the values of parameters and variables in the place of each `{{name}}`.
    fn expand(&self, line: &str, rule: &Rule, arguments: &[&str]) -> String {
        let value = |name: &str| {
            let is_it = |parameter: &&str| {
                parameter.trim_start_matches(['*', '+', '$']).split('=').next() == Some(name)
            };
            let Some(at) = rule.parameters.iter().position(is_it) else {
                return self.values.get(name).map(|value| (*value).to_owned());
            };
            let count = if rule.parameters[at].starts_with(['*', '+']) { usize::MAX } else { 1 };
            let given: Vec<&str> = arguments.iter().copied().skip(at).take(count).collect();
            match rule.parameters[at].split_once('=').filter(|_| given.is_empty()) {
                Some((_, default)) => unquoted(default).map(Into::into),
                None => Some(given.join(" ")),
            }
        };
        let mut pieces = line.split("{{");
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.take(100).fold(start, |text, piece| {
            let (name, rest) = piece.split_once("}}").unwrap_or(("", piece));
            text + value(name.trim()).filter(|_| !may_be_secret(name)).as_deref().unwrap_or("$unknown") + rest
        })
    }
}

pub fn recipe(files: &mut Files, asked: &TaskCall, folder: &Path) -> Option<Recipe> {
    let path = match &asked.reach.file {
        Some(file) => folder.join(file),
        None => nearest(folder, &["justfile", "Justfile", ".justfile"])?,
    };
    let (text, folder) = (files.text(&path)?.replace("\\\n", " "), path.parent()?);
    let mut file = Justfile::parse(&text);
    file.values.extend(asked.variables.iter().filter_map(|variable| variable.split_once('=')));
    let rule = asked.names.first().map_or(file.rules.first(), |name| file.rule(name))?;
    let own_file = path.file_name().and_then(|name| name.to_str()).filter(|_| asked.reach.file.is_some());
    let just = with_words("just", &own_file.into_iter().flat_map(|name| ["-f", name]).collect::<Vec<_>>());

    let mut recipe = Recipe::default();
    // A dependency in brackets has arguments.
    for (index, piece) in rule.dependencies.split(['(', ')']).enumerate() {
        let names: Vec<&str> = if index % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() };
        names
            .iter()
            .filter(|name| **name != "&&")
            .for_each(|name| recipe.run(format!("{just} {name}"), folder));
    }
    let lines = rule.lines.iter().map(|line| file.expand(line, rule, &asked.arguments));
    match rule.lines.first().filter(|line| line.starts_with("#!")) {
        Some(shebang) if shebang.contains("sh") => {
            recipe.run_maybe(lines.collect::<Vec<_>>().join("\n"), folder, rule.is_conditional)
        }
        Some(_) => recipe.is_partial = true,
        None => {
            for line in lines {
                let ignores_errors = line.trim_start_matches('@').starts_with('-');
                recipe.run_maybe(
                    line.trim_start_matches(['@', '-']),
                    folder,
                    ignores_errors || rule.is_conditional,
                );
            }
        }
    }
    // The arguments that a recipe does not take are further recipes.
    let takes_all = rule.parameters.iter().any(|parameter| parameter.starts_with(['*', '+']));
    if let Some(rest) =
        asked.arguments.get(rule.parameters.len()..).filter(|rest| !rest.is_empty() && !takes_all)
    {
        recipe.run(with_words(&just, rest), folder);
    }
    Some(recipe)
}
