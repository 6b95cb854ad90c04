//! OpenCode 1's undo, which a session notes as the first message that is taken back.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, OpenFlags};

use super::opencode::record;
use crate::agents::event::Origin;
use crate::agents::{Agent, Parsed, wire};
use crate::memory::Retraction;

/// A session that has changed since the last import may have had its undo undone.
const PARTS: &str = "SELECT s.id, m.id, m.data, p.data, \
    coalesce(m.id >= iif(json_valid(s.revert), s.revert ->> 'messageID', NULL), 0) \
    FROM session s JOIN message m ON m.session_id = s.id JOIN part p ON p.message_id = m.id \
    WHERE s.revert NOT NULL OR (?1 > 0 AND s.time_updated > ?1) ORDER BY m.id";

impl Agent {
    /// Gives what the agent's database says was taken back, or stands again.
    pub fn undone(self, database: &Path, since: u64) -> Result<Vec<Retraction>> {
        if self == Self::Opencode { retractions(database, since) } else { Ok(Vec::new()) }
    }
}

/// Gives none for a database whose sessions note no undo.
fn retractions(path: &Path, since: u64) -> Result<Vec<Retraction>> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let Ok(mut statement) = database.prepare(PARTS) else { return Ok(Vec::new()) };
    let mut rows = statement.query([since.cast_signed()])?;
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    while let Some(row) = rows.next()? {
        let json = |at: usize| -> Option<serde_json::Value> {
            wire::parse(row.get::<_, String>(at).ok()?.as_bytes()).ok()
        };
        let Some((message, part)) = json(2).zip(json(3)) else { continue };
        let origin = Origin { turn: row.get(1)?, ..Origin::new(Agent::Opencode, row.get(0)?, "/".into()) };
        let Parsed::Events(captures) = record(&origin, &message, &part, true) else { continue };
        let is_taken_back = row.get(4)?;
        // Words that were said before go by their first turn.
        for capture in captures {
            let (session, identity) = (capture.session, capture.identity);
            if seen.insert((session.clone(), identity.clone())) {
                found.push(Retraction { session, identity, fingerprint: None, is_taken_back });
            }
        }
    }
    Ok(found)
}
