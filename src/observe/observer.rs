//! The hidden command that a shell calls: to load a line's functions, to ask about a program, and to have it observed.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::armed::{self, Armed};
use super::keeper::Keeper;
use super::results::Results;
use super::{child, script};
use crate::home::Home;
use crate::recording::Observed;
use crate::redact::Redactor;
use crate::{clock, executable, shell_line};

pub const COMMAND: &str = "observe";

/// These are the answers to `ask` that `functions.sh` knows. Any other has the shell run the program as it is.
const OBSERVE: u8 = 86;
const OBSERVE_STAGE: u8 = 87;
const PLAIN_STAGE: u8 = 84;
const CANNOT_START: u8 = 85;

/// Runs `termkeep observe` with the arguments that follow those two words.
pub fn main(arguments: &[OsString]) -> ExitCode {
    // Standard error is the check's.
    std::panic::set_hook(Box::new(|_| {}));
    let texts: Vec<String> = arguments.iter().map(|word| word.to_string_lossy().into()).collect();
    match (texts.first().map(String::as_str), &texts[..]) {
        (Some("load"), [_, home, session, script]) => {
            load(&Home::at(home.as_ref()), session, script).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
        }
        (Some(verb @ ("ask" | "run")), [_, home, call, shell, options, words @ ..]) if !words.is_empty() => {
            let found = Check::find(&Home::at(home.as_ref()), call.as_ref(), shell, words);
            if verb == "ask" {
                return match can_start(&words[0]) {
                    true if found.is_none()
                        && Armed::read(call.as_ref()).is_some_and(|armed| armed.is_piped(words)) =>
                    {
                        PLAIN_STAGE.into()
                    }
                    true => found.map_or(ExitCode::FAILURE, |check| check.answer()),
                    false => CANNOT_START.into(),
                };
            }
            let mut command = child::command(&arguments[5], &arguments[6..], options.ends_with(":zsh"));
            if let Some(check) = found {
                check.run(&mut command, words, options.contains('i'));
            }
            let error = command.exec();
            let _ = writeln!(std::io::stderr(), "{}: {error}", words[0]);
            126.into()
        }
        _ => {
            let _ = writeln!(
                std::io::stderr(),
                "error: `termkeep {COMMAND}` is only for termkeep's own shell functions"
            );
            2.into()
        }
    }
}

fn load(home: &Home, session: &str, script: &str) -> Option<()> {
    let (call, shell) = armed::find(home, script, session, &env::current_dir().ok()?)?;
    let is_all = shell_line::plain_words(script).is_some_and(|words| words.iter().all(|word| word != "time"));
    std::io::stdout().write_all(script::functions(home, &call, &shell, is_all)?.as_bytes()).ok()
}

/// Says whether the system can start the program. If not, only the shell knows what to do or to say.
fn can_start(program: &str) -> bool {
    let cwd = env::current_dir().unwrap_or_default();
    let Some(path) = executable::find(program, None, &cwd) else { return false };
    let mut start = Vec::new();
    if File::open(path).and_then(|file| file.take(256).read_to_end(&mut start)).is_err() {
        return true;
    }
    match start.strip_prefix(b"#!").map(String::from_utf8_lossy) {
        Some(line) => line
            .split([' ', '\t', '\n'])
            .find(|word| !word.is_empty())
            .is_some_and(|runner| Path::new(runner).is_file()),
        None => start.contains(&0),
    }
}

/// A check that is about to start, with the place for what is seen of it.
struct Check {
    armed: Armed,
    step: usize,
    is_piped: bool,
    results: Results,
}

impl Check {
    fn find(home: &Home, call: &Path, shell: &str, words: &[String]) -> Option<Self> {
        let armed = Armed::read(call)?;
        armed.step(words, &[]).filter(|step| step.is_check)?;
        let results = Results::create(home, shell)?;
        let seen: Vec<usize> = results.entries().into_iter().map(|(observed, _)| observed.step).collect();
        Some(Self { step: armed.step(words, &seen)?.index, is_piped: armed.is_piped(words), armed, results })
    }

    fn answer(self) -> ExitCode {
        let answer = if self.is_piped { OBSERVE_STAGE } else { OBSERVE };
        if self.results.has_room(self.step) { answer.into() } else { ExitCode::FAILURE }
    }

    /// Ends this process as the check ends. It returns only if the check has not been started.
    fn run(self, command: &mut std::process::Command, words: &[String], is_at_prompt: bool) {
        let (Ok(redactor), Some(slot)) = (Redactor::from_rules(&self.armed.rules), self.results.claim())
        else {
            return;
        };
        let observed = Observed {
            step: self.step,
            words: words.into(),
            folder: env::var_os("PWD")
                .map(PathBuf::from)
                .or_else(|| env::current_dir().ok())
                .unwrap_or_default(),
            began_at: clock::now_ms(),
            ..Observed::default()
        };
        let manner = child::Manner { is_piped: self.is_piped, is_at_prompt };
        child::run(command, manner, |has_output| {
            Keeper::start(slot, observed, redactor, self.armed.veto, has_output)
        });
    }
}
