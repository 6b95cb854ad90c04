//! The global id of a memory or a checkpoint holds its first words. When those must go, a hash of the id takes their
//! place, so that either form finds the record under the other.

use anyhow::Result;

use super::{Db, Id, ProjectId, Record};
use crate::digest;

const MARK: &str = "_edited_";

/// Its prefix and its time.
fn head(global_id: &str) -> Option<&str> {
    global_id.match_indices('_').nth(1).map(|(end, _)| &global_id[..end])
}

/// `None` if it has no words.
fn without_words(global_id: &str) -> Option<String> {
    let head = head(global_id).filter(|_| !is_without_words(global_id))?;
    Some(format!("{head}{MARK}{}", &digest::of([global_id])[..20]))
}

pub fn is_without_words(global_id: &str) -> bool {
    global_id.rsplit_once(MARK).is_some_and(|(_, hash)| hash.len() == 20)
}

impl Db<'_> {
    pub fn take_words_from_id<T>(&self, record: &mut Record<T>) -> Result<()> {
        if let Some(new) = without_words(&record.global_id) {
            self.execute("UPDATE records SET global_id = ? WHERE row = ?", (&new, record.row))?;
            record.global_id = new;
        }
        Ok(())
    }

    pub fn by_global_id(&self, project: ProjectId, global_id: &str) -> Result<Option<Id>> {
        if head(global_id).is_none() {
            let query = "SELECT kind, number FROM records WHERE global_id = ? AND project = ?";
            return self
                .row(query, (global_id, project), |row| Ok(Id { kind: row.get(0)?, number: row.get(1)? }));
        }
        Ok(self.holders(global_id, project)?.into_iter().find(|(_, its)| *its == project).map(|(id, _)| id))
    }

    /// The records that have it, in either form, those of `project` first.
    pub(super) fn holders(&self, global_id: &str, project: ProjectId) -> Result<Vec<(Id, ProjectId)>> {
        let between = |from: &str, to: &str| {
            let query =
                "SELECT kind, number, project, global_id FROM records WHERE global_id BETWEEN ? AND ?";
            self.rows(query, (from, to), |row| {
                Ok((
                    Id { kind: row.get(0)?, number: row.get(1)? },
                    row.get::<_, ProjectId>(2)?,
                    row.get::<_, String>(3)?,
                ))
            })
        };

        let mut found = between(global_id, global_id)?;
        if let Some(other) = without_words(global_id) {
            found.extend(between(&other, &other)?);
        } else if let Some(head) = head(global_id) {
            let same_second = between(&format!("{head}_"), &format!("{head}`"))?.into_iter();
            found
                .extend(same_second.filter(|(.., other)| without_words(other).as_deref() == Some(global_id)));
        }
        found.sort_by_key(|(_, its, _)| *its != project);
        Ok(found.into_iter().map(|(id, its, _)| (id, its)).collect())
    }
}
