//! The MCP server. Each tool set is a folder of thin translations onto `tools` and the services.

mod native;
mod rekord;
mod schema;
mod seats;
mod servers;
mod shared_names;
mod stdio;
mod termless;
mod termyte;
mod tool;
mod workspace;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tool::{BadArgument, Cx, Effect, Reply, Tool};
pub use workspace::named as named_workspace;
use workspace::{Folder, Workspace};

use crate::agents::Agent;
use crate::caller::Caller;
use crate::session::{Queue, Ticket};
use crate::tools::{Halves, Toolbox};
use crate::{clock, excerpt};

const PROGRESS_EVERY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Set {
    Native,
    Termless,
    Rekord,
    Termyte,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Half {
    Terminal,
    Memory,
}

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// The tool sets to list. Every tool can be called whether it is listed or not
    #[arg(long, value_delimiter = ',', default_value = "native", value_name = "SETS")]
    tools: Vec<Set>,
    /// Remove the terminal tools or the memory tools altogether
    #[arg(long, value_delimiter = ',', value_name = "HALF")]
    disable: Vec<Half>,
    /// List termyte.search as termyte_search, for clients that reject dots
    #[arg(long)]
    plain_names: bool,
}

impl Options {
    pub fn halves(&self) -> Halves {
        Halves {
            memory: !self.disable.contains(&Half::Memory),
            terminal: !self.disable.contains(&Half::Terminal),
        }
    }

    pub fn lists(&self, set: Set) -> bool {
        self.tools.contains(&set) || self.tools.contains(&Set::All)
    }
}

pub struct Server {
    options: Options,
    tools: Arc<Toolbox>,
    workspace: Workspace,
    seats: seats::Seats,
    queue: Queue,
    /// `stop` and `list` are here twice.
    catalog: Vec<(Set, Half, Tool)>,
    rekord: rekord::Names,
    termless: termless::Ids,
}

/// Serves standard input and output until the input ends or a signal comes.
pub fn serve(options: Options, tools: Toolbox) -> Result<()> {
    let server = Arc::new(Server::new(options, tools));
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let on_signal = server.clone();
    let on_end = server.clone();
    std::thread::spawn(move || signals.forever().next().map(|_| on_signal.shut_down()));
    let transport = stdio::Stdio::start(move || on_end.shut_down());
    tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
        // `rmcp` gives up on a client whose first message is wrong. The next one may be right.
        loop {
            if let Ok(service) = Handler(server.clone()).serve(transport.clone()).await {
                service.waiting().await?;
            }
        }
    })
}

impl Server {
    fn new(options: Options, tools: Toolbox) -> Self {
        let sets = [
            (Set::Native, Half::Terminal, native::terminal_tools()),
            (Set::Native, Half::Memory, native::memory_tools()),
            (Set::Termless, Half::Terminal, termless::tools()),
            (Set::Rekord, Half::Terminal, rekord::terminal_tools()),
            (Set::Rekord, Half::Memory, rekord::memory_tools()),
            (Set::Termyte, Half::Memory, termyte::tools()),
        ];
        let catalog = sets
            .into_iter()
            .filter(|(_, half, _)| !options.disable.contains(half))
            .flat_map(|(set, half, tools)| tools.into_iter().map(move |tool| (set, half, tool)))
            .collect();

        Self {
            options,
            tools: tools.into(),
            workspace: Workspace::default(),
            seats: Default::default(),
            queue: Queue::default(),
            catalog,
            rekord: Default::default(),
            termless: Default::default(),
        }
    }

    /// Exits without dropping anything, so it closes the databases, which would leave their write-ahead log behind.
    fn shut_down(&self) {
        self.tools.sessions.release();
        self.termless.finish_dumps();
        self.seats.close();
        self.tools.memory.store.close();
        std::process::exit(0)
    }

    fn listing(&self) -> Vec<rmcp::model::Tool> {
        let listed = self.catalog.iter().filter(|(set, ..)| self.options.lists(*set));
        let mut listing = shared_names::merge(listed.map(|(.., tool)| tool.describe()));
        if self.options.plain_names {
            for tool in &mut listing {
                tool.name = tool.name.replace('.', "_").into();
            }
        }
        listing
    }

    /// Whether the tool of that name starts a program or types into one.
    fn sends_input(&self, name: &str) -> bool {
        let mut named = self.catalog.iter().filter(|(.., tool)| tool.answers_to(name));
        named.any(|(_, half, tool)| (*half, tool.effect) == (Half::Terminal, Effect::Runs))
    }

    /// `None` if there is no such tool.
    fn call(
        &self,
        name: &str,
        arguments: schema::Object,
        meta: &schema::Object,
        folder: &Folder,
        ticket: &Ticket,
    ) -> Option<Reply> {
        self.tools.caller.take_up_patterns();
        let tools = &self.seats.tools(&self.tools, folder.root(), meta);
        let cx = Cx { server: self, tools, ticket };
        let mut candidates: Vec<_> = self.catalog.iter().filter(|(.., tool)| tool.answers_to(name)).collect();
        if candidates.len() > 1 {
            let Some(owner) = shared_names::owner(&self.options, name, &arguments) else {
                return Some(
                    shared_names::list_both(&cx).unwrap_or_else(|error| Reply::text(error).failed()),
                );
            };
            candidates.retain(|(set, ..)| *set == owner);
        }

        let (set, half, tool) = candidates.first()?;
        match half {
            Half::Memory => tools.catch_up(),
            Half::Terminal => ticket.await_turn(),
        }
        let began = (tool.name == "term_run").then(clock::now_ms);
        let mut reply = tool.call(&cx, arguments).unwrap_or_else(|error| self.refusal(*set, tool, &error));
        // Nobody reads the result of a call that was cancelled.
        if self.options.halves().terminal && !ticket.is_cancelled() {
            reply = reply.with_server_news(tools, began, *set == Set::Native);
        }
        if *half == Half::Memory {
            tools.memory.embed_in_background();
        }
        Some(match folder.remark(&tools.caller) {
            Some(remark) => reply.with_remark(&remark, *set == Set::Native),
            None => reply,
        })
    }

    /// An error in the words of the tool's set.
    fn refusal(&self, set: Set, tool: &Tool, error: &anyhow::Error) -> Reply {
        let message =
            excerpt::ends(&self.tools.caller.redactor.text(&format!("{error:#}")), 4000).into_owned();
        let text = match (set, error.downcast_ref::<BadArgument>()) {
            (Set::Termless, Some(_)) => format!("MCP error -32602: {message}"),
            (Set::Termless, None) => format!("Error: {message}"),
            (Set::Termyte, Some(bad)) => termyte::refusal(tool.name, bad, message),
            _ => message,
        };
        Reply::text(text).failed()
    }

    /// Termless and Termyte report an unknown tool as a result, and everyone else as a protocol error.
    fn unknown(&self, name: &str) -> Result<Reply, ErrorData> {
        let message = format!("unknown tool {name:?}; tools/list names those that this server has");
        match self.options.tools[..] {
            [Set::Termless] => Ok(Reply::text(format!("MCP error -32602: {message}")).failed()),
            [Set::Termyte] => Ok(Reply::text(message).failed()),
            _ => Err(ErrorData::invalid_params(message, None)),
        }
    }
}

struct Handler(Arc<Server>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        info.server_info = Implementation::new("termkeep", env!("CARGO_PKG_VERSION"));
        info.instructions =
            self.0.options.lists(Set::Native).then(|| native::instructions(&self.0.options.disable));
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.listing())
            .with_ttl_ms(3_600_000)
            .with_cache_scope(CacheScope::Private))
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.0.workspace.note_change();
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.0
            .tools
            .caller
            .identify(|| agent_name(context.client_info().map(|client| client.name).as_deref()));

        let server = self.0.clone();
        // Calls get here in the order of their arrival, and from here on they race.
        let ticket = server.queue.ticket(server.sends_input(&request.name));
        let folder = server.workspace.folder(&server.tools.caller, &context).await;
        let mut work = tokio::task::spawn_blocking({
            let (ticket, meta) = (ticket.clone(), context.meta.clone());
            move || {
                server
                    .call(&request.name, request.arguments.unwrap_or_default(), &meta, &folder, &ticket)
                    .map_or_else(|| server.unknown(&request.name), Ok)
            }
        });
        let token = context.meta.get_progress_token();

        let mut waited = Duration::ZERO;
        loop {
            tokio::select! {
                reply = &mut work => {
                    let reply = reply.unwrap_or_else(|panic| Ok(bug(&panic)));
                    return reply.map(|reply| CallToolResponse::Complete(reply.0));
                }
                () = context.ct.cancelled() => {
                    ticket.cancel();
                    return Err(ErrorData::internal_error("cancelled", None));
                }
                () = tokio::time::sleep(PROGRESS_EVERY), if token.is_some() => {
                    waited += PROGRESS_EVERY;
                    if let Some(token) = token.clone() {
                        let progress = ProgressNotificationParam::new(token, waited.as_secs_f64());
                        let _ = context.peer.notify_progress(progress).await;
                    }
                }
            }
        }
    }
}

fn bug(panic: &tokio::task::JoinError) -> Reply {
    Reply::text(format!("termkeep has a bug: {panic}")).failed()
}

/// A client's name as its hooks and transcripts give it.
fn agent_name(client: Option<&str>) -> String {
    match client.map(|name| excerpt::line(name, 40)) {
        Some(name) if let Some(agent) = Agent::of_client(&name) => agent.to_string(),
        Some(name) if !name.is_empty() && !Caller::PEOPLE.contains(&name.as_str()) => name,
        _ => "mcp".into(),
    }
}
