//! The page for the person: served on loopback, to whoever has the link.

mod api;
mod guard;
mod live;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use parking_lot::{Mutex, RwLock};

use crate::caller::Caller;
use crate::export::{PLAYER_CSS, PLAYER_JS};
use crate::tools::{Place, Toolbox};
use crate::{digest, files};

const USUAL_PORT: u16 = 7744;
const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";
const PAGE: [(&str, &str, &str); 6] = [
    ("", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("diff.css", STYLE, include_str!("page/diff.css")),
    ("evidence.css", STYLE, include_str!("page/evidence.css")),
    ("page.css", STYLE, include_str!("page/page.css")),
    ("player.css", STYLE, PLAYER_CSS),
    ("review.css", STYLE, include_str!("page/review.css")),
];

macro_rules! scripts {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const SCRIPTS: &[(&str, &str)] = scripts![
    "activity.js" "address.js" "api.js" "app.js" "attention.js" "concerns.js" "diff.js" "discarded.js" "events.js" "forget.js"
    "helped.js" "keyboard.js" "keys.js" "list.js" "live.js" "markdown.js" "memory.js" "menu.js" "mouse.js" "outcomes.js"
    "output.js" "pages.js" "parts.js" "pulse.js" "record.js" "recording.js" "recordings.js" "review.js" "terminal.js"
    "terminals.js" "turns.js" "undo.js" "unsaved.js" "verdict.js" "work.js"
];

/// Gives the name, the media type and the text of each file of the page.
fn page_files() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    PAGE.into_iter().chain(SCRIPTS.iter().chain(&PLAYER_JS).map(|(name, text)| (*name, SCRIPT, *text)))
}

struct App {
    token: String,
    port: u16,
    /// Every call reads it, and a purge takes it alone.
    tools: RwLock<Toolbox>,
    /// Those of the other places that the page has asked for.
    others: Mutex<HashMap<Place, Arc<Toolbox>>>,
    /// How far each export has got.
    exports: Mutex<HashMap<String, f64>>,
}

impl App {
    fn at<R>(&self, place: &Place, work: impl FnOnce(&Toolbox) -> Result<R>) -> Result<R> {
        let own = self.tools.read();
        own.caller.take_up_patterns();
        if *place == Place::default() {
            return work(&own);
        }
        let tools = match self.others.lock().entry(place.clone()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(own.visit(place)?.into()).clone(),
        };
        work(&tools)
    }

    /// Their folders may have come or gone.
    fn forget_places(&self) {
        self.others.lock().clear();
    }

    /// With no other call under way, and no other connection to the database.
    fn alone<R>(&self, work: impl FnOnce(&Toolbox) -> Result<R>) -> Result<R> {
        let own = self.tools.write();
        self.others.lock().clear();
        work(&own)
    }
}

/// Prints the link, and serves until the process is ended.
pub fn serve(caller: Caller, port: Option<u16>, open: bool) -> Result<()> {
    ensure!(caller.config.redact.enabled, "the page shows redacted views only, and redaction is turned off");
    caller.identify(|| Caller::WEB.into());
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = match port {
        Some(port) => bind(port).with_context(|| format!("cannot listen on port {port}; try --port 0"))?,
        None => bind(USUAL_PORT).or_else(|_| bind(0))?,
    };
    listener.set_nonblocking(true)?;

    let app = App {
        token: digest::uuid().replace('-', ""),
        port: listener.local_addr()?.port(),
        tools: Toolbox::for_person(caller).into(),
        others: Mutex::default(),
        exports: Mutex::default(),
    };
    let link = format!("http://127.0.0.1:{}/?token={}", app.port, app.token);
    writeln!(std::io::stdout(), "{link}")?;
    if open {
        let _ = open_browser(&app.tools.read().caller, &link);
    }

    let app = Arc::new(app);
    let mut router = api::routes().route("/api/live", get(live::connect));
    for (name, kind, text) in page_files() {
        router =
            router.route(&format!("/{name}"), get(move || async move { ([(CONTENT_TYPE, kind)], text) }));
    }
    let router: Router =
        router.layer(axum::middleware::from_fn_with_state(app.clone(), guard::admit)).with_state(app);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async { Ok(axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await?) })
}

/// Other users can read a process's arguments, so the browser gets a private file that leads on to the link.
fn open_browser(caller: &Caller, link: &str) -> Result<()> {
    let path = caller.home.path().join("ui.html");
    files::create_private_dir(caller.home.path())?;
    let page = format!(
        "<!doctype html><meta http-equiv=\"refresh\" content=\"0; url={link}\"><a href=\"{link}\">Open termkeep</a>\n"
    );
    files::replace(&path, files::PRIVATE, page.as_bytes())?;
    let mut opener = Command::new(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
    let mut child =
        opener.arg(path).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    std::thread::spawn(move || child.wait());
    Ok(())
}
