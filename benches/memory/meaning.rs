//! What the model adds: to the memories that are found, and to the time of a search.

use std::time::Duration;

use crate::history::History;
use crate::support::harness::paraphrases::{HARD, PLAIN, ask_in_other_words};
use crate::support::harness::{Random, Sandbox, json};
use crate::support::{Server, millis, time};

pub fn run() {
    println!("{:<24}{:>14}{:>24}", "set", "top 3, of 100", "unanswerable hit, of 20");
    for (name, set) in [("plain", PLAIN), ("hard", HARD)] {
        for suffix in ["", ", with the model"] {
            let sandbox = Sandbox::new();
            if !suffix.is_empty() {
                sandbox.install_model();
            }
            let (found, false_hits) = ask_in_other_words(&sandbox, set);
            println!("{:<24}{found:>14}{false_hits:>24}", format!("{name}{suffix}"));
        }
    }
    [10_000, 100_000].into_iter().for_each(speed);
}

fn speed(traces: usize) {
    let sandbox = Sandbox::new();
    let mut history = History::in_english(Random(1));
    let file = sandbox.root.join("history.jsonl");
    history.write(&file, traces);
    sandbox.cli(&["import", "traces", file.to_str().unwrap()]).ok();
    let questions: Vec<String> = (0..240).map(|round| history.words(1 + round % 12)).collect();

    let measure = |suffix: &str| {
        let mut server = Server::start(&sandbox);
        for tool in ["termyte.search", "recall"] {
            let ask = |query| time(|| server.call(tool, json!({"query": query})));
            let mut times: Vec<Duration> = questions.iter().map(ask).collect();
            times.sort();
            let [median, p95] = [50, 95].map(|percent| millis(times[times.len() * percent / 100]));
            println!("{:<34}{median:>10}{p95:>10}", format!("{tool}{suffix}"));
        }
    };
    println!("\n{:<34}{:>10}{:>10}", format!("{traces} traces"), "median", "p95");
    measure("");
    let seconds = time(|| sandbox.install_model()).as_secs_f64();
    println!("embedding {} records took {seconds:.0} s", sandbox.json(&["model", "status"])["embedded"]);
    measure(", with the model");
}
