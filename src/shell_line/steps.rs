//! A shell line as the simple commands in it, in order, with what joins each to the next.

use std::ops::Not;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::flags::{FILTER_VARIABLES, variable_name};
use super::syntax::{self, Deadline, children};
use super::{Call, Role, Task};
use crate::digest;

/// What is nested deeper, or has more steps, counts as one command of which nothing is known.
const MAX_DEPTH: usize = 200;
pub const MAX_STEPS: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Joiner {
    /// A semicolon, a new line or the end.
    #[default]
    Next,
    And,
    Or,
    Pipe,
    Background,
}

/// One simple command. It is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    /// The words have lost their quotes. The `NAME=VALUE` before the program are among them.
    pub words: Vec<String>,
    /// A hash of its here-document.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    pub writes_file: bool,
    /// It sends some of its output to `/dev/null`.
    #[serde(skip_serializing_if = "Not::not")]
    pub drops_output: bool,
    pub then: Joiner,
    /// It is in a loop, a condition or the like: it may not run, and its status may be lost.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_hidden: bool,
    /// Its failure ends the line, by `set -e` or by `|| exit 1`.
    #[serde(skip_serializing_if = "Not::not")]
    pub ends_line: bool,
    /// An `|| false` or the like makes its failure that of the line.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_asserted: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub has_pipefail: bool,
    /// Where the line's own `cd`s have led by then.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub folder: String,
    /// The project's files or the config said this of it when it ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    /// This is the text of its here-document or here-string, which is not stored.
    #[serde(skip)]
    pub here_text: String,
    /// Its standard output goes to a file, by its own redirection or its group's. That is not stored.
    #[serde(skip)]
    pub prints_to_file: bool,
    /// It is all that a shell is given to run, by a command of these words. That is not stored.
    #[serde(skip)]
    pub shell_call: Vec<String>,
    /// It feeds a pipe by itself, and not as the end of a group or a loop. That is not stored.
    #[serde(skip)]
    pub is_stage: bool,
}

#[derive(Default)]
struct Walk {
    steps: Vec<Step>,
    scope: Scope,
    deadline: Deadline,
    /// Where the last group starts and ends among the steps.
    group: (usize, usize),
    /// The last loop or condition ends before this step.
    block_end: usize,
}

/// What a subshell keeps to itself.
#[derive(Clone, Default)]
struct Scope {
    folder: PathBuf,
    errexit: bool,
    pipefail: bool,
    /// Each is a `NAME=VALUE` that the line has exported, and that narrows a check.
    filters: Vec<String>,
}

pub fn of(line: &str) -> Vec<Step> {
    let mut walk = Walk::default();
    walk.script(line, 0);
    if walk.steps.len() > MAX_STEPS {
        walk = Walk::default();
        walk.unknown(line);
    }
    walk.steps
}

impl Walk {
    fn script(&mut self, line: &str, depth: usize) {
        let Some(tree) = syntax::parse(line, self.deadline) else {
            return self.unknown(line);
        };

        let first = self.steps.len();
        self.node(tree.root_node(), line, depth);
        if tree.root_node().has_error() {
            self.hide_from(first);
        }
    }

    fn unknown(&mut self, text: &str) {
        self.push(vec![digest::of([text])]);
    }

    fn hide_from(&mut self, first: usize) {
        self.steps.iter_mut().skip(first).for_each(|step| step.is_hidden = true);
    }

    fn push(&mut self, mut words: Vec<String>) {
        let Scope { folder, errexit, pipefail, mut filters } = self.scope.clone();
        if !filters.is_empty() {
            let call = Call(&words).unwrapped();
            let is_idle = call.has(Role::Builtin) || call.only_looks();
            filters
                .retain(|set| !is_idle && words.iter().all(|own| variable_name(own) != variable_name(set)));
            words.splice(..0, filters);
        }
        self.steps.push(Step {
            words,
            folder: folder.to_string_lossy().into(),
            ends_line: errexit,
            has_pipefail: pipefail,
            ..Step::default()
        });
    }

    /// The grammar nests lists, pipes and redirections in ways of its own, so only their order is taken from it.
    fn node(&mut self, node: Node, line: &str, depth: usize) {
        let text = syntax::source(node, line);
        let inside =
            |walk: &mut Self| children(node).into_iter().for_each(|child| walk.node(child, line, depth + 1));
        match node.kind() {
            _ if self.steps.len() > MAX_STEPS => {}
            _ if depth > MAX_DEPTH => self.unknown(text),
            "command" => self.command(node, line, depth),
            "test_command" => self.push(vec!["test".into(), text.into()]),
            "declaration_command" | "unset_command" | "variable_assignment" | "variable_assignments" => {
                self.push(vec!["export".into(), text.into()]);
                self.export(&syntax::command_parts(node, line).0);
            }
            "&&" => self.join(Joiner::And),
            "||" => self.join(Joiner::Or),
            "|" | "|&" => self.join(Joiner::Pipe),
            "&" => self.join(Joiner::Background),
            "file_redirect" => self.redirect(text),
            "heredoc_redirect" => {
                let body = children(node).into_iter().find(|child| child.kind() == "heredoc_body");
                if let Some(step) = self.steps.last_mut() {
                    step.here_text = body.map_or("", |body| syntax::source(body, line)).into();
                    step.input = body.map(|body| digest::of([syntax::source(body, line)]));
                }
                inside(self);
            }
            "herestring_redirect" => {
                if let Some(step) = self.steps.last_mut() {
                    step.here_text = text.into();
                }
                inside(self);
            }
            "subshell" => self.group(true, inside),
            "compound_statement" => self.group(false, inside),
            "negated_command"
            | "if_statement"
            | "while_statement"
            | "for_statement"
            | "c_style_for_statement"
            | "case_statement" => {
                let first = self.steps.len();
                inside(self);
                self.hide_from(first);
                if node.kind() != "negated_command" {
                    self.block_end = self.steps.len();
                }
            }
            "function_definition"
            | "heredoc_body"
            | "command_substitution"
            | "process_substitution"
            | "string" => {}
            _ => inside(self),
        }
    }

    fn command(&mut self, node: Node, line: &str, depth: usize) {
        let (words, redirects) = syntax::command_parts(node, line);
        let call = Call(&words).unwrapped();
        match call.0 {
            [_, flags @ .., last, script]
                if call.has(Role::Shell)
                    && call.program() != "fish"
                    && last.starts_with('-')
                    && last.ends_with('c') =>
            {
                return self.group(true, |walk| {
                    (walk.scope.errexit, walk.scope.pipefail) = (false, false);
                    walk.set_options(&[flags, std::slice::from_ref(last)].concat());
                    let first = walk.steps.len();
                    walk.script(script, depth + MAX_DEPTH / 4);
                    if let Some([only]) = walk.steps.get_mut(first..)
                        && !only.is_hidden
                        && !only.writes_file
                    {
                        only.shell_call.clone_from(&words);
                    }
                });
            }
            [_, .., folder] if matches!(call.program(), "cd" | "pushd") => self.scope.folder.push(folder),
            [_, options @ ..] if call.program() == "set" => self.set_options(options),
            _ => {}
        }

        let first = self.steps.len();
        self.push(words);
        redirects.into_iter().for_each(|redirect| self.node(redirect, line, depth + 1));
        self.fold_failing_branch(first);
    }

    /// Only filters go to the later steps. Another variable may still be set when a later line runs without it.
    fn export(&mut self, words: &[String]) {
        let [verb, variables @ ..] = words else { return };
        if verb != "export" && verb != "unset" {
            return;
        }
        for word in variables.iter().filter(|word| FILTER_VARIABLES.contains(&variable_name(word))) {
            self.scope.filters.retain(|old| variable_name(old) != variable_name(word));
            let set = if word.contains('=') { word.clone() } else { format!("{word}=${word}") };
            self.scope.filters.extend((verb == "export" && !set.ends_with('=')).then_some(set));
        }
    }

    fn set_options(&mut self, options: &[String]) {
        let mut is_on = true;
        for option in options {
            let letters = option.strip_prefix(['-', '+']).filter(|letters| !letters.starts_with('-'));
            is_on = letters.map_or(is_on, |_| option.starts_with('-'));
            if option == "errexit" || letters.is_some_and(|letters| letters.contains('e')) {
                self.scope.errexit = is_on;
            } else if option == "pipefail" {
                self.scope.pipefail = is_on;
            }
        }
    }

    fn redirect(&mut self, text: &str) {
        let target = text.split_once('>').map(|(_, target)| target.trim_start_matches(['>', '|', ' ']));
        if target.is_some_and(|target| target.starts_with("/dev/null")) {
            let (first, end) = self.group;
            let first = if end == self.steps.len() { first } else { self.steps.len().saturating_sub(1) };
            self.steps.iter_mut().skip(first).for_each(|step| step.drops_output = true);
        }
        let is_file = target.is_some_and(|target| !target.starts_with('&') && !target.starts_with("/dev/"));
        let Some(last) = self.steps.len().checked_sub(1).filter(|_| is_file) else { return };
        self.steps[last].writes_file = true;
        if !text.starts_with('2') {
            let (first, end) = self.group;
            let first = if end == self.steps.len() { first } else { last };
            self.steps.iter_mut().skip(first).for_each(|step| step.prints_to_file = true);
        }
    }

    fn group(&mut self, is_subshell: bool, inside: impl FnOnce(&mut Self)) {
        let first = self.steps.len();
        let outer = self.scope.clone();
        inside(self);
        if is_subshell {
            self.scope = outer;
        }

        if !self.fold_failing_branch(first)
            && first.checked_sub(1).is_some_and(|at| self.steps[at].then == Joiner::Or)
        {
            self.hide_from(first);
        }
        self.group = (first, self.steps.len());
    }

    /// Takes away the steps from `first` on, if they follow an `||` only to fail. Says whether it did.
    fn fold_failing_branch(&mut self, first: usize) -> bool {
        let words = self.steps.last().map(|last| last.words.iter().map(String::as_str).collect::<Vec<_>>());
        let exits = matches!(words.as_deref(), Some(["exit", code]) if *code != "0");
        let follows_or = first.checked_sub(1).is_some_and(|before| self.steps[before].then == Joiner::Or);
        if !follows_or || !(exits || matches!(words.as_deref(), Some(["false"]))) {
            return false;
        }

        self.steps.truncate(first);
        let before = &mut self.steps[first - 1];
        (before.then, before.is_asserted) = (Joiner::Next, true);
        before.ends_line |= exits;
        true
    }

    fn join(&mut self, joiner: Joiner) {
        let (first, end) = self.group;
        // Of a group that is piped, only the last step is seen to be.
        if joiner == Joiner::Pipe && end == self.steps.len() {
            self.steps
                .iter_mut()
                .take(end.saturating_sub(1))
                .skip(first)
                .for_each(|step| step.is_hidden = true);
        }
        let is_alone = ![end, self.block_end].contains(&self.steps.len());
        if let Some(step) = self.steps.last_mut() {
            step.then = joiner;
            step.is_stage |= joiner == Joiner::Pipe && is_alone;
        }
    }
}
