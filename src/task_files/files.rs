//! The files that are read for one line, each once and within the limits.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use super::make::Makefile;
use crate::limits::{TASK_FILE_BYTES, TASK_FILES};
use crate::text_file;

#[derive(Default)]
pub struct Files {
    data: HashMap<PathBuf, Option<Rc<Value>>>,
    pub makefiles: HashMap<PathBuf, Rc<Makefile>>,
    opened: usize,
}

/// Gives the first of these files in `folder`, or else in the nearest folder above it that has one.
pub fn nearest(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    folder.ancestors().find_map(|folder| first(folder, names))
}

pub fn first(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    names.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// Gives the strings of a list, or a lone string.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    items(value).iter().filter_map(Value::as_str)
}

/// Gives the items of a list. Any other value but null stands for a list of itself.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        other => std::slice::from_ref(other),
    }
}

impl Files {
    /// Counts one more file or folder, and says whether that is still within the limit.
    pub fn may_open(&mut self) -> bool {
        self.opened += 1;
        self.opened <= TASK_FILES
    }

    pub fn text(&mut self, path: &Path) -> Option<String> {
        path.metadata()
            .ok()
            .filter(|file| file.is_file() && file.len() <= TASK_FILE_BYTES && self.may_open())?;
        Some(text_file::read(path).ok()?.replace("\r\n", "\n"))
    }

    /// Reads TOML, YAML or JSON, as the file's name says.
    pub fn data(&mut self, path: &Path) -> Option<Rc<Value>> {
        if !self.data.contains_key(path) {
            let value = self.text(path).and_then(|text| match path.extension()?.to_str()? {
                "toml" => toml::from_str(&text).ok(),
                "yaml" | "yml" => serde_yaml_ng::from_str(&text).ok(),
                _ => jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok(),
            });
            self.data.insert(path.into(), value.map(Rc::new));
        }
        self.data.get(path)?.clone()
    }
}
