//! The scripts of `package.json`.

use std::path::Path;

use super::files::{Files, nearest};
use super::workspace;
use super::{Recipe, with_words};
use crate::shell_line::{Packages, TaskCall, matches};

pub fn recipe(files: &mut Files, asked: &TaskCall, folder: &Path) -> Option<Recipe> {
    if asked.reach.packages != Packages::Own {
        return in_packages(files, asked, folder);
    }
    let path = nearest(folder, &["package.json"])?;
    let (manifest, folder) = (files.data(&path)?, path.parent()?);
    let scripts = manifest["scripts"].as_object()?;
    let mut recipe = Recipe::default();

    if matches!(asked.runner, "run-s" | "run-p" | "npm-run-all") {
        for pattern in &asked.names {
            let count = recipe.lines.len();
            for name in scripts.keys().filter(|name| matches(pattern, name, ':')) {
                recipe.run(with_words("npm run", &[name]), folder);
            }
            recipe.is_partial |= recipe.lines.len() == count;
        }
        return Some(recipe);
    }

    let [name] = asked.names[..] else { return None };
    let Some(script) = scripts.get(name).and_then(|script| script.as_str()) else {
        // All but npm then run the program of that name that a package has installed.
        nearest(folder, &[&format!("node_modules/.bin/{name}")]).filter(|_| asked.runner != "npm")?;
        recipe.run(with_words(name, &asked.arguments), folder);
        return Some(recipe);
    };
    let hook = |when: &str| Some(format!("{when}{name}")).filter(|name| scripts.contains_key(name));
    // Only the first major version of yarn runs the scripts around a script.
    let is_optional = asked.runner == "yarn";
    hook("pre").iter().for_each(|name| recipe.run_maybe(with_words("npm run", &[name]), folder, is_optional));
    recipe.run(with_words(script, &asked.arguments), folder);
    hook("post")
        .iter()
        .for_each(|name| recipe.run_maybe(with_words("npm run", &[name]), folder, is_optional));
    Some(recipe)
}

/// Runs the scripts in each picked package that has them.
fn in_packages(files: &mut Files, asked: &TaskCall, folder: &Path) -> Option<Recipe> {
    let picked = workspace::picked(files, &asked.reach.packages, folder)?;
    // These runners first run what a task depends on, which only their own configs say.
    let has_graph = matches!(asked.runner, "turbo" | "nx");
    let mut recipe = Recipe { is_partial: has_graph || picked.may_be_more, ..Recipe::default() };
    if asked.runner == "turbo" && asked.names.len() > 1 && asked.reach.packages == Packages::All {
        asked.names.iter().for_each(|name| {
            recipe.run(with_words(&with_words("turbo run", &[name, "--"]), &asked.arguments), folder)
        });
        return Some(Recipe { is_partial: false, ..recipe });
    }

    // Inside a package, turbo takes only that one.
    let own = nearest(folder, &["package.json"]);
    let own = own.as_deref().and_then(Path::parent).filter(|own| {
        asked.runner == "turbo"
            && asked.reach.packages == Packages::All
            && picked.packages.iter().any(|one| one.folder == *own)
    });
    for package in picked.packages.iter().filter(|package| own.is_none_or(|own| own == package.folder)) {
        for name in asked.names.iter().filter(|name| package.manifest["scripts"][**name].is_string()) {
            let text = with_words(&with_words("npm run", &[name, "--"]), &asked.arguments);
            recipe.run_maybe(text, &package.folder, picked.may_be_fewer);
        }
    }
    (!recipe.lines.is_empty()).then_some(recipe)
}

/// Each argument of `concurrently` is a line, or a script such as `npm:lint`.
pub fn concurrently(asked: &TaskCall, folder: &Path) -> Recipe {
    let mut recipe = Recipe::default();
    for command in &asked.names {
        match command.split_once(':') {
            Some(("npm" | "pnpm" | "yarn" | "bun", script)) => {
                recipe.run(with_words("run-p", &[script]), folder)
            }
            _ => recipe.run(*command, folder),
        }
    }
    recipe
}
