//! `term_run` behind ssh, against a real sshd on loopback.

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::Stdio;

use crate::agent::Agent;
use crate::nested::work_in_inner_shell;
use crate::support::{Run, Sandbox, files_under, json};

/// An agent whose shell has run `ssh` and shows the far prompt. The far home is `far` in the sandbox.
fn connected() -> Agent {
    let sandbox = Sandbox::new();
    let root = sandbox.root.display().to_string();
    for key in ["host_key", "user_key"] {
        Run::of(
            sandbox.program("ssh-keygen").args(["-qt", "ed25519", "-N", "", "-f", &format!("{root}/{key}")]),
            b"",
        )
        .ok();
    }
    sandbox.write(format!("{root}/far/.bashrc"), r"PS1='me@far:\w\$ '");
    let config = format!(
        "HostKey {root}/host_key\nAuthorizedKeysFile {root}/user_key.pub\nStrictModes no\nUsePAM yes\nPrintMotd no\n\
         PrintLastLog no\nPermitUserRC no\nSetEnv HOME={root}/far\nForceCommand cd && exec bash -i\n"
    );
    let config = sandbox.write(format!("{root}/sshd_config"), config);

    // sshd serves the one connection that it is handed, and ends with it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let mut sshd = sandbox.program("/usr/sbin/sshd");
    std::thread::spawn(move || {
        let connection = OwnedFd::from(listener.accept().unwrap().0);
        sshd.arg("-if")
            .arg(config)
            .stdin(connection.try_clone().unwrap())
            .stdout(connection)
            .stderr(Stdio::null())
            .status()
    });

    sandbox.commit("The local project");
    let agent = Agent::within(sandbox, &[]);
    let options = "-F none -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o IdentitiesOnly=yes";
    agent
        .run(&format!("ssh -q {options} -i {root}/user_key -p {port} 127.0.0.1"))
        .is("reason=input")
        .has("nested=true");
    agent
}

fn far(command: &str) -> crate::support::Value {
    json!({"command": command, "nested": true})
}

#[test]
#[ignore = "needs sshd"]
fn commands_run_on_the_far_side_and_leave_nothing_there() {
    let agent = connected();
    agent.refused("term_run", json!({"command": "true"})).has("nested=true");
    let reply = agent.call("term_run", far("echo 'error: far walrus'; false")).is("reason=done exit=1");
    work_in_inner_shell(&agent);
    agent.expect("printf 'Linking: '; sleep 1.5; echo ok", "Linking: ok", 0);

    agent.call("term_run", far("exit")).has("has ended");
    agent.refused("term_run", far("true")).has("own prompt");
    agent.expect("echo outer$X", "outer", 0);
    assert_eq!(files_under(&agent.sandbox.root.join("far"), |_| true).len(), 1);

    let trace = agent.call("recall", json!({"id": reply.field("trace")}));
    trace.has(&format!("on {} $ echo", reply.field("host"))).lacks(&agent.sandbox.git(&[
        "rev-parse",
        "--short",
        "HEAD",
    ]));
    agent.call("resume", json!({})).lacks("walrus");
}

#[test]
#[ignore = "needs sshd and python3"]
fn a_far_repl_and_a_far_password_prompt_get_no_command() {
    let agent = connected();
    agent.call("term_run", far("python3 -q")).is("reason=input");
    agent.refused("term_run", far("echo typed"));
    agent.call("term_send", json!({"text": "exit(3)\n"})).is("reason=done exit=3").lacks("Error");

    agent.call("term_run", far("read -sp 'Password: ' word")).is("reason=input input=hidden");
    agent.refused("term_run", far("echo typed"));
    agent.call("term_send", json!({"text": "plain words\n"})).is("reason=done");

    agent.enter_own("python3 -q", ">>>");
    agent.refused("term_run", far("echo typed")).has("does not look like a shell's prompt");
    agent.enter_own("exit()", "me@far");
    agent.expect("echo ${#word}", "11", 0);
    assert!(agent.sandbox.stored_files_with("plain words").is_empty());
}

impl Agent {
    fn enter_own(&self, line: &str, answer: &str) {
        self.call("term_send", json!({"text": line, "keys": ["Enter"], "wait_for": answer}))
            .is("reason=matched");
    }
}
