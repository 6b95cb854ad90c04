//! The tools for live terminals. This file drives one: run, start, send, wait, resize and stop.
//!
//! `args` has their arguments, `shells` chooses the shell for a command, and `visits` keeps what a client has been
//! shown. `list` and `watch` describe sessions to an agent and to a person, and `sessions` finds them.

mod args;
mod baseline;
mod hints;
mod list;
mod sessions;
mod shells;
mod undo;
mod visits;
mod watch;

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};

use args::Display;
pub use args::{BUDGET_HELP, ResizeArgs, RunArgs, SendArgs, SessionArgs, StartArgs, TIMEOUT_HELP, WaitArgs};
use baseline::Asking;
pub use list::{ListArgs, Listed, Listing};
pub(super) use shells::Shells;
pub(super) use visits::Visits;
pub use watch::Watched;

use crate::faults::OrLog;
use crate::limits;
use crate::redact::{MASK_WRITTEN, PLACEHOLDER};
use crate::session::{
    self, Input, Name, Order, Outcome, Program, Reason, Session, Start, Status, Ticket, Typing, Wait,
};
use crate::shell_line::{self, Line};
use crate::terminal::Size;
use crate::tools::report::{BODY_BYTES, Report, body_bytes, news};
use crate::tools::{Toolbox, given};
use crate::work::runs::Look;
use crate::work::{Account, Occasion};

const DEFAULT_WAIT_MS: u64 = limits::NATIVE_WAIT.as_millis() as u64;
/// A screen that never stops changing is shown after this long.
const SETTLE_MS: u64 = 2000;

/// What a result is to hold.
#[derive(Clone, Copy)]
struct Show {
    /// The output of the command, if one has finished.
    output: bool,
    /// Otherwise this.
    view: Display,
    budget: usize,
    /// The call has entered a command, so the lines before that are of no interest.
    is_run: bool,
}

/// Gives the remark for a line that writes a mask into a file.
fn written_mask(line: &str) -> Option<String> {
    shell_line::writes(line, PLACEHOLDER).then(|| MASK_WRITTEN.into())
}

impl Toolbox {
    /// The session that a tool is given, or else this client's own shell.
    pub fn session(&self, reference: Option<&str>) -> Result<Session> {
        let session = match reference {
            Some(reference) => self.sessions.find(reference)?,
            None => (self.shells.followed())
                .or_else(|| self.sessions.lookup(&self.shells.own))
                .with_context(|| format!("say which session. {}", self.sessions.live_names()))?,
        };
        self.visits.note_call(&session);
        Ok(session)
    }

    pub(super) fn timeout(&self, asked: Option<u64>, default: u64) -> u64 {
        let most = if self.serves_person { u32::MAX.into() } else { DEFAULT_WAIT_MS };
        given(asked).unwrap_or(default).min(most)
    }

    fn show(&self, view: Option<Display>) -> Show {
        // Each call from the command line is a new client, which has been shown nothing.
        let usual = if self.serves_person { Display::Screen } else { Display::New };
        Show { output: false, view: view.unwrap_or(usual), budget: BODY_BYTES, is_run: false }
    }

    /// Takes the look at the working tree that a line needs before a shell runs it, in `cwd` or where it is.
    fn look_before(&self, line: &str, shell: &Session, status: &Status, cwd: Option<&Path>) -> Option<Look> {
        let cwd = cwd.map_or_else(|| status.cwd.clone(), |cwd| self.caller.path(cwd));
        (self.halves.memory && status.host.is_none())
            .then(|| self.work().look_before(line, &cwd, &shell.meta().project))?
    }

    pub fn run(&self, args: RunArgs, ticket: &Ticket) -> Result<Report> {
        ensure!(!args.command.trim().is_empty(), "command is required");
        let show =
            Show { output: true, budget: body_bytes(args.budget)?, is_run: true, ..self.show(args.view) };
        let timeout_ms = self.timeout(args.timeout_ms, u64::MAX);
        let asking = Asking { is_asked: args.baseline, began: Instant::now(), timeout_ms, ticket };
        let order =
            Order { command: &args.command, cwd: args.cwd.as_deref(), nested: args.nested, timeout_ms };

        let mut shell = self.choose_shell(args.session.as_deref(), &order, false, ticket)?;
        self.visits.note_call(&shell.session);
        let look = self
            .look_before(&args.command, &shell.session, &shell.status, order.cwd)
            .filter(|_| !args.nested);
        look.iter().for_each(|look| look.keep_for(&shell.session));
        let pending = (!order.nested)
            .then(|| self.guard(&shell.session, &shell.status, order.command, order.cwd))
            .flatten();
        let mut outcome = self.sessions.run(&shell.session, &shell.status, &order, ticket);
        // It has waited behind a command of the same turn, which goes on.
        if outcome.as_ref().is_err_and(session::is_busy) {
            let other = self.choose_shell(args.session.as_deref(), &order, true, ticket)?;
            if other.session.meta().id != shell.session.meta().id {
                self.await_discard(&shell.session, order.command, None);
                self.await_discard(&other.session, order.command, pending.as_ref());
                shell = other;
                self.visits.note_call(&shell.session);
                look.iter().for_each(|look| look.keep_for(&shell.session));
                outcome = self.sessions.run(&shell.session, &shell.status, &order, ticket);
            }
        }

        let outcome = outcome.inspect_err(|_| self.await_discard(&shell.session, order.command, None))?;
        if args.session.is_none() && outcome.finished.is_none() {
            self.shells.follow(&shell.session);
        }

        self.visits.note_input(&shell.session);
        let mut report = self.report(&shell.session, &outcome, show);
        report.notes.extend(self.on_base(&shell.session, &outcome, &report, asking));
        report.notes.extend(shell.note);
        report.notes.extend(written_mask(&args.command));
        if outcome.status.exit.is_some() && Line::parse(&args.command).ends_shell() {
            self.shells.dismiss(&shell.session);
        }
        Ok(report)
    }

    pub fn start(&self, args: StartArgs, ticket: &Ticket) -> Result<Report> {
        let program =
            args.command.clone().filter(|line| !line.trim().is_empty()).map_or(Program::Shell, Program::Line);
        let remark = args.command.as_deref().and_then(written_mask);
        let mut report = self.start_program(program, args, ticket)?;
        report.notes.extend(remark);
        Ok(report)
    }

    /// As [`Self::start`], with `program` in place of the arguments' `command`.
    pub fn start_program(&self, program: Program, args: StartArgs, ticket: &Ticket) -> Result<Report> {
        let cwd = self.caller.path(args.cwd.clone().unwrap_or_default());
        let look = match &program {
            Program::Line(line) if self.halves.memory => {
                self.work().look_before(line, &cwd, &self.caller.checkout().root)
            }
            _ => None,
        };
        let pending = self.before_program(&program, args.cwd.as_deref());
        let session = self.sessions.start(Start {
            cwd: args.cwd,
            env: args.env.into_iter().collect(),
            size: Size::DEFAULT.with(args.cols, args.rows)?,
            backend: args.backend,
            keep: args.keep,
            script: args.script,
            like: self.inherited(),
            ..Start::new(args.session.map_or(Name::OfProgram, Name::Exact), program)
        })?;
        look.iter().for_each(|look| look.keep_for(&session));
        self.visits.note_call(&session);
        self.await_discard(&session, "", pending.as_ref());

        let show = self.show(args.view);
        let wait = match session.meta().shell {
            Some(_) if args.wait_for.is_none() => Wait {
                done: true,
                timeout_ms: self.timeout(args.timeout_ms, 5 * SETTLE_MS),
                ..Wait::default()
            },
            _ => self.match_or_settle(args.wait_for, args.timeout_ms, show),
        };
        let mut outcome = session.wait(wait, ticket)?;
        // A shell at its first prompt has finished nothing.
        if outcome.reason == Some(Reason::Done) {
            outcome.reason = Some(if show.view == Display::New { Reason::Input } else { Reason::Idle });
        }

        let report = self.report(&session, &outcome, show);
        if !args.frames {
            return Ok(report);
        }
        // Frames derive from the recording, so every session has them.
        let count = crate::recording::FrameIndex::of(&session.source()?).count()?;
        Ok(report.note(format!("frames so far: {count}; term_read view=frames shows them")))
    }

    fn match_or_settle(&self, text: Option<String>, timeout_ms: Option<u64>, show: Show) -> Wait {
        let settled = text.is_none();
        Wait {
            text,
            settled,
            notice_questions: !settled,
            notice_prompts: settled && show.view == Display::New,
            timeout_ms: self.timeout(timeout_ms, if settled { SETTLE_MS } else { DEFAULT_WAIT_MS }),
            ..Wait::default()
        }
    }

    pub fn send(&self, args: SendArgs, ticket: &Ticket) -> Result<Report> {
        let own = if args.session.is_none() { self.own_shell_for_keys(ticket)? } else { None };
        let session = self.session(args.session.as_deref().or(own.as_ref().map(Session::name)))?;
        ticket.aim(&session.meta().id);
        let mouse = match args.mouse {
            Some(mouse) if mouse.aims_at_text() => Some(mouse.placed(&session.view(false)?.screen)?),
            mouse => mouse,
        };

        let (text, paste) = (args.text.unwrap_or_default(), args.paste.unwrap_or_default());
        let anything = !text.is_empty() || !paste.is_empty() || !args.keys.is_empty() || mouse.is_some();
        ensure!(anything, "there is nothing to send; give text, keys, paste or mouse");
        let mut typing = Typing { text, paste, keys: args.keys, mouse };
        // A final carriage return is the Enter key, and gets its timing.
        if typing.paste.is_empty() && typing.text.ends_with('\r') {
            typing.text.pop();
            typing.keys.insert(0, "Enter".into());
        }

        let show = self.show(args.view);
        let wait = self.match_or_settle(args.wait_for, args.timeout_ms, show);
        self.before_typing(&session, &format!("{}{}", typing.text, typing.paste));
        let outcome = session.send(Input::Typed(typing), wait, ticket)?;
        self.visits.note_input(&session);
        self.visits.note_keys(&session);
        self.visits.note_exchange(&session, &outcome);
        Ok(self.report(&session, &outcome, show))
    }

    /// Takes the snapshots that `text` needs if it is typed at a shell's prompt.
    fn before_typing(&self, session: &Session, text: &str) {
        let may_be_line = session.meta().shell.is_some() && !text.trim().is_empty();
        let status = may_be_line.then(|| session.status().ok()).flatten();
        if let Some(status) = status.filter(|status| status.running.is_none() && !status.hidden_input) {
            self.look_before(text.trim(), session, &status, None).inspect(|look| look.keep_for(session));
            self.guard(session, &status, text, None);
        }
    }

    /// Gives the remarks on the errors that this worktree's terminals have printed.
    pub fn server_news(&self, occasion: Occasion) -> Vec<String> {
        self.work().server_news(occasion, self.visits.take_calm().as_ref())
    }

    /// Keys that name no session are for the client's shell, unless it has just been busy with another.
    fn own_shell_for_keys(&self, ticket: &Ticket) -> Result<Option<Session>> {
        let own = &self.shells.own;
        // A command of the same turn counts as the last call once it is on its way.
        let shell = self.sessions.lookup(own).inspect(|shell| ticket.aim(&shell.meta().id));
        let other = self.visits.latest().filter(|latest| latest.name() != own);
        if let Some(other) = other.filter(|other| other.status().is_ok_and(|status| status.exit.is_none())) {
            let shell = shell.map(|_| format!(", and your own shell is {own}"));
            bail!(
                "say which session: your last call went to {}{}. Nothing was sent",
                other.reference(),
                shell.unwrap_or_default()
            );
        }
        Ok(shell)
    }

    pub fn wait(&self, args: WaitArgs, ticket: &Ticket) -> Result<Report> {
        let budget = body_bytes(args.budget)?;
        let session = self.session(args.session.as_deref())?;
        let conditions = Wait {
            text: args.text,
            regex: args.regex,
            idle_ms: given(args.idle_ms),
            exit: args.exit,
            ..Wait::default()
        };

        let wait = Wait {
            done: conditions.is_empty(),
            notice_questions: true,
            spent: self.visits.spent(&session),
            timeout_ms: self.timeout(args.timeout_ms, DEFAULT_WAIT_MS),
            ..conditions
        };
        let asking = Asking { is_asked: false, began: Instant::now(), timeout_ms: wait.timeout_ms, ticket };
        let outcome = session.wait(wait.clone(), ticket)?;

        let output = match outcome.reason {
            Some(Reason::Done) => true,
            Some(Reason::Exited) => outcome.top_line > 1 && !outcome.screen.alternate,
            _ => false,
        };
        let is_repeat = self.visits.is_repeat(&session, &outcome);
        let earlier = outcome.matched.is_none().then(|| self.visits.earlier_match(&session, &wait)).flatten();
        let mut report = self.report(&session, &outcome, Show { output, budget, ..self.show(args.view) });
        report.notes.extend(self.on_base(&session, &outcome, &report, asking));
        self.visits.note_wait(&session, &outcome);
        if is_repeat && report.screen.take().is_some() {
            report = report.note("screen unchanged");
        }

        report
            .notes
            .extend(earlier.map(|line| format!("no new match; this line ended an earlier wait: {line}")));
        Ok(report)
    }

    pub fn resize(&self, args: ResizeArgs, ticket: &Ticket) -> Result<Report> {
        ensure!(args.cols.is_some() || args.rows.is_some(), "give cols, rows or both");
        let session = self.session(args.session.as_deref())?;
        session.resize(session.status()?.size.with(args.cols, args.rows)?)?;
        let show = self.show(Some(Display::Screen));
        let outcome = session.wait(self.match_or_settle(None, None, show), ticket)?;
        Ok(self.report(&session, &Outcome { finished: None, ..outcome }, show))
    }

    pub fn stop(&self, args: SessionArgs) -> Result<Report> {
        let session = self.session(args.session.as_deref())?;
        self.shells.dismiss(&session);
        self.visits.forget(&session);
        Ok(Report::new(&session, &session.stop()?))
    }

    fn report(&self, session: &Session, outcome: &Outcome, show: Show) -> Report {
        let before = self.visits.show(session, outcome);
        self.visits.spend(session, outcome);
        if outcome.status.exit.is_some() {
            self.shells.note_end(session, &outcome.status);
        }
        let was_told = outcome.finished.as_ref().is_some_and(|command| {
            self.shells.unfollow(session);
            self.visits.tell(session, command.number)
        });
        let shows_output =
            show.output && outcome.finished.is_some() && !(was_told && show.view == Display::New);

        let log = session.log(outcome);
        let account = outcome
            .finished
            .as_ref()
            .map(|command| Account::of(&self.caller, &log, command, shows_output.then_some(show.budget)));
        let verdict = account.as_ref().and_then(|account| account.reading.verdict());
        let cwd = self.visits.new_folder(session, outcome, &self.caller.cwd);
        let report = Report { verdict, cwd, ..Report::new(session, outcome).within(show.budget) };
        let goes_on = outcome.finished.is_none() && outcome.status.exit.is_none();
        if self.halves.memory
            && goes_on
            && outcome.matched.is_some()
            && self.visits.is_first_match(session, outcome)
        {
            // A briefing or its stop will tell the same.
            self.work().note_up(session, outcome, true).or_log("noting a server that is up");
        }

        let finished = outcome.finished.as_ref().zip(account.as_ref()).filter(|_| self.halves.memory);
        let report = match finished.map(|(command, account)| self.work().record(session, command, account)) {
            Some(Ok(recorded)) => match recorded.zip(finished) {
                Some((recorded, finished)) => self.with_hints(report, session, recorded, finished, was_told),
                None => report,
            },
            Some(Err(error)) => {
                report.note(format!("not in memory yet, and a later call stores it: {error:#}"))
            }
            None => report,
        };

        let on_commit = finished.and_then(|(done, account)| {
            self.work().commit_remark(&account.parsed.of(&done.text), &done.cwd, report.exit)
        });
        let command = outcome.finished.as_ref().or(outcome.status.running.as_ref());
        let mut report = self.redacted(match command {
            Some(command) if shows_output => report.with_output(&log, command, account),
            _ if show.view == Display::New => {
                let floor = command.filter(|_| show.is_run).map_or(1, |command| command.lines.start);
                news::add(report, outcome, &log, before.as_ref(), floor)
            }
            Some(command) if command.lines.start < outcome.top_line => {
                let earlier = format!("earlier output: term_read view=log from={}", command.lines.start);
                report.with_screen(&outcome.screen).note(earlier)
            }
            _ => report.with_screen(&outcome.screen),
        });
        report.notes.extend(self.discarded(session, outcome));
        let line = command.map_or(&session.meta().command, |command| &command.text);
        report.notes.extend(on_commit);
        // A shell may have started the holder itself, in the background.
        let own = outcome.finished.is_none().then_some(&session.meta().id);
        report.notes.extend(report.body().and_then(|body| self.work().port_holder(line, &body, own)));
        report
    }
}
