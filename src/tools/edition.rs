//! The defaults of the native tools that differ between editions. There are no others.

use super::Display;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Edition {
    #[default]
    #[value(name = "1")]
    First,
    #[value(name = "2")]
    Second,
}

#[derive(Clone, Copy)]
pub struct Defaults {
    pub view: Display,
    /// A line that has ended one of the client's waits does not end another.
    pub spends_matches: bool,
    /// Keys with no session are refused if the client's last call went to another live one.
    pub refuses_to_guess: bool,
    /// While the client's shell is busy, commands run in another like it.
    pub uses_spare_shells: bool,
    /// New programs and checks get the folder and the exported variables of the client's shell.
    pub inherits_from_shell: bool,
    /// A handoff lets the running programs outlive the server.
    pub handoff_keeps_programs: bool,
}

impl Edition {
    pub fn defaults(self) -> Defaults {
        let is_second = self == Self::Second;
        Defaults {
            view: if is_second { Display::New } else { Display::Screen },
            spends_matches: is_second,
            refuses_to_guess: is_second,
            uses_spare_shells: is_second,
            inherits_from_shell: is_second,
            handoff_keeps_programs: is_second,
        }
    }
}
