//! The command that brings back discarded work.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::output::{self, Output};
use crate::memory::model::Trace;
use crate::shell_line::resolved;
use crate::store::{Id, Record};
use crate::tools::Toolbox;
use crate::work::undo::{Cause, Undo, few};
use crate::{clock, excerpt};

#[derive(clap::Args)]
pub struct Args {
    /// An id from --list. Default: the last command that discarded work here, or the last undo
    #[arg(conflicts_with = "list")]
    id: Option<String>,
    /// Only this file or folder. It may be given several times
    #[arg(long, value_name = "PATH", conflicts_with = "list")]
    file: Vec<PathBuf>,
    /// List what can be undone: discards, undos, and the snapshots of prompts
    #[arg(long)]
    list: bool,
    /// With --list: at most this many
    #[arg(long, default_value_t = 20)]
    limit: usize,
}

#[derive(Serialize)]
struct Row {
    id: Id,
    created_at: i64,
    cause: Cause,
    command: String,
    prompt: Option<String>,
    trace: Option<Id>,
    root: PathBuf,
    files: Vec<String>,
    unsaved: Vec<String>,
}

impl Args {
    pub fn run(self, tools: &Toolbox, out: Output) -> Result<ExitCode> {
        let checkout = tools.caller.checkout();
        if !self.list {
            let cwd = fs::canonicalize(&tools.caller.cwd)?;
            let only: Vec<PathBuf> = self.file.iter().map(|file| resolved(&cwd, file)).collect();
            return out.show(&tools.work().undo(&checkout, self.id.as_deref(), &only)?);
        }
        let row = |Record { id, at, body, .. }: Record<Undo>| {
            let Undo { cause, command, trace, root, files, unsaved, .. } = body;
            let prompt = trace.and_then(|trace| tools.memory.require::<Trace>(trace).ok()?.body.user_prompt);
            let prompt = prompt.map(|prompt| excerpt::line(&prompt, 200));
            Row { id, created_at: at, cause, command, prompt, trace, root, files, unsaved }
        };
        let rows: Vec<Row> = tools.work().undos(&checkout, self.limit)?.into_iter().map(row).collect();
        out.print(&rows, |rows| match rows.is_empty() {
            true => "There is nothing to undo here.".into(),
            false => output::table(["ID", "WHEN", "KIND", "WHAT", "FILES"], rows.iter().map(Row::cells)),
        })
    }
}

impl Row {
    fn cells(&self) -> [String; 5] {
        let what = excerpt::line(self.prompt.as_ref().unwrap_or(&self.command), 50);
        [self.id.to_string(), clock::age(self.created_at), self.cause.to_string(), what, few(&self.files)]
    }
}
