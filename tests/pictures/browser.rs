//! Exports in the programs that people open them with.

use crate::exports::worked;
use crate::fixtures::{cache, cast};
use crate::pixels::Pixels;
use crate::support::{Run, Sandbox, Value, json};

/// Opens a file of the project in Chromium, in which no host name resolves.
fn chromium(sandbox: &Sandbox, file: &str, flags: &[&str]) -> String {
    let mut command = sandbox.program("chromium");
    command.args(["--headless", "--disable-gpu", "--disable-background-networking", "--hide-scrollbars"]);
    command.args([
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--no-proxy-server",
        "--virtual-time-budget=20000",
    ]);
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    Run::of(command.args(flags).arg(format!("file://{}", sandbox.project.join(file).display())), b"")
        .ok()
        .text
}

/// What the function `script` returns, in a page that holds `html`.
fn evaluate(sandbox: &Sandbox, html: &str, script: &str) -> Value {
    let report = "document.body.textContent = `<<${encodeURIComponent(JSON.stringify(result))}>>`";
    let run = format!(
        "<script type=module>const result = await (async () => {{{script}}})().catch(String); {report}</script>"
    );
    sandbox.write("page.html", format!("{html}{run}"));
    let page = chromium(sandbox, "page.html", &["--dump-dom"]);
    let encoded = page.split_once("&lt;&lt;").and_then(|(_, rest)| rest.split_once("&gt;&gt;"));
    let mut parts = encoded.unwrap_or_else(|| panic!("the script did not finish:\n{page}")).0.split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(part[2..].bytes());
    }
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
#[ignore = "needs chromium"]
fn the_page_seeks_lists_commands_and_loads_nothing() {
    let sandbox = worked();
    let script = r#"
        const one = (selector) => document.querySelector(selector), shown = () => one(".screen").textContent;
        const end = shown(), commands = [...document.querySelectorAll(".player-chapters button")];
        const settle = () => new Promise((done) => setTimeout(done, 100));
        commands[1].click();
        await settle();
        const second = shown(), bar = one("[type=range]");
        bar.value = 0;
        bar.dispatchEvent(new Event("input"));
        const start = shown(), query = one("[type=search]");
        query.value = "FORGED";
        query.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
        await settle();
        const found = shown();
        // Headless time brings no animation frames.
        window.requestAnimationFrame = (step) => setTimeout(step, 16);
        one(".player-play").click();
        await new Promise((done) => setTimeout(done, 10000));
        return { end, second, start, found, played: shown(), button: one(".player-play").textContent,
            commands: commands.map((button) => button.querySelector("code").textContent),
            markup: document.querySelectorAll("b").length, loaded: performance.getEntriesByType("resource").length };
    "#;
    let seen = evaluate(&sandbox, &sandbox.export("work", "html", &[]), script);
    let shows =
        |moment: &str, text: &str| seen[moment].as_str().unwrap_or_else(|| panic!("{seen}")).contains(text);
    assert!(
        shows("end", "failing") && shows("second", "</script><b>end") && !shows("second", "failing"),
        "{seen}"
    );
    assert!(!shows("start", "made") && shows("found", "forged"), "{seen}");
    assert_eq!((&seen["played"], &seen["button"]), (&seen["end"], &json!("Play")));
    assert_eq!(seen["commands"], json!(["echo one > made", "cat notes", "echo failing; (exit 3)"]));
    assert_eq!([&seen["markup"], &seen["loaded"]], [0, 0]);
}

#[test]
#[ignore = "needs chromium"]
fn a_browser_draws_the_svg_as_the_png_is_drawn() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.cast",
        cast(60, 4, &[(0.0, "┌─┬─┐ \x1b[44m  \x1b[m ▄█░⣿ \x1b[4:2m   \x1b[m\r\n└─┴─┘\r\n<a>&\r\n")]),
    );
    let png = sandbox.screenshot("a.cast", &[]);
    sandbox.cli(&["screenshot", "a.cast", "-o", "a.svg"]).ok();
    chromium(&sandbox, "a.svg", &["--screenshot=svg.png", "--window-size=800,400"]);
    let svg = Pixels::open(sandbox.project.join("svg.png"));
    // Only the third row is left to the browser's fonts.
    for row in [0, 1, 3] {
        assert_eq!(
            svg.cells((0, row), (60, 1)).differences(&png.cells((0, row), (60, 1)), 8),
            0,
            "row {row}"
        );
    }
    assert!((0..4).all(|col| !svg.cell(col, 2).is_all(svg.at(0, 0))));
}

#[test]
#[ignore = "needs chromium, node and npm"]
fn casts_of_both_versions_play_in_the_asciinema_player() {
    let sandbox = worked().with_npm_settings();
    let dir = cache("asciinema-player");
    let install = ["install", "--prefix", ".", "--ignore-scripts", "--no-audit", "asciinema-player@3.17.0"];
    Run::of(sandbox.program("npm").args(install).current_dir(&dir), b"").ok();
    let player = dir.join("node_modules/asciinema-player/dist/bundle/asciinema-player.min.js");
    let html = format!(
        "<!doctype html><meta charset=utf-8><body><script src=\"file://{}\"></script>",
        player.display()
    );
    for version in ["2", "3"] {
        let data = json!(sandbox.export("work", "cast", &["--cast-version", version]))
            .to_string()
            .replace('<', "\\u003c");
        let script = format!(
            "window.requestAnimationFrame = (step) => setTimeout(step, 16);
            const player = AsciinemaPlayer.create({{ data: {data} }}, document.body, {{ speed: 100 }});
            await new Promise((done, fail) => {{ player.addEventListener('ended', done); player.play().catch(fail); }});
            await new Promise((done) => setTimeout(done, 500));
            return document.body.textContent;"
        );
        let shown = evaluate(&sandbox, &html, &script).to_string();
        assert!(shown.contains("$ touch forged") && shown.contains("failing"), "v{version}: {shown}");
    }
}

#[test]
#[ignore = "needs asciinema"]
fn a_cast_goes_to_asciinema_and_comes_from_it() {
    let sandbox = worked();
    sandbox.export("work", "cast", &["--cast-version", "2"]);
    sandbox.record("play", "asciinema play -s 100 out.cast", &[]);
    sandbox
        .cli(&["read", "play", "--view", "log"])
        .ok()
        .is("exit=0")
        .has("$ touch forged\n")
        .has(": failing\n");
    sandbox.record("rec", "asciinema rec -q -c 'echo recorded 漢字' theirs.cast", &[]);
    assert_eq!(sandbox.export("theirs.cast", "txt", &[]), "recorded 漢字\n");
}
