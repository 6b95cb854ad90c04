//! Which commands are checks, by their programs, the project's files and the config.

use crate::repository;
use crate::support::{Sandbox, json};

/// Reports a command through the hook, and gives what the hook says.
pub fn ran(sandbox: &Sandbox, command: &str, output: &str, exit: i32) -> String {
    let mut event = json!({
        "hook_event_name": "PostToolUse", "session_id": "s", "cwd": sandbox.project, "tool_name": "Bash",
        "tool_use_id": next_id(), "tool_input": {"command": command}, "tool_response": {"stdout": output},
    });
    if exit != 0 {
        event["hook_event_name"] = "PostToolUseFailure".into();
        event["error"] = format!("Exit code {exit}\n{output}").into();
    }
    sandbox.cli_with_input(&["hook", "claude-code"], event.to_string()).ok().text
}

fn next_id() -> String {
    static COUNT: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    COUNT.fetch_add(1, std::sync::atomic::Ordering::Relaxed).to_string()
}

/// A command that passes in silence has a verdict only if it is known to be a check.
#[track_caller]
fn assert_checks(sandbox: &Sandbox, checks: &[&str], others: &[&str]) {
    let lines = checks.iter().map(|line| (line, true)).chain(others.iter().map(|line| (line, false)));
    let mut wrong = Vec::new();
    for (number, (line, is_check)) in (1..).zip(lines) {
        ran(sandbox, line, "", 0);
        let trace = sandbox.cli(&["recall", "--id", &format!("trace:{number}")]).ok().has(line);
        if trace.text.contains("verdict") != is_check {
            wrong.push(line);
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

pub fn monorepo() -> Sandbox {
    let sandbox = repository();
    let scripts = json!({
        "types": "tsc --noEmit", "test": "vitest run", "docs": "vitepress dev", "check": "echo no checks", "seed": "node seed.js",
        "gate": "run-s types 'style:*'", "style:js": "eslint .", "both": "concurrently npm:types \"vitest run\"",
        "prehello": "biome check", "hello": "echo hello", "loop": "pnpm loop && echo", "dev": "tsc --watch",
        "deploy": "tsc && wrangler publish", "everywhere": "turbo run unit", "lenient": "oxlint || true",
    });
    sandbox.write("package.json", format!("\u{feff}{:#}", json!({"scripts": scripts})).replace('\n', "\r\n"));
    sandbox.write("pnpm-workspace.yaml", "packages:\n  - 'apps/*'\n  - libs/**\n  - '!apps/old'\n");
    for folder in ["apps/web", "apps/old", "libs/ui/core"] {
        let name = format!("@shop/{}", folder.rsplit('/').next().unwrap());
        let scripts = json!({"unit": "vitest run", "test": "vitest run", "hello": "echo hello"});
        sandbox
            .write(format!("{folder}/package.json"), json!({"name": name, "scripts": scripts}).to_string());
    }
    sandbox
}

#[test]
fn the_tools_of_each_language_are_checks_and_their_other_commands_are_not() {
    #[rustfmt::skip]
    assert_checks(&repository(), &[
        "bun test", "deno test -A", "turbo run test", "npx nx run-many -t lint", "nx run web:test", "pnpm -r typecheck",
        "pnpm --filter web exec vitest run", "yarn workspace web jest", "pnpm biome ci", "prettier --check .", "npx playwright test",
        "bundle exec ruby -Itest test/a_test.rb", "bin/rails test", "vendor/bin/pest", "php -d a=b vendor/bin/phpunit",
        "php artisan test", "vendor/bin/phpstan analyse", "cargo nextest run", "dotnet test", "mix test", "tsgo",
        "node_modules/.bin/vue-tsc --noEmit",
    ], &[
        "pnpm install", "npm ci", "yarn", "pnpm dev", "npm start", "composer install", "bun add test", "bun seed.ts", "prettier --write .",
        "cargo nextest list", "ctest -N", "rake -T", "turbo run test --dry-run", "pnpm types",
    ]);
}

#[test]
fn a_script_is_a_check_by_what_it_runs() {
    #[rustfmt::skip]
    assert_checks(&monorepo(), &[
        "pnpm types", "npm run gate", "yarn both", "npm run hello", "pnpm -r unit", "pnpm --filter web unit", "npm run unit -w libs/ui/core",
        "cd apps/web/ && bun run unit", "pnpm everywhere", "nx unit core", "cd apps/web && pnpm -w types",
    ], &["pnpm docs", "pnpm check", "pnpm seed", "pnpm loop", "pnpm dev", "pnpm run deploy", "pnpm -r hello", "pnpm unit"]);
}

#[test]
fn a_task_of_any_runner_is_a_check_by_what_it_runs() {
    let sandbox = repository();
    sandbox.write("Makefile", "PY ?= python3\ninclude more.mk\n.PHONY: qa\nqa: hello \\\n  types # all\nhello test:\n\t@echo hello\n");
    sandbox.write("more.mk", "types:\n\t$(PY) -m $(TOOL) src\nTOOL := mypy\ndocs: ; mkdocs serve\n");
    sandbox.write("justfile", "tool := \"ruff\"\nalias q := qa\nqa: style\n@style *args:\n  {{tool}} check {{args}}\ntest:\n  echo none\n");
    sandbox.write(
        "mise.toml",
        "[tasks]\ntest = 'echo none'\nstyle = 'go vet ./...'\n[tasks.qa]\ndepends = ['style']\n",
    );
    sandbox.write(
        "Taskfile.yml",
        "tasks:\n  default:\n    deps: [qa]\n  qa:\n    cmds:\n      - go test ./...\n  test: echo none\n",
    );
    sandbox.write(
        "Rakefile",
        "Rake::TestTask.new(:unit) do |t|\n  t.libs << 'test'\nend\ntask default: %i[unit]\n",
    );
    sandbox.write(
        "composer.json",
        r#"{"scripts": {"qa": ["@stan"], "stan": "@php vendor/bin/phpstan", "test": "echo none"}}"#,
    );
    sandbox.write("deno.jsonc", "// tasks\n{\"tasks\": {\"qa\": \"deno lint\", \"test\": \"echo none\",}}");
    #[rustfmt::skip]
    assert_checks(&sandbox, &[
        "make qa", "make -j4 types", "just", "just q", "mise run qa", "task", "bundle exec rake", "composer qa", "deno task qa",
    ], &["make test", "make docs", "make types TOOL=pip", "just test", "mise run test", "task test", "composer test", "deno task test"]);
}

#[test]
fn a_task_in_a_broken_or_endless_file_is_known_by_its_name() {
    let sandbox = repository();
    sandbox.write("package.json", "{\"scripts\": {\"test\": ");
    sandbox.write("Makefile", "include Makefile\nA = $(A) $(A)\ntest: test\n\t$(A)\n");
    sandbox.write("justfile", format!("test:\n  echo {}\n", "long ".repeat(200_000)));
    assert_checks(&sandbox, &["npm test", "make test", "just test"], &["npm run types"]);
}

#[test]
fn the_config_names_more_checks() {
    let sandbox = repository();
    let config = sandbox.home.join(".termkeep/config.toml");
    sandbox.write(&config, "[[checks]]\ncommand = 'bin/audit strict'\nkind = 'lint'\n");
    sandbox.write("package.json", r#"{"scripts": {"qa": "./bin/audit strict"}}"#);
    assert_checks(
        &sandbox,
        &["timeout 9 ./bin/audit strict src", "npm run qa"],
        &["bin/audit", "audit strict"],
    );

    for (entry, complaint) in [
        ("command = 'a | b'\nkind = 'lint'", "one program"),
        ("command = ''\nkind = 'lint'", "one program"),
        ("command = 'a'\nkind = 'style'", "`test`, `build`, `lint`"),
        ("command = 'a'", "missing field `kind`"),
    ] {
        sandbox.write(&config, format!("[[checks]]\n{entry}\n"));
        sandbox.cli(&["resume"]).failed().has("config.toml").has(complaint);
    }
}
