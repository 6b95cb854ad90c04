//! One session, live or finished: its host answers if there is one, and its folder otherwise.

use std::io::{BufRead, BufReader, ErrorKind};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use rustix::process::Pid;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{HOST_COMMAND, Ticket};
use crate::backend::Backends;
use crate::caller::Caller;
use crate::recording::cast::Data;
use crate::recording::{Conclusion, Exit, Log, Meta, Recording, Source, view};
use crate::session::Erasure;
use crate::session::pattern::Pattern;
use crate::session::protocol::{
    Call, Environment, Input, Mirror, OTHER_VERSION, Outcome, RAW_FORBIDDEN, Reason, Reply, Request, Status,
    Wait,
};
use crate::session::sys::socket;
use crate::terminal::Size;
use crate::{clock, excerpt, limits, ps, sandbox};

/// How much longer than its wait a host may take before it counts as stuck.
const HOST_TIMEOUT: Duration = Duration::from_secs(8);
/// The same in a listing, which must not wait long for one of many.
pub(super) const LISTING_TIMEOUT: Duration = Duration::from_millis(700);

#[derive(Clone)]
pub struct Session {
    pub recording: Recording,
    pub(super) caller: Arc<Caller>,
    pub(super) backends: Arc<Backends>,
}

pub(super) fn socket_path(caller: &Caller, meta: &Meta) -> PathBuf {
    caller.home.run().join(format!("{}.sock", meta.id))
}

impl Session {
    pub fn meta(&self) -> &Meta {
        &self.recording.meta
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub fn name(&self) -> &str {
        &self.meta().name
    }

    /// What it is running by that `status`: a command, or its own program. A shell at its prompt runs nothing.
    pub fn runs<'a>(&'a self, status: &'a Status) -> Option<&'a str> {
        let own = (self.meta().shell.is_none() && !status.nested).then_some(&self.meta().command);
        status.running.as_ref().map(|command| &command.text).or(own).map(String::as_str)
    }

    /// Text of this session as the caller may see it.
    pub fn redact(&self, text: &str) -> String {
        self.caller.redactor.text(text).into()
    }

    pub(super) fn connect(&self) -> Option<UnixStream> {
        if self.meta().end.is_some() {
            return None;
        }
        let (path, began) = (socket_path(&self.caller, self.meta()), Instant::now());
        loop {
            match socket::connect(&path) {
                // macOS refuses a connection when 128 are waiting, where Linux lets it wait too.
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                    if began.elapsed() > LISTING_TIMEOUT || !self.has_host_process() {
                        return None;
                    }
                    std::thread::sleep(Duration::from_millis(5));
                }
                connected => return connected.ok(),
            }
        }
    }

    /// Whether its host's process is there, even if that takes no connection.
    pub(super) fn has_host_process(&self) -> bool {
        let host = self.meta().host.filter(|_| self.meta().end.is_none());
        let host = host.and_then(|pid| Pid::from_raw(pid.try_into().ok()?));
        host.is_some_and(|pid| ps::arguments(pid) == ["termkeep", HOST_COMMAND])
    }

    /// Whether its host lives, but has more connections waiting than the system queues.
    fn is_swamped(&self) -> bool {
        let connected = || socket::connect(&socket_path(&self.caller, self.meta()));
        self.has_host_process()
            && connected().is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
    }

    fn silence(&self) -> anyhow::Error {
        let process = self.meta().host.map(|pid| format!(" (process {pid})")).unwrap_or_default();
        anyhow!("the host of session {:?}{process} does not answer; it may be suspended", self.name())
    }

    /// Whether it has a host. Its program may have exited and left others running.
    pub fn is_live(&self) -> bool {
        self.connect().is_some() || self.is_barred() || self.is_swamped()
    }

    /// Whether it has a socket that this process may not use, as in a sandbox. Its recording can still be read.
    fn is_barred(&self) -> bool {
        let path = socket_path(&self.caller, self.meta());
        let is_refused =
            || socket::connect(&path).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
        self.meta().end.is_none() && path.exists() && is_refused()
    }

    /// Asks whether the host belongs to another version of termkeep, which refuses everything but a stop.
    fn is_other_version(&self) -> bool {
        let reply = || {
            let stream = self.connect()?;
            socket::set_timeouts(&stream, LISTING_TIMEOUT, LISTING_TIMEOUT);
            Request::Status.send(&stream).ok()?;
            BufReader::new(stream).lines().next()?.ok()
        };
        reply().is_some_and(|line| refuses_version(&line))
    }

    /// Fails, with the remedy, if the session is live and this process cannot drive it.
    pub(super) fn check_reach(&self) -> Result<()> {
        let name = self.name();
        let advice = sandbox::advice().unwrap_or("This process may not connect to its socket");
        ensure!(!self.is_barred(), "session {name:?} is live, but cannot be driven from here. {advice}");
        ensure!(
            !self.is_other_version(),
            "session {name:?} was started by another version of termkeep, so it can only be read and stopped. \
             Stop it and start it again. If this client has been running since before an upgrade, restart it first"
        );
        Ok(())
    }

    /// Gives the status of a session whose host has not answered.
    fn stored_status(&self, recording: &Recording) -> Status {
        let status = final_status(recording);
        let note = if self.is_barred() {
            "its host cannot be asked from inside this sandbox, so this is from its recording"
        } else if self.is_other_version() {
            "another version of termkeep started it, so it can only be read from its recording, and stopped"
        } else {
            return status;
        };
        Status { exit: None, is_out_of_reach: true, notes: vec![note.into()], ..status }
    }

    /// Gives `None` if the host is gone, goes before it answers, or belongs to another version.
    fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<Option<T>> {
        self.ask_within(request, HOST_TIMEOUT, &Ticket::default())
    }

    pub(super) fn ask_within<T: DeserializeOwned>(
        &self,
        request: Request,
        time: Duration,
        ticket: &Ticket,
    ) -> Result<Option<T>> {
        ticket.aim(&self.meta().id);
        let Some(stream) = self.connect().map(Arc::new) else {
            return if self.is_swamped() { Err(self.silence()) } else { Ok(None) };
        };
        ticket.guard(Some(stream.clone()))?;
        socket::set_timeouts(&stream, time, HOST_TIMEOUT);

        let mut line = String::new();
        let exchange = request
            .send(&stream)
            .inspect(|()| ticket.delivered())
            .and_then(|()| BufReader::new(&*stream).read_line(&mut line));
        ticket.guard(None)?;
        if exchange.is_err_and(|error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)) {
            return Err(self.silence());
        }
        if !line.ends_with('\n') || refuses_version(&line) {
            return Ok(None);
        }
        serde_json::from_str::<Reply<T>>(&line)?.map(Some).map_err(|message| anyhow!(message))
    }

    /// The folder as it is now that the host has left.
    fn stored(&self) -> Result<Recording> {
        ensure!(self.recording.dir.exists(), "session {:?} is gone: its folder was deleted", self.name());
        Recording::open(&self.recording.dir)
    }

    pub fn status(&self) -> Result<Status> {
        match self.ask(Request::Status)? {
            Some(status) => Ok(status),
            None => Ok(self.stored_status(&self.stored()?)),
        }
    }

    /// `None` if its host is gone, and an error if that does not answer at once.
    pub fn quick_status(&self) -> Result<Option<Status>> {
        self.ask_within(Request::Status, LISTING_TIMEOUT, &Ticket::default())
    }

    /// For a listing. A host that does not answer at once counts as running, with a note.
    pub fn status_for_listing(&self) -> Result<Status> {
        match self.quick_status() {
            Ok(Some(status)) => Ok(status),
            Ok(None) => Ok(self.stored_status(&self.stored()?)),
            Err(error) => {
                Ok(Status { exit: None, notes: vec![error.to_string()], ..final_status(&self.recording) })
            }
        }
    }

    /// Has the host mask what is purged from now on, and says whether it does or has gone.
    pub fn purge(&self, erasure: Erasure) -> bool {
        let answer = self.ask::<IgnoredAny>(Request::Purge(erasure));
        answer.is_ok_and(|answer| answer.is_some() || !self.is_live())
    }

    /// Adds an assertion that has held to its script, if it keeps one.
    pub fn note_check(&self, line: String) -> Result<()> {
        let request = Request::Checked(line.clone());
        if self.recording.has_script() && self.ask::<()>(request)?.is_none() {
            self.check_reach()?;
            self.recording.append_check(self.redact(&line))?;
        }
        Ok(())
    }

    pub fn wait(&self, wait: Wait, ticket: &Ticket) -> Result<Outcome> {
        self.call(Call { wait, ..Call::default() }, ticket)
    }

    pub fn send(&self, input: Input, wait: Wait, ticket: &Ticket) -> Result<Outcome> {
        self.call(Call { input: Some(input), wait, ..Call::default() }, ticket)
    }

    /// Sends the input and waits. The screen is that of the session's backend, unless it is raw.
    pub fn call(&self, call: Call, ticket: &Ticket) -> Result<Outcome> {
        let raw = call.raw;
        let Meta { id, backend, .. } = self.meta();
        let searches_log = call.input.is_none() && (call.wait.text.is_some() || call.wait.regex.is_some());
        let mut outcome = self.ask_host(call, ticket)?;
        if searches_log && outcome.matched.is_none() {
            outcome.status.notes.extend(self.unsearched(&outcome));
        }
        if backend.runs_in_node() && !raw {
            match self.backends.latest(id, *backend, &self.source_with(&outcome)) {
                Ok(screen) => outcome.screen = screen,
                Err(error) => outcome.status.notes.push(format!(
                    "{error:#}; the session goes on, and this screen is the built-in engine's"
                )),
            }
        }

        // Whoever started it may have had other patterns, or no redaction at all.
        if !raw {
            outcome.screen =
                view::masked_after("", outcome.screen, &self.caller.redactor, Default::default());
            outcome.matched = outcome.matched.map(|line| self.redact(&line));
        }
        Ok(outcome)
    }

    /// Names the lines of the latest command that a wait could not look back at.
    fn unsearched(&self, outcome: &Outcome) -> Option<String> {
        let latest = outcome.status.running.clone().or_else(|| self.recording.commands().pop());
        let gone = self.log(outcome).gone(latest.map_or(1, |command| command.lines.start)..u64::MAX)?;
        Some(format!("a match may have been missed, since {gone}"))
    }

    /// The recording as it stands.
    pub fn source(&self) -> Result<Source> {
        let outcome = self.ask_host(Call::default(), &Ticket::default())?;
        Ok(Self { recording: self.stored()?, ..self.clone() }.source_with(&outcome))
    }

    fn source_with(&self, outcome: &Outcome) -> Source {
        let conclusion = self.conclusion(&outcome.status);
        Source::session(
            self.recording.clone(),
            outcome.tail.clone(),
            conclusion,
            self.caller.redactor.clone(),
        )
    }

    /// Says how the session has ended by its exit alone, if `status` says that it has.
    pub fn conclusion(&self, status: &Status) -> Option<Conclusion> {
        status.exit.as_ref().map(|exit| self.recording.conclusion(exit, status.was_stopped))
    }

    fn ask_host(&self, call: Call, ticket: &Ticket) -> Result<Outcome> {
        self.check_raw(call.raw)?;
        let len = call.input.as_ref().map_or(0, Input::len);
        ensure!(
            len <= limits::INPUT_BYTES,
            "{len} bytes is over the limit of 4 MiB for one input; send it in parts, or write a file"
        );

        // Writing has its own deadline, which moves for as long as the program reads.
        let time = Duration::from_millis(call.wait.timeout_ms.min(u32::MAX.into()) + len as u64 / 8);
        let wait = call.wait.clone();
        let had_input = call.input.is_some();
        let raw = call.raw;
        if let Some(outcome) = self.ask_within(Request::Call(call.into()), time + HOST_TIMEOUT, ticket)? {
            return Ok(outcome);
        }
        if had_input || !wait.is_empty() {
            self.check_reach()?;
        }

        let recording = self.stored()?;
        ensure!(!had_input, death(&recording).unwrap_or("session has exited".into()));
        let mut outcome = self.stored_outcome(&recording)?;
        let fresh = recording.meta.end.as_ref().map(|end| end.fresh.clone()).unwrap_or_default();
        if let Some(mut pattern) = Pattern::of(&wait)? {
            let on_screen = || {
                pattern
                    .find(0, &outcome.screen.text(), &[])
                    .filter(|_| wait.lenient || outcome.screen.alternate)
            };
            let found = on_screen().or_else(|| pattern.scan_log(&self.log(&outcome), &fresh));
            (outcome.matched_at, outcome.matched) = found.map(|found| (found.spot(), found.text)).unzip();
        }

        outcome.reason = (!wait.is_empty()).then_some(if outcome.matched.is_some() {
            Reason::Matched
        } else {
            Reason::Exited
        });
        if raw && self.caller.config.redact.enabled {
            outcome
                .status
                .notes
                .push("unmasked output is never stored, so a finished session shows the masked text".into());
        }
        Ok(outcome)
    }

    /// The screen and the end of the log, now.
    pub fn view(&self, raw: bool) -> Result<Outcome> {
        self.call(Call { raw, ..Call::default() }, &Ticket::default())
    }

    fn check_raw(&self, raw: bool) -> Result<()> {
        ensure!(!raw || self.caller.config.redact.allow_raw, RAW_FORBIDDEN);
        Ok(())
    }

    fn stored_outcome(&self, recording: &Recording) -> Result<Outcome> {
        let (screen, tail) = recording.last_view(&self.caller.redactor)?;
        let finished = recording.meta.shell.is_none().then(|| recording.commands().pop()).flatten();
        let status = Status { size: screen.size, ..self.stored_status(recording) };
        let top_line = recording.meta.end.as_ref().map_or(tail.first, |end| end.top_line);
        Ok(Outcome {
            status,
            reason: Some(Reason::Exited),
            matched: None,
            matched_at: None,
            finished,
            sent: 0,
            screen,
            top_line,
            tail,
        })
    }

    pub fn log(&self, outcome: &Outcome) -> Log {
        Log::new(&self.recording.dir, outcome.tail.clone())
    }

    pub fn resize(&self, size: Size) -> Result<Outcome> {
        match self.ask(Request::Resize(size))? {
            Some(outcome) => Ok(outcome),
            None => self.check_reach().and(Err(anyhow!("session has exited"))),
        }
    }

    /// The last `bytes` of output with its escapes.
    pub fn output(&self, bytes: usize, raw: bool) -> Result<String> {
        self.check_raw(raw)?;
        let bytes = bytes.min(limits::RAW_WINDOW);
        if let Some(text) = self.ask(Request::Output { bytes, raw })? {
            return Ok(text);
        }
        let mut text = String::new();
        for event in self.recording.recent_events()? {
            if let Data::Output(output) = event?.data {
                text += &output;
            }
        }
        Ok(excerpt::tail(&text, bytes).into())
    }

    /// Where its shell stood at the last prompt, if the host is there and can tell.
    pub fn environment(&self) -> Option<Environment> {
        self.ask(Request::Environment).ok()?
    }

    /// Lets it outlive its clients. Says whether its host could do that.
    pub fn keep(&self) -> bool {
        self.ask::<()>(Request::Keep).is_ok_and(|answer| answer.is_some())
    }

    /// Ends every process of the session. A finished session is left as it is.
    pub fn stop(&self) -> Result<Outcome> {
        let answer = self.ask(Request::Stop)?;
        // Another version may answer in another form, but every host completes its recording first.
        match answer.and_then(|answer| serde_json::from_value(answer).ok()) {
            Some(outcome) => Ok(outcome),
            None => self.check_reach().and_then(|()| self.stored_outcome(&self.stored()?)),
        }
    }

    /// Output for a person's own terminal, starting with the screen as it stands.
    pub fn mirror(&self, raw: bool) -> Result<impl Iterator<Item = Mirror> + Send + use<>> {
        self.check_reach()?;
        let Some(stream) = self.connect() else {
            bail!("session {:?} has exited; `termkeep read` and `termkeep replay` show it", self.name());
        };
        Request::Mirror { raw }.send(&stream)?;
        Ok(BufReader::new(stream).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()))
    }

    /// Calls `step` whenever the recording has grown, until the program ends or `step` gives `None`.
    /// It returns the milliseconds after which it wants another call anyway.
    pub fn follow(&self, ticket: &Ticket, mut step: impl FnMut() -> Result<Option<u64>>) -> Result<()> {
        let mut status = self.ask_host(Call::default(), ticket)?.status;
        while let Some(timeout_ms) = step()?.filter(|_| status.exit.is_none()) {
            let wait = Wait { changed_after: Some(status.generation), timeout_ms, ..Wait::default() };
            status = self.ask_host(Call { wait, ..Call::default() }, ticket)?.status;
        }
        Ok(())
    }
}

fn refuses_version(reply: &str) -> bool {
    reply.strip_prefix(r#"{"Err":""#).is_some_and(|message| message.starts_with(OTHER_VERSION))
}

/// What to say of a session with no host, if that never finished it.
fn death(recording: &Recording) -> Option<String> {
    const DIED: &str =
        "the session's host died; the recording ends there, and how the program ended is unknown";
    recording.meta.end.is_none().then(|| match recording.fault_log() {
        Some(log) => format!("{DIED}. {} says why", log.display()),
        None => DIED.into(),
    })
}

fn final_status(recording: &Recording) -> Status {
    let meta = &recording.meta;
    let end = meta.end.as_ref();
    let cut_short = end
        .filter(|end| end.is_cut_short)
        .map(|_| "recording stopped before the end, since the last output could not be written");
    Status {
        size: end.map_or(meta.size, |end| end.size),
        exit: Some(end.map_or(Exit::Unknown, |end| end.exit.clone())),
        cwd: meta.cwd.clone(),
        generation: u64::MAX,
        quiet_ms: end.map_or(0, |end| (clock::now_ms() - end.at).max(0).cast_unsigned()),
        notes: death(recording).into_iter().chain(cut_short.map(Into::into)).collect(),
        has_masked: end.filter(|end| !end.masked.is_empty()).map(|_| true),
        title: end.and_then(|end| end.title.clone()),
        at_ms: end.map_or(0, |end| (end.at - meta.started_at).max(0).cast_unsigned()),
        was_stopped: end.is_some_and(|end| end.stopped),
        ..Status::default()
    }
}
