//! What a summary keeps of a conversation, so that another agent can take it up.

use serde::{Deserialize, Serialize};

use crate::store::{Id, Seq};
use crate::texts::texts;

/// A quote is a piece of one trace, on one line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Quote {
    pub trace: Id,
    pub seq: Seq,
    pub text: String,
}

texts!(Quote { text: [text], own: [trace, seq] });

/// The thread of a conversation. Each of its lists has the latest item last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Thread {
    /// This is the end of the agent's latest words, which the next prompt may answer.
    pub ending: Option<Quote>,
    /// These are the endings that short prompts have answered, each with the `seq` of its prompt.
    pub answered: Vec<Quote>,
    /// These are the agent's last words in a turn that has no reply.
    pub last_words: Option<Quote>,
    pub corrections: Vec<Quote>,
    pub choices: Vec<Quote>,
    /// This is the part of the latest compaction's summary that says where the work stands.
    pub compaction: Option<Quote>,
    /// A path is absolute if a command has read the file, or if it is outside the working tree.
    pub files_read: Vec<Quote>,
}

texts!(Thread {
    text: [ending, answered, last_words, corrections, choices, compaction, files_read],
    own: []
});

impl Thread {
    /// Drops the quotes of the traces that are gone.
    pub fn unquote(&mut self, is_gone: impl Fn(Id) -> bool) {
        let Self { ending, answered, last_words, corrections, choices, compaction, files_read } = self;
        for quote in [ending, last_words, compaction] {
            quote.take_if(|quote| is_gone(quote.trace));
        }
        for quotes in [answered, corrections, choices, files_read] {
            quotes.retain(|quote| !is_gone(quote.trace));
        }
    }
}
