//! Follows the calls of a session that keeps its input, and says what goes into its script.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::recording::Command;
use crate::recording::script::{Entry, Stroke, Writer};
use crate::redact::Redactor;
use crate::session::core::{Answer, CallId, Core, Effect, Record, Time, Write};
use crate::session::pattern::Pattern;
use crate::session::protocol::{Call, Input, Launch, Status, Typing, Variables};
use crate::session::sys::Pty;
use crate::shell_line;
use crate::terminal::{Key, Pressed};

/// A person's keys that come closer than this were not pressed in answer to the screen.
const REFLEX: Duration = Duration::from_millis(50);
/// A program that has been quiet for this long has had its say.
const QUIET: Duration = Duration::from_millis(200);
/// What a terminal sends when its window gains or loses the focus.
const FOCUS: [&str; 2] = ["\x1b[I", "\x1b[O"];

pub struct InputLog {
    writer: Writer,
    /// Those under way.
    calls: Vec<(CallId, Call)>,
    /// The screen at the last input, and that input's text.
    before: String,
    input_at: Time,
    /// The last input ended in a person's text.
    is_typing: bool,
    /// A secret has begun, and its line has not ended.
    is_hiding: bool,
}

/// The session as it stands.
pub struct Moment<'a> {
    pub core: &'a Core,
    pub redactor: &'a Redactor,
    pub pty: &'a Pty,
    pub now: Time,
}

impl Moment<'_> {
    fn status(&self) -> Status {
        self.core.status(self.pty.discipline(), self.now)
    }
}

impl InputLog {
    pub fn start(launch: &Launch, variables: &Variables, redactor: &Redactor) -> io::Result<Self> {
        let mut writer = Writer::create(&launch.dir)?;
        if launch.meta.shell.is_some() && !launch.personal {
            writer.add(Entry::AgentShell, redactor)?;
        }
        for (name, value) in variables.clone() {
            writer.add(Entry::Env { name, value }, redactor)?;
        }

        let (calls, before, input_at) = Default::default();
        Ok(Self { writer, calls, before, input_at, is_typing: false, is_hiding: false })
    }

    pub fn note_call(&mut self, id: CallId, call: &Call) {
        self.calls.push((id, call.clone()));
    }

    pub fn take_call(&mut self, id: CallId) -> Option<Call> {
        let index = self.calls.iter().position(|(known, _)| *known == id)?;
        Some(self.calls.swap_remove(index).1)
    }

    pub fn note_effect(&mut self, effect: &Effect, moment: &Moment) -> io::Result<()> {
        match effect {
            Effect::Write(Write::Input(id, _)) => self.note_input(*id, moment),
            Effect::Reply(id, answer) => self.note_answer(*id, answer.as_ref().ok(), moment),
            Effect::Record(Record::Finished(command)) => self.note_finished(command, moment),
            Effect::Record(Record::Resize(size)) => self.add(Entry::Resize(*size), moment),
            _ => Ok(()),
        }
    }

    /// The input of a call is about to be written. That of a command with a folder comes in two parts.
    fn note_input(&mut self, id: CallId, moment: &Moment) -> io::Result<()> {
        let Some((_, call)) = self.calls.iter_mut().find(|(known, _)| *known == id) else { return Ok(()) };
        let terminal = moment.core.terminal();
        let here = moment.status().cwd;
        let is_person = matches!(call.input, Some(Input::Bytes(_) | Input::Held(_)));
        let (elsewhere, input) = (call.cwd.take().filter(|dir| *dir != here), call.input.clone());
        let strokes = match (elsewhere, &input) {
            (_, None) => Vec::new(),
            (Some(dir), _) => {
                entered(&format!("cd {}", shell_line::quote(&way(&here, &dir).to_string_lossy())))
            }
            (_, Some(Input::Command(text))) => entered(text),
            (_, Some(Input::Typed(typing) | Input::Held(typing))) => {
                self.without_secret(typed(typing), moment)
            }
            (_, Some(Input::Bytes(bytes))) => {
                let pressed = Pressed::all_in(&String::from_utf8_lossy(bytes), &terminal.modes());
                self.without_secret(pressed.into_iter().filter_map(stroke).collect(), moment)
            }
        };
        if strokes.is_empty() {
            return Ok(());
        }

        let is_text = |stroke: Option<&Stroke>| matches!(stroke, Some(Stroke::Text(_)));
        let goes_on = (self.is_typing && is_text(strokes.first())) || moment.now < self.input_at + REFLEX;
        self.is_typing = is_person && is_text(strokes.last());
        let printed_at = moment.core.printed().1;
        let busy = if moment.now >= printed_at + QUIET {
            printed_at.saturating_sub(self.input_at)
        } else {
            Time::ZERO
        };
        self.input_at = moment.now;

        let lines = terminal.visible_lines();
        self.before = format!("{}\n{}", lines.lines.join("\n"), lines.before_cursor);

        self.before.extend(strokes.iter().filter_map(Stroke::text));
        self.writer.input(
            strokes,
            busy.as_millis() as u64,
            is_person && goes_on,
            &lines.before_cursor,
            moment.redactor,
        )
    }

    /// Of each line that is typed to a prompt for a secret, only the key that ends it is left.
    fn without_secret(&mut self, strokes: Vec<Stroke>, moment: &Moment) -> Vec<Stroke> {
        if !self.is_hiding && !moment.core.may_take_secret(moment.pty.discipline()) {
            return strokes;
        }
        let mut kept = Vec::new();
        for stroke in strokes {
            match (&stroke, stroke.text()) {
                (_, Some(text)) => {
                    for line in text.split_inclusive(['\r', '\n']) {
                        let secret = line.trim_end_matches(['\r', '\n']);
                        kept.extend((!secret.is_empty() && !self.is_hiding).then_some(Stroke::Hidden));
                        self.is_hiding = secret == line;
                        kept.extend((!self.is_hiding).then(|| Stroke::key(Key::ENTER)));
                    }
                }
                (Stroke::Key(name), _)
                    if ["Enter", "Escape", "Tab", "Ctrl+C", "Ctrl+D", "Ctrl+J", "Ctrl+M"]
                        .contains(&name.as_str()) =>
                {
                    self.is_hiding = false;
                    kept.push(stroke);
                }
                _ => kept.extend((!self.is_hiding).then_some(stroke)),
            }
        }
        kept
    }

    fn note_answer(&mut self, id: CallId, answer: Option<&Answer>, moment: &Moment) -> io::Result<()> {
        let Some((Call { wait, off_script: false, .. }, found)) =
            self.take_call(id).zip(answer.and_then(|answer| answer.matched.as_ref()))
        else {
            return Ok(());
        };
        // A tape's shell has a prompt of its own, and the end of the command is in the script.
        let (terminal, status) = (moment.core.terminal(), moment.status());
        let is_at_prompt = moment.core.has_prompted() && status.running.is_none() && !status.nested;
        if is_at_prompt
            && status.exit.is_none()
            && found.line == terminal.cursor_line()
            && !terminal.modes().alternate
        {
            return Ok(());
        }

        let is_old = Pattern::of(&wait).ok().flatten().is_some_and(|pattern| pattern.is_match(&self.before));
        let is_text = |text: &String| {
            wait.regex.is_none() || found.text.contains(text.lines().last().unwrap_or_default())
        };
        let text = wait.text.clone().filter(is_text);
        let (is_regex, pattern) = (text.is_none(), text.or(wait.regex).unwrap_or_default());
        let after_ms = self.since_input(moment);
        self.add(Entry::Saw { pattern, is_regex, was_there: is_old && !wait.lenient, after_ms }, moment)
    }

    pub fn note_check(&mut self, line: String, moment: &Moment) -> io::Result<()> {
        self.add(Entry::Checked { line, after_ms: self.since_input(moment) }, moment)
    }

    /// The shells inside a tape's are not asked how their commands end.
    fn note_finished(&mut self, command: &Command, moment: &Moment) -> io::Result<()> {
        match command.status().filter(|_| !moment.status().nested) {
            Some(status) => self.add(
                Entry::Ended { status, after_ms: self.since_input(moment), command: Some(command.number) },
                moment,
            ),
            None => Ok(()),
        }
    }

    fn add(&mut self, entry: Entry, moment: &Moment) -> io::Result<()> {
        self.writer.add(entry, moment.redactor)
    }

    fn since_input(&self, moment: &Moment) -> u64 {
        moment.now.saturating_sub(self.input_at).as_millis() as u64
    }
}

/// A command as a person would enter it.
fn entered(command: &str) -> Vec<Stroke> {
    let stroke = if command.contains(char::is_control) { Stroke::Paste } else { Stroke::Text };
    vec![stroke(command.into()), Stroke::key(Key::ENTER)]
}

fn typed(Typing { text, paste, keys, mouse }: &Typing) -> Vec<Stroke> {
    let texts = [Stroke::Text(text.clone()), Stroke::Paste(paste.clone())];
    let keys = keys.iter().filter_map(|name| name.parse().ok()).map(Stroke::key);
    let mouse = mouse.clone().filter(|mouse| !mouse.is_nowhere()).map(Stroke::Mouse);
    texts.into_iter().filter(|stroke| stroke.text() != Some("")).chain(keys).chain(mouse).collect()
}

fn stroke(pressed: Pressed) -> Option<Stroke> {
    match pressed {
        Pressed::Text(text) => (!FOCUS.contains(&text.as_str())).then_some(Stroke::Text(text)),
        Pressed::Paste(text) => Some(Stroke::Paste(text)),
        Pressed::Key(key) => Some(Stroke::key(key)),
    }
}

/// The way from one folder to another, which holds in another checkout too.
fn way(from: &Path, to: &Path) -> PathBuf {
    let has_common_folder = from.components().take(2).eq(to.components().take(2));
    match pathdiff::diff_paths(to, from).filter(|_| has_common_folder) {
        Some(way) if way.starts_with("..") => way,
        Some(way) => Path::new(".").join(way),
        None => to.into(),
    }
}
