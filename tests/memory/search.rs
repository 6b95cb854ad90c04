//! Queries and filters.

use std::collections::BTreeSet;

use crate::fixtures::{cli_in, found, import_traces, recall, remember, session};
use crate::support::{Random, Sandbox, Value, json, rounds};

#[test]
fn whatever_people_type_finds_its_memory_and_no_other() {
    let cases: [(&str, &[&str]); 10] = [
        (
            "We dropped Redis because eviction lost jobs",
            &["Why did we drop redis?", "\"redis", "redis AND (", "NOT redis*", "evict"],
        ),
        (
            "parseHttpHeader chokes on tabs",
            &["parseHttpHeader", "parse_http_header", "http header", "PARSEHTTPHEADER"],
        ),
        ("max_retry_count stays low", &["maxRetryCount", "retry count", "max_retry_count"]),
        ("The panic is in src/auth/token.rs", &["src/auth/token.rs:12", "token.rs:12:5", "token.rs"]),
        ("Pass the foo-bar flag", &["foo-bar", "--foo-bar", "foobar"]),
        ("The engine is C++", &["C++"]),
        ("Le café est fermé", &["cafe", "CAFÉ", "ferme\u{301}"]),
        ("数据库连接池已经满了", &["连接", "连接池满了吗"]),
        ("Сборка падает ночью", &["сборка"]),
        (
            "ECONNREFUSED means postgres is down",
            &["Error: connect ECONNREFUSED 10.1.2.3:5432\n    at TCPWrap.afterConnect"],
        ),
    ];
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let ids = cases.map(|(text, _)| remember(&client, text));
    for ((_, queries), id) in cases.iter().zip(ids) {
        for query in *queries {
            assert_eq!(found(&client, json!({"query": query})), [id.as_str()], "{query}");
        }
    }
    for query in ["kubernetes", "what is the weather on Mars?", "other/main.rs", "NOT", "\"", "*", "天气"] {
        recall(&client, query).is("hits=0").has(sandbox.project.to_str().unwrap());
    }
}

#[test]
fn a_fuller_match_comes_first() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let ids = ["Staging deploys need the VPN", "Staging is slow", "Lunch is at noon"]
        .map(|text| remember(&client, text));
    assert_eq!(found(&client, json!({"query": "how do I deploy to staging?"})), ids[..2]);
}

#[test]
fn a_matching_question_brings_its_answer_and_a_statement_brings_nothing() {
    let sandbox = Sandbox::new();
    let turns = ["Which queue do we use?", "RabbitMQ.", "The cache is warm.", "Lunch is ready."];
    import_traces(&sandbox, turns.map(|text| json!({"user_prompt": text})));
    let client = sandbox.mcp(&[]);
    assert_eq!(found(&client, json!({"query": "queue", "type": "trace"})), ["trace:1", "trace:2"]);
    assert_eq!(found(&client, json!({"query": "warm cache", "type": "trace"})), ["trace:3"]);
}

#[test]
fn a_date_in_the_query_prefers_that_time() {
    let sandbox = Sandbox::new();
    let release =
        |time: &str| json!({"user_prompt": "We cut a release", "session_id": time, "timestamp": time});
    import_traces(&sandbox, ["2024-03-05T10:00:00Z", "2024-08-09T10:00:00Z"].map(release));
    let client = sandbox.mcp(&[]);
    for (query, first) in [("the release of 5 March 2024", "trace:1"), ("release in August", "trace:2")] {
        assert_eq!(found(&client, json!({"query": query, "type": "trace"}))[0], first);
    }
}

#[test]
fn every_filter_applies_to_every_type() {
    let sandbox = Sandbox::new();
    import_traces(
        &sandbox,
        [session("one", "gearbox", "src/gear.rs"), session("two", "gearbox", "lib/box.rs")].concat(),
    );
    let client = sandbox.mcp(&[]);
    for (name, file) in [("one", "src/gear.rs"), ("two", "lib/box.rs")] {
        let body = format!("The gearbox of {name} leaks");
        client.call("memory_write", json!({"body": body, "session": name, "related_files": [file]}));
    }
    cli_in(&sandbox, &sandbox.home, &["remember", "A gearbox from elsewhere"]).ok();
    let mut all = BTreeSet::new();
    for kind in ["trace", "observation", "memory", "summary", "episode"] {
        let with = |field: &str, value: Value| -> BTreeSet<String> {
            found(&client, json!({"query": "gearbox", "type": kind, field: value})).into_iter().collect()
        };
        let every = with("limit", json!(100));
        let one = with("sessionId", json!("one"));
        let two = with("sessionId", json!("two"));
        assert!(every.iter().all(|id| id.starts_with(kind)), "{every:?}");
        assert!(!one.is_empty() && one.is_disjoint(&two) && &one | &two == every, "{kind}: {one:?} {two:?}");
        for file in [
            "src/gear.rs",
            "./src/gear.rs",
            "gear.rs",
            "src/",
            sandbox.project.join("src/gear.rs").to_str().unwrap(),
        ] {
            let about = with("files", json!([file]));
            assert!(!about.is_empty() && about.is_subset(&one), "{kind} {file}: {about:?}");
        }
        assert_eq!(with("limit", json!(1)).len(), 1);
        assert_eq!(with("repo_id", json!("project")), every);
        assert!(with("repo_id", json!(sandbox.home)).is_disjoint(&every));
        for (field, value) in
            [("repo_id", json!("none")), ("sessionId", json!("none")), ("currentFiles", json!(["none.rs"]))]
        {
            assert!(with(field, value).is_empty(), "{kind} {field}");
        }
        all.extend(every);
    }
    assert_eq!(
        BTreeSet::from_iter(found(&client, json!({"query": "gearbox", "type": "all", "limit": 100}))),
        all
    );
}

#[test]
fn recall_filters_by_a_memorys_own_type_with_or_without_a_query() {
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&[]);
    let types = ["decision", "blocker", "task", "failure"];
    for kind in types {
        client.call(
            "remember",
            json!({"text": format!("A gearbox {kind}"), "type": kind, "files": [format!("{kind}.rs")]}),
        );
    }
    for (kind, query) in types.into_iter().flat_map(|kind| [(kind, json!("gearbox")), (kind, Value::Null)]) {
        for filter in
            [json!({"query": query, "type": kind}), json!({"query": query, "files": [format!("{kind}.rs")]})]
        {
            client.call("recall", filter).is("hits=1").has(&format!("A gearbox {kind}"));
        }
    }
}

#[test]
fn an_old_record_is_found_under_thousands_that_share_its_words() {
    let sandbox = Sandbox::new();
    let crowd = (0..9000)
        .map(|n| format!("{} number {n}", ["socket opened", "timeout raised", "proxy started"][n % 3]));
    let texts = ["the proxy socket has a timeout".to_owned()].into_iter().chain(crowd);
    import_traces(&sandbox, texts.map(|text| json!({"tool_name": "log", "tool_output": text})));
    let query = json!({"query": "log proxy socket timeout when idle during heavy nightly batch replication", "type": "trace"});
    assert_eq!(found(&sandbox.mcp(&[]), query)[0], "trace:1");
}

#[test]
fn no_query_is_an_error() {
    let pieces = [
        "\"",
        "'",
        "*",
        "(",
        ")",
        "^",
        ":",
        "-",
        "+",
        "#",
        "{",
        "\\",
        "%",
        "_",
        ".",
        "/",
        " ",
        " ",
        "\n",
        "\0",
        "AND",
        "OR",
        "NOT",
        "NEAR(",
        "tokens:",
        "gearbox",
        "gear",
        "c",
        "é",
        "\u{301}",
        "İ",
        "ß",
        "ﷺ",
        "数",
        "ก",
        "한",
        "😀",
        "\u{202e}",
        "\u{1b}[31m",
        "May",
        "february",
        "31",
        "2024",
        "99999999999999999999",
        "²",
        "camelCase",
    ];
    let sandbox = Sandbox::new();
    import_traces(&sandbox, session("one", "gearbox", "src/gear.rs"));
    let client = sandbox.mcp(&[]);
    let mut random = Random(7);
    for round in 0..rounds(200) {
        let length = if round % 100 == 0 { 2000 } else { random.below(12) };
        let text: String = (0..length).map(|_| *random.pick(&pieces)).collect();
        if round < 200 && round % 5 == 1 {
            remember(&client, &format!("{text} kept"));
        }
        assert!(recall(&client, &text).status().contains_key("hits"), "{text:?}");
        client.call("memory_search", json!({"query": text, "limit": 1}));
    }
}
