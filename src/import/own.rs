//! Imports the transcripts of one project, out of all that the agents have on this machine.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use clap::ValueEnum;
use walkdir::WalkDir;

use super::Tally;
use super::storing::Storing;
use crate::agents::{Agent, Parsed, ReadDatabase, Transcript};
use crate::faults::OrLog;
use crate::memory::Memory;
use crate::project::Project;
use crate::text_file;

/// A briefing tells of nothing that is this much older than the latest conversation.
const RECENT: Duration = Duration::from_secs(3 * 86_400);
/// Recent transcripts are taken until they come to this size.
const RECENT_BYTES: u64 = 32 << 20;
/// A transcript has its first event within this many lines.
const HEAD_LINES: usize = 200;

/// This says how far back a project's conversations are imported.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Only the latest ones of this working tree are.
    Recent,
    /// Those of all its working trees are, however old.
    All,
}

/// Imports the conversations that any agent has had in the caller's project. What cannot be read is passed over.
pub fn own_transcripts(memory: &Memory, reach: Reach) -> Result<()> {
    let mut own = Own { checkout: &memory.caller.project, reach, folders: HashMap::new() };
    let mut chosen = Vec::new();
    for &agent in Agent::value_variants() {
        let roots = agent.transcripts().unwrap_or_default();
        match agent.database() {
            Some(read) => {
                for path in roots.iter().filter(|path| path.is_file()) {
                    own.import_rows(memory, read, path).or_log("importing an agent's database");
                }
            }
            None => chosen.extend(own.choose(agent, &roots).into_iter().map(|(at, path)| (at, agent, path))),
        }
    }
    chosen.sort_by_key(|(at, ..)| *at);
    for (_, agent, path) in chosen {
        super::transcripts(memory, agent, Some(path), &|_, _| {}).or_log("importing a transcript");
    }
    Ok(())
}

/// This knows which folders count, and looks at each one once.
struct Own<'a> {
    checkout: &'a Project,
    reach: Reach,
    folders: HashMap<PathBuf, bool>,
}

impl Own<'_> {
    fn has(&mut self, folder: &Path) -> bool {
        let (checkout, reach) = (self.checkout, self.reach);
        folder.is_absolute()
            && *self.folders.entry(folder.into()).or_insert_with(|| match reach {
                Reach::Recent => Project::of(folder).root == checkout.root,
                Reach::All => Project::of(folder).main_root() == checkout.main_root(),
            })
    }

    /// Gives the files that count, each with the time of its last change.
    fn choose(&mut self, agent: Agent, roots: &[PathBuf]) -> Vec<(SystemTime, PathBuf)> {
        let entries = roots.iter().flat_map(|root| WalkDir::new(root).follow_links(true)).flatten();
        let mut found: Vec<(SystemTime, u64, PathBuf)> = entries
            .filter(|entry| {
                entry.file_type().is_file() && entry.path().extension().is_some_and(|end| end == "jsonl")
            })
            .filter_map(|entry| {
                let meta = entry.metadata().ok()?;
                Some((meta.modified().ok()?, meta.len(), entry.into_path()))
            })
            .collect();
        found.sort_by_key(|(at, ..)| Reverse(*at));

        let (mut chosen, mut bytes) = (Vec::<(SystemTime, PathBuf)>::new(), 0);
        for (at, size, path) in found {
            let age =
                chosen.first().and_then(|(latest, _)| latest.duration_since(at).ok()).unwrap_or_default();
            if self.reach == Reach::Recent && (bytes > RECENT_BYTES || age > RECENT) {
                break;
            }
            if folder_of(agent, &path).is_some_and(|folder| self.has(&folder)) {
                bytes += size;
                chosen.push((at, path));
            }
        }
        chosen
    }

    /// A database holds all projects, so each choice of folders has its own note of how far it has been read.
    fn import_rows(&mut self, memory: &Memory, read: ReadDatabase, path: &Path) -> Result<()> {
        let choice = if self.reach == Reach::All { "project" } else { "worktree" };
        let source =
            format!("transcript {} for the {choice} {}", path.display(), self.checkout.root.display());
        let position = memory.store.read(|db| db.cursor(&source))?;
        let (mut storing, mut tally) = (Storing::default(), Tally::default());
        let reached = read(path, position, Path::new(""), &mut |row| {
            let Ok(Parsed::Events(captures)) = row else { return Ok(()) };
            let mut own = captures.into_iter().filter(|capture| self.has(&capture.cwd));
            own.try_for_each(|capture| storing.add(memory, &mut tally, capture))
        })?;
        storing.note_read(source, reached);
        storing.flush(memory, &mut tally)
    }
}

/// Reads the start of a transcript for the folder of its first event.
fn folder_of(agent: Agent, path: &Path) -> Option<PathBuf> {
    let mut transcript = Transcript::new(agent, path, Path::new("")).ok()?;
    let (mut file, mut line) = (text_file::open(path).ok()?, Vec::new());
    for _ in 0..HEAD_LINES {
        if text_file::read_line(&mut file, &mut line).ok()?.is_none() {
            break;
        }
        if let Ok(Parsed::Events(captures)) = transcript.read(line.trim_ascii())
            && let Some(first) = captures.into_iter().next()
        {
            return Some(first.cwd);
        }
    }
    transcript.finish().map(|last| last.cwd)
}
