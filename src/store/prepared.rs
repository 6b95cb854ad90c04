//! The part of storing a record that needs no database. Done ahead, it holds no lock and can use another core.

use super::terms::{self, Role};
use super::{Body, Kind, Searchable};
use crate::redact::Redactor;

/// A redacted body, with all that it is looked up and found by.
pub struct Prepared<T> {
    pub(super) body: T,
    pub(super) key: Option<String>,
    pub(super) analysis: Option<Analysis>,
    pub(super) has_passages: bool,
}

impl<T: Body> Prepared<T> {
    pub fn of(mut body: T, redactor: &Redactor) -> Self {
        body.redact(redactor);
        Self {
            key: body.key(),
            analysis: Analysis::of(&body),
            has_passages: !body.passages().is_empty(),
            body,
        }
    }

    pub fn body(&self) -> &T {
        &self.body
    }

    pub fn term_bytes(&self) -> usize {
        self.analysis.as_ref().map_or(0, |analysis| analysis.terms.len())
    }

    pub fn into_body(self) -> T {
        self.body
    }

    /// For fields that only the database can tell. They must hold no text, and have no part in its key.
    pub fn stamp(&mut self, set: impl FnOnce(&mut T)) {
        set(&mut self.body);
    }
}

/// A body as the search index holds it.
pub(super) struct Analysis {
    pub labels: Vec<String>,
    /// Each is followed by a space.
    pub terms: String,
    pub length: i64,
}

impl Analysis {
    pub fn of<T: Body>(body: &T) -> Option<Self> {
        let Searchable { text, labels } = body.searchable()?;
        let mut terms = String::with_capacity(text.len());
        let mut length = 0;
        terms::each(&text, |term, role| {
            // A memory can be found even by a query of nothing but stop words.
            if role != Role::Stop || T::KIND == Kind::Memory {
                terms.extend([term, " "]);
                length += i64::from(matches!(role, Role::Word | Role::Pair));
            }
        });
        Some(Self { labels, terms, length })
    }
}
