//! A person at a session: what it asks of them, and their hold on its keyboard.

use std::io::{BufRead, BufReader};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, ensure};

use super::handle::LISTING_TIMEOUT;
use super::{Session, Ticket};
use crate::session::protocol::{Input, Question, Reply, Request, SecretEntry, Typing, Wait};

/// While it is held, agents' input is refused.
pub struct Keyboard {
    session: Session,
    connection: UnixStream,
    /// The program was asking for a secret when the keyboard was taken.
    pub secret: Option<SecretEntry>,
}

impl Session {
    /// Gives the question that the program is waiting for someone to answer.
    pub fn question(&self) -> Option<Question> {
        let asked = self
            .ask_within::<Option<Question>>(Request::Question, LISTING_TIMEOUT, &Ticket::default())
            .ok()???;
        Some(Question { text: self.redact(&asked.text), ..asked })
    }

    /// Takes it from whoever has it.
    pub fn take_keyboard(&self) -> Result<Keyboard> {
        self.check_reach()?;
        ensure!(self.status()?.exit.is_none(), "The session has ended.");

        let connection = self.connect().context("The session has ended.")?;
        Request::Hold.send(&connection)?;
        // A host hears its connections in order, so this is answered after the hold has begun.
        let status = self.status()?;
        ensure!(status.is_held, "The session has ended.");
        Ok(Keyboard { session: self.clone(), connection, secret: status.secret })
    }
}

impl Keyboard {
    /// Sends the keys, and says how far they have brought a secret.
    pub fn press(&self, typing: Typing) -> Result<Option<SecretEntry>> {
        Ok(self.session.send(Input::Held(typing), Wait::default(), &Ticket::default())?.status.secret)
    }

    pub fn release(&self) {
        let _ = self.connection.shutdown(Shutdown::Both);
    }

    /// Waits until the hold is over. Gives the reason, if the host has ended it.
    pub fn await_end(&self) -> Option<String> {
        let line = BufReader::new(&self.connection).lines().next()?.ok()?;
        serde_json::from_str::<Reply<()>>(&line).ok()?.err()
    }
}
