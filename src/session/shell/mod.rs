//! Shells: which one to run, how it gets prompt marks, and how a shell line becomes a program.

pub mod exports;
pub mod inner;
pub mod loaded;
pub mod login;
mod startup;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, bail};
use inner::Dialect;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
pub use startup::{RESTORE_VARIABLE, add_marks};

use crate::executable;
use crate::recording::ShellKind;
use crate::shell_line::{self, Line, quote};

/// The folder of the start-up script, inside the session's. The host removes it at the first prompt.
pub const SCRIPT_DIR: &str = "startup";
/// The two pipes of an agent's shell, in the session's folder while it lives.
pub const EXPORTS_PIPE: &str = "exports.pipe";
pub const GO_ON_PIPE: &str = "go-on.pipe";
/// While a command's checks are observed, this file in the session's folder defines their functions.
pub const FUNCTIONS_FILE: &str = "functions.sh";
/// This key has an agent's bash read that file. zsh has a hook for it.
pub const LOAD_FUNCTIONS: &str = "\x1b[24;9~";
/// Holds the host's process id while the rc file is read.
pub const HOST_VARIABLE: &str = "TERMKEEP_HOST";
/// What `TMUX` holds during that time.
const NO_TMUX: &str = "/dev/null,0,0";

/// In an agent's shell these are `cat`. Each but the first overrides `PAGER`, or a config file, for some program.
pub const PAGERS: [&str; 13] = [
    "PAGER",
    "GIT_PAGER",
    "MANPAGER",
    "PSQL_PAGER",
    "SYSTEMD_PAGER",
    "AWS_PAGER",
    "GH_PAGER",
    "GLAB_PAGER",
    "JJ_PAGER",
    "BAT_PAGER",
    "DELTA_PAGER",
    "RI_PAGER",
    "PERLDOC_PAGER",
];

/// These keep what termkeep types into a shell inside an agent's out of that shell's history. zsh drops what matches
/// from the whole file, so its pattern is narrow.
const UNSAVED: [(&str, &str); 3] =
    [("HISTIGNORE", "*"), ("HISTORY_IGNORE", "*133;*;tk=*"), ("fish_private_mode", "1")];

/// Gives the variables that an agent's shell exports at each prompt, as arguments for `export`.
fn settings() -> String {
    let pairs = PAGERS.iter().map(|name| (*name, "cat")).chain(UNSAVED);
    pairs.map(|(name, value)| format!("{name}={}", quote(value))).collect::<Vec<_>>().join(" ")
}

/// Gives the script that makes traps belong to their call, in a shell of that kind or in a plain sh.
fn traps(kind: Option<ShellKind>, nonce: &str) -> String {
    let template = match kind {
        Some(ShellKind::Bash) => concat!(include_str!("traps.bash"), include_str!("flush.sh")),
        Some(ShellKind::Zsh) => concat!(include_str!("traps.zsh"), include_str!("flush.sh")),
        Some(ShellKind::Fish) => include_str!("traps.fish"),
        None => include_str!("traps.sh"),
    };
    let lines =
        template.lines().map(str::trim_start).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.flat_map(|line| [line, "\n"]).collect::<String>().replace("@NONCE@", nonce)
}

/// Gives the keys that hand fish a command that is too long to paste. The start-up script binds the first.
pub fn long_fish_command(command: &str) -> Option<String> {
    const MAX_PASTE: usize = 2000;
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

    (command.len() > MAX_PASTE).then(|| format!("\x1b[24;7~{}\n", utf8_percent_encode(command, ESCAPED)))
}

/// Ctrl-Alt-Shift-F12, which the start-up scripts bind to empty the line in every editing mode.
/// The Ctrl-E before it ends a search or a half-typed chord.
pub const CLEAR_LINE: &str = "\x05\x1b[24;8~";

pub fn kind(program: &str) -> Option<ShellKind> {
    match Path::new(program).file_name()?.to_str()? {
        "bash" => Some(ShellKind::Bash),
        "zsh" => Some(ShellKind::Zsh),
        "fish" => Some(ShellKind::Fish),
        _ => None,
    }
}

/// The configured shell, else the user's own if it can take marks, else one that can.
pub fn default(configured: Option<&str>) -> String {
    let own = std::env::var("SHELL").ok();
    let mut candidates = own.as_deref().into_iter().chain(super::sys::SHELLS);
    configured
        .or_else(|| candidates.find(|shell| kind(shell).is_some() && executable::is_installed(shell)))
        .unwrap_or("sh")
        .into()
}

/// The kind of shell that `argv` starts, if that is a plain interactive one.
pub fn interactive(argv: &[String]) -> Option<ShellKind> {
    let (program, flags) = argv.split_first()?;
    let plain =
        |flag: &String| ["-i", "--noprofile"].contains(&flag.as_str()) || skips_rc(flag) || logs_in(flag);
    kind(program).filter(|_| flags.iter().all(plain))
}

fn logs_in(flag: &str) -> bool {
    ["-l", "--login", "-il", "-li"].contains(&flag)
}

fn skips_rc(flag: &str) -> bool {
    ["--norc", "-f", "--no-rcs", "-N", "--no-config"].contains(&flag)
}

/// A change of folder as it is recorded, and as it is given: past any function or alias of that name.
pub fn change_folder(dir: &Path, dialect: Dialect, has_marks: bool) -> (String, String) {
    let dir = dir.to_string_lossy();
    let dir = match dir.strip_prefix("~/") {
        Some(rest) => format!("~/{}", quote(rest)),
        None if dir == "~" => dir.into(),
        None => quote(&dir),
    };
    let builtin = match dialect {
        Dialect::Fish => "builtin",
        Dialect::Posix if has_marks => "\\builtin",
        Dialect::Posix => "$__termkeep_run",
    };
    (format!("cd {dir}"), format!("{builtin} cd -- {dir}"))
}

/// The arguments that run a shell line. One made of plain words runs without a shell, so that a
/// missing program is an error and a signal is reported as one.
pub fn arguments(line: &str, search: Option<&OsStr>, cwd: &Path) -> Result<Vec<String>> {
    if let Some(program) = Line::parse(line).sole_program(line) {
        if let Some(words) = shell_line::plain_words(line) {
            return Ok(words);
        }
        locate(program, search, cwd)?;
    }
    let shell = executable::find("bash", None, cwd)
        .map_or("/bin/sh".into(), |path| path.to_string_lossy().into_owned());
    Ok(vec![shell, "-c".into(), line.into()])
}

/// The arguments that run a step's check as `shell` would. A shell that `has_variables` of the agent's reads no file
/// that could change them.
pub fn check_arguments(shell: String, line: &str, has_variables: bool) -> Vec<String> {
    let no_rc = match kind(&shell) {
        Some(ShellKind::Zsh) if has_variables => Some("--no-rcs"),
        Some(ShellKind::Fish) if has_variables => Some("--no-config"),
        _ => None,
    };
    [shell].into_iter().chain(no_rc.into_iter().chain(["-c", line]).map(Into::into)).collect()
}

pub fn locate(program: &str, search: Option<&OsStr>, cwd: &Path) -> Result<PathBuf> {
    match executable::find(program, search, cwd) {
        Some(path) => Ok(path),
        None if program.contains('/') && cwd.join(program).exists() => {
            bail!("cannot run {program:?}: it is not an executable file")
        }
        None => bail!("program not found: {program:?}. Check the name and PATH, or give a full path"),
    }
}

/// fish gives no mark for a line that it will not run, so it is asked beforehand.
pub fn check_fish_syntax(fish: &str, command: &str) -> Result<()> {
    let mut check = Command::new(fish);
    check
        .args(["--no-config", "--no-execute"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let Ok(mut child) = check.spawn() else { return Ok(()) };
    if let Some(mut stdin) = child.stdin.take() {
        let _ = stdin.write_all(command.as_bytes());
    }

    let output = child.wait_with_output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    anyhow::ensure!(
        output.status.success(),
        "the command is unfinished or has a syntax error, and was not run:\n{}",
        complaint.trim_end()
    );
    Ok(())
}
