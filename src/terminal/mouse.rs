//! Mouse actions, and the reports that a terminal sends for them.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Key, Modes, MouseReports, Screen, Size};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    #[default]
    Click,
    DoubleClick,
    RightClick,
    MiddleClick,
    Drag,
    Move,
    #[serde(alias = "scroll_up")]
    WheelUp,
    #[serde(alias = "scroll_down")]
    WheelDown,
}

/// Columns and rows count from 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mouse {
    #[serde(default)]
    action: Action,
    /// Text on screen to aim at, in place of col and row
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(default, alias = "x")]
    col: u16,
    #[serde(default, alias = "y")]
    row: u16,
    to_col: Option<u16>,
    to_row: Option<u16>,
    count: Option<u8>,
}

/// `click:10,5`, `click:Save`, `drag:1,1,20,3` or `wheel_down:10,5`.
impl FromStr for Mouse {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const FORM: &str =
            "write a mouse action as click:COL,ROW, click:TEXT, wheel_down:COL,ROW or drag:COL,ROW,COL,ROW";
        let (action, cells) = text.split_once([':', ' ']).context(FORM)?;
        let action = serde_json::from_value(action.replace('-', "_").into())?;
        if cells.contains(|c: char| !c.is_ascii_digit() && !", -".contains(c)) {
            return Ok(Self { action, text: Some(cells.into()), ..Self::default() });
        }

        let numbers: Vec<u16> =
            cells.split(',').map(|n| n.trim().parse()).collect::<Result<_, _>>().context(FORM)?;
        match numbers[..] {
            [col, row] => Ok(Self { action, col, row, ..Self::default() }),
            [col, row, to_col, to_row] => {
                Ok(Self { action, col, row, to_col: Some(to_col), to_row: Some(to_row), ..Self::default() })
            }
            _ => bail!(FORM),
        }
    }
}

/// Of one that is placed, and without its count.
impl fmt::Display for Mouse {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{},{}", self.action, self.col, self.row)?;
        if self.action == Action::Drag {
            write!(f, ",{},{}", self.to_col.unwrap_or(0), self.to_row.unwrap_or(0))?;
        }
        Ok(())
    }
}

const MOVING: u16 = 32;
const NO_BUTTON: u16 = 3;

impl Mouse {
    pub fn is_nowhere(&self) -> bool {
        (self.col, self.row) == (0, 0)
    }

    pub fn count(&self) -> usize {
        self.count.unwrap_or(1).max(1).into()
    }

    pub fn aims_at_text(&self) -> bool {
        self.text.is_some()
    }

    /// The same action on the middle of its text. A row and a column narrow the search for that.
    pub fn placed(mut self, screen: &Screen) -> Result<Self> {
        let Some(text) = self.text.take() else { return Ok(self) };
        let mut places = screen.find(&text);
        places.retain(|(row, cols)| {
            [0, row + 1].contains(&self.row) && (self.col == 0 || cols.contains(&(self.col - 1)))
        });

        let middle =
            |(row, cols): &(u16, std::ops::Range<u16>)| (cols.start.midpoint(cols.end - 1) + 1, row + 1);
        match &places[..] {
            [] => bail!("{text:?} is not on the screen. Nothing was sent"),
            [place] => (self.col, self.row) = middle(place),
            _ => {
                let listed =
                    places.iter().take(8).map(middle).map(|(col, row)| format!("row {row} col {col}"));
                let listed = listed.collect::<Vec<_>>().join(", ");
                bail!(
                    "{text:?} is on the screen {} times ({listed}); add the row or col. Nothing was sent",
                    places.len()
                )
            }
        }
        Ok(self)
    }

    pub fn encode(&self, modes: &Modes, size: Size) -> Result<Vec<u8>> {
        let from = (self.col, self.row);
        let or = |given: Option<u16>, same| given.filter(|place| *place > 0).unwrap_or(same);
        let to = (or(self.to_col, self.col), or(self.to_row, self.row));
        for (col, row) in [from, to] {
            let inside = (1..=size.cols).contains(&col) && (1..=size.rows).contains(&row);
            ensure!(inside, "column {col}, row {row} is outside the {size} screen; both count from 1");
        }

        let count = self.count();
        let Some(reports) = modes.mouse else {
            // As in any terminal, the wheel scrolls a full-screen program by arrow keys.
            return match self.action {
                Action::WheelUp if modes.alternate => Ok(Key::UP.encode(modes).repeat(count).into()),
                Action::WheelDown if modes.alternate => Ok(Key::DOWN.encode(modes).repeat(count).into()),
                _ => bail!("the program has not turned the mouse on; use keys. Nothing was sent"),
            };
        };

        let click = |button| vec![(button, from, true), (button, from, false)];
        let events = match self.action {
            Action::Click => click(0),
            Action::DoubleClick => click(0).repeat(2),
            Action::MiddleClick => click(1),
            Action::RightClick => click(2),
            Action::Drag if to == from => bail!("a drag needs to_col or to_row"),
            Action::Drag if reports >= MouseReports::Drag => {
                vec![(0, from, true), (MOVING, to, true), (0, to, false)]
            }
            Action::Drag => vec![(0, from, true), (0, to, false)],
            Action::Move if reports == MouseReports::Motion => vec![(MOVING + NO_BUTTON, from, true)],
            Action::Move => bail!("the program has not asked for mouse motion. Nothing was sent"),
            Action::WheelUp => vec![(64, from, true)],
            Action::WheelDown => vec![(65, from, true)],
        };

        let mut bytes = Vec::new();
        for (button, cell, down) in events {
            if down || reports > MouseReports::Press {
                bytes.extend(report(button, cell, down, modes)?);
            }
        }
        Ok(bytes.repeat(count))
    }
}

/// One press or release, in the form that the program has asked for.
fn report(button: u16, (col, row): (u16, u16), down: bool, modes: &Modes) -> Result<Vec<u8>> {
    if modes.sgr_mouse {
        return Ok(format!("\x1b[<{button};{col};{row}{}", if down { 'M' } else { 'm' }).into());
    }

    let mut bytes = b"\x1b[M".to_vec();
    for value in [if down { button } else { NO_BUTTON }, col, row].map(|value| value + 32) {
        match char::from_u32(value.into()).filter(|_| modes.utf8_mouse) {
            Some(c) => bytes.extend(c.to_string().bytes()),
            None => bytes
                .push(u8::try_from(value).ok().context("the program's mouse protocol ends at column 223")?),
        }
    }
    Ok(bytes)
}
