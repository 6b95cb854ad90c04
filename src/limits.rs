//! The hard limits. Each is refused by name, and listed in `docs/config.md`.

use std::time::Duration;

pub const MESSAGE_BYTES: usize = 16 << 20;
pub const COLS: u16 = 1000;
pub const ROWS: u16 = 500;
pub const LIVE_SESSIONS: usize = 256;
pub const INPUT_BYTES: usize = 4 << 20;
pub const MEMORY_BYTES: usize = 1 << 20;
/// What is longer, or slower to parse, is run but not understood.
pub const SHELL_LINE_BYTES: usize = 128 << 10;
pub const SHELL_LINE_TIME: Duration = Duration::from_millis(100);
/// For one shell line, these bound what is read of a project's tasks. A task past them is known only by its name.
pub const TASK_FILE_BYTES: u64 = 512 << 10;
pub const TASK_FILES: usize = 1000;
pub const TASK_LINES: usize = 400;
pub const TASK_DEPTH: usize = 12;
/// One memory, with room for JSON's escapes.
pub const SHARED_FILE_BYTES: usize = 8 << 20;
/// A tape with all that it sources, and the input that a session keeps for one.
pub const TAPE_BYTES: usize = 16 << 20;
pub const TAPE_STEPS: usize = 100_000;
pub const TAPE_REPEATS: usize = 10_000;
pub const TAPE_TIME: Duration = Duration::from_secs(24 * 3600);
/// The pictures in a folder of frames.
pub const FRAME_FILES: u64 = 99_999;
pub const IMAGE_PIXELS: u64 = 64 << 20;
/// Clients abandon a call at 60 s.
pub const NATIVE_WAIT: Duration = Duration::from_secs(50);
/// What a native result may take, status line and notes included.
pub const RESULT_BYTES: usize = 10_000;
/// The lines that `grep` shows on either side of a match.
pub const CONTEXT_LINES: usize = 100;
/// How much unmasked output a live session keeps in memory.
pub const RAW_WINDOW: usize = 1 << 20;
/// One line has this many starts of checks observed.
pub const OBSERVED_CHECKS: usize = 64;
/// A check's output keeps half of this at its start, and half at its end.
pub const OUTPUT_BYTES: usize = 16 << 20;
/// The oldest outputs of checks go once any of these three is passed.
pub const KEPT_OUTPUTS: usize = 2000;
pub const KEPT_OUTPUT_BYTES: u64 = 256 << 20;
pub const KEPT_OUTPUT_DAYS: i64 = 14;
/// A base run copies dependencies up to this size, reads this much of a check's output, and keeps its result this long.
pub const BASELINE_BYTES: u64 = 8 << 30;
pub const BASELINE_OUTPUT_BYTES: u64 = 64 << 20;
pub const BASELINE_DAYS: i64 = 14;
/// A snapshot saves the changed files up to this size, the smallest first, until either of the next two is reached.
pub const SNAPSHOT_FILE_BYTES: u64 = 16 << 20;
pub const SNAPSHOT_BYTES: u64 = 128 << 20;
pub const SNAPSHOT_FILES: usize = 20_000;
/// A checkpoint saves a changed tracked file up to this size, and all of them up to the next.
pub const CHECKPOINT_FILE_BYTES: u64 = 512 << 20;
pub const CHECKPOINT_BYTES: u64 = 1 << 30;
/// A folder outside git with more files than this has no snapshots.
pub const FILES_OUTSIDE_GIT: usize = 5000;
/// A diff compares files up to this size, and one list of files reads up to the next.
pub const DIFF_FILE_BYTES: u64 = 2 << 20;
pub const DIFF_BYTES: u64 = 32 << 20;
/// A file's diff has this many rows, and a longer line than this is shortened.
pub const DIFF_ROWS: usize = 20_000;
pub const DIFF_LINE_BYTES: usize = 4000;
/// After this time a diff stops looking for the fewest changes.
pub const DIFF_TIME: Duration = Duration::from_secs(1);
