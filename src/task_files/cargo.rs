//! Which packages cargo takes when none is named.

use std::path::Path;

use super::files::{Files, nearest};
use super::{Recipe, with_words};
use crate::shell_line::{Call, Packages, Reach};

/// Gives the same command as it would be typed at the top of the workspace, with its packages named.
pub fn recipe(files: &mut Files, call: Call, reach: &Reach, folder: &Path) -> Option<Recipe> {
    if reach.packages != Packages::Own || !reach.folder.as_os_str().is_empty() {
        return None;
    }
    let path = nearest(folder, &["Cargo.toml"])?;
    let manifest = files.data(&path)?;
    let packages = match manifest["package"]["name"].as_str() {
        _ if !manifest["workspace"]["default-members"].is_null() => return None,
        Some(name) => vec!["-p", name],
        None => vec!["--workspace"],
    };
    let is_top = |folder: &&Path| {
        files.data(&folder.join("Cargo.toml")).is_some_and(|top| top["workspace"].is_object())
    };
    let top = path.ancestors().skip(1).find(is_top).or(path.parent())?;

    let mut words: Vec<&str> = call.0.iter().map(String::as_str).collect();
    let end = words.iter().position(|word| *word == "--").unwrap_or(words.len());
    words.splice(end..end, packages);
    let mut recipe = Recipe::default();
    recipe.run(with_words("", &words), top);
    Some(recipe)
}
