//! Signals as something that `poll` can wait for.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGIO, SIGTERM, SIGXFSZ};
use signal_hook::flag;
use signal_hook::low_level::pipe;

const TERMINATING: [i32; 3] = [SIGTERM, SIGINT, SIGHUP];

/// Becomes readable on any signal that it catches.
pub struct Signals {
    reader: UnixStream,
    terminated: Arc<AtomicBool>,
    ends_at_once: Arc<AtomicBool>,
}

impl Signals {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        let (terminated, ends_at_once) = (Arc::default(), Arc::new(AtomicBool::new(true)));
        // With SIGXFSZ caught, a limit on file size is a failed write like any other.
        for signal in [SIGCHLD, SIGIO, SIGXFSZ].into_iter().chain(TERMINATING) {
            pipe::register(signal, writer.try_clone()?)?;
        }
        for signal in TERMINATING {
            flag::register(signal, Arc::clone(&terminated))?;
            flag::register_conditional_default(signal, ends_at_once.clone())?;
        }
        Ok(Self { reader, terminated, ends_at_once })
    }

    /// For a host with a session to stop. Until then, a signal to end does so at once.
    pub fn catch_termination(&self) {
        self.ends_at_once.store(false, Ordering::SeqCst);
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
