//! Joins the ranking by words with how close each record is to the question's meaning.

use std::collections::HashMap;

use anyhow::Result;

use super::query::Query;
use super::ranking::{Candidate, Corpus, Ranked, kind_weight};
use crate::embedding::Vector;
use crate::store::{Db, Kind, Postings};

/// How many of the closest signs, in each project and kind, have their whole vectors compared.
const SHORTLIST: usize = 150;
/// From this cosine, a memory or a fix answers a question with which it shares no word: among 30 memories, and among
/// 400. The more there are, the closer one of them comes by chance.
const ANSWERS: [(f64, f64); 2] = [(30.0, 0.22), (400.0, 0.32)];
/// Below this, such an answer is as often wrong as right.
pub const LOOSE: f64 = 0.32;
/// From this cosine, a turn of history or a note answers. Among thousands, a lower one is chance.
pub const MEANT: f64 = 0.42;
/// Once one memory answers, so does another with this share of its cosine, down to the least.
const RUNNER_UP: f64 = 0.6;
const LEAST: f64 = 0.2;
/// Below this cosine, a record that has some of the words has them in another sense.
const OTHER_SENSE: f64 = 0.25;
/// What the cosine weighs against the words, for history and for what was written on purpose.
const WEIGHTS: [f64; 2] = [1.5, 4.0];
/// The words of a memory start to count when the best match has this share of the question, and count in full at that.
const TRUSTED_SHARES: [f64; 2] = [0.25, 0.55];
const LEAST_TRUST: f64 = 0.05;

fn is_written(candidate: &Candidate) -> bool {
    matches!(candidate.document.id.kind, Kind::Memory | Kind::Observation)
}

/// The documents that are near enough to be candidates, whatever their words.
pub fn near(db: &Db, lists: &[Postings], question: &Vector) -> Result<Vec<i64>> {
    let mut near = Vec::new();
    for list in lists {
        let least = if matches!(list.kind, Kind::Memory | Kind::Observation) { LEAST } else { MEANT };
        for row in db.nearest(list, question, SHORTLIST)? {
            near.extend(
                db.vectors(row)?.iter().any(|vector| vector.cosine(question) >= least).then_some(row),
            );
        }
    }
    Ok(near)
}

#[derive(Clone, Copy)]
struct Cosines {
    /// That of its closest passage.
    own: f64,
    /// The same with the turn before it taken in.
    in_context: f64,
}

/// `None` if it has no vector.
fn cosines(db: &Db, candidate: &Candidate, question: &Vector) -> Result<Option<Cosines>> {
    let vectors = db.vectors(candidate.document.row)?;
    let with_cosines = vectors.iter().map(|vector| (vector.cosine(question), vector));
    let Some((own, vector)) = with_cosines.max_by(|a, b| a.0.total_cmp(&b.0)) else { return Ok(None) };
    let before = candidate.short_turn().map(|(session, _)| db.vector_before(session, candidate.document.row));
    let both = before.transpose()?.flatten().map(|before| question.cosine_with_both(vector, &before));
    Ok(Some(Cosines { own, in_context: both.map_or(own, |both| own.midpoint(both)) }))
}

/// Ranks the candidates anew, given their ranking `by_words`.
pub fn fuse(
    db: &Db,
    corpus: &Corpus,
    query: &Query,
    by_words: &[Ranked],
    question: &Vector,
) -> Result<Vec<Ranked>> {
    let cosines: Vec<_> =
        corpus.candidates.iter().map(|candidate| cosines(db, candidate, question)).collect::<Result<_>>()?;
    let written = corpus.candidates.iter().zip(&cosines).filter(|(candidate, _)| is_written(candidate));
    let closest = written.filter_map(|(_, cosines)| Some(cosines.as_ref()?.own)).fold(0.0, f64::max);
    let [(few, low), (many, high)] = ANSWERS;
    let bar = low + (high - low) * (corpus.memories.clamp(few, many) / few).log(many / few);
    let answers = if closest >= bar { (closest * RUNNER_UP).clamp(LEAST, MEANT) } else { bar };

    let (best, trust) = (by_words.first().map_or(1.0, |best| best.score), trust_in_words(corpus, by_words));
    let by_words: HashMap<usize, &Ranked> = by_words.iter().map(|ranked| (ranked.index, ranked)).collect();
    let fuse_one = |(index, (candidate, cosines)): (usize, (&Candidate, Option<Cosines>))| {
        let (ranked, is_written) = (by_words.get(&index), is_written(candidate));
        let words = ranked.map_or(0.0, |ranked| ranked.score / best) * if is_written { trust } else { 1.0 };
        // A command has no vector, so its words stand in.
        let meaning = cosines.map_or(words / 2.0, |cosines| cosines.in_context.max(0.0));
        let weight = WEIGHTS[usize::from(is_written)] * kind_weight(candidate.document.id.kind);

        let own = cosines.map(|cosines| cosines.own);
        let cosine = own.filter(|own| *own >= if is_written { answers } else { MEANT });
        let has_sense = query.is_plainly_in(|term| candidate.has(term))
            || own.is_none_or(|own| own >= OTHER_SENSE && !is_written);
        let is_related = cosine.is_some() || ranked.is_some_and(|ranked| ranked.is_related && has_sense);
        (ranked.is_some() || cosine.is_some()).then_some(Ranked {
            index,
            score: words + weight * meaning,
            is_related,
            cosine,
        })
    };

    let mut fused: Vec<Ranked> =
        corpus.candidates.iter().zip(cosines).enumerate().filter_map(fuse_one).collect();
    fused.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(fused)
}

/// Among few memories, one stray word makes the best match by words, and proves little.
fn trust_in_words(corpus: &Corpus, by_words: &[Ranked]) -> f64 {
    let shares = by_words.iter().take(10).map(|ranked| corpus.share_in(&corpus.candidates[ranked.index]));
    let [low, high] = TRUSTED_SHARES;
    ((shares.fold(0.0, f64::max) - low) / (high - low)).clamp(LEAST_TRUST, 1.0)
}
