//! What a tape can expect of a terminal.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use regex::{Regex, RegexBuilder};

use super::scanner::{Scanner, quoted, slashed};
use crate::limits;
use crate::terminal::{Attrs, Color, Palette, Style};

pub struct Assertion {
    pub claim: Claim,
    pub is_negated: bool,
}

/// As a line of a tape.
impl fmt::Display for Assertion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Expect{}", if self.is_negated { "+Not" } else { "" })?;
        let fact = match &self.claim {
            Claim::Exit(code) => return write!(f, " Exit {code}"),
            Claim::Fact(fact) => fact,
        };
        match fact {
            Fact::Text { needle, is_new } => write!(f, "{} {needle}", if *is_new { "+New" } else { "" }),
            Fact::Style(Target::Cell { row, col }, styling) => write!(f, " Cell {row} {col} {styling}"),
            Fact::Style(Target::Text(text), styling) => write!(f, " Style {} {styling}", quoted(text)),
            Fact::Cursor(Caret::At { row, col }) => write!(f, " Cursor {row} {col}"),
            Fact::Cursor(caret) => write!(f, " Cursor {caret}"),
            Fact::Title(needle) => write!(f, " Title {needle}"),
        }
    }
}

pub enum Claim {
    Fact(Fact),
    /// The last command, or the program, ends with this code.
    Exit(i32),
}

/// Of the terminal at one moment. Rows and columns count from 1.
pub enum Fact {
    /// If it `is_new`, only what was printed since the last input counts.
    Text {
        needle: Needle,
        is_new: bool,
    },
    Style(Target, Styling),
    Cursor(Caret),
    Title(Needle),
}

pub enum Target {
    Cell { row: u16, col: u16 },
    Text(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Caret {
    At { row: u16, col: u16 },
    Visible(bool),
}

/// A text or a regex to look for.
#[derive(Clone)]
pub struct Needle {
    pub text: Option<String>,
    pub regex: Regex,
}

impl Needle {
    pub fn text(text: &str) -> Result<Self> {
        ensure!(!text.is_empty(), "the text is empty, and so would be found anywhere");
        Ok(Self { text: Some(text.into()), ..Self::regex(&regex::escape(text))? })
    }

    /// `^` and `$` match at every line.
    pub fn regex(source: &str) -> Result<Self> {
        let regex = RegexBuilder::new(source).multi_line(true).build().map_err(|error| {
            anyhow!(
                "bad regex: {}",
                error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ")
            )
        })?;
        Ok(Self { text: None, regex })
    }

    pub(super) fn read(scanner: &mut Scanner) -> Result<Option<Self>> {
        match scanner.peek() {
            Some('/') => scanner.regex()?.map(Self::regex).transpose(),
            _ => scanner.string()?.as_deref().map(Self::text).transpose(),
        }
    }
}

impl fmt::Display for Needle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text.as_deref().map_or_else(|| slashed(self.regex.as_str()), quoted))
    }
}

impl Claim {
    pub(super) fn read(scanner: &mut Scanner, is_new: bool) -> Result<Self> {
        const KINDS: &str = "Expect takes \"text\", /regex/, Cell, Style, Cursor, Title or Exit";
        if let Some(needle) = Needle::read(scanner)? {
            return Ok(Self::Fact(Fact::Text { needle, is_new }));
        }

        let kind = scanner.word().context(KINDS)?.to_lowercase();
        ensure!(!is_new, "Expect+New takes \"text\" or /regex/");
        let cell = |scanner: &mut Scanner| {
            let row = scanner.whole("the row", 1..=limits::ROWS.into())?;
            anyhow::Ok((row as u16, scanner.whole("the column", 1..=limits::COLS.into())? as u16))
        };

        Ok(Self::Fact(match kind.as_str() {
            "cell" => {
                let (row, col) = cell(scanner)?;
                Fact::Style(Target::Cell { row, col }, Styling::read(scanner)?)
            }
            "style" => {
                let text = scanner.string()?.filter(|text| !text.is_empty());
                Fact::Style(
                    Target::Text(text.context("Expect Style takes a text in quotes, then its style")?),
                    Styling::read(scanner)?,
                )
            }
            "cursor" if scanner.is_at_number() => {
                cell(scanner).map(|(row, col)| Fact::Cursor(Caret::At { row, col }))?
            }
            "cursor" => Fact::Cursor(scanner.value("the cursor's place")?.parse()?),
            "title" => Fact::Title(Needle::read(scanner)?.context("Expect Title takes \"text\" or /regex/")?),
            "exit" => return Ok(Self::Exit(scanner.whole("the exit code", 0..=255)? as i32)),
            "not" | "new" => bail!("write Expect+Not or Expect+New, with no space"),
            _ => bail!(KINDS),
        }))
    }
}

/// `ROW,COL`, `visible` or `hidden`.
impl FromStr for Caret {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let cell =
            text.split_once(',').and_then(|(row, col)| row.trim().parse().ok().zip(col.trim().parse().ok()));
        match (text.to_lowercase().as_str(), cell) {
            ("visible", _) => Ok(Self::Visible(true)),
            ("hidden", _) => Ok(Self::Visible(false)),
            (_, Some((row @ 1.., col @ 1..))) => Ok(Self::At { row, col }),
            _ => bail!("a cursor is visible, hidden, or at a row and a column that count from 1"),
        }
    }
}

impl fmt::Display for Caret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::At { row, col } => write!(f, "row {row} col {col}"),
            Self::Visible(is_visible) => f.write_str(if *is_visible { "visible" } else { "hidden" }),
        }
    }
}

/// Words that must all be true of a style, as [`describe`] writes them.
#[derive(Clone)]
pub struct Styling(Vec<String>);

impl Styling {
    fn read(scanner: &mut Scanner) -> Result<Self> {
        let mut words = Vec::new();
        while !scanner.is_at_number()
            && let Some(word) = scanner.word()
        {
            words.push(style_word(word)?);
        }
        ensure!(!words.is_empty(), "the style is missing; write words such as bold or fg=red");
        Ok(Self(words))
    }

    pub fn holds(&self, style: &Style) -> bool {
        let mut facts = words(style);
        facts.extend(facts.is_empty().then(|| "plain".into()));
        facts.extend(style.fg.is_none().then(|| "fg=default".into()));
        facts.extend(style.bg.is_none().then(|| "bg=default".into()));
        facts.extend(style.underline.map(|_| "underline".into()));
        self.0.iter().all(|word| facts.contains(word))
    }
}

impl FromStr for Styling {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::read(&mut Scanner::new("".as_ref(), &text.replace(',', " ")))
    }
}

impl fmt::Display for Styling {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}

/// A word of a style, in the spelling that [`words`] has for it.
fn style_word(word: &str) -> Result<String> {
    const UNDERLINES: [&str; 4] = ["double", "curly", "dotted", "dashed"];
    let word = word.to_lowercase();
    match word.split_once('=') {
        None if word == "plain"
            || word == "underline"
            || Attrs::from_name(&word.to_uppercase()).is_some() =>
        {
            Ok(word)
        }
        Some(("fg" | "bg", "default")) => Ok(word),
        Some(("underline", kind)) if UNDERLINES.contains(&kind) => Ok(word),
        Some((side @ ("fg" | "bg"), name)) => {
            let letters = |name: &str| name.replace(['-', '_'], "");
            let named = (0..16).find(|index| letters(&color_name(Color::Indexed(*index))) == letters(name));
            let color = match named.or(name.parse().ok()) {
                Some(index) => Color::Indexed(index),
                None if name.starts_with('#') => Color::Rgb(name.parse()?),
                None => bail!(
                    "{name:?} is no colour of a terminal; write red, bright-red, 0 to 255, #rrggbb or default"
                ),
            };
            Ok(format!("{side}={}", color_name(color)))
        }
        _ => bail!(
            "{word:?} is no style; those are plain, bold, dim, italic, inverse, hidden, strike, underline, fg=COLOUR and bg=COLOUR"
        ),
    }
}

fn color_name(color: Color) -> String {
    match color {
        Color::Indexed(index @ ..8) => Palette::NAMES[usize::from(index)].into(),
        Color::Indexed(index @ ..16) => format!("bright-{}", Palette::NAMES[usize::from(index - 8)]),
        Color::Indexed(index) => index.to_string(),
        Color::Rgb(rgb) => rgb.to_string(),
    }
}

fn words(style: &Style) -> Vec<String> {
    let attrs = style.attrs.iter_names().map(|(name, _)| name.to_lowercase());
    let underline = style.underline.map(|kind| format!("underline={kind}").replace("=single", ""));
    let colors = [("fg", style.fg), ("bg", style.bg)];
    let colors =
        colors.into_iter().filter_map(|(side, color)| Some(format!("{side}={}", color_name(color?))));
    attrs.chain(underline).chain(colors).collect()
}

/// As in `bold fg=red`.
pub fn describe(style: &Style) -> String {
    Some(words(style).join(" ")).filter(|words| !words.is_empty()).unwrap_or("plain".into())
}
