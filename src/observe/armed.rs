//! The calls that are about to run. Each is a file, which says which programs to observe and how to mask what they print.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::ShellCall;
use super::tag::{self, Tag};
use crate::home::Home;
use crate::redact::{Redactor, Rules};
use crate::shell_line::Line;
use crate::{digest, files};

#[derive(Serialize, Deserialize)]
pub struct Armed {
    pub steps: Vec<Step>,
    pub rules: Rules,
    /// While this file exists, the rules are not enough to mask by, and only statuses are kept.
    #[serde(default)]
    pub veto: Option<PathBuf>,
}

/// A step whose program gets a function. That is a check, or another use of a check's program.
#[derive(Serialize, Deserialize)]
pub struct Step {
    pub index: usize,
    pub program: String,
    /// These are the hashes of the arguments that the shell does not expand.
    fixed: Vec<String>,
    has_expansions: bool,
    pub is_check: bool,
    is_piped: bool,
}

/// The folder of the calls that have a check exists only while there is one, so that a shell can tell that by itself.
pub fn checks_folder(home: &Home) -> PathBuf {
    home.observed().join("checks")
}

/// A call without a check is armed too, so that its shell does not take it for a shorter line that it contains.
fn others_folder(home: &Home) -> PathBuf {
    home.observed().join("others")
}

pub fn all(home: &Home) -> Vec<(Tag, PathBuf)> {
    [checks_folder(home), others_folder(home)].into_iter().flat_map(Tag::all_in).collect()
}

/// Prepares the observing of a call whose shell will start in `cwd`. The observers mask by the rules of `redactor`,
/// and keep no text once the file `veto` exists.
pub fn arm(
    home: &Home,
    call: &ShellCall,
    line: &Line,
    cwd: &Path,
    redactor: &Redactor,
    veto: Option<PathBuf>,
) -> Result<()> {
    let tag = Tag::of_call(call, cwd);
    disarm(home, &tag.id);

    let mut steps = Vec::new();
    for start in line.check_starts(call.text) {
        let fixed: Vec<String> = start.fixed_arguments().map(|word| digest::of([word])).collect();
        steps.push(Step {
            index: start.step,
            program: start.program.into(),
            has_expansions: fixed.len() < start.arguments.len(),
            fixed,
            is_check: start.is_check,
            is_piped: start.is_piped,
        });
    }
    let (dir, json) = match steps.is_empty() {
        true => (others_folder(home), Vec::new()),
        false => (checks_folder(home), serde_json::to_vec(&Armed { steps, rules: redactor.rules(), veto })?),
    };
    let path = dir.join(tag.to_string());
    let write = || {
        files::create_private_dir(&dir)?;
        let written = files::append_private(&path).and_then(|mut file| file.write_all(&json));
        written.with_context(|| format!("cannot write {}", path.display()))
    };
    // Another call's end may remove the empty folder in between.
    write().or_else(|_| write())
}

/// Removes a call, and those that have expired. It gives the call's tag if that had a check, and the tags of the rest.
pub fn disarm(home: &Home, id: &str) -> (Option<Tag>, Vec<Tag>) {
    let (mut own, mut rest) = (None, Vec::new());
    for (tag, path) in all(home) {
        if tag.id != id && !tag.has_expired() {
            rest.push(tag);
        } else if fs::remove_file(&path).is_ok() && tag.id == id && path.starts_with(checks_folder(home)) {
            own = Some(tag);
        }
    }
    let _ = fs::remove_dir(checks_folder(home));
    (own, rest)
}

/// Finds the call that a shell has been given `script` for, and makes a tag for that shell.
pub fn find(home: &Home, script: &str, session: &str, cwd: &Path) -> Option<(PathBuf, Tag)> {
    let script = tag::squeezed(script);
    let mut calls = all(home);
    calls.retain(|(call, _)| call.line.is_in(&script));
    let longest = calls.iter().map(|(call, _)| call.line).max_by_key(|line| line.len)?;
    calls.retain(|(call, _)| call.line == longest);

    let shell = Tag::of_shell(longest, session, cwd);
    let (_, path) = calls.into_iter().max_by_key(|(call, _)| (call.likeness(&shell), call.at))?;
    Some((path, shell))
}

impl Armed {
    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    fn fitting(&self, words: &[String]) -> impl Iterator<Item = &Step> {
        let hashes: Vec<String> = words.iter().skip(1).map(|word| digest::of([word])).collect();
        self.steps.iter().filter(move |step| words.first() == Some(&step.program) && step.fits(&hashes))
    }

    /// Says whether a step may be running `words`, and every such step feeds a pipe by itself.
    pub fn is_piped(&self, words: &[String]) -> bool {
        self.fitting(words).next().is_some() && self.fitting(words).all(|step| step.is_piped)
    }

    /// Finds the step that runs `words`. Among steps that are alike, it is the first that has not been `seen`.
    pub fn step(&self, words: &[String], seen: &[usize]) -> Option<&Step> {
        // Of equals the last is the maximum, so those that have not been seen are ranked in reverse.
        self.fitting(words).max_by_key(|step| {
            (step.fixed.len(), (!seen.contains(&step.index)).then_some(std::cmp::Reverse(step.index)))
        })
    }
}

impl Step {
    fn fits(&self, hashes: &[String]) -> bool {
        let mut rest = hashes.iter();
        match self.has_expansions {
            true => self.fixed.iter().all(|fixed| rest.any(|hash| hash == fixed)),
            false if self.fixed.is_empty() => hashes.is_empty(),
            // An alias may have put flags in front.
            false => hashes.ends_with(&self.fixed),
        }
    }
}
