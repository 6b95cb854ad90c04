//! Reads the very end of a cast backwards, to tell when something was printed.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::Recording;
use super::segments::CAST;

const READ_BYTES: u64 = 256 << 10;

impl Recording {
    /// Gives as plain text what was printed in the last `span_ms` up to the latest event, or the end of that.
    pub fn latest_output(&self, span_ms: u64) -> Option<String> {
        let file = File::open(CAST.path(&self.dir, CAST.list(&self.dir).pop()?)).ok()?;
        let size = file.metadata().ok()?.len();
        let mut bytes = vec![0; size.min(READ_BYTES) as usize];
        file.read_exact_at(&mut bytes, size.saturating_sub(READ_BYTES)).ok()?;

        let (mut pieces, mut age_ms) = (Vec::new(), 0.0);
        let lines = bytes.rsplit(|byte| *byte == b'\n');
        // An event starts with the seconds since the one before it.
        for (gap, code, data) in lines.flat_map(serde_json::from_slice::<(f64, char, String)>) {
            pieces.extend((code == 'o').then_some(data));
            age_ms += gap * 1000.0;
            if age_ms > span_ms as f64 {
                break;
            }
        }
        pieces.reverse();
        Some(crate::ansi::strip(&pieces.concat()))
    }
}
