//! The agent's own to-do list and approved plan, as lines of a briefing. They are its claims: nothing has checked them.

use super::draft::{Draft, Section};
use super::history::History;
use crate::memory::model::{Agenda, Outline, Progress, Todo};
use crate::store::{Id, Record};
use crate::{clock, excerpt};

const OPEN_SHOWN: usize = 20;
const DONE_SHOWN: usize = 4;
/// A line that holds several headings or to-dos has about this many bytes, and they get at most `ROWS` lines.
const ROW_BYTES: usize = 450;
const ROWS: usize = 3;

/// Adds the agenda of this worktree's latest conversation that has one.
pub fn add_agenda(lines: &mut Draft, history: &History) {
    let own = &history.planned;
    let Some(at) = own.iter().position(|(_, summary)| !summary.body.agenda.is_empty()) else { return };
    let (session, Record { id, body: summary, .. }) = &own[at];
    let mut agenda = summary.agenda.clone();
    for (other, later) in own[..at].iter().rev() {
        agenda.pass_through(summary, &later.body, other.copy_of == Some(session.key));
    }

    let source = format!("{}, {}", session.agent, clock::age(session.active_at));
    add_todos(lines, &agenda, *id, &source);
    if let Some(plan) = &agenda.plan {
        add_plan(lines, plan, &source);
        if !plan.is_left_behind && !plan.is_answered && agenda.todos.iter().all(|todo| todo.is_left_behind) {
            lines.add(Section::Next, format!("Go on with the agent's plan: {} [{}]", plan.title, plan.trace));
        }
    }
}

fn add_todos(lines: &mut Draft, agenda: &Agenda, id: Id, source: &str) {
    let (left, mut open): (Vec<&Todo>, Vec<&Todo>) =
        agenda.todos.iter().filter(|todo| todo.is_open()).partition(|todo| todo.is_left_behind);
    open.sort_by_key(|todo| (todo.progress != Progress::Active, todo.progress == Progress::Blocked));
    for (index, Todo { text, progress, .. }) in open.iter().take(OPEN_SHOWN).enumerate() {
        let text = excerpt::line(text, 160);
        let line = format!("Agent's to-do, {progress}: {text}");
        match (index, progress) {
            (_, Progress::Blocked) => lines.add(Section::Blockers, format!("{line} [{id}]")),
            (0, _) => lines.add(Section::Next, format!("{line} [{id}, claimed by {source}]")),
            _ => lines.add(Section::Steps, format!("{line} [{id}]")),
        }
    }
    let rest = open.iter().skip(OPEN_SHOWN).map(|todo| &todo.text);
    add_rows(lines, Section::Steps, "More of the agent's to-dos: ", rest, id);

    let is_done = |todo: &&Todo| !todo.is_open() && !todo.is_left_behind;
    let done: Vec<_> =
        agenda.todos.iter().filter(is_done).map(|todo| excerpt::line(&todo.text, 60)).collect();
    if !done.is_empty() {
        let (earlier, last) = done.split_at(done.len().saturating_sub(DONE_SHOWN));
        let more = if earlier.is_empty() { String::new() } else { format!("; and {} before", earlier.len()) };
        lines.add(Section::Steps, format!("The agent claims to have done: {}{more} [{id}]", last.join("; ")));
    }
    let left = left.iter().map(|todo| &todo.text);
    add_rows(lines, Section::Steps, "Agent's to-dos left open before other work: ", left, id);
}

fn add_plan(lines: &mut Draft, plan: &Outline, source: &str) {
    let Outline { trace, title, headings, is_left_behind, .. } = plan;
    let when = if *is_left_behind { "From before other work: " } else { "" };
    lines.add(Section::Plan, format!("{when}{title} [{trace}, {source}; recall this id for all of it]"));
    if !is_left_behind {
        add_rows(lines, Section::Plan, "", headings.iter(), *trace);
    }
}

/// Adds `texts`, several to a line, and counts those that have no room.
fn add_rows<'a>(
    lines: &mut Draft,
    section: Section,
    lead: &str,
    texts: impl Iterator<Item = &'a String>,
    id: Id,
) {
    let mut texts = texts.map(|text| excerpt::line(text, 70)).peekable();
    for number in 1..=ROWS {
        let Some(mut row) = texts.next() else { return };
        while let Some(text) = texts.next_if(|text| row.len() + text.len() < ROW_BYTES) {
            row = format!("{row}; {text}");
        }
        if number == ROWS && texts.peek().is_some() {
            row = format!("{row}; and {} more", texts.by_ref().count());
        }
        lines.add(section, format!("{lead}{row} [{id}]"));
    }
}
