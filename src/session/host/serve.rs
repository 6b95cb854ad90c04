//! The `poll` loop: reads the program, hears the clients, and sleeps for as long as nothing happens.

use std::fs::{self, File};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags};

use super::fault;
use super::peer::{Peers, Role};
use super::program::Program;
use crate::recording::Exit;
use crate::session::core::{Answer, Event, Time};
use crate::session::protocol::{Launch, Mirror, RAW_FORBIDDEN, Reason, Request};
use crate::session::sys::{self, Reaped, Signals, socket};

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
/// How often processes that are not the host's children are looked for: during a stop, and otherwise.
const ORPHAN_ROUNDS: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(5));
/// The `poll` of macOS refuses a timeout of more than 24 days.
const LONGEST_SLEEP: Duration = Duration::from_secs(24 * 3600);
/// Where no signal tells of the socket's removal, it is looked for this often.
const SOCKET_ROUNDS: Duration = Duration::from_secs(5);

pub struct Host {
    program: Program,
    peers: Peers,
    listener: UnixListener,
    socket: PathBuf,
    signals: Signals,
    _socket_watch: Option<File>,
    /// When to look for the socket next, if there is no watch.
    round_at: Option<Time>,
    allow_raw: bool,
    orphan_limit: Option<Duration>,
    used_at: Time,
    stopping_since: Option<Time>,
    /// Set once the host has no child: when to look whether any process is left.
    look_at: Option<Time>,
    alarm: Option<Time>,
    /// When calls were last advanced, and how much had been printed by then.
    advanced: (Time, u64),
    /// How much had been printed when memory was last given back.
    rested: Option<u64>,
}

/// What `poll` found to need attention.
struct Ready {
    pty: bool,
    signals: bool,
    listener: bool,
    peers: Vec<bool>,
    side_channel: bool,
}

impl Ready {
    fn is_output_alone(&self) -> bool {
        self.pty && !self.signals && !self.listener && !self.peers.contains(&true)
    }
}

impl Host {
    pub fn start(launch: &Launch) -> Result<Self> {
        let signals = Signals::new()?;
        let listener = socket::bind(&launch.socket)
            .with_context(|| format!("cannot listen on {}", launch.socket.display()))?;
        listener.set_nonblocking(true)?;
        let watch = launch.socket.parent().and_then(sys::watch_removals);

        let mut program = Program::start(launch)?;
        program.tree.include(&program.pty);

        Ok(Self {
            program,
            peers: Peers::default(),
            listener,
            socket: launch.socket.clone(),
            signals,
            round_at: watch.is_none().then_some(SOCKET_ROUNDS),
            _socket_watch: watch,
            allow_raw: launch.allow_raw,
            orphan_limit: launch.orphan_ms.map(Duration::from_millis),
            used_at: Time::ZERO,
            stopping_since: None,
            look_at: None,
            alarm: Some(Time::ZERO),
            advanced: (Time::ZERO, 0),
            rested: None,
        })
    }

    pub fn serve(mut self) {
        let served = fault::catch(|| {
            self.serve_until_over();
            self.leave();
        });
        if let Err(panic) = served {
            self.program.log_fault(&panic);
            self.program.tree.hang_up();
        }
    }

    fn serve_until_over(&mut self) {
        let mut buffer = vec![0; READ_BYTES];
        loop {
            let ready = self.poll();
            if let Some(channel) = self.program.side_channel.as_mut().filter(|_| ready.side_channel) {
                channel.receive();
            }
            if ready.pty || self.program.pty.is_hung_up() {
                self.program.read(&mut buffer, &mut self.peers);
            }
            if ready.signals {
                self.take_signals(&mut buffer);
            }
            // With the data folder gone, nobody could reach or stop the session again.
            if (ready.signals || self.is_round_due()) && self.socket.try_exists().is_ok_and(|there| !there) {
                self.stop();
            }
            if self.is_over() {
                return self.drain_output(&mut buffer);
            }
            self.hear_peers(&ready);

            let now = self.program.now();
            let (advanced_at, advanced_bytes) = self.advanced;
            let flooding =
                self.program.core.printed().0 - advanced_bytes > TRICKLE && now < advanced_at + PACE;
            if flooding && ready.is_output_alone() && !self.program.writer.is_blocked() {
                self.alarm = Some(now + LULL);
            } else {
                self.advance(now);
            }
        }
    }

    fn poll(&self) -> Ready {
        let both = |write: bool| if write { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
        let mut fds =
            vec![PollFd::new(&self.signals, PollFlags::IN), PollFd::new(&self.listener, PollFlags::IN)];
        fds.extend(self.peers.list.iter().map(|peer| PollFd::new(peer, both(peer.backlog() > 0))));
        let peers = 2..fds.len();
        fds.extend(self.program.side_channel.iter().map(|channel| PollFd::new(channel, PollFlags::IN)));
        let pty = fds.len();
        if !self.program.pty.is_hung_up() {
            fds.push(PollFd::new(&self.program.pty, both(self.program.writer.is_blocked())));
        }

        let sleep = self.alarm.map(|at| at.saturating_sub(self.program.now()).min(LONGEST_SLEEP));
        let _ = rustix::event::poll(&mut fds, sleep.and_then(|sleep| sleep.try_into().ok()).as_ref());
        let is_ready = |fd: &PollFd| !fd.revents().is_empty();
        Ready {
            pty: fds[pty..].iter().any(is_ready),
            signals: is_ready(&fds[0]),
            listener: is_ready(&fds[1]),
            side_channel: fds[peers.end..pty].iter().any(is_ready),
            peers: fds[peers].iter().map(is_ready).collect(),
        }
    }

    fn take_signals(&mut self, buffer: &mut [u8]) {
        if self.signals.take() {
            self.stop();
        }
        loop {
            match self.program.tree.reap() {
                Reaped::Program(exit) => {
                    self.drain_output(buffer);
                    self.program.take_exit(exit, self.stopping_since.is_some(), &mut self.peers);
                }
                Reaped::NoneYet => return,
                Reaped::NoneLeft => return self.look_at = self.look_at.or(Some(Time::ZERO)),
            }
        }
    }

    fn is_round_due(&mut self) -> bool {
        let now = self.program.now();
        self.round_at.as_mut().filter(|at| now >= **at).map(|at| *at = now + SOCKET_ROUNDS).is_some()
    }

    /// Whether no process is left, or those that are cannot be ended.
    fn is_over(&mut self) -> bool {
        let now = self.program.now();
        if self.stopping_since.is_some_and(|since| now > since + 2 * STOP_GRACE) {
            return true;
        }
        let Some(look_at) = self.look_at.as_mut().filter(|at| now >= **at) else { return false };
        *look_at = now + if self.stopping_since.is_some() { ORPHAN_ROUNDS.0 } else { ORPHAN_ROUNDS.1 };
        let tree = &self.program.tree;
        // The host stays for strays too, so that a stop can name them.
        tree.members().is_empty() && (self.stopping_since.is_some() || tree.strays().is_empty())
    }

    /// Reads what the kernel holds. A descendant that goes on printing cannot keep it going.
    fn drain_output(&mut self, buffer: &mut [u8]) {
        let _ = (0..1024).all(|_| self.program.read(buffer, &mut self.peers));
    }

    /// In the order of their connections, which is the order that a client gives its calls.
    fn hear_peers(&mut self, ready: &Ready) {
        while ready.listener
            && let Ok((stream, _)) = self.listener.accept()
        {
            self.peers.add(stream);
        }
        for index in 0..self.peers.list.len() {
            let peer = &mut self.peers.list[index];
            // A peer that has only just connected has usually sent its request too.
            if ready.peers.get(index) == Some(&true) || matches!(peer.role, Role::New) {
                let was_calling = matches!(peer.role, Role::Calling { .. });
                peer.flush();
                let requests = peer.receive();
                if was_calling && !matches!(peer.role, Role::Calling { .. }) {
                    self.program.hang_up(peer.id, &mut self.peers);
                }
                requests.into_iter().for_each(|request| self.dispatch(index, request));
            }
        }
    }

    fn dispatch(&mut self, index: usize, request: Request) {
        let is_passing = matches!(&request, Request::Call(call) if call.is_passing);
        if !is_passing && !matches!(request, Request::Status | Request::Question) {
            self.used_at = self.program.now();
        }
        let peer = &mut self.peers.list[index];
        let is_gone = matches!(peer.role, Role::Gone);
        match request {
            Request::Output { raw: true, .. } if !self.allow_raw => peer.fail(RAW_FORBIDDEN),
            Request::Call(call) if call.raw && !self.allow_raw => peer.fail(RAW_FORBIDDEN),
            Request::Status => peer.answer(Ok(self.program.status())),
            Request::Question => peer.answer(Ok(self.program.question())),
            Request::Environment => peer.answer(Ok(self.program.environment())),
            Request::Output { bytes, raw } => {
                peer.answer(Ok(self.program.outlet.output_end(&self.program.core, bytes, raw)));
            }
            Request::Resize(size) => {
                let resized = self.program.resize(size, &mut self.peers);
                self.peers.list[index].answer(resized);
            }
            Request::Keep => {
                self.orphan_limit = None;
                peer.answer(Ok(()));
            }
            Request::Purge(text) => {
                let now = self.program.now();
                peer.answer(self.program.outlet.purge(&text, now));
            }
            Request::Checked(line) => {
                self.program.note_check(line);
                peer.answer(Ok(()));
            }
            Request::Release => {
                peer.role = Role::Answered;
                let is_claimed = self.peers.list.iter().any(|peer| matches!(peer.role, Role::Claim));
                if self.orphan_limit.is_some() && !is_claimed {
                    self.dispatch(index, Request::Stop);
                }
            }
            Request::Stop => {
                peer.role = if is_gone { Role::Gone } else { Role::Stopping };
                self.stop();
            }
            // A client that has hung up wants no answer, and its input is not sent.
            _ if is_gone => {}
            Request::Call(call) => {
                peer.role = Role::Calling { raw: call.raw };
                self.program.step(Event::Request(peer.id, call), &mut self.peers);
            }
            Request::Hold => {
                peer.role = Role::Calling { raw: false };
                self.program.step(Event::Hold(peer.id), &mut self.peers);
            }
            Request::Claim => peer.role = Role::Claim,
            Request::Mirror { raw } => peer.role = Role::Mirror { raw: raw && self.allow_raw, behind: true },
        }
    }

    fn stop(&mut self) {
        if self.stopping_since.is_none() {
            self.stopping_since = Some(self.program.now());
            self.program.core.note_stop();
            self.program.input_log = None;
            self.look_at = self.look_at.and(self.stopping_since);
            self.program.tree.hang_up();
        }
    }

    /// Does all that is due, and sets the alarm for when there will be more.
    fn advance(&mut self, now: Time) {
        self.advanced = (now, self.program.core.printed().0);
        self.alarm =
            self.program.tick(&mut self.peers).into_iter().chain(self.look_at).chain(self.round_at).min();
        self.update_mirrors();
        self.flush_output(now);
        self.enforce_deadlines(now);
    }

    /// Whether `at` has come. If not, the alarm will ring by then.
    fn passed(&mut self, at: Time, now: Time) -> bool {
        if now < at {
            self.alarm = Some(self.alarm.map_or(at, |earlier| earlier.min(at)));
        }
        now >= at
    }

    fn update_mirrors(&mut self) {
        let Program { core, outlet, .. } = &mut self.program;
        for peer in &mut self.peers.list {
            if let (0, Role::Mirror { raw, behind: behind @ true }) = (peer.backlog(), &mut peer.role) {
                *behind = false;
                let output = outlet.repaint(core, *raw);
                peer.send(&Mirror::Output(output));
            }
            if let (Role::Mirror { .. }, Some(exit)) = (&peer.role, core.exit()) {
                peer.role = Role::Answered;
                peer.send(&Mirror::Exit(exit.clone()));
            }
        }
    }

    fn flush_output(&mut self, now: Time) {
        let (printed, output_at) = self.program.core.printed();
        if self.program.outlet.recorder.is_holding() && self.passed(output_at + PACE, now) {
            self.program.outlet.pause(&self.program.core);
        }
        self.program.outlet.recorder.flush();

        if self.rested != Some(printed) && self.passed(output_at + REST_AFTER, now) {
            self.rested = Some(printed);
            self.program.core.shrink();
            self.program.outlet.recorder.shrink();
            sys::return_free_memory();
        }
    }

    /// Stops a session that nobody has claimed for too long, and kills what a stop has not ended.
    fn enforce_deadlines(&mut self, now: Time) {
        if self.peers.list.iter().any(|peer| !matches!(peer.role, Role::New | Role::Answered)) {
            self.used_at = now;
        }
        self.peers.list.retain(|peer| !peer.is_finished());
        let abandoned_at = self.orphan_limit.and_then(|limit| self.used_at.checked_add(limit));
        if self.peers.list.is_empty() && abandoned_at.is_some_and(|at| self.passed(at, now)) {
            self.stop();
        }

        if self.stopping_since.is_some_and(|since| self.passed(since + STOP_GRACE, now)) {
            // Again and again, since a process may fork between the listing and its signal.
            self.program.tree.kill();
            self.passed(now + 10 * PACE, now);
        }
    }

    /// Completes the files before anyone is told, so that whoever finds the host gone can read them.
    fn leave(&mut self) {
        self.program.tick(&mut self.peers);
        let survivors = if self.stopping_since.is_some() { self.program.tree.members() } else { Vec::new() };
        if !survivors.is_empty() {
            let pids: Vec<String> = survivors.iter().map(ToString::to_string).collect();
            let note = format!("these processes could not be ended: {}", pids.join(", "));
            self.program.log_fault(&note);
            self.program.outlet.note(note);
        }
        let strays = if self.stopping_since.is_some() { self.program.tree.strays() } else { Vec::new() };
        if !strays.is_empty() {
            let names: Vec<String> =
                strays.iter().map(|stray| format!("{} ({})", stray.pid, stray.name)).collect();
            self.program.outlet.note(self.program.outlet.mask(&format!(
                "these detached processes began during the session and may be its own, but were left running: {}",
                names.join(", ")
            )));
        }
        if self.program.core.exit().is_none() {
            self.program.take_exit(Exit::Unknown, true, &mut self.peers);
        }

        let now = self.program.now();
        self.program.side_channel = None;
        self.program.outlet.finish(&self.program.core, now);
        let _ = fs::remove_file(&self.socket);
        self.advance(now);
        for peer in &mut self.peers.list {
            if matches!(peer.role, Role::Stopping) {
                let answer = Answer { reason: Some(Reason::Exited), ..Answer::default() };
                peer.answer(Ok(self.program.outcome(answer, false)));
            }
            peer.drain();
        }
    }
}
