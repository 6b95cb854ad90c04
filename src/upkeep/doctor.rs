//! Checks each part for real, and names the remedy for each fault.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use super::check::{Check, Level, fine, flag};
use super::{agent_checks, disk_check, git_check, size};
use crate::caller::Caller;
use crate::embedding::State;
use crate::home::disk;
use crate::memory::Health;
use crate::session::shell;
use crate::shell_line;
use crate::work::Work;
use crate::{clock, excerpt, executable, faults, files, sandbox};

const FIX: &str = "run `termkeep doctor --fix`";
const WEEK_MS: i64 = 7 * 86_400_000;

#[derive(Serialize)]
pub struct Diagnosis {
    /// No check found a fault.
    pub ok: bool,
    pub checks: Vec<Check>,
}

/// `config_error` is why the config could not be read. With `fix`, what is safe to repair is repaired first.
pub fn diagnose(work: Work, config_error: Option<String>, fix: bool) -> Diagnosis {
    let caller = &work.memory.caller;
    let mut checks = Vec::new();
    if fix {
        work.sessions.clear_dead_sockets();
        for (path, mode) in exposed(caller.home.path()) {
            let _ = fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o700));
        }
    }
    checks.push(config(caller, config_error.as_deref()));

    // Without the user's own patterns, nothing may be stored or indexed.
    let sandbox = sandbox::advice().filter(|_| try_writing(caller.home.path()).is_err());
    let shortage = disk::shortage(caller.home.path());
    let access = match (&config_error, fix) {
        _ if sandbox.is_some() || shortage.is_some() => Access::Read,
        (Some(_), _) => Access::Read,
        (None, false) => Access::Store,
        (None, true) => Access::Repair,
    };

    let database = database(work, access);
    let disk = disk_check::check(work, shortage);
    if sandbox.is_some() || shortage.is_some() {
        let remedy = "to check the rest, run `termkeep doctor` outside the sandbox";
        let sandbox = sandbox.filter(|_| shortage.is_none());
        checks.extend(sandbox.map(|advice| flag("sandbox", Level::Warning, advice, remedy)));
        // What only a write would mend, such as a migration that is due, is no fault.
        checks.extend(database.into_iter().filter(|check| check.level == Level::Ok));
        checks.push(disk);
    } else {
        checks.extend(database.into_iter().chain(set_aside(work)));
        checks.extend([permissions(caller.home.path()), disk, hosts(work), shells(work)]);
    }

    checks.push(git_check::git(&caller.checkout()));
    checks.extend(model(work).into_iter().chain(host_faults(work)).chain(recent_faults(caller)));
    checks.extend(work.sessions.backends().list().into_iter().skip(1).map(|backend| match backend.problem {
        None => fine(&backend.name.to_string(), backend.engine),
        Some(problem) => flag(&backend.name.to_string(), Level::Absent, "optional backend", problem),
    }));
    checks.extend(agent_checks::all(caller, access != Access::Read));
    Diagnosis { ok: checks.iter().all(|check| check.level != Level::Fault), checks }
}

/// What the check of the database may do to it first.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Store,
    Repair,
}

/// Names what has failed twice, for each kind of work.
fn set_aside(work: Work) -> Vec<Check> {
    const KINDS: [(&str, &str); 7] = [
        (".json", "hook event"),
        (".command", "command"),
        (".turn", "open turn"),
        (".log", "log"),
        (".job", "job"),
        (".step", "repair"),
        ("", "file"),
    ];
    let (mut names, home) = (work.memory.set_aside(), &work.memory.caller.home);
    let remedy = format!(
        "{FIX} to try again, as after an upgrade; events stay in {}, and {} says what happened",
        home.spool().display(),
        home.faults().display()
    );
    let check = |(ending, noun): (&str, &str)| {
        let own: Vec<String> = names.extract_if(.., |name| name.ends_with(ending)).collect();
        let (count, list) = (excerpt::count(own.len(), noun), excerpt::line(&own.join(", "), 400));
        let detail = format!("{count} could not be read or stored in two attempts; set aside: {list}");
        (!own.is_empty()).then(|| flag("intake", Level::Warning, detail, &remedy))
    };
    KINDS.into_iter().filter_map(check).collect()
}

/// Names the latest different faults of the last week.
fn recent_faults(caller: &Caller) -> Option<Check> {
    let mut recent = faults::logged(&caller.home);
    let (mut seen, since) = (HashSet::new(), clock::now_ms() - WEEK_MS);
    recent.retain(|(at, text)| *at > since && seen.insert(text.clone()));
    let word = |(at, text): &(i64, String)| format!("{} ({})", caller.redactor.text(text), clock::age(*at));
    let latest: Vec<String> = recent.iter().take(3).map(word).collect();
    let remedy = format!("read {}, and remove it once it is dealt with", caller.home.faults().display());
    (!latest.is_empty()).then(|| flag("faults", Level::Warning, latest.join("; "), remedy))
}

fn database(work: Work, access: Access) -> Vec<Check> {
    let memory = work.memory;
    if !memory.exists() && memory.queued().is_empty() {
        return vec![fine("database", "none yet; the first use makes it")];
    }

    let path = memory.caller.home.database();
    let health = match examine(work, access) {
        Ok(health) => health,
        Err(error) => return vec![damaged(&path, format!("{error:#}"))],
    };

    let bytes = files::size_of(&path) + files::size_of(&path.with_extension("db-wal"));
    let file = match health.damage.first() {
        None => fine("database", format!("intact, {}", size(bytes))),
        Some(damage) => damaged(&path, excerpt::line(damage, 200)),
    };
    let index = match &health.index_fault {
        None => fine("index", excerpt::count(health.documents as usize, "document")),
        Some(fault) => flag("index", Level::Fault, fault, FIX),
    };
    vec![file, index, jobs(&health)]
}

fn examine(work: Work, access: Access) -> Result<Health> {
    if access == Access::Repair {
        work.memory.repair()?;
    }
    if access != Access::Read {
        work.catch_up(Duration::from_secs(30));
    }
    work.memory.health(true)
}

fn damaged(database: &Path, how: String) -> Check {
    let remedy = format!(
        "{FIX}; if it stays, save what can be read with `termkeep memory export`, then restore a backup of {} or move it away",
        database.display()
    );
    flag("database", Level::Fault, how, remedy)
}

fn jobs(health: &Health) -> Check {
    let dead: Vec<&str> =
        health.jobs.iter().filter(|job| job.is_dead()).filter_map(|job| job.error.as_deref()).collect();
    if let Some(error) = dead.first() {
        return flag(
            "jobs",
            Level::Fault,
            format!("{} failed: {error}", excerpt::count(dead.len(), "job")),
            FIX,
        );
    }

    let remedy = "any termkeep call works on them; check that nothing holds the database";
    match health.jobs.len() + health.spooled {
        0 => fine("jobs", "none waiting"),
        waiting => flag("jobs", Level::Warning, format!("{waiting} waiting"), remedy),
    }
}

fn config(caller: &Caller, error: Option<&str>) -> Check {
    let path = caller.home.config();
    match (error, &caller.config.warnings[..]) {
        (Some(error), _) => flag("config", Level::Fault, error, "mend that line"),
        (None, []) if path.exists() => fine("config", path.display().to_string()),
        (None, []) => fine("config", "defaults"),
        (None, warnings) => {
            flag("config", Level::Warning, warnings.join("; "), "remove the key, or check its spelling")
        }
    }
}

fn model(work: Work) -> Option<Check> {
    const INSTALL: &str = "run `termkeep model install`";
    let status = work.memory.model_status().ok()?;
    Some(match (status.state, status.waiting) {
        (State::Missing, _) => flag("model", Level::Absent, "search is by words alone", INSTALL),
        (State::Damaged, _) => flag("model", Level::Fault, status.problem.unwrap_or_default(), INSTALL),
        (State::Ready, ..1000) => fine("model", status.name),
        (State::Ready, waiting) => {
            flag("model", Level::Warning, format!("{waiting} records have no vector yet"), INSTALL)
        }
    })
}

/// The data folder and the entries at its top that others may read, with their modes.
fn exposed(home: &Path) -> Vec<(PathBuf, u32)> {
    let paths = files::entries(home).filter(|path| !path.ends_with("config.toml"));
    let modes = [home.into()]
        .into_iter()
        .chain(paths)
        .filter_map(|path| Some((fs::metadata(&path).ok()?.permissions().mode(), path)));
    modes.filter(|(mode, _)| mode & 0o077 != 0).map(|(mode, path)| (path, mode)).collect()
}

fn try_writing(home: &Path) -> Result<()> {
    let existing = disk::existing(home);
    tempfile::tempfile_in(existing)
        .map(drop)
        .with_context(|| format!("cannot write in {}", existing.display()))
}

fn permissions(home: &Path) -> Check {
    match (try_writing(home), exposed(home).first()) {
        (Err(error), _) => {
            flag("permissions", Level::Fault, format!("{error:#}"), "make it writable, or set TERMKEEP_HOME")
        }
        (_, Some((path, mode))) => {
            let remedy = format!(
                "run `termkeep doctor --fix`, or chmod go-rwx {}",
                shell_line::quote(&path.to_string_lossy())
            );
            flag(
                "permissions",
                Level::Fault,
                format!("{} is open to other users (mode {:o})", path.display(), mode & 0o777),
                remedy,
            )
        }
        _ => fine("permissions", format!("{} is private", home.display())),
    }
}

fn hosts(work: Work) -> Check {
    let dead = work.sessions.dead_sockets().len();
    let live = work.sessions.live();
    match (dead, live.iter().find_map(|session| session.status().err())) {
        (0, None) => fine("hosts", format!("{} live", live.len())),
        (0, Some(error)) => flag("hosts", Level::Fault, error, "send that process CONT, or end it"),
        _ => flag(
            "hosts",
            Level::Fault,
            format!("{} died and left a socket", excerpt::count(dead, "host")),
            "run `termkeep doctor --fix`",
        ),
    }
}

/// The newest log of a host's fault, among the sessions of the last week.
fn host_faults(work: Work) -> Option<Check> {
    let since = clock::now_ms() - WEEK_MS;
    let mut recent = work.sessions.all().take_while(|session| session.meta().started_at > since);
    let (name, log) =
        recent.find_map(|session| Some((session.name().to_owned(), session.recording.fault_log()?)))?;
    let remedy = format!("read {}, and remove it once it is dealt with", log.display());
    Some(flag("host faults", Level::Warning, format!("the host of session {name:?} had one"), remedy))
}

fn shells(work: Work) -> Check {
    let chosen = shell::default(work.memory.caller.config.session.shell.as_deref());
    let installed: Vec<&str> =
        ["bash", "zsh", "fish"].into_iter().filter(|shell| executable::is_installed(shell)).collect();
    match work.sessions.try_prompt_marks() {
        Ok(()) => fine(
            "shell",
            format!("{chosen} reports its commands; prompt marks are there for {}", installed.join(", ")),
        ),
        Err(error) => {
            let remedy = "use bash, zsh or fish (`shell` under [session] in the config), \
                and check that its rc file reaches a prompt";
            flag(
                "shell",
                Level::Fault,
                format!("{chosen}: {}", excerpt::line(&format!("{error:#}"), 300)),
                remedy,
            )
        }
    }
}
