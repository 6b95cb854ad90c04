//! Passwords that programs take after a short flag.
//!
//! Commands are found by their separators and not by the shell parser, because masking reads any output as it
//! arrives, and that is seldom a whole shell line.

use std::ops::Range;

use super::line::Line;
use super::name::Class;
use super::value::{self, Setting};
use super::words::is_in;
use crate::shell_line::Password;
use crate::shell_line::fragment::{self, Programs};

/// Whether the flag that `text` starts with may be one that a password follows, alone or run together with others.
/// Compilers' logs are full of flags, and this spares most of them the search for their program.
pub fn may_take_password(text: &[u8]) -> bool {
    let is_flag =
        |letter: &u8| matches!(letter, b'p' | b'P' | b'a' | b'u' | b'U' | b'w' | b'N' | b'k' | b'b');
    let letters = &text[1..=text[1..].iter().take(9).take_while(|byte| byte.is_ascii_alphanumeric()).count()];
    let Some((first, last)) = letters.first().zip(letters.last()) else {
        return [&b"--user"[..], b"--body", b"--proxy-u"].iter().any(|flag| text.starts_with(flag));
    };
    let has_colon = || text.iter().take(64).take_while(|byte| **byte > b' ').any(|byte| *byte == b':');
    let holds = |letter: u8| letters.iter().take(6).any(|other| *other == letter);
    is_flag(first)
        || (text.get(letters.len() + 1) == Some(&b' ') && (is_flag(last) || holds(b'b')))
        || (holds(b'u') && has_colon())
        || (holds(b'p') && b"vstABCE".contains(first))
}

/// Reads all the flags of a line.
pub fn flags(line: &mut Line, _: Range<usize>) -> usize {
    let text = line.text;
    // A long curl goes on over lines of its own.
    let first = text.len() - text.trim_ascii_start().len();
    if let Some(end) = Programs::named("curl").flag_end(text, first, &["-u"])
        && text.get(end) == Some(&b' ')
    {
        user(line, end + 1, b':', Setting::Doubtful);
    }
    let mut done = 0;
    fragment::each_flag(text, |start, programs| {
        if start >= done {
            done = flag(line, start, programs);
        }
    });
    text.len()
}

fn flag(line: &mut Line, start: usize, programs: &Programs) -> usize {
    let text = line.text;
    for (flags, password) in programs.password_flags() {
        let Some(end) = programs.flag_end(text, start, flags) else { continue };
        let is_apart = matches!(text.get(end), Some(b' ' | b'='));
        let value = end + usize::from(is_apart);
        return match password {
            Password::Attached if !is_apart => line.judge_argument(end, Class::Password),
            Password::Apart if is_apart && !is_port(&text[value..]) => {
                line.judge_argument(value, Class::Password)
            }
            Password::AfterUser(sign) => user(line, value, sign, Setting::Data),
            Password::InCookies => super::header::cookies(line, value),
            Password::Last => {
                let rest = fragment::first_command(&text[end..text.len().min(end + 200)]);
                let last = rest.trim_ascii_end().iter().rposition(|byte| *byte == b' ');
                last.map_or(end, |gap| line.judge_argument(end + gap + 1, Class::Password))
            }
            _ => continue,
        };
    }
    start
}

/// Also `80:8080`.
fn is_port(text: &[u8]) -> bool {
    let word = text.split(|byte| *byte == b' ').next().unwrap_or_default();
    word.len() < 24
        && word
            .split(|byte| b":.".contains(byte))
            .all(|part| part.len() <= 5 && part.iter().all(u8::is_ascii_digit))
}

fn user(line: &mut Line, start: usize, sign: u8, setting: Setting) -> usize {
    let both = value::quoted(line.text, start)
        .map_or_else(|| value::bare(line.text, start, b""), |quoted| quoted.inner);
    let password = memchr::memchr(sign, &line.text[both.clone()]).map_or(both.end, |at| both.start + at + 1);
    line.judge(both.start..(password - 1).max(both.start), Class::Hint, Setting::Data);
    match value::quoted(line.text, password).filter(|_| both.start == start) {
        Some(quoted) if password < both.end => line.judge(quoted.inner, Class::Password, setting),
        _ if both.start == start => line.judge_bare(password, b"", Class::Password, setting),
        _ => line.judge(password..both.end, Class::Password, setting),
    }
}

/// `echo PASSWORD | program`, for one that says that it reads a password there.
pub fn piped(line: &mut Line, trigger: Range<usize>) -> usize {
    let start = trigger.end + if line.text[trigger.end..].starts_with(b"-n ") { 3 } else { 0 };
    let rest = &line.text[start..line.text.len().min(start + 200)];
    let Some(pipe) = memchr::memchr(b'|', rest) else { return start };
    let reads = |words: &&str| memchr::memmem::find(&rest[pipe..], words.as_bytes()).is_some();
    let is_one_word = rest[..pipe].trim_ascii().split(|byte| *byte == b' ').count() == 1;
    match is_one_word && ["--password-stdin", "--with-token", "sudo -S"].iter().any(reads) {
        true => line.judge_argument(start, Class::Password),
        false => start,
    }
}

/// openssl's `-passin pass:PASSWORD`.
pub fn openssl(line: &mut Line, trigger: Range<usize>) -> usize {
    let flag = line
        .before(trigger.start + 1)
        .trim_ascii_end()
        .rsplit(|byte| *byte == b' ')
        .next()
        .unwrap_or_default();
    match is_in("-pass -passin -passout -password", flag) {
        true => line.judge_argument(trigger.end, Class::Password),
        false => trigger.end,
    }
}

/// SQL's `IDENTIFIED BY 'password'`, also with a plugin between the words.
pub fn identified(line: &mut Line, trigger: Range<usize>) -> usize {
    let rest = line.text[trigger.start..line.text.len().min(trigger.end + 48)].to_ascii_lowercase();
    let value =
        memchr::memmem::find(&rest, b" by ").and_then(|by| value::quoted(line.text, trigger.start + by + 4));
    let is_statement = line
        .before(trigger.start)
        .split(|byte| b" \"'`".contains(byte))
        .any(|word| is_in("user grant", word));
    match value.filter(|_| is_statement || line.text[trigger.start] == b'I') {
        Some(quoted) => line.judge(quoted.inner, Class::Password, Setting::Data),
        None => trigger.end,
    }
}
