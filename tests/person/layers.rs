//! Modules depend only downwards, by the table in `docs/architecture.md`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::files_under;

fn sources(dir: &Path) -> Vec<PathBuf> {
    let mut files = files_under(dir, |_| true);
    files.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
    files
}

#[test]
fn a_module_uses_only_the_rows_below_its_own() {
    let name = Regex::new(r"`(\w+)`").unwrap();
    let page = include_str!("../../docs/architecture.md");
    let table = page
        .lines()
        .skip_while(|line| !line.starts_with("| Modules"))
        .take_while(|line| line.starts_with('|'));
    let modules = |line: &str| {
        name.captures_iter(line.split('|').nth(1).unwrap())
            .map(|found| found[1].to_owned())
            .collect::<Vec<_>>()
    };
    let rows: HashMap<String, usize> = table
        .enumerate()
        .flat_map(|(row, line)| modules(line).into_iter().map(move |module| (module, row)))
        .collect();
    let path = Regex::new(r"\bcrate::(\{[^;]*|\w+)").unwrap();
    let word = Regex::new(r"\w+").unwrap();
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut uses = 0;
    for file in sources(&src) {
        let top =
            file.strip_prefix(&src).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if ["lib", "main"].contains(&top) {
            continue;
        }
        let own =
            *rows.get(top).unwrap_or_else(|| panic!("`{top}` is not in the table of docs/architecture.md"));
        let text = fs::read_to_string(&file).unwrap();
        let used =
            path.find_iter(&text).flat_map(|found| word.find_iter(found.as_str())).map(|word| word.as_str());
        for (other, row) in used.filter(|other| *other != top).filter_map(|other| rows.get_key_value(other)) {
            assert!(*row > own, "{} uses `{other}`, which is not below `{top}`", file.display());
            uses += 1;
        }
        assert!(
            !text.contains("rio_vt") || file.ends_with("terminal/engine.rs"),
            "{} touches the emulator",
            file.display()
        );
    }
    assert!(uses > 100, "the search for uses has stopped working");
}
