//! No secret reaches a file or a result.

use crate::agent::{Agent, Gate, folder};
use crate::support::{BINARY, Reply, Sandbox, fake_token, json};

/// Asserts that no six characters in a row of `secret` are in any of the replies or on disk.
#[track_caller]
fn assert_hidden(sandbox: &Sandbox, replies: &[Reply], secret: &str) {
    let read = |path: std::path::PathBuf| {
        Some((String::from_utf8_lossy(&std::fs::read(&path).ok()?).into_owned(), path.display().to_string()))
    };
    let files = sandbox.stored_files().into_iter().filter_map(read);
    for (text, place) in
        files.chain(replies.iter().map(|reply| (reply.result.to_string(), "a result".into())))
    {
        if let Some(at) = (6..=secret.len()).find_map(|end| text.find(&secret[end - 6..end])) {
            panic!(
                "{secret} shows in {place}: {:?}",
                &text[text.floor_char_boundary(at.saturating_sub(200))..text.ceil_char_boundary(at + 60)]
            );
        }
    }
}

#[test]
fn a_token_split_by_a_pause_a_colour_or_a_wrap_is_masked() {
    let agent = Agent::new();
    let token = fake_token(1);
    let gate = Gate::new(&agent.sandbox, "gate");
    let (start, end) = token.split_at(9);
    let script = format!(
        r"printf '\033[31m{token}\n{start}\033[1m{end}\n%30s{token}\nwaiting {start}'; read < gate; echo {end} over; cat"
    );
    agent.sandbox.write("script", script);
    agent.call(
        "term_start",
        json!({"session": "s", "command": "bash script", "cols": 50, "wait_for": "waiting"}),
    );
    gate.open();
    let mut replies =
        vec![agent.call("term_wait", json!({"session": "s", "text": "over"})).has("[REDACTED]")];
    agent.call("term_read", json!({"session": "s", "raw": true})).has(&token);
    replies.extend([
        agent.log("s"),
        agent.call("logs", json!({"name": "s"})),
        agent.call("capture", json!({"name": "s"})),
    ]);
    replies.push(agent.call("text", json!({"sessionId": "s"})));
    agent.call("term_stop", json!({"session": "s"}));
    replies.extend([agent.log("s"), agent.call("term_read", json!({"session": "s", "raw": true}))]);
    assert_hidden(&agent.sandbox, &replies, &token[4..]);
}

fn secrets_in_a_wrapping_command_are_masked(shell: &str) {
    let agent = crate::shells::shell(shell, "");
    let token = fake_token(2);
    let weak = "jumpingzebraquilt";
    agent.call("term_start", json!({"session": "s", "command": shell, "cols": 40}));
    let mut replies = Vec::new();
    for pad in 0..40 {
        let command = format!("true {} {token} --password {weak} end", "x".repeat(pad));
        replies.push(agent.call("term_run", json!({"session": "s", "command": command})));
        agent.call("send", json!({"name": "s", "text": command, "keys": ["enter"]}));
        replies.push(agent.call("term_wait", json!({"session": "s"})));
    }
    replies.push(agent.call("term_read", json!({"session": "s", "view": "commands"})));
    replies.push(agent.call("term_read", json!({"session": "s"})));
    agent.call("term_stop", json!({"session": "s"}));
    assert_hidden(&agent.sandbox, &replies, &token[4..]);
    assert_hidden(&agent.sandbox, &replies, weak);
}

#[test]
fn secrets_in_a_wrapping_command_are_masked_in_bash() {
    secrets_in_a_wrapping_command_are_masked("bash");
}

#[test]
#[ignore = "needs zsh"]
fn secrets_in_a_wrapping_command_are_masked_in_zsh() {
    secrets_in_a_wrapping_command_are_masked("zsh");
}

#[test]
#[ignore = "needs fish"]
fn secrets_in_a_wrapping_command_are_masked_in_fish() {
    secrets_in_a_wrapping_command_are_masked("fish");
}

#[test]
fn secrets_in_the_arguments_and_the_environment_are_known_without_their_names() {
    let [inherited, given, argument] = [3, 4, 5].map(|seed| fake_token(seed)[4..].to_owned());
    let agent = Agent::within(Sandbox::new().with_env("SERVICE_TOKEN", &inherited), &[]);
    let command = ["sh", "-c", "echo $SERVICE_TOKEN $DB_PASSWORD $2 end", "sh", "--password", &argument];
    let launched = agent
        .call("launch", json!({"name": "s", "command": command, "env": [format!("DB_PASSWORD={given}")]}));
    let replies = [launched, agent.until_exit("s").has("* end"), agent.call("term_list", json!({}))];
    agent.call("term_stop", json!({"session": "s"}));
    for secret in [inherited, given, argument] {
        assert_hidden(&agent.sandbox, &replies, &secret);
    }
}

#[test]
fn own_patterns_come_from_toml_and_from_a_rekord_file() {
    let sandbox = Sandbox::new();
    sandbox.configure(r"redact.patterns = ['ACME-\d+']");
    sandbox.write("rekord.yaml", "privacy:\n  redactPatterns: ['zz[0-9]+']\n");
    sandbox.write("data", "ACME-1234567 zz7654321 9fceb02d0ae598e95dc970b74767f19372d61af8\n");
    let agent = Agent::within(sandbox, &["--config", "rekord.yaml"]);
    let replies = [agent.complete("s", "cat data").has("9fceb02d0ae598e95dc970b74767f19372d61af8")];
    assert_hidden(&agent.sandbox, &replies, "1234567");
    assert_hidden(&agent.sandbox, &replies, "7654321");
}

#[test]
fn the_config_can_forbid_raw_views() {
    let sandbox = Sandbox::new();
    sandbox.configure("redact.allow_raw = false");
    let agent = Agent::within(sandbox, &[]);
    agent.start("s", "echo ready; cat", "ready");
    agent.refused("term_read", json!({"session": "s", "raw": true})).has("allow_raw");
    for tool in ["capture", "logs", "wait_idle"] {
        agent.refused(tool, json!({"name": "s", "raw": true})).has("allow_raw");
    }
}

#[test]
fn no_redact_turns_both_layers_off() {
    let agent = Agent::within(Sandbox::new(), &["--no-redact"]);
    let token = fake_token(6);
    agent.expect(&format!("echo {token}"), &token, 0);
    assert!(agent.sandbox.stored_files_with(&token).iter().any(|path| path.ends_with("session.cast")));
}

#[test]
fn a_result_says_how_many_values_it_masks_and_keeps_the_rest() {
    let agent = Agent::new();
    agent.sandbox.write("quoted", "an old [REDACTED] of its own");
    agent.run("cat quoted").lacks("masked");
    let token = fake_token(7);
    agent.sandbox.write(
        "reply",
        format!(r#"{{"next_token":null,"token":"{}","url":"/a?password=hunter2&n=1"}}"#, &token[4..]),
    );
    let reply = agent.run("cat reply").is("masked=2").has("[2 values are masked here");
    assert_eq!(
        reply.body(),
        r#"{"next_token":null,"token":"[REDACTED]","url":"/a?password=[REDACTED]&n=1"}"#
    );
    agent.call("recall", json!({"query": "reply", "type": "trace"})).has("2 values are masked");
    agent
        .start("screen", "cat reply; echo; echo ready; cat", "ready")
        .is("masked=2")
        .has("password=*******&");
}

#[test]
fn the_allow_list_holds_in_results_and_on_disk() {
    let sandbox = Sandbox::new();
    sandbox.configure("redact.allow = ['fixture-[0-9]+']");
    let text = "password=fixture-123\npassword=hunter2";
    sandbox.write("data", text);
    let kept = "password=fixture-123\npassword=[REDACTED]";
    assert_eq!(sandbox.cli_with_input(&["mask"], text).ok().text, kept);
    let agent = Agent::within(sandbox, &[]);
    assert_eq!(agent.run("cat data").body(), kept);
    assert!(agent.sandbox.stored_files_with("fixture-123").iter().any(|path| path.ends_with("session.cast")));
}

#[test]
fn a_typed_fixture_leaves_the_words_in_it_alone() {
    let agent = Agent::new();
    agent.sandbox.write("code", "class TestPasswordReset: resetPassword()");
    agent.run("cat >fixture <<'EOF'\nuser = dict(password=\"TestPassword123\")\nEOF");
    agent.expect("cat code", "class TestPasswordReset: resetPassword()", 0);
}

#[test]
fn a_long_line_of_names_is_passed_through() {
    Agent::new().run("yes a_key | head -c 2000000 | tr -d '\\n'").is("reason=done exit=0");
}

#[test]
fn a_pattern_that_is_added_holds_for_the_next_session_of_a_running_server() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    sandbox.configure("[redact]\npatterns = ['ACME-[0-9]+']");
    client.call("term_run", json!({"command": "echo ACME-$((99 * 99))"})).has("[REDACTED]").lacks("9801");
    assert!(sandbox.stored_files_with("ACME-9801").is_empty());
}

#[test]
#[ignore = "needs fish"]
fn fish_parts_no_password_from_its_program_at_the_margin() {
    let agent = Agent::within(Sandbox::new().with_env("SHELL", "fish"), &[]);
    agent.run("function fish_prompt; echo -n '> '; end");
    for width in 95..115 {
        agent.run(&format!("true {} && mysql -pwolfhounds end", "x".repeat(width)));
        assert_hidden(&agent.sandbox, &[agent.call("term_read", json!({"view": "log"}))], "wolfhounds");
    }
}

#[test]
fn a_pattern_that_is_added_holds_for_all_that_a_running_server_stores() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    client.call("remember", json!({"text": "the shop has no secrets yet"}));
    sandbox.configure("[redact]\npatterns = ['ACME-[0-9]+']");
    client.call("remember", json!({"text": "the shop is opened with ACME-7731"}));
    client.call("term_start", json!({"command": "echo ACME-7731", "wait_for": "REDACTED"}));
    client.call("recall", json!({"query": "shop opened"})).has("opened with [REDACTED]");
    assert!(sandbox.stored_files_with("ACME-7731").is_empty());
}

#[test]
fn a_password_that_was_typed_at_a_prompt_is_masked_when_the_program_prints_it() {
    let agent = Agent::new();
    let stars = r#"stty -echo -icanon; printf 'Password: '; word=; while IFS= read -rsn1 key && [ -n "$key" ]; do word+=$key; printf '*'; done"#;
    let asks = [("hidden", "read -rsp 'Open sesame: ' word", "sesame"), ("stars", stars, "Password")];
    for (session, ask, label) in asks {
        let password = format!("Tr0ub4dor&{}", session.len());
        agent.sandbox.write(session, format!(r#"{ask}; printf '\nrefused %s\nover\n' "$word"; cat"#));
        agent.start(session, &format!("bash {session}"), label);
        let (start, end) = password.split_at(4);
        agent.call("term_send", json!({"session": session, "text": start}));
        let replies = [agent.enter(session, end, "over").has("refused [REDACTED]"), agent.log(session)];
        agent.call("term_read", json!({"session": session, "raw": true})).has(&password);
        agent.call("term_stop", json!({"session": session}));
        assert_hidden(&agent.sandbox, &replies, &password);
    }
}

#[test]
fn a_persons_corrected_password_is_masked_and_an_ordinary_answer_is_not() {
    let agent = Agent::new();
    let script = r#"read -rsp 'Password: ' word; echo; read -erp 'Token name: ' name; echo "got $word $name over"; cat"#;
    agent.sandbox.write("script", script);
    agent.start("job", "bash script", "Password");
    agent.start("person", &format!("'{BINARY}' attach job"), "Password");
    let keys = json!({"session": "person", "text": "wrong\u{15}Tr0ub4dé\u{7f}or&3", "keys": ["Enter"], "wait_for": "name"});
    agent.call("term_send", keys);
    let replies = [agent.enter("job", "deploy-key-7", "over").has("got [REDACTED] deploy-key-7")];
    agent.call("term_read", json!({"session": "job", "raw": true})).has("got Tr0ub4dor&3 ");
    agent.call("term_stop", json!({"session": "job"}));
    let stored = std::fs::read_to_string(folder(&agent.sandbox, "job").join("session.cast")).unwrap();
    assert!(
        stored.contains("deploy-key-7") && !stored.contains("Tr0ub4") && !replies[0].text.contains("Tr0ub4")
    );
}
