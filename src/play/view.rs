//! A screen as text that assertions search, and as text that a failure shows.

use crate::tape::Needle;
use crate::terminal::Screen;

/// The screen's lines with wrapped rows joined. Each is `padded` with the blanks that fill its last row, or has none.
fn lines(screen: &Screen, padded: bool) -> String {
    let mut text = String::new();
    for row in &screen.rows {
        text += &if padded || row.wrapped { row.padded_text() } else { row.text() };
        if !row.wrapped {
            let used = row.cells().last().map_or(0, |cell| cell.col + u16::from(cell.width));
            text.extend((used..screen.size.cols).filter(|_| padded).map(|_| ' '));
            text.push('\n');
        }
    }
    text
}

/// Lines that were entered, and so stand on the screen without being the program's words.
#[derive(Default)]
pub struct Echoes<'a> {
    pub last: Option<&'a str>,
    /// A match that is the whole of one of these counts, since a program may well repeat an answer.
    pub earlier: Vec<&'a str>,
}

impl Echoes<'_> {
    /// Whether `text` has a match that is not within one of them.
    pub fn leave(&self, text: &str, needle: &Needle) -> bool {
        fn typed(entered: &str) -> impl Iterator<Item = &str> {
            entered.lines().map(str::trim).filter(|line| !line.is_empty()).take(100)
        }
        needle.regex.find_iter(text).any(|found| {
            let rest = text[found.start()..].split('\n').next().unwrap_or_default().trim_end();
            let line = &text[..found.start() + rest.len()];
            let earlier =
                self.earlier.iter().copied().flat_map(typed).filter(|line| line.len() > found.len());
            let mut echoes = self.last.into_iter().flat_map(typed).chain(earlier);
            found.as_str().contains('\n')
                || !echoes.any(|echo| rest.len() <= echo.len() && line.ends_with(echo))
        })
    }
}

/// Whether the screen shows it, other than within an echo.
pub fn shows(screen: &Screen, needle: &Needle, echoes: &Echoes) -> bool {
    let ends_in_blank = needle.text.as_ref().is_some_and(|text| text.ends_with(' '));
    let text = lines(screen, ends_in_blank);
    if screen.alternate { needle.regex.is_match(&text) } else { echoes.leave(&text, needle) }
}

/// The line that the cursor is on.
pub fn cursor_line(screen: &Screen) -> String {
    let row = usize::from(screen.cursor.row).min(screen.rows.len().saturating_sub(1));
    let first = (0..row).rfind(|above| !screen.rows[*above].wrapped).map_or(0, |above| above + 1);
    let line: String = screen.rows.iter().take(row + 1).skip(first).map(|row| row.padded_text()).collect();
    line.trim_end().into()
}

/// The stretch of the screen that is most like a text, if any is like it, with the rest of its line.
pub fn nearest(screen: &Screen, text: &str) -> Option<String> {
    let wanted: Vec<char> = text.chars().take(80).collect();
    let likeness = |line: &String| {
        let chars: Vec<char> = line.chars().take(300).collect();
        let stretches = chars.windows(wanted.len().min(chars.len()).max(1));
        stretches
            .map(|stretch| {
                wanted.len().saturating_sub(strsim::generic_levenshtein(&stretch.to_vec(), &wanted))
            })
            .max()
    };

    let best = screen
        .lines()
        .into_iter()
        .filter_map(|line| Some((likeness(&line)?, line)))
        .max_by_key(|(same, _)| *same)?;
    (best.0 * 2 >= wanted.len() && best.0 < wanted.len()).then_some(best.1)
}

/// With the number of each row.
pub fn numbered(screen: &Screen) -> String {
    let text = screen.text();
    let rows = (1..).zip(text.lines()).map(|(number, line)| format!("\n{number:3}|{line}"));
    if text.is_empty() {
        "the screen is empty".into()
    } else {
        rows.fold("the screen:".to_owned(), |text, row| text + &row)
    }
}
