//! Starts a session: checks the request, takes the name, and spawns the host.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::spawn;
use super::{Name, Session, Sessions, handle};
use crate::config::Config;
use crate::faults::OrLog;
use crate::home::disk;
use crate::recording::{Backend, Meta, Recording, SessionId, ShellKind};
use crate::session::protocol::{Environment, Launch, Variables};
use crate::session::shell::{self, exports};
use crate::shell_line;
use crate::shell_line::Line;
use crate::terminal::Size;
use crate::{clock, digest, files, limits};

#[derive(Clone, Debug, Default)]
pub enum Program {
    /// An interactive shell with prompt marks.
    #[default]
    Shell,
    Line(String),
    /// A line that means what it would in the agent's shell.
    Check(String),
    Argv(Vec<String>),
}

#[derive(Clone, Debug, Default)]
pub struct Start {
    pub name: Name,
    pub program: Program,
    pub cwd: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub size: Size,
    pub backend: Backend,
    pub keep: bool,
    /// A person's own shell keeps its history, its `!` and its pagers.
    pub personal: bool,
    /// The shell whose folder and variables it gets, in place of the caller's.
    pub like: Option<Environment>,
    /// Its input is kept, for a tape.
    pub script: bool,
    /// Nothing that it runs or prints is remembered or reported.
    pub is_unremembered: bool,
}

impl Start {
    pub fn new(name: Name, program: Program) -> Self {
        Self { name, program, ..Self::default() }
    }
}

impl Sessions {
    pub fn directory(&self, cwd: Option<&Path>) -> Result<PathBuf> {
        let dir = cwd.map_or_else(|| self.caller.cwd.clone(), |cwd| self.caller.path(cwd));
        ensure!(dir.is_dir(), "cwd {} is not a directory, or does not exist", dir.display());
        Ok(dir)
    }

    pub fn start(&self, start: Start) -> Result<Session> {
        self.backends.check(start.backend)?;
        let mut launch = self.plan(&start)?;
        let home = &self.caller.home;
        let explained = |error: anyhow::Error| match disk::shortage(home.path()) {
            Some(shortage) => anyhow!(
                "cannot start a session in {}: {shortage}. `termkeep gc` frees space",
                home.path().display()
            ),
            None => error,
        };
        for dir in [home.sessions(), home.run(), home.names(), home.pending()] {
            files::create_private_dir(&dir).map_err(explained)?;
        }

        // Held until the host listens, so that two clients cannot take one name or the last place.
        let lock = fs::File::open(home.names())?;
        lock.lock().context("cannot lock the session names")?;
        if files::entries(home.run()).count() >= limits::LIVE_SESSIONS {
            self.clear_dead_sockets();
            let live = files::entries(home.run()).count();
            ensure!(
                live < limits::LIVE_SESSIONS,
                "{live} sessions are live, which is the limit; stop one first"
            );
        }

        launch.meta.name = self.free_name(&start.name, &launch.meta.name)?;
        let link = home.sessions().join(&launch.meta.id);
        let pending = home.pending().join(&launch.meta.id);
        let starting = self.claims.as_ref().map(|claims| claims.starting());
        let started = self.create(&mut launch, &link, &pending);
        if started.is_err() {
            let _ = (fs::remove_dir_all(&launch.dir), fs::remove_file(link), fs::remove_file(pending));
        }

        started.map_err(explained)?;
        let session = self.session(Recording { dir: launch.dir, meta: launch.meta });
        self.register(session.meta())?;
        drop(lock);
        if !matches!(start.program, Program::Check(_)) && !start.is_unremembered {
            self.watch(session.meta()).or_log("watching a session");
        }
        self.claim(&session);
        drop(starting);
        if start.backend == Backend::Peekaboo {
            session.open_own_window().inspect_err(|_| drop(session.stop()))?;
        }
        Ok(session)
    }

    fn default_shell(&self) -> String {
        shell::default(self.caller.config.session.shell.as_deref())
    }

    /// The file to run, and its arguments.
    fn resolve(&self, start: &Start, search: Option<&String>, cwd: &Path) -> Result<(PathBuf, Vec<String>)> {
        let search = search.map(OsString::from);
        let argv = match &start.program {
            Program::Shell => vec![self.default_shell()],
            Program::Line(line) => shell::arguments(line, search.as_deref(), cwd)?,
            Program::Check(line) => {
                let has_variables = start.like.as_ref().is_some_and(|like| like.exported.is_some());
                let shell = shell::locate(&self.default_shell(), None, cwd)?;
                shell::check_arguments(shell.to_string_lossy().into(), line, has_variables)
            }
            Program::Argv(argv) => argv.clone(),
        };

        let first =
            argv.first().filter(|program| !program.trim().is_empty()).context("command is required")?;
        // The default shell is the caller's, whatever has become of the `PATH` since.
        let search =
            search.filter(|_| start.env.contains_key("PATH") || !matches!(start.program, Program::Shell));
        Ok((shell::locate(first, search.as_deref(), cwd)?, argv))
    }

    fn describe(&self, start: &Start, argv: &[String], cwd: PathBuf) -> Meta {
        let caller = &self.caller;
        // A flag's value is secret because of the flag, so the words are redacted together.
        let shown: Vec<String> = caller.redactor.words(argv);
        let command = match &start.program {
            Program::Line(line) | Program::Check(line) => caller.redactor.text(line).into(),
            _ => shell_line::join(&shown),
        };

        Meta {
            id: SessionId::generate(),
            name: name_of_program(&command).unwrap_or_else(|| "session".into()),
            project: caller.project.root.clone(),
            scope: caller.project.keys(),
            argv: shown,
            command,
            cwd,
            size: start.size,
            started_at: clock::now_ms(),
            agent: caller.agent().into(),
            shell: shell::interactive(argv),
            backend: start.backend,
            is_unremembered: self.is_unremembered || start.is_unremembered,
            host: None,
            end: None,
        }
    }

    fn plan(&self, start: &Start) -> Result<Launch> {
        let caller = &self.caller;
        let inherited_cwd = start.like.as_ref().map(|like| like.cwd.as_path()).filter(|cwd| cwd.is_dir());
        let cwd = self.directory(start.cwd.as_deref().or(inherited_cwd))?;
        for (name, value) in &start.env {
            ensure!(
                !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0'),
                "{name:?} cannot be an environment variable"
            );
        }

        let base_env = start.like.as_ref().and_then(|like| like.exported.clone()).map(with_own_pagers);
        let given_path = start.env.get("PATH").or(base_env.as_ref().and_then(|base| base.get("PATH")));
        // A shell reads the profile itself.
        let needs_profile = given_path.is_none() && !matches!(start.program, Program::Shell);
        let login_path = needs_profile.then(|| shell::login::path(&self.default_shell())).flatten();
        let (program, argv) = self.resolve(start, given_path.or(login_path.as_ref()), &cwd)?;
        let meta = self.describe(start, &argv, cwd);
        let mut env: Vec<_> = start.env.clone().into_iter().collect();
        env.extend(login_path.map(|path| ("PATH".into(), path)));
        env.extend(meta.shell.and_then(|kind| restoring(kind, start)));

        let config = &caller.config;
        // A server may be older than a pattern that the user has added.
        let added = Config::load(&caller.home, None)?.redact.patterns;
        let patterns: BTreeSet<String> =
            config.redact.patterns.iter().chain(&added).map(|pattern| pattern.0.to_string()).collect();
        Ok(Launch {
            dir: self.root.clone().unwrap_or_else(|| caller.home.sessions()).join(&meta.id),
            socket: handle::socket_path(caller, &meta),
            meta,
            program,
            argv,
            base_env,
            env,
            personal: start.personal,
            nonce: digest::random(12),
            redact: config.redact.enabled,
            patterns: Vec::from_iter(patterns),
            allowed: config.redact.allow.iter().map(|pattern| pattern.0.to_string()).collect(),
            allow_raw: config.redact.allow_raw,
            checks: config.checks.clone(),
            observe_in: config.hooks.observe.then(|| caller.home.path().into()),
            cap_bytes: config.storage.session_bytes(),
            orphan_ms: (self.claims.is_some() && !start.keep)
                .then(|| config.session.orphan_seconds.max(1).saturating_mul(1000)),
            script: start.script.then(|| start.env.clone()),
        })
    }

    fn create(&self, launch: &mut Launch, link: &Path, pending: &Path) -> Result<()> {
        files::create_private_dir(&launch.dir)?;
        if launch.dir != link {
            std::os::unix::fs::symlink(&launch.dir, link)?;
        }
        files::append_private(pending).with_context(|| format!("cannot write {}", pending.display()))?;
        if let Some(kind) = launch.meta.shell {
            shell::add_marks(kind, launch)?;
        }
        spawn::host(launch)
    }
}

/// An agent's shell has turned its pagers off, and a program that is started beside it has the caller's.
fn with_own_pagers(mut variables: Variables) -> Variables {
    variables
        .extend(shell::PAGERS.iter().filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?))));
    variables
}

/// The variable that has a new shell set what it inherits once more, after its rc file.
fn restoring(kind: ShellKind, start: &Start) -> Option<(String, String)> {
    // Linux starts no program with a longer variable than 128 KiB.
    const MAX_BYTES: usize = 100_000;

    let like = start.like.as_ref()?;
    let mut exported = like.exported.clone()?;
    exported.extend(start.env.clone());
    let unset: Vec<String> =
        like.unset.iter().filter(|name| !exported.contains_key(*name)).cloned().collect();
    let script = exports::script(kind, &exported, &unset);
    (script.len() <= MAX_BYTES).then(|| (shell::RESTORE_VARIABLE.into(), script))
}

/// The first program of a command, if that can name a session.
fn name_of_program(command: &str) -> Option<String> {
    let word = Line::parse(command).program().to_owned();
    ((1..32).contains(&word.len()) && word.chars().all(|c| c.is_alphanumeric() || "._-".contains(c)))
        .then_some(word)
}
