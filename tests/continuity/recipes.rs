//! The briefing's section on how to run the project.

use crate::agent::{Conversation, records, repository, section};
use crate::own_shell::program;
use crate::support::{Reply, Sandbox, fake_token, json};

const TITLE: &str = "How to run this project";
const PASSES: &str = "4 passed in 0.02s";
const FAILS: &str = "FAILED tests/test_cart.py::test_total - assert 9 == 10\n1 failed, 3 passed in 0.02s";

fn how(sandbox: &Sandbox) -> Reply {
    section(&sandbox.cli(&["resume"]).ok(), TITLE)
}

#[test]
fn the_widest_commands_that_have_worked_come_with_their_folders_and_activations() {
    let sandbox = repository();
    sandbox.write("api/app.py", "");
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.bash("uv sync --extra dev 2>&1 | tail -3", 0, "Installed 40 packages");
    claude.bash("pnpm install left-pad", 0, "Done");
    claude.bash("bundle install", 5, "Could not find gem");
    claude.bash("source .venv/bin/activate && cd api && DB=test pytest 2>&1 | tail -5", 0, PASSES);
    for _ in 0..3 {
        claude.bash("cd api && pytest tests/test_cart.py -k total", 0, PASSES);
    }
    claude.bash("ruff check .", 127, "bash: ruff: command not found");
    claude.bash("timeout 5 pnpm dev || true", 0, "Local: http://localhost:5173/");

    how(&sandbox)
        .has("Set up: `uv sync --extra dev` [trace:")
        .has("Test: `source .venv/bin/activate && cd api && DB=test pytest` [trace:")
        .has("Serve: `pnpm dev`")
        .lacks("left-pad")
        .lacks("bundle")
        .lacks("total")
        .lacks("ruff");
    assert_eq!(records(&sandbox, "recipes").len(), 1);

    sandbox.commit("Add the API");
    sandbox.git(&["worktree", "add", "../other"]);
    let fresh = sandbox.command(&["resume"]).current_dir(sandbox.project.join("../other")).output().unwrap();
    assert!(String::from_utf8_lossy(&fresh.stdout).contains("cd api && DB=test pytest"));
    std::fs::remove_dir_all(sandbox.project.join("api")).unwrap();
    how(&sandbox).lacks("pytest");
}

#[test]
fn a_command_gives_way_to_one_that_passes_and_drops_out_when_it_no_longer_starts() {
    let sandbox = repository();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.bash("cmake -B build", 0, "-- Build files have been written to: build");
    claude.bash("pytest", 1, FAILS);
    how(&sandbox).has("Set up: `cmake -B build`").has("`pytest` (starts, but has not passed)");
    claude.bash("pytest -k total", 0, PASSES);
    how(&sandbox).has("Test: `pytest -k total` [").has("`pytest` (starts, but has not passed)");
    claude.bash("nvm use && uv run pytest", 0, PASSES);
    how(&sandbox).has("Test: `nvm use && uv run pytest` [").lacks("has not passed");

    claude.bash("uv run pytest", 127, "bash: uv: command not found");
    how(&sandbox).has("uv run pytest");
    claude.bash("nvm use && uv run pytest", 127, "bash: uv: command not found");
    how(&sandbox).lacks("uv run pytest");
}

#[test]
fn what_a_terminal_has_activated_earlier_is_kept_masked_and_can_be_forgotten() {
    let mut sandbox = repository();
    program(&mut sandbox, "pytest", &format!("echo '{PASSES}'"));
    sandbox.write(".venv/bin/activate", "");
    let (client, token) = (sandbox.mcp(&[]), fake_token(7));
    let export = format!("export GITHUB_TOKEN={token}");
    for command in ["source .venv/bin/activate", &export, "REGION=moonbase pytest"] {
        client.call("term_run", json!({ "command": command }));
    }
    let told = how(&sandbox).has("`source .venv/bin/activate && export GITHUB_TOKEN=").lacks(&token);
    told.has("&& REGION=moonbase pytest`");

    sandbox.cli_with_input(&["purge", "--yes"], "moonbase").ok();
    assert!(!json!(records(&sandbox, "recipes")).to_string().contains("moonbase"));
    let trace = records(&sandbox, "recipes")[0]["recipes"][0]["trace"].clone();
    sandbox.cli(&["memory", "forget", trace.as_str().unwrap()]).ok();
    assert_eq!(records(&sandbox, "recipes")[0]["recipes"], json!([]));
}
