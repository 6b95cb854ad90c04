use crate::support::Sandbox;

fn recordings(sandbox: &Sandbox) -> usize {
    std::fs::read_dir(sandbox.data().join("sessions")).unwrap().count()
}

fn finish(sandbox: &Sandbox, name: &str, command: &str) {
    sandbox.cli(&["start", "--session", name, command]).ok();
    sandbox.cli(&["wait", name, "--exit"]).ok();
    sandbox.cli(&["stop", name]).ok();
}

#[test]
fn old_recordings_go_and_everything_else_stays() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["run", "echo walrus"]).ok();
    sandbox.cli(&["remember", "it prints", "--evidence", "trace:1"]).ok();
    sandbox.cli(&["task", "create", "--title", "Ship"]).ok();
    sandbox.cli(&["start", "--session", "live", "cat"]).ok();
    sandbox.cli(&["gc"]).ok().has("Removed 0 recordings");

    sandbox.configure("[storage]\nmax_age_days = 0\n");
    sandbox.cli(&["gc", "--dry-run"]).ok().has("Would remove 1 recording");
    assert_eq!(recordings(&sandbox), 2);
    sandbox.cli(&["recall", "--id", "memory:1"]).ok().lacks("recording is gone");

    sandbox.cli(&["gc"]).ok().has("Removed 1 recording");
    assert_eq!(recordings(&sandbox), 1);
    sandbox.cli(&["recall", "--id", "memory:1"]).ok().has("walrus").has("recording is gone");
    sandbox.cli(&["task", "get"]).ok().has("Ship");
    sandbox.cli(&["read", "live"]).ok().is("state=running");
}

#[test]
fn the_size_cap_takes_the_oldest_first_and_keeps_their_commands() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["start", "--session", "old", "seq 50000; echo aardvark"]).ok();
    crate::support::eventually("the first session to end", || sandbox.live_ids().is_empty());
    finish(&sandbox, "new", "seq 50000");
    let swept = sandbox.json(&["gc", "--total-mb", "1"]);
    assert_eq!(
        (&swept["removed"][0]["session"], &swept["removed"][0]["reason"]),
        (&"old".into(), &"size".into())
    );
    assert_eq!(recordings(&sandbox), 1);
    sandbox.cli(&["read", "old"]).failed().has("session not found");
    sandbox.cli(&["recall", "aardvark", "--type", "trace"]).ok().is("hits=1");
}
