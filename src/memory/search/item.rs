//! How a record is shown: as data, with its source and age.

use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

use super::query::Query;
use crate::caller::Caller;
use crate::memory::model::{Moment, Version};
use crate::memory::{Entry, Memory};
use crate::project::fingerprint;
use crate::store::{Db, Id, Kind, ProjectId, terms};
use crate::{clock, excerpt};

pub(super) const ITEM_BYTES: usize = 700;

/// A record as a reader gets it.
#[derive(Clone, Serialize)]
pub struct Item {
    pub id: Id,
    label: String,
    pub at: i64,
    by: String,
    pub text: String,
    /// `text` is a part; the id gives the whole.
    pub cut: bool,
    files: Vec<String>,
    /// Those of its files that are no longer as they were when it was written.
    changed_files: Vec<String>,
    tags: Vec<String>,
    superseded_by: Option<Id>,
    /// Of a memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// Set if it is not the caller's.
    project: Option<String>,
    pub commit: Option<String>,
    pub recording: Option<Moment>,
    pub recording_gone: bool,
    pub evidence: Vec<Item>,
    /// Who shared it, if it came by a sync, and the evidence that came with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teammate: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    excerpts: Vec<String>,
}

/// How much of a record is shown, and which part.
#[derive(Clone, Copy)]
pub struct Focus<'a> {
    pub own: ProjectId,
    pub query: &'a str,
    pub bytes: usize,
    /// How many of the records that it rests on come with it.
    pub evidence: usize,
    /// A memory's files are compared with those of the worktree that it speaks of, and not with the caller's.
    pub in_own_worktree: bool,
}

impl Memory {
    /// The files that a memory is about, and whose contents are not what they were.
    fn changed_files(&self, db: &Db, entry: &Entry, focus: Focus) -> Result<Vec<String>> {
        let Entry::Memory(record) = entry else { return Ok(Vec::new()) };
        let worktree = match record.body.fingerprints.is_empty() {
            true => None,
            false if focus.in_own_worktree || record.project != focus.own => {
                self.worktree_of(db, record, focus.own)?
            }
            false => Some(self.caller.checkout()),
        };

        let has_changed = |(file, then): &(&String, &String)| {
            worktree.as_ref().is_some_and(|tree| fingerprint(&tree.root.join(file)) != **then)
        };
        Ok(record.body.fingerprints.iter().filter(has_changed).map(|(file, _)| file.clone()).collect())
    }

    pub fn item(&self, db: &Db, entry: &Entry, focus: Focus) -> Result<Item> {
        let place = entry.place();
        let full = entry.text();
        let (memo, run) = match entry {
            Entry::Memory(record) => (Some(&record.body), None),
            Entry::Trace(record) => (None, record.body.run.as_ref()),
            _ => (None, None),
        };
        let foreign = (place.project != focus.own).then(|| db.project(place.project)).transpose()?;

        let sources =
            entry.sources().iter().take(focus.evidence).filter_map(|id| Entry::load(db, *id).transpose());
        let inner = Focus { evidence: 0, bytes: focus.bytes.min(2000) / 2, ..focus };
        // A memory is never cut short for a packet unless it is very long.
        let text = relevant_part(
            &full,
            focus.query,
            if memo.is_some() { focus.bytes.saturating_mul(3) } else { focus.bytes },
        );

        let recording = run.and_then(|run| run.recording.clone());
        Ok(Item {
            id: entry.id(),
            label: entry.label(),
            at: place.at,
            by: author(db, entry)?,
            cut: text != full,
            text,
            files: entry.files(),
            changed_files: self.changed_files(db, entry, focus)?,
            tags: memo.map(|memo| memo.tags.clone()).unwrap_or_default(),
            superseded_by: memo.and_then(|memo| memo.superseded_by),
            version: memo.map(|memo| memo.version),
            project: foreign.map(|project| project.root.display().to_string()),
            commit: memo.map(|memo| &memo.commit).or(run.map(|run| &run.commit)).cloned().flatten(),
            recording_gone: recording
                .as_ref()
                .is_some_and(|moment| !self.caller.home.sessions().join(&moment.session).exists()),
            recording,
            evidence: sources.map(|source| self.item(db, &source?, inner)).collect::<Result<_>>()?,
            teammate: entry.teammate().map(Into::into),
            excerpts: memo.iter().flat_map(|memo| &memo.excerpts).take(focus.evidence).cloned().collect(),
        })
    }
}

/// The first line, and the lines that have most to do with the query, or else the last ones.
fn relevant_part(text: &str, query: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let wanted = Query::parse(query).terms;
    let relevance = |line: &str| {
        let mut found = vec![false; wanted.len()];
        terms::each(line, |term, _| {
            if let Some(index) = wanted.iter().position(|known| known == term) {
                found[index] = true;
            }
        });
        found.into_iter().filter(|found| *found).count()
    };

    // A long paragraph counts by its sentences.
    let pieces = text
        .split_inclusive('\n')
        .flat_map(|line| line.split_inclusive(move |c| c == '.' && line.len() > bytes / 2));
    let lines: Vec<&str> = pieces.collect();
    let mut order: Vec<usize> = (1..lines.len()).rev().filter(|at| !lines[*at].trim().is_empty()).collect();
    order.sort_by_cached_key(|at| {
        std::cmp::Reverse(if wanted.is_empty() { 0 } else { relevance(lines[*at]) })
    });

    let longest = if lines.len() == 1 { bytes } else { bytes / 2 };
    let sizes = [0].into_iter().chain(order).scan(0, |used, at| {
        *used += lines[at].len().min(longest) + 4;
        (*used <= bytes + 4).then_some(at)
    });
    let mut out = String::new();
    let mut next = 0;
    for at in sizes.collect::<std::collections::BTreeSet<_>>() {
        out.extend([if at > next { "… " } else { "" }, &excerpt::head(lines[at], longest)]);
        next = at + 1;
    }
    out.trim_end().to_owned() + if next < lines.len() { " …" } else { "" }
}

pub(super) fn author(db: &Db, entry: &Entry) -> Result<String> {
    Ok(match (entry, entry.place().conversation) {
        (Entry::Memory(memo), _) if memo.body.author.agent.is_empty() => memo.body.author.actor.clone(),
        (Entry::Memory(memo), _) => memo.body.author.agent.clone(),
        (Entry::Trace(trace), _) if trace.body.agent == Caller::WEB => Caller::WEB.into(),
        (_, Some(conversation)) => db.conversation(conversation)?.agent,
        (_, None) => String::new(),
    })
}

impl Item {
    /// Of a text that is not in the index.
    pub fn plain(id: Id, label: String, at: i64, by: &str, full: &str, query: &str) -> Self {
        let text = relevant_part(full, query, 2 * ITEM_BYTES);
        let (files, changed_files, tags, superseded_by, project, commit, recording, evidence) =
            Default::default();
        let (by, cut) = (by.into(), text != full);

        Self {
            version: None,
            id,
            label,
            at,
            by,
            text,
            cut,
            files,
            changed_files,
            tags,
            superseded_by,
            project,
            commit,
            recording,
            recording_gone: false,
            evidence,
            teammate: None,
            excerpts: Vec::new(),
        }
    }

    /// Its id, what it is, its age and who it is from.
    pub fn heading(&self) -> String {
        let mut heading =
            format!("[{}] {}, {}", self.id, excerpt::line(&self.label, 60), clock::age(self.at));
        let list = |files: &[String]| excerpt::line(&files.join(", "), 200);
        let details = [
            (!self.by.is_empty()).then(|| format!(", by {}", excerpt::line(&self.by, 40))),
            self.teammate.as_ref().map(|name| format!(", shared by {}", excerpt::line(name, 40))),
            self.project.as_ref().map(|project| format!(", in {project}")),
            self.superseded_by.map(|newer| format!("; replaced by {newer}")),
            (!self.files.is_empty() && self.id.kind == Kind::Memory)
                .then(|| format!("; files: {}", list(&self.files))),
            (!self.changed_files.is_empty())
                .then(|| format!("; file changed since: {}", list(&self.changed_files))),
            self.recording_gone.then(|| "; its recording is gone".into()),
        ];
        heading.extend(details.into_iter().flatten());
        heading
    }

    /// The heading, then the text indented under it, so that no text can pass for a heading.
    pub fn block(&self) -> String {
        let indented = |text: &str| -> String {
            let text = crate::ansi::strip(text).replace(crate::memory::DELIVERED[1], "");
            text.lines().flat_map(|line| ["\n  ", line]).collect()
        };
        let mut block = self.heading() + &indented(&self.text);
        for source in &self.evidence {
            let _ = write!(block, "\n  evidence {}", source.block().replace('\n', "\n  "));
        }
        for excerpt in &self.excerpts {
            let _ =
                write!(block, "\n  evidence from another machine{}", indented(excerpt).replace('\n', "\n  "));
        }
        block
    }
}
