//! What installing needs of the repository. `scripts/check-install.sh` does the slow, real thing.

use std::path::Path;

use crate::support::{BINARY, Run, files_under};

/// Whether `cargo install --git` would look for packages there.
fn is_searched(dir: &Path) -> bool {
    let name = dir.file_name().unwrap().to_string_lossy();
    !name.starts_with('.') && name != "target" && name != "node_modules"
}

#[test]
fn a_git_url_leads_to_one_package() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut found = files_under(root, is_searched);
    found.retain(|path| path.ends_with("Cargo.toml"));
    assert_eq!(found, [root.join("Cargo.toml")]);
}

#[test]
#[ignore = "needs npm, python3 with venv, and PyPI"]
fn each_package_installs_with_no_compiler_and_does_the_main_job() {
    let dist = tempfile::tempdir().unwrap();
    let script = |name: &str| {
        let mut script =
            std::process::Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts").join(name));
        Run::of(script.env("BINARY", BINARY).env("DIST", dist.path()), b"").ok()
    };
    script("package.sh");
    script("check-packages.sh").has("from ~/.termkeep/bin/termkeep").has("from ~/lib/node_modules/");
}
