//! The OpenCode plugin as `setup` installs it, called as each version of OpenCode calls it.

use crate::agent::{prompts, records, repository};
use crate::support::Run;

#[test]
#[ignore = "needs Node"]
fn the_plugin_captures_and_briefs() {
    let sandbox = repository();
    sandbox.cli(&["setup", "opencode", "--yes"]).ok();
    sandbox.cli(&["task", "create", "--title", "Paint the lighthouse"]).ok();
    // OpenCode takes any `.js` for a module, and an older Node does not.
    let plugin = sandbox.read(sandbox.home.join(".config/opencode/plugins/termkeep.js"));
    let drive = |source: &str| {
        let path = sandbox.write(sandbox.root.join("plugin.mjs"), source);
        let driver = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/node/opencode-driver.mjs");
        Run::of(sandbox.program("node").arg(driver).arg(path), b"").ok().text
    };
    assert_eq!(drive(&plugin).matches("Paint the lighthouse").count(), 2);
    assert_eq!(prompts(&sandbox), ["From version 1", "From version 2"]);
    let traces = records(&sandbox, "trace");
    assert_eq!(Vec::from_iter(traces.iter().filter_map(|trace| trace["run"]["exit"].as_i64())), [2, 1]);
    assert_eq!(
        Vec::from_iter(traces.iter().filter_map(|trace| trace["final_response"].as_str())),
        ["It fails."]
    );
    assert_eq!(drive(&plugin.replacen("BINARY = \"", "BINARY = \"/gone", 1)).trim(), "[]");
}
