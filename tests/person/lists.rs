//! What the server gives the page's lists: whole days, pages that can be read again, ids and questions.

use jiff::Timestamp;

use crate::support::{Sandbox, Ui, Value, json};

const HOUR: i64 = 3_600_000;
const DAY: i64 = 24 * HOUR;
/// This is the first moment of 1 January 2025 in UTC.
const NEW_YEAR: i64 = 1_735_689_600_000;

/// Stores each event as one of `agent` at its time.
fn import(sandbox: &Sandbox, agent: &str, events: impl IntoIterator<Item = (i64, Value)>) {
    let line = |(at, mut event): (i64, Value)| {
        (event["timestamp"], event["agent"], event["session_id"]) = (at.into(), agent.into(), agent.into());
        format!("{event}\n")
    };
    sandbox.write("traces.jsonl", events.into_iter().map(line).collect::<String>());
    sandbox.cli(&["import", "traces", "traces.jsonl"]).ok();
}

fn asked(prompt: &str) -> Value {
    json!({"user_prompt": prompt})
}

fn ran(command: &str, exit: i64, output: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": command}, "exit_code": exit, "tool_output": output})
}

fn escaped(text: impl ToString) -> String {
    text.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect()
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["text"].as_str().unwrap()).collect()
}

#[test]
fn a_days_totals_count_all_of_it_and_a_page_is_read_again_to_its_former_end() {
    let sandbox = Sandbox::new();
    let command =
        |n: i64| (NEW_YEAR + HOUR + n, ran(&format!("make part{n}"), i64::from(n % 10 == 0), "done"));
    import(&sandbox, "codex", (0..250).map(command));
    let prompts = [NEW_YEAR - 1, NEW_YEAR, NEW_YEAR + DAY - 1, NEW_YEAR + DAY]
        .map(|at| (at, asked(&format!("At {at}"))));
    import(&sandbox, "gemini", prompts);

    let ui = Ui::start(&sandbox);
    let days = escaped(json!([[NEW_YEAR, NEW_YEAR + DAY]]));
    let totals = |filter: &str| {
        let day = ui.get(&format!("totals?days={days}&{filter}"))[0].take();
        ["prompts", "commands", "failed"].map(|name| day[name].as_u64().unwrap())
    };
    assert_eq!(totals("show=all"), [2, 250, 25]);
    assert_eq!(totals("show=failed"), [0, 25, 25]);
    assert_eq!(totals("agent=gemini"), [2, 0, 0]);
    assert_eq!(totals("query=part24"), [0, 11, 1]);

    let first = ui.get("activity");
    import(&sandbox, "codex", [(NEW_YEAR + 2 * DAY, asked("Later"))]);
    let again = ui.get(&format!("activity?after={}", escaped(&first["next"])));
    assert_eq!(texts(&again["events"]), [vec!["Later"], texts(&first["events"])].concat());
    assert_eq!(again["next"], first["next"]);
}

#[test]
fn an_id_is_listed_only_in_its_project_and_within_the_filters() {
    let sandbox = Sandbox::new();
    let other = sandbox.project.with_file_name("other");
    std::fs::create_dir(&other).unwrap();
    sandbox.git_in(&other, &["init", "-q"]);
    sandbox.cli(&["remember", "We sell teapots", "--type", "fact"]).ok();
    assert!(
        sandbox
            .command(&["remember", "We sell kettles"])
            .current_dir(&other)
            .output()
            .unwrap()
            .status
            .success()
    );
    sandbox.cli(&["task", "create", "--title", "Sell urns"]).ok();

    let ui = Ui::start(&sandbox);
    let count = |search: &str| ui.get(&format!("memories?query={search}")).as_array().unwrap().len();
    for found in ["memory:1", "%22memory:1%22", "memory:1&type=fact&status=open", "task:1"] {
        assert_eq!(count(found), 1, "{found}");
    }
    for absent in
        ["memory:2", "memory:3", "memory:1&type=trace", "memory:1&status=resolved", "task:1&type=memory"]
    {
        assert_eq!(count(absent), 0, "{absent}");
    }
    assert_eq!(ui.get("locate?id=memory:2")["place"]["project"], json!(other));
    assert_eq!(ui.get("locate?id=memory:3"), json!({"id": "memory:3", "place": null}));
    assert_eq!(ui.get("locate?id=localhost:80"), Value::Null);
    assert_eq!(ui.get("task?id=task:1")["task"]["title"], "Sell urns");
    sandbox.cli(&["recall", "[memory:1]"]).ok().has("teapots");
}

#[test]
fn activity_memory_and_recall_read_quotes_and_questions_alike() {
    // It is about noon in the browser's zone, so that the day does not change during the test.
    let now = Timestamp::now().as_millisecond();
    let ahead = 12 * HOUR - now % DAY / HOUR * HOUR;
    let yesterday = now - (now + ahead) % DAY - DAY;
    let sandbox = Sandbox::new().with_env("TZ", &format!("ZZZ{}", -ahead / HOUR));
    import(
        &sandbox,
        "codex",
        [(yesterday - 1, asked("Sweep the floor")), (yesterday, asked("Paint the door"))],
    );
    import(&sandbox, "claude-code", [(yesterday + DAY - 1, asked("Polish the teapots"))]);

    let ui = Ui::start(&sandbox);
    let found = |query: &str, ahead: i64| {
        let search = format!("query={}&zone={},Nowhere/Known", escaped(query), ahead / 1000);
        let (activity, memory) =
            (ui.get(&format!("activity?{search}")), ui.get(&format!("memories?{search}")));
        assert_eq!(texts(&activity["events"]), texts(&memory), "{query}");
        texts(&memory).join(", ")
    };
    assert_eq!(found("\"the door\"", ahead), "Paint the door");
    assert_eq!(found("What did the agents do yesterday?", ahead), "Polish the teapots, Paint the door");
    assert_eq!(found("“what did Claude do yesterday?”", ahead), "Polish the teapots");
    assert_eq!(found("what did the agents do yesterday?", ahead + HOUR), "Paint the door, Sweep the floor");
    sandbox.cli(&["recall", "\"what did the agents do yesterday?\""]).ok().is("hits=2").lacks("floor");
}

#[test]
fn the_cards_of_a_failure_and_of_its_fix_have_its_cause() {
    let sandbox = Sandbox::new();
    let output = "(pass) throws an error for a missing flag\nerror: Missing DATABASE_URL\n(pass) fails on a file\n 0 fail";
    let edit = json!({"tool_name": "Edit", "tool_input": {"file_path": "db.ts"}});
    import(
        &sandbox,
        "codex",
        (NEW_YEAR..).zip([ran("bun test", 1, output), edit, ran("bun test", 0, " 2 pass\n 0 fail")]),
    );

    let ui = Ui::start(&sandbox);
    for search in ["query=trace:1", "query=DATABASE_URL"] {
        assert_eq!(
            ui.get(&format!("memories?{search}"))[0]["failure"]["cause"],
            json!(["error: Missing DATABASE_URL"])
        );
    }
    assert_eq!(ui.get("memories?query=DATABASE_URL")[0]["label"], "fix");
}

#[test]
fn a_date_may_name_its_month_and_ordinary_words_name_none() {
    let sandbox = Sandbox::new().with_env("TZ", "UTC");
    let (february_21, may_2) = (NEW_YEAR + 51 * DAY, NEW_YEAR + 121 * DAY);
    let prose = "Step 2 may fail, as we march 3 abreast in april";
    let prompts = [(february_21 - 1, prose), (february_21, "Paint the door"), (may_2, "Mow the lawn")];
    import(&sandbox, "codex", prompts.map(|(at, prompt)| (at, asked(prompt))));
    let recent = Timestamp::now() - jiff::SignedDuration::from_hours(72);
    import(&sandbox, "gemini", [(recent.as_millisecond(), asked("Feed the cat"))]);

    let ui = Ui::start(&sandbox);
    let found =
        |query: &str| texts(&ui.get(&format!("activity?query={}", escaped(query)))["events"]).join(", ");
    for date in ["21 February 2025", "Feb. 21, 2025", "Friday, February 21, 2025", "on the 21st of Feb 2025"]
    {
        assert_eq!(found(&format!("what did the agents do {date}?")), "Paint the door", "{date}");
        sandbox.cli(&["history", date]).ok().has("door").lacks("abreast").lacks("lawn");
        sandbox
            .cli(&["recall", "--type", "trace", "--since", date])
            .ok()
            .has("door")
            .has("lawn")
            .lacks("abreast");
    }
    for form in ["on %B %-d", "%b %-d", "%-d %B"] {
        let date = recent.strftime(form).to_string();
        assert_eq!(found(&date.to_lowercase()), "Feed the cat", "{date}");
        sandbox.cli(&["recall", &format!("what happened {date}?")]).ok().has("cat").lacks("door");
    }
    assert_eq!(found("what happened in May 2025?"), "Mow the lawn");
    for words in ["which step 2 may fail?", "why do we march 3 abreast?", "may 2 fail?", "april"] {
        sandbox.cli(&["recall", words]).ok().has("abreast").lacks("since=");
    }
    sandbox.cli(&["history", "February 30"]).failed().has("is no time");
}

#[test]
fn a_cut_output_without_its_failure_has_no_cause() {
    let sandbox = Sandbox::new();
    let cut = "web:test: (pass) reports an error [1ms]\n\n... [49396 characters truncated] ...\n\n\
        web:test: src/index.test.ts:\nweb:build: cache miss, executing cf81\nweb:build: $ tsc -p tsconfig.json\n";
    let told = format!("{cut}error: Missing DATABASE_URL\n");
    let runs = [ran("bun verify", 1, cut), ran("bun test", 1, &told), ran("make check", 1, "")];
    import(&sandbox, "claude-code", (NEW_YEAR..).zip(runs));

    let ui = Ui::start(&sandbox);
    let shown = |view: &Value| json!([view["cause"], view["is_cause_lost"]]);
    let expected = [json!([[], true]), json!([["error: Missing DATABASE_URL"], false]), json!([[], false])];
    for (number, expected) in (1..).zip(expected) {
        let output = ui.get(&format!("output?id=trace:{number}"));
        assert_eq!(shown(&output), expected);
        assert_eq!(output["cause_line"].is_null(), number != 2);
        assert_eq!(shown(&ui.get(&format!("activity?query=trace:{number}"))["events"][0]), expected);
    }
}

#[test]
fn a_cause_that_an_earlier_release_has_stored_is_shown_without_its_routine_lines() {
    let sandbox = Sandbox::new();
    let cut = "src/a.test.ts:\n... [49396 characters truncated] ...\nsrc/b.test.ts:\n";
    let runs = [ran("bun test", 1, "error: Missing DATABASE_URL"), ran("bun verify", 1, cut)];
    import(&sandbox, "claude-code", (NEW_YEAR..).zip(runs));
    let green =
        json!(["web:test: (pass) throws an error [1ms]", "✓ fails on a file", "error: Missing DATABASE_URL"]);
    let db = rusqlite::Connection::open(sandbox.data().join("termkeep.db")).unwrap();
    for (command, gist) in [("bun test", green), ("bun verify", json!(["src/a.test.ts:", "src/b.test.ts:"]))]
    {
        let reading = json!({"outcome": "failed", "is_check": true, "gist": gist}).to_string();
        let update = "UPDATE records SET body = json_set(body, '$.run.reading', json(?)) \
            WHERE json_extract(body, '$.run.command') = ?";
        assert_eq!(db.execute(update, (reading, command)).unwrap(), 1);
    }

    let ui = Ui::start(&sandbox);
    for (id, cause) in [("trace:1", json!(["error: Missing DATABASE_URL"])), ("trace:2", json!([]))] {
        assert_eq!(ui.get(&format!("activity?query={id}"))["events"][0]["cause"], cause);
        assert_eq!(ui.get(&format!("output?id={id}"))["cause"], cause);
        assert_eq!(ui.get(&format!("memories?query={id}"))[0]["failure"]["cause"], cause);
    }
}

#[test]
fn a_terminals_command_belongs_to_the_conversation_at_work_and_not_to_an_interrupted_one() {
    let sandbox = Sandbox::new();
    sandbox.write("cart.py", "total = 1\n");
    sandbox.commit("Add the cart");
    let hook = |conversation: &str, event: &str| {
        let payload = json!({"hook_event_name": event, "session_id": conversation, "cwd": sandbox.project,
            "prompt": "Tidy up", "last_assistant_message": "Tidied."});
        sandbox.cli_with_input(&["hook", "claude-code"], payload.to_string()).ok();
    };
    let ui = Ui::start(&sandbox);
    let assert_placed = || {
        let runs =
            |name: &str| ui.get(&format!("review?id={name}"))["turns"][0]["runs"].as_array().unwrap().len();
        assert_eq!([runs("interrupted"), runs("working")], [0, 1]);
        assert_eq!(ui.get("activity?show=checks")["events"][0]["conversation"], "working");
    };

    hook("interrupted", "UserPromptSubmit");
    hook("working", "UserPromptSubmit");
    let client = sandbox.mcp_as("claude-code", &[]);
    client.call("term_run", json!({"command": "pytest() { echo '1 passed in 0.1s'; }"}));
    client.call("term_run", json!({"command": "pytest"}));
    assert_placed();
    hook("working", "Stop");
    hook("interrupted", "SessionEnd");
    assert_placed();
}
