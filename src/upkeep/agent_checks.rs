//! What doctor says of the agents: whether each is registered and heard from, and what they have been told.

use clap::ValueEnum;

use super::check::{Check, Level, fine, flag};
use crate::agents::setup::{self, Allow, Binary, Part, Registration};
use crate::agents::{Agent, hook};
use crate::counts::Told;
use crate::home::Home;
use crate::{clock, excerpt};

pub fn all(home: &Home) -> Vec<Check> {
    let [briefings, failures, fixes] =
        [Told::Briefing, Told::HiddenFailure, Told::Fix].map(|told| told.count(home));
    let counts =
        format!("briefings given: {briefings}, hidden failures told: {failures}, fixes returned: {fixes}");
    Agent::value_variants().iter().map(|agent| client(home, *agent)).chain([fine("help", counts)]).collect()
}

fn client(home: &Home, agent: Agent) -> Check {
    let name = &agent.to_string();
    let Registration { mut parts, program, is_current, allow } = match Binary::find()
        .map(|binary| binary.path().to_owned())
        .and_then(|own| Registration::of(agent, &own))
    {
        Ok(registration) => registration,
        Err(error) => {
            return flag(name, Level::Warning, excerpt::line(&format!("{error:#}"), 300), "mend that file");
        }
    };
    parts.retain(|part| [Part::Server, Part::Hooks].contains(part));

    let heard = hook::last_heard(home, agent).map(|at| format!("hooks last heard from {}", clock::age(at)));
    let approved = parts.contains(&Part::Server).then_some(match allow {
        _ if !agent.asks_first() => {
            "approved: every tool that its own `permission` setting does not restrict"
        }
        Some(Allow::None) => "approved: no tools (see `setup --allow`)",
        Some(Allow::Memory) => "approved: the memory tools",
        Some(Allow::All) => "approved: all tools, which run commands outside its sandbox",
        None => "approved: some tools, by hand",
    });
    let detail = |state: &str| {
        [Some(state), heard.as_deref(), approved].into_iter().flatten().collect::<Vec<_>>().join("; ")
    };

    let again = format!("run `termkeep setup {agent}`");
    if let Some(gone) = program.as_ref().filter(|program| !program.exists()) {
        let state = format!("registered for {}, which no longer exists", gone.display());
        return flag(name, Level::Fault, detail(&state), again);
    }

    match &parts[..] {
        [] if setup::has_plugin(agent) => fine(name, detail("registered by the plugin")),
        [] if !agent.is_present() => Check { level: Level::Absent, ..fine(name, detail("not installed")) },
        [] => flag(name, Level::Absent, detail("not registered"), again),
        _ if !is_current => {
            let program = program.map(|program| format!(" for {}", program.display())).unwrap_or_default();
            let state = format!("registered{program}, but not as this binary would do it");
            flag(name, Level::Warning, detail(&state), again)
        }
        [only] => flag(name, Level::Warning, detail(&format!("only the {only} registered")), again),
        _ if heard.is_none() => flag(
            name,
            Level::Warning,
            detail("server and hooks registered; hooks never heard from"),
            agent.next_step(),
        ),
        _ => fine(name, detail("server and hooks registered")),
    }
}
