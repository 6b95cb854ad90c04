//! The turns of a transcript as a tree, in which a rewind leaves a dead branch.

use std::collections::{HashMap, HashSet};

use crate::memory::model::EventType;
use crate::memory::{Capture, Retraction};

/// A link says where a line stands among those before it.
#[derive(Clone)]
pub enum Link {
    Line {
        id: String,
        parent: Parent,
    },
    /// The line takes back this many turns.
    Back(usize),
    /// The line takes back the turn of the line with this id, and all later ones.
    Before(String),
}

#[derive(Clone)]
pub enum Parent {
    /// The line starts the conversation.
    None,
    Line(String),
    /// The line goes on from wherever the conversation stands.
    Latest,
    /// The line comes in the middle of a turn, and starts none even if it is a prompt.
    Within(Option<String>),
}

/// A turn is known by its index, and `None` is the start of the conversation.
type At = Option<usize>;

struct Turn {
    parent: At,
    captures: Vec<Retraction>,
}

#[derive(Default)]
pub struct Turns {
    turns: Vec<Turn>,
    /// The conversation stands at this turn.
    head: At,
    lines: HashMap<String, At>,
    /// Some line has named another as its parent, so a line with none is a new start.
    is_linked: bool,
}

impl Turns {
    /// Takes in one line with the captures that it has given.
    pub fn add(&mut self, link: Option<Link>, captures: &[Capture]) {
        let (mut from, mut opens, mut line) = (self.head, true, None);
        match link {
            Some(Link::Back(count)) => {
                let head = self.ancestry(self.head).nth(count);
                self.head = head;
            }
            Some(Link::Before(id)) => {
                if let Some(Some(turn)) = self.lines.get(&id) {
                    self.head = self.turns[*turn].parent;
                }
            }
            // A line may be written again.
            Some(Link::Line { id, .. }) if self.lines.contains_key(&id) => opens = false,
            Some(Link::Line { id, parent }) => {
                opens = !matches!(parent, Parent::Within(_));
                (from, line) = (self.turn_of(parent), Some(id));
            }
            None => {}
        }

        for capture in captures {
            if opens
                && capture.trace.event_type == EventType::UserPrompt
                && (line.is_some() || !self.is_echo(capture))
            {
                self.turns.push(Turn { parent: from, captures: Vec::new() });
                from = Some(self.turns.len() - 1);
                self.head = from;
            }
            if let Some(turn) = self.turns.last_mut() {
                let (session, identity) = (capture.session.clone(), capture.identity.clone());
                let fingerprint = capture.fingerprint.clone();
                turn.captures.push(Retraction { session, identity, fingerprint, is_taken_back: true });
            }
        }
        self.lines.extend(line.map(|id| (id, from)));
    }

    /// Gives a retraction for each capture of a turn that a rewind has touched.
    pub fn retractions(self) -> Vec<Retraction> {
        let live: HashSet<usize> = self.ancestry(self.head).collect();
        let Some(first_dead) = (0..self.turns.len()).find(|turn| !live.contains(turn)) else {
            return Vec::new();
        };
        let standing = live.iter().flat_map(|turn| &self.turns[*turn].captures);
        let standing: HashSet<String> = standing.map(|capture| capture.identity.clone()).collect();
        // A conversation may go back to a branch that it had left, which then comes before the dead one.
        let fork = self.turns[first_dead].parent.map_or(0, |parent| parent + 1);
        let left = (1..self.turns.len()).find(|turn| self.turns[*turn].parent != Some(turn - 1));
        let start =
            left.map_or(fork, |turn| self.turns[turn].parent.map_or(0, |parent| parent + 1).min(fork));
        let captures = self.turns.into_iter().skip(start).flat_map(|turn| turn.captures);
        captures.map(|one| Retraction { is_taken_back: !standing.contains(&one.identity), ..one }).collect()
    }

    fn ancestry(&self, turn: At) -> impl Iterator<Item = usize> {
        std::iter::successors(turn, |turn| self.turns[*turn].parent)
    }

    fn turn_of(&mut self, parent: Parent) -> At {
        match parent {
            Parent::None if self.is_linked => None,
            Parent::Line(id) | Parent::Within(Some(id)) => {
                let known = self.lines.get(&id).copied();
                self.is_linked |= known.is_some();
                known.unwrap_or(self.head)
            }
            _ => self.head,
        }
    }

    /// Codex writes each prompt twice in a row.
    fn is_echo(&self, prompt: &Capture) -> bool {
        let last = self.head.filter(|head| head + 1 == self.turns.len()).map(|head| &self.turns[head]);
        last.is_some_and(|turn| turn.captures.iter().all(|other| other.identity == prompt.identity))
    }
}
