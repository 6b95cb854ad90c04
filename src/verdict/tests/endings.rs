//! Runs that exit with 0 before their end, and steps that only configure.

use super::{exit, judge};
use crate::shell_line::Line;
use crate::verdict::Doubt;
use crate::verdict::Verdict::{Failed, Passed};

const PHPUNIT: &str = "PHPUnit 9.6.7 by Sebastian Bergmann and contributors.\n\nF.int(2)\n";
const CARGO: &str = "running 1 test\ntest a ... ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored\n\n";

#[test]
fn a_runner_that_began_and_never_summed_up_has_not_passed() {
    for (command, text) in [
        ("phpunit", PHPUNIT),
        ("composer test", PHPUNIT),
        ("pytest", "==== test session starts ====\ncollected 2 items\n\nt.py ."),
        ("pytest -q", ".F"),
        ("vitest run", "\n RUN  v3.2.7 /app\n\n"),
        ("jest", "  ●  process.exit called with \"0\"\n"),
        ("jest", "PASS ./a.test.js\n"),
        ("mocha", "\n\n  cart\n"),
        ("npm test", "\n> a@1 test\n> mocha\n\n  cart\n    ✔ total\n"),
        ("rspec", ".."),
        ("rake test", "Run options: --seed 1\n\n# Running:\n\n."),
        ("go test -v", "=== RUN   TestA\n"),
        ("cargo test", &["running 2 tests\n", CARGO].concat()),
        ("cargo test", &[CARGO, "running 2 tests\n"].concat()),
    ] {
        assert_eq!(judge(command, &exit(0), text).doubt, Some(Doubt::Unfinished), "{command}: {text}");
        assert_eq!(judge(command, &exit(1), text).outcome, Failed, "{command}: {text}");
    }
    assert_eq!(judge("ruby test/a_test.rb", &exit(0), "").doubt, Some(Doubt::NoTest));
}

#[test]
fn a_summary_that_is_hidden_or_was_never_due_is_not_missed() {
    for (command, text) in [
        ("pytest", ""),
        ("phpunit", "ok\n"),
        ("pytest -qq", "..      [100%]\n"),
        ("mocha -R json", "{\n  \"stats\": {}\n}\n"),
        ("npm test", "> a@1 test\n> node check.js\n\n  ✓ total\n"),
        ("set -o pipefail; phpunit | grep PHPUnit", PHPUNIT),
        ("bun test 2> errors.txt", "bun test v1.5.0 (9749a871a)\n"),
        ("bun test 2> /dev/null", "bun test v1.5.0 (9749a871a)\n"),
        ("ruby test/a_test.rb > /dev/null", ""),
        ("cargo test", &[CARGO, CARGO].concat()),
    ] {
        assert_eq!(judge(command, &exit(0), text).outcome, Passed, "{command}: {text}");
    }
}

#[test]
fn configuring_is_a_check() {
    for (command, text) in [
        (
            "cmake -S . -B build",
            "CMake Generate step failed.  Build files cannot be regenerated correctly.\n",
        ),
        ("cmake ..", "-- Configuring incomplete, errors occurred!\n"),
        ("meson setup build", "meson.build:3:0: ERROR: Dependency \"zz\" not found\n"),
        ("./configure", "configure: error: no acceptable C compiler found in $PATH\n"),
    ] {
        let reading = judge(&format!("{command} 2>&1 | tail -1"), &exit(0), text);
        assert_eq!(reading.verdict(), Some(Failed), "{command}");
    }
    for command in ["cmake", "cmake -E rm a", "cmake -P a.cmake", "cmake --install b", "./configure --help"] {
        assert!(!Line::parse(command).has_check(), "{command}");
    }

    let text = "-- Build files have been written to: /a/b\nt.c:3:2: error: two undeclared\ngmake: *** [all] Error 2\n";
    let sample = crate::verdict::Sample::of_text(text);
    for command in ["cmake -B b && cmake --build b", "cmake .. && make"] {
        let readings = crate::verdict::Output::read(&sample).judge_checks(&Line::parse(command), &exit(2));
        let verdicts: Vec<_> = readings.iter().map(|(_, reading)| reading.outcome).collect();
        assert_eq!(verdicts, [Passed, Failed], "{command}");
    }
}
