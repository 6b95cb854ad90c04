//! Seeded output for programs to print.

use std::fmt::Write;

use crate::support::harness::Random;

const WORDS: [&str; 16] = [
    "request",
    "completed",
    "cache",
    "worker",
    "GET",
    "/api/v1/items",
    "token",
    "retrying",
    "src/main.rs:42",
    "connection",
    "status=200",
    "in",
    "user",
    "compiling",
    "https://example.com/a",
    "ok",
];

fn fill(bytes: usize, mut add: impl FnMut(&mut String, &mut Random)) -> String {
    let mut text = String::with_capacity(bytes + (1 << 16));
    let mut random = Random(1);
    while text.len() < bytes {
        add(&mut text, &mut random);
    }
    text
}

/// Lines of about 90 bytes. Most have a word that makes the masker look closer.
pub fn log_lines(bytes: usize) -> String {
    fill(bytes, |text, random| {
        let _ =
            write!(text, "12:{:02}:{:02}.{:03} INFO", random.below(60), random.below(60), random.below(1000));
        (0..8).for_each(|_| text.extend([" ", *random.pick(&WORDS)]));
        text.push('\n');
    })
}

/// Ten words to a line, each in one of the 16, the 256 or the RGB colours.
pub fn dense_colour(bytes: usize) -> String {
    fill(bytes, |text, random| {
        for _ in 0..10 {
            let colour = match random.below(3) {
                0 => format!("{}", 31 + random.below(7)),
                1 => format!("38;5;{}", random.below(256)),
                _ => format!("38;2;{};{};{}", random.below(256), random.below(256), random.below(256)),
            };
            let _ = write!(text, "\x1b[{colour}m{}\x1b[0m ", random.pick(&WORDS));
        }
        text.push('\n');
    })
}

/// Whole frames on the alternate screen, with box drawing and wide characters.
pub fn redraws(bytes: usize) -> String {
    let frames = fill(bytes, |text, random| {
        for row in 1..=40 {
            let _ =
                write!(text, "\x1b[{row};1H\x1b[3{}m│ 漢字 {:5} ", 1 + random.below(7), random.below(99_999));
            (0..4).for_each(|_| text.extend([" ", *random.pick(&WORDS)]));
            let _ = write!(text, "\x1b[0m\x1b[K\x1b[{row};108H{}│", "█".repeat(random.below(12)));
        }
    });
    format!("\x1b[?1049h{frames}\x1b[H\x1b[2J")
}
