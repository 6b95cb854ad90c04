//! What any agent's tool call did: the command that it ran, and the files that it read or changed.

use std::path::Path;

use serde_json::Value;

use crate::memory::model::{Run, Trace, strings};

const SHELLS: [&str; 8] = [
    "bash",
    "shell",
    "exec_command",
    "local_shell",
    "shell_command",
    "run_shell_command",
    "terminal",
    "exec",
];
const EDITORS: [&str; 7] =
    ["edit", "write", "multiedit", "notebookedit", "apply_patch", "patch", "str_replace"];
const EXIT_HEADS: [&str; 3] = ["Exit code: ", "Exit code ", "Process exited with code "];
const OTHER_HEADS: [&str; 4] =
    ["Chunk ID: ", "Wall time: ", "Original token count: ", "Total output lines: "];
const PATCH_HEADS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// How the result of a call starts that never ran, or that the user cut short.
const NOT_RUN: [&str; 10] = [
    "The user doesn't want to",
    "The user rejected permission",
    "The user has specified a rule",
    "Permission to use",
    "Permission for this",
    "This command requires approval",
    "PreToolUse:",
    "exec command rejected",
    "<tool_use_error>",
    "[Request interrupted",
];

pub fn was_not_run(output: &str) -> bool {
    NOT_RUN.iter().any(|start| output.trim_start_matches("Error: ").starts_with(start))
}

pub fn trace(name: &str, input: Value, output: Value, exit: Option<i32>, cwd: &Path) -> Trace {
    let kind = name.to_lowercase();
    let path = ["file_path", "filePath", "notebook_path", "path"]
        .into_iter()
        .find_map(|key| input[key].as_str())
        .map(String::from);
    let mut trace = Trace { tool_name: Some(name.into()), ..Trace::default() };
    if let Some(command) = command(&input).filter(|_| SHELLS.contains(&kind.as_str())) {
        let cwd = input["workdir"].as_str().map_or_else(|| cwd.into(), |dir| cwd.join(dir));
        let exit = reported_exit(&output).or(exit).filter(|_| !output.as_str().is_some_and(was_not_run));
        trace.run = Some(Run { command, exit, cwd, ..Run::default() });
        trace.tool_output = without_heading(output);
    } else if EDITORS.contains(&kind.as_str()) {
        let text = strings(&input);
        let patched = text
            .lines()
            .filter_map(|line| PATCH_HEADS.iter().find_map(|head| line.strip_prefix(head)))
            .map(|file| file.trim().to_owned());
        // An edit that succeeded answers with the file, which is in the repository anyway.
        match reported_exit(&output).or(exit).unwrap_or(0) {
            0 => trace.files_modified = path.into_iter().chain(patched).collect(),
            _ => trace.tool_output = output,
        }
    } else if kind == "read" && exit.unwrap_or(0) == 0 {
        trace.files_read.extend(path);
    } else {
        trace.tool_output = output;
    }
    Trace { tool_input: input, ..trace }
}

fn command(input: &Value) -> Option<String> {
    match [&input["command"], &input["cmd"], input]
        .into_iter()
        .find(|value| value.is_string() || value.is_array())?
    {
        Value::Array(words) => {
            let words: Vec<String> = words.iter().filter_map(|word| word.as_str().map(Into::into)).collect();
            Some(
                if let [_, flag, script] = &words[..]
                    && ["-lc", "-c"].contains(&flag.as_str())
                {
                    script.clone()
                } else {
                    crate::session::shell::join(&words)
                },
            )
        }
        text => text.as_str().map(Into::into),
    }
}

/// An exit code in the result's fields, or in the lines that agents put before the output.
fn reported_exit(output: &Value) -> Option<i32> {
    let field = |within: &Value| {
        ["exit_code", "exitCode", "exit"]
            .into_iter()
            .find_map(|key| i32::try_from(within[key].as_i64()?).ok())
    };
    let heading =
        |line: &str| EXIT_HEADS.iter().find_map(|head| line.strip_prefix(head)?.trim().parse().ok());
    field(output)
        .or_else(|| field(&output["metadata"]))
        .or_else(|| output.as_str()?.lines().take(4).take_while(|line| *line != "Output:").find_map(heading))
}

/// The output without the lines that agents put before it, so that an error reads the same from all of them.
fn without_heading(output: Value) -> Value {
    let Some(text) = output.as_str() else { return output };
    let mut lines = text.split_inclusive('\n').peekable();
    while lines
        .next_if(|line| EXIT_HEADS.iter().chain(&OTHER_HEADS).any(|head| line.starts_with(head)))
        .is_some()
    {}
    lines.next_if(|line| line.trim_end() == "Output:");
    lines.collect::<String>().into()
}
