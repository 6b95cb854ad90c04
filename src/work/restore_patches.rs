//! Works out what to restore of a checkpoint that consists of patches, as imported ones and those of earlier versions do.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::restore::{Plan, misfit};
use super::{Checkpoint, PatchKind, Purged, patch, saved_files};
use crate::files;
use crate::project::Project;
use crate::redact::PLACEHOLDER;
use crate::tree::{Entry, History, Mode, NewFile};

/// Applies the patches to an index of its own, and lets git write their files into a scratch folder.
pub(super) fn plan(
    history: &History,
    head: &BTreeMap<PathBuf, Entry>,
    checkpoint: &Checkpoint,
    dir: &Path,
    purged: &mut Purged,
) -> Result<Plan> {
    let (checkout, (_shared, scratch)) = (history.checkout(), history.scratch()?);
    let present = |kind: &PatchKind| checkpoint.patches.iter().any(|patch| patch.kind == *kind);
    let kinds = [PatchKind::Staged, PatchKind::Unstaged].into_iter().filter(present);
    let mut patches: Vec<(PatchKind, PathBuf)> = kinds.map(|kind| (kind, kind.path_in(dir))).collect();
    let (mut untracked, modes): (Vec<_>, Vec<_>) =
        saved_files::read(dir).into_iter().partition(|file| file.content.is_some());
    let contents = untracked.iter().filter_map(|file| file.content.as_ref()?.symlink_metadata().ok());
    ensure!(
        contents.count() >= checkpoint.untracked && patches.iter().all(|(_, path)| path.exists()),
        "this checkpoint's files are gone from {}",
        dir.display()
    );
    // The oldest checkpoints are a plain folder of copies, to which the Finder may have added.
    if untracked.len() > checkpoint.untracked {
        untracked.retain(|file| !files::is_finders(&file.path));
    }
    if !purged.masked.is_empty() || !purged.lost.is_empty() {
        patches = fitted(checkout, &patches, purged, scratch.path())?;
    }

    let git = || {
        checkout
            .call()
            .env("GIT_INDEX_FILE", scratch.path().join("index"))
            .args(["-c", "core.splitIndex=false"])
    };
    git().args(["read-tree", &checkout.base(checkout.commit().as_deref())?]).run()?;
    let (mut plan, mut patched) = (Plan::default(), head.clone());
    for (kind, path) in patches {
        let applied = git().args(["apply", "--cached", "--whitespace=nowarn"]).args([path]).run();
        applied.with_context(|| misfit(checkpoint.commit.as_ref(), history))?;
        patched = history.committed(&git().args(["write-tree", "--missing-ok"]).text()?)?;
        if kind == PatchKind::Staged {
            plan.staged = differences(head, &patched);
        }
    }

    let mut changed = differences(head, &patched);
    changed.retain(|(_, entry)| entry.as_ref().is_none_or(|entry| entry.mode != Mode::Submodule));
    let (written, mut new) = (scratch.path().join("files/"), BTreeMap::new());
    let prefix: OsString = [OsStr::new("--prefix="), written.as_os_str()].into_iter().collect();
    for some in changed.chunks(200) {
        let paths = some.iter().filter(|(_, entry)| entry.is_some()).map(|(path, _)| path);
        git()
            .args(["checkout-index"])
            .args([&prefix])
            .args(["--"])
            .args(paths)
            .run()
            .context("nothing was changed")?;
    }
    for (path, entry) in changed {
        let permissions = modes.iter().find(|file| file.path == path).map(|file| file.mode);
        let read = |entry: Entry| {
            saved_files::content_of(&written.join(&path)).map(|content| NewFile {
                mode: entry.mode,
                permissions,
                content,
            })
        };
        new.insert(path.clone(), entry.map(read).transpose()?);
    }
    for file in untracked {
        let name = file.path.display();
        ensure!(
            !patched.contains_key(&file.path) || file.is_same_as(&checkout.root.join(&file.path)),
            "restoring would overwrite {name}, which is tracked here"
        );
        new.insert(file.path.clone(), Some(file.restored()?));
    }
    Ok(Plan { files: new.into_iter().collect(), ..plan })
}

fn differences(
    old: &BTreeMap<PathBuf, Entry>,
    new: &BTreeMap<PathBuf, Entry>,
) -> Vec<(PathBuf, Option<Entry>)> {
    let paths: BTreeSet<&PathBuf> =
        old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)).collect();
    paths.into_iter().map(|path| (path.clone(), new.get(path).cloned())).collect()
}

/// Writes the patches into `scratch` so that they fit the real files, and leaves out each masked file that cannot be
/// made to fit.
fn fitted(
    checkout: &Project,
    patches: &[(PatchKind, PathBuf)],
    purged: &mut Purged,
    scratch: &Path,
) -> Result<Vec<(PatchKind, PathBuf)>> {
    let mut sections = Vec::new();
    for (kind, path) in patches {
        sections.extend(patch::sections(&fs::read(path)?).into_iter().map(|section| (*kind, section)));
    }
    let trial = scratch.join("trial");
    for name in purged.masked.clone() {
        let of_file =
            sections.iter_mut().map(|(_, section)| section).filter(|section| section.name() == name);
        let mut own: Vec<&mut patch::Section> = of_file.collect();
        let Some(first) = own.first() else { continue };
        fs::write(&trial, patch::joined([&**first]))?;
        let listing = apply(checkout, &["--numstat", "-z"], &trial).unwrap_or_default();
        let real = listed(checkout, &listing).find_map(|path| fs::read(path).ok()).unwrap_or_default();

        let mut added = HashSet::new();
        own.iter_mut().for_each(|section| section.fit(&real, &mut added));
        fs::write(&trial, patch::joined(own.iter().map(|section| &**section)))?;
        if apply(checkout, &["--check"], &trial).is_err() {
            sections.retain(|(_, section)| section.name() != name);
            purged.lose(&name);
        } else if added.is_empty() && !name.contains(PLACEHOLDER) {
            purged.masked.retain(|masked| *masked != name);
        }
    }

    let mut fitted = Vec::new();
    for of_kind in sections.chunk_by(|a, b| a.0 == b.0) {
        let (kind, path) = (of_kind[0].0, of_kind[0].0.path_in(scratch));
        fs::write(&path, patch::joined(of_kind.iter().map(|(_, section)| section)))?;
        fitted.push((kind, path));
    }
    Ok(fitted)
}

/// Reads the files out of what `git apply --numstat -z` has printed.
fn listed(checkout: &Project, listing: &[u8]) -> impl Iterator<Item = PathBuf> {
    let names =
        listing.split(|byte| *byte == 0).filter_map(|row| row.splitn(3, |byte| *byte == b'\t').nth(2));
    names.map(|name| checkout.root.join(OsStr::from_bytes(name)))
}

fn apply(checkout: &Project, options: &[&str], patch: &Path) -> Result<Vec<u8>> {
    checkout.git(
        ["apply", "--whitespace=nowarn"].iter().chain(options).map(OsStr::new).chain([patch.as_os_str()]),
    )
}
