//! The values of HTTP headers that hold credentials.

use std::ops::Range;

use super::line::Line;
use super::name::Class;
use super::value::{self, Setting};
use super::words::{has_digit, is_generated, is_in, parts, run_end};

/// Of a longer list of pairs, the rest is not looked at.
const LIST_BYTES: usize = 8 << 10;
const ATTRIBUTES: &str =
    "path domain expires max-age samesite priority realm nonce cnonce opaque uri credential signedheaders";
const SESSION_WORDS: &str = "session sessionid sess sid auth token jwt login remember";

/// Where the text of a value starts that may be in quotes, or in a list of one.
fn inside(line: &Line, start: usize) -> usize {
    let start = line.skip(start, b"[");
    value::quoted(line.text, start).map_or(start, |quoted| quoted.inner.start)
}

/// A credential, after any scheme or none.
pub fn authorization(line: &mut Line, start: usize) -> usize {
    let (text, start) = (line.text, inside(line, start));
    let scheme = start..run_end(&text[..text.len().min(start + 24)], start, "-");
    let has_scheme =
        text.get(scheme.end) == Some(&b' ') && !scheme.is_empty() && !is_generated(&text[scheme.clone()]);
    let at = if has_scheme { line.skip(scheme.end, b" ") } else { start };

    let name_end = run_end(&text[..text.len().min(at + 24)], at, "_");
    if has_scheme
        && matches!(text[name_end..], [b'=', next, ..] if !b"= '\\,".contains(&next) && (next != b'"' || text.len() > name_end + 4))
        && !is_generated(&text[at..name_end])
    {
        return pairs(line, at);
    }
    if value::is_expression(&text[at..]) {
        return at;
    }

    let credential = value::bare(text, at, b"");
    let is_basic =
        is_in("basic", &text[scheme.clone()]) && super::block::is_encoded_text(&text[credential.clone()]);
    match is_in("bearer basic token", &text[scheme]) && has_scheme {
        _ if is_basic => line.mark(value::whole(text, credential, b""), true),
        true => line.judge_bare(at, b"", Class::Guarded, Setting::Data),
        false => line.judge_bare(at, b"", Class::Guarded, Setting::Doubtful),
    }
}

/// `Bearer` with no header's name before it.
pub fn bearer(line: &mut Line, trigger: Range<usize>) -> usize {
    line.judge_bare(trigger.end, b"", Class::Credential, Setting::Doubtful)
}

pub fn cookies(line: &mut Line, start: usize) -> usize {
    pairs(line, inside(line, start))
}

/// `name=value`, again and again. Settings such as `theme=dark` stay.
fn pairs(line: &mut Line, start: usize) -> usize {
    let (text, mut at) = (line.text, start);
    while at < start + LIST_BYTES {
        let name = at..run_end(&text[..text.len().min(at + 96)], at, "_-.");
        at = match text.get(name.end) {
            _ if name.is_empty() => break,
            Some(b'=') => {
                let quoted = value::quoted(text, name.end + 1).filter(|quoted| quoted.end.is_some());
                let (range, end) = quoted.map_or_else(
                    || {
                        let bare = value::whole(text, value::bare(text, name.end + 1, b";,"), b";,");
                        (bare.clone(), bare.end)
                    },
                    |quoted| (quoted.inner, quoted.end.unwrap_or_default()),
                );
                let is_secret = !is_in(ATTRIBUTES, &text[name.clone()])
                    && is_secret_cookie(&text[name], &text[range.clone()]);
                line.mark(range, is_secret);
                end
            }
            Some(b';') => name.end,
            _ => break,
        };

        if !matches!(text.get(at), Some(b';' | b',')) {
            break;
        }
        at = line.skip(at + 1, b" ");
    }
    at
}

fn is_secret_cookie(name: &[u8], value: &[u8]) -> bool {
    match parts(name).any(|word| is_in(SESSION_WORDS, word)) {
        true => {
            value::is_secret(value, Class::Guarded, Setting::Data)
                && (has_digit(value) || is_generated(value))
        }
        false => value::is_secret(value, Class::Hint, Setting::Data),
    }
}

/// A line of a cookie jar, as curl writes them: domain, a flag, path, a flag, expiry, name and value.
pub fn jar(line: &mut Line, _: Range<usize>) -> usize {
    let text = line.text.trim_ascii_end();
    let fields: Vec<&[u8]> =
        text.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty()).take(8).collect();
    if let [_, b"TRUE" | b"FALSE", [b'/', ..], b"TRUE" | b"FALSE", _, name, value] = fields[..] {
        line.mark(text.len() - value.len()..text.len(), is_secret_cookie(name, value));
    }
    line.text.len()
}
