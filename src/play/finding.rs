//! Whether a fact holds on one screen, and what stands in its place if not.

use super::view::{self, Echoes};
use crate::session::Outcome;
use crate::tape::{Caret, Fact, Styling, Target, describe};
use crate::terminal::{Screen, Style};

/// A fact beside what the terminal has in its place.
pub struct Finding {
    /// `None` if its subject is not there, so that it is neither true nor false.
    pub holds: Option<bool>,
    subject: String,
    expected: String,
    actual: Option<String>,
}

impl Finding {
    /// A match that the host has found `must_show`: it counts only if it is on this screen, or has scrolled off it.
    pub fn of(fact: &Fact, outcome: &Outcome, echoes: &Echoes, must_show: bool) -> Self {
        let screen = &outcome.screen;
        match fact {
            Fact::Text { needle, is_new } => {
                let has_left = outcome
                    .matched_at
                    .as_ref()
                    .is_some_and(|spot| !screen.alternate && spot.line < outcome.top_line);
                let is_shown = view::shows(screen, needle, &Echoes::default());
                let is_printed = outcome.matched.is_some() && (!must_show || has_left || is_shown);
                let holds = is_printed || (!is_new && view::shows(screen, needle, echoes));

                let actual = match (is_shown, holds) {
                    (_, true) => outcome
                        .matched
                        .clone()
                        .or_else(|| screen.lines().into_iter().find(|line| needle.regex.is_match(line))),
                    (true, _) if *is_new => Some("(only from before the last input, or as its echo)".into()),
                    (true, _) => Some("(only as the echo of what was entered)".into()),
                    _ => needle.text.as_ref().and_then(|text| view::nearest(screen, text)),
                };

                Self {
                    holds: Some(holds),
                    subject: "the text".into(),
                    expected: needle.text.clone().unwrap_or(needle.to_string()),
                    actual,
                }
            }
            Fact::Style(target, styling) => Self::of_style(target, styling, screen),
            Fact::Cursor(caret) => {
                let actual = match caret {
                    Caret::At { .. } => Caret::At { row: screen.cursor.row + 1, col: screen.cursor.col + 1 },
                    Caret::Visible(_) => Caret::Visible(screen.cursor.visible),
                };
                Self {
                    holds: Some(actual == *caret),
                    subject: "the cursor".into(),
                    expected: caret.to_string(),
                    actual: Some(actual.to_string()),
                }
            }
            Fact::Title(needle) => {
                let title = outcome.status.title.as_deref().unwrap_or_default();
                let holds =
                    needle.text.as_ref().map_or_else(|| needle.regex.is_match(title), |text| text == title);
                Self {
                    holds: Some(holds),
                    subject: "the title".into(),
                    expected: needle.to_string(),
                    actual: Some(format!("{title:?}")),
                }
            }
        }
    }

    /// A text has a style if it has that at one of its places, in every cell that is not blank.
    fn of_style(target: &Target, styling: &Styling, screen: &Screen) -> Self {
        let (subject, places) = match target {
            Target::Cell { row, col } => {
                (format!("the cell at row {row} col {col}"), vec![(row - 1, col - 1..*col)])
            }
            Target::Text(text) => (format!("the style of {text:?}"), screen.find(text)),
        };

        let styles = |(row, cols): &(u16, std::ops::Range<u16>)| {
            let row = screen.rows.get(usize::from(*row)).filter(|_| cols.end <= screen.size.cols)?;
            let cells = row
                .cells()
                .filter(|cell| cell.col < cols.end && cols.start < cell.col + u16::from(cell.width));
            let mut styles: Vec<Style> =
                cells.filter(|cell| cell.text != " " || cols.len() == 1).map(|cell| cell.style).collect();
            styles.dedup();
            Some(if styles.is_empty() { vec![Style::default()] } else { styles })
        };

        let found: Vec<Vec<Style>> = places.iter().filter_map(styles).collect();
        let actual = found
            .iter()
            .take(4)
            .map(|styles| styles.iter().map(describe).collect::<Vec<_>>().join(", then "));
        let actual = actual
            .reduce(|all, next| format!("{all}; elsewhere {next}"))
            .unwrap_or("(not on the screen)".into());
        let holds = found.iter().any(|styles| styles.iter().all(|style| styling.holds(style)));
        Self {
            holds: (!found.is_empty()).then_some(holds),
            subject,
            expected: styling.to_string(),
            actual: Some(actual),
        }
    }

    pub fn explained(self, is_negated: bool, screen: &Screen) -> String {
        let Self { subject, expected, actual, .. } = self;
        let actual = actual.map(|actual| format!("+ {actual}\n")).unwrap_or_default();
        let not = if is_negated { "not " } else { "" };
        format!("{subject} is not as expected\n- {not}{expected}\n{actual}{}", view::numbered(screen))
    }
}
