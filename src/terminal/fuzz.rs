//! Fuzz targets: the engine behind its wrapper, and key names.

use super::flood::may_be_diff;
use super::{Key, Modes, Mouse, MouseReports, Size, Terminal};
use crate::ansi::{self, Framer};

/// A read that starts with this takes a new size from its next two bytes.
const RESIZE: u8 = 0xfe;

pub fn engine(data: &[u8]) {
    let mut terminal = Terminal::new(Size { cols: 20, rows: 5 });
    let mut framer = Framer::default();
    let mut log = String::new();
    for read in ansi::fuzzed_reads(data) {
        match *read {
            [RESIZE, cols, rows, ..] => {
                terminal.resize(Size { cols: 1 + u16::from(cols % 40), rows: 1 + u16::from(rows % 10) })
            }
            [] => terminal.shrink(),
            _ => terminal.write(&framer.text(read)),
        }
        take_lines(&mut terminal, &mut log);
        assert_sound(&terminal);
    }
    Terminal::new(terminal.size()).write(&terminal.keyframe(|screen| screen));

    // Whatever state that left, the next command's output is logged whole.
    for _screen in 0..2 {
        terminal.write(&terminal.tidying());
    }
    let lines = format!("first\n{}\nlast", "long".repeat(12));
    terminal.write(&format!("\r\n{}", lines.replace('\n', "\r\n")));
    take_lines(&mut terminal, &mut log);
    log += &terminal.open_lines().lines.join("\n");
    assert!(log.ends_with(&lines), "{:?}", crate::excerpt::tail(&log, 200));
}

/// Keeps only the latest lines in `log`.
fn take_lines(terminal: &mut Terminal, log: &mut String) {
    let mut next = None;
    terminal.take_final_lines(|first, lines| {
        for line in lines.split('\n') {
            assert_plain(line.strip_suffix('\r').filter(|_| may_be_diff(line.as_bytes())).unwrap_or(line));
        }
        next = Some(first + lines.matches('\n').count() as u64);
        *log = lines.into();
    });
    assert!(next.is_none_or(|next| next == terminal.first_open_line()));
    terminal.write_replies(&mut Vec::new());
}

fn assert_sound(terminal: &Terminal) {
    let screen = terminal.screen();
    let open = terminal.open_lines();
    assert_eq!(screen.rows.len(), usize::from(screen.size.rows));
    assert!(screen.cursor.row < screen.size.rows && screen.cursor.col < screen.size.cols);
    assert!(open.cursor_line < open.lines.len());
    assert_plain(&screen.text());
    assert_plain(&open.lines.concat());
}

fn assert_plain(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{text:?}");
}

/// The first byte picks the modes.
pub fn keys(data: &[u8]) {
    let Some((flags, name)) = data.split_first() else { return };
    let name = String::from_utf8_lossy(name);
    let has = |bit: u8| flags >> bit & 1 == 1;
    let modes = Modes {
        kitty_keys: flags & 0b1001,
        alternate: has(1),
        application_cursor: has(2),
        modify_other_keys: has(4),
        mouse: has(5).then_some(if has(0) { MouseReports::Motion } else { MouseReports::Press }),
        sgr_mouse: has(6),
        utf8_mouse: has(7),
        bracketed_paste: false,
    };

    match name.parse::<Key>() {
        Ok(key) => assert!(key.encode(&modes).len() <= 16),
        Err(error) => assert!(error.to_string().ends_with("Nothing was sent")),
    }

    if let Ok(mouse) = name.parse::<Mouse>()
        && let Ok(report) = mouse.encode(&modes, Size { cols: 1000, rows: 500 })
    {
        assert!(report.starts_with(b"\x1b"));
    }
}
