//! The screen, the log and the recording.

use crate::agent::{Agent, Gate, folder};
use crate::support::{Sandbox, Value, json};

/// The header and the events of a session's first file.
pub fn cast(sandbox: &Sandbox, name: &str) -> Vec<Value> {
    let text = sandbox.read(folder(sandbox, name).join("session.cast"));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn overwritten_text_is_one_line_on_screen_and_in_the_log() {
    let agent = Agent::new();
    assert_eq!(agent.complete("n", r"for i in $(seq 500); do printf '\r%s' $i; done; echo").body(), "500");
    assert_eq!(agent.log("n").body(), "1: 500");
}

#[test]
fn a_screen_names_the_selection_the_ghost_text_and_the_cursor() {
    let agent = Agent::new();
    let screen =
        agent.start("menu", r"printf 'Save\n\033[7mDelete\033[0m\n> \033[2mhint\033[0m'; cat", "hint");
    screen
        .has(r#"[highlighted: row 2 col 1 "Delete"]"#)
        .has(r#"[dim: row 3 col 3 "hint"]"#)
        .has("cursor row 3 col 7");
}

#[test]
fn a_pause_inside_a_character_or_a_sequence_hides_nothing() {
    let agent = Agent::new();
    let gate = Gate::new(&agent.sandbox, "gate");
    agent.start("torn", r"printf 'a\342\202'; read < gate; printf '\254\nhi\033[3'; cat", "a");
    gate.open();
    assert_eq!(agent.call("term_wait", json!({"session": "torn", "text": "hi"})).body(), "a€\nhi");
    assert!(
        cast(&agent.sandbox, "torn")
            .iter()
            .any(|event| event[2].as_str().is_some_and(|text| text.contains('€')))
    );
}

#[test]
fn a_prompt_that_could_announce_a_secret_is_recorded_at_once() {
    let agent = Agent::new();
    agent.start("ask", "printf Password:; cat", "Password:");
    let output: String = cast(&agent.sandbox, "ask").iter().filter_map(|event| event[2].as_str()).collect();
    assert_eq!(output, "Password:");
}

#[test]
fn long_output_comes_as_its_ends_and_every_line_stays_in_reach() {
    let agent = Agent::new();
    let reply = agent
        .call("term_run", json!({"session": "s", "command": "seq 300000"}))
        .has("\n1\n2\n")
        .has("\n300000");
    assert!(reply.has("left out; term_read view=log from=").text.len() <= 10_000);
    for _ in ["live", "finished"] {
        let read = |mut arguments: Value| {
            arguments["session"] = "s".into();
            agent.call("term_read", arguments)
        };
        assert_eq!(read(json!({"grep": "^150000$"})).body(), "150001: 150000");
        assert_eq!(read(json!({"from": 200_001, "to": 200_002})).body(), "200001: 200000\n200002: 200001");
        read(json!({"from": -4})).has("300001: 300000");
        assert!(read(json!({"grep": "7"})).has("go on with from=").text.len() <= 10_000);
        read(json!({"view": "commands"})).has("command=1 exit=0 lines=2-300001");
        agent.call("term_stop", json!({"session": "s"}));
    }
}

#[test]
fn the_largest_screen_and_the_longest_line_fit_a_result() {
    let agent = Agent::new();
    let command = "head -c 100000 /dev/zero | tr '\\0' x; echo END; cat";
    let start = json!({"session": "big", "command": command, "cols": 1000, "rows": 500, "wait_for": "END"});
    assert!(agent.call("term_start", start).has("left out").text.len() <= 10_000);
    assert!(agent.log("big").has("xEND").text.len() <= 10_000);
}

#[test]
fn the_recording_is_asciicast_with_markers_resizes_and_the_exit() {
    let agent = Agent::new();
    agent.call("term_run", json!({"session": "s", "command": "echo $((6 * 7))"}));
    assert!(
        cast(&agent.sandbox, "s")
            .iter()
            .any(|event| event[2].as_str().is_some_and(|text| text.contains("42")))
    );
    agent.call("term_resize", json!({"session": "s", "cols": 60, "rows": 20}));
    agent.call("term_run", json!({"session": "s", "command": "exit 3"}));
    agent.call("term_stop", json!({"session": "s"}));
    let events = cast(&agent.sandbox, "s");
    assert_eq!((&events[0]["version"], &events[0]["term"]["cols"]), (&json!(3), &json!(120)));
    let others: Vec<String> = events[1..]
        .iter()
        .filter(|event| event[1] != "o")
        .map(|event| format!("{} {}", event[1], event[2]))
        .collect();
    assert_eq!(others, [r#""m" "echo $((6 * 7))""#, r#""r" "60x20""#, r#""m" "exit 3""#, r#""x" "3""#]);
}

#[test]
fn a_session_over_its_cap_keeps_its_start_and_its_end() {
    let sandbox = Sandbox::new();
    sandbox.configure("storage.session_mb = 1");
    let agent = Agent::within(sandbox, &[]);
    agent.complete("s", "seq 400000");
    agent.call("term_stop", json!({"session": "s"}));
    agent.log("s").has("\n1: 1\n").has("400000: 400000");
    agent.call("term_read", json!({"session": "s", "from": 200_000, "to": 200_001})).has("size cap");
    let files = std::fs::read_dir(folder(&agent.sandbox, "s")).unwrap();
    assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() < 1_200_000);
    assert_eq!(agent.sandbox.stored_files_with("output left out").len(), 1);
}
