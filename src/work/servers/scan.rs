//! Finds the errors in a server's log. Its lines are mostly about requests, whose words prove nothing, so only a
//! traceback or a line that is labelled as an error counts.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::port_in_use;
use crate::excerpt;
use crate::recording::Log;
use crate::verdict::{Diagnostic, Kind};

/// Of the blocks of the log that are new, this many are read at the start and at the end.
const BLOCKS: (usize, usize) = (2, 3);
/// A block of more than four times this size is read only around a few of its errors, and at its end.
const WINDOW_BYTES: usize = 16 << 10;
const WINDOW_LINES: usize = 250;
const WINDOWS: usize = 2;
/// The search for those windows looks at this many lines that hold one of the `WORDS`.
const CANDIDATES: usize = 1000;
/// A label stands among this many of a line's first words, behind its time and its logger's name.
const LABEL_WORDS: usize = 9;
const MESSAGE_BYTES: usize = 240;

const WORDS: [&str; 6] = ["error", "traceback", "exception", "panic", "fatal", "critical"];
const PYTHON: &str = "Traceback (most recent call last):";
const CRASHES: [&str; 5] =
    [" panicked at ", "panic serving ", "Exception in thread ", "Segmentation fault", "Failed to compile"];
const CHAINS: [&str; 3] = ["During handling of the above", "The above exception was", "Caused by"];
const LEVELS: [&str; 6] = ["error", "fatal", "critical", "crit", "severe", "panic"];
const CALM_LEVELS: [&str; 7] = ["info", "debug", "trace", "warn", "warning", "notice", "log"];
const LIBRARIES: [&str; 6] = ["-packages/", "/lib/python", "node_modules/", "node:", "/gems/", "/vendor/"];
const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
/// With one of these, a server says that it takes up changed code.
#[rustfmt::skip]
const RELOADS: [&str; 10] = ["changed, reloading", "Detected change in", "detected changes in", "restarting due to changes",
    "Restarting '", "server restarted", "hmr update", "page reload", "ompiled successfully", "No errors found"];

static SEARCH: LazyLock<Option<AhoCorasick>> =
    LazyLock::new(|| AhoCorasick::builder().ascii_case_insensitive(true).build(WORDS).ok());

pub enum Event {
    Error(Error),
    /// The server has taken up changed code at this line.
    Reload(u64),
}

pub struct Error {
    pub lines: Range<u64>,
    pub text: String,
    /// The one line that says what is wrong.
    pub message: String,
    /// The innermost frame of its traceback, if it has one.
    pub frame: Option<String>,
}

/// What a stretch of the log holds.
#[derive(Default)]
pub struct Scan {
    pub events: Vec<Event>,
    /// A traceback starts at this line, and its end has not been printed yet.
    pub unfinished: Option<u64>,
}

/// Gives the words of a line without the times, numbers and folders that differ between two prints of one error.
pub fn steady(line: &str) -> String {
    // vite counts its repeats at the end of the line.
    let line = line.rsplit_once(" (x").map_or(line, |(line, _)| line);
    Diagnostic::new(Kind::Message, line.into()).identity()
}

impl Error {
    /// Gives the file and the line of its frame, as in `views.py:10`.
    pub fn place(&self) -> Option<String> {
        let frame = self.frame.as_deref()?;
        let (path, rest) = frame.split_once("\", line ").or_else(|| {
            let word = frame.split([' ', '(']).rfind(|word| word.contains(':') && word.contains('.'))?;
            word.rsplit('/').next()?.split_once(':')
        })?;
        let line: u32 = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        Some(format!("{}:{line}", path.rsplit(['/', '"']).next()?))
    }
}

impl Scan {
    /// Reads a bounded part of the `lines` of a log, which is all of them unless they are a flood.
    pub fn of(log: &Log, lines: Range<u64>) -> Self {
        let mut chunks = log.chunks(lines);
        let mut blocks: Vec<(u64, String)> = chunks.by_ref().take(BLOCKS.0).collect();
        blocks.extend(chunks.rev().take(BLOCKS.1));
        blocks.sort_by_key(|(first, _)| *first);
        let lines: Vec<(u64, &str)> = blocks.iter().flat_map(|(first, text)| sampled(*first, text)).collect();

        let mut scan = Self::default();
        let mut stretches = lines.chunk_by(|above, below| above.0 + 1 == below.0).peekable();
        while let Some(stretch) = stretches.next() {
            // What follows Ctrl-C is the answer to that.
            let end = stretch.iter().position(|(_, line)| line.starts_with("^C")).unwrap_or(stretch.len());
            scan.read(&stretch[..end], stretches.peek().is_none());
        }
        scan
    }

    fn read(&mut self, stretch: &[(u64, &str)], is_last: bool) {
        let lines: Vec<&str> = stretch.iter().map(|(_, line)| without_source(line.trim_end())).collect();
        let mut at = 0;
        while at < lines.len() {
            let (first, rest) = (stretch[at].0, &lines[at..]);
            if !starts_error(rest[0], rest.get(1).copied()) {
                let reloads = RELOADS.iter().any(|words| rest[0].contains(words));
                self.events.extend(reloads.then_some(Event::Reload(first)));
                at += 1;
                continue;
            }

            let Extent { count, message, is_open } = Extent::of(rest);
            at += count;
            let (own, message) = (&rest[..count], excerpt::line(rest[message], MESSAGE_BYTES));
            let may_be_cut = !is_last && at + 3 > lines.len();
            if is_open && is_last && at == lines.len() {
                self.unfinished = Some(first);
            } else if !may_be_cut && !message.starts_with("KeyboardInterrupt") {
                let frame = innermost_frame(own).map(Into::into);
                let lines = first..first + count as u64;
                self.events.push(Event::Error(Error { lines, text: own.join("\n"), message, frame }));
            }
        }
    }
}

/// Gives the lines of a block that are read, each with its number.
fn sampled(first: u64, block: &str) -> Vec<(u64, &str)> {
    if block.len() <= 4 * WINDOW_BYTES {
        return (first..).zip(block.lines()).collect();
    }
    let bytes = block.as_bytes();
    let line_start =
        |at: usize| memchr::memrchr(b'\n', &bytes[..at.min(bytes.len())]).map_or(0, |end| end + 1);
    let mut windows: Vec<Range<usize>> = Vec::new();
    let mut done = 0;
    for _ in 0..CANDIDATES {
        let hit = SEARCH.as_ref().and_then(|search| search.find(&bytes[done..]));
        let Some(start) = hit.filter(|_| windows.len() < WINDOWS).map(|hit| line_start(done + hit.start()))
        else {
            break;
        };
        let line = block[start..].split_inclusive('\n').next().unwrap_or_default();
        done = start + line.len();
        if starts_error(without_source(line.trim_end()), None) {
            let lines = block[start..].split_inclusive('\n').take(WINDOW_LINES);
            done = done.max(line_start(start + lines.map(str::len).sum::<usize>().min(WINDOW_BYTES)));
            windows.push(start..done);
        }
    }
    let searched = windows.last().map_or(0, |last| last.end);
    let last_lines = memchr::memrchr_iter(b'\n', bytes).nth(WINDOW_LINES).map_or(0, |end| end + 1);
    windows.push(searched.max(last_lines).max(line_start(bytes.len() - WINDOW_BYTES))..bytes.len());

    let numbered = |window: Range<usize>| {
        (first + memchr::memchr_iter(b'\n', &bytes[..window.start]).count() as u64..)
            .zip(block[window].lines())
    };
    windows.into_iter().flat_map(numbered).collect()
}

/// Removes the name that a runner of several programs puts before each line: `web-1 | `, `[api] ` or `web:dev: `.
fn without_source(line: &str) -> &str {
    let is_name = |name: &str| {
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || " :._-@/".contains(c));
        (1..40).contains(&name.len()) && is_plain && !name.starts_with(' ') && label(name).is_none()
    };
    let piped = line.split_once(" |").filter(|(name, _)| name.split_whitespace().count() <= 2);
    let bracketed = || {
        let (name, rest) = line.strip_prefix('[')?.split_once(']')?;
        (!name.contains(' ') && label(&format!("[{name}]")).is_none()).then_some((name, rest))
    };
    let task = || {
        let (name, rest) = line.split_at(line.find(' ').unwrap_or(line.len()));
        let (package, task) = name.strip_suffix(':')?.split_once(':')?;
        (!task.is_empty() && task.chars().all(|c| c.is_ascii_lowercase())).then_some((package, rest))
    };
    let source = piped.or_else(bracketed).or_else(task).filter(|(name, _)| is_name(name));
    source.map_or(line, |(_, rest)| rest.strip_prefix(' ').unwrap_or(rest))
}

/// Says whether the first label of a line is that of an error. A request, a warning and the like give false.
fn label(line: &str) -> Option<bool> {
    let is_among = |word: &str, levels: &[&str]| levels.iter().any(|level| word.eq_ignore_ascii_case(level));
    let words: Vec<&str> = line.split_whitespace().take(LABEL_WORDS + 1).collect();
    words.iter().take(LABEL_WORDS).enumerate().find_map(|(at, word)| {
        let next = words.get(at + 1).copied().unwrap_or_default();
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
        let bare = bare.split('[').next().unwrap_or(bare);
        let is_marked = word.ends_with([':', ']']) || !bare.contains(char::is_lowercase);
        let is_request = METHODS.contains(&bare) && next.trim_start_matches('"').starts_with('/');
        if is_request || (is_marked && (is_among(bare, &CALM_LEVELS) || bare.ends_with("Warning"))) {
            return Some(false);
        }

        let is_class = bare.ends_with("Error") || bare.ends_with("Exception");
        let has_code = next.starts_with('[') && next.ends_with("]:");
        let is_error = (is_marked && is_among(bare, &LEVELS))
            || (is_class && (word.ends_with(':') || has_code || (at == 0 && next.starts_with('('))))
            || (is_class && word.starts_with('(') && word.ends_with(')') && next.is_empty())
            || (bare == "error" && next.starts_with("TS"))
            || (at == 0 && matches!(*word, "⨯" | "fail:"));
        let is_nothing =
            is_among(next.trim_end_matches(','), &["0", "null", "none", "nil", "<nil>", "false"]);
        is_error.then_some(!is_nothing)
    })
}

/// Says whether a line of JSON or of `key=value` pairs has the level of an error, if it names a level.
fn level(line: &str) -> Option<bool> {
    let keys = ["\"level\":", "\"severity\":", "\"levelname\":", "level="];
    let value = keys.iter().find_map(|key| Some(line.split_once(key)?.1))?;
    let value = value.trim_start_matches([' ', '"']).split(|c: char| !c.is_alphanumeric()).next()?;
    Some(LEVELS.iter().chain(&["50", "60"]).any(|level| value.eq_ignore_ascii_case(level)))
}

/// Says whether it is a frame as JavaScript, Java, Ruby, PHP or Go prints them, below the message.
fn is_frame(line: &str) -> bool {
    let bare = line.trim_start();
    let is_indented = bare.len() < line.len();
    (is_indented
        && bare.starts_with("at ")
        && bare.ends_with(|c: char| c == ')' || c.is_ascii_digit())
        && bare.contains(['(', ':']))
        || (bare.contains(".rb:") && bare.contains(":in ") && !bare.contains("': ") && !bare.starts_with('↳'))
        || bare.starts_with("#0 /")
        || (is_indented && bare.starts_with('/') && bare.contains(".go:"))
}

/// Finds the frame in which an error has struck, in the project's own code if that has one.
fn innermost_frame<'a>(lines: &[&'a str]) -> Option<&'a str> {
    let python = lines.iter().rev().filter(|line| line.trim_start().starts_with("File \""));
    let mut frames = python.chain(lines.iter().filter(|line| is_frame(line))).copied();
    let is_own = |frame: &&str| !LIBRARIES.iter().any(|folder| frame.contains(folder));
    frames.clone().find(is_own).or_else(|| frames.next())
}

fn starts_error(line: &str, next: Option<&str>) -> bool {
    if line.is_empty() {
        return false;
    }
    let line = &line[..line.floor_char_boundary(1000)];
    // Source code that a warning quotes is indented, and may hold any word.
    let is_quoted = line.starts_with("   ") && !line.trim_start().starts_with(char::is_uppercase);
    line.ends_with(PYTHON)
        || (!is_quoted
            && level(line).or_else(|| label(line)).unwrap_or_else(|| {
                CRASHES.iter().any(|words| line.contains(words))
                    || (line.contains("in use") && port_in_use::is_refusal(line))
                    || (!is_frame(line) && next.is_some_and(is_frame))
            }))
}

/// How far an error reaches from its first line.
struct Extent {
    count: usize,
    /// The index of the line that says what is wrong.
    message: usize,
    /// That line has not come yet.
    is_open: bool,
}

impl Extent {
    fn of(lines: &[&str]) -> Self {
        let opens =
            |line: &str| line.ends_with(PYTHON) || (line.contains(" panicked at ") && line.ends_with(':'));
        let mut extent = Self { count: 1, message: 0, is_open: opens(lines[0]) };
        let (mut has_frames, mut is_chained) = (false, false);
        for (at, line) in lines.iter().enumerate().skip(1).filter(|(_, line)| !line.is_empty()) {
            let leads_frames = lines.get(at + 1).is_some_and(|next| is_frame(next));
            let is_indented = line.starts_with([' ', '\t']);
            if line.ends_with(PYTHON) {
                if has_frames && !is_chained && !extent.is_open {
                    break;
                }
                (extent.is_open, has_frames, is_chained) = (true, true, false);
            } else if extent.is_open {
                has_frames = true;
                if !is_indented {
                    (extent.message, extent.is_open) = (at, false);
                }
            } else if CHAINS.iter().any(|words| line.starts_with(words)) {
                is_chained = true;
            } else if is_frame(line) || line.starts_with("Stack trace:") || line.starts_with("goroutine ") {
                has_frames = true;
            } else if leads_frames && !has_frames && !is_indented && steady(line) != steady(lines[0]) {
                // A logger's line has announced this exception.
                extent.message = at;
            } else if is_indented {
                if !has_frames && at > extent.count && label(line).is_some() {
                    break;
                }
            } else if *line != "}" && !(leads_frames && lines[at + 1].contains(".go:")) {
                // Only Go names a frame's function at the margin.
                break;
            }
            extent.count = at + 1;
        }
        // An error that is being printed takes up the rest.
        if extent.is_open {
            extent.count = lines.len();
        }
        extent
    }
}
