//! The arguments of a task runner: which tasks it is asked for, where, and what it passes on to them.

use super::call::is_assignment;
use super::reach::{Reach, flag_at};
use super::{Call, Role, Words};

/// These words say that the name of a task follows.
const RUN_VERBS: Words = &["run", "run-script"];
#[rustfmt::skip]
const SCRIPT_RUNNERS: Words = &["npm", "pnpm", "yarn", "bun", "turbo", "nx", "lerna", "run-s", "run-p", "npm-run-all"];
/// These flags of task runners take a value, as do those that [`Reach`] knows.
#[rustfmt::skip]
const VALUED_FLAGS: Words = &["-x", "--tests", "--reporter", "--loglevel", "--workspace-concurrency", "--concurrency",
    "--output-logs", "--log-order", "--ui", "--output-style", "--base", "--head", "--names", "--prefix-colors", "--success",
    "--max-parallel", "--configuration"];
/// These flags change only how a runner of a package's scripts schedules and shows them.
#[rustfmt::skip]
const SCHEDULING_FLAGS: Words = &["--if-present", "--no-bail", "--parallel", "--sequential", "--stream", "--aggregate-output",
    "--workspace-concurrency", "--concurrency", "--continue", "--force", "--no-cache", "--skip-nx-cache", "--output-logs",
    "--log-order", "--ui", "--output-style", "--loglevel", "--all", "-A", "--topological", "--keep-going"];

pub struct TaskCall<'a> {
    pub runner: &'a str,
    /// With no name, the runner takes its default task.
    pub names: Vec<&'a str>,
    /// The runner hands these to the task.
    pub arguments: Vec<&'a str>,
    /// Each is a `NAME=VALUE` that overrides a variable of the runner's file.
    pub variables: Vec<&'a str>,
    pub reach: Reach,
    /// These are the indices of the words that say which task runs where.
    pub(super) own_words: Vec<usize>,
}

impl<'a> TaskCall<'a> {
    /// Reads an unwrapped call. A runner's own command, such as `pnpm install`, is no call of a task.
    pub fn of(call: Call<'a>) -> Option<Self> {
        if !call.has(Role::RunsTask) || call.only_lists() || call.checks_itself() {
            return None;
        }
        let mut task = Self {
            runner: call.program(),
            names: Vec::new(),
            arguments: Vec::new(),
            variables: Vec::new(),
            reach: Reach::default(),
            own_words: vec![0],
        };
        let (mut at, mut verb) = (1, None);
        while let Some(word) = call.0.get(at).map(String::as_str) {
            if word == "--" {
                task.arguments.extend(call.0[at + 1..].iter().map(String::as_str));
                break;
            }
            at += if !task.names.is_empty() && call.has(Role::PassesArguments) {
                task.arguments.push(word);
                1
            } else if word.starts_with('-') {
                task.take_flag(call, at)
            } else {
                task.take_word(call, at, &mut verb)?
            };
        }

        if matches!(task.runner, "turbo" | "lerna") || verb == Some("run-many") {
            task.reach.packages.widen();
        }
        (!task.names.is_empty() || call.has(Role::HasDefaultTask)).then_some(task)
    }

    /// Takes in the flag at `at`, and gives the number of words that it has used.
    fn take_flag(&mut self, call: Call<'a>, at: usize) -> usize {
        let (flag, value, words) = flag_at(call.0, at);
        let used = match self.reach.take(call, at) {
            0 if self.runner == "nx" && matches!(flag, "-t" | "--target" | "--targets") => {
                self.names.extend(value.into_iter().flat_map(|names| names.split(',')));
                words
            }
            0 => {
                let is_count = value.is_some_and(|value| value.parse::<u32>().is_ok());
                let is_valued = VALUED_FLAGS.contains(&flag)
                    || is_count
                    || (self.runner == "concurrently" && matches!(flag, "-n" | "-c" | "-p" | "-s"));
                let used = if is_valued { words } else { 1 };
                if !SCHEDULING_FLAGS.contains(&flag) && (flag, self.runner) != ("-k", "make") {
                    return used;
                }
                used
            }
            used => used,
        };
        self.own_words.extend(at..at + used);
        used
    }

    /// Takes in the word at `at`, which is no flag. It gives `None` for a command of the runner's own.
    fn take_word(&mut self, call: Call<'a>, at: usize, verb: &mut Option<&'a str>) -> Option<usize> {
        let word = call.0[at].as_str();
        let is_first = self.names.is_empty() && verb.is_none();
        let mut used = 1;
        match (self.runner, word) {
            _ if is_assignment(word) => {
                self.variables.push(word);
                return Some(1);
            }
            ("yarn", "workspace") if is_first => {
                self.reach.packages.pick(call.0.get(at + 1)?.clone());
                used = 2;
            }
            ("yarn", "workspaces" | "foreach") if is_first => self.reach.packages.widen(),
            ("nx", "run-many") | ("deno", "task") | ("mise", "r") if is_first => *verb = Some(word),
            ("nx", "affected") if is_first => {
                self.reach.packages.pick("[changed]".into());
                *verb = Some(word);
            }
            _ if is_first
                && RUN_VERBS.contains(&word)
                && call.has_own_commands()
                && self.runner != "deno" =>
            {
                *verb = Some(word)
            }
            _ if is_first && call.is_own_command(word) => return None,
            ("nx", _) if *verb == Some("run") && self.names.is_empty() => {
                let (project, target) = word.split_once(':')?;
                self.reach.packages.pick(project.into());
                self.names.push(target);
            }
            ("nx", _) if !self.names.is_empty() && (verb.is_none() || call.0[at - 1] == "-p") => {
                self.reach.packages.pick(word.into())
            }
            ("npm" | "pnpm", "t" | "tst") if is_first => self.names.push("test"),
            _ if self.names.is_empty() || call.has(Role::TakesSeveralTasks) => self.names.push(word),
            _ => {
                self.arguments.push(word);
                return Some(1);
            }
        }
        self.own_words.extend(at..at + used);
        Some(used)
    }

    /// Says whether the task is a script of a `package.json`.
    pub fn is_script(&self) -> bool {
        SCRIPT_RUNNERS.contains(&self.runner)
    }
}
