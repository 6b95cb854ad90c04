//! A briefing that is stored for whoever comes next, and the same for one recorded session.

use std::fmt::Write;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{CheckpointDraft, Work};
use crate::export::{fenced, inline};
use crate::memory::error_lines;
use crate::memory::model::{Author, Note, redact_all};
use crate::project::Project;
use crate::recording::Source;
use crate::redact::Redactor;
use crate::store::{Body, Id, Kind, Place, Record, Select};
use crate::{clock, digest, excerpt};

const PACKET_BYTES: usize = 8000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handoff {
    pub from: String,
    pub to: Option<String>,
    pub note: Option<String>,
    pub task: Option<Id>,
    pub version: Option<i64>,
    pub checkpoint: Id,
    pub briefing: String,
}

impl Body for Handoff {
    const KIND: Kind = Kind::Handoff;

    fn redact(&mut self, redactor: &Redactor) {
        redact_all(
            redactor,
            [&mut self.briefing, &mut self.from].into_iter().chain(&mut self.note).chain(&mut self.to),
        );
    }
}

impl Handoff {
    pub fn markdown(&self, at: i64) -> String {
        let to = self.to.as_ref().map(|to| format!(" to {}", inline(to))).unwrap_or_default();
        let note = self.note.as_ref().map(|note| format!("{note}\n\n")).unwrap_or_default();
        format!(
            "# Handoff from {}{to}\n\n{}\n\n{note}{}\n",
            inline(&self.from),
            clock::iso(at),
            self.briefing.replace("\n## ", "\n\n## ")
        )
    }
}

/// What a session's handoff holds besides its commands and errors.
#[derive(Clone, Copy, Default, clap::Args)]
pub struct SessionExtras {
    /// With --session: add the branch, status and diff
    #[arg(long, visible_alias = "diff")]
    pub include_git: bool,
    /// With --session: add the project's files
    #[arg(long, visible_alias = "tree")]
    pub include_tree: bool,
    /// With --session: add the whole log
    #[arg(long, visible_alias = "log")]
    pub include_logs: bool,
}

impl Work<'_> {
    /// Takes a checkpoint, and stores the briefing as it stands.
    pub fn handoff(
        &self,
        checkout: &Project,
        task: Option<&str>,
        author: Author,
        to: Option<String>,
        note: Option<String>,
    ) -> Result<Record<Handoff>> {
        let (found, from) = (self.find_task(task)?, author.agent.clone());
        let title = format!("handoff{}", to.as_ref().map(|to| format!(" to {to}")).unwrap_or_default());
        let draft = CheckpointDraft {
            note: Some(note.as_ref().map_or(title.clone(), |note| format!("{title}: {note}"))),
            title: Some(title),
            task: found.map(|task| task.id),
            author,
        };
        let (checkpoint, briefing) =
            (self.checkpoint(checkout, draft)?, self.briefing(task, None, PACKET_BYTES)?);
        let handoff = Handoff {
            from,
            to,
            note,
            task: briefing.task,
            version: briefing.version,
            checkpoint: checkpoint.id,
            briefing: briefing.text,
        };
        self.memory.store.write(|db| {
            db.insert(digest::uuid(), Place { at: clock::now_ms(), ..checkpoint.place() }, handoff)
        })
    }

    pub fn handoffs(&self, limit: usize) -> Result<Vec<Record<Handoff>>> {
        let project = self.memory.project()?;
        self.memory.store.read(|db| db.select(Select::All(project), limit))
    }

    /// Deletes a memory, the lines of stored handoffs that quote it, and every old copy in the files.
    pub fn forget(&self, reference: &str) -> Result<Id> {
        let id = self.memory.change(reference, Kind::Memory, |db, id| {
            let (project, mention) = (db.require::<Note>(id)?.project, format!("[{id}]"));
            for mut handoff in db
                .select::<Handoff>(Select::All(project), usize::MAX)?
                .into_iter()
                .filter(|handoff| handoff.body.briefing.contains(&mention))
            {
                handoff.body.briefing = handoff
                    .body
                    .briefing
                    .lines()
                    .filter(|line| !line.contains(&mention))
                    .collect::<Vec<_>>()
                    .join("\n");
                db.update(&mut handoff)?;
            }
            db.delete(id).map(|_| id)
        })?;
        self.memory.store.scrub().map(|()| id)
    }

    /// One recording as Markdown for another agent.
    pub fn session_handoff(&self, source: &Source, extras: SessionExtras) -> Result<String> {
        let (log, meta, mut out) =
            (source.log()?, source.recording().map(|recording| &recording.meta), String::new());
        writeln!(out, "# Handoff of session {}\n", inline(&source.title))?;
        if let Some(meta) = meta {
            let state = meta
                .end
                .as_ref()
                .map_or("running".into(), |end| format!("exited {}", end.exit.status().unwrap_or(-1)));
            writeln!(
                out,
                "- Command: {}\n- Directory: {}\n- Status: {state}",
                inline(&meta.command),
                inline(&meta.cwd.to_string_lossy())
            )?;
        }
        writeln!(out, "- Duration: {}\n\n## Commands\n", clock::duration(source.duration_ms()?))?;
        let mut errors = Vec::new();
        for command in source.commands() {
            let exit = command.status().unwrap_or(-1);
            writeln!(
                out,
                "{}. exit {exit}\n\n{}",
                command.number,
                fenced("sh", &excerpt::head(&command.text, 2000))
            )?;
            let output =
                (exit != 0).then(|| log.ends(command.lines.clone(), 20_000, false, |_| String::new()).text);
            errors.extend(output.iter().flat_map(|output| error_lines(output)));
        }
        let possible = crate::session::regex("(?i)error|fail|panic|fatal")?;
        let others = log.grep(log.range(), &possible, 4000).0.text;
        errors.extend(
            others
                .lines()
                .filter_map(|line| Some(line.split_once(": ")?.1.to_owned()))
                .filter(|line| !errors.contains(line))
                .collect::<Vec<_>>(),
        );
        if !errors.is_empty() {
            writeln!(out, "## Errors\n\n{}", fenced("text", &errors[..errors.len().min(20)].join("\n")))?;
        }
        let (title, bytes) =
            if extras.include_logs { ("Log", 16 << 20) } else { ("End of the output", 8192) };
        writeln!(out, "## {title}\n\n{}", fenced("text", &log.end(log.range(), bytes, false).text))?;
        let checkout = meta.map_or_else(|| self.memory.caller.checkout(), |meta| Project::of(&meta.cwd));
        if extras.include_git && checkout.is_git() {
            let (status, base) = (
                checkout.git_text(["status", "--short", "--branch"])?,
                checkout.base(checkout.commit().as_deref())?,
            );
            let diff = source
                .redactor
                .text(&checkout.git_text(["diff-index", "-p", "--no-ext-diff", &base, "--"])?)
                .into_owned();
            writeln!(
                out,
                "## Git\n\n{}\n{}",
                fenced("text", &status),
                fenced("diff", &excerpt::head(&diff, 20_000))
            )?;
        } else if extras.include_git {
            writeln!(out, "## Git\n\nThe session did not run in a git repository.\n")?;
        }
        if extras.include_tree {
            let files: Vec<String> =
                checkout.walk(4, 500).iter().map(|path| path.display().to_string()).collect();
            writeln!(out, "## Project tree\n\n{}", fenced("text", &files.join("\n")))?;
        }
        Ok(source.redactor.text(out.trim_end()).into_owned() + "\n")
    }
}
