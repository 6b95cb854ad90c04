//! Which test, build or lint a call runs: directly, as a task of the project's, or by a script.

use serde::{Deserialize, Serialize};

use super::call::name;
use super::steps::Step;
use super::targets::Targets;
use super::{Call, Reach, Role, Task, TaskCall, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    Test,
    Build,
    Lint,
}

/// The words in the name of a task or a script that make it a check.
const TASKS: [(CheckKind, Words); 3] = [
    (CheckKind::Test, &["test", "tests", "runtests", "unittest", "spec", "e2e", "verify", "ci", "t"]),
    (CheckKind::Lint, &["lint", "typecheck", "check", "vet", "clippy"]),
    (CheckKind::Build, &["build", "compile", "all", "package", "assemble", "html", "docs"]),
];
/// A task with one of these in its name does something else, whatever else the name holds.
#[rustfmt::skip]
const OTHER_TASKS: Words = &["serve", "dev", "fix", "clean", "install", "add", "remove", "setup", "db", "update", "deploy", "gen",
    "generate", "data", "start"];
/// A task with one of these in its name does something else, unless the name also says that it checks.
#[rustfmt::skip]
const UNLIKELY_TASKS: Words = &["run", "bootrun", "server", "preview", "watch", "storybook", "up", "down", "stop", "restart", "logs",
    "shell", "console", "help", "release", "publish", "migrate", "seed", "codegen", "uninstall"];
/// With one of these, a check does not check.
const IDLE_FLAGS: Words = &["--init"];
pub(super) const WATCH_FLAGS: Words = &["--watch", "--watchAll"];

#[derive(Clone, Debug)]
pub struct Check {
    pub kind: CheckKind,
    /// The program with its subcommand or task, such as `cargo test` or `npm lint`.
    pub tool: String,
    /// The indices of the words that the tool stands for.
    pub(super) own_words: Vec<usize>,
    /// It is a task or a script, whose exit code need not be that of the tools that it runs.
    pub is_indirect: bool,
    /// Only its output would show that it checks anything.
    pub is_doubtful: bool,
    /// It is a task of which neither the name nor a file says anything. It is doubtful, and its kind is a guess.
    pub is_guess: bool,
    /// This is where flags send it, its wrappers' too.
    pub reach: Reach,
}

impl Check {
    /// Gives the check that a step runs. `call` is what the step runs behind its wrappers.
    pub(super) fn of(step: &Step, call: Call) -> Option<Self> {
        if call.0.is_empty() || call.only_lists() || call.has_word(IDLE_FLAGS) || Targets::of(call).are_idle {
            return None;
        }
        if (call.program(), call.verb()) == ("cargo", Some("watch")) {
            return Self::cargo_watch(call);
        }
        let named = step.task.as_ref().and_then(|task| task.kind);
        let mut check = match (Self::direct(call), TaskCall::of(call)) {
            (Some(mut check), _) => {
                check.own_words.extend(check.reach.follow(call));
                Some(check)
            }
            (None, Some(asked)) if !is_file(&asked) => Self::task(&asked, step.task.as_ref()),
            (None, _) => Self::script(call),
        };
        if let Some(kind) = named {
            let found = check.unwrap_or_else(|| Self {
                is_indirect: true,
                ..Self::new(kind, call.program().into(), vec![0])
            });
            check = Some(Self { kind, is_doubtful: false, is_guess: false, ..found });
        }
        let mut check = check?;
        check.reach.follow_wrappers(&step.words[..step.words.len() - call.0.len()]);
        Some(check)
    }

    fn new(kind: CheckKind, tool: String, own_words: Vec<usize>) -> Self {
        let reach = Reach::default();
        Self { kind, tool, own_words, is_indirect: false, is_doubtful: false, is_guess: false, reach }
    }

    /// `cargo watch` runs what follows each `-x`, `-s` or `--`, and by default `cargo check`.
    fn cargo_watch(call: Call) -> Option<Self> {
        let orders = call.0.iter().enumerate().filter_map(|(at, flag)| {
            let (program, rest) = match flag.as_str() {
                "-x" | "--exec" => ("cargo", call.0.get(at + 1..at + 2)?),
                "-s" | "--shell" => ("", call.0.get(at + 1..at + 2)?),
                "--" => ("", &call.0[at + 1..]),
                _ => return None,
            };
            Some(
                format!("{program} {}", rest.join(" "))
                    .split_whitespace()
                    .map(Into::into)
                    .collect::<Vec<_>>(),
            )
        });
        let kinds: Option<Vec<CheckKind>> =
            orders.map(|words| Some(Self::direct(Call(&words))?.kind)).collect();
        let kind = kinds?.into_iter().min().unwrap_or(CheckKind::Build);
        Some(Self::new(kind, "cargo watch".into(), [0].into_iter().chain(call.verb_at()).collect()))
    }

    fn direct(call: Call) -> Option<Self> {
        // minitest has no program of its own: a file of tests runs itself.
        let is_tests = |path: &str| {
            path.ends_with("_test.rb") || (name(path).starts_with("test_") && path.ends_with(".rb"))
        };
        if call.program() == "ruby" && call.verb().is_some_and(is_tests) && !call.has_word(&["-c"]) {
            return Some(Self::new(CheckKind::Test, "minitest".into(), vec![0]));
        }
        let (kind, at) = call.roles().find_map(|(role, at)| match role {
            Role::Checks(kind) => Some((kind, at)),
            _ => None,
        })?;
        let kind = if call.has_word(&["--no-run"]) { CheckKind::Build } else { kind };
        Some(match (call.program(), at) {
            ("vitest", _) if call.verb() == Some("run") => {
                Self::new(kind, "vitest".into(), [0].into_iter().chain(call.verb_at()).collect())
            }
            ("cargo", _) if call.0[at] == "nextest" => {
                let run = call.0.iter().position(|word| word == "run" || word == "r");
                Self::new(kind, "cargo nextest".into(), [0, at].into_iter().chain(run).collect())
            }
            ("phpstan", _) => Self::new(kind, "phpstan".into(), vec![0, at]),
            ("prettier", _) => Self::new(kind, "prettier --check".into(), vec![0, at]),
            (program, 0) => Self::new(kind, program.into(), vec![0]),
            (program, _) => Self::new(kind, format!("{program} {}", call.0[at]), vec![0, at]),
        })
    }

    /// A task is a check by what its project's files say that it runs, and where they do not tell, by its name.
    fn task(asked: &TaskCall, task: Option<&Task>) -> Option<Self> {
        let runner = asked.runner;
        let kind_of = |name: &str| match name {
            "install" if runner.starts_with("mvn") => Some(CheckKind::Build),
            _ => kind_by_name(name),
        };
        let is_other = |name: &str| {
            kind_of(name).is_none() && (has_part(name, OTHER_TASKS) || has_part(name, UNLIKELY_TASKS))
        };
        let mut names: Vec<&str> = asked.names.iter().copied().filter(|name| !is_other(name)).collect();
        let does_other = names.is_empty() && !asked.names.is_empty();
        if does_other {
            names.clone_from(&asked.names);
        }
        let by_name = names.iter().filter_map(|name| kind_of(name)).min();
        let by_name = by_name.or((names.is_empty() && runner.ends_with("make")).then_some(CheckKind::Build));

        let inner = |step: &Step| Self::of(step, Call(&step.words).unwrapped());
        let inner: Vec<Self> = task.iter().flat_map(|task| &task.checks).filter_map(inner).collect();
        let by_content = inner.iter().filter(|check| !check.is_doubtful).map(|check| check.kind).min();
        let kind = match task {
            Some(Task { kind: Some(kind), .. }) => Some(*kind),
            // Tests may have a server beside them.
            Some(task) if task.serves && by_content != Some(CheckKind::Test) => return None,
            // `deploy` may build first, and `dev` may be a compiler that watches.
            Some(task) if does_other && (task.does_more || task.has_word(&["--watch", "-w"])) => return None,
            Some(task) if !task.does_more && inner.iter().all(|check| !check.is_doubtful) => {
                Some(by_content?)
            }
            _ => by_name.into_iter().chain(by_content).min(),
        };
        let may_check = !does_other && task.is_none_or(|task| task.is_obscure || !inner.is_empty());
        if kind.is_none() && !may_check {
            return None;
        }

        let tool = [runner.trim_end_matches('w')].into_iter().chain(names).collect::<Vec<_>>().join(" ");
        Some(Self {
            is_indirect: true,
            is_doubtful: kind.is_none(),
            is_guess: kind.is_none(),
            reach: asked.reach.clone(),
            ..Self::new(kind.unwrap_or(CheckKind::Test), tool, asked.own_words.clone())
        })
    }

    fn script(call: Call) -> Option<Self> {
        let at = if call.has(Role::RunsScript) {
            call.arguments().position(|word| !word.starts_with('-') && word != "run")? + 1
        } else {
            0
        };
        let path = &call.0[at];
        let (stem, ending) = name(path).split_once('.').unwrap_or((name(path), ""));
        if !path.contains(['/', '.']) || path.contains(char::is_whitespace) {
            return None;
        }

        let has_verb =
            matches!(stem, "manage" | "setup") && call.0.get(at + 1).is_some_and(|word| word == "test");
        let kind = if has_verb { CheckKind::Test } else { kind_by_name(stem).or(kind_by_name(ending))? };
        // `test_cart.py` or `verify_fix.py` may only define tests, or print what it finds.
        let plain = stem.trim_start_matches("run").trim_start_matches(['_', '-']);
        let is_runner =
            TASKS.iter().any(|(_, names)| names.contains(&plain)) && (ending != "py" || plain != stem);
        let own_words = (0..=at + usize::from(has_verb)).collect();
        let check = Self::new(kind, path.trim_start_matches("./").into(), own_words);
        Some(Self { is_indirect: true, is_doubtful: !is_runner && !has_verb, ..check })
    }
}

/// bun takes a file where it takes the name of a script.
fn is_file(asked: &TaskCall) -> bool {
    let has_ending = |name: &&str| [".ts", ".js", ".mjs", ".tsx"].iter().any(|ending| name.ends_with(ending));
    asked.runner == "bun" && asked.names.iter().any(has_ending)
}

fn has_part(name: &str, parts: Words) -> bool {
    name.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|part| parts.contains(&part))
}

pub(super) fn kind_by_name(name: &str) -> Option<CheckKind> {
    TASKS
        .iter()
        .find(|(_, parts)| has_part(name, parts) && !has_part(name, OTHER_TASKS))
        .map(|(kind, _)| *kind)
}
