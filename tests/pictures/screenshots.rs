//! `term_screenshot`, Termless's `screenshot` and `termkeep screenshot`.

use crate::fixtures::cast;
use crate::pixels::{BACKGROUND, FOREGROUND, Pixels};
use crate::support::{Sandbox, json};

#[test]
fn a_past_moment_shows_as_it_was_even_after_the_end() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let command = r"stty -echo; printf '\033[48;2;255;0;0m \033[m one'; read x; sleep 0.1; printf '\r\033[48;2;0;0;255m \033[m two'";
    client.call(
        "term_start",
        json!({"session": "a", "command": command, "cols": 20, "rows": 3, "wait_for": "one"}),
    );
    let live = Pixels::inline(
        &client.call("term_screenshot", json!({"session": "a"})).is("state=running width=220 height=80"),
    );
    assert!(live.cell(0, 0).is_all([255, 0, 0]));
    client.call("term_send", json!({"session": "a", "keys": ["Enter"]}));
    client.call("term_wait", json!({"session": "a", "exit": true}));
    client.close();

    let client = sandbox.mcp(&[]);
    let frames = client.call("term_read", json!({"session": "a", "view": "frames", "grep": "one"})).body();
    let at_ms: u64 =
        frames.split("at_ms=").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert_eq!(
        Pixels::inline(&client.call("term_screenshot", json!({"session": "a", "at_ms": at_ms}))),
        live
    );
    let last = Pixels::inline(&client.call("term_screenshot", json!({"session": "a"})).is("state=exited"));
    assert!(last.cell(0, 0).is_all([0, 0, 255]));
    assert_eq!(sandbox.screenshot("a", &[]), last);
}

#[test]
fn png_and_svg_agree_on_size_theme_and_cursor() {
    let sandbox = Sandbox::new();
    // Scrolled lines must not move the cursor's row.
    sandbox.write("a.cast", cast(10, 3, &[(0.0, "1\r\n2\r\n3\r\n4\r\nab")]));
    let png = sandbox.screenshot("a.cast", &["--theme", "nord"]);
    sandbox
        .cli(&["screenshot", "a.cast", "-o", "a.SVG", "--theme", "nord"])
        .ok()
        .is("format=svg width=120 height=80");
    assert_eq!((png.size(), png.at(0, 0)), ((120, 80), [0x2e, 0x34, 0x40]));
    assert!(png.cell(2, 2).is_all([0xd8, 0xde, 0xe9]));
    let svg = sandbox.read("a.SVG");
    assert!(svg.contains(r##"<rect width="120" height="80" fill="#2e3440"/>"##), "{svg}");
    assert!(svg.contains(r##"<rect x="30" y="50" width="10" height="20" fill="#d8dee9"/>"##), "{svg}");
}

#[test]
fn markup_on_screen_stays_text_in_an_svg() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cast", cast(60, 2, &[(0.0, "</text><script>alert(\"&amp;\")</script>]]>\u{ffff}")]));
    let svg = sandbox.mcp(&[]).call("term_screenshot", json!({"session": "a.cast", "format": "svg"}));
    svg.has("&lt;/text&gt;&lt;script&gt;alert(&quot;&amp;amp;&quot;)&lt;/script&gt;]]&gt;")
        .lacks("<script")
        .lacks("\u{ffff}");
}

#[test]
fn an_svg_too_large_for_a_result_is_saved() {
    let sandbox = Sandbox::new();
    sandbox.record("a", r"for i in $(seq 280); do printf '\033[4%sm%s' $((i % 8)) x; done", &[]);
    let reply =
        sandbox.mcp(&[]).call("term_screenshot", json!({"session": "a", "format": "svg"})).lacks("<svg");
    assert!(sandbox.read(reply.field("path")).starts_with("<svg"));
}

#[test]
fn an_inline_image_is_at_most_2000_pixels_a_side_and_shows_every_cell() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    for (cols, rows) in [(198, 99), (199, 2), (300, 80), (10, 500), (1000, 500)] {
        sandbox.write(
            "a.cast",
            cast(cols, rows, &[(0.0, &format!("\x1b[?25l\x1b[{rows};{cols}H\x1b[48;2;255;0;0m "))]),
        );
        let picture = Pixels::inline(&client.call("term_screenshot", json!({"session": "a.cast"})));
        assert!(picture.width.max(picture.height) <= 2000 && picture.count([255, 0, 0]) > 0, "{picture:?}");
    }
    client.start_line("echo hi; cat", json!({"cols": 120, "rows": 40}));
    let picture = Pixels::inline(&client.call("screenshot", json!({"sessionId": "session-1", "dpr": 5})));
    assert!((1800..=2000).contains(&picture.width), "{picture:?}");
}

#[test]
fn themes_are_named_or_custom() {
    let sandbox = Sandbox::new();
    let background = |flags: &[&str]| sandbox.draw((2, 1), "", flags).at(0, 0);
    let names = ["dark", "light", "xterm", "dracula", "nord", "gruvbox", "solarized-dark", "solarized-light"];
    let backgrounds: std::collections::HashSet<_> =
        names.iter().map(|name| background(&["--theme", name])).collect();
    assert_eq!(backgrounds.len(), names.len());
    assert_eq!(background(&["--theme", r#"{"background": "rebeccapurple"}"#]), [0x66, 0x33, 0x99]);
    sandbox.configure(
        "[render]\ntheme = 'mine'\n[themes.mine]\nbackground = '#010203'\nbrightRed = '#040506'\n",
    );
    let picture = sandbox.draw((2, 1), "\x1b[101m ", &[]);
    assert_eq!((picture.at(0, 0), picture.cell(0, 0).at(0, 0)), ([1, 2, 3], [4, 5, 6]));
}

#[test]
fn termless_screenshot_takes_all_its_arguments() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    client.start_line(
        r"printf '\033[41m \033[m hi\033[1;30H\033[42m \033[m\nok'; cat",
        json!({"cols": 30, "rows": 3, "waitFor": "ok"}),
    );
    let call = |mut arguments: serde_json::Value| {
        arguments["sessionId"] = "session-1".into();
        client.call("screenshot", arguments)
    };
    let plain = Pixels::inline(&call(json!({})));
    assert_eq!(
        (plain.size(), plain.at(599, 0), plain.at(599, 119)),
        ((600, 120), [0x9e, 0xce, 0x6a], BACKGROUND)
    );
    let sizes = [
        (json!({"dpr": 1}), (300, 60)),
        (json!({"dpr": 1, "fontSize": 32}), (600, 120)),
        (json!({"cellWidth": 8, "cellHeight": 15}), (480, 90)),
        (json!({"cols": 5, "rows": 9}), (100, 360)),
    ];
    for (arguments, size) in sizes {
        assert_eq!(Pixels::inline(&call(arguments)).size(), size);
    }
    let theme = json!({"red": "#f00", "background": "#000", "cursor": "#0f0", "selectionBackground": "#fff"});
    let themed = Pixels::inline(&call(json!({"theme": theme})));
    assert_eq!([themed.at(0, 0), themed.at(599, 119), themed.at(45, 45)], [[255, 0, 0], [0; 3], [0, 255, 0]]);

    sandbox.write("serif.ttf", dejavu::serif::regular());
    assert_ne!(Pixels::inline(&call(json!({"fontPath": "serif.ttf"}))), plain);
    assert_eq!(Pixels::inline(&call(json!({"fontFamily": "'No Such Font', monospace"}))), plain);

    assert!(call(json!({"format": "svg"})).text.starts_with("<svg"));
    let saved = call(json!({"outputPath": "a.svg"})).json();
    assert_eq!((&saved["format"], &saved["mimeType"]), (&json!("svg"), &json!("image/svg+xml")));
    let saved = call(json!({"outputPath": "a.svg", "format": "png"})).json();
    assert_eq!(Pixels::open(saved["saved"].as_str().unwrap()), plain);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs fontconfig"]
fn an_installed_family_is_used_when_it_is_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.home.join(".fonts/serif.ttf"), dejavu::serif::regular());
    let client = sandbox.mcp(&[]);
    client.start_line("printf Hello; cat", json!({"waitFor": "Hello"}));
    let shot = |key: &str, value: &str| {
        Pixels::inline(&client.call("screenshot", json!({"sessionId": "session-1", key: value})))
    };
    let by_file = shot("fontPath", &sandbox.home.join(".fonts/serif.ttf").display().to_string());
    assert!(shot("fontFamily", "DejaVu Serif").differences(&by_file, 64) < 50);
    assert!(shot("fontFamily", "monospace").differences(&by_file, 64) > 200);
}

#[test]
fn bad_requests_say_what_is_wrong_and_keep_the_old_file() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cast", cast(80, 24, &[(0.0, "hi")]));
    sandbox.write("bad.ttf", "not a font");
    sandbox.write("cut.ttf", &dejavu::serif::regular()[..2000]);
    sandbox.write("old.png", "old");
    let cases: [(&[&str], &str); 12] = [
        (&["--theme", "plaid"], "the themes are dark, light"),
        (&["--theme", r#"{"red": "reddish"}"#], "red is \"reddish\""),
        (&["--theme", r#"{"mauve": "red"}"#], "no \"mauve\""),
        (&["--theme", "{"], "object of colour strings"),
        (&["--font", "bad.ttf"], "not a TrueType"),
        (&["--font", "cut.ttf"], "not a TrueType"),
        (&["--font", "none.ttf"], "none.ttf"),
        (&["--font", "."], "cannot read the font"),
        (&["--scale", "40"], "64 Mi pixels"),
        (&["--scale", "1e30"], "64 Mi pixels"),
        (&["--scale", "0"], "above 0"),
        (&["--font-size", "NaN"], "above 0"),
    ];
    for (flags, message) in cases {
        sandbox.cli(&[&["screenshot", "a.cast", "-o", "old.png"], flags].concat()).failed().has(message);
    }
    sandbox.cli(&["screenshot", "a.cast", "-o", "a.jpg"]).failed().has("png or svg");
    sandbox.cli(&["screenshot", "a.cast", "-o", "no/a.png"]).failed().has("does not exist");
    sandbox.cli(&["screenshot", "nobody"]).failed().has("nobody");
    assert_eq!(sandbox.read("old.png"), "old");
    assert_eq!(sandbox.project_files(), ["a.cast", "bad.ttf", "cut.ttf", "old.png"]);
}

#[test]
fn odd_termless_arguments_are_refused_or_drawn() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    client.start_line("printf '漢─█x'; cat", json!({"waitFor": "x"}));
    let refused = [
        (json!({"fontFamily": "No Such Font"}), "not installed"),
        (json!({"cols": 5000}), "limit"),
        (json!({"dpr": -1}), "above 0"),
        (json!({"dpr": 100, "outputPath": "a.png"}), "64 Mi"),
        (json!({"fontSize": 1e9, "cellWidth": 10, "cellHeight": 10}), "font size"),
    ];
    for (mut arguments, message) in refused {
        arguments["sessionId"] = "session-1".into();
        client.refused("screenshot", arguments).has(message);
    }
    for mut arguments in
        [json!({"cellWidth": 0.1}), json!({"cellHeight": 0.1}), json!({"fontSize": 0.01}), json!({"cols": 1})]
    {
        arguments["sessionId"] = "session-1".into();
        assert!(!Pixels::inline(&client.call("screenshot", arguments)).is_all(FOREGROUND));
    }
}
