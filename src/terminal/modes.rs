//! What a program has asked of its input.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Modes {
    pub alternate: bool,
    pub(super) application_cursor: bool,
    pub bracketed_paste: bool,
    /// The flags of the kitty keyboard protocol.
    pub(super) kitty_keys: u8,
    pub(super) modify_other_keys: bool,
    pub mouse: Option<MouseReports>,
    pub(super) sgr_mouse: bool,
    pub(super) utf8_mouse: bool,
}

/// What the program wants to hear of, with the number of the mode that asks for it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum MouseReports {
    Press = 9,
    Click = 1000,
    Drag = 1002,
    Motion = 1003,
}
