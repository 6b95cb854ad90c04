//! How an error is known another time: by its cause, and never by a heading or a closing line.

use super::{Diagnostic, Kind, complaints};

/// Errors of the surroundings, which are the same wherever they strike.
const SURROUNDINGS: [&str; 12] = [
    "no module named",
    "cannot find module",
    "cannot import name",
    "no such file",
    "not found",
    "connection refused",
    "econnrefused",
    "permission denied",
    "already in use",
    "undefined reference",
    "shared object",
    "no such table",
];
#[rustfmt::skip]
const CALENDAR: &[&str] = &["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul",
    "Aug", "Sep", "Oct", "Nov", "Dec", "AM", "PM"];
/// A number after one of these says which error it is.
const CODES: &[&str] = &["http", "status", "errno", "code"];
/// With these alone, a line says only that something has failed.
#[rustfmt::skip]
const EMPTY_WORDS: &[&str] = &["error", "errors", "err", "fail", "failed", "failure", "failures", "fatal", "task", "tasks",
    "command", "process", "script", "job", "step", "recipe", "target", "build", "test", "tests", "lint", "check", "checks",
    "exit", "exited", "code", "status", "with", "non", "zero", "the", "a", "an", "of", "on", "at", "for", "in", "is", "has",
    "was", "were", "see", "above", "below", "output", "log", "logs", "details", "more", "info", "found", "some", "npm",
    "yarn", "pnpm", "elifecycle", "run", "line", "and", "finished", "completed", "problems", "issues", "execution",
    "aborted", "aborting", "stopped", "runs", "running", "assertions", "skips", "skipped", "passed", "pass", "failing", "passing", "total",
    "out", "files", "suites", "warnings", "warning", "following", "while", "there", "occurred", "generated", "compilation", "incomplete"];
/// A line with one of these sums up or advises, in the same words whatever has gone wrong.
#[rustfmt::skip]
const CLOSING_PHRASES: &[&str] = &["exit code", "exit status", "exited", "error code", "command failed", "subcommand", "could not compile",
    "aborting due to", "too many errors", "too many issues", "to rerun", "re-run", "rerun with", "--rerun-failed", "full trace", "run with --",
    "failed with an exception", "execution failed for task", "failing tests", "see the report", "not remade because", "*** [",
    "finished with error", "were emitted", "output from these tests", "failed tasks", "running target", "code style issues",
    "unhandled error between", "false positive tests", "(pass)", "coverage report", "tasks: top", "finished in", "note: "];
/// A line with one of these tells what is wrong, though it has no word of complaint.
const FAULT_WORDS: &[&str] =
    &["not", "no", "must", "required", "needs", "already", "conflict", "mismatch", "wrong", "bad"];

impl Diagnostic {
    /// The same for as long as it has not been mended, even if its message or its line changes.
    pub fn identity(&self) -> String {
        let what = self.test.clone().unwrap_or_else(|| steady(&self.message, false));
        format!("{} {what}", self.file_name())
    }

    /// Gives what tells it from other errors with its signature: its reason, and the values that its test has compared.
    pub fn particulars(&self) -> String {
        let reason = self.reason.as_ref().map(|reason| steady(reason, self.kind == Kind::Test));
        reason.into_iter().chain(self.values.map(|values| format!(" {values}"))).collect()
    }

    /// Says whether it is only how an output has ended, with no word of complaint.
    pub fn is_only_last_words(&self) -> bool {
        let is_plain = |line: &str| complaints::strength(line) == 0 && !is_frame(line) && !tells_cause(line);
        self.kind == Kind::Message
            && self.message.split(" | ").all(is_plain)
            && telling_words(&self.message) > 1
    }

    /// Says whether it tells what has gone wrong, and not only where, or that something has.
    fn is_cause(&self) -> bool {
        match self.kind {
            Kind::Test if self.test.is_some() => true,
            Kind::Message => self.is_only_last_words() || self.message.split(" | ").any(tells_cause),
            _ => !is_frame(&self.message) && telling_words(&self.message) > 0,
        }
    }

    /// The signature is the same for the same error at another time. It is `None` if too little is known to tell.
    /// Fixes are stored under its hash, so a change in its wording loses them.
    pub fn signature(&self) -> Option<String> {
        if !self.is_cause() {
            return None;
        }
        let message = steady(&self.message, self.kind == Kind::Test);
        let lower = message.to_lowercase();
        let names_something = self
            .message
            .split(['`', '\'', '"', '‘', '’'])
            .skip(1)
            .step_by(2)
            .any(|name| name.contains(char::is_alphanumeric));
        let is_surroundings =
            SURROUNDINGS.iter().any(|phrase| lower.contains(phrase)) && !lower.contains("assert");

        let is_syntax = ["SyntaxError", "IndentationError"].iter().any(|name| message.starts_with(name));

        match self.kind {
            // pytest cuts a message to the terminal's width.
            Kind::Test if is_surroundings && !self.message.ends_with("...") => Some(message),
            Kind::Test => Some(format!("{} {message}", self.identity())),
            Kind::Message => Some(message),
            _ if is_surroundings || (names_something && self.kind != Kind::Exception) => Some(message),
            _ if message.split(' ').count() > 4 && !is_syntax => {
                Some(format!("{} {message}", self.file_name()))
            }
            // `mismatched types` or `KeyError: 0` may be anything, even in one file.
            _ => Some(format!("{} {} {message}", self.file_name(), self.line?)),
        }
    }
}

/// Says whether a line is a heading or a closing line. Go heads a package's errors with `# NAME`.
fn is_frame(line: &str) -> bool {
    let lower = line.to_lowercase();
    let is_heading = line.trim_start_matches([':', ' ']).starts_with("# ");
    is_heading || CLOSING_PHRASES.iter().any(|phrase| lower.contains(phrase))
}

/// Counts the words that say more than that something has failed. A path or a name counts once.
fn telling_words(text: &str) -> usize {
    let tells = |word: &&str| {
        steady(word, false).to_lowercase().split_whitespace().any(|piece| !EMPTY_WORDS.contains(&piece))
    };
    text.split_whitespace().filter(tells).count()
}

/// Says whether a line in no known format gives a reason. One that says "failed" must go on to say why.
fn tells_cause(line: &str) -> bool {
    let lower = line.to_lowercase();
    let reason = match ["fail", "abort"].iter().filter_map(|word| lower.rfind(word)).max() {
        Some(at) => {
            let has_fault_before = SURROUNDINGS.iter().any(|phrase| lower[..at].contains(phrase));
            if has_fault_before {
                &lower
            } else {
                lower[at..].split_once(": ").map_or("", |(_, reason)| reason)
            }
        }
        None => &lower,
    };
    let complains = complaints::strength(line) > 0
        || lower.split(|c: char| !c.is_alphabetic()).any(|word| FAULT_WORDS.contains(&word));
    complains && !is_frame(line) && telling_words(reason) > 1
}

/// The words of a message, without what differs from run to run: folders, pids, times and addresses.
/// The `values` that a test compares are kept.
fn steady(message: &str, values: bool) -> String {
    let mut kept: Vec<&str> = Vec::new();
    for word in message.split_whitespace() {
        let word = word.trim_end_matches(['/', '\'', '"', ':', ',']).rsplit('/').next().unwrap_or(word);
        let is_id = word.matches('-').count() >= 4;
        for piece in word.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|piece| !piece.is_empty())
        {
            let is_hash = (piece.len() >= 7 || is_id) && piece.chars().all(|c| c.is_ascii_hexdigit());
            let is_code = kept.last().is_some_and(|last| CODES.contains(&last.to_lowercase().as_str()));
            let is_value = (values || is_code) && piece.len() < 7 && piece.parse::<u32>().is_ok();
            if is_value
                || !(piece.starts_with(|c: char| c.is_ascii_digit()) || is_hash || CALENDAR.contains(&piece))
            {
                kept.push(piece);
            }
        }
    }
    kept.join(" ")
}
