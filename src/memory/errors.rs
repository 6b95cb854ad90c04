//! What failed output complains of, and how to know the same error another time.

use super::model::Run;
use crate::excerpt;

const COMPLAINTS: [&str; 17] = [
    "error",
    "fail",
    "panic",
    "fatal",
    "exception",
    "not found",
    "no such",
    "cannot",
    "can't",
    "could not",
    "denied",
    "refused",
    "undefined",
    "missing",
    "invalid",
    "assert",
    "unable",
];
/// Words of a date or a time.
const CALENDAR: &str = "Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec AM PM";
/// A number after one of these says which error it is.
const CODES: [&str; 4] = ["http", "status", "errno", "code"];

/// The lines that say what went wrong, or else the last ones.
pub fn error_lines(output: &str) -> Vec<String> {
    let output = crate::ansi::strip(output);
    let lines: Vec<&str> =
        output.lines().map(str::trim).filter(|line| line.contains(char::is_alphabetic)).collect();
    let complains = |line: &str| {
        let line = line.to_lowercase();
        !line.ends_with(" ok")
            && !line.starts_with("warning")
            && COMPLAINTS.iter().any(|word| line.contains(word))
    };
    // A complaint that ends in a colon has its reason on the next line.
    let chosen = (0..lines.len()).filter(|&at| {
        complains(lines[at]) || (at > 0 && lines[at - 1].ends_with(':') && complains(lines[at - 1]))
    });
    let chosen: Vec<usize> = chosen.take(5).collect();
    let chosen =
        if chosen.is_empty() { (lines.len().saturating_sub(2)..lines.len()).collect() } else { chosen };
    chosen.into_iter().map(|at| excerpt::line(lines[at], 200)).collect()
}

/// The error without what differs from one run to the next: paths, pids, times and line numbers.
pub fn signature(run: &Run, error: &[String]) -> String {
    let steady = |word: &str| {
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
        let located = bare
            .split_once([':', '('])
            .is_some_and(|(file, rest)| file.contains('.') && rest.starts_with(|c: char| c.is_ascii_digit()));
        let pieces = word.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|piece| !piece.is_empty());
        // `E0425` names an error; `12ms`, `0x7f` and a hash do not.
        let varies = |piece: &&str| {
            let hash = piece.len() >= 7 || (piece.len() >= 4 && word.matches('-').count() >= 4);
            piece.starts_with(|c: char| c.is_ascii_digit())
                || (hash && piece.chars().all(|c| c.is_ascii_hexdigit()))
                || CALENDAR.split(' ').any(|name| name == *piece)
        };
        let kept: Vec<&str> = pieces.filter(|piece| !varies(piece)).collect();
        if word.contains('/') || located { String::new() } else { kept.join(" ") }
    };
    let all: Vec<&str> = error.iter().flat_map(|line| line.split_whitespace()).collect();
    let bare = |at: usize| all[at].trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let is_code =
        |at: usize| at > 0 && CODES.contains(&bare(at - 1).as_str()) && bare(at).parse::<u16>().is_ok();
    let words: Vec<String> = (0..all.len())
        .map(|at| if is_code(at) { bare(at) } else { steady(all[at]) })
        .filter(|word| !word.is_empty())
        .collect();
    // A bare "FAILED" could be anything, so it is known only together with its command.
    if words.len() < 3 {
        format!("{} (from {})", words.join(" "), excerpt::line(&run.command, 200))
    } else {
        words.join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(output: &str) -> String {
        signature(&Run { command: "make".into(), ..Run::default() }, &error_lines(output))
    }

    #[test]
    fn a_signature_ignores_where_and_when_but_not_what() {
        let first = of("12:01:07 [pid 411] /tmp/a/main.c:12:5: error[E0425]: cannot find `port` (3ms)");
        assert_eq!(first, "pid error E0425 cannot find port");
        assert_eq!(first, of("noise\n09:59:31 [pid 7] lib.c:99:1: error[E0425]: cannot find `port` (120ms)"));
        assert_ne!(
            first,
            of("12:01:07 [pid 411] /tmp/a/main.c:12:5: error[E0425]: cannot find `host` (3ms)")
        );
        assert_eq!(of("FAILED"), "FAILED (from make)");
    }

    #[test]
    fn a_signature_ignores_dates_ids_and_colour_but_not_codes() {
        let first = of("Mon Jan 4 job a3f1c2d4-b7e2-4c1d-a9f0-1c2d3e4f5a6b failed with status 404");
        assert_eq!(first, "job failed with status 404");
        assert_eq!(
            first,
            of("Tue Feb 9 job 03f1c2d4-17e2-4c1d-b111-ac2d3e4f5a6b \x1b[31mfailed\x1b[0m with status 404")
        );
        assert_ne!(first, of("job failed with status 500"));
    }
}
