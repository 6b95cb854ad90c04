//! The verdicts on a session's commands. Its host judges nothing, so its clients keep them beside the commands.

use std::collections::HashMap;
use std::fs;
use std::io::Write;

use serde::{Deserialize, Serialize};

use super::{Command, Recording};
use crate::files;
use crate::verdict::Verdict;

const VERDICTS: &str = "verdicts.jsonl";

/// This is one line of the file. A later line for the same command replaces an earlier one.
#[derive(Serialize, Deserialize)]
struct Entry {
    number: u32,
    verdict: Verdict,
}

impl Command {
    /// Says whether the command has ended in a way that could hide a failure, and has no verdict yet.
    pub fn lacks_verdict(&self) -> bool {
        self.verdict.is_none() && (self.status() == Some(0) || self.first_run_end.is_some())
    }
}

impl Recording {
    /// Gives the finished commands, with the verdicts that have been kept.
    pub fn commands_with_verdicts(&self) -> Vec<Command> {
        let text = fs::read_to_string(self.dir.join(VERDICTS)).unwrap_or_default();
        let entries = text.lines().filter_map(|line| serde_json::from_str(line).ok());
        let kept: HashMap<u32, Verdict> =
            entries.map(|Entry { number, verdict }| (number, verdict)).collect();
        let judged = |command: Command| Command { verdict: kept.get(&command.number).copied(), ..command };
        self.commands().into_iter().map(judged).collect()
    }

    /// Keeps the verdict on a command. A write may fail without harm, since the command is then judged again.
    pub fn keep_verdict(&self, number: u32, verdict: Verdict) {
        let line = serde_json::to_string(&Entry { number, verdict }).unwrap_or_default() + "\n";
        let _ = files::append_private(&self.dir.join(VERDICTS))
            .and_then(|mut file| file.write_all(line.as_bytes()));
    }
}
