//! Reads the bytes of a person's terminal back into text and keys.

use super::{Key, Modes};
use crate::ansi;

const PASTE: (&str, &str) = ("\x1b[200~", "\x1b[201~");

#[derive(Debug, PartialEq)]
pub enum Pressed {
    /// With any escape sequence that is no key, such as a report of the mouse.
    Text(String),
    Paste(String),
    Key(Key),
}

impl Pressed {
    /// `modes` are those that the program has asked for.
    pub fn all_in(mut input: &str, modes: &Modes) -> Vec<Self> {
        let keys: Vec<(String, Key)> = Key::all_special().map(|key| (key.encode(modes), key)).collect();
        let mut pressed = Vec::new();
        while !input.is_empty() {
            let (next, len) = Self::first_in(input, &keys);
            pressed.push(next);
            input = &input[len..];
        }
        pressed
    }

    fn first_in(input: &str, keys: &[(String, Key)]) -> (Self, usize) {
        if let Some(rest) = input.strip_prefix(PASTE.0) {
            let (text, after) = rest.split_once(PASTE.1).unwrap_or((rest, ""));
            return (Self::Paste(text.into()), input.len() - after.len());
        }
        let text = |len: usize| (Self::Text(input[..len].into()), len);
        match input.find(char::is_control) {
            Some(0) => {}
            control => return text(control.unwrap_or(input.len())),
        }

        let sent = keys.iter().filter(|(bytes, _)| input.starts_with(bytes));
        let key = sent.min_by_key(|(bytes, _)| std::cmp::Reverse(bytes.len()));
        let sequence = input.starts_with("\x1b[").then(|| ansi::sequences(input).next()).flatten();
        // A lone ESC is the Escape key only if it starts no sequence.
        match (key.filter(|(bytes, _)| bytes.len() > 1 || sequence.is_none()), sequence) {
            (None, Some((_, range))) => text(range.end),
            (Some((bytes, key)), _) => (Self::Key(*key), bytes.len()),
            (None, None) => text(input.ceil_char_boundary(1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_special_key_is_read_back_as_one_that_sends_the_same() {
        let application = Modes { application_cursor: true, ..Modes::default() };
        for modes in [Modes::default(), application, Modes { kitty_keys: 1, ..Modes::default() }] {
            for key in Key::all_special() {
                let bytes = key.encode(&modes);
                let [Pressed::Key(read)] = Pressed::all_in(&bytes, &modes)[..] else { panic!("{key}") };
                assert_eq!(read.to_string().parse::<Key>().unwrap().encode(&modes), bytes, "{key}");
            }
        }
    }

    #[test]
    fn text_pastes_and_reports_stay_as_they_came() {
        let pressed = Pressed::all_in("né\x1b[200~a\rb\x1b[201~\x1b[<0;3;4M\r", &Modes::default());
        let expected = [
            Pressed::Text("né".into()),
            Pressed::Paste("a\rb".into()),
            Pressed::Text("\x1b[<0;3;4M".into()),
            Pressed::Key(Key::ENTER),
        ];
        assert_eq!(pressed, expected);
    }
}
