//! Termless's frame traces, and how any recording is cut into frames.

use crate::fixtures::{cast, film, film_rows};
use crate::pixels::Pixels;
use crate::support::{Client, Sandbox, Value, eventually, json};

fn frames(client: &Client, mut arguments: Value) -> Value {
    arguments["sessionId"] = "session-1".into();
    client.call("trace", arguments).json()
}

fn wait_for_frames(client: &Client, count: u64) {
    eventually("the frame is cut", || frames(client, json!({}))["count"].as_u64() >= Some(count));
}

/// Shows each line that is typed, alone on the screen.
const ECHO: &str = r"stty -echo; printf X; while read x; do printf '\r%s' $x; done";

fn show(client: &Client, letters: &[&str]) {
    wait_for_frames(client, 1);
    for (count, letter) in (2..).zip(letters) {
        client.call("type", json!({"sessionId": "session-1", "text": format!("{letter}\n")}));
        wait_for_frames(client, count);
    }
}

fn keys(object: &Value) -> String {
    object.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_trace_has_termless_files_and_fields_from_the_first_paint_on() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let started = client.start_line(ECHO, json!({"trace": {"dir": "deep/trace"}}));
    let dir = sandbox.project.join("deep/trace");
    assert_eq!(started["trace"], json!({"dir": dir}));
    show(&client, &["Y", "X"]);
    let manifest = || serde_json::from_str::<Value>(&sandbox.read(dir.join("manifest.json"))).unwrap();
    let member = json!({"path": "index.jsonl", "type": "frames", "encoding": "trace-index"});
    assert_eq!((&manifest()["tail"], &manifest()["members"]), (&member, &json!([])));

    let all = frames(&client, json!({}))["frames"].as_array().unwrap().clone();
    let fields = "seq ts iso hash duplicate_of bytes_in_since_last ansi_input_preview buffer duration_since_prev_ms render_ms png at_ms";
    assert_eq!(keys(&all[0]), fields);
    let column = |key: &str| Value::from_iter(all.iter().map(|frame| frame[key].clone()));
    assert_eq!(column("seq"), json!([1, 2, 3]));
    assert_eq!(column("duplicate_of"), json!([null, null, 1]));
    assert_eq!(column("png"), json!(["00001.png", "00002.png", null]));
    assert_eq!(column("bytes_in_since_last"), json!([1, 2, 2]));
    assert_eq!(column("ansi_input_preview"), json!(["X", "\rY", "\rX"]));
    assert_eq!(all[0]["buffer"], json!({"cols": 40, "rows": 8, "cursor": {"row": 0, "col": 1}}));
    assert_eq!(
        all[1]["duration_since_prev_ms"],
        all[1]["ts"].as_i64().unwrap() - all[0]["ts"].as_i64().unwrap()
    );

    assert_eq!(frames(&client, json!({"since": 2}))["frames"], json!([all[2]]));
    assert_eq!(frames(&client, json!({"since": 3, "sinceTs": all[1]["ts"]}))["count"], 2);
    let page = frames(&client, json!({"limit": 1, "includePngBytes": true}));
    assert_eq!((&page["count"], &page["nextSince"]), (&json!(1), &json!(1)));
    let picture = Pixels::of_base64(page["frames"][0]["pngBytes"].as_str().unwrap());
    assert_eq!(
        picture,
        Pixels::inline(&client.call("screenshot", json!({"sessionId": "session-1", "dpr": 1})))
    );
    assert_ne!(picture, Pixels::open(dir.join("00002.png")));

    let summary = client.call("stop", json!({"sessionId": "session-1"})).json()["trace"].clone();
    let expected = json!({
        "count": 3, "uniqueCount": 2, "duplicateRatio": 1.0 - 2.0 / 3.0, "totalBytes": 5, "indexFile": dir.join("index.jsonl"),
        "firstTs": all[0]["ts"], "lastTs": all[2]["ts"], "truncated": false,
    });
    assert_eq!(summary, expected);
    let index: Vec<Value> =
        sandbox.read(dir.join("index.jsonl")).lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(index, all);
    assert_eq!((&manifest()["members"], &manifest()["cols"]), (&json!([member]), &json!(40)));
    assert!(manifest()["durationMicros"].as_u64() > Some(0));
    assert_eq!(keys(&manifest()["fingerprint"]), "backend fontFamily fontSize cellSize dpr theme");
    assert!(film_rows(&sandbox.read(dir.join("viewer.html"))).iter().any(|row| row.trim() == "Y"));
    assert_eq!(sandbox.export("deep/trace/recording.cast", "txt", &[]), "X\n");
}

#[test]
fn a_trace_ends_at_its_cap_and_can_keep_duplicates() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    client.start_line(ECHO, json!({"trace": {"dir": "t", "maxFrames": 2, "dedupe": false}}));
    show(&client, &["X"]);
    client.call("type", json!({"sessionId": "session-1", "text": "Z\n"}));
    client.call("wait", json!({"sessionId": "session-1", "for": "Z"}));
    let second = frames(&client, json!({"since": 1}))["frames"][0].clone();
    assert_eq!((&second["duplicate_of"], &second["png"]), (&json!(1), &json!("00002.png")));
    let summary = client.call("stop", json!({"sessionId": "session-1"})).json()["trace"].clone();
    assert_eq!((&summary["count"], &summary["truncated"]), (&json!(2), &json!(true)));
}

#[test]
fn endless_output_yields_frames_and_can_be_stopped() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    client.start_line(
        "while :; do echo $((i += 1)); read -t 0.002; done",
        json!({"trace": {"dir": "t", "debounceMs": 100}}),
    );
    wait_for_frames(&client, 3);
    assert!(
        client.call("stop", json!({"sessionId": "session-1"})).json()["trace"]["count"].as_u64() >= Some(3)
    );
}

#[test]
fn a_new_trace_clears_the_old_one_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.write("t/20240131.png", "a photograph");
    for letters in [&["Y", "Z"][..], &[]] {
        let client = sandbox.mcp(&[]);
        client.start_line(ECHO, json!({"trace": {"dir": "t"}}));
        show(&client, letters);
        // A server that ends completes its traces.
        client.close();
        assert!(sandbox.read("t/manifest.json").contains("\"members\": [\n"));
        assert_eq!(sandbox.project.join("t/00003.png").exists(), !letters.is_empty());
    }
    assert_eq!(sandbox.read("t/20240131.png"), "a photograph");
}

#[test]
fn a_bad_trace_starts_no_session_and_a_missing_one_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "");
    let client = sandbox.mcp(&[]);
    for (trace, message) in [
        (json!({"dir": "file/t"}), "cannot write the trace"),
        (json!({"dir": "t", "fontPath": "file"}), "font"),
    ] {
        client.refused("start", json!({"command": ["touch", "ran"], "trace": trace})).has(message);
    }
    assert_eq!((sandbox.project_files(), sandbox.live_ids()), (vec!["file".into()], vec![]));
    let id = client.start_line("echo hi; cat", json!({}))["sessionId"].clone();
    client.refused("trace", json!({"sessionId": id})).has("no trace");
    client.refused("trace", json!({"sessionId": "session-9"})).has("Session not found: session-9");
    // Empty text is no text, as in Termless.
    client.call("wait", json!({"sessionId": id, "for": ""})).has("hi");
    assert_eq!(client.call("stop", json!({"sessionId": id})).json()["trace"], Value::Null);
}

#[test]
fn a_synchronized_update_is_never_caught_half_drawn() {
    let sandbox = Sandbox::new();
    let events = [
        (0.0, "\x1b[?25lold"),
        (1.0, "\x1b[?2026h\r\x1b[Kne"),
        (1.3, "w\x1b[?2026l\x1b[?2026h\r\x1b[Kla"),
        (1.6, "st\x1b[?2026l"),
    ];
    sandbox.write("a.cast", cast(6, 1, &events));
    assert_eq!(film_rows(&sandbox.export("a.cast", "html", &[])), ["", "old", "new", "last"]);
    assert_eq!(sandbox.screenshot("a.cast", &["--at-ms", "1100"]), sandbox.draw((6, 1), "new", &[]));
}

#[test]
fn a_marker_ends_a_frame_however_soon_more_output_comes() {
    let sandbox = Sandbox::new();
    let rest = "[1.001, \"m\", \"next\"]\n[1.002, \"o\", \"\\rtwo\"]\n";
    sandbox.write("a.cast", cast(6, 1, &[(1.0, "\x1b[?25lone")]) + rest);
    assert_eq!(film_rows(&sandbox.export("a.cast", "html", &[])), ["", "one", "two"]);
}

#[test]
fn an_update_that_never_ends_does_not_stop_the_frames() {
    let sandbox = Sandbox::new();
    let ticks: Vec<String> = (0..30).map(|tick| format!("\r{tick}")).collect();
    let mut events = vec![(0.0, "\x1b[?25l\x1b[?2026h")];
    events.extend((0..).zip(&ticks).map(|(tick, text)| (f64::from(tick) / 10.0, text.as_str())));
    sandbox.write("a.cast", cast(6, 1, &events));
    let page = sandbox.export("a.cast", "html", &[]);
    assert!(film(&page)["frames"].as_array().unwrap().len() > 20, "{:?}", film_rows(&page));
    assert_eq!(sandbox.screenshot("a.cast", &[]), sandbox.draw((6, 1), "29", &[]));
}
