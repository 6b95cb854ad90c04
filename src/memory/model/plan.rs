//! An agent's own to-do list and plan: what one event says of them, and how they stand in a conversation.

use serde::{Deserialize, Serialize};

use crate::excerpt;
use crate::store::{Id, Seq};
use crate::texts::{Texts, Visit, texts};

/// A list keeps this many to-dos, each of this many bytes.
pub const MAX_TODOS: usize = 100;
const TODO_BYTES: usize = 300;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Progress {
    #[default]
    Pending,
    #[strum(to_string = "in progress")]
    #[serde(rename = "in_progress")]
    Active,
    Blocked,
    Done,
    Dropped,
}

/// This is what one call says of a to-do. What it leaves out stays as it was.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TodoChange {
    /// The agent's client knows the to-do by this id.
    pub key: Option<String>,
    pub text: Option<String>,
    pub progress: Option<Progress>,
}

texts!(TodoChange { text: [text], names: [key], own: [progress] });

/// This is what one event does to the to-do list or the plan of its conversation.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Planning {
    /// These to-dos take the place of the list.
    Listed(Vec<TodoChange>),
    /// These to-dos are added to the list, or changed in it.
    Changed(Vec<TodoChange>),
    /// This plan waits for the person's answer.
    Proposed(String),
    /// The person accepts the plan that was proposed last.
    Accepted,
    Approved(String),
}

impl Planning {
    pub fn plan(&self) -> Option<&String> {
        if let Self::Proposed(plan) | Self::Approved(plan) = self { Some(plan) } else { None }
    }

    /// Cuts it to what a trace keeps, which for a plan is `plan_bytes`.
    pub fn bound(&mut self, plan_bytes: usize) {
        match self {
            Self::Listed(todos) | Self::Changed(todos) => {
                todos.drain(..todos.len().saturating_sub(10 * MAX_TODOS));
                for text in todos.iter_mut().flat_map(|todo| [&mut todo.key, &mut todo.text]).flatten() {
                    *text = excerpt::line(text, TODO_BYTES);
                }
            }
            Self::Proposed(plan) | Self::Approved(plan) => *plan = excerpt::ends(plan, plan_bytes).into(),
            Self::Accepted => {}
        }
    }
}

impl Texts for Planning {
    fn texts(&mut self, visit: Visit) {
        match self {
            Self::Listed(todos) | Self::Changed(todos) => todos.texts(visit),
            Self::Proposed(plan) | Self::Approved(plan) => plan.texts(visit),
            Self::Accepted => {}
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Todo {
    pub key: Option<String>,
    pub text: String,
    pub progress: Progress,
    /// The conversation has gone on to other work since.
    pub is_left_behind: bool,
}

texts!(Todo { text: [text], names: [key], own: [progress, is_left_behind] });

impl Todo {
    pub fn is_open(&self) -> bool {
        !matches!(self.progress, Progress::Done | Progress::Dropped)
    }
}

/// An outline stands for a plan, whose whole text is in `trace`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub trace: Id,
    pub title: String,
    pub headings: Vec<String>,
    /// The conversation has gone on to other work since.
    pub is_left_behind: bool,
    /// The agent has ended a turn since the plan was approved.
    pub is_answered: bool,
}

texts!(Outline { text: [title, headings], own: [trace, is_left_behind, is_answered] });

/// A prompt that has nothing to do with the agenda is one of these.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aside {
    Question,
    Request,
}

/// An agenda is what the agent of a conversation means to do, by its own account.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agenda {
    pub todos: Vec<Todo>,
    pub plan: Option<Outline>,
    pub proposal: Option<Outline>,
    /// This is set while the conversation is about something else.
    pub aside: Option<Aside>,
    /// The agent has ended its turn without a question, so the next prompt neither interrupts nor answers it.
    pub is_at_rest: bool,
    /// This is the number of the last prompt, or of the last trace that has changed the agenda.
    pub seq: Seq,
}

texts!(Agenda { text: [todos, plan, proposal], own: [aside, is_at_rest, seq] });

impl Agenda {
    pub fn is_empty(&self) -> bool {
        self.todos.is_empty() && self.plan.is_none()
    }

    /// Gives the plan's title and id, and every to-do.
    pub fn text(&self) -> Option<String> {
        let plan = self.plan.iter().map(|plan| format!("Approved plan: {} [{}]", plan.title, plan.trace));
        let todos = self.todos.iter().map(|todo| format!("To-do, {}: {}", todo.progress, todo.text));
        (!self.is_empty()).then(|| plan.chain(todos).collect::<Vec<_>>().join("\n"))
    }
}
