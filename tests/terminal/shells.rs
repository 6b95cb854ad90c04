//! `term_run` in bash, zsh and fish.

use crate::agent::{Agent, Gate};
use crate::support::{Sandbox, json};

pub fn shell(name: &str, rc: &str) -> Agent {
    Agent::within(home_with(name, rc), &[])
}

pub fn home_with(name: &str, rc: &str) -> Sandbox {
    let sandbox = Sandbox::new().with_env("SHELL", name);
    sandbox.configure(&format!("session.shell = {name:?}"));
    let file = if name == "fish" { ".config/fish/config.fish".into() } else { format!(".{name}rc") };
    sandbox.write(sandbox.home.join(file), rc);
    // Without this folder, fish spends half a minute making completions from the manual pages.
    std::fs::create_dir_all(sandbox.home.join(".local/share/fish/generated_completions")).unwrap();
    sandbox
}

/// Runs a test in each shell.
macro_rules! in_every_shell {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn bash() {
                super::$test("bash");
            }

            #[test]
            #[ignore = "needs zsh"]
            fn zsh() {
                super::$test("zsh");
            }

            #[test]
            #[ignore = "needs fish"]
            fn fish() {
                super::$test("fish");
            }
        }
    )*};
}

pub(crate) use in_every_shell;

in_every_shell!(
    output_and_exit_code_are_the_commands_own,
    state_lasts_between_commands,
    broken_syntax_leaves_the_shell_usable,
    what_is_left_on_the_line_never_joins_a_command,
    a_command_cannot_spoil_the_next,
    an_answer_that_ends_the_command_gives_its_exit_code,
    the_users_prompt_and_hooks_stay_out_of_the_output
);

fn output_and_exit_code_are_the_commands_own(name: &str) {
    let agent = shell(name, "");
    agent.expect(r#"printf "a!""#, "a!", 0);
    agent.expect("echo one; sh -c 'exit 7'", "one", 7);
    agent.expect("# only a comment", "", 0);
    agent.expect("echo a\n\necho b # two\nfalse", "a\nb", 1);
    agent.expect("printf '%s\\n' 'a\tb' wow!x !! 漢字🎉", "a\tb\nwow!x\n!!\n漢字🎉", 0);
    agent.expect(&format!("echo {}", "x".repeat(700)), &"x".repeat(700), 0);
    agent.expect(r"printf 'a\n\033[H\033[2Jb\n'", "a\nb", 0);
    agent.expect(r"printf '\033]133;D;0\a\033]133;B\a'; echo real; false", "real", 1);
    agent.run("no-such-program").is("exit=127");
    if name != "fish" {
        agent.expect("cat <<'END'\n\tit's $HOME!\nEND", "\tit's $HOME!", 0);
        agent.expect(&format!("wc -l <<END | tr -d ' '\n{}END", "some text\n".repeat(500)), "500", 0);
    }
    agent.run("exit 4").is("state=exited exit=4");
    agent.expect("echo anew", "anew", 0);
}

fn state_lasts_between_commands(name: &str) {
    let agent = shell(name, "");
    let odd = "it's a\\ dir";
    agent.sandbox.write(format!("{odd}/inner/file"), "found");
    agent.expect("export COLOUR=teal", "", 0);
    agent.call("term_run", json!({"command": "cd inner", "cwd": odd})).is("exit=0");
    agent.expect("echo $COLOUR; cat file", "teal\nfound", 0);
    let other = agent.call("term_run", json!({"session": "other", "command": "echo x$COLOUR\"\" y"}));
    other.is("session=other").lacks("teal");
    agent.call("term_stop", json!({}));
    let history = |path: &str| agent.sandbox.home.join(path).exists();
    assert!(![".bash_history", ".zsh_history", ".local/share/fish/fish_history"].into_iter().any(history));
}

fn broken_syntax_leaves_the_shell_usable(name: &str) {
    let agent = shell(name, "");
    for unfinished in ["echo \"open", "echo a &&", "if true", "cat <<END\ntext"] {
        agent.refused("term_run", json!({"command": unfinished})).has("unfinished");
        agent.expect("sh -c 'echo fine; exit 7'", "fine", 7);
    }
    match name {
        "bash" => agent.run("echo )").is("exit=2").has("syntax error"),
        "zsh" => agent.run("echo )").is("exit=1").has("parse error"),
        _ => agent.refused("term_run", json!({"command": "echo )"})).has("syntax error"),
    };
    agent.refused("term_run", json!({"command": "echo a\u{3}touch ran"})).has("control character 0x03");
    agent.expect("ls", "", 0);
}

fn what_is_left_on_the_line_never_joins_a_command(name: &str) {
    let vi = match name {
        "bash" => "set -o vi",
        "zsh" => "bindkey -v",
        _ => "fish_vi_key_bindings",
    };
    let (agent, clean) = (shell(name, vi), |agent: &Agent| agent.expect("echo clean", "clean", 0));
    let gate = Gate::new(&agent.sandbox, "gate");
    agent.run(r"printf '\033[6n\033[c'");
    clean(&agent);
    for keys in [&["ctrl-r"][..], &["e", "c", "h", "o", " ", "'", "Enter"]] {
        agent.call("term_send", json!({"keys": keys}));
        clean(&agent);
    }
    for mode in ["true", vi] {
        agent.run(mode);
        for keys in [&[][..], &["Escape"], &["Left", "Left"]] {
            agent.call("term_send", json!({"text": "junk", "keys": keys}));
            clean(&agent);
        }
        agent.call("term_run", json!({"command": "cat gate", "timeout_ms": 1}));
        agent.call("term_send", json!({"text": "junk"}));
        gate.open();
        agent.call("term_wait", json!({})).is("reason=done");
        clean(&agent);
    }
}

fn a_command_cannot_spoil_the_next(name: &str) {
    let agent = shell(name, "");
    let messes = [
        r"\033[?1049h\033[>1u\033[?1003h",
        r"\033[3;5r\033[?7l",
        r"\033(0",
        r"a\nb\nc\n\033[3A",
        r"\033[?2026h",
        r"\033]0;open",
    ];
    let long = "lower".repeat(40);
    for mess in messes {
        agent.run(&format!("printf '{mess}'")).is("reason=done");
        agent.expect(&format!("seq 6; echo {long}"), &format!("1\n2\n3\n4\n5\n6\n{long}"), 0);
    }
    agent.run("head -c 200000 /dev/urandom").is("reason=done");
    agent.expect("echo fine", "fine", 0);
}

fn an_answer_that_ends_the_command_gives_its_exit_code(name: &str) {
    let agent = shell(name, "");
    agent.run(r#"bash -c 'read -p "Name? " name; echo hello $name; exit 3'"#).is("reason=input");
    agent.refused("term_run", json!({"command": "true"})).has("still running `bash -c");
    agent
        .call("term_send", json!({"text": "Ada", "keys": ["Enter"]}))
        .is("reason=done exit=3")
        .has("hello Ada");
    agent.run("cat").is("reason=input");
    agent.call("term_send", json!({"keys": ["ctrl-c"]})).is("reason=done exit=130");
}

fn the_users_prompt_and_hooks_stay_out_of_the_output(name: &str) {
    let (rc, again) = match name {
        "bash" => (
            "set -u; alias hi='echo hello'; PS1='two\\nlines> '; PROMPT_COMMAND='echo hook'",
            "source ~/.bashrc",
        ),
        "zsh" => (
            "setopt nounset ksh_arrays; alias hi='echo hello'; PROMPT=$'two\\nlines> ' RPROMPT=right
            precmd() { echo hook }; preexec() { echo hook }; zle-line-init() { : }; zle -N zle-line-init",
            "source ~/.zshrc",
        ),
        _ => (
            "alias hi='echo hello'; function fish_prompt; echo two; echo -n 'lines> '; end",
            "source ~/.config/fish/config.fish",
        ),
    };
    let agent = shell(name, rc);
    for _ in 0..2 {
        agent.expect("hi; false", "hello", 1);
        agent.call("term_wait", json!({"idle_ms": 200}));
        agent.call("term_read", json!({})).has("lines>");
        agent.run(again).is("reason=done exit=0");
    }
}

#[test]
fn no_assignment_to_bashs_hooks_loses_an_exit_code() {
    for change in [
        "unset PROMPT_COMMAND",
        "PROMPT_COMMAND=(true)",
        "PROMPT_COMMAND=true PS1='$ '",
        "export PROMPT_COMMAND=\"true; $PROMPT_COMMAND\"",
        "shopt -u promptvars",
        "set -a -o posix; IFS=x PATH=",
    ] {
        let agent = shell("bash", "");
        agent.expect(&format!("{change}; (exit 5)"), "", 5);
        agent.expect("echo a; (exit 6)", "a", 6);
        agent.run("echo )").is("exit=2");
    }
    shell("bash", "readonly PROMPT_COMMAND=true").expect("echo a; false", "a", 1);
}

#[test]
fn tracing_shows_only_the_users_commands_in_bash() {
    let agent = shell("bash", "set -eux");
    agent.expect("echo a", "+ echo a\na", 0);
    agent.expect("! true", "+ true", 1);
    agent.call("term_read", json!({})).lacks("termkeep_");
}

#[test]
#[ignore = "needs zsh"]
fn tracing_shows_only_the_users_commands_in_zsh() {
    let agent = shell("zsh", "PS4='+ '; set -eux");
    agent.expect("echo a", "+ echo a\na", 0);
    agent.expect("echo b", "+ echo b\nb", 0);
}

#[test]
fn a_login_shell_reads_its_profile_and_takes_commands() {
    let agent = shell("bash", "from=rc");
    agent.sandbox.write(agent.sandbox.home.join(".profile"), "from=profile");
    agent.call("term_start", json!({"session": "login", "command": "bash -l"}));
    assert_eq!(
        agent.call("term_run", json!({"session": "login", "command": "echo $from"})).body(),
        "profile"
    );
}

#[test]
fn an_rc_file_that_asks_is_shown_and_can_be_answered() {
    let agent = shell("bash", "read -p 'Update now? ' answer");
    agent.refused("term_run", json!({"command": "echo ran"})).has("no prompt").has("Update now?");
    agent.call("term_send", json!({"text": "no\n"}));
    agent.expect("echo $answer", "no", 0);
}

#[test]
fn commands_sent_together_each_get_their_own_result() {
    let agent = Agent::new();
    let calls: Vec<_> = (0..12)
        .map(|n| agent.begin("term_run", json!({"command": format!("echo {n}; (exit {n})")})))
        .collect();
    for (n, call) in calls.into_iter().enumerate() {
        assert_eq!(agent.finish(call).is(&format!("reason=done exit={n}")).body(), n.to_string());
    }
}
