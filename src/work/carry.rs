//! Carries a change from one version of a file over to another, which may be a later one or the same without masks.

use std::borrow::Cow;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::patch::unmasked;
use crate::redact::PLACEHOLDER;

pub fn is_binary(content: &[u8]) -> bool {
    content.contains(&0)
}

pub fn masks_in(content: &[u8]) -> usize {
    memchr::memmem::find_iter(content, PLACEHOLDER).count()
}

fn lines(content: &[u8]) -> Vec<&[u8]> {
    content.split_inclusive(|byte| *byte == b'\n').collect()
}

/// Gives the content with plain line feeds.
pub fn without_returns(content: &[u8]) -> Vec<u8> {
    let plain = |line: &[u8]| line.strip_suffix(b"\r\n").map_or(line.into(), |text| [text, b"\n"].concat());
    lines(content).into_iter().flat_map(plain).collect()
}

/// Changes `onto` as `old` was changed into `new`. That takes the changed lines and one on either side to be there.
pub fn carry(old: &[u8], new: &[u8], onto: &[u8]) -> Option<Vec<u8>> {
    if [old, new, onto].into_iter().any(is_binary) {
        return None;
    }
    // git can keep plain line feeds in a commit where the working tree has returns before them.
    let has_returns = !old.contains(&b'\r')
        && lines(new).iter().all(|line| line.ends_with(b"\r\n") || !line.ends_with(b"\n"));
    let new = if has_returns { Cow::Owned(without_returns(new)) } else { Cow::Borrowed(new) };
    let (old, new, onto) = (lines(old), lines(&new), lines(onto));
    let places = places(&old, &onto);

    let (mut result, mut done) = (Vec::<&[u8]>::new(), 0);
    for (tag, gone, added) in
        capture_diff_slices(Algorithm::Myers, &old, &new).iter().map(|op| op.as_tag_tuple())
    {
        if tag != DiffTag::Equal {
            let start = places[gone.start]?;
            let around = &places[gone.start..gone.end + 2];
            around.iter().zip(start..).all(|(place, next)| *place == Some(next)).then_some(())?;
            result.extend(onto.get(done..start)?.iter().chain(&new[added]));
            done = start + gone.len();
        }
    }
    result.extend(onto.get(done..)?);
    let ended = |line: &[u8]| match line.strip_suffix(b"\n") {
        Some(text) if has_returns && !text.ends_with(b"\r") => [text, b"\r\n"].concat(),
        _ => line.into(),
    };
    Some(result.into_iter().flat_map(ended).collect())
}

/// Gives the number in `onto` of each line of `old`. Both count from 1, with their start and their end as lines too.
fn places(old: &[&[u8]], onto: &[&[u8]]) -> Vec<Option<usize>> {
    let mut places = vec![None; old.len() + 2];
    (places[0], places[old.len() + 1]) = (Some(0), Some(onto.len() + 1));
    for (tag, from, mut to) in
        capture_diff_slices(Algorithm::Myers, old, onto).iter().map(|op| op.as_tag_tuple())
    {
        for line in from {
            let found = match tag {
                DiffTag::Equal => Some(to.start),
                _ if masks_in(old[line]) == 0 => None,
                _ => unmasked(old[line])
                    .and_then(|pattern| to.clone().find(|real| pattern.is_match(onto[*real]))),
            };
            places[line + 1] = found.map(|real| real + 1);
            to.start = places[line + 1].unwrap_or(to.start);
        }
    }
    places
}
