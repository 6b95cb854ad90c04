//! MCP as clients really speak it.

use crate::agent::{Agent, Gate};
use crate::support::{Client, Reply, Sandbox, Value, json};

fn modern(mut params: Value, version: &str) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "modern", "version": "1"},
    });
    params
}

fn names(client: &Client) -> Vec<String> {
    client.tools().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
}

#[test]
fn every_handshake_version_is_spoken() {
    let sandbox = Sandbox::new();
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "1999-01-01"] {
        let client = Client::spawn(sandbox.command(&["mcp"]));
        let hello = client.initialize(version, "test");
        assert_eq!(hello["protocolVersion"], version.replace("1999-01-01", "2025-11-25"));
        assert_eq!(hello["serverInfo"]["name"], "termkeep");
        assert!((1..2048).contains(&hello["instructions"].as_str().unwrap().len()));
        assert_eq!(client.request("ping", json!({}))["result"], json!({}));
        client.call("term_list", json!({}));
    }
}

#[test]
fn the_newest_protocol_needs_no_handshake() {
    let sandbox = Sandbox::new();
    let client = Client::spawn(sandbox.command(&["mcp"]));
    let request = |method, params| client.request(method, modern(params, "2026-07-28"));
    assert!(
        request("server/discover", json!({}))["result"]["supportedVersions"]
            .as_array()
            .unwrap()
            .contains(&json!("2026-07-28"))
    );
    let listing = &request("tools/list", json!({}))["result"];
    assert!(
        listing["ttlMs"].is_number()
            && listing["cacheScope"].is_string()
            && listing["resultType"] == "complete"
    );
    Reply::of(&request("tools/call", json!({"name": "term_run", "arguments": {"command": "false"}})))
        .is("exit=1");
    assert_eq!(client.request("tools/list", modern(json!({}), "2099-01-01"))["error"]["code"], -32022);
}

#[test]
fn a_client_may_fall_back_from_discovery_to_a_handshake() {
    let sandbox = Sandbox::new();
    let client = Client::spawn(sandbox.command(&["mcp"]));
    let probe = json!({"jsonrpc": "2.0", "id": "probe", "method": "server/discover", "params": modern(json!({}), "2026-07-28")});
    client.write(format!("{probe}\n").as_bytes());
    assert!(client.receive(|message| message["id"] == "probe").unwrap()["result"].is_object());
    assert_eq!(client.initialize("2025-11-25", "claude-code")["protocolVersion"], "2025-11-25");
    assert!(names(&client).contains(&"term_run".into()));
    client.call("term_run", json!({"command": "true"})).is("exit=0");
}

#[test]
fn a_malformed_message_gets_an_error_and_the_server_goes_on() {
    let sandbox = Sandbox::new();
    let client = Client::spawn(sandbox.command(&["mcp"]));
    assert!(client.request("tools/list", json!({}))["error"].is_object());
    client.initialize("2025-06-18", "test");
    for (line, code) in [
        (b"{not json".to_vec(), -32700),
        (b"\"\xff\xfe\"".to_vec(), -32700),
        (b"[".repeat(50_000), -32700),
        (b"[]".to_vec(), -32600),
        (b"42".to_vec(), -32600),
        (br#"{"id": 999}"#.to_vec(), -32600),
        (br#"{"jsonrpc": "2.0", "id": 999, "method": "no/such"}"#.to_vec(), -32601),
        (
            br#"{"jsonrpc": "2.0", "id": 999, "method": "tools/call", "params": {"name": "nope"}}"#.to_vec(),
            -32602,
        ),
        (br#"{"jsonrpc": "2.0", "id": 999, "method": "tools/call", "params": {}}"#.to_vec(), -32602),
    ] {
        client.write(&[&line[..], b"\r\n\n"].concat());
        let answer = client.receive(|message| message["error"].is_object()).unwrap();
        assert_eq!(answer["error"]["code"], code, "{answer}");
    }
    client.call("term_list", json!({}));
}

#[test]
fn a_batch_is_answered_as_one() {
    let agent = Agent::new();
    let batch = json!([
        {"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": {"name": "term_run", "arguments": {"command": "true"}}},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": "b", "method": "ping"},
        7,
    ]);
    agent.write(format!("{batch}\n").as_bytes());
    let answers = agent.receive(Value::is_array).unwrap();
    let mut ids: Vec<String> =
        answers.as_array().unwrap().iter().map(|answer| answer["id"].to_string()).collect();
    ids.sort();
    assert_eq!(ids, ["\"a\"", "\"b\"", "null"]);
}

#[test]
fn cancelling_ends_the_wait_and_not_the_program() {
    let agent = Agent::new();
    let gate = Gate::new(&agent.sandbox, "gate");
    let run = agent.begin("term_run", json!({"command": "read < gate; read -p 'More? '; echo survived"}));
    gate.open();
    agent.finish(run).is("reason=input");
    let wait = agent.begin("term_wait", json!({"text": "survived"}));
    agent.notify("notifications/cancelled", json!({"requestId": wait.0}));
    agent.request("ping", json!({}));
    agent.call("term_send", json!({"keys": ["Enter"]})).is("reason=done exit=0").has("\nsurvived");
    assert!(!agent.is_answered(wait));
}

#[test]
fn requests_that_are_piped_in_are_answered() {
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": modern(json!({"name": "term_list"}), "2026-07-28")});
    Sandbox::new().cli_with_input(&["mcp"], call.to_string()).ok().has("sessions=0");
}

#[test]
fn arguments_sent_as_strings_or_as_filler_are_understood() {
    let agent = Agent::new();
    let start = json!({
        "session": 7, "command": "echo $A.$B.; cat", "cols": "50", "rows": 10.0, "env": "{\"A\": 1, \"B\": \"\"}",
        "keep": "false", "cwd": "", "backend": null, "timeout_ms": "null", "wait_for": "1..",
    });
    agent.call("term_start", start).is("session=7 reason=matched").has("screen 50x10");
    for keys in ["Enter", "[\"Enter\"]"] {
        let send = json!({"session": "7", "text": "null", "keys": keys, "paste": "", "mouse": {}, "wait_for": "null", "timeout_ms": 0});
        agent.call("term_send", send).is("reason=matched");
    }
    let filled = json!({"session": "7", "text": "x", "mouse": {"action": "click", "col": 0, "row": 0, "to_col": 0, "to_row": 0, "count": 0}});
    agent.call("term_send", filled);
    agent
        .call("term_read", json!({"session": "7", "view": "", "grep": "", "from": 0, "to": 0, "raw": false}))
        .has("\nx\n[screen");
}

#[test]
fn schemas_use_only_what_every_client_accepts() {
    fn check(schema: &Value, tool: &Value) {
        assert!(
            schema["type"].is_string() && (schema["type"] != "array" || schema["items"].is_object()),
            "{tool}: {schema}"
        );
        for keyword in ["$ref", "$schema", "format", "anyOf", "oneOf", "allOf"] {
            assert!(schema.get(keyword).is_none(), "{tool}: {schema}");
        }
        let properties =
            schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
        properties
            .chain(schema.get("items"))
            .chain(schema.get("additionalProperties"))
            .for_each(|inner| check(inner, tool));
    }
    let sandbox = Sandbox::new();
    let client = sandbox.mcp(&["--tools", "all", "--plain-names"]);
    let plain = regex::Regex::new("^[a-z_-]{1,40}$").unwrap();
    for tool in client.tools() {
        assert!(plain.is_match(tool["name"].as_str().unwrap()) && tool["annotations"].is_object(), "{tool}");
        check(&tool["inputSchema"], &tool["name"]);
    }
    assert_eq!(
        names(&client).len(),
        names(&client).into_iter().collect::<std::collections::HashSet<_>>().len()
    );
    assert!(json!(sandbox.mcp(&[]).tools()).to_string().len() <= 10_240);
}

#[test]
fn unlisted_tools_can_be_called_and_disabled_ones_cannot() {
    let sandbox = Sandbox::new();
    let rekord = sandbox.mcp(&["--tools", "rekord"]);
    assert!(names(&rekord).contains(&"launch".into()) && !names(&rekord).contains(&"term_list".into()));
    rekord.call("term_list", json!({}));
    let disabled = sandbox.mcp(&["--tools", "all", "--disable", "terminal"]);
    for tool in ["term_run", "launch", "start", "stop"] {
        assert!(!names(&disabled).contains(&tool.into()));
        disabled.refused(tool, json!({"command": "true"})).has("unknown tool");
    }
}

#[test]
fn a_message_over_the_limit_is_refused_with_its_id_wherever_that_stands() {
    let agent = Agent::new();
    let long = json!({"name": "remember", "arguments": {"id": "inner", "text": "x".repeat(17 << 20)}});
    let wide = json!({"name": "remember", "arguments": {"tags": vec![0; 200_000]}});
    for message in [
        json!({"jsonrpc": "2.0", "id": "early", "method": "tools/call", "params": long}),
        json!({"method": "tools/call", "params": long, "jsonrpc": "2.0", "id": "late"}),
        json!({"method": "tools/call", "params": wide, "jsonrpc": "2.0", "id": "wide"}),
    ] {
        agent.write(format!("{message}\n").as_bytes());
        let answer = agent.receive(|answer| answer["error"].is_object()).unwrap();
        assert!(answer["id"] == message["id"] && answer.to_string().contains("limit"), "{answer}");
    }
    agent.call("term_list", json!({}));
}
