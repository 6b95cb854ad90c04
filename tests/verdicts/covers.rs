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
        ("npx tape test/num.js", "npx tape test/*.js", true),
        ("pytest tests/test_a.py::test_b", "pytest tests/test_*.py", true),
        ("npx tape test/old/num.js", "npx tape test/*.js", false),
        ("mocha test/a/b/num.js", "mocha test/**/*.js", false),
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
fn a_target_or_an_exported_filter_is_not_the_whole_check() {
    #[rustfmt::skip]
    assert_ends(repository, "Error: the ledger is off", &[
        ("cmake --build build", "cmake --build build --target u", false),
        ("cmake --build build", "cmake --build build --target clean", false),
        ("cmake --build build", "cmake --build build -- u", false),
        ("cmake --build build -t a b", "cmake --build build -t a", false),
        ("cmake --build build -t test", "cmake --build build", false),
        ("msbuild a.sln", "msbuild a.sln /t:Cart", false),
        ("dotnet build", "dotnet build -t:Clean", false),
        ("ninja", "ninja -t targets", false),
        ("make", "make u", false),
        ("gradle build", "gradle build -m", false),
        ("cargo build", "cargo build --target wasm32-wasip1", false),
        ("rake test", "export TEST='test/a_test.rb'; rake test", false),
        ("cmake --build build -t u", "cmake --build build -j 2", true),
        ("cmake --build build", "cmake --build build --target all", true),
        ("ninja -C build u", "ninja -C build -j 2", true),
        ("cmake --build build -t test", "ctest --test-dir build", true),
        ("rake test", "(export TEST=test/a_test.rb); rake test", true),
        ("rake test", "export TEST=test/a_test.rb; unset TEST; rake test", true),
    ]);
    let sandbox = repository();
    ran(&sandbox, "cmake --build build --target help; ninja clean", "", 0);
    ran(&sandbox, "NO_COLOR=1 MODE='a b' API_TOKEN=Zq81xKw02LmPv93R timeout 9 tsc", "", 0);
    section(&sandbox, "Verified").has("`MODE='a b' API_TOKEN=").lacks("Zq81x").lacks("cmake").lacks("ninja");
}

#[test]
fn other_ways_to_run_the_same_checks_end_a_failure() {
    let project = || {
        let sandbox = repository();
        let recipe =
            "\t@$(CMAKE) -E cmake_echo_color --cyan Running\n\tctest --force-new-ctest-process $(ARGS)";
        sandbox.write("build/Makefile", format!("CMAKE = /usr/bin/cmake\ntest:\n{recipe}\n"));
        let scripts = r#"{"scripts": {"test": "phpunit", "lint": "php -l a.php", "ci": ["@lint", "@test"]}}"#;
        sandbox.write("composer.json", scripts);
        sandbox.write("tools/go.mod", "module tools\n");
        sandbox
    };
    #[rustfmt::skip]
    assert_ends(project, "Error: the ledger is off", &[
        ("make -C build test", "ctest --test-dir build", true),
        ("composer ci", "composer lint && composer test", true),
        ("composer ci", "composer test", false),
        ("cd pkg && go test", "go test ./...", true),
        ("go test ./pkg", "cd pkg && go test", true),
        ("go test ./pkg/...", "cd pkg && go test", false),
        ("cd pkg && go test", "go test", false),
        ("cd tools && go test", "go test ./...", false),
    ]);
}

#[test]
fn a_type_error_ends_with_the_type_check_of_its_package() {
    let project = || {
        let sandbox = monorepo();
        sandbox.write("package.json", r#"{"scripts": {"check": "pnpm -r types && vitest run"}}"#);
        for folder in ["apps/web", "libs/ui/core"] {
            sandbox.write(format!("{folder}/package.json"), r#"{"scripts": {"types": "tsc --noEmit"}}"#);
        }
        sandbox
    };
    let error =
        "apps/web types$ tsc --noEmit\napps/web types: src/a.ts(1,14): error TS2322: Type 'A' is not 'B'.";
    #[rustfmt::skip]
    assert_ends(project, error, &[
        ("pnpm check", "cd apps/web && npx tsc --noEmit", true),
        ("pnpm check", "cd libs/ui/core && npx tsc --noEmit", false),
    ]);
}

#[test]
fn a_pass_of_far_fewer_tests_ends_a_failure_only_if_its_test_is_gone() {
    let sandbox = repository();
    sandbox.write("tests/test_cart.py", "def test_total(): pass\n");
    let error = "FAILED tests/test_cart.py::test_total - assert 9 == 10\n1 failed, 8 passed in 0.12s";
    ran(&sandbox, "pytest", error, 1);
    ran(&sandbox, "pytest", "2 passed in 0.12s", 0);
    section(&sandbox, "Last failures").has("test_total");
    section(&sandbox, "Verified").lacks("pytest");

    sandbox.write("tests/test_cart.py", "");
    ran(&sandbox, "pytest", "2 passed in 0.12s", 0);
    section(&sandbox, "Last failures").lacks("test_total");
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
