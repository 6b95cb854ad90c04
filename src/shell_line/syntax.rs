//! The only call of the parser, and the guards that make it safe on any text.
//!
//! The parser is `tree-sitter-bash`, because it gives a tree for any input, including zsh's syntax and a line
//! that is cut short.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::limits::{SHELL_LINE_BYTES, SHELL_LINE_TIME};

/// The parser is handed this much at a time, so that it also meets the deadline inside one token.
const PIECE_BYTES: usize = 1024;

/// The time by which a line, with all the scripts inside it, must have been parsed.
#[derive(Clone, Copy)]
pub struct Deadline(Instant);

impl Default for Deadline {
    fn default() -> Self {
        Self::after(SHELL_LINE_TIME)
    }
}

impl Deadline {
    fn after(time: Duration) -> Self {
        Self(Instant::now() + time)
    }

    fn has_passed(self) -> bool {
        Instant::now() >= self.0
    }
}

/// The syntax tree of a text, unless that is too long or too slow to parse. Its ranges are those of `text`.
pub fn parse(text: &str, deadline: Deadline) -> Option<Tree> {
    if text.len() > SHELL_LINE_BYTES {
        return None;
    }
    // The grammar's scanner is C that looks characters up in tables of ASCII and ends its strings at NUL. To a shell
    // every other byte is a letter, so each becomes one. Different bytes mostly stay different, as delimiters must.
    let as_letter = |byte: u8| if byte == 0 || !byte.is_ascii() { b'A' + byte % 26 } else { byte };
    let ascii: Vec<u8> = text.bytes().map(as_letter).collect();

    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut piece = |at: usize, _| {
        let rest = ascii.get(at..).filter(|_| !deadline.has_passed()).unwrap_or_default();
        &rest[..rest.len().min(PIECE_BYTES)]
    };
    let mut progress = |_: &ParseState| {
        if deadline.has_passed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut piece, None, Some(options)).filter(|_| !deadline.has_passed())
}

pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// Every node of a tree, each before those inside it.
pub fn descendants(tree: &Tree) -> impl Iterator<Item = Node<'_>> {
    let mut waiting = vec![tree.root_node()];
    std::iter::from_fn(move || {
        let node = waiting.pop()?;
        waiting.extend(children(node).into_iter().rev());
        Some(node)
    })
}

pub fn source<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// The words of a `command` node without their quotes, and its redirections.
pub fn command_parts<'t>(command: Node<'t>, text: &str) -> (Vec<String>, Vec<Node<'t>>) {
    let (redirects, words): (Vec<_>, Vec<_>) =
        children(command).into_iter().partition(|child| child.kind().ends_with("redirect"));
    (words.into_iter().map(|word| unquoted(word, text)).collect(), redirects)
}

fn unquoted(node: Node, text: &str) -> String {
    let own = source(node, text);
    match node.kind() {
        "string" | "raw_string" => own.get(1..own.len().saturating_sub(1)).unwrap_or_default().into(),
        "concatenation" | "command_name" | "variable_assignment" => {
            children(node).into_iter().map(|part| unquoted(part, text)).collect()
        }
        "word" => own.replace('\\', ""),
        _ => own.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_has_no_tree_once_its_time_is_over() {
        assert!(parse("make test", Deadline::after(Duration::from_secs(60))).is_some());
        assert!(parse("make test", Deadline::after(Duration::ZERO)).is_none());
    }
}
