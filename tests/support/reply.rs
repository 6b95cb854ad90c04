//! What a tool or a command answered, with assertions that show the whole answer when they fail.

use std::collections::HashMap;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Reply {
    /// The first text block, a protocol error's message, or a command's standard output.
    pub text: String,
    pub is_error: bool,
    /// The JSON-RPC `result`.
    pub result: Value,
}

impl Reply {
    pub fn of(response: &Value) -> Self {
        let result = response["result"].clone();
        let mut blocks = result["content"].as_array().into_iter().flatten();
        let text = blocks.find_map(|block| block["text"].as_str()).or(response["error"]["message"].as_str());
        let is_error = result.is_null() || result["isError"] == true;
        Self { text: text.unwrap_or_default().into(), is_error, result }
    }

    /// The `key=value` pairs of the first line.
    pub fn status(&self) -> HashMap<String, String> {
        let pair = regex::Regex::new(r#"(\w+)=(?:"((?:[^"\\]|\\.)*)"|(\S+))"#).unwrap();
        let entry = |found: regex::Captures| {
            (found[1].into(), found.get(2).or(found.get(3)).unwrap().as_str().into())
        };
        pair.captures_iter(self.text.lines().next().unwrap_or_default()).map(entry).collect()
    }

    #[track_caller]
    pub fn field(&self, key: &str) -> String {
        self.status().remove(key).unwrap_or_else(|| panic!("no {key}= in the first line of:\n{}", self.text))
    }

    /// What stands between the status line and the closing remarks in brackets.
    pub fn body(&self) -> String {
        let mut lines: Vec<&str> = self.text.lines().skip(1).collect();
        while lines
            .pop_if(|line| line.starts_with('[') && line.ends_with(']') && line.contains(' '))
            .is_some()
        {}
        lines.join("\n")
    }

    /// The structured content, or else the text read as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        self.result.get("structuredContent").cloned().unwrap_or_else(|| {
            serde_json::from_str(&self.text).unwrap_or_else(|error| panic!("{error} in:\n{}", self.text))
        })
    }

    /// Asserts pairs of the status line, such as `"reason=done exit=0"`.
    #[track_caller]
    pub fn is(self, pairs: &str) -> Self {
        let status = self.status();
        for (key, value) in pairs.split(' ').map(|pair| pair.split_once('=').expect("key=value")) {
            assert!(status.get(key).is_some_and(|got| got == value), "expected {pairs} in:\n{}", self.text);
        }
        self
    }

    #[track_caller]
    pub fn has(self, text: &str) -> Self {
        assert!(self.text.contains(text), "expected {text:?} in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn lacks(self, text: &str) -> Self {
        assert!(!self.text.contains(text), "did not expect {text:?} in:\n{}", self.text);
        self
    }
}
