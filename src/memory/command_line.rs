//! What a shell line does, going by its words alone.

const CHECKS: [&str; 24] = [
    "test", "tests", "pytest", "jest", "vitest", "rspec", "mocha", "phpunit", "ctest", "tox", "nextest",
    "unittest", "build", "make", "check", "clippy", "lint", "tsc", "eslint", "mypy", "ruff", "mvn", "gradle",
    "gradlew",
];

/// Programs that change nothing unless their output is redirected.
const LOOKERS: [&str; 31] = [
    "ls", "cat", "cd", "pwd", "echo", "printf", "grep", "rg", "head", "tail", "less", "wc", "which", "true",
    "sleep", "clear", "diff", "stat", "file", "tree", "ps", "nl", "jq", "cut", "tr", "du", "date", "type",
    "test", "[", "",
];

const EDITORS: [&str; 11] =
    ["git", "rm", "mv", "cp", "mkdir", "touch", "chmod", "vim", "sed", "echo", "printf"];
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

/// Whether a command tests, builds or lints, going by its words.
pub fn is_check(command: &str) -> bool {
    let mut steps = command
        .split(['&', ';', '|', '\n'])
        .filter(|step| !only_looks(step) && !step.trim_start().starts_with("test "));
    steps.any(|step| {
        let program = step.split_whitespace().take(4).map(|word| word.rsplit('/').next().unwrap_or(word));
        let edits = EDITORS.contains(&step.split_whitespace().next().unwrap_or(""));
        !edits && program.flat_map(|word| word.split(['.', ':', '_', '-'])).any(|word| CHECKS.contains(&word))
    })
}

pub fn is_assertion(command: &str) -> bool {
    matches!(command.split_whitespace().next(), Some("test" | "["))
}

/// Whether it changes nothing.
pub fn only_looks(command: &str) -> bool {
    let looks = |step: &str| match step.split_whitespace().collect::<Vec<_>>()[..] {
        ["git", "status" | "diff" | "log" | "show" | "branch", ..] | ["env"] | [] => true,
        ["sed", "-n", ..] => !step.contains(" -i"),
        ["find", ..] => !step.contains("-delete") && !step.contains("-exec"),
        [program, ..] => LOOKERS.contains(&program),
    };
    !command.replace("2>&1", "").replace(">&2", "").replace(">/dev/null", "").contains('>')
        && command.replace("2>&1", "").split(['&', ';', '|', '\n']).all(looks)
}

/// `cargo test | tail` exits with 0 whatever the tests do.
pub fn hides_status(command: &str) -> bool {
    command.contains(['|', ';']) && !command.contains("pipefail")
}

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
