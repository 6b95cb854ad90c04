//! All that goes into the core, and all that comes out.

use std::time::Duration;

use super::keyboard::Strokes;
use crate::recording::{Command, Exit, Fresh};
use crate::session::pattern::{Found, Pattern};
use crate::session::protocol::{Call, Reason};
use crate::terminal::Size;

/// From the start of the session.
pub type Time = Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallId(pub u64);

pub enum Event<'a> {
    /// The program has printed this. No call is answered before the next tick.
    Output(&'a [u8]),
    /// Calls go on at the next tick too, in the order in which they came.
    Request(CallId, Box<Call>),
    /// A person takes the keyboard, until they hang up or it is answered.
    Hold(CallId),
    /// The caller has gone.
    Hangup(CallId),
    Resize(Size),
    Tick,
    /// This answers an [`Effect::ScanLog`], and must come before any other event.
    Scanned(CallId, Box<Pattern>, Option<Found>),
    /// How many bytes of a [`Write::Input`] were written, or why it was given up.
    Written(CallId, Result<usize, String>),
    /// The program has ended, and its output has been read.
    Exit(Exit),
}

pub enum Effect {
    Write(Write),
    Record(Record),
    Reply(CallId, Result<Answer, Refusal>),
    /// Search the lines of the log that have left the screen.
    ScanLog(CallId, Box<Pattern>, Fresh),
    /// Send a tick by then. Each tick ends the earlier wishes.
    WakeAt(Time),
}

pub enum Write {
    /// One at a time.
    Input(CallId, Strokes),
    /// A few bytes that belong to no call, such as the answer to a query.
    Aside(Vec<u8>),
    /// Give up the input that is being written, if the program is not taking it.
    MakeWay,
    /// Drop what the program has not read.
    Discard,
    /// Take the terminal out of raw mode.
    RestoreModes,
    /// Let the shell that waits under this number go on.
    GoOn(u64),
}

/// Nothing here is masked yet.
#[expect(clippy::large_enum_variant, reason = "each is handled at once, and none is kept in numbers")]
pub enum Record {
    Output(String),
    /// Whole lines of the log, and the number of the first.
    Lines(u64, String),
    /// Text whose echo is coming. It `continues` what was typed before, or starts anew.
    Typed {
        text: String,
        continues: bool,
    },
    /// No later output can continue a word of the earlier.
    Break,
    /// This command is about to be pasted at the prompt of the shell with marks.
    Entering(String),
    Began(String),
    Finished(Command),
    Resize(Size),
    /// The shell has read its start-up script.
    Started,
}

/// How a call ended. The host adds the screen and the status.
#[derive(Debug, Default)]
pub struct Answer {
    pub reason: Option<Reason>,
    pub matched: Option<Found>,
    pub finished: Option<Command>,
    pub sent: usize,
    pub notes: Vec<String>,
}

/// What a refusal quotes must be masked before it is cut, so the host words it.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    Plain(String),
    WithScreen(&'static str),
    Busy { command: String, remedy: &'static str },
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self::Plain(format!("{error:#}"))
    }
}

impl From<&str> for Refusal {
    fn from(message: &str) -> Self {
        Self::Plain(message.into())
    }
}
