//! The doctor's check of the disk: whether it has room, and whether termkeep's data is within its caps.

use super::check::{Check, Level, fine, flag};
use super::size;
use crate::files;
use crate::home::disk;
use crate::tree;
use crate::work::Work;

const LOW_DISK: u64 = 50 << 20;
const MAKE_ROOM: &str =
    "free some space; `termkeep gc` removes old recordings, and with `--total-mb 0` all that have finished";

pub fn check(work: Work, shortage: Option<disk::Shortage>) -> Check {
    let home = &work.memory.caller.home;
    let cap = work.memory.caller.config.storage.total_bytes();
    let (free, used) = (disk::free_bytes(home.path()), files::size_of(&home.sessions()));
    let held = tree::held_bytes(home);
    let detail = format!(
        "recordings {} of {}, checkpoints {}, snapshots {}, {} free",
        size(used),
        size(cap),
        size(files::size_of(&home.snapshots()) + held),
        size(files::size_of(&home.trees()).saturating_sub(held)),
        size(free)
    );

    let (passed, remedies): (Vec<String>, Vec<&str>) = super::passed_caps(work).into_iter().unzip();
    if let Some(shortage) = shortage {
        let detail = format!("{shortage}, so nothing can be stored in {}; {detail}", home.path().display());
        flag("disk", Level::Fault, detail, format!("{MAKE_ROOM}. The other checks need room too"))
    } else if free < LOW_DISK {
        flag("disk", Level::Fault, format!("less than {} is free; {detail}", size(LOW_DISK)), MAKE_ROOM)
    } else if !passed.is_empty() || used > cap {
        let remedy = if remedies.is_empty() { "termkeep gc".into() } else { remedies.join("`, `") };
        flag("disk", Level::Warning, [vec![detail], passed].concat().join("; "), format!("run `{remedy}`"))
    } else {
        fine("disk", detail)
    }
}
