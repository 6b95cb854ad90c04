//! What real tools print. `scripts/make-output-samples.sh` makes the samples: an exit code, then the output.
//! The tests in `src/verdict/tests` read every sample, and these follow some of them into the briefing.

use std::path::Path;

use crate::{program, repository, run, section};

/// The sample, the command that it stands for, and something that the briefing must name.
const TOOLS: [(&str, &str, &str); 29] = [
    ("pnpm", "pnpm -r test", "total"),
    ("turbo", "turbo run test", "total"),
    ("prettier", "prettier --check .", "cart.js"),
    ("minitest", "rake test", "test_t"),
    ("phpunit", "phpunit", "testTotal"),
    ("ctest", "ctest", "total"),
    ("cargo", "cargo test", "total"),
    ("rustc", "cargo build", "cents"),
    ("clang", "clang cart.c", "cents"),
    ("gcc", "gcc cart.c", "cents"),
    ("ld", "cc cart.o", "undefined reference"),
    ("eslint", "eslint .", "never used"),
    ("go", "go test ./...", "TestTotal"),
    ("govet", "go vet ./...", "wrong type"),
    ("staticcheck", "staticcheck ./...", "U1000"),
    ("gradle", "gradle test", "total"),
    ("javac", "javac Cart.java", "cannot find symbol"),
    ("maven", "mvn test", "total"),
    ("maven-compile", "mvn compile", "cannot find symbol"),
    ("jest", "jest", "total"),
    ("vitest", "vitest run", "total"),
    ("mocha", "mocha", "9 == 10"),
    ("node", "node --test", "total"),
    ("tsc", "tsc", "TS2322"),
    ("mypy", "mypy .", "Incompatible types"),
    ("ruff", "ruff check", "F401"),
    ("pytest", "pytest", "test_total"),
    ("unittest", "python3 -m unittest", "test_total"),
    ("rspec", "rspec", "total"),
];

#[test]
fn each_tools_output_gives_its_verdict_and_its_cause_with_and_without_colour() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/verdicts/samples");
    let sandbox = repository();
    let client = sandbox.mcp(&[]);
    for (tool, command, cause) in TOOLS {
        assert!(folder.join(format!("{tool}.fail.txt")).exists(), "{tool}");
        program(
            &sandbox,
            command.split(' ').next().unwrap(),
            r#"tail -n +2 "$SAMPLE"; exit "$(head -n 1 "$SAMPLE")""#,
        );
        for variant in ["fail", "pass", "fail.colour", "pass.colour"] {
            let sample = folder.join(format!("{tool}.{variant}.txt"));
            let Ok(text) = std::fs::read_to_string(&sample) else { continue };
            run(&client, &format!("export SAMPLE='{}'; hash -r", sample.display()));

            // The last step hides every status, so only the output can tell.
            let result = run(&client, &format!("{command} 2>&1 | tail -200; echo"));
            let verdict = result.field("verdict");
            if variant.starts_with("fail") {
                assert_eq!(verdict, "failed", "{tool} {variant}");
                let failures = section(&sandbox, "Last failures");
                assert!(
                    failures.text.lines().next().unwrap().contains(cause),
                    "{tool} {variant}: {}",
                    failures.text
                );
            } else {
                let sums_up = text.lines().skip(1).any(|line| line.contains(' '));
                assert!(
                    verdict == "passed" || (verdict == "unknown" && !sums_up),
                    "{tool} {variant}: {verdict}"
                );
                run(&client, command).is("verdict=passed");
            }
        }
    }
}

#[test]
fn a_traceback_gives_its_exception_and_where_that_was_raised() {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/verdicts/samples/python.fail.txt");
    let sandbox = repository();
    program(&sandbox, "python", &format!("tail -n +2 '{}'; exit 1", sample.display()));
    run(&sandbox.mcp(&[]), "python app.py").is("exit=1").lacks("verdict");
    section(&sandbox, "Last failures").has("KeyError: 'price' (cart.py:2)").lacks("Traceback");
}
