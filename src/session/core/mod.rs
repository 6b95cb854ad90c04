//! What a host knows and decides. It takes events and the time, and returns effects. It touches no
//! descriptor, clock or `/proc`, but asks a [`System`], so a bug in a wait or a prompt is a short list of events.

mod anchor;
mod call;
mod crash;
mod entry_lines;
mod event;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod hold;
mod keyboard;
mod last_input;
mod line_text;
mod mark;
mod nest;
mod output;
mod overdraw;
mod probe;
mod raw_window;
mod redraw;
#[cfg(any(test, fuzzing))]
mod rig;
mod run;
mod secret_line;
mod shell;
#[cfg(test)]
mod tests;
mod turn;
mod wait;
mod want;
mod watcher;

use std::path::Path;
use std::time::Duration;

use call::Calls;
pub use event::{Answer, CallId, Effect, Event, Record, Refusal, Time, Write};
pub use keyboard::Strokes;
use mark::{InnerMark, Mark};
use output::Output;
use overdraw::Overdraw;
pub use probe::{Activity, Discipline, Foreground, Processes, System};
pub use raw_window::RawWindow;
use redraw::Redraw;
pub use secret_line::SecretLine;
pub use shell::Origin;
use shell::{Phase, Shell};
use turn::Turn;

use super::protocol::{Question, Status};
use crate::ansi::{self, Framer, Piece};
use crate::recording::{Exit, Fresh, SYNC_LIMIT_MS, ShellKind};
use crate::terminal::{LastScreen, Terminal};

/// Output waits for the next other event, or until there is this much. The terminal can skip most of a large piece.
const BACKLOG_BYTES: usize = 96 << 10;

pub struct Core {
    nonce: String,
    pid: u32,
    framer: Framer,
    output: Output,
    shell: Shell,
    calls: Calls,
    redraw: Redraw,
    overdraw: Overdraw,
    syncing_since: Option<Time>,
}

impl Core {
    pub fn new(origin: Origin, terminal: Terminal) -> Self {
        Self {
            nonce: origin.script.nonce.clone(),
            pid: origin.pid,
            framer: Framer::default(),
            output: Output::new(terminal),
            shell: Shell::new(origin),
            calls: Calls::default(),
            redraw: Redraw::default(),
            overdraw: Overdraw::default(),
            syncing_since: None,
        }
    }

    pub fn step(&mut self, event: Event, now: Time, system: &dyn System) -> Vec<Effect> {
        let mut turn = Turn::new(now, system);
        self.take_event(event, &mut turn);
        for effect in &mut turn.effects {
            if let Effect::Record(Record::Finished(command)) = effect {
                command.drew_above = std::mem::take(&mut self.overdraw.is_seen);
                self.calls.note_finished(command);
                self.shell.last = Some(command.clone());
            }
        }
        turn.effects
    }

    fn take_event(&mut self, event: Event, turn: &mut Turn) {
        if self.is_behind() && !matches!(event, Event::Output(_)) {
            self.catch_up(turn);
            self.answer_queries(turn);
        }
        match event {
            Event::Output(bytes) => self.take_output(bytes, turn),
            Event::Request(id, call) => self.calls.add(id, *call, turn),
            Event::Hold(id) => {
                self.calls.hold(id, turn);
                // The status that is asked for next must say whether the prompt is for a secret.
                self.advance(turn);
            }
            Event::Hangup(id) => self.calls.remove(id),
            Event::Resize(size) => {
                self.redraw.note_resize(&self.output.terminal);
                self.output.resize(size);
                self.take_final_lines(turn);
                turn.record(Record::Resize(size));
            }
            Event::Exit(exit) => self.take_exit(exit, turn),
            Event::Written(id, written) => {
                self.shell.note_written(turn.now);
                self.calls.note_written(id, written, turn);
                self.advance(turn);
            }
            Event::Scanned(id, pattern, matched) => {
                self.calls.note_scanned(id, pattern, matched);
                self.advance(turn);
            }
            Event::Tick => self.advance(turn),
        }
    }

    /// From now on, what ends has been stopped.
    pub fn note_stop(&mut self) {
        self.shell.note_stop();
        // A full-screen program that is stopped has not crashed.
        self.output.terminal.take_last_screen();
    }

    fn take_output(&mut self, bytes: &[u8], turn: &mut Turn) {
        self.output.note_read(turn.now);
        let mut framer = std::mem::take(&mut self.framer);
        let mut is_padded = false;
        framer.feed(bytes, |piece| match piece {
            // zsh fills a line with spaces after this mark, which would trail any output that is still to come.
            Piece::Text(text) if std::mem::take(&mut is_padded) => {
                let rest = text.trim_start_matches(' ');
                self.take_text(if rest.starts_with('\r') { rest } else { text }, turn);
            }
            Piece::Text(text)
                if self.shell.awaits_start()
                    && let Some(end) = text.find('\n') =>
            {
                self.take_text(&text[..=end], turn);
                self.take_mark(&Mark::Output(""), turn);
                self.take_text(&text[end + 1..], turn);
            }
            Piece::Text(text) if self.shell.kind == Some(ShellKind::Fish) && self.shell.takes_input() => {
                self.take_fish_entry(text, turn);
            }
            Piece::Text(text) => self.take_text(text, turn),
            Piece::PromptMark(payload) => {
                if let Some(mark) = Mark::parse(payload, &self.nonce) {
                    is_padded = self.shell.is_padded_after(&mark);
                    self.take_mark(&mark, turn);
                }
            }
        });
        self.framer = framer;

        if self.output.backlog() >= BACKLOG_BYTES {
            self.catch_up(turn);
        }
        if !self.is_behind() {
            self.answer_queries(turn);
        }
    }

    /// fish goes on from a full row with CR LF. That would cut its command line in two, and hide a secret from the rules
    /// that know it by the words before it.
    fn take_fish_entry(&mut self, text: &str, turn: &mut Turn) {
        for piece in text.split_inclusive("\r\n") {
            let Some(row) = piece.strip_suffix("\r\n") else { return self.take_text(piece, turn) };
            self.take_text(row, turn);
            self.catch_up(turn);
            let end = self.terminal().wrapping_return();
            self.take_text(end.as_deref().unwrap_or("\r\n"), turn);
        }
    }

    fn take_text(&mut self, text: &str, turn: &mut Turn) {
        let visible = self.shell.nest.hide(text);
        let text = visible.as_deref().unwrap_or(text);
        let mut taken = 0;
        if let Some(line) = self.redraw.limit() {
            for (kind, range) in ansi::sequences(text) {
                let Some(rows) = redraw::rows_up(kind) else { continue };
                self.show(&text[std::mem::replace(&mut taken, range.start)..range.start], turn);
                let room = self.terminal().rows_up_to(line);
                if rows > room && !self.terminal().modes().alternate {
                    self.output.take(&redraw::shortened(kind, room), turn);
                    taken = range.end;
                }
            }
        }
        self.output.take(&text[taken..], turn);
    }

    fn answer_queries(&mut self, turn: &mut Turn) {
        let must_listen = self.shell.running().is_some();
        if self.output.answer_queries(must_listen, turn) {
            self.shell.note_replies();
        }
    }

    /// Whether output has been recorded that the terminal does not show yet.
    pub fn is_behind(&self) -> bool {
        self.output.backlog() > 0
    }

    fn catch_up(&mut self, turn: &mut Turn) {
        if self.is_behind() {
            self.output.catch_up();
            self.take_final_lines(turn);
        }
    }

    /// Tells the shell, the waits and the log of the lines that have left the screen.
    fn take_final_lines(&mut self, turn: &mut Turn) {
        self.output.terminal.take_final_lines(|first, lines| {
            self.shell.note_final(first, lines);
            self.overdraw.compare(first, lines.lines());
            self.calls.note_final(first, lines, self.shell.anchor.fresh());
            turn.record(Record::Lines(first, lines.into()));
        });
    }

    fn show(&mut self, text: &str, turn: &mut Turn) {
        self.output.take(text, turn);
        self.catch_up(turn);
    }

    fn take_mark(&mut self, mark: &Mark, turn: &mut Turn) {
        self.catch_up(turn);
        let last_screen = self.output.terminal.take_last_screen();
        if self.shell.is_ended_by(mark) {
            self.overdraw.end(&self.output.terminal);
            self.output.forget_queries();
            for _screen in 0..2 {
                self.show(&self.terminal().tidying(), turn);
            }
            if let Mark::Ended { status, .. } | Mark::Inner(InnerMark::Finished { status, .. }) = *mark
                && let Some(screen) =
                    last_screen.filter(|last| last.is_open || self.has_crashed(last, status))
            {
                self.add_to_output(screen.lines(), turn);
            }
        }
        self.show(&self.shell.lead_in(mark, self.terminal()), turn);

        turn.record(Record::Break);
        if matches!(mark, Mark::Output(_) | Mark::Inner(InnerMark::Started)) {
            self.overdraw.begin(&self.output.terminal);
        }
        self.redraw.note_mark(mark, &self.output.terminal);
        self.shell.take_mark(mark, &self.output.terminal, turn);
    }

    fn has_crashed(&self, screen: &LastScreen, status: i32) -> bool {
        let command = self.shell.running().or(self.shell.program());
        command.is_some_and(|command| crash::has_crashed(screen, &command.text, status))
    }

    /// Prints `lines` on the main screen. If that stays hidden, only the log gets them.
    fn add_to_output(&mut self, lines: Vec<String>, turn: &mut Turn) {
        if self.terminal().modes().alternate {
            self.output.terminal.append_hidden(lines);
        } else if !lines.is_empty() {
            let start = if self.terminal().on_fresh_line() { "" } else { "\r\n" };
            self.show(&format!("{start}{}\r\n", lines.join("\r\n")), turn);
        }
    }

    fn take_exit(&mut self, exit: Exit, turn: &mut Turn) {
        std::mem::take(&mut self.framer).finish(|piece| {
            if let Piece::Text(text) = piece {
                self.take_text(text, turn);
            }
        });
        self.catch_up(turn);
        let (last_screen, status) = (self.output.terminal.take_last_screen(), exit.status().unwrap_or(0));
        let is_kept = |last: &LastScreen| (last.is_open && status != 0) || self.has_crashed(last, status);
        if let Some(screen) = last_screen.filter(is_kept) {
            self.add_to_output(screen.lines(), turn);
        }

        self.output.close();
        let open = self.terminal().open_lines().lines;
        let used = open.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
        let end = self.terminal().first_open_line() + used as u64;
        self.shell.take_exit(exit, end, turn);
    }

    fn advance(&mut self, turn: &mut Turn) {
        let now = turn.now;
        self.syncing_since = self.terminal().synchronizing().then(|| self.syncing_since.unwrap_or(now));
        let limit = Duration::from_millis(SYNC_LIMIT_MS);
        if self.syncing_since.take_if(|since| turn.passed(*since + limit)).is_some() {
            self.output.terminal.end_synchronizing();
        }
        if self.output.answer_listener(turn) {
            self.shell.note_replies();
        }
        if let Some(hidden) = self.shell.nest.give_up_hiding(self.shell.active_at(&self.output), turn) {
            self.output.note_read(now);
            self.show(&hidden, turn);
        }

        self.calls.advance(&mut self.shell, &self.output, turn);
        if self.shell.nest.awaits_answer() {
            turn.wake_at(now + Duration::from_secs(1));
        }
    }

    pub fn terminal(&self) -> &Terminal {
        &self.output.terminal
    }

    pub fn raw(&self) -> &RawWindow {
        &self.output.raw
    }

    pub fn exit(&self) -> Option<&Exit> {
        self.shell.exit()
    }

    /// Bytes of output so far, and when the last came.
    pub fn printed(&self) -> (u64, Time) {
        (self.output.printed, self.output.at)
    }

    /// Where the innermost shell on this machine is.
    pub fn local_cwd(&self) -> &Path {
        self.shell.local_cwd()
    }

    /// Whether the program is a shell that has come to a prompt.
    pub fn has_prompted(&self) -> bool {
        self.shell.kind.is_some() && self.shell.phase() != Phase::Starting
    }

    /// The part of the log that answers the last input, once the lines on screen are final too.
    pub fn fresh(&self) -> Fresh {
        self.shell
            .anchor
            .closed(self.terminal().first_open_line(), &self.terminal().open_lines().lines.join("\n"))
    }

    /// Whether what is typed now may be a secret. Unlike a status, it errs on that side.
    pub fn may_take_secret(&self, discipline: Discipline) -> bool {
        let is_asked = !self.shell.takes_input()
            && (line_text::may_ask_secret(&self.output.line())
                || line_text::is_in_password_box(&self.output.terminal.visible_lines()));
        discipline.hides_input() || (!discipline.echo && is_asked)
    }

    /// Says whether what is typed now is a password, surely enough to mask it wherever it appears.
    pub fn asks_password(&self, discipline: Discipline) -> bool {
        want::asks_password(&self.shell, &self.output, discipline)
    }

    /// What the program is waiting for someone to answer. It is not masked.
    pub fn question(&self, now: Time, system: &dyn System) -> Option<Question> {
        want::question(&self.shell, &self.output, &mut Turn::new(now, system))
            .filter(|_| self.exit().is_none())
    }

    pub fn was_stopped(&self) -> bool {
        self.shell.was_stopped()
    }

    /// Nothing in it is masked.
    pub fn status(&self, discipline: Discipline, now: Time) -> Status {
        let is_alive = self.exit().is_none();
        let is_relayed = discipline.is_raw() && !self.terminal().modes().alternate;
        let hides_input =
            discipline.hides_input() || (is_relayed && line_text::asks_secret(&self.output.line()));

        Status {
            size: self.terminal().size(),
            exit: self.exit().cloned(),
            pid: is_alive.then_some(self.pid),
            cwd: self.shell.cwd().into(),
            running: self.shell.running().cloned(),
            hidden_input: is_alive && hides_input,
            generation: self.output.generation,
            quiet_ms: now.saturating_sub(self.output.at).as_millis() as u64,
            attended: self.calls.has_command(),
            nested: self.shell.nest.current().is_some(),
            host: self.shell.nest.host().map(Into::into),
            title: Some(self.terminal().title().into()),
            at_ms: now.as_millis() as u64,
            is_held: self.calls.is_held(),
            secret: self.calls.secret(),
            wants_mouse: self.terminal().modes().mouse.is_some(),
            was_stopped: self.was_stopped(),
            ..Status::default()
        }
    }

    /// Frees what only a flow of output needs. Nothing else changes.
    pub fn shrink(&mut self) {
        self.output.shrink();
    }
}
