//! What doctor says of the agents: whether each is registered, heard from and observed.

use clap::ValueEnum;

use super::check::{Check, Level, fine, flag};
use crate::agents::setup::{self, Allow, Binary, Part, Registration};
use crate::agents::{Agent, Obstacle, hook, try_observing};
use crate::caller::Caller;
use crate::home::Home;
use crate::{clock, excerpt};

/// A trial of observing needs a config that can be read and a data folder that can be written, which `may_try` says.
pub fn all(caller: &Caller, may_try: bool) -> Vec<Check> {
    let home = &caller.home;
    let help = fine("help", "`termkeep history --helped` lists what agents have been told");
    let agents = Agent::value_variants().iter().copied();
    let observed = agents.clone().filter(|_| may_try).filter_map(|agent| observing(caller, agent));
    agents.map(|agent| client(home, agent)).chain(observed).chain([help]).collect()
}

/// Runs a check as the agent would, if its hooks are registered.
fn observing(caller: &Caller, agent: Agent) -> Option<Check> {
    let binary = Binary::find().ok()?;
    let registration = Registration::of(agent, binary.path()).ok()?;
    let has_hooks = registration.parts.contains(&Part::Hooks);
    if !has_hooks && !setup::has_plugin(agent) {
        return None;
    }

    let said = |detail: &str| format!("{agent}: {detail}");
    let absent = |detail| Check { level: Level::Absent, ..fine("observing", said(detail)) };
    let warning = |detail: &str, remedy: &str| flag("observing", Level::Warning, said(detail), remedy);
    let again = format!("run `termkeep setup {agent}`");
    Some(if !agent.can_be_observed() {
        absent("it has no way, so verdicts are read from what a command prints")
    } else if !caller.config.hooks.observe {
        absent("turned off by `hooks.observe`")
    } else if has_hooks && !registration.is_ready_to_observe {
        warning("its settings are not those for observing its checks", &again)
    } else {
        match (try_observing(caller, agent, binary.path()), agent.obstacle(&caller.cwd)) {
            (Err(error), _) => {
                let remedy =
                    "see that your BASH_ENV and .zshenv run cleanly, and that TMPDIR lets programs run";
                warning(&excerpt::line(&format!("{error:#}"), 300), remedy)
            }
            (Ok(_), Some(Obstacle { what, remedy })) => {
                warning(&format!("not observed, since {what}"), &remedy)
            }
            (Ok(shells), None) => {
                let last = hook::last_observed(&caller.home, agent).map(clock::age);
                let own = last.map_or("none of its own yet".into(), |age| format!("its own last {age}"));
                fine(
                    "observing",
                    said(&format!("a trial check was observed in {}; {own}", shells.join(" and "))),
                )
            }
        }
    })
}

fn client(home: &Home, agent: Agent) -> Check {
    let name = &agent.to_string();
    let Registration { mut parts, program, is_current, allow, .. } = match Binary::find()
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
