//! Plays a recording on the person's own terminal.

use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::attach::RawMode;
use super::recordings::Tempo;
use crate::ansi;
use crate::recording::Source;
use crate::recording::cast::Data;

pub fn play(source: &Source, tempo: &Tempo) -> Result<ExitCode> {
    // A malformed file is reported before any of it has been drawn.
    source.duration_ms()?;
    let events = source.events(0)?;
    let mut replay = source.replay(&events.header);
    let (sender, keys) = mpsc::channel();
    let interactive = io::stdin().is_terminal() && io::stdout().is_terminal();
    let _raw = interactive.then(RawMode::enter);
    if interactive {
        let sender = sender.clone();
        std::thread::spawn(move || {
            io::stdin().lock().bytes().map_while(Result::ok).try_for_each(|key| sender.send(key))
        });
    }
    let (mut clock, mut last_ms, mut out) =
        (Clock { keys, due: Instant::now(), paused: false }, 0, io::stdout());
    for event in events {
        let event = event?;
        let pause_ms = (event.at_ms - std::mem::replace(&mut last_ms, event.at_ms))
            .min(tempo.idle_limit_ms().unwrap_or(u64::MAX));
        if pause_ms > 0 {
            out.write_all(replay.cover_up().as_bytes()).and_then(|()| out.flush())?;
            if !clock.wait(Duration::from_secs_f64(pause_ms as f64 / 1000.0 / tempo.speed)) {
                break;
            }
        }
        replay.apply(&event.data, |_| {});
        if let Data::Output(text) = &event.data {
            out.write_all(ansi::without_queries(text).as_bytes())?;
        }
    }
    out.write_all(replay.cover_up().as_bytes()).and_then(|()| out.flush())?;
    Ok(ExitCode::SUCCESS)
}

struct Clock {
    keys: Receiver<u8>,
    due: Instant,
    paused: bool,
}

impl Clock {
    /// Lets `time` of playing pass. Returns false if the person quits.
    fn wait(&mut self, time: Duration) -> bool {
        self.due += time;
        loop {
            let left = self.due.saturating_duration_since(Instant::now());
            let key = if self.paused { self.keys.recv().ok() } else { self.keys.recv_timeout(left).ok() };
            if self.paused {
                self.due = Instant::now() + left;
            }
            match key {
                Some(b'q' | 3) => return false,
                Some(b' ') => self.paused = !self.paused,
                Some(b'.') => {
                    self.due = Instant::now();
                    return true;
                }
                Some(_) => {}
                None => return true,
            }
        }
    }
}
