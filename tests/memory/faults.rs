//! Damaged databases, full disks, crowds of writers, and kills at random moments.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::fixtures::{column, count, database, import_traces, json_lines, recall, remember, sql};
use crate::support::{BINARY, Client, Random, Reply, Sandbox, Signal, eventually, json, rounds, signal};

fn texts(sandbox: &Sandbox) -> BTreeSet<String> {
    column(&sandbox.json(&["memory", "list"]), "text").into_iter().collect()
}

#[track_caller]
fn assert_sound(sandbox: &Sandbox) {
    let stats = sandbox.mcp(&[]).call("termyte.stats", json!({})).json();
    assert!(stats["retrieval"]["ftsAvailable"] == true && stats["jobs"]["dead"] == 0, "{stats}");
    assert_eq!(
        sql(sandbox).query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(),
        "ok"
    );
}

/// Runs a hook, and kills it after `life`. Returns whether it finished, and did not give up for lack of time.
fn hook(sandbox: &Sandbox, text: &str, life: Option<Duration>) -> bool {
    let event = json!({"hook_event_name": "Stop", "session_id": "s", "cwd": sandbox.project, "last_assistant_message": text});
    let mut child = sandbox
        .command(&["hook", "claude-code"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(event.to_string().as_bytes());
    if let Some(life) = life {
        std::thread::sleep(life);
        child.kill().unwrap();
    }
    let output = child.wait_with_output().unwrap();
    output.status.success() && output.stderr.is_empty()
}

#[track_caller]
fn assert_captured(sandbox: &Sandbox, texts: &[String]) {
    assert!(!texts.is_empty(), "no hook has finished, so none can be checked");
    let client = sandbox.mcp(&[]);
    for text in texts {
        eventually(&format!("{text} is stored once"), || {
            client.call("recall", json!({"query": text, "type": "trace"})).field("hits") == "1"
        });
    }
}

#[test]
fn an_unusable_database_is_explained_and_left_alone_and_terminals_go_on() {
    type Spoiler = fn(&Sandbox);
    let spoilers: [(Spoiler, &str); 4] = [
        (|sandbox| fs::write(database(sandbox), "not a database ".repeat(500)).unwrap(), "corrupt"),
        (
            |sandbox| fs::File::options().write(true).open(database(sandbox)).unwrap().set_len(9000).unwrap(),
            "corrupt",
        ),
        (|sandbox| sql(sandbox).execute_batch("PRAGMA user_version = 99").unwrap(), "newer termkeep"),
        (|sandbox| sql(sandbox).execute_batch("PRAGMA application_id = 5").unwrap(), "not termkeep's"),
    ];
    for (spoil, why) in spoilers {
        let sandbox = Sandbox::new();
        sandbox.cli(&["remember", "Something"]).ok();
        spoil(&sandbox);
        let before = fs::read(database(&sandbox)).unwrap();
        let client = sandbox.mcp(&[]);
        client.refused("remember", json!({"text": "More"})).has(why).has("termkeep.db");
        client.refused("termyte.health", json!({})).has(why);
        sandbox.cli(&["recall", "something"]).failed().has(why);
        client.call("term_run", json!({"command": "echo $((6*7))"})).is("exit=0").has("42");
        assert!(fs::read(database(&sandbox)).unwrap() == before, "{why}: the file changed");
        fs::remove_file(database(&sandbox)).unwrap();
        remember(&client, "A new start");
    }
}

#[test]
fn a_full_disk_loses_nothing_that_was_acknowledged() {
    let sandbox = Sandbox::new();
    let mut limited = sandbox.program("bash");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 600; exec \"$0\" mcp", BINARY]);
    let client = Client::connect(limited, "test");
    let mut kept = BTreeSet::new();
    let mut refusals = 0;
    for n in 0..60 {
        let text = format!("note{n} {}end", "filler ".repeat(3000));
        let reply = client.finish(client.begin("remember", json!({"text": text})));
        if reply.is_error {
            refusals += 1;
            reply.has("the disk may be full");
        } else {
            kept.insert(text);
        }
    }
    assert!(refusals > 0 && !kept.is_empty());
    recall(&client, "note0").is("hits=1");
    client.kill();
    assert!(texts(&sandbox) == kept);
    assert_sound(&sandbox);
}

#[test]
fn a_reader_does_not_need_the_write_lock() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["remember", "The gearbox leaks"]).ok();
    let lock = sql(&sandbox);
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    let captured = hook(&sandbox, "spooled1", None);
    sandbox.cli(&["recall", "gearbox"]).ok().is("hits=1");
    drop(lock);
    assert_captured(&sandbox, &Vec::from_iter(captured.then(|| "spooled1".into())));
}

#[test]
fn sixteen_writers_with_hooks_and_readers_lose_nothing_on_a_new_store() {
    let sandbox = &Sandbox::new();
    let clients: Vec<Client> = (0..18).map(|_| sandbox.mcp(&[])).collect();
    let captured: Vec<String> = std::thread::scope(|scope| {
        for (writer, client) in clients[..16].iter().enumerate() {
            scope.spawn(move || {
                (0..100).for_each(|n| drop(remember(client, &format!("entry w{writer}n{n}"))))
            });
        }
        for client in &clients[16..] {
            scope.spawn(|| (0..50).for_each(|_| drop(recall(client, "entry"))));
        }
        (0..30).map(|n| format!("hooked{n}")).filter(|text| hook(sandbox, text, None)).collect()
    });
    assert_eq!(texts(sandbox).len(), 1600);
    assert_captured(sandbox, &captured);
    assert_sound(sandbox);
}

#[test]
fn of_two_changes_to_one_task_version_the_loser_is_told_the_current_one() {
    let sandbox = Sandbox::new();
    let clients = [sandbox.mcp(&[]), sandbox.mcp(&[])];
    let task = clients[0]
        .call("task", json!({"action": "create", "title": "Race", "objective": "Win"}))
        .field("task");
    let change = json!({"action": "add_step", "task": task, "version": 1, "title": "Mine"});
    let tickets = clients.each_ref().map(|client| (client, client.begin("task", change.clone())));
    let mut replies = tickets.map(|(client, ticket)| client.finish(ticket));
    replies.sort_by_key(|reply| reply.is_error);
    let [winner, loser] = replies;
    assert!(!winner.is_error && loser.is_error);
    loser.has("version=2").has("Mine");
}

#[test]
fn a_killed_server_loses_no_acknowledged_memory_or_task_change() {
    let sandbox = Sandbox::new();
    let mut random = Random(1);
    let mut kept = BTreeSet::new();
    for round in 0..rounds(10) {
        let client = sandbox.mcp(&[]);
        let task = client
            .call("task", json!({"action": "create", "title": format!("Round {round}"), "objective": "Last"}))
            .field("task");
        let mut version = 1;
        let calls = random.below(8);
        for call in 0..=calls {
            let text = format!("r{round}c{call}");
            let tickets = [
                client.begin("remember", json!({"text": text})),
                client.begin(
                    "task",
                    json!({"action": "add_step", "task": task, "version": version, "title": text}),
                ),
            ];
            if call == calls {
                std::thread::sleep(Duration::from_micros(random.below(4000) as u64));
                signal(client.pid(), Signal::KILL);
            }
            let [memory, step] = tickets.map(|ticket| {
                client
                    .receive(|message| message["id"] == ticket.0)
                    .is_some_and(|response| !Reply::of(&response).is_error)
            });
            assert!(call == calls || (memory && step));
            kept.extend(memory.then_some(text));
            version += usize::from(step);
        }
        let stored: usize = sandbox.cli(&["task", "get", &task]).ok().field("version").parse().unwrap();
        assert!((version..=calls + 2).contains(&stored), "round {round}: {stored}, not {version}");
    }
    assert!(texts(&sandbox).is_superset(&kept));
    assert_sound(&sandbox);
}

#[test]
fn killed_hooks_lose_nothing_of_those_that_finished() {
    let sandbox = Sandbox::new();
    let mut random = Random(2);
    let mut life = || (random.below(4) > 0).then(|| Duration::from_micros(random.below(15_000) as u64));
    let captured: Vec<String> =
        (0..rounds(20)).map(|n| format!("hooked{n}")).filter(|text| hook(&sandbox, text, life())).collect();
    assert_captured(&sandbox, &captured);
    assert_sound(&sandbox);
}

#[test]
fn a_killed_import_is_completed_by_the_next() {
    let mut random = Random(3);
    let size = 5000;
    let trace = |n: usize| json!({"session_id": n / 50, "platform_event_id": n, "tool_name": "log", "tool_output": format!("line {n}")});
    // The kills must fall within an import, however fast this build and this machine are.
    let began = Instant::now();
    import_traces(&Sandbox::new(), (0..size).map(trace));
    let span_us = began.elapsed().as_micros() as usize;
    for _ in 0..rounds(1) {
        let sandbox = Sandbox::new();
        sandbox.cli(&["remember", "Kept"]).ok();
        sandbox.write("traces.jsonl", json_lines((0..size).map(trace)));
        for kill in 1..=10 {
            let mut child =
                sandbox.command(&["import", "traces", "traces.jsonl"]).stdout(Stdio::null()).spawn().unwrap();
            std::thread::sleep(Duration::from_micros(random.below(span_us * kill / 10) as u64));
            child.kill().and_then(|()| child.wait()).unwrap();
        }
        import_traces(&sandbox, (0..size).map(trace));
        assert_eq!(["trace", "episode", "memory"].map(|kind| count(&sandbox, kind)), [size, size / 50, 1]);
        assert_sound(&sandbox);
    }
}
