//! Keeps a diff from looking like no change, where its lines differ only in what cannot be seen.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

/// How much the names of characters may add to a text.
const MAX_GROWTH: usize = 1000;

const NAMED: &str = "<CR> and <U+…> stand for characters that cannot be seen, in which the lines differ";
const UNSHOWN: &str = "lines that look the same here differ in a control character; `| cat -A` shows it";

fn is_odd_space(c: char) -> bool {
    matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}')
}

fn has_no_width(c: char) -> bool {
    matches!(c, '\r' | '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{feff}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{fe00}'..='\u{fe0f}')
        || matches!(c, '\u{e0000}'..='\u{e007f}')
}

fn look(text: &str) -> String {
    text.chars().filter(|c| !has_no_width(*c)).map(|c| if is_odd_space(c) { ' ' } else { c }).collect()
}

/// Whether a line of a diff is added, and its text.
fn change(line: &str) -> Option<(bool, &str)> {
    let added = line.strip_prefix(['+', '>']).map(|text| (true, text));
    added.or(line.strip_prefix(['-', '<']).filter(|_| line != "---").map(|text| (false, text)))
}

/// `text` with such characters named where they are the difference, and with no other carriage return.
/// `bare` takes off what stands before each line. The second value is a remark on what was found.
pub fn reveal(text: String, bare: impl Fn(&str) -> &str) -> (String, Option<&'static str>) {
    let lines: Vec<&str> = text.split_terminator('\n').collect();
    let changes: Vec<Option<(bool, &str)>> = lines.iter().map(|line| change(bare(line))).collect();
    let mut variants: HashMap<(bool, String), HashSet<&str>> = HashMap::new();
    for (is_added, text) in changes.iter().flatten() {
        variants.entry((*is_added, look(text))).or_default().insert(text);
    }
    if variants.is_empty() {
        return (text, None);
    }

    let mut shown = String::with_capacity(text.len());
    let mut growth = 0;
    for (line, change) in lines.iter().zip(&changes) {
        let has_twin = change.is_some_and(|(is_added, text)| {
            variants.get(&(!is_added, look(text))).is_some_and(|others| !others.contains(text))
        });
        for c in line.chars() {
            let before = shown.len();
            let is_named = has_twin && growth < MAX_GROWTH && (has_no_width(c) || is_odd_space(c));
            match c {
                '\r' => shown.push_str(if is_named { "<CR>" } else { "" }),
                _ if is_named => drop(write!(shown, "<U+{:04X}>", u32::from(c))),
                _ => shown.push(c),
            }
            growth += if is_named { shown.len() - before } else { 0 };
        }
        shown.push('\n');
    }

    let has_hunk = || lines.iter().any(|line| bare(line).starts_with("@@ "));
    let is_unshown = || has_hunk() && changes.split(Option::is_none).any(changes_nothing);
    (shown, if growth > 0 { Some(NAMED) } else { is_unshown().then_some(UNSHOWN) })
}

fn changes_nothing(block: &[Option<(bool, &str)>]) -> bool {
    let side = |wanted: bool| block.iter().flatten().filter(move |(is_added, _)| *is_added == wanted);
    !block.is_empty() && side(false).map(|(_, text)| text).eq(side(true).map(|(_, text)| text))
}
