//! A scratch home and project. Dropping it stops every session that was started in it.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{BINARY, Client, Reply};

pub struct Sandbox {
    /// Holds the home and the project, and has room for more.
    pub root: PathBuf,
    pub home: PathBuf,
    /// Where commands and servers run.
    pub project: PathBuf,
    /// Added to the bare environment of every command.
    pub env: Vec<(String, String)>,
    _dir: tempfile::TempDir,
}

/// A command that has ended.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self::with_home("home")
    }

    pub fn with_home(name: &str) -> Self {
        let dir = tempfile::Builder::new().prefix("termkeep-test-").tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let home = root.join(name);
        let project = root.join("project");
        fs::create_dir_all(&home).and(fs::create_dir(&project)).unwrap();
        Self { root, home, project, env: Vec::new(), _dir: dir }
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// termkeep's data folder.
    pub fn data(&self) -> PathBuf {
        self.home.join(".termkeep")
    }

    /// Writes a file and its folders. A relative path starts in the project.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).and(fs::write(&path, content)).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    pub fn configure(&self, toml: &str) {
        self.write(self.data().join("config.toml"), toml);
    }

    /// Any program, in the project, with nothing of the real user's environment but `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear().env("HOME", &self.home);
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.envs([("LANG", "C.UTF-8"), ("GIT_CONFIG_NOSYSTEM", "1")]).envs(self.env.clone());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        // So that a benchmark can measure another build, such as the last release.
        let mut command = self.program(std::env::var("TERMKEEP_BENCH_BINARY").unwrap_or(BINARY.into()));
        command.args(args);
        command
    }

    pub fn cli(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args), b"")
    }

    pub fn cli_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Run {
        Run::of(&mut self.command(args), input.as_ref())
    }

    /// A command that must succeed, with `--json`.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.cli(&[&["--json"], args].concat()).ok().json()
    }

    /// A server with these flags, after the handshake.
    pub fn mcp(&self, flags: &[&str]) -> Client {
        self.mcp_as("test", flags)
    }

    pub fn mcp_as(&self, client: &str, flags: &[&str]) -> Client {
        Client::connect(self.command(&[&["mcp"], flags].concat()), client)
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.git_in(&self.project, args)
    }

    #[track_caller]
    pub fn git_in(&self, dir: &Path, args: &[&str]) -> String {
        let mut git = self.program("git");
        git.args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "init.defaultBranch=main",
        ]);
        Run::of(git.args(args).current_dir(dir), b"").ok().text.trim_end().into()
    }

    /// Commits everything in the project, which becomes a repository if it is none.
    pub fn commit(&self, message: &str) {
        self.git(&["init", "--quiet"]);
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
    }

    /// Every file in the data folder.
    pub fn stored_files(&self) -> Vec<PathBuf> {
        super::files_under(&self.data(), |_| true)
    }

    pub fn stored_files_with(&self, text: &str) -> Vec<PathBuf> {
        let holds = |bytes: Vec<u8>| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
        self.stored_files().into_iter().filter(|path| fs::read(path).is_ok_and(holds)).collect()
    }

    /// Says whether any object of the snapshots has the text, once it is inflated.
    pub fn snapshots_hold(&self, text: &str) -> bool {
        let mut git = self.program("git");
        git.env("GIT_DIR", self.data().join("trees/git")).args([
            "cat-file",
            "--batch-all-objects",
            "--batch",
        ]);
        let output = git.output().unwrap();
        assert!(output.status.success());
        memchr::memmem::find(&output.stdout, text.as_bytes()).is_some()
    }

    /// The ids of the sessions that have a socket.
    pub fn live_ids(&self) -> Vec<String> {
        let sockets = fs::read_dir(self.data().join("run")).into_iter().flatten().flatten();
        sockets.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".sock")?.into())).collect()
    }

    pub fn hosts(&self) -> Vec<u32> {
        self.processes("host")
    }

    /// Lists every termkeep that runs that subcommand in this sandbox, or has one of its files open. Linux only.
    pub fn processes(&self, subcommand: &str) -> Vec<u32> {
        let words = format!("termkeep\0{subcommand}\0");
        let runs = |pid: &u32| {
            fs::read(format!("/proc/{pid}/cmdline"))
                .is_ok_and(|line| String::from_utf8_lossy(&line).contains(&words))
        };
        let is_inside = |pid: &u32| {
            let open =
                fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten().map(|fd| fd.path());
            let mut links = open.chain([format!("/proc/{pid}/cwd").into()]);
            links.any(|link| fs::read_link(link).is_ok_and(|path| path.starts_with(&self.root)))
        };
        let pids =
            fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        pids.filter(runs).filter(is_inside).collect()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // A host that this misses stops when its socket is deleted with the folder.
        for id in self.live_ids() {
            let _ = self.command(&["stop", &id]).current_dir(&self.root).output();
        }
    }
}

impl Run {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Asserts the exit code, and gives standard output.
    #[track_caller]
    pub fn exits(self, code: i32) -> Reply {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        Reply { text: self.stdout, is_error: code != 0, result: Value::Null }
    }

    #[track_caller]
    pub fn ok(self) -> Reply {
        self.exits(0)
    }

    /// Asserts an orderly failure, and gives standard error.
    #[track_caller]
    pub fn failed(self) -> Reply {
        assert!(matches!(self.code, Some(1 | 2)), "exit {:?}:\n{}{}", self.code, self.stdout, self.stderr);
        Reply { text: self.stderr, is_error: true, result: Value::Null }
    }
}
