//! Cast files that other programs wrote, or that have been damaged.

use crate::fixtures::{cast, film};
use crate::pixels::Pixels;
use crate::support::{Random, Sandbox, Value, json, rounds};

const V2: &str = r#"{"version": 2, "width": 20, "height": 4, "timestamp": 1.5e9, "env": {"TERM": null}, "theme": {}}
[0.1, "o", "caf\u00e9 \u001b[3"]
[0.2, "i", "typed"]
[0.3, "o", "1m漢\r\n"]
[0.4, "m", "halfway"]
[0.5, "r", "30x5"]
[0.6, "o", "end"]
"#;
const V3: &str = r#"{"version": 3, "term": {"cols": 20, "rows": 4, "theme": {}}, "tags": ["a"]}
# a comment
[0.1, "o", "caf\u00e9 \u001b[3"]
[0.1, "?", {"of": "the future"}]
[0.1, "o", "1m漢\r\n"]
[0.1, "m", "halfway"]
[0.1, "r", "30x5"]
[0.1, "o", "end"]
[0, "x", "0"]
"#;

#[test]
fn a_cast_plays_however_it_was_saved() {
    let sandbox = Sandbox::new();
    for original in [V2, V3] {
        let utf16 = format!("\u{feff}{original}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let texts = [
            original.into(),
            format!("\u{feff}{original}"),
            original.replace('\n', "\r\n"),
            format!("\n{}", original.replace('\n', "\n \n\n")),
            original.trim_end().into(),
            format!("{original}[9.0, \"o\", \"to"),
        ];
        for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
            sandbox.write("a.cast", bytes);
            assert_eq!(sandbox.export("a.cast", "txt", &[]), "café 漢\nend\n");
            let film = film(&sandbox.export("a.cast", "html", &[]));
            assert_eq!([&film["duration"], &film["chapters"][0]["at"]], [600, 400]);
        }
    }
}

#[test]
fn a_malformed_cast_is_named_by_line_by_every_command() {
    let sandbox = Sandbox::new();
    let after_a_blank = |line: &str| format!("{}\n{line}\n[9, \"o\", \"x\"]\n", cast(10, 2, &[(0.0, "hi")]));
    let cases = [
        (String::new(), "line 1: there is no asciicast header"),
        ("hello\n".into(), "line 1: not an asciicast header"),
        ("{\"version\": 4, \"width\": 80, \"height\": 24}\n".into(), "line 1: only asciicast versions 1"),
        ("{\"version\": 3}\n".into(), "line 1: the header gives no terminal size"),
        (cast(100_000, 2, &[]), "line 1: 100000 x 2 is over the limit"),
        (
            V3.replace(
                "\"tags\"",
                &format!("\"termkeep\": {{\"at_ms\": {}, \"keyframe\": \"\"}}, \"a\"", u64::MAX),
            ),
            "line 1: the start time",
        ),
        (after_a_blank("[1, \"o\"]"), "line 4: expected [time, code, data]"),
        (after_a_blank("[1, \"o\", 7]"), "line 4: the event's data must be a string"),
        (after_a_blank("[-1, \"o\", \"\"]"), "line 4: the time -1"),
        (after_a_blank("[1, \"r\", \"wide\"]"), "line 4: a resize must read"),
        (after_a_blank("[1, \"r\", \"0x0\"]"), "line 4: cols and rows must be positive"),
    ];
    for (text, message) in cases {
        sandbox.write("a.cast", text);
        for command in [
            &["screenshot"][..],
            &["replay"],
            &["scan"],
            &["export", "-o", "a.md"],
            &["compare", "-b", "vterm,vt100"],
        ] {
            let run = sandbox.cli(&[command, &["a.cast"]].concat());
            assert_eq!(run.stdout, "");
            run.failed().has(&format!("a.cast {message}"));
        }
    }
    sandbox.cli(&["replay", "none.cast"]).failed().has("cannot read");
}

#[test]
fn a_damaged_cast_is_played_or_refused_by_line() {
    let sandbox = Sandbox::new();
    let pieces = [
        "\n",
        "\"",
        ",",
        "]",
        "{",
        "\\",
        "-",
        "9",
        "1e308",
        "\u{feff}",
        "\0",
        "null",
        "\\ud800",
        "\\u0301",
        "\\u001b[",
        "\\u001b]8;",
        "\\u001b[?2026h",
        "\\u001b[?1049h",
        "\\u001b[999b",
        "\\u001b[9;2r",
        "\\u001bc",
        "👨‍👩‍👧",
        "\\t\\b",
        "\n[1,\"r\",\"1x1\"]\n",
    ];
    let commands: [&[&str]; 7] = [
        &["screenshot"],
        &["screenshot", "--format", "svg"],
        &["scan"],
        &["export", "-o", "out.gif"],
        &["export", "-o", "out.html"],
        &["export", "-o", "out.json"],
        &["export", "-o", "out.cast"],
    ];
    let mut outcomes = [0; 2];
    for seed in 0..rounds(150) {
        let mut random = Random(seed as u64);
        let mut bytes = random.pick(&[V2, V3]).as_bytes().to_vec();
        for _ in 0..=random.below(3) {
            // Most changes go inside the output, where they leave the line valid.
            let texts: Vec<usize> =
                memchr::memmem::find_iter(&bytes, b"\"o\", \"").map(|at| at + 6).collect();
            let at = if texts.is_empty() || random.below(3) == 0 {
                random.below(bytes.len() + 1)
            } else {
                *random.pick(&texts)
            };
            match random.below(8) {
                0 => bytes.truncate(at),
                1 => bytes.insert(at, random.below(256) as u8),
                2 => drop(bytes.drain(at..bytes.len().min(at + random.below(20)))),
                _ => drop(bytes.splice(at..at, random.pick(&pieces).bytes())),
            }
        }
        sandbox.write("a.cast", &bytes);
        let run = sandbox.cli(&[random.pick(&commands), &["a.cast"][..]].concat());
        let orderly = run.code == Some(0) || (run.code == Some(1) && run.stderr.contains("a.cast line "));
        assert!(orderly, "seed {seed}: {run:?}\n{}", String::from_utf8_lossy(&bytes));
        outcomes[usize::from(run.code == Some(0))] += 1;
    }
    assert!(outcomes.iter().all(|count| *count > 20), "{outcomes:?}");
}

#[test]
fn version_1_is_read_on_one_line_or_on_many() {
    let sandbox = Sandbox::new();
    let cast = json!({"version": 1, "width": 20, "height": 4, "stdout": [[0.1, "café\r\n"], [0.5, "end"]]});
    for text in [format!("{cast}"), format!("\u{feff}{cast:#}\n").replace('\n', "\r\n")] {
        sandbox.write("a.cast", text);
        assert_eq!(sandbox.export("a.cast", "txt", &[]), "café\nend\n");
        assert_eq!(film(&sandbox.export("a.cast", "html", &[]))["duration"], 600);
    }
}

#[test]
fn a_casts_idle_limit_theme_and_command_are_honoured_and_kept() {
    let sandbox = Sandbox::new();
    let theme = json!({"fg": "#ffffff", "bg": "#102030", "palette": (["#405060"; 16].join(":"))});
    let header = json!({"version": 2, "width": 9, "height": 2, "idle_time_limit": 0.5, "theme": theme, "command": "top"});
    sandbox.write("a.cast", format!("{header}\n[0, \"o\", \"a\"]\n[8, \"o\", \"b\"]\n"));
    assert_eq!(sandbox.screenshot("a.cast", &[]).at(0, 0), [0x10, 0x20, 0x30]);
    assert_eq!(sandbox.screenshot("a.cast", &["--theme", "xterm"]).at(0, 0), [0, 0, 0]);
    sandbox.export("a.cast", "gif", &[]);
    assert_eq!(Pixels::of_gif(sandbox.project.join("out.gif"))[0].1, 500);

    let exported = sandbox.export("a.cast", "cast", &["--cast-version", "2", "--speed", "4"]);
    let lines: Vec<Value> = exported.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!([&lines[0]["theme"], &lines[0]["command"]], [&theme, &json!("top")]);
    assert_eq!([&lines[0]["idle_time_limit"], &lines[2][0]], [0.125, 2.0]);
}
