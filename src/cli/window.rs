//! Which part of a list is printed.

use anyhow::Result;

use super::output;
use crate::period::Period;

#[derive(clap::Args)]
pub struct Times {
    /// From this date, time or age on, such as 2026-12-24, 14:30, 3d or yesterday
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Up to this one. A date includes its day
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
}

impl Times {
    pub fn period(&self) -> Result<Period> {
        Period::between(self.since.as_deref(), self.until.as_deref())
    }
}

#[derive(clap::Args)]
pub struct Window {
    #[command(flatten)]
    pub times: Times,
    /// At most this many
    #[arg(long)]
    limit: Option<usize>,
    /// Skip this many of the newest
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    offset: usize,
}

impl Window {
    pub fn is_default(&self) -> bool {
        self.times.since.is_none() && self.times.until.is_none() && self.limit.is_none() && self.offset == 0
    }

    /// `newest` gives that many of a period. If there are more, it says how to go on.
    pub fn page<T>(
        &self,
        usual: usize,
        newest: impl FnOnce(Period, usize) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let end = self.offset.saturating_add(self.limit.unwrap_or(usual));
        let mut items = newest(self.times.period()?, end.saturating_add(1))?;
        if items.len() > end {
            output::remark(&format!("[there are more; --offset {end} goes on]"));
        }
        items.truncate(end);
        Ok(items.split_off(self.offset.min(items.len())))
    }
}
