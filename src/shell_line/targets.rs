//! The targets that a build tool is asked for in place of its whole build.

use super::reach::flag_at;
use super::{Call, Words};

/// These targets build nothing.
const IDLE: Words =
    &["clean", "help", "edit_cache", "rebuild_cache", "list_install_components", "restore", "uninstall"];
/// These targets are the whole build.
const WHOLE: Words = &["all", "all_build", "build", "rebuild"];
/// These flags of ninja and make take a value.
const VALUED_FLAGS: Words = &["-C", "-f", "-j", "-k", "-l", "-d", "-w"];

#[derive(Default)]
pub struct Targets {
    /// The names are sorted, and leave out those that build nothing. There are none for the whole build.
    pub names: Vec<String>,
    /// These are the indices of the words that name the targets.
    pub words: Vec<usize>,
    /// All that is asked for builds nothing.
    pub are_idle: bool,
}

impl Targets {
    pub fn of(call: Call) -> Self {
        let (program, mut own) = (call.program(), Self::default());
        let mut takes_names = program == "ninja";
        for (at, word) in call.0.iter().enumerate().skip(1) {
            let (flag, value, count) = flag_at(call.0, at);
            let mut names = Vec::new();
            match (program, flag) {
                ("cmake", "--") => takes_names = true,
                ("cmake", "--target" | "-t") | ("swift", "--target" | "--product") => {
                    names.extend(value);
                    own.words.extend(at..at + count);
                    takes_names = program == "cmake";
                }
                ("msbuild" | "dotnet", _) => {
                    let Some(("t" | "target", list)) = word.trim_start_matches(['-', '/']).split_once(':')
                    else {
                        continue;
                    };
                    names.extend(list.split([';', ',']));
                    own.words.push(at);
                }
                ("cmake", _) if word.starts_with("--") => takes_names &= call.0[..at].contains(&"--".into()),
                _ if !takes_names || word.starts_with('-') || word.contains('=') => {}
                _ if VALUED_FLAGS.contains(&call.0[at - 1].as_str()) => {}
                _ => {
                    names.push(word.as_str());
                    own.words.push(at);
                }
            }
            own.names.extend(names.into_iter().map(String::from));
        }

        let is_among = |name: &String, names: Words| names.contains(&name.to_lowercase().as_str());
        own.are_idle = !own.names.is_empty() && own.names.iter().all(|name| is_among(name, IDLE));
        own.names.retain(|name| !is_among(name, IDLE));
        if own.names.iter().all(|name| is_among(name, WHOLE)) {
            own.names.clear();
        }
        own.names.sort();
        own.names.dedup();
        own
    }
}
