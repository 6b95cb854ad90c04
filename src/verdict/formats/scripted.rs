//! What the tools of Python, Ruby, PHP and Elixir print.

use super::Role::*;
use super::*;

#[rustfmt::skip]
pub(super) const TOOLS: &[Tool] = &[
    // The second row is sympy's runner.
    Tool(&["pytest", "py.test", "ptw", "tox", "nox"], &[
        Row(NO_TEST, " warning", r"^=* ?\d+ warnings? in [\d.]+s"),
        Row(TESTS, " in ", r"^=* ?(?<counts>\d+ (passed|failed|skipped|deselected|x\w+|errors?|warnings?)(, \d+ [\w -]+)*) in [\d.]+ ?s(econds)?( \([\d:]+\))? ?=*$"),
        Row(TESTS, "tests finished:", r"^=* ?tests finished: (?<counts>.*)"),
        Row(NO_TEST, "no tests ran", r"^=* ?no tests ran in "),
        Row(Trailer, "___", r"^(_ )+_?$|^_+$"),
        Row(Next, "_ coverage: ", r"^_+ coverage: "),
        Row(TEST, "_ ", r"^_+ ERROR collecting (?<file>\S+) _+$"),
        Row(TEST, "_ ", r"^_+ (ERROR at \w+ of |(?<file>\S+\.py):)?(?<test>[^_ ].*?) _+$"),
        Row(TEST, "FAILED ", r"^(\[ *\d+%\] )?FAILED (?<file>\S+?\.\w+)::(?<test>.+?)( - (?<message>.*))?$"),
        Row(TEST, "ERROR ", r"^ERROR (?<file>\S+?\.py)(::(?<test>.+?))?( - (?<message>.*))?$"),
        Row(Detail, "E ", r"^E(?<bad>\s{2,})(?<message>([\w.]+(Error|Exception|Warning)\w*|Failed|assert|fixture)( .*|:.*)?)$"),
        Row(Progress, ".py::", r"^(?<file>\S+\.py)::(?<test>.+) (FAILED|ERROR)( +\[ *\d+%\])?$"),
        Row(Skipped, " SKIPPED", r"^\S+\.py::(?<test>.+?) SKIPPED"),
        Row(Trailer, "%]", r"^(\S+\.py )?[.sxX]*(?<bad>[FE])[.sxXFE]* +\[ *\d+%\]$"),
        Row(Trailer, "!!! ", r"^!+ (?<bad>Interrupted: \d+ error|stopping after \d+ failure)"),
        Row(FINDING, "overage", r"^(?<message>(?<bad>FAIL Required test coverage|(ERROR: )?Coverage failure: ).*)"),
        Row(Snapshots, " snapshot", r"^(\d+ snapshots? \w+\. )*(?<total>\d+) snapshots? (generated|updated)\."),
        Row(Succeeds, "congratulations", r"^\s+congratulations :\)"),
        Row(GivesUp, "evaluation failed", r"^\s+evaluation failed :\("),
    ]),
    // Django's runner is unittest's.
    Tool(&["unittest", "nose2"], &[
        Row(TEST, ": ", r"^(FAIL|ERROR): (?<test>\w+ \([\w.]+\))"),
        Row(Skipped, "... skipped", r"^(?<test>\w+ \([\w.]+\)) \.\.\. skipped"),
        Row(SOME_TESTS, "Ran ", r"^Ran (?<total>\d+) tests? in [\d.]+s$"),
        Row(TESTS, "FAILED (", r"^(?<bad>FAILED) \((?<counts>(failures|errors|unexpected successes)=.*)\)$"),
        Row(TESTS, "OK", r"^OK( \((?<counts>\D.*)\))?$"),
    ]),
    Tool(&["ruff", "mypy", "black", "pyright"], &[
        Row(LINT, "All checks", r"^All checks passed!$"),
        Row(LINT, "Success: ", r"^Success: no issues found"),
        Row(LINT, " remaining)", r"^Found \d+ errors? \(\d+ fixed, (?<failed>\d+) remaining\)"),
        Row(LINT, "formatted", r"^\d+ files? ((?<bad>would be reformatted)|already formatted)"),
        Row(LINT, "left unchanged", r"^\d+ files? would be left unchanged"),
        Row(LINT, " information", r"^(?<failed>\d+) errors?, \d+ warnings?, \d+ informations?$"),
        Row(Trailer, " fixable with", r"^(?<bad>\[\*\]) \d+ fixable with"),
        Row(NO_MATCH, "No Python files", r"^(warning: )?No Python files (found|are present)"),
        Row(FINDING, "ould reformat", r"^(?<message>(?<bad>[Ww]ould reformat)):? (?<file>\S+)$"),
        Row(COMPILER, " - error: ", r"^\s+(?<file>\S+):(?<line>\d+):\d+ - error: (?<message>.*)"),
        Row(FINDING, "0", r"^(?<message>[A-Z]{1,3}\d{3,4} [^\[].*)"),
        Row(FINDING, "[*]", r"^(?<message>[A-Z]{1,3}\d{3,4} .*)"),
    ]),
    Tool(&["pre-commit"], &[Row(FINDING, "..Failed", r"^(?<message>.*?)\.{3,}(?<bad>Failed)$")]),

    // minitest and test-unit
    Tool(&["rails"], &[
        Row(TESTS, " assertions, ", r"^(?<counts>\d+ (runs|tests), \d+ assertions, \d+ failures, .*)"),
        Row(Lists(Listing::Failures), ") Failure:", r"^\s+\d+\) (?<bad>Failure):$"),
        Row(Lists(Listing::Failures), ") Error:", r"^\s+\d+\) (?<bad>Error):$"),
        Row(Lists(Listing::Skips), ") Skipped:", r"^\s+\d+\) Skipped:$"),
        Row(TEST_ABOVE, "#test_", r"^(?<test>\w.*#test_.*?)( \[(?<file>\S+):(?<line>\d+)\])?:$"),
        Row(Addition, "Actual: ", r"^  (?<message>Actual: .*)"),
        Row(Place, "_test.rb:", r"^\s+(?<file>\S+_test\.rb):(?<line>\d+):in "),
    ]),
    Tool(&["rspec", "mix"], &[
        Row(TESTS, " failure", r"^(?<counts>(\d+ \w+, )+\d+ failures?(, .*)?)$"),
        Row(Lists(Listing::Skips), "Pending: ", r"^Pending: \(Failures listed here"),
        Row(TEST, "rspec ", r"^rspec (?<file>\S+?):(?<line>\d+) # (?<test>.*)"),
        Row(Detail, "Failure/Error:", r"^\s+Failure/Error:( (?<message>.+))?$"),
        Row(FINDING, "coverage", r"^(?<message>(Line |Branch )?[Cc]overage \(.*\) is (?<bad>below) the expected minimum coverage.*)"),
        Row(GivesUp, "SimpleCov failed", r"^SimpleCov failed with exit"),
        Row(TEST, "test ", r"^\s+\d+\) (doc)?test (?<test>.+ \([\w.]+\))$"),
        Row(Place, "_test.exs:", r"^\s+(?<file>\S+_test\.exs):(?<line>\d+)$"),
        Row(COMPILER, "** (", r"^\*\* \(\w+Error\) (?<file>\S+\.exs?):(?<line>\d+)(:\d+)?: (?<message>.*)"),
        Row(BUILD, "== Compilation", r"^== (?<bad>Compilation error) in file"),
        Row(Refuses, "** (Mix)", r"^\*\* \(Mix\) "),
        Row(NO_TEST, "no tests to run", r"^There are no tests to run"),
        Row(FINDING, "threshold not met", r"^(?<message>Coverage test (?<bad>failed), threshold not met)"),
    ]),
    Tool(&["rubocop"], &[
        Row(NO_MATCH, "0 files inspected", r"^0 files inspected"),
        Row(Trailer, " corrected", r"^\d+ files? inspected, .* corrected"),
        Row(LINT, " inspected, ", r"^\d+ files? inspected, (no|(?<bad>\d+)) offenses? detected"),
    ]),

    Tool(&["phpunit", "pest", "phpstan"], &[
        Row(TESTS, "OK (", r"^OK \((?<total>\d+) tests?, \d+ assertions?\)$"),
        Row(SOME_TESTS, "S!", r"^(?<bad>FAILURES|ERRORS)!$"),
        Row(TESTS, ", Assertions: ", r"^(?<counts>Tests: \d+, Assertions: .*)\.$"),
        Row(NO_TEST, "No tests executed", r"^No tests executed!"),
        Row(Lists(Listing::Skips), "There w", r"^There (was|were) \d+ (skipped|incomplete) tests?:$"),
        Row(Lists(Listing::Warnings), "There w", r"^There (was|were) \d+ (risky test|.*warning|.*deprecation)s?:$"),
        Row(Lists(Listing::Warnings), " triggered ", r"^\d+ tests? triggered \d+ "),
        Row(TEST_ABOVE, "::", r"^\d+\) (?<test>[\w\\]+::\w+.*)"),
        Row(Place, ".php:", r"^(?<file>/\S+\.php):(?<line>\d+)$"),
        Row(Exception, " error: ", r"^(PHP )?(?<message>(Fatal|Parse) error: .*) in (?<file>\S+) on line (?<line>\d+)$"),
        Row(LINT, "[OK] ", r"^ \[OK\] No errors"),
        Row(LINT, "[ERROR] Found", r"^ \[ERROR\] Found (?<failed>\d+) errors?"),
    ]),
];
