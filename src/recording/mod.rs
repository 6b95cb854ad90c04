//! A session's folder: the asciicast stream, and the log, commands and screen that derive from it.

pub mod cast;
mod cause;
mod conclusion;
mod first_cast;
mod frame_index;
mod frames;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod in_place;
mod invisible;
mod latest;
mod log;
mod log_writer;
mod meta;
mod moments;
mod observed;
mod recorder;
mod replay;
pub mod script;
mod segments;
mod skim;
mod source;
mod verdicts;
pub mod view;

use std::fs;
use std::io::{BufReader, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use conclusion::{Conclusion, ConclusionKind};
pub use frame_index::FrameIndex;
pub use frames::{Cutter, Frame, Pace};
pub use in_place::Eraser;
pub use log::{Excerpt, Log};
pub use log_writer::LogWriter;
pub use meta::{Backend, Command, End, Exit, Fresh, Meta, SessionId, ShellKind};
pub use moments::Moments;
pub use observed::{Observed, OutputId};
pub use recorder::Recorder;
pub use replay::{Events, Replay};
pub use source::{Masked, Source};
pub use view::Tail;

use crate::redact::Redactor;
use crate::terminal::Screen;
use crate::text_file::LineEnd;
use crate::{files, text_file};

/// A synchronized update that takes longer is shown as it is.
pub const SYNC_LIMIT_MS: u64 = 1000;
/// Where a host says what went wrong with it, if anything did.
pub const FAULT_LOG: &str = "host.log";
const META: &str = "meta.json";
const COMMANDS: &str = "commands.jsonl";
const SCREEN: &str = "screen.json";

#[derive(Clone, Debug)]
pub struct Recording {
    pub dir: PathBuf,
    pub meta: Meta,
}

impl Recording {
    pub fn open(dir: &Path) -> Result<Self> {
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(dir.join(META))?)?);
        Ok(Self {
            dir: dir.into(),
            meta: read().with_context(|| format!("cannot read the session in {}", dir.display()))?,
        })
    }

    fn save_meta(&self) -> Result<()> {
        files::replace(&self.dir.join(META), files::PRIVATE, &serde_json::to_vec(&self.meta)?)
    }

    /// Saves the meta on a full disk, where the file's last block usually has room for it. If not, the old one stays.
    fn overwrite_meta(&self) -> Result<()> {
        let path = self.dir.join(META);
        let (old, file) = (fs::read(&path)?, fs::File::options().write(true).open(&path)?);
        let put = |json: &[u8]| file.write_all_at(json, 0).and_then(|()| file.set_len(json.len() as u64));
        Ok(put(&serde_json::to_vec(&self.meta)?).or_else(|_| put(&old))?)
    }

    /// Frees most of a finished recording. Its commands and their lines can still be read.
    pub fn drop_cast(&self) {
        segments::CAST.remove(&self.dir);
        let _ = fs::remove_file(self.screen_path());
    }

    /// Frees the log, after which the commands have no output.
    pub fn drop_log(&self) {
        segments::LOG.remove(&self.dir);
    }

    pub fn first_cast(&self) -> PathBuf {
        segments::CAST.path(&self.dir, 0)
    }

    fn commands_path(&self) -> PathBuf {
        self.dir.join(COMMANDS)
    }

    pub fn fault_log(&self) -> Option<PathBuf> {
        Some(self.dir.join(FAULT_LOG)).filter(|path| path.exists())
    }

    fn screen_path(&self) -> PathBuf {
        self.dir.join(SCREEN)
    }

    /// The events of the last two files: at least 1 MiB of output, if there was that much.
    pub fn recent_events(&self) -> Result<Events> {
        Events::from_segment(&self.dir, segments::CAST.list(&self.dir).into_iter().nth_back(1).unwrap_or(0))
    }

    /// The commands that have finished.
    pub fn commands(&self) -> Vec<Command> {
        self.commands_after(0).map(|(_, command)| command).collect()
    }

    /// The commands stored from byte `offset` on, each with the place of its line.
    pub fn commands_after(&self, mut offset: u64) -> impl Iterator<Item = (Range<u64>, Command)> + use<> {
        let file = fs::File::open(self.commands_path()).map(BufReader::new);
        let mut file = file.and_then(|mut file| file.seek(SeekFrom::Start(offset)).map(|_| file)).ok();
        let mut line = Vec::new();
        std::iter::from_fn(move || {
            while let Ok(Some(LineEnd::Newline)) = text_file::read_line(file.as_mut()?, &mut line) {
                let start = offset;
                offset += line.len() as u64;
                if let Ok(command) = serde_json::from_slice(&line) {
                    return Some((start..offset, command));
                }
            }
            None
        })
    }

    /// The last screen and the end of the log, once no host is left to ask.
    pub fn last_view(&self, redactor: &Redactor) -> Result<(Screen, Tail)> {
        let saved = || serde_json::from_slice(&fs::read(self.screen_path()).ok()?).ok();
        let final_tail = self.meta.end.as_ref().map(|end| Tail { first: end.lines + 1, lines: Vec::new() });
        if let Some(view) = saved().zip(final_tail.clone()) {
            return Ok(view);
        }
        // On a full disk, `gc` drops the cast before the commands are stored.
        let (before, replay) = if self.first_cast().exists() {
            let events = Events::of_session(&self.dir, u64::MAX)?;
            (
                events.lines_before,
                Replay::new(events.header().size, redactor.clone()).until(events, u64::MAX)?,
            )
        } else {
            (0, Replay::new(self.meta.size, redactor.clone()))
        };
        if let Some(tail) = final_tail {
            return Ok((replay.screen(), tail));
        }
        let last = segments::LOG.list(&self.dir).pop().unwrap_or(1);
        let text = fs::read(segments::LOG.path(&self.dir, last)).unwrap_or_default();
        // A host can die between its write to the cast and its write to the log.
        let stored = last + memchr::memchr_iter(b'\n', &text).count() as u64;
        let tail = replay.tail();
        Ok((replay.screen(), Tail { first: stored.max(before.saturating_add(tail.first)), ..tail }))
    }
}
