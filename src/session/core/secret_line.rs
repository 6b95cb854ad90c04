//! Follows what is typed at a password prompt, so that the password can be masked if the program prints it later.

use super::keyboard::{CTRL_C, is_enter};
use crate::ansi;

/// A terminal takes no longer line.
const MAX_BYTES: usize = 4096;
const BACKSPACE: u8 = 8;
const CTRL_U: u8 = 0x15;
const DELETE: u8 = 0x7f;

/// The line holds the keys since the prompt appeared, in memory alone.
#[derive(Default)]
pub struct SecretLine(Vec<u8>);

impl SecretLine {
    /// Takes the next keys, and gives the line if they end it. Whatever follows its end is for the next prompt.
    pub fn take(&mut self, keys: impl Iterator<Item = u8>) -> Option<String> {
        for key in keys {
            match key {
                _ if is_enter(key) => {
                    return Some(ansi::strip(&String::from_utf8_lossy(&std::mem::take(&mut self.0))));
                }
                CTRL_C | CTRL_U => self.clear(),
                BACKSPACE | DELETE => self.erase_character(),
                _ if self.0.len() < MAX_BYTES => self.0.push(key),
                _ => {}
            }
        }
        None
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    fn erase_character(&mut self) {
        let starts_character = |byte: &u8| !(0x80..0xc0).contains(byte);
        self.0.truncate(self.0.iter().rposition(starts_character).unwrap_or(0));
    }
}
