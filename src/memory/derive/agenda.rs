//! Follows the to-do list and the plan of a conversation through its traces.

use std::collections::HashSet;

use anyhow::Result;

use crate::excerpt;
use crate::memory::model::{
    Agenda, Aside, MAX_TODOS, Outline, Planning, Progress, Summary, Todo, TodoChange, Trace, Wording,
};
use crate::store::{ConversationKey, Db, Record, Select};

const MAX_HEADINGS: usize = 60;
const HEADING_BYTES: usize = 70;
/// Words that start with the same letters, up to this many, count as one word.
const STEM: usize = 5;
/// These words name no subject, so a prompt that has no others asks to go on.
#[rustfmt::skip]
const PLAIN_WORDS: &[&str] = &["about", "add", "again", "ahead", "all", "also", "and", "approved", "are", "back", "but", "can",
    "carry", "context", "continue", "could", "does", "done", "file", "files", "fine", "finish", "first", "fix", "for", "from",
    "going", "good", "great", "has", "have", "how", "implement", "instead", "into", "item", "items", "its", "just", "keep",
    "left", "let", "lets", "limit", "list", "looks", "make", "new", "next", "not", "now", "off", "okay", "one", "other", "our",
    "pick", "plan", "please", "proceed", "remaining", "reset", "rest", "resume", "retry", "run", "should", "sounds", "start", "step",
    "steps", "stopped", "sure", "task", "tasks", "test", "tests", "thank", "thanks", "that", "the", "them", "then", "there",
    "these", "this", "todo", "todos", "try", "update", "usage", "use", "was", "were", "what", "when", "where", "why", "will",
    "with", "work", "working", "would", "yeah", "yep", "yes", "you", "your"];
/// A prompt that has one of these and names no other work asks to go on.
#[rustfmt::skip]
const GOING_ON: &[&str] = &["continue", "resume", "proceed", "go on", "go ahead", "carry on", "keep going", "keep working",
    "pick up", "finish", "next", "remaining", "the rest", "the plan", "try again", "retry"];
/// The end of a reply that waits for an answer has one of these within `ASKING_BYTES`.
const ASKING: &[&str] = &["?", "？", "let me know", "tell me", "please confirm"];
const ASKING_BYTES: usize = 450;

/// Takes in the next traces of a conversation. If an import has put one among older ones, all are read again.
pub fn follow(db: &Db, key: ConversationKey, agenda: &mut Agenda, traces: &[Record<Trace>]) -> Result<()> {
    let is_late = |Record { seq, body, .. }: &Record<Trace>| {
        *seq < agenda.seq && (body.planning.is_some() || (body.user_prompt.is_some() && !agenda.is_empty()))
    };
    match traces.last().filter(|_| traces.iter().any(is_late)) {
        Some(last) => *agenda = replayed(db, key, last.id.number)?,
        None => agenda.take_all(traces),
    }
    Ok(())
}

/// Gives the agenda that the traces of a conversation make, up to the one with the number `last`.
pub fn replayed(db: &Db, key: ConversationKey, last: i64) -> Result<Agenda> {
    let counts = |Record { id, body, .. }: &Record<Trace>| {
        id.number <= last
            && !body.is_taken_back
            && (body.planning.is_some() || body.event_type.is_spoken() || !body.files_modified.is_empty())
    };
    let mut agenda = Agenda::default();
    agenda.take_all(&db.select_where(Select::ConversationAfter(key, 0), usize::MAX, counts)?);
    Ok(agenda)
}

impl Agenda {
    fn take_all(&mut self, traces: &[Record<Trace>]) {
        let mut ordered: Vec<_> = traces.iter().filter(|trace| trace.seq >= self.seq).collect();
        ordered.sort_by_key(|trace| (trace.seq, trace.id));
        ordered.into_iter().for_each(|trace| self.take(trace));
    }

    fn take(&mut self, record: &Record<Trace>) {
        let trace = &record.body;
        match (&trace.planning, trace.user_prompt.as_ref().filter(|_| trace.event_type.is_spoken())) {
            (Some(Planning::Listed(todos)), _) => {
                self.todos.clear();
                todos.iter().for_each(|todo| self.change(todo));
            }
            (Some(Planning::Changed(todos)), _) => todos.iter().for_each(|todo| self.change(todo)),
            (Some(Planning::Proposed(plan)), _) => self.proposal = Some(outline(record, plan)),
            (Some(Planning::Approved(plan)), _) => self.approve(outline(record, plan)),
            (Some(Planning::Accepted), _) => {
                self.proposal.take().into_iter().for_each(|plan| self.approve(plan));
            }
            (None, Some(prompt)) => self.hear(prompt, !self.is_at_rest),
            (None, None) => return self.see(trace),
        }
        (self.seq, self.is_at_rest) = (record.seq, false);
    }

    fn approve(&mut self, plan: Outline) {
        if self.aside.take().is_some() {
            self.set_left_behind(true);
        }
        self.drop_finished_list();
        (self.plan, self.proposal) = (Some(plan), None);
    }

    fn drop_finished_list(&mut self) {
        if !self.todos.iter().any(Todo::is_open) {
            self.todos.clear();
        }
    }

    fn change(&mut self, TodoChange { key, text, progress }: &TodoChange) {
        let known = self.todos.iter().position(|todo| key.is_some() && todo.key == *key);
        match (known, text) {
            (Some(at), _) => {
                let todo = &mut self.todos[at];
                todo.text = text.clone().unwrap_or(todo.text.clone());
                todo.progress = progress.unwrap_or(todo.progress);
                if todo.is_left_behind && todo.progress != Progress::Dropped {
                    self.set_left_behind(false);
                }
            }
            (None, Some(text)) => {
                if self.aside.is_some() {
                    self.drop_finished_list();
                }
                let (key, text, progress) = (key.clone(), text.clone(), progress.unwrap_or_default());
                self.todos.push(Todo { key, text, progress, is_left_behind: false });
            }
            (None, None) => return,
        }
        self.aside = None;
        self.todos.retain(|todo| todo.progress != Progress::Dropped);
        if self.todos.len() > MAX_TODOS {
            let spare = self.todos.iter().position(|todo| !todo.is_open() || todo.is_left_behind);
            self.todos.remove(spare.unwrap_or(MAX_TODOS));
        }
    }

    /// Follows the agenda of `earlier` through a `later` conversation that has none of its own.
    pub fn pass_through(&mut self, earlier: &Summary, later: &Summary, is_copy: bool) {
        if !is_copy && later.turns_from(earlier) {
            return self.set_left_behind(true);
        }
        let thread = &later.thread;
        for (prompt, seq) in later.asked.iter().zip(&later.times.asked) {
            let questions = thread.answered.iter().filter(|quote| asks(&quote.text));
            self.hear(prompt, questions.chain(&thread.corrections).any(|quote| quote.seq == *seq));
        }
        // A summary does not say which prompt an edit was for, so none counts for a question.
        self.note_work(false, !later.files_modified.is_empty() || !later.last_reply.is_empty());
    }

    fn wording(&self) -> impl Iterator<Item = &String> {
        let plan = self.plan.iter().flat_map(|plan| plan.headings.iter().chain([&plan.title]));
        self.todos.iter().map(|todo| &todo.text).chain(plan)
    }

    /// Notes whether a prompt is about the agenda. An answer, a correction or a wish to go on starts no other work.
    fn hear(&mut self, prompt: &str, is_response: bool) {
        let asked = subjects(prompt);
        // A word or two are an answer in any language.
        let is_answer = is_response || asked.is_empty() || prompt.split_whitespace().nth(2).is_none();
        if self.is_empty() {
            return;
        }
        let is_about_it = self.wording().any(|text| !subjects(text).is_disjoint(&asked));
        self.aside = match is_about_it {
            false if is_answer || Wording(prompt).contradicts() => {
                self.aside.filter(|aside| *aside == Aside::Request)
            }
            true => None,
            false if prompt.trim_end().ends_with('?') => Some(Aside::Question),
            false => Some(Aside::Request),
        };
    }

    fn see(&mut self, trace: &Trace) {
        let has_replied = trace.reply().is_some();
        self.is_at_rest = trace.reply().map_or(self.is_at_rest, |reply| !asks(reply));
        self.plan.iter_mut().for_each(|plan| plan.is_answered |= has_replied);
        self.note_work(!trace.files_modified.is_empty(), has_replied);
    }

    /// An edit for something else leaves the agenda behind, and so does the reply to another request.
    fn note_work(&mut self, has_edited: bool, has_replied: bool) {
        if self.aside.is_some_and(|aside| has_edited || (has_replied && aside == Aside::Request)) {
            self.set_left_behind(true);
        }
    }

    fn set_left_behind(&mut self, is_left: bool) {
        self.todos.iter_mut().for_each(|todo| todo.is_left_behind = is_left);
        self.plan.iter_mut().for_each(|plan| plan.is_left_behind = is_left);
    }
}

impl Summary {
    /// Says whether `termkeep continue` has started this conversation, or it opens by asking to go on with `earlier`.
    pub fn continues(&self, earlier: &Self) -> bool {
        if self.asked.is_empty() || self.times.unprompted.is_some() {
            return true;
        }
        self.opening().is_some_and(|prompt| {
            let asked = subjects(prompt);
            let mut known = earlier.asked.iter().chain(earlier.agenda.wording());
            let names_it = says_go_on(&prompt.split_whitespace().take(3).collect::<Vec<_>>().join(" "))
                && known.any(|text| !subjects(text).is_disjoint(&asked));
            // A single word says to go on in any language.
            let is_word = prompt.chars().count() <= 12 && prompt.chars().all(char::is_alphabetic);
            is_word || names_it || (asked.is_empty() && says_go_on(prompt))
        })
    }

    /// Says whether this conversation has a request of its own. In doubt, that is other work than `earlier`'s.
    pub fn turns_from(&self, earlier: &Self) -> bool {
        self.opening().is_some() && !self.continues(earlier)
    }

    /// Gives the first prompt that is more than a greeting or a bare slash command.
    fn opening(&self) -> Option<&String> {
        self.asked.iter().find(|prompt| Wording(prompt).substance() > 0 || says_go_on(prompt))
    }
}

fn says_go_on(prompt: &str) -> bool {
    let text = format!(" {} ", prompt.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " "));
    !Wording(prompt).is_bare_command() && GOING_ON.iter().any(|words| text.contains(&format!(" {words} ")))
}

fn asks(reply: &str) -> bool {
    let end = excerpt::tail(reply, ASKING_BYTES).to_lowercase();
    ASKING.iter().any(|sign| end.contains(sign))
}

/// Gives the starts of the words that say what a text is about.
fn subjects(text: &str) -> HashSet<String> {
    let text = excerpt::head(text, 2000).to_lowercase();
    let words = text.split(|c: char| !c.is_alphabetic());
    let words = words.filter(|word| word.len() > 2 && !PLAIN_WORDS.contains(word));
    words.map(|word| word.trim_end_matches('s').chars().take(STEM).collect()).collect()
}

/// A plan's first line is its title. One that has no headings below that is outlined by its unindented lines.
fn outline(trace: &Record<Trace>, plan: &str) -> Outline {
    let mut is_code = false;
    let mut prose = plan.lines().filter(|line| {
        let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        is_code ^= is_fence;
        !is_code && !is_fence && line.contains(char::is_alphanumeric)
    });
    let short = |line: &str| excerpt::line(line.trim_start_matches(['#', '-', ' ']), HEADING_BYTES);
    let title = prose.next().map(short).unwrap_or_default();
    let (headings, others): (Vec<&str>, Vec<&str>) =
        prose.partition(|line| ["# ", "## ", "### "].iter().any(|mark| line.starts_with(mark)));
    let lines = if headings.is_empty() { others } else { headings };
    let lines = lines.into_iter().filter(|line| !line.starts_with([' ', '\t']));
    let headings = lines.take(MAX_HEADINGS).map(short).collect();
    Outline { trace: trace.id, title, headings, is_left_behind: false, is_answered: false }
}
