//! Observing in an agent's own shell: a line prints, exits and takes signals as it does without it.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal};

use crate::support::{Random, Run, Sandbox, Value, fake_token, files_under, json, rounds};

/// This stands in for each check. Its last argument says what it does.
const CHECK: &str = r#"#!/bin/sh
for last; do :; done
case $last in
    *=pass) echo one; echo two ;;
    *=fail) echo one; echo 'error: two' >&2; echo three; exit 2 ;;
    *=silent) exit 1 ;;
    *=bytes) printf 'a\0b\377\033[31m\rno end' ;;
    *=long) seq 200000; exit 3 ;;
    *=input) cat ;;
    *=world) printf '[%s]' "$0" "$@"; env | grep -v '^SHLVL=' | sort; ulimit -n; umask; bash -c 'declare -F' ;;
    *=killed) echo one; kill -PIPE $$ ;;
    *=closed) echo one; while [ ! -e gone ]; do sleep 0.01; done; sleep 0.2; echo two; touch survived ;;
    *=signals) trap 'echo INT' INT; trap 'echo TERM; exit 7' TERM; echo $PPID; while :; do sleep 0.01; done 2>/dev/null ;;
    *=daemon) (while [ ! -e go ]; do sleep 0.01; done; echo late >&2) >/dev/null & echo started ;;
    *=secret) echo "$TOKEN" ;;
    *) exit "${STATUS-0}" ;;
esac
"#;

/// Runs lines as Claude Code does, between its hooks.
struct Agent {
    sandbox: Sandbox,
    shell: &'static str,
    startup: String,
}

impl Agent {
    fn new(shell: &'static str) -> Self {
        let sandbox = Sandbox::new();
        for name in ["../bin/make", "../bin/npx", "gradlew"] {
            fs::set_permissions(sandbox.write(name, CHECK), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let path = format!("{}/bin:/usr/bin:/bin:{}", sandbox.root.display(), std::env::var("PATH").unwrap());
        let temp = sandbox.write("../temp/.keep", "").parent().unwrap().display().to_string();
        let sandbox = sandbox.with_env("PATH", &path).with_env("TMPDIR", &temp);

        let file = sandbox.write("../startup", "");
        let start = json!({"hook_event_name": "SessionStart", "session_id": "one", "cwd": sandbox.project});
        let mut hook = sandbox.command(&["hook", "claude-code"]);
        Run::of(hook.env("CLAUDE_ENV_FILE", &file), start.to_string().as_bytes()).ok();
        Self { startup: sandbox.read(file), sandbox, shell }
    }

    fn hook(&self, event: &str, session: &str, line: &str) {
        let payload = json!({
            "hook_event_name": event, "session_id": session, "cwd": self.sandbox.project, "tool_name": "Bash",
            "tool_use_id": line, "tool_input": {"command": line}, "tool_response": {"stdout": ""},
        });
        self.sandbox.cli_with_input(&["hook", "claude-code"], payload.to_string()).ok();
    }

    fn command(&self, session: &str, line: &str) -> Command {
        let mut command = self.sandbox.program(self.shell);
        let script = format!("{}\n: && eval '{}' </dev/null && :", self.startup, line.replace('\'', "'\\''"));
        command.args(["-c", &script]).env("CLAUDE_CODE_SESSION_ID", session);
        command
    }

    fn armed(&self, line: &str) -> Command {
        self.hook("PreToolUse", "one", line);
        self.command("one", line)
    }

    /// Gives all that a line has printed, on one pipe, with its exit code.
    fn printed(mut command: Command) -> (String, Option<i32>) {
        let (mut reader, writer) = std::io::pipe().unwrap();
        let mut child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        drop(command);
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        (bytes.escape_ascii().to_string(), child.wait().unwrap().code())
    }

    /// Lists the records that wait to be collected, in the order of their starts.
    fn records(&self) -> Vec<Value> {
        let mut files = files_under(&self.sandbox.root, |_| true);
        files.retain(|path| path.ends_with("observed.json"));
        files.sort();
        files.iter().map(|path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap()).collect()
    }

    /// Asserts that observing changes nothing of a line, and gives what was observed.
    #[track_caller]
    fn compare(&self, line: &str) -> Vec<Value> {
        let plain = Self::printed(self.command("one", line));
        let observed = Self::printed(self.armed(line));
        let short = |(text, code): &(String, Option<i32>)| format!("{code:?} {text:.3000}");
        assert!(
            observed == plain,
            "{}: {line}\nobserved: {}\nplain: {}",
            self.shell,
            short(&observed),
            short(&plain)
        );
        let records = self.records();
        self.hook("PostToolUse", "one", line);
        records
    }

    #[track_caller]
    fn statuses(&self, line: &str) -> Value {
        self.compare(line).iter().map(|record| json!([record["step"], record["status"]])).collect()
    }
}

fn generated_line(random: &mut Random) -> String {
    let step = |random: &mut Random| {
        #[rustfmt::skip]
        let program = random.pick(&["make test", "make lint", "make install", "./gradlew build", "npx jest", "A='b c' make test",
            "env A=1 make test", "nice make test", "make test \"$HOME\" '' 'a b' gradle*"]);
        let way = random
            .pick(&["pass", "pass", "fail", "fail", "silent", "bytes", "long", "input", "world", "killed"]);
        // The two streams meet at once or not at all, since their order behind a filter is a race.
        #[rustfmt::skip]
        let end = random.pick(&["", " 2>&1", " 2>&1 | tail -2", " 2>&1 | head -1", " 2>/dev/null | wc -l", " >/dev/null", " 2>&1 | cat",
            " >log 2>&1; cat log", " 2>&1 >/dev/null | grep -c e", " 2>log | tail -1; cat log"]);
        // Whether a short output meets a closed pipe is a race too.
        let way = if end.contains("head") { "long" } else { way };
        let step = format!("{program} WAY={way}{end}");
        let forms = [
            "@",
            "@",
            "@",
            "(@)",
            "{ @; }",
            "echo in | @",
            "! @",
            "for n in 1 2; do @; done",
            "if @; then echo yes; fi",
        ];
        random.pick(&forms).replace('@', &step)
    };
    let starts =
        ["", "", "", "set -e; ", "set -euo pipefail; ", "set -o pipefail; ", "trap 'echo bye' EXIT; "];
    let mut line = format!("{}{}", random.pick(&starts), step(random));
    for _ in 0..random.below(3) {
        line += *random.pick(&["; ", " && ", " || ", "\n", "; echo \"status $?\"; "]);
        line += &step(random);
    }
    line
}

fn generated_lines_run_as_they_are(shell: &'static str) {
    let agent = Agent::new(shell);
    let count = rounds(60);
    let observed =
        (0..count).filter(|seed| !agent.compare(&generated_line(&mut Random(*seed as u64))).is_empty());
    assert!(observed.count() > count / 2, "too few of the lines were observed");
}

fn statuses_are_the_checks_own(shell: &'static str) {
    let agent = Agent::new(shell);
    assert_eq!(agent.statuses("make test W=fail 2>&1 | tail -1; echo done"), json!([[0, 2]]));
    assert_eq!(agent.statuses("make install && (./gradlew test W=silent >log || true)"), json!([[1, 1]]));
    assert_eq!(agent.statuses("make test; STATUS=4 make test; echo $(make other)"), json!([[0, 0], [1, 4]]));
    assert_eq!(agent.statuses("sh -c 'make test W=silent' | cat"), json!([[0, 1]]));
    assert_eq!(agent.statuses("trap 'echo erred' ERR; make test W=silent; echo $?"), json!([[1, 1]]));
    assert_eq!(agent.statuses("set -o pipefail; make test W=silent >log | cat"), json!([[1, 1]]));
    assert_eq!(agent.statuses("for n in 1 2; do make test W=pass; done | cat"), json!([[0, 0], [0, 0]]));
    assert_eq!(
        agent.statuses("set -o pipefail; make test; make install W=silent >log | cat"),
        json!([[1, 0]])
    );
    assert_eq!(agent.statuses("trap '' PIPE; make test W=killed"), json!([[1, 0]]));
    assert_eq!(agent.statuses("set -x; make test W=silent; true"), json!([[1, 1]]));
    for line in [
        "type make; make test",
        "make test & wait $!",
        "make() { echo own; }; make test",
        "./missing/gradlew test",
    ] {
        assert_eq!(agent.statuses(line), json!([]));
    }
    assert_eq!(agent.statuses("PATH=/nowhere pytest 2>&1 | tail -1; echo $?"), json!([]));

    let closed = "rm -f gone; make test W=closed | { head -1; exec <&-; touch gone; }; ls survived";
    assert_eq!(agent.compare(closed)[0]["is_cut_short"], true);
    let own = Agent { startup: format!("make() {{ echo own; }}\n{}", agent.startup), ..agent };
    assert_eq!(own.statuses("make test | cat"), json!([]));
}

#[test]
fn generated_lines_print_and_exit_the_same_in_bash() {
    generated_lines_run_as_they_are("bash");
}

#[test]
fn a_check_has_its_own_status_and_nothing_else_is_touched() {
    statuses_are_the_checks_own("bash");
}

#[test]
#[ignore = "needs zsh"]
fn zsh_runs_its_lines_the_same() {
    generated_lines_run_as_they_are("zsh");
    statuses_are_the_checks_own("zsh");
}

#[test]
fn a_signal_reaches_the_check_once() {
    let agent = Agent::new("bash");
    let mut command = agent.armed("trap : INT; make test W=signals | (trap '' INT; cat)");
    // SAFETY: the closure makes one system call. Tests that run as a background job inherit an ignored SIGINT.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        })
    };
    let mut shell = command.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(shell.stdout.take().unwrap()).lines().map(Result::unwrap);
    let observer = Pid::from_raw(lines.next().unwrap().parse().unwrap()).unwrap();

    rustix::process::kill_process_group(Pid::from_child(&shell), Signal::INT).unwrap();
    assert_eq!(lines.next().unwrap(), "INT");
    rustix::process::kill_process(observer, Signal::TERM).unwrap();
    assert_eq!(lines.collect::<Vec<_>>(), ["TERM"]);
    shell.wait().unwrap();
    assert_eq!(agent.records()[0]["status"], 7);
}

#[test]
fn a_daemon_holds_up_nothing_and_is_still_heard() {
    let agent = Agent::new("bash");
    let ran = Run::of(&mut agent.armed("make test W=daemon | tail -1; touch go"), b"");
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("started\n", "late\n"));
    assert_eq!(agent.records()[0]["status"], 0);
}

#[test]
fn a_check_runs_once_whatever_has_become_of_termkeep() {
    let mut agent = Agent::new("bash");
    let line = "make test W=fail 2>&1 | cat; echo ${PIPESTATUS[0]}";
    let expected = Agent::printed(agent.command("one", line));
    let folder = agent.sandbox.data().join("observed");
    let vanishing = format!("rm -r '{}'; {line}", folder.display());
    assert_eq!(Agent::printed(agent.armed(&vanishing)), expected);

    let binary = agent.sandbox.root.join("termkeep");
    let startups = files_under(&agent.sandbox.data(), |_| true)
        .into_iter()
        .filter_map(|path| Some((fs::read_to_string(&path).ok()?, path)));
    for (text, path) in startups {
        fs::write(path, text.replace(crate::support::BINARY, binary.to_str().unwrap())).unwrap();
    }
    agent.startup = agent.startup.replace(crate::support::BINARY, binary.to_str().unwrap());
    for script in [None, Some("echo 'echo junk'; echo noise >&2"), Some("kill -SEGV $$")] {
        if let Some(script) = script {
            fs::write(&binary, format!("#!/bin/sh\n{script}\n")).unwrap();
            fs::set_permissions(&binary, fs::Permissions::from_mode(0o755)).unwrap();
        }
        assert_eq!(Agent::printed(agent.armed(line)), expected);
        assert!(agent.records().is_empty());
    }
}

#[test]
fn without_the_data_folder_a_private_temporary_one_serves() {
    let agent = Agent::new("bash");
    let (line, token) = ("make test W=secret | wc -l", fake_token(3));
    agent.sandbox.write(agent.sandbox.data().join("observed/results"), "a file");
    Run::of(agent.armed(line).env("TOKEN", &token), b"").ok();
    let logs = |dir: &Path| -> Vec<PathBuf> {
        files_under(dir, |_| true).into_iter().filter(|path| path.ends_with("log.txt")).collect()
    };
    let temp = agent.sandbox.root.join("temp");
    assert_eq!(agent.sandbox.read(&logs(&temp)[0]), "[REDACTED]\n");

    agent.hook("PostToolUse", "one", line);
    assert_eq!((logs(&temp).len(), logs(&agent.sandbox.data()).len()), (0, 1));
    // The first trace is the start of the conversation.
    agent.sandbox.cli(&["read", "trace:2"]).ok().has("1: [REDACTED]").has("(exit 0): lines 1-1");
}

#[test]
fn calls_at_the_same_time_get_their_own_results() {
    let agent = Agent::new("bash");
    let calls =
        [("one", "make test | cat", 1), ("two", "make test | cat", 2), ("one", "make test | cat -n", 3)];
    calls.iter().for_each(|(session, line, _)| agent.hook("PreToolUse", session, line));
    for (session, line, status) in calls.iter().rev() {
        Run::of(agent.command(session, line).env("STATUS", status.to_string()), b"").ok();
    }
    for (done, (session, line, status)) in calls.iter().enumerate() {
        agent.hook("PostToolUse", session, line);
        assert_eq!(agent.records().len(), 2 - done);
        assert!(agent.records().iter().all(|record| record["status"] != *status));
    }
}

#[test]
fn a_shell_that_would_become_its_check_becomes_the_observer() {
    let agent = Agent::new("bash");
    let line = "make test W=signals";
    agent.hook("PreToolUse", "one", line);
    let mut command = agent.sandbox.program("bash");
    command.args(["-c", line]).env("BASH_ENV", agent.sandbox.root.join("startup"));
    let mut shell = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(shell.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), shell.id().to_string());

    // The output ends only once the check is gone too.
    shell.kill().and(shell.wait()).unwrap();
    assert_eq!(lines.count(), 0);
}
