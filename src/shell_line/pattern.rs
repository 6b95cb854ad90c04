//! Patterns with `*`, as lines and task files use them for files and packages.

/// Matches a pattern in which `*` stands for any text without the separator, and `**` for any text at all.
pub fn matches(pattern: &str, text: &str, separator: char) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let Some(text) = text.strip_prefix(start).filter(|_| pattern.matches('*').count() <= 4) else {
        return false;
    };
    let end = text.find(separator).filter(|_| !rest.starts_with('*')).unwrap_or(text.len());
    (0..=end)
        .any(|at| text.get(at..).is_some_and(|text| matches(rest.trim_start_matches('*'), text, separator)))
}
