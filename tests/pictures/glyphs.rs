//! What cells look like.

use std::path::Path;

use crate::fixtures::cast;
use crate::pixels::{BACKGROUND, FOREGROUND, Pixels};
use crate::support::Sandbox;

#[track_caller]
fn assert_distinct(names: &[&str], pictures: &[Pixels]) {
    for (index, picture) in pictures.iter().enumerate() {
        assert!(!picture.is_all(BACKGROUND), "{:?} draws nothing", names[index]);
        let twin = pictures[..index].iter().position(|other| other == picture).map(|at| names[at]);
        assert_eq!(twin, None, "{:?} looks the same", names[index]);
    }
}

/// Each text on a row of its own, two columns wide.
fn rows_of(texts: &[&str]) -> Vec<Pixels> {
    let picture = Sandbox::new().draw((4, texts.len()), &texts.join("\x1b[m\r\n"), &[]);
    (0..texts.len()).map(|row| picture.cells((0, row), (2, 1))).collect()
}

#[test]
fn colours_of_every_depth_are_exact() {
    let text =
        "\x1b[41m \x1b[104m \x1b[48;5;208m \x1b[48;5;244m \x1b[48;2;1;2;3m \x1b[0;38;2;9;8;7m█\x1b[0;7m ";
    let picture = Sandbox::new().draw((8, 1), text, &["--theme", "xterm"]);
    let colors =
        [[0xcd, 0, 0], [0x5c, 0x5c, 0xff], [255, 135, 0], [128; 3], [1, 2, 3], [9, 8, 7], [0xe5; 3], [0; 3]];
    for (col, color) in colors.into_iter().enumerate() {
        assert!(picture.cell(col, 0).is_all(color), "column {col} is {:?}", picture.cell(col, 0).at(5, 5));
    }
}

#[test]
fn every_style_looks_different() {
    let codes = ["0", "1", "2", "3", "1;3", "7", "9", "4", "4:2", "4:3", "4:4", "4:5", "4;58;5;9"];
    let texts = codes.map(|code| format!("\x1b[{code}mab"));
    assert_distinct(&codes, &rows_of(&texts.each_ref().map(String::as_str)));
    assert!(rows_of(&["\x1b[8mab"])[0].is_all(BACKGROUND));
}

#[test]
fn scripts_and_symbols_each_have_their_own_glyph_with_no_installed_font() {
    // The first has no glyph anywhere, so nothing else may look like it.
    let texts = [
        "\u{10fffd}",
        "漢",
        "字",
        "か",
        "カ",
        "한",
        "글",
        "😀",
        "🎉",
        "🚀",
        "🦀",
        "🥲",
        "e",
        "e\u{301}",
        "e\u{300}",
        "x",
        "x\u{303}",
        "x\u{323}",
        "x\u{20d7}",
        "\u{e0a0}",
        "\u{e0a2}",
        "\u{e0b0}",
        "\u{e0b1}",
        "\u{e0b2}",
        "\u{e0b4}",
        "✓",
        "✗",
        "❯",
        "⏺",
        "λ",
        "Ж",
        "ש",
        "ไ",
        "⠋",
        "⠙",
    ];
    assert_distinct(&texts, &rows_of(&texts));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs fonts-noto-color-emoji"]
fn system_fonts_colour_emoji_and_leave_narrow_symbols_as_text() {
    let sandbox = Sandbox::new();
    let [own, system] = [&[][..], &["--system-fonts"]].map(|flags| sandbox.draw((4, 1), "😀⏺", flags));
    let yellow = |picture: &Pixels| picture.data.iter().any(|[red, _, blue]| *red > 200 && *blue < 100);
    assert!(yellow(&system) && !yellow(&own));
    assert_eq!(system.cell(2, 0), own.cell(2, 0));
}

#[test]
fn an_overlay_mark_crosses_its_letter_and_leaves_it_whole() {
    for (letter, mark) in [("Z", "\u{334}"), ("a", "\u{337}"), ("o", "\u{338}")] {
        let [plain, marked] = &rows_of(&[letter, &format!("{letter}{mark}")])[..] else { unreachable!() };
        assert_ne!(plain, marked);
        assert!(
            plain.data.iter().zip(&marked.data).all(|(before, after)| after[2] >= before[2]),
            "{letter} lost ink"
        );
    }
}

#[test]
fn lines_and_blocks_join_at_every_size() {
    let sandbox = Sandbox::new();
    for (size, scale, padding) in [("16", "1", 10), ("13", "1", 10), ("16", "1.5", 15), ("23", "2", 20)] {
        let flags = &["--font-size", size, "--scale", scale];
        let inked = |text: &str| {
            let picture = sandbox.draw((4, 3), text, flags);
            let (xs, ys) = (padding..picture.width - padding, padding..picture.height - padding);
            let across = ys.clone().filter(|y| xs.clone().all(|x| picture.at(x, *y) == FOREGROUND)).count();
            let down = xs.clone().filter(|x| ys.clone().all(|y| picture.at(*x, y) == FOREGROUND)).count();
            (across, down, ys.len())
        };
        for text in ["─┼──\r\n │\r\n │", "━╋━━\r\n ┃\r\n ┃", "═╪══\r\n │\r\n │"]
        {
            let (across, down, _) = inked(text);
            assert!(across > 0 && down > 0, "{text:?} has a gap with {flags:?}");
        }
        let (across, _, height) = inked(&"█".repeat(12));
        assert_eq!(across, height, "blocks have a gap with {flags:?}");
    }
}

#[test]
fn braille_dots_keep_one_pitch_across_cells() {
    let picture = Sandbox::new().draw((3, 2), "⣿⣿⣿⣿⣿⣿", &[]).cells((0, 0), (3, 2));
    assert!(picture.count(FOREGROUND) > 0);
    for (x, y) in (0..25).flat_map(|x| (0..35).map(move |y| (x, y))) {
        assert_eq!([picture.at(x + 5, y), picture.at(x, y + 5)], [picture.at(x, y); 2]);
    }
}

#[test]
fn the_cursor_has_its_shape_or_is_hidden() {
    let sandbox = Sandbox::new();
    // Whether the top left, bottom right and middle of its cell are lit.
    let shapes = [
        ("", [true; 3]),
        ("\x1b[4 q", [false, true, false]),
        ("\x1b[6 q", [true, false, false]),
        ("\x1b[?25l", [false; 3]),
    ];
    for (sequence, lit) in shapes {
        sandbox.write("a.cast", cast(6, 3, &[(0.0, &format!("\x1b[2;4H{sequence}"))]));
        let cell = sandbox.screenshot("a.cast", &[]).cell(3, 1);
        assert_eq!([(0, 0), (9, 19), (5, 10)].map(|(x, y)| cell.at(x, y) == FOREGROUND), lit, "{sequence:?}");
    }
}

/// `TERMKEEP_BLESS=1` writes the images anew; look at them before you commit them.
#[test]
fn pictures_match_their_golden_images() {
    let styles = "\x1b[1mbold\x1b[m \x1b[2mdim\x1b[m \x1b[3mitalic\x1b[m \x1b[7minverse\x1b[m\r\n\
        \x1b[9;31mgone\x1b[m \x1b[4:3;32mcurly\x1b[m \x1b[4:2;34mdouble\x1b[m \x1b[4:4mdots";
    let scripts =
        "漢字かな 한글 😀🚀🦀\r\ne\u{301} Z\u{334} ✓✗❯ λЖ \x1b[30;44m \u{e0a0} a \x1b[34;49m\u{e0b0}";
    let boxes = "┌─┬┐╔═╦╗╭─╮┏┳┓▁▃▅█░▒▓⣿⠋\r\n└─┴┘╚═╩╝╰─╯┗┻┛▖▚▜█╱╲┄⣿⡇";
    let sandbox = Sandbox::new();
    for (name, text, theme) in
        [("styles", styles, "dark"), ("scripts", scripts, "dark"), ("boxes", boxes, "light")]
    {
        let picture = sandbox.draw((24, 2), text, &["--theme", theme]);
        let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/pictures/golden/{name}.png"));
        if std::env::var_os("TERMKEEP_BLESS").is_some() {
            std::fs::copy(sandbox.project.join("shot.png"), &golden).unwrap();
        }
        assert_eq!(picture.differences(&Pixels::open(golden), 8), 0, "{name}");
    }
}
