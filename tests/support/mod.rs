//! The harness that every test binary shares: a scratch home, the real binary, and an MCP client.
//!
//! Include it with `#[path = "../support/mod.rs"] mod support;`.

// Each test binary uses its own part of it.
#![allow(dead_code, unused_imports)]

mod client;
mod model;
pub mod paraphrases;
mod process;
mod reply;
mod sandbox;
mod ui;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use client::{Client, Ticket};
pub use model::model_folder;
pub use process::{Signal, is_alive, signal, wait_until_gone};
pub use reply::Reply;
pub use sandbox::{Run, Sandbox};
pub use serde_json::{Value, json};
pub use ui::Ui;

pub const BINARY: &str = env!("CARGO_BIN_EXE_termkeep");
/// How long anything may take on a loaded machine before its test fails.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// For what has no event to wait on, such as the end of a process that is not a child.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// `usual` rounds, times the environment variable `TERMKEEP_SOAK`.
pub fn rounds(usual: usize) -> usize {
    let factor = |text: String| text.parse().expect("TERMKEEP_SOAK is a whole number");
    usual * std::env::var("TERMKEEP_SOAK").map_or(1, factor)
}

/// The regular files in `dir`, and in the folders below it that `enter` accepts.
pub fn files_under(dir: &Path, enter: fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.is_file() {
            files.push(path);
        } else if path.is_dir() && enter(&path) {
            files.extend(files_under(&path, enter));
        }
    }
    files
}

/// A GitHub token of the right shape, made at run time so that no scanner flags the source.
pub fn fake_token(seed: u64) -> String {
    let alphabet = b"ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz23456789";
    let mut random = Random(seed);
    let body: String = (0..36).map(|_| char::from(*random.pick(alphabet))).collect();
    ["gh", "p_", &body].concat()
}

/// Seeded random numbers (SplitMix64).
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }
}
