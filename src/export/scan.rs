//! Which kinds of secret a recording holds, without showing any.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use serde::Serialize;

use crate::recording::Source;
use crate::recording::cast::{self, Data};
use crate::redact::{self, Context};
use crate::{ansi, excerpt};

#[derive(Default, Serialize)]
pub struct Scan {
    /// How many different secrets of each kind can be read in the stored recording.
    pub exposed: BTreeMap<&'static str, usize>,
    /// The kinds that were masked as it was recorded. Known once a session has ended.
    masked: BTreeSet<String>,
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
        source.each_stored_text(&mut look)?;
        if let Some(path) = source.path() {
            look(&cast::unplayed_text(path)?, &mut Context::default());
        }

        for event in source.stored_events(0)? {
            let data = event?.data;
            match &data {
                Data::Marker(label) => look(label, &mut Context::default()),
                Data::Output(text) => {
                    for (kind, _) in ansi::sequences(text) {
                        if let ansi::Sequence::Osc(payload) = kind {
                            look(&String::from_utf8_lossy(payload), &mut Context::default());
                        }
                    }
                }
                _ => {}
            }
        }

        let meta = source.recording().map(|recording| &recording.meta);
        if let Some(meta) = meta {
            look(&meta.command, &mut Context::default());
        }
        let mut scan = Self {
            masked: meta.and_then(|meta| meta.end.clone()).map(|end| end.masked).unwrap_or_default(),
            ..Self::default()
        };
        let secrets: Vec<(&str, String)> = secrets.into_iter().collect();
        for of_kind in secrets.chunk_by(|a, b| a.0 == b.0) {
            let texts: Vec<&str> = of_kind.iter().map(|(_, text)| text.as_str()).collect();
            scan.exposed.insert(of_kind[0].0, count_whole(&texts)?);
        }
        Ok(scan)
    }
}

/// How many are no part of another. A secret that was seen half printed, or half scrolled off, is the same secret.
fn count_whole(secrets: &[&str]) -> Result<usize> {
    let search = AhoCorasick::new(secrets)?;
    let parts = secrets
        .iter()
        .flat_map(|secret| search.find_overlapping_iter(secret).filter(|part| part.len() < secret.len()));
    Ok(secrets.len() - parts.map(|part| part.pattern()).collect::<BTreeSet<_>>().len())
}

impl fmt::Display for Scan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.exposed.is_empty() {
            writeln!(f, "No secret can be read in this recording.")?;
        }
        for (kind, count) in &self.exposed {
            writeln!(f, "{kind}: {} exposed", excerpt::count(*count, "secret"))?;
        }
        self.masked.iter().try_for_each(|kind| writeln!(f, "{kind}: masked when it was recorded"))
    }
}
