//! `script.jsonl`: what a session was given and what was seen in answer, if it was asked to keep that.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Recording;
use crate::redact::{Context, PLACEHOLDER, Redactor};
use crate::terminal::{Key, Mouse, Size};
use crate::text_file::{self, LineEnd};
use crate::texts::{Field, Texts, Visit};
use crate::{files, limits};

pub(super) const FILE: &str = "script.jsonl";
/// A line that is not submitted after this many entries or bytes is written for good all the same.
const LONGEST_LINE: (usize, usize) = (256, 16 << 10);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// The session is a shell that is set up for an agent.
    AgentShell,
    Env {
        name: String,
        value: String,
    },
    /// `busy_ms` is how long the program went on printing after the input before.
    Input {
        strokes: Vec<Stroke>,
        busy_ms: u64,
    },
    /// A wait matched. It `was_there` if the screen or the input had the same text already.
    Saw {
        pattern: String,
        is_regex: bool,
        was_there: bool,
        after_ms: u64,
    },
    /// An assertion held. The `line` is that of a tape.
    Checked {
        line: String,
        after_ms: u64,
    },
    /// A command or the program has ended by itself.
    Ended {
        status: i32,
        after_ms: u64,
        /// This is the command's number in its session.
        #[serde(default)]
        command: Option<u32>,
    },
    Resize(Size),
    /// The file has reached its limit.
    Full,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stroke {
    Text(String),
    Paste(String),
    Key(String),
    Mouse(Mouse),
    /// Text that was typed at a prompt for a secret, and is not kept.
    Hidden,
}

impl Stroke {
    pub fn key(key: Key) -> Self {
        key.character().map_or_else(|| Self::Key(key.to_string()), |c| Self::Text(c.into()))
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) | Self::Paste(text) = self { Some(text) } else { None }
    }

    fn ends_line(&self) -> bool {
        *self == Self::key(Key::ENTER) || matches!(self, Self::Text(text) if text.ends_with(['\r', '\n']))
    }
}

/// A secret may have come a key at a time, so the entries of a script are read together.
impl Texts for [Entry] {
    fn texts(&mut self, visit: Visit) {
        let mut line = Vec::new();
        for entry in self {
            match entry {
                Entry::Input { strokes, busy_ms: _ } => {
                    for stroke in strokes {
                        let ends_line = stroke.ends_line();
                        match stroke {
                            Stroke::Text(text) | Stroke::Paste(text) => line.push(text),
                            Stroke::Key(_) | Stroke::Mouse(_) | Stroke::Hidden => {}
                        }
                        if ends_line {
                            visit(Field::Typed(std::mem::take(&mut line)));
                        }
                    }
                }
                Entry::Env { name, value } => visit(Field::Joined(vec![name, value], "=")),
                Entry::Saw { pattern: text, is_regex: _, was_there: _, after_ms: _ }
                | Entry::Checked { line: text, after_ms: _ } => text.texts(visit),
                Entry::Ended { status: _, after_ms: _, command: _ } => {
                    visit(Field::Typed(std::mem::take(&mut line)))
                }
                Entry::AgentShell | Entry::Resize(_) | Entry::Full => {}
            }
        }
        visit(Field::Typed(line));
    }
}

impl Recording {
    pub fn has_script(&self) -> bool {
        self.dir.join(FILE).exists()
    }

    /// For a session whose host has left. The `line` is masked.
    pub fn append_check(&self, line: String) -> Result<()> {
        let entry = serde_json::to_string(&Entry::Checked { line, after_ms: 0 })? + "\n";
        Ok(files::append_private(&self.dir.join(FILE))?.write_all(entry.as_bytes())?)
    }

    pub fn script(&self) -> Result<Vec<Entry>> {
        let path = self.dir.join(FILE);
        ensure!(
            self.has_script(),
            "session {:?} kept no input, so it makes no tape. Start one with `script: true`, or with --script",
            self.meta.name
        );

        let mut entries = Vec::new();
        text_file::each_line(&mut text_file::open(&path)?, |number, line, end| {
            if end == LineEnd::Newline {
                entries.push(
                    serde_json::from_str(line)
                        .with_context(|| format!("{} line {number}", path.display()))?,
                );
            }
            Ok(())
        })?;
        Ok(entries)
    }
}

/// Writes the file. A secret may come a key at a time, so the line that is being typed is masked and
/// written anew with each addition, until it is submitted.
pub struct Writer {
    file: File,
    /// Where the open entries start in the file.
    offset: u64,
    /// Unmasked.
    open: Vec<Entry>,
    /// What stood before the cursor when their text began, which may say that it is a secret.
    prompt: String,
    context: Context,
    is_full: bool,
}

impl Writer {
    pub fn create(dir: &Path) -> io::Result<Self> {
        let path = dir.join(FILE);
        files::append_private(&path)?;
        let file = File::options().write(true).open(path)?;
        Ok(Self {
            file,
            offset: 0,
            open: Vec::new(),
            prompt: String::new(),
            context: Context::default(),
            is_full: false,
        })
    }

    /// Adds input. If it `continues` the last, as a person's typing does, the two become one entry.
    pub fn input(
        &mut self,
        strokes: Vec<Stroke>,
        busy_ms: u64,
        continues: bool,
        prompt: &str,
        redactor: &Redactor,
    ) -> io::Result<()> {
        if self.open.is_empty() {
            self.prompt = prompt.into();
        }
        let submits = strokes.last().is_some_and(Stroke::ends_line);
        if !continues || !matches!(self.open.last(), Some(Entry::Input { .. })) {
            self.open.push(Entry::Input { strokes: Vec::new(), busy_ms });
        }

        if let Some(Entry::Input { strokes: earlier, .. }) = self.open.last_mut() {
            for stroke in strokes {
                match (earlier.last_mut(), stroke) {
                    (Some(Stroke::Text(text)), Stroke::Text(more)) => text.push_str(&more),
                    (_, stroke) => earlier.push(stroke),
                }
            }
        }
        self.write(submits, redactor)
    }

    pub fn add(&mut self, entry: Entry, redactor: &Redactor) -> io::Result<()> {
        let closes = self.open.is_empty() || matches!(entry, Entry::Ended { .. });
        self.open.push(entry);
        self.write(closes, redactor)
    }

    fn write(&mut self, closes: bool, redactor: &Redactor) -> io::Result<()> {
        if self.is_full {
            self.open.clear();
            return Ok(());
        }
        let mut context = self.context;
        let mut entries = masked(self.open.clone(), &self.prompt, redactor, &mut context);
        if self.offset > limits::TAPE_BYTES as u64 {
            (entries, self.is_full) = (vec![Entry::Full], true);
        }

        let mut lines = Vec::new();
        for entry in &entries {
            serde_json::to_writer(&mut lines, entry)?;
            lines.push(b'\n');
        }
        self.file.write_all_at(&lines, self.offset)?;
        self.file.set_len(self.offset + lines.len() as u64)?;
        if closes || self.open.len() > LONGEST_LINE.0 || lines.len() > LONGEST_LINE.1 {
            self.offset += lines.len() as u64;
            self.open.clear();
            self.context = context;
        }
        Ok(())
    }
}

/// Gives the entries without their secrets. Their first line was typed after `prompt`.
fn masked(
    mut entries: Vec<Entry>,
    mut prompt: &str,
    redactor: &Redactor,
    context: &mut Context,
) -> Vec<Entry> {
    entries.as_mut_slice().texts(&mut |field| match field {
        Field::Typed(pieces) if !pieces.is_empty() => {
            mask_line(pieces, std::mem::take(&mut prompt), redactor, context)
        }
        field => redactor.mask_field(field),
    });
    // A tape takes the whole of such a value from its environment.
    for entry in &mut entries {
        if let Entry::Env { name, value } = entry
            && (name.contains(PLACEHOLDER) || value.contains(PLACEHOLDER))
        {
            *value = PLACEHOLDER.into();
        }
    }
    entries
}

/// Reads the pieces as one text. A secret's mask stands in the piece in which it began.
fn mask_line(pieces: Vec<&mut String>, prompt: &str, redactor: &Redactor, context: &mut Context) {
    let line = pieces.iter().fold(prompt.to_owned(), |line, piece| line + piece).replace('\r', "\n") + "\n";
    let secrets = redactor.find(&line, context);
    let mut start = prompt.len();
    for piece in pieces {
        let end = start + piece.len();
        let own = &secrets[secrets.partition_point(|secret| secret.range.end <= start)..];
        let (mut kept, mut at) = (String::new(), start);
        for range in own.iter().map(|secret| &secret.range).take_while(|range| range.start < end) {
            kept += &piece[at - start..range.start.max(at) - start];
            kept += if range.start.max(prompt.len()) >= start { PLACEHOLDER } else { "" };
            at = range.end.min(end);
        }
        *piece = kept + &piece[at - start..];
        start = end;
    }
}
