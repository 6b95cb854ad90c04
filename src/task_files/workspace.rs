//! The packages of a JavaScript workspace, and which of them a runner's filters pick.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use super::files::{Files, strings};
use super::{Recipe, with_words};
use crate::shell_line::{Call, Packages, Reach, matches, resolved};

/// A `**` is followed this many folders down.
const MAX_DEPTH: usize = 5;

pub struct Package {
    pub folder: PathBuf,
    pub manifest: Rc<Value>,
}

#[derive(Default)]
pub struct Picked {
    pub packages: Vec<Package>,
    /// A filter also takes packages by their dependencies.
    pub may_be_more: bool,
    /// A filter leaves out packages by what has changed, or in a way that is not read.
    pub may_be_fewer: bool,
}

/// Gives the top of the workspace around `folder`, and the patterns of its packages' folders.
fn find(files: &mut Files, folder: &Path) -> Option<(PathBuf, Vec<String>)> {
    folder.ancestors().find_map(|top| {
        let lists =
            [("pnpm-workspace.yaml", "packages"), ("package.json", "workspaces"), ("lerna.json", "packages")];
        lists.into_iter().find_map(|(file, key)| {
            let data = files.data(&top.join(file))?;
            let list = data.get(key)?;
            let clean = |pattern: &str| pattern.replace("./", "").trim_end_matches('/').to_owned();
            Some((top.into(), strings(list.get("packages").unwrap_or(list)).map(clean).collect()))
        })
    })
}

/// Gives the folders that a pattern may match, or `None` if they are past the limit.
fn candidates(files: &mut Files, top: &Path, pattern: &str) -> Option<Vec<PathBuf>> {
    let fixed: PathBuf = pattern.split('/').take_while(|part| !part.contains('*')).collect();
    let depth = if pattern.contains("**") {
        MAX_DEPTH
    } else {
        pattern.split('/').count().saturating_sub(fixed.iter().count())
    };
    let is_source = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || (entry.file_type().is_dir() && name != "node_modules" && !name.starts_with('.'))
    };
    let folders = walkdir::WalkDir::new(top.join(fixed)).max_depth(depth).into_iter().filter_entry(is_source);
    folders.flatten().map(|entry| files.may_open().then(|| entry.into_path())).collect()
}

fn members(files: &mut Files, top: &Path, patterns: &[String]) -> Option<Vec<Package>> {
    let fits = |pattern: &str, folder: &Path| {
        let path = format!("/{}/", folder.strip_prefix(top).unwrap_or(folder).display());
        matches(&format!("/{pattern}/").replace("/**/", "/**"), &path, '/')
    };
    let is_left_out = |folder: &Path| {
        patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).any(|pattern| fits(pattern, folder))
    };
    let mut folders = Vec::new();
    for pattern in patterns.iter().filter(|pattern| !pattern.starts_with('!')) {
        let found = candidates(files, top, pattern)?.into_iter();
        folders.extend(found.filter(|folder| folder != top && fits(pattern, folder) && !is_left_out(folder)));
    }
    folders.sort();
    folders.dedup();
    Some(folders.into_iter().filter_map(|folder| package(files, folder)).collect())
}

fn package(files: &mut Files, folder: PathBuf) -> Option<Package> {
    Some(Package { manifest: files.data(&folder.join("package.json"))?, folder })
}

impl Package {
    /// A selector is a name, with or without its scope, or a path from `base`.
    fn is_selected(&self, selector: &str, base: &Path) -> bool {
        let selector = selector.trim_start_matches("...").trim_end_matches("...").trim_matches(['{', '}']);
        let name = self.manifest["name"].as_str().unwrap_or_default();
        [name, name.rsplit('/').next().unwrap_or(name)].iter().any(|name| matches(selector, name, '\0'))
            || (selector.contains(['/', '.'])
                && matches(&resolved(base, selector).to_string_lossy(), &self.folder.to_string_lossy(), '/'))
    }
}

pub fn picked(files: &mut Files, packages: &Packages, folder: &Path) -> Option<Picked> {
    let (top, patterns) = find(files, folder)?;
    let mut picked = Picked::default();
    picked.packages = match packages {
        Packages::Own => return None,
        Packages::Root => vec![package(files, top)?],
        Packages::All => members(files, &top, &patterns)?,
        Packages::Picked(selectors) => {
            let (unread, read): (Vec<&String>, Vec<&String>) =
                selectors.iter().partition(|selector| selector.contains(['[', '^']));
            let (without, with): (Vec<&String>, Vec<&String>) =
                read.into_iter().partition(|selector| selector.starts_with('!'));
            picked.may_be_fewer =
                !unread.is_empty() || without.iter().any(|selector| selector.contains("..."));
            picked.may_be_more = with.iter().any(|selector| selector.contains("..."));
            let is_picked = |package: &Package| {
                (with.is_empty() || with.iter().any(|selector| package.is_selected(selector, folder)))
                    && !without.iter().any(|selector| package.is_selected(&selector[1..], folder))
            };
            members(files, &top, &patterns)?.into_iter().filter(is_picked).collect()
        }
    };
    Some(picked)
}

/// Runs a check in each picked package, as `pnpm --filter web exec vitest` does.
pub fn program_recipe(files: &mut Files, call: Call, reach: &Reach, folder: &Path) -> Option<Recipe> {
    if reach.packages == Packages::Own {
        return None;
    }
    let picked = picked(files, &reach.packages, folder)?;
    let text = with_words("", &call.0.iter().map(String::as_str).collect::<Vec<_>>());
    let mut recipe = Recipe { is_partial: picked.may_be_more, ..Recipe::default() };
    picked.packages.iter().for_each(|package| recipe.run_maybe(&text, &package.folder, picked.may_be_fewer));
    Some(recipe)
}
