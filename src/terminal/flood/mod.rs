//! What of a flood needs no emulating: lines that only pass through the screen, and rows that are drawn over.

mod lines;
mod redraws;

pub use lines::{may_be_diff, plain_lines, start_of_last};
pub use redraws::without_overdrawn;

/// How many bytes at the start are printable ASCII.
#[inline]
fn printable(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        // The lowest top bit that this sets is that of the first byte below a space or above a tilde.
        let word = u64::from_le_bytes(*word);
        let others = (word | word.wrapping_sub(ONES * 0x20) | word.wrapping_add(ONES)) & (ONES * 0x80);
        if others != 0 {
            return index * 8 + others.trailing_zeros() as usize / 8;
        }
    }
    bytes.len() - rest.len() + rest.iter().take_while(|byte| matches!(byte, b' '..=b'~')).count()
}
