//! How a line's checks share its output, and what a pass needs.

use super::{exit, judge};
use crate::shell_line::Line;
use crate::verdict::Verdict::{self, Failed, Passed, Unknown};
use crate::verdict::{Doubt, Ending, Output, Sample};

const TSC: &str = "src/a.ts(3,5): error TS2304: Cannot find name 'cents'.\n";
const GREEN: &str = " Test Files  1 passed (1)\n      Tests  8 passed (8)\n";
const RED: &str = "FAILED t.py::test_total - assert 9 == 10\n1 failed, 4 passed in 0.12s\n";
const GAVE_UP: &str = " ELIFECYCLE  Command failed with exit code 2.\n";

#[test]
fn each_check_of_a_line_has_its_own_verdict() {
    let table: &[(&str, i32, &[&str], &[Verdict])] = &[
        ("tsc | head; vitest run | tail", 0, &[TSC, GREEN], &[Failed, Passed]),
        ("tsc | head; vitest run | tail", 0, &[GREEN], &[Unknown, Passed]),
        ("npx tape test/*.js | tail -3", 0, &["# pass  152\n# fail  1\n\n"], &[Failed]),
        ("pytest a | tail -2; pytest b | tail -2", 0, &[RED, "3 passed in 0.1s\n"], &[Failed, Passed]),
        ("pytest a | tail -2; pytest b | tail -2", 0, &["3 passed in 0.1s\n", RED], &[Passed, Failed]),
        ("pytest a | grep passed; pytest b | grep passed", 0, &["3 passed in 0.1s\n"], &[Unknown, Unknown]),
        (
            "pytest a | grep ED; echo next; pytest b | grep ED",
            0,
            &["next\nFAILED t.py::test_b\n"],
            &[Unknown, Failed],
        ),
        (
            "pnpm lint | tail; pnpm build | tail",
            0,
            &["> a@1 lint /a\n> eslint .\n\n> a@1 build /a\n> tsc\n\n", TSC, GAVE_UP],
            &[Unknown, Failed],
        ),
        ("pnpm typecheck | tail -2; pnpm test", 0, &[TSC, GAVE_UP, GREEN], &[Failed, Passed]),
        ("ruff check && pytest", 1, &["All checks passed!\n", RED], &[Passed, Failed]),
        ("tsc && vitest run", 2, &[TSC], &[Failed, Unknown]),
        ("tsc && pytest", 1, &[RED], &[Passed, Failed]),
        ("tsc && ./test.sh", 1, &["the totals differ\n"], &[Unknown, Failed]),
        (
            "go vet ./... && go test -run X ./...",
            0,
            &["ok  \tshop\t0.1s [no tests to run]\n"],
            &[Passed, Unknown],
        ),
    ];
    for (command, code, parts, verdicts) in table {
        let sample = Sample::of_text(&parts.concat());
        let readings = Output::read(&sample).judge_checks(&Line::parse(command), &exit(*code));
        assert_eq!(
            readings.iter().map(|(_, reading)| reading.outcome).collect::<Vec<_>>(),
            *verdicts,
            "{command}"
        );
    }
}

#[test]
fn each_check_has_its_own_diagnostics_and_counts() {
    let sample = Sample::of_text(&[TSC, RED].concat());
    let readings = Output::read(&sample).judge_checks(&Line::parse("tsc | tail; pytest | tail"), &exit(0));
    let [(0, types), (2, tests)] = &readings[..] else { panic!("{readings:?}") };
    assert_eq!((types.gist.as_slice(), types.tests_run), (&[TSC.trim_end().to_owned()][..], None));
    assert_eq!(
        (tests.diagnostics[0].label(), tests.diagnostics.len(), tests.tests_run),
        ("test_total", 1, Some(5))
    );
}

#[test]
fn a_pass_needs_a_run_that_reached_its_end() {
    let cut = |code| Ending { is_cut_short: true, ..exit(code) };
    let start = "> a@1 test /a\n> vitest run\n\n ✓ a.test.ts (3 tests) 4ms\n";
    assert_eq!(judge("pnpm test", &cut(0), start).doubt, Some(Doubt::CutShort));
    assert_eq!(judge("pnpm test", &cut(0), &[start, GREEN].concat()).outcome, Passed);
    assert_eq!(judge("pnpm test", &cut(0), &format!("{start}   × total 3ms\n")).outcome, Failed);
    assert_eq!(judge("pnpm test", &cut(1), &[start, GAVE_UP].concat()).outcome, Unknown);
    assert_eq!(judge("pytest", &cut(1), "....\nBrokenPipeError: [Errno 32] Broken pipe\n").outcome, Unknown);

    let piped = Ending { pipe: vec![0, 0], ..exit(0) };
    assert_eq!(judge("pnpm test | head -4", &piped, start).doubt, Some(Doubt::CutShort));
    assert_eq!(judge("tsc | head -20", &piped, "").outcome, Passed);
}

#[test]
fn a_check_that_checks_nothing_says_why_it_is_no_pass() {
    let disabled = "100% tests passed, 0 tests failed out of 1\n\nThe following tests did not run:\n\t  2 - later (Disabled)\n";
    for (command, text, doubt) in [
        ("npm run lint --if-present", "", Some(Doubt::NoTask)),
        ("npm test", "\n> a@1 test\n> echo \"no tests yet\"\n\nno tests yet\n", Some(Doubt::Placeholder)),
        ("rake test", "", Some(Doubt::NoTest)),
        ("make test", "make: Nothing to be done for 'test'.\n", Some(Doubt::UpToDate)),
        ("make all", "make: Nothing to be done for 'all'.\n", None),
        ("mvn test", "[INFO] No tests to run.\n[INFO] BUILD SUCCESS\n", Some(Doubt::NoTest)),
        ("gradle test", "> Task :a:test NO-SOURCE\n\nBUILD SUCCESSFUL in 1s\n", Some(Doubt::NoTest)),
        ("gradle test", "> Task :a:test NO-SOURCE\n> Task :b:test\n\nBUILD SUCCESSFUL in 1s\n", None),
        ("go test ./...", "?   \tshop\t[no test files]\nok  \tshop/a\t0.1s\n", None),
        ("go test -v", "--- SKIP: TestA (0.00s)\nPASS\nok  \tshop\t0.1s\n", Some(Doubt::AllSkipped)),
        ("vitest run", &[GREEN, "     Errors  1 error\n"].concat(), Some(Doubt::Contradicted)),
        ("ctest", disabled, None),
    ] {
        let reading = judge(command, &exit(0), text);
        assert_eq!((reading.doubt, reading.outcome == Passed), (doubt, doubt.is_none()), "{command}: {text}");
    }
    assert_eq!(judge("pytest -k none", &exit(5), "4 deselected in 0.01s\n").doubt, Some(Doubt::NoTest));
}

#[test]
fn text_alone_gives_only_the_verdict_that_it_shows() {
    let table: &[(&str, &[&str], Verdict)] = &[
        ("vitest run | grep Tests", &["      Tests  8 passed (8)\n"], Unknown),
        ("bun test | tail -1", &["Ran 3 tests across 1 file. [2.00ms]\n"], Unknown),
        (
            "for i in 1 2; do bun test | tail -3; done",
            &[" 1 pass\n 1 fail\nRan 2 tests across 1 file.\n 2 pass\n 0 fail\nRan 2 tests across 1 file.\n"],
            Failed,
        ),
        (
            "playwright test | tail",
            &["\n  1 flaky\n    a.spec.ts:3:1 › pays ───\n  4 passed (2.1s)\n"],
            Passed,
        ),
        (
            "pytest --cov | tail -2",
            &["FAIL Required test coverage of 90% not reached. Total coverage: 71%\n5 passed in 0.1s\n"],
            Failed,
        ),
        ("pytest | head -1", &["tests/test_a.py ..F.                [ 40%]\n"], Failed),
        ("pytest 2>&1 | tail", &["bash: line 1: pytest: command not found\n"], Failed),
        ("tsc 2>&1 | head", &["/home/me/.zshrc:3: command not found: compdef\n"], Unknown),
        ("pytest | tail -1", &["=== 1 warning in 0.01s ===\n"], Unknown),
        ("pytest | grep ^E", &["E       assert 9 == 10\n"], Failed),
        ("go test ./... | tail", &["main.go:12: connected to db (primary)\nok  \tshop\t0.1s\n"], Passed),
        (
            "cargo check --message-format short 2>&1 | head",
            &["src/a.rs:2:5: error[E0425]: cannot find value\n"],
            Failed,
        ),
        ("mise run test 2>&1 | tail -3", &["[test] ok  \tshop/a\t0.1s\n[test] FAIL\tshop/b\t0.2s\n"], Failed),
        ("make test | tail -3", &["app-1  | 1 failed, 4 passed in 0.12s\n"], Failed),
        ("make build 2>&1 | tail -3", &["#9 2.113 ", TSC], Failed),
        ("cargo clippy 2>&1 | grep ^error", &["error: unused variable: `n`\n"], Failed),
        (
            "mvn test | tail -1",
            &["[ERROR] [Help 1] http://cwiki.apache.org/confluence/display/MAVEN/MojoFailureException\n"],
            Failed,
        ),
        ("ruff check --fix | tail -1", &["Found 2 errors (2 fixed, 0 remaining).\n"], Passed),
        (
            "make clean | tail; pytest",
            &["make: *** No rule to make target 'clean'.  Stop.\n5 passed in 0.1s\n"],
            Unknown,
        ),
    ];
    for (command, parts, verdict) in table {
        assert_eq!(judge(command, &exit(0), &parts.concat()).outcome, *verdict, "{command}");
    }
}

#[test]
fn a_task_whose_name_says_nothing_is_a_check_only_if_its_output_shows_one() {
    let table: &[(&str, &[&str], bool)] = &[
        ("pnpm types", &["> a@1 types /a\n> tsc --noEmit\n"], true),
        ("pnpm types", &[TSC, GAVE_UP], true),
        ("pnpm unit", &[GREEN], true),
        ("pnpm types", &[""], false),
        ("pnpm dev", &[TSC], false),
        ("pnpm web", &["> a@1 web /a\n> tsc --watch\n", TSC], false),
        ("pnpm prod", &["> a@1 prod /a\n> vitest run && node send.js\n", GREEN], false),
        ("pnpm prod", &["✓ built in 1.20s\n"], false),
    ];
    for (command, parts, is_check) in table {
        let sample = Sample::of_text(&parts.concat());
        assert_eq!(
            Output::read(&sample).shows_check(&Line::parse(command), 0, false),
            *is_check,
            "{command} {parts:?}"
        );
    }
}
