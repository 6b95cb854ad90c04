//! The processes below the host: finding them, ending them, and telling what they are waiting for.

use std::fs;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal};

use super::pty::Pty;
use crate::files;

pub fn descendants() -> Vec<Pid> {
    let own = rustix::process::getpid();
    // Only Linux lists children under /proc, and not in every build.
    let table = (!Path::new("/proc/thread-self/children").exists()).then(process_table);
    let children = |parent: Pid| match &table {
        Some(table) => table.iter().filter(|(_, of)| *of == parent).map(|(pid, _)| *pid).collect(),
        None => thread_files(parent, "children")
            .flat_map(|list| pids(&list).collect::<Vec<_>>())
            .collect::<Vec<_>>(),
    };
    let mut found = children(own);
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(children(parent));
        next += 1;
    }
    found
}

fn pids(text: &str) -> impl Iterator<Item = Pid> {
    text.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?))
}

fn thread_files(pid: Pid, name: &str) -> impl Iterator<Item = String> {
    files::entries(format!("/proc/{pid}/task"))
        .filter_map(move |thread| fs::read_to_string(thread.join(name)).ok())
}

/// Every process and its parent, apart from `ps` itself.
fn process_table() -> Vec<(Pid, Pid)> {
    let ps = Command::new("ps").args(["-A", "-o", "pid=,ppid="]).stdout(std::process::Stdio::piped()).spawn();
    let Ok((own, Ok(output))) = ps.map(|ps| (Pid::from_child(&ps), ps.wait_with_output())) else {
        return Vec::new();
    };
    let pair = |line: &str| pids(line).next().zip(pids(line).nth(1));
    String::from_utf8_lossy(&output.stdout).lines().filter_map(pair).filter(|(pid, _)| *pid != own).collect()
}

pub fn signal_all(signals: &[Signal]) {
    for pid in descendants() {
        for signal in signals {
            let _ = rustix::process::kill_process(pid, *signal);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Activity {
    /// Waiting for something that is not the terminal: a timer or a child.
    Asleep,
    /// Waiting for several things, of which the terminal may be one.
    Polling,
    /// Blocked in a read of the terminal.
    Reading,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    Working,
}

/// What the processes in the terminal's foreground are doing. Where the system does not tell, they are `Polling`.
pub fn activity(pty: &Pty) -> Activity {
    if !cfg!(target_os = "linux") {
        return Activity::Polling;
    }
    let foreground = pty.foreground();
    let members =
        descendants().into_iter().filter(|pid| rustix::process::getpgid(Some(*pid)).ok() == foreground);
    let each = members.flat_map(|pid| {
        let calls: Vec<String> = thread_files(pid, "syscall").collect();
        // A setuid program such as sudo does not show its system call.
        let unknown = calls.is_empty().then_some(Activity::Polling);
        calls.into_iter().map(move |call| in_call(pid, &call, pty)).chain(unknown)
    });
    each.fold(Activity::Asleep, |most, next| if next > most { next } else { most })
}

#[cfg(target_os = "linux")]
use super::syscall::in_call;

#[cfg(not(target_os = "linux"))]
fn in_call(_: Pid, _: &str, _: &Pty) -> Activity {
    Activity::Polling
}
