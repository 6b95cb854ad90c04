//! Work that a command discards: what the agent is told, and what `termkeep undo` brings back.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::agent::{Conversation, database, records};
use crate::own_shell::program;
use crate::support::{Run, Sandbox, fake_token, json};

const TOLD: &str = "this discarded uncommitted work in";
const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, text) in [("app.py", LINES), ("src/lib.py", "lib\n"), (".gitignore", "ignored/\n")] {
        sandbox.write(name, text);
    }
    sandbox.commit("Start");
    sandbox.git(&["config", "user.name", "Test"]);
    sandbox.git(&["config", "user.email", "test@example.com"]);
    sandbox
}

#[track_caller]
fn sh(sandbox: &Sandbox, line: &str) -> String {
    Run::of(sandbox.program("bash").args(["-ec", line]), b"").ok().text
}

/// Describes every file with its bytes and permissions, the index, and the refs.
fn state(sandbox: &Sandbox) -> String {
    let files = "find . -name .git -prune -o ! -type d -print | sort | while read -r f; do ls -ld \"$f\" | cut -c1-10; \
        echo \"$f\"; readlink \"$f\" || cksum <\"$f\"; done";
    sh(sandbox, &format!("{files}; git ls-files --stage; git for-each-ref"))
}

fn claude(sandbox: &Sandbox) -> Conversation<'_> {
    Conversation::new(sandbox, "claude-code", "one")
}

#[test]
fn a_reset_is_undone_with_bytes_modes_links_and_the_index_and_the_undo_is_too() {
    let sandbox = project();
    sh(
        &sandbox,
        "echo staged >app.py; git add app.py; echo edited >app.py; rm src/lib.py; printf '\\0\\377' >'a b.bin'
        echo key >key.pem; chmod 600 key.pem; echo true >run.sh; chmod +x run.sh; ln -s app.py link",
    );
    let before = state(&sandbox);
    let told = claude(&sandbox).own_shell("git reset -q --hard && git clean -qfd").told;
    told.has(TOLD).has("a b.bin, app.py, key.pem").has("termkeep undo undo:1");
    let after = state(&sandbox);
    sh(&sandbox, "git gc -q --prune=now");

    sandbox.cli(&["undo"]).ok().has("git reset -q --hard").has("`termkeep undo undo:2` takes this back");
    assert_eq!(state(&sandbox), before);
    assert_eq!(sh(&sandbox, "git show :app.py").trim(), "staged");
    sandbox.cli(&["undo", "undo:1"]).ok().has("Nothing to do");
    sandbox.cli(&["undo"]).ok().has("Took back");
    assert_eq!(state(&sandbox), after);
    sandbox.cli(&["undo", "1"]).ok();
    assert_eq!(state(&sandbox), before);

    let listed = sandbox.json(&["undo", "--list"]);
    assert_eq!((&listed[0]["cause"], &listed[3]["cause"]), (&json!("undo"), &json!("discard")));
    assert!(listed[3]["trace"].as_str().unwrap().starts_with("trace:"), "{listed}");
}

#[test]
fn each_kind_of_command_is_told_and_undone() {
    let lines = [
        "git checkout -- app.py",
        "cd src && git -C .. restore .",
        "git switch -qf --detach HEAD",
        "git rm -qf app.py",
        "env A=1 timeout 9 sh -c 'rm -rf app.py src'",
        "find . -name 'app.*' -delete",
        "find . -name 'app.*' -exec rm {} +",
        "ls *.py | xargs rm",
        "for f in *.py; do rm \"$f\"; done",
        "mv src/lib.py app.py",
        "cp src/lib.py app.py && touch ../done",
        "truncate -s 0 app.py",
        "git show HEAD:app.py >app.py",
        "git stash -q && git stash drop -q",
    ];
    let sandbox = project();
    sandbox.configure("[hooks]\nobserve = false\n");
    sandbox.write("app.py", "a day of work\n");
    let (before, claude) = (state(&sandbox), claude(&sandbox));
    for line in lines {
        let told = claude.own_shell(line).told.text;
        assert!(told.contains(&format!("{TOLD} app.py.")), "{line}: {told}");
        sandbox.cli(&["undo"]).ok();
        assert_eq!(state(&sandbox), before, "{line}");
    }
}

#[test]
fn what_loses_nothing_is_not_told() {
    let sandbox = project();
    sh(
        &sandbox,
        "echo '*.txt text eol=crlf' >.gitattributes; printf 'a\\r\\n' >dos.txt; git add .; git commit -qm dos
        mkdir ignored build __pycache__; echo 1 >ignored/a; echo 2 >build/a.o; echo 3 >__pycache__/a.pyc
        echo work >app.py; echo notes >notes.md",
    );
    let lines = [
        "rm -rf src dos.txt ignored build __pycache__",
        "git checkout -q src dos.txt",
        "mv notes.md plan.md",
        "cp plan.md copy.md; rm copy.md",
        "git add app.py; git reset -q",
        "git stash -qu && git checkout -qb other",
        "git stash pop -q",
        "git stash -q; git stash apply -q; git stash drop -q",
        "sed s/work/more/ app.py >new && mv new app.py",
        "echo again >>app.py; rm -f nothing",
        "mv plan.md ..",
        "echo last >>app.py; git commit -qam work; git checkout -q -",
    ];
    let claude = claude(&sandbox);
    for line in lines {
        let ran = claude.own_shell(line);
        assert_eq!((ran.exit, ran.told.text.as_str()), (0, ""), "{line}: {}", ran.output);
    }
    let listed = sandbox.json(&["undo", "--list"]);
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["files"]), (1, &json!(["build/a.o"])));
    sandbox.cli(&["undo"]).ok().has("restored: build/a.o");
}

#[test]
fn a_command_that_only_looks_or_removes_elsewhere_takes_no_snapshot() {
    let sandbox = project();
    let claude = claude(&sandbox);
    for line in [
        "git status; git stash list; grep -r rm . >/dev/null",
        "git clean --dry-run",
        "rm -f ../other",
        "cp app.py src",
    ] {
        claude.own_shell(line);
    }
    assert!(!sandbox.data().join("trees/git").exists());
}

#[test]
fn a_scratch_file_goes_without_a_word_and_still_comes_back() {
    let sandbox = project();
    let claude = claude(&sandbox);
    sandbox.write("older.md", "from before the prompt\n");
    claude.prompt("try something");
    claude.write("try.py", "print(1)\n");
    assert_eq!(claude.own_shell("rm try.py").told.text, "");
    sandbox.cli(&["undo"]).ok();
    assert_eq!(sandbox.read("try.py"), "print(1)\n");

    sandbox.write("mine.md", "a person wrote this meanwhile\n");
    claude.own_shell("rm mine.md").told.has(TOLD);
    claude.own_shell("rm older.md").told.has(TOLD);
    claude.own_shell("git clean -qf").told.has("try.py");
}

#[test]
fn later_work_is_merged_or_kept_beside() {
    let sandbox = project();
    sh(&sandbox, "sed -i.bak s/1/one/ app.py; rm app.py.bak; echo mine >src/lib.py; echo notes >notes.md");
    claude(&sandbox).own_shell("git checkout -q . && rm notes.md");
    sh(&sandbox, "sed -i.bak s/9/nine/ app.py; rm app.py.bak; echo later >src/lib.py; echo new >later.md");
    let before = state(&sandbox);

    sandbox.cli(&["undo"]).ok().has("merged with later edits: app.py").has("src/lib.py.undo-1");
    assert_eq!(sandbox.read("app.py"), LINES.replace('1', "one").replace('9', "nine"));
    let texts = ["src/lib.py", "src/lib.py.undo-1", "notes.md", "later.md"].map(|name| sandbox.read(name));
    assert_eq!(texts, ["later\n", "mine\n", "notes\n", "new\n"]);
    sandbox.cli(&["undo"]).ok();
    assert_eq!(state(&sandbox), before);
}

#[test]
fn an_undo_that_cannot_finish_changes_nothing_and_none_moves_head() {
    let sandbox = project();
    sh(
        &sandbox,
        "echo second >src/lib.py; git commit -qam second; echo work >app.py; mkdir docs; echo a >docs/a.md",
    );
    claude(&sandbox).own_shell("git reset -q --hard HEAD~ && git clean -qfd");
    sandbox.write("docs", "a file in the way\n");
    let (before, head) = (state(&sandbox), sandbox.git(&["rev-parse", "HEAD"]));
    sandbox.cli(&["undo"]).failed().has("docs is in the way");
    assert_eq!(state(&sandbox), before);

    sh(&sandbox, "rm docs");
    sandbox.cli(&["undo"]).ok();
    assert_eq!(
        ["app.py", "docs/a.md", "src/lib.py"].map(|name| sandbox.read(name)),
        ["work\n", "a\n", "lib\n"]
    );
    assert_eq!(sandbox.git(&["rev-parse", "HEAD"]), head);
}

#[test]
fn a_dropped_stash_comes_back_after_a_gc() {
    let sandbox = project();
    sh(&sandbox, "echo work >app.py; echo notes >notes.md; git stash -qu");
    let told = claude(&sandbox).own_shell("git stash clear && git gc -q --prune=now").told;
    told.has("discarded stashed work in app.py, notes.md");
    sandbox.cli(&["undo"]).ok();
    assert_eq!(["app.py", "notes.md"].map(|name| sandbox.read(name)), ["work\n", "notes\n"]);
    assert_eq!(sandbox.git(&["stash", "list"]), "");
}

#[test]
fn a_removed_worktree_and_a_submodule_get_their_work_back() {
    let sandbox = project();
    sh(
        &sandbox,
        "git clone -q . ../engine; git -c protocol.file.allow=always submodule add -q ../engine; git commit -qm engine
        git worktree add -q ../side; echo side >../side/app.py; echo inner >engine/app.py",
    );
    let claude = claude(&sandbox);
    claude.own_shell("git -C engine checkout -q .").told.has(TOLD);
    sandbox.cli(&["undo"]).ok();
    assert_eq!(sandbox.read("engine/app.py"), "inner\n");
    claude.own_shell("git worktree remove --force ../side").told.has(&format!("{TOLD} app.py."));
    sandbox.cli(&["undo"]).ok();
    assert_eq!(sandbox.read("../side/app.py"), "side\n");
}

#[test]
fn files_that_were_not_saved_are_named() {
    let sandbox = project();
    sandbox.write(".env", "KEY=1\n");
    sandbox.write("data.bin", vec![7; 17 << 20]);
    sandbox.write("notes.md", "notes\n");
    let claude = claude(&sandbox);
    claude.own_shell("git clean -qf").told.has("brings it back").has("size cap): .env, data.bin");
    sandbox.cli(&["undo"]).ok().has("restored: notes.md").has("not restored: .env, data.bin");

    sandbox.write(".env", "KEY=2\n");
    claude.own_shell("rm .env").told.has("Not saved").lacks("brings it back");
    sandbox.cli(&["undo"]).failed().has("no snapshot holds .env");
}

#[test]
fn a_snapshot_that_takes_too_long_is_told() {
    let mut sandbox = project();
    sandbox.write("app.py", "work\n");
    let (git, slow) = (sh(&sandbox, "command -v git"), sandbox.write(sandbox.root.join("slow"), ""));
    let wait =
        format!("case \"$*\" in *write-tree*) while [ -e {} ]; do sleep 0.1; done; esac", slow.display());
    program(&mut sandbox, "git", &format!("{wait}; exec {} \"$@\"", git.trim()));
    let told = claude(&sandbox).own_shell("git checkout -q .").told;
    fs::remove_file(slow).unwrap();
    crate::support::eventually("the tree is read", || sandbox.processes("read-tree").is_empty());
    told.has("no snapshot could be taken in time");
}

#[test]
fn a_prompts_snapshot_brings_back_what_a_script_destroyed() {
    let sandbox = project();
    let claude = claude(&sandbox);
    sh(&sandbox, "echo work >app.py; echo notes >notes.md; chmod 600 notes.md");
    claude.prompt("tidy up");
    sh(&sandbox, "rm notes.md; : >app.py; echo made >made.md");
    claude.prompt("where is my work");
    sandbox.write("src/lib.py", "later\n");

    sandbox.cli(&["undo"]).failed().has("--list");
    sandbox.cli(&["undo", "--list"]).ok().has("undo:1").has("tidy up");
    sandbox.cli(&["undo", "undo:1", "--file", "notes.md"]).ok().lacks("app.py");
    sandbox.cli(&["undo", "undo:1"]).ok();
    let texts = ["app.py", "notes.md", "made.md", "src/lib.py"].map(|name| sandbox.read(name));
    assert_eq!(texts, ["work\n", "notes\n", "made\n", "later\n"]);
    assert!(sh(&sandbox, "ls -l notes.md").starts_with("-rw-------"));
    sandbox.cli(&["undo", "undo:99"]).failed().has("does not exist");
}

#[test]
fn a_discard_is_kept_beside_a_locked_database_and_without_its_last_hook() {
    let sandbox = project();
    let claude = claude(&sandbox);
    sandbox.cli(&["remember", "Before"]).ok();
    sandbox.write("app.py", "work\n");
    let lock = database(&sandbox);
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    claude.own_shell("git checkout -q .").told.has("termkeep undo` brings it back");
    drop(lock);
    sandbox.cli(&["undo"]).ok();

    let (mut shell, _) = claude.announce("git reset -q --hard");
    Run::of(&mut shell, b"").ok();
    sandbox.cli(&["undo"]).ok().has("git reset");
    assert_eq!(sandbox.read("app.py"), "work\n");
}

#[test]
fn termkeeps_own_shells_tell_it_once() {
    let sandbox = project();
    let client = sandbox.mcp(&[]);
    let undo = || {
        sandbox.cli(&["undo"]).ok();
        assert_eq!(sandbox.read("app.py"), "work\n");
    };
    sandbox.write("app.py", "work\n");
    client.call("term_run", json!({"command": "git reset --hard"})).has(TOLD);
    client.call("term_wait", json!({})).lacks(TOLD);
    undo();
    let sent = client.call("term_send", json!({"text": "rm app.py", "keys": ["Enter"]})).text;
    let both = sent + &client.call("term_wait", json!({})).text;
    assert_eq!(both.matches(TOLD).count(), 1, "{both}");
    undo();
    let started = client.call("term_start", json!({"command": "git restore .", "session": "once"})).text;
    (started + &client.call("term_wait", json!({"session": "once"})).text).find(TOLD).unwrap();
    undo();
    let run = sandbox.cli(&["run", "git checkout app.py"]);
    assert!(format!("{}{}", run.stdout, run.stderr).contains(TOLD), "{}", run.stdout);
    undo();
}

#[test]
fn a_record_is_masked_and_purged() {
    let (sandbox, token) = (project(), fake_token(1));
    let script = sandbox.write("quokka-plan.sh", "true\n");
    fs::set_permissions(script, fs::Permissions::from_mode(0o700)).unwrap();
    claude(&sandbox).own_shell(&format!("TOKEN={token} rm quokka-plan.sh")).told.has(TOLD);
    assert_eq!(sandbox.stored_files_with(&token), Vec::<std::path::PathBuf>::new());
    sandbox.cli_with_input(&["purge", "--yes"], "quokka-plan\n").ok();
    let stored = records(&sandbox, "undo");
    assert!(stored.len() == 1 && !stored[0].to_string().contains("quokka"), "{stored:?}");
}

#[test]
fn source_in_a_folder_with_a_products_name_and_env_templates_come_back() {
    let sandbox = project();
    for file in ["src/coverage/rate.py", "build/release.py", ".env.example", ".env.local.dist"] {
        sandbox.write(file, "work\n");
        claude(&sandbox).own_shell("git clean -qfd").told.has(&format!("{TOLD} {file}.")).lacks("Not saved");
        sandbox.cli(&["undo"]).ok();
        assert_eq!(sandbox.read(file), "work\n");
        fs::remove_file(sandbox.project.join(file)).unwrap();
    }
}

#[test]
fn a_stashed_env_file_comes_back_from_git_as_the_remark_says() {
    let sandbox = project();
    sandbox.write(".env", "KEY=1\n");
    let told = claude(&sandbox).own_shell("git stash -qu && git stash drop -q").told;
    told.has("until git prunes its own copy: .env").lacks("Not saved");
    sandbox.cli(&["undo"]).ok();
    assert_eq!(sandbox.read(".env"), "KEY=1\n");
}

#[test]
fn a_bare_undo_takes_announced_discards_then_quiet_ones_and_then_itself() {
    let sandbox = project();
    let claude = claude(&sandbox);
    sh(&sandbox, "echo work >app.py; echo notes >notes.md");
    claude.prompt("tidy up");
    claude.own_shell("git reset -q --hard");
    claude.own_shell("git clean -qfd");
    claude.write("try.py", "print(1)\n");
    claude.own_shell("rm try.py");
    claude.prompt("bring it back");
    sandbox.cli(&["undo"]).ok().has("restored: notes.md").has("Still not brought back: app.py");
    sandbox.cli(&["undo"]).ok().has("restored: app.py").has("Still not brought back: try.py");
    sandbox.cli(&["undo"]).ok().has("restored: try.py").lacks("Still not");
    sandbox.cli(&["undo"]).ok().has("Took back").has("removed: try.py");
}

#[test]
fn a_forgotten_command_leaves_its_record_and_a_copy_beside_is_not_called_back() {
    let sandbox = project();
    sandbox.write("app.py", "work\n");
    claude(&sandbox).own_shell("git reset -q --hard # quokka");
    let listed = sandbox.json(&["undo", "--list"]);
    sandbox.cli(&["memory", "forget", listed[0]["trace"].as_str().unwrap()]).ok();
    sandbox.cli(&["undo", "--list"]).ok().has("something forgotten").lacks("quokka");
    sandbox.write("app.py", "later\n");
    sandbox.cli(&["undo"]).ok().has("app.py.undo-1").lacks("Brought back");
}

#[test]
fn an_undo_names_only_the_files_that_are_still_missing() {
    let sandbox = project();
    let claude = claude(&sandbox);
    sh(&sandbox, "for name in a b c d; do echo $name >$name.md; done");
    claude.prompt("tidy up");
    claude.own_shell("rm a.md b.md");
    claude.own_shell("rm c.md");
    claude.own_shell("rm d.md");
    sh(&sandbox, "echo a >a.md; echo c >c.md");
    sandbox.cli(&["undo"]).ok().has("restored: d.md").has("Still not brought back: b.md (").lacks("c.md");
}
