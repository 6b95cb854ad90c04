//! The `poll` loop: reads the program, hears the clients, and sleeps for as long as nothing happens.

use std::fs::{self, File};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags};
use rustix::process::{Signal, WaitOptions};

use super::call::{Pending, Turn};
use super::peer::{Peer, Role};
use super::signals::Signals;
use super::standby::Standby;
use super::state::State;
use super::wait::Alarm;
use super::{RAW_FORBIDDEN, os, processes};
use crate::recording::{Exit, SYNC_LIMIT_MS};
use crate::session::protocol::{Launch, Mirror, Reason, Request};
use crate::session::socket;
use crate::terminal::Terminal;

/// How long processes have to end before they are killed, and then before they are given up on.
const STOP_GRACE: Duration = Duration::from_millis(1500);
/// Under a flood, files are written, screens searched and mirrors repainted at most this often.
const PACE: Duration = Duration::from_millis(5);
/// A flood that pauses for this long may be over.
const LULL: Duration = Duration::from_micros(500);
/// Less output than this is not a flood.
const TRICKLE: u64 = 2048;
/// A session that prints nothing for this long gives back the memory that output needs.
const REST_AFTER: Duration = Duration::from_millis(250);
/// A terminal hands over little more than 4 KiB at a time.
const READ_BYTES: usize = 16 << 10;
/// Answers to queries that the program does not read are dropped beyond this.
const MAX_REPLIES: usize = 64 << 10;

pub struct Host {
    state: State,
    peers: Vec<Peer>,
    listener: UnixListener,
    socket: PathBuf,
    signals: Signals,
    _socket_watch: Option<File>,
    /// Answers to the program's queries that its terminal has not taken yet.
    replies: Vec<u8>,
    /// The length of the unfinished line that the kernel holds.
    line: usize,
    orphan_limit: Option<Duration>,
    used_at: Instant,
    stopping_since: Option<Instant>,
    syncing_since: Option<Instant>,
    /// When calls were last advanced, and how much had been printed by then.
    tended_at: Instant,
    tended_bytes: u64,
    /// The generation of the screen when memory was last given back.
    rested: Option<u64>,
}

/// What `poll` found to need attention.
struct Ready {
    pty: bool,
    signals: bool,
    listener: bool,
    peers: Vec<bool>,
}

impl Ready {
    fn is_output_alone(&self) -> bool {
        self.pty && !self.signals && !self.listener && !self.peers.contains(&true)
    }
}

impl Host {
    pub fn start(launch: &Launch, Standby { pty, signals, terminal }: Standby) -> Result<Self> {
        signals.catch_termination();
        let listener = socket::bind(&launch.socket)
            .with_context(|| format!("cannot listen on {}", launch.socket.display()))?;
        listener.set_nonblocking(true)?;
        // The program starts up while the host finishes doing so.
        let started = Instant::now();
        let pid = pty.spawn(launch)?;
        let terminal =
            if terminal.size() == launch.meta.size { terminal } else { Terminal::new(launch.meta.size) };

        let state = State::new(launch, pty, terminal, pid, started)?;
        Ok(Self {
            state,
            peers: Vec::new(),
            listener,
            socket: launch.socket.clone(),
            signals,
            _socket_watch: launch.socket.parent().and_then(os::watch_removals),
            replies: Vec::new(),
            line: 0,
            orphan_limit: launch.orphan_ms.map(Duration::from_millis),
            used_at: started,
            stopping_since: None,
            syncing_since: None,
            tended_at: started,
            tended_bytes: 0,
            rested: None,
        })
    }

    pub fn serve(mut self) {
        let mut buffer = vec![0; READ_BYTES];
        let mut alarm = Some(Instant::now());
        let mut blocked = false;
        loop {
            let ready = self.poll(alarm, blocked);
            if ready.pty {
                self.read_output(&mut buffer);
            }
            if ready.signals && self.take_signals(&mut buffer) {
                break;
            }
            while ready.listener
                && let Ok((stream, _)) = self.listener.accept()
            {
                self.peers.extend(Peer::new(stream));
            }
            // One that has only just connected has usually sent its request too.
            for index in (0..self.peers.len()).filter(|&index| ready.peers.get(index) != Some(&false)) {
                self.peers[index].flush();
                for request in self.peers[index].receive() {
                    self.dispatch(index, request);
                }
            }
            let now = Instant::now();
            let flooding = self.state.printed - self.tended_bytes > TRICKLE && now < self.tended_at + PACE;
            if flooding && ready.is_output_alone() && !blocked {
                alarm = Some(now + LULL);
                continue;
            }
            let turn = self.tend(now);
            if self.stopping_since.is_some_and(|since| now > since + 2 * STOP_GRACE) {
                break;
            }
            alarm = turn.alarm.0;
            blocked = turn.blocked;
        }
        self.leave();
    }

    fn poll(&self, alarm: Option<Instant>, blocked: bool) -> Ready {
        let both = |write: bool| if write { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
        let mut fds = vec![
            PollFd::new(&self.state.pty, both(blocked || !self.replies.is_empty())),
            PollFd::new(&self.signals, PollFlags::IN),
            PollFd::new(&self.listener, PollFlags::IN),
        ];
        fds.extend(self.peers.iter().map(|peer| PollFd::new(&peer.stream, both(peer.backlog() > 0))));
        let timeout = alarm.and_then(|at| at.saturating_duration_since(Instant::now()).try_into().ok());
        let _ = rustix::event::poll(&mut fds, timeout.as_ref());
        let is_ready = |fd: &PollFd| !fd.revents().is_empty();
        Ready {
            pty: is_ready(&fds[0]),
            signals: is_ready(&fds[1]),
            listener: is_ready(&fds[2]),
            peers: fds[3..].iter().map(is_ready).collect(),
        }
    }

    /// Reads one batch, and answers the queries in it. Returns whether there was any.
    fn read_output(&mut self, buffer: &mut [u8]) -> bool {
        let len = self.state.pty.read(buffer);
        if len > 0 {
            self.state.take_output(&buffer[..len], &mut self.peers);
            self.state.terminal.write_replies(&mut self.replies);
            self.replies.truncate(MAX_REPLIES);
        }
        if !self.replies.is_empty() {
            self.state.line_is_dirty = true;
            self.replies.drain(..self.state.pty.write(&self.replies));
        }
        len > 0
    }

    /// Returns whether no process is left.
    fn take_signals(&mut self, buffer: &mut [u8]) -> bool {
        // With the data folder gone, nobody could reach or stop the session again.
        if self.signals.take() || self.socket.try_exists().is_ok_and(|there| !there) {
            self.stop();
        }
        loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid.as_raw_nonzero().get().cast_unsigned() == self.state.pid => {
                    self.drain_output(buffer);
                    let exit = status
                        .exit_status()
                        .map(Exit::Code)
                        .or(status.terminating_signal().map(Exit::Signal));
                    self.state.take_exit(exit.unwrap_or(Exit::Unknown), &mut self.peers);
                }
                Ok(Some(_)) | Err(rustix::io::Errno::INTR) => {}
                Ok(None) => return false,
                Err(_) => {
                    self.drain_output(buffer);
                    return true;
                }
            }
        }
    }

    /// Reads what the kernel holds. A descendant that goes on printing cannot keep it going.
    fn drain_output(&mut self, buffer: &mut [u8]) {
        let _ = (0..1024).all(|_| self.read_output(buffer));
    }

    fn dispatch(&mut self, index: usize, request: Request) {
        if !matches!(request, Request::Status) {
            self.used_at = Instant::now();
        }
        let wants_raw = match &request {
            Request::Call(call) => call.raw,
            Request::Output { raw, .. } => *raw,
            _ => false,
        };
        if wants_raw && !self.state.allow_raw {
            return self.peers[index].fail(RAW_FORBIDDEN);
        }
        let role = match request {
            Request::Status => return self.peers[index].answer(Ok(self.state.status())),
            Request::Output { bytes, raw } => {
                return self.peers[index].answer(Ok(self.state.output_end(bytes, raw)));
            }
            Request::Resize(_) if self.state.exit.is_some() => {
                return self.peers[index].fail("session has exited");
            }
            Request::Resize(size) => {
                let resized =
                    self.state.resize(size, &mut self.peers).map(|()| self.state.outcome(None, false));
                return self.peers[index].answer(resized.map_err(|error| format!("cannot resize: {error}")));
            }
            Request::Call(call) => match Pending::new(call, self.used_at) {
                Ok(call) => Role::Calling(Box::new(call)),
                Err(error) => return self.peers[index].fail(format!("{error:#}")),
            },
            Request::Claim => Role::Claim,
            Request::Mirror { raw } => Role::Mirror { raw: raw && self.state.allow_raw, behind: true },
            Request::Release => {
                self.peers[index].role = Role::Answered;
                if self.orphan_limit.is_none() || self.is_claimed() {
                    return;
                }
                self.stop();
                Role::Stopping
            }
            Request::Stop => {
                self.stop();
                Role::Stopping
            }
        };
        // A client that has hung up wants no answer, and its input is not sent.
        if !matches!(self.peers[index].role, Role::Gone) {
            self.peers[index].role = role;
        }
    }

    fn is_claimed(&self) -> bool {
        self.peers.iter().any(|peer| matches!(peer.role, Role::Claim))
    }

    fn stop(&mut self) {
        if self.stopping_since.is_none() {
            self.stopping_since = Some(Instant::now());
            processes::signal_all(&[Signal::HUP, Signal::TERM, Signal::CONT]);
        }
    }

    /// Does all that is due, and says when there will be more.
    fn tend(&mut self, now: Instant) -> Turn {
        self.tended_at = now;
        self.tended_bytes = self.state.printed;
        let mut turn = self.advance_calls(now);
        self.tend_mirrors();
        self.tend_output(now, &mut turn.alarm);
        self.tend_life(now, &mut turn.alarm);
        turn
    }

    fn tend_mirrors(&mut self) {
        for peer in &mut self.peers {
            if let (0, Role::Mirror { raw, behind: behind @ true }) = (peer.backlog(), &mut peer.role) {
                *behind = false;
                let output = self.state.repaint(*raw);
                peer.send(&Mirror::Output(output));
            }
            if let (Role::Mirror { .. }, Some(exit)) = (&peer.role, &self.state.exit) {
                peer.role = Role::Answered;
                peer.send(&Mirror::Exit(exit.clone()));
            }
        }
    }

    fn tend_output(&mut self, now: Instant, alarm: &mut Alarm) {
        let state = &mut self.state;
        if state.recorder.is_holding() && alarm.passed(state.output_at + PACE, now) {
            state.record_pause();
        }
        if state.recorder.has_unwritten() {
            state.recorder.flush();
        }
        if self.rested != Some(state.generation) && alarm.passed(state.output_at + REST_AFTER, now) {
            self.rested = Some(state.generation);
            state.shrink();
            os::return_free_memory();
        }
    }

    /// Stops a session that nobody has claimed for too long, and kills what a stop has not ended.
    fn tend_life(&mut self, now: Instant, alarm: &mut Alarm) {
        if self.peers.iter().any(|peer| !matches!(peer.role, Role::New | Role::Answered)) {
            self.used_at = now;
        }
        self.peers.retain(|peer| !peer.is_finished());
        let abandoned_at = self.orphan_limit.and_then(|limit| self.used_at.checked_add(limit));
        if self.peers.is_empty() && abandoned_at.is_some_and(|at| alarm.passed(at, now)) {
            self.stop();
        }
        if self.stopping_since.is_some_and(|since| alarm.passed(since + STOP_GRACE, now)) {
            // Again and again, since a process may fork between the listing and its signal.
            processes::signal_all(&[Signal::KILL]);
            alarm.set(now + 10 * PACE);
        }
    }

    fn advance_calls(&mut self, now: Instant) -> Turn {
        let any = |test: &dyn Fn(&Pending) -> bool| {
            self.peers.iter().any(|peer| matches!(&peer.role, Role::Calling(call) if test(call)))
        };
        let mut turn = Turn {
            now,
            alarm: Alarm::default(),
            writing: any(&Pending::is_writing),
            blocked: false,
            commanding: any(&Pending::is_commanding),
            interrupting: any(&Pending::is_writing) && any(&|call| call.is_interrupting(&self.state)),
            line: self.line,
        };
        self.syncing_since = self.state.terminal.synchronizing().then(|| self.syncing_since.unwrap_or(now));
        if self
            .syncing_since
            .is_some_and(|since| turn.alarm.passed(since + Duration::from_millis(SYNC_LIMIT_MS), now))
        {
            self.state.terminal.end_synchronizing();
            self.syncing_since = None;
        }
        for peer in &mut self.peers {
            if let Role::Calling(call) = &mut peer.role
                && let Some(result) = call.advance(&mut self.state, &mut turn).transpose()
            {
                peer.answer(result.map_err(|error| format!("{error:#}")));
            }
        }
        self.line = turn.line;
        turn
    }

    /// Completes the files before anyone is told, so that whoever finds the host gone can read them.
    fn leave(mut self) {
        let survivors = if self.stopping_since.is_some() { processes::descendants() } else { Vec::new() };
        if !survivors.is_empty() {
            let pids: Vec<String> = survivors.iter().map(ToString::to_string).collect();
            self.state.notes.push(format!("these processes could not be ended: {}", pids.join(", ")));
        }
        if self.state.exit.is_none() {
            self.state.take_exit(Exit::Unknown, &mut self.peers);
        }
        self.state.finish();
        let _ = fs::remove_file(&self.socket);
        self.tend(Instant::now());
        for peer in &mut self.peers {
            if matches!(peer.role, Role::Stopping) {
                peer.answer(Ok(self.state.outcome(Some(Reason::Exited), false)));
            }
            peer.drain();
        }
    }
}
