//! What a command tries, apart from how it shows the result: the same check across pipes and display flags.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use super::call::is_assignment;
use super::check::kind_by_name;
use super::flags::{self, DISPLAY_VARIABLES, Effect, FILTER_VARIABLES, Value, variable_name};
use super::steps::Step;
use super::targets::Targets;
use super::{Call, Check, CheckKind, Packages, TaskCall};
use crate::digest;

const REFUSALS: [&str; 6] =
    ["unrecognized", "unknown", "invalid", "unexpected", "no such option", "cannot find"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subject {
    /// Set if it is a check.
    pub kind: Option<CheckKind>,
    pub(super) tool: String,
    /// This is the same for tools that run the same checks, such as `npm test` and `pnpm test`.
    pub(super) suite: String,
    /// The words that start the tool, such as `uv run pytest`.
    pub(super) launch: String,
    pub folder: PathBuf,
    pub(super) packages: Packages,
    /// These flags pick another config or file of tasks.
    pub(super) selection: BTreeSet<String>,
    pub(super) targets: BTreeSet<String>,
    pub(super) filters: BTreeSet<String>,
    pub(super) flags: BTreeSet<String>,
    /// These are the checks that it runs as a task.
    pub(super) parts: Vec<Subject>,
    /// As a task it runs more than its parts.
    pub(super) does_more: bool,
    /// The task that it is a part of may pass without it.
    pub(super) is_optional: bool,
}

/// The place that `path` leads to from `base`, by its text alone.
pub fn resolved(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut full = PathBuf::new();
    for part in base.join(path).components() {
        if part != Component::ParentDir || !full.pop() {
            full.push(part);
        }
    }
    full
}

impl Subject {
    /// `call` is what the step runs behind its wrappers.
    pub(super) fn of(step: &Step, call: Call, check: Option<&Check>, cwd: &Path) -> Self {
        let (words, tool) = (call.0, check.map_or(call.program(), |check| &check.tool));
        let reach = check.map(|check| check.reach.clone()).unwrap_or_default();
        let start = resolved(cwd, &step.folder);
        let mut subject = Self {
            kind: check.map(|check| check.kind),
            tool: tool.into(),
            suite: suite(tool, call),
            folder: resolved(&start, reach.folder),
            packages: reach.packages,
            selection: reach.file.into_iter().collect(),
            ..Self::default()
        };

        let is_shown_only = |word: &str| DISPLAY_VARIABLES.contains(&variable_name(word));
        let wrapping = &step.words[..step.words.len() - words.len()];
        let variables = wrapping.iter().filter(|word| is_assignment(word) && !is_shown_only(word));
        let variables: Vec<String> = variables.cloned().collect();
        variables.iter().for_each(|variable| subject.add_variable(variable));
        let is_plain = |word: &&String| {
            !is_assignment(word)
                && word.contains(char::is_alphabetic)
                && !matches!(word.as_str(), "timeout" | "time" | "env")
        };
        subject.launch =
            wrapping.iter().filter(is_plain).chain(words.first()).cloned().collect::<Vec<_>>().join(" ");
        subject.targets.extend(step.input.clone());

        let asked = check.map(|_| Targets::of(call)).unwrap_or_default();
        subject.add_build_targets(&asked.names);
        let is_own = |at: &usize| {
            check.map_or(*at == 0, |check| check.own_words.contains(at)) || asked.words.contains(at)
        };
        let mut arguments = (0..words.len()).filter(|at| !is_own(at)).map(|at| words[at].as_str());
        while let Some(word) = arguments.next() {
            subject.add(word, &mut arguments);
        }
        // nextest leaves out the tests in doc comments.
        subject.filters.extend((tool == "cargo nextest").then(|| "nextest".into()));

        let (parts, from) = match &step.task {
            Some(task) => (task.checks.clone(), &start),
            None => (check.and_then(|_| usual_parts(call)).unwrap_or_default(), &subject.folder),
        };
        let part = |mut step: Step| {
            step.words.splice(..0, variables.iter().cloned());
            let call = Call(&step.words).unwrapped();
            let check = Check::of(&step, call)?;
            Some(Self { is_optional: step.is_hidden, ..Self::of(&step, call, Some(&check), from) })
        };
        let parts: Vec<Self> = parts.into_iter().filter_map(part).collect();
        Self { parts, does_more: step.task.as_ref().is_some_and(|task| task.does_more), ..subject }
    }

    /// Several steps that count only together.
    pub(super) fn of_all<'a>(steps: impl Iterator<Item = &'a Step>, cwd: &Path) -> Self {
        let mut subject = Self::default();
        for step in steps {
            subject.tool += &[&step.words[..], step.input.as_slice()].concat().join(" ");
            subject.folder = resolved(cwd, &step.folder);
        }
        subject
    }

    /// A target is a part of the whole build, unless it tests, lints or installs.
    fn add_build_targets(&mut self, names: &[String]) {
        let is_apart = |name: &String| {
            ["install", "package", "docs"].contains(&name.as_str())
                || kind_by_name(name).is_some_and(|kind| kind != CheckKind::Build)
        };
        let set = if names.iter().any(is_apart) { &mut self.selection } else { &mut self.filters };
        set.extend((!names.is_empty()).then(|| format!("--target={}", names.join(","))));
    }

    /// Some runners take their filters from variables.
    fn add_variable(&mut self, variable: &str) {
        let narrows = self.kind.is_some() && FILTER_VARIABLES.contains(&variable_name(variable));
        if narrows { &mut self.filters } else { &mut self.flags }.insert(variable.into());
    }

    fn add<'a>(&mut self, word: &'a str, rest: &mut impl Iterator<Item = &'a str>) {
        if !word.starts_with('-') {
            let inside = Path::new(word).strip_prefix(&self.folder).ok().and_then(Path::to_str);
            let word = inside.map_or(word, |path| if path.is_empty() { "." } else { path });
            let target = if word == "./" { "." } else { word.trim_start_matches("./").trim_end_matches('/') };
            self.targets.insert(target.into());
            return;
        }

        let (flag, given) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        let is_compiler = self.kind == Some(CheckKind::Build) && !self.tool.contains(' ');
        let known = self.kind.and_then(|_| flags::effect(&self.tool, flag, is_compiler));
        let (effect, value) =
            known.unwrap_or((Effect::Other, if flag == "-o" { Value::Follows } else { Value::Bare }));
        let value = given.or_else(|| (value == Value::Follows).then(|| rest.next()).flatten());
        let whole = value.map_or(flag.into(), |value| format!("{flag}={value}"));

        let is_jobs = flag.strip_prefix("-j").is_some_and(|count| count.parse::<u32>().is_ok());
        match effect {
            Effect::Narrows => self.filters.insert(whole),
            Effect::Selects => self.selection.insert(value.unwrap_or(flag).trim_start_matches("./").into()),
            Effect::Other if !is_jobs => self.flags.insert(whole),
            Effect::Other | Effect::Shows => false,
        };
    }

    /// Says whether it runs only the tests of some files, or those that a filter picks.
    pub fn is_narrowed(&self) -> bool {
        let is_file = |target: &String| Path::new(target).extension().is_some_and(|end| !end.is_empty());
        self.filters.iter().any(|filter| filter != "nextest") || self.targets.iter().any(is_file)
    }

    /// Gives the paths and patterns of which it runs every test. With a filter, there are none.
    pub fn whole_targets(&self) -> impl Iterator<Item = PathBuf> {
        let targets = self.targets.iter().filter(|_| self.filters.is_empty());
        // go writes a folder with all below it as `folder/...`.
        targets.map(|target| resolved(&self.folder, target.trim_end_matches("...")))
    }

    /// Gives the same check without measuring coverage. A threshold on its line stays.
    pub fn without_coverage(&self) -> Self {
        let mut plain = self.clone();
        plain.flags.retain(|flag| !["--cov", "--cov-branch", "--coverage"].contains(&variable_name(flag)));
        plain
    }

    /// The same for all runs that may cover each other.
    pub fn family(&self) -> String {
        let targets = self.targets.iter().filter(|_| self.kind.is_none()).map(String::as_str);
        digest::of(
            [&*self.folder.to_string_lossy(), &self.tool, if self.kind.is_some() { "check" } else { "" }]
                .into_iter()
                .chain(targets),
        )
    }

    /// Whether both have the same [`Self::family`].
    pub(super) fn is_related_to(&self, other: &Self) -> bool {
        let is_check = self.kind.is_some();
        (&self.tool, self.folder.as_os_str(), is_check)
            == (&other.tool, other.folder.as_os_str(), other.kind.is_some())
            && (is_check || self.targets == other.targets)
    }

    /// The same for all runs of the same check.
    pub fn key(&self) -> String {
        let packages = match &self.packages {
            Packages::Own => Vec::new(),
            Packages::Root => vec!["--workspace-root".into()],
            Packages::All => vec!["--workspace".into()],
            Packages::Picked(selectors) => selectors.iter().map(|name| format!("--filter={name}")).collect(),
        };
        let arguments = self
            .targets
            .iter()
            .chain(&self.filters)
            .chain(&self.flags)
            .chain(&self.selection)
            .chain(&packages);
        digest::of([self.family()].iter().chain(arguments))
    }

    /// Whether this is `failed` with other flags or started another way, and so may have passed for that reason.
    pub fn is_variant_of(&self, failed: &Self) -> bool {
        self.is_related_to(failed) && (self.flags != failed.flags || self.launch != failed.launch)
    }

    /// Leaves out the flags that the tool has refused in these lines, since no pass can have them.
    pub fn drop_refused_flags(&mut self, error: &[String]) {
        if self.flags.is_empty() {
            return;
        }
        let refusals: Vec<&String> = error
            .iter()
            .filter(|line| REFUSALS.iter().any(|word| line.to_lowercase().contains(word)))
            .collect();
        let names = |line: &str, flag: &str| {
            line.split(|c: char| c.is_whitespace() || "'\"`‘’:,=".contains(c))
                .any(|word| Some(word) == flag.split('=').next())
        };
        self.flags.retain(|flag| !refusals.iter().any(|line| names(line, flag)));
    }
}

fn suite(tool: &str, call: Call) -> String {
    match (tool, tool.split_once(' ')) {
        ("rails test", _) => "minitest".into(),
        ("cargo nextest", _) => "cargo test".into(),
        ("artisan test" | "pest" | "paratest", _) => "phpunit".into(),
        (_, Some((_, names))) if TaskCall::of(call).is_some_and(|asked| asked.is_script()) => {
            format!("script {names}")
        }
        _ => tool.into(),
    }
}

/// Gives what a task runs by convention, for when no file has told.
fn usual_parts(call: Call) -> Option<Vec<Step>> {
    let step =
        |words: Vec<&str>| Step { words: words.into_iter().map(Into::into).collect(), ..Step::default() };
    if Targets::of(call).names == ["test"] {
        let build = call.0.iter().skip_while(|word| *word != "--build").nth(1);
        return Some(vec![step(vec!["ctest", "--test-dir", build.map_or(".", String::as_str)])]);
    }
    let asked = TaskCall::of(call)?;
    let is_plain = asked.own_words.len() == call.0.len() && asked.reach.file.is_none();
    match (asked.runner, &asked.names[..]) {
        _ if !is_plain || asked.reach.packages != Packages::Own => None,
        ("rake", ["test"]) => Some(vec![step(vec!["minitest"])]),
        ("rake", ["spec"]) => Some(vec![step(vec!["rspec"])]),
        (runner, names @ [_, _, ..]) => Some(names.iter().map(|name| step(vec![runner, name])).collect()),
        _ => None,
    }
}
