//! The tools for memory. This file has the three that an agent calls: `remember`, `recall` and `feedback`.
//!
//! `browse` serves a person on the page.

mod browse;

use std::fmt;

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use browse::{Detail, Page, Seen, Span};

use crate::embedding::State;
use crate::limits;
use crate::memory::model::Status;
use crate::memory::{Answer, Draft, Item, Packet, Request, Scope, Search};
use crate::period::Period;
use crate::store::{Event, Id, Kind};
use crate::tools::status_line::StatusLine;
use crate::tools::{Toolbox, given};
use crate::work::Marked;

/// What a result takes besides its items.
const FRAME_BYTES: usize = 280;
const MAX_OFFSET: usize = 1000;
/// How many notes of tasks and handoffs a result has.
const WORK_NOTES: usize = 3;

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct RememberArgs {
    /// One self-contained fact
    text: String,
    /// note, decision, fact, blocker, todo, warning, dead_end
    #[serde(rename = "type")]
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    #[serde(default)]
    #[arg(long = "tag", visible_alias = "tags", value_delimiter = ',', help = "A word to find it by")]
    tags: Vec<String>,
    /// Flagged when they change
    #[serde(default)]
    #[arg(long = "file", visible_alias = "files")]
    files: Vec<String>,
    /// Ids such as trace:412
    #[serde(default)]
    #[arg(long, value_delimiter = ',', value_name = "ID")]
    evidence: Vec<String>,
    /// A memory that this replaces
    #[arg(long, value_name = "ID")]
    supersedes: Option<String>,
    /// A blocker or todo that this closes
    #[arg(long, value_name = "ID")]
    resolves: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct RecallArgs {
    /// A question, words or error text
    pub query: Option<String>,
    /// Or one record in full
    #[arg(long)]
    pub id: Option<String>,
    /// memory, trace, observation, episode, summary, or a memory's type
    #[serde(rename = "type")]
    #[arg(long = "type", value_name = "TYPE")]
    pub kind: Option<String>,
    #[serde(default)]
    #[arg(long = "file", visible_alias = "files", help = "Only about this file or folder")]
    pub files: Vec<String>,
    #[serde(default)]
    #[schemars(skip)]
    #[arg(long, help = "Only from this agent session or terminal id")]
    pub session: Option<String>,
    #[arg(long, help = "At most this many; default 8")]
    pub limit: Option<usize>,
    #[arg(long, help = "Skip this many")]
    pub offset: Option<usize>,
    /// A date, time or age (3d)
    #[arg(long, value_name = "WHEN")]
    pub since: Option<String>,
    #[arg(long, value_name = "WHEN", help = "Up to this one. A date includes its day")]
    pub until: Option<String>,
    /// In tokens
    #[arg(long)]
    pub budget: Option<usize>,
    #[serde(default)]
    #[arg(long, help = "Search every project")]
    pub all_projects: bool,
}

#[derive(Debug, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct FeedbackArgs {
    #[arg(help = "A memory, as memory:7, or a hint, as observation:12 or help:3")]
    id: String,
    #[arg(help = "What it was worth")]
    event: Event,
    /// The right text, for corrected
    #[arg(long)]
    correction: Option<String>,
}

#[derive(Serialize)]
pub struct Remembered {
    id: Id,
    duplicate: bool,
    supersedes: Vec<Id>,
    resolved: Vec<Id>,
    similar: Vec<Item>,
}

#[derive(Default, Serialize)]
pub struct Recalled {
    /// What was searched.
    project: String,
    /// Set if one record was asked for.
    id: Option<Id>,
    #[serde(flatten)]
    packet: Packet,
    /// A record that has a form of its own.
    detail: Option<String>,
    /// The time that was searched, in the user's zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<String>,
    /// Where the next page starts, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    /// Set if a question was asked. Unless the model is ready, only its words were searched for.
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<State>,
    /// The hits are near the question's meaning, and may not answer it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_loose: bool,
    /// What matches outside the time that the question names, if nothing does inside it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    at_other_times: Vec<Id>,
}

/// This result says what feedback has done to a memory or a hint.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Rated {
    Memory { id: Id, event: Event, status: Status, replacement: Option<Id> },
    Hint(Marked),
}

/// A budget in tokens as bytes. Without one, a result keeps to its usual size.
pub(super) fn budget_bytes(tokens: Option<usize>) -> Result<usize> {
    ensure!(
        given(tokens).is_none_or(|tokens| (100..=200_000).contains(&tokens)),
        "budget must be from 100 to 200000 tokens"
    );
    Ok(given(tokens).map_or(limits::RESULT_BYTES, |tokens| tokens * 4))
}

impl Toolbox {
    pub fn remember(&self, args: RememberArgs) -> Result<Remembered> {
        let RememberArgs { text, kind, tags, files, evidence, supersedes, resolves } = args;
        let supersedes = supersedes.into_iter().collect();
        let resolves = resolves.into_iter().collect();
        let author = self.memory.author();
        let draft =
            Draft { text, kind, tags, files, evidence, supersedes, resolves, author, ..Draft::default() };

        let written = self.memory.remember(&self.caller.checkout(), draft)?;
        // It is stored by now, so nothing after this may fail the call.
        let similar = self
            .memory
            .similar(&written.record)
            .and_then(|entries| self.memory.items(entries, ""))
            .unwrap_or_default();
        let similar = similar.into_iter().filter(|item| !written.resolved.contains(&item.id)).collect();
        Ok(Remembered {
            id: written.record.id,
            duplicate: written.duplicate,
            supersedes: written.record.body.supersedes,
            resolved: written.resolved,
            similar,
        })
    }

    pub fn recall(&self, args: RecallArgs) -> Result<Recalled> {
        let bytes = budget_bytes(args.budget)?;
        let project = if args.all_projects {
            "all".into()
        } else {
            self.caller.checkout().main_root().display().to_string()
        };
        let bytes = bytes.saturating_sub(FRAME_BYTES + project.len());
        let query = args.query.as_deref().unwrap_or_default().trim();
        if let Some(reference) = args.id.clone().or(Request::id_in(query).map(String::from)) {
            let id = self.memory.id_of(&reference, Kind::Memory)?;
            let (packet, detail) = match Kind::SEARCHED.contains(&id.kind) {
                true => (self.recall_one(id, bytes)?, None),
                false => (Packet::default(), Some(crate::excerpt::head(&self.describe(id)?, bytes).into())),
            };
            return Ok(Recalled { project, id: Some(id), packet, detail, ..Recalled::default() });
        }

        let limit = given(args.limit).unwrap_or(8);
        ensure!(limit <= 100, "limit must be from 1 to 100");
        let offset = args.offset.unwrap_or(0);
        ensure!(
            offset <= MAX_OFFSET,
            "offset must be at most {MAX_OFFSET}; since and until reach further back"
        );
        let (answer, notes) = self.answer(&args, offset + limit + 1)?;

        // The notes stand after the memories and fixes that come first.
        let (page, all) = (offset..offset + limit, answer.entries.len() + notes.len());
        let count = notes.len();
        let place = |index: usize| if index < answer.written { index } else { index + count };
        let entries =
            answer.entries.into_iter().enumerate().filter(|(index, _)| page.contains(&place(*index)));
        let mut room = bytes;
        let fits =
            |note: &Item| room.checked_sub(note.block().len() + 1).inspect(|left| room = *left).is_some();
        let notes = (answer.written..).zip(notes).filter(|(place, _)| page.contains(place));
        let notes: Vec<Item> = notes.map(|(_, note)| note).filter(fits).collect();
        let mut packet = self.memory.pack(entries.map(|(_, entry)| entry), &answer.query, room)?;
        let at = answer.written.saturating_sub(offset).min(packet.items.len());
        packet.items.splice(at..at, notes);

        let [since, until] = answer.period.ends();
        let next_offset = (all > page.end).then_some(page.end);
        let model = (!answer.query.is_empty()).then(|| self.memory.model().state());
        Ok(Recalled {
            project,
            packet,
            since,
            until,
            next_offset,
            model,
            is_loose: answer.is_loose,
            at_other_times: answer.at_other_times,
            ..Recalled::default()
        })
    }

    /// The best `limit` records, and what tasks and handoffs say of the question.
    fn answer(&self, args: &RecallArgs, limit: usize) -> Result<(Answer, Vec<Item>)> {
        let scope = if args.all_projects { Scope::Everywhere } else { Scope::Own };
        let search = Search {
            query: args.query.as_deref().unwrap_or_default().trim(),
            scope,
            files: &args.files,
            session: args.session.as_deref(),
            period: Period::between(args.since.as_deref(), args.until.as_deref())?,
            limit,
            ..Search::of_type(args.kind.as_deref())
        };
        let answer = self.memory.answer(&search)?;

        let has_filter = args.kind.as_deref().is_some_and(|kind| kind != "all")
            || !args.files.is_empty()
            || args.session.is_some();
        let notes = match has_filter {
            true => Vec::new(),
            false => self.work().notes_on(&answer.query, scope, answer.period, WORK_NOTES)?,
        };
        Ok((answer, notes))
    }

    fn recall_one(&self, id: Id, bytes: usize) -> Result<Packet> {
        // Indentation adds to the text, and so does the evidence.
        let mut sizes =
            std::iter::successors(Some(bytes), |size| Some(size * 2 / 3).filter(|size| *size > 20));
        let fitting = sizes.find_map(|size| {
            self.memory
                .show(&id.to_string(), size)
                .map(|item| Some(item).filter(|item| item.block().len() + 150 <= bytes))
                .transpose()
        });
        let items: Vec<Item> = fitting.transpose()?.into_iter().collect();
        Ok(Packet {
            delivery: Some(self.memory.deliver([id])),
            left_out: items.is_empty().then_some(id).into_iter().collect(),
            items,
        })
    }

    pub fn feedback(&self, args: FeedbackArgs) -> Result<Rated> {
        let id = self.memory.id_of(&args.id, Kind::Memory)?;
        if matches!(id.kind, Kind::Observation | Kind::Help) {
            let is_wrong = match args.event {
                Event::Harmful => true,
                Event::Helpful => false,
                _ => bail!("{id} is a hint: `harmful` marks it as wrong, and `helpful` takes that back"),
            };
            return self.work().mark(id, is_wrong).map(Rated::Hint);
        }
        let (record, replacement) =
            self.memory.feedback(&args.id, args.event, args.correction.as_deref(), None)?;
        Ok(Rated::Memory { id: record.id, event: args.event, status: record.body.status, replacement })
    }
}

fn ids(ids: &[Id]) -> Option<String> {
    (!ids.is_empty()).then(|| ids.iter().map(Id::to_string).collect::<Vec<_>>().join(","))
}

impl fmt::Display for Remembered {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let line =
            StatusLine::default().with("id", self.id).maybe("duplicate", self.duplicate.then_some(true));
        write!(
            f,
            "{}",
            line.maybe("supersedes", ids(&self.supersedes)).maybe("resolved", ids(&self.resolved))
        )?;
        if !self.similar.is_empty() {
            write!(f, "\nSimilar; if this replaces one, remember it again with supersedes:")?;
        }
        self.similar.iter().try_for_each(|item| {
            write!(f, "\n{}\n  {}", item.heading(), crate::excerpt::line(&item.text, 300))
        })
    }
}

impl Recalled {
    fn status(&self) -> StatusLine {
        let items = &self.packet.items;
        if let Some(id) = self.id {
            let version = items.first().and_then(|item| item.version).map(|version| version.0);
            return StatusLine::default().with("id", id).maybe("version", version);
        }

        StatusLine::default()
            .with("hits", items.len())
            .with("project", &self.project)
            .maybe("since", self.since.as_ref())
            .maybe("until", self.until.as_ref())
            .maybe("model", self.model.filter(|state| *state != State::Ready))
    }

    /// For one record that was asked for by its id.
    fn where_output_is(&self) -> Option<String> {
        let item = self.packet.items.first().filter(|item| self.id.is_some() && !item.recording_gone)?;
        let moment = item.recording.as_ref()?;
        let commit =
            item.commit.as_ref().map(|commit| format!("at commit {commit:.10}; ")).unwrap_or_default();
        Some(format!(
            "[{commit}term_read session={} from={} has the output]",
            moment.session, moment.lines.start
        ))
    }

    fn remark_on_meaning(&self) -> Option<&'static str> {
        match self.model {
            Some(State::Damaged) => {
                Some("[searched by words alone; `termkeep model install` mends the model]")
            }
            _ if self.is_loose => Some("[only loosely related; this may not answer the question]"),
            Some(State::Missing) if self.packet.items.is_empty() && self.at_other_times.is_empty() => {
                Some("[searched by words alone; the user can add meaning with `termkeep model install`]")
            }
            _ => None,
        }
    }

    /// What is not shown, and how to get it.
    fn ending(&self) -> Option<String> {
        let Packet { items, left_out, .. } = &self.packet;
        Some(match (left_out.first(), self.id) {
            (Some(next), _) => {
                format!(
                    "[{} more did not fit the budget, first {next}; recall an id for it in full]",
                    left_out.len()
                )
            }
            (None, Some(_)) if items.iter().any(|item| item.cut) => {
                "[shortened; a larger budget shows more]".into()
            }
            (None, None) if let Some(others) = ids(&self.at_other_times) => {
                format!("Nothing of that time matches. At other times: {others}")
            }
            (None, None) if items.is_empty() => {
                let wider = if self.project == "all" { "" } else { ", or all_projects" };
                format!("Nothing matches. Try other words{wider}.")
            }
            _ => format!("[there are more; offset={} goes on]", self.next_offset?),
        })
    }
}

impl fmt::Display for Recalled {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let blocks = self.detail.iter().cloned().chain(self.packet.items.iter().map(Item::block));
        let remarks = [self.where_output_is(), self.remark_on_meaning().map(Into::into), self.ending()];

        write!(f, "{}", self.status())?;
        blocks.chain(remarks.into_iter().flatten()).try_for_each(|part| write!(f, "\n{part}"))
    }
}

impl fmt::Display for Rated {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Memory { id, event, status, replacement } => {
                let line = StatusLine::default().with("id", replacement.unwrap_or(*id)).with("event", event);
                let hidden = (*status == Status::Conflicted).then_some("conflicted");
                write!(f, "{}", line.maybe("supersedes", replacement.map(|_| id)).maybe("status", hidden))
            }
            Self::Hint(marked) => marked.fmt(f),
        }
    }
}
