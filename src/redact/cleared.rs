//! Lines in which a scan has just found nothing. Most output reaches the log as it was streamed, and comparing it
//! costs far less than scanning it again.

use memchr::memmem;

/// Enough for a screen, and for the output that a host lets pile up.
const KEPT: usize = 128 << 10;
/// In how many places the first line is tried, when lines have been passed over.
const TRIES: usize = 8;
/// How many bytes are compared at once.
const BLOCK: usize = 64;

#[derive(Default)]
pub struct Cleared {
    /// Whole lines, none of which holds a secret or says anything of the next.
    lines: Vec<u8>,
    /// Where those start that the log has not come to.
    start: usize,
}

impl Cleared {
    pub fn add(&mut self, lines: &str) {
        if self.lines.len() > 2 * KEPT {
            let cut = self.lines.len() - KEPT;
            let end = memchr::memchr(b'\n', &self.lines[cut..]).map_or(self.lines.len(), |at| cut + at + 1);
            self.lines.drain(..end.max(std::mem::take(&mut self.start)));
        }
        self.lines.extend(lines.as_bytes());
    }

    pub fn is_empty(&self) -> bool {
        self.start == self.lines.len()
    }

    /// How many bytes at the start of `lines` are whole lines that it has, one after the other. It lets go of them and
    /// of all before them.
    pub fn take(&mut self, lines: &str) -> usize {
        let (own, lines) = (&self.lines[self.start..], lines.as_bytes());
        let Some(first) = memchr::memchr(b'\n', lines).map(|end| &lines[..=end]) else { return 0 };
        let stands_at = |at: &usize| matches!(own[..*at], [] | [.., b'\n']) && own[*at..].starts_with(first);
        // Usually it comes next, or after one line that the screen has changed.
        let second = memchr::memchr(b'\n', own).map_or(0, |end| end + 1);
        let found = [0, second].into_iter().find(stands_at);
        let Some(at) = found.or_else(|| memmem::find_iter(own, first).take(TRIES).find(stands_at)) else {
            return 0;
        };

        let len = memchr::memrchr(b'\n', &lines[..common_start(&own[at..], lines)]).map_or(0, |end| end + 1);
        self.start += at + len;
        len
    }
}

fn common_start(a: &[u8], b: &[u8]) -> usize {
    let blocks = a.as_chunks::<BLOCK>().0.iter().zip(b.as_chunks::<BLOCK>().0);
    let same = BLOCK * blocks.take_while(|(a, b)| a == b).count();
    same + a[same..].iter().zip(&b[same..]).take_while(|(a, b)| a == b).count()
}
