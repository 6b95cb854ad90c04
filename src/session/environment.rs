//! The environment of a session's program.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::protocol::Launch;
use super::{shell, sys};
use crate::caller::WORKSPACE_VARIABLE;

/// Holds the session's id.
pub const SESSION_VARIABLE: &str = "TERMKEEP_SESSION";

/// What tells of the terminal around termkeep, which is not the program's. A `*` stands for any ending.
const OUTER_TERMINAL: &str = "COLUMNS LINES TERMCAP COLORFGBG GPG_TTY WINDOWID TERM_PROGRAM* TERM_SESSION_ID \
    TERMINAL_EMULATOR LC_TERMINAL* TMUX TMUX_PANE STY WINDOW ZELLIJ ZELLIJ_SESSION_NAME ZELLIJ_PANE_ID ITERM_* \
    KITTY_* WEZTERM_* ALACRITTY_* GHOSTTY_* KONSOLE_* GNOME_TERMINAL_* VTE_VERSION XTERM_* WT_SESSION WT_PROFILE_ID \
    WARP_* TILIX_ID TERMINATOR_* INSIDE_EMACS VSCODE_INJECTION VSCODE_SHELL_INTEGRATION";

fn is_of_outer_terminal(name: &OsStr) -> bool {
    OUTER_TERMINAL.split(' ').any(|known| match known.strip_suffix('*') {
        Some(start) => name.as_encoded_bytes().starts_with(start.as_bytes()),
        None => name == known,
    })
}

pub fn of(launch: &Launch) -> BTreeMap<OsString, OsString> {
    let mut variables: BTreeMap<OsString, OsString> = match &launch.base_env {
        Some(base) => base.iter().map(|(name, value)| (name.into(), value.into())).collect(),
        None => std::env::vars_os().filter(|(name, _)| !is_of_outer_terminal(name)).collect(),
    };
    // A server that a session starts, as in a test, has a folder of its own.
    variables.remove(OsStr::new(WORKSPACE_VARIABLE));
    // Gemini CLI hands its servers the BASH_ENV that is meant for its own shell.
    if variables
        .get(OsStr::new("BASH_ENV"))
        .is_some_and(|file| Path::new(file).ends_with("termkeep/startup.sh"))
    {
        variables.remove(OsStr::new("BASH_ENV"));
        let own = variables.remove(OsStr::new("TERMKEEP_OWN_BASH_ENV"));
        variables.extend(own.map(|own| ("BASH_ENV".into(), own)));
    }
    let is_set = |name: &&str| variables.get(OsStr::new(name)).is_some_and(|value| !value.is_empty());
    let has_locale = ["LC_ALL", "LC_CTYPE", "LANG"].iter().any(is_set);

    let mut set = |name: &str, value: &dyn AsRef<OsStr>| variables.insert(name.into(), value.as_ref().into());
    if !has_locale {
        set("LANG", &sys::UTF8_LOCALE);
    }
    set("TERM", &"xterm-256color");
    set("COLORTERM", &"truecolor");
    set("PWD", &launch.meta.cwd);
    set(SESSION_VARIABLE, &launch.meta.id.as_str());
    if launch.meta.shell.is_some() {
        set(shell::HOST_VARIABLE, &std::process::id().to_string());
    }
    for (name, value) in &launch.env {
        set(name, value);
    }
    variables
}
