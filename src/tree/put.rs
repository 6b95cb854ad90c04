//! Writes files into a working tree: all of them, or none.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Mode;
use crate::files;

pub struct NewFile {
    pub mode: Mode,
    /// Without these, the file gets the usual permissions of its mode.
    pub permissions: Option<u32>,
    /// The content of a link is its target.
    pub content: Vec<u8>,
}

/// One thing that was done, and can be taken back.
enum Step {
    Moved { from: PathBuf, to: PathBuf },
    MadeFolder(PathBuf),
    RemovedFolder(PathBuf),
}

/// Gives each path its new file, or removes it. Whatever file is at such a path is replaced, but a folder with other
/// files in it, or a file or link where a folder is needed, is an error. After an error, all is as it was.
pub fn put(root: &Path, changes: &[(PathBuf, Option<NewFile>)]) -> Result<()> {
    let is_inside =
        |part: Component| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    for (path, _) in changes {
        ensure!(path.components().all(is_inside), "{} is not a file of the working tree", path.display());
    }
    // The new files wait on the same disk, so that only renames are left that could fail.
    let scratch = tempfile::Builder::new().prefix(".termkeep-").tempdir_in(root);
    let scratch = scratch.with_context(|| format!("cannot write in {}", root.display()))?;
    let mut done = Vec::new();
    let Err(error) = try_put(root, scratch.path(), changes, &mut done) else {
        let removed = changes.iter().filter(|(_, file)| file.is_none());
        for folders in removed.map(|(path, _)| path.ancestors().skip(1)) {
            let _ = folders
                .filter(|dir| dir.parent().is_some())
                .try_for_each(|dir| fs::remove_dir(root.join(dir)));
        }
        return Ok(());
    };

    let taken_back = done.iter().rev().try_for_each(|step| match step {
        Step::Moved { from, to } => fs::rename(to, from),
        Step::MadeFolder(folder) => fs::remove_dir(folder),
        Step::RemovedFolder(folder) => fs::create_dir(folder),
    });
    Err(match taken_back {
        Ok(()) => error.context("nothing was changed"),
        Err(_) => {
            error.context(format!("some files that were replaced are left in {}", scratch.keep().display()))
        }
    })
}

fn try_put(
    root: &Path,
    scratch: &Path,
    changes: &[(PathBuf, Option<NewFile>)],
    done: &mut Vec<Step>,
) -> Result<()> {
    let numbered = || changes.iter().enumerate().map(|(number, (path, file))| (number, path, file.as_ref()));
    for (number, path, file) in numbered() {
        let written = file.map(|file| file.write(&scratch.join(format!("new-{number}")), &root.join(path)));
        written.transpose().with_context(|| format!("cannot write {}", path.display()))?;
    }
    for (number, path, _) in numbered() {
        let is_file = root.join(path).symlink_metadata().is_ok_and(|meta| !meta.is_dir());
        if is_file && obstacle(root, path).is_none() {
            rename(root.join(path), scratch.join(format!("old-{number}")), done)?;
        }
    }
    for (number, path, _) in numbered().filter(|(.., file)| file.is_some()) {
        make_way(root, path, done)?;
        rename(scratch.join(format!("new-{number}")), root.join(path), done)?;
    }
    Ok(())
}

/// Gives the file or link that stands where `path` needs a folder.
pub fn obstacle<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    let mut folders = path.ancestors().skip(1).filter(|dir| dir.parent().is_some());
    folders.find(|dir| root.join(dir).symlink_metadata().is_ok_and(|meta| !meta.is_dir()))
}

fn make_way(root: &Path, path: &Path, done: &mut Vec<Step>) -> Result<()> {
    let target = root.join(path);
    let in_the_way =
        obstacle(root, path).or((target.is_dir() && !files::all_under(&target).is_empty()).then_some(path));
    ensure!(
        in_the_way.is_none(),
        "{} is in the way, and termkeep does not overwrite it; move it away first",
        in_the_way.unwrap_or(path).display()
    );

    for empty in walkdir::WalkDir::new(&target).contents_first(true).into_iter().flatten() {
        fs::remove_dir(empty.path()).with_context(|| format!("cannot remove {}", empty.path().display()))?;
        done.push(Step::RemovedFolder(empty.into_path()));
    }
    let missing: Vec<&Path> = target.ancestors().skip(1).take_while(|dir| !dir.exists()).collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        done.push(Step::MadeFolder(folder.into()));
    }
    Ok(())
}

fn rename(from: PathBuf, to: PathBuf, done: &mut Vec<Step>) -> Result<()> {
    fs::rename(&from, &to).with_context(|| format!("cannot move {} to {}", from.display(), to.display()))?;
    done.push(Step::Moved { from, to });
    Ok(())
}

impl NewFile {
    /// Writes the file at `path`. It lets nobody read it who could not read the file that it is `replacing`.
    fn write(&self, path: &Path, replacing: &Path) -> std::io::Result<()> {
        if self.mode == Mode::Link {
            return std::os::unix::fs::symlink(OsStr::from_bytes(&self.content), path);
        }
        let old = replacing.symlink_metadata().ok().filter(|meta| meta.is_file());
        let readers = old.map_or(0o044, |meta| meta.permissions().mode() & 0o044);
        let allowed = 0o700 | readers | readers >> 1 | readers >> 2;
        let usual = if self.mode == Mode::Executable { 0o777 } else { 0o666 };
        let mut file = File::options().write(true).create_new(true).mode(usual & allowed).open(path)?;
        self.permissions.map_or(Ok(()), |bits| file.set_permissions(Permissions::from_mode(bits)))?;
        file.write_all(&self.content)
    }
}
