//! The tests whose own lines have changed. Indentation says where a test ends, so every language is read alike.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::work::receipt::count_tests;

static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:[a-z()]+ )*(?:def|fn|func|fun|function|void|Task) (?:\([^)]*\) )?([A-Za-z0-9_]+)")
        .expect("a valid pattern")
});

pub fn tests_in(text: &str) -> BTreeMap<String, i64> {
    let mut tests = BTreeMap::new();
    count_tests(text.lines(), 1, &mut tests);
    tests
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

pub fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("//") || (line.starts_with('#') && !line.starts_with("#["))
}

fn is_attribute(line: &str) -> bool {
    ["@", "#["].iter().any(|start| line.trim_start().starts_with(start))
}

/// Gives the lines that are not blank, each with whether it starts inside a block comment or a long string.
fn lines(text: &str) -> Vec<(&str, bool)> {
    let mut closer: Option<&str> = None;
    let mut lines = Vec::new();
    for line in text.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
        lines.push((line, closer.is_some()));
        let is_odd = |quote: &&str| line.matches(quote).count() % 2 == 1;
        closer = match closer {
            Some(closer) => Some(closer).filter(|closer| !line.contains(closer)),
            None if line.trim_start().starts_with("/*") && !line.contains("*/") => Some("*/"),
            None if is_comment(line) => None,
            None => ["\"\"\"", "'''", "`"].into_iter().find(is_odd),
        };
    }
    lines
}

/// Gives the bodies of a text's tests by their names. The lines before the first have the empty name.
fn bodies(text: &str, has_helpers: bool) -> BTreeMap<String, Vec<Vec<&str>>> {
    let (lines, tests) = (lines(text), tests_in(text));
    let name_of = |line: &str| {
        let function = FUNCTION.captures(line).map(|groups| groups[1].to_owned());
        tests_in(line).into_keys().next().or(function.filter(|name| has_helpers || tests.contains_key(name)))
    };
    let mut bodies = BTreeMap::<String, Vec<_>>::new();
    // An edit may start in the middle of a test.
    let opening = lines.iter().map(|(line, _)| *line);
    let opening =
        opening.take_while(|line| indent(line) > 0 && !is_attribute(line) && name_of(line).is_none());
    bodies.insert(String::new(), vec![opening.collect::<Vec<_>>()]);
    for (at, (line, is_quoted)) in lines.iter().enumerate() {
        let Some(name) = name_of(line).filter(|_| !is_quoted) else { continue };
        let is_inside = |(other, is_quoted): &&(&str, bool)| {
            let goes_on = other.trim_start().starts_with(['{', ')']) && indent(other) == indent(line);
            *is_quoted || indent(other) > indent(line) || goes_on || is_comment(other)
        };
        let mut body: Vec<&str> =
            lines[at + 1..].iter().take_while(is_inside).map(|(line, _)| *line).collect();
        while body.pop_if(|last| is_comment(last) && indent(last) <= indent(line)).is_some() {}
        body.push(line);
        body.extend(lines[..at].iter().rev().map(|(line, _)| *line).take_while(|line| is_attribute(line)));
        bodies.entry(name).or_default().push(body);
    }
    bodies
}

/// Names the tests of `old` that `new` does not hold as they were, apart from the lines that are `told` otherwise.
/// In a file that `has_helpers` for tests, each function counts.
pub fn changed(old: &str, new: &str, has_helpers: bool, is_told: impl Fn(&str) -> bool) -> Vec<String> {
    let [before, after] = [old, new].map(|text| {
        let mut bodies = bodies(text, has_helpers);
        bodies.values_mut().flatten().for_each(|body| body.retain(|line| !is_told(line.trim_start())));
        bodies
    });
    // A second function of the same name at the top of a file replaces the first.
    let at_top =
        |bodies: &[Vec<&str>]| bodies.iter().filter(|body| body.iter().any(|line| indent(line) == 0)).count();
    let has_changed = |(name, was): &(&String, &Vec<Vec<&str>>)| {
        let is = after.get(*name).map(Vec::as_slice).unwrap_or_default();
        (has_helpers || !name.is_empty())
            && (was.iter().any(|body| !body.is_empty() && !is.contains(body)) || at_top(is) > at_top(was))
    };
    before.iter().filter(has_changed).map(|(name, _)| name.clone()).collect()
}
