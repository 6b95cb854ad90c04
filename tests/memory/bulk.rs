//! Imports that are large enough for several batches.

use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::fixtures::{count, import_traces, session, sql};
use crate::support::{Sandbox, Value, eventually, json};

const SESSIONS: usize = 20;

fn sessions() -> Vec<Vec<Value>> {
    (0..SESSIONS).map(|n| session(&format!("s{n}"), &format!("gear{n}"), &format!("gear{n}.rs"))).collect()
}

fn rows(sandbox: &Sandbox, query: &str) -> Vec<String> {
    let sql = sql(sandbox);
    let mut query = sql.prepare(query).unwrap();
    query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// All that does not depend on the order in which the sessions were derived from.
fn stored(sandbox: &Sandbox) -> [Vec<String>; 4] {
    [
        "SELECT kind || session || at || json_remove(body, '$.start', '$.workspace') FROM records \
            WHERE kind NOT IN ('trace', 'failure', 'recipes') ORDER BY 1",
        "SELECT kind || session || ifnull(turn, '') || terms FROM documents ORDER BY 1",
        "SELECT json_array(name, traces, started_at, active_at, ended_at, derived) FROM sessions ORDER BY 1",
        "SELECT json_array(kind, documents, length) FROM document_totals ORDER BY 1",
    ]
    .map(|query| rows(sandbox, query))
}

#[test]
fn many_sessions_at_once_give_what_they_give_one_by_one() {
    let (at_once, one_by_one) = (Sandbox::new(), Sandbox::new());
    import_traces(&at_once, sessions().concat());
    for session in sessions() {
        import_traces(&one_by_one, session);
    }
    assert_eq!(count(&at_once, "summary"), SESSIONS);
    assert_eq!(stored(&at_once), stored(&one_by_one));
}

#[test]
fn a_damaged_session_keeps_no_other_from_being_derived() {
    let sandbox = Sandbox::new();
    import_traces(&sandbox, sessions().concat());
    let damage = "UPDATE records SET body = '{' WHERE kind = 'summary' AND session = 7";
    sql(&sandbox).execute_batch(damage).unwrap();

    import_traces(
        &sandbox,
        (0..SESSIONS).map(|n| json!({"session_id": format!("s{n}"), "user_prompt": "More"})),
    );
    assert_eq!(count(&sandbox, "episode"), 2 * SESSIONS - 1);
    assert_eq!(rows(&sandbox, "SELECT json_array(session, attempts) FROM jobs"), ["[7,5]"]);
}

#[test]
fn other_writers_get_their_turn_during_an_import() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["remember", "Before"]).ok();
    let mut import = sandbox.command(&["import", "traces", "/dev/stdin"]);
    let mut import = import.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let (mut input, is_done) = (import.stdin.take().unwrap(), &AtomicBool::new(false));

    let written = std::thread::scope(|scope| {
        scope.spawn(move || {
            let trace = |n: u64| json!({"session_id": n, "platform_event_id": n, "tool_name": "log"});
            (0..)
                .take_while(|_| !is_done.load(Ordering::Relaxed))
                .try_for_each(|n| writeln!(input, "{}", trace(n)))
        });
        eventually("the first traces are stored", || count(&sandbox, "trace") > 0);
        let written = sandbox.cli(&["remember", "Meanwhile"]);
        is_done.store(true, Ordering::Relaxed);
        written
    });
    import.kill().and_then(|()| import.wait()).unwrap();
    written.ok().has("memory:2");
}
