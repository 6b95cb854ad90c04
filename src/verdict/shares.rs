//! Which part of an output each of a line's steps has printed, as far as the text tells.
//!
//! The steps print in their order. Of the ways to share out the lines that rows have matched, the one wins in which
//! most lines go to a step that runs their tool, is of their kind or is named in them.

use std::ops::Range;

use super::findings::Mark;
use super::formats::{FORMATS, Reach, Role};
use super::{Doubt, Kind, Output};
use crate::shell_line::{Check, CheckKind, Line};

/// With more steps than this, all of the output counts as the last one's.
const MAX_STEPS: usize = 32;
/// What it costs to put a line on the wrong side of a heading that the line has echoed.
const ACROSS_HEADING: i64 = 100;

/// A step that runs a check or a task.
pub struct Step<'a> {
    pub at: usize,
    pub check: Option<&'a Check>,
    /// Its own status, if the shell has told.
    pub status: Option<i32>,
}

pub struct Share {
    pub lines: Range<usize>,
    /// No other way to share out the output fits as well.
    pub is_sure: bool,
}

struct Sharing<'a> {
    output: &'a Output<'a>,
    line: &'a Line,
    steps: &'a [Step<'a>],
    marks: Vec<&'a Mark>,
    /// For each step, the lines between the headings that were echoed before and after it.
    bounds: Vec<Range<usize>>,
}

pub fn share_out(output: &Output, line: &Line, steps: &[Step]) -> Vec<Share> {
    let end = output.lines.len();
    if !(2..=MAX_STEPS).contains(&steps.len()) {
        let share = |index| Share {
            lines: if index == steps.len() { 0..end } else { 0..0 },
            is_sure: steps.len() == 1,
        };
        return (1..=steps.len()).map(share).collect();
    }
    let marks = output
        .findings
        .marks
        .iter()
        .filter(|mark| !matches!(mark.role(), Role::Numbered | Role::StackFrame))
        .collect();
    let sharing = Sharing { output, line, steps, marks, bounds: bounds(output, line, steps) };
    let (early, late) = (sharing.owners(false), sharing.owners(true));
    let own = |owners: &[usize], step: usize| {
        owners.partition_point(|owner| *owner < step)..owners.partition_point(|owner| *owner <= step)
    };
    let share = |step| Share {
        lines: sharing.lines(step, own(&early, step)),
        is_sure: own(&early, step) == own(&late, step),
    };
    (0..steps.len()).map(share).collect()
}

fn bounds(output: &Output, line: &Line, steps: &[Step]) -> Vec<Range<usize>> {
    let mut bounds = vec![0..output.lines.len(); steps.len()];
    for index in 1..steps.len() {
        let between = (steps[index - 1].at + 1..steps[index].at).map(|at| line.call(at));
        for call in between.filter(|call| call.program() == "echo") {
            let (text, from) = (call.0[1..].join(" "), bounds[index].start);
            let found = output.printed[from..].iter().position(|(_, line)| *line == text && !text.is_empty());
            let Some(heading) = found.map(|at| from + at) else { continue };
            bounds[..index].iter_mut().for_each(|lines| lines.end = lines.end.min(heading));
            bounds[index..].iter_mut().for_each(|lines| lines.start = heading + 1);
        }
    }
    bounds
}

impl Sharing<'_> {
    /// Gives each mark to a step. Among equally good ways, it takes the one with the earliest or the latest steps.
    fn owners(&self, is_late: bool) -> Vec<usize> {
        let best = |scores: &mut dyn DoubleEndedIterator<Item = (usize, i64)>| {
            let best = if is_late {
                scores.max_by_key(|step| step.1)
            } else {
                scores.rev().max_by_key(|step| step.1)
            };
            best.unwrap_or_default()
        };
        let is_known: Vec<bool> = (self.steps.iter().map(|step| self.line.call(step.at).program()))
            .map(|program| FORMATS.iter().any(|format| format.programs.contains(&program)))
            .collect();
        let mut scores = vec![0; self.steps.len()];
        let mut came_from: Vec<Vec<u8>> = Vec::new();
        for (index, mark) in self.marks.iter().enumerate() {
            let has_ended = index > 0 && self.closes(index - 1) && !is_last_word(mark);
            let next = |step: usize| {
                let cost = if self.is_direct(step) || index > 0 && is_last_word(self.marks[index - 1]) {
                    3
                } else {
                    1
                };
                let score = |from: usize| (from, scores[from] - cost * i64::from(has_ended && from == step));
                let (from, score) = best(&mut (0..=step).map(score));
                (from as u8, score + self.fit(mark, step, is_known[step]))
            };
            let (from, next) = (0..self.steps.len()).map(next).unzip();
            came_from.push(from);
            scores = next;
        }

        let mut step = best(&mut scores.into_iter().enumerate()).0;
        let back = |from: &Vec<u8>| {
            let before = usize::from(from[step]);
            std::mem::replace(&mut step, before)
        };
        let mut owners: Vec<usize> = came_from.iter().rev().map(back).collect();
        owners.reverse();
        owners
    }

    fn is_direct(&self, step: usize) -> bool {
        self.steps[step].check.is_some_and(|check| !check.is_indirect)
    }

    /// Says whether a tool ends with this mark.
    fn closes(&self, index: usize) -> bool {
        let mark = self.marks[index];
        let goes_on = self.marks.get(index + 1).is_some_and(|next| {
            next.at <= mark.at + 2
                && next.row != mark.row
                && matches!(next.role(), Role::Summary(..) | Role::Snapshots)
        });
        is_last_word(mark)
            || (matches!(mark.role(), Role::Summary(_, Reach::Whole | Reach::Final)) && !goes_on)
    }

    /// Scores how well a mark fits a step. A step `is_known` if its program has rows of its own.
    fn fit(&self, mark: &Mark, step: usize, is_known: bool) -> i64 {
        let Step { at, check, status } = self.steps[step];
        let (call, programs) = (self.line.call(at), FORMATS[mark.row].programs);
        // Configuring has rows of its own, and leaves the compiler's errors to the build.
        let configures =
            check.is_some_and(|check| ["cmake", "meson setup", "configure"].contains(&&*check.tool));
        let tool = match programs.contains(&if configures { "configure" } else { call.program() }) {
            true => 3,
            false if configures && mark.role() == Role::Starts(Kind::Compiler) => -4,
            false if self.is_direct(step) && is_known && !programs.is_empty() => -4,
            false => 0,
        };

        let shown = match mark.role() {
            Role::Summary(kind, _) => Some(kind),
            Role::Empty(Doubt::NoTest) | Role::Passed | Role::Skipped => Some(CheckKind::Test),
            Role::Starts(Kind::Test) | Role::StartsAbove(Kind::Test) | Role::StartsBelow | Role::Progress => {
                Some(CheckKind::Test)
            }
            Role::Starts(Kind::Finding) => Some(CheckKind::Lint),
            _ => None,
        };
        let kind = match (shown, check.map(|check| check.kind)) {
            (None, Some(_)) => 0,
            (_, None) => -1,
            (shown, own) if shown == own => 2,
            (shown, _) => -2 * i64::from(shown == Some(CheckKind::Test)),
        };

        let names_it = (mark.role() == Role::Echo || mark.gives_up()) && {
            let words = || self.output.printed[mark.at].1.split([' ', '[', ']', '`', '"', '#', '$']);
            let is_named =
                |name: &String| name != "run" && words().any(|word| word.trim_end_matches(':') == name);
            call.0[1..].iter().any(is_named) || (self.is_direct(step) && is_named(&call.0[0]))
        };
        let is_failure =
            mark.is_bad || mark.gives_up() || matches!(mark.role(), Role::Starts(_) | Role::StartsAbove(_));
        tool + kind + 4 * i64::from(names_it)
            - 3 * i64::from(is_failure && status == Some(0))
            - ACROSS_HEADING * i64::from(!self.bounds[step].contains(&mark.at))
    }

    /// Gives the lines of a step that has the marks `own`. It has those between them and its neighbours' too, unless
    /// these plainly belong to the neighbour.
    fn lines(&self, step: usize, own: Range<usize>) -> Range<usize> {
        let bounds = &self.bounds[step];
        let opens = |index: usize| self.marks[index].role() == Role::Echo;
        let start = match own.start.checked_sub(1) {
            Some(before) if own.is_empty() || self.closes(before) || self.marks[before].at < bounds.start => {
                self.marks[before].at + 1
            }
            Some(_) => self.marks[own.start].at,
            None if !own.is_empty() && step > 0 && opens(own.start) => self.marks[own.start].at,
            None => 0,
        };
        let end = match self.marks.get(own.end) {
            Some(_) if !own.is_empty() && self.closes(own.end - 1) => self.marks[own.end - 1].at + 1,
            next => next.map_or(bounds.end, |next| next.at),
        };
        let start = start.max(bounds.start);
        start..end.min(bounds.end).max(start)
    }
}

fn is_last_word(mark: &Mark) -> bool {
    mark.gives_up() || mark.role() == Role::Succeeds
}
