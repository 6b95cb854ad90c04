//! The work that a conversation has left outside its working tree: on another branch, or in a stash.

use super::commits;
use super::turns::{Changed, Reviewed, Seen};
use crate::tree::Change;

pub struct Aside {
    /// The work is known by its last commit, or by that of its stash.
    pub tip: String,
    base: String,
    /// A stash has no branch.
    pub branch: Option<String>,
    /// The titles are those of its commits, or the message of its stash.
    pub titles: Vec<String>,
}

impl Reviewed<'_> {
    pub fn asides(&self) -> Vec<Aside> {
        let seen: Vec<&Seen> = self.turns.iter().flat_map(|turn| &turn.seen).collect();
        let mut asides = self.left_branches(&seen);
        asides.extend(seen.iter().flat_map(|own| self.stashes(own, seen[seen.len() - 1])));
        asides
    }

    fn left_branches(&self, seen: &[&Seen]) -> Vec<Aside> {
        let Some(head) = seen.last().map(|seen| &seen.end.head) else { return Vec::new() };
        let Some(last) = head.commit.as_deref() else { return Vec::new() };
        let mut asides: Vec<Aside> = Vec::new();
        for step in seen.iter().flat_map(|seen| &seen.log.steps) {
            let (base, tip, branch) = (step.moved.old.clone(), step.moved.new.clone(), step.branch.clone());
            let branch = branch.or(Some("a detached HEAD".into()));
            match asides.iter_mut().find(|aside| aside.branch == branch) {
                Some(aside) => aside.tip = tip,
                None => {
                    asides.extend(step.is_own_work.then_some(Aside { tip, base, branch, titles: Vec::new() }))
                }
            }
        }
        asides.retain(|aside| aside.branch != head.branch);
        for aside in &mut asides {
            let own = commits::between(&self.checkout, &[&aside.base, last], &aside.tip).into_iter();
            aside.titles =
                own.filter(|commit| self.made.contains(&commit.hash)).map(|commit| commit.title).collect();
            let shared = self.checkout.git_text(["merge-base", &aside.tip, last]).ok();
            if let Some(shared) = shared.filter(|shared| self.checkout.is_ancestor(&aside.base, shared)) {
                aside.base = shared;
            }
        }
        asides.retain(|aside| !aside.titles.is_empty());
        asides
    }

    /// Gives the stashes that one turn has made, and that were still there after the `last`.
    fn stashes(&self, turn: &Seen, last: &Seen) -> Vec<Aside> {
        let is_left =
            |stash: &&String| !turn.start.stashes.contains(stash) && last.end.stashes.contains(stash);
        // A stash names its branch, which tells it from that of another working tree.
        let is_from_here = |message: &String| {
            let mut branches =
                turn.log.steps.iter().map(|step| &step.branch).chain([&turn.start.head.branch]);
            branches
                .any(|name| message.contains(&format!("n {}: ", name.as_deref().unwrap_or("(no branch)"))))
        };
        let aside = |tip: &String| {
            let log = ["log", "-1", "--no-show-signature", "--format=%s", "--end-of-options", tip];
            let message = self.checkout.git_text(log).ok().filter(is_from_here)?;
            Some(Aside { tip: tip.clone(), base: format!("{tip}^1"), branch: None, titles: vec![message] })
        };
        turn.end.stashes.iter().filter(is_left).filter_map(aside).collect()
    }

    pub fn changed_aside(&self, aside: &Aside) -> Changed {
        let mut changes = self.history.committed_changes(&aside.base, &aside.tip).unwrap_or_default();
        if aside.branch.is_none() {
            // A stash keeps its untracked files in a third parent.
            let untracked = self.history.committed(&format!("{}^3", aside.tip)).unwrap_or_default();
            changes.extend(untracked.into_iter().map(|(path, entry)| Change {
                path,
                old: None,
                new: Some(entry),
            }));
        }
        Changed { changes, ..Changed::default() }
    }
}
