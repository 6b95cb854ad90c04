//! Tells what a check may write itself from a source file, by its path.

use std::path::Path;

type Names = &'static [&'static str];

#[rustfmt::skip]
const CACHES: Names = &["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".nyc_output", ".coverage",
    ".eslintcache", ".stylelintcache", ".phpunit.cache", ".phpunit.result.cache", ".turbo", ".parcel-cache", ".DS_Store"];
/// These folders hold nothing that a person writes, even where git tracks them.
#[rustfmt::skip]
const GENERATED: Names = &["dist", "htmlcov", "lcov-report", "node_modules", "test-results", "playwright-report", ".tox", ".nox",
    ".next", ".gradle", ".cache", ".venv", "CMakeFiles"];
/// These may also be the names of a project's own folders, but git then tracks them.
#[rustfmt::skip]
const OUTPUTS: Names = &["target", "build", "_build", ".build", "out", "obj", "coverage", "reports", "generated", "tmp", "venv"];
/// Nobody keeps work in these of them.
const BUILDS: Names = &["target", "build", "_build", ".build", "obj", "coverage", "venv"];
#[rustfmt::skip]
const PRODUCT_ENDINGS: Names = &["log", "o", "a", "so", "dylib", "class", "tsbuildinfo", "gcda", "gcno", "profraw", "lcov"];
/// A file whose name starts with one of these is a report, unless it is code.
const REPORTS: Names = &["coverage", "cover.", "junit", "lcov", "report.", "test-report", "test-results"];
#[rustfmt::skip]
const LOCK_FILES: Names = &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "packages.lock.json", "go.sum", "go.work.sum",
    "Package.resolved", ".terraform.lock.hcl"];
#[rustfmt::skip]
const SOURCE_ENDINGS: Names = &["py", "pyi", "pyx", "rs", "go", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte",
    "astro", "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "m", "mm", "java", "kt", "kts", "scala", "groovy", "gradle", "clj", "cs", "fs",
    "csproj", "swift", "dart", "rb", "erb", "rake", "php", "pl", "pm", "lua", "r", "R", "jl", "ex", "exs", "erl", "hs", "ml", "zig", "nim",
    "sh", "bash", "zsh", "fish", "ps1", "sql", "proto", "graphql", "css", "scss", "less", "tf", "nix", "cmake", "mk", "toml", "yaml",
    "yml", "ini", "cfg", "conf", "mod", "env"];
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
    has_part(path, CACHES) || ends_in(path, &["pyc"])
}

/// Says whether a build has most likely made a file that git does not track, so that it can be made again.
pub fn is_built(path: &Path) -> bool {
    is_cache(path) || is_under(path, GENERATED) || is_under(path, BUILDS) || ends_in(path, PRODUCT_ENDINGS)
}

pub fn is_lock_file(path: &Path) -> bool {
    LOCK_FILES.contains(&name(path)) || ends_in(path, &["lock", "lockb", "lockfile"])
}

/// Says whether a file holds the output that a test expects, which its runner can rewrite.
pub fn is_test_snapshot(path: &Path) -> bool {
    let is_of_playwright = || path.parent().is_some_and(|folder| name(folder).ends_with("-snapshots"));
    ends_in(path, &["snap", "ambr", "golden"]) || is_under(path, &["__snapshots__"]) || is_of_playwright()
}

/// Says whether a file that has changed during a check counts as that check's own work. Any other is source.
pub fn is_product(path: &Path, is_tracked: bool) -> bool {
    let is_code = ends_in(path, SOURCE_ENDINGS) || SOURCE_NAMES.contains(&name(path));
    let is_report = REPORTS.iter().any(|start| name(path).starts_with(start));
    is_cache(path)
        || is_lock_file(path)
        || is_test_snapshot(path)
        || is_under(path, GENERATED)
        || ends_in(path, PRODUCT_ENDINGS)
        || (!is_code && (is_report || !is_tracked))
        || (!is_tracked && is_under(path, OUTPUTS))
}
