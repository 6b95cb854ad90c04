//! Memory that a team shares, through one ref on a git remote.

mod entry;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod merge;
mod outgoing;
mod remote;
mod repository;

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
pub use entry::Content;
use entry::{Entry, Unread};
use merge::{Incoming, Merge};
pub use merge::{Moved, Outcome};
use outgoing::Sender;
use remote::Remote;
pub use repository::REF;
use repository::Repository;
use serde::Serialize;

use crate::faults::OrLog;
use crate::memory::model::Finding;
use crate::memory::{self, Memory};
use crate::project::Timeout;
use crate::redact::Redactor;
use crate::store::{Db, Id, Kind, Share};
use crate::{excerpt, limits};

/// How often a sync starts again because another has pushed first.
const ATTEMPTS: u64 = 30;

#[derive(Default, Serialize)]
pub struct Synced {
    pub remote: String,
    pub dry_run: bool,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The files that were not taken in, each with the reason.
    pub skipped: Vec<String>,
    /// Why nothing could be sent. What the remote had was taken in all the same.
    #[serde(skip)]
    pub refusal: Option<String>,
}

impl Synced {
    /// What came from the remote has passed nobody's rules but its sender's.
    fn masked(mut self, redactor: &Redactor) -> Self {
        let mut all: Vec<&mut String> =
            self.skipped.iter_mut().chain([&mut self.remote]).chain(&mut self.refusal).collect();
        for Moved { entry, .. } in &mut self.outcome.received {
            let (lines, texts) = entry.content.lines_and_texts();
            all.extend(lines.into_iter().chain(texts).chain([&mut entry.by]));
        }
        all.into_iter().for_each(|text| *text = redactor.text(text).into());
        self
    }
}

/// The next sync sends them. All of them are shared, or none.
pub fn share(memory: &Memory, references: &[String]) -> Result<Vec<Id>> {
    for_each(memory, references, |db, id| match memory::Entry::load(db, id)? {
        Some(memory::Entry::Memory(record)) => db.start_sharing(record.project, id),
        Some(memory::Entry::Observation(record)) if record.body.finding == Finding::Fix => {
            ensure!(
                record.body.marked_wrong.is_none(),
                "{id} is marked wrong; `termkeep feedback {id} helpful` takes that back"
            );
            db.start_sharing(record.project, id)
        }
        _ => bail!(
            "{id} is neither a memory nor a fix. A memory that cites it as evidence takes an excerpt of it along"
        ),
    })
}

/// They stay here, and the next sync takes them from the others.
pub fn unshare(memory: &Memory, references: &[String]) -> Result<Vec<Id>> {
    for_each(memory, references, |db, id| {
        let Some(share) = db.share_of(id)? else { return Ok(()) };
        ensure!(
            share.is_own || id.kind != Kind::Memory,
            "{id} was shared from another machine. `termkeep memory resolve` or `forget` ends it for the whole team"
        );
        db.save_share(&Share { record: None, is_unshared: true, is_due: true, ..share })
    })
}

fn for_each(memory: &Memory, references: &[String], work: impl Fn(&Db, Id) -> Result<()>) -> Result<Vec<Id>> {
    let project = memory.project()?;
    memory.store.write(|db| {
        let one = |reference: &String| {
            let id = db.resolve(project, reference, Kind::Memory)?;
            ensure!(db.exists(id)?, "{id} does not exist");
            work(db, id).map(|()| id)
        };
        references.iter().map(one).collect()
    })
}

/// The records of the caller's project that are shared.
pub fn shared(memory: &Memory) -> Result<HashSet<Id>> {
    let project = memory.project()?;
    Ok(memory.store.read(|db| db.shares(project))?.into_iter().filter_map(|share| share.record).collect())
}

/// Takes in what the remote has and sends what it lacks. A record stays due until the remote has taken it.
pub fn sync(memory: &Memory, dry_run: bool) -> Result<Synced> {
    let remote = Remote::of(&memory.caller)?;
    let (sender, redactor) =
        (Sender::new(&memory.caller, remote.user.clone())?, memory.caller.strict_redactor());
    let (project, repository) = (memory.project()?, Repository::open(&memory.caller.home, &remote)?);
    let mut head = repository.fetch(&remote.url).map_err(|error| {
        anyhow!(
            "{}",
            redactor.text(
                &remote.shown(&format!("nothing was synced: git cannot read {}:\n  {error:#}", remote.url))
            )
        )
    })?;

    let mut synced = Synced { remote: remote.shown(&remote.url), dry_run, ..Synced::default() };
    for attempt in 1..=ATTEMPTS {
        let (seen, is_due) =
            memory.store.read(|db| Ok((db.synced_head(project)?, !db.due_shares(project)?.is_empty())))?;
        let (incoming, skipped) = read_changes(&repository, seen.as_deref(), head.as_deref())?;
        synced.skipped.extend(skipped);
        let merge = |db: &Db, sent: &mut [Moved]| {
            let mut merge = Merge { db, project, sender: &sender, outcome: Outcome::default() };
            merge.take_in(&incoming)?;
            merge.note_sent(sent)?;
            merge.find_changes(&incoming.newer)?;
            Ok(merge.outcome)
        };

        // What is sent depends on the merge. With nothing of its own, a first sync need not merge twice.
        let may_send = is_due || seen.is_some() || !memory.store.read(|db| db.shares(project))?.is_empty();
        let mut plan = if dry_run || may_send {
            memory.store.rehearse(|db| merge(db, &mut []))?
        } else {
            Outcome::default()
        };
        if dry_run {
            plan.received
                .iter_mut()
                .for_each(|moved| moved.id = moved.id.filter(|_| moved.change != merge::Change::New));
            synced.outcome = plan;
            break;
        }

        let mut refusal = None;
        if !plan.sent.is_empty() {
            let files = plan
                .sent
                .iter()
                .map(|moved| Ok((path_of(&moved.key), serde_json::to_vec_pretty(&moved.entry)?)));
            match repository.push(head.as_deref(), &files.collect::<Result<Vec<_>>>()?) {
                Ok(commit) => head = Some(commit),
                Err(error) => (refusal, plan) = (Some(error), Outcome::default()),
            }
        }

        let merged = memory.store.write(|db| {
            // What only a newer termkeep can read is looked at again by every sync.
            if let Some(head) = head.as_ref().filter(|_| incoming.newer.is_empty()) {
                db.set_synced_head(project, head)?;
            }
            merge(db, &mut plan.sent)
        })?;
        // The next call tries again.
        memory.store.scrub_if_wanted().or_log("scrubbing the database");
        let outcome = &mut synced.outcome;
        outcome.received.extend(merged.received);
        outcome.conflicts.extend(merged.conflicts);
        (outcome.sent, outcome.replaced_in_private) = (plan.sent, plan.replaced_in_private);

        let Some(error) = refusal else { break };
        std::thread::sleep(Duration::from_millis(attempt * u64::from(std::process::id() % 20)));
        // Another sync may have pushed first, or the push URL may be ahead of the one that was read.
        match (attempt < ATTEMPTS && !error.is::<Timeout>()).then(|| repository.fetch(&remote.push_url)) {
            Some(Ok(there)) if there != head || error.to_string().contains(".lock") => head = there,
            _ => {
                synced.refusal = Some(remote.shown(&format!(
                    "nothing was sent: git cannot push {REF} to {}:\n  {error:#}\n\
                     If you may only read it, `termkeep memory unshare` what is yours.",
                    remote.push_url
                )));
                break;
            }
        }
    }
    synced.skipped.sort();
    synced.skipped.dedup();
    Ok(synced.masked(&redactor))
}

/// In 256 folders, so that a change rewrites little of the tree.
fn path_of(key: &str) -> String {
    format!("{}/{}.json", &key[..2], &key[2..])
}

fn key_of(path: &str) -> Option<String> {
    let key = path.strip_suffix(".json")?.replacen('/', "", 1);
    (key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit()) && path_of(&key) == path)
        .then_some(key)
}

/// With the reason for each file that is skipped.
fn read_changes(
    repository: &Repository,
    seen: Option<&str>,
    head: Option<&str>,
) -> Result<(Incoming, Vec<String>)> {
    let base = seen.filter(|seen| head.is_some_and(|head| repository.is_ancestor(seen, head)));
    let (mut incoming, mut skipped) =
        (Incoming { is_whole: base.is_none(), ..Incoming::default() }, Vec::new());
    let Some(head) = head.filter(|head| base != Some(head)) else { return Ok((incoming, skipped)) };

    let mut files = Vec::new();
    for difference in repository.differences(base, head)? {
        match (key_of(&difference.path), difference.blob) {
            (Some(key), Some(blob)) => files.push((key, blob)),
            (Some(key), None) => incoming.lost.push(key),
            (None, Some(_)) => skipped
                .push(format!("{:?}: it is not named like a record", excerpt::head(&difference.path, 80))),
            (None, None) => {}
        }
    }
    let blobs: Vec<&str> = files.iter().map(|(_, blob)| blob.as_str()).collect();
    let contents = repository.read(&blobs, limits::SHARED_FILE_BYTES)?;

    for ((key, _), bytes) in files.into_iter().zip(contents) {
        let too_long = || Err(Unread::Invalid(anyhow!("it is over the limit of 8 MiB for a shared file")));
        match bytes.map_or_else(too_long, |bytes| Entry::read(&bytes)) {
            Ok(entry) => incoming.entries.push((key, entry)),
            Err(Unread::Newer) => {
                skipped.push(format!("{}: a newer termkeep wrote it; upgrade this one", path_of(&key)));
                incoming.newer.insert(key);
            }
            Err(Unread::Invalid(reason)) => {
                skipped.push(format!("{}: {}", path_of(&key), excerpt::line(&reason.to_string(), 160)));
                incoming.lost.push(key);
            }
        }
    }
    // So that ids go in the order of writing.
    incoming.entries.sort_by_key(|(_, entry)| entry.at);
    Ok((incoming, skipped))
}
