//! Named pipes, through which a shell and its host talk beside the terminal. Nothing in them reaches the disk.
//!
//! A shell lists its variables on one pipe at each prompt, because the host needs them while the shell is busy,
//! and they may be secret. bash waits on the other until the host has undone raw mode, because running `stty`
//! would cost a process for each command.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

/// Open at both ends, so that the shell never waits to open it. It is removed when dropped.
pub struct Pipe {
    file: File,
    path: PathBuf,
}

impl Pipe {
    /// `None` on a file system that has no pipes.
    pub fn create(path: PathBuf) -> Option<Self> {
        let name = std::ffi::CString::new(path.as_os_str().as_bytes()).ok()?;
        // SAFETY: the name is a C string that outlives the call. rustix has no `mkfifo` for macOS.
        unsafe { libc::mkfifo(name.as_ptr(), 0o600) };
        let file = File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(&path).ok()?;
        Some(Self { file, path })
    }

    /// Appends what has been written, up to `limit` bytes.
    pub fn read(&self, into: &mut Vec<u8>, limit: usize) {
        let _ = (&self.file).take(limit as u64).read_to_end(into);
    }

    pub fn write(&self, text: &str) {
        let _ = (&self.file).write(text.as_bytes());
    }
}

impl AsFd for Pipe {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
