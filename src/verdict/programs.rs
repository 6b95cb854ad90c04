//! What programs are for. Each table's entries are words with a space between them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    Test,
    Build,
    Lint,
}

/// What runs the command that follows it: its words, its flags that take a value, and its own arguments.
const WRAPPERS: [(&str, &str, usize); 29] = [
    ("env", "-u -C", 0),
    ("time", "-f -o", 0),
    ("command", "", 0),
    ("builtin", "", 0),
    ("exec", "", 0),
    ("nice", "-n", 0),
    ("nohup", "", 0),
    ("sudo", "-u -g", 0),
    ("stdbuf", "", 0),
    ("timeout", "-k -s", 1),
    ("xvfb-run", "-s -n", 0),
    ("npx", "-p --package", 0),
    ("bunx", "", 0),
    ("uvx", "--with --from --python", 0),
    ("npm exec", "", 0),
    ("pnpm exec", "", 0),
    ("pnpm dlx", "", 0),
    ("yarn exec", "", 0),
    ("uv run", "--with --extra --group --python -p --package --project --directory", 0),
    ("poetry run", "", 0),
    ("pipenv run", "", 0),
    ("pdm run", "", 0),
    ("hatch run", "", 0),
    ("conda run", "-n -p", 0),
    ("coverage run", "", 0),
    ("bundle exec", "", 0),
    ("mise exec", "", 0),
    ("mise x", "", 0),
    ("direnv exec", "", 1),
];

/// Programs that are a check, with the subcommands that make them one if they need any.
const CHECKS: [(CheckKind, &str, &str); 12] = [
    (
        CheckKind::Test,
        "pytest py.test unittest nose2 jest vitest mocha ava rspec phpunit ctest bats prove gotestsum",
        "",
    ),
    (
        CheckKind::Test,
        "cargo go deno bun dotnet swift mix zig bazel playwright rails flutter dart meson sbt",
        "test t nextest",
    ),
    (CheckKind::Test, "node", "--test"),
    (CheckKind::Test, "tox nox", ""),
    (CheckKind::Build, "gcc g++ cc c++ clang clang++ javac rustc tsc ninja sphinx-build", ""),
    (CheckKind::Build, "cargo", "build b check c doc"),
    (CheckKind::Build, "go dotnet swift zig bazel vite next mix meson sbt", "build compile"),
    (CheckKind::Build, "cmake", "--build"),
    (
        CheckKind::Lint,
        "eslint oxlint stylelint flake8 pylint mypy pyright shellcheck rubocop staticcheck golint revive",
        "",
    ),
    (CheckKind::Lint, "cargo go deno ruff biome", "clippy vet lint check"),
    (CheckKind::Lint, "golangci-lint pre-commit", "run"),
    (CheckKind::Lint, "cargo ruff prettier black isort rustfmt", "--check"),
];

/// Programs that run a task of the project's own, by its name.
const TASK_RUNNERS: &str =
    "make gmake just task mise npm pnpm yarn bun rake turbo nx composer deno mvn mvnw gradle gradlew";
const TASKS: [(CheckKind, &str); 3] = [
    (CheckKind::Test, "test tests runtests unittest spec e2e verify ci t"),
    (CheckKind::Lint, "lint typecheck check vet clippy"),
    (CheckKind::Build, "build compile all package assemble html docs"),
];
/// A task with one of these in its name does something else, whatever else the name holds.
const OTHER_TASKS: &str =
    "watch serve dev fix clean install add remove setup db update deploy gen generate data start";
/// With one of these, a check does not check.
const IDLE_FLAGS: &str = "--watch --watchAll --init";
/// With one of these, any program only tells what it would do.
const LISTING_FLAGS: &str = "--version -version --help --collect-only --co --list -list --listTests --listFilesOnly \
    --dry-run --just-print --showConfig --print-config --fixtures --markers --setup-plan --show-files --show-settings";
const INTERPRETERS: &str = "python node bash sh zsh ruby perl php tsx";

/// Programs that change nothing, unless their output is redirected.
const LOOKERS: &str = "ls cat echo printf pwd grep egrep rg ag head tail less more wc which whereis type true : sleep clear \
    diff cmp stat file tree ps pgrep nl jq cut tr sort uniq du df date awk sed find fd xxd od column tee printenv env \
    basename dirname realpath whoami id uname man bat strings journalctl dmesg history wait";
const GIT_LOOKS: &str = "status diff log show branch blame grep ls-files rev-parse remote describe reflog";
const LOG_KEEPERS: &str = "docker podman kubectl gh";
const SETUP: &str = "cd pushd popd export set source . unset trap shopt ulimit umask alias";

pub fn is_in(list: &str, word: &str) -> bool {
    // Most words are in no list, which a search tells much sooner than a split.
    !word.is_empty()
        && list.contains(word)
        && list.as_bytes().split(|byte| *byte == b' ').any(|known| known == word.as_bytes())
}

/// A program's name without its folder, and an interpreter's without its version.
pub fn name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    let bare = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c));
    if is_in("python gcc g++ clang clang++ pip", bare) { bare } else { name }
}

pub fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

/// The command that the wrappers before it run.
pub fn unwrapped(mut words: &[String]) -> &[String] {
    loop {
        words = &words[words.iter().take_while(|word| is_assignment(word)).count()..];
        match behind_wrapper(words).or_else(|| module(words)).filter(|rest| !rest.is_empty()) {
            Some(rest) => words = rest,
            None => return words,
        }
    }
}

fn behind_wrapper(words: &[String]) -> Option<&[String]> {
    let (first, rest) = words.split_first()?;
    let program = name(first);
    if is_in("yarn pnpm", program)
        && rest.first().is_some_and(|next| is_in("jest vitest mocha tsc eslint playwright", next))
    {
        return Some(rest);
    }
    let (mut rest, valued, own) = WRAPPERS.iter().find_map(|(wrapper, valued, own)| {
        let rest = match wrapper.strip_prefix(program)? {
            "" => rest,
            second => rest.split_first().filter(|(word, _)| second.strip_prefix(' ') == Some(word))?.1,
        };
        Some((rest, valued, *own))
    })?;

    // `command -v` only looks, and mise names its tools before the dashes.
    if first == "command" && rest.first().is_some_and(|flag| flag.starts_with('-')) {
        return None;
    } else if program == "mise" {
        return rest.splitn(2, |word| word == "--").nth(1);
    }
    while let Some(flag) = rest.first().filter(|word| word.starts_with('-')) {
        rest = rest.get(1 + usize::from(is_in(valued, flag))..)?;
    }
    rest.get(own..)
}

/// `python -m NAME` is `NAME`.
fn module(words: &[String]) -> Option<&[String]> {
    let (_, rest) = words.split_first().filter(|(first, _)| name(first) == "python")?;
    let flags = rest.iter().position(|word| word == "-m" || word == "-c" || word.ends_with(".py"))?;
    (rest[flags] == "-m").then(|| &rest[flags + 1..])
}

pub struct Check {
    pub kind: CheckKind,
    /// Such as `cargo test` or `npm lint`.
    pub tool: String,
    /// The indices of the words that the tool stands for.
    pub own_words: Vec<usize>,
    /// A task or a script, whose exit code need not be that of the tools that it runs.
    pub is_indirect: bool,
    /// Only a runner's summary would show that it tests anything.
    pub is_doubtful: bool,
    /// Where a flag sends it, from the folder of its step.
    pub folder: PathBuf,
}

/// The check that unwrapped words run.
pub fn check(words: &[String]) -> Option<Check> {
    let mut check = check_in_place(words)?;
    let program = name(&words[0]);
    for (at, word) in words.iter().enumerate().take_while(|(_, word)| *word != "--") {
        let (flag, given) =
            word.split_once('=').map_or((word.as_str(), None), |(flag, value)| (flag, Some(value)));
        let Some(value) = given.or(words.get(at + 1).map(String::as_str)) else { continue };
        match flag {
            "-C" if is_in("make gmake ninja go pnpm", program) => check.folder.push(value),
            "--directory" | "--prefix" | "--cwd" | "--dir" if check.is_indirect => check.folder.push(value),
            "--manifest-path" => check.folder.extend(Path::new(value).parent()),
            // Another file or package has other tasks of the same name.
            "-f" | "--file" | "-w" | "--workspace" | "-pl" if is_in("make gmake mvn mvnw npm", program) => {
                check.tool += &format!(" {flag} {value}");
            }
            _ => continue,
        }
        check.own_words.extend(at..=at + usize::from(given.is_none()));
    }
    Some(check)
}

fn check_in_place(words: &[String]) -> Option<Check> {
    let program = name(words.first()?);
    if only_lists(words) || words.iter().any(|word| is_in(IDLE_FLAGS, word)) {
        return None;
    }

    let subcommand = words.iter().enumerate().skip(1).find(|(_, word)| !word.starts_with(['-', '+']));
    let direct = CHECKS.iter().filter(|(_, programs, _)| is_in(programs, program)).find_map(
        |(kind, _, subcommands)| {
            let is_flag = |(_, word): &(usize, &String)| word.starts_with('-') && is_in(subcommands, word);
            let named = subcommand
                .filter(|(_, word)| is_in(subcommands, word))
                .or(words.iter().enumerate().find(is_flag));
            let is_compiled_only = words.iter().any(|word| word == "--no-run");
            let kind = if is_compiled_only { CheckKind::Build } else { *kind };
            let tool = named.map_or(program.into(), |(_, word)| format!("{program} {word}"));
            let run = subcommand.filter(|(_, word)| program == "vitest" && *word == "run");
            let own_words = [0].into_iter().chain(named.or(run).map(|(at, _)| at)).collect();

            (subcommands.is_empty() || named.is_some()).then_some(Check {
                kind,
                tool,
                own_words,
                is_indirect: false,
                is_doubtful: false,
                folder: PathBuf::new(),
            })
        },
    );
    direct
        .or_else(|| if is_in(TASK_RUNNERS, program) { task(program, words) } else { script(program, words) })
}

fn kind_by_name(name: &str) -> Option<CheckKind> {
    let name = name.to_lowercase();
    let parts = || name.split(|c: char| !c.is_alphanumeric());
    let kind = TASKS.iter().find(|(_, names)| parts().any(|part| is_in(names, part)));
    kind.map(|(kind, _)| *kind).filter(|_| !parts().any(|part| is_in(OTHER_TASKS, part)))
}

fn task(runner: &str, words: &[String]) -> Option<Check> {
    const VALUED: &str =
        "-C -f -j -w -x -pl --prefix --filter --workspace --dir --directory --file --cwd --tests";
    let given = words.iter().enumerate().skip(1).take_while(|(_, word)| *word != "--");
    let is_name = |(at, word): &(usize, &String)| {
        !word.starts_with('-') && !is_assignment(word) && !is_in(VALUED, &words[at - 1])
    };
    let mut names: Vec<(usize, &String)> = given.filter(is_name).collect();
    let verb = names.first().filter(|(_, word)| is_in("run run-script task", word)).map(|(at, _)| *at);
    names.drain(..usize::from(verb.is_some()));

    // Only these take several tasks. To the others, what follows the first is an argument.
    let takes_several = is_in("make gmake mvn mvnw gradle gradlew rake turbo", runner);
    names.truncate(if takes_several { usize::MAX } else { 1 });
    let kind_of = |name: &str| match name {
        "install" if runner.starts_with("mvn") => Some(CheckKind::Build),
        "ci" | "t" if runner == "npm" && verb.is_none() => (name == "t").then_some(CheckKind::Test),
        _ => kind_by_name(name),
    };
    let kind = names.iter().filter_map(|(_, name)| kind_of(name)).min_by_key(|kind| *kind as u8);
    let kind = kind.or((names.is_empty() && runner.ends_with("make")).then_some(CheckKind::Build))?;

    let tasks = names.iter().filter(|(_, name)| kind_of(name).is_some()).map(|(_, name)| name.as_str());
    let tool = [runner.trim_end_matches('w')].into_iter().chain(tasks).collect::<Vec<_>>().join(" ");
    let own_words = [0].into_iter().chain(verb).chain(names.iter().map(|(at, _)| *at)).collect();
    Some(Check { kind, tool, own_words, is_indirect: true, is_doubtful: false, folder: PathBuf::new() })
}

fn script(program: &str, words: &[String]) -> Option<Check> {
    let at = if is_in(INTERPRETERS, program) {
        words.iter().skip(1).position(|word| !word.starts_with('-'))? + 1
    } else {
        0
    };
    let path = &words[at];
    let (stem, ending) = name(path).split_once('.').unwrap_or((name(path), ""));
    if !path.contains(['/', '.']) || path.contains(char::is_whitespace) {
        return None;
    }

    let subcommand = words.get(at + 1).filter(|word| is_in("manage setup", stem) && *word == "test");
    let kind = subcommand.map(|_| CheckKind::Test).or_else(|| kind_by_name(stem).or(kind_by_name(ending)))?;
    // `test_cart.py` or `verify_fix.py` may only define tests, or print what it finds.
    let plain = stem.trim_start_matches("run").trim_start_matches(['_', '-']);
    let is_runner = TASKS.iter().any(|(_, names)| is_in(names, plain)) && (ending != "py" || plain != stem);
    Some(Check {
        folder: PathBuf::new(),
        kind,
        tool: path.trim_start_matches("./").into(),
        own_words: (0..=at + usize::from(subcommand.is_some())).collect(),
        is_indirect: true,
        is_doubtful: !is_runner && subcommand.is_none(),
    })
}

/// Whether unwrapped words only show something.
pub fn only_looks(words: &[String]) -> bool {
    let has = |test: fn(&str) -> bool| words.iter().skip(1).any(|word| test(word));
    match words.first().map_or("true", |first| name(first)) {
        "git" => words
            .iter()
            .skip(1)
            .find(|word| !word.starts_with('-'))
            .is_some_and(|word| is_in(GIT_LOOKS, word)),
        "sed" => !has(|word| word.starts_with("-i") || word == "--in-place"),
        "find" => !has(|word| word == "-delete" || word.starts_with("-exec")),
        "pip" | "npm" => words.get(1).is_some_and(|word| is_in("list ls show freeze view", word)),
        "command" => true,
        program if is_in(LOG_KEEPERS, program) => {
            has(|word| is_in("logs ps get describe view --log --log-failed", word))
        }
        program => is_in(LOOKERS, program) || only_lists(words),
    }
}

fn only_lists(words: &[String]) -> bool {
    let is_make = words.first().is_some_and(|first| name(first) == "make");
    words.iter().any(|word| is_in(LISTING_FLAGS, word) || (is_make && word == "-n"))
}

/// Whether unwrapped words only prepare the shell for what follows.
pub fn is_setup(words: &[String]) -> bool {
    words.first().is_none_or(|first| is_in(SETUP, first))
}
