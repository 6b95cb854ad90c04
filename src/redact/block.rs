//! Values that stand lines below what announces them: after a name alone, as a field of a pair, or in a Kubernetes secret.

use std::ops::Range;

use base64::Engine;
use memchr::memmem;

use super::line::Line;
use super::name::Class;
use super::value::{self, Setting};
use super::words::{is_generated, is_in, parts, run_end};

const KIND: &str = "env-secret";
/// How far after its name the `value` of a pair may be in one line.
const FIELD_BYTES: usize = 120;
/// How many lines may stand between `apiVersion` and `data`.
const MANIFEST_LINES: u8 = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Awaited {
    /// The next line may hold nothing but the value.
    Alone(Class),
    /// The field `value` may come in one of so many lines.
    Field(Class, u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Manifest {
    /// With the lines that are left.
    Head(u8),
    /// With the column of the word `data`, and whether it was `stringData`.
    Data(usize, bool),
}

/// Where the text of a line starts, after its indentation and what diff, `cat -n` or `grep -n` have put before that.
fn margin(text: &[u8]) -> usize {
    let digits = text.iter().take_while(|byte| b" 0123456789".contains(byte)).count();
    let numbered = if text.get(digits).is_some_and(|next| b"\t:".contains(next)) && digits < 10 {
        digits + 1
    } else {
        0
    };
    let signed = numbered + usize::from(matches!(text[numbered..], [b'+' | b'-', b' ', ..]));
    signed + text[signed..].iter().take_while(|byte| b" \t".contains(byte)).count()
}

pub fn follow_name(line: &mut Line, awaited: Awaited) {
    line.kind = KIND;
    line.context.awaited = None;
    match awaited {
        Awaited::Alone(class) => {
            let (text, start) = (line.text, margin(line.text));
            let quoted =
                value::quoted(text, start).map(|quoted| (quoted.end.unwrap_or(text.len()), quoted.inner));
            let bare = || value::whole(text, value::bare(text, start, b""), b"");
            let (end, range) = quoted.clone().unwrap_or_else(|| (bare().end, bare()));
            let is_alone = text[end..].iter().all(|byte| b" ,;)".contains(byte))
                && (quoted.is_some() || !value::is_expression(&text[start..]));
            let is_field = text[range.clone()].ends_with(b":")
                || matches!(text[range.clone()].iter().position(|byte| *byte == b'='), Some(at) if at + 2 < range.len());
            // A long one is folded over several lines.
            if is_alone && !is_field && line.judge(range.clone(), class, Setting::Doubtful) > range.start {
                line.context.awaited = (range.len() >= 40).then_some(awaited);
            }
        }
        Awaited::Field(class, left) => {
            line.context.awaited =
                left.checked_sub(1).filter(|left| *left > 0).map(|left| Awaited::Field(class, left));
            field(line, margin(line.text), class);
        }
    }
}

/// Looks from `at` for the value of a pair whose name is of that class.
pub fn field(line: &mut Line, at: usize, class: Class) -> usize {
    let text = line.text;
    let near = &text[..text.len().min(at + FIELD_BYTES)];
    let mut word = at..at;
    while word.end < near.len() {
        let start = word.end + usize::from(word.end > at || !near[at].is_ascii_alphabetic());
        word = start..run_end(near, start, "");
        let sign = line.skip(word.end, b"\\\"' ");
        let is_label = matches!(text.get(sign), Some(b':' | b'=' | b'>'));
        if near[start.saturating_sub(1)..].starts_with(b"}")
            || (is_label
                && is_in("name key valuefrom", &near[word.clone()])
                && text[start.saturating_sub(1)] != b'/')
        {
            line.context.awaited = None;
            break;
        }

        if is_label && is_in("value parametervalue content string default", &near[word.clone()]) {
            line.context.awaited = None;
            let value = line.skip(sign + 1, b" ");
            return match value::quoted(text, value) {
                Some(quoted) => line.judge(quoted.inner, class, Setting::Quoted),
                None if value::is_expression(&text[value..]) && text[sign] != b'>' => value,
                None => line.judge_bare(
                    value,
                    b"<",
                    class,
                    if text[sign] == b':' { Setting::Open } else { Setting::Data },
                ),
            };
        }
    }
    at
}

/// Whether it is text in base64.
pub fn is_encoded_text(value: &[u8]) -> bool {
    let start = &value[..value.len().min(96)];
    let is_text =
        |bytes: Vec<u8>| bytes.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    (start.len() >= 8 || start.ends_with(b"="))
        && base64::prelude::BASE64_STANDARD.decode(start).is_ok_and(is_text)
}

/// kubectl prints `data` before `kind`, so a secret is told from a config map by its values.
fn entry(line: &mut Line, range: Range<usize>, is_plain: bool) {
    let value = &line.text[range.clone()];
    let is_base64 = value.len().is_multiple_of(4) && run_end(value, 0, "+/=") == value.len();
    let is_binary = value.len() >= 20 && is_generated(value) && !value.iter().all(u8::is_ascii_hexdigit);
    let is_secret = match is_plain {
        true => value::is_secret(value, Class::Password, Setting::Variable),
        false => is_base64 && (is_encoded_text(value) || is_binary),
    };
    line.mark(range, is_secret);
}

/// The trigger is `apiVersion`. JSON may have the whole object in this line.
pub fn begin_manifest(line: &mut Line, trigger: Range<usize>) -> usize {
    let text = line.text;
    let version = line.skip(trigger.end, b"\\\"': ");
    if !text[version..].starts_with(b"v1") {
        return trigger.end;
    }
    let end = memmem::find(&text[version..], b"apiVersion").map_or(text.len(), |at| version + at);
    if end - version < 8 {
        line.context.manifest = line.context.manifest.or(Some(Manifest::Head(MANIFEST_LINES)));
    }

    let mut done = version;
    for at in memmem::find_iter(&text[version..end], b"ata").map(|at| version + at + 3) {
        let (is_plain, mut next) = (text[..at].ends_with(b"stringData"), line.skip(at, b"\\\": "));
        if at < done || !(is_plain || text[..at].ends_with(b"\"data")) || text.get(next) != Some(&b'{') {
            continue;
        }
        while let Some(key) = value::quoted(text, line.skip(next + 1, b" ")).and_then(|key| key.end)
            && let Some(value::Quoted { inner, end: Some(end) }) = value::quoted(text, line.skip(key, b": "))
        {
            entry(line, inner, is_plain);
            (next, done) = (end, end);
            if text.get(end) != Some(&b',') {
                break;
            }
        }
    }
    end.max(done)
}

pub fn follow_manifest(line: &mut Line, manifest: Manifest) {
    line.kind = KIND;
    let (text, column) = (line.text, margin(line.text));
    let key = line.skip(column, b"\"");
    let key = key..run_end(text, key, "_.-");
    let sign = line.skip(key.end, b"\"");
    let start = text.get(sign).filter(|sign| **sign == b':').map(|_| line.skip(sign + 1, b" "));
    let value = start.map(|start| {
        value::quoted(text, start)
            .map_or(start..text.trim_ascii_end().len().max(start), |quoted| quoted.inner)
    });

    line.context.manifest = match (manifest, value) {
        (Manifest::Data(outer, is_plain), value) if column > outer || column == text.len() => {
            // The lines of a block under a key are a file, to which the other rules apply.
            value
                .filter(|value| !matches!(text[value.clone()], [b'|' | b'>', ..]))
                .into_iter()
                .for_each(|value| entry(line, value, is_plain));
            Some(manifest)
        }
        (_, Some(value))
            if is_in("data stringData", &text[key.clone()]) && matches!(text[value.clone()], [] | [b'{']) =>
        {
            Some(Manifest::Data(column, key.len() > 4))
        }
        (_, Some(value))
            if &text[key] == b"kind"
                && !parts(&text[value.clone()]).any(|word| is_in("secret list", word)) =>
        {
            None
        }
        (Manifest::Head(left), _) => left.checked_sub(1).map(Manifest::Head),
        (Manifest::Data(..), _) => Some(Manifest::Head(MANIFEST_LINES)),
    };
}
