//! A made-up history of agent sessions, the same on every run.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::support::harness::{Random, json, model_folder};

const VOCABULARY: f64 = 50_000.0;
const SYLLABLES: [&str; 20] = [
    "ba", "con", "dri", "fol", "gu", "han", "jor", "ki", "lum", "mo", "nap", "ol", "pra", "quo", "rit", "sa",
    "tor", "ul", "vin", "wex",
];
const SESSION: usize = 100;

pub struct History {
    random: Random,
    /// By rank. Words beyond these are made of syllables.
    known: Vec<String>,
}

impl History {
    pub fn new(random: Random) -> Self {
        Self { random, known: Vec::new() }
    }

    /// With the model's own words, since it does not read a question that is made of syllables.
    pub fn in_english(random: Random) -> Self {
        let pieces = std::fs::read_to_string(model_folder().join("vocab.txt")).unwrap();
        let is_word = |piece: &&str| piece.len() > 3 && piece.bytes().all(|byte| byte.is_ascii_lowercase());
        Self { random, known: pieces.lines().filter(is_word).map(String::from).collect() }
    }

    /// A word's frequency falls with its rank, as in real text.
    pub fn words(&mut self, count: usize) -> String {
        let mut text = String::new();
        for _ in 0..count {
            let mut rank = (10.0
                * (VOCABULARY / 10.0).powf(self.random.below(1 << 20) as f64 / f64::from(1 << 20)))
                as usize;
            if let Some(word) = self.known.get(rank) {
                (text, rank) = (text + word, 0);
            }
            while rank > 0 {
                text += SYLLABLES[rank % SYLLABLES.len()];
                rank /= SYLLABLES.len();
            }
            text.push(' ');
        }
        text.trim_end().into()
    }

    /// Every ten traces are a prompt, five commands, two reads, an edit and a reply.
    pub fn write(&mut self, path: &Path, traces: usize) {
        let mut file = BufWriter::new(File::create(path).unwrap());
        for number in 0..traces {
            let source = format!("src/{}.rs", self.words(1));
            let mut trace = match number % 10 {
                0 => json!({"user_prompt": self.words(15)}),
                9 => json!({"final_response": self.words(40)}),
                1 | 5 => {
                    json!({"tool_name": "Read", "tool_input": {"file_path": source}, "tool_output": self.words(40)})
                }
                7 => {
                    json!({"tool_name": "Edit", "tool_input": {"file_path": source, "new_string": self.words(10)}})
                }
                step => {
                    let program = if step == 8 { "cargo test" } else { "grep -r" };
                    json!({
                        "tool_name": "Bash",
                        "tool_input": {"command": format!("{program} {}", self.words(1))},
                        "tool_output": self.words(25),
                        "exit_code": i32::from(step == 8 && self.random.below(5) == 0),
                    })
                }
            };
            trace["platform_event_id"] = number.into();
            trace["session_id"] = format!("session-{}", number / SESSION).into();
            trace["timestamp"] = (1_700_000_000_000 + number * 5000).into();
            writeln!(file, "{trace}").unwrap();
        }
        file.flush().unwrap();
    }
}
