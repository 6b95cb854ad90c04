//! Who is calling, from where, and with which settings. Every service starts from this.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use crate::config::Config;
use crate::faults;
use crate::home::{self, Home};
use crate::project::Project;
use crate::redact::Redactor;

/// This variable names a server's folder, for a client that starts it somewhere else.
pub const WORKSPACE_VARIABLE: &str = "TERMKEEP_WORKSPACE";

pub struct Caller {
    pub home: Home,
    pub config: Config,
    pub redactor: Redactor,
    pub cwd: PathBuf,
    pub project: Project,
    /// The project is no longer in its folder.
    pub is_gone: bool,
    agent: OnceLock<String>,
    /// The config file had these bytes when its patterns were last taken up.
    seen_config: Mutex<Vec<u8>>,
}

impl Caller {
    /// The names that records carry when they come from a person: at the command line, or on the page.
    const CLI: &str = "cli";
    pub const WEB: &str = "web";
    pub const PEOPLE: [&str; 2] = [Self::CLI, Self::WEB];

    pub fn new(config: Option<&Path>, no_redact: bool) -> Result<Self> {
        Self::at(current_dir()?, config, no_redact)
    }

    pub fn at(cwd: PathBuf, config: Option<&Path>, no_redact: bool) -> Result<Self> {
        let home = Home::locate()?;
        let config = Config::load(&home, config.map(|path| home::resolve(&cwd, path)).as_deref())?;
        Ok(Self::configured(home, config, cwd, no_redact))
    }

    /// Makes the process's first caller, from settings that have been read.
    pub fn configured(home: Home, mut config: Config, cwd: PathBuf, no_redact: bool) -> Self {
        config.redact.enabled &= !no_redact;
        let caller = Self::with(home, config, cwd);
        faults::mask_with(|| caller.strict_redactor());
        caller
    }

    /// With the default settings, for reporting on a config that cannot be read.
    pub fn unconfigured() -> Result<Self> {
        Ok(Self::with(Home::locate()?, Config::default(), std::env::current_dir()?))
    }

    /// With the default settings, and `dir` as both its project and its data folder.
    #[cfg(any(test, fuzzing))]
    pub fn scratch(dir: &Path) -> Self {
        Self::with(Home::at(dir), Config::default(), dir.into())
    }

    /// The same caller in another directory.
    pub fn moved_to(&self, cwd: PathBuf) -> Self {
        let moved = Self::with(self.home.clone(), self.config.clone(), cwd);
        Self { agent: self.agent.clone(), redactor: self.redactor.clone(), ..moved }
    }

    /// The same caller, looking back at the project that was at `root`.
    pub fn looking_back(&self, root: &Path) -> Self {
        Self { project: Project::gone(root), is_gone: true, ..self.moved_to(root.into()) }
    }

    fn with(home: Home, config: Config, cwd: PathBuf) -> Self {
        let redactor = if config.redact.enabled { redactor(&config) } else { Redactor::off() };
        Self {
            home,
            config,
            redactor,
            project: Project::of(&cwd),
            cwd,
            is_gone: false,
            agent: OnceLock::new(),
            seen_config: Mutex::default(),
        }
    }

    /// For what leaves the machine, which is masked even where masking is turned off.
    pub fn strict_redactor(&self) -> Redactor {
        redactor(&self.config).following(&self.redactor)
    }

    /// Masks the patterns that the user has added to the config since it was read. A process that lives long calls
    /// this before each request. A config that is broken at the moment adds none.
    pub fn take_up_patterns(&self) {
        let mut seen = self.seen_config.lock();
        let now = fs::read(self.home.config()).unwrap_or_default();
        if *seen != now
            && let Ok(config) = Config::load(&self.home, None)
        {
            self.redactor.add_patterns(config.redact.patterns.into_iter().map(|pattern| pattern.0));
            *seen = now;
        }
    }

    /// The project as it is now: a directory may have become a repository since the start.
    pub fn checkout(&self) -> Project {
        if self.project.is_git() || self.is_gone { self.project.clone() } else { Project::of(&self.cwd) }
    }

    pub fn agent(&self) -> &str {
        self.agent.get().map_or(Self::CLI, String::as_str)
    }

    /// The first name given holds.
    pub fn identify(&self, agent: impl FnOnce() -> String) {
        self.agent.get_or_init(agent);
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        home::resolve(&self.cwd, path.as_ref())
    }
}

pub fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().context("the current directory is gone; change to one that exists")
}

fn redactor(config: &Config) -> Redactor {
    let [patterns, allowed] = [&config.redact.patterns, &config.redact.allow]
        .map(|list| list.iter().map(|pattern| pattern.0.clone()).collect());
    Redactor::new(patterns, allowed)
}
