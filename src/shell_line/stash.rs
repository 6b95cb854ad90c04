//! Says whether a line puts the uncommitted work into git's stash, and runs its checks without it.

use super::{Call, Line, Words};

/// With one of these, `git stash` does something else than to put all the work away.
#[rustfmt::skip]
const OTHER_USES: Words = &["pop", "apply", "drop", "clear", "branch", "create", "store", "--", "-p", "--patch", "-k", "--keep-index",
    "-S", "--staged"];

fn is_git(call: Call, verb: &str) -> bool {
    (call.program(), call.verb()) == ("git", Some(verb))
}

impl Line {
    pub fn runs_git(&self, verb: &str) -> bool {
        (0..self.steps.len()).any(|at| is_git(self.call(at), verb))
    }

    /// Says whether the work is in the stash before step `end`, with nothing done since but to look and to check. It gives
    /// nothing if the steps up to there have only looked and checked.
    fn is_stashed_at(&self, end: usize) -> Option<bool> {
        let acts = |at: &usize| {
            let call = self.call(*at);
            self.check(*at).is_none()
                && !call.prepares()
                && (!call.only_looks() || self.steps[*at].writes_file)
        };
        (0..end).rfind(acts).map(|at| is_git(self.call(at), "stash") && !self.call(at).has_word(OTHER_USES))
    }

    /// Says for each of its checks whether the work is in the stash, unless that depends on earlier lines alone.
    pub fn stashed_at_checks(&self) -> impl Iterator<Item = bool> {
        self.checks().filter_map(|(at, _)| self.is_stashed_at(at))
    }

    /// Says whether the work is in the stash after its last step, unless that depends on earlier lines alone.
    pub fn leaves_stashed(&self) -> Option<bool> {
        self.is_stashed_at(self.steps.len())
    }
}
