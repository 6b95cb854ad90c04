//! The errors and the ports of what keeps running in a terminal.

use std::io::Write;

use crate::agent::{Conversation, records, repository, section};
use crate::support::{Client, Reply, Sandbox, eventually, fake_token, json};

const DJANGO: &str = "Internal Server Error: /catalog/
Traceback (most recent call last):
  File \"/srv/shop/catalog/views.py\", line 10, in index
    total = Item.objects.count()
django.db.utils.OperationalError: no such table: catalog_item
[31/Dec/2026 04:53:58] \"GET /catalog/ HTTP/1.1\" 500 119247
";
const NO_TABLE: &str = "OperationalError: no such table: catalog_item";
/// The server prints each file that it is sent the name of, and then says so on another pipe.
const SERVER: &str =
    "echo ready; while read -r file <orders; do [ $file != crash ] || exit 1; cat $file; echo >answers; done";
const LISTENER: &str = r#"
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>
int main(void) {
    struct sockaddr_in at = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof at;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(fd, (void *)&at, size) || listen(fd, 1) || getsockname(fd, (void *)&at, &size)) return 1;
    printf("port=%d.\n", ntohs(at.sin_port));
    fflush(stdout);
    pause();
}
"#;

fn project() -> Sandbox {
    let sandbox = repository();
    sandbox.write("serve.sh", SERVER);
    assert!(sandbox.program("mkfifo").args(["orders", "answers"]).status().unwrap().success());
    sandbox
}

fn start(client: &Client) {
    client.call("term_start", json!({"session": "web", "command": "sh serve.sh", "wait_for": "ready"}));
}

/// Has the server print `text`, and waits until its host has read that, with no call that could take the news.
fn print(sandbox: &Sandbox, text: &str) {
    static COUNT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    let end = format!("request {} done", COUNT.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
    let orders = sandbox.write("text", format!("{text}{end}\n")).with_file_name("orders");
    std::fs::File::options().write(true).open(orders).unwrap().write_all(b"text\n").unwrap();
    sandbox.read("answers");
    eventually("the host has read it", || !sandbox.stored_files_with(&end).is_empty());
}

fn run(client: &Client, command: &str) -> Reply {
    client.call("term_run", json!({"command": command}))
}

fn stored_errors(sandbox: &Sandbox, client: &Client) -> usize {
    client.call("resume", json!({}));
    records(sandbox, "trace").iter().filter(|trace| trace.to_string().contains("web printed")).count()
}

#[test]
fn an_error_is_told_once_recalled_and_briefed_until_a_restart() {
    let sandbox = project();
    let client = sandbox.mcp(&[]);
    start(&client);
    print(&sandbox, DJANGO);
    let told = run(&client, "true").has("[web printed a traceback: ").has(NO_TABLE).has("(views.py:10)");
    told.has("term_read session=web from=2 to=6");
    print(&sandbox, &DJANGO.repeat(1000));
    run(&client, "true").lacks("web printed");

    client.call("recall", json!({"query": "no such table: catalog_item"})).has(NO_TABLE).has("web printed");
    assert_eq!(stored_errors(&sandbox, &client), 1);
    section(&client.call("resume", json!({})).lacks("Last failures"), "Errors in terminals").has(NO_TABLE);

    client.call("term_stop", json!({"session": "web"}));
    client.call("resume", json!({})).has("has been stopped since");
    start(&client);
    client.call("resume", json!({})).lacks("Errors in terminals");
}

#[test]
fn a_reload_ends_an_error_which_is_news_when_it_returns() {
    let sandbox = project();
    let client = sandbox.mcp(&[]);
    run(&client, "true");
    client.call("term_run", json!({"session": "web", "command": "sh serve.sh", "timeout_ms": 50}));
    client.call("term_wait", json!({"session": "web", "text": "ready"}));
    print(&sandbox, DJANGO);
    run(&client, "true").has("web printed");
    print(&sandbox, "/srv/shop/catalog/views.py changed, reloading.\n");
    client.call("resume", json!({})).lacks("Errors in terminals");
    print(&sandbox, DJANGO);
    run(&client, "true").has("web printed");
    assert_eq!(stored_errors(&sandbox, &client), 1);
}

#[test]
fn only_what_a_command_has_overlapped_is_during_it() {
    let sandbox = project();
    let client = sandbox.mcp(&[]);
    start(&client);
    sandbox.write("text", DJANGO);
    let request = format!(
        "echo text >orders; cat answers; until grep -rqs 119247 {}/sessions/*/session.cast; do sleep 0.01; done",
        sandbox.data().display()
    );
    // The line itself is recorded too, and must not hold what it looks for.
    run(&client, &request.replace("119247", "'11924[7]'"))
        .has("web printed a traceback during this command: ");

    sandbox.write("order.sh", "echo crash >orders");
    print(&sandbox, "Error: out of memory\n");
    assert!(sandbox.program("sh").arg("order.sh").status().unwrap().success());
    eventually("it has ended", || sandbox.cli(&["list"]).ok().text.contains("exited 1"));
    run(&client, "true").has("web printed an error, and has ended: Error: out of memory");
}

#[test]
fn a_hook_tells_it_in_its_own_worktree_and_masked() {
    let (sandbox, token) = (project(), fake_token(7));
    sandbox.cli(&["start", "--session", "web", "--wait-for", "ready", "--", "sh serve.sh"]).ok();
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    print(&sandbox, &format!("ERROR bad credentials {token}\n"));

    let elsewhere = sandbox.data().with_file_name("elsewhere");
    std::fs::create_dir(&elsewhere).unwrap();
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": {"stdout": ""}});
    let mut far: serde_json::Value =
        serde_json::from_str(&claude.payload("PostToolUse", call.clone())).unwrap();
    far["cwd"] = json!(elsewhere);
    sandbox.cli_with_input(&["hook", "claude-code"], far.to_string()).ok().lacks("web printed");

    claude.bash("curl localhost", 0, "500").has("web printed an error: ERROR bad credentials").lacks(&token);
    claude.bash("curl localhost", 0, "500").lacks("web printed");
    print(&sandbox, DJANGO);
    let mut timed = call;
    timed["duration_ms"] = 600_000.into();
    claude.send("PostToolUse", timed).has("web printed a traceback during this command");
    assert!(sandbox.stored_files_with(&token).is_empty());
}

#[test]
fn each_kind_of_error_is_known_by_its_message() {
    let sandbox = project();
    let client = sandbox.mcp(&[]);
    start(&client);
    #[rustfmt::skip]
    let errors = [
        ("", "TypeError: Cannot read properties of undefined (reading 'id')", "\n    at show (/app/server.js:4:30)\n    at next (/app/router.js:9:1)"),
        ("[2026-01-01 10:00:00,123] ERROR in app: Exception on / [GET]\nTraceback (most recent call last):\n  File \"a.py\", line 1, in a\nKeyError: 'a'\n\nDuring handling of the above exception, another exception occurred:\n\nTraceback (most recent call last):\n  File \"a.py\", line 3, in a\n", "shop.Missing: no cart", ""),
        ("thread 'worker' panicked at src/main.rs:4:5:\n", "index out of bounds", ""),
        ("", "2026/01/01 10:00:00 http: panic serving 127.0.0.1:5: nil map", "\ngoroutine 6 [running]:\nmain.show()\n\t/app/main.go:9 +0x1\nmain.main()\n\t/app/main.go:20 +0x1"),
        ("10:00:00 ERROR 7 --- [exec-1] Servlet threw\n\n", "java.lang.IllegalStateException: closed", "\n\tat shop.Cart.total(Cart.java:7)"),
        ("", "NoMethodError (undefined method 'total' for nil):", "\n\napp/models/cart.rb:3:in 'show'"),
        ("", "[Thu Jan 11 10:00:00 2026] PHP Fatal error: Uncaught Error: no class", "\nStack trace:\n#0 /app/index.php(3): show()"),
        ("", "10:00:00 AM [vite] Internal server error: Failed to resolve import", "\n  Plugin: vite:import-analysis\n     |    ^\n      at resolve (/app/node_modules/vite/a.js:1:2)"),
        ("", r#"{"level":"error","msg":"queue is full"}"#, ""),
        ("web-1  | Traceback (most recent call last):\nweb-1  |   File \"b.py\", line 1, in b\nweb-1  | ", "ValueError: bad price", ""),
    ];
    for (before, message, after) in errors {
        print(&sandbox, &format!("{before}{message}{after}\n"));
        run(&client, "true").has("web printed a").has(&format!(": {message}"));
    }
    assert_eq!(stored_errors(&sandbox, &client), errors.len());
}

#[test]
fn ordinary_lines_and_what_was_shown_are_no_news() {
    let sandbox = project();
    let client = sandbox.mcp(&[]);
    start(&client);
    let calm = "127.0.0.1 - - [01/Jan/2026 10:00:00] \"GET /error HTTP/1.1\" 500 -\nGET /api/ERROR 404 in 3ms\nNot Found: /favicon.ico
WARNING: error: retrying\nFound 0 errors. Watching for file changes.\nSystem check identified no issues (0 silenced).
(node:1) DeprecationWarning: old\n    at main (/app/a.js:1:1)\napp.py:3: UserWarning: error: x\n[INFO] last error: none
{\"level\":\"info\",\"msg\":\"Error: none\"}\nerrors: 0, error: null\nCompleted 500 Internal Server Error in 3ms\n";
    print(&sandbox, calm);
    run(&client, "true").lacks("web printed");
    assert_eq!(stored_errors(&sandbox, &client), 0);

    print(&sandbox, DJANGO);
    client.call("term_read", json!({"session": "web"})).has(NO_TABLE).lacks("web printed");
    run(&client, "true").lacks("web printed");
    assert_eq!(stored_errors(&sandbox, &client), 1);
}

#[test]
fn a_repl_a_viewer_and_a_running_check_are_no_servers() {
    let sandbox = project();
    sandbox.write("text", DJANGO);
    sandbox.write("repl.sh", "cat text; printf '>>> '; read -r line");
    sandbox.write("editor.sh", "printf '\\033[?1049h'; cat text; read -r line");
    sandbox.write("judge.sh", "cat text; read -r line");
    sandbox.configure("[[checks]]\ncommand = 'sh judge.sh'\nkind = 'test'");
    sandbox.write("Makefile", "test:\n\t@cat text; read line\n");
    let client = sandbox.mcp(&[]);
    let programs = [
        ("sh repl.sh", ">>>"),
        ("sh editor.sh", "119247"),
        ("cat text -", "119247"),
        ("make test", "119247"),
        ("sh judge.sh", "119247"),
    ];
    for (command, last) in programs {
        sandbox.cli(&["--json", "start", "--wait-for", last, "--", command]).ok();
    }
    run(&client, "true").lacks("printed");
    client.call("resume", json!({})).lacks("Errors in terminals");
    client.call("recall", json!({"query": "catalog_item"})).is("hits=0");
}

#[test]
fn an_error_before_a_flood_is_found() {
    let sandbox = project();
    let client = sandbox.mcp(&[]);
    start(&client);
    let flood = "\"GET /errors/list HTTP/1.1\" 200 12\n".repeat(100_000);
    print(&sandbox, &format!("{DJANGO}{flood}"));
    run(&client, "true").has(NO_TABLE);
}

#[test]
fn ports_are_listed_and_their_holder_is_named() {
    let sandbox = project();
    sandbox.write("listener.c", LISTENER);
    assert!(sandbox.program("cc").args(["listener.c", "-o", "listener"]).status().unwrap().success());
    let client = sandbox.mcp(&[]);
    let started = client
        .call("term_start", json!({"session": "web", "command": "(./listener &); cat", "wait_for": "port="}));
    let port = started.text.split("port=").nth(1).and_then(|rest| rest.split('.').next()).unwrap();

    client.call("term_list", json!({})).has(&format!("ports={port} "));
    sandbox.cli(&["list"]).ok().has("PORTS").has(port);
    section(&client.call("resume", json!({})), "Live terminals").has(&format!("listening on {port}"));

    let held = format!("port {port} is held by session web");
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    let refusals = [
        ("npm start", "Error: listen EADDRINUSE: address already in use :::PORT"),
        ("python3 -m http.server PORT", "OSError: [Errno 98] Address already in use"),
        ("./manage.py runserver 127.0.0.1:PORT", "Error: That port is already in use."),
        ("go run .", "2026/01/01 10:00:00 listen tcp :PORT: bind: address already in use"),
        ("cargo run -- --port=PORT", "Error: Os { code: 98, kind: AddrInUse, message: \"Address in use\" }"),
        ("rails s", "Address already in use - bind(2) for \"127.0.0.1\" port PORT (Errno::EADDRINUSE)"),
        ("composer serve", "Failed to listen on localhost:PORT (reason: Address already in use)"),
        ("vite", "Port PORT is in use, trying another one..."),
        ("java -jar a.jar", "Web server failed to start. Port PORT was already in use."),
        ("docker compose up", "Bind for 0.0.0.0:PORT failed: port is already allocated"),
    ];
    for (command, output) in refusals {
        claude.bash(&command.replace("PORT", port), 1, &output.replace("PORT", port)).has(&held);
    }
    let refusal = format!("listen EADDRINUSE: address already in use :::{port}");
    claude.bash("cat old.log", 0, &refusal).lacks("is held");
    claude.bash(&format!("node a.js {port}"), 1, "EADDRINUSE: address already in use :::81").lacks("is held");
    claude.bash("timeout 5 ./listener 2>&1 | tail -1", 0, "bind: Address already in use").has(&held);
    claude.bash("timeout 5 ./other 2>&1 | tail -1", 0, "bind: Address already in use").lacks("is held");
    sandbox.write("second.sh", format!("echo '{refusal}'; exit 1"));
    run(&client, "sh second.sh").has(&held);

    client.call("term_start", json!({"session": "api", "command": "sh serve.sh", "wait_for": "ready"}));
    print(&sandbox, &format!("Error: {refusal}\n"));
    run(&client, "true").has("api printed an error").has(&held);
    client.call("term_read", json!({"session": "api"})).has(&held);
}

#[test]
fn an_error_that_scrolls_past_between_calm_answers_is_told_once() {
    let sandbox = repository();
    sandbox.write("error", DJANGO);
    let answers =
        "echo ready; while read -r word; do [ $word != bad ] || { cat error; seq 90; }; echo got-$word; done";
    sandbox.write("answer.sh", answers);
    let client = sandbox.mcp(&[]);
    client.call("term_start", json!({"session": "web", "command": "sh answer.sh", "wait_for": "ready"}));
    let send = |word: &str| {
        let wait_for = format!("got-{word}");
        let keys = json!({"session": "web", "text": word, "keys": ["Enter"], "wait_for": wait_for, "view": "screen"});
        client.call("term_send", keys)
    };
    for word in ["one", "two"] {
        send(word).lacks("web printed");
    }
    send("bad").has("[web printed a traceback: ").has(NO_TABLE);
    send("three").lacks("web printed");
    run(&client, "true").lacks("web printed");
}
