//! Commands for memories.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::output::{self, Output};
use super::team;
use super::window::Window;
use crate::memory::model::{Memo, Status};
use crate::memory::{Draft, MemoFilter};
use crate::store::{Backlog, Id, Record};
use crate::tools::{FeedbackArgs, RecallArgs, RememberArgs, Toolbox};
use crate::upkeep::{self, Remains};
use crate::work::Forgotten;
use crate::{clock, excerpt, files};

#[derive(Subcommand)]
pub enum Verb {
    /// Keep a fact or a decision for this project
    #[command(
        after_help = "Example:\n  termkeep remember 'The API listens on port 4000' --type fact --file config.toml"
    )]
    Remember(RememberArgs),
    /// Search this project's memories and history
    #[command(after_help = "Example:\n  termkeep recall 'why did we drop redis?'")]
    Recall {
        #[command(flatten)]
        args: RecallArgs,
        #[arg(hide = true)]
        more_words: Vec<String>,
    },
    /// List, change, share, forget, export or import memories
    #[command(subcommand, after_help = "Example:\n  termkeep memory explain memory:7")]
    Memory(Manage),
    /// Say what a memory was worth, or correct it
    #[command(
        after_help = "Example:\n  termkeep feedback memory:7 corrected --correction 'The port is 4000'"
    )]
    Feedback(FeedbackArgs),
    /// Exchange shared memories and fixes with your team. They travel through the project's git remote
    #[command(after_help = "Example:\n  termkeep sync --dry-run")]
    Sync {
        /// Only show what would be sent, in full, and received
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Subcommand)]
pub enum Manage {
    /// List them, newest first
    #[command(after_help = "Example:\n  termkeep memory list --type blocker")]
    List {
        /// Default: open and resolved
        #[arg(long)]
        status: Option<Status>,
        /// Only this type
        #[arg(long = "type", value_name = "TYPE")]
        kind: Option<String>,
        #[command(flatten)]
        window: Window,
    },
    /// Show any record in full
    #[command(after_help = "Example:\n  termkeep memory show trace:412")]
    Show { id: String },
    /// Show a memory's evidence, feedback and measured effects
    #[command(after_help = "Example:\n  termkeep memory explain memory:7")]
    Explain { id: String },
    /// Mark a blocker or a todo as dealt with
    #[command(after_help = "Example:\n  termkeep memory resolve memory:7")]
    Resolve { id: String },
    /// Make a resolved, superseded or conflicted memory current again
    #[command(after_help = "Example:\n  termkeep memory reopen memory:7")]
    Reopen { id: String },
    /// Change a memory in place
    #[command(after_help = "Example:\n  termkeep memory edit memory:7 'The port is 4000'")]
    Edit {
        id: String,
        /// The new text
        #[arg(value_name = "TEXT", conflicts_with = "text", required_unless_present_any = ["text", "kind", "tags", "files"])]
        new_text: Option<String>,
        /// The same, as an option
        #[arg(long)]
        text: Option<String>,
        /// The new type
        #[arg(long = "type", value_name = "TYPE")]
        kind: Option<String>,
        /// The new tags
        #[arg(long = "tag", value_delimiter = ',')]
        tags: Vec<String>,
        /// The new files
        #[arg(long = "file")]
        files: Vec<String>,
        /// Change nothing unless it is still at this version
        #[arg(long)]
        version: Option<u32>,
    },
    /// Mark memories or fixes for `termkeep sync` to send to the team
    #[command(after_help = "Example:\n  termkeep memory share memory:7 observation:12")]
    Share {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Keep them to this machine again. The next sync takes them from teammates
    #[command(after_help = "Example:\n  termkeep memory unshare memory:7")]
    Unshare {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Delete a memory with its earlier versions, a fix or a trace, from the index and from the database file
    #[command(after_help = "Example:\n  termkeep memory forget memory:7")]
    Forget { id: String },
    /// Write this project's memories and their evidence as JSON lines
    #[command(after_help = "Example:\n  termkeep memory export -o memories.jsonl")]
    Export {
        /// Default: standard output
        #[arg(value_name = "FILE", conflicts_with = "output")]
        file: Option<PathBuf>,
        /// The same, as an option
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Merge an export into this project
    #[command(after_help = "Example:\n  termkeep memory import memories.jsonl")]
    Import { file: PathBuf },
}

impl Verb {
    pub fn run(self, tools: &Toolbox, out: Output) -> Result<ExitCode> {
        match self {
            Self::Remember(args) => out.show(&tools.remember(args)?),
            Self::Recall { args, more_words } => {
                let query = args
                    .query
                    .clone()
                    .map(|first| more_words.iter().fold(first, |query, word| query + " " + word));
                out.show(&tools.recall(RecallArgs { query, ..args })?)
            }
            Self::Feedback(args) => out.show(&tools.feedback(args)?),
            Self::Sync { dry_run } => team::sync(tools, dry_run, out),
            Self::Memory(command) => command.run(tools, out),
        }
    }
}

impl Manage {
    fn run(self, tools: &Toolbox, out: Output) -> Result<ExitCode> {
        let changed = |record: Record<Memo>| {
            out.print(&record, |record| {
                format!("id={} status={} version={}", record.id, record.body.status, record.body.version.0)
            })
        };
        match self {
            Self::List { status, kind, window } => {
                let filter = MemoFilter { status, kind: kind.as_deref(), ..MemoFilter::default() };
                let shared = crate::team::shared(&tools.memory)?;
                let newest = |period, most| {
                    tools.memory.memos(
                        tools.memory.project_of(&tools.caller.checkout())?,
                        MemoFilter { period, ..filter },
                        most,
                    )
                };
                out.print(&window.page(usize::MAX, newest)?, |memos| {
                    match memos.is_empty() && !window.is_default() {
                        true => "No memories in that part of the list.".into(),
                        false => listing(memos, &shared),
                    }
                })
            }
            Self::Show { id } => show_whole(tools, id, out),
            Self::Explain { id } => out.show(&tools.memory.explain(&id)?),
            Self::Resolve { id } => changed(tools.memory.resolve(&id)?),
            Self::Reopen { id } => changed(tools.memory.reopen(&id)?),
            Self::Edit { id, new_text, text, kind, tags, files, version } => changed(tools.memory.edit(
                &id,
                Draft {
                    text: new_text.or(text).unwrap_or_default(),
                    kind,
                    tags,
                    files,
                    version,
                    ..Draft::default()
                },
            )?),
            Self::Share { ids } => team::mark(tools, &ids, true, out),
            Self::Unshare { ids } => team::mark(tools, &ids, false, out),
            Self::Forget { id } => out.print(&upkeep::forget(tools.work(), &id, |_| Ok(()))?, forgotten),
            Self::Export { file, output } => {
                let Some(path) = file.or(output) else {
                    return tools.memory.export(&mut io::stdout().lock()).map(|_| ExitCode::SUCCESS);
                };
                let mut count = 0;
                files::replace_with(&path, files::PRIVATE, |file| {
                    tools.memory.export(file).map(|written| count = written)
                })?;
                out.print(&json!({ "path": path, "memories": count }), |_| {
                    format!("{} written to {}", excerpt::count(count, "memory"), path.display())
                })
            }
            Self::Import { file } => {
                let tally = crate::import::memories(&tools.memory, &file)?;
                super::model::embed(tools, Backlog::All)?;
                super::import::show_tally(out, &tally)
            }
        }
    }
}

pub fn show_whole(tools: &Toolbox, id: String, out: Output) -> Result<ExitCode> {
    out.show(&tools.recall(RecallArgs { id: Some(id), budget: Some(200_000), ..RecallArgs::default() })?)
}

fn forgotten(Remains { forgotten, copies }: &Remains) -> String {
    let Forgotten { id, earlier, remaining, recording, was_shared, .. } = forgotten;
    let earlier: Vec<String> = earlier.iter().map(ToString::to_string).collect();
    let similar = remaining.iter().filter(|id| !copies.records.contains(id));
    let mut similar: Vec<String> = similar.map(ToString::to_string).collect();
    let unnamed = recording.as_ref().filter(|id| copies.recordings.iter().all(|copy| copy.id != **id));
    similar.extend(unnamed.map(|id| format!("the recording {id}")));
    let mut text = format!("id={id} forgotten=true");
    if !earlier.is_empty() {
        text += &format!(" earlier={}", earlier.join(","));
    }
    if *was_shared {
        text += &format!(
            "\nIt was shared, so the next `termkeep sync` deletes it for teammates, but not for whoever shared it or \
             has an edit that is not synced. {}",
            team::HISTORY
        );
    }

    let places = [("Its text remains", copies.all()), ("Some of its words remain", similar)];
    for (what, places) in places.iter().filter(|(_, places)| !places.is_empty()) {
        text += &format!("\n{what} in {}.", places.join(", "));
    }
    if places.iter().any(|(_, places)| !places.is_empty()) {
        text += " `termkeep purge` finds a text everywhere, and masks it.";
    }
    text
}

fn listing(memos: &[Record<Memo>], shared: &HashSet<Id>) -> String {
    if memos.is_empty() {
        return "No memories here yet. `termkeep remember TEXT` adds one.".into();
    }
    let row = |Record { id, at, body: memo, .. }: &Record<Memo>| {
        [
            id.to_string(),
            excerpt::line(&memo.kind, 20),
            match (&memo.teammate, shared.contains(id)) {
                (Some(name), _) => format!("{}, from {}", memo.status, excerpt::line(name, 20)),
                (None, true) => format!("{}, shared", memo.status),
                (None, false) => memo.status.to_string(),
            },
            clock::age(*at),
            excerpt::line(&memo.full_text(), 100),
        ]
    };
    output::table(["ID", "TYPE", "STATUS", "WRITTEN", "TEXT"], memos.iter().map(row))
}
