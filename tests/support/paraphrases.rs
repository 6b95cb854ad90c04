//! Memories that are asked for in other words.

use super::{Sandbox, json};

pub const PLAIN: &str = include_str!("../memory/meaning/plain.tsv");
pub const HARD: &str = include_str!("../memory/meaning/hard.tsv");
const UNANSWERED: &str = include_str!("../memory/meaning/unanswered.txt");

/// How many of the set's memories `recall` has in its top three, and how many of 20 unanswerable questions get a hit.
pub fn ask_in_other_words(sandbox: &Sandbox, set: &str) -> (usize, usize) {
    let client = sandbox.mcp(&[]);
    let pairs = set.lines().map(|line| line.split_once('\t').unwrap());
    let remember = |text: &str| client.call("remember", json!({"text": text})).field("id");
    let asked: Vec<(String, &str)> = pairs.map(|(text, question)| (remember(text), question)).collect();

    let recall = |question: &str| client.call("recall", json!({"query": question, "limit": 3}));
    let found = asked.iter().filter(|(id, question)| recall(question).text.contains(&format!("\n[{id}]")));
    (found.count(), UNANSWERED.lines().filter(|question| recall(question).field("hits") != "0").count())
}
