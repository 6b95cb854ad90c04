//! Ranked search. Posting lists pick the candidates; BM25, their neighbours and their sessions rank them.

use std::collections::HashMap;

use anyhow::Result;

use super::query::Query;
use super::{Entry, Memory};
use crate::store::{Db, Document, Kind, Postings, ProjectId, SessionKey, label};

/// How many postings are read in all, and how many documents are ranked besides four for each hit
/// that is asked for. Both bound a search's time.
const POSTINGS: usize = 16_000;
const CANDIDATES: usize = 300;
const K1: f64 = 1.2;
/// BM25's `b`, for short records and for long ones. A longer remark says more; a longer page only rambles.
const B: [f64; 2] = [0.45, 0.9];
/// Up to this many words, a turn of a conversation leans on those around it.
const SHORT: u32 = 60;
/// What a term is worth to a short turn when it stands this many turns away.
const NEIGHBOURS: [(i64, f64); 4] = [(-2, 0.25), (-1, 0.7), (1, 0.35), (2, 0.25)];
/// How many of the best hits bring their answers with them, if they are questions.
const QUESTIONS: usize = 20;
const SESSION_WEIGHT: f64 = 0.25;
const DATE_WEIGHT: f64 = 8.0;
/// A hit that is this much weaker than the best is noise.
const NOISE: f64 = 0.05;

#[derive(Clone, Copy, Default)]
pub enum Scope {
    #[default]
    Own,
    Project(ProjectId),
    Everywhere,
}

impl Scope {
    fn projects(self, db: &Db, own: ProjectId) -> Result<Vec<ProjectId>> {
        Ok(match self {
            Self::Own => vec![own],
            Self::Project(project) => vec![project],
            Self::Everywhere => db.projects()?.iter().map(|row| row.id).collect(),
        })
    }
}

#[derive(Default)]
pub struct Search<'a> {
    pub query: &'a str,
    pub scope: Scope,
    /// Empty means all.
    pub kinds: Vec<Kind>,
    /// Only memories of this type.
    pub note_type: Option<&'a str>,
    /// Only records about one of these files or folders.
    pub files: &'a [String],
    pub session: Option<&'a str>,
    pub limit: usize,
}

pub struct Hit {
    pub entry: Entry,
    pub score: f64,
    /// How many of the query's words it has, and how many there are.
    pub matched: (usize, usize),
}

struct Candidate {
    document: Document,
    /// How often it has each term.
    counts: Vec<f64>,
    /// It follows a question that matches, so it is related whatever its own words.
    answers: bool,
}

impl Candidate {
    fn short_turn(&self) -> Option<(SessionKey, i64)> {
        self.document.session.zip(self.document.turn).filter(|_| self.document.length <= SHORT)
    }

    fn matched(&self, query: &Query) -> usize {
        query.chunks_in(|term| self.counts[term] > 0.0)
    }
}

impl Search<'_> {
    /// Reads a `type` filter: a kind of record, `all`, or a memory's own type.
    pub fn of_type(name: Option<&str>) -> Search<'_> {
        let searched = |name: &str| name.parse().ok().filter(|kind| Kind::SEARCHED.contains(kind));
        match name.map(str::trim).filter(|name| *name != "all").map(|name| (name, searched(name))) {
            None => Search::default(),
            Some((_, Some(kind))) => Search { kinds: vec![kind], ..Search::default() },
            Some((name, None)) => {
                Search { kinds: vec![Kind::Memory], note_type: Some(name), ..Search::default() }
            }
        }
    }
}

impl Memory {
    pub fn search(&self, search: &Search) -> Result<Vec<Hit>> {
        self.search_among(search, 1)
    }

    /// With a `thrift` above 1, it looks at that many times fewer records.
    pub(super) fn search_among(&self, search: &Search, thrift: usize) -> Result<Vec<Hit>> {
        let (own, mut query) = (self.project()?, Query::parse(search.query));
        self.store.read(|db| {
            let projects = search.scope.projects(db, own)?;
            let labels = self.labels(db, search, own)?;
            let kinds = Kind::SEARCHED
                .into_iter()
                .filter(|kind| search.kinds.is_empty() || search.kinds.contains(kind));
            let lists: Vec<Postings> = kinds
                .flat_map(|kind| {
                    projects
                        .iter()
                        .map(|&project| Postings { project, kind, labels: &labels })
                        .collect::<Vec<_>>()
                })
                .collect();
            let mut corpus = Corpus::gather(db, &lists, &mut query, search.limit, thrift)?;
            let mut ranked = corpus.rank(&query);
            if search.files.is_empty() && corpus.add_answers(db, &ranked)? {
                ranked = corpus.rank(&query);
            }
            let mut hits = Vec::new();
            for (index, score) in ranked.into_iter().take(search.limit.saturating_mul(2).saturating_add(10)) {
                let candidate = &corpus.candidates[index];
                // Only a memory's standing can lift it past those before it.
                if hits.len() >= search.limit
                    && candidate.document.id.kind != Kind::Memory
                    && hits.iter().filter(|hit: &&Hit| hit.score >= score).count() >= search.limit
                {
                    continue;
                }
                if let Some(entry) = Entry::load(db, candidate.document.id)? {
                    let matched = (candidate.matched(&query), query.chunk_count());
                    hits.push(Hit { score: score * entry.standing_factor(), entry, matched });
                }
            }
            hits.sort_by(|a, b| b.score.total_cmp(&a.score));
            hits.truncate(search.limit);
            Ok(hits)
        })
    }

    /// What a search without a query finds: the newest that pass its filters, and memories unless it says otherwise.
    pub fn latest(&self, search: &Search) -> Result<Vec<Entry>> {
        let (own, kind) = (self.project()?, search.kinds.first().copied().unwrap_or(Kind::Memory));
        self.store.read(|db| {
            let (labels, mut found) = (self.labels(db, search, own)?, Vec::new());
            for project in search.scope.projects(db, own)? {
                found
                    .extend(db.latest_documents(&Postings { project, kind, labels: &labels }, search.limit)?);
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
            search.note_type.map(|name| label("type", name)).into_iter().collect(),
        ];
        if let Some(name) = search.session {
            labels.push(
                db.sessions_named(name, project)?
                    .iter()
                    .map(|session| Db::session_label(session.key))
                    .chain([label("session", name)])
                    .collect(),
            );
        }
        labels.retain(|any: &Vec<String>| !any.is_empty());
        Ok(labels)
    }
}

struct Corpus {
    candidates: Vec<Candidate>,
    /// How rare each term is.
    weights: Vec<f64>,
    mean_length: HashMap<Kind, f64>,
}

impl Corpus {
    fn gather(db: &Db, lists: &[Postings], query: &mut Query, limit: usize, thrift: usize) -> Result<Self> {
        let candidates = (CANDIDATES + 4 * limit.min(500)) / thrift;
        let (mut totals, mut sizes) = (HashMap::<Kind, (i64, i64)>::new(), Vec::new());
        for list in lists {
            let ((documents, length), sum) =
                (db.totals(list.project, list.kind)?, totals.entry(list.kind).or_default());
            *sum = (sum.0 + documents, sum.1 + length);
            sizes.push(documents as f64);
        }
        let all: f64 = sizes.iter().sum();
        let lists: Vec<(&Postings, f64)> = lists.iter().zip(sizes).filter(|(_, size)| *size > 0.0).collect();
        let most =
            |size: f64| (((POSTINGS / query.terms.len().max(4)) as f64 * size / all) as usize + 300) / thrift;
        let mosts: Vec<usize> = lists.iter().map(|(_, size)| most(*size)).collect();
        let (mut scores, mut weights, mut common) =
            (HashMap::<i64, f64>::with_capacity(POSTINGS.min(all as usize) / thrift), Vec::new(), Vec::new());
        for (index, term) in query.terms.iter_mut().enumerate() {
            let read = |term: &str| {
                lists
                    .iter()
                    .zip(&mosts)
                    .map(|((list, _), most)| db.postings(list, &[term], *most))
                    .collect::<Result<Vec<_>>>()
            };
            let mut found = read(term)?;
            // The start of a word finds the word, if nothing has the start itself.
            if found.iter().all(Vec::is_empty)
                && term.len() >= 4
                && !term.contains(|c: char| c.is_ascii_digit())
            {
                term.push('*');
                found = read(term)?;
            }
            // A list that was cut short is as dense in its older part as in the part that was read.
            let estimate = |((rows, most), (_, size)): ((&Vec<i64>, &usize), &(&Postings, f64))| match rows[..]
            {
                [newest, .., oldest] if rows.len() == *most => {
                    (*most as f64 * newest as f64 / (newest - oldest) as f64).min(*size)
                }
                _ => rows.len() as f64,
            };
            let count: f64 = found.iter().zip(&mosts).zip(&lists).map(estimate).sum();
            let weight = (1.0 + (all - count + 0.5) / (count + 0.5)).ln();
            common.extend(found.iter().zip(&mosts).any(|(rows, most)| rows.len() == *most).then_some(index));
            for (rows, (list, _)) in found.iter().zip(&lists) {
                rows.iter()
                    .for_each(|row| *scores.entry(*row).or_default() += weight * kind_weight(list.kind));
            }
            weights.push(weight);
        }
        // An older document with several common terms is in none of their shortened lists.
        common.sort_by(|a, b| weights[*b].total_cmp(&weights[*a]));
        for together in
            [2, 3, 6].into_iter().filter(|n| common.len() > n / 2).map(|n| &common[..n.min(common.len())])
        {
            let (terms, sum): (Vec<&str>, f64) = (
                together.iter().map(|term| query.terms[*term].as_str()).collect(),
                together.iter().map(|term| weights[*term]).sum(),
            );
            for (list, _) in &lists {
                for row in db.postings(list, &terms, candidates / 4)? {
                    let score = scores.entry(row).or_default();
                    *score = score.max(sum * kind_weight(list.kind));
                }
            }
        }
        let mut rows: Vec<(i64, f64)> = scores.into_iter().collect();
        if rows.len() > candidates {
            rows.select_nth_unstable_by(candidates, |a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
            rows.truncate(candidates);
        }
        rows.sort_by_key(|(row, _)| std::cmp::Reverse(*row));
        let needles: Vec<String> = query
            .terms
            .iter()
            .map(|term| term.strip_suffix('*').map_or_else(|| format!("{term} "), Into::into))
            .collect();
        let finders: Vec<_> = needles.iter().map(memchr::memmem::Finder::new).collect();
        let count = |document, terms: &str| {
            let at_start = |at: &usize| *at == 0 || terms.as_bytes()[at - 1] == b' ';
            Candidate {
                document,
                answers: false,
                counts: finders
                    .iter()
                    .map(|finder| finder.find_iter(terms.as_bytes()).filter(at_start).count() as f64)
                    .collect(),
            }
        };
        let candidates =
            rows.iter().filter_map(|(row, _)| db.document(*row, count).transpose()).collect::<Result<_>>()?;
        let mean_length = totals
            .into_iter()
            .map(|(kind, (documents, length))| (kind, (length as f64 / documents.max(1) as f64).max(1.0)))
            .collect();
        Ok(Self { candidates, weights, mean_length })
    }

    /// Takes in the turns that answer the best hits. Returns whether there were any.
    fn add_answers(&mut self, db: &Db, ranked: &[(usize, f64)]) -> Result<bool> {
        let mut any = false;
        for (index, _) in ranked.iter().take(QUESTIONS) {
            let asking = &self.candidates[*index];
            let Some((session, _)) = asking.short_turn() else { continue };
            let id = asking.document.id;
            if Entry::require(db, id)?.text().contains('?')
                && let Some(document) = db.document_after(session, id)?
                && self.candidates.iter().all(|known| known.document.id != document.id)
            {
                let answer = Candidate { document, counts: vec![0.0; self.weights.len()], answers: true };
                any = true;
                self.candidates.extend(answer.short_turn().map(|_| answer));
            }
        }
        Ok(any)
    }

    fn bm25(&self, counts: &[f64], norm: f64) -> f64 {
        counts
            .iter()
            .zip(&self.weights)
            .map(|(count, weight)| weight * count * (K1 + 1.0) / (count + K1 * norm))
            .sum()
    }

    /// The related candidates with their scores, best first.
    fn rank(&self, query: &Query) -> Vec<(usize, f64)> {
        let turns: HashMap<(SessionKey, i64), &Candidate> = self
            .candidates
            .iter()
            .filter_map(|candidate| Some((candidate.short_turn()?, candidate)))
            .collect();
        let sessions = self.session_scores();
        let score = |candidate: &Candidate| {
            let (document, mut counts) = (&candidate.document, candidate.counts.clone());
            if let Some((session, turn)) = candidate.short_turn() {
                for (distance, share) in NEIGHBOURS {
                    let theirs =
                        turns.get(&(session, turn + distance)).into_iter().flat_map(|other| &other.counts);
                    counts.iter_mut().zip(theirs).for_each(|(count, theirs)| *count += share * theirs);
                }
            }
            let mean = self.mean_length[&document.id.kind];
            let b = B[usize::from(mean > f64::from(SHORT))];
            let own = self.bm25(&counts, 1.0 - b + b * f64::from(document.length) / mean);
            let around = candidate.short_turn().map_or(own, |(session, _)| sessions[&session]);
            (own + SESSION_WEIGHT * around + DATE_WEIGHT * query.date_fit(document.at))
                * kind_weight(document.id.kind)
        };
        let related = self
            .candidates
            .iter()
            .enumerate()
            .filter(|(_, candidate)| candidate.answers || candidate.matched(query) > 0);
        let mut ranked: Vec<(usize, f64)> =
            related.map(|(index, candidate)| (index, score(candidate))).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let floor = ranked.first().map_or(0.0, |(_, best)| best * NOISE);
        ranked.retain(|(_, score)| *score >= floor);
        ranked
    }

    /// Each conversation scored as one document.
    fn session_scores(&self) -> HashMap<SessionKey, f64> {
        let mut sessions = HashMap::<SessionKey, Vec<f64>>::new();
        for (session, candidate) in self.candidates.iter().filter_map(|candidate| {
            Some((candidate.document.turn.and(candidate.document.session)?, candidate))
        }) {
            let counts = sessions.entry(session).or_insert_with(|| vec![0.0; self.weights.len()]);
            counts.iter_mut().zip(&candidate.counts).for_each(|(sum, count)| *sum += count);
        }
        sessions.into_iter().map(|(session, counts)| (session, self.bm25(&counts, 1.0))).collect()
    }
}

/// What was written on purpose comes before history, and history before digests of it.
fn kind_weight(kind: Kind) -> f64 {
    match kind {
        Kind::Memory => 1.6,
        Kind::Observation | Kind::Trace => 1.0,
        _ => 0.6,
    }
}
