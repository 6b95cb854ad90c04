//! Two pipes beside an agent's shell. At each prompt it lists its variables on one, and bash
//! waits on the other until its terminal is out of raw mode.
//!
//! The variables are listed ahead of time because they are needed while the shell is busy, and because they
//! tell which values are secret. They go through a pipe so that they reach neither the screen nor the disk.
//! The host undoes raw mode itself, since `stty` in the shell would cost a process for each command.

use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use crate::session::protocol::Variables;
use crate::session::shell::{self, exports, exports::Listing};
use crate::session::sys::Pipe;

/// More than any system lets a program have.
const MAX_LIST: usize = 8 << 20;
const END_OF_LIST: &[u8] = b"\0\0";

pub struct SideChannel {
    exports: Pipe,
    go_on: Pipe,
    incoming: Vec<u8>,
    /// The exported variables of the first prompt.
    first: Option<Variables>,
    last: Listing,
    /// The assignments that have changed a variable, until they are taken.
    changes: String,
}

impl SideChannel {
    pub fn open(dir: &Path) -> Option<Self> {
        let go_on = Pipe::create(dir.join(shell::GO_ON_PIPE))?;
        let exports = Pipe::create(dir.join(shell::EXPORTS_PIPE))?;
        Some(Self {
            exports,
            go_on,
            incoming: Vec::new(),
            first: None,
            last: Listing::default(),
            changes: String::new(),
        })
    }

    pub fn receive(&mut self) {
        let mut searched = self.incoming.len().saturating_sub(1);
        self.exports.read(&mut self.incoming, MAX_LIST);
        while let Some(end) = memchr::memmem::find(&self.incoming[searched..], END_OF_LIST) {
            let listing = exports::parse(&self.incoming[..searched + end]);
            self.incoming.drain(..searched + end + END_OF_LIST.len());
            self.take(listing);
            searched = 0;
        }
        if self.incoming.len() > MAX_LIST {
            self.incoming = Vec::new();
        }
    }

    fn take(&mut self, listing: Listing) {
        for (now, before) in
            [(&listing.exported, &self.last.exported), (&listing.unexported, &self.last.unexported)]
        {
            let changed = now.iter().filter(|(name, value)| before.get(*name) != Some(value));
            self.changes.extend(changed.map(|(name, value)| format!("{name}={value}\n")));
        }
        self.first.get_or_insert_with(|| listing.exported.clone());
        self.last = listing;
    }

    /// Gives a `NAME=VALUE` line for each variable that the shell has set since the last time.
    pub fn take_changes(&mut self) -> String {
        self.receive();
        std::mem::take(&mut self.changes)
    }

    pub fn let_go_on(&self, number: u64) {
        self.go_on.write(&format!("{number}\n"));
    }

    /// The exported variables at the first prompt, and at the last.
    pub fn variables(&mut self) -> Option<(Variables, Variables)> {
        self.receive();
        Some((self.first.clone()?, self.last.exported.clone()))
    }
}

impl AsFd for SideChannel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.exports.as_fd()
    }
}
