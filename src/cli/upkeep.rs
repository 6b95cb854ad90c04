//! Commands for the person who looks after termkeep.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Subcommand};
use serde_json::json;

use super::output::{self, Output};
use super::{Cli, Global, model, project, purge};
use crate::caller::Caller;
use crate::redact::Redactor;
use crate::tools::Toolbox;
use crate::upkeep::{self, Diagnosis, Extent, Level, Sweep};
use crate::{clock, excerpt, files, text_file, web};

#[derive(Subcommand)]
pub enum Verb {
    /// Open the page on which you review the agents' work. It also has live terminals, recordings and memory
    #[command(after_help = "Example:\n  termkeep ui --port 0 --no-open")]
    Ui {
        /// 0 for any. Default: 7744, or any if that is taken
        #[arg(long)]
        port: Option<u16>,
        /// Only print the link
        #[arg(long)]
        no_open: bool,
    },
    /// Check the installation, and say how to mend what is wrong
    #[command(after_help = "Example:\n  termkeep doctor --fix")]
    Doctor {
        /// Rebuild the index, retry failed jobs, clear dead sockets and tighten permissions
        #[arg(long)]
        fix: bool,
    },
    /// Remove recordings and snapshots that are over their caps
    #[command(after_help = "Example:\n  termkeep gc --dry-run --max-age-days 30")]
    Gc {
        #[command(flatten)]
        extent: Extent,
        /// In place of storage.max_age_days in the config
        #[arg(long, value_name = "DAYS")]
        max_age_days: Option<u64>,
        /// In place of storage.total_mb in the config
        #[arg(long, value_name = "MB")]
        total_mb: Option<u64>,
    },
    /// Mask a text in all that termkeep has stored. The text is read from standard input
    #[command(after_help = "Example:\n  termkeep purge --rules --dry-run")]
    Purge(purge::Purge),
    /// Print standard input with its secrets masked
    #[command(after_help = "Example:\n  termkeep mask < .env")]
    Mask,
    /// Copy the database to one file, or put such a copy back. It holds the memories, traces and tasks
    #[command(after_help = "Example:\n  termkeep backup termkeep-backup.db")]
    Backup {
        file: PathBuf,
        /// Replace the database with that file. What it held is kept beside it
        #[arg(long)]
        restore: bool,
    },
    /// List, merge or split projects. Use this if the wrong checkouts share a memory
    #[command(after_help = "Example:\n  termkeep project list")]
    Project {
        #[command(subcommand)]
        action: Option<project::Action>,
    },
    /// Install, check or remove the model that searches by meaning
    #[command(subcommand, after_help = "Example:\n  termkeep model install")]
    Model(model::Action),
    /// Print the completion script for a shell
    #[command(
        after_help = "Example:\n  termkeep completions fish > ~/.config/fish/completions/termkeep.fish"
    )]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Example:\n  termkeep man > ~/.local/share/man/man1/termkeep.1")]
    Man,
}

impl Verb {
    pub fn run(self, global: &Global, out: Output) -> Result<ExitCode> {
        let mut text = Vec::new();
        match self {
            Self::Ui { port, no_open } => web::serve(global.caller()?, port, !no_open)?,
            Self::Doctor { fix } => {
                let (caller, config_error) = match Caller::new(global.config.as_deref(), global.no_redact) {
                    Ok(caller) => (caller, None),
                    Err(error) => (Caller::unconfigured()?, Some(format!("{error:#}"))),
                };
                let diagnosis = upkeep::diagnose(Toolbox::for_person(caller).work(), config_error, fix);
                return out
                    .print(&diagnosis, checks)
                    .map(|passed| if diagnosis.ok { passed } else { ExitCode::FAILURE });
            }
            Self::Gc { extent, max_age_days, total_mb } => {
                let tools = global.tools()?;
                let mut caps = tools.caller.config.storage.clone();
                caps.max_age_days = max_age_days.unwrap_or(caps.max_age_days);
                caps.total_mb = total_mb.unwrap_or(caps.total_mb);
                return out.print(&upkeep::sweep(tools.work(), &caps, extent)?, swept);
            }
            Self::Purge(args) => return purge::run(args, &global.tools()?, out),
            Self::Mask => mask(&global.caller()?.redactor)?,
            Self::Backup { file, restore } => return backup(&global.tools()?, &file, restore, out),
            Self::Project { action } => {
                return project::run(action, &global.tools().inspect(Toolbox::catch_up)?, out);
            }
            Self::Model(action) => return model::run(action, &global.tools()?, out),
            // The generator panics on a closed pipe, so it writes to memory.
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut Cli::command(), "termkeep", &mut text)
            }
            Self::Man => man_page(&mut text)?,
        }
        io::stdout().write_all(&text)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn mask(redactor: &Redactor) -> Result<()> {
    let (mut input, mut output) = (io::stdin().lock(), io::BufWriter::new(io::stdout().lock()));
    let (mut line, mut context) = (Vec::new(), Default::default());
    while text_file::read_line(&mut input, &mut line)?.is_some() {
        output.write_all(redactor.lines(&String::from_utf8_lossy(&line), &mut context).as_bytes())?;
    }
    Ok(output.flush()?)
}

fn backup(tools: &Toolbox, file: &Path, restore: bool, out: Output) -> Result<ExitCode> {
    if restore {
        let kept = tools.memory.store.restore(file)?;
        let hollow = upkeep::hollow_checkpoints(tools.work())?;
        let before = kept.as_ref().map(|kept| format!(" What it held before is in {}.", kept.display()));
        let named: String = hollow.iter().map(|id| format!(" {id}")).collect();
        let gone = (!hollow.is_empty())
            .then(|| format!("\nThe files of these are gone, so they cannot be restored:{named}"));
        return out.print(
            &json!({ "restored": file, "previous": kept, "checkpoints_without_files": hollow }),
            |_| {
                format!(
                    "The database is restored from {}.{}",
                    file.display(),
                    [before, gone].into_iter().flatten().collect::<String>()
                )
            },
        );
    }

    upkeep::back_up(tools.work(), file)?;
    let bytes = files::size_of(file);
    out.print(&json!({ "path": file, "bytes": bytes }), |_| {
        format!(
            "{} holds the database ({}). Recordings and the files of checkpoints are not in it.",
            file.display(),
            upkeep::size(bytes)
        )
    })
}

/// One page, with a section for each command.
fn man_page(out: &mut Vec<u8>) -> Result<()> {
    let page = clap_mangen::Man::new(Cli::command());
    page.render_title(out)
        .and(page.render_name_section(out))
        .and(page.render_synopsis_section(out))
        .and(page.render_options_section(out))?;
    writeln!(out, ".SH COMMANDS")?;
    let mut root = Cli::command().disable_help_subcommand(true).term_width(76);
    root.build();
    let nested =
        root.get_subcommands().flat_map(|command| std::iter::once(command).chain(command.get_subcommands()));

    for command in nested.filter(|command| !command.is_hide_set() && command.get_name() != "help") {
        let help = command
            .clone()
            .mut_args(|arg| if arg.is_global_set() { arg.hide(true) } else { arg })
            .render_help()
            .to_string();
        writeln!(out, ".SS {}\n.nf", command.get_bin_name().unwrap_or_default())?;
        for line in help.lines() {
            writeln!(out, "\\&{}", line.replace('\\', "\\e").replace('-', "\\-"))?;
        }
        writeln!(out, ".fi")?;
    }

    Ok(writeln!(
        out,
        ".SH FILES\n~/.termkeep holds the config, the database and the recordings. TERMKEEP_HOME moves it."
    )?)
}

fn checks(diagnosis: &Diagnosis) -> String {
    let lines = diagnosis.checks.iter().map(|check| {
        let (word, colour) = match check.level {
            Level::Ok => ("ok     ", "32"),
            Level::Absent => ("absent ", output::DIM),
            Level::Warning => ("warning", "33"),
            Level::Fault => ("FAULT  ", output::RED),
        };
        let remedy = check.remedy.iter().map(|remedy| format!("\n-> {remedy}"));
        let text =
            (check.detail.clone() + &remedy.collect::<String>()).replace('\n', &format!("\n{:22}", ""));
        format!("{}  {:<12} {text}", output::paint(word, colour, &io::stdout()), check.name)
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn swept(sweep: &Sweep) -> String {
    let rows = sweep.removed.iter().map(|old| {
        [
            old.session.clone(),
            old.id.to_string(),
            clock::age(old.ended_at),
            upkeep::size(old.bytes),
            old.reason.to_string(),
        ]
    });

    let table = if sweep.removed.is_empty() {
        String::new()
    } else {
        output::table(["SESSION", "ID", "ENDED", "SIZE", "CAP"], rows) + "\n"
    };
    let verb = if sweep.dry_run { "Would remove" } else { "Removed" };
    let count = excerpt::count(sweep.removed.len(), "recording");
    let held = (sweep.held_back > 0).then(|| {
        format!(" {} more stay until their commands are in memory; see `termkeep doctor`.", sweep.held_back)
    });
    let snapshots = (sweep.snapshot_bytes > 0)
        .then(|| format!("\nRemoved {} of snapshots.", upkeep::size(sweep.snapshot_bytes)));
    let traces = sweep.traces.map(|count| format!("\n{verb} {}.", excerpt::count(count, "trace")));
    let checkpoints = sweep.checkpoints.as_ref().map(|ids| {
        let named: String = ids.iter().map(|id| format!(" {id}")).collect();
        format!("\n{verb} {}.{named}", excerpt::count(ids.len(), "checkpoint"))
    });
    let strays = (!sweep.strays.is_empty()).then(|| {
        format!("\n{verb} the files of {} with no record.", excerpt::count(sweep.strays.len(), "checkpoint"))
    });

    format!(
        "{table}{verb} {count} ({}), leaving {}.{}",
        upkeep::size(sweep.freed_bytes),
        upkeep::size(sweep.kept_bytes),
        [held, snapshots, traces, checkpoints, strays].into_iter().flatten().collect::<String>()
    )
}
