//! Calls libproc, as the `libc` crate binds it. What that crate lacks follows xnu's `proc_info.h` and
//! `proc_info_private.h`.
//!
//! The `libproc` crate is not used, because it runs bindgen against Apple's SDK at build time and does not
//! give the arguments of a process.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use rustix::process::Pid;

use super::Process;

const PROC_PIDCOALITIONINFO: c_int = 20;
const PROC_PIDFDVNODEINFO: c_int = 1;

#[repr(C)]
struct CoalitionInfo {
    resource: u64,
    _rest: [u64; 4],
}

#[repr(C)]
struct VnodeFdInfo {
    _file: [u64; 3],
    vnode: libc::vnode_info,
}

/// Has `call` fill a structure, and gives that if all of it was written.
///
/// # Safety
/// Any bytes must be a valid `T`.
unsafe fn filled<T>(call: impl FnOnce(*mut c_void, c_int) -> c_int) -> Option<T> {
    // SAFETY: the caller vouches for the zeros.
    let mut value: T = unsafe { std::mem::zeroed() };
    let size = size_of::<T>() as c_int;
    (call((&raw mut value).cast(), size) == size).then_some(value)
}

/// Asks for one `flavor` of facts. Most flavors are refused for another user's process.
///
/// # Safety
/// Any bytes must be a valid `T`.
unsafe fn info<T>(pid: Pid, flavor: c_int) -> Option<T> {
    // SAFETY: the kernel writes at most `size` bytes.
    unsafe { filled(|to, size| libc::proc_pidinfo(pid.as_raw_nonzero().get(), flavor, 0, to, size)) }
}

/// Lists every process but zombies.
pub fn all() -> Vec<Process> {
    // SAFETY: without a buffer the call only counts.
    let count = unsafe { libc::proc_listallpids(null_mut(), 0) };
    let mut pids: Vec<c_int> = vec![0; 2 * count.max(0) as usize];
    // SAFETY: the size is the buffer's, in bytes. What is not written stays 0, which is no process id.
    unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as c_int) };

    let describe = |pid: Pid| {
        // SAFETY: the structure holds only numbers.
        let row: libc::proc_bsdshortinfo = unsafe { info(pid, libc::PROC_PIDT_SHORTBSDINFO) }?;
        let name: Vec<u8> = row.pbsi_comm.iter().map(|c| *c as u8).take_while(|c| *c != 0).collect();
        (row.pbsi_status != libc::SZOMB).then(|| Process {
            pid,
            parent: Pid::from_raw(row.pbsi_ppid.cast_signed()),
            user: row.pbsi_uid,
            name: String::from_utf8_lossy(&name).into(),
        })
    };
    pids.into_iter().filter_map(Pid::from_raw).filter_map(describe).collect()
}

/// Gives a process's arguments, or none for another user's.
pub fn arguments(pid: Pid) -> Vec<String> {
    // With less room than `ARG_MAX`, the kernel would give the end of a long list.
    // SAFETY: it takes and gives a number.
    let mut bytes = vec![0u8; unsafe { libc::sysconf(libc::_SC_ARG_MAX) }.max(0) as usize];
    let mut size = bytes.len();
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.as_raw_nonzero().get()];
    // SAFETY: the name has three parts, and the kernel writes at most `size` bytes.
    let status = unsafe {
        libc::sysctl(name.as_mut_ptr(), 3, bytes.as_mut_ptr().cast(), &raw mut size, null_mut(), 0)
    };
    bytes.truncate(if status == 0 { size } else { 0 });

    // The count comes first, then the program's path with padding, and then the arguments.
    let Some((count, strings)) = bytes.split_first_chunk() else { return Vec::new() };
    let words = strings.split(|byte| *byte == 0).skip(1).skip_while(|word| word.is_empty());
    words.take(u32::from_ne_bytes(*count) as usize).map(|word| String::from_utf8_lossy(word).into()).collect()
}

/// Tells when a process began, on a clock that all processes share.
pub fn started(pid: Pid) -> Option<Duration> {
    // SAFETY: the structure holds only numbers.
    let row: libc::proc_bsdinfo = unsafe { info(pid, libc::PROC_PIDTBSDINFO) }?;
    Some(Duration::from_secs(row.pbi_start_tvsec) + Duration::from_micros(row.pbi_start_tvusec))
}

pub fn is_running(pid: Pid) -> bool {
    // SAFETY: the structure holds only numbers.
    let task: Option<libc::proc_taskinfo> = unsafe { info(pid, libc::PROC_PIDTASKINFO) };
    task.is_some_and(|task| task.pti_numrunning > 0)
}

/// Gives the device that a process has open as `fd`.
pub fn device(pid: Pid, fd: i32) -> Option<u64> {
    let pid = pid.as_raw_nonzero().get();
    // SAFETY: the structure holds only numbers, and the kernel writes at most `size` bytes.
    let file: VnodeFdInfo =
        unsafe { filled(|to, size| libc::proc_pidfdinfo(pid, fd, PROC_PIDFDVNODEINFO, to, size)) }?;
    Some(file.vnode.vi_stat.vst_rdev.into())
}

/// Names the app or service that a process descends from. All that launchd starts has a coalition of its own.
pub fn coalition(pid: Pid) -> Option<impl PartialEq> {
    // SAFETY: the structure holds only numbers.
    unsafe { info::<CoalitionInfo>(pid, PROC_PIDCOALITIONINFO) }.map(|ids| ids.resource)
}
