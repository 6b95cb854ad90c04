//! A hint needs the same cause. Headings and closing lines are alike for any errors.

use crate::tasks::ran;
use crate::{SEEN, repository};

/// Says whether `second` brings a hint once `first` has failed and been mended.
fn is_hinted(command: &str, first: &str, second: &str) -> bool {
    let sandbox = repository();
    ran(&sandbox, command, first, 1);
    ran(&sandbox, "touch mended", "", 0);
    ran(&sandbox, command, "", 0);
    ran(&sandbox, command, second, 1).contains(SEEN)
}

#[test]
fn a_packages_heading_makes_no_errors_alike() {
    let lint = |error: &str| {
        format!("cart/a.go:1: : # example.com/shop/cart [example.com/shop/cart.test]\n{error} (typecheck)")
    };
    let first = lint("cart/clean.go:29:12: undefined: errors");
    assert!(!is_hinted(
        "golangci-lint run",
        &first,
        &lint("cart/sum.go:7:4: not enough arguments in call to round")
    ));
    assert!(is_hinted("golangci-lint run", &first, &first));
}

#[test]
fn closing_lines_alone_bring_no_hint() {
    for closing in [
        "Coverage report generated for Unit Tests.\nrake aborted!\nCommand failed with status (1)\n\nTasks: TOP => test",
        "Errors while running CTest\nOutput from these tests are in: /srv/build/LastTest.log\nUse \"--rerun-failed\" to re-run the failed cases.",
        "Time:        1.723 s\nRan all test suites.",
        "Randomized with seed 945409\nmake: *** [Makefile:3: test] Error 2",
        "ninja: build stopped: subcommand failed.",
        "error: could not compile `cart` (lib) due to 2 previous errors",
        "Failed:    @shop/web#test\n ERROR  run failed: command  exited (1)",
        "Script phpunit handling the test event returned with error code 1",
        "FAILURES!\nTests: 204, Assertions: 522, Failures: 15, Skipped: 1.",
        "husky - pre-commit script failed (code 1)",
        "Acme verifier: the nightly suite has failed",
        "collect2: error: ld returned 1 exit status",
    ] {
        assert!(!is_hinted("make test", closing, closing), "{closing}");
    }
}

#[test]
fn a_cause_in_no_known_format_brings_its_hint() {
    for cause in [
        "Volta error: Could not locate executable `turbo` in your project.\nerror: script \"test\" exited with code 126",
        "DATABASE_URL must be set\nrake aborted!",
        "connecting to the ledger failed: the certificate has expired",
    ] {
        assert!(is_hinted("make test", cause, cause), "{cause}");
    }
}
