//! The lines that tell what the conversations have asked, answered, corrected and said last.

use super::draft::{Draft, Section};
use super::history::History;
use crate::memory::model::{Quote, Summary, Wording};
use crate::store::Record;
use crate::{clock, excerpt};

/// A prompt that is neither the first nor the last is shortened to this.
const EARLIER_BYTES: usize = 240;

/// `is_own` says that the briefing is for the latest conversation itself, after its compaction.
pub fn add_conversations(lines: &mut Draft, history: &History, is_own: bool) {
    let (mut has_goal, mut has_said) = (false, false);
    for (age, (session, record)) in history.conversations.iter().enumerate() {
        let (id, summary) = (record.id, &record.body);
        let place = history.elsewhere(&session.workspace);
        let script = if session.is_scripted { ", a scripted run" } else { "" };
        let source = format!("[{id}, {}{script}, {}{place}]", session.agent, clock::age(session.active_at));
        let ahead = &history.conversations[..age];
        let successor = ahead
            .last()
            .filter(|(other, later)| other.seq > session.seq && later.body.continues(summary))
            .filter(|_| summary.unanswered || summary.cut_off.is_some());
        let has_reply = successor.is_some_and(|(_, later)| !later.body.last_reply.is_empty());
        let open = if has_reply { "" } else { history.open_state(session, summary) };
        let is_latest = !has_goal;
        let earlier = if session.is_scripted { "by a script" } else { "earlier" };
        let shown = add_goal(lines, record, open, &source, (!is_latest).then_some(earlier));
        has_goal |= !shown.is_empty();

        if let Some((other, later)) = successor {
            let outcome = if has_reply { ", which has replied" } else { "" };
            lines.add(Section::Goal, format!("Continued by {}{outcome} [{}]", other.agent, later.id));
        } else if let Some(reason) = &summary.cut_off {
            lines.add(Section::Goal, format!("Cut off: {reason} [{id}]"));
        }
        if is_latest {
            add_steering(lines, summary, if is_own { &[] } else { &shown });
        }
        let is_left_behind = ahead
            .iter()
            .any(|(other, later)| other.copy_of != Some(session.key) && later.body.turns_from(summary));
        if !has_said && !is_left_behind {
            has_said = add_said(lines, summary, &source);
        }
        if let Some(Quote { trace, text, .. }) =
            summary.thread.compaction.as_ref().filter(|_| age == 0 && !is_own)
        {
            lines.add(Section::Compaction, format!("{text} [{trace} has all of it]"));
        }
    }
}

/// Adds the first request, then the others from the last backwards, and gives their indexes.
/// `rank` has the words that follow "Asked" for a conversation that is not the latest.
fn add_goal(
    lines: &mut Draft,
    Record { id, body: summary, .. }: &Record<Summary>,
    open: &str,
    source: &str,
    rank: Option<&str>,
) -> Vec<usize> {
    let (is_latest, rank) = (rank.is_none(), rank.unwrap_or_default());
    let wording = |index: &usize| Wording(&summary.asked[*index]);
    let mut order: Vec<usize> =
        (0..summary.asked.len()).filter(|index| !wording(index).is_bare_command()).collect();
    let (Some(&first), Some(&last)) = (order.first(), order.last()) else { return order };
    order[1..].reverse();
    let request = order[1..].iter().copied().find(|index| wording(index).substance() > 0);
    order.retain(|index| is_latest || [Some(first), Some(last), request].contains(&Some(*index)));

    let mut quoted = Vec::new();
    order.retain(|&index| {
        let open = if index + 1 == summary.asked.len() { open } else { "" };
        let is_whole = is_latest && [Some(first), Some(last), request].contains(&Some(index));
        let prompt = excerpt::head(&summary.asked[index], if is_whole { usize::MAX } else { EARLIER_BYTES });
        let answered = summary.thread.answered.iter().find(|quote| {
            is_latest && quoted.len() < 2 && summary.times.asked.get(index) == Some(&quote.seq)
        });
        // What a prompt answers is told once, and a bare assent says nothing without it.
        let answered = answered.filter(|quote| !quoted.contains(&quote.trace));
        let line = match (index == first, index == last, is_latest) {
            (true, _, true) => format!("Asked{open}: {prompt} {source}"),
            (true, _, false) => format!("Asked {rank}{open}: {prompt} {source}"),
            (_, true, true) => format!("Asked last{open}: {prompt} [{id}]"),
            (_, true, false) => format!("Asked after that{open}: {prompt} [{id}]"),
            _ if answered.is_none() && wording(&index).substance() == 0 => return false,
            _ => format!("Asked before that: {prompt} [{id}]"),
        };
        lines.add(Section::Goal, line);
        if let Some(Quote { trace, text, .. }) = answered.filter(|_| index == last || Some(index) >= request)
        {
            lines.add(Section::Goal, format!("In answer to: {text} [{trace}]"));
            quoted.push(*trace);
        }
        true
    });
    order
}

/// Adds the person's corrections and choices, the latest first, except for the prompts that are `shown` as the goal.
fn add_steering(lines: &mut Draft, Summary { thread, times, asked, .. }: &Summary, shown: &[usize]) {
    let is_shown = |quote: &&Quote| {
        let is_it = |index: &usize| {
            times.asked.get(*index) == Some(&quote.seq)
                && asked[*index].starts_with(quote.text.trim_end_matches('…'))
        };
        shown.iter().any(is_it)
    };
    for Quote { trace, text, .. } in thread.corrections.iter().rev().filter(|quote| !is_shown(quote)) {
        lines.add(Section::Corrections, format!("{text} [{trace}]"));
    }
    for Quote { trace, text, .. } in thread.choices.iter().rev() {
        lines.add(Section::Choices, format!("{text} [{trace}]"));
    }
}

/// Adds the agent's latest words, and says whether it has any.
fn add_said(lines: &mut Draft, summary: &Summary, source: &str) -> bool {
    let thread = &summary.thread;
    if let Some(Quote { trace, text, .. }) = &thread.last_words {
        lines.add(Section::Said, format!("In an unfinished turn: {text} [{trace}]"));
        return true;
    }
    if summary.last_reply.is_empty() {
        return false;
    }
    lines.add(Section::Said, format!("{} {source}", summary.last_reply));
    true
}
