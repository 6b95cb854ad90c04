//! The `key=value` line that every native result starts with.

use std::fmt::{self, Display};

#[derive(Default)]
pub struct StatusLine(Vec<String>);

impl StatusLine {
    pub fn with(mut self, key: &str, value: impl Display) -> Self {
        let value = value.to_string();
        let bare = !value.is_empty() && !value.contains(|c: char| c.is_whitespace() || c == '"');
        self.0.push(if bare { format!("{key}={value}") } else { format!("{key}={value:?}") });
        self
    }

    pub fn maybe(self, key: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }
}

impl Display for StatusLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}
