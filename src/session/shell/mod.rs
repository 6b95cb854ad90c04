//! Shells: which one to run, how it gets prompt marks, and how a shell line becomes a program.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::recording::ShellKind;
use crate::{executable, files};

/// The folder of the start-up script, inside the session's. The host removes it at the first prompt.
pub const SCRIPT_DIR: &str = "startup";

/// Ctrl-Alt-Shift-F12, which the start-up scripts bind to empty the line in every editing mode.
/// The Ctrl-E before it ends a search or a half-typed chord.
pub const CLEAR_LINE: &str = "\x05\x1b[24;8~";

/// Words that only a shell can run.
const BUILTINS: &str = ". : [ [[ ! { alias break builtin case cd command continue coproc declare echo eval exec exit export \
    false for function getopts hash if kill let local mapfile printf pwd read readarray readonly return select set shift \
    shopt source test time times trap true type typeset ulimit umask unset until wait while";

pub fn kind(program: &str) -> Option<ShellKind> {
    match Path::new(program).file_name()?.to_str()? {
        // The bash that macOS ships is too old for marks.
        "bash" if cfg!(target_os = "macos") && program == "/bin/bash" => None,
        "bash" => Some(ShellKind::Bash),
        "zsh" => Some(ShellKind::Zsh),
        "fish" => Some(ShellKind::Fish),
        _ => None,
    }
}

/// The configured shell, else the user's own if it can take marks, else one that can.
pub fn default(configured: Option<&str>) -> String {
    let own = std::env::var("SHELL").ok();
    let fallbacks = if cfg!(target_os = "macos") { ["zsh", "bash", "fish"] } else { ["bash", "zsh", "fish"] };
    let mut candidates = own.as_deref().into_iter().chain(fallbacks);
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

/// Makes the shell that `argv` starts send prompt marks. An `agent`'s shell also keeps no history.
pub fn add_marks(
    kind: ShellKind,
    argv: &mut Vec<String>,
    env: &mut Vec<(String, String)>,
    dir: &Path,
    nonce: &str,
    agent: bool,
) -> Result<()> {
    let dir = dir.join(SCRIPT_DIR);
    let (template, file) = match kind {
        ShellKind::Bash => (include_str!("marks.bash"), "bashrc"),
        ShellKind::Zsh => (include_str!("marks.zsh"), ".zshenv"),
        ShellKind::Fish => (include_str!("marks.fish"), "marks.fish"),
    };
    let word = |yes: bool| if yes { "yes" } else { "no" };
    let user_rc = !argv.iter().any(|flag| skips_rc(flag));
    let login = argv.iter().any(|flag| logs_in(flag)) && argv.iter().all(|flag| flag != "--noprofile");
    let script = template
        .replace("@NONCE@", nonce)
        .replace("@LOGIN@", word(login))
        .replace("@AGENT@", word(agent))
        .replace("@USER_RC@", word(user_rc));
    files::create_private_dir(&dir)?;
    files::append_private(&dir.join(file))?.write_all(script.as_bytes())?;
    let text = |path: PathBuf| {
        path.into_os_string().into_string().ok().context("the data folder's path is not UTF-8")
    };
    match kind {
        ShellKind::Bash => {
            *argv = vec![argv[0].clone(), "--rcfile".into(), text(dir.join(file))?, "-i".into()]
        }
        ShellKind::Zsh => {
            argv.retain(|flag| !skips_rc(flag));
            let own = env
                .iter()
                .rfind(|(name, _)| name == "ZDOTDIR")
                .map(|(_, dir)| dir.clone())
                .or(std::env::var("ZDOTDIR").ok());
            env.extend(own.map(|own| ("TERMKEEP_ZDOTDIR".into(), own)));
            env.push(("ZDOTDIR".into(), text(dir)?));
        }
        ShellKind::Fish => {
            let path = text(dir.join(file))?.replace('\\', "\\\\").replace('\'', "\\'");
            argv.extend(["--init-command".into(), format!("source '{path}'")]);
        }
    }
    Ok(())
}

/// The arguments that run a shell line. One made of plain words runs without a shell, so that a
/// missing program is an error and a signal is reported as one.
pub fn arguments(line: &str, search: Option<&OsStr>, cwd: &Path) -> Result<Vec<String>> {
    let plain = |word: &str| word.chars().all(|c| c.is_alphanumeric() || " \t-_./,:+@%=".contains(c));
    let first = line.split_whitespace().next().unwrap_or_default();
    let program =
        plain(first) && !first.contains('=') && !BUILTINS.split_whitespace().any(|builtin| builtin == first);
    if program && plain(line) {
        return Ok(line.split_whitespace().map(Into::into).collect());
    }
    if program && !line.contains([';', '|', '&', '\n', '(']) {
        locate(first, search, cwd)?;
    }
    let shell = executable::find("bash", None, cwd)
        .map_or("/bin/sh".into(), |path| path.to_string_lossy().into_owned());
    Ok(vec![shell, "-c".into(), line.into()])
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

/// Arguments as one line that a shell would split back into them.
pub fn join(argv: &[String]) -> String {
    argv.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// One word for bash, zsh and fish alike.
pub fn quote(word: &str) -> String {
    if !word.is_empty()
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./,:+@=".contains(c))
        && !word.starts_with('=')
    {
        return word.into();
    }
    // Inside single quotes fish still reads a backslash as an escape.
    format!(
        "'{}'",
        word.split('\'').map(|part| part.replace('\\', "'\\\\'")).collect::<Vec<_>>().join("'\\''")
    )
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
