//! A telling name and the value that it is given, in the forms of shells, languages and config files.

use std::ops::Range;

use super::block::Awaited;
use super::header;
use super::line::Line;
use super::name::{self, Class, Role};
use super::value::{self, Setting};
use super::words::{self, is_generated, is_in, run_end, run_start};

const NAME_BYTES: usize = 96;
const SPACE: &[u8] = b" \t";
/// Words before a name and its value in commands and config files that have no sign between them.
const SETTERS: &str = "env setenv set -x -gx -ux setx config";
/// Words before `NAME=value` in shells, their traces and lists of variables.
const DECLARERS: &str = "export env -x -e --env + ++ +++ -";
/// Programs that are often run with a password in a variable before them.
const PROGRAMS: &str = "psql pg_dump pg_restore createdb dropdb mysql mysqldump make npm npx yarn pnpm node python python3 \
    pytest cargo go docker bundle rails rake php java mvn gradle sshpass restic borg terraform helm uv poetry just env sudo";

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq)]
enum Joint {
    /// `name=value`
    Tight,
    /// `name = value`, `name := value`, `name => value`, `name: type = value`
    Spaced,
    Colon,
    /// `--name value`
    Flag,
    /// `name value`, `"name", "value"`, `name("value")`
    Loose,
    /// `<name>value</name>`
    Tag,
}

struct Name<'a> {
    text: &'a [u8],
    start: usize,
    is_quoted: bool,
}

pub fn find(line: &mut Line, trigger: Range<usize>) -> usize {
    let text = line.text;
    let end = run_end(text, trigger.start, "_-");
    let after = line.skip(end, b"\\\"'`");
    // Most hits are prose or code, and end here.
    let is_joined = text.get(after).is_none_or(|next| b" \t=:,]>([<?".contains(next));
    if !is_joined || end - trigger.start > NAME_BYTES {
        return end;
    }
    let start = run_start(text, trigger.start, "_-.", NAME_BYTES);
    let start = start
        + usize::from(matches!(text[..=start], [.., b'\\', b'n' | b'r' | b't']) && start < trigger.start);
    let owner =
        start.checked_sub(1).filter(|gap| text[*gap] == b' ').map(|gap| run_start(text, gap, "", 12)..gap);
    let start = owner
        .filter(|owner| is_in("key", &text[start..end]) && name::owns_key(&text[owner.clone()]))
        .map_or(start, |owner| owner.start);
    let name = Name { text: &text[start..end], start, is_quoted: after > end };

    let in_url = matches!(text[..start], [.., b'?' | b'&'] | [.., b'&', b'a', b'm', b'p', b';'])
        || text[start..].starts_with(b"u0026");
    let is_signature = in_url && name::is_signature(name.text.strip_prefix(b"u0026").unwrap_or(name.text));
    let Some(role) = name::role(name.text).or(is_signature.then_some(Role::Value(Class::Hint))) else {
        return end;
    };
    let Some((joint, value)) = joint(line, &name, after) else {
        return if let Role::Value(class) = role { pair(line, &name, after, class) } else { end };
    };
    end.max(match role {
        Role::Value(class)
            if in_url
                && joint == Joint::Tight
                && !text[..start].ends_with(b"&&")
                && !name.text.contains(&b'.') =>
        {
            // That of a badge is meant to be published.
            if text[..start].ends_with(b".svg?") {
                return end;
            }
            line.judge_bare(value, b"&#\"'<>", class, Setting::Data)
        }
        Role::Value(class) => given(line, &name, joint, value, class).max(pair(line, &name, after, class)),
        Role::Authorization => header::authorization(line, value),
        Role::Cookies if joint != Joint::Loose || name.is_quoted => header::cookies(line, value),
        Role::Cookies => end,
    })
}

/// How the name, whose closing quote ends at `at`, is joined to a value, and where that starts.
fn joint(line: &Line, name: &Name, at: usize) -> Option<(Joint, usize)> {
    let text = line.text;
    let at = line.skip(at, b"[]");
    let sign = line.skip(at, SPACE);
    let from = |len: usize| line.skip(sign + len, SPACE);
    let is_tag = line
        .before(name.start)
        .rsplit(|byte| b" >\"'=".contains(byte))
        .next()
        .is_some_and(|open| open.starts_with(b"<") && !open.starts_with(b"</"));
    Some(match text[sign..] {
        [b'=', b'=' | b'~', ..] | [b':', b':', ..] => return None,
        [b'=', b'>', ..] if !name.is_quoted && !text[..name.start].ends_with(b":") => return None,
        [b'=', b'>', ..] | [b':' | b'?', b'=', ..] | [b'<', b'-', b' ', ..] => (Joint::Spaced, from(2)),
        [b'=', ..] if sign == at && !name.is_quoted && text.get(sign + 1) != Some(&b' ') => {
            (Joint::Tight, sign + 1)
        }
        // `NAME= command` gives it nothing.
        [b'=', ..] if sign == at && !name.is_quoted && value::quoted(text, from(1)).is_none() => return None,
        [b'=', ..] => (Joint::Spaced, from(1)),
        // A default, as in `${NAME:-value}`.
        [b':', b'-', ..] if text[..name.start].ends_with(b"${") => (Joint::Tight, sign + 2),
        [b':', ..] => {
            after_type(line, sign + 1).map_or((Joint::Colon, from(1)), |value| (Joint::Spaced, value))
        }
        [b'>', ..] if is_tag && sign == at => {
            (Joint::Tag, sign + 1 + if text[sign + 1..].starts_with(b"<![CDATA[") { 9 } else { 0 })
        }
        [b',', ..] if name.is_quoted => (Joint::Loose, from(1)),
        [b'(', ..] if sign == at => (Joint::Loose, sign + 1),
        [b'|', b' ', ..] if sign > at => (Joint::Loose, from(1)),
        [b'|', b'|', ..] | [b'?', b'?', ..] | [b'i', b's', b' ', ..] if sign > at => (Joint::Loose, from(2)),
        // A frame's `│`, and words or a number before a colon.
        [0xe2, 0x94, 0x82, ..] | [b'i', b's', b':', ..] if sign > at => (Joint::Loose, from(3)),
        [b'0'..=b'9', b':', b' ', ..] if sign > at => (Joint::Loose, from(2)),
        [] => return None,
        _ if sign == at => return None,
        [first, ..] if name.text[0] == b'-' && !name.is_quoted => {
            return (first != b'-' && sign == at + 1).then_some((Joint::Flag, sign));
        }
        _ => after_type(line, sign).map_or((Joint::Loose, sign), |value| (Joint::Spaced, value)),
    })
}

/// Where the value starts, if a type and `=` stand at `at` and a string follows.
fn after_type(line: &Line, at: usize) -> Option<usize> {
    let near = &line.text[..line.text.len().min(at + 40)];
    let sign = run_end(near, at, " &'[]<>|?_*");
    let value = near.get(sign).filter(|sign| **sign == b'=').map(|_| line.skip(sign + 1, SPACE))?;
    (near[sign - 1] == b' ' && near[at..sign].trim_ascii().split(|byte| *byte == b' ').count() <= 3)
        .then(|| value::quoted(line.text, value).map(|_| value))?
}

fn given(line: &mut Line, name: &Name, joint: Joint, start: usize, class: Class) -> usize {
    let text = line.text;
    let is_variable = joint == Joint::Tight && name::is_shouting(name.text);
    if matches!(
        text[start..].trim_ascii_end(),
        [] | [b'|' | b'>' | b'(' | b'\\'] | [b'|' | b'>', b'-' | b'+']
    ) {
        line.context.awaited = (joint != Joint::Loose && (joint != Joint::Tight || start < text.len()))
            .then_some(Awaited::Alone(class));
        return line.mark(text.len()..text.len(), false);
    }
    if joint == Joint::Colon && text[start..].trim_ascii_end() == b"{" {
        line.context.awaited = Some(Awaited::Field(class, 4));
        return text.len();
    }
    let word_before = line
        .before(name.start)
        .trim_ascii_end()
        .rsplit(|byte| b" #".contains(byte))
        .next()
        .unwrap_or_default();
    // SQL and the options of servers, but not a call or a list.
    let is_spaced = joint == Joint::Loose && !name.is_quoted && SPACE.contains(&text[start - 1]);
    let is_set =
        is_spaced && is_in(SETTERS, word_before) && name::is_shouting(name.text) && name.text.len() > 3;
    let is_declared = is_in(DECLARERS, word_before);
    // A name in a list or a call says less than one that is given a value.
    if joint == Joint::Loose
        && class < Class::Credential
        && (text[start - 1] == b'(' || is_in("pass", name.text))
    {
        return start;
    }

    if let Some(quoted) = value::quoted(text, start) {
        let inner = &text[quoted.inner.clone()];
        // The quote may close a string that the name is in, as in `read -p 'Password: ' name`.
        let is_joined = matches!(
            inner,
            [b' ' | b',' | b')' | b';' | b':' | b']' | b'}' | b'"' | b'\'', ..]
                | [b'+' | b'.', .., b'+' | b'.']
        );
        let setting = match joint {
            _ if is_variable => Setting::Variable,
            Joint::Flag | Joint::Tag => Setting::Data,
            Joint::Loose if class == Class::Password && words::is_made_up(inner) => Setting::Quoted,
            Joint::Loose
                if !(is_set
                    || (is_spaced && is_in("requirepass", name.text))
                    || (is_spaced && name.text == b"PASSWORD")) =>
            {
                Setting::Doubtful
            }
            _ => Setting::Quoted,
        };
        return match quoted.end {
            _ if is_joined && !name.is_quoted => start,
            Some(end) => {
                let done = line.judge(quoted.inner, class, setting);
                // A plan shows the old value and the new one.
                let new = text[end..].starts_with(b" -> ").then(|| value::quoted(text, end + 4)).flatten();
                new.map_or(done, |new| line.judge(new.inner, class, setting))
            }
            None => {
                line.mark(quoted.inner.clone(), false);
                line.judge_bare(
                    quoted.inner.start,
                    b"",
                    class,
                    if is_variable { setting } else { Setting::Open },
                )
            }
        };
    }

    let bare = value::bare(text, start, b"");
    if let Some(all) = to_line_end(line, name, joint, &bare, class) {
        return line.mark(all, true);
    }
    let rest = &text[bare.end..text.len().min(bare.end + 40)];
    let before = line.before(name.start);
    let is_in_call = matches!(before.trim_ascii_end(), [.., b'(' | b','])
        || (matches!(rest, [b',' | b')', ..]) && before.trim_ascii().is_empty());
    let is_member = name.text.starts_with(b"self.")
        || name.text.starts_with(b"this.")
        || name.text.starts_with(b".")
        || before.ends_with(b"->");
    let ends_line = matches!(rest.trim_ascii_start(), [] | [b'#' | b'"' | b'\'' | b'\\' | 0xe2, ..]);
    let starts_line =
        before.is_empty() || (before.len() == 1 && b"+-".contains(&before[0])) || before.ends_with(b":");
    let is_login = memchr::memmem::find(before, b"login ").is_some()
        && [b"machine ", b"default "].iter().any(|word| before.trim_ascii_start().starts_with(*word));
    let is_netrc = name.text == b"password" && (is_login || before.trim_ascii().is_empty());
    let has_marks = !text[bare.clone()].iter().all(u8::is_ascii_alphabetic);

    let setting = match joint {
        Joint::Tag => return line.judge_bare(start, b"<]", class, Setting::Quoted),
        Joint::Flag => Setting::Data,
        Joint::Tight
            if is_variable
                && (starts_line || is_declared)
                && !is_in_call
                && !text[bare.clone()].ends_with(b")") =>
        {
            Setting::Variable
        }
        Joint::Colon | Joint::Spaced
            if class == Class::Password
                && rest.is_empty()
                && !is_member
                && words::is_made_up(&text[bare.clone()]) =>
        {
            Setting::Open
        }
        _ if value::is_expression(&text[start..]) => {
            // A string in a wrapper, such as `String::from("…")`.
            let open = run_end(&text[..text.len().min(start + 32)], start, ":._[]");
            let wrapped =
                text.get(open).filter(|next| **next == b'(').and_then(|_| value::quoted(text, open + 1));
            line.mark(bare, false);
            return wrapped.map_or(start, |quoted| line.judge(quoted.inner, class, Setting::Doubtful));
        }
        Joint::Tight if is_in_call || is_member => Setting::Doubtful,
        Joint::Tight if is_variable => Setting::Variable,
        Joint::Tight => Setting::Data,
        // A path, an ARN, or a line that grep has found in a file of that name.
        Joint::Colon if before.ends_with(b"/") || (text[start - 1] == b':' && before.ends_with(b":")) => {
            return start;
        }
        Joint::Colon if ends_line && text[start - 1] != b':' => Setting::Open,
        Joint::Spaced if ends_line && !is_member && (starts_line || has_marks) => Setting::Open,
        Joint::Loose if is_set => Setting::Variable,
        Joint::Loose
            if ends_line
                && (has_marks || is_login || is_generated(&text[bare.clone()]))
                && (is_netrc || is_in("requirepass masterauth", name.text)) =>
        {
            Setting::Open
        }
        // Prose has a hash after `key` or `secret` often enough, and a table has more than one space.
        Joint::Loose
            if !is_spaced
                || (class == Class::Hint && !(ends_line && text[..start].ends_with(b"  ")))
                || rest.starts_with(b";") =>
        {
            return start;
        }
        _ => Setting::Doubtful,
    };
    // A test runner's word for a success.
    if name.text == b"PASS" && joint != Joint::Tight {
        return start;
    }
    line.judge_bare(start, b"", class, setting)
}

/// The rest of the line, if that is one secret whose signs or spaces only look like syntax.
fn to_line_end(
    line: &mut Line,
    name: &Name,
    joint: Joint,
    bare: &Range<usize>,
    class: Class,
) -> Option<Range<usize>> {
    let all = bare.start..line.text.len();
    let stands_alone = matches!(line.before(name.start), [] | [.., b' ' | b'\t' | b':' | b'+' | b'-']);
    if class < Class::Credential
        || !stands_alone
        || matches!(joint, Joint::Tag | Joint::Loose)
        || all.len() > 96
    {
        return None;
    }
    let rest = &line.text[all.clone()];
    if !rest.contains(&b' ') {
        line.mark(all.clone(), false);
        return (words::is_scrambled(rest) && !rest.iter().any(|byte| b"\"'".contains(byte))).then_some(all);
    }

    // `env` prints a passphrase without quotes. A command line has no line break after it, or names a program.
    let is_listed =
        name.start == 0 && joint == Joint::Tight && name::is_shouting(name.text) && class == Class::Password;
    if !is_listed || line.is_last {
        is_listed.then(|| line.mark(all, false));
        return None;
    }
    let mut others = rest.split(|byte| *byte == b' ').skip(1);
    let is_word =
        |word: &[u8]| !word.is_empty() && run_end(word, 0, "!?,") == word.len() && !is_in(PROGRAMS, word);
    (others.all(is_word) && value::is_secret(&line.text[bare.clone()], class, Setting::Variable))
        .then_some(all)
}

/// The name is itself a value, as in `{"name": "DB_PASSWORD", "value": "…"}`, and ends at `at`.
fn pair(line: &mut Line, name: &Name, at: usize, class: Class) -> usize {
    let before = line.before(name.start);
    // It may be the last part of a path, as in a store of parameters.
    let label = &before[..run_start(before, before.len(), "_-./", NAME_BYTES)];
    let signs = label.iter().rev().take_while(|byte| b" \\\"':=>".contains(byte)).count();
    let (label, signs) = label.split_at(label.len() - signs);
    let field = &label[run_start(label, label.len(), "", 16)..];
    let is_label =
        is_in("name key parameterkey optionname", field) && signs.iter().any(|sign| b":=>".contains(sign));
    if !is_label && (field != b"variable" || !name.is_quoted) {
        return at;
    }
    if name.is_quoted && line.text.get(at) == Some(&b'>') {
        return line.judge_bare(at + 1, b"<", class, Setting::Doubtful);
    }
    line.context.awaited = Some(Awaited::Field(class, 3));
    super::block::field(line, at, class)
}
