//! How many lines of real source the masking changes, through the real binary.
//!
//! `cargo bench --bench masking -- FOLDER...` reads every text file below each folder. It prints the changed lines too, so
//! that a person can tell example credentials from damage.

#[path = "support/mod.rs"]
mod support;

use std::path::Path;

use support::harness::{Sandbox, files_under};

/// How much is masked in one run.
const BATCH_BYTES: usize = 16 << 20;
const SHOWN_BYTES: usize = 60;

fn main() {
    let sandbox = Sandbox::new();
    for folder in std::env::args().skip(1).filter(|word| !word.starts_with('-')) {
        let files = files_under(Path::new(&folder), |dir| !dir.is_symlink());
        let mut texts = files.iter().filter_map(|path| std::fs::read_to_string(path).ok()).peekable();
        let (mut lines, mut changed, mut in_keys) = (0, 0, 0);
        while texts.peek().is_some() {
            let mut batch = String::new();
            while let Some(text) = texts.next_if(|_| batch.len() < BATCH_BYTES) {
                lines += text.lines().count();
                // What one file's last line begins must not reach into the next.
                batch.extend([&text, "\n\n\n\n"]);
            }
            let masked = sandbox.cli_with_input(&["mask"], &batch).ok().text;
            assert_eq!(masked.lines().count(), batch.lines().count());

            let mut is_in_key = false;
            for (old, new) in batch.lines().zip(masked.lines()) {
                is_in_key = (is_in_key || old.contains("PRIVATE KEY-----")) && !old.contains("-----END");
                changed += usize::from(old != new);
                in_keys += usize::from(old != new && is_in_key);
                if old != new && !is_in_key {
                    let at = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
                    let [from, to] = [at.saturating_sub(SHOWN_BYTES), at + SHOWN_BYTES]
                        .map(|at| old.floor_char_boundary(at));
                    println!("  {}", old[from..to].trim());
                }
            }
        }
        let rate = (changed - in_keys) as f64 * 1e5 / lines as f64;
        println!(
            "{folder}: {changed} of {lines} lines changed, {in_keys} of them in private keys; the others are {rate:.2} in 100,000"
        );
    }
}
