//! What a release stored opens whole in every later one. Each archive is a home made by
//! `scripts/make-release-fixture.sh` with that release's binary, and is never made again.

use std::path::Path;

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn every_released_data_folder_opens_whole() {
    let archives: Vec<_> =
        std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/person/releases"))
            .unwrap()
            .collect();
    assert!(!archives.is_empty());
    for archive in archives {
        let sandbox = Sandbox::new();
        let mut unpack = sandbox.program("tar");
        assert!(
            unpack
                .arg("-xzof")
                .arg(archive.unwrap().path())
                .arg("-C")
                .arg(sandbox.data().parent().unwrap())
                .status()
                .unwrap()
                .success()
        );
        // The project is known by its remote, wherever it is checked out.
        sandbox.git(&["init"]);
        sandbox.git(&["remote", "add", "origin", "https://example.com/team/app.git"]);
        let cli = |line: &str| sandbox.cli(&line.split(' ').collect::<Vec<_>>()).ok();

        if sandbox.data().join("outputs").exists() {
            outputs_and_marks_open(&sandbox);
        }
        cli("doctor").has("config.toml");
        cli("read build --view log").has("error: missing flag file").has("token=[REDACTED]").has("漢字");
        cli("read build --view commands").has("exit=1").has("touch flag");
        cli("read build").is("state=exited").has("漢字");
        cli("export build -o - --format cast").has("\"r\", \"90x30\"");
        cli("screenshot build --at-ms 1 -o shot.png");

        cli("recall port --type memory").has("The port is 4000").has("evidence [trace:1]").lacks("3000");
        cli("memory list --status superseded").has("The port is 3000");
        cli("memory explain memory:2").has("helpful 1");
        cli("recall flag --type observation").has("Ran: touch flag");
        cli("recall parser --type episode").has("Please fix the parser");
        cli("recall parser --type summary").has("The parser is fixed");
        cli("recall walrus --type trace").has("a spooled walrus");
        let prompt = json!({"role": "user", "content": "Please fix the parser"});
        let again = json!({"type": "user", "sessionId": "one", "cwd": sandbox.project, "message": prompt});
        let transcript = sandbox.project.with_file_name("one.jsonl");
        sandbox.write(&transcript, format!("{again}\n"));
        sandbox.cli(&["import", "claude-code", transcript.to_str().unwrap()]).ok().is("duplicates=1");
        cli("recall please --type trace").is("hits=1");

        cli("task get task:1").has("[verified] The flag exists").has("Polling was too slow");
        cli("resume").has("Ship the flag").has("Waiting for a certificate");
        cli("recall --id handoff:1").has("over to you");
        let old_error = json!({ "command": "echo 'error: missing flag file' >&2; false" });
        sandbox.mcp(&[]).call("term_run", old_error).has("touch flag");

        sandbox.write("notes.txt", "one\n");
        sandbox.commit("first");
        cli("checkpoint restore checkpoint:1");
        assert_eq!([sandbox.read("notes.txt"), sandbox.read("flag")], ["one\ntwo\nthree\n", ""]);

        if sandbox.home.join("hub.git").exists() {
            tapes_and_the_shared_ref_open(&sandbox);
        }
        a_purge_leaves_no_byte(&sandbox);
    }
}

fn a_purge_leaves_no_byte(sandbox: &Sandbox) {
    // Releases before 0.3.0 have no snapshots.
    let is_in_snapshots = |text| sandbox.data().join("trees/git").exists() && sandbox.snapshots_hold(text);
    for text in ["flag", "three", "certificate"] {
        assert!(!sandbox.stored_files_with(text).is_empty() || is_in_snapshots(text), "{text}");
        sandbox.cli_with_input(&["purge", "--yes"], text).ok();
        let mut left = sandbox.stored_files_with(text);
        left.retain(|path| !path.starts_with(sandbox.data().join("shared")));
        assert!(left.is_empty(), "{text} is in {left:?}");
        assert!(!is_in_snapshots(text), "{text}");
    }
    sandbox.git(&["reset", "-q", "--hard"]);
    sandbox
        .cli(&["checkpoint", "restore", "checkpoint:1"])
        .ok()
        .has("masked a text in [REDACTED], notes.txt");
    assert_eq!(sandbox.read("notes.txt"), "one\ntwo\n[REDACTED]\n");
    sandbox.cli(&["doctor"]).ok();
}

/// Observed outputs, to-do lists and the list of help are in the archives from 0.3.0 on.
fn outputs_and_marks_open(sandbox: &Sandbox) {
    sandbox.cli(&["read", "trace:9"]).ok().has("an early otter");
    sandbox.cli(&["recall", "riverbank"]).ok().has("Search the riverbank");
    let helped = sandbox.cli(&["history", "--helped", "--since", "2026-01-01"]).ok();
    helped.has("(help:1, marked wrong)").has("put back 1 file: notes.txt").has("\"Lint passes.\"");
}

/// Tapes and the shared ref are in the archives from release 1f628f7 on.
fn tapes_and_the_shared_ref_open(sandbox: &Sandbox) {
    sandbox.cli(&["export", "typed", "--format", "tape", "-o", "-"]).ok().has("echo from a tape");
    sandbox.cli(&["play", sandbox.home.join("typed.tape").to_str().unwrap()]).ok().has("1 assertion");

    let teammate = Sandbox::new();
    teammate.git(&["init"]);
    teammate.git(&["remote", "add", "origin", "https://example.com/team/app.git"]);
    let detour = format!("url.{}.insteadOf", sandbox.home.join("hub.git").display());
    for (person, received) in [(sandbox, "received=0"), (&teammate, "received=1")] {
        person.git(&["config", &detour, "https://example.com/team/app.git"]);
        person.cli(&["sync"]).ok().is("sent=0").is(received);
        person.cli(&["recall", "port", "--type", "memory"]).ok().has("The port is 4000");
    }
}
