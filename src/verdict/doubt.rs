//! Why a check that has not failed is no pass.

use serde::{Deserialize, Serialize};

/// A reason for the verdict `unknown`. It is a stored format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    #[strum(to_string = "it ran no test")]
    NoTest,
    #[strum(to_string = "it skipped every test")]
    AllSkipped,
    #[strum(to_string = "what is left of its output shows no test that ran")]
    NoTestShown,
    #[strum(to_string = "it matched no project, package or file")]
    NoMatch,
    #[strum(to_string = "it found no such task to run")]
    NoTask,
    #[strum(to_string = "its script only prints a message")]
    Placeholder,
    #[strum(to_string = "make had nothing to do for it")]
    UpToDate,
    #[strum(to_string = "its pipe was closed before it had summed up")]
    CutShort,
    #[strum(to_string = "its tests began, but it exited before it had summed up")]
    Unfinished,
    #[strum(to_string = "a flag makes it exit with 0 whatever it finds")]
    StatusIgnored,
    #[strum(to_string = "it exited with 0, but its output tells of a failure")]
    Contradicted,
}
