//! The public interface as committed files, so that a change to it shows in review.
//! `UPDATE=1 cargo test --test person` writes them anew.

use std::fmt::Write;
use std::path::Path;

use serde_json::Value;

use crate::command_line::helps;
use crate::support::Sandbox;

const SETS: [(&str, &str); 4] =
    [("native", "Native"), ("termless", "Termless"), ("rekord", "Rekord"), ("termyte", "Termyte")];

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

#[test]
fn the_tool_reference_and_the_schema_snapshot_are_current() {
    let sandbox = Sandbox::new();
    let mut snapshot = String::new();
    let mut page = "# Tools\n\nGenerated from the server's schemas. `termkeep mcp --tools SETS` chooses which sets are listed; every tool\n\
        can be called either way. [Terminals](terminals.md), [memory](memory.md) and [work](work.md) explain the results.\n"
        .to_owned();
    for (set, title) in SETS {
        writeln!(page, "\n## {title}").unwrap();
        for tool in sandbox.mcp(&["--tools", set]).tools() {
            let name = tool["name"].as_str().unwrap();
            let arguments = properties("", &tool["inputSchema"]);
            writeln!(page, "\n### `{name}`\n\n{}", tool["description"].as_str().unwrap()).unwrap();
            if !arguments.is_empty() {
                writeln!(page, "\n| Argument | Type | Notes |\n|---|---|---|").unwrap();
            }
            for [path, kind, required, description] in &arguments {
                let notes = if required.is_empty() {
                    description.clone()
                } else {
                    format!("Required. {description}")
                };
                writeln!(page, "| `{path}` | {kind} | {} |", notes.trim_end()).unwrap();
            }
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

#[test]
fn every_link_in_the_manual_leads_to_a_file() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md"), root.join("CONTRIBUTING.md")]);
    let link = regex::Regex::new(r"\]\(([^):#]+)[)#]").unwrap();
    for page in pages.filter(|path| path.is_file()) {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            assert!(page.with_file_name(&found[1]).exists(), "{} links to {}", page.display(), &found[1]);
        }
    }
}
