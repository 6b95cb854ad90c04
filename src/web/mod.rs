//! The page for the person: served on loopback, to whoever has the link.

mod api;
mod guard;
mod live;

use std::collections::HashMap;
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use parking_lot::Mutex;

use crate::caller::Caller;
use crate::export::{PLAYER_CSS, PLAYER_JS};
use crate::tools::Toolbox;
use crate::{digest, files};

const USUAL_PORT: u16 = 7744;
const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";
const FILES: [(&str, &str, &str); 10] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page.css", STYLE, include_str!("page/page.css")),
    ("/player.css", STYLE, PLAYER_CSS),
    ("/player.js", SCRIPT, PLAYER_JS),
    ("/app.js", SCRIPT, include_str!("page/app.js")),
    ("/parts.js", SCRIPT, include_str!("page/parts.js")),
    ("/terminals.js", SCRIPT, include_str!("page/terminals.js")),
    ("/recordings.js", SCRIPT, include_str!("page/recordings.js")),
    ("/memory.js", SCRIPT, include_str!("page/memory.js")),
    ("/work.js", SCRIPT, include_str!("page/work.js")),
];

struct App {
    token: String,
    port: u16,
    tools: Arc<Toolbox>,
    /// The other projects that the page has asked for.
    others: Mutex<HashMap<PathBuf, Arc<Toolbox>>>,
}

impl App {
    fn tools_for(&self, project: Option<&Path>) -> Result<Arc<Toolbox>> {
        let Some(root) = project.filter(|root| *root != self.tools.caller.project.main_root()) else {
            return Ok(self.tools.clone());
        };
        ensure!(
            self.tools.memory.projects()?.iter().any(|known| known.root == root),
            "there is no such project"
        );
        let mut others = self.others.lock();
        Ok(others.entry(root.into()).or_insert_with(|| self.tools.moved_to(root.into()).into()).clone())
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
    };
    let link = format!("http://127.0.0.1:{}/?token={}", app.port, app.token);
    writeln!(std::io::stdout(), "{link}")?;
    if open {
        let _ = open_browser(&app.tools.caller, &link);
    }
    let app = Arc::new(app);
    let mut router = api::routes().route("/api/live", get(live::connect));
    for (path, kind, text) in FILES {
        router = router.route(path, get(move || async move { ([(CONTENT_TYPE, kind)], text) }));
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
