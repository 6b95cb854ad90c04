//! What the flags of checks do to what is tried, as rows. The first row that names the tool and the flag counts.

use super::Words;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// It changes only what is shown, or how fast.
    Shows,
    /// It leaves something out.
    Narrows,
    /// It picks another set of tests or rules, which neither includes the usual one nor lies in it.
    Selects,
    /// It may make the check stricter.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Bare,
    Follows,
}

/// A row with no tools is for all of them. A tool is named by its first word, and a flag may end in `*`.
struct Row(Effect, Value, Words, Words);

use Effect::*;
use Value::*;

#[rustfmt::skip]
const ROWS: &[Row] = &[
    Row(Narrows, Follows, &["gradle"], &["-x"]),
    Row(Narrows, Follows, &["minitest", "rails"], &["-n", "--name", "-i", "--include"]),
    Row(Shows, Follows, &["minitest", "rails"], &["-I", "-s"]),
    Row(Shows, Bare, &["minitest", "rails"], &["-I*", "-w", "-b", "-f", "-d", "-p", "--pride", "--backtrace"]),
    Row(Shows, Follows, &["rspec"], &["-f"]),
    Row(Shows, Bare, &["rspec"], &["-b", "-fd", "-fp", "--backtrace"]),
    Row(Narrows, Follows, &["ctest"], &["-R", "-E", "-L", "-LE", "-I", "--tests-regex", "--exclude-regex", "--label-regex",
        "--label-exclude"]),
    Row(Narrows, Bare, &["ctest"], &["--rerun-failed", "-R*", "-E*", "-L*"]),
    Row(Shows, Bare, &["ctest"], &["--output-on-failure", "-V", "-VV", "-Q", "--extra-verbose", "--progress", "--stop-on-failure",
        "--schedule-random", "--force-new-ctest-process", "--no-tests"]),
    Row(Narrows, Follows, &["cargo"], &["-E", "--filterset", "--partition", "--bin", "--bench"]),
    Row(Selects, Follows, &["cargo"], &["--target"]),
    Row(Shows, Follows, &["ninja"], &["-j", "-k", "-l"]),
    Row(Shows, Bare, &["ninja"], &["-v"]),
    Row(Narrows, Bare, &["cargo"], &["--tests"]),
    Row(Shows, Bare, &["cargo"], &["--exact", "--hide-progress-bar", "--offline"]),
    Row(Shows, Follows, &["cargo"], &["--status-level", "--final-status-level", "--failure-output", "--success-output",
        "--test-threads"]),
    Row(Shows, Follows, &["dotnet"], &["-v", "-l", "--logger", "--results-directory"]),
    Row(Shows, Bare, &["dotnet"], &["--nologo", "-nologo", "--no-restore", "--no-build", "--tl*", "-tl*", "-v:*", "-clp:*"]),
    Row(Other, Follows, &["dotnet"], &["-c", "--configuration"]),
    Row(Narrows, Follows, &["mix"], &["--only", "--partitions"]),
    Row(Narrows, Bare, &["mix"], &["--failed", "--stale"]),
    Row(Shows, Bare, &["mix"], &["--trace"]),
    Row(Shows, Bare, &["deno"], &["-A", "--allow-*"]),
    Row(Narrows, Bare, &["deno"], &["--no-check"]),
    Row(Shows, Bare, &["deno", "pest", "artisan"], &["--parallel", "-p"]),
    Row(Shows, Bare, &["phpunit", "pest", "artisan", "phpstan"], &["--testdox", "--debug", "--display-*", "--stop-on-*", "--compact",
        "--no-progress", "--no-ansi", "--no-interaction", "--do-not-cache-result", "--no-logging"]),
    Row(Shows, Follows, &["phpstan"], &["--error-format", "--memory-limit"]),
    Row(Selects, Follows, &["phpstan"], &["-l", "--level"]),
    Row(Shows, Follows, &["playwright"], &["--trace", "--workers"]),
    Row(Shows, Bare, &["tsc", "tsgo", "vue-tsc"], &["--noEmit", "--incremental", "--noErrorTruncation"]),
    Row(Selects, Follows, &["tsc", "tsgo", "vue-tsc"], &["-p", "--project"]),
    Row(Shows, Follows, &["biome", "oxlint", "eslint", "prettier"], &["-f", "--max-diagnostics", "--log-level", "--log-kind"]),
    Row(Narrows, Follows, &["biome"], &["--only", "--diagnostic-level"]),
    Row(Shows, Bare, &["vitest"], &["--run"]),
    Row(Shows, Bare, &["rake"], &["--trace", "-t"]),
    Row(Shows, Follows, &["pytest"], &["-n", "-r", "--numprocesses", "--maxprocesses", "--dist", "--html", "--report-log", "--alluredir",
        "--json-report-file", "--durations-min", "--log-cli-level", "--log-level", "--log-file", "--show-capture"]),
    Row(Shows, Bare, &["pytest"], &["-n*", "-r*", "-l", "-xvs", "-xv", "-xq", "-vs", "-sv", "-svv", "-vvs", "--json-report",
        "--self-contained-html", "--no-summary", "--full-trace", "--no-cov"]),
    Row(Shows, Follows, &["go"], &["-p", "-parallel", "-coverprofile", "-covermode", "-coverpkg"]),
    Row(Shows, Bare, &["go"], &["-json", "-cover", "-fullpath"]),
    Row(Shows, Bare, &["jest"], &["-i"]),
    Row(Shows, Follows, &["mocha"], &["-R", "-O", "--reporter-option", "--reporter-options"]),
    Row(Shows, Bare, &["mocha", "gradle"], &["--parallel"]),
    Row(Shows, Follows, &["rspec"], &["-o", "--out"]),
    Row(Shows, Follows, &["mvn"], &["-T", "--threads"]),
    Row(Shows, Follows, &["phpunit", "pest", "artisan"], &["--log-junit", "--testdox-html", "--coverage-html", "--coverage-clover",
        "--coverage-cobertura", "--coverage-xml"]),
    Row(Shows, Bare, &["phpunit", "pest", "artisan"], &["--coverage-text"]),

    Row(Shows, Bare, &[], &["-q", "-qq", "-v", "-vv", "-vvv", "-s", "-x", "-B", "--quiet", "--verbose", "--silent", "--no-header",
        "--color", "--colors", "--no-color", "--no-colors", "--nocapture", "--no-capture", "--show-output", "--no-fail-fast",
        "--fail-fast", "--failfast", "--exitfirst", "--bail", "--pretty", "--showlocals", "--disable-warnings", "--batch-mode", "--info",
        "--stacktrace", "--no-daemon", "--runInBand", "--no-coverage", "--headed", "--dots", "--cache", "--no-print-directory",
        "-rA", "-ra", "-rf", "-rs", "-rx", "-rsx", "-rfE", "-rP", "--"]),
    Row(Shows, Follows, &[], &["--tb", "--reporter", "--test-reporter", "--format", "--message-format", "--output-format", "--console",
        "--durations", "--verbosity", "--maxfail", "--max-failures", "--capture", "--jobs", "-j", "-n", "-count", "--parallel", "--seed"]),
    Row(Shows, Bare, &[], &["--json", "--outputFile.*", "--no-file-parallelism"]),
    Row(Shows, Follows, &[], &["--junitxml", "--junit-xml", "--junit-prefix", "--junit-path", "--output-junit", "--outputFile",
        "--output-file", "--reporters", "--reporter-outfile", "--test-reporter-destination", "--cov-report", "--coverageReporters",
        "--coverageDirectory", "--coverage.reporter", "--coverage.reportsDirectory", "--maxWorkers", "--minWorkers", "--max-workers",
        "--workers", "--test-concurrency"]),
    Row(Narrows, Bare, &[], &["--lf", "--last-failed", "--lib", "--doc", "--bins", "-short", "--onlyFailures", "--onlyChanged",
        "--only-failures", "--only-changed", "--changed", "--changedSince", "--staged", "--dirty", "--findRelatedTests", "--test-only",
        "-DskipTests", "--skipLibCheck", "--no-verify", "--fix", "--write", "-u", "--update", "--updateSnapshot", "--update-snapshots"]),
    Row(Narrows, Follows, &[], &["-k", "-m", "-t", "-run", "-skip", "-g", "-e", "-p", "-Dtest", "--grep", "--grep-invert",
        "--testNamePattern", "--test-name-pattern", "--testPathPattern", "--testPathPatterns", "--testPathIgnorePatterns", "--deselect",
        "--ignore", "--skip", "--test", "--tests", "--package", "--example", "--filter", "--exclude", "--disable", "--allow", "-A",
        "--rule", "--project", "--selectProjects", "--shard", "--testsuite", "--group", "--exclude-group", "--tag", "--dir"]),
    Row(Selects, Follows, &[], &["-c", "--config", "--configuration", "--root", "--preset"]),
    Row(Other, Follows, &[], &["-o", "-C", "-D", "-W", "-b", "-f", "--settings", "--features", "--target", "--prefix", "--rootdir",
        "--timeout"]),
];

/// These variables change only what is shown.
#[rustfmt::skip]
pub const DISPLAY_VARIABLES: Words = &["NO_COLOR", "FORCE_COLOR", "CARGO_TERM_COLOR", "RUST_BACKTRACE", "RUST_LOG",
    "PYTHONUNBUFFERED", "TERM", "COLUMNS", "CI", "DEBUG", "CTEST_OUTPUT_ON_FAILURE", "TURBO_UI", "NODE_NO_WARNINGS"];

/// Runners take their filters from these variables.
#[rustfmt::skip]
pub const FILTER_VARIABLES: Words = &["TEST", "TESTS", "TESTOPTS", "SPEC", "SPEC_OPTS", "N", "PYTEST_ADDOPTS", "GTEST_FILTER"];

/// Gives the name in a `NAME=VALUE`.
pub fn variable_name(word: &str) -> &str {
    word.split('=').next().unwrap_or(word)
}

/// Looks a flag up. The short flags of a compiler mean other things, so only a row that names it counts for them.
pub fn effect(tool: &str, flag: &str, is_compiler: bool) -> Option<(Effect, Value)> {
    let program = tool.split(' ').next().unwrap_or(tool);
    let is_for_tool = |tools: Words| {
        if tools.is_empty() { !is_compiler || flag.starts_with("--") } else { tools.contains(&program) }
    };
    let is_flag = |name: &&str| name.strip_suffix('*').map_or(*name == flag, |start| flag.starts_with(start));
    ROWS.iter().find(|row| is_for_tool(row.2) && row.3.iter().any(is_flag)).map(|row| (row.0, row.1))
}
