//! The fuzz target for the cast reader, and for playing what it reads.

use std::path::Path;

use anyhow::Result;

use super::cast::{self, Data, Decoder, Encoder, Event, Header, Version};
use super::{Pace, Source};
use crate::redact::Redactor;
use crate::terminal::Size;

/// Larger screens only make each run slower.
const MAX_CELLS: u32 = 2000;

pub fn cast(data: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, data).unwrap();
    let _ = cast::unplayed_text(file.path());
    let Ok((header, events)) = read(file.path()) else { return };
    assert!(events.is_sorted_by_key(|event| event.at_ms));

    let is_small = |size: &Size| u32::from(size.cols) * u32::from(size.rows) <= MAX_CELLS;
    if is_small(&header.size)
        && events.iter().all(|event| !matches!(&event.data, Data::Resize(size) if !is_small(size)))
    {
        let source = Source::file(file.path(), Redactor::default()).unwrap();
        assert!(source.frames(Pace { quiet_ms: 4, longest_ms: 50 }).unwrap().all(|frame| frame.is_ok()));
        assert!(source.shareable_events().unwrap().1.all(|event| event.is_ok()));
    }

    // What was read can be written, and then reads the same.
    let mut written = Vec::new();
    let mut encoder = Encoder::start(Version::V3, header, &mut written);
    for event in &events {
        encoder.event(event.at_ms, &event.data, &mut written);
    }
    std::fs::write(&file, written).unwrap();
    assert_eq!(read(file.path()).unwrap().1, events);
}

/// Without empty output, which is never written.
fn read(path: &Path) -> Result<(Header, Vec<Event>)> {
    let mut decoder = Decoder::open(path)?;
    let mut events = Vec::new();
    while let Some(event) = decoder.next_event()? {
        events.push(event);
    }
    events.retain(|event| event.data != Data::Output(String::new()));
    Ok((decoder.header, events))
}
