//! Runs a check as the child of this process, which gets its signals through and ends as it ends.
//!
//! A second process relays the output. It can stay behind for a daemon that keeps the pipe, and it tells a signal to
//! the whole group, which has reached the check already, from one to this process alone.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use libc::{SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGTTOU, SIGUSR1, SIGUSR2, SIGXFSZ};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitOptions, WaitStatus};
use rustix::termios::{tcgetpgrp, tcsetpgrp};

use super::keeper::Keeper;
use super::relay::Streams;
use crate::executable;

const PASSED_ON: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
/// This bit marks a signal that the relay has got.
const AT_RELAY: u8 = 0x80;
/// A signal to the group has reached both processes within this time.
const TOGETHER: Duration = Duration::from_millis(200);
/// These start a process group. At a prompt that changes nothing, since there they lead their job's group already.
const GROUP_LEADERS: [&str; 2] = ["timeout", "gtimeout"];

/// How the shell runs the check.
#[derive(Clone, Copy)]
pub struct Manner {
    /// A shell says nothing of a signal that has ended a stage of a pipe, unless that stage is inside a function.
    pub is_piped: bool,
    pub is_at_prompt: bool,
}

static STARTED_WITHOUT_SIGPIPE: AtomicBool = AtomicBool::new(false);

/// Rust ignores `SIGPIPE` before `main`, so what the shell has handed down is noted before that.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        STARTED_WITHOUT_SIGPIPE.store(is_ignored(SIGPIPE), Ordering::Relaxed);
    }
    note
};

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and the call only fills it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

fn set_action(signal: i32, action: libc::sighandler_t) {
    // SAFETY: the action is to ignore or the default, and so no code of this program.
    unsafe { libc::signal(signal, action) };
}

/// Makes the command that starts a program as the shell would have.
pub fn command(program: &OsStr, arguments: &[OsString], is_zsh: bool) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    // A shell puts the path of the program into this variable, and zsh puts its folder before that.
    if std::env::var_os("_").is_some() {
        let found = program
            .to_str()
            .filter(|name| !name.contains('/'))
            .and_then(|name| executable::find(name, None, Path::new(".")));
        let folder = std::env::var_os("PWD").filter(|_| is_zsh).unwrap_or_default();
        let path = Path::new(&folder).join(found.as_deref().map_or(program, Path::as_os_str));
        // SAFETY: this process has no other thread yet. Unlike `Command::env`, this keeps the order of the variables.
        unsafe { std::env::set_var("_", path) };
    }
    let sigpipe = if STARTED_WITHOUT_SIGPIPE.load(Ordering::Relaxed) { libc::SIG_IGN } else { libc::SIG_DFL };
    // SAFETY: between fork and exec the closure makes one system call.
    unsafe {
        command.pre_exec(move || {
            set_action(SIGPIPE, sigpipe);
            Ok(())
        })
    };
    command
}

/// Runs the check and ends this process. It returns only if the check has not been started, and can still be.
pub fn run(command: &mut Command, manner: Manner, start_keeper: impl FnOnce(bool) -> Keeper) {
    let (Ok((streams, [out, err])), Ok(news), Ok(done), Ok(signals)) =
        (Streams::open(), io::pipe(), io::pipe(), io::pipe())
    else {
        return;
    };
    // SAFETY: this process has no other thread yet.
    match unsafe { libc::fork() } {
        ..0 => return,
        0 => {
            drop((out, err, news.1, done.0, signals.0));
            report_signals(signals.1, AT_RELAY);
            set_action(SIGXFSZ, libc::SIG_IGN);
            let keeper = start_keeper(streams.has_any());
            relay(streams, keeper, news.0, done.1)
        }
        _ => drop((streams, news.0, done.1)),
    }

    let terminal = manner.is_at_prompt.then(|| terminal_to_lend(command)).flatten();
    if let Some(terminal) = terminal.as_ref().and_then(|terminal| terminal.try_clone().ok()) {
        // SAFETY: between fork and exec the closure makes only system calls.
        unsafe { command.process_group(0).pre_exec(move || Ok(give(&terminal, process::getpid())?)) };
    }
    let stdio = |end: Option<PipeWriter>| end.map_or_else(Stdio::inherit, Stdio::from);
    let child = command.stdout(stdio(out)).stderr(stdio(err)).spawn();
    command.stdout(Stdio::inherit()).stderr(Stdio::inherit());
    let Ok(check) = child.map(|child| Pid::from_child(&child)) else { return };

    let (mut news, mut done) = (news.1, done.0);
    let _ = news.write_all(&check.as_raw_nonzero().get().to_le_bytes());
    report_signals(signals.1, 0);
    let has_ended = Arc::new(AtomicBool::new(false));
    let seen_ended = Arc::clone(&has_ended);
    let _ = std::thread::Builder::new().spawn(move || pass_signals_on(signals.0, check, &seen_ended));

    let status = wait(check, terminal.as_ref());
    has_ended.store(true, Ordering::Relaxed);
    let signal = status.and_then(WaitStatus::terminating_signal);
    let code = signal.map(|signal| 128 + signal).or(status.and_then(WaitStatus::exit_status)).unwrap_or(1);
    let _ = news.write_all(&code.to_le_bytes());
    let _ = done.read_to_end(&mut Vec::new());

    if let Some(signal) = signal.filter(|signal| !manner.is_piped || *signal == SIGINT) {
        // The rest of the job has missed the Ctrl-C while the terminal was lent.
        if terminal.is_some() && signal == SIGINT {
            let _ = process::kill_current_process_group(Signal::INT);
        }
        die_of(signal);
    }
    std::process::exit(code)
}

fn die_of(signal: i32) {
    let _ = process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    set_action(signal, libc::SIG_DFL);
    // SAFETY: the call takes no pointer.
    unsafe { libc::raise(signal) };
}

/// This is the whole life of the second process. `news` brings the check's process id, and later its status.
fn relay(mut streams: Streams, mut keeper: Keeper, mut news: PipeReader, done: PipeWriter) -> ! {
    let number = |news: &mut PipeReader| {
        let mut bytes = [0; 4];
        news.read_exact(&mut bytes).ok().map(|()| i32::from_le_bytes(bytes))
    };
    streams.release_idle();
    let check = number(&mut news).and_then(Pid::from_raw);
    streams.relay(Some(news.as_fd()), Some(&mut keeper));
    let status = number(&mut news);
    // What has killed the first process was meant for the check.
    if let (None, Some(check)) = (status, check) {
        let _ = process::kill_process(check, Signal::KILL);
    }
    streams.drain(&mut keeper);
    keeper.finish(status, streams.is_cut_short);
    drop(done);
    streams.relay(None, None);
    std::process::exit(0)
}

/// Has each signal that is not ignored write its number to `pipe`, in place of ending this process.
fn report_signals(pipe: PipeWriter, mark: u8) {
    let _ = rustix::io::ioctl_fionbio(&pipe, true);
    let pipe = Arc::new(pipe);
    for signal in PASSED_ON.into_iter().filter(|signal| !is_ignored(*signal)) {
        let pipe = Arc::clone(&pipe);
        let report = move || {
            let _ = rustix::io::write(&*pipe, &[signal as u8 | mark]);
        };
        // SAFETY: the handler makes one system call.
        let _ = unsafe { signal_hook::low_level::register(signal, report) };
    }
}

/// Sends the check each signal that the relay has not got too. After the check's end, such a signal ends this process.
fn pass_signals_on(mut reports: PipeReader, check: Pid, has_ended: &AtomicBool) {
    let together = Timespec::try_from(TOGETHER).ok();
    let mut report = [0];
    while reports.read_exact(&mut report).is_ok() {
        let mut got = vec![report[0]];
        while poll(&mut [PollFd::new(&reports, PollFlags::IN)], together.as_ref()) != Ok(0)
            && got.len() < 64
            && reports.read_exact(&mut report).is_ok()
        {
            got.push(report[0]);
        }
        let is_alone = |signal: &&u8| *signal & AT_RELAY == 0 && !got.contains(&(*signal | AT_RELAY));
        for signal in got.iter().filter(is_alone).map(|signal| i32::from(*signal)) {
            if has_ended.load(Ordering::Relaxed) {
                die_of(signal);
            } else if let Some(signal) = Signal::from_named_raw(signal) {
                let _ = process::kill_process(check, signal);
            }
        }
    }
}

/// Gives the terminal, if the program would lose it by starting its own process group.
fn terminal_to_lend(command: &Command) -> Option<File> {
    let name = Path::new(command.get_program()).file_name()?.to_str()?;
    GROUP_LEADERS.contains(&name).then(|| File::open("/dev/tty").ok()).flatten().filter(is_in_foreground)
}

fn is_in_foreground(terminal: &File) -> bool {
    tcgetpgrp(terminal) == Ok(process::getpgrp())
}

fn give(terminal: &File, group: Pid) -> rustix::io::Result<()> {
    let before = if is_ignored(SIGTTOU) { libc::SIG_IGN } else { libc::SIG_DFL };
    set_action(SIGTTOU, libc::SIG_IGN);
    let given = tcsetpgrp(terminal, group);
    set_action(SIGTTOU, before);
    given
}

/// Waits for the check's end. If the check has been lent the `terminal`, its stop becomes that of the whole job.
fn wait(check: Pid, terminal: Option<&File>) -> Option<WaitStatus> {
    let options = if terminal.is_some() { WaitOptions::UNTRACED } else { WaitOptions::empty() };
    loop {
        let (_, status) = rustix::io::retry_on_intr(|| process::waitpid(Some(check), options)).ok()??;
        let Some(terminal) = terminal else { return Some(status) };
        if tcgetpgrp(terminal) == Ok(check) {
            let _ = give(terminal, process::getpgrp());
        }
        if !status.stopped() {
            return Some(status);
        }
        let _ = process::kill_current_process_group(Signal::TSTP);
        if is_in_foreground(terminal) {
            let _ = give(terminal, check);
        }
        let _ = process::kill_process_group(check, Signal::CONT);
    }
}
