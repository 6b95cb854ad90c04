//! One program with its arguments, and the roles that the rows give it.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Words;
use super::programs::{ROWS, Role, Row, When};

/// With one of these, any program only tells what it would do.
#[rustfmt::skip]
const LISTING_FLAGS: Words = &["--version", "-version", "--help", "--collect-only", "--co", "--list", "-list", "--listTests",
    "--listFilesOnly", "--dry-run", "--just-print", "--showConfig", "--print-config", "--fixtures", "--markers", "--setup-plan",
    "--show-files", "--show-settings"];
/// yarn, pnpm and bun run these from the project's packages, with no word between.
#[rustfmt::skip]
const PACKAGE_BINARIES: Words = &["jest", "vitest", "mocha", "ava", "tsc", "tsgo", "vue-tsc", "svelte-check", "eslint", "oxlint", "biome",
    "prettier", "stylelint", "playwright", "cypress", "turbo", "nx", "lerna", "vite", "next", "tsx"];
/// These programs often carry their version in their name.
const VERSIONED: Words =
    &["python", "gcc", "g++", "clang", "clang++", "pip", "bash", "zsh", "ksh", "php", "ruby"];
const SHELL_OPTIONS: Words = &["--rcfile", "--init-file", "--init-command", "-C", "-o", "+o", "-O"];

/// The words of a simple command, without their quotes.
#[derive(Clone, Copy)]
pub struct Call<'a>(pub &'a [String]);

pub(super) fn rows(program: &str) -> impl Iterator<Item = &'static Row> + use<> {
    static BY_NAME: LazyLock<HashMap<&str, Vec<&Row>>> = LazyLock::new(|| {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for row in ROWS {
            row.1.iter().for_each(|name| by_name.entry(*name).or_default().push(row));
        }
        by_name
    });
    BY_NAME.get(program).into_iter().flatten().copied()
}

/// A program's name without its folder, its version, and the dash of a login shell.
pub(super) fn name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    let name = name.strip_prefix('-').unwrap_or(name);
    let name = name.strip_suffix(".phar").unwrap_or(name);
    let bare = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c));
    if VERSIONED.contains(&bare) { bare } else { name }
}

pub(super) fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

impl<'a> Call<'a> {
    pub fn program(self) -> &'a str {
        self.0.first().map_or("", |first| name(first))
    }

    pub(super) fn arguments(self) -> impl Iterator<Item = &'a str> {
        self.0.iter().skip(1).map(String::as_str)
    }

    pub(super) fn has_word(self, words: Words) -> bool {
        self.arguments().any(|word| words.contains(&word))
    }

    /// The index of its subcommand: the first argument that is neither a flag nor the value of one.
    pub(super) fn verb_at(self) -> Option<usize> {
        let is_valued = |flag: &str| {
            rows(self.program()).any(|row| matches!(row.0, Role::HasOptions(flags) if flags.contains(&flag)))
        };
        (1..self.0.len()).find(|at| !self.0[*at].starts_with(['-', '+']) && !is_valued(&self.0[at - 1]))
    }

    pub(super) fn verb(self) -> Option<&'a str> {
        self.verb_at().map(|at| self.0[at].as_str())
    }

    /// The index of the word by which it meets a row's condition. For a row that asks for nothing, that is 0.
    fn meets(self, when: When) -> Option<usize> {
        let find = |test: &dyn Fn(&str) -> bool| self.arguments().position(test).map(|at| at + 1);
        let verb = |verbs: Words| self.verb_at().filter(|at| verbs.contains(&self.0[*at].as_str()));
        match when {
            When::Always => Some(0),
            When::NoVerb => self.verb_at().is_none().then_some(0),
            When::Next(words) => words.contains(&self.arguments().next()?).then_some(1),
            When::Verb(verbs) => {
                verb(verbs).or_else(|| find(&|word| word.starts_with('-') && verbs.contains(&word)))
            }
            When::VerbWith(verbs, words) => verb(verbs).filter(|at| Call(&self.0[*at..]).has_word(words)),
            When::Word(words) => find(&|word| words.contains(&word)),
            When::Without(starts) => {
                (self.0.len() > 1 && self.meets(When::Prefix(starts)).is_none()).then_some(0)
            }
            When::Prefix(starts) => find(&|word| starts.iter().any(|start| word.starts_with(start))),
        }
    }

    /// Its roles in the order of the rows, each with the index of the word that gives it.
    pub(super) fn roles(self) -> impl Iterator<Item = (Role, usize)> {
        rows(self.program()).filter_map(move |Row(role, _, when)| Some((*role, self.meets(*when)?)))
    }

    pub fn has(self, role: Role) -> bool {
        rows(self.program()).any(|row| row.0 == role && self.meets(row.2).is_some())
    }

    /// The command that the assignments and wrappers at its start run.
    pub(super) fn unwrapped(mut self) -> Self {
        loop {
            self.0 = &self.0[self.0.iter().take_while(|word| is_assignment(word)).count()..];
            match self.behind_wrapper().filter(|rest| !rest.is_empty()) {
                Some(rest) => self.0 = rest,
                None => return self,
            }
        }
    }

    pub(super) fn behind_wrapper(self) -> Option<&'a [String]> {
        let next = self.arguments().next()?;
        match self.program() {
            "npm" | "pnpm" | "yarn" | "bun" => return self.behind_package_manager(),
            "php" => {
                let at = self.verb_at()?;
                let is_tool = self.0[at].contains("bin/")
                    || self.0[at].ends_with(".phar")
                    || name(&self.0[at]) == "artisan";
                return is_tool.then(|| &self.0[at..]);
            }
            // `command -v` only looks.
            "command" if next.starts_with('-') => return None,
            "python" => {
                let at =
                    self.0.iter().position(|word| word == "-m" || word == "-c" || word.ends_with(".py"))?;
                return (self.0[at] == "-m").then(|| &self.0[at + 1..]);
            }
            _ => {}
        }

        let (mut rest, valued, own) = self.roles().find_map(|(role, at)| match role {
            Role::Wraps { valued, own } => Some((&self.0[at + 1..], valued, own)),
            _ => None,
        })?;
        // These name their tools or their secrets before the dashes.
        if matches!(self.program(), "mise" | "doppler" | "infisical" | "dotenvx" | "op") {
            return rest.splitn(2, |word| word == "--").nth(1);
        }
        while let Some(flag) = rest.first().filter(|word| word.starts_with('-')) {
            rest = rest.get(1 + usize::from(valued.contains(&flag.as_str()))..)?;
        }
        rest.get(own..)
    }

    /// A package manager runs a package's program after `exec`, and most do so for its bare name too.
    fn behind_package_manager(self) -> Option<&'a [String]> {
        let mut at = self.verb_at()?;
        if (self.program(), self.0[at].as_str()) == ("yarn", "workspace") {
            at += 2;
        }
        let rest = self.0.get(at + 1..)?;
        match self.0[at].as_str() {
            "exec" | "dlx" | "x" => {
                Some(&rest[rest.iter().take_while(|word| word.starts_with('-')).count()..])
            }
            // With no arguments, `pnpm prettier` is rather a script of that name.
            word => {
                let is_whole = !rest.is_empty() || Call(&self.0[at..]).checks_itself();
                (self.program() != "npm" && PACKAGE_BINARIES.contains(&word) && is_whole)
                    .then(|| &self.0[at..])
            }
        }
    }

    /// Says whether it is a check by its rows, as `bun test` is, whatever the project's tasks are.
    pub(super) fn checks_itself(self) -> bool {
        self.roles().any(|(role, _)| matches!(role, Role::Checks(_)))
    }

    /// Says whether it is a task runner that has commands of its own beside the project's tasks.
    pub(super) fn has_own_commands(self) -> bool {
        self.roles().any(|(role, _)| matches!(role, Role::HasCommands(_) | Role::HasCommandsBut(_)))
    }

    pub(super) fn is_own_command(self, word: &str) -> bool {
        self.roles().any(|(role, _)| match role {
            Role::HasCommands(commands) => commands.contains(&word),
            Role::HasCommandsBut(tasks) => !tasks.contains(&word),
            _ => false,
        })
    }

    pub(super) fn only_lists(self) -> bool {
        self.has_word(LISTING_FLAGS) || self.has(Role::Lists)
    }

    /// Whether it only shows something.
    pub(super) fn only_looks(self) -> bool {
        self.0.is_empty() || self.only_lists() || (self.has(Role::Looks) && !self.has(Role::Acts))
    }

    /// Whether it only prepares the shell for what follows.
    pub(super) fn prepares(self) -> bool {
        self.0.is_empty() || self.has(Role::Prepares)
    }

    /// Whether it is a shell that has been given no script, and so takes commands from its terminal.
    pub fn is_interactive_shell(self) -> bool {
        let shell = if self.program() == "busybox" { Call(&self.0[1..]) } else { self };
        let mut words = shell.arguments();
        while let Some(word) = words.next() {
            let takes_script =
                word.starts_with("--command") || (!word.starts_with("--") && word.contains('c'));
            if SHELL_OPTIONS.contains(&word) {
                words.next();
            } else if takes_script || !word.starts_with(['-', '+']) {
                return false;
            }
        }
        shell.has(Role::Shell)
    }
}
