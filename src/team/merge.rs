//! Takes the remote's changes into the database, and finds what the remote lacks.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

use super::entry::{Content, Entry, Part, SharedFix, SharedMemo};
use super::outgoing::Sender;
use crate::memory::model::{Author, Finding, Memo, Observation, Status, Version};
use crate::memory::{add_new, link};
use crate::redact::PLACEHOLDER;
use crate::store::{Agreed, Body, Db, Id, Kind, ProjectId, Record, Select, Share, Timing};
use crate::{clock, digest};

/// What has changed on the remote since the last sync.
#[derive(Default)]
pub struct Incoming {
    pub entries: Vec<(String, Entry)>,
    /// The keys whose files are gone or invalid, and those that only a newer termkeep can read.
    pub lost: Vec<String>,
    pub newer: HashSet<String>,
    /// These are all of its files, since its history is not the one that was seen before.
    pub is_whole: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Change {
    New,
    Changed,
    Forgotten,
    Unshared,
    /// A teammate has ended its sharing, and it stays here because it is this person's work.
    Kept,
}

#[derive(Serialize)]
pub struct Moved {
    pub change: Change,
    /// `None` if this machine has no such record.
    pub id: Option<Id>,
    #[serde(skip)]
    pub key: String,
    #[serde(flatten)]
    pub entry: Entry,
}

impl Moved {
    pub fn is_kept(&self) -> bool {
        self.change == Change::Kept
    }
}

#[derive(Default, Serialize)]
pub struct Outcome {
    pub received: Vec<Moved>,
    pub sent: Vec<Moved>,
    /// Memories whose text was changed on both sides, each with the new memory that keeps this side's.
    pub conflicts: Vec<(Id, Id)>,
    /// Shared memories that a private one has replaced, each with that one.
    pub replaced_in_private: Vec<(Id, Id)>,
}

pub struct Merge<'a> {
    pub db: &'a Db<'a>,
    pub project: ProjectId,
    pub sender: &'a Sender,
    pub outcome: Outcome,
}

impl Merge<'_> {
    pub fn take_in(&mut self, incoming: &Incoming) -> Result<()> {
        for (key, entry) in &incoming.entries {
            self.receive(key, entry)?;
        }
        for (key, entry) in &incoming.entries {
            let Content::Memory(memo) = &entry.content else { continue };
            for old in memo.replaces.iter().filter(|old| *old != key) {
                if let Some((new, old)) = self.memory_of(key)?.zip(self.memory_of(old)?) {
                    link(self.db, new, old)?;
                }
            }
        }

        let mut lost: Vec<Share> = incoming
            .lost
            .iter()
            .filter_map(|key| self.db.share_by_key(self.project, key).transpose())
            .collect::<Result<_>>()?;
        if incoming.is_whole {
            let there: HashSet<&String> =
                incoming.entries.iter().map(|(key, _)| key).chain(&incoming.newer).collect();
            lost = self
                .db
                .shares(self.project)?
                .into_iter()
                .filter(|share| !there.contains(&share.key))
                .collect();
        }
        lost.into_iter().try_for_each(|share| self.send_again(share))?;

        let received = self.outcome.received.iter();
        let ended = received.filter(|moved| matches!(moved.change, Change::Forgotten | Change::Unshared));
        let gone: Vec<Id> = ended.filter_map(|moved| moved.id).collect();
        if !gone.is_empty() {
            self.db.unquote_in_handoffs(self.project, &gone)?;
        }
        // A teammate may have purged a text, of which the database's files would keep old copies.
        let is_masked = |moved: &Moved| {
            moved.change == Change::Changed
                && serde_json::to_string(&moved.entry).is_ok_and(|text| text.contains(PLACEHOLDER))
        };
        if !gone.is_empty() || self.outcome.received.iter().any(is_masked) {
            self.db.want_scrub()?;
        }
        Ok(())
    }

    fn memory_of(&self, key: &str) -> Result<Option<Id>> {
        Ok(self
            .db
            .share_by_key(self.project, key)?
            .and_then(|share| share.record)
            .filter(|id| id.kind == Kind::Memory))
    }

    fn send_again(&self, mut share: Share) -> Result<()> {
        (share.is_due, share.agreed.own) = (true, Vec::new());
        self.db.save_share(&share)
    }

    fn marks(&self, share: &Share) -> Result<Vec<String>> {
        Ok(self.sender.entry(self.db, share)?.content.marks())
    }

    fn note_received(&mut self, change: Option<Change>, share: &Share, entry: &Entry) {
        let moved = |change| Moved { change, id: share.record, key: share.key.clone(), entry: entry.clone() };
        self.outcome.received.extend(change.map(moved));
    }

    fn receive(&mut self, key: &str, entry: &Entry) -> Result<()> {
        let Some(mut share) = self.db.share_by_key(self.project, key)? else { return self.add(key, entry) };
        let (mine, theirs) = (self.marks(&share)?, entry.content.marks());
        let is_changed_here = mine != share.agreed.own;
        let is_stale = entry.revision < share.agreed.revision;
        share.agreed.revision = share.agreed.revision.max(entry.revision);

        let change = match (share.record, &entry.content) {
            (Some(id), Content::Forgotten | Content::Unshared)
                if share.is_own || (id.kind == Kind::Memory && is_changed_here) =>
            {
                Some(Change::Kept)
            }
            (Some(id), Content::Unshared) => self.db.delete(id)?.then_some(Change::Unshared),
            (Some(id), Content::Forgotten) => self.db.delete(id)?.then_some(Change::Forgotten),
            (None, Content::Forgotten | Content::Unshared) => None,
            (None, _) => return self.send_again(share),
            _ if is_stale => return self.send_again(share),
            _ if theirs == mine || theirs == share.agreed.theirs => None,
            (Some(id), Content::Memory(memo)) if id.kind == Kind::Memory => {
                self.merge_note(&share, id, entry, memo, &mine).map(|()| Some(Change::Changed))?
            }
            (Some(id), Content::Fix(fix)) if id.kind == Kind::Observation && !is_changed_here => {
                let mut record: Record<Observation> = self.db.require(id)?;
                let Observation { traces, teammate, marked_wrong, .. } = record.body;
                record.body = Observation { traces, teammate, marked_wrong, ..observation(fix, &entry.by) };
                self.db.update(&mut record).map(|()| Some(Change::Changed))?
            }
            _ => return self.send_again(share),
        };

        self.note_received(change, &share, entry);

        if entry.content.is_ended() {
            (share.record, share.is_unshared) = (None, matches!(entry.content, Content::Unshared));
        }
        share.is_due = is_changed_here && share.record.is_some();
        share.agreed.own = if share.is_due { theirs.clone() } else { self.marks(&share)? };
        share.agreed.theirs = theirs;
        self.db.save_share(&share)
    }

    fn add(&mut self, key: &str, entry: &Entry) -> Result<()> {
        let place = self.db.place(self.project, entry.at, Timing::Dated)?;
        let global_id = || digest::within(key, [digest::uuid()]);
        if let Content::Memory(shared) = &entry.content
            && let Some(copy) = self.imported_copy(&memo(shared, entry), entry.at)?
        {
            let mut share = Share::new(self.project, key.into(), Some(copy), false);
            share.agreed.own = self.marks(&share)?;
            self.db.save_share(&share)?;
            return self.receive(key, entry);
        }

        let id = match &entry.content {
            Content::Memory(shared) => Some(self.db.insert(global_id(), place, memo(shared, entry))?.id),
            Content::Fix(fix) => {
                let fix = observation(fix, &entry.by).with_mark(self.db, self.project)?;
                Some(self.db.insert(global_id(), place, fix)?.id)
            }
            Content::Forgotten | Content::Unshared => None,
        };
        let is_unshared = matches!(entry.content, Content::Unshared);

        let mut share = Share { is_unshared, ..Share::new(self.project, key.into(), id, false) };
        share.agreed =
            Agreed { revision: entry.revision, own: self.marks(&share)?, theirs: entry.content.marks() };
        self.note_received(id.map(|_| Change::New), &share, entry);
        self.db.save_share(&share)
    }

    /// A memory that an export has brought here before the first sync.
    fn imported_copy(&self, memo: &Memo, at: i64) -> Result<Option<Id>> {
        let same = self.db.select::<Memo>(Select::Key(self.project, &memo.key().unwrap_or_default()), 20)?;
        for record in same.into_iter().filter(|record| record.at == at) {
            if self.db.share_of(record.id)?.is_none() {
                return Ok(Some(record.id));
            }
        }
        Ok(None)
    }

    /// Part by part. Where both sides have changed the text, this side's becomes a memory of its own.
    fn merge_note(
        &mut self,
        share: &Share,
        id: Id,
        entry: &Entry,
        shared: &SharedMemo,
        mine: &[String],
    ) -> Result<()> {
        let marks = entry.content.marks();
        let differs = |a: &[String], b: &[String], part: Part| a.get(part as usize) != b.get(part as usize);
        let is_theirs = |part| differs(&marks, &share.agreed.theirs, part) && differs(&marks, mine, part);
        let is_mine = |part| differs(mine, &share.agreed.own, part);
        let (mut record, theirs): (Record<Memo>, _) = (self.db.require(id)?, memo(shared, entry));
        let place = record.place();

        if is_theirs(Part::Text) {
            if is_mine(Part::Text) {
                let own = Memo { supersedes: Vec::new(), superseded_by: None, ..record.body.clone() };
                let copy = self.db.insert(digest::ordered_uuid(), place, own)?.id;
                let key = digest::of([&share.key, &mine[Part::Text as usize]]);
                self.db.save_share(&Share {
                    is_due: true,
                    ..Share::new(self.project, key, Some(copy), share.is_own)
                })?;
                self.outcome.conflicts.push((id, copy));
            }
            self.db.take_words_from_id(&mut record)?;
        }

        let memo = &mut record.body;
        if is_theirs(Part::Text) {
            (memo.title, memo.text, memo.author, memo.teammate) =
                (theirs.title, theirs.text, theirs.author, theirs.teammate);
        }
        if is_theirs(Part::Kind) {
            memo.kind = theirs.kind;
        }
        if is_theirs(Part::Status) && !(is_mine(Part::Status) && theirs.status == Status::Open) {
            memo.status = theirs.status;
            memo.superseded_by.take_if(|_| theirs.status != Status::Superseded);
        }

        for (part, own, theirs) in
            [(Part::Tags, &mut memo.tags, theirs.tags), (Part::Files, &mut memo.files, theirs.files)]
        {
            if is_theirs(part) {
                own.retain(|_| is_mine(part));
                add_new(own, theirs);
            }
        }

        if is_theirs(Part::Text) || is_theirs(Part::Files) {
            memo.fingerprints.extend(theirs.fingerprints);
        }
        if is_theirs(Part::Evidence) && !share.is_own {
            memo.excerpts = theirs.excerpts;
        }
        (memo.version, memo.updated_at) = (Version(memo.version.0.saturating_add(1)), clock::now_ms());
        self.db.update(&mut record)
    }

    /// Lists what has changed here. A file that is `held` is not written over.
    pub fn find_changes(&mut self, held: &HashSet<String>) -> Result<()> {
        for mut share in
            self.db.due_shares(self.project)?.into_iter().filter(|share| !held.contains(&share.key))
        {
            let (entry, is_new) = (self.sender.entry(self.db, &share)?, share.agreed.revision == 0);
            if entry.content.marks() == share.agreed.own || (is_new && entry.content.is_ended()) {
                share.is_due = false;
                self.db.save_share(&share)?;
                continue;
            }
            if let Some(id) = share.record.filter(|id| id.kind == Kind::Memory)
                && let Some(newer) = self.db.require::<Memo>(id)?.body.superseded_by
                && self.db.share_of(newer)?.is_none()
            {
                self.outcome.replaced_in_private.push((id, newer));
            }

            let change = match entry.content {
                Content::Forgotten => Change::Forgotten,
                Content::Unshared => Change::Unshared,
                _ if is_new => Change::New,
                _ => Change::Changed,
            };
            self.outcome.sent.push(Moved { change, id: share.record, key: share.key, entry });
        }
        Ok(())
    }

    /// Notes that the remote has these now. What has changed again meanwhile stays due.
    pub fn note_sent(&mut self, sent: &mut [Moved]) -> Result<()> {
        for Moved { key, entry, id, .. } in sent {
            let Some(mut share) = self.db.share_by_key(self.project, key)? else {
                self.add(key, entry)?;
                continue;
            };
            let marks = entry.content.marks();
            share.is_due = self.marks(&share)? != marks;
            share.agreed = Agreed { revision: entry.revision, own: marks.clone(), theirs: marks };
            self.db.save_share(&share)?;
            *id = share.record;
        }
        Ok(())
    }
}

fn memo(shared: &SharedMemo, entry: &Entry) -> Memo {
    let SharedMemo { title, text, kind, status, tags, files, fingerprints, agent, commit, evidence, .. } =
        shared.clone();
    Memo {
        fingerprints: files.iter().cloned().zip(fingerprints).filter(|(_, hash)| !hash.is_empty()).collect(),
        kind,
        author: Author { agent, actor: "teammate".into(), source: "sync".into(), session: None },
        teammate: Some(entry.by.clone()),
        excerpts: evidence,
        updated_at: entry.at,
        title,
        text,
        status,
        tags,
        files,
        commit,
        ..Memo::default()
    }
}

fn observation(fix: &SharedFix, by: &str) -> Observation {
    let SharedFix { title, description, commands, files: files_modified, diff, errors, came_up } =
        fix.clone();
    let (finding, teammate) = (Finding::Fix, Some(by.into()));
    Observation {
        finding,
        title,
        description,
        commands,
        files_modified,
        diff,
        errors,
        came_up,
        teammate,
        ..Observation::default()
    }
}
