//! Masks terminal output as it streams, before any of it is stored.

use std::ops::Range;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::line::Found;
use super::{Context, LOOKBACK, Redactor, Secret, cover, splice, token};
use crate::ansi::{self, ESC, Sequence};

/// Of a longer line, only the end is held.
const MAX_HELD: usize = 16 << 10;

/// Sees through chunk boundaries, colours and wraps, and keeps every width. It holds output back
/// only while the end of its line could still turn into a secret.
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
        if redactor.is_idle() {
            out.push_str(text);
            return Vec::new();
        }

        let raw = std::mem::take(&mut self.held) + text;
        if raw.starts_with('\r') && self.visible.ends_with(' ') {
            self.visible.pop();
        }

        let passed = self.visible.len();
        let layout = Layout::of(&raw, &mut self.visible);
        let visible = self.visible.as_str();
        let found = redactor.scan(visible, &mut self.context);

        let settled = settled(redactor, visible, &found, next).max(passed);
        let Found { mut secrets, context, .. } = found;
        secrets.retain(|secret| secret.range.end > passed && secret.range.start < settled);

        let used = layout.pieces(settled..usize::MAX).next().map_or(raw.len(), |held| held.start);
        let titles = layout.titles.iter().filter(|title| title.start < used);
        let mut edits: Vec<(Range<usize>, String)> =
            titles.map(|title| (title.clone(), redactor.text(&raw[title.clone()]).into())).collect();
        for Secret { range, .. } in &secrets {
            let mut symbols = cover(visible[range.clone()].width()).into_bytes().into_iter();
            let pieces = layout.pieces(range.start..range.end.min(settled));
            edits.extend(pieces.map(|piece| (piece.clone(), covered(&raw[piece], &mut symbols))));
        }
        edits.sort_by_key(|(range, _)| range.start);
        out.push_str(&splice(&raw, 0..used, edits));
        self.held.push_str(&raw[used..]);

        self.context = context;
        self.keep_line(settled, secrets.last());
        secrets.iter().map(|secret| secret.kind).collect()
    }

    /// Keeps what the next scan starts with: the settled part of the last line, or the start of a long secret that goes on.
    fn keep_line(&mut self, settled: usize, last: Option<&Secret>) {
        let visible = self.visible.as_str();
        let line = visible[..settled].rfind('\n').map_or(0, |newline| newline + 1);
        let going_on = last
            .map(|secret| &secret.range)
            .filter(|range| range.end == visible.len() && range.len() > LOOKBACK);
        let end = going_on
            .map_or(settled, |range| visible.floor_char_boundary(range.start + LOOKBACK / 2).min(settled));
        let keep = visible.ceil_char_boundary(line.max(end.saturating_sub(LOOKBACK))).min(end);

        self.visible.truncate(end);
        self.visible.drain(..keep);
    }
}

impl Redactor {
    /// Where the secrets are in framed output, each in as many pieces as colours and wraps have made of it.
    pub fn find_in_output(&self, raw: &str) -> Vec<Vec<Range<usize>>> {
        let mut visible = String::new();
        let layout = Layout::of(raw, &mut visible);
        let mut secrets = Vec::new();
        for title in &layout.titles {
            let found = self.find(&raw[title.clone()], &mut Context::default()).into_iter();
            secrets.extend(found.map(|Secret { range, .. }| {
                std::iter::once(title.start + range.start..title.start + range.end).collect()
            }));
        }
        let found = self.find(&visible, &mut Context::default()).into_iter();
        secrets.extend(found.map(|secret| layout.pieces(secret.range).collect()));
        secrets
    }
}

/// Where the visible text and the titles stand in the output.
struct Layout {
    /// Each stretch of text, after its start in the visible text.
    texts: Vec<(usize, Range<usize>)>,
    titles: Vec<Range<usize>>,
}

impl Layout {
    /// Appends what a reader sees of `raw` to `visible`. Colours, erasures and moves to the first column add
    /// nothing, since that is how programs carry a word over the margin. Other moves read as a space or a new line.
    fn of(raw: &str, visible: &mut String) -> Self {
        let mut layout = Self { texts: Vec::with_capacity(raw.len() / 8), titles: Vec::new() };
        let bytes = raw.as_bytes();
        let mut at = 0;
        while let Some(offset) = memchr::memchr2(ESC, b'\r', &bytes[at..]) {
            let stop = at + offset;
            // Line editors force a wrap by a space and a carriage return.
            let padding = usize::from(bytes[stop] == b'\r' && offset > 0 && bytes[stop - 1] == b' ');
            layout.texts.push((visible.len(), at..stop - padding));
            visible.push_str(&raw[at..stop - padding]);
            at = stop + 1;
            if bytes[stop] == ESC {
                let (kind, len) = ansi::sequence(&bytes[stop..]).unwrap_or((Sequence::Broken, 1));
                at = stop + len;
                match kind {
                    Sequence::Csi { action: b'C' | b'G', .. } => visible.push(' '),
                    Sequence::Csi { params, action: b'H' } if params.ends_with(b";1") && params != b"1;1" => {
                    }
                    Sequence::Csi { action: b'A'..=b'H' | b'J' | b'd' | b'f', .. } => visible.push('\n'),
                    Sequence::Osc(payload) => layout.titles.push(stop + 2..stop + 2 + payload.len()),
                    _ => {}
                }
            }
        }
        layout.texts.push((visible.len(), at..raw.len()));
        visible.push_str(&raw[at..]);
        layout
    }

    /// The stretches of output that show a range of the visible text.
    fn pieces(&self, Range { start: from, end: to }: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let first = self.texts.partition_point(|(start, text)| start + text.len() <= from);
        self.texts[first..].iter().take_while(move |(start, _)| *start < to).map(move |(start, text)| {
            let in_raw = |at: usize| text.start + at.saturating_sub(*start).min(text.len());
            in_raw(from)..in_raw(to)
        })
    }
}

/// Puts the next of `symbols` in each column of a piece of a secret. Control characters stay.
fn covered(piece: &str, symbols: &mut impl Iterator<Item = u8>) -> String {
    let mut out = String::new();
    for c in piece.chars() {
        match c.width() {
            Some(width) => out.extend((0..width).map(|_| char::from(symbols.next().unwrap_or(b'*')))),
            None => out.push(c),
        }
    }
    out
}

/// How much of the visible text can be passed on. That cuts no secret, unless too much would be held.
fn settled(redactor: &Redactor, visible: &str, found: &Found, next: Next) -> usize {
    let is_long = |start: usize| visible.len() - start > MAX_HELD;
    let mut settled = unsettled(redactor, visible, found, next).unwrap_or(visible.len());
    if is_long(settled) {
        settled = visible.floor_char_boundary(visible.len() - 2 * LOOKBACK);
    }

    let cut = found.secrets.iter().find(|secret| secret.range.contains(&settled));
    cut.map(|secret| secret.range.start).filter(|start| !is_long(*start)).unwrap_or(settled)
}

/// From where more output could change what is a secret. That is never before the last line.
fn unsettled(redactor: &Redactor, visible: &str, found: &Found, next: Next) -> Option<usize> {
    let line = visible.rfind('\n').map_or(0, |newline| newline + 1);
    // After a space, only a line editor's forced wrap could continue the word.
    let text = &visible.as_bytes()[..visible.len() - usize::from(visible.ends_with(' '))];
    let word_start = |end: usize| {
        text[line..end].iter().rposition(u8::is_ascii_whitespace).map_or(line, |gap| line + gap + 1)
    };
    let word = word_start(text.len());
    let has_own =
        !redactor.patterns.is_empty() || !redactor.added.read().is_empty() || !redactor.purged.is_empty();
    let is_in_word = text.len() == visible.len();
    let known = redactor.known.begun(&text[line..]).map(|start| line + start).filter(|_| is_in_word);

    let starts = match next {
        Next::Never => return None,
        Next::Soon if has_own || !redactor.allowed.is_empty() => [Some(line), None, None, None],
        // The addresses of Go's drivers and of Oracle have their passwords before their triggers.
        Next::Soon => {
            let sign = text[word..].iter().position(|byte| b":/".contains(byte)).map(|at| word + at);
            let before = found.busy.map(|busy| word_start(busy.min(text.len())));
            [before, token::begun(text).map(|begun| begun.start), known, sign.filter(|_| is_in_word)]
        }
        Next::Later => [
            found.open,
            token::begun(text).and_then(|begun| begun.body),
            known,
            (has_own && is_in_word).then_some(word),
        ],
    };
    starts.into_iter().flatten().min().map(|start| visible.floor_char_boundary(start))
}
