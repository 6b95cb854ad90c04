//! The `console` blocks of the README and the guide work as written, and print what they show.
//!
//! `TERMKEEP_BENCH_BINARY` names another binary to run them with, such as a package's.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use regex::Regex;

use crate::support::{Run, Sandbox};

const PAGES: [&str; 2] = ["README.md", "docs/guide.md"];

/// This pattern matches what differs between two runs: ids, hashes and ages.
const VARYING: &str =
    r"\b(trace|undo|summary|memory):\d+|\bshell-[0-9a-f]{6}\b|\b[0-9a-f]{7}\b|just now|\b\d+[sm] ago";

/// A step is one command of a page, with the lines that the page shows under it.
struct Step {
    page: &'static str,
    command: String,
    shown: Vec<String>,
}

impl Step {
    /// Tells whether the output is what the page shows, where a line `...` stands for any number of lines.
    fn shows(&self, output: &str) -> bool {
        let varying = Regex::new(VARYING).unwrap();
        let steady = |line: &str| format!("{}\n", varying.replace_all(line, "*"));
        let mut pattern = String::new();
        for line in &self.shown {
            pattern.push_str(&if line == "..." {
                r"(.*\n)*".to_owned()
            } else {
                regex::escape(&steady(line))
            });
        }
        let output: String = output.lines().map(steady).collect();
        Regex::new(&format!("^{pattern}$")).unwrap().is_match(&output)
    }
}

fn steps_of(checkout: &Path, page: &'static str) -> Vec<Step> {
    let text = fs::read_to_string(checkout.join(page)).unwrap();
    let mut steps = Vec::new();
    for block in text.split("```console\n").skip(1) {
        for line in block.lines().take_while(|line| *line != "```") {
            match line.strip_prefix("$ ") {
                Some(command) => steps.push(Step { page, command: command.into(), shown: Vec::new() }),
                None => steps.last_mut().expect("a block starts with a command").shown.push(line.into()),
            }
        }
    }
    assert!(!steps.is_empty(), "{page} has no console block");
    steps
}

#[test]
#[ignore = "needs make, python3 and GNU sed"]
fn the_commands_of_the_readme_and_the_guide_print_what_is_shown() {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR"));
    let sandbox = Sandbox::new();
    let bin = sandbox.root.join("bin");
    let binary = fs::canonicalize(sandbox.command(&[]).get_program()).unwrap();
    fs::create_dir(&bin).unwrap();
    symlink(binary, bin.join("termkeep")).unwrap();

    // Each page starts in the checkout, and a NUL ends the output of each command.
    let mut script = String::from("exec 2>&1; PATH=$2:$PATH\n");
    let mut steps = Vec::new();
    for page in PAGES {
        script.push_str("cd \"$1\"\n");
        for step in steps_of(checkout, page) {
            script.push_str(&step.command);
            script.push_str("\nprintf '\\0'\n");
            steps.push(step);
        }
    }
    let mut bash = sandbox.program("bash");
    bash.args(["-c", &script, "bash"]).arg(checkout).arg(&bin).env("TMPDIR", &sandbox.root);
    let printed = Run::of(&mut bash, b"").ok().text;

    let outputs: Vec<&str> = printed.split_terminator('\0').collect();
    assert_eq!(outputs.len(), steps.len(), "{printed}");
    for (step, output) in steps.iter().zip(outputs) {
        let Step { page, command, shown } = step;
        assert!(
            step.shows(output),
            "{page}: $ {command}\nshows:\n{}\nbut prints:\n{output}",
            shown.join("\n")
        );
    }
}
