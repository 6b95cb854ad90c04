//! A shell line as the simple commands in it, in order, with what joins each to the next.

use std::cell::RefCell;
use std::path::PathBuf;

use tree_sitter::{Node, Parser, Tree};

use crate::digest;

/// What is nested deeper, or is longer, counts as one command of which nothing is known.
const MAX_DEPTH: usize = 200;
const MAX_BYTES: usize = 128 << 10;
const MAX_STEPS: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Joiner {
    /// A semicolon, a new line or the end.
    #[default]
    Next,
    And,
    Or,
    Pipe,
    Background,
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    /// Without their quotes. The `NAME=VALUE` before the program are among them.
    pub words: Vec<String>,
    /// A hash of its here-document.
    pub input: Option<String>,
    pub writes_file: bool,
    pub then: Joiner,
    /// It is in a loop, a condition or the like: it may not run, and its status may be lost.
    pub is_hidden: bool,
    /// Its failure ends the line, by `set -e` or by `|| exit 1`.
    pub ends_line: bool,
    /// An `|| false` or the like makes its failure that of the line.
    pub is_asserted: bool,
    pub has_pipefail: bool,
    /// Where the line's own `cd`s have led by then.
    pub folder: PathBuf,
}

#[derive(Default)]
struct Walk {
    steps: Vec<Step>,
    scope: Scope,
    /// Where the last group starts and ends among the steps.
    group: (usize, usize),
}

/// What a subshell keeps to itself.
#[derive(Clone, Default)]
struct Scope {
    folder: PathBuf,
    errexit: bool,
    pipefail: bool,
}

pub fn steps(line: &str) -> Vec<Step> {
    let mut walk = Walk::default();
    walk.script(line, 0);
    if walk.steps.len() > MAX_STEPS {
        walk = Walk::default();
        walk.unknown(line);
    }
    walk.steps
}

fn parse(line: &str) -> Option<Tree> {
    thread_local! {
        /// It keeps its buffers from line to line.
        static PARSER: RefCell<Option<Parser>> = {
            let mut parser = Parser::new();
            parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok().map(|()| parser).into()
        };
    }
    PARSER.with_borrow_mut(|parser| parser.as_mut().filter(|_| line.len() <= MAX_BYTES)?.parse(line, None))
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

fn unquoted(node: Node, line: &str) -> String {
    let text = line.get(node.byte_range()).unwrap_or_default();
    match node.kind() {
        "string" | "raw_string" => text.get(1..text.len().saturating_sub(1)).unwrap_or_default().into(),
        "concatenation" | "command_name" | "variable_assignment" => {
            children(node).into_iter().map(|part| unquoted(part, line)).collect()
        }
        "word" => text.replace('\\', ""),
        _ => text.into(),
    }
}

impl Walk {
    fn script(&mut self, line: &str, depth: usize) {
        let Some(tree) = parse(line) else {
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

    fn push(&mut self, words: Vec<String>) {
        let Scope { folder, errexit, pipefail } = self.scope.clone();
        self.steps.push(Step {
            words,
            folder,
            ends_line: errexit,
            has_pipefail: pipefail,
            ..Step::default()
        });
    }

    /// The grammar nests lists, pipes and redirections in ways of its own, so only their order is taken from it.
    fn node(&mut self, node: Node, line: &str, depth: usize) {
        let text = line.get(node.byte_range()).unwrap_or_default();
        let inside =
            |walk: &mut Self| children(node).into_iter().for_each(|child| walk.node(child, line, depth + 1));
        match node.kind() {
            _ if depth > MAX_DEPTH => self.unknown(text),
            "command" => self.command(node, line, depth),
            "test_command" => self.push(vec!["test".into(), text.into()]),
            "declaration_command" | "unset_command" | "variable_assignment" | "variable_assignments" => {
                self.push(vec!["export".into(), text.into()]);
            }
            "&&" => self.join(Joiner::And),
            "||" => self.join(Joiner::Or),
            "|" | "|&" => self.join(Joiner::Pipe),
            "&" => self.join(Joiner::Background),
            "file_redirect" => self.redirect(text),
            "heredoc_redirect" => {
                let body = children(node).into_iter().find(|child| child.kind() == "heredoc_body");
                if let Some(step) = self.steps.last_mut() {
                    step.input = body.map(|body| digest::of([&line.as_bytes()[body.byte_range()]]));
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
        let (redirects, words): (Vec<_>, Vec<_>) =
            children(node).into_iter().partition(|child| child.kind().ends_with("redirect"));
        let words: Vec<String> = words.into_iter().map(|word| unquoted(word, line)).collect();
        let is_shell =
            |name: &str| ["sh", "bash", "zsh", "dash"].contains(&name.rsplit('/').next().unwrap_or(name));
        match super::programs::unwrapped(&words) {
            [shell, flags @ .., last, script]
                if is_shell(shell) && last.starts_with('-') && last.ends_with('c') =>
            {
                return self.group(true, |walk| {
                    (walk.scope.errexit, walk.scope.pipefail) = (false, false);
                    walk.set_options(&[flags, std::slice::from_ref(last)].concat());
                    walk.script(script, depth + MAX_DEPTH / 4);
                });
            }
            [program, .., folder] if ["cd", "pushd"].contains(&program.as_str()) => {
                self.scope.folder.push(folder)
            }
            [program, options @ ..] if program == "set" => self.set_options(options),
            _ => {}
        }

        let first = self.steps.len();
        self.push(words);
        redirects.into_iter().for_each(|redirect| self.node(redirect, line, depth + 1));
        self.fold_failing_branch(first);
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
        if let Some((step, target)) = self.steps.last_mut().zip(target) {
            step.writes_file |= !target.starts_with('&') && !target.starts_with("/dev/");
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
        if let Some(step) = self.steps.last_mut() {
            step.then = joiner;
        }
    }
}
