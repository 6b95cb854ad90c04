//! Recall on conversations whose questions are labelled with the traces that answer them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::support::Server;
use crate::support::harness::{Sandbox, json};

#[derive(Deserialize)]
struct Trace {
    platform_event_id: String,
    session_id: String,
}

#[derive(Deserialize)]
struct Question {
    query: String,
    gold: Vec<String>,
}

fn json_lines<T: DeserializeOwned>(path: &Path) -> Vec<T> {
    fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The share of `gold` among the first `k` different items of `ranked`.
fn recall_at<'a>(
    k: usize,
    ranked: impl Iterator<Item = &'a String>,
    gold: impl Iterator<Item = &'a String>,
) -> f64 {
    let gold = gold.collect::<HashSet<_>>();
    let mut seen = HashSet::new();
    let found = ranked.filter(|item| seen.insert(*item)).take(k).filter(|item| gold.contains(item)).count();
    found as f64 / gold.len().max(1) as f64
}

/// Trace recall at 10 and session recall at 5, for each question of one conversation.
fn ask(traces: &Path, questions: &Path, with_model: bool) -> Vec<[f64; 2]> {
    let sandbox = Sandbox::new();
    if with_model {
        sandbox.install_model();
    }
    sandbox.cli(&["import", "traces", traces.to_str().unwrap()]).ok();
    let sessions: HashMap<String, String> = json_lines(traces)
        .into_iter()
        .map(|trace: Trace| (trace.platform_event_id, trace.session_id))
        .collect();
    let mut server = Server::start(&sandbox);
    let score = |Question { query, gold }| {
        let reply =
            server.call("termyte.search", json!({"query": query, "type": "trace", "limit": 100})).json();
        let hits = reply["results"].as_array().unwrap().iter();
        let ranked: Vec<String> = hits.map(|hit| hit["platform_event_id"].as_str().unwrap().into()).collect();
        let session = |id| sessions.get(id);
        [
            recall_at(10, ranked.iter(), gold.iter()),
            recall_at(5, ranked.iter().filter_map(session), gold.iter().filter_map(session)),
        ]
    };
    json_lines(questions).into_iter().map(score).collect()
}

/// Conversations whose names agree up to a dash are one set.
pub fn run(folder: &Path) {
    let folder = folder.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut sets = BTreeMap::<String, Vec<[f64; 2]>>::new();
    for entry in fs::read_dir(&folder).unwrap().flatten() {
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".traces.jsonl") {
            for (with_model, suffix) in [(false, ""), (true, ", with the model")] {
                let scores = ask(&entry.path(), &folder.join(format!("{name}.questions.jsonl")), with_model);
                sets.entry(format!("{}{suffix}", name.split('-').next().unwrap()))
                    .or_default()
                    .extend(scores);
            }
        }
    }
    assert!(!sets.is_empty(), "{} has no NAME.traces.jsonl", folder.display());
    println!("{:<24}{:>10}{:>18}{:>18}", "set", "questions", "trace recall@10", "session recall@5");
    for (name, scores) in sets {
        let mean =
            |at: usize| 100.0 * scores.iter().map(|score| score[at]).sum::<f64>() / scores.len() as f64;
        println!("{name:<24}{:>10}{:>18.1}{:>18.1}", scores.len(), mean(0), mean(1));
    }
}
