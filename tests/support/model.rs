//! The real embedding model, downloaded once for all tests and benchmarks.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::{BINARY, Run, Sandbox};

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let data = Path::new(env!("CARGO_TARGET_TMPDIR")).join("model-home");
    // With the real environment, which may name a proxy, a mirror or certificates.
    let mut install = Command::new(BINARY);
    install.args(["model", "install"]).env("TERMKEEP_HOME", &data).env("HOME", &data);
    Run::of(&mut install, b"").ok().is("state=ready");
    data.join("model")
});

pub fn model_folder() -> &'static Path {
    &FOLDER
}

impl Sandbox {
    pub fn install_model(&self) {
        self.cli(&["model", "install", "--from", FOLDER.to_str().unwrap()]).ok().is("state=ready waiting=0");
    }
}
