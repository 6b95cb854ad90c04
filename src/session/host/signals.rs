//! Signals as something that `poll` can wait for.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGIO, SIGTERM, SIGXFSZ};
use signal_hook::flag;
use signal_hook::low_level::pipe;

/// Becomes readable on any signal that it catches.
pub struct Signals {
    reader: UnixStream,
    writer: UnixStream,
    terminated: Arc<AtomicBool>,
}

impl Signals {
    /// Catches those that do not ask the host to end.
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        // With SIGXFSZ caught, a limit on file size is a failed write like any other.
        for signal in [SIGCHLD, SIGIO, SIGXFSZ] {
            pipe::register(signal, writer.try_clone()?)?;
        }
        Ok(Self { reader, writer, terminated: Arc::default() })
    }

    /// For a host with a session to stop. Until then, these end it at once.
    pub fn catch_termination(&self) -> io::Result<()> {
        for signal in [SIGTERM, SIGINT, SIGHUP] {
            flag::register(signal, self.terminated.clone())?;
            pipe::register(signal, self.writer.try_clone()?)?;
        }
        Ok(())
    }

    /// Forgets the signals that have come, and tells whether one of them asked the host to end.
    pub fn take(&mut self) -> bool {
        let _ = self.reader.read(&mut [0; 256]);
        self.terminated.swap(false, Ordering::Relaxed)
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }
}
