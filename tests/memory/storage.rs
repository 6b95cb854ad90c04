//! Stored data stays safe and bounded.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::fixtures::{count, database, import, import_traces, recall, remember, sql};
use crate::support::{Random, Sandbox, json};

fn stored_bytes(sandbox: &Sandbox) -> u64 {
    let folders = ["snapshots", "trees/git/objects"].map(|name| sandbox.data().join(name));
    let files =
        sandbox.stored_files().into_iter().filter(|path| folders.iter().any(|dir| path.starts_with(dir)));
    files.map(|path| path.metadata().unwrap().len()).sum()
}

#[test]
fn a_backup_is_restored_under_a_live_server_and_what_it_replaces_is_kept() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    remember(&client, "The gearbox leaks");
    sandbox.cli(&["backup", "it's.db"]).ok();
    sandbox.cli(&["backup", "it's.db"]).failed().has("--restore");
    remember(&client, "The clutch slips");

    let previous = sandbox.json(&["backup", "--restore", "it's.db"])["previous"].take();
    recall(&client, "gearbox clutch").is("hits=1").has("gearbox leaks");
    assert_eq!(remember(&client, "The brakes squeal"), "memory:3");
    sandbox.cli(&["backup", "--restore", previous.as_str().unwrap()]).ok();
    recall(&client, "clutch").has("clutch slips");
    client.close();
    assert!(!database(&sandbox).with_extension("db-wal").exists());
    sandbox.cli(&["doctor"]).ok();
}

#[test]
fn a_backup_mends_a_corrupt_database_and_a_bad_one_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["remember", "The gearbox leaks"]).ok();
    sandbox.cli(&["backup", "good.db"]).ok();
    let good = fs::read(sandbox.project.join("good.db")).unwrap();
    for (bad, why) in
        [(&b"some notes".repeat(50)[..], "no backup"), (&good[..9000], "damaged"), (b"", "no backup")]
    {
        sandbox.write("bad.db", bad);
        sandbox.cli(&["backup", "--restore", "bad.db"]).failed().has(why).has("nothing was changed");
    }

    let client = sandbox.mcp(&[]);
    remember(&client, "The clutch slips");
    client.kill();
    fs::write(database(&sandbox), "not a database ".repeat(500)).unwrap();
    sandbox.cli(&["backup", "--restore", "good.db"]).ok();
    sandbox.cli(&["recall", "gearbox clutch"]).ok().is("hits=1");

    let elsewhere = Sandbox::new();
    elsewhere.cli(&["backup", "--restore", sandbox.project.join("good.db").to_str().unwrap()]).ok();
    elsewhere.cli(&["recall", "gearbox", "--all-projects"]).ok().is("hits=1");
}

#[test]
fn checkpoints_share_contents_keep_modes_and_free_their_room() {
    let sandbox = Sandbox::new();
    let set_mode = |file: &str, mode| {
        fs::set_permissions(sandbox.project.join(file), Permissions::from_mode(mode)).unwrap()
    };
    sandbox.write("tracked", "one");
    sandbox.commit("Start");
    let mut random = Random(5);
    sandbox.write("large", Vec::from_iter((0..500_000).map(|_| random.below(256) as u8)));
    for (file, mode) in [("tracked", 0o640), ("key", 0o600), ("tool", 0o750)] {
        sandbox.write(file, file);
        set_mode(file, mode);
    }
    (0..3).for_each(|_| drop(sandbox.cli(&["checkpoint"]).ok()));
    assert!((500_000..510_000).contains(&stored_bytes(&sandbox)));

    sandbox.cli(&["checkpoint", "delete", "checkpoint:1"]).ok();
    sandbox
        .cli(&["gc", "--checkpoints", "--max-age-days", "0"])
        .ok()
        .has("Removed 1 checkpoint. checkpoint:2");
    sandbox.git(&["reset", "--hard"]);
    sandbox.git(&["clean", "-f"]);
    sandbox.cli(&["checkpoint", "restore"]).ok();
    let modes = ["tracked", "key", "tool"]
        .map(|file| sandbox.project.join(file).metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!((modes, sandbox.read("key")), ([0o640, 0o600, 0o750], "key".into()));

    let freed = format!("frees {} KiB", stored_bytes(&sandbox) >> 10);
    sandbox.cli(&["checkpoint", "delete", "checkpoint:3"]).ok().has(&freed);
    assert_eq!(stored_bytes(&sandbox), 0);
}

#[test]
fn a_failure_among_many_untracked_files_is_small_and_its_fix_is_still_seen() {
    let sandbox = Sandbox::new();
    sandbox.write("setting", "mode = slow\n");
    sandbox.commit("Start");
    (0..600).for_each(|n| drop(sandbox.write(format!("generated/a-file-with-a-long-name-{n}.txt"), "x")));
    sandbox.write("setting", "mode = wrong\n");
    let client = sandbox.mcp(&[]);
    let run = || {
        client.call("term_run", json!({"command": "sh -c 'grep -q fast setting || { echo error: the mode is not known; exit 1; }'"}))
    };
    let failure = |what: &str| {
        sql(&sandbox)
            .query_row(&format!("SELECT {what} FROM records WHERE kind = 'failure'"), [], |row| {
                row.get::<_, i64>(0)
            })
            .unwrap()
    };

    run().is("exit=1");
    crate::support::eventually("the tree is stored", || failure("body ->> 'left' NOT NULL") == 1);
    assert!(failure("length(body)") < 10_000);
    sandbox.write("setting", "mode = fast\n");
    run().is("exit=0");
    crate::support::eventually("the fix has its diff", || {
        sandbox.json(&["memory", "show", "observation:1"]).to_string().contains("mode = wrong")
    });
    sandbox.cli(&["memory", "show", "observation:1"]).ok().lacks("generated");
}

#[test]
fn old_traces_go_only_on_request_and_only_if_nothing_cites_them() {
    let sandbox = Sandbox::new();
    let ran = |second: i64, command: &str, exit: i32, output: &str| json!({"session_id": "s", "created_at": 1_600_000_000 + second, "tool_name": "Bash", "tool_input": {"command": command}, "exit_code": exit, "tool_output": output});
    let traces = [
        ran(1, "echo plain", 0, "walrus"),
        ran(2, "echo cited", 0, "narwhal"),
        ran(3, "python3 app.py", 1, "ModuleNotFoundError: No module named 'yaml'"),
        ran(4, "pip install pyyaml", 0, ""),
        ran(5, "python3 app.py", 0, ""),
        ran(6, "pytest", 0, "3 passed in 0.1s"),
        json!({"session_id": "t", "user_prompt": "A new question"}),
    ];
    import_traces(&sandbox, traces);
    sandbox.cli(&["remember", "It prints", "--evidence", "trace:2"]).ok();
    sandbox.cli(&["gc"]).ok();
    sandbox.configure("storage.database_mb = 0");
    sandbox.cli(&["doctor"]).ok().has("a database over the cap").has("termkeep gc --traces");
    sandbox.cli(&["setup", "codex", "--yes"]).ok().has("termkeep gc --traces");
    sandbox.cli(&["gc", "--traces", "--dry-run"]).ok().has("Would remove 3 traces");
    assert_eq!(count(&sandbox, "trace"), 7);

    sandbox.cli(&["gc", "--traces"]).ok().has("Removed 3 traces");
    assert!(sandbox.stored_files_with("walrus").is_empty());
    sandbox.cli(&["memory", "explain", "memory:1"]).ok().has("narwhal");
    let again = json!({"command": "echo \"ModuleNotFoundError: No module named 'yaml'\"; false"});
    sandbox.mcp(&[]).call("term_run", again).has("pip install pyyaml");
    sandbox.cli(&["resume"]).ok().has("A new question");
}

#[test]
fn an_import_reads_seconds_as_seconds() {
    let sandbox = Sandbox::new();
    let line = json!({"termkeep": 1, "global_id": "a", "created_at": 1_700_000_000, "updated_at": 1_700_000_001, "text": "Old"});
    import(&sandbox, ["memory", "import"], line.to_string()).is("imported=1");
    let memory = sandbox.json(&["memory", "list"])[0].take();
    assert_eq!([&memory["created_at"], &memory["updated_at"]], [1_700_000_000_000_i64, 1_700_000_001_000]);
}

#[test]
fn checkpoints_that_a_restore_parts_from_their_files_are_named_and_can_be_removed() {
    let sandbox = Sandbox::new();
    sandbox.write("tracked", "one");
    sandbox.commit("Start");
    let backup = sandbox.home.join("kept.db");
    let backup = backup.to_str().unwrap();
    sandbox.write("first.txt", "one");
    sandbox.cli(&["checkpoint"]).ok();
    sandbox.cli(&["backup", backup]).ok();
    sandbox.cli(&["checkpoint", "delete", "checkpoint:1"]).ok();
    sandbox.write("second.txt", "Quaggaboo");
    sandbox.cli(&["checkpoint"]).ok();

    sandbox.cli(&["backup", "--restore", backup]).ok().has("cannot be restored: checkpoint:1");
    sandbox.cli_with_input(&["purge", "--yes"], "Quaggaboo").ok().has("gc --checkpoints");
    for dir in fs::read_dir(sandbox.data().join("snapshots")).unwrap() {
        fs::File::open(dir.unwrap().path()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    sandbox.cli(&["gc", "--checkpoints"]).ok().has("the files of 1 checkpoint with no record");
    assert_eq!(stored_bytes(&sandbox), 0);
}
