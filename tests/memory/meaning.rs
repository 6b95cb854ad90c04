//! Search by meaning. The tests that need the real model download it, and so are ignored by default.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::fixtures::{found, import_traces, recall, remember, sql};
use crate::support::paraphrases::{HARD, PLAIN, ask_in_other_words};
use crate::support::{Sandbox, json, model_folder};

const SESSIONS: &str = "Sessions expire after 15 minutes of inactivity";
const LOGGED_OUT: &str = "why do users keep getting logged out?";

fn with_model() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.commit("Start");
    sandbox.install_model();
    sandbox
}

#[test]
fn without_the_model_search_goes_by_words_and_says_so() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    remember(&client, SESSIONS);
    recall(&client, "when do sessions expire?").is("hits=1 model=missing").lacks("model install");
    recall(&client, LOGGED_OUT).is("hits=0").has("termkeep model install");
    sandbox.cli(&["model", "status"]).ok().is("state=missing waiting=1");
    assert_eq!(client.call("termyte.health", json!({})).json()["model"]["state"], "missing");
}

#[test]
fn files_that_are_not_the_model_are_never_installed_or_run() {
    let sandbox = Sandbox::new();
    sandbox.write("usb/vocab.txt", "[PAD]\n");
    sandbox.cli(&["model", "install", "--from", "usb"]).failed().has("vocab.txt").has("SHA-256");
    sandbox.cli(&["model", "install", "--from", "nowhere"]).failed().has("nowhere");
    assert!(!sandbox.data().join("model").exists());

    sandbox.write(sandbox.data().join("model/vocab.txt"), "[PAD]\n");
    let client = sandbox.mcp(&[]);
    remember(&client, SESSIONS);
    recall(&client, "sessions").is("hits=1 model=damaged").has("termkeep model install");
    sandbox.cli(&["doctor"]).exits(1).has("SHA-256");
    sandbox.cli(&["model", "remove"]).ok().is("state=missing");
}

#[test]
fn a_download_that_is_refused_cut_or_wrong_changes_nothing() {
    let answers = [
        ("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", "404"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 231508\r\n\r\n[PAD]", "cannot download"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n[PAD]", "SHA-256"),
    ];
    for (answer, cause) in answers {
        let hub = TcpListener::bind("127.0.0.1:0").unwrap();
        let sandbox =
            Sandbox::new().with_env("HF_ENDPOINT", &format!("http://{}", hub.local_addr().unwrap()));
        let server = std::thread::spawn(move || {
            let (mut peer, _) = hub.accept().unwrap();
            BufReader::new(&peer).lines().find(|line| line.as_ref().unwrap().is_empty());
            peer.write_all(answer.as_bytes()).unwrap();
        });
        sandbox.cli(&["model", "install"]).failed().has(cause).has("--from DIR");
        server.join().unwrap();
        assert!(!sandbox.data().join("model").exists());
    }
}

#[test]
#[ignore = "downloads the model"]
fn its_vectors_are_those_of_the_reference_runtime() {
    let sandbox = with_model();
    let client = sandbox.mcp(&[]);
    for (text, reference) in
        include_str!("meaning/vectors.tsv").lines().filter_map(|line| line.split_once('\t'))
    {
        remember(&client, text);
        sandbox.cli(&["model", "install"]).ok().is("waiting=0");
        let newest = "SELECT vector FROM vectors ORDER BY row DESC LIMIT 1";
        let stored: Vec<u8> = sql(&sandbox).query_row(newest, [], |row| row.get(0)).unwrap();
        let own: Vec<f64> = stored.iter().map(|byte| byte.cast_signed().into()).collect();
        let reference: Vec<f64> = reference.split(' ').map(|value| value.parse().unwrap()).collect();
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let cosine = dot(&own, &reference) / (dot(&own, &own) * dot(&reference, &reference)).sqrt();
        // Eight-bit weights cost a few hundredths. One wrong word piece costs more than a tenth.
        assert!(cosine > 0.95, "{cosine} for {text}");
    }
}

#[test]
#[ignore = "downloads the model"]
fn a_memory_is_found_in_other_words_as_soon_as_it_is_written() {
    let sandbox = with_model();
    let client = sandbox.mcp(&[]);
    remember(&client, "Invoices are rendered with Typst");
    let id = remember(&client, SESSIONS);
    recall(&client, LOGGED_OUT).is("hits=1").has(SESSIONS).lacks("model=");
    assert_eq!(found(&client, json!({"query": LOGGED_OUT})), [id.as_str()]);
    recall(&client, "how do I bake sourdough bread?").is("hits=0");
    recall(&client, "LOGIN_TIMEOUT").is("hits=0");
    assert_eq!(client.call("termyte.health", json!({})).json()["model"]["state"], "ready");

    let twin = "An idle login session times out in a quarter of an hour";
    client.call("remember", json!({"text": twin})).has(&id);
    sandbox.cli(&["memory", "edit", &id, "Backups run every night"]).ok();
    recall(&client, LOGGED_OUT).has(twin).lacks("Backups");

    sandbox.cli(&["model", "remove"]).ok();
    recall(&client, LOGGED_OUT).is("hits=0 model=missing");
}

#[test]
#[ignore = "downloads the model"]
fn history_and_notes_are_found_by_meaning_whether_they_came_before_the_model_or_after() {
    let sandbox = Sandbox::new();
    import_traces(
        &sandbox,
        [json!({"session_id": "a", "user_prompt": "The checkout page takes forever to load"})],
    );
    sandbox.install_model();
    import_traces(
        &sandbox,
        [json!({"session_id": "b", "final_response": "I translated the emails into German"})],
    );
    sandbox.cli(&["model", "status"]).ok().is("waiting=0");
    sandbox.cli(&["handoff", "--note", "The printer driver crashes on large documents"]).ok();

    let client = sandbox.mcp(&[]);
    recall(&client, "why is the payment screen so slow?").has("takes forever").lacks("German");
    recall(&client, "mail localization for Germany").has("translated");
    recall(&client, "printing big files fails").has("printer driver");
}

#[test]
#[ignore = "downloads the model"]
fn forgetting_takes_the_vector_too() {
    let sandbox = with_model();
    let id = remember(&sandbox.mcp(&[]), SESSIONS);
    sandbox.cli(&["recall", LOGGED_OUT]).ok().is("hits=1");
    sandbox.cli(&["memory", "forget", &id]).ok();
    sandbox.cli(&["model", "status"]).ok().is("embedded=0 waiting=0");
}

#[test]
#[ignore = "downloads the model"]
fn hooks_and_terminals_never_open_the_model() {
    let sandbox = with_model();
    // Whatever opened it would wait for ever.
    let weights = sandbox.data().join("model/model_quantized.onnx");
    fs::remove_file(&weights).unwrap();
    assert!(sandbox.program("mkfifo").arg(&weights).status().unwrap().success());

    sandbox.mcp(&[]).call("term_run", json!({"command": "cat nothing"})).is("exit=1");
    for event in ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"] {
        let payload = json!({
            "hook_event_name": event, "session_id": "s", "cwd": sandbox.project, "prompt": LOGGED_OUT,
            "tool_name": "Bash", "tool_input": {"command": "ls"}, "last_assistant_message": SESSIONS,
        });
        sandbox.cli_with_input(&["hook", "claude-code"], payload.to_string()).ok();
    }

    fs::remove_file(&weights)
        .and_then(|()| fs::copy(model_folder().join("model_quantized.onnx"), weights))
        .unwrap();
    sandbox.cli(&["recall", "idle timeout of a login session"]).ok().has(SESSIONS);
}

#[test]
#[ignore = "downloads the model"]
fn most_questions_in_other_words_find_their_memory_and_most_unanswerable_ones_nothing() {
    for (set, least) in [(PLAIN, 62), (HARD, 55)] {
        let (found, false_hits) = ask_in_other_words(&with_model(), set);
        assert!(found >= least && false_hits <= 9, "{found} found, {false_hits} false");
    }
}
