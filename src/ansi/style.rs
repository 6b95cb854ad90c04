//! The sequences that set colours and attributes.

use super::{ESC, Sequence, numbers, sequence};

/// The length of the one that `bytes` start with.
#[inline]
pub fn style_length(bytes: &[u8]) -> Option<usize> {
    let params = bytes.strip_prefix(b"\x1b[")?;
    let end = params.iter().position(|byte| !matches!(byte, b'0'..=b';'))?;
    (params[end] == b'm').then_some(end + 3)
}

/// Appends those of `text` that are still in force at its end, after dropping all of `style` if it resets that.
pub fn follow_style(style: &mut String, text: &str) {
    let bytes = text.as_bytes();
    let mut in_force = Vec::new();
    for at in memchr::memrchr_iter(ESC, bytes).filter(|at| style_length(&bytes[*at..]).is_some()) {
        let Some((Sequence::Csi { params, .. }, len)) = sequence(&bytes[at..]) else { continue };
        in_force.push(&text[at..at + len]);
        if !params.contains(&b':') && numbers(params).next() == Some(0) {
            style.clear();
            break;
        }
    }
    style.extend(in_force.into_iter().rev());
}
