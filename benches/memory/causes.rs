//! How much of a failure's labelled cause is kept, and what a failure costs in a large repository.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::support::Server;
use crate::support::harness::{Sandbox, Value, json};

/// Letters and digits alone, so that colour, wraps and indentation decide nothing.
fn bare(text: &str) -> String {
    static ESCAPES: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b?\(B|\[[0-9;]+[mK]").unwrap()
    });
    ESCAPES.replace_all(text, "").chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Each line of `labels.jsonl` has a `log`, as a path from the folder, and the lines of its `cause`.
pub fn run(folder: &Path) {
    let folder = folder.canonicalize().unwrap();
    let labels = std::fs::read_to_string(folder.join("labels.jsonl")).unwrap();
    let mut sums = [("result", [0.0; 3]), ("trace", [0.0; 3]), ("briefing", [0.0; 3])];
    for label in labels.lines() {
        let label: Value = serde_json::from_str(label).unwrap();
        let cause: Vec<String> =
            label["cause"].as_array().unwrap().iter().map(|line| bare(line.as_str().unwrap())).collect();
        for ((_, [lines, any, bytes]), text) in
            sums.iter_mut().zip(views(&folder.join(label["log"].as_str().unwrap())))
        {
            let held = bare(&text);
            let kept = cause.iter().filter(|line| held.contains(*line)).count();
            *lines += 100.0 * kept as f64 / cause.len() as f64;
            *any += if kept > 0 { 100.0 } else { 0.0 };
            *bytes += text.len() as f64;
        }
    }
    for (view, sums) in sums {
        let [lines, any, bytes] = sums.map(|sum| sum / labels.lines().count() as f64);
        println!(
            "{view}: {lines:.1}% of the cause's lines; some of them in {any:.1}% of logs; {bytes:.0} bytes"
        );
    }
}

fn views(log: &Path) -> [String; 3] {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(log, sandbox.project.join("LOG")).unwrap();
    let mut server = Server::start(&sandbox);
    let result = server.call("term_run", json!({"command": "cat LOG; false"}));
    let trace = server.call("recall", json!({"id": result.field("trace"), "budget": 50_000}));
    let briefing = server.call("resume", json!({})).text;
    let failures = briefing.split_once("## Last failures").and_then(|(_, rest)| rest.split("\n## ").next());
    [result.text, trace.text, failures.unwrap_or_default().into()]
}

pub fn cost_of_failing() {
    let sandbox = Sandbox::new();
    for n in 0..100_000 {
        sandbox.write(format!("{}/{n}", n / 100), "");
    }
    sandbox.commit("Many files");
    let mut server = Server::start(&sandbox);
    for command in ["sh -c 'echo fine'", "sh -c 'echo error: no such luck; exit 1'"] {
        let time = |_| {
            let began = Instant::now();
            server.call("term_run", json!({"command": command}));
            began.elapsed()
        };
        let mut times: Vec<Duration> = (0..21).map(time).collect();
        times.sort();
        println!("{command} among 100,000 files: median {:.1?}, worst {:.1?}", times[10], times[20]);
    }
}
