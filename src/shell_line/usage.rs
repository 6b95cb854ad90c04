//! The steps of a line that set a project up, build, check or serve it, and those that ready the shell for them.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::call::{is_assignment, name};
use super::flags::{DISPLAY_VARIABLES, FILTER_VARIABLES, variable_name};
use super::{Call, CheckKind, Line, Packages, Role, Subject, TaskCall, Words};

/// What a command does for a project, in the order in which a newcomer needs them. It is a stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    #[strum(to_string = "Set up")]
    SetUp,
    Build,
    Test,
    Lint,
    Serve,
}

/// With one of these subcommands and no package named, these programs install what the project declares.
#[rustfmt::skip]
const INSTALLERS: [(Words, Words); 8] = [
    (&["npm", "pnpm", "yarn", "bun", "deno"], &["install", "i", "ci"]),
    (&["uv", "poetry", "pdm", "pipenv", "rye", "pixi"], &["sync", "install"]),
    (&["bundle", "composer", "pod", "mise", "asdf", "conan", "vcpkg"], &["install"]),
    (&["mix"], &["deps.get", "setup", "ecto.setup", "ecto.migrate"]),
    (&["cargo"], &["fetch"]),
    (&["dotnet"], &["restore"]),
    (&["rails", "rake"], &["db:migrate", "db:setup", "db:prepare"]),
    (&["artisan"], &["migrate"]),
];
/// The value after one of these flags is no package.
#[rustfmt::skip]
const VALUED_FLAGS: Words = &["--extra", "--group", "--with", "--without", "--only", "-E", "-G", "--python", "-p", "--jobs", "-j",
    "--filter", "-F", "--prefix", "-C", "--dir", "--cwd", "--path", "--package", "-r", "--requirement", "-c", "--index-url", "-i"];
/// With one of these flags an installer does something else than set the project up.
const OTHER_INSTALLS: Words = &["-g", "--global", "--lockfile-only", "--package-lock-only", "--check"];
/// A command that starts with these words prepares a build, a database or an environment.
#[rustfmt::skip]
const SET_UPS: &[Words] = &[&["go", "mod", "download"], &["meson", "setup"], &["configure"], &["alembic", "upgrade"], &["venv"],
    &["uv", "venv"], &["prisma", "migrate", "deploy"], &["prisma", "migrate", "dev"], &["prisma", "generate"], &["manage.py", "migrate"],
    &["drizzle-kit", "migrate"], &["sqlx", "migrate", "run"], &["diesel", "migration", "run"], &["flask", "db", "upgrade"],
    &["conda", "env", "create"], &["git", "submodule", "update"], &["flutter", "pub", "get"], &["dart", "pub", "get"]];
#[rustfmt::skip]
const SET_UP_TASKS: Words = &["setup", "bootstrap", "deps", "migrate", "db:migrate", "db:setup", "db:push", "migration:run", "migrate:dev"];
#[rustfmt::skip]
const SERVERS: &[Words] = &[&["manage.py", "runserver"], &["flask", "run"], &["fastapi", "dev"], &["streamlit", "run"],
    &["docker", "compose", "up"], &["docker-compose", "up"]];
const SERVING_TASKS: Words = &["dev", "serve", "server", "start", "preview", "bootRun"];
/// A command that starts with these words changes which tools the shell finds.
#[rustfmt::skip]
const ACTIVATIONS: &[Words] = &[&["nvm", "use"], &["fnm", "use"], &["conda", "activate"], &["mamba", "activate"],
    &["micromamba", "activate"], &["pyenv", "shell"], &["pyenv", "activate"], &["rbenv", "shell"], &["rvm", "use"], &["sdk", "use"],
    &["workon"], &["module", "load"]];

/// How a step changes its shell for the commands after it.
pub enum Readying {
    /// It activates or exports something. A later step with the same `slot` takes its place.
    Sets { slot: String, command: String },
    /// It takes back the step that has this slot.
    Clears(String),
}

/// Says whether a call starts with one of the `rows`, with or without an interpreter before it.
fn starts_with_any(call: Call, rows: &[Words]) -> bool {
    let words = if call.program() == "python" { &call.0[1..] } else { call.0 };
    let fits = |row: &Words| row.len() <= words.len() && row.iter().zip(words).all(|(a, b)| *a == name(b));
    rows.iter().any(fits)
}

/// Says whether the `arguments` of an installer name no package but the project's own.
fn names_no_package(arguments: &[String]) -> bool {
    let is_own = |(at, word): (usize, &String)| {
        word.starts_with(['-', '.']) || (at > 0 && VALUED_FLAGS.contains(&arguments[at - 1].as_str()))
    };
    arguments.iter().enumerate().all(is_own)
}

fn sets_up(call: Call) -> bool {
    if call.only_lists() || call.has_word(OTHER_INSTALLS) {
        return false;
    }
    let after = |verbs: Words| call.0.iter().position(|word| verbs.contains(&word.as_str()));
    let installs = |(programs, verbs): &(Words, Words)| {
        programs.contains(&call.program())
            && call.verb().is_some_and(|verb| verbs.contains(&verb))
            && after(verbs).is_some_and(|at| names_no_package(&call.0[at + 1..]))
    };
    match (call.program(), call.verb()) {
        ("yarn" | "bundle", None) => call.0.len() == 1,
        ("pip", _) | ("uv", Some("pip")) => {
            after(&["install"]).is_some_and(|at| at + 1 < call.0.len() && names_no_package(&call.0[at + 1..]))
        }
        ("cmake", _) => {
            !call.has_word(&["--build", "--install", "-E", "-P", "--workflow"]) && call.0.len() > 1
        }
        _ => {
            INSTALLERS.iter().any(installs)
                || (starts_with_any(call, SET_UPS) && !call.has_word(&["--name"]))
                || TaskCall::of(call).is_some_and(|task| task.names.iter().any(|n| SET_UP_TASKS.contains(n)))
        }
    }
}

impl Line {
    /// Gives the purpose of step `at`, if its words tell one.
    pub fn purpose(&self, at: usize) -> Option<Purpose> {
        let call = self.call(at);
        let is_serving = |name: &&str| name.split(':').any(|part| SERVING_TASKS.contains(&part));
        let serves = || {
            call.has(Role::Serves)
                || starts_with_any(call, SERVERS)
                || self.steps[at].task.as_ref().is_some_and(|task| task.serves)
                || TaskCall::of(call).is_some_and(|task| task.names.iter().any(is_serving))
        };
        match self.check(at) {
            _ if call.0.is_empty() || call.only_lists() => None,
            _ if sets_up(call) => Some(Purpose::SetUp),
            check if check.is_none_or(|check| check.is_doubtful) && serves() => Some(Purpose::Serve),
            check => check.map(|check| match check.kind {
                CheckKind::Build => Purpose::Build,
                CheckKind::Test => Purpose::Test,
                CheckKind::Lint => Purpose::Lint,
            }),
        }
    }

    /// Says whether step `at` runs the project's own program, which may be a server.
    pub fn runs_own_program(&self, at: usize) -> bool {
        let call = self.call(at);
        (call.has(Role::RunsScript) && !call.has_word(&["-c", "-e"]))
            || matches!((call.program(), call.verb()), ("cargo" | "go" | "dotnet", Some("run")))
            || call.0.first().is_some_and(|first| first.starts_with("./"))
    }

    /// Says whether step `at` means the same when it is typed alone on another day.
    pub fn is_repeatable(&self, at: usize) -> bool {
        let is_passing = |word: &str| word.contains(['$', '`']) || word.starts_with("/tmp/");
        self.steps[at].input.is_none() && !self.call(at).arguments().any(is_passing)
    }

    /// Names the tool of step `at`. Two commands with the same name are variants of each other.
    pub fn tool_of(&self, at: usize) -> String {
        match self.check(at) {
            Some(check) => Subject::of(&self.steps[at], self.call(at), Some(check), Path::new("/")).suite,
            None => [self.call(at).program(), self.call(at).verb().unwrap_or_default()].join(" "),
        }
    }

    /// Says how little of the project step `at` takes in: 0 for all of it, 1 for packages or folders, 2 for files,
    /// and 3 for tests that are picked by name.
    pub fn narrowness(&self, at: usize) -> u8 {
        let Some(check) = self.check(at) else {
            return u8::from(self.call(at).has_word(&["--filter", "-F"]));
        };
        let subject = Subject::of(&self.steps[at], self.call(at), Some(check), Path::new("/"));
        let parts: Vec<&str> = subject.targets.iter().map(|target| target.trim_matches(['.', '/'])).collect();
        match () {
            () if !subject.filters.is_empty() => 3,
            // What follows `cargo test` is a part of the names of tests.
            () if subject.tool.starts_with("cargo") && !parts.is_empty() => 3,
            () if parts.iter().any(|part| part.contains(['.', ':'])) => 2,
            () if parts.iter().any(|part| !part.is_empty()) => 1,
            () => u8::from(matches!(subject.packages, Packages::Picked(_))),
        }
    }

    /// Lists how the steps change the shell, each with the index of its step.
    pub fn readyings(&self) -> Vec<(usize, Readying)> {
        let steps = (0..self.steps.len()).filter(|at| !self.steps[*at].is_hidden);
        steps.flat_map(|at| self.readying(at).into_iter().map(move |change| (at, change))).collect()
    }

    fn readying(&self, at: usize) -> Vec<Readying> {
        let call = self.call(at);
        let sets = |slot: &str| vec![Readying::Sets { slot: slot.into(), command: self.text_of(at) }];
        match (call.program(), call.0) {
            ("source" | ".", [_, file, ..]) if name(file).starts_with("activate") => sets("venv"),
            ("source" | ".", [_, file, ..]) => sets(name(file)),
            ("deactivate", _) => vec![Readying::Clears("venv".into())],
            (program, [_, verb]) if verb == "deactivate" => vec![Readying::Clears(program.into())],
            (program, _) if starts_with_any(call, ACTIVATIONS) => sets(program),
            // The step of a declaration holds its whole text as one word.
            ("export", [_, text]) => match text.split_once(' ') {
                Some(("unset", names)) => {
                    names.split(' ').map(|name| Readying::Clears(name.into())).collect()
                }
                Some(("export", first)) if is_assignment(first) => {
                    let slot = variable_name(first);
                    let is_needed = !DISPLAY_VARIABLES.contains(&slot) && !FILTER_VARIABLES.contains(&slot);
                    Vec::from_iter(
                        is_needed.then(|| Readying::Sets { slot: slot.into(), command: text.clone() }),
                    )
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }
}
