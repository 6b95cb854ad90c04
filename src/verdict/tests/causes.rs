//! What the cause of a failed check holds.

use super::{exit, judge};

#[test]
fn a_cause_is_its_diagnostics_each_on_one_line() {
    let testdox =
        " ✘ Tax rate\n   │\n   │ Failed asserting that 6 is 4.\n   │\n   │ /a/TaxTest.php:1\n   │\n\n";
    let table: &[(&str, &str, &[&str])] = &[
        (
            "pnpm -r typecheck",
            "packages/web types: a.ts(1,4): error TS2322: No.\npackages/api types: Done\npackages/web types: Failed\n \
             WARN  Local package.json exists, but node_modules missing\n ELIFECYCLE  Command failed with exit code 2.\n",
            &["packages/web types: a.ts(1,4): error TS2322: No."],
        ),
        (
            "rake test",
            "  1) Failure:\nA#test_a [a_test.rb:5]:\nExpected: 10\n  Actual: 9\n\n  2) Failure:\n\
             B#test_b [b_test.rb:5]:\nExpected: 4\n  Actual: 6\n\n2 runs, 2 assertions, 2 failures, 0 errors, 0 skips\n",
            &[
                "A#test_a [a_test.rb:5]: Expected: 10 `Actual: 9`",
                "B#test_b [b_test.rb:5]: Expected: 4 `Actual: 6`",
            ],
        ),
        (
            "phpunit",
            "There was 1 failure:\n\n1) TaxTest::testTax\nFailed asserting that 6 is 4.\n\nFAILURES!\n",
            &["1) TaxTest::testTax: Failed asserting that 6 is 4."],
        ),
        (
            "phpunit --testdox",
            &format!("Tax\n{testdox}Summary of non-successful tests:\n\nTax\n{testdox}FAILURES!\n"),
            &["✘ Tax rate: Failed asserting that 6 is 4."],
        ),
        (
            "ctest",
            "1/2 Test #1: parse ....Subprocess aborted***Exception:   0.00 sec\nAssertion failed.\n\n    Start 2: util\n\
             2/2 Test #2: util .....***Failed    0.01 sec\n\n0% tests passed, 2 tests failed out of 2\n\n\
             The following tests FAILED:\n\t  1 - parse (Subprocess aborted)\n\t  2 - util (Failed)\n",
            &["parse: Assertion failed.", "util: Failed"],
        ),
        (
            "jest",
            "  ● total\n\n    expect(received).toBe(expected)\n\n    Expected: 10\n    Received: 9\n",
            &["● total: expect(received).toBe(expected) Expected: 10 Received: 9"],
        ),
        (
            "jest",
            "  ● total\n\n    The totals differ:\n\n    Expected: 10\n    Received: 9\n",
            &["● total: The totals differ: Expected: 10 Received: 9"],
        ),
        (
            "pytest",
            "___ test_total ___\nE       AssertionError: \nE       Arrays are not equal\n\n1 failed in 0.1s\n",
            &["test_total: AssertionError: Arrays are not equal"],
        ),
        (
            "node --test",
            "not ok 1 - total\n  ---\n  error: |-\n    Expected values to be strictly deep-equal:\n    + actual - expected\n\n      \
             {\n    +   admin: true,\n        n: 1\n      }\n  code: 'ERR_ASSERTION'\n  ...\n# pass 0\n# fail 1\n",
            &[
                "not ok 1 - total: Expected values to be strictly deep-equal: + actual - expected + admin: true,",
            ],
        ),
        (
            "pytest --tb=no",
            "FAILED a.py::test_a - ValueError: bad:\nFAILED a.py::test_b - ValueError: bad:\n2 failed in 0.1s\n",
            &["FAILED a.py::test_a - ValueError: bad:", "FAILED a.py::test_b - ValueError: bad:"],
        ),
        (
            "python3 app.py",
            "Traceback (most recent call last):\n  File \"app.py\", line 2, in <module>\nValueError: bad config:\n  no port\n",
            &["ValueError: bad config: (app.py:2)", "no port"],
        ),
        (
            "cargo build",
            "error[E0425]: cannot find value\n --> src/a.rs:2:5\n\nerror: could not compile `a`\n",
            &["error[E0425]: cannot find value (a.rs:2)"],
        ),
        (
            "bun test",
            "(pass) flags > throws an error for a missing value [0.03ms]\n# Unhandled error between tests\n\
             error: Missing DATABASE_URL\n(pass) pull > fails on an existing file [1.50ms]\n\n 62 pass\n 0 fail\n 36 expect() calls\n\
             Ran 62 tests across 13 files. [6.00s]\nerror: script \"test\" exited with code 1\n  Time:    1.601s\n\
             error: script \"test\" exited with code 1\n",
            &["error: Missing DATABASE_URL"],
        ),
        (
            "git commit -m docs",
            "[STARTED] markdownlint\n[FAILED] markdownlint [FAILED]\n[STARTED] Reverting because of errors...\n\
             [COMPLETED] Reverting because of errors...\n\n✖ markdownlint:\na.md:26 error MD040 No language\n",
            &["✖ markdownlint:", "a.md:26 error MD040 No language"],
        ),
        (
            "vitest run",
            "      Tests  1 failed | 229 passed (230)\n   Start at  05:24:26\n   Duration  1.66s (transform 311ms)\n",
            &["Tests 1 failed | 229 passed (230)"],
        ),
        (
            "git merge main",
            "Auto-merging a.ts\nCONFLICT (content): Merge conflict in a.ts\nAutomatic merge failed; fix conflicts.\n",
            &["CONFLICT (content): Merge conflict in a.ts", "Automatic merge failed; fix conflicts."],
        ),
        (
            "npm unpublish",
            "npm error Refusing to delete the last version.\nnpm error\nnpm error Usage:\nnpm error npm unpublish [<spec>]\n\
             npm error\nnpm error Options:\nnpm error [--dry-run]\n",
            &["npm error Refusing to delete the last version."],
        ),
    ];
    for (command, text, cause) in table {
        assert_eq!(judge(command, &exit(1), text).gist, *cause, "{command}");
    }
}
