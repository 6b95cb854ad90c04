//! The shell code that puts a line's checks under observers.

use std::collections::BTreeSet;
use std::path::Path;

use super::ShellCall;
use super::armed::{self, Armed};
use super::observer::COMMAND;
use super::tag::Tag;
use crate::executable;
use crate::home::Home;
use crate::shell_line::quote;

/// A shell runs only a script that starts with this, and not whatever a broken termkeep prints.
const HEADING: &str = "#termkeep";

/// The body of each program's function. A trace by `set -x` shows the call and nothing of this.
const BODY: &str = r#"{ local __termkeep_trace=${-//[^x]/} __termkeep_status=0; set +x; } 2>/dev/null
__termkeep_check @PROGRAM@ "$@" || __termkeep_status=$?
{ [ -z "$__termkeep_trace" ] || set -x; return "$__termkeep_status"; } 2>/dev/null"#;

fn quoted(path: &Path) -> String {
    quote(&path.to_string_lossy())
}

/// Gives the text that an agent's bash or zsh must run before its line. `session` names the variable that holds the
/// conversation's id there. The text prints and exports nothing, and starts no process unless a check is armed.
pub fn startup(home: &Home, binary: &Path, session: Option<&str>) -> String {
    let session = session.map(|name| format!("${{{name}-}}")).unwrap_or_default();
    let (checks, home, binary) = (quoted(&armed::checks_folder(home)), quoted(home.path()), quoted(binary));
    let line = r#""${BASH_EXECUTION_STRING-}${ZSH_EXECUTION_STRING-}""#;
    format!(
        r#"if [ -d {checks} ] && [ -n {line} ]; then
    {{ __termkeep_script=$({binary} {COMMAND} load {home} "{session}" {line}) || __termkeep_script=; }} </dev/null 2>/dev/null
    case $__termkeep_script in '{HEADING}'*) eval "$__termkeep_script" ;; esac
    unset __termkeep_script
fi
"#
    )
}

/// Gives the functions of an armed call, for a shell in `cwd` that is handed them by its host.
pub fn functions_of(home: &Home, call: &ShellCall, cwd: &Path) -> Option<String> {
    let id = Tag::call_id(call);
    let (tag, path) = armed::all(home).into_iter().find(|(tag, _)| tag.id == id)?;
    functions(home, &path, &Tag::of_shell(tag.line, call.session, cwd), false)
}

/// Gives the script that defines the functions of the `call`, for the shell that goes by the tag `shell`.
///
/// A shell whose script `is_all` one plain command lets that replace it, and so it lets the observer.
pub fn functions(home: &Home, call: &Path, shell: &Tag, is_all: bool) -> Option<String> {
    let armed = Armed::read(call)?;
    let programs: BTreeSet<&str> = armed.steps.iter().map(|step| step.program.as_str()).collect();
    let define = |program: &&str| {
        let body = BODY.replace("@PROGRAM@", program);
        format!(
            "if ! typeset -f {program} >/dev/null 2>&1; then\n\
             function {program} {{ {body}; }}\n__termkeep_programs+=({program})\nfi\n"
        )
    };
    // With `set -a` bash would export the functions, and in POSIX mode it refuses most of their names.
    Some(format!(
        "{HEADING}\ncase :${{SHELLOPTS-}}: in *:allexport:* | *:posix:*) ;; *)\n\
         __termkeep_binary={} __termkeep_is_all={}\n__termkeep_call=({} {} {shell})\n{}{};; esac\n",
        quoted(&executable::own().ok()?),
        if is_all { "yes" } else { "no" },
        quoted(home.path()),
        quoted(call),
        include_str!("functions.sh")
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'))
            .flat_map(|line| [line, "\n"])
            .collect::<String>(),
        programs.iter().map(define).collect::<String>(),
    ))
}
