//! The processes as `ps` lists them, which works on any Unix.

use std::process::{Command, Stdio};

use rustix::process::Pid;

pub struct Process {
    pub pid: Pid,
    pub parent: Option<Pid>,
    pub arguments: Vec<String>,
}

/// Every process but zombies and `ps` itself.
pub fn all() -> Vec<Process> {
    let mut ps = Command::new("ps");
    ps.args(["-A", "-ww", "-o", "pid=,ppid=,state=,args="]).stdout(Stdio::piped());
    let Ok((own, Ok(output))) = ps.spawn().map(|ps| (Pid::from_child(&ps), ps.wait_with_output())) else {
        return Vec::new();
    };
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(parse)
        .filter(|found| found.pid != own)
        .collect()
}

fn parse(line: &str) -> Option<Process> {
    let mut words = line.split_whitespace();
    let pid = Pid::from_raw(words.next()?.parse().ok()?)?;
    let parent = Pid::from_raw(words.next()?.parse().ok()?);
    words.next().filter(|state| !state.starts_with('Z'))?;
    Some(Process { pid, parent, arguments: words.map(Into::into).collect() })
}
