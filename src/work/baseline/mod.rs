//! Says whether a failure is new, or was there at the commit that the work started from.
//!
//! `base` finds that commit, `history` knows the runs on it, and `compare` sorts a run's failures. On request `trial`
//! runs the checks on a `copy` of it with its `dependencies` and other `ignored` files, and the result is `kept`.

mod base;
mod compare;
mod copy;
mod dependencies;
mod history;
mod ignored;
mod kept;
mod printing;
mod trial;

use std::path::Path;

use anyhow::Result;
pub use base::Base;
pub use compare::Against;
use kept::Kept;
pub use kept::{Note, sweep};
pub use trial::TRIAL_COMMAND;

use super::Work;
use crate::memory::model::{Help, Run, Trace};
use crate::project::Project;
use crate::session::{Environment, Name, Program, Start, Ticket, Wait};
use crate::shell_line::Line;
use crate::store::{Id, Record};
use crate::verdict::Verdict;
use crate::{digest, executable};

/// The name of a session that runs checks on the base starts with this.
pub const BASELINE_SESSION: &str = "baseline-";
const STASH_HINT: &str = "to learn whether a failure was there before, there is no need for `git stash`: term_run with \
    baseline=true, or `termkeep run --baseline 'CHECK'`, also runs the check on the commit that this work started from, and \
    leaves the checkout alone";

/// Gives a hash of the variables that may change what a check does.
fn hash_of(like: Option<&Environment>) -> String {
    let is_steady =
        |name: &str| !name.starts_with("TERMKEEP_") && !["PWD", "OLDPWD", "SHLVL", "_"].contains(&name);
    let variables =
        like.iter().flat_map(|like| like.exported.iter().flatten()).filter(|(name, _)| is_steady(name));
    digest::of(variables.flat_map(|(name, value)| [name, value]))[..12].into()
}

fn remark(against: &Against, run: &Run, is_one_of_several: bool) -> String {
    let which = if is_one_of_several { format!("`{}` ", run.name()) } else { String::new() };
    format!("{which}{against}")
}

impl Work<'_> {
    fn runs_of(&self, trace: Id) -> Result<Vec<Record<Run>>> {
        self.memory.store.read(|db| Run::of_trace(db, &db.require::<Trace>(trace)?))
    }

    /// Removes the kept results of a line's checks, so that the next baseline runs them again.
    pub(super) fn forget_baselines(&self, trace: Id) -> Result<()> {
        if self.memory.store.read(|db| db.exists(trace))? {
            self.runs_of(trace)?.iter().for_each(|run| Kept::forget_all(&self.memory.caller.home, &run.body));
        }
        Ok(())
    }

    /// Gives the remarks on the tests of a line that were already failing, unless the `listener` has had the same.
    pub fn already_failing(&self, trace: Id, listener: &str) -> Result<Vec<String>> {
        let (runs, mut remarks) = (self.runs_of(trace)?, Vec::new());
        for run in runs.iter().filter(|run| run.body.verdict() == Verdict::Failed && run.body.is_decided()) {
            let against = self.against_base(run)?.filter(|against| !against.already_failing.is_empty());
            let news = against.filter(|against| self.is_news(against, listener));
            remarks.extend(news.map(|against| remark(&against, &run.body, runs.len() > 1)));
        }
        Ok(remarks)
    }

    fn is_news(&self, against: &Against, listener: &str) -> bool {
        Note::of(&self.memory.caller.home, &[listener, &against.to_string()]).make()
    }

    /// Gives the hint for a line that runs a check while the work is in the stash, once for each `listener`.
    pub fn stash_hint(&self, line: &Line, listener: &str) -> Option<String> {
        let home = &self.memory.caller.home;
        let stashed = Note::of(home, &[listener, "stashed"]);
        let is_due = line.has_check() && line.stashed_at_checks().max().unwrap_or_else(|| stashed.exists());
        if let Some(is_stashed) = line.leaves_stashed() {
            _ = if is_stashed { stashed.make() } else { stashed.take() };
        }
        (is_due && Note::of(home, &[listener, STASH_HINT]).make()).then(|| STASH_HINT.into())
    }

    /// Runs the checks of a stored line on the base, with the variables of the shell that it is to be `like`, unless their
    /// results are kept. Gives the remarks, which say how to get the answer if the time does not suffice.
    pub fn baseline(
        &self,
        trace: Id,
        like: Option<Environment>,
        listener: &str,
        timeout_ms: u64,
        ticket: &Ticket,
    ) -> Result<Vec<String>> {
        let (home, runs) = (&self.memory.caller.home, self.runs_of(trace)?);
        let first =
            runs.first().ok_or_else(|| anyhow::anyhow!("the line has run no test, build or lint here"))?;
        let checkout = Project::of(Path::new(&first.body.workspace));
        let (base, variables) = (Base::of(&checkout)?, hash_of(like.as_ref()));

        let is_settled = |run: &Record<Run>| {
            Kept::of(home, &run.body, &base.commit).is_some_and(|kept| kept.variables == variables)
                && self
                    .against_kept(&base, run)
                    .is_ok_and(|against| against.is_some_and(|against| against.because.is_none()))
        };
        if runs.iter().all(is_settled) {
            let help = Help::kept_result(&format!("`{}` on {base}", first.body.name()), trace);
            self.note_help(self.memory.caller.agent(), &checkout, help, None);
        } else {
            let checks =
                runs.iter().map(|run| format!("{} {}", run.body.folder().display(), run.body.command));
            let name = format!(
                "{BASELINE_SESSION}{:.6}",
                digest::of(checks.chain([base.commit.clone(), variables.clone()]))
            );
            let session = match self.sessions.lookup(&name).filter(|session| session.is_live()) {
                Some(running) => running,
                None => {
                    runs.iter().for_each(|run| Kept::forget(home, &run.body, &base.commit));
                    let own = executable::own()?.to_string_lossy().into();
                    let argv = vec![
                        own,
                        TRIAL_COMMAND.into(),
                        trace.to_string(),
                        base.branch.clone(),
                        base.commit.clone(),
                        variables.clone(),
                    ];
                    self.sessions.start(Start {
                        cwd: Some(checkout.root.clone()),
                        env: [("TERMKEEP_HOME".into(), home.path().to_string_lossy().into())].into(),
                        like,
                        is_unremembered: true,
                        ..Start::new(Name::Exact(name.clone()), Program::Argv(argv))
                    })?
                }
            };
            if session.wait(Wait { exit: true, timeout_ms, ..Wait::default() }, ticket)?.status.exit.is_none()
            {
                return Ok(vec![format!(
                    "against {base}: not known yet, since the run there goes on. term_wait session={name}, or `termkeep wait {name}`, ends with the answer"
                )]);
            }
        }
        for run in &runs {
            self.against_kept(&base, run)?.inspect(|against| _ = self.is_news(against, listener));
        }
        self.answers(&base, &runs)
    }

    /// Gives a remark for each run, from the kept results.
    fn answers(&self, base: &Base, runs: &[Record<Run>]) -> Result<Vec<String>> {
        let answer = |run: &Record<Run>| {
            let against = self
                .against_kept(base, run)?
                .unwrap_or_else(|| Against::unknown(base, "the run there was cut off"));
            Ok(remark(&against, &run.body, runs.len() > 1))
        };
        runs.iter().map(answer).collect()
    }
}
