//! The names of armed calls and of shells' results. They hold what matches one with the other, and none of the line's text.
//!
//! A shell finds its armed call by a rolling hash of its line, because no client tells the shell the id of
//! its call, and because the line itself may hold a secret.

use std::fmt;
use std::path::{Path, PathBuf};

use super::ShellCall;
use crate::{clock, digest, files};

/// A call or a result that has not been collected by then is dropped. A call may wait that long for its permission.
const LIFE_MS: i64 = 24 * 3_600_000;
const HASH_BASE: u64 = 0x0100_0000_01b3;

/// A line's length and rolling hash, by which it is found inside a longer text.
#[derive(Clone, Copy, PartialEq)]
pub struct Fingerprint {
    pub len: usize,
    hash: u64,
}

/// Takes out what a client adds or changes when it hands a line to a shell.
pub fn squeezed(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || matches!(c, '\'' | '"' | '\\'), "").replace("</dev/null", "")
}

fn roll(hash: u64, byte: &u8) -> u64 {
    hash.wrapping_mul(HASH_BASE).wrapping_add(u64::from(*byte))
}

impl Fingerprint {
    fn of(text: &str) -> Self {
        let text = squeezed(text);
        Self { len: text.len(), hash: text.as_bytes().iter().fold(0, roll) }
    }

    pub fn is_in(self, squeezed: &str) -> bool {
        let Some((first, rest)) = squeezed.as_bytes().split_at_checked(self.len) else { return false };
        let weight = HASH_BASE.wrapping_pow(self.len as u32);
        let mut hash = first.iter().fold(0, roll);
        hash == self.hash
            || rest.iter().zip(squeezed.bytes()).any(|(new, old)| {
                hash = roll(hash, new).wrapping_sub(weight.wrapping_mul(u64::from(old)));
                hash == self.hash
            })
    }
}

/// Names a call, or one shell that runs a call.
#[derive(Clone)]
pub struct Tag {
    pub line: Fingerprint,
    session: String,
    folder: String,
    pub at: i64,
    pub id: String,
}

fn short(parts: &[&[u8]]) -> String {
    digest::of(parts)[..12].into()
}

impl Tag {
    pub fn of_call(call: &ShellCall, cwd: &Path) -> Self {
        Self { id: Self::call_id(call), ..Self::of_shell(Fingerprint::of(call.text), call.session, cwd) }
    }

    /// A call that has an id goes by that alone, since its end may be told without its line.
    pub fn call_id(call: &ShellCall) -> String {
        let text = if call.id.is_empty() { call.text } else { "" };
        short(&[call.session, call.id, text].map(str::as_bytes))
    }

    pub fn of_shell(line: Fingerprint, session: &str, cwd: &Path) -> Self {
        let folder = cwd.canonicalize().unwrap_or_else(|_| cwd.into());
        Self {
            line,
            session: short(&[session.as_bytes()]),
            folder: short(&[folder.as_os_str().as_encoded_bytes()]),
            at: clock::now_ms(),
            id: digest::random(12),
        }
    }

    /// Ranks the calls that have a shell's line. Not every shell knows its session, nor every hook the shell's folder.
    pub fn likeness(&self, other: &Self) -> (bool, bool) {
        (self.session == other.session, self.folder == other.folder)
    }

    pub fn has_expired(&self) -> bool {
        clock::now_ms().abs_diff(self.at) > LIFE_MS.unsigned_abs()
    }

    fn parse(name: &str) -> Option<Self> {
        let [len, hash, session, folder, at, id] = name.split('-').collect::<Vec<_>>()[..] else {
            return None;
        };
        let line = Fingerprint { len: len.parse().ok()?, hash: u64::from_str_radix(hash, 16).ok()? };
        Some(Self {
            line,
            session: session.into(),
            folder: folder.into(),
            at: at.parse().ok()?,
            id: id.into(),
        })
    }

    /// Lists the entries of a folder that are named by a tag.
    pub fn all_in(dir: PathBuf) -> impl Iterator<Item = (Self, PathBuf)> {
        files::entries(dir).filter_map(|path| Some((Self::parse(path.file_name()?.to_str()?)?, path)))
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { line: Fingerprint { len, hash }, session, folder, at, id } = self;
        write!(f, "{len}-{hash:x}-{session}-{folder}-{at}-{id}")
    }
}
