//! No picture or export shows a secret, however it was printed or recorded; `scan` finds them.

use crate::fixtures::{cast, film_rows};
use crate::pixels::Pixels;
use crate::support::{Sandbox, fake_token, json};

const WAYS: [&str; 7] = ["plain", "split", "coloured", "wrapped", "piecemeal", "backwards", "scrolled off"];

/// The writes that put `token` on a screen of 50 columns in one of these ways.
fn writes(way: &str, token: &str) -> Vec<String> {
    let piece = |n: usize| format!("\x1b[2;{}H{}\x1b[5;1H.", 3 + 10 * n, &token[10 * n..][..10]);
    match way {
        "plain" => vec![format!("a {token} b\r\n")],
        "split" => vec![format!("a {}", &token[..2]), token[2..15].into(), format!("{} b\r\n", &token[15..])],
        "coloured" => vec![format!("\x1b[31m{}\x1b[1;32m{}\x1b[m\r\n", &token[..12], &token[12..])],
        "wrapped" => vec![format!("{:35}{token}\r\n", "")],
        "piecemeal" => (0..4).map(piece).collect(),
        "backwards" => (0..4).rev().map(piece).chain(["\x1b[?1049hgone".into()]).collect(),
        _ => vec![(0..4).map(piece).collect::<String>() + &"\r\n".repeat(20)],
    }
}

fn cast_of(writes: &[String]) -> String {
    let events: Vec<_> = (0..).zip(writes).map(|(n, text)| (f64::from(n) * 0.2, text.as_str())).collect();
    cast(50, 6, &events)
}

#[track_caller]
fn assert_hidden(token: &str, text: &str, what: &str) {
    let leak = (4..token.len() - 8).map(|at| &token[at..at + 8]).find(|part| text.contains(part));
    assert_eq!(leak, None, "{what} shows part of the token");
}

#[track_caller]
fn assert_exports_hide(sandbox: &Sandbox, subject: &str, token: &str, way: &str) {
    for extension in ["md", "json", "txt", "sh", "html", "cast"] {
        assert_hidden(token, &sandbox.export(subject, extension, &[]), &format!("{way}: {extension}"));
    }
    // As a player that knows nothing of secrets would show it.
    let played = film_rows(&sandbox.export("out.cast", "html", &["--no-redact"])).join("\n");
    assert_hidden(token, &played, &format!("{way}: the cast when played"));
    sandbox.cli(&["scan", "out.cast", "--strict"]).ok();
    assert_hidden(
        token,
        &sandbox.cli(&["replay", subject, "--speed", "1000"]).ok().text,
        &format!("{way}: replay"),
    );
    sandbox.cli(&["screenshot", subject, "-o", "a.svg"]).ok();
    assert_hidden(token, &sandbox.read("a.svg"), &format!("{way}: svg"));
}

#[test]
fn exports_of_a_foreign_cast_hide_its_secrets() {
    let sandbox = Sandbox::new();
    let token = fake_token(1);
    for way in WAYS {
        sandbox.write("a.cast", cast_of(&writes(way, &token)));
        sandbox
            .cli(&["scan", "a.cast", "--strict"])
            .exits(1)
            .has("github-token: 1 secret exposed")
            .lacks(&token[4..]);
        assert_exports_hide(&sandbox, "a.cast", &token, way);
    }
}

#[test]
fn pictures_of_two_different_secrets_are_the_same() {
    let sandbox = Sandbox::new();
    for way in WAYS {
        let pictures = |flags: &[&str]| {
            [1, 2].map(|seed| {
                // How much of the public prefix stays in view depends on the first character after it.
                let mut token = fake_token(seed);
                token.replace_range(4..5, "7");
                sandbox.write("a.cast", cast_of(&writes(way, &token)));
                sandbox.export("a.cast", "gif", flags);
                (sandbox.screenshot("a.cast", flags), Pixels::of_gif(sandbox.project.join("out.gif")))
            })
        };
        let [a, b] = pictures(&[]);
        let [raw_a, raw_b] = pictures(&["--no-redact"]);
        assert_eq!(a, b, "{way}");
        assert!(raw_a != raw_b || way == "scrolled off", "{way}");
    }
}

#[test]
fn exports_of_a_session_hide_its_secrets_even_if_it_was_recorded_unmasked() {
    let token = fake_token(3);
    for flags in [&[][..], &["--no-redact"]] {
        let sandbox = Sandbox::new();
        for (index, way) in WAYS.into_iter().enumerate() {
            let name = format!("s{index}");
            let files =
                (0..).zip(writes(way, &token)).map(|(n, text)| sandbox.write(format!("{name}-{n}"), text));
            let line: String = files.map(|path| format!("cat {}; sleep 0.03; ", path.display())).collect();
            sandbox
                .cli(
                    &[&["start", "-s", &name, "--cols", "50", "--rows", "6"], flags, &["--", &line]].concat(),
                )
                .ok();
            sandbox.cli(&["wait", &name, "--exit"]).ok();
            assert_exports_hide(&sandbox, &name, &token, &format!("{way} {flags:?}"));
        }
        match sandbox.cli(&["scan", "s0", "--strict"]) {
            scan if flags.is_empty() => scan.ok().has("github-token: masked when it was recorded"),
            scan => scan.exits(1).has("github-token: 1 secret exposed"),
        };
    }
}

#[test]
fn a_secret_that_is_painted_letter_by_letter_is_covered_before_it_is_whole() {
    let sandbox = Sandbox::new();
    let token = fake_token(4);
    let letters = token.char_indices().map(|(col, c)| format!("\x1b[2;{}H{c}\x1b[5;2H", col + 2));
    sandbox.write("a.cast", cast_of(&letters.collect::<Vec<_>>()));
    assert_exports_hide(&sandbox, "a.cast", &token, "letter by letter");
    assert_eq!(sandbox.screenshot("out.cast", &["--no-redact"]), sandbox.screenshot("a.cast", &[]));
}

#[test]
fn text_that_could_only_begin_a_secret_shows_at_its_own_time() {
    let sandbox = Sandbox::new();
    for prompt in ["Password:", "pick one: g", "A"] {
        sandbox.write("a.cast", cast(20, 2, &[(0.0, prompt), (5.0, "\r\n")]));
        let waiting = sandbox.screenshot("a.cast", &["--at-ms", "1000"]);
        assert_eq!(waiting, sandbox.screenshot("a.cast", &["--at-ms", "1000", "--no-redact"]), "{prompt}");
    }
}

#[test]
fn a_secret_in_a_command_is_in_no_export() {
    let sandbox = Sandbox::new();
    let token = fake_token(5);
    sandbox.cli(&["--no-redact", "run", "-s", "a", &format!("echo {token}")]).ok().has(&token);
    assert_exports_hide(&sandbox, "a", &token, "command");
    assert!(sandbox.export("a", "sh", &[]).contains("# A secret was removed from this:\necho [REDACTED]"));
}

#[test]
fn secrets_that_a_cast_holds_off_screen_are_found_and_never_exported() {
    let sandbox = Sandbox::new();
    let token = fake_token(6);
    let header = json!({"version": 2, "width": 20, "height": 2});
    let with = |key: &str, value| {
        let mut header = header.clone();
        header[key] = value;
        format!("{header}\n")
    };
    let event = |code: &str, text: &str| format!("{}\n", json!([1, code, text]));
    let casts = [
        with("title", json!(token)),
        with("command", json!(format!("deploy {token}"))),
        with("env", json!({"GH": token})),
        format!("{header}\n{}", event("m", &token)),
        format!("{header}\n{}", event("o", &format!("\x1b]0;{token}\x07"))),
        format!(
            "{header}\n{}",
            token.split_inclusive(|_| true).map(|key| event("i", key)).collect::<String>()
        ),
    ];
    for text in casts {
        sandbox.write("a.cast", &text);
        assert_eq!(sandbox.json(&["scan", "a.cast"])["exposed"], json!({"github-token": 1}), "{text}");
        assert_exports_hide(&sandbox, "a.cast", &token, &text);
    }
    sandbox.cli(&["scan", "a.cast", "--no-redact"]).failed().has("turned off");
}

#[test]
fn a_trace_hides_secrets_in_its_files_and_pictures() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let pictures = [7, 8].map(|seed| {
        let token = fake_token(seed);
        sandbox.write("paint", [writes("coloured", &token), writes("piecemeal", &token)].concat().concat());
        let started =
            client.start_line("cat paint", json!({"cols": 50, "waitFor": ".", "trace": {"dir": "t"}}));
        let last = client.call("stop", json!({"sessionId": started["sessionId"]})).json()["trace"]["count"]
            .as_u64()
            .unwrap();
        for name in ["index.jsonl", "recording.cast", "viewer.html"] {
            assert_hidden(&token, &sandbox.read(format!("t/{name}")), name);
        }
        Pixels::open(sandbox.project.join(format!("t/{last:05}.png")))
    });
    assert_eq!(pictures[0], pictures[1]);
}
