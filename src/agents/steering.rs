//! What a person says through a tool call: a choice among the options that it offers, or the words that reject it.

use serde_json::Value;

use super::tool_call::{self, Call, End};
use super::wire::{self, text_of};
use crate::excerpt;
use crate::memory::model::{EventType, Trace, strings};

/// These are the names of Claude Code, Codex, OpenCode, and Gemini CLI and Copilot CLI.
const ASKING_TOOLS: [&str; 4] = ["AskUserQuestion", "request_user_input", "question", "ask_user"];
/// The person's own words follow one of these in the result of a rejected call.
const FEEDBACK: [&str; 4] = [
    "the user said:",
    "with the following feedback:",
    "Plan rejected. User feedback:",
    "reason for the rejection:",
];
/// Claude Code writes this in the person's name.
const CLARIFY: &str = "The user wants to clarify these questions";

/// Gives the kind and the text of what the person has said in this call, if anything.
pub fn of(call: &Call) -> Option<(EventType, String)> {
    let result = call.output.as_str().unwrap_or_default();
    if call.end == End::Refused || result.starts_with("Plan rejected.") {
        return correction(result).map(|words| (EventType::Correction, words));
    }
    if !ASKING_TOOLS.contains(&call.name.as_str()) || !matches!(call.end, End::Exit(0) | End::Unknown) {
        return None;
    }
    let result = wire::unwrapped(call.output.clone());
    let questions =
        call.input["questions"].as_array().map_or(std::slice::from_ref(&call.input), Vec::as_slice);
    let choice = |(index, question): (usize, &Value)| {
        let answer = answer(&result, index, question).filter(|answer| !answer.trim().is_empty())?;
        // An answer is withheld if its client hides it as it is typed.
        let answer = if question["isSecret"] == true { "(secret)".into() } else { answer };
        Some([text_of(&question["question"]), answer].map(|text| one_line(&text)).join(Trace::CHOSE))
    };
    let choices: Vec<String> = questions.iter().enumerate().filter_map(choice).collect();
    (!choices.is_empty()).then(|| (EventType::Choice, choices.join("\n")))
}

fn one_line(text: &str) -> String {
    excerpt::line(text, usize::MAX)
}

fn correction(result: &str) -> Option<String> {
    let is_rejection = tool_call::is_refusal(result) || result.starts_with("Plan rejected.");
    let (_, words) = FEEDBACK.iter().find_map(|lead| result.split_once(lead)).filter(|_| is_rejection)?;
    let words = wire::without_tag(words, "system-reminder");
    let words = words.split("\n\nNote: The user's next message").next()?.trim();
    (!words.is_empty() && !words.starts_with(CLARIFY)).then(|| words.into())
}

/// A result has the answers under each question's text, id or index, or in a sentence.
fn answer(result: &Value, index: usize, question: &Value) -> Option<String> {
    let asked = text_of(&question["question"]);
    let Some(sentence) = result.as_str() else {
        let keys = [asked, text_of(&question["id"]), index.to_string()];
        return keys
            .iter()
            .find_map(|key| result["answers"].get(key))
            .map(|all| strings(all).replace('\n', ", "));
    };
    match sentence.split_once(&format!("\"{asked}\"=\"")) {
        Some((_, rest)) => {
            let ends = ["\", \"", "\". You can now", "\" user notes:", "\" selected "];
            let end = ends.iter().filter_map(|end| rest.find(end)).min().or(rest.rfind('"'))?;
            Some(rest[..end].into())
        }
        None => ["User selected: ", "User responded: "]
            .iter()
            .find_map(|lead| sentence.strip_prefix(lead))
            .map(Into::into),
    }
}
