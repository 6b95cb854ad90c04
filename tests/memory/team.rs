//! Memory that is shared through a git remote, between people with their own homes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::fixtures::{cli_in, contents};
use crate::support::{BINARY, Reply, Sandbox, Value, eventually, fake_token, json, wait_until_gone};

const REF: &str = "refs/termkeep/memory";
const BROKEN: &str = "int main(void) {\n    return total;\n}\n";

struct Team {
    /// Holds the remote.
    server: Sandbox,
    hub: PathBuf,
}

impl Team {
    fn new() -> Self {
        let server = Sandbox::new();
        server.write("m.c", BROKEN);
        server.commit("Start");
        let hub = server.root.join("hub.git");
        server.git(&["clone", "--quiet", "--bare", ".", hub.to_str().unwrap()]);
        Self { server, hub }
    }

    fn member(&self, name: &str) -> Sandbox {
        let member = Sandbox::new();
        member.git(&["clone", "--quiet", self.hub.to_str().unwrap(), "."]);
        member.git(&["config", "user.name", name]);
        member
    }

    /// Two members who both have these memories, as `memory:1` and on.
    fn pair(&self, texts: &[&str]) -> (Sandbox, Sandbox) {
        let (ada, bob) = (self.member("Ada"), self.member("Bob"));
        texts.iter().for_each(|text| drop(share(&ada, text)));
        sync(&ada);
        sync(&bob).is(&format!("received={}", texts.len()));
        (ada, bob)
    }

    /// All that the remote has ever been sent.
    fn history(&self) -> String {
        self.server.git_in(&self.hub, &["log", "--patch", REF])
    }

    /// Changes the shared ref as someone without termkeep could.
    fn tamper(&self, change: impl Fn(&Path)) {
        let (by_hand, hub) = (Sandbox::new(), self.hub.to_str().unwrap());
        by_hand.git(&["init", "--quiet"]);
        by_hand.git(&["pull", "--quiet", hub, REF]);
        change(&by_hand.project);
        by_hand.commit("By hand");
        by_hand.git(&["push", "--quiet", hub, &format!("HEAD:{REF}")]);
    }
}

#[track_caller]
fn share(member: &Sandbox, text: &str) -> String {
    let id = member.cli(&["remember", text]).ok().field("id");
    member.cli(&["memory", "share", &id]).ok();
    id
}

#[track_caller]
fn sync(member: &Sandbox) -> Reply {
    member.cli(&["sync"]).ok()
}

#[track_caller]
fn list(member: &Sandbox) -> Reply {
    member.cli(&["memory", "list", "--limit", "100"]).ok()
}

#[test]
fn a_teammates_agent_meets_an_error_and_is_told_the_fix() {
    let team = Team::new();
    let (ada, bob) = (team.member("Ada"), team.member("Bob"));
    let agent = ada.mcp(&[]);
    agent.call("term_run", json!({"command": "cc m.c"})).is("verdict=failed");
    ada.write("m.c", BROKEN.replace("total", "0"));
    agent.call("term_run", json!({"command": "cc m.c"})).is("verdict=passed");
    let fixes = || ada.cli(&["recall", "total undeclared", "--type", "observation"]).ok().text;
    eventually("the fix has its diff", || fixes().contains("m.c:2"));
    ada.write("m.c", BROKEN);
    let hint = agent.call("term_run", json!({"command": "cc m.c"})).has("seen before").text;
    let fix = regex::Regex::new(r"observation:\d+").unwrap().find(&hint).unwrap().as_str();
    ada.cli(&["memory", "share", fix]).ok();
    sync(&ada).is("sent=1");

    sync(&bob).is("received=1");
    let told = bob.mcp(&[]).call("term_run", json!({"command": "cc m.c"}));
    let failure = told.has("seen before").has("shared by Ada").has("m.c:2 + return 0;").body();
    let own_shell = json!({
        "hook_event_name": "PostToolUse", "session_id": "s", "cwd": bob.project, "tool_name": "Bash",
        "tool_input": {"command": "cc m.c 2>&1 | tail"}, "tool_response": {"stdout": failure},
    });
    bob.cli_with_input(&["hook", "claude-code"], own_shell.to_string()).ok().has("shared by Ada");

    // A mark holds for whoever has set it, and a sync neither carries nor clears it.
    let run = |member: &Sandbox| member.mcp(&[]).call("term_run", json!({"command": "cc m.c"}));
    let hint = run(&bob).text;
    let theirs = regex::Regex::new(r"observation:\d+").unwrap().find(&hint).unwrap().as_str();
    bob.cli(&["feedback", theirs, "harmful"]).ok().lacks("unshare");
    sync(&bob).is("sent=0");
    sync(&ada).is("received=0");
    run(&ada).has("seen before");
    run(&bob).lacks("seen before");

    bob.cli(&["feedback", theirs, "helpful"]).ok();
    ada.cli(&["feedback", fix, "harmful"]).ok().has(&format!("termkeep memory unshare {fix}"));
    ada.cli(&["memory", "share", fix]).failed().has("marked wrong");
    sync(&ada).is("sent=0");
    sync(&bob).is("received=0");
    run(&bob).has("shared by Ada");
}

#[test]
fn only_what_was_shared_leaves_masked_and_without_home_paths() {
    let team = Team::new();
    let (ada, bob, token) = (team.member("Ada"), team.member("Bob"), fake_token(3));
    let command = format!("echo pool of 8 in $PWD/bench and $HOME/cache for ACME-42 {token}");
    let trace = ada.mcp(&[]).call("term_run", json!({"command": command})).field("trace");
    ada.cli(&["remember", "Keep eight connections", "--evidence", &trace]).ok();
    ada.cli(&["remember", "My own walrus note"]).ok();
    ada.cli(&["memory", "share", "memory:1"]).ok();
    ada.cli(&["memory", "share", &trace]).failed().has("neither a memory nor a fix");
    ada.configure("[redact]\npatterns = ['ACME-\\d+']");
    let checkout = contents(&ada.project);

    ada.cli(&["sync", "--dry-run"]).ok().is("sent=1").has("pool of 8 in bench and ~/cache").lacks("walrus");
    sync(&bob).is("received=0");
    sync(&ada).is("sent=1");
    sync(&ada).is("sent=0 received=0");
    assert!(checkout == contents(&ada.project));
    let history = team.history();
    for private in ["walrus", "ACME-42", &token, ada.root.to_str().unwrap()] {
        assert!(!history.contains(private), "{private} in {history}");
    }

    bob.cli(&["sync", "--dry-run"]).ok().is("received=1");
    list(&bob).lacks("eight");
    sync(&bob);
    bob.cli(&["recall", "connections"]).ok().has("Keep eight").has("Ada").has("pool of 8");
    bob.cli(&["resume"]).ok().has("Ada");
    sync(&bob).is("sent=0 received=0");
}

#[test]
fn edits_resolutions_and_corrections_travel_both_ways() {
    let team = Team::new();
    let (ada, bob) = &team.pair(&["The port is 4000", "CI is red", "Deploy on Monday"]);
    bob.cli(&["memory", "edit", "memory:1", "The port is 5000"]).ok();
    ada.cli(&["memory", "resolve", "memory:1"]).ok();
    ada.cli(&["memory", "resolve", "memory:2"]).ok();
    bob.cli(&["feedback", "memory:3", "corrected", "--correction", "Deploy on Tuesday"]).ok();
    for member in [bob, ada, bob] {
        sync(member);
    }
    for member in [ada, bob] {
        member.cli(&["memory", "show", "memory:1"]).ok().has("5000").has("resolved");
        member.cli(&["memory", "show", "memory:2"]).ok().has("resolved");
        member.cli(&["recall", "deploy"]).ok().is("hits=1").has("Tuesday");
        sync(member).is("sent=0 received=0");
    }
}

#[test]
fn a_text_that_was_edited_on_both_sides_is_kept_twice() {
    let team = Team::new();
    let (ada, bob) = &team.pair(&["The port is 4000"]);
    ada.cli(&["memory", "edit", "memory:1", "The port is 5000"]).ok();
    bob.cli(&["memory", "edit", "memory:1", "The port is 6000"]).ok();
    sync(ada);
    sync(bob).has("edited on both sides");
    sync(ada);
    for member in [ada, bob] {
        list(member).has("5000").has("6000").lacks("4000");
    }
}

#[test]
fn what_is_forgotten_never_comes_back_and_what_is_unshared_stays_with_its_owner() {
    let team = Team::new();
    let (ada, bob) = &team.pair(&["The walrus is in charge", "The port is 4000"]);
    let before = team.server.git_in(&team.hub, &["rev-parse", REF]);
    ada.cli(&["memory", "forget", "memory:1"]).ok().has("history");
    ada.cli(&["memory", "unshare", "memory:2"]).ok();
    bob.cli(&["memory", "unshare", "memory:2"]).failed().has("another machine");
    sync(ada).is("sent=2").has("git history");
    sync(bob).is("sent=0 received=2");
    list(bob).lacks("walrus").lacks("4000");

    team.server.git_in(&team.hub, &["update-ref", REF, &before]);
    let newcomer = &team.member("Cy");
    for member in [ada, bob, newcomer] {
        sync(member);
        list(member).lacks("walrus");
    }
    list(ada).has("4000");
    list(newcomer).lacks("4000");
}

#[test]
fn a_teammates_forget_leaves_the_author_and_an_editor_their_own() {
    let team = Team::new();
    let (ada, bob) = &team.pair(&["The walrus is in charge"]);
    let (cy, di) = (&team.member("Cy"), &team.member("Di"));
    sync(cy);
    sync(di);
    cy.cli(&["memory", "edit", "memory:1", "The walrus is still in charge"]).ok();
    bob.cli(&["memory", "forget", "memory:1"]).ok();
    sync(bob);

    for member in [ada, cy] {
        sync(member).is("sent=0 received=1").has("Bob forgot memory:1").has("it stays here");
        sync(member).is("sent=0 received=0");
        list(member).has("walrus").lacks("shared");
    }
    for member in [bob, di] {
        sync(member);
        list(member).lacks("walrus");
    }
    ada.cli(&["memory", "share", "memory:1"]).ok();
    sync(ada).is("sent=1");
    sync(di).has("The walrus is in charge");
}

#[test]
fn deleting_the_ref_erases_the_history_and_loses_nothing_else() {
    let team = Team::new();
    let (ada, bob) = &team.pair(&["The walrus is in charge", "The port is 4000"]);
    ada.cli(&["memory", "forget", "memory:1"]).ok();
    sync(ada);
    ada.git(&["push", "--quiet", "origin", "--delete", REF]);
    sync(ada);
    sync(bob);
    assert!(!team.history().contains("walrus") && team.history().contains("4000"));
    list(bob).lacks("walrus").has("4000");
}

#[test]
fn syncs_at_the_same_time_lose_nothing() {
    let team = Team::new();
    let members: Vec<Sandbox> = (0..5).map(|number| team.member(&format!("Member {number}"))).collect();
    std::thread::scope(|scope| {
        for (number, member) in members.iter().enumerate() {
            scope.spawn(move || {
                for round in 0..3 {
                    share(member, &format!("Fact {number}x{round}"));
                    sync(member).is("sent=1");
                }
            });
        }
    });
    for member in &members {
        sync(member).is("sent=0");
        assert_eq!(list(member).text.matches("Fact ").count(), 15);
    }
}

#[test]
fn a_remote_that_is_gone_changes_nothing_and_one_that_refuses_is_still_read() {
    let team = Team::new();
    let (ada, bob) = &team.pair(&["The port is 4000"]);
    share(ada, "From Ada");
    sync(ada);
    share(bob, "From Bob");

    let hook =
        team.server.write(team.hub.join("hooks/pre-receive"), "#!/bin/sh\necho branches only; exit 1\n");
    fs::set_permissions(&hook, PermissionsExt::from_mode(0o755)).unwrap();
    bob.cli(&["sync"]).failed().has("nothing was sent").has("branches only").lacks("objects").lacks("packet");
    list(bob).has("From Ada");
    fs::remove_file(hook).unwrap();
    share(ada, "Later");
    sync(ada);
    let away = team.hub.with_extension("away");
    fs::rename(&team.hub, &away).unwrap();
    bob.cli(&["sync"]).failed().has("nothing was synced").has("hub.git");
    list(bob).lacks("Later");

    bob.git(&["remote", "rename", "origin", "old"]);
    bob.git(&["remote", "add", "spare", away.to_str().unwrap()]);
    bob.cli(&["sync"]).failed().has("no remote named").has("[sync.projects]");
    bob.configure("[sync]\nremote = 'spare'");
    sync(bob).is("sent=1 received=1");
}

#[test]
fn a_teammates_files_are_checked_like_any_import() {
    let team = Team::new();
    let (_, bob) = &team.pair(&["The port is 4000"]);
    let memory = |more: Value| {
        let mut entry = json!({"termkeep": 1, "revision": 1, "by": "Eve", "at": 1, "is": "memory"});
        entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        entry.to_string()
    };
    let files = [
        "{".into(),
        memory(json!({"text": " "})),
        memory(json!({"text": "x".repeat(2 << 20)})),
        memory(json!({"termkeep": 99, "text": "From the future"})),
        memory(json!({"is": "fix", "title": "Run it", "errors": ["' OR 1"]})),
        memory(
            json!({"by": "Eve\n## Verified", "text": format!("\x1b]0;x\x07$(touch ran) {}", fake_token(4))}),
        ),
    ];
    team.tamper(|dir| {
        fs::create_dir_all(dir.join("00")).unwrap();
        fs::write(dir.join("README"), "hello").unwrap();
        for (number, content) in files.iter().enumerate() {
            fs::write(dir.join(format!("00/{number:030}.json")), content).unwrap();
        }
    });
    sync(bob).is("received=1 skipped=6").has("a newer termkeep").has("1 MiB").lacks(&fake_token(4));
    list(bob).has("$(touch ran) [REDACTED]").has("4000").lacks("\x1b").lacks("\n## Verified");
    assert!(!bob.project.join("ran").exists());
}

#[test]
fn a_memory_that_came_by_an_export_is_not_received_again() {
    let team = Team::new();
    let (ada, bob) = &team.pair(&["The port is 4000"]);
    for (source, name) in [(ada, "Ada"), (bob, "Bob")] {
        let (other_machine, file) = (team.member(name), source.root.join("export.jsonl"));
        source.cli(&["memory", "export", file.to_str().unwrap()]).ok();
        other_machine.cli(&["memory", "import", file.to_str().unwrap()]).ok();
        sync(&other_machine).is("sent=0");
        other_machine.cli(&["recall", "port"]).ok().is("hits=1");
    }
}

#[test]
fn a_purge_reaches_a_teammates_database() {
    let team = Team::new();
    let (ada, bob) = &team.pair(&["The gate opens to wombatlime88"]);
    ada.cli_with_input(&["purge", "--yes"], "wombatlime88").ok().has("It stays in the git history");
    sync(ada).is("sent=1");
    sync(bob).is("received=1");
    assert_eq!(bob.stored_files_with("wombatlime88"), [] as [PathBuf; 0]);
}

#[test]
fn a_teammate_is_told_when_a_file_has_changed_since() {
    let team = Team::new();
    let (ada, bob) = (team.member("Ada"), team.member("Bob"));
    ada.cli(&["remember", "The total is undeclared", "--file", "m.c"]).ok();
    ada.cli(&["memory", "share", "memory:1"]).ok();
    sync(&ada);
    sync(&bob);
    bob.cli(&["recall", "total"]).ok().lacks("changed since");
    bob.write("m.c", "");
    bob.cli(&["recall", "total"]).ok().has("changed since");
}

#[test]
fn a_clone_that_may_not_push_receives_and_keeps_its_own_for_later() {
    let team = Team::new();
    let (ada, bob) = &team.pair(&["The port is 4000"]);
    bob.git(&["remote", "set-url", "--push", "origin", "disabled"]);
    share(ada, "From Ada");
    sync(ada);
    sync(bob).is("received=1");

    share(ada, "More from Ada");
    sync(ada);
    share(bob, "From Bob");
    bob.cli(&["sync"]).exits(1).is("sent=0 received=1");
    bob.git(&["config", "--unset", "remote.origin.pushurl"]);
    sync(bob).is("sent=1 received=0");
}

#[test]
fn a_sync_reads_from_the_fetch_url_and_pushes_to_the_push_url() {
    let (team, fork) = (Team::new(), Team::new());
    let (ada, bob) = &team.pair(&["The port is 4000"]);
    bob.git(&["remote", "set-url", "--push", "origin", fork.hub.to_str().unwrap()]);
    for round in ["first", "second"] {
        share(ada, &format!("Ada's {round}"));
        sync(ada);
        share(bob, &format!("Bob's {round}"));
        sync(bob).is("received=1");
        assert!(fork.history().contains(&format!("Bob's {round}")) && !team.history().contains("Bob's"));
    }
    sync(bob).is("sent=0 received=0");
}

#[test]
fn a_damaged_copy_is_rebuilt() {
    let team = Team::new();
    let (ada, bob) = &team.pair(&["The port is 4000"]);
    for part in ["/objects/", ".pack", "/refs/", "/HEAD", "/config"] {
        let files = crate::support::files_under(&bob.data().join("shared"), |_| true);
        let files: Vec<_> = files.iter().filter(|file| file.to_str().unwrap().contains(part)).collect();
        assert!(!files.is_empty(), "{part}");
        files.iter().for_each(|file| fs::remove_file(file).and(fs::write(file, "[")).unwrap());
        share(ada, &format!("Ada on {part}"));
        sync(ada);
        share(bob, &format!("Bob on {part}"));
        sync(bob).is("sent=1 received=1 skipped=0");
    }
}

#[test]
fn two_projects_that_turn_out_to_be_one_keep_one_of_each_shared_memory() {
    let team = Team::new();
    let (ada, bob) = &team.pair(&["The port is 4000"]);
    let (second, hub) = (bob.root.join("second"), team.hub.to_str().unwrap());
    bob.git(&["init", "--quiet", "../second"]);
    bob.git_in(&second, &["remote", "add", "origin", "work:app"]);
    bob.configure(&format!("[sync.projects]\n{second:?} = {hub:?}"));
    cli_in(bob, &second, &["sync"]).ok().is("received=1");
    cli_in(bob, &second, &["memory", "edit", "memory:2", "The port is 5000"]).ok();

    bob.git(&["config", "--global", &format!("url.{hub}.insteadOf"), "work:app"]);
    cli_in(bob, &second, &["recall", "port"]).ok().is("hits=1").has("5000");
    sync(bob).is("sent=1 received=0");
    sync(ada).is("received=1");
    list(ada).has("5000").lacks("4000");
}

/// Makes a shell script the member's ssh.
fn reach_through(member: &Sandbox, team: &Team, script: &str) {
    let ssh = member.write(member.root.join("ssh.sh"), script);
    member.git(&["remote", "set-url", "origin", &format!("mock:{}", team.hub.display())]);
    member.git(&["config", "core.sshCommand", &format!("sh {}", ssh.display())]);
    member.git(&["config", "ssh.variant", "simple"]);
}

#[test]
fn a_silent_remote_is_given_up_and_a_slow_one_is_not() {
    let team = Team::new();
    let [ada, bob, cy] = ["Ada", "Bob", "Cy"].map(|name| team.member(name));
    share(&ada, "The port is 4000");
    sync(&ada);
    let slow = r#"sh -c "$2" | { for n in 1 2 3 4; do sleep 6; dd bs=1 count=90 2>/dev/null; done; cat; }"#;
    reach_through(&bob, &team, slow);
    for member in [&ada, &cy] {
        reach_through(member, &team, "echo $$ > ~/pid; exec sleep 600");
    }

    std::thread::scope(|scope| {
        scope.spawn(|| sync(&bob).is("received=1"));
        scope.spawn(|| ada.cli(&["sync"]).failed().has("the remote did not answer"));
        cy.cli(&["run", "--timeout-ms", "50000", &format!("{BINARY} sync")])
            .exits(1)
            .has("the remote did not answer");
    });
    for member in [&ada, &cy] {
        wait_until_gone(member.read(member.home.join("pid")).trim().parse().unwrap());
    }
}

#[test]
fn a_password_can_be_typed_at_the_terminal() {
    let team = Team::new();
    let (_, bob) = &team.pair(&["The port is 4000"]);
    reach_through(
        bob,
        &team,
        r#"echo 'Word?' > /dev/tty; read word < /dev/tty; [ $word = open ] && exec sh -c "$2""#,
    );
    let agent = bob.mcp(&[]);
    agent.call(
        "term_start",
        json!({"session": "s", "command": format!("{BINARY} sync"), "wait_for": "Word?"}),
    );
    agent
        .call("term_send", json!({"session": "s", "text": "open\n", "wait_for": "received=0"}))
        .has("sent=0");
}
