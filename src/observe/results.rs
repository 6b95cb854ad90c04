//! Where observers leave what they have seen, and how it is collected from there.
//!
//! Each shell has a folder, with a numbered one inside for each start of a check. In a sandbox that is under the
//! temporary folder, where other users and the sandboxed programs can write too. So nothing there is followed or trusted.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::tag::Tag;
use super::{ShellCall, armed, outputs};
use crate::faults::OrLog;
use crate::home::{self, Home};
use crate::limits::OBSERVED_CHECKS;
use crate::recording::Observed;
use crate::{clock, files};

pub const RECORD: &str = "observed.json";
/// A record holds a program's arguments, which the system keeps below this.
const RECORD_BYTES: u64 = 8 << 20;

/// The folder of one shell's results.
pub struct Results(PathBuf);

fn make_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

fn is_private_folder(path: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    fs::symlink_metadata(path)
        .is_ok_and(|meta| meta.is_dir() && meta.uid() == user && meta.mode() & 0o077 == 0)
}

/// Opens a regular file, and neither a link nor a pipe.
pub fn open_plain(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::ErrorKind::InvalidData.into()) }
}

/// Lists the folders that can hold results, the best first.
pub fn places(home: &Home, temp_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let name = format!("termkeep-observed-{}", rustix::process::geteuid().as_raw());
    let temporary =
        home::variable("TMPDIR").into_iter().chain(["/tmp".into()]).chain(temp_dirs.iter().cloned());
    let mut places = vec![home.observed().join("results")];
    for place in temporary.filter(|dir| dir.is_absolute()).map(|dir| dir.join(&name)) {
        places.extend((!places.contains(&place)).then_some(place));
    }
    places
}

/// Lists the shells' folders in all places, and removes those that have expired.
pub fn all(home: &Home, temp_dirs: &[PathBuf]) -> Vec<(Tag, Results)> {
    let places = places(home, temp_dirs).into_iter().filter(|place| is_private_folder(place));
    let (expired, kept): (Vec<_>, Vec<_>) = places
        .flat_map(Tag::all_in)
        .filter(|(_, dir)| is_private_folder(dir))
        .partition(|(tag, _)| tag.has_expired());
    expired.into_iter().for_each(|(_, dir)| drop(fs::remove_dir_all(dir)));
    kept.into_iter().map(|(tag, dir)| (tag, Results(dir))).collect()
}

impl Results {
    /// Makes or finds the shell's folder, in the first place that can be written.
    pub fn create(home: &Home, shell: &str) -> Option<Self> {
        let is_usable = |dir: &Path| {
            let _ = make_folder(dir);
            is_private_folder(dir)
        };
        let places = places(home, &[]).into_iter().filter(|place| is_usable(place));
        places.map(|place| place.join(shell)).find(|dir| is_usable(dir)).map(Self)
    }

    fn slot(&self, number: usize) -> PathBuf {
        self.0.join(number.to_string())
    }

    /// Takes the next slot.
    pub fn claim(&self) -> Option<PathBuf> {
        (0..OBSERVED_CHECKS).map(|number| self.slot(number)).find(|slot| make_folder(slot).is_ok())
    }

    /// Says whether a slot is free. If none is, an entry without a status stands for the starts that are not observed.
    pub fn has_room(&self, step: usize) -> bool {
        if !self.slot(OBSERVED_CHECKS - 1).exists() {
            return true;
        }
        let rest = self.slot(OBSERVED_CHECKS);
        if make_folder(&rest).is_ok() {
            let _ = save(&rest, &Observed { step, began_at: clock::now_ms(), ..Observed::default() });
        }
        false
    }

    /// Reads the records in the order of their starts, each with its slot.
    pub fn entries(&self) -> Vec<(Observed, PathBuf)> {
        let slots =
            (0..=OBSERVED_CHECKS).map(|number| self.slot(number)).take_while(|slot| is_private_folder(slot));
        let read = |slot: PathBuf| {
            let mut json = Vec::new();
            open_plain(&slot.join(RECORD)).ok()?.take(RECORD_BYTES).read_to_end(&mut json).ok()?;
            Some((Observed { output: None, ..serde_json::from_slice(&json).ok()? }, slot))
        };
        slots.filter_map(read).collect()
    }

    fn has_ended(&self) -> bool {
        self.entries().iter().all(|(observed, _)| observed.status.is_some())
    }
}

pub fn save(slot: &Path, observed: &Observed) -> anyhow::Result<()> {
    files::replace(&slot.join(RECORD), files::PRIVATE, &serde_json::to_vec(observed)?)
}

/// Ends the observing of a call, and gives its checks in the order of their starts. Their outputs move into the data
/// folder. `temp_dirs` are what a sandbox may have set `TMPDIR` to.
pub fn collect(home: &Home, call: &ShellCall, temp_dirs: &[PathBuf]) -> Vec<Observed> {
    let (Some(own), mut rivals) = armed::disarm(home, &Tag::call_id(call)) else { return Vec::new() };
    rivals.retain(|rival| rival.line == own.line);
    let is_own = |shell: &Tag| {
        let is_likelier = |rival: &Tag| rival.at <= shell.at && rival.likeness(shell) > own.likeness(shell);
        shell.line == own.line && own.at <= shell.at && !rivals.iter().any(is_likelier)
    };
    let mut shells = all(home, temp_dirs);
    shells.retain(|(shell, _)| is_own(shell));

    // Of shells that nothing else tells apart, the call's own has ended, and has started in the call's turn.
    let fit = |(shell, results): &(Tag, Results)| (own.likeness(shell), results.has_ended());
    let best = shells.iter().map(fit).max();
    shells.retain(|shell| Some(fit(shell)) >= best);
    shells.sort_by_key(|(shell, _)| shell.at);
    let turn =
        rivals.iter().filter(|rival| rival.at < own.at && rival.likeness(&own) == (true, true)).count();
    let Some((_, results)) = shells.get(turn).or(shells.last()) else { return Vec::new() };

    let keep = |(observed, slot): (Observed, PathBuf)| Observed {
        output: outputs::adopt(home, &slot).or_log("keeping a check's output").flatten(),
        ..observed
    };
    let observed = results.entries().into_iter().map(keep).collect();
    let _ = fs::remove_dir_all(&results.0);
    outputs::age(home, 0);
    observed
}
