//! Deletes traces with every quotation of them in what was derived.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::Failure;
use crate::excerpt;
use crate::memory::model::{Episode, Finding, Help, Observation, Run, Summary, Trace, Wording};
use crate::store::{ConversationKey, Db, Id, Record, Select};

struct Gone<'a> {
    ids: HashSet<Id>,
    /// The start of each one's command, prompt or reply, on one line.
    texts: BTreeSet<String>,
    /// One of them has changed the agent's to-do list or plan.
    has_planning: bool,
    stand_in: &'a str,
}

impl Gone<'_> {
    /// Whether `text` is one of theirs, which may have been cut short.
    fn have(&self, text: &str) -> bool {
        let start = text.trim_end_matches('…');
        self.texts.range(start.to_owned()..).next().is_some_and(|own| match start == text {
            true => own == text,
            false => own.starts_with(start),
        })
    }

    fn replace(&self, text: &mut String) {
        if self.have(text) {
            *text = self.stand_in.into();
        }
    }
}

/// They are of one session. `stand_in` takes their place where something must be said.
pub fn delete_traces(db: &Db, traces: Vec<Record<Trace>>, stand_in: &str) -> Result<()> {
    let Some(key) = traces.first().and_then(|trace| trace.conversation) else { return Ok(()) };
    let mut gone = Gone { ids: HashSet::new(), texts: BTreeSet::new(), has_planning: false, stand_in };
    let project = traces[0].project;
    db.unquote_in_handoffs(project, &super::recipes::forget(db, project, &traces)?)?;
    let replies: Vec<String> = traces.iter().filter_map(|trace| trace.body.reply().cloned()).collect();
    Help::forget(db, project, &[], &replies)?;
    for trace in traces {
        for run in Run::of_trace(db, &trace)? {
            db.delete(run.id)?;
        }
        let Record { id, body, .. } = trace;
        gone.has_planning |= body.planning.is_some();
        gone.texts
            .extend(body.user_prompt.iter().map(|prompt| excerpt::line(Wording::request(prompt), 4000)));
        let texts = [body.run.map(|run| run.command), body.user_prompt, body.final_response, body.cut_off];
        gone.texts.extend(texts.into_iter().flatten().map(|text| excerpt::line(&text, 4000)));
        gone.ids.insert(id);
        db.delete(id)?;
    }
    db.want_scrub()?;
    delete_quotations(db, key, &gone)
}

fn delete_quotations(db: &Db, key: ConversationKey, gone: &Gone) -> Result<()> {
    let conversation = db.conversation(key)?;
    let since = Select::Between(conversation.project, conversation.started_at.saturating_sub(1), i64::MAX);
    let mut quoted: Vec<Id> = gone.ids.iter().copied().collect();
    for failure in db.select::<Failure>(since, usize::MAX)? {
        if gone.ids.contains(&failure.body.trace) {
            db.delete(failure.id)?;
        }
    }

    let cites = |traces: &[Id]| traces.iter().any(|id| gone.ids.contains(id));
    let quotes = |seen: &Record<Observation>| {
        cites(&seen.body.traces)
            || (seen.body.finding == Finding::Fix
                && seen.body.commands.iter().any(|command| gone.have(command)))
    };

    for mut seen in db.select_where(since, usize::MAX, quotes)? {
        let Observation { finding, title, description, commands, traces, diff, .. } = &mut seen.body;
        if *finding == Finding::FilesChanged {
            *title = format!("Changed files for: {}", gone.stand_in);
        } else if cites(&traces[..traces.len().min(1)]) {
            db.delete(seen.id)?;
            quoted.push(seen.id);
            continue;
        }

        for command in commands.iter_mut().filter(|command| gone.have(command)) {
            *description = description.replace(command.as_str(), gone.stand_in);
            *command = gone.stand_in.into();
        }
        if cites(traces) {
            diff.clear();
        }
        traces.retain(|id| !gone.ids.contains(id));
        db.update(&mut seen)?;
    }

    for mut episode in db.select::<Episode>(Select::Conversation(key), usize::MAX)? {
        let Episode { task, answer, commands, traces, .. } = &mut episode.body;
        if cites(&traces[..traces.len().min(1)]) {
            *task = gone.stand_in.into();
        }
        gone.replace(answer);
        commands.retain(|command| !gone.have(command));
        traces.retain(|id| !gone.ids.contains(id));
        db.update(&mut episode)?;
    }

    for mut summary in db.select::<Summary>(Select::Conversation(key), usize::MAX)? {
        if gone.has_planning {
            summary.body.agenda = super::agenda::replayed(db, key, conversation.derived)?;
            quoted.push(summary.id);
        }
        let before = summary.body.text();
        let Summary { asked, passed, failed, last_reply, cut_off, thread, .. } = &mut summary.body;
        asked.iter_mut().chain([last_reply]).chain(cut_off).for_each(|text| gone.replace(text));
        thread.unquote(|id| gone.ids.contains(&id));
        passed.retain(|command| !gone.have(command));
        failed.retain(|command| !gone.have(command));
        quoted.extend(
            (summary.body.text().contains(gone.stand_in) && summary.body.text() != before)
                .then_some(summary.id),
        );
        db.update(&mut summary)?;
    }
    Help::forget(db, conversation.project, &quoted, &[])?;
    db.unquote_in_handoffs(conversation.project, &quoted)
}
