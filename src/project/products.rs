//! Tells what a check may write itself from a source file, by its path.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

type Names = &'static [&'static str];

#[rustfmt::skip]
const CACHES: Names = &["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".nyc_output", ".coverage",
    ".eslintcache", ".stylelintcache", ".phpunit.cache", ".phpunit.result.cache", ".turbo", ".parcel-cache", ".DS_Store"];
/// These folders hold nothing that a person writes, even where git tracks them.
#[rustfmt::skip]
const GENERATED: Names = &["htmlcov", "lcov-report", "node_modules", "test-results", "playwright-report", ".tox", ".nox",
    ".next", ".gradle", ".cache", ".venv", "CMakeFiles"];
/// These may also be the names of a project's own folders.
#[rustfmt::skip]
const OUTPUTS: Names = &["dist", "target", "build", "_build", ".build", "out", "obj", "coverage", "reports", "generated", "tmp", "venv"];
/// Nobody keeps work in these of them.
const BUILDS: Names = &["dist", "target", "build", "_build", ".build", "obj", "coverage", "venv"];
const COMPILED_ENDINGS: Names = &["o", "a", "so", "dylib", "class"];
const LOG_ENDINGS: Names = &["log", "gcda", "gcno", "profraw", "lcov"];
const REPORT_ENDINGS: Names = &["xml", "json", "info", "out"];
/// A file whose name starts with one of these is a report, if it also has the ending of one.
const REPORTS: Names = &["coverage", "cover.", "junit", "lcov", "report.", "test-report", "test-results"];
#[rustfmt::skip]
const LOCK_FILES: Names = &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "packages.lock.json", "go.sum", "go.work.sum",
    "Package.resolved", ".terraform.lock.hcl"];
#[rustfmt::skip]
const SOURCE_ENDINGS: Names = &["py", "pyi", "pyx", "rs", "go", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte",
    "astro", "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "m", "mm", "java", "kt", "kts", "scala", "groovy", "gradle", "clj", "cs", "fs",
    "csproj", "swift", "dart", "rb", "erb", "rake", "php", "pl", "pm", "lua", "r", "R", "jl", "ex", "exs", "erl", "hs", "ml", "zig", "nim",
    "sh", "bash", "zsh", "fish", "ps1", "sql", "proto", "graphql", "css", "scss", "less", "tf", "nix", "cmake", "mk", "toml", "yaml",
    "yml", "ini", "cfg", "conf", "mod", "env", "j2", "jinja", "jinja2", "hbs", "ejs", "twig", "liquid", "mustache", "tmpl"];
#[rustfmt::skip]
const SOURCE_NAMES: Names = &["Makefile", "Dockerfile", "Gemfile", "Rakefile", "justfile", "CMakeLists.txt", "package.json",
    "tsconfig.json", "composer.json", "pom.xml", "requirements.txt", ".env", ".gitignore"];

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn ends_in(path: &Path, endings: Names) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|ending| own == *ending))
}

fn has_part(path: &Path, names: Names) -> bool {
    path.iter().any(|part| names.iter().any(|name| part == *name))
}

fn is_under(path: &Path, folders: Names) -> bool {
    path.parent().is_some_and(|parent| has_part(parent, folders))
}

/// Says whether a file is a tool's cache, whose changes never count.
pub fn is_cache(path: &Path) -> bool {
    has_part(path, CACHES) || ends_in(path, &["pyc", "tsbuildinfo"])
}

/// Says whether a build has most likely made a file that git does not track, so that it can be made again.
pub fn is_built(path: &Path) -> bool {
    is_cache(path)
        || is_under(path, GENERATED)
        || is_under(path, BUILDS)
        || ends_in(path, COMPILED_ENDINGS)
        || ends_in(path, LOG_ENDINGS)
}

pub fn is_lock_file(path: &Path) -> bool {
    LOCK_FILES.contains(&name(path)) || ends_in(path, &["lock", "lockb", "lockfile"])
}

/// Says whether a file holds the output that a test expects, which its runner can rewrite.
pub fn is_test_snapshot(path: &Path) -> bool {
    let is_of_playwright = || path.parent().is_some_and(|folder| name(folder).ends_with("-snapshots"));
    ends_in(path, &["snap", "ambr", "golden"]) || is_under(path, &["__snapshots__"]) || is_of_playwright()
}

/// Says whether a folder has a name that only a tool gives to its own caches or reports.
pub fn is_tool_folder(path: &Path) -> bool {
    GENERATED.contains(&name(path))
}

/// Says whether a file or a folder has the name of what a build leaves.
pub fn is_build_output(path: &Path, is_folder: bool) -> bool {
    match is_folder {
        true => BUILDS.contains(&name(path)) && name(path) != "coverage",
        false => ends_in(path, COMPILED_ENDINGS),
    }
}

/// Says whether a file has the name of a log, or of a report on tests or coverage.
pub fn is_report(path: &Path) -> bool {
    ends_in(path, LOG_ENDINGS)
        || (ends_in(path, REPORT_ENDINGS) && REPORTS.iter().any(|start| name(path).starts_with(start)))
}

static TEST_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"((^|/)(test_[^/]*|(tests?|spec|__tests__)/[^/]*)|[._-](test|spec)s?|[a-z](Tests?|Spec))\.(py|rs|go|rb|php|java|kt|cs|swift|exs|[cm]?[jt]sx?|c|cc|cpp|sh|bats)$")
        .expect("a valid pattern")
});

/// Says whether a file has the name or the folder of a test.
pub fn is_test_file(path: &Path) -> bool {
    TEST_FILE.is_match(&path.to_string_lossy())
}

/// Says whether a file is one that a runner takes tests from. Python keeps two other files among those.
pub fn holds_tests(path: &Path) -> bool {
    is_test_file(path) && !["__init__.py", "conftest.py"].contains(&name(path))
}

/// Says whether a file has the name of code or of settings.
pub fn is_source(path: &Path) -> bool {
    ends_in(path, SOURCE_ENDINGS) || SOURCE_NAMES.contains(&name(path))
}

/// Lists the folders above a file that have a name under which builds and checks write.
pub fn output_folders(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).filter(|folder| OUTPUTS.contains(&name(folder)))
}

/// Says whether a file's name alone shows that a tool writes it.
pub fn is_product_by_name(path: &Path) -> bool {
    is_cache(path)
        || is_lock_file(path)
        || is_test_snapshot(path)
        || is_under(path, GENERATED)
        || ends_in(path, COMPILED_ENDINGS)
        || is_report(path)
}

/// Says whether a file could be a check's own work. That it is one takes more evidence than its path.
pub fn is_product(path: &Path, is_tracked: bool) -> bool {
    is_product_by_name(path)
        || is_under(path, &["dist"])
        || (!is_tracked && (!is_source(path) || is_under(path, OUTPUTS)))
}
