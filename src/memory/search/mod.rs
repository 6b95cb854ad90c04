//! Searches: their filters, and the hits that they give.

mod browse;
mod filter;
mod forms;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod item;
mod meaning;
mod packet;
mod query;
mod question;
mod ranking;
mod request;

use anyhow::Result;
pub use filter::MemoFilter;
pub(super) use item::Focus;
pub use item::Item;
pub use meaning::MEANT;
pub use packet::{Packet, tokens};
pub use query::Query;
pub use question::Answer;
use ranking::{Corpus, Ranked};
pub use request::Request;

use super::{Entry, Memory};
use crate::period::{Period, Zone};
use crate::store::{Db, Kind, Postings, ProjectId, label};

#[derive(Clone, Copy, Default)]
pub enum Scope {
    #[default]
    Own,
    Project(ProjectId),
    Everywhere,
}

impl Scope {
    pub fn projects(self, db: &Db, own: ProjectId) -> Result<Vec<ProjectId>> {
        Ok(match self {
            Self::Own => vec![own],
            Self::Project(project) => vec![project],
            Self::Everywhere => db.projects()?.iter().map(|row| row.id).collect(),
        })
    }
}

#[derive(Clone, Default)]
pub struct Search<'a> {
    pub query: &'a str,
    pub scope: Scope,
    /// Empty means all.
    pub kinds: Vec<Kind>,
    /// Only memories of this type.
    pub memo_type: Option<&'a str>,
    /// Only records about one of these files or folders.
    pub files: &'a [String],
    pub session: Option<&'a str>,
    pub period: Period,
    /// A time that the query names is one of this zone.
    pub zone: Zone,
    pub limit: usize,
    /// Not by meaning, even with the model.
    pub is_literal: bool,
}

pub struct Hit {
    pub entry: Entry,
    pub score: f64,
    /// How many of the query's words it has.
    pub shared_words: usize,
    pub query_words: usize,
    /// With the query, if it means what that asks.
    pub cosine: Option<f64>,
    /// It has more of the query than one common word, or a cosine.
    pub is_related: bool,
    /// It has at least half of the words that say what the query is about.
    pub is_close: bool,
}

impl Search<'_> {
    /// Reads a `type` filter: a kind of record, `all`, or a memory's own type.
    pub fn of_type(name: Option<&str>) -> Search<'_> {
        let searched = |name: &str| name.parse().ok().filter(|kind| Kind::SEARCHED.contains(kind));
        match name.map(str::trim).filter(|name| *name != "all").map(|name| (name, searched(name))) {
            None => Search::default(),
            Some((_, Some(kind))) => Search { kinds: vec![kind], ..Search::default() },
            Some((name, None)) => {
                Search { kinds: vec![Kind::Memory], memo_type: Some(name), ..Search::default() }
            }
        }
    }
}

impl Memory {
    pub fn search(&self, search: &Search) -> Result<Vec<Hit>> {
        self.search_among(search, 1)
    }

    /// `divisor` is that of [`Corpus::gather`].
    pub(super) fn search_among(&self, search: &Search, divisor: usize) -> Result<Vec<Hit>> {
        let own = self.project()?;
        let mut query = Query::parse(search.query);
        // To the model, a name that is stored nowhere is like every other name.
        let is_name = !search.query.trim().contains(' ') && search.query.contains(['_', '/', '.', ':']);
        let question = (!search.is_literal && !is_name && query.has_subject())
            .then(|| self.meaning_of(search.query))
            .flatten();

        self.store.read(|db| {
            let projects = search.scope.projects(db, own)?;
            let labels = self.labels(db, search, own)?;
            let kinds = Kind::SEARCHED
                .into_iter()
                .filter(|kind| search.kinds.is_empty() || search.kinds.contains(kind));
            let list = |kind, project| Postings { project, kind, labels: &labels, period: search.period };
            let lists: Vec<Postings> =
                kinds.flat_map(|kind| projects.iter().map(move |project| list(kind, *project))).collect();

            let mut corpus = Corpus::gather(db, &lists, &mut query, search.limit, divisor)?;
            if let Some(question) = &question {
                corpus.add(db, meaning::near(db, &lists, question)?, &query)?;
            }

            let mut ranked = corpus.rank(&query);
            if search.files.is_empty() && corpus.add_answers(db, &ranked)? {
                ranked = corpus.rank(&query);
            }
            if let Some(question) = &question {
                ranked = meaning::fuse(db, &corpus, &query, &ranked, question)?;
            }
            load_best(db, &corpus, &query, ranked, search.limit)
        })
    }

    /// What a search without a query finds: the newest that pass its filters, and memories unless it says otherwise.
    pub fn latest(&self, search: &Search) -> Result<Vec<Entry>> {
        let own = self.project()?;
        let kind = search.kinds.first().copied().unwrap_or(Kind::Memory);
        self.store.read(|db| {
            let labels = self.labels(db, search, own)?;
            let mut found = Vec::new();
            for project in search.scope.projects(db, own)? {
                found.extend(db.latest_documents(
                    &Postings { project, kind, labels: &labels, period: search.period },
                    search.limit,
                )?);
            }
            found.sort();
            found.iter().rev().take(search.limit).map(|(_, id)| Entry::require(db, *id)).collect()
        })
    }

    fn labels(&self, db: &Db, search: &Search, project: ProjectId) -> Result<Vec<Vec<String>>> {
        let checkout = self.caller.checkout();
        let spellings = search
            .files
            .iter()
            .flat_map(|file| [checkout.relative(&self.caller.cwd, file), file.trim_end_matches('/').into()]);

        let mut labels = vec![
            spellings.map(|file| label("file", &file)).collect(),
            search.memo_type.map(|name| label("type", name)).into_iter().collect(),
        ];
        if let Some(name) = search.session {
            labels.push(
                db.conversations_named(name, project)?
                    .iter()
                    .map(|session| Db::conversation_label(session.key))
                    .chain([label("session", name)])
                    .collect(),
            );
        }
        labels.retain(|any: &Vec<String>| !any.is_empty());
        Ok(labels)
    }
}

fn load_best(db: &Db, corpus: &Corpus, query: &Query, ranked: Vec<Ranked>, limit: usize) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    // A memory's standing can lift it past those before it.
    for Ranked { index, score, is_related, cosine } in
        ranked.into_iter().take(limit.saturating_mul(2).saturating_add(10))
    {
        let candidate = &corpus.candidates[index];
        if let Some(entry) = Entry::load(db, candidate.document.id)? {
            let score = score * entry.standing_factor();
            hits.push(Hit {
                entry,
                score,
                shared_words: candidate.matched(query),
                query_words: query.chunk_count(),
                cosine,
                is_related,
                is_close: query.is_mostly_in(|term| candidate.has(term)),
            });
        }
    }

    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits.truncate(limit);
    Ok(hits)
}
