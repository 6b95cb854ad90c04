//! A failure ends with any later pass that has run it, and with no other.

use crate::support::Sandbox;
use crate::tasks::{monorepo, ran};
use crate::{repository, section};

/// Each row has a check that fails, one that then passes, and whether that ends the failure.
#[track_caller]
fn assert_ends(make: fn() -> Sandbox, error: &str, rows: &[(&str, &str, bool)]) {
    let is_wrong = |(failed, passed, ends): &&(&str, &str, bool)| {
        let sandbox = make();
        ran(&sandbox, failed, error, 1);
        let tally =
            if passed.contains("rake") { "3 runs, 3 assertions, 0 failures, 0 errors, 0 skips" } else { "" };
        ran(&sandbox, passed, tally, 0);
        section(&sandbox, "Last failures").text.is_empty() != *ends
    };
    let wrong: Vec<_> = rows.iter().filter(is_wrong).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_tasks_pass_ends_the_failures_of_the_checks_that_it_has_run() {
    #[rustfmt::skip]
    assert_ends(monorepo, "Error: the ledger is off", &[
        ("npx vitest run src/a.test.ts", "pnpm test", true),
        ("pnpm test", "npx vitest run --reporter dot", true),
        ("npx tsc --noEmit", "npm run gate", true),
        ("cd apps/web && pnpm test", "pnpm -r test", true),
        ("pnpm --filter web exec vitest run a.test.ts", "turbo unit", true),
        ("pnpm --filter @shop/core test", "cd libs/ui/core && npm test", true),
        ("npx vitest run src/a.test.ts", "pnpm test src/b.test.ts", false),
        ("npx vitest run --config e2e.ts", "pnpm test", false),
        ("pnpm --filter web test", "pnpm test", false),
        ("pnpm --filter web test", "pnpm --filter core test", false),
        ("pnpm --filter web test", "turbo test --affected", false),
        ("cd apps/old && pnpm test", "pnpm -r test", false),
        ("npm run gate", "pnpm types", false),
        ("npx oxlint", "pnpm lenient", false),
    ]);
}

#[test]
fn a_wider_pass_of_a_tool_ends_a_failure_and_a_narrower_one_does_not() {
    #[rustfmt::skip]
    assert_ends(repository, "Error: the ledger is off", &[
        ("ctest --test-dir build --output-on-failure", "ctest --test-dir build", true),
        ("cd build && ctest -R parse", "ctest --test-dir build -j 4", true),
        ("cargo nextest run -p cart", "cargo test --workspace", true),
        ("ruby -Itest test/a_test.rb -n test_total", "bundle exec rake test", true),
        ("vendor/bin/phpunit --testdox --filter Cart", "phpunit", true),
        ("biome check src/a.ts", "biome check", true),
        ("make test", "make lint test", true),
        ("ctest --test-dir build", "ctest --test-dir build -R parse", false),
        ("ctest --test-dir build", "ctest --test-dir release", false),
        ("cargo test -p cart", "cargo test", false),
        ("cargo test -p cart", "cargo test --workspace --exclude cart", false),
        ("cargo test", "cargo nextest run", false),
        ("bin/rails test test/system/a_test.rb", "bin/rails test", false),
        ("ruby -Itest test/a_test.rb", "rake test TEST=test/b_test.rb", false),
        ("vitest run", "vitest run --shard 1/2", false),
    ]);
}

#[test]
fn cargos_manifest_says_which_packages_a_bare_command_takes() {
    let workspace = || {
        let sandbox = repository();
        sandbox.write("Cargo.toml", "[workspace]\nmembers = ['cart', 'till']\n");
        sandbox.write("cart/Cargo.toml", "[package]\nname = 'cart'\n");
        sandbox
    };
    #[rustfmt::skip]
    assert_ends(workspace, "Error: the ledger is off", &[
        ("cargo test -p cart", "cargo test", true),
        ("cd cart && cargo test", "cargo test -p cart", true),
        ("cargo test -p till", "cd cart && cargo test", false),
    ]);
}

#[test]
fn one_files_pass_ends_the_errors_in_that_file() {
    let error = " FAIL  src/a.test.ts > cart > adds\nAssertionError: expected 1 to be 2\n\n      Tests  1 failed | 8 passed (9)";
    #[rustfmt::skip]
    assert_ends(monorepo, error, &[
        ("pnpm test", "npx vitest run src/a.test.ts", true),
        ("pnpm -r test", "pnpm --filter web test src/a.test.ts", true),
        ("vitest run --coverage", "vitest run", true),
        ("pnpm test", "npx vitest run src/b.test.ts", false),
        ("pnpm -r test", "pnpm --filter web test", false),
    ]);
}

#[test]
fn configuring_and_building_end_only_their_own_failures() {
    #[rustfmt::skip]
    assert_ends(repository, "Error: the ledger is off", &[
        ("cmake -S . -B build", "cmake -S . -B build", true),
        ("cmake --build build", "cmake -S . -B build", false),
        ("meson compile -C build", "meson setup build", false),
    ]);
}
