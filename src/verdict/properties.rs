//! What must hold for any line and any output.

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::ansi::samples;
use crate::shell_line::Line;

const WORDS: &str = "pytest cargo test make npm run uv timeout env cd .. git stash bash -c python -m gcc -o -k tail head grep \
    echo exit 1 false set -e pipefail A=é é | |& && || ; & ( ) { } $( ` ' \" <<EOF EOF > 2>&1 ! if then fi for do done \n";
const OUTPUTS: [&str; 6] = [
    "FAILED t.py::test_é - assert 1\n1 failed, 4294967295 passed in 0.1s\n",
    "Traceback (most recent call last):\n  File \"é.py\", line 99999999999, in f\nKeyError: 'é'\n",
    "error[E0425]: cannot find `é`\n --> src/é.rs:1:1\ntest result: ok. 0 passed; 0 failed\n",
    "--- FAIL: TestÉ (0.00s)\n    é_test.go:5: got 9\nFAIL\nok  \tapp\t0.1s\n",
    "  ● é › é\n  1) é\n     Error: é\nTests: 1 failed, 1 total\n  1 failing\n",
    "/é.js\n  1:7  error  é  é\né.c:1:1: error:\n\nmake: *** [é] Error 1\nexited with 2\n^C\n",
];

fn command() -> impl Strategy<Value = String> {
    prop::collection::vec(select(WORDS.split(' ').collect::<Vec<_>>()), 0..12)
        .prop_map(|words| words.join(" "))
}

/// Tools' lines in any order, some of them cut short.
fn output() -> impl Strategy<Value = String> {
    let lines: Vec<&str> = OUTPUTS.iter().flat_map(|output| output.lines()).collect();
    let line = (select(lines), 0..150usize)
        .prop_map(|(line, end)| format!("{}\n", &line[..line.floor_char_boundary(end)]));
    prop::collection::vec(line, 0..60).prop_map(|lines| lines.concat())
}

proptest! {
    #![proptest_config(samples::config(300))]

    #[test]
    fn a_reading_agrees_with_itself_and_what_was_stopped_has_no_outcome(
        command in command(), text in output(), exit in prop::option::of(0..3), pipe in prop::collection::vec(0..2, 0..4),
    ) {
        let (line, sample) = (Line::parse(&command), Sample::of_text(&text));
        let output = Output::read(&sample);
        let ending = Ending { exit, pipe, ..Ending::default() };
        let reading = output.judge(&line, &ending);
        prop_assert!(!reading.is_check || !line.only_looks());
        let checks = output.judge_checks(&line, &ending);
        prop_assert_eq!(reading.is_check, !checks.is_empty());
        for (_, check) in &checks {
            prop_assert!(check.outcome != Verdict::Failed || reading.outcome == Verdict::Failed);
            prop_assert!(check.outcome == Verdict::Passed || reading.outcome != Verdict::Passed);
        }
        prop_assert_eq!(output.judge(&line, &Ending { was_stopped: true, ..ending }).outcome, Verdict::Unknown);

        let subjects = line.subjects("/app".as_ref());
        prop_assert!(subjects.iter().all(|subject| subject.covers(subject)));
        prop_assert!(!line.hides_status() || !subjects.is_empty());
        prop_assert!(line.folder("/app".as_ref()).is_absolute());
        prop_assert!(reading.change_since(&reading).is_none_or(|change| change.ends_with("still failing") && !change.contains(',')));
    }

    #[test]
    fn an_excerpt_fits_its_budget_and_accounts_for_every_line(text in output(), budget in 150..1000usize) {
        let (sample, count) = (Sample::of_text(&text), text.lines().count() as u64);
        if let Some(kept) = Output::read(&sample).excerpt(1..count + 1, budget, true) {
            let stands_for = |line: &str| {
                let (first, last) = line.strip_prefix("[lines ")?.strip_suffix(" left out]")?.split_once('-')?;
                Some(last.parse::<u64>().ok()? - first.parse::<u64>().ok()? + 1)
            };
            prop_assert!(kept.len() <= budget);
            prop_assert_eq!(kept.lines().map(|line| stands_for(line).unwrap_or(1)).sum::<u64>(), count);
        }
    }
}
