//! Real programs, worked as an agent would.

use crate::agent::{Agent, number};
use crate::support::{is_alive, json};

#[test]
#[ignore = "needs vim"]
fn a_file_is_edited_and_saved_in_vim() {
    let agent = Agent::new();
    agent.sandbox.write("notes.txt", "first\n");
    agent.run("vim notes.txt").is("reason=input").has("first");
    agent.call("term_send", json!({"text": "osecond 漢", "keys": ["Escape"]}));
    agent.call("term_send", json!({"text": ":wq", "keys": ["Enter"]}));
    agent.call("term_wait", json!({})).is("reason=done exit=0");
    agent.expect("cat notes.txt", "first\nsecond 漢", 0);
}

#[test]
#[ignore = "needs less"]
fn less_is_scrolled_and_searched() {
    let agent = Agent::new();
    agent.start("less", "seq 500 | less", "39");
    agent
        .call("term_send", json!({"session": "less", "keys": ["PageDown"], "wait_for": "78"}))
        .is("reason=matched")
        .lacks("\n12\n");
    agent.enter("less", "/^300", "338").has(r#"highlighted: row 1 col 1 "300""#);
    let wheel = json!({"session": "less", "mouse": {"action": "wheel_down", "col": 1, "row": 1, "count": 3}, "wait_for": "341"});
    agent.call("term_send", wheel).is("reason=matched");
    agent.call("term_send", json!({"session": "less", "text": "q"}));
    agent.until_exit("less").is("exit=0");
}

#[test]
#[ignore = "needs python3"]
fn a_python_repl_gets_only_what_was_sent() {
    let agent = Agent::new();
    agent.call("term_run", json!({"session": "py", "command": "python3 -q"})).is("reason=input");
    agent.call("term_wait", json!({"session": "py", "text": ">>>"}));
    agent.enter("py", "1+1", "2").has(">>> 1+1\n2");
    agent.enter("py", "import time; time.sleep(0.3); print('DONE')", "DONE").has("[matched: DONE]");
    let ask =
        json!({"session": "py", "text": "import getpass; len(getpass.getpass())\n", "wait_for": "never"});
    agent.call("term_send", ask).is("reason=input input=hidden");
    agent.enter("py", "abcde", "5");
    agent.call("term_send", json!({"session": "py", "text": "exit(9)\n"}));
    agent.call("term_wait", json!({"session": "py"})).is("reason=done exit=9");
}

#[test]
#[ignore = "needs python3"]
fn a_stopped_dev_server_frees_its_port() {
    let agent = Agent::new();
    let server = "import os, socket, time\ns = socket.create_server(('127.0.0.1', 0))\n\
        print(f'port={s.getsockname()[1]} pid={os.getpid()} listening', flush=True)\ntime.sleep(999)";
    agent.sandbox.write("server.py", server);
    let reply = agent.start("dev", "sh -c 'python3 server.py & wait'", "listening");
    let bind = || std::net::TcpListener::bind(("127.0.0.1", number(&reply, "port") as u16));
    assert!(bind().is_err());
    agent.call("term_stop", json!({"session": "dev"}));
    assert!(bind().is_ok() && !is_alive(number(&reply, "pid")));
}
