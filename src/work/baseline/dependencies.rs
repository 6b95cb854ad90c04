//! Gives a copy of the base the ignored files that its checks need. They are copied, since a check could write through a link.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use super::copy::{Replica, changed_since, paths};
use super::ignored::{Bringing, LeftOut};
use crate::home::disk;
use crate::limits;
use crate::project::Project;
use crate::shell_line::resolved;
use crate::tree::is_env_file;

/// These hold what was installed or set, and nothing that was built from the project's code.
#[rustfmt::skip]
const INSTALLED: [&str; 14] = ["node_modules", "bower_components", "vendor", "third_party", "deps", "Pods", ".bundle", ".yarn",
    ".pnp.cjs", ".pnp.loader.mjs", ".npmrc", ".python-version", ".tool-versions", ".cargo"];
/// These may hold what was compiled from today's code.
const CACHES: [&str; 6] = ["__pycache__", ".cache", ".vite", ".vite-temp", ".vitest", ".tmp"];
/// These say which versions are installed.
#[rustfmt::skip]
const LOCKS: [&str; 16] = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "uv.lock", "poetry.lock",
    "pdm.lock", "Pipfile", "Pipfile.lock", "setup.py", "setup.cfg", "Gemfile", "Gemfile.lock", "composer.lock", "mix.lock"];
/// These parts of a `package.json`, a `composer.json` or a `pyproject.toml` name its dependencies.
#[rustfmt::skip]
const REQUIREMENTS: [&str; 15] = ["/dependencies", "/devDependencies", "/optionalDependencies", "/overrides", "/resolutions", "/pnpm",
    "/require", "/require-dev", "/project/dependencies", "/project/optional-dependencies", "/dependency-groups", "/tool/uv",
    "/tool/poetry/dependencies", "/tool/poetry/dev-dependencies", "/tool/poetry/group"];

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn is_needed(path: &Path) -> bool {
    let name = name(path);
    INSTALLED.contains(&name)
        || name.ends_with(".egg-info")
        || name.ends_with(".lock")
        || LOCKS.contains(&name)
        || (is_env_file(path) && path.is_file())
        || path.join("pyvenv.cfg").exists()
}

/// Says whether an installer may have written the checkout's path into a file: a script's first line, a shim, or what an
/// editable install has left.
fn may_name_checkout(file: &Path) -> bool {
    let (own, folder) = (name(file), file.parent().map_or("", name));
    ["bin", ".bin", ".bundle", ".cargo", "composer"].contains(&folder)
        || [".pth", ".egg-link", ".cfg"].iter().any(|end| own.ends_with(end))
        || (folder == "site-packages" && own.ends_with(".py"))
        || is_env_file(file)
}

/// Copies the dependencies of each of the user's `repositories`, and then their other ignored files. Gives the places of the
/// dependencies in the checkout, and what was left out.
pub fn bring(
    copy: &Replica,
    repositories: &[Project],
    work_began: i64,
) -> Result<(Vec<PathBuf>, Vec<LeftOut>)> {
    let (mut room, mut brought, mut others) = (limits::BASELINE_BYTES, Vec::new(), Vec::new());
    for repository in repositories {
        let ignored = repository.git([
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ])?;
        // A virtualenv may ignore itself, and git then also lists what is inside it.
        let listed = paths(&ignored).into_iter().map(|path| resolved(&repository.root, path));
        for path in listed.map(|path| if name(&path) == "pyvenv.cfg" { resolved(&path, "..") } else { path })
        {
            let Some(place) = copy.place_of(&path).filter(|_| is_needed(&path)) else {
                others.push(path);
                continue;
            };
            let is_in_copy =
                |folder: &Path| folder.canonicalize().is_ok_and(|real| real.starts_with(&copy.root));
            if place.symlink_metadata().is_err() && place.parent().is_some_and(is_in_copy) && path.exists() {
                bring_one(copy, &path.canonicalize()?, &place, &mut room)?;
                brought.push(path);
            }
        }
    }
    let mut rest = Bringing { copy, work_began, room, left_out: Vec::new() };
    others.retain(|path| !brought.iter().any(|dependency| path.starts_with(dependency)));
    others.iter().for_each(|path| rest.bring(path));
    Ok((brought, rest.left_out))
}

pub fn bring_one(copy: &Replica, source: &Path, place: &Path, room: &mut u64) -> Result<()> {
    let is_cache = |entry: &DirEntry| entry.file_type().is_dir() && CACHES.contains(&name(entry.path()));
    for entry in WalkDir::new(source).into_iter().filter_entry(|entry| !is_cache(entry)) {
        let entry = entry?;
        let (from, to) = (entry.path(), resolved(place, entry.path().strip_prefix(source)?));
        if entry.file_type().is_dir() {
            fs::create_dir(&to)?;
            if entry.depth() < 3
                && let Some(shortage) = disk::shortage(&to)
            {
                bail!("there is no room for a copy: {shortage}");
            }
        } else if entry.file_type().is_symlink() {
            copy.link(from.parent().unwrap_or(source), &fs::read_link(from)?, &to)?;
        } else if entry.file_type().is_file() {
            *room = room.checked_sub(entry.metadata()?.len()).with_context(|| {
                format!("the dependencies are over the limit of {} GB", limits::BASELINE_BYTES >> 30)
            })?;
            fs::copy(from, &to).with_context(|| format!("{} cannot be copied", from.display()))?;
            if may_name_checkout(&to) {
                copy.rewrite(&to)?;
            }
        }
    }
    Ok(())
}

fn manifest(file: &Path) -> Value {
    let text = fs::read_to_string(file).unwrap_or_default();
    serde_json::from_str(&text).ok().or_else(|| toml::from_str(&text).ok()).unwrap_or_default()
}

/// Fails if a package of the project is installed as a copy, since that has the code of the day of its install.
pub fn ensure_linked(copy: &Replica) -> Result<()> {
    let manifests =
        paths(&Project::of(&copy.root).git(["ls-files", "-z", "--", "package.json", "*/package.json"])?);
    for file in manifests.iter().map(|file| copy.root.join(file)) {
        let package = manifest(&file);
        let listed = REQUIREMENTS[..3].iter().filter_map(|part| package.pointer(part)?.as_object()).flatten();
        for (dependency, version) in listed {
            let version = version.as_str().unwrap_or_default();
            let is_own = version.starts_with("workspace:")
                || version.strip_prefix("file:").is_some_and(|folder| file.with_file_name(folder).is_dir());
            let folders = file.ancestors().filter(|folder| is_own && folder.starts_with(&copy.root));
            let mut found =
                folders.filter_map(|folder| folder.join("node_modules").join(dependency).canonicalize().ok());
            let is_copy = |real: PathBuf| {
                real.strip_prefix(&copy.root)
                    .map_or(true, |inside| inside.iter().any(|part| part == "node_modules"))
            };
            ensure!(
                !found.next().is_some_and(is_copy),
                "{dependency} is installed as a copy, which may hold today's code"
            );
        }
    }
    Ok(())
}

/// Names a file by which the work has changed the dependencies, which are installed as they are today.
pub fn changed_by_work(copy: &Replica, checkout: &Project, commit: &str) -> Result<Option<PathBuf>> {
    let says_other = |file: &PathBuf| match name(file) {
        "package.json" | "composer.json" | "pyproject.toml" => {
            let [then, now] = [&copy.root, &copy.original].map(|root| manifest(&root.join(file)));
            REQUIREMENTS.iter().any(|part| then.pointer(part) != now.pointer(part))
        }
        name => {
            LOCKS.contains(&name)
                || (name.ends_with(".txt") && file.to_string_lossy().contains("requirements"))
        }
    };
    Ok(changed_since(checkout, commit)?.into_iter().find(says_other))
}
