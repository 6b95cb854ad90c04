//! The page in a real browser. `browser.mjs` does the clicking; this sets the scene and checks what was stored.

use std::process::Command;

use serde_json::json;

use crate::page::Ui;
use crate::support::{Run, Sandbox};

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn a_person_watches_types_replays_searches_and_forgets() {
    let sandbox = Sandbox::new();
    let agent = sandbox.mcp(&[]);
    let run = |command: &str| agent.call("term_run", json!({ "session": "build", "command": command }));
    let trace = run("echo first-$((1 + 1)); sleep 0.2; false").field("trace");
    run("sleep 0.2; clear; echo '<img src=x onerror=alert(1)>'");
    run("read -sp 'Password: ' word; echo; echo got ${#word}").is("reason=input");
    agent.call("remember", json!({ "text": "The walrus port is 3000", "evidence": [trace] }));
    agent.call("remember", json!({ "text": "<script>alert(2)</script> zebra" }));
    agent.call("task", json!({ "action": "create", "title": "Ship <b>it</b>" }));

    let ui = Ui::start(&sandbox);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/person/browser.mjs");
    Run::of(Command::new("node").args([script, &ui.link]), b"").ok();

    assert_eq!(sandbox.stored_files_with("zebra"), Vec::<std::path::PathBuf>::new());
    assert_eq!(sandbox.stored_files_with("open sesame"), Vec::<std::path::PathBuf>::new());
    agent.call("recall", json!({ "query": "walrus", "type": "memory" })).has("4000").lacks("3000");
    assert!(sandbox.live_ids().is_empty());
}
