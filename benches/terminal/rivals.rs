//! What termkeep is measured against: tmux in control mode, and a PTY whose output is thrown away.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use memchr::memmem;
use rustix::pty::{self, OpenptFlags};

use crate::support::harness::Sandbox;

/// A tmux server of its own, with no configuration, and one control client.
pub struct Tmux {
    client: Child,
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
    /// The end of what the pane has printed, as control mode escapes it.
    printed: Vec<u8>,
}

impl Tmux {
    pub fn start(sandbox: &Sandbox) -> Self {
        let mut tmux = sandbox.program("tmux");
        tmux.arg("-S").arg(sandbox.root.join("tmux.sock"));
        tmux.args(["-f", "/dev/null", "-u", "-C", "new-session", "-x", "120", "-y", "40", "cat"]);
        let mut client =
            tmux.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("the benchmark needs tmux");
        let output = BufReader::with_capacity(1 << 16, client.stdout.take().unwrap());
        let mut tmux = Self { client, output, line: Vec::new(), printed: Vec::new() };
        while !tmux.next_line().starts_with(b"%session-changed") {}
        tmux.command("refresh-client -C 120x40");
        tmux
    }

    fn next_line(&mut self) -> &[u8] {
        self.line.clear();
        assert!(self.output.read_until(b'\n', &mut self.line).unwrap() > 0, "tmux has ended");
        if let Some(rest) = self.line.strip_prefix(b"%output ") {
            self.printed.drain(..self.printed.len().saturating_sub(256));
            self.printed.extend(&rest[memchr::memchr(b' ', rest).unwrap() + 1..rest.len() - 1]);
        }
        &self.line
    }

    pub fn command(&mut self, command: &str) -> String {
        self.client.stdin.as_ref().unwrap().write_all(format!("{command}\n").as_bytes()).unwrap();
        while !self.next_line().starts_with(b"%begin") {}
        let mut answer = String::new();
        loop {
            match self.next_line() {
                line if line.starts_with(b"%end") => return answer,
                line if line.starts_with(b"%error") => panic!("{command}: {answer}"),
                line => answer += &String::from_utf8_lossy(line),
            }
        }
    }

    pub fn launch(&mut self, script: &str) {
        self.printed.clear();
        self.command(&format!("new-window sh {script}"));
    }

    /// Stops `%output`, which costs tmux most of its time in a flood.
    pub fn silence(&mut self) {
        self.command("refresh-client -f no-output");
    }

    /// Gets the screen again and again, until it has `text`.
    pub fn poll_for(&mut self, text: &str) {
        while !self.command("capture-pane -p").contains(text) {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }

    /// Waits for `text`, and then gets the screen.
    pub fn screen_with(&mut self, text: &str) {
        let finder = memmem::Finder::new(text);
        while finder.find(&self.printed).is_none() {
            self.next_line();
        }
        assert!(self.command("capture-pane -p").contains(text));
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        let _ = self.client.stdin.as_ref().map(|mut input| input.write_all(b"kill-server\n"));
        let _ = self.client.wait();
    }
}

pub struct BarePty {
    pub master: File,
    child: Child,
    buffer: Vec<u8>,
}

impl BarePty {
    pub fn launch(sandbox: &Sandbox, script: &str) -> Self {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        pty::grantpt(&master).and(pty::unlockpt(&master)).unwrap();
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY;
        let slave = || rustix::fs::open(&name, flags, rustix::fs::Mode::empty()).unwrap();
        let child = sandbox.program("sh").arg(script).stdin(slave()).stdout(slave()).spawn().unwrap();
        Self { master: master.into(), child, buffer: vec![0; 1 << 16] }
    }

    pub fn wait_for(&mut self, text: &str) {
        let finder = memmem::Finder::new(text);
        let mut kept = 0;
        loop {
            let len = kept + self.master.read(&mut self.buffer[kept..]).unwrap();
            if finder.find(&self.buffer[..len]).is_some() {
                return;
            }
            kept = len.min(text.len());
            self.buffer.copy_within(len - kept..len, 0);
        }
    }
}

impl Drop for BarePty {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
