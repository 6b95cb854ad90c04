//! Links the C++ library statically. The emulator uses a few of its functions, and loading all of it would cost every
//! session and every hook a millisecond.
//!
//! Setting `TERMKEEP_PLAIN_LINK=1` at build time turns this off.

use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=TERMKEEP_PLAIN_LINK");
    let variable = |name| std::env::var(name).unwrap_or_default();
    let native_glibc = variable("TARGET").ends_with("-linux-gnu") && variable("TARGET") == variable("HOST");
    if !native_glibc || !variable("TERMKEEP_PLAIN_LINK").is_empty() {
        return;
    }
    let found = Command::new("c++").arg("-print-file-name=libstdc++.a").output();
    let archive =
        found.map(|found| PathBuf::from(String::from_utf8_lossy(&found.stdout).trim())).unwrap_or_default();
    if let Some(dir) = archive.parent().filter(|_| archive.is_absolute()) {
        println!("cargo::rustc-link-search=native={}", dir.display());
        println!("cargo::rustc-link-lib=static:-bundle=stdc++");
    }
}
