//! Where its flags send a check: to another folder, another file of tasks, or other packages of a workspace.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Call, Role};

/// The packages of a workspace that a check runs in.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Packages {
    /// It runs in the package of its own folder.
    #[default]
    Own,
    /// It runs in the package at the top of the workspace.
    Root,
    All,
    /// It runs in those that these selectors pick. `!name` leaves one out, and `[since]` picks by what has changed.
    Picked(BTreeSet<String>),
}

impl Packages {
    pub(super) fn pick(&mut self, selector: String) {
        match self {
            Self::Picked(selectors) => drop(selectors.insert(selector)),
            _ => *self = Self::Picked([selector].into()),
        }
    }

    pub(super) fn widen(&mut self) {
        if matches!(self, Self::Own | Self::Root) {
            *self = Self::All;
        }
    }

    /// Says whether these are sure to include all of `other`, when both are picked in one folder.
    pub(super) fn include(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self == other => true,
            (Self::All, Self::Picked(_)) => true,
            (Self::Picked(own), Self::Picked(others)) => {
                others.is_subset(own) && !own.iter().any(|selector| selector.starts_with(['!', '[']))
            }
            _ => false,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Reach {
    /// The folder is relative to that of the step.
    pub folder: PathBuf,
    /// A task runner reads this file in place of its usual one.
    pub file: Option<String>,
    pub packages: Packages,
}

/// Splits the flag at `at` from its value, which follows an `=` or is the next word. The count is that of their words.
pub(super) fn flag_at(words: &[String], at: usize) -> (&str, Option<&str>, usize) {
    match words[at].split_once('=') {
        Some((flag, value)) => (flag, Some(value), 1),
        None => (&words[at], words.get(at + 1).map(String::as_str), 2),
    }
}

impl Reach {
    /// Takes in the flags of a call up to its `--`, and gives the indices of their words.
    pub(super) fn follow(&mut self, call: Call) -> Vec<usize> {
        let end = call.0.iter().position(|word| word == "--").unwrap_or(call.0.len());
        (1..end).flat_map(|at| at..at + self.take(call, at)).collect()
    }

    /// Takes in the flags of a package manager among a check's wrappers, as in `pnpm --filter web exec vitest`.
    pub(super) fn follow_wrappers(&mut self, wrappers: &[String]) {
        let Some(at) = (0..wrappers.len()).find(|at| Call(&wrappers[*at..]).has(Role::RunsTask)) else {
            return;
        };
        let mut outer = Self::default();
        outer.follow(Call(&wrappers[at..]));
        if let [_, verb, package, ..] = &wrappers[at..]
            && verb == "workspace"
        {
            outer.packages.pick(package.clone());
        }
        self.folder = outer.folder.join(&self.folder);
        if outer.packages != Packages::Own {
            self.packages = outer.packages;
        }
    }

    /// Takes in the flag at `at` if it sends the call elsewhere, and gives the number of words that it has used.
    pub(super) fn take(&mut self, call: Call, at: usize) -> usize {
        let (flag, value, words) = flag_at(call.0, at);
        match (call.program(), flag) {
            ("pnpm", "-r" | "--recursive")
            | ("npm", "--workspaces" | "-ws" | "--ws")
            | ("cargo", "--workspace" | "--all") => self.packages.widen(),
            ("pnpm", "-w" | "--workspace-root") if self.packages == Packages::Own => {
                self.packages = Packages::Root;
            }
            ("turbo" | "yarn" | "lerna", "--affected" | "--since") => self.packages.pick("[changed]".into()),
            _ => return value.filter(|value| self.take_value(call, flag, value)).map_or(0, |_| words),
        }
        1
    }

    fn take_value(&mut self, call: Call, flag: &str, value: &str) -> bool {
        match (call.program(), flag) {
            (_, "-C") if call.has(Role::ChangesFolder) => self.folder.push(value),
            (_, "--directory" | "--prefix" | "--cwd" | "--dir" | "--cd" | "--working-dir")
                if call.has(Role::RunsTask) =>
            {
                self.folder.push(value)
            }
            ("ctest", "--test-dir") | ("composer" | "task", "-d") => self.folder.push(value),
            (_, "--manifest-path") => self.folder.extend(Path::new(value).parent()),
            (
                "make" | "gmake" | "mvn" | "mvnw" | "just" | "rake",
                "-f" | "--file" | "--justfile" | "--rakefile",
            )
            | ("task", "-t" | "--taskfile") => self.file = Some(value.into()),
            ("pnpm" | "turbo" | "bun", "--filter" | "-F")
            | ("npm", "-w" | "--workspace")
            | ("cargo", "-p" | "--package")
            | ("lerna", "--scope")
            | ("yarn", "--include") => self.packages.pick(value.into()),
            ("nx", "-p" | "--projects") | ("mvn" | "mvnw", "-pl") => {
                value.split(',').for_each(|name| self.packages.pick(name.into()))
            }
            ("cargo" | "nx" | "yarn", "--exclude") | ("lerna", "--ignore") => {
                value.split(',').for_each(|name| self.packages.pick(format!("!{name}")))
            }
            ("pnpm", "--resume-from") => self.packages.pick(format!("[from {value}]")),
            _ => return false,
        }
        true
    }
}
