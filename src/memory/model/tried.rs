//! The working tree that a check has tried.

use serde::{Deserialize, Serialize};

use crate::texts::texts;
use crate::tree::ObjectId;

/// The trees around one check. All else in which they differ is what the check has written itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tried {
    /// The check has started on this tree. An imported one has none.
    pub start: Option<ObjectId>,
    /// Its line has left this tree.
    pub end: Option<ObjectId>,
    /// These source files have changed while it ran, so it holds for no tree.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// These files have changed after it had ended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<String>,
    /// This says why a live check has no tree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
}

texts!(Tried { text: [doubt], names: [changed, beside], own: [start, end] });

impl Tried {
    pub fn on(tree: ObjectId) -> Self {
        Self { start: Some(tree.clone()), end: Some(tree), ..Self::default() }
    }

    pub fn unknown(reason: impl ToString) -> Self {
        Self { doubt: Some(reason.to_string()), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Gives the tree that the check holds for, if there is one.
    pub fn tree(&self) -> Option<&ObjectId> {
        self.start.as_ref().filter(|_| self.changed.is_empty())
    }

    /// Gives the tree with what the check has written, unless others have changed that too.
    pub fn left(&self) -> Option<&ObjectId> {
        if self.changed.is_empty() && self.beside.is_empty() { &self.end } else { &self.start }.as_ref()
    }
}
