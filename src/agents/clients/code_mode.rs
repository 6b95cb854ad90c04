//! The commands in a script of Codex's code mode, for a rollout that has no items for them. The script is never kept.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::agents::tool_call::{Call, End};
use crate::agents::wire;

const STRING: &str = r#"(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`)"#;

pub const PLAN_TOOL: &str = "update_plan";

pub enum Step {
    Call(Call),
    /// A look at a job, with what that has printed since.
    Poll(String, String, End),
}

/// Each with its result, if the script has printed one for each, in `blocks` of text.
pub fn steps(id: &str, script: &str, blocks: &[String]) -> Vec<Step> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let arguments = format!(r#"(?:{STRING}|[^"'`()])*"#);
        Regex::new(&format!(r"(?s)tools\.(exec_command|write_stdin)\(({arguments})"))
            .expect("a valid pattern")
    });
    let calls: Vec<_> = CALL.captures_iter(script).collect();
    let values = blocks
        .iter()
        .flat_map(|block| serde_json::Deserializer::from_str(block).into_iter().map_while(Result::ok));
    let mut results: Vec<Value> = values.filter(|value: &Value| value["output"].is_string()).collect();
    if results.len() != calls.len() {
        let printed = (calls.len() == 1 && results.is_empty()).then(|| blocks.join("\n"));
        results = vec![json!({ "output": printed }); calls.len()];
    }

    let mut steps = Vec::new();
    let mut last_job = None;
    for (index, (call, result)) in calls.iter().zip(results).enumerate() {
        let output = wire::text_of(&result["output"]);
        let job = result["session_id"].as_i64().map(|job| job.to_string());
        let end = wire::exit_code(&result["exit_code"]).map(End::Exit);
        let end = end.or(job.clone().map(|job| End::Running(Some(job)))).unwrap_or(End::Unknown);
        if &call[1] == "write_stdin" {
            steps.extend(
                argument(&call[2], "session_id").or(last_job.clone()).map(|job| Step::Poll(job, output, end)),
            );
        } else if let Some(command) = argument(&call[2], "cmd") {
            let input = json!({ "cmd": command, "workdir": argument(&call[2], "workdir") });
            let id = Some(format!("{id} {index}"));
            steps.push(Step::Call(Call {
                id,
                name: "exec_command".into(),
                input,
                output: output.into(),
                end,
            }));
        }
        last_job = job.or(last_job);
    }

    let patch = literals(script)
        .find(|text| text.starts_with("*** Begin Patch"))
        .filter(|_| script.contains("tools.apply_patch("));
    let patch = patch.map(|patch| {
        Call::reported(Some(format!("{id} patch")), "apply_patch".into(), patch.into(), Value::Null)
    });
    patch.map(Step::Call).into_iter().chain(steps).collect()
}

/// Gives the to-do lists that a script has written out, unless its `output` says that it has failed.
pub fn plans(script: &str, output: &str) -> Vec<Step> {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r#"(?s)\{{(?:{STRING}|[^"'`{{}}])*\}}"#)).expect("a valid pattern")
    });
    let item =
        |text: &str| Some(json!({ "step": argument(text, "step")?, "status": argument(text, "status")? }));
    let calls = script.split("tools.update_plan(").skip(1).filter(|_| !output.starts_with("Script failed"));
    let lists =
        calls.map(|call| ITEM.find_iter(call).map_while(|found| item(found.as_str())).collect::<Vec<_>>());
    lists.filter(|items| !items.is_empty()).map(|items| Step::Call(plan_call(&items.into()))).collect()
}

/// A script's call has no id in the rollout, so it goes by its steps both there and in its hook.
pub fn plan_call(steps: &Value) -> Call {
    let steps = steps.as_array().into_iter().flatten();
    let steps: Vec<_> = steps.map(|item| json!({ "step": item["step"], "status": item["status"] })).collect();
    Call::reported(None, PLAN_TOOL.into(), json!({ "plan": steps }), Value::Null)
}

/// Only one that is written out: a number, or a string with nothing added or put into it.
fn argument(arguments: &str, name: &str) -> Option<String> {
    static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r#"(?s)["']?(\w+)["']?\s*:\s*({STRING}|[0-9]+)\s*(\S?)"#))
            .expect("a valid pattern")
    });
    let found = ARGUMENT.captures_iter(arguments).find(|found| &found[1] == name)?;
    let is_whole = matches!(&found[3], "," | "}") && !(found[2].starts_with('`') && found[2].contains("${"));
    is_whole.then(|| unquoted(&found[2]))
}

fn literals(script: &str) -> impl Iterator<Item = String> {
    static LITERAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("(?s){STRING}")).expect("a valid pattern"));
    LITERAL.find_iter(script).map(|found| unquoted(found.as_str()))
}

fn unquoted(literal: &str) -> String {
    let Some(inner) = literal.strip_prefix(['"', '\'', '`']) else { return literal.into() };
    serde_json::from_str(literal).unwrap_or_else(|_| {
        let mut chars = inner[..inner.len() - 1].chars();
        let next = || match chars.next()? {
            '\\' => chars.next().map(|escaped| match escaped {
                'n' => '\n',
                't' => '\t',
                other => other,
            }),
            plain => Some(plain),
        };
        std::iter::from_fn(next).collect()
    })
}
