//! Deletes the code-mode scripts of Codex that version 1 of the database took for commands, with every quotation
//! of them. They may hold a password that was typed through termkeep.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::Failure;
use crate::excerpt;
use crate::memory::model::{Episode, Finding, Observation, Summary, Trace};
use crate::store::{Db, Id, Record, Select, SessionKey};

const STAND_IN: &str = "a script";

#[derive(Default)]
struct Scripts {
    ids: HashSet<Id>,
    /// The start of each, on one line.
    texts: BTreeSet<String>,
}

impl Scripts {
    /// Whether `text` is one of them, which may have been cut short.
    fn have(&self, text: &str) -> bool {
        let start = text.trim_end_matches('…');
        self.texts.range(start.to_owned()..).next().is_some_and(|script| match start == text {
            true => script == text,
            false => script.starts_with(start),
        })
    }

    fn begin(&self, traces: &[Id]) -> bool {
        traces.first().is_some_and(|id| self.ids.contains(id))
    }
}

pub fn delete(db: &Db, key: SessionKey) -> Result<()> {
    let is_script = |trace: &Record<Trace>| {
        trace.body.tool_name.as_deref() == Some("exec") && trace.body.tool_input.is_string()
    };
    let mut scripts = Scripts::default();
    for trace in db.select_where(Select::Session(key), usize::MAX, is_script)? {
        scripts.texts.extend(trace.body.run.map(|run| excerpt::line(&run.command, 400)));
        scripts.ids.insert(trace.id);
        db.delete(trace.id)?;
    }
    if !scripts.ids.is_empty() {
        delete_quotations(db, key, &scripts)?;
        db.want_scrub()?;
    }
    db.finish_scripted(key)
}

fn delete_quotations(db: &Db, key: SessionKey, scripts: &Scripts) -> Result<()> {
    let session = db.session(key)?;
    let since = Select::Between(session.project, session.started_at.saturating_sub(1), i64::MAX);
    for failure in db.select::<Failure>(since, usize::MAX)? {
        if scripts.ids.contains(&failure.body.trace) {
            db.delete(failure.id)?;
        }
    }

    let quotes = |seen: &Record<Observation>| {
        scripts.begin(&seen.body.traces) || seen.body.commands.iter().any(|command| scripts.have(command))
    };
    for mut seen in db.select_where(since, usize::MAX, quotes)? {
        let Observation { finding, title, description, commands, traces, .. } = &mut seen.body;
        if *finding == Finding::FilesChanged {
            *title = format!("Changed files for: {STAND_IN}");
        } else if scripts.begin(traces) {
            db.delete(seen.id)?;
            continue;
        }
        for command in commands.iter_mut().filter(|command| scripts.have(command)) {
            *description = description.replace(command.as_str(), STAND_IN);
            *command = STAND_IN.into();
        }
        db.update(&mut seen)?;
    }

    for mut episode in db.select::<Episode>(Select::Session(key), usize::MAX)? {
        if scripts.begin(&episode.body.traces) {
            episode.body.task = STAND_IN.into();
        }
        episode.body.commands.retain(|command| !scripts.have(command));
        episode.body.traces.retain(|id| !scripts.ids.contains(id));
        db.update(&mut episode)?;
    }
    for mut summary in db.select::<Summary>(Select::Session(key), usize::MAX)? {
        summary.body.passed.retain(|command| !scripts.have(command));
        summary.body.failed.retain(|command| !scripts.have(command));
        db.update(&mut summary)?;
    }
    let mentions = scripts.ids.iter().flat_map(|id| [format!("[{id},"), format!("[{id}]")]);
    db.unquote_in_handoffs(session.project, &mentions.collect::<Vec<_>>())
}
