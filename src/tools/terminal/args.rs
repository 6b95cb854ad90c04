//! The arguments of the tools that drive a terminal. An agent reads their comments, and a person their `help`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::recording::Backend;
use crate::terminal::Mouse;

pub const TIMEOUT_HELP: &str = "Give up waiting after this long, with exit code 124. The program goes on";
pub const BUDGET_HELP: &str = "The most that is printed. Default: 10 KB";

// What a result shows, when that is not a finished command's output.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Display {
    Screen,
    New,
}

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct RunArgs {
    /// One line or several
    #[arg(skip)]
    pub command: String,
    /// Made if missing. Default: your own shell
    #[arg(
        short,
        long,
        help = "A shell that keeps its state, made if missing. Without it, a new shell runs this one command"
    )]
    pub session: Option<String>,
    /// Change to it first
    #[arg(long, help = "Change to this directory first")]
    pub cwd: Option<PathBuf>,
    /// The session is at a shell prompt behind ssh or docker exec
    #[serde(default)]
    #[arg(
        long,
        requires = "session",
        help = "The session is at the prompt of a shell behind ssh or docker exec"
    )]
    pub nested: bool,
    /// Also run its checks on the base commit, to tell new failures from old
    #[serde(default)]
    #[arg(
        long,
        help = "Also run its checks on the commit that this work started from, outside the checkout"
    )]
    pub baseline: bool,
    /// Default and most: 50000
    #[arg(long, value_name = "MS", help = TIMEOUT_HELP)]
    pub timeout_ms: Option<u64>,
    /// In tokens
    #[arg(long, value_name = "TOKENS", help = BUDGET_HELP)]
    pub budget: Option<usize>,
    #[arg(skip)]
    pub view: Option<Display>,
}

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct StartArgs {
    /// Shell line. Default: an interactive shell
    #[arg(skip)]
    pub command: Option<String>,
    /// A name for it
    #[arg(short, long, help = "A name for it. Default: the program's")]
    pub session: Option<String>,
    #[arg(long, help = "Start in this directory")]
    pub cwd: Option<PathBuf>,
    /// Added to the environment
    #[serde(default, deserialize_with = "variables")]
    #[schemars(with = "BTreeMap<String, String>")]
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable, help = "Add to its environment")]
    pub env: Vec<(String, String)>,
    /// Default 120
    #[arg(long, help = "Width in cells")]
    pub cols: Option<i64>,
    /// Default 40
    #[arg(long, help = "Height in cells")]
    pub rows: Option<i64>,
    /// Emulator
    #[serde(default)]
    #[arg(long, value_enum, default_value_t, help = "The emulator for its text and pictures")]
    pub backend: Backend,
    /// Count the frames drawn
    #[serde(default)]
    #[arg(long, help = "Report how many frames were drawn")]
    pub frames: bool,
    /// Outlive this client
    #[serde(default)]
    #[arg(long, hide = true, help = "Has no effect: what the command line starts is always kept")]
    pub keep: bool,
    /// Keep input, so that `termkeep export -o x.tape` makes a test
    #[serde(default)]
    #[arg(long, help = "Keep the input too, masked, so that `export` can make a tape of it")]
    pub script: bool,
    /// Return once this text shows
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub wait_for: Option<String>,
    #[arg(long, value_name = "MS", help = TIMEOUT_HELP)]
    pub timeout_ms: Option<u64>,
    #[arg(skip)]
    pub view: Option<Display>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendArgs {
    pub session: Option<String>,
    /// Typed as is, with no Enter added
    pub text: Option<String>,
    /// Pressed after text: Enter, Tab, Escape, Up, ctrl-c, alt-x, F5
    #[serde(default)]
    pub keys: Vec<String>,
    /// Bracketed if the program asks
    pub paste: Option<String>,
    pub mouse: Option<Mouse>,
    /// Return once the program prints this; echo is skipped
    pub wait_for: Option<String>,
    pub timeout_ms: Option<u64>,
    /// new: only what you have not been shown
    pub view: Option<Display>,
}

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct WaitArgs {
    #[arg(skip)]
    pub session: Option<String>,
    /// In the output since the last input
    #[arg(long, allow_hyphen_values = true, help = "Text in the output since the last input")]
    pub text: Option<String>,
    #[arg(long, allow_hyphen_values = true, help = "A pattern in that output")]
    pub regex: Option<String>,
    /// No output for this long
    #[arg(long, value_name = "MS")]
    pub idle_ms: Option<u64>,
    /// The session's program ends
    #[serde(default)]
    #[arg(long)]
    pub exit: bool,
    /// Default and most: 50000
    #[arg(long, value_name = "MS", help = TIMEOUT_HELP)]
    pub timeout_ms: Option<u64>,
    /// In tokens
    #[arg(long, value_name = "TOKENS", help = BUDGET_HELP)]
    pub budget: Option<usize>,
    #[arg(skip)]
    pub view: Option<Display>,
}

#[derive(Debug, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct ResizeArgs {
    #[arg(skip)]
    pub session: Option<String>,
    #[arg(long, help = "Width in cells")]
    pub cols: Option<i64>,
    #[arg(long, help = "Height in cells")]
    pub rows: Option<i64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionArgs {
    pub session: Option<String>,
}

fn variable(entry: &str) -> Result<(String, String)> {
    entry.split_once('=').map(|(name, value)| (name.into(), value.into())).context("write NAME=VALUE")
}

fn variables<'de, D: Deserializer<'de>>(object: D) -> Result<Vec<(String, String)>, D::Error> {
    BTreeMap::<String, String>::deserialize(object).map(Vec::from_iter)
}
