//! Routes for the list of what termkeep has done, and for marking a hint in it as wrong.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use serde::{Deserialize, Serialize};

use super::{list, read, write};
use crate::memory::model::HelpKind;
use crate::period::Period;
use crate::store::Id;
use crate::tools::{Page, Span, Toolbox};
use crate::web::App;
use crate::work::{HelpEntry, Helped};

#[derive(Deserialize)]
struct Filter {
    /// The times are in epoch milliseconds, since a day is the browser's.
    since: Option<i64>,
    until: Option<i64>,
    show: Option<Show>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Show {
    Wrong,
    #[serde(untagged)]
    Kind(HelpKind),
}

#[derive(Serialize)]
struct Totals {
    totals: BTreeMap<HelpKind, usize>,
    wrong: usize,
}

#[derive(Deserialize)]
struct Mark {
    id: Id,
    is_wrong: bool,
}

pub fn routes() -> Router<Arc<App>> {
    let mark = write(|tools, Mark { id, is_wrong }| tools.work().mark(id, is_wrong));
    Router::new().route("/api/helped", list(entries).merge(mark)).route("/api/helped/totals", read(totals))
}

fn helped(tools: &Toolbox, Filter { since, until, .. }: &Filter) -> Result<Helped> {
    tools.work().helped(Period::of_ends(*since, *until))
}

fn totals(tools: &Toolbox, filter: Filter) -> Result<Totals> {
    helped(tools, &filter).map(|helped| Totals { totals: helped.totals, wrong: helped.wrong })
}

/// Lists the entries, the latest first.
fn entries(tools: &Toolbox, filter: Filter, span: Span) -> Result<Page<HelpEntry>> {
    let is_shown = |HelpEntry { help, .. }: &HelpEntry| match filter.show {
        None => true,
        Some(Show::Wrong) => help.is_wrong,
        Some(Show::Kind(kind)) => help.kind == kind,
    };
    Ok(span.of(helped(tools, &filter)?.helped.into_iter().rev().filter(is_shown).collect()))
}
