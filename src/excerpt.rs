//! Shortening text without splitting a character.

use std::borrow::Cow;

/// At most `max` bytes from the start, ending in `…` if anything was cut.
pub fn head(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(max.saturating_sub('…'.len_utf8()))]).into()
}

/// At most `max` bytes from the end.
pub fn tail(text: &str, max: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max))..]
}

/// A text that [`ends`] has shortened has these words after its count.
pub const LEFT_OUT: &str = " bytes left out …]";

/// Gives about `max` bytes: the start and the end, with a count of what lay between.
pub fn ends(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return text.into();
    }
    let (start, end) = (&text[..text.floor_char_boundary(max / 2)], tail(text, max / 2));
    format!("{start}[… {}{LEFT_OUT}{end}", text.len() - start.len() - end.len()).into()
}

/// The text on one line of at most `max` bytes.
pub fn line(text: &str, max: usize) -> String {
    let words: Vec<&str> = text.split_whitespace().take(max).collect();
    head(&words.join(" "), max).into_owned()
}

/// `1 file`, `2 files`.
pub fn count(n: usize, noun: &str) -> String {
    match (n, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{n} {stem}ies"),
        (_, None) => format!("{n} {noun}s"),
    }
}
