//! The language of tapes, and the files that they make.

use crate::pixels::Pixels;
use crate::support::{Sandbox, Signal, eventually, signal, wait_until_gone};

#[test]
fn a_tape_plays_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let tape =
        "# A comment\nSet Cols 30\nType 'echo é$((6 * 7))x' Backspace Enter # another\nExpect /^é42$/\n";
    let utf16 = format!("\u{feff}{tape}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        tape.into(),
        format!("\u{feff}{tape}"),
        tape.replace('\n', "\r\n"),
        tape.replace('\n', " \t\n\n"),
        tape.trim_end().to_lowercase(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        sandbox.write("a.tape", bytes);
        sandbox.cli(&["play", "a.tape"]).ok().has("ok a.tape (1 assertion");
    }
    assert_eq!(sandbox.live_ids(), [""; 0]);
    sandbox.cli(&["recall", "echo"]).ok().lacks("trace:");
}

#[test]
fn every_fault_is_named_by_place_and_nothing_runs() {
    let sandbox = Sandbox::new();
    let tape = "Type 'touch ran' Enter\nTpye 'a'\nSet FontSize big\n  Enter 99999\nExpect /(/\nType \"open\n";
    for flags in [&["--check"][..], &[]] {
        let said = sandbox.play(tape, flags).failed();
        let said = said.has("a.tape:2:1: unknown command \"Tpye\"; the nearest is Type").has("a.tape:3:14: ");
        said.has("a.tape:4:9: ").has("a.tape:5:8: bad regex").has("a.tape:6:6: ");
    }
    sandbox.play("Type 'touch ran' Enter\nExpect Exit 0", &["--check"]).ok();
    sandbox
        .play("Require no-such-program\nType 'touch ran' Enter", &[])
        .failed()
        .has("a.tape:1:1")
        .has("not on PATH");
    sandbox.play("Type 'touch ran' Enter\nType $UNSET", &[]).failed().has("UNSET is not set");
    sandbox.play("Output a.bmp\nType 'touch ran' Enter", &[]).failed().has("a.tape:1:8").has("gif");
    sandbox.play("", &[]).failed().has("no commands");
    sandbox.play(&"Enter\n".repeat(100_001), &[]).failed().has("limit of 100000 commands");
    assert_eq!(sandbox.project_files(), ["a.tape"]);
}

#[test]
fn a_sourced_tape_runs_in_place_and_a_loop_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("parts/greet.tape", "Env WHO \"the world\"\nSource more.tape\n");
    sandbox.write("parts/more.tape", "Copy 'echo hello $WHO'\n");
    sandbox.play("Source parts/greet.tape\nPaste Enter\nExpect 'hello the world'", &[]).ok();
    sandbox.write("parts/more.tape", "\nSource a.tape\n");
    sandbox.cli(&["play", "a.tape"]).failed().has("parts/more.tape:2:8: a.tape sources itself");
}

#[test]
fn what_has_no_effect_is_named_once() {
    let tape = "Set CursorBlink true\nSet CursorBlink true\nSet Theme 'No Such'\nSet FontFamily 'No Such'\nEnter\nSet Cols 9";
    let run = Sandbox::new().play(tape, &["--check"]);
    let mut places: Vec<_> =
        run.stderr.lines().map(|line| line.split(" has no effect: ").next().unwrap()).collect();
    places.sort();
    let notes = ["1:1: Set CursorBlink", "3:1: Set Theme", "4:1: Set FontFamily", "6:1: Set Cols"];
    assert_eq!(places, notes.map(|note| format!("note: a.tape:{note}")));
    run.ok();
}

#[test]
fn keys_reach_the_program_with_their_counts_and_modifiers() {
    let tape = r#"Set Shell "stty raw -echo; printf 'ready '; head -c 17 | cat -vT; cat"
        Expect "ready"
        Tab 2 Ctrl+A Alt+x Shift+Tab Up@1ms Space PageDown Enter
        Expect "^I^I^A^[x^[[Z^[[A ^[[6~^M""#;
    Sandbox::new().play(tape, &[]).ok();
}

#[test]
fn a_size_is_in_cells_or_in_pixels() {
    let sandbox = Sandbox::new();
    for (settings, size, picture) in [
        ("Set Width 40\nSet Height 10", "10 40", (420, 220)),
        ("Set Width 400\nSet Height 250", "5 20", (400, 250)),
        ("Set Width 280px\nSet Height 104px\nSet Padding 0", "4 20", (280, 104)),
        ("Set Cols 400\nSet Rows 3", "3 400", (4020, 80)),
        ("", "24 80", (820, 500)),
        ("Output a.txt", "18 77", (1200, 600)),
    ] {
        sandbox
            .play(&format!("{settings}\nType 'stty size' Enter\nExpect /^{size}$/\nScreenshot a.png"), &[])
            .ok();
        assert_eq!(Pixels::open(sandbox.project.join("a.png")).size(), picture, "{settings}");
    }
}

#[test]
fn typing_takes_no_time_when_nobody_watches() {
    Sandbox::new().play("Set TypingSpeed 3600s\nType 'exit 3'\nEnter@3600s\nExpect Exit 3", &[]).ok();
}

#[test]
fn one_run_makes_every_output_and_pictures_leave_out_what_is_hidden() {
    let sandbox = Sandbox::new();
    let outputs = ["gif", "cast", "html", "txt", "log", "md", "json", "sh", "png", "svg", "tape"];
    let tape = outputs.map(|ending| format!("Output out/a.{ending}\n")).concat()
        + r#"Output out/frames/
        Set Cols 30
        Set Rows 4
        Set Framerate 10
        Set TypingSpeed 10ms
        Hide
        Type "printf '\e[48;2;255;0;0m backstage \e[m\n'" Enter
        Wait
        Type "printf '\e[H\e[2J'" Enter
        Wait
        Show
        Type "printf '\e[48;2;0;255;0m on%s \e[m\n' stage" Enter
        Wait+Screen /onstage/
        Sleep 300ms"#;
    sandbox.play(&tape, &[]).ok().has("wrote out/a.gif");

    let frames = Pixels::of_gif(sandbox.project.join("out/a.gif"));
    assert!(frames.len() > 3 && frames.iter().all(|(frame, _)| frame.count([255, 0, 0]) == 0));
    assert_eq!(frames[0].0.count([0, 255, 0]), 0);
    assert!(frames.last().unwrap().0.count([0, 255, 0]) > 500);
    assert!(Pixels::open(sandbox.project.join("out/a.png")).count([0, 255, 0]) > 500);
    assert!(std::fs::read_dir(sandbox.project.join("out/frames")).unwrap().count() >= 7);
    for (ending, has_hidden) in
        [("cast", false), ("html", false), ("txt", false), ("svg", false), ("md", true), ("json", true)]
    {
        let text = sandbox.read(format!("out/a.{ending}"));
        assert!(text.contains("onstage") && text.contains("backstage") == has_hidden, "{ending}:\n{text}");
    }
    sandbox.cli(&["play", "out/a.tape"]).ok();
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_tape_makes_videos() {
    let sandbox = Sandbox::new();
    sandbox.play("Output a.mp4\nOutput a.webm\nSet Width 401\nSet Height 201\nType hello\nSleep 1", &[]).ok();
    for (name, codec) in [("a.mp4", "h264"), ("a.webm", "vp9")] {
        let probe = sandbox.program("ffprobe").args(["-v", "error", "-show_streams", name]).output().unwrap();
        assert!(String::from_utf8_lossy(&probe.stdout).contains(&format!("codec_name={codec}")), "{probe:?}");
    }
}

#[test]
#[ignore = "needs zsh and fish"]
fn each_shell_has_a_plain_prompt_whatever_its_rc_file_says() {
    let sandbox = Sandbox::new();
    for rc in [".bashrc", ".zshrc", ".config/fish/config.fish"] {
        sandbox.write(sandbox.home.join(rc), "echo from the rc file\n");
    }
    for shell in ["bash", "zsh", "fish"] {
        let tape = format!(
            "Set Shell {shell}\nWait\nExpect Cursor 1 3\nType false Enter\nExpect Exit 1\nExpect+Not 'rc file'"
        );
        sandbox.play(&tape, &[]).ok();
    }
}

#[test]
fn a_tape_and_a_screenshot_draw_the_same_window() {
    let sandbox = Sandbox::new();
    let tape = r##"Set Shell "printf hi; cat"
        Set Cols 20
        Set Rows 3
        Set Theme "Catppuccin Mocha"
        Set Padding 8
        Set Margin 12
        Set MarginFill "#0000ff"
        Set WindowBar Colorful
        Set WindowTitle "<b>&"
        Set BorderRadius 10
        Expect "hi"
        Screenshot a.png
        Screenshot a.svg"##;
    sandbox.play(tape, &[]).ok();
    let picture = Pixels::open(sandbox.project.join("a.png"));
    let (blue, mocha) = ([0, 0, 255], [0x1e, 0x1e, 0x2e]);
    assert_eq!(
        [picture.at(0, 0), picture.at(12, 12), picture.at(30, 13), picture.at(200, 100)],
        [blue, blue, mocha, mocha]
    );
    assert!(sandbox.read("a.svg").contains("&lt;b&gt;&amp;"));

    sandbox.write("a.cast", crate::fixtures::cast(20, 3, &[(0.0, "hi")]));
    let flags = "--theme catppuccin-mocha --padding 8 --margin 12 --margin-fill blue --window-bar colorful \
                 --window-title <b>& --border-radius 10";
    assert_eq!(sandbox.screenshot("a.cast", &flags.split(' ').collect::<Vec<_>>()), picture);
}

#[test]
fn an_interrupted_tape_leaves_no_process() {
    let sandbox = Sandbox::new();
    sandbox.write("a.tape", "Set Shell 'echo $$ > pid.new; mv pid.new pid; exec sleep 600'\nSleep 600s");
    let mut player = sandbox.command(&["play", "a.tape"]).spawn().unwrap();
    eventually("the program runs", || sandbox.project.join("pid").exists());
    signal(player.id(), Signal::INT);
    assert_eq!(player.wait().unwrap().code(), Some(130));
    wait_until_gone(sandbox.read("pid").trim().parse().unwrap());
}

#[test]
fn a_still_picture_leaves_out_a_hidden_end() {
    let sandbox = Sandbox::new();
    sandbox
        .play("Output a.svg\nType 'echo $((6*7))x' Enter\nHide\nType 'clear' Enter\nExpect Exit 0", &[])
        .ok();
    assert!(sandbox.read("a.svg").contains("42x"));
}
