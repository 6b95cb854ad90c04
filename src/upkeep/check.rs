//! One finding of the doctor.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    /// An optional part that is not there.
    Absent,
    Warning,
    Fault,
}

#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub level: Level,
    pub detail: String,
    pub remedy: Option<String>,
}

pub(super) fn fine(name: &str, detail: impl ToString) -> Check {
    Check { name: name.into(), level: Level::Ok, detail: detail.to_string(), remedy: None }
}

pub(super) fn flag(name: &str, level: Level, detail: impl ToString, remedy: impl ToString) -> Check {
    Check { level, remedy: Some(remedy.to_string()), ..fine(name, detail) }
}
