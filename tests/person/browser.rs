//! The page in a real browser. Each script in `browser/` sets its scene with the binary, and does the clicking.

use std::process::Command;

use crate::support::{BINARY, Run, Sandbox, Ui};

fn play(script: &str, browser: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("README.md", "A shop\n");
    sandbox.commit("first");

    let ui = Ui::start(&sandbox);
    let script = format!("{}/tests/person/browser/{script}.mjs", env!("CARGO_MANIFEST_DIR"));
    let mut node: Command = sandbox.program("node");
    Run::of(node.args([&script, &ui.link, BINARY, browser]), b"").ok();
    sandbox
}

fn is_stored(sandbox: &Sandbox, text: &str) -> bool {
    !sandbox.stored_files_with(text).is_empty()
}

fn tour(browser: &str) {
    let sandbox = play("tour", browser);
    assert!(
        is_stored(&sandbox, "walrus") && !is_stored(&sandbox, "zebra") && !is_stored(&sandbox, "open sesame")
    );
    sandbox.cli(&["recall", "walrus", "--type", "memory"]).ok().has("4000").lacks("3000");
    assert!(sandbox.live_ids().is_empty());
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn a_person_watches_types_replays_searches_and_forgets() {
    tour("chromium");
}

#[test]
#[ignore = "needs Node, firefox-esr and `npm ci`"]
fn the_same_works_in_firefox() {
    tour("firefox-esr");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn activity_tells_what_was_asked_what_failed_and_what_waits() {
    play("activity", "chromium");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn the_log_scrolls_searches_and_copies() {
    play("log", "chromium");
}

#[test]
#[ignore = "needs Node, chromium, vim and `npm ci`"]
fn terminals_and_recordings_fit_play_and_say_how_they_ended() {
    play("player", "chromium");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn the_address_keeps_the_project_and_the_worktree() {
    play("places", "chromium");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn keys_go_where_the_page_says_and_no_part_of_a_password_is_stored() {
    let sandbox = play("keyboard", "chromium");
    assert!(is_stored(&sandbox, "timed-out"));
    for part in ["swordf", "ishtail", "hunter"] {
        assert!(!is_stored(&sandbox, part), "{part}");
    }
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn memory_is_paged_searched_changed_and_purged() {
    assert!(!is_stored(&play("memory", "chromium"), "marmalade"));
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn work_follows_a_check_and_shows_both_briefings() {
    play("work", "chromium");
}

#[test]
#[ignore = "needs Node, chromium, firefox-esr and `npm ci`"]
fn the_token_serves_reloads_and_new_tabs_and_no_other_port() {
    play("token", "chromium");
    play("token", "firefox-esr");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn help_is_counted_and_a_wrong_hint_is_marked() {
    play("helped", "chromium");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn a_run_opens_on_its_cause_and_its_whole_output() {
    play("output", "chromium");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn discarded_work_is_previewed_and_brought_back() {
    play("discarded", "chromium");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn neither_an_agents_change_nor_an_unsaved_edit_is_lost() {
    play("unsaved", "chromium");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn long_lists_count_whole_days_keep_their_place_and_are_one_tab_stop() {
    play("lists", "chromium");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn a_search_follows_ids_reads_questions_and_leads_to_each_hit() {
    play("search", "chromium");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn a_failure_leads_with_its_cause_and_a_narrow_window_shows_the_day() {
    play("failures", "chromium");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn the_player_finds_a_lines_moment_and_goes_on_past_a_selection_and_by_keys_alone() {
    play("moments", "chromium");
}

#[test]
#[ignore = "needs Node, chromium, vim and `npm ci`"]
fn recordings_follow_their_sessions_and_live_screens_their_cursors_and_searches() {
    play("following", "chromium");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn a_half_typed_password_is_never_dropped_in_silence() {
    let sandbox = play("password", "chromium");
    assert!(!is_stored(&sandbox, "swordf") && !is_stored(&sandbox, "ishtail"));
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn a_review_leads_with_its_verdict_and_follows_a_running_turn() {
    play("review", "chromium");
}

#[test]
#[ignore = "needs Node, chromium and `npm ci`"]
fn a_card_in_activity_has_its_first_prompt_and_the_outcome_of_its_review() {
    play("outcomes", "chromium");
}
