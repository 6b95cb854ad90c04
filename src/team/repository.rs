//! The private bare repository through which one remote's shared ref is fetched and pushed.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::remote::{Remote, SETTINGS};
use crate::home::Home;
use crate::project::git_in;
use crate::{clock, digest, files};

pub const REF: &str = "refs/termkeep/memory";
/// No hook runs, no process stays behind, and a connection that stalls for a minute is given up.
const OWN_SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
];

pub struct Repository<'a> {
    dir: PathBuf,
    remote: &'a Remote,
    /// Those of the checkout that git would not find from here.
    settings: Vec<(&'a str, &'a str)>,
    /// One sync of a remote runs at a time.
    _lock: File,
}

/// A file that differs between two commits.
pub struct Difference {
    pub path: String,
    /// `None` if it is gone.
    pub blob: Option<String>,
}

impl<'a> Repository<'a> {
    pub fn open(home: &Home, remote: &'a Remote) -> Result<Self> {
        let dir = home.shared().join(format!("{}.git", &digest::of([&remote.url])[..16]));
        files::create_private_dir(&dir)?;
        let lock = File::open(&dir)?;
        lock.lock()?;
        let mut repository = Self { dir, remote, settings: Vec::new(), _lock: lock };
        if !repository.dir.join("objects").exists() {
            repository.text(&[
                "init",
                "--bare",
                "--template=",
                &format!("--object-format={}", remote.object_format),
            ])?;
        }

        // A git that was killed has left these, since no other runs here now.
        let is_lock = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "lock");
        let top = files::entries(&repository.dir).chain(files::all_under(&repository.dir.join("refs")));
        top.filter(is_lock).try_for_each(std::fs::remove_file)?;

        let found = repository.text(&SETTINGS).unwrap_or_default();
        let lacking = remote
            .settings
            .split_terminator('\0')
            .filter(|own| !found.split('\0').any(|known| known == *own));
        repository.settings =
            lacking.map(|setting| setting.split_once('\n').unwrap_or((setting, "true"))).collect();
        Ok(repository)
    }

    fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut git = git_in(&self.dir);
        git.arg("--git-dir=.").args(OWN_SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        // In the environment, since a value may be a token and other users can read a command line.
        for (index, (name, value)) in self.settings.iter().enumerate() {
            let variable = format!("TERMKEEP_GIT_{index}");
            git.arg(format!("--config-env={name}={variable}")).env(variable, value);
        }

        let mut file = tempfile::tempfile_in(&self.dir)?;
        file.write_all(input).and_then(|()| file.rewind())?;
        let output = git.args(arguments).stdin(file).output().context("cannot run git; is it installed?")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<&str> = complaint
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with("hint:"))
            .collect();
        ensure!(output.status.success(), "{}", lines.join("\n  "));
        Ok(output.stdout)
    }

    fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, b"")?).trim_end().into())
    }

    /// The remote's commit, if anything has been shared.
    pub fn fetch(&self) -> Result<Option<String>> {
        // A pattern that matches nothing is no error.
        let refs = format!("+{REF}*:{REF}*");
        self.text(&[
            "fetch",
            "--quiet",
            "--prune",
            "--no-tags",
            "--no-recurse-submodules",
            "--",
            &self.remote.url,
            &refs,
        ])?;
        Ok(self.text(&["rev-parse", "--verify", "--quiet", &format!("{REF}^{{commit}}")]).ok())
    }

    pub fn is_ancestor(&self, old: &str, new: &str) -> bool {
        old == new || self.text(&["merge-base", "--is-ancestor", "--end-of-options", old, new]).is_ok()
    }

    /// Without `old`, every file.
    pub fn differences(&self, old: Option<&str>, new: &str) -> Result<Vec<Difference>> {
        let old =
            old.map_or_else(|| self.text(&["hash-object", "-t", "tree", "--stdin"]), |old| Ok(old.into()))?;
        let listing = self.text(&["diff-tree", "-r", "-z", "--no-renames", &old, new])?;
        let fields: Vec<&str> = listing.split('\0').collect();
        let difference = |[about, path]: &[&str; 2]| {
            let blob = match about.split(' ').collect::<Vec<_>>()[..] {
                [_, "100644" | "100755", _, blob, _] => Some(blob.into()),
                _ => None,
            };
            Difference { path: (*path).into(), blob }
        };
        Ok(fields.as_chunks().0.iter().map(difference).collect())
    }

    /// The content of each blob, unless it has more than `most` bytes.
    pub fn read(&self, blobs: &[&str], most: usize) -> Result<Vec<Option<Vec<u8>>>> {
        let sizes =
            self.run(&["cat-file", "--buffer", "--batch-check=%(objectsize)"], blobs.join("\n").as_bytes())?;
        let sizes: Vec<Option<usize>> = String::from_utf8(sizes)?
            .lines()
            .map(|size| size.parse().ok().filter(|size| *size <= most))
            .collect();
        let fitting: Vec<&str> =
            blobs.iter().zip(&sizes).filter_map(|(blob, size)| size.map(|_| *blob)).collect();
        let contents = self.run(&["cat-file", "--buffer", "--batch="], fitting.join("\n").as_bytes())?;
        // Each stands between two line ends.
        let mut rest = &contents[..];
        let mut next = |size: usize| Some(rest.split_off(..size + 2)?[1..=size].to_vec());
        Ok(sizes.into_iter().map(|size| next(size?)).collect())
    }

    /// Adds a commit with these files to `parent`, and gives it once the remote has taken it.
    pub fn push(&self, parent: Option<&str>, files: &[(String, Vec<u8>)]) -> Result<String> {
        const MESSAGE: &str = "Share memory";
        let [user, email] =
            [&self.remote.user, &self.remote.email].map(|text| text.replace(['<', '>', '\n'], ""));
        let mut script = Vec::new();
        writeln!(script, "commit refs/draft\ncommitter {user} <{email}> {} +0000", clock::now_ms() / 1000)?;
        writeln!(script, "data {}\n{MESSAGE}", MESSAGE.len())?;
        parent.map(|parent| writeln!(script, "from {parent}")).transpose()?;
        for (path, bytes) in files {
            writeln!(script, "M 100644 inline {path}\ndata {}", bytes.len())?;
            script.extend(bytes);
        }

        self.run(&["fast-import", "--quiet", "--force"], &script)?;
        let commit = self.text(&["rev-parse", "refs/draft"])?;
        let target = format!("{commit}:{REF}");
        self.text(&[
            "push",
            "--quiet",
            "--no-verify",
            "--no-signed",
            "--no-follow-tags",
            "--recurse-submodules=no",
            "--",
            &self.remote.url,
            &target,
        ])?;
        self.text(&["update-ref", REF, &commit])?;
        Ok(commit)
    }
}
