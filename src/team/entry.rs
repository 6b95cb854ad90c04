//! One file of the shared ref. It is a stored format: add fields with defaults, and rename none.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::memory::MAX_ITEMS;
use crate::memory::model::Status;
use crate::{ansi, clock, digest, excerpt, limits};

const FORMAT: u32 = 1;
pub const EXCERPTS: usize = 3;
pub const EXCERPT_BYTES: usize = 600;
const LINE_BYTES: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    termkeep: u32,
    /// From 1, and one more with each change. A lower one than was seen has been rolled back.
    pub revision: u32,
    /// Who wrote its text, by their own word.
    pub by: String,
    pub at: i64,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "lowercase")]
pub enum Content {
    Memory(SharedMemo),
    Fix(SharedFix),
    /// Every copy is to be deleted.
    Forgotten,
    /// Every copy but its owner's.
    Unshared,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SharedMemo {
    pub title: Option<String>,
    pub text: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub status: Status,
    pub tags: Vec<String>,
    pub files: Vec<String>,
    /// A hash of each of those, in their order, or nothing where there is none that holds on another machine.
    pub fingerprints: Vec<String>,
    pub agent: String,
    pub commit: Option<String>,
    pub evidence: Vec<String>,
    /// Keys of other entries.
    pub replaces: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SharedFix {
    pub title: String,
    pub description: String,
    pub commands: Vec<String>,
    pub files: Vec<String>,
    pub diff: Vec<String>,
    /// The hashes that its errors are known by.
    pub errors: Vec<String>,
    pub came_up: bool,
}

/// The parts of a memory that change apart from each other, as indexes into its marks. A fix is one part.
#[derive(Clone, Copy)]
pub enum Part {
    Text,
    Kind,
    Status,
    Tags,
    Files,
    Evidence,
}

/// Why a file was not taken in.
pub enum Unread {
    Newer,
    Invalid(anyhow::Error),
}

pub fn is_hex(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Entry {
    pub fn new(revision: u32, by: String, at: i64, content: Content) -> Self {
        Self { termkeep: FORMAT, revision, by, at, content }
    }

    /// Within the limits, with no escape sequence, and on one line where a result shows it on one.
    pub fn read(bytes: &[u8]) -> Result<Self, Unread> {
        #[derive(Deserialize)]
        struct Format {
            termkeep: u32,
        }
        if serde_json::from_slice(bytes).is_ok_and(|Format { termkeep }| termkeep > FORMAT) {
            return Err(Unread::Newer);
        }

        let read = || {
            let mut entry: Self = serde_json::from_slice(bytes)?;
            entry.at = clock::epoch_ms(entry.at).clamp(0, clock::now_ms());
            let (lines, texts) = entry.content.lines_and_texts();
            ensure!(lines.len() <= 3 * MAX_ITEMS, "it has too many tags, files or lines");
            for line in lines.into_iter().chain([&mut entry.by]) {
                *line = excerpt::head(&ansi::strip(line).replace(char::is_control, " "), LINE_BYTES).into();
            }
            texts.into_iter().for_each(|text| *text = ansi::strip(text));
            entry.by =
                Some(excerpt::line(&entry.by, 40)).filter(|by| !by.is_empty()).unwrap_or("a teammate".into());
            entry.content.check().map(|()| entry)
        };
        read().map_err(Unread::Invalid)
    }
}

impl Content {
    /// All that comes from outside: what stands on one line, and the rest.
    pub fn lines_and_texts(&mut self) -> (Vec<&mut String>, Vec<&mut String>) {
        match self {
            Self::Memory(SharedMemo { title, text, kind, tags, files, agent, evidence, .. }) => (
                [kind, agent].into_iter().chain(tags).chain(files).collect(),
                [text].into_iter().chain(title).chain(evidence).collect(),
            ),
            Self::Fix(SharedFix { title, description, commands, files, diff, .. }) => {
                ([title].into_iter().chain(commands).chain(files).chain(diff).collect(), vec![description])
            }
            Self::Forgotten | Self::Unshared => Default::default(),
        }
    }

    fn check(&mut self) -> Result<()> {
        let too_long = self.lines_and_texts().1.iter().any(|text| text.len() > limits::MEMORY_BYTES);
        ensure!(!too_long, "it is over the limit of 1 MiB for one memory");
        match self {
            Self::Memory(memo) => {
                ensure!(
                    !memo.title.iter().chain([&memo.text]).all(|text| text.trim().is_empty()),
                    "it has no text"
                );
                if memo.kind.trim().is_empty() {
                    memo.kind = "note".into();
                }

                memo.commit.take_if(|commit| !is_hex(commit));
                memo.fingerprints.iter_mut().filter(|hash| !is_hex(hash)).for_each(String::clear);
                memo.replaces.truncate(MAX_ITEMS);
                memo.evidence = memo
                    .evidence
                    .iter()
                    .take(EXCERPTS)
                    .map(|text| excerpt::head(text, 2 * EXCERPT_BYTES).into())
                    .collect();
            }
            Self::Fix(fix) => {
                ensure!(!fix.title.trim().is_empty(), "it has no title");
                ensure!(
                    fix.errors.len() <= MAX_ITEMS && fix.errors.iter().all(|error| is_hex(error)),
                    "its errors are not hashes"
                );
            }
            Self::Forgotten | Self::Unshared => {}
        }
        Ok(())
    }

    pub fn is_ended(&self) -> bool {
        matches!(self, Self::Forgotten | Self::Unshared)
    }

    /// A hash of each [`Part`].
    pub fn marks(&self) -> Vec<String> {
        fn mark(part: &impl Serialize) -> String {
            digest::of([serde_json::to_vec(part).unwrap_or_default()])[..12].into()
        }
        match self {
            Self::Memory(SharedMemo { title, text, kind, status, tags, files, evidence, .. }) => {
                vec![mark(&(title, text)), mark(kind), mark(status), mark(tags), mark(files), mark(evidence)]
            }
            other => vec![mark(other)],
        }
    }
}
