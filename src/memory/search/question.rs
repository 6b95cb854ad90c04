//! What a person or an agent wants from a question: what was written down first, one hit for one event, and only the
//! time that it names.

use std::collections::HashSet;

use anyhow::Result;

use super::item::author;
use super::meaning::LOOSE;
use super::{Hit, Request, Search};
use crate::memory::model::{EventType, Finding};
use crate::memory::{Entry, Memory};
use crate::period::Period;
use crate::store::{Conversation, Id, Kind};

/// How many memories and observations are looked through for those that come first.
const WRITTEN: usize = 30;
/// How many of them come first for their meaning alone.
const IN_OTHER_WORDS: usize = 3;
/// A question about a time looks through this many of the latest records of a kind.
const RECENT: usize = 2000;

#[derive(Default)]
pub struct Answer {
    pub entries: Vec<Entry>,
    /// How many of the first are memories and fixes that have most of the question's words, or its meaning.
    pub written: usize,
    /// The question without the words that name a time, and that time.
    pub query: String,
    pub period: Period,
    /// The first has neither the question's words nor much of its meaning.
    pub is_loose: bool,
    /// If nothing of that time matches, the memories and fixes of other times that do.
    pub at_other_times: Vec<Id>,
}

impl Entry {
    fn is_deliberate(&self) -> bool {
        match self {
            Self::Observation(seen) => seen.body.finding == Finding::Fix,
            entry => entry.id().kind == Kind::Memory,
        }
    }

    /// Whether it was derived from `other`, and says no more of the question.
    fn is_digest_of(&self, other: &Self) -> bool {
        let is_in_session =
            self.place().conversation.is_some() && self.place().conversation == other.place().conversation;
        let spans = |id: Id| {
            self.sources().first().is_some_and(|first| *first <= id)
                && self.sources().last().is_some_and(|last| id <= *last)
        };
        match (self, other) {
            (Self::Summary(_), Self::Trace(_) | Self::Episode(_) | Self::Observation(_)) => is_in_session,
            (Self::Episode(_), Self::Trace(trace)) => is_in_session && spans(trace.id),
            (Self::Observation(_), Self::Trace(trace)) => {
                !self.is_deliberate() && self.sources().contains(&trace.id)
            }
            _ => false,
        }
    }
}

impl Memory {
    /// Without a query, or with nothing but a time in it, the newest.
    pub fn answer(&self, search: &Search) -> Result<Answer> {
        let request = Request::read(search.query, &search.zone);
        let Some(words) = request.time.clone().filter(|_| search.period.is_all()) else {
            return match search.query.is_empty() {
                true => {
                    Ok(Answer { entries: self.latest(search)?, period: search.period, ..Answer::default() })
                }
                false => self.by_words(search),
            };
        };

        let rest = [&search.query[..words.start], &search.query[words.end..]].concat();
        let period = request.period;
        let then = Search { query: &rest, period, ..search.clone() };
        let is_asked_for = |known: &Conversation| request.asks_for_all_of(&known.agent);
        let mut answer = match request.asks_for_all() || self.conversations(RECENT)?.iter().any(is_asked_for)
        {
            true => Answer { entries: self.happenings(&then, &request)?, period, ..Answer::default() },
            false => self.by_words(&then)?,
        };
        // A memory may speak of that time, whenever it was written.
        let said = search.query[words].trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        if said.ends_with(|c: char| c.is_ascii_digit()) || !answer.query.is_empty() {
            let said = said
                .rsplit(' ')
                .next()
                .filter(|last| last.contains('-') || said.starts_with("on "))
                .unwrap_or(&said);
            let known: HashSet<Id> = answer.entries.iter().map(Entry::id).collect();
            let speaks_of_it =
                |entry: &Entry| !known.contains(&entry.id()) && entry.text().to_lowercase().contains(said);
            let query = if answer.query.is_empty() { search.query } else { &rest };
            let at_any_time = self.by_words(&Search { query, ..search.clone() })?;
            let written: Vec<Id> =
                at_any_time.entries.iter().take(at_any_time.written.min(3)).map(Entry::id).collect();
            answer.entries.extend(at_any_time.entries.into_iter().filter(speaks_of_it));
            answer.entries.truncate(search.limit);
            answer.at_other_times = if answer.entries.is_empty() { written } else { Vec::new() };
        }
        Ok(answer)
    }

    fn by_words(&self, search: &Search) -> Result<Answer> {
        let is_mixed = search.kinds.is_empty();
        let mut hits = Vec::new();
        if is_mixed {
            hits = self.search_among(
                &Search { kinds: vec![Kind::Memory, Kind::Observation], limit: WRITTEN, ..search.clone() },
                2,
            )?;
            let mut in_other_words = 0..IN_OTHER_WORDS;
            hits.retain(|hit| {
                hit.entry.is_deliberate()
                    && (hit.is_close && hit.is_related
                        || hit.cosine.is_some() && in_other_words.next().is_some())
            });
        }

        let written = hits.len().min(search.limit);
        hits.extend(
            self.search(&Search { limit: search.limit * if is_mixed { 3 } else { 1 }, ..search.clone() })?,
        );

        hits.retain(|hit| hit.is_related);
        let is_loose =
            hits.first().is_some_and(|hit| !hit.is_close && hit.cosine.is_some_and(|cosine| cosine < LOOSE));
        let mut entries: Vec<Entry> = Vec::new();
        for Hit { entry, .. } in hits {
            let is_told = |known: &Entry| known.id() == entry.id() || entry.is_digest_of(known);
            if !entries.iter().any(is_told) {
                // It takes the place of the first of its digests.
                let place =
                    entries.iter().position(|known| known.is_digest_of(&entry)).unwrap_or(entries.len());
                entries.retain(|known| !known.is_digest_of(&entry));
                entries.insert(place, entry);
            }
        }

        entries.truncate(search.limit);
        Ok(Answer {
            entries,
            written,
            query: search.query.into(),
            period: search.period,
            is_loose,
            at_other_times: Vec::new(),
        })
    }

    /// Lists what was written down in a period, and then what was asked and checked, the latest first. If the request
    /// names an agent, the list has only what that one did.
    fn happenings(&self, search: &Search, request: &Request) -> Result<Vec<Entry>> {
        let latest = |kind, limit: usize| -> Result<Vec<Entry>> {
            let read = if request.asks_for_all() { limit } else { limit.max(RECENT) };
            let mut entries = self.latest(&Search { kinds: vec![kind], limit: read, ..search.clone() })?;
            self.store.read(|db| {
                entries.retain(|entry| author(db, entry).is_ok_and(|agent| request.asks_for_all_of(&agent)));
                Ok(())
            })?;
            entries.truncate(limit);
            Ok(entries)
        };
        if let Some(kind) = search.kinds.first() {
            return latest(*kind, search.limit);
        }
        let mut entries = latest(Kind::Memory, search.limit.div_ceil(2))?;
        let traces = latest(Kind::Trace, RECENT)?;
        let is_prompt = |entry: &Entry| matches!(entry, Entry::Trace(trace) if trace.body.event_type == EventType::UserPrompt);
        let (prompts, others): (Vec<_>, Vec<_>) = traces.into_iter().partition(is_prompt);
        entries.extend(prompts.into_iter().chain(latest(Kind::Observation, search.limit)?));
        if entries.is_empty() {
            entries.extend(others.into_iter().filter(|entry| !entry.text().is_empty()));
        }
        entries.truncate(search.limit);
        Ok(entries)
    }
}
