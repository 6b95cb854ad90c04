//! Where escape sequences start and end. What they do is the emulator's business.

mod framer;
#[cfg(test)]
pub mod samples;
mod style;

pub use framer::{Framer, Piece};
pub use style::{follow_style, style_length};

pub const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;
/// A one in each of 16 bytes, for work on all of them at once.
const ONES: u128 = u128::MAX / 0xff;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sequence<'a> {
    Csi {
        params: &'a [u8],
        action: u8,
    },
    Osc(&'a [u8]),
    /// DCS, APC, PM or SOS: images, file transfers and the like.
    Opaque,
    /// `ESC` and a final byte, perhaps with intermediates.
    Simple(&'a [u8]),
    /// Cut short by something that cannot be part of it.
    Broken,
}

/// The sequence at the start of `bytes` and its length, or `None` if it has not ended yet.
#[inline(always)]
pub fn sequence(bytes: &[u8]) -> Option<(Sequence<'_>, usize)> {
    let introducer = *bytes.get(1)?;
    match introducer {
        b'[' => {
            let from = 2 + leading_parameters(&bytes[2..]);
            let end = from
                + bytes[from..].iter().position(|&byte| byte >= 0x40 || matches!(byte, ESC | CAN | SUB))?;
            Some(match bytes[end] {
                action @ 0x40..=0x7e => (Sequence::Csi { params: &bytes[2..end], action }, end + 1),
                _ => (Sequence::Broken, end),
            })
        }
        b']' | b'P' | b'_' | b'^' | b'X' => {
            let end = 2 + bytes[2..].iter().position(|&byte| ends_string(byte))?;
            let kind = if introducer == b']' { Sequence::Osc(&bytes[2..end]) } else { Sequence::Opaque };
            Some(match bytes[end] {
                BEL => (kind, end + 1),
                ESC if *bytes.get(end + 1)? == b'\\' => (kind, end + 2),
                _ => (Sequence::Broken, end),
            })
        }
        _ => {
            let end = 1 + bytes[1..].iter().position(|byte| !(0x20..0x30).contains(byte))?;
            Some(match bytes[end] {
                0x30..=0x7e => (Sequence::Simple(&bytes[1..=end]), end + 1),
                _ => (Sequence::Broken, end),
            })
        }
    }
}

/// How many of the first 16 bytes are surely parameters. Their number varies, so a loop would mispredict its end.
#[inline]
fn leading_parameters(bytes: &[u8]) -> usize {
    let others = |word: &[u8; 16]| (u128::from_le_bytes(*word) ^ (ONES * 0x20)) & (ONES * 0xe0);
    bytes.first_chunk().map_or(0, |word| others(word).trailing_zeros() as usize / 8)
}

fn ends_string(byte: u8) -> bool {
    matches!(byte, BEL | ESC | CAN | SUB)
}

/// Every sequence of framed text, with the bytes that it takes.
pub fn sequences(text: &str) -> impl Iterator<Item = (Sequence<'_>, std::ops::Range<usize>)> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + find(&bytes[at..], ESC, ESC)?;
        let (kind, len) = sequence(&bytes[start..]).unwrap_or((Sequence::Broken, bytes.len() - start));
        at = start + len;
        Some((kind, start..at))
    })
}

/// The first of two bytes. Coloured text has one every few bytes, too close for `memchr` to pay.
#[inline]
pub fn find(bytes: &[u8], a: u8, b: u8) -> Option<usize> {
    let Some((word, rest)) = bytes.split_first_chunk::<16>() else { return memchr::memchr2(a, b, bytes) };
    // The lowest top bit that this sets is that of the first equal byte.
    let equal = |byte: u8| {
        let difference = u128::from_le_bytes(*word) ^ (ONES * u128::from(byte));
        difference.wrapping_sub(ONES) & !difference & (ONES * 0x80)
    };
    match equal(a) | equal(b) {
        0 => memchr::memchr2(a, b, rest).map(|at| word.len() + at),
        tops => Some(tops.trailing_zeros() as usize / 8),
    }
}

/// The numbers of a CSI parameter list; an empty one is 0.
pub fn numbers(params: &[u8]) -> impl Iterator<Item = u32> {
    params.split(|&byte| byte == b';').map(|digits| {
        let digits = digits.iter().filter(|byte| byte.is_ascii_digit());
        digits.fold(0u32, |n, digit| n.saturating_mul(10).saturating_add(u32::from(digit - b'0')))
    })
}

/// Framed text with only the sequences that `keep` accepts.
pub fn retain(text: &str, keep: impl Fn(Sequence) -> bool) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut at = 0;
    for (_, range) in sequences(text).filter(|(kind, _)| !keep(*kind)) {
        kept.push_str(&text[at..range.start]);
        at = range.end;
    }
    kept + &text[at..]
}

/// Framed text as it may be shown on a person's own terminal, which must not answer the
/// program's queries a second time, nor move or resize its window.
pub fn without_queries(text: &str) -> String {
    retain(text, |kind| match kind {
        Sequence::Csi { action: b'n' | b'c' | b't' | b'x', .. } | Sequence::Simple(b"Z") => false,
        Sequence::Csi { params: [b'?', ..], action: b'u' | b'S' | b'm' } => false,
        Sequence::Csi { params: [b'>', ..], action: b'q' }
        | Sequence::Csi { params: [.., b'$'], action: b'p' } => false,
        Sequence::Osc(payload) => !payload.ends_with(b"?"),
        _ => true,
    })
}

/// Whether [`strip`] would surely leave it as it is. It has no early end, so that it takes many bytes at once.
pub fn is_plain(text: &str) -> bool {
    // The C1 controls start with 0xc2.
    let is_odd =
        |byte: u8| (byte < b' ') & (byte != b'\n') & (byte != b'\t') | (byte == 0x7f) | (byte == 0xc2);
    !text.bytes().fold(false, |any, byte| any | is_odd(byte))
}

/// Text from anywhere as plain text: no sequences, and no controls but tabs and line feeds.
pub fn strip(text: &str) -> String {
    if is_plain(text) {
        return text.into();
    }
    let mut plain = retain(text, |_| false);
    plain.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    plain
}

/// A fuzzer's input as a program's writes. The byte between them is never part of UTF-8.
#[cfg(any(test, fuzzing))]
pub fn fuzzed_reads(data: &[u8]) -> impl Iterator<Item = &[u8]> {
    data.split(|byte| *byte == 0xff)
}
