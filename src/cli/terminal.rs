//! Commands for live terminals.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::output::{self, Output, STILL_RUNNING, exit_code};
use super::window::Window;
use super::{Which, attach};
use crate::clock;
use crate::recording::Conclusion;
use crate::session::{Program, Reason, Ticket};
use crate::shell_line;
use crate::terminal::Mouse;
use crate::tools::{
    ListArgs, Listing, ReadArgs, Report, ResizeArgs, RunArgs, SendArgs, SessionArgs, StartArgs, TIMEOUT_HELP,
    Toolbox, WaitArgs,
};
use crate::work::Occasion;

#[derive(Subcommand)]
pub enum Verb {
    /// Start a program or a shell in a new terminal. The terminal lives until it is stopped
    #[command(after_help = "Example:\n  termkeep start --session dev --wait-for listening -- npm run dev")]
    Start {
        #[command(flatten)]
        args: StartArgs,
        /// One shell line, or a program and its arguments. Default: an interactive shell
        #[arg(trailing_var_arg = true)]
        command: Vec<String>,
    },
    /// Run a command in a shell. This prints its output and exits with its code
    #[command(after_help = "Example:\n  termkeep run --session build 'cargo test'")]
    Run {
        #[command(flatten)]
        args: RunArgs,
        /// One shell line, or a program and its arguments
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
    /// Send text, a paste, keys or a mouse action, and print the screen
    #[command(after_help = "Example:\n  termkeep send repl --text '6 * 7' --key Enter --wait-for 42")]
    Send {
        #[command(flatten)]
        which: Which,
        /// Typed as it is, with no Enter added
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
        /// Pasted after the text
        #[arg(long, allow_hyphen_values = true)]
        paste: Option<String>,
        /// Pressed after those, in order: Enter, Escape, Up, ctrl-c, F5
        #[arg(long = "key", visible_alias = "keys", value_name = "KEY")]
        keys: Vec<String>,
        /// click:COL,ROW, click:TEXT, wheel_down:COL,ROW or drag:COL,ROW,COL,ROW, counted from 1
        #[arg(long)]
        mouse: Option<Mouse>,
        /// Return once the program prints this
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        wait_for: Option<String>,
        #[arg(long, value_name = "MS", help = TIMEOUT_HELP)]
        timeout_ms: Option<u64>,
    },
    /// Wait for a text, a pause or the end of a command. The first condition that holds ends the wait
    #[command(after_help = "Example:\n  termkeep wait dev --regex 'ready|error' --timeout-ms 120000")]
    Wait {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        args: WaitArgs,
    },
    /// Print a session's screen or log, or a command's whole output. Name a session, or a trace such as trace:412
    #[command(after_help = "Example:\n  termkeep read build --grep 'error|warning'")]
    Read {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        args: ReadArgs,
    },
    /// Resize a terminal
    #[command(after_help = "Example:\n  termkeep resize editor --cols 80 --rows 24")]
    Resize {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        args: ResizeArgs,
    },
    /// End a session and every process in it
    #[command(after_help = "Example:\n  termkeep stop dev")]
    Stop(Which),
    /// List this project's live sessions and its latest finished ones
    #[command(after_help = "Example:\n  termkeep list --all")]
    List {
        /// Other projects and older sessions too
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        window: Window,
    },
    /// Watch a session and type into it. Ctrl+] detaches
    #[command(after_help = "Example:\n  termkeep attach dev")]
    Attach {
        #[command(flatten)]
        which: Which,
        /// Only watch, with secrets masked
        #[arg(long)]
        watch: bool,
    },
    /// Record your own shell, or a command, in this terminal. Ctrl+] detaches
    #[command(after_help = "Example:\n  termkeep record --session demo -- make test")]
    Record {
        /// A name for it
        #[arg(short, long)]
        session: Option<String>,
        /// Keep what you type too, masked, so that `export` can make a tape of it
        #[arg(long)]
        script: bool,
        /// One shell line, or a program and its arguments. Default: your shell
        #[arg(trailing_var_arg = true)]
        command: Vec<String>,
    },
}

fn program(mut words: Vec<String>) -> Program {
    match words.len() {
        0 => Program::Shell,
        1 => Program::Line(words.remove(0)),
        _ => Program::Argv(words),
    }
}

impl Verb {
    pub fn run(self, tools: &Toolbox, out: Output) -> Result<ExitCode> {
        let ticket = &Ticket::default();
        match self {
            Self::Start { args, command } => {
                let awaited = args.wait_for.is_some();
                show_wait(
                    out,
                    &with_news(tools, tools.start_program(program(command), args, ticket)?, None),
                    awaited,
                )
            }
            Self::Run { args, command } => {
                let command =
                    if let [line] = &command[..] { line.clone() } else { shell_line::join(&command) };
                run(tools, out, RunArgs { command, ..args })
            }
            Self::Send { which, text, paste, keys, mouse, wait_for, timeout_ms } => {
                let awaited = wait_for.is_some();
                let session = Some(which.reference());
                let args = SendArgs { session, text, keys, paste, mouse, wait_for, timeout_ms, view: None };
                show_wait(out, &with_news(tools, tools.send(args, ticket)?, None), awaited)
            }
            Self::Wait { which, args } => {
                let quiet_will_do = args.idle_ms.is_some();
                let for_end = args.exit || (args.text.is_none() && args.regex.is_none() && !quiet_will_do);
                let report = tools.wait(WaitArgs { session: Some(which.reference()), ..args }, ticket)?;
                let report = with_news(tools, report, None);
                match report.reason {
                    Some(Reason::Done | Reason::Exited) if for_end => {
                        out.show(&report).map(|_| exit_code(report.exit_status()))
                    }
                    Some(Reason::Exited) if quiet_will_do => out.show(&report),
                    _ => show_wait(out, &report, true),
                }
            }
            Self::Read { which, args } => {
                out.show(&tools.read(ReadArgs { session: Some(which.reference()), ..args })?)
            }
            Self::Resize { which, args } => {
                out.show(&tools.resize(ResizeArgs { session: Some(which.reference()), ..args }, ticket)?)
            }
            Self::Stop(which) => out.show(&tools.stop(SessionArgs { session: Some(which.reference()) })?),
            Self::List { all, window } if window.is_default() => {
                out.print(&tools.list(ListArgs { all }), listing)
            }
            Self::List { all, window } => {
                let sessions =
                    window.page(60, |period, most| Ok(tools.sessions_during(all, period, most)))?;
                out.print(&Listing { sessions }, listing)
            }
            Self::Attach { which, watch } => attach::attach(&tools.sessions.find(&which.reference())?, watch),
            Self::Record { session, script, command } => {
                attach::record(tools, session, program(command), script)
            }
        }
    }
}

/// Adds the new errors of the worktree's terminals. They are told once, so a person at a terminal leaves them to
/// the agent.
fn with_news(tools: &Toolbox, mut report: Report, began: Option<i64>) -> Report {
    if !(io::stdout().is_terminal() || io::stderr().is_terminal()) {
        let shown = &report.to_string();
        report.notes.extend(tools.server_news(Occasion { shown, began }));
    }
    report
}

/// Fails if something was `awaited` and did not come.
fn show_wait(out: Output, report: &Report, awaited: bool) -> Result<ExitCode> {
    out.show(report)?;
    Ok(match report.reason {
        Some(Reason::Deadline | Reason::Input) if awaited => STILL_RUNNING.into(),
        Some(Reason::Exited | Reason::Done) if awaited => ExitCode::FAILURE,
        _ => ExitCode::SUCCESS,
    })
}

/// Standard output gets the command's output alone, so that it can be piped.
fn run(tools: &Toolbox, out: Output, args: RunArgs) -> Result<ExitCode> {
    let one_off = args.session.is_none();
    let began = clock::now_ms();
    let report = tools.run(args, &Ticket::default());
    let unfinished = report
        .as_ref()
        .is_ok_and(|report| matches!(report.reason, Some(Reason::Deadline | Reason::Input | Reason::Idle)));
    if one_off && !unfinished {
        let _ = tools.stop(SessionArgs { session: None });
    }
    let report = with_news(tools, report?, Some(began));
    out.print(&report, |report| report.body().unwrap_or_default())?;
    if !out.json {
        for line in std::iter::once(report.status_line().to_string()).chain(report.remarks()) {
            output::remark(&line);
        }
    }
    Ok(if unfinished { STILL_RUNNING.into() } else { exit_code(report.exit_status()) })
}

fn listing(listing: &Listing) -> String {
    if listing.sessions.is_empty() {
        return "No sessions yet. `termkeep start` opens one.".into();
    }
    let rows = listing.sessions.iter().map(|listed| {
        let failures = listed.failed.map(|count| format!(", {count} failed")).unwrap_or_default();
        let state = Conclusion::state(listed.ending.as_ref()) + &failures;
        let command = listed.running.as_ref().unwrap_or(&listed.command).clone();
        [
            listed.session.clone(),
            state,
            listed.ports().unwrap_or_default(),
            clock::age(listed.started_at),
            listed.agent.clone(),
            listed.worktree.display().to_string(),
            listed.id.to_string(),
            command,
        ]
    });
    output::table(["SESSION", "STATE", "PORTS", "STARTED", "BY", "WORKTREE", "ID", "COMMAND"], rows)
}
