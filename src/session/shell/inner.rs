//! What is typed into a shell that has no marks of its own.
//!
//! Each command is typed between two `printf`s. The prompt is left alone, because themes rewrite prompts and
//! nothing may stay behind on a remote machine.

use std::fmt::Write;
use std::path::PathBuf;

use super::{NO_TMUX, settings, traps};
use crate::recording::ShellKind;

/// busybox edits lines of up to 1024 bytes, and the terminal of macOS takes as many.
const PIECE_BYTES: usize = 700;

/// In bash 3, `eval` gives 0 after a syntax error, so the text is parsed once more.
const KEEP_STATUS: &str = r#"__termkeep_status=$?; case ${BASH_VERSION-}:$__termkeep_status in 3.*:0) \
"$BASH" -O extglob -n -c "$__termkeep" || __termkeep_status=2;; esac"#;

/// This keeps the lines that follow out of every history file, also once an rc file has been read again.
const NO_HISTORY: &str = "case ${BASH_VERSION+b}${ZSH_VERSION+z} in b) HISTFILE=; set +o history;; \
    z) unset HISTFILE; __termkeep_unsaved() { return 2; }; eval \"zshaddhistory_functions=(__termkeep_unsaved)\";; \
    *) unset HISTFILE;; esac";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Posix,
    Fish,
}

pub struct Script {
    pub nonce: String,
    /// The pipe for the exported variables.
    pub exports: PathBuf,
}

pub struct Request<'a> {
    /// This is `None` for a plain sh.
    pub kind: Option<ShellKind>,
    pub line: &'a str,
    pub number: u32,
    /// What `$?` is to be as it starts.
    pub last_status: i32,
    pub is_first: bool,
    pub is_local: bool,
}

impl Script {
    fn mark(&self, kind: char, fields: &str) -> String {
        format!(r#"printf "\033]133;{kind};tk={};{fields}\007""#, self.nonce)
    }

    /// One line that any shell answers. fish fails on its first half, and only fish halves the quoted backslashes.
    /// The space keeps it out of fish's history. A command that Ctrl-C has cut short gets its EXIT trap run here.
    pub fn greeting(&self) -> String {
        let posix = self.mark('H', "%s;%s;%s;%s;%s")
            + r#" "${BASH_VERSION+bash}${ZSH_VERSION+zsh}" "$__termkeep_status" "$$" "$(uname -n)" "$PWD""#;
        let posix =
            format!(r#"__termkeep_status=$?; eval "${{__termkeep_after-}}" 2>&1; {NO_HISTORY}; {posix}"#);
        let fish = self.mark('H', "fish;;%s;%s;%s") + r#" "$fish_pid" "$hostname" "$PWD""#;
        format!(r" eval '{posix}' 2>/dev/null; test '\\' = \\ && {fish}")
    }

    /// The command between two marks, as one logical line in short pieces.
    pub fn command(&self, request: &Request) -> String {
        let text = literal(request.line);
        let started = self.mark('S', "");
        let finished = self.mark('F', "%s;%s;%s") + r#" "$__termkeep_number" "$__termkeep_status" "$PWD""#;
        let mut tidy = "stty icanon echo isig iexten icrnl opost onlcr".to_owned();
        if request.is_local {
            let pipe = format!(r#""$(printf {})""#, literal(&self.exports.to_string_lossy()));
            let _ = write!(tidy, r"; test -p {pipe} && env -0 >{pipe} && printf '\000' >{pipe}");
        }

        // `command` keeps a syntax error from dropping the rest of the line in dash. The variable tells a failure
        // inside the command from that of `eval` itself.
        let eval = if request.kind.is_some() { r"__termkeep_inside=yes \eval" } else { "command eval" };
        let Request { number, last_status, .. } = request;
        let mut steps = if request.is_first { self.setup(request.kind, &finished) } else { Vec::new() };
        steps.extend(match request.kind {
            Some(ShellKind::Fish) => vec![
                format!("set __termkeep_number {number}; set __termkeep (printf {text} | string collect)"),
                format!("__termkeep_enter; {started}; eval $__termkeep"),
                format!("set __termkeep_status $status; __termkeep_leave $__termkeep_status; begin; {tidy}"),
                format!("{finished}; end 2>/dev/null"),
            ],
            _ => vec![
                format!("__termkeep_number={number} __termkeep_stopped= __termkeep_inside=; __termkeep=$(printf {text})"),
                format!(r#"{started}; (exit {last_status}) && :; {eval} "$__termkeep""#),
                format!("{{ {KEEP_STATUS}; }} 2>/dev/null"),
                r#"eval "$__termkeep_after""#.into(),
                format!("{{ set +e; {NO_HISTORY}; {tidy}"),
                format!("{finished}; }} 2>/dev/null"),
            ],
        });
        format!(" {}", steps.join("; \\\n"))
    }

    /// The settings of an agent's shell, as the start-up scripts make them.
    fn setup(&self, kind: Option<ShellKind>, finished: &str) -> Vec<String> {
        let settings = format!("export {}", settings());
        let mut script = traps(kind, &self.nonce);
        if kind == Some(ShellKind::Fish) {
            let traps = format!("functions -q __termkeep_leave || printf {} | source", literal(&script));
            return vec![settings, format!(r#"test "$TMUX" = {NO_TMUX} && set -e TMUX"#), traps];
        }

        let (own, leave) = match kind {
            Some(ShellKind::Bash) => (
                r#"__termkeep_run=builtin; set -E; builtin trap "$__termkeep_on_error" ERR
                __termkeep_traps=$(__termkeep_list EXIT HUP INT QUIT TERM)"#,
                "$__termkeep_leave",
            ),
            Some(_) => (
                r#"__termkeep_run=builtin; unsetopt prompt_sp; builtin trap "$__termkeep_on_error" ZERR
                __termkeep_outside __termkeep_note_own"#,
                r#"__termkeep_outside '__termkeep_leave \$__termkeep_status \"\$@\"'"#,
            ),
            None => ("__termkeep_run=command", r"__termkeep_leaving && :; __termkeep_status=\$?"),
        };
        let _ = write!(
            script,
            r#"{own}
            __termkeep_after="{{ (exit \$__termkeep_status) && :; }} 2>/dev/null; {leave}; $__termkeep_mend"
            __termkeep_tell() {{ __termkeep_status=$1; }}
            __termkeep_stopping() {{ __termkeep_status=$1; {stopping}; {finished}; }}"#,
            stopping = match kind {
                Some(ShellKind::Zsh) => r#"__termkeep_leave "$@" 2>/dev/tty; eval "$__termkeep_mend""#,
                _ => r#"eval "$__termkeep_after" 2>/dev/tty"#,
            }
        );
        vec![
            format!(r#"{settings}; case ${{TMUX-}} in {NO_TMUX}) unset TMUX;; esac"#),
            format!(r#"command -v __termkeep_tell >/dev/null || eval "$(printf {})""#, literal(&script)),
        ]
    }
}

/// A format from which `printf` gives `text`. It is plain ASCII, on which no line editor acts.
fn literal(text: &str) -> String {
    let mut out = String::from("'");
    let mut piece_start = 0;
    for (index, byte) in text.bytes().enumerate() {
        if out.len() - piece_start > PIECE_BYTES {
            out += "'\\\n'";
            piece_start = out.len();
        }
        if !matches!(byte, b' '..=b'~') || b"'\\%!".contains(&byte) || (byte, index) == (b'-', 0) {
            let _ = write!(out, "\\{byte:03o}");
        } else {
            out.push(byte.into());
        }
    }
    out + "'"
}
