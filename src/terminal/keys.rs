//! Key names in the spellings of Playwright, tmux and Rekord, and the bytes that a terminal sends for them.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, bail};

use super::Modes;

// The bits of xterm's modifier parameter.
const SHIFT: u8 = 1;
const ALT: u8 = 2;
const CTRL: u8 = 4;
const SUPER: u8 = 8;

const MODIFIERS: &[(&str, u8)] = &[
    ("controlormeta", CTRL),
    ("control", CTRL),
    ("ctrl", CTRL),
    ("c", CTRL),
    ("shift", SHIFT),
    ("s", SHIFT),
    ("alt", ALT),
    ("option", ALT),
    ("a", ALT),
    ("m", ALT),
    ("meta", SUPER),
    ("cmd", SUPER),
    ("super", SUPER),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Code {
    Char(char),
    /// `CSI` or `SS3` and a letter, by the cursor mode.
    Cursor(char),
    /// F1 to F4: `SS3` and a letter.
    Function(char),
    /// `CSI n ~`.
    Tilde(u8),
    /// A modifier pressed alone, which sends nothing.
    Silent,
}

use Code::{Char, Cursor, Function, Silent, Tilde};

/// The first name of each key is the one that errors suggest.
const NAMES: &[(&[&str], Code)] = &[
    (&["Enter", "Return", "CR", "NumpadEnter", "KPEnter"], Char('\r')),
    (&["Tab"], Char('\t')),
    (&["Escape", "Esc"], Char('\x1b')),
    (&["Backspace", "BSpace", "BS"], Char('\x7f')),
    (&["Space"], Char(' ')),
    (&["Up", "ArrowUp"], Cursor('A')),
    (&["Down", "ArrowDown"], Cursor('B')),
    (&["Right", "ArrowRight"], Cursor('C')),
    (&["Left", "ArrowLeft"], Cursor('D')),
    (&["Home"], Cursor('H')),
    (&["End"], Cursor('F')),
    (&["Insert", "Ins", "IC"], Tilde(2)),
    (&["Delete", "Del", "DC"], Tilde(3)),
    (&["PageUp", "PgUp", "PPage"], Tilde(5)),
    (&["PageDown", "PgDn", "PgDown", "NPage"], Tilde(6)),
    (&["F1"], Function('P')),
    (&["F2"], Function('Q')),
    (&["F3"], Function('R')),
    (&["F4"], Function('S')),
    (&["F5"], Tilde(15)),
    (&["F6"], Tilde(17)),
    (&["F7"], Tilde(18)),
    (&["F8"], Tilde(19)),
    (&["F9"], Tilde(20)),
    (&["F10"], Tilde(21)),
    (&["F11"], Tilde(23)),
    (&["F12"], Tilde(24)),
    (&["Plus"], Char('+')),
    (&["Minus"], Char('-')),
    (&["Equal"], Char('=')),
    (&["Comma"], Char(',')),
    (&["Period"], Char('.')),
    (&["Slash"], Char('/')),
    (&["Backslash"], Char('\\')),
    (&["Semicolon"], Char(';')),
    (&["Quote"], Char('\'')),
    (&["Backquote"], Char('`')),
    (&["BracketLeft"], Char('[')),
    (&["BracketRight"], Char(']')),
    (&["Control", "Shift", "Alt", "Meta"], Silent),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key {
    code: Code,
    modifiers: u8,
}

impl FromStr for Key {
    type Err = Error;

    fn from_str(spelling: &str) -> Result<Self> {
        let mut name = if spelling.chars().nth(1).is_some() { spelling.trim() } else { spelling };
        let mut modifiers = 0;
        while let Some((modifier, rest)) = split_modifier(name) {
            modifiers |= modifier;
            name = rest;
        }
        if ["BTab", "BackTab"].iter().any(|known| known.eq_ignore_ascii_case(name)) {
            modifiers |= SHIFT;
            name = "Tab";
        }

        match code(name) {
            // `Control+C` means the letter, not the capital.
            Some(Char(c)) if modifiers & CTRL != 0 => {
                Ok(Self { code: Char(c.to_ascii_lowercase()), modifiers })
            }
            Some(code) => Ok(Self { code, modifiers }),
            None => bail!("unknown key: {spelling:?}. {}", advice(name)),
        }
    }
}

/// As in `Ctrl+C`, which reads back as the same key.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (modifier, name) in [(CTRL, "Ctrl+"), (ALT, "Alt+"), (SHIFT, "Shift+"), (SUPER, "Super+")] {
            f.write_str(if self.modifiers & modifier == 0 { "" } else { name })?;
        }
        match (self.code, NAMES.iter().find(|(_, code)| *code == self.code)) {
            (Char(c), _) if self.modifiers & CTRL != 0 && c.is_ascii_lowercase() => {
                write!(f, "{}", c.to_ascii_uppercase())
            }
            (Char(c), named) if c.is_ascii_graphic() || named.is_none() => write!(f, "{c}"),
            (_, named) => f.write_str(named.map_or("", |(names, _)| names[0])),
        }
    }
}

fn split_modifier(name: &str) -> Option<(u8, &str)> {
    if let Some(rest) = name.strip_prefix('^').filter(|rest| !rest.is_empty()) {
        return Some((CTRL, rest));
    }
    let (word, rest) = name.split_once(['+', '-']).filter(|(_, rest)| !rest.is_empty())?;
    MODIFIERS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(word))
        .map(|(_, modifier)| (*modifier, rest))
}

fn code(name: &str) -> Option<Code> {
    let single = |text: &str| text.parse::<char>().ok();
    let physical = name.strip_prefix("Key").or(name.strip_prefix("Digit")).and_then(single);
    if let Some(c) = single(name).or(physical.map(|c| c.to_ascii_lowercase())) {
        return Some(Char(c));
    }
    let name = Some(name).filter(|name| !name.ends_with(['_', '-']))?.replace(['_', '-'], "");
    NAMES
        .iter()
        .find(|(names, _)| names.iter().any(|known| known.eq_ignore_ascii_case(&name)))
        .map(|(_, code)| *code)
}

fn advice(name: &str) -> String {
    let name = crate::excerpt::head(name, 32).to_lowercase();
    let likeness = |names: &[&str]| {
        names.iter().map(|known| strsim::jaro_winkler(&known.to_lowercase(), &name)).fold(0.0, f64::max)
    };
    let mut near: Vec<(f64, &str)> = NAMES.iter().map(|(names, _)| (likeness(names), names[0])).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let near: Vec<&str> = near.iter().take(3).map(|(_, name)| *name).collect();
    format!(
        "Nearest: {}. A key is one character or a name (Enter, Tab, Escape, Up, PageDown, F1), with modifiers as in \
         ctrl-c, C-c or Control+C; words go in `text`. Nothing was sent",
        near.join(", ")
    )
}

impl Key {
    pub const ENTER: Self = Self { code: Char('\r'), modifiers: 0 };
    pub const UP: Self = Self { code: Cursor('A'), modifiers: 0 };
    pub const DOWN: Self = Self { code: Cursor('B'), modifiers: 0 };

    pub const BACKSPACE: Self = Self { code: Char('\x7f'), modifiers: 0 };
    pub const ESCAPE: Self = Self { code: Char('\x1b'), modifiers: 0 };

    /// The keys that send something other than text. Of two that send the same, the plainer comes first.
    pub(super) fn all_special() -> impl Iterator<Item = Self> {
        let is_text = |code: &Code| matches!(code, Char(c) if !c.is_control()) || *code == Silent;
        let named = move |modifiers| {
            let codes = NAMES.iter().map(|(_, code)| *code).filter(move |code| !is_text(code));
            codes.map(move |code| Self { code, modifiers })
        };
        let chord = |modifiers| move |c| Self { code: Char(c), modifiers };
        named(0)
            .chain(('a'..='z').chain(" \\]^_".chars()).map(chord(CTRL)))
            .chain([SHIFT, ALT, CTRL, CTRL | SHIFT].into_iter().flat_map(named))
            .chain(('!'..='~').filter(|c| !"[]OP".contains(*c)).map(chord(ALT)))
    }

    /// The character that it types, if it is no more than that.
    pub fn character(self) -> Option<char> {
        match self.code {
            Char(c) if self.modifiers == 0 && !c.is_control() => Some(c),
            _ => None,
        }
    }

    pub fn encode(self, modes: &Modes) -> String {
        let parameter = self.modifiers + 1;
        let kitty = modes.kitty_keys & 0b1001 != 0;
        match self.code {
            Silent => String::new(),
            Char(c) => self.encode_char(c, modes),
            // `CSI R` would read as a cursor report.
            Function('R') if kitty => Self { code: Tilde(13), ..self }.encode(modes),
            Cursor(letter) | Function(letter) if self.modifiers != 0 => format!("\x1b[1;{parameter}{letter}"),
            Cursor(letter) if kitty || !modes.application_cursor => format!("\x1b[{letter}"),
            Function(letter) if kitty => format!("\x1b[{letter}"),
            Cursor(letter) | Function(letter) => format!("\x1bO{letter}"),
            Tilde(number) if self.modifiers != 0 => format!("\x1b[{number};{parameter}~"),
            Tilde(number) => format!("\x1b[{number}~"),
        }
    }

    fn encode_char(self, c: char, modes: &Modes) -> String {
        let has = |modifier: u8| self.modifiers & modifier != 0;
        let ambiguous = has(CTRL | ALT | SUPER) || (has(SHIFT) && c.is_control());
        let disambiguate = modes.kitty_keys & 1 != 0;
        let all_keys = modes.kitty_keys & 8 != 0;
        if all_keys || (disambiguate && (ambiguous || c == '\x1b')) {
            let code = u32::from(c.to_ascii_lowercase());
            return match self.modifiers | if c.is_ascii_uppercase() { SHIFT } else { 0 } {
                0 => format!("\x1b[{code}u"),
                modifiers => format!("\x1b[{code};{}u", modifiers + 1),
            };
        }

        let back_tab = c == '\t' && has(SHIFT);
        if modes.modify_other_keys && ambiguous && !back_tab {
            return format!("\x1b[27;{};{}~", self.modifiers + 1, u32::from(c));
        }
        let prefix = if has(ALT | SUPER) { "\x1b" } else { "" };
        match c {
            _ if back_tab => format!("{prefix}\x1b[Z"),
            _ if has(CTRL) => format!("{prefix}{}", control(c)),
            _ if has(SHIFT) => format!("{prefix}{}", shifted(c)),
            _ => format!("{prefix}{c}"),
        }
    }
}

fn control(c: char) -> char {
    match c {
        'a'..='z' | '@' | '['..='_' => char::from(c as u8 & 0x1f),
        ' ' | '2' => '\0',
        '3'..='7' => char::from(c as u8 - b'3' + 0x1b),
        '/' | '-' => '\x1f',
        '?' | '8' => '\x7f',
        '\x7f' => '\x08',
        '\r' => '\n',
        _ => c,
    }
}

/// What Shift makes of a key on a US keyboard.
fn shifted(c: char) -> char {
    let mut pairs = "`1234567890-=[]\\;',./".chars().zip("~!@#$%^&*()_+{}|:\"<>?".chars());
    pairs.find(|(plain, _)| *plain == c).map_or(c.to_ascii_uppercase(), |(_, shifted)| shifted)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(modes: Modes, cases: &[(&str, &str)]) {
        for (name, bytes) in cases {
            assert_eq!(name.parse::<Key>().unwrap().encode(&modes), *bytes, "{name}");
        }
    }

    #[test]
    fn every_spelling_gives_xterms_bytes() {
        check(
            Modes::default(),
            &[
                ("C-c", "\x03"),
                ("ctrl-c", "\x03"),
                ("Control+C", "\x03"),
                ("^C", "\x03"),
                (" ENTER ", "\r"),
                ("+", "+"),
                ("-", "-"),
                ("Alt++", "\x1b+"),
                ("Control+[", "\x1b"),
                ("Control+Space", "\0"),
                ("Alt+Enter", "\x1b\r"),
                ("Control+Alt+a", "\x1b\x01"),
                ("M-x", "\x1bx"),
                ("BTab", "\x1b[Z"),
                ("Shift+KeyA", "A"),
                ("Shift+Digit1", "!"),
                ("page_down", "\x1b[6~"),
                ("Shift+ArrowUp", "\x1b[1;2A"),
                ("F1", "\x1bOP"),
                ("Control+F1", "\x1b[1;5P"),
                ("S-F5", "\x1b[15;2~"),
                ("Shift", ""),
            ],
        );
    }

    #[test]
    fn keys_follow_the_modes() {
        check(
            Modes { application_cursor: true, ..Modes::default() },
            &[("Up", "\x1bOA"), ("C-Up", "\x1b[1;5A")],
        );
        let kitty = [
            ("Escape", "\x1b[27u"),
            ("ctrl-c", "\x1b[99;5u"),
            ("Shift+Enter", "\x1b[13;2u"),
            ("Enter", "\r"),
            ("a", "a"),
        ];
        check(Modes { kitty_keys: 1, ..Modes::default() }, &kitty);
        check(Modes { kitty_keys: 8, ..Modes::default() }, &[("Enter", "\x1b[13u"), ("A", "\x1b[97;2u")]);
        check(Modes { modify_other_keys: true, ..Modes::default() }, &[("C-i", "\x1b[27;5;105~")]);
    }

    #[test]
    fn an_unknown_key_names_near_ones() {
        assert!("Entr".parse::<Key>().unwrap_err().to_string().contains("Nearest: Enter"));
        assert!("hyper-x".parse::<Key>().is_err());
    }
}
