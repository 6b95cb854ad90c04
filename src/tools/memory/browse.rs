//! Memory as a person browses it: with no budget, and with no delivery on record.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::memory::model::{Finding, Memo, Status};
use crate::memory::{Draft, Entry, Item, MemoFilter, Query, Request, Scope, Search};
use crate::period::Zone;
use crate::store::{Event, Id, Kind, Record};
use crate::tools::{Place, Toolbox};
use crate::verdict::{self, Verdict};
use crate::work::{Failing, is_terminal};

/// How many hits a search ranks.
const RANKED: usize = 1000;

/// Which part of a list.
#[derive(Clone, Copy, Deserialize)]
#[serde(default)]
pub struct Span {
    pub offset: usize,
    pub limit: usize,
}

impl Default for Span {
    fn default() -> Self {
        Self { offset: 0, limit: 100 }
    }
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub total: usize,
}

impl Span {
    pub fn of<T>(self, all: Vec<T>) -> Page<T> {
        Page { total: all.len(), items: all.into_iter().skip(self.offset).take(self.limit).collect() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BrowseArgs {
    query: String,
    /// As for `recall`.
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Only memories have one.
    status: Option<Status>,
    zone: Zone,
}

/// A card is a record as a list shows it.
#[derive(Serialize)]
pub struct Card {
    #[serde(flatten)]
    item: Item,
    /// A failure is shown by its cause, since its text may begin with anything.
    failure: Option<Failed>,
}

#[derive(Serialize)]
struct Failed {
    command: String,
    cause: Vec<String>,
    /// A failure that a pass has followed has these commands between the two.
    ran: Option<Vec<String>>,
}

/// This is the record that a search names by its id.
#[derive(Serialize)]
pub struct Located {
    id: Id,
    /// A record that is gone has no place.
    place: Option<Place>,
}

#[derive(Serialize)]
pub struct Detail {
    item: Item,
    /// Where it belongs.
    place: Place,
    /// How many of the records that it rests on are gone.
    missing: usize,
    /// The record is from this conversation of an agent, which has a review.
    conversation: Option<String>,
    memory: Option<Standing>,
}

#[derive(Serialize)]
struct Standing {
    status: Status,
    updated_at: i64,
    feedback: Vec<Event>,
}

/// What is left open in a project.
#[derive(Serialize)]
pub struct Attention {
    failing: Vec<Failing>,
    blockers: Vec<Item>,
    /// Those that have worked in it.
    agents: std::collections::BTreeSet<String>,
}

#[derive(Deserialize)]
pub struct Change {
    #[serde(flatten)]
    seen: Seen,
    #[serde(flatten)]
    action: Action,
}

/// A record as the person has seen it. Only a memory has more than its id.
#[derive(Deserialize)]
pub struct Seen {
    pub id: String,
    version: Option<u32>,
    status: Option<Status>,
    /// This changes also when a memory is said again with more tags, files or evidence.
    updated_at: Option<i64>,
}

impl Seen {
    /// Fails if a memory is not as the person has seen it.
    pub fn ensure_is(&self, Record { id, body: now, .. }: &Record<Memo>) -> Result<()> {
        ensure!(
            self.version.is_none_or(|version| version == now.version.0)
                && self.status.is_none_or(|status| status == now.status)
                && self.updated_at.is_none_or(|at| at == now.updated_at),
            "someone has changed {id} since you opened it, so nothing was saved"
        );
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Action {
    Edit { text: String },
    Correct { text: String },
    Resolve,
    Reopen,
    Forget,
}

enum Found {
    Stored(Box<Entry>),
    OfWork(Box<Item>),
}

impl Failed {
    fn of(entry: &Entry) -> Option<Self> {
        let (command, cause, ran) = match entry {
            Entry::Trace(Record { body: trace, .. }) => {
                trace.reading().filter(|reading| reading.outcome == Verdict::Failed)?;
                (&trace.run.as_ref()?.command, trace.cause().lines, None)
            }
            Entry::Observation(Record { body: seen, .. }) if seen.finding == Finding::Failed => {
                (seen.commands.first()?, seen.description.lines().map(Into::into).collect(), None)
            }
            Entry::Observation(Record { body: fix, .. }) if fix.finding.follows_failure() => {
                (&fix.title, fix.error()?, Some(fix.commands.clone()))
            }
            _ => return None,
        };
        Some(Self {
            command: crate::excerpt::line(command, 300),
            cause: verdict::without_routine(&cause),
            ran,
        })
    }
}

impl Toolbox {
    /// Lists what `recall` finds, in its order.
    pub fn browse(&self, args: BrowseArgs, span: Span) -> Result<Page<Card>> {
        let (query, of_type) = (args.query.trim(), Search::of_type(args.kind.as_deref()));
        let filter = MemoFilter { status: args.status, kind: of_type.memo_type, ..MemoFilter::default() };
        let kind = of_type.kinds.first().copied();
        let project = self.memory.project()?;
        let stored = |entry| Found::Stored(Box::new(entry));

        let request = Request::read(query, &args.zone);

        let page = match kind {
            _ if let Some(id) = request.id => {
                let is_of_kind = kind.is_none_or(|kind| kind == id.kind);
                span.of(Vec::from_iter(self.named(id, filter)?.filter(|_| is_of_kind)))
            }
            Some(kind) if query.is_empty() && kind != Kind::Memory => {
                let latest = self
                    .memory
                    .latest(&Search { limit: span.offset.saturating_add(span.limit), ..of_type })?;
                Page {
                    total: self.memory.count(project, kind)?,
                    ..span.of(latest.into_iter().map(stored).collect())
                }
            }
            // The index has no memory that is superseded or was called harmful.
            _ if query.is_empty() || matches!(args.status, Some(Status::Superseded | Status::Conflicted)) => {
                let words = Query::parse(query);
                let is_found = |memo: &Record<Memo>| {
                    let text = memo.body.full_text();
                    words.is_close_to(&text) || request.finds(memo.at, &memo.body.author.agent, || text)
                };
                let mut memos = self.memory.memos(project, filter, usize::MAX)?;
                memos.retain(|memo| query.is_empty() || is_found(memo));
                span.of(memos.into_iter().map(Entry::Memory).map(stored).collect())
            }
            _ => span.of(self.ranked(&args, filter)?),
        };

        let mut items = Vec::new();
        for found in page.items {
            match found {
                Found::Stored(entry) => {
                    let failure = Failed::of(&entry);
                    items
                        .extend(self.memory.items([*entry], query)?.pop().map(|item| Card { item, failure }));
                }
                Found::OfWork(item) => items.push(Card { item: *item, failure: None }),
            }
        }
        Ok(Page { items, total: page.total })
    }

    /// Gives the record with that id, if it is this project's and passes the filter. It is found in any status,
    /// unless the filter names one.
    fn named(&self, id: Id, filter: MemoFilter) -> Result<Option<Found>> {
        if self.memory.store.read(|db| db.project_of(id))? != Some(self.memory.project()?) {
            return Ok(None);
        }
        Ok(match self.memory.store.read(|db| Entry::load(db, id))? {
            Some(Entry::Memory(memo)) => {
                let filter = MemoFilter { status: filter.status.or(Some(memo.body.status)), ..filter };
                filter.admits(&memo.body).then(|| Found::Stored(Entry::Memory(memo).into()))
            }
            _ if filter.status.is_some() => None,
            Some(entry) => Some(Found::Stored(entry.into())),
            None => Some(Found::OfWork(self.work().outline(id)?.into())),
        })
    }

    /// Says where the record is that `query` names, if that is an id.
    pub fn locate(&self, query: &str) -> Result<Option<Located>> {
        let Some(id) = Request::id_in(query) else { return Ok(None) };
        let project = self.memory.store.read(|db| db.project_of(id))?;
        Ok(Some(Located { id, place: project.map(|project| self.place_in(project, None)).transpose()? }))
    }

    fn ranked(&self, args: &BrowseArgs, filter: MemoFilter) -> Result<Vec<Found>> {
        let named = args.kind.clone().filter(|kind| kind != "all");
        let kind = named.or(args.status.map(|_| Kind::Memory.to_string()));
        let (query, zone) = (args.query.trim(), args.zone.clone());
        let mut answer =
            self.memory.answer(&Search { query, zone, limit: RANKED, ..Search::of_type(kind.as_deref()) })?;
        // A person gets every task and handoff that fits, where an agent gets a few.
        let notes = match kind {
            Some(_) => Vec::new(),
            None => self.work().notes_on(&answer.query, Scope::Own, answer.period, RANKED)?,
        };
        answer.entries.retain(|entry| !matches!(entry, Entry::Memory(memo) if !filter.admits(&memo.body)));
        let at = answer.written.min(answer.entries.len());
        let mut found: Vec<Found> =
            answer.entries.into_iter().map(|entry| Found::Stored(entry.into())).collect();
        found.splice(at..at, notes.into_iter().map(|note| Found::OfWork(note.into())));
        Ok(found)
    }

    /// One record in full, judged against its own project and working tree.
    pub fn detail(&self, reference: &str) -> Result<Detail> {
        let id = self.memory.id_of(reference, Kind::Memory)?;
        let project = self.memory.store.read(|db| db.project_of(id))?;
        let project = project.with_context(|| format!("{id} was not found. It may have been forgotten."))?;
        if !Kind::SEARCHED.contains(&id.kind) {
            let (item, place) = (self.work().outline(id)?, self.place_in(project, None)?);
            return Ok(Detail { item, place, missing: 0, conversation: None, memory: None });
        }
        let (entry, item) = self.memory.whole(id)?;
        let session = entry.place().conversation.map(|key| self.memory.conversation(key)).transpose()?;
        let (worktree, memory) = match &entry {
            Entry::Memory(memo) => {
                let feedback = self.memory.explain(reference)?.feedback.iter().map(|row| row.event).collect();
                let worktree = self.memory.find_worktree(memo)?.map(|tree| tree.root);
                (
                    worktree,
                    Some(Standing { status: memo.body.status, updated_at: memo.body.updated_at, feedback }),
                )
            }
            _ => (session.as_ref().map(|session| session.workspace.clone().into()), None),
        };
        let place = self.place_in(project, worktree.as_deref())?;
        let conversation = session.filter(|session| !is_terminal(session)).map(|session| session.name);
        Ok(Detail { place, missing: entry.sources().len() - item.evidence.len(), item, conversation, memory })
    }

    /// Gives the memory that stands for it afterwards.
    pub fn change_memory(&self, Change { seen, action }: Change) -> Result<Option<Id>> {
        let there = self.visit(&self.detail(&seen.id)?.place)?;
        let named = self.memory.id_of(&seen.id, Kind::Memory)?;
        if named.kind == Kind::Memory {
            seen.ensure_is(&self.memory.require(named)?)?;
        }
        let (id, version) = (seen.id.clone(), seen.version);
        Ok(match action {
            Action::Edit { text } => {
                Some(there.memory.edit(&id, Draft { text, version, ..Draft::default() })?.id)
            }
            Action::Correct { text } => there.memory.feedback(&id, Event::Corrected, Some(&text), None)?.1,
            Action::Resolve => Some(there.memory.resolve(&id)?.id),
            Action::Reopen => Some(there.memory.reopen(&id)?.id),
            Action::Forget => there.work().forget(&id, |now| seen.ensure_is(now)).map(|_| None)?,
        })
    }

    pub fn attention(&self) -> Result<Attention> {
        let filter =
            MemoFilter { status: Some(Status::Open), kind: Some("blocker"), ..MemoFilter::default() };
        let blockers = self.memory.open_memos(self.memory.project()?, filter, 0)?;
        Ok(Attention {
            failing: self.work().failing_checks()?,
            blockers: self.memory.items(blockers.into_iter().map(Entry::Memory), "")?,
            agents: self.memory.conversations(RANKED)?.into_iter().map(|session| session.agent).collect(),
        })
    }
}
