//! How fast a recording is played.

use crate::recording::cast::Header;

#[derive(Clone, Copy, Debug)]
pub struct Tempo {
    pub speed: f64,
    /// Longer pauses of the recording are cut to this.
    pub idle_limit_ms: Option<u64>,
}

impl Default for Tempo {
    fn default() -> Self {
        Self { speed: 1.0, idle_limit_ms: None }
    }
}

impl Tempo {
    /// With the recording's own idle limit, unless it has one.
    pub fn for_recording(self, header: &Header) -> Self {
        Self { idle_limit_ms: self.idle_limit_ms.or(header.idle_limit_ms), ..self }
    }

    /// Turns the times of a recording, given in order, into those at which they are played.
    pub fn clock(self) -> impl FnMut(u64) -> u64 {
        let (mut last_ms, mut played_ms) = (0, 0);
        move |at_ms: u64| {
            let pause_ms = at_ms.saturating_sub(std::mem::replace(&mut last_ms, at_ms));
            played_ms += pause_ms.min(self.idle_limit_ms.unwrap_or(u64::MAX));
            (played_ms as f64 / self.speed).round() as u64
        }
    }
}
