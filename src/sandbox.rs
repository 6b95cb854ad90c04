//! An agent's sandbox, as a command that runs inside it meets it: the data folder is read-only, and sockets are barred.

use std::io;

/// What Codex sets for the commands of its own shell.
const CODEX_VARIABLES: [&str; 3] = ["CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_THREAD_ID"];

/// What to add to a refusal of the system, if the sandbox is its likely cause.
pub fn advice() -> Option<&'static str> {
    CODEX_VARIABLES.iter().any(|name| std::env::var_os(name).is_some()).then_some(
        "Codex's sandbox lets this command only read termkeep's data. Use termkeep's MCP tools (term_run, term_send, \
         remember, task and the others), which run outside it",
    )
}

pub fn is_refusal(kind: io::ErrorKind) -> bool {
    matches!(kind, io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::PermissionDenied)
}
