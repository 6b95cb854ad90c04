//! One thing that a tool complains of.

use serde::{Deserialize, Serialize};

use crate::texts::texts;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Test,
    /// An error of a compiler or a linker.
    Compiler,
    /// `file:line: message`, as linters print it.
    Finding,
    Exception,
    /// Lines in no known format that read like a complaint.
    Message,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// This is the line below a message that ends in a colon. It is no part of the signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// This is a hash of the values that a test has compared, where its report gives them below the message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<u32>,
}

texts!(Diagnostic { text: [file, test, message, reason], own: [kind, line, values] });

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let parts = [
            self.file.as_ref(),
            self.test.as_ref(),
            Some(&self.message).filter(|message| !message.is_empty()),
        ];
        f.write_str(&parts.into_iter().flatten().cloned().collect::<Vec<_>>().join(": "))
    }
}

impl Diagnostic {
    pub fn new(kind: Kind, message: String) -> Self {
        Self { kind, file: None, line: None, test: None, message, reason: None, values: None }
    }

    pub(super) fn file_name(&self) -> &str {
        self.file.as_deref().and_then(|file| file.rsplit('/').next()).unwrap_or_default()
    }

    pub(super) fn place(&self) -> Option<String> {
        Some(format!("{}:{}", self.file_name(), self.line?)).filter(|place| !place.starts_with('<'))
    }

    /// What to call it in a few words.
    pub fn label(&self) -> &str {
        let own_name = self.test.as_deref().and_then(|test| test.rsplit("::").next());
        own_name
            .or(Some(self.message.as_str()).filter(|message| !message.is_empty()))
            .unwrap_or(self.file_name())
    }
}
