//! What is typed into a shell that has no marks of its own.

use std::fmt::Write;
use std::path::PathBuf;

use super::{NO_TMUX, PAGERS};

/// busybox edits lines of up to 1024 bytes, and the terminal of macOS takes as many.
const PIECE_BYTES: usize = 700;

/// In bash 3, `eval` gives 0 after a syntax error, so the text is parsed once more.
const KEEP_STATUS: &str = r#"__termkeep_status=$?; case ${BASH_VERSION-}:$__termkeep_status in 3.*:0) \
"$BASH" -O extglob -n -c "$__termkeep" || __termkeep_status=2;; esac"#;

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
    pub dialect: Dialect,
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
    /// The space keeps it out of most histories.
    pub fn greeting(&self) -> String {
        let posix = self.mark('H', "%s;%s;%s;%s") + r#" "$?" "$$" "$(uname -n)" "$PWD""#;
        let fish = self.mark('G', ";%s;%s;%s") + r#" "$fish_pid" "$hostname" "$PWD""#;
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

        let Request { number, last_status, .. } = request;
        let mut steps = if request.is_first { setup(request.dialect, &finished) } else { Vec::new() };
        steps.extend(match request.dialect {
            Dialect::Posix => [
                format!("__termkeep_number={number}; __termkeep=$(printf {text})"),
                format!(r#"{started}; (exit {last_status}) && :; $__termkeep_run eval "$__termkeep""#),
                format!("{{ {KEEP_STATUS}; set +e; {tidy}"),
                format!("{finished}; }} 2>/dev/null"),
            ],
            Dialect::Fish => [
                format!("set __termkeep_number {number}; set __termkeep (printf {text} | string collect)"),
                format!("{started}; eval $__termkeep"),
                format!("set __termkeep_status $status; begin; {tidy}"),
                format!("{finished}; end 2>/dev/null"),
            ],
        });
        format!(" {}", steps.join("; \\\n"))
    }
}

/// The settings of an agent's shell, as the start-up scripts make them.
fn setup(dialect: Dialect, finished: &str) -> Vec<String> {
    let pagers = format!("export {}=cat", PAGERS.join("=cat "));
    if dialect == Dialect::Fish {
        return vec![pagers, format!(r#"test "$TMUX" = {NO_TMUX} && set -e TMUX"#)];
    }

    let stop = format!("set +e; {finished}; kill -INT $$");
    let on_error = format!(
        "{{ __termkeep_status=$?; case $-:${{BASH_SUBSHELL-0}}${{ZSH_SUBSHELL-0}} in *e*:00) {stop};; esac; }} 2>/dev/null"
    );
    vec![
        format!(r#"{pagers}; unset HISTFILE; case ${{TMUX-}} in {NO_TMUX}) unset TMUX;; esac"#),
        // `command` keeps a syntax error from dropping the rest of the line in dash, and means another thing in zsh.
        "__termkeep_run=command; case ${BASH_VERSION-} in ?*) set -E;; esac".into(),
        "case ${ZSH_VERSION-} in ?*) unsetopt prompt_sp;; esac".into(),
        format!(
            "case ${{BASH_VERSION-}}${{ZSH_VERSION-}} in ?*) __termkeep_run=builtin; trap '{on_error}' ERR;; esac"
        ),
    ]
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
