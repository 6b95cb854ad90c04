//! The lines on which a command is being typed at a marked prompt.

use crate::terminal::Terminal;

const MAX_LINES: usize = 2000;

#[derive(Default)]
pub struct EntryLines {
    /// The lines that start with a prompt, and its length.
    starts: Vec<(u64, usize)>,
    /// Those that have left the screen.
    scrolled: Vec<String>,
}

impl EntryLines {
    pub fn first(&self) -> Option<u64> {
        self.starts.first().map(|(line, _)| *line)
    }

    /// A prompt ends at the cursor.
    pub fn add_prompt(&mut self, terminal: &Terminal) {
        self.starts.push((terminal.cursor_line(), terminal.before_cursor().len()));
    }

    pub fn note_final(&mut self, first: u64, lines: &str) {
        if let Some(start) = self.first().filter(|_| self.scrolled.len() < MAX_LINES) {
            self.scrolled.extend(lines.lines().skip(start.saturating_sub(first) as usize).map(Into::into));
        }
    }

    /// What stands after the prompts, which is all that bash tells of a typed command.
    pub fn text(&self, terminal: &Terminal) -> String {
        let first = self.first().unwrap_or(0);
        let open = terminal.open_lines();
        let above_cursor = open.lines.iter().take(open.cursor_line);
        let on_screen = above_cursor.skip(first.saturating_sub(terminal.first_open_line()) as usize);

        let lines = (first..).zip(self.scrolled.iter().chain(on_screen)).map(|(number, line)| {
            let prompt = self.starts.iter().rfind(|(at, _)| *at == number).map_or(0, |(_, len)| *len);
            line.get(prompt..).unwrap_or_default()
        });
        lines.collect::<Vec<_>>().join("\n").trim().into()
    }
}
