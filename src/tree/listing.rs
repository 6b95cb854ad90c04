//! Which files of a working tree may differ from its index in the store, and which are ignored.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Result, anyhow};

use super::History;
use super::changes::{fields, path};
use crate::project::{Git, Project};

/// Outside git no file says what is generated, so these are left out.
const GENERATED: [&str; 9] =
    [".*/", "node_modules/", "target/", "vendor/", "dist/", "build/", "__pycache__/", "venv/", ".DS_Store"];

#[derive(Default)]
pub struct Listing {
    /// These files are new, or their times, size or mode have changed.
    pub touched: BTreeSet<PathBuf>,
    pub gone: BTreeSet<PathBuf>,
}

impl History {
    /// Gives the flags that make `ls-files` in the store ignore what the user's own git ignores.
    pub(super) fn ignore_flags(&self) -> Vec<OsString> {
        let Some(common) = self.checkout.git_folder() else {
            let generated = GENERATED.iter().map(|pattern| format!("--exclude={pattern}").into());
            return generated.chain(["--exclude-standard".into()]).collect();
        };
        let named =
            self.theirs().args(["config", "--local", "--includes", "--path", "core.excludesFile"]).text();
        let lists =
            named.ok().map(|file| self.root().join(file)).into_iter().chain([common.join("info/exclude")]);
        let flag = |list: PathBuf| [OsString::from("--exclude-from="), list.into()].into_iter().collect();
        ["--exclude-standard".into()]
            .into_iter()
            .chain(lists.filter(|list| list.is_file()).map(flag))
            .collect()
    }

    /// Lists the files that a repository tracks although it ignores them.
    pub(super) fn ignored_but_tracked(git: Git, ignore: &[OsString]) -> Result<BTreeSet<PathBuf>> {
        Ok(fields(&git.args(["ls-files", "-z", "--cached", "--ignored"]).args(ignore).run()?)
            .map(path)
            .collect())
    }

    /// Looks at the known files and for new ones at the same time. A repository inside is listed as its folder.
    pub(super) fn list(&self, index: &Path, ignore: &[OsString]) -> Result<Listing> {
        let (known, new) = thread::scope(|scope| {
            let known = scope.spawn(|| self.work(index).args(["diff-files", "-z", "--name-status"]).run());
            let new = self.work(index).args(["ls-files", "-z", "--others"]).args(ignore).run();
            (known.join().unwrap_or_else(|_| Err(anyhow!("listing the files has failed"))), new)
        });
        let mut listing = Listing { touched: fields(&new?).map(path).collect(), ..Listing::default() };
        for [status, name] in fields(&known?).collect::<Vec<_>>().as_chunks().0 {
            if *status == b"D" { &mut listing.gone } else { &mut listing.touched }.insert(path(name));
        }
        listing.touched.retain(|file| !self.root().join(file).starts_with(self.home.path()));
        Ok(listing)
    }

    /// Lists the files of a submodule or a clone at `folder`. Once the index has those, git looks into that folder as
    /// into any other. Another working tree of the same repository has a history of its own.
    pub(super) fn files_inside(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let inner = Project::of(&self.root().join(folder));
        if inner.root != self.root().join(folder) || inner.git_folder() == self.checkout.git_folder() {
            return Ok(Vec::new());
        }
        let git = Git::at(&inner.root).within(self.time_left());
        let names = git.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).run()?;
        Ok(fields(&names).map(|name| folder.join(path(name))).collect())
    }
}
