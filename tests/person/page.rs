//! Whom the page's server admits, and what it hides.

use crate::support::{Sandbox, Ui, fake_token};

const UPGRADE: [&str; 4] = [
    "Connection: Upgrade",
    "Upgrade: websocket",
    "Sec-WebSocket-Version: 13",
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
];

#[test]
fn all_but_the_pages_own_files_needs_the_token_and_no_cookie_is_set() {
    let sandbox = Sandbox::new();
    let ui = Ui::start(&sandbox);
    let cookie = format!("Cookie: termkeep-{}={}", ui.port, ui.token);
    for route in [
        "GET /api/terminals",
        "GET /api/terminals?token=",
        "GET /api/export",
        "GET /api/live",
        "POST /api/stop",
        "GET /absent",
        "GET /?token=0",
    ] {
        assert_eq!(ui.ask(route, &[], "").0, 401, "{route}");
        assert_eq!(ui.ask(route, &[&cookie], "").0, 401, "{route}");
    }
    for route in ["GET /", "GET /app.js", &ui.admitted("GET /"), &ui.admitted("GET /api/terminals")] {
        let (status, response) = ui.ask(route, &[], "");
        assert_eq!(status, 200, "{route}");
        assert!(!response.contains(&ui.token) && !response.contains("set-cookie"), "{route}");
        assert!(response.contains("default-src 'self'") && response.contains("referrer-policy: same-origin"));
    }
    assert_ne!(Ui::start(&sandbox).token, ui.token);
}

#[test]
fn another_host_or_origin_is_refused_even_with_the_token() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["start", "--session", "cat", "cat"]).ok();
    let ui = Ui::start(&sandbox);
    let own = format!("Origin: http://127.0.0.1:{}", ui.port);
    let socket =
        |header| ui.ask(&ui.admitted("GET /api/live?session=cat"), &[&UPGRADE[..], &[header]].concat(), "").0;
    let stop = |header| {
        ui.ask(&ui.admitted("POST /api/stop"), &[header, "Content-Type: application/json"], r#"{"id":"cat"}"#)
            .0
    };
    for foreign in
        ["Host: example.test", "Origin: http://example.test", "Origin: http://127.0.0.1:1", "Origin: null"]
    {
        assert_eq!((socket(foreign), stop(foreign)), (403, 403), "{foreign}");
    }
    assert_eq!(sandbox.live_ids().len(), 1);
    assert_eq!((socket(&own), stop(&own)), (101, 200));
    assert!(sandbox.live_ids().is_empty());
}

#[test]
fn a_session_that_was_recorded_unmasked_is_served_redacted() {
    let sandbox = Sandbox::new();
    let token = fake_token(1);
    sandbox
        .cli(&[
            "--no-redact",
            "start",
            "--session",
            "leak",
            "--wait-for",
            "end",
            &format!("echo {token} end; cat"),
        ])
        .ok();
    let ui = Ui::start(&sandbox);
    for route in [
        "terminals",
        "recordings",
        "film?id=leak",
        "still?id=leak&at=60000",
        "lines?id=leak&from=1&to=9",
        "export?id=leak&format=txt",
        "export?id=leak&format=cast",
        "export?id=leak&format=html",
    ] {
        let (status, response) = ui.ask(&ui.admitted(&format!("GET /api/{route}")), &[], "");
        assert!(
            status == 200 && response.contains("[REDACTED]") && !response.contains(&token),
            "{route}: {response}"
        );
    }
    let (_, found) = ui.ask(&ui.admitted(&format!("GET /api/find?id=leak&text={token}")), &[], "");
    assert!(found.contains(r#""count":0"#), "{found}");
    sandbox.cli(&["read", "leak"]).ok().lacks(&token);
    sandbox.cli(&["read", "leak", "--view", "log"]).ok().lacks(&token);
    sandbox.cli(&["ui", "--no-redact", "--no-open"]).failed().has("redacted views only");
}

#[test]
fn a_port_that_is_taken_is_an_error_with_its_remedy() {
    let sandbox = Sandbox::new();
    let ui = Ui::start(&sandbox);
    sandbox.cli(&["ui", "--no-open", "--port", &ui.port.to_string()]).failed().has("try --port 0");
}
