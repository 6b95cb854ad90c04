//! Text, keys, paste and mouse, as the program receives them.

use crate::agent::Agent;
use crate::support::{Value, json};

/// What a raw program that has printed `modes` reads, as `cat -v` shows it.
fn received(agent: &Agent, modes: &str, mut input: Value) -> String {
    let session = agent.call("term_start", json!({"command": format!(r"stty raw -echo; printf '{modes}ready\r\n'; exec cat -v"), "wait_for": "ready"})).field("session");
    input["session"] = session.as_str().into();
    input["timeout_ms"] = 1.into();
    agent.call("term_send", input);
    agent.call("term_send", json!({"session": session, "text": "END", "timeout_ms": 1}));
    let mut text = String::new();
    crate::support::eventually("the input is shown", || {
        text = agent.call("term_read", json!({"session": session})).body();
        text.ends_with("END")
    });
    text.trim_start_matches("ready\n").trim_end_matches("END").into()
}

#[test]
fn keys_paste_and_mouse_follow_the_programs_modes() {
    let agent = Agent::new();
    let click = json!({"mouse": {"col": 3, "row": 2}});
    let drag = json!({"mouse": {"action": "drag", "col": 1, "row": 1, "to_col": 5}});
    for (modes, input, expected) in [
        ("", json!({"keys": ["Up", "F5", "Shift+Tab", "M-x"]}), "^[[A^[[15~^[[Z^[x"),
        (r"\033[?1h", json!({"keys": ["Up"]}), "^[OA"),
        (r"\033[>1u", json!({"keys": ["ctrl-c"]}), "^[[99;5u"),
        ("", json!({"text": "C-c", "paste": "p"}), "C-cp"),
        (r"\033[?2004h", json!({"paste": "p"}), "^[[200~p^[[201~"),
        (r"\033[?1000;1006h", click, "^[[<0;3;2M^[[<0;3;2m"),
        (r"\033[?1002;1006h", drag, "^[[<0;1;1M^[[<32;5;1M^[[<0;5;1m"),
        (r"\033[?1000;1006h", json!({"mouse": {"action": "wheel_up", "col": 1, "row": 1}}), "^[[<64;1;1M"),
    ] {
        assert_eq!(received(&agent, modes, input), expected);
    }
}

#[test]
fn enter_is_a_later_write_for_a_program_that_detects_pastes() {
    let agent = Agent::new();
    for (session, modes) in [("plain", ""), ("bracketing", r"\033[?2004h")] {
        let program = format!(
            r"stty raw -echo; printf '{modes}ready '; echo burst $(dd bs=99 count=1 2>&- | wc -c); cat"
        );
        agent.start(session, &program, "ready");
        agent.enter(session, "hello", "burst").has("burst 5");
    }
}

#[test]
fn any_text_arrives_byte_for_byte() {
    let agent = Agent::new();
    let text: String = (0..400)
        .map(|n| format!("{n} \"a\" 'b' `c` $d \\e\t漢字 🎉\n"))
        .chain(["x".repeat(9000) + "\n"])
        .collect();
    agent.start("cat", "echo ready; cat > file", "ready");
    agent.call("term_send", json!({"session": "cat", "text": text, "keys": ["ctrl-d"]}));
    agent.until_exit("cat").is("exit=0");
    assert_eq!(agent.sandbox.read("file"), text);
}

#[test]
fn every_spelling_of_ctrl_c_interrupts() {
    let agent = Agent::new();
    for key in ["C-c", "ctrl-c", "Control+C"] {
        agent.start(key, "echo ready; exec sleep 999", "ready");
        agent.call("term_send", json!({"session": key, "keys": [key]}));
        agent.until_exit(key).is("signal=INT");
    }
}

#[test]
fn an_unknown_key_sends_nothing_and_a_bare_key_needs_no_enter() {
    let agent = Agent::new();
    agent.start("ask", "read -n1 -p 'Press: ' key; echo \" got $key\"", "Press");
    agent
        .refused("term_send", json!({"session": "ask", "text": "x", "keys": ["ctrl-banana"]}))
        .has("Nothing was sent");
    agent.refused("term_send", json!({"session": "ask", "keys": ["Entre"]})).has("Nearest: Enter");
    agent
        .refused("term_send", json!({"session": "ask", "text": "x", "mouse": {"col": 1, "row": 1}}))
        .has("not turned the mouse on");
    agent.call("term_send", json!({"session": "ask", "keys": ["t"], "wait_for": "got"})).has("got t");
}

#[test]
fn a_program_that_never_reads_fails_the_write_and_can_still_be_interrupted() {
    let agent = Agent::new();
    agent.start("deaf", "stty -icanon -echo; echo ready; exec sleep 999", "ready");
    let writing = agent.begin("term_send", json!({"session": "deaf", "text": "x".repeat(1 << 20)}));
    agent.call("term_read", json!({"session": "deaf"})).has("ready");
    agent.finish(writing).has("not reading its input").has("of 1048576 bytes");
    agent.call("term_send", json!({"session": "deaf", "keys": ["ctrl-c"]}));
    agent.until_exit("deaf").is("signal=INT");
}

#[test]
fn queries_are_answered_with_no_call_in_progress() {
    let agent = Agent::new();
    let script = r"stty -echo -icanon; printf '\033[6n'; read -rdR a; printf '\033[c'; read -rdc b
        printf '\033]11;?\a'; read -rd $'\a' c; echo ${a:1} ${b:1} ${c:1:8} > answers";
    let gate = crate::agent::Gate::new(&agent.sandbox, "gate");
    agent.call(
        "term_start",
        json!({"command": format!("read < gate; {script}; read < gate"), "timeout_ms": 1}),
    );
    gate.open();
    crate::support::eventually("the answers are written", || {
        std::fs::read_to_string(agent.sandbox.project.join("answers"))
            .is_ok_and(|text| text == "[1;1 [?62;22 ]11;rgb:\n")
    });
}

#[test]
fn a_resize_reaches_the_program() {
    let agent = Agent::new();
    agent.expect("stty size; echo $TERM", "40 120\nxterm-256color", 0);
    agent.call("term_resize", json!({"cols": 50})).is("reason=idle").has("screen 50x40");
    agent.expect("stty size", "40 50", 0);
}
