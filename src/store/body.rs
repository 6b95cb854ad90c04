//! What a kind of record says of itself: how it is redacted, looked up and searched.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Kind;
use super::terms::{self, Role};
use crate::digest;
use crate::redact::Redactor;

/// What a kind of record holds. Its JSON is a stored format: add fields with defaults, and rename none.
pub trait Body: Serialize + DeserializeOwned {
    const KIND: Kind;

    /// Redacts every field that holds text from outside.
    fn redact(&mut self, redactor: &Redactor);

    /// What it can be looked up by.
    fn key(&self) -> Option<String> {
        None
    }

    /// Whether it still needs attention.
    fn is_open(&self) -> bool {
        false
    }

    fn searchable(&self) -> Option<Searchable> {
        None
    }

    /// The texts that it is found by in other words.
    fn passages(&self) -> Vec<String> {
        Vec::new()
    }
}

/// What a record is found by.
#[derive(Default)]
pub struct Searchable {
    pub text: String,
    /// Exact values that a search can be limited to, each from [`label`].
    pub labels: Vec<String>,
    /// Its place in a conversation, if it is a turn of one.
    pub turn: Option<i64>,
}

/// The terms of a text. An import works them out ahead, on a thread that does not hold the database.
#[derive(Clone, Debug)]
pub struct Analysis {
    pub(super) text: String,
    pub(super) terms: String,
    pub(super) length: i64,
}

impl Analysis {
    pub fn of<T: Body>(body: &T) -> Option<Self> {
        body.searchable().map(|searchable| Self::of_text(searchable.text, T::KIND))
    }

    pub(super) fn of_text(text: String, kind: Kind) -> Self {
        let mut terms = String::with_capacity(text.len());
        let mut length = 0;
        terms::each(&text, |term, role| {
            // A memory can be found even by a query of nothing but stop words.
            if role != Role::Stop || kind == Kind::Memory {
                terms.extend([term, " "]);
                length += i64::from(matches!(role, Role::Word | Role::Pair));
            }
        });
        Self { text, terms, length }
    }
}

/// One token for a named value, such as a file.
pub fn label(name: &str, value: &str) -> String {
    format!("l{}", &digest::of([name, value])[..14])
}
