//! Lines in which a scan has just found nothing. Most output reaches the log as it was streamed, and comparing it
//! costs far less than scanning it again.

use memchr::memmem;

/// Enough for a screen, and for the output that a host lets pile up.
const KEPT: usize = 128 << 10;
/// In how many places the first line is tried, when lines have been passed over.
const TRIES: usize = 8;

#[derive(Default)]
pub struct Cleared {
    /// Whole lines, none of which holds a secret or says anything of the next.
    lines: Vec<u8>,
}

impl Cleared {
    pub fn add(&mut self, lines: &str) {
        if self.lines.len() > 2 * KEPT {
            let cut = self.lines.len() - KEPT;
            let end = memchr::memchr(b'\n', &self.lines[cut..]).map_or(self.lines.len(), |at| cut + at + 1);
            self.lines.drain(..end);
        }
        self.lines.extend(lines.as_bytes());
    }

    /// Whether it has these whole lines, one after the other. If so, it lets go of them and of all before them.
    pub fn take(&mut self, lines: &str) -> bool {
        let Some(first) = lines.find('\n').filter(|_| lines.ends_with('\n')) else { return false };
        let stands_at = |at: &usize| {
            matches!(self.lines[..*at], [] | [.., b'\n']) && self.lines[*at..].starts_with(lines.as_bytes())
        };
        let start = Some(0)
            .filter(stands_at)
            .or_else(|| memmem::find_iter(&self.lines, &lines[..=first]).take(TRIES).find(stands_at));
        start.map(|start| self.lines.drain(..start + lines.len())).is_some()
    }
}
