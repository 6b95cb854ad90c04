//! Masks terminal output as it streams, before any of it is stored.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::rules::{RULES, Shape, inside_word};
use super::{Context, Redactor, Secret, TRIGGERS, assignment, cover};
use crate::ansi::{self, ESC, Sequence};

/// How much of the current line the rules can look back on.
const LOOKBACK: usize = 512;
/// A longer word is passed on unfinished.
const MAX_HELD: usize = 16 << 10;

/// Sees through chunk boundaries, colours and wraps, and keeps every width. It holds output back
/// only while its last word could still turn into a secret.
#[derive(Default)]
pub struct Masker {
    held: String,
    /// What a reader sees: the part of this line that has been passed on, and during a call the rest.
    visible: String,
    context: Context,
}

/// What is known of the output that follows.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Soon,
    /// The program has paused, perhaps at a prompt, which readers of the recording must see.
    Later,
    Never,
}

/// A stretch of output, by what it adds to the visible text.
enum Part {
    Text(Range<usize>),
    /// A cursor movement, which reads as a space or a new line.
    Gap(char),
    Title(Range<usize>),
}

impl Masker {
    /// Takes framed text, appends all that is settled to `out`, and returns the kinds that it masked.
    pub fn feed(&mut self, redactor: &Redactor, text: &str, out: &mut String) -> Vec<&'static str> {
        self.pass(redactor, text, Next::Soon, out)
    }

    /// Passes on what is held, when nothing can continue it.
    pub fn flush(&mut self, redactor: &Redactor, out: &mut String) -> Vec<&'static str> {
        self.pass(redactor, "", Next::Never, out)
    }

    /// Passes on what could only announce a secret, such as `Password:` or a token's public prefix.
    pub fn pause(&mut self, redactor: &Redactor, out: &mut String) -> Vec<&'static str> {
        self.pass(redactor, "", Next::Later, out)
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    fn pass(&mut self, redactor: &Redactor, text: &str, next: Next, out: &mut String) -> Vec<&'static str> {
        if redactor.disabled {
            out.push_str(text);
            return Vec::new();
        }
        let joined;
        let raw = if self.held.is_empty() {
            text
        } else {
            joined = std::mem::take(&mut self.held) + text;
            &joined
        };
        if raw.starts_with('\r') && self.visible.ends_with(' ') {
            self.visible.pop();
        }
        let passed = self.visible.len();
        let mut titled = false;
        walk(raw, |part| match part {
            Part::Text(range) => self.visible.push_str(&raw[range]),
            Part::Gap(gap) => self.visible.push(gap),
            Part::Title(_) => titled = true,
        });
        let visible = self.visible.as_str();
        let mut context = self.context;
        let (mut secrets, open) = redactor.scan(visible, &mut context);
        let mut settled = visible.len();
        if next != Next::Never {
            let word = unfinished_word(
                redactor,
                visible,
                context.in_private_key || self.context.in_private_key,
                next,
            );
            let start = word.into_iter().chain(open).min().unwrap_or(settled);
            let start = secrets
                .iter()
                .find(|secret| secret.range.contains(&start))
                .map_or(start, |secret| secret.range.start);
            settled = if settled - start > MAX_HELD { settled } else { start.max(passed) };
        }
        secrets.retain(|secret| secret.range.end > passed && secret.range.start < settled);
        if secrets.is_empty() && !titled && settled == visible.len() {
            out.push_str(raw);
        } else {
            let used = rewrite(redactor, raw, visible, passed..settled, &secrets, out);
            self.held.push_str(&raw[used..]);
        }
        // The next scan starts in this line again, so it needs the context of the line's start.
        let line = visible[..settled].rfind('\n').map_or(0, |newline| newline + 1);
        if context != Context::default() || self.context != Context::default() || !secrets.is_empty() {
            redactor.scan(&visible[..line], &mut self.context);
        }
        let keep = visible.ceil_char_boundary(line.max(settled.saturating_sub(LOOKBACK)));
        self.visible.truncate(settled);
        self.visible.drain(..keep);
        secrets.iter().map(|secret| secret.kind).collect()
    }
}

/// Calls `each` for the parts of `raw` that a reader can tell from nothing. Colours, erasures and
/// moves to the first column are not among them: that is how programs carry a word over the margin.
#[inline]
fn walk(raw: &str, mut each: impl FnMut(Part)) {
    let bytes = raw.as_bytes();
    let mut at = 0;
    while let Some(offset) = ansi::find(&bytes[at..], ESC, b'\r') {
        let stop = at + offset;
        // Line editors force a wrap by a space and a carriage return.
        let padding = usize::from(bytes[stop] == b'\r' && offset > 0 && bytes[stop - 1] == b' ');
        each(Part::Text(at..stop - padding));
        at = stop + 1;
        if bytes[stop] == ESC {
            let (kind, len) = ansi::sequence(&bytes[stop..]).unwrap_or((Sequence::Broken, 1));
            at = stop + len;
            match kind {
                Sequence::Csi { action: b'm' | b'K', .. } => {}
                Sequence::Csi { action: b'C' | b'G', .. } => each(Part::Gap(' ')),
                Sequence::Csi { params, action: b'H' } if params.ends_with(b";1") && params != b"1;1" => {}
                Sequence::Csi { action: b'A'..=b'H' | b'J' | b'd' | b'f', .. } => each(Part::Gap('\n')),
                Sequence::Osc(payload) => each(Part::Title(stop + 2..stop + 2 + payload.len())),
                _ => {}
            }
        }
    }
    each(Part::Text(at..bytes.len()));
}

/// Appends the output that shows `window` of the visible text with its secrets covered, and
/// returns how much of `raw` that took.
fn rewrite(
    redactor: &Redactor,
    raw: &str,
    visible: &str,
    window: Range<usize>,
    secrets: &[Secret],
    out: &mut String,
) -> usize {
    let mut seen = window.start;
    let mut copied = 0;
    let mut end = None;
    let mut next = 0;
    let mut symbols = None;
    walk(raw, |part| match part {
        _ if end.is_some() => {}
        Part::Gap(_) => seen += 1,
        Part::Title(payload) => {
            out.extend([&raw[copied..payload.start], &redactor.text(&raw[payload.clone()])]);
            copied = payload.end;
        }
        Part::Text(range) => {
            let start = seen;
            let stop = (seen + range.len()).min(window.end).max(seen);
            let in_raw = |offset: usize| range.start + offset - start;
            while let Some(secret) =
                secrets.get(next).map(|secret| &secret.range).filter(|secret| secret.start < stop)
            {
                let piece = secret.start.max(start)..secret.end.clamp(start, stop);
                let symbols = symbols
                    .get_or_insert_with(|| cover(visible[secret.clone()].width()).into_bytes().into_iter());
                out.push_str(&raw[copied..in_raw(piece.start)]);
                for c in visible[piece.clone()].chars() {
                    match unicode_width::UnicodeWidthChar::width(c) {
                        Some(width) => {
                            out.extend((0..width).map(|_| char::from(symbols.next().unwrap_or(b'*'))))
                        }
                        None => out.push(c),
                    }
                }
                copied = in_raw(piece.end);
                if secret.end > stop {
                    break;
                }
                next += 1;
                *symbols = secrets
                    .get(next)
                    .map(|secret| cover(visible[secret.range.clone()].width()))
                    .unwrap_or_default()
                    .into_bytes()
                    .into_iter();
            }
            seen += range.len();
            if seen > window.end {
                end = Some(in_raw(stop));
            }
        }
    });
    let end = end.unwrap_or(raw.len());
    out.push_str(&raw[copied..end]);
    end
}

/// Where the last word starts, if more output could make it a secret or a longer one.
fn unfinished_word(redactor: &Redactor, visible: &str, in_key: bool, next: Next) -> Option<usize> {
    let bytes = visible.as_bytes();
    // After a space, only a line editor's forced wrap could continue the word.
    let end = bytes.len() - usize::from(bytes.ends_with(b" "));
    let floor = end.saturating_sub(MAX_HELD + 1);
    let start = bytes[floor..end]
        .iter()
        .rposition(|byte| matches!(byte, b' ' | b'\n' | b'\t'))
        .map_or(floor, |gap| floor + gap + 1);
    let word = &bytes[start..end];
    let ended = end < bytes.len();
    if word.is_empty() || word.len() > MAX_HELD {
        return None;
    }
    let line = bytes[..start].iter().rev().take(LOOKBACK).take_while(|&&byte| byte != b'\n').count();
    let mut from = if ended { start } else { start - line };
    if !ended && (in_key || !redactor.patterns.is_empty() || redactor.ends_in_fragment(word)) {
        return Some(start);
    }
    while let Some((rule, trigger)) = TRIGGERS.next(&bytes[..end], from) {
        from = trigger.start + 1;
        let body = match rule.shape {
            Shape::Announced(_) | Shape::Assignment | Shape::PrivateKey if ended => None,
            _ if next == Next::Soon => Some(start),
            Shape::Assignment => assignment::value_start(bytes, trigger),
            _ => Some(trigger.end),
        };
        if let Some(body) = body.filter(|body| *body >= start) {
            return Some(body);
        }
    }
    if next == Next::Later {
        return None;
    }
    let tokens = RULES.iter().filter(|rule| matches!(rule.shape, Shape::Token { .. } | Shape::Checked(_)));
    let triggers = tokens.flat_map(|rule| rule.triggers).map(|trigger| trigger.as_bytes());
    let begun = |trigger: &[u8]| {
        let fits = |len: &usize| word.ends_with(&trigger[..*len]) && !inside_word(word, word.len() - len);
        (1..trigger.len()).rev().find(fits)
    };
    triggers.filter_map(begun).max().map(|len| end - len)
}
