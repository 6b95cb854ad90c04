//! The public interface as committed files, so that a change to it shows in review.
//! `UPDATE=1 cargo test --test person` writes them anew.

use std::fmt::Write;
use std::path::Path;

use serde_json::Value;

use crate::command_line::helps;
use crate::support::Sandbox;

const SETS: [(&str, &str); 4] =
    [("native", "Native"), ("termless", "Termless"), ("rekord", "Rekord"), ("termyte", "Termyte")];

const INTRODUCTION: &str = "# Tools

These are the MCP tools that an agent can call. This page is generated from the server's schemas.
[Terminals](terminals.md), [memory](memory.md), [the briefing](briefing.md) and [tasks](tasks.md) explain the results.

The server lists the native tools by default. It also answers to the tools of [Termless, Rekord and Termyte](switching.md),
and `termkeep mcp --tools SETS` lists those with their full schemas. In their tables, a required argument is bold.
";

fn assert_current(file: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == text,
        "{file} is out of date; run `UPDATE=1 cargo test --test person` and review the diff"
    );
}

/// A schema as one line for each property: its path, its type, whether it is required, and its description.
fn properties(prefix: &str, schema: &Value) -> Vec<[String; 4]> {
    let kind = |schema: &Value| match schema["enum"].as_array() {
        Some(values) => values.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "),
        None if schema["type"] == "array" => format!("{}[]", schema["items"]["type"].as_str().unwrap()),
        None => schema["type"].as_str().unwrap().into(),
    };
    let mut lines = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let required =
            schema["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
        let description = property["description"].as_str().unwrap_or_default().replace('\n', " ");
        lines.push([
            format!("{prefix}{name}"),
            kind(property),
            if required { "required" } else { "" }.into(),
            description,
        ]);
        lines.extend(properties(&format!("{prefix}{name}."), property.get("items").unwrap_or(property)));
    }
    lines
}

fn section(name: &str, purpose: &str, arguments: &[[String; 4]]) -> String {
    let mut text = format!("\n### `{name}`\n\n{purpose}\n");
    if !arguments.is_empty() {
        text += "\n| Argument | Type | Notes |\n|---|---|---|\n";
    }
    for [path, kind, required, description] in arguments {
        let notes = format!("{}{description}", if required.is_empty() { "" } else { "Required. " });
        writeln!(text, "| `{path}` | {kind} | {} |", notes.trim_end()).unwrap();
    }
    text
}

fn row(name: &str, purpose: &str, arguments: &[[String; 4]]) -> String {
    let own = arguments.iter().filter(|[path, ..]| !path.contains('.'));
    let names = own.map(|[path, _, required, _]| match required.is_empty() {
        true => format!("`{path}`"),
        false => format!("**`{path}`**"),
    });
    format!("| `{name}` | {purpose} | {} |\n", names.collect::<Vec<_>>().join(", "))
}

#[test]
fn the_tool_reference_and_the_schema_snapshot_are_current() {
    let sandbox = Sandbox::new();
    let mut snapshot = String::new();
    let mut page = INTRODUCTION.to_owned();
    for (set, title) in SETS {
        writeln!(page, "\n## {title}").unwrap();
        if set != "native" {
            writeln!(page, "\n| Tool | What it does | Arguments |\n|---|---|---|").unwrap();
        }
        for tool in sandbox.mcp(&["--tools", set]).tools() {
            let (name, purpose) = (tool["name"].as_str().unwrap(), tool["description"].as_str().unwrap());
            let arguments = properties("", &tool["inputSchema"]);
            page += &if set == "native" { section } else { row }(name, purpose, &arguments);
            writeln!(snapshot, "{set} {name} {}", tool["annotations"]).unwrap();
            for [path, kind, required, _] in
                arguments.into_iter().chain(properties("result.", &tool["outputSchema"]))
            {
                writeln!(snapshot, "{}", format!("  {path}: {kind} {required}").trim_end()).unwrap();
            }
        }
    }
    assert_current("docs/tools.md", &page);
    assert_current("tests/person/snapshots/tools.txt", &snapshot);
}

#[test]
fn the_flag_snapshot_is_current() {
    let mut snapshot = String::new();
    for (words, help) in helps(&Sandbox::new()) {
        let own = if words.is_empty() { &help } else { help.split("Global options:").next().unwrap() };
        let usage = own.lines().filter(|line| line.starts_with("Usage: "));
        let flags = own
            .lines()
            .filter(|line| line.starts_with("  -") || line.starts_with("      --"))
            .map(|line| line.trim().split("  ").next().unwrap());
        usage.for_each(|line| writeln!(snapshot, "{}", &line["Usage: ".len()..]).unwrap());
        flags.filter(|flag| *flag != "-h, --help").for_each(|flag| writeln!(snapshot, "  {flag}").unwrap());
    }
    assert_current("tests/person/snapshots/flags.txt", &snapshot);
}

/// Gives the anchors that GitHub makes of a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_in_the_manual_leads_to_its_file_and_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| root.join(name)));
    let link = regex::Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    for page in pages.filter(|path| path.is_file()) {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has =
                |anchor: &str| anchors(&std::fs::read_to_string(&target).unwrap()).contains(&anchor.into());
            let is_there = target.exists() && found.get(2).is_none_or(|anchor| has(anchor.as_str()));
            assert!(is_there, "{} links to {}", page.display(), &found[0]);
        }
    }
}
