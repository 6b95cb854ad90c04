//! What the tools of Rust, Go, the JVM, .NET, C and Swift print.

use super::Role::*;
use super::*;

#[rustfmt::skip]
pub(super) const TOOLS: &[Tool] = &[
    // These rows cover nextest too.
    Tool(&["cargo", "rustc", "rustfmt"], &[
        Row(Begins, "running ", r"^running \d+ tests?$"),
        Row(SOME_TESTS, "test result: ", r"^test result: (ok|(?<bad>FAILED))\. (?<counts>.*)"),
        Row(TESTS, "Summary [", r"^\s*Summary \[.*\] .* run: (?<counts>.*)"),
        Row(BUILD, "Finished ", r"^\s+Finished .* target\(s\) in "),
        Row(BUILD, "error: ", r"^error: (?<bad>could not (compile|document)|aborting due to)"),
        Row(Trailer, "build failed, ", r"^warning: build (?<bad>failed), waiting for other jobs"),
        Row(Trailer, "rustc --explain", r"^For more information about (?<bad>this|an) error, try `rustc --explain"),
        Row(SOME_TESTS, "error: ", r"^error: (?<bad>(doc)?test (run )?failed|\d+ targets? failed)"),
        Row(TEST, "FAILED", r"^test (?<test>.+) \.\.\. FAILED$"),
        Row(TEST, " --- FAILED", r"^(?<test>\S+) --- FAILED$"),
        Row(TEST, "stdout ----", r"^---- (?<test>.+) stdout ----$"),
        Row(TEST, " [ ", r"^\s+(FAIL|TIMEOUT|SIG[A-Z]+) \[.*\] (\(.*\) )?\S+ (?<test>\S+)$"),
        Row(Skipped, "... ignored", r"^test (?<test>.+) \.\.\. ignored"),
        Row(Skipped, "SKIP [", r"^\s+SKIP \[.*\] (\(.*\) )?\S+ (?<test>\S+)$"),
        Row(Snapshots, "ed snapshot ", r"^(updated|created previously unseen) snapshot "),
        Row(Exception, " panicked at ", r"^\s*thread '.*' (\(\d+\) )?panicked at ('(?<message>.*)', )?(?<file>\S+?):(?<line>\d+):\d+:?$"),
        Row(COMPILER, "error[", r"^error(?<message>\[E\d+\]: .*)"),
        Row(COMPILER, ": error[", r"^(?<file>\S+):(?<line>\d+):\d+: error(?<message>\[E\d+\]: .*)"),
        Row(FINDING, "Diff in ", r"^(?<message>(?<bad>Diff)) in (?<file>\S+?)(:| at line )(?<line>\d+):$"),
    ]),

    Tool(&["go", "gotestsum"], &[
        Row(TEST, "--- FAIL: ", r"^\s*--- FAIL: (?<test>\S+)"),
        Row(TEST, "=== FAIL: ", r"^=== FAIL: \S+ (?<test>\w\S*)"),
        Row(Passed, "--- PASS: ", r"^\s*--- PASS: "),
        Row(Skipped, "--- SKIP: ", r"^\s*--- SKIP: (?<test>\S+)"),
        Row(Next, "=== ", r"^=== (RUN|CONT|NAME) "),
        Row(Detail, "_test.go:", r"^\s+(?<file>\S+_test\.go):(?<line>\d+):( (?<message>.+))?$"),
        Row(Addition, "\tError: ", r"^\s+Error: +\t(?<message>.*)"),
        Row(SOME_TESTS, "FAIL", r"^(?<bad>FAIL)(\s+\S+\s+([\d.]+s|\[\w+ failed\]))?$"),
        Row(NO_TEST, "[no test", r"^(ok|\?) .*\[no test(s to run| files)\]$"),
        Row(SOME_TESTS, "ok ", r"^ok \s+\S+\s+([\d.]+s|\(cached\))"),
        Row(TESTS, "DONE ", r"^DONE (?<counts>\d+ tests?.*) in [\d.]+s$"),
        Row(Exception, "panic: ", r"^(?<message>panic: .*?)( \[recovered.*\])?$"),
        Row(NO_MATCH, "matched no packages", r"^go: warning: .* matched no packages$"),
        Row(Fatal, "go: ", r"^go: (cannot|updates to|go\.mod|errors|inconsistent|unknown)"),
        Row(Fatal, "main module", r"^pattern \S+: directory prefix "),
    ]),
    Tool(&["golangci-lint", "staticcheck", "golint", "revive"], &[
        Row(LINT, " issues", r"^(?<failed>\d+) issues[.:]$"),
        Row(Trailer, "* ", r"^\* (?<bad>[a-z][a-z0-9_]+): [1-9]\d*$"),
        Row(FINDING, ".go:", r"^(?<file>[^ :]+\.go):(?<line>\d+):\d+: (?<message>.* (?<bad>\(\w+\)))$"),
        Row(Fatal, "level=error", r"^level=error msg="),
    ]),
    Tool(&["go", "gotestsum", "golangci-lint", "staticcheck"], &[
        Row(COMPILER, ".go:", r"^(vet: )?(?<file>[^ :]+\.go):(?<line>\d+):\d+: (?<message>.*)"),
    ]),

    Tool(&["mvn", "mvnw", "gradle", "gradlew"], &[
        Row(BUILD, "BUILD ", r"^(\[INFO\] )?BUILD (SUCCESS(FUL)?|(?<bad>FAIL(URE|ED)))( in .*)?$"),
        Row(TALLY, "Tests run: ", r"^(\[\w+\] )?(?<counts>Tests run: \d+, Failures: \d+, Errors: \d+(, \w+: \d+)*)$"),
        Row(Trailer, "<<< ", r"<<< (?<bad>FAILURE|ERROR)!"),
        Row(COMPILER, "[ERROR] ", r"^\[ERROR\] (?<file>\S+):\[(?<line>\d+),\d+\] (?<message>.*)"),
        Row(TEST, "[ERROR]  ", r"^\[ERROR\]  +(?<test>[\w$]+[.>][^ :]+)(:(?<line>\d+)\S*)? (?<message>.*)"),
        Row(Refuses, "[ERROR] Failed to", r"^\[ERROR\] Failed to execute goal"),
        Row(GivesUp, "[ERROR] ", r"^\[ERROR\] +(-> \[Help \d\]|\[Help \d\] http|Re-run Maven|mvn <\w+> -rf)"),
        Row(NO_TEST, "[INFO] ", r"^\[INFO\] (No tests to run|Tests are skipped)\.$"),
        Row(TEST_ABOVE, " FAILED", r"^(?<test>[\w.$]+ > .+) FAILED$"),
        Row(Skipped, " SKIPPED", r"^(?<test>[\w.$]+ > .+) SKIPPED$"),
        Row(SOME_TESTS, " completed, ", r"^(?<counts>\d+ tests? completed, .*)"),
        Row(NO_TEST, "est NO-SOURCE", r"^(> Task )?\S*:\w*[Tt]est NO-SOURCE$"),
        Row(NO_TEST, "est SKIPPED", r"^(> Task )?\S*:\w*[Tt]est SKIPPED$"),
        Row(SOME_TESTS, "> Task :", r"^> Task \S*:\w*[Tt]est( UP-TO-DATE| FROM-CACHE)?$"),
        Row(Refuses, "FAILURE: Build", r"^FAILURE: Build (failed|completed with)"),
        Row(Refuses, " FAILED", r"^> Task \S+ FAILED$"),
        Row(Refuses, "Execution failed", r"^Execution failed for task "),
        Row(COMPILER, "e: ", r"^e: (file://)?(?<file>\S+?):(?<line>\d+):\d+ (?<message>.*)"),
    ]),

    Tool(&["sbt"], &[Row(BUILD, "] Total time: ", r"^\[(success|(?<bad>error))\] Total time: ")]),

    Tool(&["dotnet"], &[
        Row(COMPILER, ": error ", r"^\s*(?<file>\S+?)(\((?<line>\d+),\d+\)| ): error (?<message>(CS|FS|BC|CA|MSB|NU|NETSDK)\d+: .*?)( \[\S+\])?$"),
        Row(BUILD, "Build ", r"^Build (succeeded|(?<bad>FAILED|failed))(\.| with .*| in .*)$"),
        Row(BUILD, " Error(s)", r"^\s+(?<failed>\d+) Error\(s\)$"),
        Row(TALLY, "ed! ", r"^(Passed|Skipped|(?<bad>Failed))! +- (?<counts>Failed: .*), Duration"),
        Row(TESTS, "Test summary: ", r"^Test summary: (?<counts>total: .*)[,;] duration"),
        Row(TESTS, "Test Run ", r"^Test Run (Successful|(?<bad>Failed|Aborted))\.$"),
        Row(TEST, "  Failed ", r"^  Failed (?<test>.+) \[[^\[]*s\]$"),
        Row(Skipped, "  Skipped ", r"^  Skipped (?<test>.+?)( \[[^\[]*s\])?$"),
        Row(Detail, "Error Message:", r"^  Error Message:$"),
        Row(Place, ":line ", r"^\s+at .* in (?<file>\S+):line (?<line>\d+)$"),
        Row(NO_TEST, "No test ", r"^No test (is available|matches the given)"),
        // In a folder with no test project, `dotnet test` only restores.
        Row(NO_TEST, " to restore...", r"^\s+Determining projects to restore"),
    ]),

    // These rows are for the configuring of CMake, Meson and Autoconf.
    Tool(&["configure"], &[
        Row(StartsAbove(Kind::Compiler), "CMake Error", r"^CMake Error at (?<file>\S+):(?<line>\d+) .*:$"),
        Row(Summary(CheckKind::Build, Reach::Part), "-- Build files", r"^-- Build files have been written to: "),
        Row(BUILD, "-- Configuring inc", r"^-- Configuring (?<bad>incomplete), errors occurred!"),
        Row(BUILD, "CMake Generate step", r"^CMake Generate step (?<bad>failed)\."),
        Row(COMPILER, "CMake Error: ", r"^CMake Error: (?<message>.+)"),
        Row(COMPILER, ": ERROR: ", r"^(?<file>\S*meson\.build):(?<line>\d+):\d+: ERROR: (?<message>.*)"),
        Row(COMPILER, "configure: error: ", r"^configure: error: (?<message>.*[^:])$"),
    ]),
    Tool(&["ctest"], &[
        Row(TEST_ABOVE, "***", r"^\s*\d+/\d+ Test +#\d+: (?<test>.+?) \.*(\w+ aborted)?\*\*\*(Failed|Exception|Timeout)"),
        Row(Next, " Passed ", r"^\s*\d+/\d+ Test +#\d+: .* Passed +[\d.]+ sec$"),
        Row(Next, "Start ", r"^\s+Start +\d+: "),
        Row(TESTS, "% tests passed", r"^\d+% tests passed(, (?<failed>\d+) tests failed)? out of (?<total>\d+)$"),
        Row(Skipped, " - ", r"^\t *\d+ - (?<test>.+) \(Skipped\)"),
        Row(Skipped, "(Disabled)", r"^\t *\d+ - (?<test>.+ \(Disabled\))"),
        Row(TEST, " - ", r"^\s+\d+ - (?<test>.+) \((?<message>Failed|Timeout|Not Run|SEGFAULT|ILLEGAL|NUMERICAL|OTHER_FAULT|\w+ aborted)\)"),
        Row(Trailer, "tests FAILED:", r"^The following tests (?<bad>FAILED):$"),
        Row(GivesUp, "running CTest", r"^Errors while running CTest$"),
        Row(GivesUp, "these tests are in", r"^Output from these tests are in: "),
        Row(GivesUp, "--rerun-failed", r#"^Use "--rerun-failed"#),
        Row(NO_TEST, "No test", r"^No (tests were found!!!|test configuration file found!)"),
    ]),
    Tool(&["swift", "xcodebuild"], &[
        Row(BUILD, "** BUILD ", r"^\*\* BUILD (SUCCEEDED|(?<bad>FAILED)) \*\*"),
        Row(TESTS, "** TEST ", r"^\*\* TEST (SUCCEEDED|(?<bad>FAILED)) \*\*"),
    ]),
];
