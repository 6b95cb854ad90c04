//! The rules and the plain variables of a Makefile. Functions, conditions and patterns are not worked out.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::files::{Files, first};
use super::{Recipe, may_be_secret, with_words};
use crate::limits::{SHELL_LINE_BYTES, TASK_DEPTH};
use crate::shell_line::TaskCall;

const BUILT_IN: [(&str, &str); 4] = [("MAKE", "make"), ("CC", "cc"), ("CXX", "g++"), ("RM", "rm -f")];
/// One text may look up this many variables, with those inside their values.
const MAX_LOOKUPS: usize = 200;

#[derive(Default)]
pub struct Makefile {
    variables: HashMap<String, String>,
    rules: HashMap<String, Rule>,
    first_target: Option<String>,
    /// A file that it includes was not read, so a variable that is not known may still have a value.
    is_partial: bool,
}

#[derive(Default)]
struct Rule {
    prerequisites: Vec<String>,
    /// Each line comes with whether it stands in a condition.
    lines: Vec<(String, bool)>,
}

pub fn recipe(files: &mut Files, asked: &TaskCall, folder: &Path) -> Option<Recipe> {
    let path = match &asked.reach.file {
        Some(file) => folder.join(file),
        None => first(folder, &["GNUmakefile", "Makefile", "makefile"])?,
    };
    if !files.makefiles.contains_key(&path) {
        let mut makefile = Makefile::default();
        makefile.read(files, &path, folder, 0)?;
        files.makefiles.insert(path.clone(), Rc::new(makefile));
    }
    let makefile = files.makefiles.get(&path)?;
    let file = asked.reach.file.iter().flat_map(|file| ["-f", file.as_str()]);
    let options: Vec<&str> = file.chain(asked.variables.iter().copied()).collect();
    let make = |target: &str| with_words(&with_words("make", &options), &[target]);
    let expand = |text: &str| makefile.expand(text, &asked.variables, &mut { MAX_LOOKUPS });

    let mut recipe = Recipe::default();
    let name = match asked.names[..] {
        [name] => name,
        [] => {
            let goal = makefile.variables.get(".DEFAULT_GOAL").or(makefile.first_target.as_ref())?;
            recipe.run(make(&expand(goal)), folder);
            return Some(recipe);
        }
        _ => {
            asked.names.iter().for_each(|name| recipe.run(make(name), folder));
            return Some(recipe);
        }
    };

    let rule = makefile.rules.get(name)?;
    // make leaves a file alone that is up to date.
    let is_phony =
        makefile.rules.get(".PHONY").is_some_and(|phony| phony.prerequisites.iter().any(|own| own == name));
    let may_be_skipped = !is_phony && folder.join(name).exists();
    for needed in &rule.prerequisites {
        if makefile.rules.contains_key(needed) && !needed.ends_with(".o") {
            recipe.run(make(needed), folder);
        } else {
            recipe.is_partial |=
                !folder.join(needed).exists() || needed.ends_with(".o") || rule.lines.is_empty();
        }
    }
    for (line, is_conditional) in &rule.lines {
        let line = expand(&line.replace("$@", name));
        let text = line.trim_start_matches(['@', '+', '-', ' ', '\t']);
        let ignores_errors = line[..line.len() - text.len()].contains('-');
        recipe.run_maybe(text, folder, may_be_skipped || ignores_errors || *is_conditional);
    }
    Some(recipe)
}

/// Gives the index of the first of these characters that stands outside all brackets.
fn find_outside(text: &str, wanted: &[char]) -> Option<usize> {
    let mut depth = 0_usize;
    let mut is_wanted = |c: char| {
        match c {
            '(' | '{' => depth += 1,
            ')' | '}' if depth > 0 => depth -= 1,
            _ => return depth == 0 && wanted.contains(&c),
        }
        false
    };
    text.char_indices().find(|(_, c)| is_wanted(*c)).map(|(at, _)| at)
}

impl Makefile {
    fn read(&mut self, files: &mut Files, path: &Path, folder: &Path, depth: usize) -> Option<()> {
        let text = files.text(path).filter(|_| depth < TASK_DEPTH)?.replace("\\\n", " ");
        let (mut targets, mut conditions) = (Vec::<String>::new(), 0_usize);
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            if let Some(command) = line.strip_prefix('\t').filter(|_| !targets.is_empty()) {
                self.add_line(&targets, command, conditions > 0);
                continue;
            }
            let line = line.split('#').next().unwrap_or(line).trim();
            let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            match word {
                "" | "else" => {}
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => conditions += 1,
                "endif" => conditions = conditions.saturating_sub(1),
                "define" => {
                    lines.find(|line| line.trim() == "endef");
                    let name = rest.trim_end_matches([' ', ':', '=']);
                    self.variables.insert(name.into(), "$(value)".into());
                }
                "include" | "-include" | "sinclude" => {
                    for name in
                        self.words(rest).iter().filter(|name| !name.ends_with(".d") && !name.contains(".env"))
                    {
                        let is_read = self.read(files, &folder.join(name), folder, depth + 1).is_some();
                        self.is_partial |= !is_read && (word == "include" || name.contains('$'));
                    }
                }
                "export" | "override" => targets = self.statement(rest, conditions > 0),
                _ => targets = self.statement(line, conditions > 0),
            }
        }
        Some(())
    }

    /// Takes in an assignment or the head of a rule, and gives the targets whose lines may follow.
    fn statement(&mut self, line: &str, is_conditional: bool) -> Vec<String> {
        let Some(at) = find_outside(line, &[':', '=']) else { return Vec::new() };
        let (left, right) = (line[..at].trim(), line[at..].trim_start_matches(':'));
        if let Some(value) = right.strip_prefix('=') {
            self.assign(left, value.trim());
            return Vec::new();
        }
        let (needed, command) =
            right.split_once(';').map_or((right, None), |(needed, command)| (needed, Some(command)));
        // This sets a variable for the targets.
        if find_outside(needed, &['=']).is_some() {
            return Vec::new();
        }

        let (mut targets, mut needed) = (self.words(left), self.words(needed));
        targets.truncate(MAX_LOOKUPS);
        needed.retain(|name| name != "|");
        if self.first_target.is_none() {
            self.first_target =
                targets.iter().find(|name| !name.starts_with('.') && !name.contains('%')).cloned();
        }
        for target in &targets {
            let all = &mut self.rules.entry(target.clone()).or_default().prerequisites;
            all.extend(needed.iter().take(MAX_LOOKUPS.saturating_sub(all.len())).cloned());
        }
        command.iter().for_each(|command| self.add_line(&targets, command, is_conditional));
        targets
    }

    fn assign(&mut self, left: &str, value: &str) {
        let name = left.trim_end_matches(['?', '+', '!', ' ']);
        let old = self.variables.get(name).cloned();
        let value = match (left.chars().last(), old) {
            (Some('?'), Some(_)) => return,
            (Some('+'), Some(old)) if old.len() < SHELL_LINE_BYTES => format!("{old} {value}"),
            (Some('!'), _) => "$(shell)".into(),
            _ => value.into(),
        };
        self.variables.insert(name.into(), value);
    }

    fn add_line(&mut self, targets: &[String], line: &str, is_conditional: bool) {
        for target in targets.iter().filter(|target| !target.ends_with(".o")) {
            self.rules.entry(target.clone()).or_default().lines.push((line.into(), is_conditional));
        }
    }

    fn words(&self, text: &str) -> Vec<String> {
        self.expand(text, &[], &mut { MAX_LOOKUPS }).split_whitespace().map(Into::into).collect()
    }

    /// Puts in the values of variables. What cannot be worked out becomes `$unknown`.
    fn expand(&self, text: &str, given: &[&str], lookups: &mut usize) -> String {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            expanded += before;
            let inside = after.strip_prefix(['(', '{']);
            let Some((inside, end)) =
                inside.and_then(|inside| Some((inside, find_outside(inside, &[')', '}'])?)))
            else {
                expanded.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            rest = &inside[end + 1..];
            match self
                .value(&inside[..end], given)
                .filter(|value| *lookups > 0 && expanded.len() + value.len() < SHELL_LINE_BYTES)
            {
                Some(value) => {
                    *lookups -= 1;
                    expanded += &self.expand(value, given, lookups);
                }
                None => expanded += "$unknown",
            }
        }
        expanded + rest
    }

    fn value<'a>(&'a self, name: &str, given: &[&'a str]) -> Option<&'a str> {
        if may_be_secret(name)
            || matches!(name, "shell" | "value")
            || !name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        {
            return None;
        }
        let given = given.iter().rev().find_map(|variable| variable.strip_prefix(name)?.strip_prefix('='));
        let built_in = BUILT_IN.iter().find(|(own, _)| *own == name).map(|(_, value)| *value);
        let unset = (!self.is_partial && name != "CURDIR" && name != "PWD").then_some("");
        given.or(self.variables.get(name).map(String::as_str)).or(built_in).or(unset)
    }
}
