//! What a blocked Linux thread is waiting for, from its line in `/proc/PID/task/TID/syscall`.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::process::Pid;

use super::Pty;
use crate::session::core::Activity;

/// A longer list of descriptors is not looked through.
const MAX_DESCRIPTORS: u64 = 1024;

/// The calls that newer architectures have only in their later forms.
#[cfg(target_arch = "x86_64")]
const OLDER: [libc::c_long; 3] = [libc::SYS_poll, libc::SYS_select, libc::SYS_epoll_wait];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: [libc::c_long; 3] = [libc::SYS_ppoll, libc::SYS_pselect6, libc::SYS_epoll_pwait];

pub fn in_call(pid: Pid, call: &str, pty: &Pty) -> Activity {
    let mut words = call.split_whitespace();
    let Some(Ok(number)) = words.next().map(str::parse::<libc::c_long>) else { return Activity::Working };
    let mut arguments = words.map(|hex| u64::from_str_radix(hex.trim_start_matches("0x"), 16).unwrap_or(0));
    let first = arguments.next().unwrap_or(0);
    let second = arguments.next().unwrap_or(0);
    let target = |fd: u64| fs::read_link(format!("/proc/{pid}/fd/{fd}")).unwrap_or_default();
    let is_terminal = |path: &Path| path == pty.path || path == Path::new("/dev/tty");
    let [poll, select, epoll] = OLDER;

    let watched = match number {
        libc::SYS_read | libc::SYS_readv if is_terminal(&target(first)) => return Activity::Reading,
        libc::SYS_write | libc::SYS_writev if is_terminal(&target(first)) => return Activity::Working,
        libc::SYS_read | libc::SYS_readv | libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_futex => {
            Some(Vec::new())
        }
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep | libc::SYS_rt_sigsuspend | -1 => Some(Vec::new()),
        _ if [poll, libc::SYS_ppoll].contains(&number) => polled(pid, first, second),
        _ if [select, libc::SYS_pselect6].contains(&number) => selected(pid, first, second),
        _ if [epoll, libc::SYS_epoll_pwait].contains(&number) => registered(pid, first),
        _ => None,
    };

    let may_be_terminal = |fd| {
        let path = target(fd);
        is_terminal(&path) || path == Path::new("anon_inode:[eventpoll]")
    };
    if watched.is_none_or(|fds| fds.into_iter().any(may_be_terminal)) {
        Activity::Polling
    } else {
        Activity::Asleep
    }
}

fn memory(pid: Pid, address: u64, len: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; len as usize];
    File::open(format!("/proc/{pid}/mem")).ok()?.read_exact_at(&mut bytes, address).ok()?;
    Some(bytes)
}

/// The descriptors of an array of `struct pollfd`.
fn polled(pid: Pid, address: u64, count: u64) -> Option<Vec<u64>> {
    let entries = memory(pid, address, 8 * Some(count).filter(|count| *count <= MAX_DESCRIPTORS)?)?;
    Some(entries.as_chunks().0.iter().step_by(2).map(|fd| u32::from_ne_bytes(*fd).into()).collect())
}

/// The descriptors of an `fd_set`.
fn selected(pid: Pid, count: u64, address: u64) -> Option<Vec<u64>> {
    if count == 0 || address == 0 {
        return Some(Vec::new());
    }
    let readable = count <= MAX_DESCRIPTORS && cfg!(target_endian = "little");
    let bits = readable.then(|| memory(pid, address, count.div_ceil(8)))??;
    Some((0..count).filter(|fd| bits[*fd as usize / 8] >> (fd % 8) & 1 == 1).collect())
}

/// The descriptors of an epoll instance.
fn registered(pid: Pid, epoll: u64) -> Option<Vec<u64>> {
    let info = fs::read_to_string(format!("/proc/{pid}/fdinfo/{epoll}")).ok()?;
    let fd = |line: &str| line.strip_prefix("tfd:")?.split_whitespace().next()?.parse().ok();
    Some(info.lines().filter_map(fd).collect::<Vec<_>>()).filter(|fds| fds.len() as u64 <= MAX_DESCRIPTORS)
}
