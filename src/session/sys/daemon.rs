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
    Ok(())
}

/// Lets go of the pipes to the client that started the host, and of its directory.
pub fn close_standard_streams() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    std::env::set_current_dir("/")
}
