//! What any agent's tool call did: the command that it ran, and the files that it read or changed.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::wire;
use crate::memory::model::{Execution, Trace, strings};
use crate::memory::without_delivered;
use crate::shell_line;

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
const EDITORS: [&str; 10] = [
    "edit",
    "write",
    "multiedit",
    "notebookedit",
    "apply_patch",
    "patch",
    "str_replace",
    "strreplace",
    "replace",
    "write_file",
];
const READERS: [&str; 2] = ["read", "read_file"];
const EXIT_HEADS: [&str; 3] = ["Exit code: ", "Exit code ", "Process exited with code "];
const RUNNING_HEAD: &str = "Process running with session ID ";
const OTHER_HEADS: [&str; 5] =
    ["Chunk ID: ", "Wall time: ", "Original token count: ", "Total output lines: ", RUNNING_HEAD];
const PATCH_HEADS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// How the result of a call starts that never ran.
const REFUSALS: [&str; 14] = [
    "The user doesn't want to",
    "The user rejected permission",
    "The user has specified a rule",
    "This non-interactive run cannot ask",
    "Permission to use",
    "Permission for this",
    "Claude requested permissions",
    "This command requires approval",
    "PreToolUse:",
    "exec command rejected",
    "exec_command failed",
    "patch rejected",
    "<tool_use_error>",
    "[Request interrupted",
];

pub struct Call {
    pub id: Option<String>,
    pub name: String,
    pub input: Value,
    /// Of a command: what it has printed, with no word of its agent's.
    pub output: Value,
    pub end: End,
}

#[derive(Clone, Debug, PartialEq)]
pub enum End {
    /// For another tool than a shell, 0 or not.
    Exit(i32),
    /// With no exit code.
    Failed,
    /// It was interrupted, or its time was up.
    Stopped,
    Unknown,
    /// It goes on, as the job of this name if it has one.
    Running(Option<String>),
    Refused,
}

impl End {
    pub fn of(exit: Option<i32>) -> Self {
        exit.map_or(Self::Unknown, Self::Exit)
    }
}

pub fn is_shell(name: &str) -> bool {
    SHELLS.iter().any(|shell| shell.eq_ignore_ascii_case(name))
}

pub fn is_refusal(output: &str) -> bool {
    REFUSALS.iter().any(|start| output.trim_start_matches("Error: ").starts_with(start))
}

impl Call {
    /// From a result that says how it has ended in its fields, or in lines before the output.
    pub fn reported(id: Option<String>, name: String, input: Value, result: Value) -> Self {
        let field = |within: &Value| {
            ["exit_code", "exitCode", "exit"].into_iter().find_map(|key| wire::exit_code(&within[key]))
        };
        let (output, end) = match result.as_str() {
            Some(text) if is_refusal(text) => (result, End::Refused),
            Some(text) => {
                let (output, end) = without_heading(text);
                (output.into(), end)
            }
            None => {
                let end = End::of(field(&result).or_else(|| field(&result["metadata"])));
                (result, end)
            }
        };
        Self { id, name, input, output, end }
    }

    /// Whether it has put `word` into a file, by a shell line or as an editor.
    pub fn writes(&self, word: &str) -> bool {
        if is_shell(&self.name) {
            return self.end != End::Refused
                && command(&self.input).is_some_and(|line| shell_line::writes(&line, word));
        }
        let name = self.name.to_lowercase();
        (EDITORS.contains(&name.as_str()) || name == "create")
            && matches!(self.end, End::Exit(0) | End::Unknown)
            && added(&self.input, word) > 0
    }

    pub fn trace(self, cwd: &Path) -> Trace {
        let Self { name, input, output, end, .. } = self;
        let kind = name.to_lowercase();
        let text = |keys: &[&str]| {
            keys.iter().find_map(|key| wire::string(&input[key]).filter(|text| !text.is_empty()))
        };
        let path = text(&["file_path", "filePath", "notebook_path", "path"]);
        let has_worked = matches!(end, End::Exit(0) | End::Unknown);
        let mut trace = Trace { tool_name: Some(name), ..Trace::default() };

        if let Some(command) = command(&input).filter(|_| is_shell(&kind)) {
            let mut run = Execution {
                command,
                cwd: folder(&input).map_or_else(|| cwd.into(), |dir| cwd.join(dir)),
                ..Execution::default()
            };
            trace.tool_output = output.as_str().map(without_delivered).map_or(output, Into::into);
            match end {
                End::Exit(exit) => run.exit = Some(exit),
                End::Failed => run.has_failed = true,
                End::Stopped => run.is_unfinished = true,
                End::Running(job) => (run.job, run.is_unfinished) = (job, true),
                End::Unknown | End::Refused => {}
            }
            trace.run = Some(run);
        } else if EDITORS.contains(&kind.as_str()) && has_worked {
            // An edit answers with the file, which is in the repository anyway.
            let patch = strings(&input);
            let patched =
                patch.lines().filter_map(|line| PATCH_HEADS.iter().find_map(|head| line.strip_prefix(head)));
            trace.files_modified =
                path.into_iter().chain(patched.map(|file| file.trim().to_owned())).collect();
        } else if READERS.contains(&kind.as_str()) && has_worked {
            trace.files_read.extend(path);
        } else {
            trace.tool_output = output;
        }
        Trace { tool_input: input, ..trace }
    }
}

/// How much more often the new text of an edit has `word` than its old text.
fn added(input: &Value, word: &str) -> isize {
    match input {
        Value::String(patch) if patch.contains("*** Begin Patch") => {
            shell_line::patch_adds(patch, word).into()
        }
        Value::String(text) => text.matches(word).count().cast_signed(),
        Value::Array(edits) => edits.iter().map(|edit| added(edit, word)).sum(),
        Value::Object(fields) => {
            let of_field = |(name, value): (&String, &Value)| match name.as_str() {
                "instruction" | "description" | "explanation" => 0,
                _ if name.starts_with("old") => -added(value, word),
                _ => added(value, word),
            };
            fields.iter().map(of_field).sum()
        }
        _ => 0,
    }
}

/// The folder that a shell tool's input names for its command.
pub fn folder(input: &Value) -> Option<PathBuf> {
    let named = ["workdir", "dir_path", "cwd", "working_directory"].map(|key| input[key].as_str());
    named.into_iter().flatten().find(|folder| !folder.is_empty()).map(Into::into)
}

pub fn command(input: &Value) -> Option<String> {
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
                    shell_line::join(&words)
                },
            )
        }
        text => text.as_str().map(Into::into),
    }
}

/// The output without the lines that agents put before it, and what those say of its end.
pub fn without_heading(text: &str) -> (String, End) {
    let is_heading = |line: &&str| EXIT_HEADS.iter().chain(&OTHER_HEADS).any(|head| line.starts_with(head));
    let mut lines = text.split_inclusive('\n').peekable();
    let mut end = End::Unknown;
    while let Some(line) = lines.next_if(is_heading) {
        let exit = EXIT_HEADS.iter().find_map(|head| line.strip_prefix(head)?.trim().parse().ok());
        let job = line.strip_prefix(RUNNING_HEAD).map(|job| End::Running(Some(job.trim().into())));
        if end == End::Unknown {
            end = job.unwrap_or(End::of(exit));
        }
    }
    lines.next_if(|line| line.trim_end() == "Output:");
    (lines.collect(), end)
}
