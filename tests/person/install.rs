//! What installing needs of the repository. `scripts/check-install.sh` does the slow, real thing.

use std::fs;
use std::path::{Path, PathBuf};

/// The manifests that `cargo install --git` would find.
fn manifests(path: &Path) -> Vec<PathBuf> {
    let name = path.file_name().unwrap().to_string_lossy();
    match fs::read_dir(path) {
        Ok(_) if name.starts_with('.') || name == "target" || name == "node_modules" => Vec::new(),
        Ok(entries) => entries.flat_map(|entry| manifests(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter((name == "Cargo.toml").then(|| path.into())),
    }
}

#[test]
fn a_git_url_leads_to_one_package() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let found: Vec<PathBuf> =
        fs::read_dir(root).unwrap().flat_map(|entry| manifests(&entry.unwrap().path())).collect();
    assert_eq!(found, [root.join("Cargo.toml")]);
}
