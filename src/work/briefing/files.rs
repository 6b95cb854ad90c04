//! The lines that name the files which were edited or read.

use std::path::Path;

use super::draft::{Draft, Section};
use super::history::History;
use crate::memory::model::Quote;

const TOUCHED: usize = 16;
const READ: usize = 14;
const FILES_TO_A_LINE: usize = 8;
/// In a longer line, the files of one folder share its name.
const PLAIN_BYTES: usize = 200;

/// Adds the files of the working tree at `root`, which each line names unless it is this one.
pub fn add_files(lines: &mut Draft, history: &History, touched: &[String], root: &Path) {
    let place = history.worktree(root);
    let (shown, rest) = touched.split_at(touched.len().min(TOUCHED));
    let shown: Vec<&str> = shown.iter().map(String::as_str).collect();
    for files in shown.chunks(FILES_TO_A_LINE) {
        lines.add(Section::Files, list(files) + &place);
    }
    if !rest.is_empty() {
        lines.add(Section::Files, format!("and {} more", rest.len()));
    }

    let latest = history.conversations.first().filter(|(session, _)| Path::new(&session.workspace) == root);
    let mut read = Vec::new();
    for Quote { text: file, .. } in
        latest.iter().flat_map(|(_, summary)| summary.body.thread.files_read.iter().rev())
    {
        let file = Path::new(file).strip_prefix(root).ok().and_then(Path::to_str).unwrap_or(file);
        if !file.starts_with('/') && !shown.contains(&file) && !read.contains(&file) && read.len() < READ {
            read.push(file);
        }
    }
    if !read.is_empty() {
        lines.add(Section::Files, format!("Read: {}{place}", list(&read)));
    }
}

/// Joins paths, as in `src/{a.rs, b.rs}, README` if they are long.
fn list(files: &[&str]) -> String {
    let plain = files.join(", ");
    if plain.len() <= PLAIN_BYTES {
        return plain;
    }
    let mut folders: Vec<(&str, Vec<&str>)> = Vec::new();
    for file in files {
        let (folder, name) = file.split_at(file.rfind('/').map_or(0, |at| at + 1));
        match folders.iter_mut().find(|(known, _)| *known == folder && !folder.is_empty()) {
            Some((_, names)) => names.push(name),
            None => folders.push((folder, vec![name])),
        }
    }
    let group = |(folder, names): &(&str, Vec<&str>)| match names[..] {
        [name] => format!("{folder}{name}"),
        _ => format!("{folder}{{{}}}", names.join(", ")),
    };
    folders.iter().map(group).collect::<Vec<_>>().join(", ")
}
