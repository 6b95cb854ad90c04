//! Recordings and packages that several tests need.

use std::path::{Path, PathBuf};

use crate::pixels::Pixels;
use crate::support::{Client, Run, Sandbox, Value, json};

pub const HIDE_CURSOR: &str = "\x1b[?25l";

/// A version 2 cast of output at these seconds.
pub fn cast(cols: usize, rows: usize, events: &[(f64, &str)]) -> String {
    let header = json!({"version": 2, "width": cols, "height": rows});
    let events = events.iter().map(|(time, text)| json!([time, "o", text]));
    std::iter::once(header).chain(events).map(|line| format!("{line}\n")).collect()
}

impl Sandbox {
    #[track_caller]
    pub fn screenshot(&self, subject: &str, flags: &[&str]) -> Pixels {
        self.cli(&[&["screenshot", subject, "-o", "shot.png"], flags].concat()).ok();
        Pixels::open(self.project.join("shot.png"))
    }

    /// A picture of `text` with no cursor.
    #[track_caller]
    pub fn draw(&self, (cols, rows): (usize, usize), text: &str, flags: &[&str]) -> Pixels {
        self.write("drawn.cast", cast(cols, rows, &[(0.0, HIDE_CURSOR), (0.0, text)]));
        self.screenshot("drawn.cast", flags)
    }

    /// The text of the file `out.EXTENSION`.
    #[track_caller]
    pub fn export(&self, subject: &str, extension: &str, flags: &[&str]) -> String {
        let name = format!("out.{extension}");
        self.cli(&[&["export", subject, "-o", &name], flags].concat()).ok();
        String::from_utf8_lossy(&std::fs::read(self.project.join(name)).unwrap()).into()
    }

    /// Runs a shell line to its end, in a session of 40 x 8.
    #[track_caller]
    pub fn record(&self, name: &str, line: &str, flags: &[&str]) {
        self.cli(&[&["start", "-s", name, "--cols", "40", "--rows", "8"], flags, &["--", line]].concat())
            .ok();
        self.cli(&["wait", name, "--exit", "--timeout-ms", "80000"]).ok();
    }

    /// Plays this text as `a.tape`.
    pub fn play(&self, tape: &str, flags: &[&str]) -> Run {
        self.write("a.tape", tape);
        self.cli(&[&["play", "a.tape"], flags].concat())
    }

    pub fn project_files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.project).unwrap();
        let mut names: Vec<String> =
            entries.map(|entry| entry.unwrap().file_name().display().to_string()).collect();
        names.sort();
        names
    }

    /// With the npm settings of whoever runs the tests, such as their registry.
    pub fn with_npm_settings(mut self) -> Self {
        let npmrc = Path::new(&std::env::var_os("HOME").unwrap_or_default()).join(".npmrc");
        self.env.push(("npm_config_userconfig".into(), npmrc.display().to_string()));
        let wanted = |name: &str| {
            name.starts_with("npm_config_") || name.ends_with("_proxy") || name == "node_extra_ca_certs"
        };
        self.env.extend(std::env::vars().filter(|(name, _)| wanted(&name.to_lowercase())));
        self
    }

    /// With a script in place of the program `name`.
    pub fn with_program(self, name: &str, script: &str) -> Self {
        use std::os::unix::fs::PermissionsExt;
        let path = self.write(self.root.join("bin").join(name), format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
        let path = format!("{}/bin:{}", self.root.display(), std::env::var("PATH").unwrap());
        self.with_env("PATH", &path)
    }
}

impl Client {
    /// Termless's `start` of a bash line, at 40 x 8 unless `more` says otherwise.
    #[track_caller]
    pub fn start_line(&self, line: &str, more: Value) -> Value {
        let mut arguments =
            json!({"command": ["bash", "-c", line], "cols": 40, "rows": 8, "timeout": 45_000});
        arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.call("start", arguments).json()
    }
}

/// The data in an exported page.
pub fn film(page: &str) -> Value {
    let (_, rest) = page.split_once("id=\"film\">").unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// Every distinct row of an exported page, as text.
pub fn film_rows(page: &str) -> Vec<String> {
    let text = |row: &Value| row.as_array().unwrap().iter().map(|span| span[0].as_str().unwrap()).collect();
    film(page)["rows"].as_array().unwrap().iter().map(text).collect()
}

/// A folder that outlives one run of the tests.
pub fn cache(name: &str) -> PathBuf {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::create_dir_all(&dir).unwrap();
    dir
}
