//! Verifies a step by running its check. Nothing else ever runs one.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};

use super::evidence;
use super::runs::{LOOK_TIME, Look};
use super::task::Verification;
use super::task::home::ensure_verifiable;
use super::{Account, Recorded, StepStatus, Task, Work};
use crate::clock;
use crate::faults::OrLog;
use crate::memory::model::{Execution, Trace, Tried};
use crate::project::{Project, TreeState};
use crate::recording::Command;
use crate::session::{Environment, Name, Outcome, Program, Session, Start, Ticket, Wait};
use crate::shell_line::Line;
use crate::store::{Id, Record};
use crate::verdict::Verdict;

/// How the name of a session that runs a check starts.
pub const VERIFY_SESSION: &str = "verify";

pub struct CheckRun {
    pub task: Record<Task>,
    pub session: Session,
    /// It has no exit yet if the check is still running.
    pub outcome: Outcome,
    pub recorded: Option<Recorded>,
    pub account: Option<Account>,
    /// Set once the check has ended.
    pub verdict: Option<Verdict>,
}

/// Any command may be a step's check. One that is no test, build or lint is judged by its exit code, unless
/// its line hides that.
fn judged(check: &str, exit: Option<i32>, account: Option<&Account>) -> Verdict {
    let line = account.map_or_else(|| Cow::Owned(Line::parse(check)), |account| account.parsed.of(check));
    match account.map(|account| &account.reading) {
        _ if exit != Some(0) => Verdict::Failed,
        _ if line.has_only_idle_tasks() => Verdict::Unknown,
        Some(reading) if reading.is_check || reading.outcome != Verdict::Unknown => reading.outcome,
        _ if line.hides_status() => Verdict::Unknown,
        _ => Verdict::Passed,
    }
}

impl Work<'_> {
    fn start_check(&self, check: &str, checkout: &Project, like: Option<Environment>) -> Result<Session> {
        let look = Look::take(&self.memory.caller, checkout, LOOK_TIME);
        let session = self.sessions.start(Start {
            cwd: Some(checkout.root.clone()),
            like,
            ..Start::new(Name::Like(VERIFY_SESSION.into()), Program::Check(check.into()))
        })?;
        look.keep_for(&session);
        Ok(session)
    }

    /// Gives the trees of a step's check: those of the first check in its line, or else those of the whole line.
    fn tried_by_step(
        &self,
        session: &Session,
        command: &Command,
        account: &Account,
        trace: Option<Id>,
    ) -> Tried {
        let stored = trace.and_then(|id| self.memory.store.read(|db| db.require::<Trace>(id)).ok()?.body.run);
        let stored =
            stored.filter(|run| account.reading.is_check && !run.tried.is_empty()).map(|run| run.tried);
        let tried = stored.unwrap_or_else(|| {
            // Only the recording has the time of its end.
            let command = &session.recording.commands().pop().unwrap_or_else(|| command.clone());
            let run = Execution { parsed: account.parsed.clone(), ..evidence::run(session, command) };
            self.tried_by((session, command), (&self.memory.caller.checkout(), &run), None, LOOK_TIME)
        });
        tried.into_iter().next().map(|(_, tried)| tried).unwrap_or_default()
    }

    /// Runs the check in a recorded terminal of its own, or goes on waiting for one that is running.
    /// It gets the variables of the shell that it is to be `like`.
    pub fn verify(
        &self,
        mut task: Record<Task>,
        version: Option<i64>,
        number: usize,
        like: Option<Environment>,
        (timeout_ms, budget): (u64, usize),
        ticket: &Ticket,
    ) -> Result<CheckRun> {
        if let Some(named) = version.filter(|named| *named != task.body.version) {
            return Err(self.stale(task, named));
        }
        ensure!(
            task.project == self.memory.project()?,
            "{} belongs to another project; verify it there",
            task.id
        );

        let checkout = self.memory.caller.checkout();
        ensure_verifiable(&task, &checkout)?;
        let step = task.body.step(number)?.clone();
        let check = step.check.context(
            "the step has no check; give it one with update_step. \
             A person can vouch for it with `termkeep task verify --confirm`",
        )?;

        let earlier = step.running.and_then(|(id, _)| self.sessions.lookup(id.as_str()));
        // One that was stopped, as when its server ended, has shown nothing.
        let earlier = earlier.filter(|session| {
            session.meta().end.as_ref().map_or_else(|| session.is_live(), |end| end.exit.code().is_some())
        });
        let session = earlier.map_or_else(|| self.start_check(&check, &checkout, like), Ok)?;

        let outcome = session
            .wait(Wait { exit: true, notice_questions: true, timeout_ms, ..Wait::default() }, ticket)?;
        let Some(exit) = &outcome.status.exit else {
            self.memory.store.write(|db| {
                let mut record: Record<Task> = db.require(task.id)?;
                let step = record.body.step(number)?;
                if step.check.as_ref() == Some(&check) {
                    step.running = Some((session.meta().id.clone(), TreeState::default()));
                }
                db.update(&mut record)
            })?;
            return Ok(CheckRun { task, session, outcome, recorded: None, account: None, verdict: None });
        };

        let log = session.log(&outcome);
        let account = outcome
            .finished
            .as_ref()
            .map(|command| Account::of(&self.memory.caller, &log, command, Some(budget)));
        let finished = outcome.finished.as_ref().zip(account.as_ref());
        let recorded = finished.and_then(|(command, account)| {
            self.record(&session, command, account).or_log("storing a check")?
        });
        let verdict = judged(&check, exit.code(), account.as_ref());
        let trace = recorded.as_ref().map(|recorded| recorded.trace);
        let tried = finished.map(|(command, account)| self.tried_by_step(&session, command, account, trace));
        let verification = Verification {
            at: clock::now_ms(),
            seq: None,
            exit: exit.status(),
            trace,
            by_person: false,
            tried: tried.unwrap_or_default(),
            tree: None,
        };

        let (task, ()) = self.revise(task.id, None, |task, seq| {
            task.move_to(&checkout);
            let step = task.step(number)?;
            ensure!(
                step.check.as_ref() == Some(&check),
                "the step's check was changed while it ran; verify it again"
            );

            step.status = match verdict {
                Verdict::Passed => StepStatus::Verified,
                Verdict::Failed => StepStatus::Failed,
                Verdict::Unknown if [StepStatus::Verified, StepStatus::Failed].contains(&step.status) => {
                    StepStatus::Pending
                }
                Verdict::Unknown => step.status,
            };
            step.updated_at = verification.at;
            step.verification = Some(Verification { seq: Some(seq), ..verification });
            step.running = None;
            Ok(())
        })?;
        Ok(CheckRun { task, session, outcome, recorded, account, verdict: Some(verdict) })
    }

    /// A person vouches for a step.
    pub fn confirm(&self, task: Id, version: Option<i64>, number: usize) -> Result<Record<Task>> {
        let (caller, checkout) = (&self.memory.caller, self.memory.caller.checkout());
        ensure_verifiable(&self.memory.store.read(|db| db.require(task))?, &checkout)?;
        let look = Look::take(caller, &checkout, checkout.time_left());
        let verification = Verification {
            at: clock::now_ms(),
            seq: None,
            exit: None,
            trace: None,
            by_person: true,
            tried: look.tree.map_or_else(Tried::unknown, Tried::on),
            tree: None,
        };

        let confirm = |task: &mut Task, seq| {
            task.step(number).map(|step| {
                step.status = StepStatus::Verified;
                step.updated_at = verification.at;
                step.verification = Some(Verification { seq: Some(seq), ..verification });
                step.running = None;
            })
        };
        Ok(self.revise(task, version, confirm)?.0)
    }
}
