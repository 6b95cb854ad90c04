//! Ends a check that was given as a command and has gone into watch mode, once its first run is over.

use std::time::Duration;

use super::event::{Time, Write};
use super::keyboard::CTRL_C;
use super::output::Output;
use super::probe::Activity;
use super::shell::Shell;
use super::turn::Turn;
use super::want::{LONG_QUIET, QUIET};
use crate::recording::Command;
use crate::verdict::{self, Sample};

/// A watcher that outlives its interrupt for this long is left to whoever waits for it.
const PATIENCE: Duration = Duration::from_secs(3);

/// A watcher follows the latest command, which may turn out to be one.
#[derive(Default)]
pub struct Watcher {
    number: Option<u32>,
    is_check: bool,
    asks_to_watch: bool,
    /// The generation of the screen that was last read, and whether a run was over on it.
    seen: Option<(u64, bool)>,
    /// The line before which the run ended, and the time of the interrupt.
    interrupted: Option<(u64, Time)>,
}

impl Watcher {
    pub fn follow(&mut self, command: &Command, turn: &Turn) {
        if self.number != Some(command.number) {
            let line = turn.line(command);
            // A task of which nothing is known may be a server that compiles as it goes.
            let (is_check, asks_to_watch) =
                (line.checks().any(|(_, check)| !check.is_guess), line.asks_to_watch());
            *self = Self { number: Some(command.number), is_check, asks_to_watch, ..Self::default() };
        }
    }

    /// Says whether the command is about to end, so that it is asking nothing.
    pub fn advance(&mut self, shell: &Shell, output: &Output, turn: &mut Turn) -> bool {
        let is_followed = |command: &&Command| self.is_check && Some(command.number) == self.number;
        let Some(command) = shell.running().filter(is_followed) else { return false };
        let is_ending = self.interrupted.is_some_and(|(_, at)| !turn.passed(at + PATIENCE));
        let active_at = shell.active_at(output);
        if !turn.passed(active_at + QUIET) || !self.is_run_over(command, output) {
            return is_ending;
        }
        if !turn.passed(active_at + LONG_QUIET) {
            return true;
        }
        if turn.processes().activity == Activity::Working {
            turn.wake_at(turn.now + LONG_QUIET);
            return true;
        }

        // jest takes Ctrl-C as a key and exits with 0, after which `&&` would go on. So it gets the signal, unless
        // that would end the program that passes keys on to an inner shell.
        if shell.nest.current().is_none() {
            turn.write(Write::RestoreModes);
        }
        turn.write(Write::Aside(vec![CTRL_C]));
        let end = output.terminal.cursor_line() + u64::from(!output.terminal.on_fresh_line());
        (self.interrupted, self.seen) = (Some((end, turn.now)), None);
        turn.wake_at(turn.now + PATIENCE);
        true
    }

    fn is_run_over(&mut self, command: &Command, output: &Output) -> bool {
        let terminal = &output.terminal;
        if self.seen.is_none_or(|(generation, _)| generation != output.generation) {
            let first = self.interrupted.map_or(command.lines.start, |(end, _)| end);
            let lines = terminal.open_lines().lines;
            let own =
                lines.get(first.saturating_sub(terminal.first_open_line()) as usize..).unwrap_or_default();
            let sample = Sample::of_text(&own.join("\n"));
            let is_over = verdict::Output::read(&sample).ends_watched_run(self.asks_to_watch);
            self.seen = Some((output.generation, is_over && !terminal.modes().alternate));
        }
        self.seen.is_some_and(|(_, is_over)| is_over)
    }

    /// Notes on a finished command where its first run ended, if it was interrupted there.
    pub fn mark(&self, command: &mut Command) {
        if Some(command.number) == self.number {
            command.first_run_end = self.interrupted.map(|(end, _)| end.min(command.lines.end));
        }
    }
}
