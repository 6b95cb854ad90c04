//! What a host knows of its session, and the path that output takes: frame, emulate, mask, record.

use std::time::Instant;

use anyhow::Result;

use super::anchor::Anchor;
use super::last_input::LastInput;
use super::peer::{Peer, Role};
use super::prompt::{Mark, Phase, Prompt, Reporter};
use super::pty::Pty;
use super::raw_window::RawWindow;
use crate::ansi::{self, Framer, Piece};
use crate::excerpt;
use crate::recording::cast::Data;
use crate::recording::{Command, Exit, Log, Meta, Recorder, Tail, view};
use crate::redact::Redactor;
use crate::session::protocol::{Launch, Mirror, Outcome, Reason, Status};
use crate::session::shell;
use crate::terminal::{Screen, Size, Terminal};

/// A mirror that is further behind skips output, and is then repainted.
const MIRROR_BACKLOG: usize = 1 << 20;

pub struct State {
    pub pty: Pty,
    pub pid: u32,
    pub terminal: Terminal,
    pub recorder: Recorder,
    pub prompt: Prompt,
    pub anchor: Anchor,
    pub exit: Option<Exit>,
    pub allow_raw: bool,
    pub notes: Vec<String>,
    pub generation: u64,
    pub output_at: Instant,
    /// Bytes of output so far.
    pub printed: u64,
    pub input: LastInput,
    /// The `generation` at which a question last ended a wait.
    pub asked: Option<u64>,
    /// Keys, or answers to queries, may have been left on the shell's line since the last command.
    pub line_is_dirty: bool,
    /// It has its first size, and no mirror has been shown anything.
    replayable: bool,
    framer: Framer,
    nonce: String,
    started: Instant,
    raw: RawWindow,
}

impl State {
    pub fn new(launch: &Launch, pty: Pty, terminal: Terminal, pid: u32, started: Instant) -> Result<Self> {
        let patterns =
            launch.patterns.iter().map(|pattern| regex::Regex::new(pattern)).collect::<Result<_, _>>()?;
        let mut redactor = Redactor::new(launch.redact, patterns);

        let inherited = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let env = inherited.chain(launch.env.clone()).map(|(name, value)| format!("{name}={value}"));
        redactor.learn(&env.chain([launch.argv.join(" ")]).collect::<Vec<_>>().join("\n"));
        let mut prompt = Prompt::new(launch.meta.cwd.clone());
        if launch.meta.shell.is_none() {
            prompt.begin(&launch.meta.command, 1, 0);
        }
        Ok(Self {
            pty,
            pid,
            terminal,
            recorder: Recorder::create(
                &launch.dir,
                Meta { host: Some(std::process::id()), ..launch.meta.clone() },
                redactor,
                launch.cap_bytes,
            )?,
            prompt,
            anchor: Anchor::default(),
            exit: None,
            allow_raw: launch.allow_raw,
            notes: Vec::new(),
            generation: 0,
            output_at: started,
            printed: 0,
            input: LastInput::none(started),
            asked: None,
            line_is_dirty: false,
            replayable: true,
            framer: Framer::default(),
            nonce: launch.nonce.clone(),
            started,
            raw: RawWindow::default(),
        })
    }

    pub fn has_marks(&self) -> bool {
        self.recorder.recording().meta.shell.is_some()
    }

    fn elapsed_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    pub fn record_pause(&mut self) {
        self.recorder.pause((self.output_at - self.started).as_millis() as u64);
    }

    pub fn take_output(&mut self, bytes: &[u8], peers: &mut [Peer]) {
        self.output_at = Instant::now();
        self.generation += 1;
        let mut framer = std::mem::take(&mut self.framer);
        framer.feed(bytes, |piece| match piece {
            Piece::Text(text) => self.show(text, peers),
            Piece::PromptMark(payload) => {
                if let Some(mark) = Mark::parse(payload, &self.nonce) {
                    self.take_mark(&mark, peers);
                }
            }
        });
        self.framer = framer;
    }

    fn show(&mut self, text: &str, peers: &mut [Peer]) {
        if text.is_empty() {
            return;
        }
        self.printed += text.len() as u64;
        self.raw.push(text);
        self.terminal.write(text);
        self.take_lines(peers);
        self.recorder.output(self.elapsed_ms(), text, &self.terminal);
        for peer in peers {
            let backlog = peer.backlog();
            if let Role::Mirror { raw, behind } = &mut peer.role {
                // A masked mirror is repainted: only whole screens pass both layers of redaction.
                *behind |= !*raw || backlog > MIRROR_BACKLOG;
                if !*behind {
                    peer.send(&Mirror::Output(ansi::without_queries(text)));
                }
            }
        }
    }

    fn take_lines(&mut self, peers: &mut [Peer]) {
        self.terminal.take_final_lines(|first, lines| {
            self.anchor.note_final(first, lines);
            self.prompt.note_final(first, lines);
            self.recorder.lines(first, lines);
            for peer in peers {
                if let Role::Calling(call) = &mut peer.role {
                    call.scan(first, lines, self.anchor.fresh());
                }
            }
        });
    }

    fn take_mark(&mut self, mark: &Mark, peers: &mut [Peer]) {
        match (mark, self.prompt.phase) {
            (Mark::Ended { .. }, Phase::Running) => {
                for _screen in 0..2 {
                    self.show(&self.terminal.tidying(), peers);
                }
            }
            (Mark::Ended { reporter: Reporter::Prompt, .. }, _) => return,
            _ => {}
        }
        // Output starts and ends on a line of its own, as OSC 133 has it.
        let bounds_output = match mark {
            Mark::Output(_) => true,
            Mark::Ended { .. } => self.prompt.phase != Phase::Between,
            Mark::Input | Mark::More => false,
        };
        if bounds_output && !self.terminal.modes().alternate && !self.terminal.on_fresh_line() {
            self.show("\r\n", peers);
        }
        let at_ms = self.elapsed_ms();
        let line = self.terminal.cursor_line();
        let before = self.prompt.phase;
        let entry = self.prompt.entry_line();
        let was_running = self.prompt.running.is_some();
        let prompts = self.prompt.count;
        self.recorder.end_word(at_ms);
        let finished = self.prompt.apply(mark, &self.terminal, at_ms);
        if let Some(command) = self.prompt.running.as_mut().filter(|_| !was_running) {
            self.recorder.expect_echo(None);
            self.recorder.redactor.learn(&command.text);
            command.text = self.recorder.redactor.text(&command.text).into();
            self.recorder.event(at_ms, &Data::Marker(excerpt::line(&command.text, 200)));
            self.anchor.entered(entry.unwrap_or(line)..command.lines.start);
        } else if matches!(mark, Mark::Ended { .. } | Mark::More) {
            self.anchor.prompted(line);
        }
        if self.prompt.count > prompts || *mark == Mark::More {
            self.input.note_prompt(before);
        }
        self.input.note_mark(mark, before);
        if let Some(command) = finished {
            self.record_command(command, peers);
        }
        if prompts == 0 && self.prompt.count == 1 {
            let _ = std::fs::remove_dir_all(self.recorder.recording().dir.join(shell::SCRIPT_DIR));
        }
    }

    fn record_command(&mut self, command: Command, peers: &mut [Peer]) {
        self.recorder.command(&command);
        for peer in peers {
            if let Role::Calling(call) = &mut peer.role {
                call.note_finished(&command);
            }
        }
    }

    pub fn resize(&mut self, size: Size, peers: &mut [Peer]) -> std::io::Result<()> {
        if size == self.terminal.size() {
            return Ok(());
        }
        self.pty.resize(size)?;
        self.replayable = false;
        self.terminal.resize(size);
        self.take_lines(peers);
        self.recorder.event(self.elapsed_ms(), &Data::Resize(size));
        self.generation += 1;
        for peer in peers {
            if let Role::Mirror { behind, .. } = &mut peer.role {
                *behind = true;
            }
        }
        Ok(())
    }

    /// The program has ended, and its output has been read.
    pub fn take_exit(&mut self, exit: Exit, peers: &mut [Peer]) {
        self.terminal.end_synchronizing();
        let end = self.tail();
        if let Some(command) =
            self.prompt.finish(Some(exit.clone()), end.first + end.lines.len() as u64, self.elapsed_ms())
        {
            self.record_command(command, peers);
        }
        self.exit = Some(exit);
        self.generation += 1;
    }

    pub fn finish(&mut self) {
        let open = self.terminal.open_lines().lines.join("\n");
        let fresh = self.anchor.closed(self.terminal.first_open_line(), &open);
        self.recorder.finish(
            self.elapsed_ms(),
            &self.terminal,
            self.exit.clone().unwrap_or(Exit::Unknown),
            fresh,
        );
    }

    /// Frees what only a flow of output needs.
    pub fn shrink(&mut self) {
        self.recorder.shrink();
        self.terminal.shrink();
    }

    pub fn screen(&self, raw: bool) -> Screen {
        self.masked(self.terminal.screen(), raw)
    }

    fn masked(&self, screen: Screen, raw: bool) -> Screen {
        if raw {
            screen
        } else {
            view::masked(screen, &self.terminal, &self.recorder.redactor, self.recorder.context())
        }
    }

    /// Output that brings a mirror up to date. The first gets all there has been, if it can, so
    /// that `record` shows what was printed before it could look.
    pub fn repaint(&mut self, raw: bool) -> String {
        if std::mem::take(&mut self.replayable)
            && raw
            && let Some(output) = self.raw.whole()
        {
            return ansi::without_queries(&output);
        }
        format!(
            "\x1b[?2026h\x1b[?1049l\x1b[r{}\x1b[?2026l",
            self.terminal.keyframe(|screen| self.masked(screen, raw))
        )
    }

    fn tail(&self) -> Tail {
        view::tail(&self.terminal, &self.recorder.redactor, self.recorder.context())
    }

    /// The final lines, which are on disk.
    pub fn stored_log(&mut self) -> Log {
        self.recorder.flush();
        Log::new(
            &self.recorder.recording().dir,
            Tail { first: self.terminal.first_open_line(), lines: Vec::new() },
        )
    }

    pub fn output_end(&self, bytes: usize, raw: bool) -> String {
        if raw { self.raw.end(bytes) } else { self.raw.masked_end(bytes, &self.recorder.redactor) }
    }

    /// The output since the last input as plain text, if there is little of it.
    pub fn printed_since_input(&self) -> Option<String> {
        let bytes = (self.printed - self.input.printed) as usize;
        (bytes <= 64 << 10).then(|| ansi::strip(&self.raw.end(bytes)))
    }

    pub fn status(&self) -> Status {
        let running = self.exit.is_none();
        Status {
            size: self.terminal.size(),
            exit: self.exit.clone(),
            pid: running.then_some(self.pid),
            cwd: self.prompt.cwd.clone(),
            running: self.prompt.running.clone().filter(|_| self.has_marks()),
            hidden_input: running && self.pty.discipline().hides_input(),
            generation: self.generation,
            quiet_ms: self.output_at.elapsed().as_millis() as u64,
            notes: self.notes.iter().cloned().chain(self.recorder.failure().map(Into::into)).collect(),
        }
    }

    /// The caller may go on to read the files, so they are brought up to date.
    pub fn outcome(&mut self, reason: Option<Reason>, raw: bool) -> Outcome {
        self.record_pause();
        self.recorder.flush();
        Outcome {
            status: self.status(),
            reason,
            matched: None,
            finished: None,
            sent: 0,
            screen: self.screen(raw),
            top_line: self.terminal.first_open_line(),
            tail: self.tail(),
        }
    }
}
