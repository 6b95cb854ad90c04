//! What a quiet program is waiting for, as far as can be told.

use std::time::Duration;

use super::line_text;
use super::output::Output;
use super::probe::{Activity, Discipline, Foreground};
use super::shell::{Phase, Shell};
use super::turn::Turn;
use crate::recording::Command;
use crate::session::protocol::Question;

/// How long a program must be quiet to count as settled, or before it is asked what it waits for.
pub const QUIET: Duration = Duration::from_millis(80);
/// How long a program that may be waiting for anything must be quiet to count as asking.
pub const LONG_QUIET: Duration = Duration::from_millis(500);

/// A question that has stood for this long is one that no agent is answering.
const UNANSWERED: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Want {
    Busy,
    Nothing,
    /// It will count as wanting keys if it stays quiet.
    Undecided,
    /// It reads the terminal, as an editor or a REPL does all day.
    Keys,
    /// It has asked something and reads a line.
    Answer,
    Secret,
}

pub fn want(shell: &Shell, output: &Output, turn: &mut Turn) -> Want {
    if shell.is_at_prompt() {
        return Want::Keys;
    }
    if shell.takes_input() && !shell.input.entering {
        return Want::Answer;
    }
    if shell.nest.awaits_answer() {
        return Want::Busy;
    }

    let (discipline, processes) = (turn.discipline(), turn.processes());
    let is_long_quiet = turn.now >= shell.active_at(output) + LONG_QUIET;
    let line = output.line();
    let full_screen = output.terminal.modes().alternate;
    let hides_cursor = !output.terminal.cursor().visible;
    let asked = line_text::is_question(&line);
    let is_far = processes.foreground == Foreground::Relay || shell.nest.host().is_some();

    match processes.activity {
        // A program whose output has not been read yet only seems quiet.
        _ if discipline.ahead_of_screen => Want::Busy,
        Activity::Working => Want::Busy,
        Activity::Asleep => Want::Nothing,
        Activity::Reading if discipline.hides_input() => Want::Secret,
        Activity::Polling if discipline.hides_input() && asked => Want::Secret,
        Activity::Reading if discipline.canonical && !line.trim().is_empty() => Want::Answer,
        _ if is_far && line_text::asks_secret(&line) => Want::Secret,
        _ if is_far && (full_screen || line_text::surely_asks(&line)) => Want::Keys,
        _ if is_far => Want::Nothing,
        Activity::Reading => Want::Keys,
        Activity::Polling if discipline.canonical && line_text::is_shell_prompt(&line) => Want::Keys,
        Activity::Polling if discipline.canonical => {
            let asks = if processes.is_opaque {
                line_text::surely_asks(&line)
            } else {
                asked || line_text::asks_for_key(&line)
            };
            match (asks, is_long_quiet) {
                (true, true) => Want::Answer,
                (true, false) => Want::Undecided,
                (false, _) => Want::Nothing,
            }
        }
        Activity::Polling if !full_screen && !asked && runs_check(shell, turn) && !calls_for_keys(output) => {
            Want::Nothing
        }
        // A task runner reads keys while its tasks run. An editor with a helper of its own shows its cursor.
        Activity::Polling
            if full_screen && processes.has_task && (hides_cursor || runs_check(shell, turn)) =>
        {
            Want::Nothing
        }
        Activity::Polling if full_screen && !is_long_quiet && runs_check(shell, turn) => Want::Undecided,
        Activity::Polling if full_screen || asked || line_text::is_prompt(&line) => Want::Keys,
        Activity::Polling if shell.takes_input() || !line.trim().is_empty() || hides_cursor => {
            if is_long_quiet {
                Want::Keys
            } else {
                Want::Undecided
            }
        }
        Activity::Polling => Want::Nothing,
    }
}

/// Says whether the running command is a test, build or lint. Many of those read keys while they work.
fn runs_check(shell: &Shell, turn: &Turn) -> bool {
    shell.running().or(shell.program()).is_some_and(|command| turn.line(command).has_check())
}

/// Says whether the last lines are a prompt or a menu, or name a key to press.
fn calls_for_keys(output: &Output) -> bool {
    let open = output.terminal.visible_lines();
    let calls =
        |line: &String| line.contains("? ") || line.to_lowercase().split(' ').any(|word| word == "press");
    line_text::is_repl(&open.before_cursor)
        || line_text::drawn_question(&open).is_some()
        || open.lines.iter().rev().filter(|line| !line.is_empty()).take(2).any(calls)
}

/// Whether what is typed now is a secret: the terminal hides it, or the program asks for one and draws stars or nothing.
pub fn takes_secret(shell: &Shell, output: &Output, discipline: Discipline) -> bool {
    discipline.hides_input() || (draws_input(shell, output, discipline) && secret_label(output).is_some())
}

/// Says whether the terminal hides a program's input, or a program that draws its own input names a password.
/// Such a program may well show the answer to a vaguer label, such as `Token name:`.
pub fn asks_password(shell: &Shell, output: &Output, discipline: Discipline) -> bool {
    (discipline.hides_input() && !shell.takes_input())
        || (draws_input(shell, output, discipline)
            && secret_label(output).is_some_and(|label| line_text::asks_secret(&label)))
}

/// Whether a program other than a shell or an editor decides how keys are shown.
pub fn draws_input(shell: &Shell, output: &Output, discipline: Discipline) -> bool {
    !discipline.echo && !shell.takes_input() && !output.terminal.modes().alternate
}

fn secret_label(output: &Output) -> Option<String> {
    line_text::secret_label(&output.terminal.visible_lines())
}

/// Gives the question that waits for a person.
pub fn question(shell: &Shell, output: &Output, turn: &mut Turn) -> Option<Question> {
    let (want, discipline) = (want(shell, output, turn), turn.discipline());
    let line = output.line();
    let reads = matches!(want, Want::Keys | Want::Answer | Want::Undecided);
    if want == Want::Secret || (reads && takes_secret(shell, output, discipline)) {
        return Some(Question { text: secret_label(output).unwrap_or(line), is_secret: true });
    }

    let is_command = !shell.takes_input() && !output.terminal.modes().alternate;
    let has_waited = turn.now >= shell.active_at(output) + UNANSWERED;
    if !(reads && is_command && has_waited) || line_text::is_repl(&line) {
        return None;
    }

    let open = output.terminal.visible_lines();
    let drawn = line_text::drawn_question(&open).filter(|_| !discipline.canonical).map(String::from);
    let plain = (want == Want::Answer || line_text::surely_asks(&line)).then_some(line);
    Some(Question { text: plain.or(drawn)?, is_secret: line_text::shows_stars(&open) })
}

/// Whether a shell that owes a prompt is waiting for keys instead.
pub fn awaits_keys(shell: &Shell, output: &Output, turn: &mut Turn) -> bool {
    if !turn.passed(shell.active_at(output) + LONG_QUIET) {
        return false;
    }
    turn.wake_at(turn.now + LONG_QUIET);
    matches!(want(shell, output, turn), Want::Keys | Want::Answer | Want::Secret)
}

/// A prompt of a shell that sends no marks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InnerPrompt {
    /// The system says that a shell is reading.
    Seen,
    /// The text looks like one, and this program passes keys on.
    Behind(Foreground),
}

impl InnerPrompt {
    pub fn far(self) -> Option<Foreground> {
        match self {
            Self::Seen => None,
            Self::Behind(program) => Some(program),
        }
    }
}

/// Gives the prompt that a shell without marks is at.
pub fn inner_prompt(shell: &Shell, output: &Output, turn: &mut Turn) -> Option<InnerPrompt> {
    if shell.takes_input() || shell.nest.awaits_answer() || output.terminal.modes().alternate {
        return None;
    }
    let line = output.line();
    let is_known = shell.nest.knows_prompt(&line);
    // Once keys have been typed, that may be a shell asking for the rest of a command.
    let is_bare = line == "> " && !shell.was_typed_to();
    if !is_known && !is_bare && !line_text::may_be_shell_prompt(&line) && !shell.nest.is_ready() {
        return None;
    }

    let (discipline, processes) = (turn.discipline(), turn.processes());
    let reads =
        matches!(processes.activity, Activity::Reading | Activity::Polling) && !discipline.hides_input();
    let looks_right = is_known || line_text::is_shell_prompt(&line) || shell.nest.is_ready();
    match processes.foreground {
        _ if !reads => None,
        Foreground::Shell(pid) => {
            // A shell in the middle of a command is at a `read`, unless it has dropped the command or been replaced.
            let is_over =
                |command: &Command| turn.line(command).may_exec() || has_dropped_command(shell, output);
            let is_busy =
                shell.is_busy_as(pid) || shell.nest.command_of(pid).is_some_and(|command| !is_over(command));
            // Marks may still come, after a prompt that is drawn ahead of time.
            let is_early =
                shell.phase() == Phase::Starting && !turn.passed(shell.active_at(output) + LONG_QUIET);
            (!is_busy && !is_early).then_some(InnerPrompt::Seen)
        }
        other => (discipline.is_raw() && looks_right).then_some(InnerPrompt::Behind(other)),
    }
}

/// Whether a shell without marks shows its prompt again, with no word of how its command ended.
pub fn has_dropped_command(shell: &Shell, output: &Output) -> bool {
    shell.nest.is_owed() && {
        let line = output.line();
        shell.nest.knows_prompt(&line) || (shell.input.interrupted && line_text::is_shell_prompt(&line))
    }
}
