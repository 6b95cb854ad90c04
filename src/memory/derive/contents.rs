//! Completes a fix from the working trees of its failure and its pass: the files that differ, and a few of their lines.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::fixes::{self, FollowUp, Mended};
use super::{between, diff};
use crate::faults::OrLog;
use crate::memory::Memory;
use crate::memory::model::{Finding, Observation};
use crate::project::{Project, changed_at, products};
use crate::store::Record;
use crate::tree::{Change, Entry, History};

/// The fixes of one command have this long together.
const TIME: Duration = Duration::from_millis(1000);
/// A fix names this many files. Its lines come from the first of them that are small enough.
const NAMED_FILES: usize = 50;
const READ_FILES: usize = 20;
const READ_BYTES: u64 = 256 << 10;

impl Memory {
    /// Completes the fixes that have just been stored. Those without both trees stay as the traces tell them.
    pub(in crate::memory) fn complete_fixes(&self, follow_up: &FollowUp) {
        let until = Instant::now() + TIME;
        for mended in &follow_up.fixes {
            self.complete_fix(mended, until).or_log("comparing the trees of a fix");
        }
    }

    fn complete_fix(&self, Mended { fix, failure, tried, began }: &Mended, until: Instant) -> Result<()> {
        let Some((then, now)) = failure.body.left.as_ref().zip(tried.start.as_ref()) else { return Ok(()) };
        let checkout = Project::of(Path::new(&failure.body.workspace)).hurried();
        let history =
            History::of(&self.caller.home, &checkout).within(until.saturating_duration_since(Instant::now()));
        let Ok(mut changes) = history.changes(then, now) else { return Ok(()) };
        let may_mend = |file: &Path| {
            !products::is_product(file, true)
                || products::is_lock_file(file)
                || products::is_test_snapshot(file)
        };
        changes.retain(|change| may_mend(&change.path));
        changes.truncate(NAMED_FILES);

        let diff = self.lines(&history, &changes).unwrap_or_default();
        let mut changed: Vec<String> = changes.iter().map(Change::name).collect();
        // No tree holds the ignored files, such as a project's local settings.
        let is_between = |file: &String| {
            may_mend(Path::new(file))
                && (failure.at..=*began).contains(&changed_at(&checkout.root.join(file)))
        };
        changed.extend(checkout.ignored_files().into_iter().filter(is_between).take(10));

        self.store.write_by(until.max(Instant::now() + TIME / 4), |db| {
            let mut fix: Record<Observation> = db.require(*fix)?;
            fix.body.is_tree_unchanged =
                changed.is_empty() && tried.changed.is_empty() && fix.body.finding != Finding::Fix;
            if !changed.is_empty() {
                fix.body.files_modified = changed;
            }
            if !diff.is_empty() {
                fix.body.diff = diff;
            }
            if between::disables_test(&fix.body, &failure.body) {
                return db.delete(fix.id).map(drop);
            }
            let has_vanished_before = fixes::has_vanished_before(db, &fix)?;
            between::conclude(&mut fix.body, &failure.body, has_vanished_before);
            // What it says has changed, so a mark that it was stored with must not speak for it.
            if fix.body.marked_wrong.take().is_some() {
                db.update(&mut fix)?;
            }
            fix.body = fix.body.with_mark(db, fix.project)?;
            db.update(&mut fix)
        })
    }

    /// Gives the changed lines, masked. The smallest change comes first, since a large one is seldom the fix.
    fn lines(&self, history: &History, changes: &[Change]) -> Result<Vec<String>> {
        let shown = || changes.iter().filter(|change| diff::may_show(&change.name())).take(READ_FILES);
        let entries = shown().flat_map(|change| change.old.iter().chain(&change.new));
        let contents = history.read(entries.map(|entry| entry.content.clone()), READ_BYTES)?;
        let text = |entry: &Option<Entry>| {
            let Some(entry) = entry else { return Some(String::new()) };
            let text =
                str::from_utf8(contents.get(&entry.content)?).ok().filter(|text| !text.contains('\0'))?;
            Some(self.caller.redactor.text(text).into_owned())
        };
        let lines = |change: &Change| {
            Some(diff::between(&change.name(), &text(&change.old)?, &text(&change.new)?, true))
        };
        let mut lines: Vec<Vec<String>> = shown().filter_map(lines).collect();
        lines.sort_by_key(Vec::len);
        Ok(diff::shortened(lines.into_iter()))
    }
}
