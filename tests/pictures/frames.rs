//! `term_read view=frames`.

use crate::support::{Sandbox, json};

#[test]
fn a_flicker_reads_as_what_changed_between_frames() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let steps = [
        r"\033[H\033[2Jloading.",
        r"\033[HSave\033[K\nDelete.",
        r"\033[2H\033[7mDelete\033[m.",
        r"\033[3H\033[44m    \033[m\033[4H.",
    ];
    let script: String = steps.iter().map(|step| format!("read x; sleep 0.1; printf '{step}'; ")).collect();
    let start = json!({"session": "a", "command": format!("stty -echo; printf 'Save\\nDelete'; {script}"), "frames": true, "wait_for": "Delete"});
    client.call("term_start", start).has("frames so far: ");
    for _ in steps {
        client.call("term_send", json!({"session": "a", "keys": ["Enter"]}));
    }
    client.call("term_wait", json!({"session": "a", "exit": true}));
    let frames = client.call("term_read", json!({"session": "a", "view": "frames"}));
    let changes: Vec<&str> = frames.text.lines().filter_map(|line| line.strip_prefix("  ")).collect();
    let expected = [
        "row 1: Save",
        "row 2: Delete",
        "row 1: loading.",
        "row 2 cleared",
        "row 1: Save",
        "row 2: Delete.",
        "row 2 cols 1-6 now inverse: Delete.",
        "row 3 cols 1-4 now bg=4, no text",
        "row 4: .",
    ];
    assert_eq!(changes, expected);
    client
        .call("term_read", json!({"session": "a", "view": "frames", "grep": "loading"}))
        .has("cleared")
        .lacks("inverse");
}

#[test]
fn a_scroll_costs_one_row_and_a_long_list_is_paged() {
    let sandbox = Sandbox::new();
    sandbox.record("a", "seq 7; sleep 0.2; echo 8", &[]);
    let last = sandbox.cli(&["read", "a", "--view", "frames", "--grep", "row 7: 8"]).ok();
    last.has("scrolled=1").lacks("row 1");

    let pages = r"for i in $(seq 60); do printf '\033[H'; for row in $(seq 7); do printf '%038d\n' $i$row; done; sleep 0.02; done";
    sandbox.record("b", pages, &[]);
    let first = sandbox.cli(&["read", "b", "--view", "frames"]).ok().has("go on with from=");
    assert!(first.text.len() <= 10 << 10);
    let from = first.text.split("from=").last().unwrap().split(']').next().unwrap();
    let next = sandbox.cli(&["read", "b", "--view", "frames", "--from", from]).ok();
    assert!(next.body().starts_with(&format!("frame={from} ")), "{}", next.text);
}

#[test]
fn frames_keep_their_numbers_across_the_files_of_a_long_recording() {
    let sandbox = Sandbox::new();
    sandbox.configure("[storage]\nsession_mb = 8\n");
    let flood = "for part in 1 2 3 4; do seq -f \"part-$part line %g\" 20000; sleep 0.1; done; echo last";
    sandbox.cli(&["start", "--session", "a", flood]).ok();
    sandbox.cli(&["wait", "a", "--exit"]).ok();
    assert!(sandbox.stored_files().iter().any(|file| file.ends_with("session.000002.cast")));

    let client = sandbox.mcp(&[]);
    let read = |from: i64| client.call("term_read", json!({"session": "a", "view": "frames", "from": from}));
    read(1).has("frame=1 ").has("part-1");
    let last = read(-1).has(": last");
    let count: i64 = last.text.split("frame=").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert_eq!(read(count).has(&format!("{count} frames")).text, last.text);
    client
        .refused("term_read", json!({"session": "a", "view": "frames", "from": count + 1}))
        .has("past the end");
}
