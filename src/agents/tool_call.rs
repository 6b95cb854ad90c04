//! What any agent's tool call did: the command that it ran, and the files that it read or changed.

use std::path::Path;

use serde_json::Value;

use crate::memory::model::{Run, Trace, strings};
use crate::work::runs_termkeep;

/// The names under which this server is likely to be registered.
const SERVERS: [&str; 4] = ["termkeep", "termless", "rekord", "termyte"];
const OWN_TOOLS: [&str; 9] = [
    "term_run",
    "term_start",
    "term_send",
    "term_wait",
    "term_read",
    "term_screenshot",
    "term_resize",
    "term_stop",
    "term_list",
];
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
const PATCH_HEADS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

pub fn trace(name: &str, input: Value, output: Value, exit: Option<i32>, cwd: &Path) -> Trace {
    let kind = name.to_lowercase();
    let path = ["file_path", "filePath", "notebook_path", "path"]
        .into_iter()
        .find_map(|key| input[key].as_str())
        .map(String::from);
    let mut trace = Trace { tool_name: Some(name.into()), ..Trace::default() };
    if let Some(command) = command(&input).filter(|_| SHELLS.contains(&kind.as_str())) {
        let cwd = input["workdir"].as_str().map_or_else(|| cwd.into(), |dir| cwd.join(dir));
        trace.run = Some(Run { command, exit: reported_exit(&output).or(exit), cwd, ..Run::default() });
        trace.tool_output = output;
    } else if EDITORS.contains(&kind.as_str()) {
        let text = strings(&input);
        let patched = text
            .lines()
            .filter_map(|line| PATCH_HEADS.iter().find_map(|head| line.strip_prefix(head)))
            .map(|file| file.trim().to_owned());
        // An edit that succeeded answers with the file, which is in the repository anyway.
        match exit.unwrap_or(0) {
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
    let heading = |line: &str| {
        ["Exit code: ", "Exit code ", "Process exited with code "]
            .iter()
            .find_map(|head| line.strip_prefix(head)?.trim().parse().ok())
    };
    field(output)
        .or_else(|| field(&output["metadata"]))
        .or_else(|| output.as_str()?.lines().take(4).take_while(|line| *line != "Output:").find_map(heading))
}

/// Such a call may hold a typed password, and its result is termkeep's own text.
pub fn is_termkeep(trace: &Trace) -> bool {
    let name = trace.tool_name.as_deref().unwrap_or_default().to_lowercase();
    // In OpenCode 2 a model calls tools from code.
    let scripted = || {
        trace.tool_input["code"]
            .as_str()
            .is_some_and(|code| SERVERS.iter().any(|server| code.contains(&format!("tools.{server}"))))
    };
    SERVERS.iter().any(|server| name.contains(server))
        || OWN_TOOLS.iter().any(|tool| name.ends_with(tool))
        || trace.run.as_ref().is_some_and(|run| runs_termkeep(&run.command))
        || scripted()
}
