//! Starts an agent with a briefing as its first prompt.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::agents::Agent;
use crate::executable;

/// This follows the briefing, outside its tags. No person has typed it, so it is never captured.
pub const REQUEST: &str = "Please go on with the work that termkeep has recorded above, from where it stopped. \
    Check the working tree first, and ask me if the next step is unclear.";

type TakeWords = fn(&mut Vec<OsString>) -> Option<OsString>;

/// This says how a client takes a first prompt.
pub struct Launch {
    /// The prompt follows this flag, after the user's arguments. Without one it comes before them.
    pub flag: Option<&'static str>,
    /// If the user passes one of these, which make it non-interactive, the prompt follows that one.
    pub takers: &'static [&'static str],
    /// For a client whose prompt follows no flag, this takes the user's own prompt out of their arguments.
    pub take_words: Option<TakeWords>,
    /// The client attaches the file that `@path` names, which recorded text must not make it do.
    pub attaches: bool,
    /// Its hooks always have the variables that it was started with. A background service has its own.
    pub hooks_inherit: bool,
}

impl Launch {
    /// Puts the prompt among the user's arguments. Words that they give as a prompt too are added to it.
    fn arguments(&self, prompt: &str, mut arguments: Vec<OsString>) -> Vec<OsString> {
        let prompt = prompt.replace('\0', "");
        let mut prompt = OsString::from(if self.attaches { prompt.replace('@', r"\@") } else { prompt });
        if let Some(words) = self.take_words.and_then(|take| take(&mut arguments)) {
            prompt.push("\n\n");
            prompt.push(words);
        }
        let taker = arguments.iter().enumerate().find_map(|(at, word)| {
            let word = word.to_str()?;
            let (name, words) = word.split_once('=').map_or((word, None), |(name, rest)| (name, Some(rest)));
            Some((at, *self.takers.iter().find(|taker| **taker == name)?, words.map(OsString::from)))
        });

        match (taker, self.flag) {
            (Some((at, taker, words)), _) => {
                let follows =
                    arguments.get(at + 1).is_some_and(|next| !next.as_encoded_bytes().starts_with(b"-"));
                if let Some(words) = words.or_else(|| follows.then(|| arguments.remove(at + 1))) {
                    prompt.push("\n\n");
                    prompt.push(words);
                }
                arguments[at] = taker.into();
                arguments.insert(at + 1, prompt);
            }
            (None, Some(flag)) => arguments.extend([flag.into(), prompt]),
            (None, None) => arguments.insert(0, prompt),
        }
        arguments
    }
}

impl Agent {
    pub(super) fn launch(self) -> Result<&'static Launch> {
        self.client().launch.as_ref().with_context(|| {
            format!("termkeep cannot start {self}; open it in this folder, and the hooks of `termkeep setup` brief it")
        })
    }

    /// Lists the agents that are on the `PATH` and can be started with a prompt.
    pub fn launchable() -> impl Iterator<Item = Self> {
        Self::value_variants()
            .iter()
            .copied()
            .filter(|agent| agent.launch().is_ok() && executable::is_installed(agent.client().program))
    }

    /// Finds the program that starts this agent.
    pub fn program(self, cwd: &Path) -> Result<PathBuf> {
        self.launch()?;
        let name = self.client().program;
        executable::find(name, None, cwd).with_context(|| {
            let others: Vec<String> = Self::launchable().map(|agent| agent.to_string()).collect();
            let choice = if others.is_empty() {
                String::new()
            } else {
                format!(", or choose one of: {}", others.join(", "))
            };
            format!("{self} is not installed: there is no `{name}` on the PATH. Install it{choice}")
        })
    }

    /// Gives the arguments that start it on `briefing`. That begins with its tag, so no client takes it for a flag.
    pub fn arguments(self, briefing: &str, own: Vec<OsString>) -> Result<Vec<OsString>> {
        Ok(self.launch()?.arguments(&format!("{briefing}\n\n{REQUEST}"), own))
    }
}
