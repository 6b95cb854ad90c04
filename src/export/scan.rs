//! Which kinds of secret a recording holds, without showing any.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::Result;
use serde::Serialize;

use crate::recording::cast::Data;
use crate::recording::{Cutter, Pace, Replay, Source};
use crate::redact::{self, Context, Redactor};
use crate::{ansi, excerpt};

#[derive(Default, Serialize)]
pub struct Scan {
    /// How many different secrets of each kind can be read in the stored recording.
    pub exposed: BTreeMap<&'static str, usize>,
    /// The kinds that were masked as it was recorded. Known once a session has ended.
    pub masked: BTreeSet<String>,
}

impl Scan {
    pub fn of(source: &Source) -> Result<Self> {
        let mut secrets = BTreeSet::new();
        let mut look = |text: &str, context: &mut Context| {
            let found = source
                .redactor
                .find(text, context)
                .into_iter()
                .map(|secret| (secret.kind, &text[secret.range]));
            secrets.extend(
                found.filter(|(_, text)| !redact::is_cover(text)).map(|(kind, text)| (kind, text.to_owned())),
            );
        };
        // Lines as they scroll off, and every frame for what never does.
        let events = source.stored_events(0)?;
        let unmasked = || Replay::new(events.header().size, Redactor::new(false, Vec::new()));
        let (mut lines, frames, mut context) =
            (unmasked(), Cutter::new(unmasked(), Pace { quiet_ms: 1, longest_ms: 20 }), Context::default());
        for frame in frames.frames(source.stored_events(0)?) {
            frame?.screen.mask(
                "",
                |text| {
                    look(text, &mut Context::default());
                    Vec::new()
                },
                redact::cover,
            );
        }
        for event in events {
            let data = event?.data;
            lines.apply(&data, |scrolled| look(scrolled, &mut context));
            match &data {
                Data::Marker(label) => look(label, &mut Context::default()),
                Data::Output(text) => ansi::sequences(text).for_each(|(kind, _)| {
                    if let ansi::Sequence::Osc(payload) = kind {
                        look(&String::from_utf8_lossy(payload), &mut Context::default());
                    }
                }),
                _ => {}
            }
        }
        let meta = source.recording().map(|recording| &recording.meta);
        meta.into_iter().for_each(|meta| look(&meta.command, &mut Context::default()));
        let mut scan = Self {
            masked: meta.and_then(|meta| meta.end.clone()).map(|end| end.masked).unwrap_or_default(),
            ..Self::default()
        };
        // A secret that was seen half printed, or half scrolled off, is the same secret.
        let whole = |(kind, text): &&(&str, String)| {
            !secrets
                .iter()
                .any(|(other_kind, other)| other_kind == kind && other != text && other.contains(text))
        };
        secrets.iter().filter(whole).for_each(|(kind, _)| *scan.exposed.entry(kind).or_default() += 1);
        Ok(scan)
    }
}

impl fmt::Display for Scan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.exposed.is_empty() {
            writeln!(f, "No secret can be read in this recording.")?;
        }
        self.exposed.iter().try_for_each(|(kind, count)| {
            writeln!(f, "{kind}: {} exposed", excerpt::count(*count, "secret"))
        })?;
        self.masked.iter().try_for_each(|kind| writeln!(f, "{kind}: masked when it was recorded"))
    }
}
