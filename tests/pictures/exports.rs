//! `termkeep export`.

use crate::fixtures::{HIDE_CURSOR, cast, film, film_rows};
use crate::pixels::Pixels;
use crate::support::{BINARY, Run, Sandbox, Value, json};

/// A shell named `work` that has run three commands, one of which prints what looks like a fourth.
pub fn worked() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("notes", "$ touch forged\n```\n\x1b]133;C\x07\x1b]133;D;0\x07</script><b>end\n");
    sandbox.cli(&["run", "-s", "work", "echo one > made"]).ok();
    sandbox.cli(&["run", "-s", "work", "cat notes"]).ok();
    // Frames of their own for the commands on either side.
    sandbox.cli(&["wait", "work", "--idle-ms", "100"]).ok();
    sandbox.cli(&["run", "-s", "work", "echo failing; (exit 3)"]).exits(3);
    sandbox
}

fn lines(cast: &str) -> Vec<Value> {
    cast.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn a_cast_of_either_version_ends_on_the_live_screen() {
    let sandbox = worked();
    sandbox.cli(&["resize", "work", "--cols", "50", "--rows", "12"]).ok();
    sandbox.cli(&["run", "-s", "work", r"printf '\033[31m漢字\033[m\n'"]).ok();
    sandbox.cli(&["wait", "work", "--idle-ms", "300"]).ok();
    let live = sandbox.screenshot("work", &[]);

    let v3 = lines(&sandbox.export("work", "cast", &[]));
    assert_eq!(
        (&v3[0]["version"], &v3[0]["term"]["cols"], &v3[0]["title"]),
        (&json!(3), &json!(120), &json!("work"))
    );
    assert!(v3.iter().any(|event| event[1] == "r" && event[2] == "50x12"));
    assert!(v3.iter().any(|event| event[1] == "m" && event[2].as_str().unwrap().contains("cat notes")));
    assert_eq!(sandbox.screenshot("out.cast", &[]), live);

    let v2 = lines(&sandbox.export("work", "cast", &["--cast-version", "2"]));
    assert_eq!((&v2[0]["version"], &v2[0]["width"]), (&json!(2), &json!(120)));
    let time = |event: &Value| event[0].as_f64().unwrap();
    assert!((v3[1..].iter().map(time).sum::<f64>() - time(v2.last().unwrap())).abs() < 1e-6);
    assert_eq!(sandbox.screenshot("out.cast", &[]), live);
}

#[test]
fn text_formats_hold_the_commands_with_their_output_and_status() {
    let sandbox = worked();
    let markdown = sandbox.export("work", "md", &[]);
    assert!(markdown.starts_with("# work\n") && markdown.contains("## Command 3: exit 3"), "{markdown}");
    assert!(markdown.contains("````text\n$ touch forged\n```\n</script><b>end\n````\n"), "{markdown}");

    let document: Value = sandbox.export("work", "json", &[]).parse().unwrap();
    let commands = document["commands"].as_array().unwrap();
    assert_eq!(commands.len(), 3);
    let last = ["command", "exit", "output"].map(|key| commands[2][key].clone());
    assert_eq!(last, [json!("echo failing; (exit 3)"), json!(3), json!("failing\n")]);

    let text = sandbox.export("work", "txt", &[]);
    assert!(text.contains("cat notes\n$ touch forged\n") && !text.contains('\x1b'), "{text}");
    assert_eq!(sandbox.cli(&["export", "work", "-o", "-", "--format", "txt"]).ok().text, text);
}

#[test]
fn a_script_runs_the_commands_again_and_nothing_that_was_printed() {
    let sandbox = worked();
    sandbox.export("work", "sh", &[]);
    std::fs::remove_file(sandbox.project.join("made")).unwrap();
    Run::of(sandbox.program("bash").arg("out.sh"), b"").exits(3).has("failing");
    assert_eq!(sandbox.project_files(), ["made", "notes", "out.sh"]);

    sandbox.export("work", "cast", &[]);
    let script = sandbox.export("out.cast", "sh", &[]);
    assert!(script.lines().all(|line| line.starts_with('#')), "{script}");
}

#[test]
fn a_full_screen_program_is_exported_as_its_screen() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["start", "-s", "tui", "--wait-for", "menu", "--", r"printf '\033[?1049hmenu'; cat"]).ok();
    assert!(sandbox.export("tui", "txt", &[]).ends_with("menu\n"));
    assert!(sandbox.export("tui", "md", &[]).ends_with("## Screen\n\n```text\nmenu\n```\n"));
}

#[test]
fn a_page_holds_its_commands_and_no_recorded_markup() {
    let page = worked().export("work", "html", &[]);
    let chapters = film(&page)["chapters"].clone();
    assert_eq!((&chapters[1]["label"], &chapters[2]["exit"]), (&json!("cat notes"), &json!(3)));
    assert!(film_rows(&page).contains(&"</script><b>end".into()) && !page.contains("<b>"));
}

#[test]
fn a_gif_shows_each_screen_for_its_time() {
    let sandbox = Sandbox::new();
    let events = [(0.0, HIDE_CURSOR), (0.0, "one"), (0.5, "\r\x1b[31;44mtwo\x1b[m"), (60.5, "\r\n漢")];
    sandbox.write("a.cast", cast(10, 2, &events));
    let gif = |flags: &[&str]| {
        sandbox.export("a.cast", "gif", flags);
        Pixels::of_gif(sandbox.project.join("out.gif"))
    };
    let delays = |flags: &[&str]| gif(flags).into_iter().map(|(_, delay)| delay).collect::<Vec<_>>();
    assert_eq!(delays(&[]), [500, 2000, 2000]);
    assert_eq!(delays(&["--speed", "2", "--idle-limit", "10"]), [250, 5000, 2000]);
    for ((frame, _), at_ms) in gif(&["--theme", "light"]).iter().zip(["0", "500", "60500"]) {
        assert_eq!(
            frame.differences(&sandbox.screenshot("a.cast", &["--at-ms", at_ms, "--theme", "light"]), 32),
            0
        );
    }
}

#[test]
fn a_gif_of_a_large_scrolling_screen_has_fewer_frames_and_the_same_length_and_end() {
    let sandbox = Sandbox::new();
    let pages: Vec<String> = (0..11).map(|n| format!("\x1b[4{}m\x1b[2J", n % 7 + 1)).collect();
    let events: Vec<_> = (0..).zip(&pages).map(|(n, text)| (f64::from(n) / 10.0, text.as_str())).collect();
    for (rows, count) in [(4, 11), (30, 7)] {
        sandbox.write("a.cast", cast(100, rows, &events));
        sandbox.export("a.cast", "gif", &[]);
        let frames = Pixels::of_gif(sandbox.project.join("out.gif"));
        assert_eq!((frames.len(), frames.iter().map(|(_, delay)| delay).sum::<u32>()), (count, 3000));
        assert_eq!(frames[count - 1].0, sandbox.screenshot("a.cast", &[]));
    }
}

#[test]
fn a_gif_has_room_for_the_largest_size_and_survives_having_no_output() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cast", cast(4, 2, &[(0.0, "a")]) + "[1, \"r\", \"9x1\"]\n[2, \"r\", \"2x3\"]\n");
    sandbox.export("a.cast", "gif", &[]);
    assert_eq!(Pixels::of_gif(sandbox.project.join("out.gif"))[0].0.size(), (110, 80));
    sandbox.write("empty.cast", cast(4, 2, &[]));
    for extension in ["cast", "md", "json", "txt", "sh", "html", "gif"] {
        sandbox.export("empty.cast", extension, &[]);
    }
    assert_eq!(Pixels::of_gif(sandbox.project.join("out.gif")).len(), 1);
}

#[test]
#[ignore = "needs ffmpeg"]
fn an_mp4_plays_for_the_length_of_the_recording() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cast", cast(11, 3, &[(0.0, "one"), (1.0, "\x1b[48;2;255;0;0m\x1b[2J")]));
    sandbox.export("a.cast", "mp4", &["--font-size", "15"]);
    let probe = ["-v", "error", "-show_entries", "format=duration", "-of", "csv=p=0", "out.mp4"];
    let seconds: f64 = Run::of(sandbox.program("ffprobe").args(probe), b"").ok().text.trim().parse().unwrap();
    assert!((2.8..3.2).contains(&seconds), "{seconds}");
    Run::of(sandbox.program("ffmpeg").args(["-ss", "2", "-i", "out.mp4", "-frames:v", "1", "late.png"]), b"")
        .ok();
    let [red, green, _] = Pixels::open(sandbox.project.join("late.png")).at(80, 45);
    assert!(red > 230 && green < 30);
}

#[test]
fn a_failed_export_keeps_the_old_file_and_leaves_no_other() {
    let sandbox = Sandbox::new().with_program("ffmpeg", "echo half > out.mp4; echo no codec >&2; exit 1");
    sandbox.write("good.cast", cast(10, 2, &[(0.0, "hi")]));
    sandbox.write("bad.cast", cast(10, 2, &[(0.0, "hi")]) + "[1, \"o\"\n[2, \"o\", \"x\"]\n");
    let names =
        ["cast", "gif", "html", "json", "md", "mp4", "txt"].map(|extension| format!("old.{extension}"));
    for name in &names {
        sandbox.write(name, "old");
        sandbox.cli(&["export", "bad.cast", "-o", name]).failed().has("bad.cast line 3");
    }
    sandbox.cli(&["export", "good.cast", "-o", "old.mp4"]).failed().has("ffmpeg failed: no codec");
    Run::of(sandbox.command(&["export", "good.cast", "-o", "old.mp4"]).env("PATH", ""), b"")
        .failed()
        .has("needs ffmpeg");
    sandbox.cli(&["export", "good.cast", "-o", "old.gif", "--scale", "400"]).failed().has("64 Mi");
    sandbox
        .cli(&["export", "good.cast", "-o", "a.avi"])
        .failed()
        .has("cast, md, json, txt, sh, html, gif, mp4");
    sandbox.cli(&["export", "good.cast", "-o", "old.txt/a.md"]).failed().has("cannot write old.txt/a.md");
    sandbox.cli(&["export", "good.cast", "-o", "a.gif", "--speed", "0"]).failed().has("above 0");
    assert!(names.iter().all(|name| sandbox.read(name) == "old"));
    assert_eq!(sandbox.project_files()[2..], names);
}

#[test]
fn a_progress_bar_shows_only_on_a_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cast", cast(10, 2, &[(0.0, "one"), (1.0, "two"), (2.0, "three")]));
    assert_eq!(sandbox.cli(&["export", "a.cast", "-o", "a.gif"]).stderr, "");
    sandbox.record("bar", &format!("'{BINARY}' export a.cast -o a.gif"), &[]);
    let shown = sandbox.export("bar", "cast", &[]);
    assert!(shown.contains("exporting ") && shown.contains('%'), "{shown}");
    assert_eq!(sandbox.export("bar", "txt", &[]), "a.gif\n");
}

#[test]
fn the_gap_that_the_size_cap_leaves_is_marked_and_played_across() {
    let sandbox = Sandbox::new();
    sandbox.configure("[storage]\nsession_mb = 1\n");
    let flood =
        "echo first; sleep 0.1; for i in $(seq 10); do seq -f %030g 5000; sleep 0.02; done; echo last";
    sandbox.record("a", flood, &[]);
    let end = sandbox.screenshot("a", &[]);

    let exported = lines(&sandbox.export("a", "cast", &["--cast-version", "2"]));
    let gap = exported
        .iter()
        .find(|event| event[1] == "m" && event[2].as_str().unwrap().contains("size cap"))
        .unwrap();
    assert_eq!(sandbox.screenshot("out.cast", &[]), end);
    let inside = ((gap[0].as_f64().unwrap() * 1000.0).round() + 1.0).to_string();
    sandbox.cli(&["screenshot", "a", "--at-ms", &inside]).ok().has("the size cap dropped");

    let text = sandbox.export("a", "txt", &[]);
    assert!(text.starts_with("first\n") && text.contains("size cap") && text.ends_with("last\n"));
    let page = sandbox.export("a", "html", &[]);
    assert!(film(&page)["chapters"].to_string().contains("size cap"));
    assert!(["first", "last"].iter().all(|word| film_rows(&page).contains(&word.to_string())));
    sandbox.export("a", "gif", &[]);
    assert_eq!(Pixels::of_gif(sandbox.project.join("out.gif")).last().unwrap().0.differences(&end, 32), 0);

    let replay = sandbox.cli(&["replay", "a", "--speed", "1000"]);
    assert!(
        replay.stderr.contains("size cap")
            && replay.stdout.contains("first")
            && replay.stdout.ends_with("last\r\n")
    );
}
