//! Names the session that holds a port which a command has failed to take.

use crate::excerpt;
use crate::recording::SessionId;
use crate::session::{Ports, Session};
use crate::shell_line::Line;
use crate::work::Work;

#[rustfmt::skip]
const REFUSALS: [&str; 4] = ["address already in use", "addrinuse", "address in use", "port is already allocated"];
/// These words are a refusal in a line that also speaks of a port.
const TAKEN: [&str; 4] = ["already in use", "is in use", "already running on port", "connection in use"];
/// Django says only "That port is already in use", and takes this one unless it is given another.
const DJANGO_PORT: u16 = 8000;
/// A smaller number after a colon is part of a time.
const LOWEST_PORT: u16 = 80;
/// This much of an output's end is read.
const READ_BYTES: usize = 64 << 10;

pub(super) fn is_refusal(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let has_any = |phrases: &[&str]| phrases.iter().any(|words| line.contains(words));
    has_any(&REFUSALS)
        || (has_any(&TAKEN) && line.split(|c: char| !c.is_alphabetic()).any(|word| word == "port"))
}

/// Lists the numbers in `text` that could be ports, if `is_announced` accepts the text before them.
fn ports_in(text: &str, is_announced: impl Fn(&str) -> bool) -> Vec<u16> {
    let mut ports = Vec::new();
    let mut at = 0;
    for piece in text.split_inclusive(|c: char| !c.is_ascii_digit()) {
        let digits = piece.trim_end_matches(|c: char| !c.is_ascii_digit());
        let rest = &text[at + digits.len()..];
        // A part of an address is followed by a dot and a digit, and a line of source by a colon and a word.
        let goes_on =
            rest.strip_prefix('.').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
                || rest.starts_with(":in ");
        let is_port = |port: &u16| *port >= LOWEST_PORT && !goes_on && is_announced(&text[..at]);
        ports.extend(digits.parse().ok().filter(is_port));
        at += piece.len();
    }
    ports
}

/// Lists what a line starts, without its filters, its redirections and wrappers such as `timeout`.
fn programs(command: &str) -> Vec<String> {
    let line = Line::parse(command);
    line.actions().into_iter().map(|at| line.text_of(at)).collect()
}

/// Lists the ports that a message names, as in `:::3000`, `port 3000` and `('127.0.0.1', 3000)`.
fn named_ports(line: &str) -> Vec<u16> {
    ports_in(&line.to_ascii_lowercase(), |before| {
        [":", "port ", "port: ", "port=", "', "].iter().any(|lead| before.ends_with(lead))
    })
}

impl Work<'_> {
    /// Gives the remark for a command whose `output` says that a port is taken, if a session other than its `own`
    /// listens there.
    pub fn port_holder(&self, command: &str, output: &str, own: Option<&SessionId>) -> Option<String> {
        let output = excerpt::tail(output, READ_BYTES);
        let may_refuse = ["in use", "INUSE", "InUse", "already"].iter().any(|words| output.contains(words));
        let refusals: Vec<&str> =
            may_refuse.then(|| output.lines().filter(|line| is_refusal(line)))?.collect();
        if refusals.is_empty() {
            return None;
        }
        let mut sessions = self.sessions.live();
        sessions.retain(|session| Some(&session.meta().id) != own);
        if sessions.is_empty() || Line::parse(command).only_looks() {
            return None;
        }

        let ports = Ports::now();
        let held = sessions
            .iter()
            .flat_map(|session| ports.of(session).into_iter().map(move |port| (port, session)));
        let held: Vec<(u16, &Session)> = held.collect();
        let holder_of =
            |wanted: &[u16]| wanted.iter().find_map(|port| held.iter().find(|(own, _)| own == port));
        let runs = |session: &Session| {
            let status = session.quick_status().ok()??;
            session.runs(&status).map(|command| session.redact(command))
        };

        let told: Vec<u16> = refusals.iter().flat_map(|line| named_ports(line)).collect();
        let given = ports_in(command, |before| before.ends_with([' ', ':', '=', 'p', '"', '\'']));
        let is_django = command.contains("runserver") && given.is_empty();
        let started = programs(command);
        let starts_same = |own: String| programs(&own).last().is_some_and(|server| started.contains(server));
        let is_same = |(_, session): &&(u16, &Session)| {
            self.sessions.is_ours(session) && runs(session).is_some_and(starts_same)
        };
        let (port, session) = if told.is_empty() {
            let usual = || holder_of(&[DJANGO_PORT]).filter(|_| is_django);
            holder_of(&given).or_else(usual).or_else(|| held.iter().find(is_same))?
        } else {
            holder_of(&told)?
        };

        let doing = runs(session).map(|own| format!(", which runs `{}`", excerpt::line(&own, 80)));
        let whose = (!session.is_here()).then(|| format!("; it was {}", session.origin()));
        let (doing, whose) = (doing.unwrap_or_default(), whose.unwrap_or_default());
        Some(format!("port {port} is held by session {}{doing}{whose}", session.name()))
    }
}
