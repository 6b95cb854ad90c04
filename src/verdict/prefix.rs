//! The labels that a runner of several tasks puts before each line, to say whose it is.

use std::collections::HashSet;

/// A word in brackets that is one of these is the tool's own.
const LEVELS: [&str; 8] = ["error", "warn", "warning", "info", "debug", "trace", "success", "fatal"];
/// One runner may start another.
const MAX_NESTING: usize = 3;

/// Gives the lines without their prefixes. Each is an end of the line that it was.
pub fn strip<'a>(lines: &[(u64, &'a str)]) -> Vec<(u64, &'a str)> {
    let labels: HashSet<&str> = lines.iter().filter_map(|(_, line)| announced(line)).collect();
    let bare = |line: &'a str| {
        std::iter::successors(Some(line), |line| behind(line, &labels)).take(MAX_NESTING + 1).last()
    };
    lines.iter().map(|(number, line)| (*number, bare(line).unwrap_or(line))).collect()
}

/// Names the task that has printed `line`, of which `bare` is left without its prefix.
pub fn source<'a>(line: &'a str, bare: &str) -> &'a str {
    line[..line.len() - bare.len()].trim_end_matches([':', ' '])
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"@/._-".contains(&byte))
}

fn is_task(word: &str) -> bool {
    word.split(':').all(is_name)
}

/// Finds a label that looks like prose, in the line by which its runner starts or ends the task.
fn announced(line: &str) -> Option<&str> {
    if let Some(task) = line.strip_prefix("> nx run ") {
        return task.split(':').next();
    }
    let ended = [": Done", ": Failed"].iter().find_map(|end| line.strip_suffix(end));
    let ended = ended
        .or_else(|| line.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix(": Exited with code "));
    let started = || {
        let (package, rest) = line.split_once(' ')?;
        let task = rest.split(' ').next()?.strip_suffix('$')?;
        Some(&line[..package.len() + 1 + task.len()])
    };
    ended.or_else(started).filter(|label| {
        label.split_once(' ').is_some_and(|(package, task)| is_name(package) && is_task(task))
    })
}

/// Gives what follows the first prefix of a line.
fn behind<'a>(line: &'a str, labels: &HashSet<&str>) -> Option<&'a str> {
    let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
    // pnpm frames a task's lines on a terminal.
    if first == "│" {
        return (!labels.is_empty()).then_some(rest);
    }
    // concurrently, mise and yarn print `[web] `.
    if let Some(label) = first.strip_prefix('[') {
        let label = label.trim_end_matches(':').strip_suffix(']')?;
        let is_word = is_task(label) && label.contains(char::is_lowercase);
        let is_level = LEVELS.iter().any(|level| level.eq_ignore_ascii_case(label));
        return ((is_word && !is_level) || (label.len() == 1 && label.parse::<u8>().is_ok())).then_some(rest);
    }
    // turbo prints `web:test: `, and nx and lerna `web: `.
    if let Some(label) = first.strip_suffix(':') {
        let is_turbo = label.contains(':') && !label.starts_with(char::is_uppercase);
        return (is_task(label) && (is_turbo || label.starts_with('@') || labels.contains(label)))
            .then_some(rest);
    }

    let (second, after) = rest.split_once(' ').unwrap_or((rest, ""));
    // Docker's builder prints `#8 0.412 `.
    if let Some(step) = first.strip_prefix('#') {
        return (step.parse::<u16>().is_ok() && second.parse::<f32>().is_ok()).then_some(after);
    }
    if !is_name(first) {
        return None;
    }
    // pnpm and bun print `apps/web test: `, and pnpm echoes its command after `apps/web test$ `.
    if let Some(task) = second.strip_suffix([':', '$']).filter(|task| is_task(task)) {
        let end = first.len() + 1 + task.len();
        let is_folder = first.contains('/') && !first.contains('.') && !first.starts_with('/');
        let bare = if second.ends_with('$') { &line[end..] } else { after };
        return (is_folder || labels.contains(&line[..end])).then_some(bare);
    }
    // Docker Compose prints `web-1  | `.
    let (_, replica) = first.rsplit_once(['-', '_'])?;
    let bare = rest.trim_start().strip_prefix('|').filter(|_| replica.parse::<u8>().is_ok())?;
    Some(bare.strip_prefix(' ').unwrap_or(bare))
}
