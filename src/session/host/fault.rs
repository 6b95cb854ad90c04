//! The log of a host's faults, in its session's folder. A host that has had none has no log.

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use parking_lot::Mutex;

use crate::{excerpt, files};

const ENTRY_BYTES: usize = 4000;

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// Runs `work`, and gives the place and the message of its panic. Those may quote the program's output.
pub fn catch(work: impl FnOnce()) -> Result<(), String> {
    panic::set_hook(Box::new(|panic| *LAST_PANIC.lock() = format!("the host {panic}")));
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| std::mem::take(&mut *LAST_PANIC.lock()))
}

/// A host has at most one fault of each kind, so its log stays small.
pub fn log(path: &Path, masked: &str) {
    let entry = format!("termkeep {}: {}\n", env!("CARGO_PKG_VERSION"), excerpt::ends(masked, ENTRY_BYTES));
    let _ = files::append_private(path).and_then(|mut file| file.write_all(entry.as_bytes()));
}
