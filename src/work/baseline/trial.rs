//! Runs the checks of a line on a copy of the base, in a process and a session of their own.
//!
//! That session is hidden and is never remembered, so a base run can outlast a call and stays out of the
//! project's runs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::{Captures, Regex};

use super::copy::Replica;
use super::history::WORK_MS;
use super::ignored::{self, LeftOut};
use super::kept::{Kept, Scratch};
use super::printing::{self, Printed};
use super::{Base, dependencies, sweep};
use crate::memory::model::{Execution, Run, Trace};
use crate::project::Project;
use crate::redact::PLACEHOLDER;
use crate::shell_line::{quote, resolved};
use crate::store::{Record, Select};
use crate::verdict::{Ending, Output, Reading, Sample};
use crate::work::Work;
use crate::{descriptors, executable, files};

/// This hidden command takes a trace, the base's branch and commit, and the hash of the shell's variables.
pub const TRIAL_COMMAND: &str = "run-on-base";
const PYTHON_GUARD: &str = include_str!("sitecustomize.py");

type Variables = BTreeMap<String, String>;

struct Trial {
    copy: Replica,
    /// These ignored files and folders of the checkout are in the copy as they are today.
    brought: Vec<PathBuf>,
    left_out: Vec<LeftOut>,
    /// By this file the work has changed the dependencies.
    changed: Option<PathBuf>,
    scratch: Scratch,
}

impl Work<'_> {
    /// Does the work of [`TRIAL_COMMAND`]. It prints what the checks print, and last what follows from that.
    pub fn run_on_base(&self, arguments: &[String]) -> Result<()> {
        let [trace, branch, commit, variables] = arguments else {
            bail!("`termkeep run --baseline` calls this")
        };
        let (caller, base) = (&self.memory.caller, Base { branch: branch.clone(), commit: commit.clone() });
        let (trace, runs) = self.memory.store.read(|db| {
            let trace: Record<Trace> = db.require(trace.parse().ok().context("that is no trace")?)?;
            let runs = Run::of_trace(db, &trace)?;
            Ok((trace, runs))
        })?;
        let edited = self.edited_before(&trace)?;
        let ran = trace.body.run.unwrap_or_default();
        let checkout = Project::of(Path::new(&runs.first().context("the line has no check")?.body.workspace));

        sweep(&caller.home, 0);
        println!("Copying {base} and the dependencies.");
        let trial = Scratch::new(&caller.home).and_then(|scratch| Trial::new(&checkout, &base, scratch));
        for Record { body: run, .. } in &runs {
            println!("$ {}", run.command);
            let reading = match &trial {
                Ok(trial) => trial.check(run, &ran, self).map_err(|error| format!("{error:#}")),
                Err(error) => Err(format!("{error:#}")),
            };
            let reading = reading.map_err(|because| caller.redactor.text(&because).into());
            let changed = trial.as_ref().ok().and_then(|trial| {
                let is_brought = |file: &&PathBuf| {
                    trial.brought.iter().any(|own| checkout.root.join(file).starts_with(own))
                };
                trial.changed.as_ref().or(edited.iter().find(is_brought))
            });
            let doubt =
                changed.map(|file| format!("with today's dependencies, and {} has changed", file.display()));
            let doubt = doubt.or_else(|| {
                let trial = trial.as_ref().ok()?;
                trial.left_out.iter().find_map(|left| left.doubt(&trial.copy))
            });
            let (command, start, variables) = (run.command.clone(), run.start.clone(), variables.clone());
            Kept { command, start, reading, doubt, variables }.save(&caller.home, run, commit)?;
        }
        drop(trial);
        self.answers(&base, &runs)?.iter().for_each(|answer| println!("{answer}"));
        Ok(())
    }

    /// Lists the files that agents have edited in the day before a trace.
    fn edited_before(&self, trace: &Record<Trace>) -> Result<Vec<PathBuf>> {
        let day = Select::Between(trace.project, trace.at - WORK_MS, trace.at);
        let is_edit = |other: &Record<Trace>| !other.body.files_modified.is_empty();
        let edits = self.memory.store.read(|db| db.select_where(day, usize::MAX, is_edit))?;
        Ok(edits.into_iter().flat_map(|edit| edit.body.files_modified).map(Into::into).collect())
    }
}

/// Gives the paths by which the variables name the checkout, other than its real one.
fn spellings(checkout: &Project) -> Vec<PathBuf> {
    let values: Vec<_> = std::env::vars_os().map(|(_, value)| value).collect();
    let named = values.iter().flat_map(std::env::split_paths).filter(|path| path.is_absolute());
    let spelling = |path: PathBuf| {
        let top = path.ancestors().find(|top| top.canonicalize().is_ok_and(|real| real == checkout.root))?;
        (top != checkout.root).then(|| top.to_owned())
    };
    named.filter_map(spelling).collect()
}

impl Trial {
    fn new(checkout: &Project, base: &Base, scratch: Scratch) -> Result<Self> {
        let copy = Replica::new(checkout, &scratch.path, &spellings(checkout))?;
        let repositories = copy.check_out(checkout, &base.commit)?;
        let work_began = ignored::work_began(checkout, &base.commit)?;
        let (brought, left_out) = dependencies::bring(&copy, &repositories, work_began)?;
        dependencies::ensure_linked(&copy)?;
        let changed = dependencies::changed_by_work(&copy, checkout, &base.commit)?;
        files::create_private_dir(&scratch.path.join("python"))?;
        fs::write(scratch.path.join("python/sitecustomize.py"), PYTHON_GUARD)?;
        Ok(Self { copy, brought, left_out, changed, scratch })
    }

    /// The guard writes here how today's code has got into a run.
    fn report(&self) -> PathBuf {
        self.scratch.path.join("report")
    }

    /// Runs one check of the line that `ran`, and reads its output once that is masked.
    fn check(&self, run: &Run, ran: &Execution, work: &Work) -> Result<Reading> {
        let line = run.line();
        let [(at, _)] = line.checks().collect::<Vec<_>>()[..] else {
            bail!("it is not known which of the line's checks has failed")
        };
        ensure!(!line.asks_to_watch(), "the check would watch for changes and never end");
        ensure!(
            !run.command.contains(PLACEHOLDER),
            "the check names a secret, which is not kept; export it first"
        );
        let here = line.folder_of(at, &run.start);
        let folder = self.copy.place_of(&here).context("the check has run outside the checkout")?;
        let is_inside = folder.canonicalize().is_ok_and(|real| real.starts_with(&self.copy.root));
        ensure!(is_inside, "that commit has no folder {}", here.strip_prefix(&self.copy.original)?.display());

        let variables = self.variables(&folder);
        let words: Vec<String> = line
            .written(at)
            .iter()
            .map(|word| self.word(word, &ran.command, &folder, &variables))
            .collect::<Result<_>>()?;
        let search = variables.get("PATH").map(|path| path.as_ref());
        let program = line
            .call(at)
            .0
            .first()
            .and_then(|name| executable::find(&self.copy.moved(name), search, &folder));
        if let Some(real) = program.and_then(|program| program.canonicalize().ok()) {
            ensure!(
                !real.starts_with(&self.copy.original),
                "the program is a link to today's {}",
                real.display()
            );
        }

        let mut shell = descriptors::command("bash");
        shell.args(["-c", &words.join(" ")]).current_dir(&folder).stdin(Stdio::null());
        shell.envs(variables).env_remove("BASH_ENV");
        let Printed { exit, text } = match printing::was_on_terminal(run, ran) {
            true => printing::on_terminal(shell, work.sessions)?,
            false => printing::into_file(shell, &self.scratch.path.join("output"))?,
        };
        if let Ok(leak) = fs::read_to_string(self.report()) {
            bail!(leak);
        }

        let (copy, original) = (self.copy.root.to_string_lossy(), self.copy.original.to_string_lossy());
        let text = work.memory.caller.redactor.text(&text.replace(&*copy, &original)).into_owned();
        let ending = Ending { exit, was_stopped: exit.is_none(), ..Ending::default() };
        Ok(Output::read(&Sample::of_text(&text)).judge(&line.alone(at), &ending))
    }

    /// Gives the shell's variables as they lead to the copy, and those that keep tools from writing where they usually do.
    fn variables(&self, folder: &Path) -> Variables {
        let inherited = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let mut variables: BTreeMap<_, _> =
            inherited.map(|(name, value)| (name, self.copy.moved(&value))).collect();
        let python = self.with_guard(variables.get("PYTHONPATH").map_or("", String::as_str));
        // cargo builds inside the copy, so that a target folder of the user's never gets the base's build.
        let is_crate = |top: &&Path| top.starts_with(&self.copy.root) && top.join("Cargo.toml").exists();
        let target = folder.ancestors().filter(is_crate).last().unwrap_or(&self.copy.root).join("target");
        let paths = [
            ("PWD", folder),
            ("CARGO_TARGET_DIR", &target),
            ("CARGO_BUILD_BUILD_DIR", &target),
            ("TERMKEEP_BASE_ORIGINAL", &self.copy.original),
            ("TERMKEEP_BASE_COPY", &self.copy.root),
            ("TERMKEEP_BASE_REPORT", &self.report()),
        ];
        variables.extend(paths.map(|(name, path)| (name.into(), path.to_string_lossy().into())));
        // uv would point an environment outside the checkout at the copy.
        let settings =
            [("PYTHONPATH", python.as_str()), ("PYTHONDONTWRITEBYTECODE", "1"), ("UV_NO_SYNC", "1")];
        variables.extend(settings.map(|(name, value)| (name.into(), value.into())));
        variables
    }

    fn with_guard(&self, python_path: &str) -> String {
        let separator = if python_path.is_empty() { "" } else { ":" };
        format!("{}{separator}{python_path}", self.scratch.path.join("python").display())
    }

    /// Gives a word of the check for bash, as it leads to the copy. One that may lead to today's code is an error.
    fn word(&self, word: &str, typed: &str, folder: &Path, variables: &Variables) -> Result<String> {
        let is_variable =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let (name, value) = match word.split_once('=') {
            Some((name, value)) if is_variable(&name.replace('-', "_")) => (&word[..=name.len()], value),
            _ => ("", word),
        };
        let is_literal = typed.contains(&format!("'{value}'")) || typed.contains(&format!("'{word}'"));
        let is_quoted = is_literal || typed.contains(&format!("{value}\""));
        let value = match value.strip_prefix("~/") {
            _ if is_literal => value.into(),
            Some(rest) if !is_quoted => expanded(&format!("$HOME/{rest}"), name, variables)?,
            _ => expanded(value, name, variables)?,
        };
        let value = self.copy.moved(&value);

        for path in value.split(':').filter(|_| name != "PATH=").map(|part| resolved(folder, part)) {
            let is_program = path.is_file() && path.parent().is_some_and(|parent| parent.ends_with("bin"));
            let is_own =
                path.starts_with(&self.copy.root) || path.starts_with("/dev") || path.parent().is_none();
            ensure!(
                is_own || is_program || !path.exists(),
                "the check names {}, which is outside the checkout",
                path.display()
            );
        }

        let value = if name == "PYTHONPATH=" { self.with_guard(&value) } else { value };
        let is_pattern = !is_quoted
            && value.contains(['*', '?', '{'])
            && !value.contains(|c: char| " \t\n\\'\"();&|<>#$`".contains(c));
        Ok(format!("{name}{}", if is_pattern { value } else { quote(&value) }))
    }
}

/// Puts in the values of the variables that a word names. It is `assigned` to one, which may be unset so far.
fn expanded(word: &str, assigned: &str, variables: &Variables) -> Result<String> {
    static NAMED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$([A-Za-z_]\w*)|\$\{(\w+)\}").expect("the pattern is valid"));
    let word = word.replace("$(pwd)", "${PWD}");
    let rest = NAMED.replace_all(&word, "");
    ensure!(
        !["$(", "${", "`"].iter().any(|start| rest.contains(start)),
        "only its shell could work out {word}"
    );

    let mut missing = None;
    let text = NAMED.replace_all(&word, |found: &Captures| {
        let (_, [name]) = found.extract();
        if !variables.contains_key(name) && assigned.strip_suffix('=') != Some(name) {
            missing = Some(name.to_owned());
        }
        variables.get(name).cloned().unwrap_or_default()
    });
    missing.map_or(Ok(text.into()), |name| bail!("the check names ${name}, which is not exported"))
}
