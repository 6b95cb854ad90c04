//! What a host gets ready before it knows its session, so that a spare one has less to do at a launch.

use anyhow::Result;

use crate::redact;
use crate::session::sys::{Pty, Signals, Tree};
use crate::terminal::{Size, Terminal};

pub struct Standby {
    pub pty: Pty,
    pub signals: Signals,
    pub tree: Tree,
    /// Of the usual size.
    pub terminal: Terminal,
}

impl Standby {
    pub fn new() -> Result<Self> {
        redact::prepare();
        Ok(Self {
            pty: Pty::open()?,
            signals: Signals::new()?,
            tree: Tree::new(),
            terminal: Terminal::new(Size::DEFAULT),
        })
    }
}
