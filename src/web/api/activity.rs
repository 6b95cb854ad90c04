//! Routes for the projects, for what has happened in one, and for what is happening now.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Query, State};
use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

use super::{Failure, Nothing, blocking, read};
use crate::memory::Request;
use crate::period::{Period, Zone};
use crate::tools::{Place, Site, Toolbox, Watched};
use crate::web::App;
use crate::work::{Activity, ActivityFilter, Showing};

#[derive(Default, Deserialize)]
#[serde(default)]
struct ActivityArgs {
    query: String,
    zone: Zone,
    agent: Option<String>,
    show: Showing,
    /// In epoch milliseconds, since a day is the browser's.
    since: Option<i64>,
    until: Option<i64>,
    /// The `next` of the page before, as JSON.
    before: Option<String>,
    /// A page that is read again names its own former `next`, as JSON.
    after: Option<String>,
    /// The totals are those of these days. They are JSON pairs of a first moment and the next day's.
    days: String,
}

impl ActivityArgs {
    fn filter(&self) -> ActivityFilter<'_> {
        ActivityFilter {
            request: Request::read(&self.query, &self.zone),
            agent: self.agent.as_deref(),
            showing: self.show,
            period: Period::of_ends(self.since, self.until),
        }
    }
}

#[derive(Serialize)]
struct Menu {
    sites: Vec<Site>,
    /// The one that was asked for, in full, or why there is none.
    place: Option<Place>,
    problem: Option<String>,
}

#[derive(Serialize)]
struct Pulse {
    terminals: Vec<Watched>,
    /// None while the database does not work.
    revision: Option<String>,
}

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/api/projects", read(projects))
        .route("/api/menu", get(menu))
        .route("/api/pulse", get(pulse))
        .route("/api/activity", read(activity))
        .route("/api/totals", read(totals))
        .route("/api/ports", read(|tools, _: Nothing| Ok(tools.ports())))
        .route("/api/attention", read(|tools, _: Nothing| tools.attention()))
}

/// Its own first.
fn projects(tools: &Toolbox, _: Nothing) -> Result<Vec<PathBuf>> {
    let mut roots: Vec<PathBuf> = tools.sites().into_iter().map(|site| site.root).collect();
    roots.sort_by_key(|root| root != tools.caller.project.main_root());
    Ok(roots)
}

async fn menu(State(app): State<Arc<App>>, Query(mut asked): Query<Place>) -> Result<Json<Menu>, Failure> {
    let menu = move |tools: &Toolbox| {
        if asked == Place::default() {
            asked.worktree = Some(tools.caller.checkout().root);
        }
        let sites = tools.sites();
        let found = Site::find(&sites, &asked).map(|site| site.place(asked.worktree.as_deref()));
        Ok(Menu { problem: found.as_ref().err().map(ToString::to_string), place: found.ok(), sites })
    };
    blocking(move || {
        app.forget_places();
        app.at(&Place::default(), menu)
    })
    .await
    .map(Json)
}

async fn pulse(State(app): State<Arc<App>>, Query(place): Query<Place>) -> Result<Json<Pulse>, Failure> {
    let pulse = move || {
        // Revisions can be compared only if they come from one toolbox.
        let revision = app.at(&Place::default(), |tools| {
            tools.catch_up();
            Ok(tools.memory.store.revision().ok())
        })?;
        Ok(Pulse { revision, terminals: app.at(&place, |tools| Ok(tools.terminals()))? })
    };
    blocking(pulse).await.map(Json)
}

fn activity(tools: &Toolbox, args: ActivityArgs) -> Result<Activity> {
    let position = |json: &Option<String>| json.as_deref().map(serde_json::from_str).transpose();
    tools.work().activity(&args.filter(), position(&args.before)?, position(&args.after)?)
}

fn totals(tools: &Toolbox, args: ActivityArgs) -> Result<Vec<impl Serialize + use<>>> {
    let (filter, days): (_, Vec<(i64, i64)>) = (args.filter(), serde_json::from_str(&args.days)?);
    days.into_iter().map(|(since, until)| tools.work().totals(&filter, Period { since, until })).collect()
}
