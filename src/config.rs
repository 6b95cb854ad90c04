//! The user's settings: `config.toml`, or the privacy section of a `rekord.yaml`.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use crate::home::{self, Home};
use crate::shell_line::NamedCheck;
use crate::text_file;

const MEBIBYTE: u64 = 1 << 20;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub redact: Redact,
    pub session: SessionConfig,
    pub hooks: Hooks,
    pub storage: Storage,
    pub render: Render,
    pub sync: Sync,
    /// These commands are checks, beside those that termkeep knows.
    pub checks: Vec<NamedCheck>,
    /// Custom themes: colour strings under the keys of an xterm.js theme.
    pub themes: BTreeMap<String, BTreeMap<String, String>>,
    /// Keys that mean nothing to this version.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Redact {
    pub enabled: bool,
    pub allow_raw: bool,
    pub patterns: Vec<Pattern>,
    /// Exceptions to the built-in rules.
    pub allow: Vec<Pattern>,
}

impl Default for Redact {
    fn default() -> Self {
        Self { enabled: true, allow_raw: true, patterns: Vec::new(), allow: Vec::new() }
    }
}

/// A regular expression, checked as the file is read so that its error names the line.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub regex::Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        regex::Regex::new(&source).map(Self).map_err(|error| format!("bad redaction pattern: {error}"))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct SessionConfig {
    pub shell: Option<String>,
    /// How long a session outlives a server that was killed.
    pub orphan_seconds: u64,
}

impl Default for SessionConfig {
    fn default() -> Self {
        Self { shell: None, orphan_seconds: 600 }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Hooks {
    /// Checks run under an observer, in the agents' shells and in termkeep's own.
    pub observe: bool,
    /// An agent is sent back if its reply says that checks pass while they fail on this tree.
    pub send_back: bool,
}

impl Default for Hooks {
    fn default() -> Self {
        Self { observe: true, send_back: true }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Storage {
    session_mb: u64,
    pub total_mb: u64,
    pub max_age_days: u64,
    database_mb: u64,
    checkpoints_mb: u64,
    untracked_file_mb: u64,
    pub snapshot_days: u64,
    snapshots_mb: u64,
}

impl Default for Storage {
    fn default() -> Self {
        Self {
            session_mb: 256,
            total_mb: 4096,
            max_age_days: 90,
            database_mb: 1024,
            checkpoints_mb: 1024,
            untracked_file_mb: 1,
            snapshot_days: 14,
            snapshots_mb: 1024,
        }
    }
}

impl Storage {
    pub fn session_bytes(&self) -> u64 {
        self.session_mb.saturating_mul(MEBIBYTE)
    }

    pub fn total_bytes(&self) -> u64 {
        self.total_mb.saturating_mul(MEBIBYTE)
    }

    pub fn database_bytes(&self) -> u64 {
        self.database_mb.saturating_mul(MEBIBYTE)
    }

    pub fn checkpoints_bytes(&self) -> u64 {
        self.checkpoints_mb.saturating_mul(MEBIBYTE)
    }

    pub fn snapshots_bytes(&self) -> u64 {
        self.snapshots_mb.saturating_mul(MEBIBYTE)
    }

    pub fn untracked_file_bytes(&self) -> u64 {
        self.untracked_file_mb.saturating_mul(MEBIBYTE)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Render {
    pub theme: Option<String>,
    pub font: Option<PathBuf>,
    pub system_fonts: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Sync {
    /// The name of the git remote that memory goes through, in place of `origin`.
    pub remote: Option<String>,
    /// For a project's folder, a remote's name or a URL.
    pub projects: BTreeMap<PathBuf, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RekordFile {
    privacy: Option<RekordPrivacy>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RekordPrivacy {
    redact_patterns: Option<Vec<Pattern>>,
}

impl Config {
    /// Reads `file` in place of the home's own. The home's redaction patterns and its ban on raw
    /// views hold either way: another file can add to them and never lift them.
    pub fn load(home: &Home, file: Option<&Path>) -> Result<Self> {
        let own = Self::read(&home.config())?.unwrap_or_default();
        let Some(file) = file.filter(|file| *file != home.config()) else { return Ok(own) };
        let Some(mut config) = Self::read(file)? else {
            let warning = format!("{} does not exist, so it sets nothing", file.display());
            return Ok(Self { warnings: vec![warning], ..own });
        };
        let patterns = own.redact.patterns.clone();
        let allow_raw = own.redact.allow_raw;
        if is_yaml(file) {
            config = Self { redact: Redact { allow: own.redact.allow, ..config.redact }, ..own };
        }
        config.redact.patterns.extend(patterns);
        config.redact.allow_raw &= allow_raw;
        Ok(config)
    }

    /// Adds the patterns of the files that Rekord looks for in `cwd` and in the user's home, unless the `given` config
    /// is Rekord's. Both files count, so a project's own cannot displace the user's.
    pub fn add_rekords_patterns(&mut self, cwd: &Path, given: Option<&Path>) -> Result<()> {
        if given.is_some_and(is_yaml) {
            return Ok(());
        }
        for file in ["rekord.yaml", "~/.rekord/rekord.yaml"] {
            let found = Self::read(&home::resolve(cwd, file.as_ref()))?;
            self.redact.patterns.extend(found.into_iter().flat_map(|config| config.redact.patterns));
        }
        Ok(())
    }

    fn read(path: &Path) -> Result<Option<Self>> {
        let config = match text_file::read(path) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            Err(error) => Err(error.into()),
            Ok(text) if is_yaml(path) => Self::from_rekord(&text),
            Ok(text) => Self::from_toml(&text, path),
        };
        config.map(Some).with_context(|| format!("cannot read the config {}", path.display()))
    }

    fn from_toml(text: &str, path: &Path) -> Result<Self> {
        let mut warnings = Vec::new();
        let warn =
            |key: serde_ignored::Path| warnings.push(format!("{}: unknown key `{key}`", path.display()));
        let config: Self = toml::Deserializer::parse(text)
            .and_then(|document| serde_ignored::deserialize(document, warn))
            .map_err(|error| anyhow!("{}", error.to_string().trim_end()))?;
        ensure!(config.storage.session_mb > 0, "storage.session_mb must be at least 1");
        Ok(Self { warnings, ..config })
    }

    fn from_rekord(text: &str) -> Result<Self> {
        let file: Option<RekordFile> = serde_yaml_ng::from_str(text)?;
        let patterns = file.and_then(|file| file.privacy?.redact_patterns).unwrap_or_default();
        Ok(Self { redact: Redact { patterns, ..Redact::default() }, ..Self::default() })
    }
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|ext| ext.eq_ignore_ascii_case("yaml") || ext.eq_ignore_ascii_case("yml"))
}
