//! The parse of a line, kept in the record that holds the line.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Line;
use super::steps::Step;
use crate::digest;
use crate::texts::{Texts, Visit, texts};

/// A line is parsed when it is first asked for, and the result is stored with it. It knows its text by a hash, so a text
/// that has been masked or cut since is never answered with the words that it had before.
#[derive(Clone, Debug, Default)]
pub struct KeptLine(OnceLock<Box<Parse>>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Parse {
    of: String,
    steps: Line,
}

texts!(Step {
    text: [words, folder, task],
    own: [
        here_text,
        input,
        writes_file,
        drops_output,
        prints_to_file,
        shell_call,
        is_stage,
        then,
        is_hidden,
        ends_line,
        is_asserted,
        has_pipefail
    ],
});

fn hash(text: &str) -> String {
    digest::of([text])[..8].into()
}

impl KeptLine {
    /// Keeps `line`, which is the parse of `text` with all that is known of its tasks.
    pub fn new(text: &str, line: Line) -> Self {
        Self(OnceLock::from(Box::new(Parse { of: hash(text), steps: line })))
    }

    pub fn of(&self, text: &str) -> Cow<'_, Line> {
        let hash = hash(text);
        let parse = self.0.get_or_init(|| Box::new(Parse { of: hash.clone(), steps: Line::parse(text) }));
        if parse.of == hash { Cow::Borrowed(&parse.steps) } else { Cow::Owned(Line::parse(text)) }
    }

    /// Visits the `line` and then its parse. The parse is forgotten if the line has changed, since a secret that was
    /// masked there may lie over several of its words. Only the kinds of its tasks are kept then.
    pub fn texts_with(&mut self, line: &mut String, visit: Visit) {
        line.texts(visit);
        if self.0.get().is_some_and(|parse| parse.of != hash(line)) {
            let old = self
                .0
                .take()
                .map(|parse| parse.steps)
                .filter(|old| old.steps.iter().any(|step| step.task.is_some()));
            if let Some(masked) = old.and_then(|old| Line::parse(line).with_kinds_of(&old)) {
                *self = Self::new(line, masked);
            }
        }
        if let Some(parse) = self.0.get_mut() {
            parse.steps.steps.texts(visit);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.get().is_none()
    }
}

impl Serialize for KeptLine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.get().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for KeptLine {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Option::<Box<Parse>>::deserialize(deserializer)?.map(OnceLock::from).unwrap_or_default()))
    }
}
