//! Commands for tasks, checkpoints and handoffs.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde_json::json;

use super::output::{self, Output};
use super::window::{Times, Window};
use crate::memory::MemoFilter;
use crate::period::Period;
use crate::session::{SESSION_VARIABLE, Ticket};
use crate::store::Record;
use crate::tools::{Action, CheckpointArgs, HandoffArgs, ResumeArgs, TaskArgs, TaskResult, Toolbox};
use crate::verdict::Verdict;
use crate::work::{Checkpoint, SessionExtras};
use crate::{clock, excerpt, files, upkeep};

#[derive(Subcommand)]
pub enum Verb {
    /// Save the uncommitted work, or restore it. Nothing is written into the repository
    #[command(
        args_conflicts_with_subcommands = true,
        after_help = "Example:\n  termkeep checkpoint --note 'parser done, tests next'"
    )]
    Checkpoint {
        #[command(subcommand)]
        action: Option<Saved>,
        /// The same as --note
        #[arg(value_name = "NOTE", conflicts_with = "note")]
        words: Option<String>,
        #[command(flatten)]
        args: CheckpointArgs,
    },
    /// Bring back uncommitted work that a command discarded. Each undo has an id that takes it back
    #[command(after_help = "Example:\n  termkeep undo\n  termkeep undo --list")]
    Undo(super::undo::Args),
    /// Create or change a task, or verify one of its steps
    #[command(
        after_help = "Example:\n  termkeep task add-step --title 'Tests pass' --check 'cargo test'\n  termkeep task verify --step 1"
    )]
    Task {
        #[command(flatten)]
        args: TaskArgs,
        /// The same as --task
        #[arg(value_name = "TASK", conflicts_with = "task")]
        id: Option<String>,
        /// With verify: vouch for the step yourself, and run nothing
        #[arg(long, num_args = 0..=1, default_missing_value = "yes", value_parser = ["yes"], hide_possible_values = true)]
        confirm: Option<String>,
    },
    /// Print the briefing that the next agent gets
    #[command(after_help = "Example:\n  termkeep resume --budget 1000")]
    Resume(ResumeArgs),
    /// Say which checks pass, fail or are stale on this working tree. This exits with 0 only if a check has passed on
    /// it, and none fails or is stale
    #[command(after_help = "Example:\n  termkeep receipt")]
    Receipt,
    /// Drop a failure, a stale run or a discard that does not matter. A failure or a run leaves the briefing and the
    /// receipt, and a discard leaves the page's panel
    #[command(after_help = "Example:\n  termkeep dismiss trace:12")]
    Dismiss {
        /// The trace that the briefing names beside the failure, or a discard such as undo:3
        id: String,
    },
    /// Print a day's conversations, verdicts and changed files
    #[command(after_help = "Example:\n  termkeep history yesterday")]
    History {
        /// A date, or words such as yesterday or 'last week'. Default: today
        #[arg(conflicts_with_all = ["since", "until"])]
        day: Option<String>,
        /// List each hidden failure told, fix returned, rerun spared, claim sent back and undo instead
        #[arg(long)]
        helped: bool,
        #[command(flatten)]
        times: Times,
    },
    /// Store a briefing and a checkpoint for the next agent. Given a session, this writes it up as Markdown instead
    #[command(
        after_help = "Example:\n  termkeep handoff --to codex -o HANDOFF.md\n  termkeep handoff --session build --include-git"
    )]
    Handoff {
        #[command(flatten)]
        args: HandoffArgs,
        /// Write up this session or cast file in place of the project's work
        #[arg(short, long, conflicts_with = "task")]
        session: Option<String>,
        #[command(flatten)]
        extras: SessionExtras,
        /// Default: standard output
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
}

#[derive(Subcommand)]
pub enum Saved {
    /// List this project's checkpoints
    #[command(after_help = "Example:\n  termkeep checkpoint list")]
    List(Window),
    /// Show one with its patches, redacted
    #[command(after_help = "Example:\n  termkeep checkpoint show checkpoint:3")]
    Show { id: Option<String> },
    /// Put one into the working tree, unless that would overwrite work. Default: the latest
    #[command(after_help = "Example:\n  termkeep checkpoint restore checkpoint:3")]
    Restore { id: Option<String> },
    /// Delete one, with the saved files that no other holds
    #[command(after_help = "Example:\n  termkeep checkpoint delete checkpoint:3")]
    Delete { id: String },
}

impl Verb {
    pub fn run(self, tools: &Toolbox, out: Output) -> Result<ExitCode> {
        match self {
            Self::Checkpoint { action: Some(action), .. } => action.run(tools, out),
            Self::Checkpoint { words, args, .. } => {
                out.show(&tools.checkpoint(CheckpointArgs { note: words.or(args.note), ..args })?)
            }
            Self::Task { args, id, confirm } => {
                task(tools, out, TaskArgs { task: id.or(args.task), ..args }, confirm.is_some())
            }
            Self::Undo(args) => args.run(tools, out),
            Self::Resume(args) => out.show(&tools.resume(args)?),
            Self::Receipt => {
                let receipt = tools.work().receipt(&tools.caller.checkout())?;
                // A closed pipe must not turn the answer into a success.
                let shown = out.show(&receipt);
                if receipt.is_verified { shown } else { Ok(ExitCode::FAILURE) }
            }
            Self::Dismiss { id } if id.starts_with("undo:") => {
                let (undo, commands) = tools.work().dismiss_discard(&id)?;
                out.print(&json!({ "undo": undo, "dismissed": commands }), |_| {
                    format!("Dismissed {undo}. `termkeep undo {undo}` still brings its work back.")
                })
            }
            Self::Dismiss { id } => {
                let (trace, commands) = tools.work().dismiss_trace(&id)?;
                out.print(&json!({ "trace": trace, "dismissed": commands }), |_| {
                    format!("Dismissed {}", excerpt::line(&commands.join("; "), 200))
                })
            }
            Self::History { day, helped, times } => {
                let period = match times.period()? {
                    period if period.is_all() => Period::parse(day.as_deref().unwrap_or("today"))?,
                    period => period,
                };
                // A time or an age runs on to now.
                let until = if period.since == period.until { i64::MAX } else { period.until };
                let period = Period { until, ..period };
                if helped {
                    out.show(&tools.work().helped(period)?)
                } else {
                    out.show(&tools.work().journal(period)?)
                }
            }
            Self::Handoff { args, session, extras, output } => {
                let (mut result, markdown) = match session {
                    Some(session) => {
                        let source = tools.subject(Some(&session))?.source()?;
                        (json!({ "session": session }), tools.work().session_handoff(&source, extras)?)
                    }
                    None => {
                        let record = tools.handoff(args)?.record;
                        (json!(record), record.body.markdown(record.at))
                    }
                };
                if let Some(path) = &output {
                    files::replace(path, files::SHARED, markdown.as_bytes())?;
                }
                result["markdown"] = json!(markdown);
                result["path"] = json!(output);
                out.print(&result, |_| output.map_or(markdown, |path| path.display().to_string()))
            }
        }
    }
}

fn task(tools: &Toolbox, out: Output, args: TaskArgs, confirm: bool) -> Result<ExitCode> {
    if confirm {
        ensure!(args.action == Action::Verify, "--confirm goes with verify");
        ensure!(
            std::env::var_os(SESSION_VARIABLE).is_none(),
            "--confirm is a person's word, and agents can type in this terminal; run it in one of your own"
        );
        let step = args.step.context("say which step, with --step")?;
        let task = tools.work().task(args.task.as_deref())?.id;
        return out.show(&TaskResult::changed(tools.work().confirm(task, args.version, step)?, Some(step)));
    }

    let result = tools.task(args, &Ticket::default())?;
    let shown = out.show(&result)?;
    Ok(match result {
        TaskResult::Changed { check: Some(report), .. }
            if report.status == Some(0) && report.verdict != Some(Verdict::Passed) =>
        {
            ExitCode::FAILURE
        }
        TaskResult::Changed { check: Some(report), .. } => {
            output::exit_code(report.status.or(Some(output::STILL_RUNNING.into())))
        }
        _ => shown,
    })
}

impl Saved {
    fn run(self, tools: &Toolbox, out: Output) -> Result<ExitCode> {
        let find = |id: Option<String>| {
            let found = tools.work().find_checkpoint(id.as_deref())?;
            found.context("this project has no checkpoint; `termkeep checkpoint` takes one")
        };
        match self {
            Self::List(window) => {
                let all = window.page(200, |period, most| {
                    tools.checkpoints(
                        &tools.caller.checkout(),
                        MemoFilter { period, ..MemoFilter::default() },
                        most,
                    )
                })?;

                let row = |Record { id, at, body, .. }: &Record<Checkpoint>| {
                    [
                        id.to_string(),
                        clock::age(*at),
                        body.branch.clone().unwrap_or_default(),
                        body.changed_files.len().to_string(),
                        excerpt::line(&body.title, 80),
                    ]
                };
                out.print(&all, |all| {
                    output::table(["ID", "TAKEN", "BRANCH", "FILES", "NOTE"], all.iter().map(row))
                })
            }
            Self::Show { id } => super::memory::show_whole(tools, find(id)?.id.to_string(), out),
            Self::Delete { id } => {
                let id = find(Some(id))?.id;
                let freed = tools.work().delete_checkpoints(&[id])?;
                out.print(&json!({ "id": id, "freed_bytes": freed }), |_| {
                    format!("deleted {id}, which frees {}", upkeep::size(freed))
                })
            }
            Self::Restore { id } => {
                let record = find(id)?;
                let restored = tools.work().restore(&record.body)?;
                let mut result = serde_json::json!(record);
                result["purged"] = json!(restored.purged);
                result["replaced"] = json!(restored.replaced);
                out.print(&result, |_| format!("restored {record}{restored}"))
            }
        }
    }
}
