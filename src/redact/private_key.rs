//! The body of a private key, which goes on over many lines. Anything may stand before and after it in each.

use std::ops::Range;

use memchr::memmem;

use super::line::Line;
use super::words::{is_generated, is_wordy, run_end};

pub const KIND: &str = "private-key";
/// No line of a key is shorter, but its last.
const FULL: usize = 40;
const HEADERS: [&str; 5] = ["Proc-Type:", "DEK-Info:", "Version:", "Comment:", "Charset:"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    /// With how many other lines may still come before the body.
    Begun(u8),
    /// With the column at which the last line's share of it has started.
    Body(usize),
}

/// The trigger is in the `BEGIN` line, or is PuTTY's count of lines.
pub fn begin(line: &mut Line, trigger: Range<usize>) -> usize {
    let text = line.text;
    let label = line.before(trigger.start).rsplit(|byte| *byte == b'-').next().unwrap_or_default();
    let rest = text[trigger.end..].strip_prefix(b" BLOCK").unwrap_or(&text[trigger.end..]);
    let is_pem = label.trim_ascii_start().starts_with(b"BEGIN ")
        && label.len() < 32
        && rest.trim_ascii_start().starts_with(b"----");
    if !is_pem && text[trigger.end - 1] != b':' {
        return trigger.end;
    }

    // In a string or a variable, all of it is in this line.
    let start = line.skip(text.len() - rest.len(), b" -");
    let end = memmem::find(&text[start..], b"----").map(|at| start + at);
    line.context.key = end.is_none().then_some(Key::Begun(2));

    let encoded: Vec<Range<usize>> = runs(&text[..end.unwrap_or(text.len())], start).collect();
    let first = encoded
        .iter()
        .position(|run| run.len() >= FULL || (run.len() >= 16 && is_generated(&text[run.clone()])));
    if let Some(first) = first {
        let is_near = |pair: &&[Range<usize>]| end.is_some() || pair[1].start <= pair[0].end + 4;
        let last = first + encoded[first..].windows(2).take_while(is_near).count();
        line.mark(encoded[first].start..encoded[last].end, true);
    } else if end.is_none() {
        line.mark(start..text.len(), false);
    }
    end.unwrap_or(text.len())
}

/// The runs of base64 from `at` on, without the letter of a `\n`.
fn runs(text: &[u8], mut at: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        while at < text.len() {
            let start = at + usize::from(matches!(text[..=at], [.., b'\\', b'n' | b'r']));
            let end = run_end(text, start, "+/=");
            at = end + 1;
            if text[start..end].iter().any(u8::is_ascii_alphanumeric) {
                return Some(start..end);
            }
        }
        None
    })
}

/// Takes a line after the `BEGIN` line.
pub fn follow(line: &mut Line, key: Key) {
    let end = memmem::find(line.text, b"---END").or(memmem::find(line.text, b"--- END"));
    let text = &line.text[..end.unwrap_or(line.text.len())];
    // A diff's sign is a character of base64 too.
    let without_sign =
        |run: Range<usize>| run.start + usize::from(text[run.start] == b'+' && run.len() % 2 == 1)..run.end;
    let is_commit =
        |run: &Range<usize>| text[run.clone()].iter().all(|byte| b"0123456789abcdef".contains(byte));
    let is_full =
        |run: &Range<usize>| run.len() >= FULL || (run.len() >= 24 && is_generated(&text[run.clone()]));
    let full = runs(text, 0).filter(|run| is_full(run) && !is_commit(run)).last().map(without_sign);

    let is_header = HEADERS.iter().any(|name| memmem::find(text, name.as_bytes()).is_some());

    line.context.key = match (full, key) {
        (_, Key::Begun(_)) if is_header => Some(key),
        (Some(run), _) => {
            line.mark(run.clone(), true);
            Some(Key::Body(run.start))
        }
        (None, Key::Body(column)) => {
            let last = runs(text, 0).filter(|run| run.start.abs_diff(column) <= 1).last().map(without_sign);
            if let Some(run) = last {
                let word = &text[run.clone()];
                let is_alone = runs(text, run.end).next().is_none();
                line.mark(
                    run,
                    is_alone
                        && (word.ends_with(b"=")
                            || !is_wordy(word)
                            || word[1..].iter().any(u8::is_ascii_uppercase)),
                );
            }
            // What an earlier masking has covered leaves the key open for lines that it has missed.
            text.contains(&b'*').then_some(key)
        }
        (None, Key::Begun(left)) => {
            runs(text, 0).last().map(|run| line.mark(run, false));
            left.checked_sub(1).map(Key::Begun)
        }
    }
    .filter(|_| end.is_none());
}
