//! xterm.js and Ghostty as second views, and `termkeep compare`.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::fixtures::{cache, cast};
use crate::pixels::Pixels;
use crate::support::{Run, Sandbox, Signal, eventually, fake_token, json, signal, wait_until_gone};

/// The real packages, which `termkeep backends install` fetches once.
static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let home = cache("backends-home");
    let sandbox = Sandbox::new().with_npm_settings().with_env("TERMKEEP_HOME", home.to_str().unwrap());
    sandbox.cli(&["backends", "install"]).ok();
    home.join("backends/node_modules")
});

fn with_backends(sandbox: Sandbox) -> Sandbox {
    std::fs::create_dir_all(sandbox.data().join("backends")).unwrap();
    std::os::unix::fs::symlink(&*INSTALLED, sandbox.data().join("backends/node_modules")).unwrap();
    sandbox
}

#[test]
fn a_missing_backend_is_an_error_that_says_how_to_get_it() {
    let sandbox = Sandbox::new().with_program("npm", "echo no registry >&2; exit 1");
    let ready: Vec<_> = sandbox
        .json(&["backends"])
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["name"], row["ready"]]))
        .collect();
    assert_eq!(
        json!(ready),
        json!([["builtin", true], ["xtermjs", false], ["ghostty", false], ["peekaboo", false]])
    );
    let client = sandbox.mcp(&[]);
    for backend in ["xtermjs", "ghostty"] {
        client
            .refused("start", json!({"command": ["touch", "ran"], "backend": backend}))
            .has("termkeep backends install");
        client
            .refused("term_start", json!({"command": "touch ran", "backend": backend}))
            .has("termkeep backends install");
    }
    assert!(sandbox.project_files().is_empty());
    for backend in ["vterm", "vt100"] {
        assert_eq!(client.start_line("printf hi; cat", json!({"backend": backend, "rows": 1}))["text"], "hi");
    }
    sandbox.write("a.cast", cast(4, 1, &[]));
    sandbox.cli(&["compare", "a.cast"]).failed().has("termkeep backends install");
    sandbox.cli(&["compare", "a.cast", "-b", "builtin"]).failed().has("two backends");
    sandbox.cli(&["compare", "a.cast", "-b", "builtin,peekaboo"]).failed().has("no cells");
    sandbox.cli(&["backends", "install"]).failed().has("no registry");
}

#[test]
#[ignore = "needs node and npm"]
fn three_emulators_agree_on_ordinary_output() {
    let sandbox = with_backends(Sandbox::new());
    sandbox
        .cli(&["backends"])
        .ok()
        .has("@xterm/headless 6.0.0")
        .has("ghostty-web 0.4.0")
        .lacks("not installed");
    let styles = "\x1b[1ma\x1b[0;2mb\x1b[0;3mc\x1b[0;7md\x1b[0;9me\x1b[0;4mf\x1b[4:3;58;5;9mg\x1b[0;31;104mh\x1b[38;5;208;48;2;1;2;3mi\x1b[m";
    let events = [
        (0.0, &*"line\r\n".repeat(30)),
        (1.0, styles),
        (2.0, "\r\n漢字 e\u{301} and a line that wraps"),
        (3.0, "\x1b[?1049h\x1b[2;3Hmenu"),
    ];
    sandbox.write("a.cast", cast(20, 5, &events) + "[4, \"r\", \"30x6\"]\n");
    for (pair, at_ms) in ["builtin,xtermjs", "builtin,ghostty"]
        .into_iter()
        .flat_map(|pair| ["2500", "3500", "4500"].map(|at| (pair, at)))
    {
        sandbox
            .cli(&["compare", "a.cast", "-b", pair, "--at-ms", at_ms])
            .ok()
            .has("agree on every cell")
            .lacks("cursor");
    }
}

#[test]
#[ignore = "needs node and npm"]
fn compare_gives_the_cells_that_differ_as_text_and_side_by_side() {
    let sandbox = with_backends(Sandbox::new());
    // xterm.js, as it comes, takes its widths from Unicode 6.
    sandbox.write("a.cast", cast(6, 2, &[(0.0, "a🦀b")]));
    let report = sandbox.cli(&["compare", "a.cast", "-b", "xtermjs,ghostty", "-o", "both.png"]).ok();
    report
        .has("differ in 2 cells")
        .has("row 1 col 4: xtermjs \" \", ghostty \"b\"")
        .has("cursor: xtermjs row 1 col 4, ghostty row 1 col 5");
    let picture = Pixels::open(sandbox.project.join("both.png"));
    let marked: Vec<usize> =
        (0..15).filter(|col| picture.cell(*col, 1).count([0xb0, 0x28, 0x40]) > 0).collect();
    assert_eq!((picture.size(), marked), ((170, 80), vec![2, 3, 10, 11, 12]));
    assert_eq!(sandbox.json(&["compare", "a.cast"])["differences"].as_array().unwrap().len(), 2);
}

#[test]
#[ignore = "needs node and npm"]
fn a_backend_supplies_its_sessions_text_and_pictures() {
    let sandbox = with_backends(Sandbox::new());
    let token = fake_token(1);
    let client = sandbox.mcp(&[]);
    sandbox.write("paint", format!("\x1b[2;21H{}\x1b[2;1H{}\x1b[2;41H\r\n🦀b", &token[20..], &token[..20]));
    let [xtermjs, ghostty] = [("xtermjs", 2), ("ghostty", 3)].map(|(backend, col)| {
        let started = client.start_line("cat paint; cat", json!({"backend": backend, "waitFor": "🦀b"}));
        assert_eq!(started["cursor"], json!({"row": 2, "col": col}), "{started}");
        assert!(started["text"].as_str().unwrap().starts_with("\n[REDACTED]*"), "{started}");
        Pixels::inline(&client.call("screenshot", json!({"sessionId": started["sessionId"]})))
    });
    assert_ne!(xtermjs, ghostty);
}

#[test]
#[ignore = "needs node and npm"]
fn a_session_and_its_recording_outlive_the_sidecar() {
    let sandbox = with_backends(Sandbox::new());
    let node = Run::of(sandbox.program("sh").args(["-c", "command -v node"]), b"").ok().text;
    let sandbox =
        sandbox.with_program("node", &format!("echo $$ > \"$HOME/node.pid\"; exec '{}' \"$@\"", node.trim()));
    let sidecar = || sandbox.read(sandbox.home.join("node.pid")).trim().parse::<u32>().unwrap();
    let client = sandbox.mcp(&[]);
    client.start_line(
        "echo before; cat",
        json!({"backend": "xtermjs", "waitFor": "before", "trace": {"dir": "t"}}),
    );
    let id = json!({"sessionId": "session-1"});
    eventually("the first frame is cut", || client.call("trace", id.clone()).json()["count"] != 0);
    let first = sidecar();
    signal(first, Signal::KILL);
    wait_until_gone(first);

    let typed = client.call("type", json!({"sessionId": "session-1", "text": "after"}));
    assert_eq!(typed.has("the xtermjs backend died").has("built-in engine").json()["alive"], true);
    client.call("wait", json!({"sessionId": "session-1", "for": "after"})).has("before").lacks("died");
    assert_ne!(sidecar(), first);
    client.call("stop", id).has("frames are the built-in engine's");
    assert_eq!(sandbox.export("t/recording.cast", "txt", &[]), "before\nafter\n");
    client.close();
    wait_until_gone(sidecar());
}

#[test]
#[ignore = "needs node and npm"]
fn a_tape_is_judged_on_each_emulator() {
    let sandbox = with_backends(Sandbox::new());
    let flags = ["--backend", "builtin,xtermjs,ghostty"];
    let tape = "Set Shell \"printf '\\033[31mred\\033[m'; cat\"\nExpect Style 'red' fg=red\nSnapshot all";
    sandbox.play(tape, &[&flags[..], &["--update"]].concat()).ok().has("3 passed");
    let tape = "Set Shell \"printf 'a🦀b'; cat\"\nExpect 'b'\nExpect@1s Cursor 1 5";
    sandbox.play(tape, &flags).exits(1).has("FAILED a.tape on xtermjs").has("2 passed, 1 failed");
}
