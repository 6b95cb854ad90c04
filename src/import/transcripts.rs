//! The transcripts that agents keep on disk, read from where the last import stopped.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Cursor};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::storing::Storing;
use super::{Progress, Tally};
use crate::agents::{Agent, Parsed, ReadDatabase, Transcript, gemini_chat};
use crate::files;
use crate::memory::{Capture, Memory};
use crate::text_file::{self, LineEnd};

/// How many levels below a folder transcripts are looked for.
const MAX_DEPTH: usize = 7;

/// From `path`, which is a file or a folder, or else from where the agent keeps them.
pub fn transcripts(
    memory: &Memory,
    agent: Agent,
    path: Option<PathBuf>,
    progress: Progress,
) -> Result<Tally> {
    let roots = path.map_or_else(|| agent.transcripts(), |path| Ok(vec![path]))?;
    ensure!(
        roots.iter().any(|root| root.exists()),
        "there are no {agent} transcripts at {}; give the path to them",
        roots[0].display()
    );
    let found = found_in(&roots);
    let total = found.iter().map(|(meta, _)| meta.len()).sum();

    let mut import = Import { memory, tally: Tally::default(), storing: Storing::default() };
    let mut done = 0;
    for (meta, path) in &found {
        import.file(agent, path, meta.len())?;
        done += meta.len();
        progress(done, total);
    }
    import.storing.flush(memory, &mut import.tally)?;
    Ok(import.tally)
}

/// How many files of conversations an agent has on this machine, and their size.
pub fn history(agent: Agent) -> (usize, u64) {
    let found = found_in(&agent.transcripts().unwrap_or_default());
    (found.len(), found.iter().map(|(meta, _)| meta.len()).sum())
}

/// Oldest first, which leaves the least to be put in order afterwards.
fn found_in(roots: &[PathBuf]) -> Vec<(fs::Metadata, PathBuf)> {
    let paths = roots.iter().flat_map(|root| if root.is_file() { vec![root.clone()] } else { find(root) });
    let mut found: Vec<_> = paths.filter_map(|path| Some((path.metadata().ok()?, path))).collect();
    found.sort_by_key(|(meta, _)| meta.modified().ok());
    found
}

fn find(dir: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(dir).max_depth(MAX_DEPTH).follow_links(true).into_iter().flatten();
    let is_wanted = |path: &PathBuf| {
        [".jsonl", ".jsonl.zst", "opencode.db"].iter().any(|end| path.to_string_lossy().ends_with(end))
            || gemini_chat::is_chat(path)
    };
    entries
        .filter(|entry| !entry.file_type().is_dir() && !files::is_finders(entry.path()))
        .map(|entry| entry.into_path())
        .filter(is_wanted)
        .collect()
}

struct Import<'a> {
    memory: &'a Memory,
    tally: Tally,
    storing: Storing,
}

impl Import<'_> {
    fn file(&mut self, agent: Agent, path: &Path, size: u64) -> Result<()> {
        let source = format!("transcript {}", fs::canonicalize(path)?.display());
        let position = self.memory.store.read(|db| db.cursor(&source))?;
        let reached = match agent.database() {
            Some(read) => self.database(agent, read, path, position),
            None => self.lines(agent, path, position, size),
        };
        match reached {
            Ok(reached) if reached == position => {}
            Ok(reached) => self.storing.note_read(source, reached),
            // If the trouble is termkeep's own database, no other file will fare better.
            Err(error) if self.storing.has_failed => return Err(error),
            Err(error) => self.tally.skip(path, None, format!("{error:#}")),
        }
        Ok(())
    }

    fn add(&mut self, captures: impl IntoIterator<Item = Capture>) -> Result<()> {
        captures.into_iter().try_for_each(|capture| self.storing.add(self.memory, &mut self.tally, capture))
    }

    fn take(&mut self, parsed: Parsed) -> Result<()> {
        self.tally.read += 1;
        match parsed {
            Parsed::Events(captures) if captures.is_empty() => self.tally.ignored += 1,
            Parsed::Events(captures) => self.add(captures)?,
            Parsed::Unknown(name) => {
                self.tally.unknown += 1;
                *self.tally.unknown_types.entry(crate::excerpt::line(&name, 60)).or_default() += 1;
            }
        }
        Ok(())
    }

    /// Lines before `position` are parsed again for their context, and not counted. Returns the next position.
    fn lines(&mut self, agent: Agent, path: &Path, position: u64, size: u64) -> Result<u64> {
        let lineage = format!("lineage {}", fs::canonicalize(path)?.display());
        let knows_lineage = self.memory.store.read(|db| db.cursor(&lineage))? > 0;
        if position == size && knows_lineage {
            return Ok(position);
        }
        let file = File::open(path)?;
        let packed = path.extension().is_some_and(|extension| extension == "zst");
        let is_chat = agent == Agent::Gemini && path.extension().is_some_and(|extension| extension == "json");
        let known = match packed || is_chat {
            true if position == size => u64::MAX,
            false if position <= size => position,
            _ => 0,
        };
        let mut reader: Box<dyn BufRead> = match packed {
            true => Box::new(BufReader::new(
                ruzstd::decoding::StreamingDecoder::new(file).ok().context("it is not a zstd file")?,
            )),
            false if is_chat => Box::new(Cursor::new(gemini_chat::lines(path)?)),
            false => Box::new(BufReader::new(file)),
        };

        let cwd = &self.memory.caller.cwd;
        let cwd = if is_chat { gemini_chat::folder(path, cwd)? } else { cwd.clone() };
        let mut transcript = Transcript::new(agent, path, &cwd)?;
        let mut line = Vec::new();
        let mut offset = 0;
        for number in 1.. {
            let Some(end) = text_file::read_line(&mut reader, &mut line)? else { break };
            let len = line.len() + if end == LineEnd::TooLong { reader.skip_until(b'\n')? } else { 0 };
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            match transcript.read(text) {
                Ok(Parsed::Events(captures)) if offset < known && !knows_lineage => {
                    for capture in captures {
                        self.storing.amend(self.memory, &mut self.tally, capture)?;
                    }
                }
                _ if offset < known || text.is_empty() => {}
                Ok(parsed) => self.take(parsed)?,
                Err(error) => {
                    self.tally.read += 1;
                    self.tally.skip(path, Some(number), error);
                    // The agent is still writing it, so the next import reads it again.
                    if end == LineEnd::Torn {
                        break;
                    }
                }
            }
            offset += len as u64;
        }
        let (last, retractions) = transcript.finish_with_retractions();
        match last {
            Some(last) if position == size => self.storing.amend(self.memory, &mut self.tally, last)?,
            last => self.add(last)?,
        }
        self.storing.retract(retractions);
        self.storing.note_read(lineage, 1);
        Ok(if packed || is_chat { size } else { offset })
    }

    /// Here the position is the time of the latest change that has been read.
    fn database(&mut self, agent: Agent, read: ReadDatabase, path: &Path, position: u64) -> Result<u64> {
        let reached = read(path, position, &self.memory.caller.cwd.clone(), &mut |row| match row {
            Ok(parsed) => self.take(parsed),
            Err(error) => {
                self.tally.read += 1;
                self.tally.skip(path, None, error);
                Ok(())
            }
        })?;
        self.storing.retract(agent.undone(path, position)?);
        Ok(reached)
    }
}
