//! The body of a PEM block, which goes on over many lines.

use std::ops::Range;

use super::{Context, Secret, rules};

/// Where a key's body starts, if `trigger` is in its `BEGIN` line.
pub fn start(text: &[u8], trigger: Range<usize>) -> Option<usize> {
    let label = text[..trigger.start].rsplit(|&byte| byte == b'-').next()?;
    let rest = text[trigger.end..].strip_prefix(b" BLOCK").unwrap_or(&text[trigger.end..]);
    (label.starts_with(b"BEGIN ") && label.len() < 32 && rest.starts_with(b"-----"))
        .then(|| text.len() - rest.len() + 5)
}

/// Marks the lines of a key from `at` on, and returns where it ends.
pub fn lines(text: &[u8], mut at: usize, context: &mut Context, secrets: &mut Vec<Secret>) -> usize {
    context.in_private_key = true;
    for line in text[at..].split_inclusive(|&byte| byte == b'\n') {
        let end = memchr::memmem::find(line, b"-----END");
        let body = line[..end.unwrap_or(line.len())].trim_ascii_end();
        // The body is the last word, after any line number, indentation or diff marker.
        let start = body.iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
        let (margin, word) = body.split_at(start);
        let encoded = rules::run_end(word, 0, "+/=\\\"',-") == word.len();
        let header = [&b"Proc-Type:"[..], b"DEK-Info:", b"Version:", b"Comment:"]
            .iter()
            .any(|name| body.starts_with(name));
        if encoded
            && (word.len() >= 40
                || margin.iter().all(|byte| byte.is_ascii_whitespace() || byte.is_ascii_digit()))
        {
            secrets.extend(
                (!word.is_empty())
                    .then_some(Secret { range: at + start..at + body.len(), kind: "private-key" }),
            );
        } else if !header {
            context.in_private_key = false;
            return at;
        }
        if let Some(end) = end {
            context.in_private_key = false;
            return at + end;
        }
        at += line.len();
    }
    at
}
