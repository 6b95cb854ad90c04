use std::process::Stdio;

use crate::support::Sandbox;

/// These parts of the top-level help list no commands.
const OTHER_PARTS: [&str; 2] = ["Options:", "Example:"];

/// Gives every command's words and its help, the top one first.
pub fn helps(sandbox: &Sandbox) -> Vec<(Vec<String>, String)> {
    let mut found = Vec::new();
    let mut waiting = vec![Vec::<String>::new()];
    while let Some(words) = waiting.pop() {
        let help = sandbox.cli(&words.iter().map(String::as_str).chain(["-h"]).collect::<Vec<_>>()).ok().text;
        let lists_commands = |part: &&str| match words.is_empty() {
            true => {
                part.lines().next().is_some_and(|line| line.ends_with(':') && !OTHER_PARTS.contains(&line))
            }
            false => part.starts_with("Commands:"),
        };
        let names: Vec<&str> = (help.split("\n\n").filter(lists_commands))
            .flat_map(|part| part.lines().skip(1))
            .filter(|line| !line.starts_with("   "))
            .filter_map(|line| line.split_whitespace().next())
            .collect();
        waiting.extend(
            names
                .into_iter()
                .rev()
                .filter(|name| *name != "help")
                .map(|name| [&words[..], &[name.into()]].concat()),
        );
        found.push((words, help));
    }
    found
}

#[test]
fn every_help_has_an_example() {
    let helps = helps(&Sandbox::new());
    assert!(helps.len() > 40);
    for (words, help) in helps {
        let example = help.split_once("Example:\n").map_or("", |(_, example)| example);
        assert!(
            example.contains("termkeep") && words.iter().all(|word| example.contains(word)),
            "{words:?}:\n{help}"
        );
    }
}

#[test]
fn the_help_lists_each_command_once_under_its_job() {
    let sandbox = Sandbox::new();
    let helps = helps(&sandbox);
    let mut listed: Vec<String> = helps.iter().skip(1).map(|(words, _)| words.join(" ")).collect();
    let man = sandbox.cli(&["man"]).ok().text;
    let mut all: Vec<&str> = man.lines().filter_map(|line| line.strip_prefix(".SS termkeep ")).collect();
    listed.sort();
    all.sort();
    assert_eq!(listed, all);

    for words in [&["--help"][..], &["help"], &[]] {
        let run = sandbox.cli(words);
        let help = run.stdout + &run.stderr;
        let review = help.split("\n\n").find(|part| part.starts_with("Review an agent's work:")).unwrap();
        assert!(review.contains("\n  receipt ") && !review.contains("\n  send "), "{help}");
        let mut commands = help.lines().take_while(|line| *line != "Options:");
        assert!(commands.all(|line| line.len() <= 80), "{help}");
    }
}

#[test]
fn completions_work_in_bash_and_the_man_page_covers_every_command() {
    let sandbox = Sandbox::new();
    let script = sandbox.write("completions", sandbox.cli(&["completions", "bash"]).ok().text);
    let complete = "source \"$0\"; COMP_WORDS=(termkeep scr); COMP_CWORD=1; _termkeep termkeep scr termkeep; echo \"${COMPREPLY[*]}\"";
    assert_eq!(
        sandbox.program("bash").args(["-c", complete]).arg(script).output().unwrap().stdout,
        b"screenshot\n"
    );
    let page = sandbox.cli(&["man"]).ok().has(".TH termkeep 1");
    for (words, _) in helps(&sandbox).iter().skip(1) {
        assert!(page.text.contains(&format!(".SS termkeep {}\n", words.join(" "))), "{words:?}");
    }
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["run", "--session", "s", "seq 3000"]).ok();
    sandbox.cli(&["remember", "something"]).ok();
    let commands = [
        "--help",
        "list",
        "read s --view log",
        "export s -o - --format txt",
        "export s -o - --format json",
        "memory export",
        "resume --json",
        "completions zsh",
        "man",
        "replay s",
    ];
    for command in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox
            .command(&command.split(' ').collect::<Vec<_>>())
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
    }
}

#[test]
fn colour_is_for_terminals_and_no_color_turns_it_off() {
    let sandbox = Sandbox::new();
    let binary = env!("CARGO_BIN_EXE_termkeep");
    sandbox.cli(&["run", "true"]).ok();
    for (name, setting, coloured) in [("plain", "NO_COLOR=1", false), ("colour", "NO_COLOR=", true)] {
        sandbox.cli(&["start", "--session", name, "--env", setting, "--", binary, "list"]).ok();
        sandbox.cli(&["wait", name, "--exit"]).ok().has("SESSION");
        assert_eq!(
            sandbox.cli(&["export", name, "-o", "-", "--format", "cast"]).ok().text.contains("\\u001b[1m"),
            coloured
        );
    }
    sandbox.cli(&["list"]).ok().lacks("\x1b");
}

#[test]
fn table_columns_line_up_under_wide_characters() {
    let sandbox = Sandbox::new();
    for name in ["漢字漢字漢字", "a"] {
        sandbox.cli(&["start", "--session", name, "cat"]).ok();
    }
    let table = sandbox.cli(&["list"]).ok().text;
    let column = |line: &str| {
        unicode_width::UnicodeWidthStr::width(&line[..line.find("STATE").or(line.find("running")).unwrap()])
    };
    assert_eq!(table.lines().map(column).collect::<Vec<_>>(), [14, 14, 14]);
}

#[test]
fn a_config_error_names_its_line_and_an_unknown_key_only_warns() {
    let sandbox = Sandbox::new();
    sandbox.configure("\n[redact]\npatterns = ['(']\n");
    sandbox.cli(&["list"]).failed().has("line 3").has("bad redaction pattern");
    sandbox.configure("[storage]\ntotal_gb = 1\n");
    let output = sandbox.command(&["list"]).output().unwrap();
    assert!(
        output.status.success()
            && String::from_utf8_lossy(&output.stderr).contains("unknown key `storage.total_gb`")
    );
}

#[test]
fn the_documented_config_holds_only_known_keys() {
    let sandbox = Sandbox::new();
    let page = include_str!("../../docs/config.md");
    sandbox.configure(page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap());
    let output = sandbox.command(&["list"]).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
