//! Turns what a check prints into a masked log of its start and its end, and writes the check's record.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use super::results;
use crate::limits::OUTPUT_BYTES;
use crate::recording::{LogWriter, Observed};
use crate::redact::{Context, Redactor};
use crate::{ansi, clock};

const HALF: usize = OUTPUT_BYTES / 2;
/// A longer line is broken, so that memory stays bounded.
const LINE_BYTES: usize = 1 << 20;
/// The body of a private key is no longer than this.
const KEY_BYTES: usize = 16 << 10;

pub struct Keeper {
    slot: PathBuf,
    observed: Observed,
    /// The check goes on without it once it has failed.
    log: Option<MaskedLog>,
    /// No text is kept once this file exists.
    veto: Option<PathBuf>,
}

struct MaskedLog {
    writer: LogWriter,
    redactor: Redactor,
    context: Context,
    /// This counts the bytes that have gone to the writer.
    written: usize,
    /// This holds each stream's unfinished line.
    open: [Vec<u8>; 2],
    /// What follows the first half waits here unmasked, so that no time goes into masking what will be dropped.
    end: Vec<u8>,
    dropped_lines: u64,
}

impl Keeper {
    /// Notes that the check has begun. The secrets in its environment and arguments are known from then on.
    pub fn start(
        slot: PathBuf,
        mut observed: Observed,
        mut redactor: Redactor,
        veto: Option<PathBuf>,
        has_output: bool,
    ) -> Self {
        let is_vetoed = veto.as_ref().is_some_and(|file| file.exists());
        let has_output = has_output && !is_vetoed;
        let log = catch_unwind(AssertUnwindSafe(|| {
            let variables =
                std::env::vars_os().map(|(name, value)| format!("{}={}\n", name.display(), value.display()));
            redactor.learn(&variables.chain([observed.words.join(" ")]).collect::<String>());
            observed.words = redactor.words(&observed.words);
            let writer = has_output.then(|| LogWriter::create(&slot).ok()).flatten()?;
            let (context, open, end) = Default::default();
            Some(MaskedLog { writer, redactor, context, written: 0, open, end, dropped_lines: 0 })
        }));
        if log.is_err() || is_vetoed {
            observed.words.clear();
        }
        let _ = results::save(&slot, &observed);
        Self { slot, observed, log: log.ok().flatten(), veto }
    }

    /// Takes bytes of standard output, which is stream 0, or of standard error.
    pub fn take(&mut self, stream: usize, bytes: &[u8]) {
        self.with_log(|log| log.take(stream, bytes));
    }

    pub fn finish(mut self, status: Option<i32>, is_cut_short: bool) {
        let ended_at = clock::now_ms();
        self.with_log(MaskedLog::finish);
        let _ = results::save(&self.slot, &Observed { status, is_cut_short, ended_at, ..self.observed });
    }

    /// A log that breaks off is removed, since it would be taken for the whole output.
    fn with_log(&mut self, work: impl FnOnce(&mut MaskedLog) -> io::Result<()>) {
        let Some(log) = &mut self.log else { return };
        let is_vetoed = self.veto.as_ref().is_some_and(|file| file.exists());
        if is_vetoed || !matches!(catch_unwind(AssertUnwindSafe(|| work(log))), Ok(Ok(()))) {
            self.log = None;
            LogWriter::files(&self.slot).into_iter().for_each(|file| drop(std::fs::remove_file(file)));
        }
    }
}

impl MaskedLog {
    fn take(&mut self, stream: usize, bytes: &[u8]) -> io::Result<()> {
        let mut open = std::mem::take(&mut self.open[stream]);
        let before = open.len();
        open.extend_from_slice(bytes);
        if let Some(newline) = memchr::memrchr(b'\n', bytes) {
            self.add(&open[..=before + newline])?;
            open.drain(..=before + newline);
        } else if open.len() > LINE_BYTES {
            // A secret is seldom cut in two at a comma, or at the return that ends a line of progress.
            let gap = memchr::memrchr2(b',', b'\r', &open).filter(|at| *at > LINE_BYTES / 2);
            let rest = open.split_off(gap.map_or(open.len(), |at| at + 1));
            open.push(b'\n');
            self.add(&std::mem::replace(&mut open, rest))?;
        }
        self.open[stream] = open;
        Ok(())
    }

    fn add(&mut self, lines: &[u8]) -> io::Result<()> {
        if self.written < HALF {
            return self.write(lines);
        }
        self.end.extend_from_slice(lines);
        if self.end.len() > HALF + HALF / 2 {
            self.drop_through(self.end.len() - HALF);
        }
        Ok(())
    }

    /// Drops the waiting lines up to the end of the one that holds the byte `at`.
    fn drop_through(&mut self, at: usize) {
        let cut = memchr::memchr(b'\n', &self.end[at..]).map_or(self.end.len(), |newline| at + newline + 1);
        self.dropped_lines += memchr::memchr_iter(b'\n', &self.end[..cut]).count() as u64;
        self.end.drain(..cut);
    }

    fn write(&mut self, lines: &[u8]) -> io::Result<()> {
        self.written += lines.len();
        let text = String::from_utf8_lossy(lines);
        let has_controls =
            lines.iter().fold(false, |has, byte| has | (*byte < b' ' && !matches!(byte, b'\n' | b'\t')));
        let text = if has_controls { as_shown(&text).into() } else { text };
        self.writer.push(&self.redactor.lines(&text, &mut self.context))
    }

    fn finish(&mut self) -> io::Result<()> {
        for stream in 0..self.open.len() {
            if !self.open[stream].is_empty() {
                self.take(stream, b"\n")?;
            }
        }
        if self.end.len() > HALF {
            self.drop_through(self.end.len() - HALF);
        }
        if self.dropped_lines > 0 {
            // The rest of a key whose first line has been dropped would not be recognised.
            if let Some(at) = memchr::memmem::find(&self.end[..self.end.len().min(KEY_BYTES)], b"-----END ") {
                self.drop_through(at);
            }
            self.context = Context::default();
            self.writer.skip(self.dropped_lines)?;
        }

        let end = std::mem::take(&mut self.end);
        let mut rest = &end[..];
        while !rest.is_empty() {
            let from = (rest.len() - 1).min(LINE_BYTES / 8);
            let len = memchr::memchr(b'\n', &rest[from..]).map_or(rest.len(), |newline| from + newline + 1);
            self.write(&rest[..len])?;
            rest = &rest[len..];
        }
        Ok(())
    }
}

/// Gives lines without their escape sequences, and of a line that is drawn again and again only the last form.
fn as_shown(lines: &str) -> String {
    let shown = |line: &str| {
        line.rsplit('\r').map(ansi::strip).find(|form| !form.is_empty()).unwrap_or_default() + "\n"
    };
    lines.split_terminator('\n').map(shown).collect()
}
