//! A screen with its styles as a text file, and how two such texts differ.
//!
//! The file starts with `size 80x24`, and then `cursor row 3 col 1` or `cursor hidden`. Each row that is not
//! blank follows as `  2|text`, with a line such as `cols 1-6: inverse` below it for each styled stretch.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use similar::Algorithm;

use crate::tape::{Needle, describe, quoted};
use crate::terminal::{Row, Screen, Style};
use crate::{files, text_file};

const MASK: &str = "<masked>";
/// The lines around a change that a diff shows.
const CONTEXT: usize = 3;

pub struct Snapshot<'a> {
    pub path: PathBuf,
    /// What these match within a row may vary.
    pub masks: &'a [Needle],
    /// The same run has had this snapshot before.
    pub is_repeat: bool,
}

impl Snapshot<'_> {
    /// As [`Self::text`] would have written it, whatever an editor has done to the ends of its lines.
    pub fn stored(&self) -> Result<Option<String>> {
        if !self.path.exists() {
            return Ok(None);
        }
        let text =
            text_file::read(&self.path).with_context(|| format!("cannot read {}", self.path.display()))?;
        Ok(Some(text.trim_end().lines().flat_map(|line| [line.trim_end(), "\n"]).collect()))
    }

    pub fn save(&self, text: &str) -> Result<()> {
        files::create_folder_of(&self.path)?;
        files::replace(&self.path, files::SHARED, text.as_bytes())
    }

    /// For an exported tape, which has no file to compare with until it is played with `--update`.
    pub fn as_comment(&self) -> String {
        let masks: String = self.masks.iter().map(|mask| format!("Mask {mask} ")).collect();
        let name = quoted(&self.path.file_stem().unwrap_or_default().to_string_lossy());
        format!(
            "# {masks}Snapshot {name} # To keep this check, take it out of the comment and play with --update."
        )
    }

    /// Each row that has anything, and below it the columns that have a style.
    pub fn text(&self, screen: &Screen) -> String {
        let (mut rows, mut cursor) = (String::new(), "hidden".to_owned());
        for (number, row) in (1..).zip(&screen.rows) {
            let masked = self.masked(row);
            if screen.cursor.visible && screen.cursor.row + 1 == number {
                // What a mask stands for moves the cursor about.
                let col = (masked.text() == row.text()).then(|| format!(" col {}", screen.cursor.col + 1));
                cursor = format!("row {number}{}", col.unwrap_or_default());
            }
            let styles = styles(&masked);
            if !masked.text().is_empty() || !styles.is_empty() {
                let _ = writeln!(rows, "{}", format!("{number:3}|{}", masked.text()).trim_end());
            }
            for (first, last, style) in styles {
                let _ = writeln!(rows, "      cols {first}-{last}: {style}");
            }
        }
        format!("size {}\ncursor {cursor}\n{rows}", screen.size)
    }

    fn masked(&self, row: &Row) -> Row {
        let text = row.padded_text();
        let mut ranges: Vec<_> = self
            .masks
            .iter()
            .flat_map(|mask| mask.regex.find_iter(&text))
            .map(|found| found.range())
            .collect();
        ranges.retain(|range| !range.is_empty());
        let (mut masked, mut offset, mut was_masked) = (Row::default(), 0, false);

        for cell in row.cells() {
            let is_masked = ranges.iter().any(|range| range.contains(&offset));
            offset += cell.text.len();
            match (is_masked, std::mem::replace(&mut was_masked, is_masked)) {
                (false, _) => masked.push(cell.text, cell.width, cell.style),
                (true, false) => {
                    MASK.split_inclusive(|_| true).for_each(|c| masked.push(c, 1, Style::default()))
                }
                (true, true) => {}
            }
        }
        masked
    }
}

/// The first and last column of each stretch. A blank whose style does not show belongs to none, and ends none.
fn styles(row: &Row) -> Vec<(u16, u16, String)> {
    let mut stretches: Vec<(u16, u16, Style)> = Vec::new();
    for cell in row.cells().filter(|cell| cell.text != " " || cell.style.shows_on_blank()) {
        let last = cell.col + u16::from(cell.width);
        match stretches.last_mut() {
            Some((_, end, style))
                if *style == cell.style && (*end == cell.col || !style.shows_on_blank()) =>
            {
                *end = last
            }
            _ => stretches.push((cell.col + 1, last, cell.style)),
        }
    }
    let styled = stretches.into_iter().filter(|(.., style)| !style.is_plain());
    styled.map(|(first, last, style)| (first, last, describe(&style))).collect()
}

pub fn diff(expected: &str, actual: &str) -> String {
    let [old, new]: [Vec<&str>; 2] = [expected, actual].map(|text| text.lines().collect());
    let groups = similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT);
    let lines = |group: &Vec<similar::DiffOp>| {
        let changes = group.iter().flat_map(|step| step.iter_changes(&old, &new));
        changes.map(|change| format!("{} {}", change.tag(), change.value())).collect::<Vec<_>>().join("\n")
    };
    groups.iter().map(lines).collect::<Vec<_>>().join("\n  ...\n")
}
