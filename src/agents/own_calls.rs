//! Tells calls to termkeep from an agent's other calls. Their arguments may hold a typed password,
//! and their results are termkeep's own text.

use serde_json::Value;

use crate::memory::model::Trace;
use crate::verdict::runs_termkeep;

/// The names under which this server is likely to be registered. Under any other, its tools give it away.
const SERVERS: [&str; 4] = ["termkeep", "termless", "rekord", "termyte"];
const TOOLS: &str = "term_run term_start term_send term_wait term_read term_screenshot term_resize term_stop \
    term_list remember recall feedback task checkpoint resume handoff memory_write memory_search memory_list \
    memory_get memory_resolve memory_projects snapshot_create resume_context search_memories get_memory \
    get_recent_sessions get_session get_observations_for_session";
/// Other servers have these names too, so they count only with an argument that names a session or a command.
const PLAIN_TOOLS: &str = "start stop press type text wait screenshot trace compat-screenshot compat_screenshot \
    launch send capture wait_text wait_idle wait_exit logs resize status";
const SESSION_ARGUMENTS: [&str; 4] = ["sessionId", "name", "command", "cmd"];

pub fn is_termkeep(trace: &Trace) -> bool {
    let name = trace.tool_name.as_deref().unwrap_or_default().to_lowercase();
    let input = &trace.tool_input;
    let command = trace.run.as_ref().map(|run| run.command.as_str());
    is_own_tool(&name, input)
        || command.is_some_and(runs_termkeep)
        || input["code"].as_str().or(command).is_some_and(scripts_termkeep)
}

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Clients write `mcp__SERVER__TOOL`, `SERVER_TOOL`, `SERVER-TOOL` or `MCP:TOOL`.
fn is_own_tool(name: &str, input: &Value) -> bool {
    let own = |tool: &str| {
        listed(TOOLS, tool)
            || listed(PLAIN_TOOLS, tool) && SESSION_ARGUMENTS.iter().any(|key| !input[key].is_null())
    };
    SERVERS.iter().any(|server| name.contains(server))
        || name.starts_with("term_") && own(name)
        || match name.rsplit_once("__") {
            Some((_, tool)) => own(tool),
            None => name.match_indices(['_', '.', '-', ':']).any(|(at, _)| own(&name[at + 1..])),
        }
}

/// Some agents let the model call tools from code, as `tools.SERVER.TOOL(...)`.
fn scripts_termkeep(code: &str) -> bool {
    code.split("tools.").skip(1).filter_map(|call| call.split_once('(')).any(|(name, _)| {
        name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c)) && is_own_tool(name, &Value::Null)
    })
}
