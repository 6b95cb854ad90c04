//! The host as a process: apart from its caller's session, streams and directory.

use std::fs::File;
use std::io;

use crate::files;

/// Leaves the caller's process tree and session, so that no signal or wait of its reaches the host.
pub fn detach() -> io::Result<()> {
    // SAFETY: the process has only just started and has one thread, so the child may go on as usual.
    match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => {}
        // SAFETY: ends the process at once; nothing is buffered yet.
        _ => unsafe { libc::_exit(0) },
    }
    rustix::process::setsid()?;
    let open = files::entries("/dev/fd").filter_map(|path| path.file_name()?.to_str()?.parse().ok());
    let inherited: Vec<i32> = open.filter(|fd| *fd > 2).collect();
    for fd in inherited {
        // SAFETY: nothing in this process owns a descriptor yet; these were left open by its callers.
        unsafe { libc::close(fd) };
    }
    // Orphans come to the host, so a stop finds every descendant.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    Ok(())
}

/// Lets go of the pipes to the client that started the host, and of its directory.
pub fn close_standard_streams() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    std::env::set_current_dir("/")
}

/// Has SIGIO sent when an entry of `dir` is removed, for as long as the result lives, where the
/// system can. inotify would do too, but a user has only 128 of those, and their own tools need them.
pub fn watch_removals(dir: &std::path::Path) -> Option<File> {
    let dir = File::open(dir).ok()?;
    #[cfg(target_os = "linux")]
    {
        const DN_DELETE: libc::c_ulong = 0x8;
        const DN_MULTISHOT: libc::c_ulong = 0x8000_0000;
        // SAFETY: the descriptor is open, and F_NOTIFY takes only flags.
        unsafe {
            libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(&dir), libc::F_NOTIFY, DN_DELETE | DN_MULTISHOT)
        };
    }
    Some(dir)
}

/// glibc keeps freed pages in the middle of its heap until it is asked.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that has been freed.
    unsafe {
        libc::malloc_trim(0);
    }
}
