//! How well and how fast memory answers, through the real binary.
//!
//! `cargo bench --bench memory -- [FOLDER] [FILE] [speed] [scale] [meaning] [team] [trees] [failing]`. A folder holds `NAME.traces.jsonl` and
//! `NAME.questions.jsonl`, or failing logs and their `labels.jsonl`. A file holds traces to import.
//! With no section named, `speed` runs.

#[path = "../support/mod.rs"]
mod support;

mod causes;
mod history;
mod meaning;
mod recall;
mod speed;
mod team;
mod trees;

use std::path::Path;

fn main() {
    let mut sections: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if sections.is_empty() {
        sections.push("speed".into());
    }
    for section in sections {
        match section.as_str() {
            "speed" => speed::run(100_000),
            "scale" => speed::run(1_000_000),
            "meaning" => meaning::run(),
            "team" => [1000, 10_000].into_iter().for_each(team::run),
            "trees" => [10_000, 100_000].into_iter().for_each(trees::run),
            "failing" => causes::cost_of_failing(),
            file if Path::new(file).is_file() => speed::import(Path::new(file)),
            folder if Path::new(folder).join("labels.jsonl").exists() => causes::run(Path::new(folder)),
            folder => recall::run(Path::new(folder)),
        }
    }
}
