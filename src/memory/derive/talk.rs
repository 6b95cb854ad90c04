//! What a session's summary says of its conversation. Traces count by their order, since an import may add old ones.

use crate::excerpt;
use crate::memory::model::{EventType, Summary, Trace, Wording};
use crate::store::Record;

/// The first prompt and the latest ones.
const PROMPTS: usize = 5;
/// A prompt with this much [`Wording::substance`] is a request of its own.
const REQUEST_BYTES: usize = 12;

pub fn summarize(summary: &mut Summary, record: &Record<Trace>) {
    super::thread::follow(summary, record);
    let (seq, trace, times) = (record.seq, &record.body, &mut summary.times);
    if let Some(prompt) = trace.user_prompt.as_ref().filter(|_| trace.event_type == EventType::UserPrompt) {
        let place = times.asked.partition_point(|other| *other <= seq);
        times.asked.insert(place, seq);
        summary.asked.insert(place, excerpt::line(Wording::request(prompt), 500));
        if summary.asked.len() > PROMPTS {
            let least = least_needed(&summary.asked);
            times.asked.remove(least);
            summary.asked.remove(least);
        }
        summary.unanswered |= seq >= times.replied;
        times.unprompted.take_if(|first| seq <= *first);
    }

    if let Some(reply) = trace.reply().filter(|_| seq >= times.replied) {
        times.replied = seq;
        summary.last_reply = excerpt::line(reply, 400);
        summary.unanswered &= times.asked.last().is_some_and(|asked| seq < *asked);
    }

    let goes_on = trace.event_type.is_spoken() || trace.event_type == EventType::ToolUse;
    if goes_on && times.asked.is_empty() {
        times.unprompted = Some(times.unprompted.map_or(seq, |first| first.min(seq)));
    }
    if seq >= times.latest && (goes_on || trace.cut_off.is_some()) {
        times.latest = seq;
        summary.cut_off = trace.cut_off.clone();
    }
}

/// Gives the index of the oldest of the prompts that ask for least. The last one stays, and so does a first request.
fn least_needed(asked: &[String]) -> usize {
    let substance = |index: &usize| Wording(&asked[*index]).substance().min(REQUEST_BYTES);
    (usize::from(substance(&0) > 0)..asked.len() - 1).min_by_key(substance).unwrap_or_default()
}
