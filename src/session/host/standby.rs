//! What a host gets ready before it knows its session, so that a spare one has less to do at a launch.

use anyhow::Result;

use super::pty::Pty;
use super::signals::Signals;
use crate::redact;
use crate::terminal::{Size, Terminal};

pub struct Standby {
    pub pty: Pty,
    pub signals: Signals,
    /// Of the usual size.
    pub terminal: Terminal,
}

impl Standby {
    pub fn new() -> Result<Self> {
        redact::prepare();
        Ok(Self { pty: Pty::open()?, signals: Signals::new()?, terminal: Terminal::new(Size::DEFAULT) })
    }
}
