//! Edits to a `.env` file that keep every other line.

use anyhow::{Context, Result};

const MARK: &str = " # termkeep";

/// Sets or removes termkeep's line for the variable `name`. A line of the user's for it wins.
pub fn variable(text: &str, name: &str, value: Option<&str>) -> Result<String> {
    let is_ours = |line: &&str| line.starts_with(&format!("{name}=")) && line.trim_end().ends_with(MARK);
    let others: String = text.split_inclusive('\n').filter(|line| !is_ours(line)).collect();
    let Some(value) = value.filter(|_| !sets(&others, name)) else { return Ok(others) };

    let quote = ['\'', '`', '"'].into_iter().find(|quote| !value.contains(*quote));
    let quote = quote.with_context(|| format!("`{value}` holds every kind of quote"))?;
    let line = format!("{name}={quote}{value}{quote}{MARK}");
    if text.lines().any(|old| old == line) {
        return Ok(text.into());
    }
    // It goes first, since the last line may lack its end.
    Ok(line + if text.contains("\r\n") { "\r\n" } else { "\n" } + &others)
}

fn sets(text: &str, name: &str) -> bool {
    let names = text.lines().filter_map(|line| line.split(['=', ':']).next());
    names.map(|start| start.trim().trim_start_matches("export ").trim()).any(|found| found == name)
}
