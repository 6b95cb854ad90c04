//! Makes a copy of the base commit outside the checkout, in which all that named the checkout names the copy.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use regex::bytes::{Captures, Regex};

use crate::files;
use crate::project::{Git, Project};
use crate::shell_line::resolved;

const GIT_TIME: Duration = Duration::from_secs(15 * 60);
/// A larger file is no script and no setting, so it is not searched for the checkout's path.
const TEXT_BYTES: u64 = 1 << 20;

pub struct Replica {
    /// This is the top of the user's working tree.
    pub original: PathBuf,
    pub root: PathBuf,
    /// This matches the checkout's path, where that is not a part of another.
    mention: Regex,
}

/// Splits the paths that git has printed under `-z`.
pub fn paths(output: &[u8]) -> Vec<PathBuf> {
    output
        .split(|byte| *byte == 0)
        .filter(|name| !name.is_empty())
        .map(|name| OsStr::from_bytes(name).into())
        .collect()
}

/// Lists the files that differ between `commit` and the working tree.
pub fn changed_since(checkout: &Project, commit: &str) -> Result<Vec<PathBuf>> {
    let committed =
        paths(&checkout.git(["diff-tree", "-r", "-z", "--name-only", "--no-renames", commit, "HEAD"])?);
    Ok(committed.into_iter().chain(checkout.status()?.into_iter().map(|change| change.path)).collect())
}

impl Replica {
    /// `spellings` are the other paths that lead to the checkout, by way of links.
    pub fn new(checkout: &Project, scratch: &Path, spellings: &[PathBuf]) -> Result<Self> {
        let original = checkout.root.clone();
        ensure!(!scratch.starts_with(&original), "termkeep's data folder is inside the checkout");
        let names: Vec<String> =
            spellings.iter().chain([&original]).map(|path| regex::escape(&path.to_string_lossy())).collect();
        let pattern = format!(r"(^|(?-u:[^\w./-])|file://|-[IL])(?:{})($|(?-u:[^\w.-]))", names.join("|"));
        let root = scratch.join("tree").join(original.file_name().context("the checkout has no name")?);
        Ok(Self { original, root, mention: Regex::new(&pattern)? })
    }

    /// Gives the place in the copy for a path in the checkout.
    pub fn place_of(&self, path: &Path) -> Option<PathBuf> {
        Some(resolved(&self.root, path.strip_prefix(&self.original).ok()?))
    }

    fn moved_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let moved = |found: &Captures| [&found[1], self.root.as_os_str().as_bytes(), &found[2]].concat();
        // Two mentions with one separator between them cannot both match at once.
        let once = self.mention.replace_all(bytes, moved);
        self.mention.replace_all(&once, moved).into_owned()
    }

    /// Makes each mention of the checkout in a text one of the copy.
    pub fn moved(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.moved_bytes(text.as_bytes())).into()
    }

    /// Does the same in a file of the copy, if that is text.
    pub fn rewrite(&self, file: &Path) -> Result<()> {
        let meta = file.symlink_metadata()?;
        if !meta.is_file() || meta.len() > TEXT_BYTES {
            return Ok(());
        }
        let bytes = fs::read(file)?;
        if !bytes.contains(&0) && self.mention.is_match(&bytes) {
            fs::remove_file(file)?;
            fs::write(file, self.moved_bytes(&bytes))?;
            fs::set_permissions(file, meta.permissions())?;
        }
        Ok(())
    }

    /// Makes a link in the copy for one with that `target` in `folder`. It never leads into the checkout.
    pub fn link(&self, folder: &Path, target: &Path, at: &Path) -> Result<()> {
        let written = resolved(folder, target);
        let real = || self.place_of(&written.canonicalize().ok()?);
        let is_inside = at.parent().is_some_and(|parent| resolved(parent, target).starts_with(&self.root));
        let target = match self.place_of(&written) {
            _ if is_inside => target.into(),
            Some(place) => place,
            None => real().unwrap_or_else(|| written.clone()),
        };
        Ok(symlink(target, at)?)
    }

    /// Checks out `commit` of a repository and its submodules, as a repository that only reads the user's objects.
    /// Gives the user's repositories that it has copied.
    pub fn check_out(&self, source: &Project, commit: &str) -> Result<Vec<Project>> {
        let top = self.place_of(&source.root).context("a submodule is outside the checkout")?;
        let theirs = source.git_folder().context("it is no git repository")?;
        files::create_private_dir(&top)?;
        let git = || Git::at(&top).within(GIT_TIME);
        let format = (commit.len() == 64).then_some("--object-format=sha256");
        git().args(["init", "-q", "--template="]).args(format).run()?;
        let own = top.join(".git");
        fs::create_dir_all(own.join("info"))?;
        fs::write(own.join("objects/info/alternates"), theirs.join("objects").as_os_str().as_bytes())?;
        // A filter may download, or write into the user's repository.
        fs::write(own.join("info/attributes"), "* -filter\n")?;
        if theirs.join("shallow").exists() {
            fs::copy(theirs.join("shallow"), own.join("shallow"))?;
        }
        // A version number often comes from the tags.
        fs::write(
            own.join("packed-refs"),
            source.git(["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"])?,
        )?;
        git().args(["-c", "submodule.recurse=false", "checkout", "-q", "--detach", commit]).run()?;
        self.take_filtered(source, commit, &top)?;

        let mut copied = vec![source.clone()];
        for entry in paths(&git().args(["ls-files", "-z", "--stage"]).run()?) {
            let entry = entry.as_os_str().as_bytes();
            let Some(tab) = memchr::memchr(b'\t', entry) else { continue };
            let (header, name) =
                (String::from_utf8_lossy(&entry[..tab]), OsStr::from_bytes(&entry[tab + 1..]));
            let (theirs, ours) = (source.root.join(name), top.join(name));
            match header.split(' ').collect::<Vec<_>>()[..] {
                ["160000", commit, _] if theirs.join(".git").exists() => {
                    let inner = self.check_out(&Project::of(&theirs), commit);
                    copied.extend(
                        inner
                            .with_context(|| format!("the submodule {} cannot be copied", name.display()))?,
                    );
                }
                ["120000", ..] if ours.is_symlink() => {
                    let target = fs::read_link(&ours)?;
                    fs::remove_file(&ours)?;
                    self.link(theirs.parent().unwrap_or(&source.root), &target, &ours)?;
                }
                ["100644" | "100755", ..] => self.rewrite(&ours)?,
                _ => {}
            }
        }
        Ok(copied)
    }

    /// Takes the files that go through a filter, such as git-lfs, from the checkout if the work has left them alone.
    fn take_filtered(&self, source: &Project, commit: &str, top: &Path) -> Result<()> {
        let filtered = paths(&source.git(["ls-files", "-z", "--", ":(exclude,attr:!filter)"])?);
        if filtered.is_empty() {
            return Ok(());
        }
        let changed = changed_since(source, commit)?;
        let is_file = |path: &Path| path.symlink_metadata().is_ok_and(|meta| meta.is_file());
        for file in filtered.iter().filter(|file| is_file(&top.join(file))) {
            if changed.contains(file) {
                let stored = fs::read(top.join(file))?;
                let is_pointer =
                    stored.starts_with(b"version https://git-lfs") || stored.starts_with(b"\0GITCRYPT");
                ensure!(
                    !is_pointer,
                    "{} has changed, and only git's filter could give it as it was",
                    file.display()
                );
            } else if is_file(&source.root.join(file)) {
                fs::copy(source.root.join(file), top.join(file))?;
            }
        }
        Ok(())
    }
}
