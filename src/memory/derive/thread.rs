//! Follows the thread of a conversation: what was answered, corrected, chosen, said last and read.

use crate::excerpt;
use crate::memory::model::{EventType, Quote, Summary, Trace, Wording};
use crate::store::Record;

const CORRECTIONS: usize = 5;
const CHOICES: usize = 8;
const FILES: usize = 40;
const ENDING_BYTES: usize = 450;
/// The clients' summaries say where the work stands under one of these headings. The earlier ones are preferred.
#[rustfmt::skip]
const STANDING: &[&str] = &["current work", "in progress", "pending tasks", "next step", "remaining", "task_state"];
/// The clients wrap their summaries, or parts of them, in these tags.
const WRAPPERS: &[&str] = &["summary", "analysis", "state_snapshot", "task_state"];

/// Takes in a trace, before the rest of `summary` has.
pub fn follow(summary: &mut Summary, record: &Record<Trace>) {
    let Record { id, seq, body: trace, .. } = record;
    let quote = |text: String| Quote { trace: *id, seq: *seq, text };
    let is_later = |other: &Option<Quote>| other.as_ref().is_none_or(|other| other.seq <= *seq);
    let Summary { thread, times, unanswered, cut_off, .. } = summary;
    let text = trace
        .user_prompt
        .as_deref()
        .map(Wording::request)
        .or(trace.final_response.as_deref())
        .unwrap_or_default();

    match trace.event_type {
        EventType::UserPrompt => {
            let (wording, last) = (Wording(text), times.asked.last().filter(|last| *last <= seq));
            let was_at_work = last.is_some_and(|last| {
                times.latest > *last || thread.last_words.as_ref().is_some_and(|words| words.seq > *last)
            });
            let interrupts = *unanswered && cut_off.is_none() && was_at_work;
            if (interrupts && wording.substance() > 0) || (last.is_some() && wording.contradicts()) {
                insert(&mut thread.corrections, quote(excerpt::line(text, 300)), CORRECTIONS);
            }
            thread.answered.retain(|answered| times.asked.contains(&answered.seq));
            let ending = thread.ending.clone().filter(|ending| ending.seq <= *seq && wording.is_short());
            thread.answered.extend(ending.map(|ending| Quote { seq: *seq, ..ending }));
        }
        EventType::Correction => {
            insert(&mut thread.corrections, quote(excerpt::line(text, 300)), CORRECTIONS);
        }
        EventType::Choice => {
            for choice in text.lines() {
                let (question, answer) = choice.split_once(Trace::CHOSE).unwrap_or(("", choice));
                let parts = [excerpt::line(question, 100), excerpt::line(answer, 240)];
                insert(&mut thread.choices, quote(parts.join(Trace::CHOSE)), CHOICES);
            }
        }
        EventType::AssistantMessage | EventType::Narration if is_later(&thread.ending) => {
            thread.ending = Some(quote(ending(text)));
            thread.last_words =
                (trace.event_type == EventType::Narration).then(|| quote(excerpt::line(text, 400)));
        }
        EventType::Compaction if !text.is_empty() && is_later(&thread.compaction) => {
            thread.compaction = Some(quote(excerpt::line(&untagged(standing(text)), 500)));
        }
        _ => {}
    }

    let shown =
        trace.local_run().filter(|run| run.exit == Some(0)).map(|run| run.line().files_shown(&run.cwd));
    for file in trace.files_read.iter().chain(shown.iter().flatten()) {
        insert(&mut thread.files_read, quote(file.clone()), FILES);
    }
}

/// Puts `quote` in its place in a list that keeps its latest `most`.
fn insert(quotes: &mut Vec<Quote>, quote: Quote, most: usize) {
    quotes.retain(|other| other.text != quote.text);
    quotes.insert(quotes.partition_point(|other| other.seq <= quote.seq), quote);
    quotes.drain(..quotes.len().saturating_sub(most));
}

/// Gives the end of a text on one line, from the start of a word.
fn ending(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.len() <= ENDING_BYTES {
        return line;
    }
    let end = excerpt::tail(&line, ENDING_BYTES);
    format!("…{}", end.split_once(' ').filter(|(cut, _)| cut.len() < 100).map_or(end, |(_, rest)| rest))
}

fn untagged(summary: &str) -> String {
    // A heading that is a tag has lost its opening bracket.
    let rest = WRAPPERS.iter().find_map(|tag| summary.strip_prefix(tag)?.strip_prefix('>'));
    let tags = WRAPPERS.iter().flat_map(|tag| [format!("<{tag}>"), format!("</{tag}>")]);
    tags.fold(rest.unwrap_or(summary).into(), |text: String, tag| text.replace(&tag, " "))
}

/// Gives a compaction's summary from the heading under which it says where the work stands, or else all of it.
fn standing(summary: &str) -> &str {
    let summary = summary.split("\nIf you need specific details from before").next().unwrap_or(summary);
    let from_heading = |heading: &&str| {
        let starts = summary.rmatch_indices('\n').map(|(at, _)| &summary[at + 1..]);
        starts
            .map(|rest| rest.trim_start_matches(|c| "#*<. 0123456789".contains(c)))
            .find(|rest| rest.get(..heading.len()).is_some_and(|start| start.eq_ignore_ascii_case(heading)))
    };
    let is_preamble = |line: &str| line.starts_with("This session is being continued");
    let whole =
        summary.split_once('\n').filter(|(first, _)| is_preamble(first)).map_or(summary, |(_, rest)| rest);
    STANDING.iter().find_map(from_heading).unwrap_or(whole)
}
