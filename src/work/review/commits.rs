//! Which commits a conversation has made, and which came in from others by a pull, a merge or a rebase.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use super::bounds::Bound;
use crate::project::{Move, Project};
use crate::tree::{Change, History};

/// This much of the end of HEAD's log is read, and this many commits of one range.
const LOG_BYTES: u64 = 4 << 20;
const COMMITS: &str = "--max-count=1000";

pub struct Commit {
    pub hash: String,
    /// The title is the short hash and the subject.
    pub title: String,
    identity: String,
    seconds: i64,
    is_merge: bool,
}

/// Lists the commits that `new` has and none of the `old` ones has, the oldest first. A `git gc` may have taken them.
pub fn between(checkout: &Project, old: &[&str], new: &str) -> Vec<Commit> {
    let format = "--format=%H%x09%P%x09%at%x09%an <%ae>%x09%h %s";
    let log = ["log", "--reverse", "--no-show-signature", format, COMMITS, "--end-of-options", new];
    let old = old.iter().filter(|old| old.bytes().any(|digit| digit != b'0')).map(|old| format!("^{old}"));
    let commit = |line: &str| {
        let [hash, parents, seconds, identity, title] = line.splitn(5, '\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (hash, title, identity) = (hash.into(), title.into(), identity.into());
        Some(Commit {
            hash,
            title,
            identity,
            seconds: seconds.parse().ok()?,
            is_merge: parents.contains(' '),
        })
    };
    let arguments = log.into_iter().map(String::from).chain(old).chain(["--".into()]);
    checkout.git_text(arguments).unwrap_or_default().lines().filter_map(commit).collect()
}

/// A move of HEAD, with the branch that it ended on.
pub struct Step {
    pub moved: Move,
    pub branch: Option<String>,
    pub is_own_work: bool,
}

/// This is what git has done during one turn.
#[derive(Default)]
pub struct Log {
    pub steps: Vec<Step>,
    pub came_in: Vec<Commit>,
    /// The latest commits of others came in at this step.
    pub last_arrival: Option<usize>,
    /// The changes of these files could not be told apart from those that came in.
    pub mixed: BTreeSet<PathBuf>,
}

/// Reads the stretches of one conversation in their order.
pub struct Reader {
    checkout: Project,
    history: History,
    moves: Vec<Move>,
    began_seconds: i64,
    pub made: HashSet<String>,
}

impl Reader {
    pub fn new(checkout: &Project, history: &History, began: i64) -> Self {
        let (checkout, history, moves) = (checkout.clone(), history.clone(), checkout.moves(LOG_BYTES));
        Self { checkout, history, moves, began_seconds: began / 1000, made: HashSet::new() }
    }

    /// Counts the moves before a bound. The log has only whole seconds, so the bound's own mark decides within one.
    fn count_before(&self, bound: &Bound) -> usize {
        let by_time =
            self.moves.iter().rposition(|moved| moved.seconds <= bound.at / 1000).map_or(0, |at| at + 1);
        let is_marked = |moved: &Move| Some(moved.mark()) == bound.last_move;
        let by_mark =
            bound.last_move.as_ref().and_then(|_| self.moves[..by_time].iter().rposition(is_marked));
        by_mark.map(|at| at + 1).unwrap_or(if bound.head.commit.is_some() { by_time } else { 0 })
    }

    fn moves_between(&self, start: &Bound, end: &Bound) -> Vec<Move> {
        let logged = self.moves.get(self.count_before(start)..self.count_before(end)).unwrap_or_default();
        match (&start.head.commit, &end.head.commit) {
            // Without a log, the two ends stand for one move by nobody in particular.
            (Some(old), Some(new)) if logged.is_empty() && old != new => {
                vec![Move { old: old.clone(), new: new.clone(), ..Move::default() }]
            }
            _ => logged.to_vec(),
        }
    }

    /// Adds a stretch of work to the `log`, and takes what came in out of its `changes`.
    pub fn read(&mut self, start: &Bound, end: &Bound, changes: &mut Vec<Change>, log: &mut Log) {
        let (mut branch, mut before_rebase) = (start.head.branch.clone(), None);
        for moved in self.moves_between(start, end) {
            let (action, detail) = moved.message.split_once(": ").unwrap_or_default();
            let verb = action.split(' ').next().unwrap_or_default();
            let is_replayed = ["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(continue)"]
                .iter()
                .any(|step| action.ends_with(step));
            let mut is_own_work = is_replayed
                || ["commit", "cherry-pick", "revert", "am"].contains(&verb)
                || detail.starts_with("Merge made by");
            self.made.extend(is_own_work.then(|| moved.new.clone()));

            let mut arrival = None;
            if verb == "checkout" {
                branch = detail.rsplit_once(" to ").map(|(_, name)| name.into());
            } else if action.ends_with("(start)") {
                before_rebase = Some(moved.old.clone());
            } else if action.ends_with("(finish)") {
                branch = detail.strip_prefix("returning to refs/heads/").map(Into::into).or(branch);
                arrival = before_rebase.take();
            } else if action == "commit (merge)"
                || (!is_replayed && ["merge", "pull", "reset", ""].contains(&verb))
            {
                arrival = Some(moved.old.clone()).filter(|old| *old != moved.new);
            }
            if let Some(old) = arrival {
                is_own_work |= self.arrive(&old, &moved, end, changes, log);
            }
            log.steps.push(Step { moved, branch: branch.clone(), is_own_work });
        }
    }

    /// Sorts the commits that a move has brought, and says whether any is the conversation's own.
    fn arrive(
        &mut self,
        old: &str,
        moved: &Move,
        end: &Bound,
        changes: &mut Vec<Change>,
        log: &mut Log,
    ) -> bool {
        // A subagent commits in another working tree, whose log is not this one.
        let is_own = |commit: &Commit| match moved.identity.as_str() {
            _ if self.made.contains(&commit.hash) => true,
            "" => commit.seconds >= self.began_seconds,
            identity => commit.identity == identity && commit.seconds > self.began_seconds,
        };
        let (own, others): (Vec<_>, Vec<_>) =
            between(&self.checkout, &[old], &moved.new).into_iter().partition(is_own);
        self.made.extend(own.iter().map(|commit| commit.hash.clone()));
        let has_stayed = |head: &String| self.checkout.is_ancestor(&moved.new, head);
        if others.is_empty() || !end.head.commit.as_ref().is_some_and(has_stayed) {
            return !own.is_empty();
        }

        let is_rebase = moved.message.contains("(finish): ");
        let is_whole_move = (is_rebase || own.iter().all(|commit| commit.is_merge))
            && !moved.message.starts_with("commit")
            && (is_rebase || self.checkout.is_ancestor(old, &moved.new));
        // Where the move also holds the agent's work, as in a resolved conflict, only the others' own side counts.
        let theirs = others.last().map(|commit| commit.hash.as_str()).unwrap_or_default();
        let brought = if is_whole_move {
            self.history.committed_changes(old, &moved.new).ok()
        } else {
            let base = self.checkout.git_text(["merge-base", old, theirs]).ok();
            base.and_then(|base| self.history.committed_changes(&base, theirs).ok())
        };
        subtract(changes, &brought.unwrap_or_default(), &mut log.mixed);
        log.came_in.extend(others);
        log.last_arrival = Some(log.steps.len());
        !own.is_empty()
    }
}

/// Leaves of each change what was done before or after the `brought` one.
fn subtract(changes: &mut Vec<Change>, brought: &[Change], mixed: &mut BTreeSet<PathBuf>) {
    let brought: HashMap<_, _> = brought.iter().map(|change| (&change.path, change)).collect();
    for change in changes.iter_mut() {
        match brought.get(&change.path) {
            Some(theirs) if theirs.old == change.old => change.old.clone_from(&theirs.new),
            Some(theirs) if theirs.new == change.new => change.new.clone_from(&theirs.old),
            Some(_) => drop(mixed.insert(change.path.clone())),
            None => {}
        }
    }
    changes.retain(|change| change.old != change.new);
}
