//! Two pipes beside an agent's shell. At each prompt it lists its exported variables on one, and bash
//! waits on the other until its terminal is out of raw mode.

use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use crate::session::protocol::Variables;
use crate::session::shell::{self, exports};
use crate::session::sys::Pipe;

/// More than any system lets a program have.
const MAX_LIST: usize = 8 << 20;
const END_OF_LIST: &[u8] = b"\0\0";

pub struct SideChannel {
    exports: Pipe,
    go_on: Pipe,
    incoming: Vec<u8>,
    /// The lists of the first prompt and of the last, as they came.
    first: Option<Vec<u8>>,
    last: Option<Vec<u8>>,
}

impl SideChannel {
    pub fn open(dir: &Path) -> Option<Self> {
        let go_on = Pipe::create(dir.join(shell::GO_ON_PIPE))?;
        let exports = Pipe::create(dir.join(shell::EXPORTS_PIPE))?;
        Some(Self { exports, go_on, incoming: Vec::new(), first: None, last: None })
    }

    pub fn receive(&mut self) {
        let mut searched = self.incoming.len().saturating_sub(1);
        self.exports.read(&mut self.incoming, MAX_LIST);
        while let Some(end) = memchr::memmem::find(&self.incoming[searched..], END_OF_LIST) {
            let mut list: Vec<u8> = self.incoming.drain(..searched + end + END_OF_LIST.len()).collect();
            list.truncate(searched + end);
            self.first.get_or_insert_with(|| list.clone());
            self.last = Some(list);
            searched = 0;
        }
        if self.incoming.len() > MAX_LIST {
            self.incoming = Vec::new();
        }
    }

    pub fn let_go_on(&self, number: u64) {
        self.go_on.write(&format!("{number}\n"));
    }

    /// The variables at the first prompt, and at the last.
    pub fn variables(&mut self) -> Option<(Variables, Variables)> {
        self.receive();
        Some((exports::parse(self.first.as_ref()?), exports::parse(self.last.as_ref()?)))
    }
}

impl AsFd for SideChannel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.exports.as_fd()
    }
}
