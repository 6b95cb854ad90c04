//! `NAME=value`, `name: value`, `"name": "value"` and `--name value`, told apart from code.

use std::ops::Range;

use super::rules::run_end;

/// Names that announce a secret, by their end, in lower case and without separators.
const SECRET_NAMES: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "accesskeyid",
    "secretkey",
    "secretkeybase",
    "privatekey",
    "encryptionkey",
    "signingkey",
    "masterkey",
    "authkey",
    "databaseurl",
];
/// Words that follow such a name in code and in messages.
const HARMLESS: &[&str] = &[
    "none",
    "null",
    "nil",
    "true",
    "false",
    "undefined",
    "string",
    "str",
    "bytes",
    "int",
    "bool",
    "any",
    "text",
    "required",
    "await",
    "new",
];
/// How far a closing quote may be.
const MAX_QUOTED: usize = 256;

pub struct Value {
    pub range: Option<Range<usize>>,
    /// Where a quoted value starts whose closing quote may yet come.
    pub open: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Joint {
    /// `name=value`, as in a shell or a URL.
    Tight,
    /// `name = value`, as in code or an INI file.
    Spaced,
    Colon,
    Flag,
}

pub fn value(text: &[u8], trigger: Range<usize>) -> Option<Value> {
    let end = run_end(text, trigger.end, "_-");
    // Most hits are prose, and end here.
    let (joint, start) = joint(text, end, || name_start(text, trigger.start))?;
    let name_start = name_start(text, trigger.start);
    let name = &text[name_start..end];
    let strong = is_secret_name(name);
    if (!strong && !name.ends_with(b"_KEY")) || (joint == Joint::Colon && text[..name_start].ends_with(b"/"))
    {
        return None;
    }
    let (range, quoted, open) = extent(text, start, joint)?;
    let value = &text[range.clone()];
    let secret = match value {
        [] | [b'$', b'{' | b'(' | b'_' | b'A'..=b'Z' | b'a'..=b'z', ..] | [b'{', b'{', ..] => false,
        _ if !strong => {
            value.len() >= 20
                && value.iter().any(u8::is_ascii_digit)
                && value.iter().any(u8::is_ascii_uppercase)
        }
        _ if quoted => {
            value.iter().any(|byte| byte.is_ascii_alphanumeric() || *byte == b'*' || !byte.is_ascii())
        }
        _ => !is_code(name, value, joint),
    };
    Some(Value { range: secret.then_some(range), open })
}

/// Where a value would start after the name that holds `trigger`.
pub fn value_start(text: &[u8], trigger: Range<usize>) -> Option<usize> {
    joint(text, run_end(text, trigger.end, "_-"), || name_start(text, trigger.start)).map(|(_, start)| start)
}

fn name_start(text: &[u8], from: usize) -> usize {
    from - text[..from]
        .iter()
        .rev()
        .take(128)
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte))
        .count()
}

fn is_secret_name(name: &[u8]) -> bool {
    let folded: Vec<u8> =
        name.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_lowercase).collect();
    SECRET_NAMES.iter().any(|known| folded.ends_with(known.as_bytes()))
        || [&b"_PASS"[..], b"_PWD", b"db_pass"].iter().any(|known| name.ends_with(known))
}

/// How the name that ends at `end` is joined to a value, and where that starts.
fn joint(text: &[u8], end: usize, name_start: impl Fn() -> usize) -> Option<(Joint, usize)> {
    let skip = |from: usize, set: &[u8]| {
        from + text[from..].iter().take(40).take_while(|byte| set.contains(byte)).count()
    };
    let sign = skip(skip(end, b"\\\"'"), b" \t");
    match text[sign..] {
        [b'=', b'=' | b'>' | b'~', ..] | [b':', b':' | b'=', ..] => None,
        [b'=', ..] if sign == end => Some((Joint::Tight, sign + 1)),
        [b'=', ..] => Some((Joint::Spaced, skip(sign + 1, b" \t"))),
        [b':', ..] => Some((Joint::Colon, skip(sign + 1, b" \t"))),
        [first, ..]
            if first != b'-'
                && sign == end + 1
                && text[end] == b' '
                && text[name_start()..].starts_with(b"--") =>
        {
            Some((Joint::Flag, sign))
        }
        _ => None,
    }
}

/// The value that starts at `start`: its bytes, whether it is quoted, and whether it is still open.
fn extent(text: &[u8], start: usize, joint: Joint) -> Option<(Range<usize>, bool, Option<usize>)> {
    let word_end = |from: usize| from + text[from..].iter().take_while(|&&byte| byte > b' ').count();
    let quote = match text[start..] {
        [b'\\', b'"', ..] => &text[start..start + 2],
        [b'"' | b'\'', ..] => &text[start..=start],
        _ => {
            let word = &text[start..word_end(start)];
            let len = word.iter().rposition(|byte| !b"\"'`;,".contains(byte))? + 1;
            // A list or a statement goes on after the value, which only code does.
            let listed =
                joint != Joint::Tight && len < word.len() && word[..len].iter().all(u8::is_ascii_alphabetic);
            return (!listed).then_some((start..start + len, false, None));
        }
    };
    let inner = start + quote.len();
    // The quote closes a prompt's text, as in `read -p 'Password: ' name`.
    if b" ),;\r\n".contains(text.get(inner)?) {
        return None;
    }
    let limit = word_end(inner).max(text.len().min(inner + MAX_QUOTED));
    let stop = (inner..limit)
        .find(|&at| text[at] == b'\n' || (text[at..].starts_with(quote) && text[at - 1] != b'\\'));
    Some(match stop {
        Some(close) if text[close] != b'\n' => (inner..close, true, None),
        _ => (
            inner..word_end(inner),
            true,
            (stop.is_none() && text.len() < inner + MAX_QUOTED).then_some(inner),
        ),
    })
}

fn is_code(name: &[u8], value: &[u8], joint: Joint) -> bool {
    let shouting = !name.iter().any(u8::is_ascii_lowercase);
    let (word, rest) = value.split_at(run_end(value, 0, "_"));
    let plain = !word.iter().any(u8::is_ascii_digit);
    let alone = rest.iter().all(|byte| b"):,".contains(byte));
    if alone
        && (HARMLESS.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
            || word.eq_ignore_ascii_case(name))
    {
        return true;
    }
    if joint == Joint::Tight && shouting {
        return false;
    }
    let member = rest.starts_with(b".") && run_end(rest, 0, "_.") > 1 && !rest.iter().any(u8::is_ascii_digit);
    let call = !word.is_empty() && matches!(rest, [b'(' | b'[' | b'<', ..] | [b':', b':', ..]);
    let variable = alone && plain && word.len() < 16 && !shouting;
    match joint {
        Joint::Tight => {
            plain && (call || (member && [&b"self"[..], b"this", b"args", b"os", b"config"].contains(&word)))
        }
        _ if word.is_empty() && b"&<([{|=".contains(&value[0]) => !value.starts_with(b"[REDACTED]"),
        _ if plain && (call || member) => true,
        Joint::Spaced => variable && !word.is_empty(),
        // Parsers and their errors speak of tokens all the time.
        Joint::Colon => variable && name.eq_ignore_ascii_case(b"token"),
        // A usage line: `--token TOKEN`.
        Joint::Flag => alone && plain && !word.iter().any(u8::is_ascii_lowercase),
    }
}
