//! Whether a pass has run what had failed. A pass that may have left it out covers nothing.

use std::collections::BTreeSet;
use std::path::Path;

use super::reach::Packages;
use super::subject::resolved;
use super::{CheckKind, Subject, Words, matches};

/// With no file named, these linters check their whole folder.
#[rustfmt::skip]
const WHOLE_FOLDER: Words = &["eslint", "oxlint", "biome check", "biome lint", "biome ci", "biome format", "ruff check", "rubocop",
    "standardrb", "golangci-lint run", "deno lint", "deno fmt"];
/// These flags pick tests by their names.
#[rustfmt::skip]
const NAME_FLAGS: Words = &["-k", "-run", "-t", "-g", "--grep", "-n", "--name", "-R", "--filter", "--testNamePattern",
    "--test-name-pattern"];

/// Only these tools give an error a code such as `TS2322`.
const TYPE_CHECKERS: Words = &["tsc", "tsgo", "vue-tsc"];

/// An error, by its test and by its file from the folder of its check.
#[derive(Clone, Copy)]
struct Error<'a> {
    test: Option<&'a str>,
    file: Option<&'a str>,
}

impl Subject {
    /// Says whether a pass of this shows that all of `failed` would pass.
    pub fn covers(&self, failed: &Self) -> bool {
        failed.is_covered_by(std::slice::from_ref(self))
    }

    /// Says whether these passes together show that all of this would pass.
    pub fn is_covered_by(&self, passes: &[Self]) -> bool {
        passes.iter().any(|pass| pass.proves(&|proven| proven.has_run(self)))
            || (self.is_only_parts() && self.parts.iter().all(|part| part.is_covered_by(passes)))
    }

    /// Says whether this is a whole run of pytest in a folder above all that `inner` has run. Its settings may still
    /// leave those tests out, so this does not end a failure.
    pub fn searches_around(&self, inner: &Self) -> bool {
        self.proves(&|whole| {
            let is_inside = |target: &String| resolved(&inner.folder, target).starts_with(&whole.folder);
            [&whole.suite, &inner.suite] == ["pytest"; 2]
                && whole.takes_everything()
                && whole.filters.is_empty()
                && whole.selection == inner.selection
                && whole.is_as_strict_as(inner, true)
                && inner.folder.starts_with(&whole.folder)
                && inner.targets.iter().all(is_inside)
        })
    }

    /// Says whether a pass of this shows that the error which `failed` had in this test and file is gone.
    pub fn covers_error(&self, failed: &Self, test: Option<&str>, file: Option<&str>) -> bool {
        let error = Error { test, file: file.map(|file| file.trim_start_matches("./")) };
        if self.proves(&|proven| proven.has_run_error(failed, error)) {
            return true;
        }

        // The error is that of one of the task's checks. A test's name and a package's folder can tell which.
        let path = file.map(|file| resolved(&failed.folder, file));
        let holds_file = |part: &&Self| {
            part.folder != failed.folder && path.as_ref().is_some_and(|path| path.starts_with(&part.folder))
        };
        let mut parts: Vec<&Self> =
            failed.parts.iter().filter(|part| test.is_none() || part.kind == Some(CheckKind::Test)).collect();
        let is_placed = parts.iter().any(holds_file);
        parts.retain(|part| !is_placed || holds_file(part));
        let covers = |part: &&Self| {
            let inside = path.as_ref().and_then(|path| path.strip_prefix(&part.folder).ok());
            self.covers_error(part, test, inside.and_then(Path::to_str).or(file))
        };
        // A pass that names the file shows in which package that lies.
        let names_file = test.is_some()
            && error.file.is_some_and(|file| self.proves(&|proven| proven.targets.contains(file)));
        let is_theirs = !parts.is_empty() && (test.is_some() || is_placed || !failed.does_more);
        is_theirs && if names_file { parts.iter().any(covers) } else { parts.iter().all(covers) }
    }

    /// Gives the checks at any depth of this task that a TypeScript error may have come from. `source` is the label
    /// that a workspace's runner has put before the error, which starts with the folder of a package.
    pub fn type_checks(&self, source: Option<&str>) -> Vec<&Self> {
        let mut checks: Vec<&Self> = self.parts.iter().flat_map(|part| part.type_checks(None)).collect();
        checks.extend((self.parts.is_empty() && TYPE_CHECKERS.contains(&self.tool.as_str())).then_some(self));
        let is_source = |check: &&Self| source.is_some_and(|folder| check.folder.ends_with(folder));
        if checks.iter().any(is_source) {
            checks.retain(is_source);
        }
        checks
    }

    /// Gives a run of go as if it had been started in `folder`, which lies above its own in the same module.
    fn go_run_from(&self, folder: &Path) -> Option<Self> {
        let inside = self.folder.strip_prefix(folder).ok()?.to_str().filter(|path| !path.is_empty())?;
        let mut between = self.folder.ancestors().take_while(|dir| *dir != folder);
        let leads_up = |target: &String| target.split('/').any(|part| part == "..");
        if !self.tool.starts_with("go ")
            || self.targets.iter().any(leads_up)
            || between.any(|dir| dir.join("go.mod").exists())
        {
            return None;
        }
        let moved =
            |target: &String| if target == "." { inside.into() } else { format!("{inside}/{target}") };
        let mut targets: BTreeSet<String> = self.targets.iter().map(moved).collect();
        targets.extend(self.targets.is_empty().then(|| inside.into()));
        Some(Self { folder: folder.into(), targets, ..self.clone() })
    }

    fn is_only_parts(&self) -> bool {
        !self.parts.is_empty() && !self.does_more
    }

    /// Says whether `test` holds of this, or of a check that its pass proves to have passed too.
    fn proves(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.parts.iter().any(|part| !part.is_optional && part.proves(test))
    }

    /// Says whether it runs the same tool as `failed`, with the same settings, wherever that has run.
    fn reaches(&self, failed: &Self) -> bool {
        if self.kind.is_none() || failed.kind.is_none() {
            return self.is_related_to(failed);
        }
        let is_cargo = self.suite.starts_with("cargo ");
        let is_there = if self.folder == failed.folder {
            self.packages.include(&failed.packages) || (is_cargo && self.packages == Packages::All)
        } else {
            // If the workspace's files were read, its parts say which folders are its packages.
            self.packages == Packages::All && self.parts.is_empty() && failed.folder.starts_with(&self.folder)
        };
        is_there && self.suite == failed.suite && self.selection == failed.selection
    }

    /// A flag that is dropped may have been the strictness that failed. One may get another value.
    fn is_as_strict_as(&self, failed: &Self, is_for_test: bool) -> bool {
        let name = |flag: &str| flag.split('=').next().unwrap_or(flag).to_owned();
        let own: BTreeSet<String> = self.flags.iter().map(|flag| name(flag)).collect();
        let only_measures = |flag: &str| is_for_test && flag.trim_start_matches('-').starts_with("cov");
        failed.flags.iter().all(|flag| own.contains(&name(flag)) || only_measures(flag))
    }

    fn has_run(&self, failed: &Self) -> bool {
        match (self.go_run_from(&failed.folder), failed.go_run_from(&self.folder)) {
            (Some(moved), _) => return moved.has_run(failed),
            (_, Some(moved)) => return self.has_run(&moved),
            _ => {}
        }
        // A package of go does not include those in its folders.
        let takes_trees =
            !self.tool.starts_with("go ") || self.targets.iter().any(|own| own.ends_with("..."));
        let has_targets = if self.targets.is_empty() || failed.targets.is_empty() {
            self.targets == failed.targets || self.finds_all_of(failed)
        } else {
            failed
                .targets
                .iter()
                .all(|target| self.targets.contains(target) || takes_trees && self.names(target))
        };
        self.reaches(failed)
            && self.is_as_strict_as(failed, false)
            && self.filters.is_subset(&failed.filters)
            && has_targets
    }

    fn has_run_error(&self, failed: &Self, Error { test, file }: Error) -> bool {
        let own_name = test.and_then(|test| test.rsplit([':', '.', '/', '#', '>']).next()).map(str::trim);
        let picks =
            |value: &str| Some(value.trim_matches(['^', '$', '/'])) == own_name || Some(value) == test;
        let picks_by_name = |filter: &String| {
            filter.split_once('=').is_some_and(|(flag, value)| NAME_FLAGS.contains(&flag) && picks(value))
        };

        let file = file.map(|file| {
            Path::new(file).strip_prefix(&self.folder).ok().and_then(Path::to_str).unwrap_or(file)
        });
        let places = [
            file.zip(test).map(|(file, test)| format!("{file}::{test}")),
            file.or(test).map(Into::into),
            test.map(Into::into),
        ];
        let is_named = places.iter().flatten().any(|place| self.names(place))
            || self.targets.iter().any(|target| picks(target));
        self.kind.is_some()
            && self.reaches(failed)
            && self.is_as_strict_as(failed, test.is_some())
            && self.filters.difference(&failed.filters).all(picks_by_name)
            && (is_named || self.targets == failed.targets || self.finds_all_of(failed))
    }

    fn takes_everything(&self) -> bool {
        let finds_its_own = self.kind == Some(CheckKind::Test) && self.tool != "go test"
            || WHOLE_FOLDER.contains(&self.tool.as_str());
        (self.targets.is_empty() && finds_its_own)
            || self.targets.contains("...")
            || (self.targets.contains(".") && !self.tool.starts_with("go "))
    }

    /// Says whether it finds the targets of `failed` without being told of them.
    fn finds_all_of(&self, failed: &Self) -> bool {
        let is_found = |target: &String| match self.suite.as_str() {
            _ if target.starts_with("..") && !target.starts_with("...") => false,
            "pytest" => target.contains("test"),
            "minitest" => Path::new(target).starts_with("test") && !target.starts_with("test/system"),
            _ => true,
        };
        self.takes_everything() && failed.targets.iter().all(is_found)
    }

    /// Says whether `place` is one of its targets, or lies in one.
    fn names(&self, place: &str) -> bool {
        let holds = |target: &String| {
            let rest = place.strip_prefix(target.trim_end_matches("/..."));
            rest.is_some_and(|rest| {
                rest.is_empty() || (self.kind.is_some() && rest.starts_with(['/', ':', '.', '[']))
            })
        };
        // Some shells read `**` as `*`, so it is sure to match only that much.
        let takes = |target: &String| {
            let file = place.split_once("::").map_or(place, |(file, _)| file);
            self.kind.is_some() && !file.contains("**") && matches(&target.replace("**", "*"), file, '/')
        };
        self.targets.contains(place)
            || self.targets.iter().any(|target| holds(target) || (target.contains('*') && takes(target)))
            || (self.takes_everything() && !self.targets.is_empty())
    }
}
