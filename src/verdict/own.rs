//! Tells a line that calls termkeep. It goes by the words, wherever they stand, since a miss would store a password.

const WRAPPERS: [&str; 4] = ["env", "exec", "time", "command"];
/// What follows one of these is a package or a folder, as in `cargo test -p NAME`.
const PLACE_FLAGS: [&str; 3] = ["-p", "--package", "-C"];
const OWN_SUBCOMMANDS: [&str; 12] = [
    "start",
    "run",
    "send",
    "wait",
    "read",
    "recall",
    "remember",
    "memory",
    "task",
    "checkpoint",
    "resume",
    "handoff",
];

/// Whether it calls termkeep, whose arguments may hold a password and whose output is its own.
pub fn runs_termkeep(command: &str) -> bool {
    let is_termkeep = |word: &str| word.trim_matches(['"', '\'']).rsplit('/').next() == Some("termkeep");
    command.split(['&', ';', '|', '\n', '(', '`']).any(|step| {
        let words: Vec<&str> = step.split_whitespace().collect();
        let program = words.iter().find(|word| !word.contains('=') && !WRAPPERS.contains(word));
        // Behind `sudo`, `timeout` or `sh -c`, only its subcommand tells it from a mention.
        let has_subcommand = |rest: &[&str]| {
            let next =
                rest.iter().map(|word| word.trim_matches(['"', '\''])).find(|word| !word.starts_with('-'));
            next.is_some_and(|word| OWN_SUBCOMMANDS.contains(&word))
        };
        program.is_some_and(|program| is_termkeep(program))
            || (1..words.len()).any(|at| {
                is_termkeep(words[at])
                    && !PLACE_FLAGS.contains(&words[at - 1])
                    && has_subcommand(&words[at + 1..])
            })
    })
}
