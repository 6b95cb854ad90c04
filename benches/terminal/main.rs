//! termkeep beside tmux and the bare PTY. It is driven over MCP, with recording and masking on.
//!
//! `cargo bench --bench terminal -- [SECTION...] [FOLDER...]` needs Linux and tmux. A folder holds real logs to drain.
//! `docs/performance.md` has the method.

#[path = "../support/mod.rs"]
mod support;

mod jobs;
mod observing;
mod output;
mod rivals;
mod scale;

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use rivals::{BarePty, Tmux};
use support::harness::{Sandbox, files_under, json};
use support::{Server, interleaved, millis, time};

const DRAIN_BYTES: usize = 50_000_000;
/// What a script prints last. Real logs hold every plain word.
const END: &str = "END-OF-RACE";

fn main() {
    let sections = [
        ("drain", drain as fn(&Sandbox)),
        ("latency", latency),
        ("jobs", jobs::compare_views),
        ("flood", flood),
        ("observing", observing::overhead),
        ("sessions", scale::live_sessions),
        ("history", scale::finished_sessions),
        ("output", scale::output),
        ("pictures", scale::pictures),
    ];
    for (name, section) in sections.into_iter().filter(|(name, _)| support::is_wanted(name)) {
        println!("\n{name}");
        section(&Sandbox::new());
    }
    for folder in std::env::args().skip(1).filter(|word| Path::new(word).is_dir()) {
        println!("\n{folder}");
        drain_logs(&Sandbox::new(), Path::new(&folder));
    }
}

fn row(work: &str, result: impl std::fmt::Display) {
    println!("  {work:<44} {result}");
}

fn compare(work: &str, own: Duration, rivals: &[(&str, Duration)]) {
    let beside = |(name, time): &(&str, Duration)| {
        format!("   {name} {:>8} ({:.2}x)", millis(*time), own.div_duration_f64(*time))
    };
    row(work, format!("{:>8}{}", millis(own), rivals.iter().map(beside).collect::<String>()));
}

/// Starts `sh SCRIPT` and waits until it has printed `text`.
fn launch(server: &mut Server, session: &str, script: &str, text: &str) {
    server
        .call("term_start", json!({"session": session, "command": format!("sh {script}"), "wait_for": text}))
        .has("reason=matched");
}

/// Times `work` once all that the last contender left to do is over.
fn rested<T>(work: impl FnOnce() -> T) -> Duration {
    std::thread::sleep(Duration::from_millis(50));
    time(work)
}

/// From launching `script` to having the screen on which it has printed [`END`].
fn race(sandbox: &Sandbox, work: &str, script: &str, rounds: usize, is_flood: bool) {
    let mut server = Server::start(sandbox);
    let mut tmux = Tmux::start(sandbox);
    if is_flood {
        tmux.silence();
    }
    let [own, tmux, bare] = interleaved(
        rounds,
        [
            &mut |_| {
                let took = rested(|| launch(&mut server, "race", script, END));
                server.call("term_stop", json!({"session": "race"}));
                took
            },
            &mut |_| {
                let took = rested(|| {
                    tmux.launch(script);
                    if is_flood { tmux.poll_for(END) } else { tmux.screen_with(END) }
                });
                tmux.command("kill-window");
                took
            },
            &mut |_| {
                rested(|| {
                    let mut pty = BarePty::launch(sandbox, script);
                    pty.wait_for(END);
                    pty
                })
            },
        ],
    );
    compare(work, own, &[("tmux", tmux), ("bare PTY", bare)]);
}

fn drain(sandbox: &Sandbox) {
    let workloads = [
        ("log lines", output::log_lines as fn(usize) -> String),
        ("dense colour", output::dense_colour),
        ("full-screen redraws", output::redraws),
    ];
    for (name, make) in workloads {
        race_to_drain(sandbox, name, make(DRAIN_BYTES).as_bytes());
    }
}

/// The `.log` files of a folder in the order of their names, over and over if they are too few.
fn drain_logs(sandbox: &Sandbox, folder: &Path) {
    let mut files = files_under(folder, |_| true);
    files.retain(|path| path.extension().is_some_and(|extension| extension == "log"));
    files.sort();
    let logs: Vec<u8> = files.iter().flat_map(|path| std::fs::read(path).unwrap()).collect();
    assert!(!logs.is_empty(), "{} has no .log file with text", folder.display());
    race_to_drain(sandbox, "its logs", &logs.into_iter().cycle().take(DRAIN_BYTES).collect::<Vec<u8>>());
}

fn race_to_drain(sandbox: &Sandbox, name: &str, output: &[u8]) {
    sandbox.write("output", output);
    sandbox.write("drain", format!("cat output; echo; echo {END}; read line"));
    race(sandbox, &format!("50 MB of {name}"), "drain", 5, true);
}

fn latency(sandbox: &Sandbox) {
    compare("server ready", interleaved(51, [&mut |_| time(|| Server::start(sandbox))])[0], &[]);
    sandbox.write("hello", format!("echo {END}; read line"));
    race(sandbox, "launch to first screen", "hello", 101, false);

    sandbox.write("answer", format!("echo {END}; while read line; do echo \"got $line.\"; done"));
    let mut server = Server::start(sandbox);
    let mut tmux = Tmux::start(sandbox);
    let mut pty = BarePty::launch(sandbox, "answer");
    launch(&mut server, "answer", "answer", END);
    tmux.launch("answer");
    tmux.screen_with(END);
    let mut pinged = Server::start(sandbox);
    let [own, tmux, bare, ping] = interleaved(
        1001,
        [
            &mut |n| {
                let send = json!({"session": "answer", "text": format!("{n}"), "keys": ["Enter"], "wait_for": format!("got {n}.")});
                time(|| server.call("term_send", send).has("reason=matched"))
            },
            &mut |n| {
                time(|| {
                    tmux.command(&format!("send-keys {n} Enter"));
                    tmux.screen_with(&format!("got {n}."));
                })
            },
            &mut |n| {
                time(|| {
                    pty.master.write_all(format!("{n}\r").as_bytes()).unwrap();
                    pty.wait_for(&format!("got {n}."));
                })
            },
            &mut |_| time(|| pinged.request("ping", json!({}))),
        ],
    );
    compare("send a line, wait, get the screen", own, &[("tmux", tmux), ("bare PTY", bare)]);
    compare("  an MCP ping, which does nothing", ping, &[("tmux", tmux)]);

    sandbox.commit("Add the scripts");
    let [own, bash] = interleaved(
        301,
        [&mut |_| time(|| server.call("term_run", json!({"command": "true"})).has("exit=0")), &mut |_| {
            time(|| assert!(sandbox.program("bash").args(["-lc", "true"]).status().unwrap().success()))
        }],
    );
    compare("term_run true in a warm shell", own, &[("bash -lc true", bash)]);
}

fn flood(sandbox: &Sandbox) {
    sandbox.write("flood", "exec yes 'a line of a flood that never ends'");
    let mut server = Server::start(sandbox);
    launch(&mut server, "other", "flood", "flood");
    let mut lists = Vec::new();
    let mut interrupts = Vec::new();
    for _ in 0..21 {
        launch(&mut server, "own", "flood", "flood");
        lists.push(time(|| server.call("term_list", json!({})).has("running=2")));
        interrupts.push(time(|| {
            server.call("term_send", json!({"session": "own", "keys": ["ctrl-c"]})).has("signal=INT")
        }));
    }
    for (work, times) in [
        ("term_list while two sessions flood", lists),
        ("ctrl-c to one of them, until it has exited", interrupts),
    ] {
        let worst = millis(*times.iter().max().unwrap());
        row(work, format!("{:>8}   worst {worst}", millis(support::median(times))));
    }
}
