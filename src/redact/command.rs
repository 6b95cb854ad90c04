//! Passwords that programs take after a short flag.

use std::ops::Range;

use super::line::Line;
use super::name::Class;
use super::value::{self, Setting};
use super::words::is_in;

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    /// `-pPASSWORD`
    Attached,
    Password,
    /// A user, this sign, and a password.
    User(u8),
    Cookies,
    /// The password is the last argument.
    Last,
}

/// Words of the command, the flags that they give this meaning, and what follows those.
const FLAGS: [(&str, &str, Takes); 15] = [
    (
        "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb mariadb-dump sshpass 7z 7za 7zz rar unrar",
        "-p",
        Takes::Attached,
    ),
    (
        "login sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh create-keychain unlock-keychain",
        "-p",
        Takes::Password,
    ),
    ("redis-cli valkey-cli redis-benchmark", "-a", Takes::Password),
    ("sqlcmd bcp zip unzip mosquitto_pub mosquitto_sub ipmitool ssh-keygen", "-P", Takes::Password),
    ("ssh-keygen", "-N", Takes::Password),
    (
        "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd add-generic-password",
        "-w",
        Takes::Password,
    ),
    ("enc aes-256-cbc", "-k", Takes::Password),
    ("secret", "-b --body", Takes::Password),
    ("curl", "-u -U -su --user --proxy-user", Takes::User(b':')),
    ("curl", "-b", Takes::Cookies),
    ("htpasswd", "-b", Takes::Last),
    ("http https xh", "-a", Takes::User(b':')),
    ("etcdctl", "--user", Takes::User(b':')),
    ("lftp", "-u", Takes::User(b',')),
    ("smbclient rpcclient", "-U --user", Takes::User(b'%')),
];

/// The trigger is a space and the start of a flag.
pub fn flag(line: &mut Line, trigger: Range<usize>) -> usize {
    let (text, start) = (line.text, trigger.start + 1);
    let command = line.before(trigger.start).rsplit(|byte| b"|;&".contains(byte)).next().unwrap_or_default();
    let words = || {
        command
            .split(|byte| b" \t/\"'(".contains(byte))
            .filter(|word| word.first().is_some_and(u8::is_ascii_alphanumeric))
    };
    let is_flag = |flag: &&str| text[start..].starts_with(flag.as_bytes());
    // A long curl goes on over lines of its own.
    let goes_on = command.trim_ascii().is_empty() && text[start..].starts_with(b"-u ");

    for (programs, flags, takes) in FLAGS {
        let Some(end) = flags.split(' ').find(is_flag).map(|flag| start + flag.len()) else { continue };
        if !(words().any(|word| is_in(programs, word)) || goes_on)
            || words().any(|word| is_in("find ssh scp mkdir", word))
        {
            continue;
        }

        let is_apart = matches!(text.get(end), Some(b' ' | b'='));
        let value = end + usize::from(is_apart);
        return match takes {
            Takes::Attached if !is_apart => line.judge_argument(end, Class::Password),
            Takes::Password if is_apart && !is_port(&text[value..]) => {
                line.judge_argument(value, Class::Password)
            }
            Takes::User(sign) => {
                user(line, value, sign, if goes_on { Setting::Doubtful } else { Setting::Data })
            }
            Takes::Cookies => super::header::cookies(line, value),
            Takes::Last => {
                let rest = text[end..text.len().min(end + 200)]
                    .split(|byte| b"|;&>".contains(byte))
                    .next()
                    .unwrap_or_default();
                let last = rest.trim_ascii_end().iter().rposition(|byte| *byte == b' ');
                last.map_or(end, |gap| line.judge_argument(end + gap + 1, Class::Password))
            }
            _ => continue,
        };
    }
    trigger.end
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
