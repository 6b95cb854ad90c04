//! What the system can tell of a terminal and of the programs on it.

use std::rc::Rc;

use crate::recording::Command;
use crate::shell_line::{Call, Line, Role};

/// The core asks the system through this trait, and only when a decision needs the answer.
pub trait System {
    fn discipline(&self) -> Discipline;
    fn processes(&self) -> Processes;
    /// Gives a command's line as its project knows it.
    fn line(&self, command: &Command) -> Rc<Line>;
}

/// How the kernel treats input at the moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Discipline {
    /// Input is edited and delivered by lines.
    pub canonical: bool,
    pub echo: bool,
    pub signals: bool,
    /// The character that delivers a line without ending it.
    pub eof: u8,
    /// Output was waiting to be read just after, so these modes may be newer than the screen.
    pub ahead_of_screen: bool,
}

impl Discipline {
    pub fn hides_input(self) -> bool {
        self.canonical && !self.echo
    }

    /// Every key goes to the program, as when it passes them on to another terminal.
    pub fn is_raw(self) -> bool {
        !self.canonical && !self.signals
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Processes {
    /// Of the busiest in the foreground.
    pub activity: Activity,
    /// The system does not tell what some of them sleep on. Those count as `Polling`.
    pub is_opaque: bool,
    /// One that polls has a child, as a task runner has while it works.
    pub has_task: bool,
    pub foreground: Foreground,
    /// The session has no process but its program.
    pub alone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    /// Waiting for something that is not the terminal: a timer or a child.
    Asleep,
    /// Waiting for several things, of which the terminal may be one.
    Polling,
    /// Blocked in a read of the terminal.
    #[cfg_attr(not(any(test, target_os = "linux")), expect(dead_code))]
    Reading,
    Working,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Foreground {
    /// An interactive shell and nothing else, by its process id.
    Shell(u32),
    /// A program that stands for one elsewhere. It reads the terminal whatever that one is doing.
    Relay,
    Other,
}

impl Foreground {
    /// `job` has the arguments of each process in the foreground, which `leader` leads.
    pub fn of(leader: u32, job: &[Vec<String>]) -> Self {
        match job {
            [only] if Call(only).is_interactive_shell() => Self::Shell(leader),
            _ if job.iter().any(|words| Call(words).has(Role::Relays)) => Self::Relay,
            _ => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn foreground(lines: &[&str]) -> Foreground {
        let job: Vec<_> = lines.iter().map(|line| line.split(' ').map(Into::into).collect()).collect();
        Foreground::of(7, &job)
    }

    #[test]
    fn only_a_shell_with_no_script_takes_commands() {
        for line in ["-bash", "/bin/sh -i", "busybox ash", "bash --norc --rcfile cfg -i", "zsh-5.9 -o vi"] {
            assert_eq!(foreground(&[line]), Foreground::Shell(7), "{line}");
        }
        for line in
            ["bash install.sh", "sh -ec read", "fish --command=read", "python3", "busybox vi", "tclsh"]
        {
            assert_eq!(foreground(&[line]), Foreground::Other, "{line}");
        }
        assert_eq!(foreground(&["bash", "python3"]), Foreground::Other);
        assert_eq!(foreground(&["sh -c x", "/usr/bin/ssh far"]), Foreground::Relay);
    }
}
