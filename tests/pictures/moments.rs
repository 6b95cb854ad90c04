//! The player knows the moment of each line of the log.

use crate::fixtures::{cast, film};
use crate::support::{Sandbox, Value};

fn moment_of(film: &Value, line: u64) -> u64 {
    let moments: Vec<(u64, u64)> = serde_json::from_value(film["moments"].clone()).unwrap();
    moments.iter().rfind(|(first, _)| *first <= line).unwrap().1
}

#[test]
fn a_line_has_the_moment_at_which_it_got_its_final_text() {
    let sandbox = Sandbox::new();
    let (wrapped, burst) = (format!("{}\r\n", "w".repeat(50)), "y\r\n".repeat(10));
    let mut events =
        vec![(1.0, "same\r\n"), (2.0, "same\r\n"), (3.0, &wrapped), (4.0, "10%"), (5.0, "\r100%\r\n")];
    // Lines 5 to 1004 pass between two frames, and the next ten leave the screen as it was.
    events.extend([(6.0, burst.as_str()); 100]);
    events.extend([(7.0, burst.as_str()), (8.0, "\x1b[?1049hdrawn\r\n\r\n\x1b[?1049l"), (9.0, "last\r\n")]);
    sandbox.write("a.cast", cast(20, 4, &events));

    let lines = [1, 2, 3, 4, 5, 500, 1004, 1008, 1014, 1015];
    let seconds = [1, 2, 3, 5, 6, 6, 6, 7, 7, 9];
    for (speed, ms) in [("1", 1000), ("2", 500)] {
        let film = film(&sandbox.export("a.cast", "html", &["--speed", speed]));
        assert_eq!(lines.map(|line| moment_of(&film, line)), seconds.map(|second| second * ms));
    }
}

#[test]
fn lines_keep_their_moments_after_the_size_cap_has_dropped_a_part() {
    let sandbox = Sandbox::new();
    sandbox.configure("[storage]\nsession_mb = 1\n");
    sandbox.cli(&["run", "-s", "s", "seq -f %030g 60000"]).ok();
    sandbox.cli(&["run", "-s", "s", "for n in 1 2 3; do sleep 0.2; echo round-$n; done"]).ok();
    let page = sandbox.export("s", "html", &[]);
    let film = film(&page);
    assert!(film["chapters"].to_string().contains("size cap"));

    let first = film["chapters"].as_array().unwrap().last().unwrap()["lines"]["start"].as_u64().unwrap();
    for round in 1..=3 {
        let at = moment_of(&film, first + round - 1);
        let frame = film["frames"].as_array().unwrap().iter().rfind(|frame| frame[0].as_u64() <= Some(at));
        let rows = frame.unwrap()[2].as_array().unwrap().iter();
        let shown: String =
            rows.map(|row| film["rows"][row.as_u64().unwrap() as usize].to_string()).collect();
        assert!(shown.contains(&format!("round-{round}")), "{shown}");
        assert!(!shown.contains(&format!("round-{}", round + 1)), "{shown}");
    }
}
