//! Results cost what is new.

use crate::agent::{Agent, Gate};
use crate::support::{Reply, json};

fn send(agent: &Agent, text: &str) -> Reply {
    agent.call("term_send", json!({"session": "s", "text": text, "view": "new"}))
}

/// A full-screen program that prints each line that it is given, with its escapes.
fn canvas(agent: &Agent, first: &str) {
    let script = format!(
        "stty -echo; printf '\\033[?1049h\\033[?1000;1006h{first}'; while read -r line; do printf \"$line\"; done"
    );
    agent.sandbox.write("canvas.sh", script);
    agent.start("s", "sh canvas.sh", "one");
}

#[test]
fn each_client_gets_the_lines_that_it_has_not_been_shown() {
    let agent = Agent::new();
    agent.start("s", "seq 100 160; while read -ep '>>> ' n; do seq $n; done", ">>>");
    assert_eq!(send(&agent, "2\n").is("reason=input").text.split_once('\n').unwrap().1, ">>> 2\n1\n2\n>>>");
    send(&agent, "70\n").has(">>> 70\n1\n2\n3\n").has("70\n>>>").lacks(">>> 2");
    let look = json!({"session": "s", "view": "new", "idle_ms": 1});
    agent.call("term_wait", look.clone()).has("[nothing new]");
    agent.sandbox.mcp(&[]).call("term_wait", look).has("100\n101").has(">>> 70");
}

#[test]
fn a_full_screen_program_costs_the_rows_that_changed() {
    let agent = Agent::new();
    canvas(&agent, r"\033[Hone\ntwo\nthree\nfour\nfive");
    assert_eq!(send(&agent, "\\033[2;1HTWO\n").has("changed rows only").body(), "2: TWO");
    assert_eq!(
        send(&agent, "\\033[3;1H\\033[7mthree\\033[m\n").has(r#"highlighted: row 3 col 1 "three""#).body(),
        ""
    );
    assert_eq!(
        send(&agent, "\\033[H1\\n2\\n3\n").has("[screen 120x40").body(),
        "1ne\n2WO\n3hree\nfour\nfive"
    );
}

#[test]
fn the_selected_row_is_named_and_borders_are_not() {
    let agent = Agent::new();
    let row = |ground: u8, text: &str| format!(r"\033[2m│\033[0;48;5;{ground}m {text:9}\033[0;2m│\033[m\n");
    let rows: String = (1..14).map(|n| row(if n == 12 { 237 } else { 235 }, &format!("item {n}"))).collect();
    canvas(&agent, &format!(r"\033[H\033[2m┌──────────┐\033[m\n{rows}one"));
    agent
        .call("term_read", json!({"session": "s"}))
        .has("[highlighted: row 13 col 2 \"item 12\"]")
        .lacks("[dim");
}

#[test]
fn the_mouse_finds_a_text_and_never_guesses_between_two() {
    let agent = Agent::new();
    agent.start("s", r"printf '\033[?1000;1006h漢字 Save\nOK  OK\n'; cat -v", "OK  OK");
    let click = |mouse| json!({"session": "s", "mouse": mouse});
    agent.call("term_send", click(json!({"text": "Save"}))).has("[<0;7;1M");
    agent.refused("term_send", click(json!({"text": "OK"}))).has("row 2 col 1, row 2 col 5");
    agent.call("term_send", click(json!({"text": "OK", "col": 6}))).has("[<0;5;2M");
    agent.refused("term_send", click(json!({"text": "Quit"}))).has("not on the screen");
    agent.sandbox.cli(&["send", "s", "--mouse", "right_click:Save"]).ok().has("[<2;7;1M");
}

#[test]
fn a_budget_sets_the_size_of_a_result() {
    let agent = Agent::new();
    let gate = Gate::new(&agent.sandbox, "gate");
    assert_eq!(
        agent.call("term_run", json!({"command": "seq 5000", "budget": 8000})).body().lines().count(),
        5000
    );
    agent.call("term_run", json!({"command": "read < gate; seq 5000", "timeout_ms": 1}));
    gate.open();
    for (tool, arguments) in [
        ("term_wait", json!({"budget": 150})),
        ("term_run", json!({"command": "seq 5000", "budget": 150})),
        ("term_read", json!({"view": "log", "budget": 150})),
        ("term_read", json!({"grep": "1", "context": 3, "budget": 150})),
    ] {
        let text = agent.call(tool, arguments).has("left out").text;
        assert!((300..=600).contains(&text.len()), "{text}");
    }
    agent.refused("term_run", json!({"command": "touch ran", "budget": 5})).has("from 100");
    assert!(!agent.sandbox.project.join("ran").exists());
}

#[test]
fn a_trace_is_read_and_searched_with_context() {
    let agent = Agent::new();
    agent.run("echo 55 before");
    let trace = agent.run("seq 60").field("trace");
    agent.run("echo 55 after");
    agent.call("term_stop", json!({}));

    let found = agent.call("term_read", json!({"trace": trace, "grep": "^55", "context": 1}));
    assert_eq!(found.has("1 matching line of 60").body(), "57- 54\n58: 55\n59- 56");
    assert_eq!(agent.call("term_read", json!({"session": trace, "from": -2})).body(), "62: 59\n63: 60");
    agent.sandbox.cli(&["read", &trace, "--grep", "^1$", "-C", "1"]).ok().has("4: 1\n5- 2").lacks("seq");
    agent.refused("term_read", json!({"trace": trace, "grep": "1", "context": 101})).has("limit of 100");
}
