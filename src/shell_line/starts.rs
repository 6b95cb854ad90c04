//! The commands by which a line's own shell starts its checks, and whether a function can stand in for their programs.

use super::call::is_assignment;
use super::{Call, Line, Role, Words};

/// These tell a function from a program.
const ASKING: Words =
    &["type", "which", "whence", "where", "hash", "-v", "-V", "declare", "typeset", "functions"];

/// One step as its shell runs it: the first program, which may be a wrapper, and the arguments of that.
pub struct Start<'a> {
    pub step: usize,
    pub program: &'a str,
    pub arguments: &'a [String],
    pub is_check: bool,
    pub is_piped: bool,
}

impl Start<'_> {
    /// Lists the arguments that surely reach the program as they stand.
    pub fn fixed_arguments(&self) -> impl Iterator<Item = &String> {
        let may_change = |c| "$`*?[{(~\\'\"".contains(c);
        self.arguments.iter().filter(move |word| !word.contains(may_change))
    }
}

impl Line {
    /// Lists the steps that start with the same program as a check does. `text` is what has been parsed.
    ///
    /// A program is left out if the line could notice a function of its name: by asking about it, or by running it in
    /// the background, where `$!` must be the program itself.
    pub fn check_starts(&self, text: &str) -> Vec<Start<'_>> {
        let checks: Vec<usize> = self.checks().map(|(at, _)| at).collect();
        let mut starts: Vec<Start> =
            (0..self.steps.len()).filter_map(|at| self.start(at, checks.contains(&at))).collect();
        let is_unnoticed = |program: &&str| {
            !asks_about(text, program)
                && !starts.iter().any(|start| start.program == *program && self.is_in_background(start.step))
        };
        let of_checks = starts.iter().filter(|start| start.is_check);
        let programs: Vec<&str> = of_checks.map(|start| start.program).filter(is_unnoticed).collect();
        starts.retain(|start| programs.contains(&start.program));
        starts
    }

    fn start(&self, at: usize, is_check: bool) -> Option<Start<'_>> {
        let step = &self.steps[at];
        let words = if step.shell_call.is_empty() { &step.words } else { &step.shell_call };
        let first = words.iter().position(|word| !is_assignment(word) && word != "time" && word != "-p")?;
        let (program, arguments) = words[first..].split_first()?;

        let is_plain = program.chars().all(|c| c.is_ascii_alphanumeric() || "-_./+".contains(c))
            && !program.starts_with(['-', '+']);
        let is_builtin = !program.contains('/') && Call(&words[first..]).has(Role::Builtin);
        let is_piped = step.is_stage;
        (is_plain && !is_builtin).then_some(Start { step: at, program, arguments, is_check, is_piped })
    }
}

/// Reads the text and not the steps, since the question mostly stands in a substitution.
fn asks_about(text: &str, program: &str) -> bool {
    text.split([';', '|', '&', '\n', '(', ')', '`']).any(|command| {
        let words: Vec<&str> =
            command.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
        let asks = |at: &usize| {
            let is_flag = words[*at].starts_with('-');
            ASKING.contains(&words[*at]) && (!is_flag || words[..*at].last() == Some(&"command"))
        };
        (0..words.len()).find(asks).is_some_and(|at| words[at + 1..].contains(&program))
    })
}
