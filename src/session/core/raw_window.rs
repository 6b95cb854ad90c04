//! The end of a session's output, unmasked. It exists only here, in the host's memory.

use std::collections::VecDeque;

use crate::redact::{Masker, Redactor};
use crate::{excerpt, limits};

/// How far before a cut the masker starts, so that it knows a secret that the cut falls in.
const LEAD_IN: usize = 32 << 10;

#[derive(Default)]
pub struct RawWindow {
    bytes: VecDeque<u8>,
    /// Earlier output has been dropped.
    partial: bool,
}

impl RawWindow {
    pub fn push(&mut self, text: &str) {
        let excess = (self.bytes.len() + text.len()).saturating_sub(limits::RAW_WINDOW);
        self.partial |= excess > 0;
        self.bytes.drain(..excess.min(self.bytes.len()));
        self.bytes.extend(text.as_bytes());
    }

    /// All the output that there has been, if it is still here.
    pub fn whole(&self) -> Option<String> {
        (!self.partial).then(|| self.end(usize::MAX))
    }

    pub fn end(&self, len: usize) -> String {
        let end: Vec<u8> = self.bytes.range(self.bytes.len().saturating_sub(len)..).copied().collect();
        let first_character = end.iter().position(|byte| byte & 0xc0 != 0x80).unwrap_or(end.len());
        String::from_utf8_lossy(&end[first_character..]).into()
    }

    /// It is masked before it is cut, so that the cut exposes nothing.
    pub fn masked_end(&self, len: usize, redactor: &Redactor) -> String {
        let text = self.end(len.saturating_add(LEAD_IN));
        // With too little before the cut, the first line may be the rest of a secret.
        let lacks_lead_in = self.partial && text.len() < len.saturating_add(1024);
        let text = if lacks_lead_in { text.split_once('\n').map_or("", |(_, rest)| rest) } else { &text };
        let mut masker = Masker::default();
        let mut masked = String::new();
        masker.feed(redactor, text, &mut masked);
        masker.flush(redactor, &mut masked);
        excerpt::tail(&masked, len).into()
    }
}
