//! One session over a WebSocket: redacted screens out, and the person's keys in.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Query, State};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::App;
use super::api::Failure;
use crate::export::Film;
use crate::limits;
use crate::recording::Exit;
use crate::render::Theme;
use crate::session::{Input, Session, Ticket, Typing, Wait};

/// The least time between two screens, however fast a program prints.
const FRAME: Duration = Duration::from_millis(33);

#[derive(Deserialize)]
pub struct Which {
    session: String,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Update {
    Screen { film: Box<Film>, running: bool, exit: Option<i32>, hidden_input: bool, command: Option<String> },
    Refused { error: String },
}

pub async fn connect(
    State(app): State<Arc<App>>,
    Query(which): Query<Which>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Failure> {
    let session = app.tools.sessions.find(&which.session)?;
    let theme = Theme::named(None, &app.tools.caller.config)?;
    Ok(upgrade.max_message_size(limits::INPUT_BYTES).on_upgrade(move |socket| relay(socket, session, theme)))
}

async fn relay(mut socket: WebSocket, session: Session, theme: Theme) {
    let (updates, mut outgoing) = mpsc::channel(1);
    let (inputs, mut incoming) = mpsc::channel::<Typing>(4096);
    let ticket = Ticket::default();
    let typist = session.clone();
    let refusals = updates.clone();
    let watching = ticket.clone();
    std::thread::spawn(move || watch(&session, &theme, &updates, &watching));
    // One thread, so that keys arrive in the order in which they were pressed.
    std::thread::spawn(move || {
        while let Some(typing) = incoming.blocking_recv() {
            if let Err(error) = typist.send(Input::Typed(typing), Wait::default(), &Ticket::default()) {
                let _ = refusals.blocking_send(Update::Refused { error: format!("{error:#}") });
            }
        }
    });
    loop {
        let open = tokio::select! {
            Some(update) = outgoing.recv() => {
                let json = serde_json::to_string(&update).unwrap_or_default();
                socket.send(Message::text(json)).await.is_ok()
            }
            message = socket.recv() => match message {
                Some(Ok(Message::Text(text))) => {
                    serde_json::from_str(&text).is_ok_and(|typing| inputs.try_send(typing).is_ok())
                }
                Some(Ok(Message::Close(_)) | Err(_)) | None => false,
                Some(Ok(_)) => true,
            },
        };
        if !open {
            return ticket.cancel();
        }
    }
}

fn watch(session: &Session, theme: &Theme, updates: &mpsc::Sender<Update>, ticket: &Ticket) -> Result<()> {
    session.follow(ticket, || {
        let outcome = session.view(false)?;
        let film = Film::still(&outcome.screen, theme).into();
        let status = outcome.status;
        let running = status.exit.is_none();
        let exit = status.exit.as_ref().and_then(Exit::status);
        let command = status.running.map(|command| session.redact(&command.text));
        let sent = updates.blocking_send(Update::Screen {
            film,
            running,
            exit,
            hidden_input: status.hidden_input,
            command,
        });
        std::thread::sleep(FRAME);
        Ok(sent.ok().map(|()| u64::MAX))
    })
}
