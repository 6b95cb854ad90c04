//! What real tools print, as `scripts/make-output-samples.sh` has kept it.

use super::{exit, judge};
use crate::verdict::Verdict::{Failed, Passed, Unknown};
use crate::verdict::{Ending, Kind};

/// Each row has the start of the samples' names, their command, what the first line of a failure's gist says, and the
/// file of its first diagnostic.
#[rustfmt::skip]
const TOOLS: &[(&str, &str, &[&str], &str)] = &[
    ("biome", "biome lint .", &["cart.js", "noDebugger"], "cart.js"),
    ("bun", "bun test", &["cart > total", "expect(received)"], "cart.test.js"),
    ("cargo", "cargo test", &["total", "assertion"], "src/lib.rs"),
    ("clang", "clang cart.c", &["cents"], "cart.c"),
    ("concurrently", "npm run lint", &["[0]", "cents"], "cart.ts"),
    ("ctest", "ctest", &["total", "got 9"], ""),
    ("deno", "deno test", &["total", "got 9"], "cart_test.ts"),
    ("deno-check", "deno check .", &["TS2322"], "cart.ts"),
    ("deno-lint", "deno lint", &["never used"], "cart.ts"),
    ("dotnet", "dotnet build", &["cents"], "Class1.cs"),
    ("dotnet-bare", "dotnet test", &[], ""),
    ("eslint", "eslint .", &["never used"], "cart.js"),
    ("gcc", "gcc cart.c", &["cents"], "cart.c"),
    ("go", "go test ./...", &["TestTotal", "got 9"], "cart_test.go"),
    ("go-bare", "go test ./...", &[], ""),
    ("gobuild", "go build ./...", &["not used"], "cart.go"),
    ("golangci", "golangci-lint run", &["ineffectual"], "cart.go"),
    ("govet", "go vet ./...", &["wrong type"], "cart.go"),
    ("gradle", "gradle test", &["total", "AssertionError"], ""),
    ("javac", "javac Cart.java", &["cannot find symbol"], "Cart.java"),
    ("jest", "jest", &["cart › total", "expect(received)"], "cart.test.js"),
    ("jest-bare", "jest", &[], ""),
    ("jest-coverage", "jest --coverage", &["threshold"], ""),
    ("ld", "cc cart.o", &["undefined reference"], ""),
    ("maven", "mvn test", &["total", "expected:<10>"], ""),
    ("maven-compile", "mvn compile", &["cannot find symbol"], "Cart.java"),
    ("minitest", "rake test", &["CartTest#test_t"], "cart_test.rb"),
    ("mix", "mix test", &["total", "Assertion"], "cart_test.exs"),
    ("mix-compile", "mix compile", &["cents"], "cart.ex"),
    ("mocha", "mocha", &["total", "9 == 10"], "cart.js"),
    ("mypy", "mypy .", &["Incompatible types"], "cart.py"),
    ("nextest", "cargo nextest run", &["total", "assertion"], "src/lib.rs"),
    ("node", "node --test", &["total", "9 == 10"], "cart.test.js"),
    ("nx", "nx test", &["total", "expected 9"], "sum.test.js"),
    ("nx-types", "nx typecheck", &["cents"], "sum.ts"),
    ("oxlint", "oxlint", &["no-debugger"], "cart.js"),
    ("phpunit", "phpunit", &["testTotal", "9 is identical"], "CartTest.php"),
    ("playwright", "playwright test", &["total", "expect(received)"], "cart.spec.js"),
    ("pnpm", "pnpm -r test", &["total", "expected 9"], "sum.test.js"),
    ("pnpm-script", "pnpm -r --if-present lint", &[], ""),
    ("pnpm-types", "pnpm -r typecheck", &["cents"], "sum.ts"),
    ("prettier", "prettier --check .", &["cart.js"], "cart.js"),
    ("pytest", "pytest", &["test_total", "assert"], "test_cart.py"),
    ("python", "./test.sh", &["KeyError"], "cart.py"),
    ("rspec", "rspec", &["cart total", "eq(10)"], "cart_spec.rb"),
    ("ruff", "ruff check", &["F401"], "cart.py"),
    ("run-bun", "bun run lint", &["one short"], ""),
    ("run-composer", "composer lint", &["one short"], ""),
    ("run-just", "just lint", &["one short"], ""),
    ("run-make", "make lint", &["one short"], ""),
    ("run-mise", "mise run lint", &["one short"], ""),
    ("run-npm", "npm run lint", &["one short"], ""),
    ("run-pnpm", "pnpm lint", &["one short"], ""),
    ("run-rake", "rake lint", &["one short"], ""),
    ("run-task", "task lint", &["one short"], ""),
    ("run-yarn", "yarn lint", &["one short"], ""),
    ("rustc", "cargo build", &["cents"], "src/lib.rs"),
    ("staticcheck", "staticcheck ./...", &["U1000"], "cart.go"),
    ("tsc", "tsc", &["TS2322"], "cart.ts"),
    ("turbo", "turbo run test", &["cart:test", "total", "expected 9"], "sum.test.js"),
    ("turbo-types", "turbo run typecheck", &["cart:typecheck", "cents"], "sum.ts"),
    ("unittest", "python3 -m unittest", &["test_total", "9 != 10"], "test_cart.py"),
    ("vitest", "vitest run", &["cart > total", "expected 9"], "cart.test.js"),
    ("vitest-bare", "vitest run", &[], ""),
    ("vitest-coverage", "vitest run --coverage", &["threshold"], ""),
    ("vitest-unhandled", "vitest run", &["socket dropped"], "later.test.js"),
];
/// These tools pass with no word of success.
const SILENT: [&str; 7] = ["deno-lint", "eslint", "gobuild", "govet", "pnpm-types", "staticcheck", "tsc"];
/// These tools move the cursor on a terminal, so only the tests that have one can read their coloured samples.
const REDRAW: [&str; 2] = ["pnpm", "prettier"];
/// These runners name the test that they skip, and these count the snapshot that they write.
const NAME_SKIPS: [&str; 13] = [
    "bun",
    "cargo",
    "ctest",
    "deno",
    "go",
    "jest",
    "minitest",
    "node",
    "playwright",
    "pytest",
    "rspec",
    "unittest",
    "vitest",
];
const WRITE_SNAPSHOTS: [&str; 3] = ["bun", "jest", "vitest"];

#[test]
fn every_sample_is_read_truly_by_its_status_and_by_its_text_alone() {
    let mut wrong = Vec::new();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/verdicts/samples")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        let (tool, variant) = name.split_once('.').unwrap();
        let (_, command, cause, file) = TOOLS.iter().find(|row| row.0 == tool).expect(name);
        if REDRAW.contains(&tool) && variant.contains("colour") {
            continue;
        }
        let sample = std::fs::read_to_string(&path).unwrap();
        let (status, text) = sample.split_once('\n').unwrap();

        let observed = judge(command, &exit(status.parse().unwrap()), text);
        let by_text = judge(&format!("{command} 2>&1 | tail -500"), &exit(0), text).outcome;
        let cut_short = judge(command, &Ending { is_cut_short: true, ..exit(0) }, text).outcome;
        let is_right = match variant.split('.').next().unwrap() {
            "fail" => {
                let first = observed.diagnostics.first();
                // Words in no known format are somewhere in the gist.
                let told = if tool.starts_with("run-") {
                    observed.gist.concat()
                } else {
                    observed.gist.first().cloned().unwrap_or_default()
                };
                // npm has no last word.
                let shown = if tool == "run-npm" { Unknown } else { Failed };
                (observed.outcome, by_text) == (Failed, shown)
                    && cut_short != Passed
                    && cause.iter().all(|words| told.contains(words))
                    && first.and_then(|first| first.file.as_deref()).unwrap_or_default().ends_with(file)
                    && first.is_none_or(|first| first.kind != Kind::Test || first.test.is_some())
            }
            "pass" => {
                (observed.outcome, by_text) == (Passed, if SILENT.contains(&tool) { Unknown } else { Passed })
            }
            "skip" => {
                (observed.outcome, by_text, observed.tests_skipped) == (Passed, Passed, Some(1))
                    && matches!(observed.tests_run, Some(1 | 2))
                    && (observed.skipped.iter().any(|name| name.to_lowercase().contains("later"))
                        == NAME_SKIPS.contains(&tool))
                    && (observed.snapshots_written == Some(1)) == WRITE_SNAPSHOTS.contains(&tool)
            }
            _ => (observed.outcome, by_text) == (Unknown, Unknown) && observed.doubt.is_some(),
        };
        wrong.extend(
            (!is_right)
                .then(|| format!("{name}: {by_text} by its text, {cut_short} if cut short, {observed:?}")),
        );
    }
    wrong.sort();
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn nothing_that_a_filter_leaves_of_a_failure_is_a_pass() {
    let mut wrong = Vec::new();
    for (tool, command, ..) in TOOLS {
        let path = format!("{}/tests/verdicts/samples/{tool}.fail.txt", env!("CARGO_MANIFEST_DIR"));
        let Ok(sample) = std::fs::read_to_string(path) else { continue };
        let lines: Vec<&str> = sample.lines().skip(1).collect();
        let mut left = vec![(
            "grep pass".to_owned(),
            lines.iter().copied().filter(|line| line.contains("pass")).collect(),
        )];
        for count in 1..=lines.len() {
            left.push((format!("head -{count}"), lines[..count].to_vec()));
            left.push((format!("tail -{count}"), lines[lines.len() - count..].to_vec()));
        }
        for (filter, lines) in left {
            let line = format!("{command} 2>&1 | {filter}");
            wrong.extend(
                (judge(&line, &exit(0), &lines.join("\n")).outcome == Passed)
                    .then(|| format!("{tool}: {line}")),
            );
        }
    }
    assert_eq!(wrong, Vec::<String>::new());
}
