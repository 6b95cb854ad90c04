//! One file of another program's, as it is and as it will be.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::{NAME, Part, Setting, json, toml};
use crate::{excerpt, files};

/// `None` is no file.
#[derive(Serialize)]
pub struct Change {
    pub path: PathBuf,
    #[serde(skip)]
    before: Option<String>,
    #[serde(skip)]
    after: Option<String>,
    /// The first of `parts`.
    part: Part,
    pub parts: Vec<Part>,
    /// The file is termkeep's alone, and needs no backup.
    #[serde(skip)]
    is_own: bool,
}

fn backup_path(path: &Path) -> PathBuf {
    path.with_added_extension("termkeep-backup")
}

impl Change {
    /// What the `settings` of one file make of it, unless they leave it as it is.
    pub(super) fn of(path: &Path, settings: &[&Setting]) -> Result<Option<Self>> {
        ensure!(path.exists() || !path.is_symlink(), "it is a link to a file that does not exist");
        let before = path.exists().then(|| fs::read_to_string(path)).transpose()?;
        let text = before.as_deref().unwrap_or_default();
        let mut body = text.trim_start_matches('\u{feff}').to_owned();
        let mark = &text[..text.len() - body.len()];

        let mut parts = Vec::new();
        for setting in settings {
            let edited = (setting.edit)(&body)?;
            parts.extend((edited != body).then_some(setting.part));
            body = edited;
        }
        parts.dedup();
        let Some(&part) = parts.first() else { return Ok(None) };

        // A file that only ever held termkeep's entries goes with them.
        let is_own = settings.iter().all(|setting| setting.is_own);
        let is_blank = body.chars().all(|c| c.is_whitespace() || "{}".contains(c));
        // An empty `.env` file would still hide another.
        let was_users = backup_path(path).exists() && parts != [Part::Observer];
        let goes = is_blank && (is_own || !(path.is_symlink() || was_users));
        let after = (!goes).then(|| mark.to_owned() + &body);
        Ok(Some(Self { path: path.into(), before, after, part, parts, is_own }))
    }

    /// With `backup`, the old file is kept beside the new.
    pub fn apply(&self, backup: bool) -> Result<()> {
        ensure!(
            fs::read_to_string(&self.path).ok() == self.before,
            "{} was changed just now by something else; run this again",
            self.path.display()
        );
        let mode = fs::metadata(&self.path).map_or(files::PRIVATE, |meta| meta.permissions().mode() & 0o777);
        if let Some(before) = self.before.as_ref().filter(|_| backup && !self.is_own) {
            files::replace(&backup_path(&self.path), mode, before.as_bytes())?;
        }

        let Some(after) = &self.after else {
            fs::remove_file(&self.path).with_context(|| format!("cannot remove {}", self.path.display()))?;
            // A folder of termkeep's stays if it holds anything else.
            let _ =
                self.path.parent().filter(|folder| self.is_own && folder.ends_with(NAME)).map(fs::remove_dir);
            return Ok(());
        };
        self.path.parent().map_or(Ok(()), files::create_private_dir)?;
        files::replace(&self.path, mode, after.as_bytes())
    }

    /// The binary that the server's entry names now, unless it leaves that to the PATH.
    pub(super) fn registered_program(&self) -> Option<PathBuf> {
        let is_toml = self.path.extension().is_some_and(|extension| extension == "toml");
        let read = if is_toml { toml::registered_program } else { json::registered_program };
        read(self.before.as_deref()?).map(PathBuf::from).filter(|program| program.is_absolute())
    }

    /// The lines that differ, marked `-` and `+`. A long file of termkeep's own is only named.
    pub fn diff(&self) -> String {
        let [old, new]: [Vec<&str>; 2] =
            [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default().lines().collect());
        if self.is_own && self.part != Part::Approval {
            let sign = if new.is_empty() { '-' } else { '+' };
            return format!("{sign} termkeep's {}, {} lines", self.part, old.len().max(new.len()));
        }
        let changes = similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new)
            .into_iter()
            .flat_map(|step| step.iter_changes(&old, &new).collect::<Vec<_>>());
        let changed = changes.filter(|change| change.tag() != similar::ChangeTag::Equal);
        changed
            .map(|change| format!("{} {}", change.tag(), excerpt::ends(change.value(), 400)))
            .collect::<Vec<_>>()
            .join("\n")
    }
}
