//! What version 1 of the database took from exit codes is derived again.
//!
//! `version-1.tar.gz` is the data folder of release 22450c5 after `import traces` of these commands, all with exit 0
//! but the second and the fifth: `pip install pytest`, `./migrate` (which fails), `./upgrade --all`, `./migrate`,
//! `make lint | tail` (whose `tail` fails), `touch x`, `make lint | tail`, and `pytest | tail` with a failing test.

use crate::{SEEN, repository, run, section};

#[test]
fn wrong_observations_are_put_right_under_their_ids_and_a_true_fix_still_comes_back() {
    let sandbox = repository();
    sandbox.git(&["remote", "add", "origin", "https://example.com/team/app.git"]);
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/verdicts/version-1.tar.gz");
    assert!(
        sandbox.program("tar").args(["-xzf", archive, "-C"]).arg(&sandbox.home).status().unwrap().success()
    );

    let observation = |number: u32| sandbox.cli(&["recall", "--id", &format!("observation:{number}")]).ok();
    observation(2).has("that it failed and then passed is not known");
    observation(3).has("`pip install pytest` ran; no check's verdict is known");
    observation(6).has("`pytest | tail` failed").has("test_total");
    section(&sandbox, "Last failures").has("test_total");
    sandbox.cli(&["recall", "--id", "summary:1"]).ok().has("Failed: ").lacks("Passed: ");

    let again = run(&sandbox.mcp(&[]), "echo 'schema is 12 versions behind'; false");
    again.has(SEEN).has("(observation:1,").has("ran: ./upgrade --all");
}
