//! Between a program's arguments and a line that stands for them.

use super::{Line, Role};

fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || " \t-_./,:+@%=".contains(c))
}

/// The words of a line in which nothing has a meaning to a shell.
pub fn plain_words(text: &str) -> Option<Vec<String>> {
    is_plain(text).then(|| text.split_whitespace().map(Into::into).collect())
}

impl Line {
    /// The file that `text`, of which this is the parse, runs as its only command, if it names one outright.
    pub fn sole_program(&self, text: &str) -> Option<&str> {
        let [step] = &self.steps[..] else { return None };
        let first = step.words.first()?;
        let is_outright =
            text.split_whitespace().next() == Some(first) && is_plain(first) && !first.contains('=');
        let is_builtin = !first.contains('/') && super::Call(&step.words).has(Role::Builtin);
        (is_outright && !is_builtin && !step.is_hidden).then_some(first)
    }
}

/// Arguments as one line that a shell would split back into them.
pub fn join(argv: &[String]) -> String {
    argv.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// One word for bash, zsh and fish alike.
pub fn quote(word: &str) -> String {
    if !word.is_empty()
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./,:+@=".contains(c))
        && !word.starts_with('=')
    {
        return word.into();
    }
    // Inside single quotes fish still reads a backslash as an escape.
    format!(
        "'{}'",
        word.split('\'').map(|part| part.replace('\\', "'\\\\'")).collect::<Vec<_>>().join("'\\''")
    )
}
