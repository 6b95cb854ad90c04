//! Posting lists pick the candidates; BM25, their neighbours and their sessions rank them.
//!
//! Ranking is done here and not by FTS5, so that the work of a search is bounded and neighbouring turns can
//! count. The price of the bound is that an old record whose only match is a very common word can be missed.
//!
//! In a prototype, each of these rules alone raised trace recall@10 on the sets of `docs/retrieval.md`:
//!
//! - Giving only short turns a part of their session's score gained 3.7 on BEAM.
//! - Normalising the length of long records more strongly gained 1.9 on BEAM and 0.3 on LoCoMo.
//! - Letting a matching question bring its answer along gained 1.1 on LoCoMo.
//! - Weighing the previous turn more than the next gained 0.7 on LoCoMo.
//!
//! A bonus for adjacent words did nothing for short turns, and neither did normalising sessions by length.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use memchr::memmem::Finder;

use super::forms::Forms;
use super::query::{Language, Query};
use crate::memory::Entry;
use crate::store::{ConversationKey, Db, Document, Kind, Postings, Totals};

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
/// A term is common from this share of the documents, and this many.
const COMMON: (f64, f64) = (0.05, 8.0);

pub struct Candidate {
    pub document: Document,
    /// How often it has each term.
    counts: Vec<f64>,
    /// It follows a question that matches, so it is related whatever its own words.
    answers: bool,
}

impl Candidate {
    pub fn short_turn(&self) -> Option<(ConversationKey, i64)> {
        self.document.conversation.zip(self.document.turn).filter(|_| self.document.length <= SHORT)
    }

    pub fn has(&self, term: usize) -> bool {
        self.counts[term] > 0.0
    }

    pub fn matched(&self, query: &Query) -> usize {
        query.chunks_in(|term| self.has(term))
    }
}

pub struct Ranked {
    /// Into the candidates.
    pub index: usize,
    pub score: f64,
    /// It has more of the query than one common word, or means what that asks.
    pub is_related: bool,
    /// With the query, if it means what that asks.
    pub cosine: Option<f64>,
}

pub struct Corpus {
    pub candidates: Vec<Candidate>,
    /// How rare each term is.
    weights: Vec<f64>,
    /// How many documents there are.
    size: f64,
    pub memories: f64,
    mean_length: HashMap<Kind, f64>,
}

impl Corpus {
    /// With a `divisor` above 1, it looks at that many times fewer records. A term that nothing has becomes a prefix,
    /// and is looked for in its forms in other languages.
    pub fn gather(
        db: &Db,
        lists: &[Postings],
        query: &mut Query,
        hits: usize,
        divisor: usize,
    ) -> Result<Self> {
        let mut totals = HashMap::<Kind, Totals>::new();
        let mut sizes = Vec::new();
        for list in lists {
            let own = db.totals(list.project, list.kind)?;
            let sum = totals.entry(list.kind).or_default();
            sum.documents += own.documents;
            sum.words += own.words;
            sizes.push(own.documents as f64);
        }

        let all: f64 = sizes.iter().sum();
        let per_term = (POSTINGS / query.terms.len().max(4)) as f64;
        let shares = lists.iter().zip(sizes).filter(|(_, size)| *size > 0.0).map(|(list, size)| Share {
            list,
            size,
            most: ((per_term * size / all) as usize + 300) / divisor,
        });

        let mut shortlist = Shortlist {
            shares: shares.collect(),
            size: (CANDIDATES + 4 * hits.min(500)) / divisor,
            scores: HashMap::with_capacity(POSTINGS.min(all as usize) / divisor),
            weights: Vec::new(),
            common: Vec::new(),
        };
        for (term, forms) in query.terms.iter_mut().zip(&mut query.forms) {
            *forms = shortlist.add_term(db, term, query.language, all)?;
        }
        shortlist.add_common_terms_together(db, query)?;

        let mean = |totals: Totals| (totals.words as f64 / totals.documents.max(1) as f64).max(1.0);
        Ok(Self {
            candidates: count_terms(db, &shortlist.best(), query)?,
            weights: shortlist.weights,
            size: all,
            memories: totals.get(&Kind::Memory).map_or(0.0, |totals| totals.documents as f64),
            mean_length: totals.into_iter().map(|(kind, totals)| (kind, mean(totals))).collect(),
        })
    }

    pub fn add(&mut self, db: &Db, mut rows: Vec<i64>, query: &Query) -> Result<()> {
        let known: HashSet<i64> = self.candidates.iter().map(|known| known.document.row).collect();
        rows.sort_unstable();
        rows.dedup();
        rows.retain(|row| !known.contains(row));
        self.candidates.extend(count_terms(db, &rows, query)?);
        Ok(())
    }

    /// From 0 to 1, how much of the query a candidate has. A rare term is more of it than a common one.
    pub fn share_in(&self, candidate: &Candidate) -> f64 {
        let own = self.weights.iter().enumerate().filter(|(term, _)| candidate.has(*term));
        own.map(|(_, weight)| weight).sum::<f64>() / self.weights.iter().sum::<f64>().max(f64::EPSILON)
    }

    /// Takes in the turns that answer the best hits. Returns whether there were any.
    pub fn add_answers(&mut self, db: &Db, ranked: &[Ranked]) -> Result<bool> {
        let mut any = false;
        for Ranked { index, .. } in ranked.iter().take(QUESTIONS) {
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

    /// Whether it has more of the query than one common word.
    fn is_related(&self, candidate: &Candidate, query: &Query) -> bool {
        let common = weight(self.size, (self.size * COMMON.0).max(COMMON.1));
        !query.shares_little(|term| candidate.has(term), |term| self.weights[term] <= common)
    }

    fn bm25(&self, counts: &[f64], norm: f64) -> f64 {
        counts
            .iter()
            .zip(&self.weights)
            .map(|(count, weight)| weight * count * (K1 + 1.0) / (count + K1 * norm))
            .sum()
    }

    /// The related candidates with their scores, best first.
    pub fn rank(&self, query: &Query) -> Vec<Ranked> {
        let turns: HashMap<(ConversationKey, i64), &Candidate> = self
            .candidates
            .iter()
            .filter_map(|candidate| Some((candidate.short_turn()?, candidate)))
            .collect();
        let sessions = self.session_scores();

        let score = |candidate: &Candidate| {
            let document = &candidate.document;
            let mut counts = candidate.counts.clone();
            if let Some((session, turn)) = candidate.short_turn() {
                for (distance, share) in NEIGHBOURS {
                    let theirs =
                        turns.get(&(session, turn + distance)).into_iter().flat_map(|other| &other.counts);
                    for (count, theirs) in counts.iter_mut().zip(theirs) {
                        *count += share * theirs;
                    }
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
        let ranked = related.map(|(index, candidate)| Ranked {
            index,
            score: score(candidate),
            is_related: self.is_related(candidate, query),
            cosine: None,
        });

        let mut ranked: Vec<Ranked> = ranked.collect();
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        let floor = ranked.first().map_or(0.0, |best| best.score * NOISE);
        ranked.retain(|ranked| ranked.score >= floor);
        ranked
    }

    /// Each conversation scored as one document.
    fn session_scores(&self) -> HashMap<ConversationKey, f64> {
        let mut sessions = HashMap::<ConversationKey, Vec<f64>>::new();
        for (session, candidate) in self.candidates.iter().filter_map(|candidate| {
            Some((candidate.document.turn.and(candidate.document.conversation)?, candidate))
        }) {
            let counts = sessions.entry(session).or_insert_with(|| vec![0.0; self.weights.len()]);
            for (sum, count) in counts.iter_mut().zip(&candidate.counts) {
                *sum += count;
            }
        }
        sessions.into_iter().map(|(session, counts)| (session, self.bm25(&counts, 1.0))).collect()
    }
}

/// How often each of the documents has each term of the query.
fn count_terms(db: &Db, rows: &[i64], query: &Query) -> Result<Vec<Candidate>> {
    let needle = |(term, forms): (&String, &Option<Forms>)| match forms {
        Some(forms) => forms.start.clone(),
        None => term.strip_suffix('*').map_or_else(|| format!("{term} "), Into::into),
    };
    let finders: Vec<Finder> =
        query.terms.iter().zip(&query.forms).map(|term| Finder::new(&needle(term)).into_owned()).collect();
    let candidate = |document, terms: &str| {
        let count = |(index, finder): (usize, &Finder)| {
            let is_form = |at: &usize| {
                let (own, found) = (&query.terms[index], terms[*at..].split(' ').next().unwrap_or_default());
                query.forms[index].as_ref().is_none_or(|forms| {
                    own.strip_suffix('*').is_some_and(|start| found.starts_with(start))
                        || found == own
                        || forms.include(found)
                })
            };
            let at_start = |at: &usize| *at == 0 || terms.as_bytes()[at - 1] == b' ';
            finder.find_iter(terms.as_bytes()).filter(at_start).filter(is_form).count() as f64
        };
        Candidate { document, answers: false, counts: finders.iter().enumerate().map(count).collect() }
    };
    rows.iter().filter_map(|row| db.document(*row, candidate).transpose()).collect()
}

/// One project's postings for one kind of record, and how many of them are read for a term.
struct Share<'a> {
    list: &'a Postings<'a>,
    size: f64,
    most: usize,
}

impl Share<'_> {
    /// How many documents have a term. A list that was cut short is as dense in its older part as in `rows`.
    fn estimate(&self, rows: &[i64]) -> f64 {
        match rows {
            [newest, .., oldest] if rows.len() == self.most => {
                (self.most as f64 * *newest as f64 / (newest - oldest) as f64).min(self.size)
            }
            _ => rows.len() as f64,
        }
    }
}

/// Rough scores from the posting lists alone, which decide the documents that are read.
struct Shortlist<'a> {
    shares: Vec<Share<'a>>,
    size: usize,
    scores: HashMap<i64, f64>,
    weights: Vec<f64>,
    /// The terms whose lists were cut short.
    common: Vec<usize>,
}

impl Shortlist<'_> {
    /// Gives the other forms of the term, if it has looked for those.
    fn add_term(
        &mut self,
        db: &Db,
        term: &mut String,
        language: Language,
        all_documents: f64,
    ) -> Result<Option<Forms>> {
        let read = |term: &str| -> Result<Vec<Vec<i64>>> {
            self.shares.iter().map(|share| db.postings(share.list, &[term], share.most)).collect()
        };
        let (mut found, mut forms) = (read(term)?, None);
        let is_unknown = |found: &[Vec<i64>]| found.iter().all(Vec::is_empty);
        let word = term.clone();
        if is_unknown(&found) && term.len() >= 4 && !term.contains(|c: char| c.is_ascii_digit()) {
            term.push('*');
            found = read(term)?;
        }

        if (language == Language::Foreign || language == Language::Unknown && is_unknown(&found))
            && let Some(others) = Forms::of(&word)
        {
            found = read(&format!("{}*", others.start))?;
            forms = Some(others);
        }

        let lists = || self.shares.iter().zip(&found);
        let count: f64 = lists().map(|(share, rows)| share.estimate(rows)).sum();
        let weight = weight(all_documents, count);
        if lists().any(|(share, rows)| rows.len() == share.most) {
            self.common.push(self.weights.len());
        }
        for (share, rows) in lists() {
            for row in rows {
                *self.scores.entry(*row).or_default() += weight * kind_weight(share.list.kind);
            }
        }
        self.weights.push(weight);
        Ok(forms)
    }

    /// An older document with several common terms is in none of their shortened lists.
    fn add_common_terms_together(&mut self, db: &Db, query: &Query) -> Result<()> {
        self.common.sort_by(|a, b| self.weights[*b].total_cmp(&self.weights[*a]));
        for count in [2, 3, 6].into_iter().filter(|count| self.common.len() > count / 2) {
            let together = &self.common[..count.min(self.common.len())];
            let terms: Vec<&str> = together.iter().map(|term| query.terms[*term].as_str()).collect();
            let weight: f64 = together.iter().map(|term| self.weights[*term]).sum();
            for share in &self.shares {
                for row in db.postings(share.list, &terms, self.size / 4)? {
                    let score = self.scores.entry(row).or_default();
                    *score = score.max(weight * kind_weight(share.list.kind));
                }
            }
        }
        Ok(())
    }

    /// Newest first.
    fn best(&self) -> Vec<i64> {
        let mut rows: Vec<(i64, f64)> = self.scores.iter().map(|(row, score)| (*row, *score)).collect();
        if rows.len() > self.size {
            rows.select_nth_unstable_by(self.size, |a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
            rows.truncate(self.size);
        }
        rows.sort_by_key(|(row, _)| std::cmp::Reverse(*row));
        rows.into_iter().map(|(row, _)| row).collect()
    }
}

/// How rare a term is that `count` of `all` documents have.
fn weight(all: f64, count: f64) -> f64 {
    (1.0 + (all - count + 0.5) / (count + 0.5)).ln()
}

/// What was written on purpose comes before history, and history before digests of it.
pub fn kind_weight(kind: Kind) -> f64 {
    match kind {
        Kind::Memory => 1.6,
        Kind::Observation | Kind::Trace => 1.0,
        _ => 0.6,
    }
}
