//! Tells what a program has printed from termkeep's own remarks, which follow it in brackets.

use std::borrow::Cow;

/// How remarks start, or what they hold.
const OPENINGS: [&str; 19] = [
    "diff: ",
    "since the last run",
    "screen ",
    "highlighted: ",
    "dim: ",
    "matched: ",
    "waiting for input",
    "still running",
    "input is hidden",
    "this error was seen",
    "before it passed",
    "earlier output",
    "nothing new",
    "changed rows only",
    "not in memory yet",
    "the shell has ended",
    "this is a new shell",
    "recording stopped",
    "this writes the mask",
];
const NAMES: [&str; 8] = [
    "term_run",
    "term_send",
    "term_wait",
    "term_read",
    "term_start",
    "term_stop",
    "`termkeep ",
    " is held by session ",
];

pub const ESCAPED: &str = "a \\ stands before each printed line that reads like one of these remarks";

fn bracketed(line: &str) -> Option<&str> {
    line.trim_end().strip_prefix('[')?.strip_suffix(']')
}

fn imitates(line: &str) -> bool {
    bracketed(line).is_some_and(|text| {
        OPENINGS.iter().any(|opening| text.starts_with(opening))
            || (text.starts_with(char::is_alphabetic) && NAMES.iter().any(|name| text.contains(name)))
    })
}

/// `body` with a backslash before each line that imitates a remark. The line `own` is termkeep's.
pub fn escape<'a>(body: &'a str, own: Option<&str>) -> Cow<'a, str> {
    let is_imitation = |line: &str| imitates(line) && Some(line) != own;
    if !body.lines().any(is_imitation) {
        return body.into();
    }
    let escaped = |line: &str| if is_imitation(line) { format!("\\{line}") } else { line.into() };
    body.split('\n').map(escaped).collect::<Vec<_>>().join("\n").into()
}

/// Whether it ends in words in brackets, which only a count of the remarks tells from one.
pub fn ends_like_remark(body: &str) -> bool {
    let last = body.lines().next_back().and_then(bracketed);
    last.is_some_and(|text| text.starts_with(char::is_alphabetic) && text.contains(' '))
}
