//! Sends a tape's input. Text and the keys after it go as one call, as an agent's do, so that the host knows the echo.

use std::time::Duration;

use anyhow::Result;

use crate::session::{Input, Session, Ticket, Typing, Wait};
use crate::terminal::{Key, Mouse};

/// What follows Escape at once would read as Alt and that key.
const AFTER_ESCAPE: Duration = Duration::from_millis(60);

/// In the order in which one call sends them.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Part {
    Text,
    Paste,
    Keys,
    Mouse,
}

pub struct Typist<'a> {
    session: &'a Session,
    /// What has not been sent yet, and the last part that it has.
    waiting: Option<(Typing, Part)>,
    follows_escape: bool,
    /// The text since the last Enter.
    pub line: String,
    /// The line that the last input submitted.
    pub entered: Option<String>,
}

impl<'a> Typist<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self { session, waiting: None, follows_escape: false, line: String::new(), entered: None }
    }

    fn add(&mut self, part: Part) -> Result<&mut Typing> {
        if self.waiting.as_ref().is_some_and(|(_, last)| *last > part || *last == Part::Mouse) {
            self.flush()?;
        }
        if std::mem::take(&mut self.follows_escape) && self.waiting.is_none() {
            std::thread::sleep(AFTER_ESCAPE);
        }
        self.entered = None;
        let (typing, last) = self.waiting.get_or_insert_with(|| (Typing::default(), part));
        *last = part;
        Ok(typing)
    }

    pub fn text(&mut self, text: &str) -> Result<()> {
        self.add(Part::Text)?.text += text;
        self.line += text;
        Ok(())
    }

    pub fn paste(&mut self, text: &str) -> Result<()> {
        self.add(Part::Paste)?.paste += text;
        self.line += text;
        Ok(())
    }

    pub fn key(&mut self, key: Key) -> Result<()> {
        self.add(Part::Keys)?.keys.push(key.to_string());
        self.follows_escape = key == Key::ESCAPE;
        match key {
            Key::ENTER => self.entered = Some(std::mem::take(&mut self.line)),
            Key::BACKSPACE => drop(self.line.pop()),
            _ => match key.character() {
                Some(c) => self.line.push(c),
                None => self.line.clear(),
            },
        }
        Ok(())
    }

    /// One that aims at a text needs the screen as all earlier input has left it.
    pub fn mouse(&mut self, mouse: &Mouse) -> Result<()> {
        let mut mouse = mouse.clone();
        if mouse.aims_at_text() {
            self.flush()?;
            let wait = Wait { settled: true, timeout_ms: 2000, ..Wait::default() };
            mouse = mouse.placed(&self.session.wait(wait, &Ticket::default())?.screen)?;
        }
        self.add(Part::Mouse)?.mouse = Some(mouse);
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        if let Some((typing, _)) = self.waiting.take() {
            self.session.send(Input::Typed(typing), Wait::default(), &Ticket::default())?;
        }
        Ok(())
    }
}
