//! Runs real clients: with an empty environment, a scratch home and a dummy key, on a network that has only loopback.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use parking_lot::{Mutex, MutexGuard};
use rustix::process::{Pid, Signal};

use crate::agent::Agent;
use crate::model::{Model, Step};
use crate::project;
use crate::support::{Reply, Run, Sandbox, Value, eventually, json};

/// A client gives a hook 3 seconds, which several clients at once on a small machine would use up.
static TURN: Mutex<()> = Mutex::new(());
/// A client that has been refused so often will try for ever.
const RETRIES: usize = 3;

pub struct Rig {
    pub sandbox: Sandbox,
    pub model: Model,
    has_own_users: bool,
    _turn: MutexGuard<'static, ()>,
}

/// A client and what it has started, which end with this.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if self.has_own_users {
            let _ = Command::new("umount").arg("/etc/passwd").status();
        }
    }
}

impl Rig {
    pub fn new() -> Self {
        let turn = TURN.lock();
        // SAFETY: it takes no pointer. It moves only this thread, and so the threads and processes that this one starts.
        let status = unsafe { libc::unshare(libc::CLONE_NEWNET) };
        assert_eq!(status, 0, "a network namespace needs root: {}", std::io::Error::last_os_error());
        let sandbox = project::new();
        Run::of(sandbox.program("ip").args(["link", "set", "lo", "up"]), b"").ok();

        let scratch = sandbox.root.join("tmp");
        fs::create_dir(&scratch).unwrap();
        let sandbox = sandbox.with_env("TMPDIR", scratch.to_str().unwrap()).with_env("SHELL", "/bin/bash");
        Self { sandbox, model: Model::start(), has_own_users: false, _turn: turn }
    }

    /// With each agent set up.
    pub fn of(agents: &[Agent], flags: &[&str]) -> Self {
        let rig = Self::new();
        for &agent in agents {
            agent.configure(&rig.sandbox, &rig.model.url);
            rig.sandbox.cli(&[&["setup", agent.name(), "--yes"], flags].concat()).ok();
            if agent == Agent::Codex {
                rig.trust_codex_hooks();
            }
        }
        rig
    }

    /// Makes `name` the user's shell. Codex asks the user database, so this thread gets one of its own.
    pub fn use_shell(&mut self, name: &str) {
        let shell = format!("/bin/{name}");
        let users = format!("root:x:0:0:root:{}:{shell}\n", self.sandbox.home.display());
        let users = self.sandbox.write(self.sandbox.root.join("passwd"), users);
        // SAFETY: it takes no pointer, and moves only this thread.
        assert_eq!(unsafe { libc::unshare(libc::CLONE_NEWNS) }, 0, "{}", std::io::Error::last_os_error());
        Run::of(self.sandbox.program("mount").args(["--make-rprivate", "/"]), b"").ok();
        Run::of(self.sandbox.program("mount").arg("--bind").arg(users).arg("/etc/passwd"), b"").ok();
        self.sandbox.env.push(("SHELL".into(), shell));
        self.has_own_users = true;
    }

    pub fn command(&self, agent: Agent) -> Command {
        let mut command = self.sandbox.program(agent.program());
        command.envs(agent.environment(&self.model.url)).env("PWD", &self.sandbox.project).process_group(0);
        command
    }

    /// As `/hooks` would.
    pub fn trust_codex_hooks(&self) {
        let mut command = self.command(Agent::Codex);
        command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = Group(command.spawn().unwrap());
        let hello = json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}});
        for message in
            [hello, json!({"method": "initialized"}), json!({"id": 2, "method": "hooks/list", "params": {}})]
        {
            writeln!(server.0.stdin.as_ref().unwrap(), "{message}").unwrap();
        }
        let lines = BufReader::new(server.0.stdout.take().unwrap()).lines();
        let mut messages = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let listed = messages.find(|message| message["id"] == 2).unwrap();

        let mut config =
            File::options().append(true).open(self.sandbox.home.join(".codex/config.toml")).unwrap();
        for hook in listed["result"]["data"][0]["hooks"].as_array().unwrap() {
            writeln!(config, "\n[hooks.state.{}]\ntrusted_hash = {}", hook["key"], hook["currentHash"])
                .unwrap();
        }
    }

    /// One conversation. Gives the request for each step, which holds the results of the steps before it.
    #[track_caller]
    pub fn talk(&self, agent: Agent, prompt: &str, steps: Vec<Step>) -> Vec<Reply> {
        self.talk_with(agent, &[prompt], steps)
    }

    #[track_caller]
    pub fn talk_with(&self, agent: Agent, arguments: &[&str], steps: Vec<Step>) -> Vec<Reply> {
        self.talk_bare(
            agent,
            &Vec::from_iter(agent.arguments().split(' ').chain(arguments.iter().copied())),
            steps,
        )
    }

    /// Holds a conversation with none of the client's usual arguments.
    #[track_caller]
    pub fn talk_bare(&self, agent: Agent, arguments: &[&str], steps: Vec<Step>) -> Vec<Reply> {
        let mut command = self.command(agent);
        command.args(arguments);
        self.follow(agent, command, steps)
    }

    /// Holds a conversation that `termkeep continue` starts, with the client's usual arguments.
    #[track_caller]
    pub fn go_on(&self, agent: Agent, steps: Vec<Step>) -> Vec<Reply> {
        let (program, path) = (agent.program(), std::env::var("PATH").unwrap());
        let mut command = self.sandbox.command(&["continue", agent.name(), "--"]);
        command.args(agent.arguments().split(' ')).envs(agent.environment(&self.model.url));
        command.env("PATH", format!("{}:{path}", program.parent().unwrap().display()));
        command.env("PWD", &self.sandbox.project).process_group(0);
        self.follow(agent, command, steps)
    }

    #[track_caller]
    fn follow(&self, agent: Agent, mut command: Command, steps: Vec<Step>) -> Vec<Reply> {
        self.model.load(steps);
        let log = self.sandbox.root.join("client.log");
        let file = File::create(&log).unwrap();
        command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file);

        let mut client = Group(command.spawn().unwrap());
        eventually(&format!("{agent:?} has ended"), || {
            self.model.refusals() >= RETRIES || client.0.try_wait().unwrap().is_some()
        });
        // OpenCode does not wait for its last hook.
        eventually("its hooks have ended", || self.sandbox.processes("hook").is_empty());
        drop(client);
        let printed = self.sandbox.read(log);
        assert_eq!(self.model.steps_left(), 0, "{agent:?} has not followed the script:\n{printed}");
        println!("{agent:?} printed:\n{printed}");
        self.model.take_requests()
    }
}
